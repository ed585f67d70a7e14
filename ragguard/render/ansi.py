"""Terminal colours. A library for this would take longer to import than a small check takes to run."""

from __future__ import annotations

from collections.abc import Callable

Paint = Callable[[str, str], str]

_CODES = {"bold": (1, 22), "dim": (2, 22), "red": (31, 39), "green": (32, 39), "yellow": (33, 39)}


def painter(colour: bool) -> Paint:
    """A function from a style's name and a text to that text, styled only if `colour`."""

    def paint(style: str, text: str) -> str:
        start, end = _CODES[style]
        return f"\x1b[{start}m{text}\x1b[{end}m" if colour and text else text

    return paint
