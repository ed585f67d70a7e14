"""A web page: its content, without the site's navigation and scripts, and with the questions of its FAQPage data."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ragguard.core import limits
from ragguard.core.words import QUESTION_MARKS, words
from ragguard.load.formats.markdown import converted_rows
from ragguard.load.html_text import as_markdown, inert, is_too_deep, parse, spaced
from ragguard.load.input_file import InputFile, Row, without_surrogates

_CHARSET = re.compile(rb"""<meta[^<>]{0,200}charset=["']?([\w-]{1,30})""", re.IGNORECASE)
_ANCHOR = re.compile(r"[\w.-]+")
_CONFLICT = re.compile(r"\n(?:<{7}|>{7}) \S.*")
_NAVIGATION = (
    "nav, dialog, [role=navigation], [role=search], [role=banner], [role=contentinfo], [role=dialog], "
    "footer:not(blockquote footer), .headerlink, .hash-link, .linenos, .sr-only, .visually-hidden, .skip-link"
)
# Where a page does not mark its content, these stand round it.
_SURROUNDINGS = (
    "header:not(article *, section *, :has(h1)), aside:not(article *, section *), "
    "#header:not(:has(h1)), #footer, #sidebar, #nav, .navbar, .sidebar:not(:has(h1)), .breadcrumb, .breadcrumbs"
)
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_NOT_A_HEADING = f":not(:is({_HEADINGS}, summary, dt) *, :has({_HEADINGS}, summary, dt))"


def read(file: InputFile) -> Iterator[Row]:
    data = file.content()
    file.encoding = file.encoding or _declared_encoding(data)
    source = file.decoded(data)
    page = checked_tree(file, source)
    questions = dict(_structured_questions(page))
    title = spaced(named.text()) if (named := page.css_first("head > title")) else ""
    _remove_struck_text(page)
    content = _content(file, page)
    is_signpost = page.css_first("meta[http-equiv=refresh i][content^='0']")
    if content is None or is_signpost:
        return iter(())
    _mark_questions(content, questions)
    anchors = _anchors(content)
    markdown = as_markdown(content)
    shown = _key(markdown)
    unshown = (question for question in questions if _key(question) not in shown)
    markdown += "".join(f"\n\n## {inert(question)}\n\n{questions[question]}" for question in unshown)
    if "\n<<<<<<< " in f"\n{source}" and "<<<<<<<" not in markdown:  # a browser shows them, wherever they stand
        markdown += "\n".join(["", *_CONFLICT.findall(f"\n{source}")])
    start = max(source.find("<h1"), 0)  # a menu above it may list the same headings
    source = "\n" * source.count("\n", 0, start) + source[start:]
    return converted_rows(file, markdown, title=title if markdown else "", source=source, anchors=anchors)


def checked_tree(file: InputFile, html: str) -> LexborHTMLParser:
    if is_too_deep(html):
        raise file.fatal(0, f"nests more tags than the limit of {limits.OPEN_TAGS:,}", "close those left open", "limit")
    return parse(html)


def _declared_encoding(data: bytes) -> str | None:
    """A page that a scraper saved as UTF-8 still declares the encoding that it was served in."""
    name = declared[1].decode().lower() if (declared := _CHARSET.search(data[:4096])) else "utf"
    if name.startswith("utf") or data.decode(errors="ignore").encode() == data:
        return None
    return "cp1252" if name in ("iso-8859-1", "latin1") else name  # browsers take Latin-1 for Windows' superset of it


def _remove_struck_text(page: LexborHTMLParser) -> None:
    """That which the page's own style sheets strike out."""
    sheets = "".join(sheet.text() for sheet in page.css("style"))
    for rule in re.sub(r"(?s)/\*.{0,2000}?\*/", "", sheets).split("}") if "line-through" in sheets else ():
        selectors, _, declarations = rule.rpartition("{")
        if "line-through" in declarations:
            with suppress(SelectolaxError):  # a selector that the library does not know
                for node in page.css(selectors.rpartition("{")[2].rpartition(";")[2]):
                    node.attrs["style"] = "text-decoration: line-through"


def _content(file: InputFile, page: LexborHTMLParser) -> LexborNode | None:
    marked = page.css_first("[role=main]") or page.css_first("main")
    content = marked or page.body
    if content is not None:
        content.strip_tags(["script", "style"])
        file.check_text_size(len(content.text(strip=True)))
        unwanted = content.css(_NAVIGATION if marked else f"{_NAVIGATION}, {_SURROUNDINGS}")
        buttons = content.css(f"button:not(:is({_HEADINGS}, dt) *)")
        unwanted += [it for it in buttons if not any(mark in it.text() for mark in QUESTION_MARKS)]
        unwanted += filter(_is_contents, content.css("ul:has(a[href^='#'])"))
        for node in unwanted:
            if node.mem_id != content.mem_id:
                node.decompose(recursive=False)
    return content


def _is_contents(items: LexborNode) -> bool:
    """Whether a list holds nothing but links to places in the page."""
    return "".join(items.text().split()) == "".join("".join(it.text() for it in items.css("a[href^='#']")).split())


def _key(text: str) -> str:
    return " ".join(words(text))


def _mark_questions(content: LexborNode, questions: dict[str, str]) -> None:
    """Make a heading of each question that only a style, or the page's data, sets apart."""
    marked = content.css(f":is(button, [itemtype$='/Question'] > [itemprop=name]){_NOT_A_HEADING}")
    if known := set(map(_key, questions)):
        leaves = content.css(f":is(p, div, span):not(:has(p, div, a[href^='#']), a *){_NOT_A_HEADING}")
        marked += [node for node in leaves if _key(node.text()) in known]
    for node in marked:
        if question := spaced(node.text()):
            heading = parse(f"<summary>{escape(question)}</summary>").css_first("summary")
            node.replace_with(heading or question)


def _anchors(content: LexborNode) -> dict[str, str]:
    """The name by which a link reaches each heading. Sphinx gives it to the section."""
    titles: dict[str, str] = {}
    for heading in content.css(_HEADINGS):
        section = heading.parent if heading.parent and heading.parent.tag == "section" else heading
        if _ANCHOR.fullmatch(name := heading.id or section.id or ""):
            titles.setdefault(name, spaced(heading.text()))
    return {title: name for name, title in reversed(titles.items())}


def _structured_questions(page: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    """Each schema.org Question with its answer. A browser ignores data that it cannot parse, and so does this."""
    found: list[Any] = []
    for script in page.css("script[type='application/ld+json' i]"):
        with suppress(ValueError, RecursionError):
            found.append(json.loads(script.text(), strict=False))
    for item in found:
        if isinstance(item, dict) and isinstance(question := item.get("name"), str) and "acceptedAnswer" in item:
            answers = item["acceptedAnswer"] if isinstance(item["acceptedAnswer"], list) else [item["acceptedAnswer"]]
            texts = [it["text"] for it in answers if isinstance(it, dict) and isinstance(it.get("text"), str)]
            answer = without_surrogates("<p>".join(texts))
            if question.strip() and not is_too_deep(answer) and (body := parse(answer).body):
                yield spaced(without_surrogates(question)), as_markdown(body)
        elif isinstance(item, dict | list):
            found += item.values() if isinstance(item, dict) else item
