"""Turns HTML, as help centres export their answers, into the text that a customer reads."""

from __future__ import annotations

import html
import re

_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]{0,20})(?=[\s/>])([^<>]*)>")
_LINK = re.compile(r"""href=["']?(?:mailto:|tel:|(?=https?://))([^"'\s]+)""")
_BLOCKS = {"p", "div", "br", "li", "ul", "ol", "tr", "table", "section", "html", "h1", "h2", "h3", "h4", "h5", "h6"}


def html_text(text: str) -> str:
    """`text` without its tags, if it starts with a block of HTML. A link keeps its address, which answers quote."""
    first = _TAG.match(text)
    return strip_tags(text) if first and first[2].lower() in _BLOCKS else text


def strip_tags(text: str, *, links: bool = True) -> str:
    addresses: list[str] = []

    def replace(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        if name == "a" and links and not tag[1]:
            addresses[:] = _LINK.findall(tag[3])
        elif name == "a" and addresses:
            address = addresses.pop()
            return "" if text.endswith(address, 0, tag.start()) else f" ({address})"
        return "\n" if name in _BLOCKS else " " if name in ("td", "th") else ""

    lines = html.unescape(_TAG.sub(replace, text)).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())
