"""Takes the tags out of a help centre's answer, a whole web page or an MDX page, and leaves what a customer reads."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ragguard.core import limits
from ragguard.core.words import QUESTION_MARKS, lazy

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode


_STARTS_WITH_BLOCK = lazy(r"<(?:p|div|br|li|ul|ol|tr|table|section|html|h[1-6])[\s/>]", re.IGNORECASE)
_ADDRESS = lazy(r"(?:mailto:|tel:|(?=https?://))(\S+)")
_NESTING_TAG = lazy(
    r"<(/?)(?!(?:br|hr|img|input|link|meta|wbr|col|source|p|li|d[dt]|t[dhr]|option)\b)[a-z][^<>]*>", re.I
)
_LOOKS_LIKE_TAG = lazy(r"<(?=[A-Za-z/!])")
_STARTS_A_BLOCK = lazy(r"#|```|~~~|[=-]+$")
_STRUCK = lazy(
    r"(?:decoration[\w-]*\s*:[^;]{0,80}|(?:^|\s)[\w-]{0,40})(?:line-through|strike-?through)|\sstrike(?!\S)", re.I
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_UNSEEN = frozenset("script style template noscript svg iframe select head s del strike -comment".split())
_PARAGRAPHS = frozenset(
    "p div section article main aside header footer blockquote ul ol dl table details figure form address hr".split()
)
_LINES = frozenset("br li tr dd dt summary caption figcaption pre h1 h2 h3 h4 h5 h6".split())

# What a site's generator reads in a Markdown page.
_MODULE_LINE = (
    r"""^import\s(?:[\w\s,*${}]{1,2000}?\sfrom\s*)?["'][^"'\n]+["'];?[ \t]*$"""
    r"|^export (?:(?:const|let|var) \w+ ?=|function \w+\(|default (?:function|[({]|\w+;)|\{)[^\n]*(?:\n[^\n]+){0,200}"
)
_UNSEEN_BLOCK = r"^ {0,3}<(?P<block>[Hh]ead|script|style)\b(?:(?!<(?P=block)\b).){0,50000}?</(?P=block)>"
_COMMENT = r"\{/\*(?:(?!\{/\*).){0,10000}?\*/\}"
_ADMONITION = r"^ *:{3,}(?:[a-z]+\b ?)?"
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,2000}\}){0,2000}\}){0,2000}\}"
_PROPERTIES = rf"""(?:[^<>"'{{}}]|"[^"]{{0,2000}}"|'[^']{{0,2000}}'|{_BRACES}){{0,2000}}"""
_TAG = rf"</?(?P<tag>[A-Za-z][\w.]{{0,60}})(?:\s{_PROPERTIES})?/?>"
_CODE_SPAN = r"(?P<code>`[^`\n]{1,2000}`)"
_PARTS = lazy("|".join([_CODE_SPAN, _MODULE_LINE, _UNSEEN_BLOCK, _COMMENT, _ADMONITION, _TAG]), re.M | re.S)
_SIGNS = lazy(r"\n(?:import |export | *:::)|\{/\*|<(?:[Hh]ead|script|style)\b")
_IMPORTED = lazy(r"^import\s([\w\s,*${}]{1,2000}?)\sfrom\s*[\"']", re.MULTILINE)
_WORDED_PROPERTY = lazy(r"""\b(?!class|style)(\w{1,40})=("[^"]*"|'[^']*')""")


def html_text(text: str) -> str:
    """`text` without its tags, if it starts with a block of HTML. A link keeps its address, which answers quote."""
    if not _STARTS_WITH_BLOCK().match(text) or is_too_deep(text):
        return text
    # Outside a table, the parser would drop the tags of a row and run its cells together.
    body = parse(f"<table>{text}" if text[:3].lower() == "<tr" else text).body
    return "\n".join(filter(None, _Writer(marks=False).lines(body))) if body else text


def as_markdown(root: LexborNode) -> str:
    """The text below `root`, with the marks that show its headings, lists, tables and code."""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(_Writer(marks=True).lines(root))).strip()


def without_site_code(markdown: str, in_code: Callable[[int], bool], *, is_mdx: bool) -> str:
    """What is code for the site's generator goes. A component leaves the words that it is given to show."""
    if not (is_mdx or _SIGNS().search(f"\n{markdown}")):
        return markdown
    imported = {name for names in _IMPORTED().findall(markdown) for name in re.findall(r"\w+", names)}

    def is_site_tag(name: str, tag: str) -> bool:
        if name.startswith("Accordion"):  # which may head an entry of an FAQ
            return False
        # In plain Markdown, <Token> may be a blank for the reader to fill in.
        is_component = name[0].isupper() and (is_mdx or name.partition(".")[0] in imported)
        return is_component or ("={" in tag and (is_mdx or bool(imported)))

    def kept(part: re.Match[str]) -> str:
        tag, breaks = part["tag"] or "", "\n" * part[0].count("\n")
        if part["code"] or (tag and not is_site_tag(tag, part[0])) or in_code(part.start()):
            return part[0]
        if tag.islower() and "line-through" in part[0]:  # its closing tag stays too
            return f'<{tag} style="text-decoration: line-through">{breaks}'
        given = [(name, value[1:-1].split()) for name, value in _WORDED_PROPERTY().findall(part[0])] if tag else []
        return "".join(f"{' '.join(it)} " for name, it in given if name in ("title", "label") or len(it) > 1) + breaks

    return _PARTS().sub(kept, markdown)


def parse(html: str) -> LexborHTMLParser:
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(html)


def is_too_deep(html: str) -> bool:
    depth = 0
    for tag in _NESTING_TAG().finditer(html) if html.count("<") > limits.OPEN_TAGS else ():
        depth = max(depth - 1, 0) if tag[1] else depth + (not tag[0].endswith("/>"))
        if depth > limits.OPEN_TAGS:
            return True
    return False


def inert(line: str) -> str:
    """A line of prose, escaped where Markdown would take it for a heading, a fence or a tag."""
    line = _LOOKS_LIKE_TAG().sub(r"\\<", line)
    return f"\\{line}" if _STARTS_A_BLOCK().match(line) else line


def fenced(code: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return "\n".join([fence, code.strip("\n"), fence])


def spaced(text: str) -> str:
    return " ".join(text.replace("\u200b", "").split())


class _Writer:
    """Walks a tree without recursion. Without `marks`, the source's own line breaks are kept."""

    def __init__(self, *, marks: bool) -> None:
        self._marks = marks
        self._lines: list[str] = []
        self._words: list[str] = []  # of the line being written
        self._mark = ""  # that starts it
        self._bold = ""  # the bold text that starts it
        self._held: list[LexborNode] = []  # open headings and table rows, which must stay on one line

    def lines(self, root: LexborNode) -> list[str]:
        todo = [(root, True)]
        while todo:
            node, opens = todo.pop()
            tag = node.tag or ""
            if not opens:
                self._close(node, tag)
            elif tag == "-text":
                self._write(node.text_content or "")
            elif tag == "pre" and self._marks and not self._held:
                self._write_code(node)
            elif tag not in _UNSEEN and not _is_struck(node):
                self._open(node, tag)
                todo.append((node, False))
                todo += [(child, True) for child in reversed(list(node.iter(include_text=True)))]
        self._end_line()
        return self._lines

    def _write(self, text: str) -> None:
        first, *others = [text] if self._marks else text.split("\n")
        self._words.append(first)
        for line in others:
            self._end_line()
            self._words.append(line)

    def _write_code(self, node: LexborNode) -> None:
        for line_break in node.css("br"):
            line_break.replace_with("\n")
        self._end_line()
        self._lines += ["", fenced(code), ""] if (code := node.text()).strip() else []

    def _open(self, node: LexborNode, tag: str) -> None:
        self._part(tag)
        if tag in ("td", "th"):
            self._words.append(" | " if self._marks else " ")
        elif (tag == "sup" and self._marks) or (_is_raised(node, tag) and node.text()[:1].isdigit()):
            self._words.append(" ")  # or "$5" and its footnote 1 would read as "$51"
        elif self._held or not self._marks:
            return
        elif tag == "li":
            self._mark = "- "
        elif tag in _HEADINGS or tag in ("summary", "dt") or (tag == "tr" and _holds_data(node)):
            self._held.append(node)

    def _close(self, node: LexborNode, tag: str) -> None:
        if self._held and self._held[-1].mem_id == node.mem_id:
            self._held.pop()
            self._end_held_line(tag)
        elif tag == "a" and (link := _ADDRESS().match(node.attributes.get("href") or "")):
            is_in_heading = self._held and self._held[-1].tag != "tr"
            if not (is_in_heading or node.text().endswith(link[1]) or (self._marks and not node.text().strip())):
                self._words.append(f" ({link[1]})")
        elif tag in ("b", "strong") and self._marks and len(self._words) < 20:
            self._bold += node.text() if spaced("".join(self._words)) == spaced(self._bold + node.text()) else ""
        self._part(tag)
        self._mark = "" if tag == "li" else self._mark

    def _part(self, tag: str) -> None:
        if tag not in _LINES and tag not in _PARAGRAPHS:
            return
        if self._held:
            self._words.append(" ")
            return
        self._end_line()
        self._lines += [""] if tag in _PARAGRAPHS else []

    def _end_held_line(self, tag: str) -> None:
        if line := self._take_line():
            asks = line.endswith(QUESTION_MARKS)
            if tag in _HEADINGS:
                self._lines += ["", f"{'#' * _HEADINGS[tag]} {line}", ""]
            elif tag == "tr":
                self._lines += [f"{line} |"] if line.strip("| ") else []
            else:
                self._lines += ["", f"<summary>{line}</summary>" if asks else line]

    def _end_line(self) -> None:
        bold = inert(spaced(self._bold))
        if line := self._take_line():
            if bold.endswith(QUESTION_MARKS) and line.startswith(bold):  # it may head an entry of an FAQ
                line = f"**{bold}**{line[len(bold) :]}"
            self._lines.append(self._mark + line)
            self._mark = ""

    def _take_line(self) -> str:
        line = spaced("".join(self._words))
        self._words, self._bold = [], ""
        return inert(line) if self._marks else line


def _is_struck(node: LexborNode) -> bool:
    """By its own style, or by a class as Tailwind, Bootstrap and their like name it."""
    attributes = node.attributes
    return bool(_STRUCK().search(f"{attributes.get('style')} {attributes.get('class')}"))


def _is_raised(node: LexborNode, tag: str) -> bool:
    return tag == "sup" or (tag == "span" and "super" in (node.attributes.get("style") or ""))


def _holds_data(row: LexborNode) -> bool:
    """Not a row of a table that only lays a page out."""
    return row.css_first("h1, h2, h3, h4, h5, h6, table, pre") is None
