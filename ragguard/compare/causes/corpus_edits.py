"""What happened to each document between two versions of a corpus."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from ragguard.compare.causes.word_diff import word_diff
from ragguard.core.results import Cause
from ragguard.core.rows import Document
from ragguard.core.text import words
from ragguard.core.wording import quote

# The line of a document's file at which an edit shows, given the words that it added.
Locate = Callable[[Document, str], int]

_MOST_CANDIDATES = 200


class CorpusEdits:
    """`old` is None where the earlier corpus is unknown; then nothing counts as edited or added."""

    def __init__(self, old: Sequence[Document] | None, new: Sequence[Document], locate: Locate) -> None:
        self.known = old is not None
        self.old = {document.id: document for document in old or ()}
        self.new = {document.id: document for document in new}
        self._locate = locate
        self._successors: dict[str, Document | None] = {}
        self._edits: dict[str, Cause] = {}

    @cached_property
    def differs(self) -> bool:
        return self.known and (self.old.keys() != self.new.keys() or any(map(self.is_edited, self.new)))

    @cached_property
    def added(self) -> list[Document]:
        return [document for name, document in self.new.items() if name not in self.old] if self.known else []

    @cached_property
    def _added_by_text(self) -> dict[str, Document]:
        return {document.text: document for document in reversed(self.added)}

    def title(self, name: str) -> str:
        """The document as a message names it: by its title, with its id if it was given one."""
        document = self.old.get(name) or self.new.get(name)
        if not document or not document.title:
            return quote(name)
        return quote(document.title, 90) + ("" if document.id_is_derived else f" ({quote(name)})")

    def is_added(self, name: str) -> bool:
        return self.known and name in self.new and name not in self.old

    def is_edited(self, name: str) -> bool:
        return name in self.old and name in self.new and self.old[name].content != self.new[name].content

    def successor(self, name: str) -> Document | None:
        """The document as it is now. Rewording a title changes a derived id, so a near copy counts too."""
        if name in self.new or name not in self.old:
            return self.new.get(name)
        if name not in self._successors:
            self._successors[name] = self._near_copy(self.old[name])
        return self._successors[name]

    def edit(self, name: str, about: Sequence[str] = ()) -> Cause:
        """The edit to a document that has a successor. It is worded once, so that all its cases share it."""
        if name not in self._edits:
            old = self.old[name]
            now = self.successor(name) or old
            diff = word_diff(old.content, now.content, about)
            added = next((part.text for part in diff if part.kind == "added"), "")
            message = f"{self.title(name)} was {'edited' if diff or now.id == name else 'renamed'}"
            message += "" if now.id == name else f", and its id is now {quote(now.id)}"
            self._edits[name] = Cause("edited", message, now.file, self._locate(now, added), diff)
        return self._edits[name]

    def _near_copy(self, old: Document) -> Document | None:
        if same := self._added_by_text.get(old.text):
            return same
        had = set(words(old.content))

        def likeness(document: Document) -> float:
            has = set(words(document.content))
            return len(had & has) / max(len(had | has), 1)

        best = max(self.added[:_MOST_CANDIDATES], key=likeness, default=None)
        return best if best and likeness(best) >= 0.6 else None
