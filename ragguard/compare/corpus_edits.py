"""What happened to each document between two versions of a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ragguard.core.ids import derive_id
from ragguard.core.rows import Document
from ragguard.core.text import words
from ragguard.core.wording import quote

_MOST_CANDIDATES = 200


class CorpusEdits:
    """`old` is None where the earlier corpus is unknown; then nothing counts as edited or added."""

    def __init__(self, old: Sequence[Document] | None, new: Sequence[Document]) -> None:
        self.known = old is not None
        self.old = {document.id: document for document in old or ()}
        self.new = {document.id: document for document in new}
        self._successors: dict[str, Document | None] = {}

    @cached_property
    def added(self) -> list[Document]:
        return [document for name, document in self.new.items() if name not in self.old] if self.known else []

    def title(self, name: str) -> str:
        """The document as a message names it: by its title, with its id unless that only repeats the title."""
        document = self.old.get(name) or self.new.get(name)
        if not document or not document.title:
            return quote(name)
        return quote(document.title, 90) + ("" if name == derive_id(document.title) else f" ({quote(name)})")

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

    def _near_copy(self, old: Document) -> Document | None:
        if same := next((document for document in self.added if document.text == old.text), None):
            return same
        had = set(words(old.content))

        def likeness(document: Document) -> float:
            has = set(words(document.content))
            return len(had & has) / max(len(had | has), 1)

        best = max(self.added[:_MOST_CANDIDATES], key=likeness, default=None)
        return best if best and likeness(best) >= 0.6 else None
