"""A suite at one moment: in the working tree, or at the base commit."""

from __future__ import annotations

from msgspec import Struct

from ragguard.core.baseline import Entry
from ragguard.core.results import CaseResult
from ragguard.core.rows import Document
from ragguard.core.settings import Suite


class Snapshot(Struct):
    suite: Suite
    documents: list[Document] | None  # None where the corpus could not be read
    results: list[CaseResult]
    recorded: dict[str, Entry]  # its part of the baseline
    lends_only: bool = False  # not part of this run; here only for the cases that have moved out of it
