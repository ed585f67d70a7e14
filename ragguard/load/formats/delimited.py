"""CSV and TSV, with whichever separator the file has, and text files: `id|text` lines, a message a line, or prose."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from ragguard.core import limits
from ragguard.core.rows import Document
from ragguard.core.words import QUESTION_MARKS
from ragguard.load.fields import Line, find_layout
from ragguard.load.input_file import InputFile, Row
from ragguard.load.records import Records, record_rows
from ragguard.load.tables import (
    HEADER_SEARCH_ROWS,
    filled_lines,
    find_header,
    is_rule,
    named_fields,
    table_rows,
    usual_width,
)

_SEPARATORS = "\t,;|"
_SAMPLE = 256 * limits.KIB
Lines = list[tuple[int, str]]
_LABELLED_QUESTION = re.compile(r"^Q(?:uestion)? ?\d*[:.] ", re.MULTILINE)
_CELL = re.compile(r"[^\t]+\t|[\w.-]+[,;][^\s\d]")  # a first cell, where prose would have a space or a decimal


def read(file: InputFile) -> Iterator[Row]:
    text = file.data_text()
    if file.format == "promptfoo" and text.strip() and "__expected" not in text.lower():
        raise file.fatal(1, "has no __expected column", "add one, or remove format: promptfoo", "missing-column")
    may_be_plain = file.format == "txt" and not file.columns and file.role not in ("trace", "recording")
    if may_be_plain and (rows := _plain_text_rows(file, text)) is not None:
        return rows
    return table_rows(file, text_grid(file, text))


def text_grid(file: InputFile, text: str) -> list[Line]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
    if text[:4].lower() == "sep=" and text[5:6] == "\n" and text[4] in _SEPARATORS:  # Excel's own hint
        separator, text = text[4], text[5:]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(file, text, candidate))
    return _grid(file, text, separator)


def _sample(text: str, separator: str) -> list[Line]:
    rows: list[Line] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text[:_SAMPLE]), delimiter=separator, skipinitialspace=True)
        rows.extend(islice(filled_lines(enumerate(reader)), HEADER_SEARCH_ROWS))
    return rows


def _fit(file: InputFile, text: str, separator: str) -> tuple[int, bool, float, bool]:
    """How well a separator explains the first rows: by the header it finds, else by rows of one width."""
    rows = _sample(text, separator)
    header = find_header(file, rows) if separator in text[:_SAMPLE] or separator == "," else None
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    regular = max(widths.values(), default=0) / max(len(rows), 1)
    if header:
        return named_fields(header[1]), len(header[1].names) > 1, 0, separator == ","
    return 0, False, regular, False


def _grid(file: InputFile, text: str, separator: str) -> list[Line]:
    grid: list[Line] = []
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    lines: list[str] = []  # split only once a row is wrongly quoted
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return _single_column(file, grid, separator)
        except csv.Error as error:
            if "field limit" in str(error):
                raise file.row_too_large(line) from error
            if not lines and separator in "\t|" and (unquoted := _grid_without_quoting(text, separator)):
                return unquoted
            lines = lines or text.split("\n")
            if reader.line_num > line or not (cells := _loosely_quoted(lines[line - 1], separator)):
                remedy = 'close the quote at the end of its cell, and write a quote inside a cell twice ("")'
                message = "a quote in this row is not closed where its cell ends"
                raise file.fatal(line, message, remedy, "syntax") from error
        if any(cells):
            grid.append((line, cells))


def _loosely_quoted(line: str, separator: str) -> list[str]:
    """The cells of a row typed by hand, with spaces after a quote or inner quotes not doubled. Empty if in doubt."""
    cells: list[str] = []
    pieces: list[str] = []  # of the quoted cell that is open
    quotes = 0
    for piece in line.split(separator):
        if not pieces and not piece.lstrip().startswith('"'):
            cells.append(piece)
            continue
        pieces.append(piece)
        quotes += piece.count('"')
        if quotes % 2 == 0 and piece.rstrip().endswith('"'):
            cells.append(separator.join(pieces).strip()[1:-1].replace('""', '"').replace('\\"', '"'))
            pieces = []
    return [] if pieces else cells


def _grid_without_quoting(text: str, separator: str) -> list[Line]:
    """The rows of a file that uses no quoting, as many TSV files do. Every row must then be equally wide."""
    grid = [(number, line.split(separator)) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return grid if len({len(cells) for _, cells in grid}) == 1 else []


def _single_column(file: InputFile, grid: list[Line], separator: str) -> list[Line]:
    """In a table of one column, a separator is part of the text."""
    top = list(islice(filled_lines(grid), HEADER_SEARCH_ROWS))
    header = find_header(file, top)
    if (len(header[1].names) if header else usual_width(top)) > 1:
        return grid
    return [(line, [f"{separator} ".join(filter(None, cells))]) for line, cells in grid]


def _plain_text_rows(file: InputFile, text: str) -> Iterator[Row] | None:
    """None if the text is a table."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if file.role == "message":
        return None if _is_table(file, text, []) else record_rows(file, _messages(lines))
    uncommented = [(number, line) for number, line in lines if not line.startswith("# ") and line != "sep=|"]
    barred = [line for _, line in uncommented if line.partition("\t")[0].find("|") > 0]
    if barred and len(barred) * 2 >= len(uncommented):
        is_header = len(find_layout(file, [name.strip() for name in barred[0].split("|")]).places) > 1
        if not is_header or _is_usual_header(file, barred[0]):
            return record_rows(file, _barred(file, uncommented))
    if _is_table(file, text, uncommented):
        return None
    if labelled := _LABELLED_QUESTION.search(text):
        from ragguard.load.formats.markdown import page_rows, source_page

        above = text[: labelled.start()]
        if not above.startswith(("#", "---")) and all(_is_title(line.strip()) for line in above.split("\n")):
            text = "\n" * above.count("\n") + text[len(above) :]  # a title is no introduction
        return page_rows(file, source_page(file, text))
    if file.role == "case":
        return record_rows(file, _barred(file, uncommented))
    if file.page and lines:
        return iter([Document(file.page, text.strip(), file=file.name, line=lines[0][0], page=file.page)])
    return record_rows(file, _paragraphs(lines))


def _is_table(file: InputFile, text: str, lines: Lines) -> bool:
    has_header = any(_fit(file, text, separator)[0] > 1 for separator in _SEPARATORS)  # of several known columns
    return has_header or (len(lines) > 1 and all(_CELL.match(line) for _, line in lines))


def _shape(file: InputFile) -> str:
    return "id|text" if file.role == "document" else "question|fact"


def _is_usual_header(file: InputFile, line: str) -> bool:
    return len(line) < 40 and line.lower().replace(" ", "") == _shape(file)


def _barred(file: InputFile, lines: Lines) -> Records:
    rows = [(number, line) for number, line in lines if line.strip("| ") and not is_rule(line)]
    rows = [(number, line) for number, line in rows[_title_lines(file, rows) :] if not _is_usual_header(file, line)]
    # A second bar on one line is part of its text. On every line, it may as well start a column of notes.
    if len(rows) > 1 and all(line.rstrip("| ").count("|") > 1 for _, line in rows):
        message = f"has no header, and more columns than {_shape(file)}; all of them are read"
        file.warn(rows[0][0], message, f"add a header row, such as {_shape(file)}|notes", "no-header")
    for number, line in rows:
        first, bar, rest = line.partition("|")
        if not bar and file.role == "case" and not file.needs_expectations:
            yield number, {"question": _unquoted(first)}
        elif not bar:
            file.error(number, "this line has no |", f"write it as {_shape(file)}, on one line", "syntax")
        elif file.role == "document":
            yield number, _document(_unquoted(first), rest)
        else:
            yield number, _case(_unquoted(first), [_unquoted(part) for part in rest.rstrip("|").split("|")])


def _title_lines(file: InputFile, rows: Lines) -> int:
    """How many rows at the top are a title: a few words each, set off by a blank line or a header."""
    count = 0
    for at, ((number, line), (below, following)) in enumerate(pairwise(rows), 1):
        if not _is_title(line.rstrip("| ")):
            break
        if below > number + 1 or _is_usual_header(file, following):
            count = at
    return count


def _is_title(line: str) -> bool:
    return "|" not in line and len(line.split()) <= 8 and not line.endswith((".", "。", *QUESTION_MARKS))


def _unquoted(cell: str) -> str:
    """A cell without the quotes that a spreadsheet put round it."""
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', ""):
        return cell[1:-1].replace('""', '"')
    return cell


def _document(first: str, rest: str) -> dict[str, Any]:
    # A bar at the end is a stray separator, unless it closes a table's row.
    text = rest.removesuffix("|") if rest.count("|") == 1 else rest
    if first.endswith(QUESTION_MARKS) or len(first.split()) > 4:
        return {"title": first, "text": _unquoted(text)}
    question, _, answer = text.partition("|")
    if answer and question.rstrip().endswith(QUESTION_MARKS):
        return {"id": first, "title": _unquoted(question), "text": _unquoted(answer)}
    return {"id": first, "text": _unquoted(text)}


def _case(first: str, rest: list[str]) -> dict[str, Any]:
    if len(rest) > 1 and " " not in first and not first.endswith(QUESTION_MARKS):
        return {"id": first, "question": rest[0], "fact": rest[1:]}
    return {"question": first, "fact": rest}


def _messages(lines: Lines) -> Records:
    for separator in "\t|":
        if all(line.count(separator) == 1 for _, line in lines):
            for number, line in lines:
                text, topic = line.split(separator)
                yield number, {"text": text.strip(), "topic": topic.strip()}
            return
    yield from ((number, {"text": line}) for number, line in lines)


def _paragraphs(lines: Lines) -> Records:
    """An entry for each line that asks a question; without those, for each paragraph, or else each line."""
    gaps = [at for at in range(1, len(lines)) if lines[at][0] > lines[at - 1][0] + 1]
    asking: list[int] = []
    for at, (_, line) in enumerate(lines[:-1]):
        if line.endswith(QUESTION_MARKS) and asking[-1:] != [at - 1]:  # an answer may open with a question
            asking.append(at)
    is_faq = len(asking) > 1 and len(asking) * 4 > len(gaps)
    if is_faq:
        starts = asking if asking[0] == 1 and _is_title(lines[0][1]) else sorted({0, *asking})
    else:
        starts = [0, *gaps] if gaps else list(range(len(lines)))
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        first, *rest = (line for _, line in lines[start:end])
        if rest and first.endswith(QUESTION_MARKS):
            yield lines[start][0], {"title": first, "text": "\n".join(rest)}
        else:
            yield lines[start][0], {"text": "\n".join([first, *rest])}
