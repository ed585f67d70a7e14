"""Tells from a few telling words whether a document's content was lost, and keeps those words in the baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from math import log
from typing import Generic, TypeVar
from zlib import crc32

from msgspec import structs

from ragguard.core.baseline import Outline
from ragguard.core.ids import digest
from ragguard.core.report import Edit
from ragguard.core.results import by_key
from ragguard.core.rows import Document
from ragguard.core.settings import Suite
from ragguard.core.words import lazy, words
from ragguard.load import read_documents
from ragguard.system.tree import Tree
from ragguard.text.markup import broken_characters

_Item = TypeVar("_Item")

_TERMS = 12  # kept of each document, as four hexadecimal digits each
_GUTTED = 0.3  # of its size, below which a document is no longer much like itself
_LEAST_SWAPPED = 150  # bytes; a shorter text may be reworded throughout
_KEPT, _MOVED = 0.2, 0.5  # the share of its terms that a reworded document keeps, and that its successors hold
_SUCCESSORS = 3
_MOST_POSTINGS = 600  # that one look-up reads, so that many look-ups take linear time

_CONFLICT = lazy(r"(?<![<>])(?:<{7}|>{7}) \S.*")
_FENCED = lazy(r"(?ms)^ *```.*?^ *```")
_ADDRESS = lazy(r"\]\([^()\s]*\)|<[A-Za-z/][^<>]*>")
_DIGEST = lazy(r"[0-9a-f]{16}")


class Index(Generic[_Item]):
    """Finds the items that share the rarest of some keys. It reads nothing until it is asked."""

    def __init__(self, items: Iterable[_Item], keys_of: Callable[[_Item], Iterable[Hashable]]) -> None:
        self._unread, self._keys_of = items, keys_of

    @cached_property
    def items(self) -> list[_Item]:
        return list(self._unread)

    @cached_property
    def _places(self) -> dict[Hashable, list[int]]:
        return by_key((key, at) for at, item in enumerate(self.items) for key in self._keys_of(item))

    def near(self, keys: Iterable[Hashable], most: int) -> list[_Item]:
        """The likest first."""
        shared, left = Counter[int](), _MOST_POSTINGS
        for places in sorted(filter(None, map(self._places.get, keys)), key=lambda it: (len(it), it[:9])):
            if shared and len(places) > left:
                break
            shared.update(places[:left])
            left -= len(places)
        return [self.items[at] for at in sorted(sorted(shared), key=shared.__getitem__, reverse=True)[:most]]


def without_code(text: str) -> str:
    return _FENCED().sub("", text) if "```" in text else text


def code_lines(text: str) -> set[str]:
    return {line.strip() for block in _FENCED().findall(text) for line in block.split("\n")}


def garbled_lines(document: Document) -> list[str]:
    """Those with conflict markers or broken characters. A page about conflicts may show the markers as code."""
    text = document.content
    found = []
    if "<<<<<<<" in text or ">>>>>>>" in text:
        found += _CONFLICT().findall(without_code(text) if "conflict" in text.lower() else text)
    return found + [line.strip() for line in text.split("\n") if not line.isascii() and any(broken_characters(line))]


def _telling_words(text: str) -> Counter[str]:
    """They are stored, so they rest on no stemmer or word list that a release might change."""
    return Counter(word[:6] for word in words(_ADDRESS().sub(" ", text)) if len(word) > 3 or not word.isascii())


def _size(document: Document) -> int:
    """In bytes, which are fairer than characters to a script that needs few of those."""
    return len(document.text.encode("utf-8", "replace"))


def _hashed(word: str) -> str:
    return f"{crc32(word.encode('utf-8', 'replace')) & 0xFFFF:04x}"


def _held(text: str) -> set[str]:
    return set(map(_hashed, _telling_words(text)))


class Outliner:
    """Outlines the documents of one corpus, each by the words that set it apart from the others."""

    def __init__(self, documents: Collection[Document]) -> None:
        self._documents = documents

    @cached_property
    def _holders(self) -> Counter[str]:
        return Counter(word for document in self._documents for word in set(_telling_words(document.text)))

    def outline(self, document: Document, suite: str = "", page: str = "") -> Outline:
        counts, whole = _telling_words(document.text), len(self._documents) + 1
        weights = {word: (1 + log(count)) * log(whole / self._holders[word]) for word, count in counts.items()}
        terms = sorted(map(_hashed, sorted(weights, key=weights.__getitem__, reverse=True)[:_TERMS]))
        return Outline(page, suite, document.file, _size(document), "".join(terms), len(garbled_lines(document)))


class Successors:
    """The texts that are new since some outlines were made, into which content may have moved."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._held = Index(map(_held, texts), lambda terms: terms)

    def lack(self, outline: Outline, now: Document | None) -> bool:
        """Whether the outlined content is neither in the document as it is `now`, nor in these.

        An opening that is left behind has many of the words, so it counts only once some of the rest has a new home.
        """
        if not outline.size or (now and _resembles(now, outline)):
            return False
        terms, moved = _terms(outline), set[str]()
        for _ in range(_SUCCESSORS):
            missing = terms - moved
            best = max((missing & held for held in self._held.near(missing, 3)), key=len, default=set[str]())
            if len(best) > min(2, len(terms) // 2):  # any long page has one or two of the words
                moved |= best
        left = terms & _held(now.text) if now else set()
        return not moved or len(moved | left) < _MOVED * len(terms)


def _terms(outline: Outline) -> set[str]:
    return {outline.terms[at : at + 4] for at in range(0, len(outline.terms), 4)}


def _resembles(document: Document, outline: Outline) -> bool:
    """Whether it is neither gutted nor swapped for another."""
    size, terms = _size(document), _terms(outline)
    may_be_swapped = size != outline.size and outline.size >= _LEAST_SWAPPED
    is_swapped = may_be_swapped and len(terms & _held(document.text)) < _KEPT * len(terms)
    return size >= _GUTTED * outline.size and not is_swapped


class Outlines:
    """A suite's lines in one baseline, against its documents as they are today."""

    def __init__(self, suite: Suite, lines: Mapping[str, Outline], documents: Sequence[Document]) -> None:
        self._redact = suite.redact
        self.lines = {self.page(name): line for name, line in lines.items()}
        self.documents = {self.page(document.id): document for document in documents}

    def page(self, name: str) -> str:
        """What the baseline calls a document. An id is often made of its title, which `redact` keeps out."""
        return digest(name, 16) if self._redact and not _DIGEST().fullmatch(name) else name

    def damage(self) -> Iterator[Edit]:
        """What was lost or garbled since the lines were written."""
        if not (sizes := {page: line.size for page, line in self.lines.items()}):
            return
        edited = {page: it for page, it in self.documents.items() if _size(it) != sizes.get(page)}
        successors = Successors(
            it.text
            for page, it in edited.items()
            if page not in sizes or _size(it) > sizes[page] or not _resembles(it, self.lines[page])
        )
        # Pages made from one template may share all their telling words, so a copy must have the size too.
        unedited = self.documents.keys() - edited.keys()
        standing = {(self.lines[page].terms, sizes[page]) for page in unedited}
        for page, line in self.lines.items():
            now = self.documents.get(page)
            if (line.terms, line.size) not in standing and successors.lack(line, now):
                yield lost(now.id, now, now.title, now) if now else Edit("lost", page, line.file, 1)
        moved = {(line.size, line.garbled) for line in self.lines.values() if line.garbled}
        for page, document in edited.items():
            found, known = garbled_lines(document), self.lines[page].garbled if page in self.lines else 0
            if len(found) > known and (_size(document), len(found)) not in moved:
                yield Edit("garbled", document.id, document.file, document.line, after=found[0])

    def still_hold(self, page: str) -> bool:
        """Whether a document is much as its line has it."""
        line, now = self.lines[page], self.documents.get(page)
        if now is None or not line.size:
            return not (line.size or (now and now.text))
        return _resembles(now, line) and len(garbled_lines(now)) == line.garbled and _GUTTED * _size(now) <= line.size


def lost(name: str, place: Document, before: str, now: Document | None) -> Edit:
    return Edit("lost", name, place.file, place.line, before, " ".join(now.text[:200].split()) if now else "")


def accepted_outlines(
    suite: Suite, tree: Tree, lines: Mapping[str, Outline], edits: Sequence[Edit], reason: str | None, *, has_base: bool
) -> tuple[dict[str, Outline], list[Edit]]:
    """The suite's lines after `accept`, and the edits that forbid it for want of a reason."""
    if suite.gate.lost_content != "fail":
        return {}, []
    blocking = [edit for edit in edits if edit.blocks]
    # A first baseline has nothing to lose. It settles nothing either, so a base still shows the loss.
    if blocking and not reason and (lines or has_base):
        return dict(lines), blocking
    documents = read_documents(suite.corpus, tree, [])
    old, outliner = Outlines(suite, lines, documents), Outliner(documents)
    # A line that still holds stays as it is, so that the file changes seldom. So does the reason for a loss.
    new = {page: structs.replace(it, page=page) for page, it in old.lines.items() if old.still_hold(page)}
    settling = {old.page(edit.document): edit for edit in blocking if reason}
    for page, document in old.documents.items():
        if page not in new or page in settling or new[page].file != document.file:
            new[page] = outliner.outline(document, suite.name, page)
    for page, edit in settling.items():
        line = new[page] if page in old.documents else Outline(page, suite.name, edit.file, 0)
        times = old.lines[page].settled if page in old.lines else 0
        new[page] = structs.replace(line, reason=reason, settled=times + 1)
    return new, []
