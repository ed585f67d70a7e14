"""How messages carry users' text.

A message is our own words with users' text between curly quotes. That lets each renderer make the
quoted parts inert, and lets redaction drop them, without knowing which message it holds.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ragguard.core.words import lazy

_QUOTED = re.compile("“([^“”]*)”")
_LAST_WORD = re.compile(r"(?<![!-~])[!-~]+$")
# Controls, surrogates, non-characters and direction overrides: each can corrupt a terminal, a log or an XML file.
_UNPRINTABLE = lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with every character that could act as a command replaced. Tabs and line feeds stay."""
    return _UNPRINTABLE().sub("\ufffd", text.replace("\r\n", "\n"))


def loggable_json(text: str) -> str:
    """Printed in a workflow's log, "##[" would start a runner command. Escaped, it is the same JSON."""
    return text.replace("##[", "#\\u0023[")


def one_line(text: str, limit: int = 200) -> str:
    """`text` on one printable line of at most `limit` characters."""
    head = text.lstrip()[: limit * 4]
    line = " ".join(head.split())
    if len(line) > limit or (len(head) == limit * 4 and text.strip() != head.strip()):
        # Half of a key or an address could no longer be told for one, and masked.
        word = _LAST_WORD.search(line, line.rfind(" ", 0, limit) + 1, limit)
        is_split = word and word.start() and not word[0].isalpha()
        line = line[: word.start() if word and is_split else limit - 1].rstrip() + "…"
    return line if line.isprintable() else printable(line)


def quote(text: str, limit: int = 120) -> str:
    """Users' text, ready to stand inside a message."""
    return "“" + one_line(text, limit).replace("“", '"').replace("”", '"') + "”"


def quote_all(texts: Iterable[str], most: int = 5, joiner: str = ", ") -> str:
    """The first few of `texts`, quoted, and a count of the rest."""
    items = list(texts)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return joiner.join(map(quote, items[:most])) + rest


def split_quoted(message: str) -> Sequence[str]:
    """Our words at even positions, users' text at odd ones."""
    return _QUOTED.split(message)


def without_quoted(message: str) -> str:
    """`message` with users' text taken out."""
    return _QUOTED.sub("“…”", message)


def counted(number: int, noun: str, plural: str = "") -> str:
    """'1 case', '3,000 cases'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentences(lines: Iterable[str]) -> list[str]:
    """Each with a capital and a full stop, unless what it quotes ends in one."""
    return [sentence(line) + "." * (not line.endswith((".", ".”", "?”", "!”"))) for line in lines if line]
