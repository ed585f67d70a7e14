"""Text files: `id|text` or `question|fact` on each line, a message a line, or prose."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ragguard.readers.formats import delimited
from ragguard.readers.input_file import InputFile, Row
from ragguard.readers.layout import find_layout
from ragguard.readers.records import record_rows

Records = Iterator[tuple[int, dict[str, Any]]]

_LABELLED_QUESTION = re.compile(r"^Q(?:uestion)? ?\d*[:.] ", re.MULTILINE)
_QUESTION_MARKS = ("?", "？", "؟")


def read(file: InputFile) -> Iterator[Row]:
    text = file.text()
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    filled = [(number, line) for number, line in lines if "|" in line or not line.startswith("#")]
    barred = sum("|" in line.strip("|") or line.endswith("|") for _, line in filled if not line.startswith("|"))
    if file.role == "message":
        is_table = file.columns or delimited.has_header(file, text)
        return delimited.text_rows(file, text) if is_table else record_rows(file, _messages(file, lines))
    if barred and barred * 2 >= len(filled) and not file.columns and not _names_columns(file, filled):
        return record_rows(file, _barred(file, filled))
    tabbed = bool(filled) and all("\t" in line for _, line in filled)
    if file.columns or tabbed or delimited.has_header(file, text) or file.role in ("trace", "recording"):
        return delimited.text_rows(file, text)
    if _LABELLED_QUESTION.search(text):
        from ragguard.readers.formats import markdown

        return markdown.text_rows(file, text)
    if file.role == "case":
        return record_rows(file, _barred(file, filled))
    if file.page and lines:
        return record_rows(file, [(lines[0][0], {"id": file.page, "text": text.strip()})])
    return record_rows(file, _paragraphs(lines))


def _names_columns(file: InputFile, lines: list[tuple[int, str]]) -> bool:
    """Whether the first line with a bar is a header, other than the usual one."""
    names = next(line for _, line in lines if "|" in line).split("|")
    places = find_layout(file, [name.strip() for name in names]).places
    return file.role in ("trace", "recording") or (len(places) > 1 and not _is_usual_header(file, "|".join(names)))


def _is_usual_header(file: InputFile, line: str) -> bool:
    return line.lower().replace(" ", "") == ("id|text" if file.role == "document" else "question|fact")


def _barred(file: InputFile, lines: list[tuple[int, str]]) -> Records:
    shape = "id|text" if file.role == "document" else "question|fact"
    for at, (number, line) in enumerate(lines):
        first, bar, rest = (part.strip() for part in line.partition("|"))
        is_title = at == 0 and len(lines) > 1 and len(line.split()) <= 6 and not line.endswith((".", *_QUESTION_MARKS))
        if _is_usual_header(file, line) or line.startswith("# ") or not line.strip("| ") or (is_title and not bar):
            continue
        if not bar:
            file.error(number, "this line has no |", f"write it as {shape}, on one line", "syntax")
        elif file.role == "document":
            yield number, {"title" if first.endswith(_QUESTION_MARKS) else "id": first, "text": rest}
        else:
            yield number, _case(first, [part.strip() for part in rest.rstrip("|").split("|")])


def _case(first: str, rest: list[str]) -> dict[str, Any]:
    if len(rest) > 1 and " " not in first and not first.endswith(_QUESTION_MARKS):
        return {"id": first, "question": rest[0], "fact": rest[1:]}
    return {"question": first, "fact": rest}


def _messages(file: InputFile, lines: list[tuple[int, str]]) -> Records:
    for separator in "\t|":
        if all(line.count(separator) == 1 for _, line in lines):
            for number, line in lines:
                text, topic = line.split(separator)
                yield number, {"text": text.strip(), "topic": topic.strip()}
            return
    yield from ((number, {"text": line}) for number, line in lines)


def _paragraphs(lines: list[tuple[int, str]]) -> Records:
    """An entry for each line that asks a question; without those, for each paragraph, or else each line."""
    asking = [at for at, (_, line) in enumerate(lines[:-1]) if line.endswith(_QUESTION_MARKS)]
    gaps = [at for at in range(1, len(lines)) if lines[at][0] > lines[at - 1][0] + 1]
    is_faq = len(asking) > 1 and len(asking) * 4 > len(gaps)
    starts = sorted({0, *asking}) if is_faq else [0, *gaps] if gaps else list(range(len(lines)))
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        first, *rest = (line for _, line in lines[start:end])
        if rest and first.endswith(_QUESTION_MARKS):
            yield lines[start][0], {"title": first, "text": "\n".join(rest)}
        else:
            yield lines[start][0], {"text": "\n".join([first, *rest])}
