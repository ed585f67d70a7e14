"""Reads the citations in an answer, and tells them from the other things that stand in square brackets."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from ragguard.core.rows import Retrieved
from ragguard.core.text import fold

# Code is matched only so that its brackets are passed over.
_BRACKETS = re.compile(
    r"```[^`]{0,9999}```|`[^`\n]{1,200}`"
    r"|[\[【](?P<inside>[^\[\]【】\n]{1,200})[\]】](?P<link>\((?:[^\s()]{0,2000}\)|[^\s()]{1,2000}(?:\(| \")))?"
)
_LINK_DEFINITION = re.compile(r"^\[([^\[\]\n^]{1,200})\]: <?(?:https?://|/)", re.MULTILINE)
_SEPARATOR = re.compile(r" ?[,;，] ?(?:and )?| and | & ")
_LABEL = re.compile(r"\^|#|(?:sources?|doc(?:ument)?s?|passages?|ref|id|citation|context|chunk)(?:: ?| #?|_?(?=\d+$))")
_NUMBER_RANGE = re.compile(r"(\d{1,2}) ?- ?(\d{1,2})")
_LOCATOR = re.compile(r"(?:pp?\.? ?|pages? |section |§ ?)\d[\d.-]*")
_LOOKS_LIKE_AN_ID = re.compile(r"\w[^\s\"'$%]*|[\w -]+\.(?:pdf|docx?|md|txt|html?)(?:#\S*)?")
_NOT_AN_ID = re.compile(r"x|sic|(?:19|20)\d\d|\d+\.\d+|(?:your|insert) .*|.* name")


class Citation(Struct, frozen=True, gc=False):
    """One name in brackets. `start` and `end` are those of the brackets."""

    name: str
    start: int
    end: int
    documents: tuple[int, ...]  # places in the retrieved list; none when it names nothing there


def find_citations(answer: str, retrieved: Sequence[Retrieved]) -> list[Citation]:
    if "[" not in answer and "【" not in answer:
        return []
    index = _Index(retrieved)
    link_names = set(_LINK_DEFINITION.findall(answer))
    found = []
    for brackets in _BRACKETS.finditer(answer):
        inside = brackets["inside"]
        if inside is None or brackets["link"]:
            continue
        following = _BRACKETS.match(answer, brackets.end()) if link_names else None
        is_link = inside in link_names or (following is not None and following["inside"] in link_names)
        for name, documents in index.read(inside.strip()):
            if documents or not is_link:
                found.append(Citation(name, *brackets.span(), documents))
    return found


class _Index:
    """The retrieved documents, by each name that a citation may give them."""

    def __init__(self, retrieved: Sequence[Retrieved]) -> None:
        self._count = len(retrieved)
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_file: dict[str, list[int]] = defaultdict(list)
        for place, document in enumerate(retrieved):
            if name := fold(document.id):
                self._by_id[name].append(place)
                self._by_file[name.partition("#")[0]].append(place)
                self._by_file[name.rpartition("/")[2]].append(place)

    def read(self, inside: str) -> list[tuple[str, tuple[int, ...]]]:
        """Each name between one pair of brackets, with its documents. Prose and checkboxes hold none."""
        if documents := self._resolve(fold(inside)):
            return [(inside, documents)]
        names = [name for name in _SEPARATOR.split(inside) if name and not _LOCATOR.fullmatch(name)]
        read = [(name, self._resolve(fold(name))) for name in names]
        if any(documents for _, documents in read) or all(map(_is_name, names)):
            return read
        return []

    def _resolve(self, name: str) -> tuple[int, ...]:
        for candidate in (name, _unlabelled(name)):
            file = re.split("[#†]", candidate)[0]
            if places := self._by_id.get(candidate) or self._by_file.get(candidate) or self._by_id.get(file):
                return tuple(places)
        if span := _NUMBER_RANGE.fullmatch(candidate):
            each = [self._resolve(str(number)) for number in range(int(span[1]), int(span[2]) + 1)]
            return tuple(place for places in each for place in places) if all(each) else ()
        # A name such as "doc2" is a position only where the ids are not written that way.
        if file.isdecimal() and 1 <= int(file) <= self._count and not self._is_id_style(name):
            return (int(file) - 1,)
        return ()

    def _is_id_style(self, name: str) -> bool:
        label = name.rstrip("0123456789")
        return bool(label) and any(known.rstrip("0123456789") == label for known in self._by_id)


def _unlabelled(name: str) -> str:
    label = _LABEL.match(name)
    return name[label.end() :] if label else name


def _is_name(written: str) -> bool:
    """Whether it reads as an id or a title, such as "Refund Policy"."""
    name = fold(written)
    looks_right = _LOOKS_LIKE_AN_ID.fullmatch(_unlabelled(name)) or (written.istitle() and name.count(" ") < 5)
    return bool(looks_right) and not _NOT_AN_ID.fullmatch(name)
