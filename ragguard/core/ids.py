"""Ids for rows that were given none. They depend on the row alone, never on its position."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from ragguard.core.words import fold

Row = TypeVar("Row")

_SLUG_LENGTH = 60
_ASCII_GAP = re.compile(r"[^a-z0-9]+")


def digest(text: str | bytes, length: int = 8) -> str:
    import hashlib  # which is slow to load, and which a run with given ids seldom needs

    data = text if isinstance(text, bytes) else text.encode("utf-8", "replace")
    return hashlib.sha256(data).hexdigest()[:length]


def derive_id(text: str, *, opaque: bool = False) -> str:
    """A readable id that needs no shell quoting; with `opaque`, one that gives none of `text` away."""
    folded = fold(text).replace("'", "")
    if folded.isascii():
        slug = _ASCII_GAP.sub("-", folded).strip("-")
    else:
        import regex

        slug = "-".join(regex.findall(r"\w+", folded))
    if opaque or not slug:
        return digest(slug or folded, 12)
    return slug if len(slug) <= _SLUG_LENGTH else f"{slug[: _SLUG_LENGTH - 7].rstrip('-')}-{digest(slug, 6)}"


def distinct_ids(
    rows: Sequence[Row], stems: Sequence[str], taken: Collection[str], *traits: Callable[[Row], str | bytes]
) -> list[str]:
    """An id for each row: its stem, made unique among `rows` and `taken`.

    Rows that share a stem get a digest of their first trait, and any that still agree are numbered in
    the order of their later traits. So put first what is least likely to be edited.
    """
    ids, uses = list(stems), Counter(stems)
    clashing = (index for index, stem in enumerate(stems) if uses[stem] > 1 or stem in taken)
    marks = {index: [digest(trait(rows[index])) for trait in traits] for index in clashing}
    seen: Counter[str] = Counter()
    for index in sorted(marks, key=marks.__getitem__):
        name = f"{stems[index]}.{marks[index][0][:6] if traits else 0}"
        seen[name] += 1
        ids[index] = name if seen[name] == 1 else f"{name}.{seen[name]}"
    return ids
