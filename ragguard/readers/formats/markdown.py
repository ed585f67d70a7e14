"""Markdown: an entry for each question heading. A page with none, found in a folder, is one document."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ragguard.readers.headings import Heading, Page
from ragguard.readers.input_file import InputFile, Row
from ragguard.readers.markup import html_text
from ragguard.readers.records import record_rows
from ragguard.readers.tables import Line, find_header, table_rows

_ANSWER_LABEL = re.compile(r"(?:\*\*)?A(?:nswer)? ?\d*(?:\*\*)?:(?:\*\*(?=\s))?\s*")
_WRAPPERS = re.compile(r"</?(?:details|dl|dd)(?:\s[^<>]*)?>|<a (?:name|id)=[^<>]*></a>", re.IGNORECASE)
_CELL_BAR = re.compile(r"(?<!\\)\|")
_CONTENTS = ("contents", "table of contents", "toc")


class _Section(Struct):
    heading: Heading
    end: int  # where it ends, with its subsections
    children: list[_Section] = []

    @property
    def holds_questions(self) -> bool:
        return any(child.heading.asks or child.holds_questions for child in self.children)


def read(file: InputFile) -> Iterator[Row]:
    return text_rows(file, file.text())


def text_rows(file: InputFile, text: str) -> Iterator[Row]:
    page = Page(file, text)
    headings = page.headings()
    sections = _outline(headings, len(page.text))
    asks = any(heading.asks for heading in headings)
    if not asks and (file.page is None or file.role != "document") and (grid := _table(file, page)):
        return table_rows(file, grid)
    if not asks and len(sections) == 1 and len(sections[0].children) > 1:
        sections = sections[0].children  # under the page's own title
    entries = list(_entries(page, sections, None))
    questions = sum(heading.asks for heading, _, _ in entries)
    is_article = len(entries) < 2 or questions * 2 <= len(entries)
    if file.role == "document" and (is_article if file.page else not asks and len(entries) < 2):
        return record_rows(file, _whole_page(file, page, headings))
    return record_rows(file, ((entry[0].line, _record(file, *entry)) for entry in entries))


def _outline(headings: list[Heading], end: int) -> list[_Section]:
    top: list[_Section] = []
    open_sections: list[_Section] = []
    for heading in headings:
        while open_sections and open_sections[-1].heading.level >= heading.level:
            open_sections.pop().end = heading.start
        section = _Section(heading, end)
        (open_sections[-1].children if open_sections else top).append(section)
        open_sections.append(section)
    return top


def _entries(page: Page, sections: list[_Section], topic: str | None) -> Iterator[tuple[Heading, str, str | None]]:
    """Each entry's heading, text and topic. A heading over questions is their topic; any other is an entry."""
    for section in sections:
        heading = section.heading
        is_title = heading.level == 1 and len(sections) == 1 and bool(section.children)
        if not section.holds_questions:
            text = _body(page, heading.end, section.end)
            if heading.asks or (text and heading.title.lower() not in _CONTENTS):
                yield heading, text, topic
        elif heading.asks and not is_title:
            first = next(at for at, child in enumerate(section.children) if child.heading.asks or child.holds_questions)
            if text := _body(page, heading.end, section.children[first].heading.start):
                yield heading, text, topic
            yield from _entries(page, section.children[first:], topic)
        else:
            yield from _entries(page, section.children, topic if is_title else heading.title)


def _body(page: Page, start: int, end: int) -> str:
    text = _WRAPPERS.sub("", page.text[start:end]).strip()
    above, _, last = text.rpartition("\n")
    if last.strip() in ("---", "***", "___"):
        text = above.rstrip()
    label = _ANSWER_LABEL.match(text)
    return html_text(text[label.end() :] if label else text)


def _record(file: InputFile, heading: Heading, text: str, topic: str | None) -> dict[str, Any]:
    if file.role == "message":
        return {"text": heading.title, "topic": topic}
    title, body = ("title", "text") if file.role == "document" else ("question", "reference")
    # Pages may well share an anchor.
    name = f"{file.page}#{heading.id}" if file.page and heading.id else heading.id
    return {"id": name, title: heading.title, body: text, "topic": topic}


def _whole_page(file: InputFile, page: Page, headings: list[Heading]) -> Iterator[tuple[int, dict[str, Any]]]:
    titled = bool(headings) and not page.text[: headings[0].start].strip()
    title = headings[0].title if titled else page.title
    text = page.text[headings[0].end if titled else 0 :].strip()
    if text or title:
        yield headings[0].line if titled else 1, {"id": file.page, "title": title, "text": text}


def _table(file: InputFile, page: Page) -> list[Line]:
    """The rows of the page's tables, if their header names the fields."""
    grid = [
        (number, [cell.replace("\\|", "|").strip() for cell in _CELL_BAR.split(line.strip().removeprefix("|"))])
        for number, line in enumerate(page.text.split("\n"), 1)
        if line.lstrip().startswith("|") and line.strip("|-: \t")
    ]
    header = find_header(file, grid[:1])
    return grid if header and len(header[1].places) > 1 else []
