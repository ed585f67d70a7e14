"""Rows from a grid of cells, as CSV files, workbooks and Markdown tables give them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, takewhile

from ragguard.core.errors import Problem
from ragguard.core.wording import counted, quote
from ragguard.core.words import QUESTION_MARKS, lazy
from ragguard.load.columns import fit_layout, say_choices
from ragguard.load.conversations import MessageLog, chat_row, is_message_log
from ragguard.load.fields import EXPECTATIONS, REQUIRED, Layout, Line, find_layout, known_names, plain
from ragguard.load.input_file import InputFile, Row
from ragguard.load.promptfoo import assertion_rows
from ragguard.load.values import RowError, gather, unescape_formula

HEADER_SEARCH_ROWS = 30
_TITLE_ROWS = 5  # above a header that has no known name
_NAME_SLACK = 12  # how much longer than the header's longest name a cell may be, and still be taken for a name
_NUMBERING = re.compile(r"(?i)[\w.]+ ?(?:no|nr|num|ref)\.")  # a name that ends as a sentence does, such as Sr. No.
_NOTE_MARK = re.compile(r"(?:notes?|n\.?b\.?|todo)\s*:|//|#\s", re.IGNORECASE)
_CELL_BAR = lazy(r"(?<!\\)\|")
_CELL_MARKUP = lazy(r"`([^`]+)`|\*\*([^*]+)\*\*|^\[[^\[\]]+\]\(([^():]+)\)$|^[\"“]([^\"“”]+\?)[\"”]$")
# The fields of a table that has no header, by its number of columns after any column of ids.
_SHAPES = {
    "document": {1: ["text"], 2: ["title", "text"]},
    "case": {2: ["question", "fact"]},
    "message": {1: ["text"], 2: ["text", "topic"]},
}


def filled_lines(grid: Iterable[Line]) -> Iterator[Line]:
    """The rows that hold anything, with their cells trimmed and no empty ones at the end."""
    for line, raw in grid:
        cells = [unescape_formula(cell.strip()) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) > 1 and is_rule("".join(cells))):
            yield line, cells


def is_rule(row: str) -> bool:
    """Whether a row is only a line drawn across the table, as under a Markdown table's header."""
    return "---" in row and not row.strip("-:| ")


def usual_width(top: Sequence[Line]) -> int:
    """The number of cells that most rows have; of two that are as common, the larger."""
    widths = Counter(len(cells) for _, cells in top)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(file: InputFile, top: Sequence[Line]) -> tuple[int, Layout] | None:
    """Which of a table's first rows is its header, below any titles, and the layout that it gives."""
    known = _known_header(file, top)
    if not known or len(known[1].names) < min(usual_width(top), 2):
        full = (at for at, (_, cells) in enumerate(top) if sum(map(bool, cells)) >= min(usual_width(top), 2))
        above_data = islice(takewhile(lambda at: not _is_data(top[at][1]), full), _TITLE_ROWS)
        fitting = [(at, layout) for at in above_data if (layout := _fitted(file, top, at)).has(*REQUIRED[file.role])]
        # The cells fit a title as well as they fit the header, so names count first, and then the width.
        if fitting and (usual_width(top) > 1 or named_fields(fitting[0][1])):
            return max(fitting, key=lambda it: (named_fields(it[1]), len(it[1].names)))
    return known and (known[0], _fitted(file, top, known[0]))


def _fitted(file: InputFile, top: Sequence[Line], at: int) -> Layout:
    return fit_layout(file, top[at][1], [cells for _, cells in top[at + 1 :]])


def named_fields(layout: Layout) -> int:
    return sum(layout.chosen.get(field) != "cells" for field in layout.places)


def _known_header(file: InputFile, top: Sequence[Line]) -> tuple[int, Layout] | None:
    found, widest_above = None, 0
    for at, (_, cells) in enumerate(top):
        width = sum(map(bool, cells))
        layout = find_layout(file, cells)
        # One known word is too little to prove that full rows above it, or a sentence beside it, are not data.
        plausible = widest_above <= (width > 1) and not any(_is_sentence(cell) for cell in cells)
        if len(layout.places) >= 2 or (layout.has(*REQUIRED[file.role]) and (plausible or file.columns)):
            if width > 1 and layout.has(*REQUIRED[file.role]):
                below = find_layout(file, top[at + 1][1]) if at + 1 < len(top) else layout
                # A banner groups the columns that the next row names.
                is_banner = len(below.places) > len(layout.places) and below.has(*REQUIRED[file.role])
                return (at + 1, below) if is_banner else (at, layout)
            if found is None or len(layout.places) > len(found[1].places):
                found = at, layout  # unless this is a title such as "Questions", and a better one follows
        widest_above = max(widest_above, width)
    return found


def _is_sentence(cell: str) -> bool:
    return " " in cell and cell.endswith((".", "?", "!")) and not _NUMBERING.fullmatch(cell)


def _guess_layout(file: InputFile, top: list[Line]) -> tuple[Layout, list[Line]]:
    """The layout of a table whose first rows hold no known header, and those rows less any titles."""
    width = usual_width(top)  # so that a row with a stray separator is reported, not imitated
    first = next(at for at, (_, cells) in enumerate(top) if len(cells) > 1 or width == 1)
    line, first_cells = top[first]
    numbered = Layout([f"column {number}" for number in range(1, width + 1)])
    if file.columns and all(column in map(str, range(1, width + 1)) for column in file.columns.values()):
        numbered.places = {field: [int(column) - 1] for field, column in file.columns.items()}
        return numbered, top
    has_ids = width > 1 and all(_is_id(cells[0]) for _, cells in top[first:])
    fields = _SHAPES.get(file.role, {}).get(width - has_ids)
    prose_above = any(cells[0].endswith((".", "?", "？")) for _, cells in top[:first])
    if fields and not file.columns and not prose_above and _is_data(first_cells):
        fields = ["id", *fields] if has_ids else fields
        numbered.places = {field: [place] for place, field in enumerate(fields)}
        message = f"has no header, so its columns are read as {', '.join(fields)}"
        file.warn(line, message, "add a header row to be sure", "no-header")
        return numbered, top[first:]
    layout = find_layout(file, first_cells)
    if _is_data(first_cells) and not file.columns:
        by_cells = fit_layout(file, numbered.names, [cells for _, cells in top[first:]])
        if file.role == "document" and by_cells.has("title") and by_cells.has("text") and not by_cells.misfits:
            return by_cells, top[first:]
        wanted = REQUIRED[file.role][0]
        remedy = f"add a header row; {file.columns_hint(wanted, first_cells)}, where COLUMN may be a number from 1"
        raise file.fatal(line, f"has no header that names the {wanted}", remedy, "missing-column")
    return layout, top[first:]  # a header of unknown names, which the caller reports


def _is_id(cell: str) -> bool:
    return bool(cell) and cell.isascii() and " " not in cell and not cell.endswith("?")


def _is_data(cells: Sequence[str]) -> bool:
    """Whether a row holds a sentence, as no header does."""
    return any(
        len(cell.split()) >= 4 or cell.endswith(("?", "？")) or (len(cell) > 5 and cell[-1] in ".!。")
        for cell in cells
        if not _NUMBERING.fullmatch(cell)
    )


def table_rows(file: InputFile, grid: list[Line], *, separated: bool = True) -> Iterator[Row]:
    """In a `separated` grid, a row that is wider than the header means a separator that should have been quoted."""
    lines = filled_lines(grid)
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    if not top:
        return
    if header := find_header(file, top):
        at, layout = header
        header_line, top = top[at][0], top[at + 1 :]
        widest = next(len(cells) for line, cells in grid if line == header_line)  # with its unnamed columns
    else:
        layout, top = _guess_layout(file, top)
        header_line, widest = top[0][0], len(layout.names)
    too_wide = {line for line, cells in grid if len(cells) > widest} if separated else set()
    body = _body(file, layout, chain(top, lines), too_wide)
    if file.default_test or any(name.lower().startswith("__expected") for name in layout.names):
        yield from assertion_rows(file, layout, body)
    elif is_message_log(file, layout, [cells for _, cells in top]):
        raise MessageLog
    elif faults := header_problems(file, layout, header_line):
        file.add(*faults)
    else:
        say_choices(file, layout, header_line)
        is_qna_maker = list(layout.names[:4]) == ["Question", "Answer", "Source", "Metadata"]
        for line, cells in body:
            if is_qna_maker:  # which writes a line break as a backslash and an n, and so joins the word after it
                cells[:] = [cell.replace("\\n", "\n") for cell in cells]
            try:
                if row := _row(file, layout, cells, line):
                    yield row
            except RowError as error:
                file.error(line, error.message, error.remedy)


def _row(file: InputFile, layout: Layout, cells: list[str], line: int) -> Row | None:
    fields = gather(layout, cells, cells=True)
    if file.role == "document" and _is_note(layout, fields):
        shown = quote(" ".join(cells), 60)
        message = f"{shown} stands alone in its row, so it is taken for a title or a note and not read"
        file.warn(line, message, "if it is an entry, fill in its text", "unread-text")
        return None
    if not fields:
        raise RowError(f"this row has no {REQUIRED[file.role][0]}", "fill it in, or remove the row")
    return chat_row(file, fields, line)


def _is_note(layout: Layout, fields: dict[str, object]) -> bool:
    """Whether a row of a corpus is a heading or a remark. An entry that has only lost its answer is neither."""
    filled = {field: str(value) for field, value in fields.items() if value}
    if filled.keys() == {"text"}:
        return layout.has("title", "id") and bool(_NOTE_MARK.match(filled["text"]))
    if filled.keys() == {"title"}:
        return not filled["title"].endswith(QUESTION_MARKS) or bool(_NOTE_MARK.match(filled["title"]))
    if filled.keys() - {"topic"} == {"id"}:
        return layout.has("title") or " " in filled["id"]
    return filled.keys() <= {"topic"}


def header_problems(file: InputFile, layout: Layout, line: int) -> list[Problem]:
    problems = [misfit.problem(file, line, layout.names) for misfit in layout.misfits]
    missing = {field: f"there is no column {quote(it)}" for field, it in file.columns.items() if not layout.has(field)}
    if not problems and not missing:
        required, listed = REQUIRED[file.role], plain(layout.name_of("question")) == "messages"
        needs_one = file.role == "case" and file.needs_expectations
        if not layout.has(*required):
            missing[required[0]] = f"no column holds the {required[0]}"
        elif needs_one and not layout.has(*EXPECTATIONS, "answerable", "draft") and not listed:
            missing["fact"] = f"no column holds an expectation ({', '.join(EXPECTATIONS)})"
        elif file.role in ("trace", "recording") and not layout.has("answer", "retrieved", "contexts") and not listed:
            missing["answer"] = "no column holds the answer or what was retrieved"
    return problems + [
        Problem(file.name, line, message, file.columns_hint(field, layout.names), "missing-column")
        for field, message in missing.items()
    ]


def _body(file: InputFile, layout: Layout, lines: Iterable[Line], too_wide: set[int]) -> Iterator[Line]:
    """The data rows, each as wide as the header."""
    width = len(layout.names)
    header = [plain(name) for name in layout.names]
    known = known_names(file.role)
    # What a header may call each column. A single letter is too likely to be data, unless the header has it too.
    names = [{name} - {""} for name in header]
    for field, places in layout.places.items():
        names[places[0]] |= {name for name, (its_field, *_) in known.items() if its_field == field and len(name) > 1}
    needed = next((layout.places[field][0] for field in REQUIRED[file.role] if layout.has(field)), None)
    longest = max(map(len, layout.names)) + _NAME_SLACK
    for line, cells in lines:
        words = [plain(cell) if len(cell) <= longest else "" for cell in cells]
        named = {place for place, (word, its) in enumerate(zip(words, names, strict=False)) if word in its}
        # Exports that were joined end to end repeat their header, each with its own extra columns.
        repeats = cells == list(layout.names) or _repeats_header(layout, cells, named, needed)
        reordered = len(layout.places) > 1 and all(header[at[0]] in words for at in layout.places.values())
        if (repeats or reordered) and (moved := _moved_column(file, layout, cells)):
            message = f"this row is a second header, with {quote(moved)} in a column where the first has none"
            raise file.fatal(line, message, "give both parts the same columns, or a file each")
        if repeats:
            continue
        if len(cells) > width and line in too_wide:
            message = f"this row has {counted(len(cells), 'cell')}, but the header has {width}"
            file.error(line, message, "put quotes round text that holds the separator, or name the extra column")
        else:
            yield line, cells[:width] + [""] * (width - len(cells))


def _repeats_header(layout: Layout, cells: list[str], named: set[int], needed: int | None) -> bool:
    """Whether the column that every row needs holds its own name, and so does another, if any other is read."""
    if needed is None:
        return len(named) > 1
    if needed not in named or len(layout.names) == 1:
        return False
    return len(named) > 1 or (len(layout.places) == 1 and cells[needed] == layout.names[needed])


def _moved_column(file: InputFile, layout: Layout, cells: list[str]) -> str | None:
    """A name in a second header, under which the rows would be misread."""
    for field, places in find_layout(file, cells).places.items():
        if (layout.has(field) or field in EXPECTATIONS) and not set(places) <= set(layout.places.get(field, ())):
            return cells[places[-1]]
    return None


def markdown_tables(file: InputFile, text: str, is_code: Callable[[int], bool]) -> Iterator[list[Line]]:
    """A page's tables whose header names the fields. In a corpus, that takes two names, as any page has tables."""
    header: list[Line] = []
    for barred, group in groupby(enumerate(text.split("\n"), 1), key=lambda it: "|" in it[1]):
        lines = list(group) if barred else []
        is_headed = len(lines) > 1 and is_rule(lines[1][1].replace("-", "---"))
        if not lines or is_code(lines[0][0]) or not (is_headed or lines[0][1].lstrip()[0] == "|"):
            continue
        grid = [(number, _markdown_cells(file, line)) for number, line in lines if line.strip("|-: \t")]
        found = find_header(file, grid[:HEADER_SEARCH_ROWS])
        layout = found[1] if found and found[0] == 0 else Layout([])
        if named_fields(layout) > 1 or (file.role != "document" and layout.has(*REQUIRED[file.role])):
            header = grid[:1]
            yield grid
        elif is_headed:
            header = []
        elif header:  # the table goes on after a blank line
            yield header + grid


def _markdown_cells(file: InputFile, line: str) -> list[str]:
    cells = [cell.replace("\\|", "|").strip() for cell in _CELL_BAR().split(line.strip().removeprefix("|"))]
    return cells if file.role == "document" else [_CELL_MARKUP().sub(r"\1\2\3\4", cell) for cell in cells]
