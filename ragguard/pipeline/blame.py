"""Gathers what the cause finder needs, once some case has got worse."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ragguard.compare.causes import CauseFinder, Probe
from ragguard.compare.corpus_edits import CorpusEdits
from ragguard.compare.gate_changes import setting_changes
from ragguard.compare.snapshot import Snapshot
from ragguard.compare.suites import Comparison
from ragguard.core.errors import Problem, RagguardError, errors_in
from ragguard.core.rows import Document, Retrieved
from ragguard.core.settings import Manifest, Suite
from ragguard.pipeline.base import BaseRef, open_base
from ragguard.readers import read_documents
from ragguard.system.tree import WorkingTree
from ragguard.targets.retrievers import build_retriever

_PROBE_DEPTH = 100


def assign_causes(manifest: Manifest, now: Snapshot, comparison: Comparison) -> None:
    """Set `cause` on each case that got worse."""
    past = comparison.past
    old_suite, old_documents = (past.suite, past.documents) if past else _last_committed(manifest, now.suite.name)
    settings = setting_changes(old_suite, now.suite) if old_suite and old_suite.lines else []
    corpus = CorpusEdits(old_documents, now.documents or ())
    locator = _Locator(WorkingTree(manifest.folder), now.documents or ())
    finder = CauseFinder(now.suite, corpus, settings, _probe(now, comparison), locator.line_of_edit)
    for old, new in comparison.worsened:
        new.cause = finder.cause(old, new)


def _last_committed(manifest: Manifest, name: str) -> tuple[Suite | None, list[Document] | None]:
    """Without a base, the last commit still shows an edit in progress. It explains; it never decides."""
    problems: list[Problem] = []
    try:
        with open_base(manifest, BaseRef(("HEAD",), optional=True)) as last:
            suite = last.manifest.suites.get(name) if last and last.manifest else None
            documents = read_documents(suite.corpus, last.tree, problems) if last and suite else None
    except (RagguardError, OSError):
        return None, None
    return suite, None if errors_in(problems) else documents


def _probe(now: Snapshot, comparison: Comparison) -> Probe | None:
    if not (now.suite.cases and now.suite.target.built_in):
        return None
    questions = [new.question or "" for _, new in comparison.worsened]
    retriever = cache(lambda: build_retriever(now.suite.target, now.documents or (), questions))

    def search(question: str) -> list[Retrieved]:
        return retriever().search(question, _PROBE_DEPTH)

    return search


class _Locator:
    def __init__(self, tree: WorkingTree, documents: Sequence[Document]) -> None:
        self.tree = tree
        self.documents = documents
        self.lines = cache(self._read_lines)

    def _read_lines(self, name: str) -> list[str]:
        return self.tree.path(name).read_bytes().decode("utf-8", "replace").split("\n")

    def line_of_edit(self, document: Document, added: str) -> int:
        """An entry may span many lines: the first that holds the added words, or else the entry's first."""
        phrase = added.removesuffix("…").split()[:3]
        if not phrase or not self.tree.is_file(document.file):
            return document.line
        later = (other.line for other in self.documents if other.file == document.file and other.line > document.line)
        own = self.lines(document.file)[document.line - 1 : min(later, default=2**31) - 1]
        wanted = " ".join(phrase)
        return document.line + next((at for at, line in enumerate(own) if wanted in " ".join(line.split())), 0)
