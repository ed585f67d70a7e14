"""Reads the citations in an answer, and tells them from the other things that stand in square brackets."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from msgspec import Struct

from ragguard.core.rows import Retrieved
from ragguard.core.words import RAISED_DIGITS, fold, lazy, places_of

# Code is matched only so that its brackets are passed over.
_BRACKETS = lazy(
    r"```[^`]{0,9999}```|`[^`\n]{1,200}`"
    r"|[\[【](?P<inside>[^\[\]【】\n]{1,200})[\]】](?P<link>\((?:[^\s()]{0,2000}\)|[^\s()]{1,2000}(?:\(| \")))?"
)
_LINK_DEFINITION = lazy(r"^\[([^\[\]\n^]{1,200})\]: <?(?:https?://|/)", re.MULTILINE)
_SEPARATOR = lazy(r" ?[,;，] ?(?:and )?| and | & ")
_LABEL = lazy(r"\^|#|(?:sources?|doc(?:ument)?s?|passages?|ref|id|citation|context|chunk)(?:: ?| #?|_?(?=\d+$))")
_NUMBER_RANGE = lazy(r"(\d{1,2}) ?- ?(\d{1,2})")
_LOCATOR = lazy(r"(?:pp?\.? ?|pages? |section |§ ?)\d[\d.-]*")
_LOOKS_LIKE_AN_ID = lazy(r"\w[^\s\"'$%]*|[\w -]+\.(?:pdf|docx?|md|txt|html?)(?:#\S*)?")
_NOT_AN_ID = lazy(r"x|sic|(?:19|20)\d\d|\d+\.\d+|(?:your|insert) .*|.* name")
_FROM_ZERO = lazy(r"id: ?(\d{1,4})")  # RAGFlow's
_FILE_SEARCH = lazy(r"\d{1,4}(?::\d{1,4})?†(.+)")  # OpenAI's
_SITE = lazy(r"^(?:https?://)?(?:www\.)?|/?(?:[?#].*)?$")
_UNBRACKETED = lazy(
    r"(?=[#(Ssh])(?:##(?P<place>\d{1,4})\$\$"
    r"|\((?i:sources?|quellen?|fuentes?|fontes?|ref|from|see):? (?P<inside>[^()\[\]\n]{1,200})\)"
    r"|\b(?i:sources?): (?P<line>[^()\[\]\n]{1,200}?)\.?(?=\n|\Z)"
    r"|\((?P<file>[^()\[\]\n]{1,200}\.[a-z]{2,4}(?:, [^()\n]{1,20})?)\)"
    r"|(?<!\]\()(?P<url>https?://[^\s<>()\[\]]{1,2000}(?<![.,;:!?])))"
)
# A heading on a line of its own, and the list below it.
_SOURCE_LIST = lazy(r"(?im)^[# ]{0,7}(?:sources?|references?|citations?):?[ \r]*\n+((?:.+\n?){1,50})")
_LIST_ITEM = lazy(r"(?m)^ {0,4}(?:[-*+•] |\d{1,2}[.)] )?(?P<line>(?![^\n]*://)[^()\[\]\n]{1,200}?)\.?[ \r]*$")
_FILE = lazy(r"(?i)[\w /-]+\.(?:pdf|docx?|md|txt|html?)")
_RAISED = lazy(f"[{RAISED_DIGITS}]+")
_POWER = lazy(r"(?:(?<![$€£¥₹\d.,])\d\d?|⁻|\b[a-zA-Z]{1,2}(?=[²³]))[^\d,]{1,2}\Z")  # 10⁶, s⁻¹, m²
_POINTS_TO = lazy(r"\b(?:according to|per|based on|see|(?:\w+ed|shown|found) in):? (?:the |our )?[\"']?\Z")
_MOST_COMPARED = 200  # citations, which keeps the time linear


class Citation(Struct, frozen=True, gc=False):
    """One name in brackets. `start` and `end` are those of the brackets."""

    name: str
    start: int
    end: int
    documents: tuple[int, ...]  # places in the retrieved list; none when it names nothing there


def find_citations(answer: str, retrieved: Sequence[Retrieved]) -> list[Citation]:
    found = list(_in_brackets(answer, retrieved)) if "[" in answer or "【" in answer else []
    taken = found[:_MOST_COMPARED]
    for new in _unbracketed(answer, retrieved):
        if not any(it.start < new.end and new.start < it.end for it in taken):
            found.append(new)
    if not answer.isascii():
        found += _footnotes(answer, retrieved)
    return sorted(found, key=lambda citation: citation.start)


def names_a_source(answer: str, retrieved: Sequence[Retrieved]) -> bool:
    """Whether the prose itself names a retrieved file, or points to a title: "according to the Refund policy"."""
    text = fold(answer)
    for name in {fold(name) for document in retrieved for name in (document.id, *document.aliases)}:
        file = name.partition("#")[0].rpartition("/")[2]
        if _FILE().fullmatch(file) and next(places_of(text, file), None) is not None:
            return True
        if " " in name and any(_POINTS_TO().search(text, max(at - 30, 0), at) for at in places_of(text, name)):
            return True
    return False


def without_citations(answer: str, retrieved: Sequence[Retrieved]) -> str:
    """`answer` without the marks that cite a document. Links and addresses, which a customer reads, stay."""
    pieces, at = [], 0
    for citation in find_citations(answer, retrieved):
        written = answer[citation.start : citation.end]
        if "](" not in written and "://" not in written and (citation.documents or citation.name[-1:].isdecimal()):
            pieces.append(answer[at : max(citation.start, at)].rstrip(" "))
            at = citation.end
    return "".join(pieces) + answer[at:]


def _footnotes(answer: str, retrieved: Sequence[Retrieved]) -> Iterator[Citation]:
    """Raised digits cite only if they name a document, and are neither a power nor copied from one."""
    marks = list(islice(_RAISED().finditer(answer), _MOST_COMPARED))
    index = _Index(retrieved if marks else ())
    for mark in marks:
        name, lead = unicodedata.normalize("NFKC", mark[0]), answer[max(mark.start() - 4, 0) : mark.end()]
        is_power = _POWER().search(answer, max(mark.start() - 3, 0), mark.end())
        if not is_power and not any(lead in (document.text or "") for document in retrieved):
            yield from (Citation(name, *mark.span(), places) for _, places in index.read(name) if places)


@lru_cache(maxsize=1024)  # several checks read each answer of a batch
def _unbracketed_marks(answer: str) -> list[re.Match[str]]:
    listed = _SOURCE_LIST().search(answer) if "\n" in answer else None
    return [*_UNBRACKETED().finditer(answer), *(_LIST_ITEM().finditer(answer, *listed.span(1)) if listed else ())]


def _unbracketed(answer: str, retrieved: Sequence[Retrieved]) -> Iterator[Citation]:
    """In prose, a name that fits no document is a citation only if it is a file given as the source."""
    if not (marks := _unbracketed_marks(answer)):
        return
    index = _Index(retrieved)
    for found in marks:
        kind, written = found.lastgroup, found[found.lastgroup or 0]
        for name, documents in index.read(f"ID:{written}" if kind == "place" else written):
            if documents or kind == "place" or (kind in ("inside", "line") and _FILE().fullmatch(name)):
                yield Citation(name, *found.span(), documents)


def _in_brackets(answer: str, retrieved: Sequence[Retrieved]) -> Iterator[Citation]:
    index = _Index(retrieved)
    link_names = set(_LINK_DEFINITION().findall(answer))
    for brackets in _BRACKETS().finditer(answer):
        inside = brackets["inside"]
        if inside is None or brackets["link"]:
            if inside and (documents := index.linked(inside, brackets["link"][1:-1])):
                yield Citation(inside, *brackets.span(), documents)
            continue
        following = _BRACKETS().match(answer, brackets.end()) if link_names else None
        is_link = inside in link_names or (following is not None and following["inside"] in link_names)
        for name, documents in index.read(inside.strip()):
            if documents or not (is_link or _is_copied(brackets[0], retrieved)):
                yield Citation(name, *brackets.span(), documents)


def _is_copied(brackets: str, retrieved: Sequence[Retrieved]) -> bool:
    """Whether a document has these very brackets, as a button's name. A copied footnote would still mislead."""
    return not brackets[1:-1].isdecimal() and any(brackets in (document.text or "") for document in retrieved)


def _address(name: str) -> str:
    return _SITE().sub("", fold(unquote(name)))


class _Index:
    """The retrieved documents, by each name that a citation may give them."""

    def __init__(self, retrieved: Sequence[Retrieved]) -> None:
        self._count = len(retrieved)
        self._by_alias: dict[str, list[int]] = defaultdict(list)
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_file: dict[str, list[int]] = defaultdict(list)
        for place, document in enumerate(retrieved):
            if name := fold(document.id):
                self._by_id[name].append(place)
                self._by_file[name.partition("#")[0]].append(place)
                self._by_file[name.rpartition("/")[2]].append(place)
            for alias in filter(None, map(_address, (document.id, *document.aliases))):
                for known in {alias, alias.rpartition("/")[2]}:
                    self._by_alias[known].append(place)

    def linked(self, label: str, address: str) -> tuple[int, ...]:
        """The documents that a link cites. Its label counts only where it leads to no other site."""
        places = tuple(self._by_alias.get(_address(address), ()))
        return places if places or "://" in address else self._resolve(fold(label))

    def read(self, inside: str) -> list[tuple[str, tuple[int, ...]]]:
        """Each name between one pair of brackets, with its documents. Prose and checkboxes hold none."""
        if documents := self._resolve(fold(inside)):
            return [(inside, documents)]
        names = [name for name in _SEPARATOR().split(inside) if name and not _LOCATOR().fullmatch(name)]
        read = [(name, self._resolve(fold(name))) for name in names]
        return read if any(documents for _, documents in read) or all(map(_is_name, names)) else []

    def _resolve(self, name: str) -> tuple[int, ...]:
        if (place := _FROM_ZERO().fullmatch(name)) and name not in self._by_id:
            return (int(place[1]),) if int(place[1]) < self._count else ()
        if file := _FILE_SEARCH().fullmatch(name):
            if file[1] == "source":  # which names no file, and its numbers are not places in this list
                return self._by_name_or_place(name) or tuple(range(self._count))
            name = file[1]
        is_other_page = "#" in name and "://" not in name and _address(name) in self._by_file
        places = self._by_name_or_place(name)
        return places if places or is_other_page else tuple(self._by_alias.get(_address(_unlabelled(name)), ()))

    def _by_name_or_place(self, name: str) -> tuple[int, ...]:
        for candidate in (name, _unlabelled(name)):
            file = re.split("[#†]", candidate)[0]
            if places := self._by_id.get(candidate) or self._by_file.get(candidate) or self._by_id.get(file):
                return tuple(places)
        stem, _, extension = file.rpartition(".")
        if extension.isalpha() and stem in self._by_id:  # a page's id is its file's name, less the extension
            return tuple(self._by_id[stem])
        if span := _NUMBER_RANGE().fullmatch(candidate):
            each = [self._resolve(str(number)) for number in range(int(span[1]), int(span[2]) + 1)]
            return tuple(place for places in each for place in places) if all(each) else ()
        # A name such as "doc2" is a position only where the ids are not written that way.
        label = name.rstrip("0123456789")
        is_id_style = label and any(known.rstrip("0123456789") == label for known in self._by_id)
        return (int(file) - 1,) if file.isdecimal() and 1 <= int(file) <= self._count and not is_id_style else ()


def _unlabelled(name: str) -> str:
    label = _LABEL().match(name)
    return name[label.end() :] if label else name


def _is_name(written: str) -> bool:
    """Whether it reads as an id or a title, such as "Refund Policy"."""
    name = fold(written)
    looks_right = _LOOKS_LIKE_AN_ID().fullmatch(_unlabelled(name)) or (written.istitle() and name.count(" ") < 5)
    return bool(looks_right) and not _NOT_AN_ID().fullmatch(name)
