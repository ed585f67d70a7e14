"""Dresses text for HTML and XML, where whatever is not `Markup` is escaped, and lays it out for a terminal."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from html import escape

from ragguard.core.wording import printable, split_quoted


class Markup(str):
    """Text that is already markup."""


Content = str | Iterable["Content"] | None


def escaped(text: str) -> str:
    """`text` as character data. Printed to a CI log, it holds no runner command either."""
    return escape(printable(text)).replace("::", "&#58;:").replace("##[", "#&#35;[")


def joined(*content: Content) -> Markup:
    """Pieces and lists of pieces, one after the other. None stands for nothing."""
    return Markup("".join(map(_piece, content)))


def opening(name: str, /, **attributes: object) -> Markup:
    """A start tag. `class_` and `aria_label` are spelt class and aria-label; an attribute of None is left out."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{listed}>")


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    return Markup(f"{opening(name, **attributes)}{joined(*content)}</{name}>")


def message(text: str) -> Markup:
    """A message, with the users' text in it set apart from our own words."""
    return joined(tag("q", part) if index % 2 else part for index, part in enumerate(split_quoted(text)))


def _piece(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else escaped(content)
    return joined(*content) if content else ""


# A library for colours and wrapping would take longer to import than a small check takes to run.
Paint = Callable[[str, str], str]

_CODES = {"bold": (1, 22), "dim": (2, 22), "red": (31, 39), "green": (32, 39), "yellow": (33, 39)}


def painter(colour: bool) -> Paint:
    """A function from a style's name and a text to that text, styled only if `colour`."""

    def paint(style: str, text: str) -> str:
        start, end = _CODES[style]
        return f"\x1b[{start}m{text}\x1b[{end}m" if colour and text else text

    return paint


def wrapped(text: str, width: int) -> str:
    """`text` with long lines broken between words and indented. A command stays whole, so that it can be copied."""
    return "\n".join(line if len(line) <= width else _wrapped_line(line, width) for line in text.split("\n"))


def _wrapped_line(line: str, width: int) -> str:
    if _visible(line).lstrip().startswith("ragguard "):
        return line
    indent = " " * (len(_visible(line)) - len(_visible(line).lstrip(" ")) + 4)
    lines = [""]
    for piece in re.findall(r" *[^ ]+", line):
        if len(_visible(lines[-1] + piece)) > width and len(_visible(lines[-1])) > len(indent):
            lines.append(indent + piece.lstrip(" "))
        else:
            lines[-1] += piece
    return "\n".join(lines)


def _visible(text: str) -> str:
    return re.sub(r"\x1b\[[0-9]+m", "", text)


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Indented lines of padded columns. `align` has `<` or `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)).rstrip()
        for row in rows
    ]


def bar(parts: Sequence[int], symbols: str, width: int = 30) -> str:
    """`width` cells shared among `parts`. The smallest part above zero still gets a cell."""
    total = sum(parts) or 1
    cells = [max(round(width * part / total), min(part, 1)) for part in parts]
    cells[cells.index(max(cells))] += width - sum(cells)
    return "".join(symbol * count for symbol, count in zip(symbols, cells, strict=True))


def rest_in_json(count: int) -> list[str]:
    """The line that ends a list, if `count` items were left out of it."""
    return [f"  …and {count:,} more; --format json lists them all"] if count > 0 else []


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    """The blocks that hold any lines, with a blank line between each two."""
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)
