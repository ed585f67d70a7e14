"""Markdown: an entry for each question heading. A page in a folder that is not mostly questions is one document.

HTML, PDF, Office and reStructuredText files become Markdown, and are then read as such a page is.
"""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate, dropwhile, islice
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from ragguard.core.rows import INTRODUCTION, PAGE_BREAK, Document
from ragguard.core.words import QUESTION_MARKS, words
from ragguard.load.html_text import html_text, without_site_code
from ragguard.load.input_file import InputFile, Row
from ragguard.load.records import record_rows
from ragguard.load.tables import markdown_tables, table_rows

Records = list[tuple[int, dict[str, Any]]]
_ANSWER_LABEL = re.compile(r"(?:\*\*)?A(?:nswer)? ?\d*(?:\*\*)?:(?:\*\*(?=\s))?\s*")
_WRAPPERS = re.compile(
    r"</?(?:details|summary|dl|dd|Accordion(?:Item|Group)?)(?:\s[^<>]*)?>|<a (?:name|id)=[^<>]*></a>", re.IGNORECASE
)
_CONTENTS = ("contents", "table of contents", "toc")
_PAGE_TITLE = re.compile(r"\bfaqs?\b|\bquestions\b|\bq ?& ?a\b", re.IGNORECASE)
# A link within the page, a site generator's mark for its table of contents, or a line with no word.
_NAVIGATION = re.compile(
    r"(?:[-*+] |\d+\. )?\[.*\]\(#[^()]*\)|[\W_]*(?:(?:toc|table of contents)[\W_]*)?", re.IGNORECASE
)
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])
_INLINE = MarkdownIt("commonmark")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?=[\w\"'#-]|\n\w)(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_TITLE = re.compile(r"^title ?[:=](.+)$", re.MULTILINE)
_SETTING = re.compile(r"^[\w-]+ ?[:=]", re.MULTILINE)
_HTML_HEADING = re.compile(r"<(h[1-6]|summary|dt)(\s[^<>]{0,500})?>(.{1,1000}?)</\1>", re.DOTALL | re.IGNORECASE)
# Markdown wants a plain space after the marks. Without one, an entry would vanish into the one above.
_UNSPACED_MARK = re.compile(r"^(#{1,6}|[-*]|\d{1,3}\.)(?:[\xa0\u3000]|(?<=##)(?=[^#\s].*[?？]$))", re.MULTILINE)
_HTML_ID = re.compile(r"""\bid=["']([^"']+)""")
_ANCHOR = re.compile(r"\{ ?:? ?#([\w.-]+) ?\}$")
_LABEL = re.compile(r"(?:Q(?:uestion)? ?\d*[:.)]|\d{1,3}[.)])\s+", re.IGNORECASE)
# What serves as a question's heading in a page that has few real ones. The first group of each is the question.
_LEADS = (
    r"^(?:[-*] |\d{1,3}\. )?((?:\*\*|__)[^\n]+(?:\*\*|__))(?:[ \\]*|<br ?/?>)$",  # a bold line
    r"^(?:[-*] |\d{1,3}\. )?(\*\*[^\n*]+[?？]\*\*)",  # bold, with the answer on the same line
    r"^(?:[-*] |\d{1,3}\. )?((?:\*\*)?Q(?:uestion)? ?\d*(?:\*\*)?[:.][^\n]+?)(?: (?=A(?:nswer)?: )|$)",
    r"^(?:[-*>]|\d{1,3}\.) #{1,6} ([^\n]+)$",  # a heading inside a list or a quotation
    r"^(?:>|\d{1,3}\.) ([^\n]+[?？]) *$(?!\s*(?:>|\d{1,3}\.) )",  # unless it is one of a run with no answers
    r'^(?:\?\?\?\+?|!!!) \w+ "([^\n]+)" *$',  # MkDocs
    r'<Accordion(?:Item)? title="([^\n"]+)"[^<>]*>',  # MDX
)
_UNMARKED_QUESTION = re.compile(
    r"(?:(?:how|what|when|where|which|who|why) (?:are|can|do|does|is|should|will)"
    r"|(?:are|can|do|does|is|should|will) (?:i|it|my|there|we|you))\b",
    re.IGNORECASE,
)
_MAY_ASK = re.compile(  # where a heading may ask without a question mark
    rf"[\n>][^a-zA-Z\n]{{0,20}}(?i:q(?:uestion)? ?\d*[\W_]|{_UNMARKED_QUESTION.pattern})"
)
_LONGEST_TITLE = 1000
_BELOW_HEADINGS = 7  # the level of a summary or a bold line
_SOUGHT_WORDS = 6


class Heading(Struct):
    start: int  # offsets in the page's text
    end: int
    line: int
    level: int
    title: str
    id: str
    asks: bool  # whether it is a question
    section_end: int  # with its subsections
    children: list[Heading] = []

    @property
    def holds_questions(self) -> bool:
        return any(child.asks or child.holds_questions for child in self.children)


def read(file: InputFile) -> Iterator[Row]:
    return page_rows(file, source_page(file, file.text()))


def page_rows(file: InputFile, page: Page) -> Iterator[Row]:
    is_corpus = file.role == "document"
    if file.page and is_corpus and (opening := page.article_headings()) is not None:
        return _documents(file, _whole_page(file, page, opening))
    headings = page.headings()
    asking = sum(heading.asks for heading in headings)
    if not (is_corpus and (asking or file.page)):
        tables = list(markdown_tables(file, page.text, lambda line: page.in_code(page.starts[line - 1])))
        if sum(len(grid) - 1 for grid in tables) > asking:
            return (row for grid in tables for row in table_rows(file, grid))
    if file.role in ("case", "message") and (questions_listed := _listed_questions(file, page, headings)):
        return record_rows(file, questions_listed)
    faq = _Faq(file, page, headings)
    if not is_corpus:
        return record_rows(file, faq.entries)
    is_article = len(faq.entries) < 2 or faq.questions * 2 <= len(faq.entries)
    if is_article if file.page else not asking and len(faq.entries) < 2:
        return _documents(file, _whole_page(file, page, headings))
    if text := "\n\n".join(filter(_is_content, faq.between)):
        title = faq.title or page.title
        faq.entries.insert(0, (1, {"id": file.page or file.name + INTRODUCTION, "title": title, "text": text}))
    return _documents(file, faq.entries)


def _documents(file: InputFile, records: Records) -> Iterator[Document]:
    for row in record_rows(file, records):
        if isinstance(row, Document):
            row.page = file.page or ""
            yield row


class _Faq:
    """Tells a page's entries from its title and its topics."""

    def __init__(self, file: InputFile, page: Page, headings: list[Heading]) -> None:
        self._file, self._page = file, page
        levels = Counter(heading.level for heading in headings if heading.asks)
        self._question_level = max(levels, key=levels.__getitem__, default=0)
        self.title = ""
        self.entries: Records = []
        self.questions = 0  # how many of the entries are such
        self.between = [_body(page, 0, headings[0].start if headings else 0)]  # the texts that no entry holds
        top = _outline(headings)
        if top and self._is_title(top[0], alone=len(top) == 1):
            self.title = top[0].title
            self._read_group(top.pop(0), None)
        self._read(top, None)

    def _read(self, headings: list[Heading], topic: str | None) -> None:
        for heading in headings:
            if not heading.asks and self._is_topic(heading):
                self._read_group(heading, heading.title)
                continue
            # Subheadings belong to the entry, up to the first that leads to another question.
            others = list(dropwhile(lambda child: not (child.asks or child.holds_questions), heading.children))
            text = self._text(heading, others)
            if (heading.asks and not others) or (_is_content(text) and heading.title.lower() not in _CONTENTS):
                self.entries.append((heading.line, _record(self._file, heading, text, topic)))
                self.questions += heading.asks
            self._read(others, topic)

    def _read_group(self, heading: Heading, topic: str | None) -> None:
        self.between.append(self._text(heading, heading.children))
        self._read(heading.children, topic)

    def _text(self, heading: Heading, following: list[Heading]) -> str:
        return _body(self._page, heading.end, following[0].start if following else heading.section_end)

    def _is_title(self, first: Heading, *, alone: bool) -> bool:
        if not self._question_level:
            return alone and len(first.children) > 1
        is_named_so = not first.asks and bool(_PAGE_TITLE.search(first.title))
        if alone:
            return first.holds_questions and (first.level == 1 or is_named_so)
        return is_named_so and not first.children

    def _is_topic(self, heading: Heading) -> bool:
        """Whether it is over questions, or over headings that stand where the page's questions do."""
        if heading.level == self._question_level:  # it stands there itself, so any text is an answer
            return heading.holds_questions and not _is_content(self._text(heading, heading.children))
        return heading.holds_questions or any(child.level == self._question_level for child in heading.children)


def _outline(headings: list[Heading]) -> list[Heading]:
    """The outermost headings. Each heading is given its children, and the end of its section."""
    top: list[Heading] = []
    above: list[Heading] = []
    for heading in headings:
        while above and above[-1].level >= heading.level:
            above.pop().section_end = heading.start
        (above[-1].children if above else top).append(heading)
        above.append(heading)
    return top


def _is_content(text: str) -> bool:
    """Whether it holds more than links to the page's own headings."""
    return not all(_NAVIGATION.fullmatch(line.strip()) for line in text.split("\n"))


def _body(page: Page, start: int, end: int) -> str:
    text = _WRAPPERS.sub("", page.text[start:end]).strip()
    above, _, last = text.rpartition("\n")
    if last.strip() in ("---", "***", "___"):
        text = above.rstrip()
    if label := _ANSWER_LABEL.match(text):
        text = text[label.end() :]
    return text if "`" in text else html_text(text)  # a tag in code is text


def _record(file: InputFile, heading: Heading, text: str, topic: str | None) -> dict[str, Any]:
    if file.role == "message":
        return {"text": heading.title, "topic": topic}
    title, body = ("title", "text") if file.role == "document" else ("question", "reference")
    # Pages may well share an anchor.
    name = f"{file.page}#{heading.id}" if file.page and heading.id else heading.id
    return {"id": name, title: heading.title, body: text, "topic": topic}


def _whole_page(file: InputFile, page: Page, headings: list[Heading]) -> Records:
    line, title, text = 1, page.title, page.text.strip()
    # Under a title of the page's own, a lower heading starts the first section.
    if headings and not page.text[: headings[0].start].strip() and (headings[0].level == 1 or not page.title):
        line, title, text = headings[0].line, headings[0].title, page.text[headings[0].end :].strip()
    return [(line, {"id": file.page, "title": title, "text": text})] if text or title else []


def _listed_questions(file: InputFile, page: Page, headings: list[Heading]) -> Records:
    """The items of the page's lists, each under its topic, if they hold its questions and its headings do not."""
    topics = {it.line: it.title for it in headings if it.level > 1 and not it.asks}
    found, topic = [], None
    for token, inline in zip(page.tokens, page.tokens[2:], strict=False):
        line = token.map[0] + 1 if token.map else 0
        topic = topics.get(line, topic)
        if token.type == "list_item_open" and token.level == 1 and inline.level == 3 and inline.content:
            asked, mark, _ = inline.content.partition("?\n")  # a note may follow on the next line
            question = _plain_title(" ".join((asked + mark).split())[:_LONGEST_TITLE]).strip('"“”')
            found.append((line, {"question": question, "topic": topic}))
    asking = sum(str(row["question"]).endswith(QUESTION_MARKS) for _, row in found)
    headed = sum(heading.asks for heading in headings)
    are_questions = asking > headed and asking * 2 > len(found)
    return found if are_questions or (file.role == "message" and not headed) else []


class Page:
    """Markdown, parsed only as far as is needed. The `anchors` of one made from another format name its headings."""

    def __init__(self, file: InputFile, text: str, title: str = "", anchors: Mapping[str, str] | None = None) -> None:
        self.file, self.text, self.title, self._anchors = file, text, title, anchors or {}

    @cached_property
    def tokens(self) -> list[Token]:
        return _BLOCKS.parse(self.text)

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each line."""
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    @cached_property
    def _fences(self) -> list[tuple[int, int]]:
        tokens = self.tokens if "```" in self.text or "~~~" in self.text else ()
        return [(token.map[0], token.map[1]) for token in tokens if token.type == "fence" and token.map]

    def line_of(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def in_code(self, offset: int) -> bool:
        line = self.line_of(offset)
        before = bisect_right(self._fences, (line, 0))
        return (before > 0 and line <= self._fences[before - 1][1]) or self.text[offset - 1 : offset] in ("`", "\\")

    def article_headings(self) -> list[Heading] | None:
        """The headings of the first block, if the page plainly has too few questions for an FAQ.

        Most pages of a site are such, and parsing them whole would take most of a check's time.
        """
        marks = sum(map(self.text.count, (*QUESTION_MARKS, "&#", "&quest")))
        if self.text.lstrip().startswith("<") or marks + len(_MAY_ASK.findall(f"\n{self.text}")) > 1:
            return None
        end = self.text.find("\n\n", len(self.text) - len(self.text.lstrip()))
        found = Page(self.file, self.text[: end + 1] if end > 0 else self.text, anchors=self._anchors).headings()
        return None if found and found[0].level == _BELOW_HEADINGS else found

    def headings(self) -> list[Heading]:
        self._check_fences()
        found = list(self._marked())
        taken = {heading.line for heading in found}
        found += [heading for heading in self._in_html() if heading.line not in taken]
        leads = self._leads(taken={heading.line for heading in found})
        # The page's own title may be a question too.
        questions = sum(heading.asks and (at > 0 or heading.level > 1) for at, heading in enumerate(found))
        if len(leads) > max(2 * questions, bool(found)):
            found += leads
        if not any(heading.asks for heading in found):
            for heading in found:
                heading.asks = heading.level > 1 and bool(_UNMARKED_QUESTION.match(heading.title))
        return sorted(found, key=lambda heading: heading.start)

    def _check_fences(self) -> None:
        last = next((token for token in reversed(self.tokens) if token.type == "fence"), None)
        if last and last.map and last.level == 0 and last.map[1] - last.map[0] - 1 <= len(last.content.splitlines()):
            lines = last.content.split("\n")
            if any(line.startswith("#") and line.rstrip().endswith("?") for line in lines):
                message = "this code fence is never closed, so it hides the questions below it"
                raise self.file.fatal(last.map[0] + 1, message, f"close it with {last.markup}", "syntax")

    def _marked(self) -> Iterator[Heading]:
        for at, token in enumerate(self.tokens):
            if token.type == "heading_open" and token.level == 0 and token.map:
                first, last = token.map
                source = self.tokens[at + 1].content
                # A rule typed right under an answer makes a heading of it, which its author did not mean.
                # So does the middle of a merge conflict.
                is_ruled = token.markup == "-" and ("\n" in source or source.endswith("."))
                if not (is_ruled or (token.markup == "=" and "<<<<<<<" in source)):
                    yield self._heading(self.starts[first], self.starts[last], int(token.tag[1]), source)

    def _in_html(self) -> Iterator[Heading]:
        for match in _HTML_HEADING.finditer(self.text):
            if not self.in_code(match.start()):
                level = int(match[1][1]) if match[1][1].isdigit() else _BELOW_HEADINGS
                yield self._heading(match.start(), match.end(), level, match[3], match[2] or "")

    def _leads(self, taken: set[int]) -> list[Heading]:
        by_line: dict[int, Heading] = {}
        for pattern in _LEADS:
            for match in re.finditer(pattern, self.text, re.MULTILINE):
                lead = self._heading(match.start(), match.end(), _BELOW_HEADINGS, match[1])
                if lead.asks and lead.line not in taken and not self.in_code(lead.start):
                    by_line.setdefault(lead.line, lead)
        return list(by_line.values())

    def _heading(self, start: int, end: int, level: int, source: str, attributes: str = "") -> Heading:
        source = " ".join(source.split())
        anchor = _ANCHOR.search(source[-200:])
        named = anchor or _HTML_ID.search(attributes)
        title = source.removesuffix(anchor[0]).strip() if anchor else source
        if len(title) <= _LONGEST_TITLE:
            title = _plain_title(title)
        name = named[1] if named else self._anchors.get(title, "")
        if label := _LABEL.match(title):
            title = title[label.end() :]
        asks = any(mark in title for mark in QUESTION_MARKS) or bool(label and label[0][0] in "Qq")
        return Heading(start, end, self.line_of(start), level, title, name, asks, len(self.text))


def _plain_title(source: str) -> str:
    """A heading's words, without its marks and tags."""
    parts = (
        token.content if token.type in ("text", "code_inline") else " " * token.content.lower().startswith("<br")
        for token in _INLINE.parseInline(source)[0].children or ()
    )
    return " ".join("".join(parts).split())


def source_page(file: InputFile, text: str) -> Page:
    """A Markdown file with its front matter, comments and site code blanked, so that every line keeps its number."""
    title = ""
    if (front := _FRONT_MATTER.match(text)) and _SETTING.search(front[2]):
        named = _FRONT_TITLE.search(front[2])
        title = named[1].strip().strip("\"'") if named else ""
        text = "\n" * front[0].count("\n") + text[front.end() :]
    page = Page(file, _UNSPACED_MARK.sub(r"\1 ", text), title)
    if (shown := _without_comments(page)) != page.text:
        page = Page(file, shown, title)
    if file.role == "document":
        shown = without_site_code(shown, page.in_code, is_mdx=file.name.lower().endswith(".mdx"))
    return page if shown == page.text else Page(file, shown, title)


def _without_comments(page: Page) -> str:
    text, pieces, kept, at = page.text, [], 0, 0
    while (start := text.find("<!--", at)) >= 0:
        at = start + 4
        if not page.in_code(start):
            if (end := text.find("-->", start)) < 0:
                break
            pieces.append(text[kept:start] + "\n" * text.count("\n", start, end))
            kept = at = end + 3
    return "".join([*pieces, text[kept:]])


def converted_rows(
    file: InputFile, markdown: str, *, title: str = "", source: str = "", anchors: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """Each row's line is that of its title in the `source` text, or else the number of its page."""
    file.check_text_size(len(markdown))
    file.page = file.page or posixpath.splitext(posixpath.basename(file.name))[0]
    page = Page(file, markdown, title, anchors)
    rows = [row for row in page_rows(file, page) if isinstance(row, Document)]
    source_lines = [f" {' '.join(words(line))} " for line in source.split("\n")] if len(rows) > 1 else []
    line, breaks, counted = 1, 0, 0
    for row in rows:
        start = page.starts[row.line - 1]
        breaks, counted = breaks + markdown.count(PAGE_BREAK, counted, start), start
        line = _line_of(row.title, source_lines, line) if source else 1 + breaks
        row.line = line
        yield row


def _line_of(title: str, lines: list[str], after: int) -> int:
    sought = f" {' '.join(words(title)[:_SOUGHT_WORDS])} "
    found = (number for number, line in enumerate(islice(lines, after - 1, None), after) if sought in line)
    return next(found, after) if title else after
