"""Gathers what the cause finder needs, once some case has got worse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

from ragguard.compare.causes import find_cause
from ragguard.compare.causes.corpus_edits import CorpusEdits
from ragguard.compare.causes.regression import Circumstances
from ragguard.compare.gate_changes import setting_changes
from ragguard.compare.snapshot import Snapshot
from ragguard.compare.with_baseline import Comparison
from ragguard.core.errors import Problem, RagguardError, errors_in
from ragguard.core.rows import Document, Retrieved
from ragguard.core.settings import Manifest
from ragguard.pipeline.base import BaseRef, open_base
from ragguard.pipeline.inputs import SuiteInputs, load_suite
from ragguard.system.tree import WorkingTree
from ragguard.targets.retrievers import build_retriever

_PROBE_DEPTH = 100


def assign_causes(manifest: Manifest, now: Snapshot, comparison: Comparison) -> None:
    """Set `cause` on each case that got worse."""
    past = comparison.past or comparison.origin or _last_committed(manifest, now.suite.name, comparison)
    settings = setting_changes(past.suite, now.suite) if past and past.suite.lines else []
    locator = _Locator(WorkingTree(manifest.folder), now.documents or ())
    corpus = CorpusEdits(past.documents if past else None, now.documents or (), locator.line_of_edit)
    circumstances = Circumstances(now.suite, corpus, settings, _probe(now, comparison))
    for old, new in comparison.worsened:
        new.cause = find_cause(old, new, circumstances)


def _last_committed(manifest: Manifest, name: str, comparison: Comparison) -> SuiteInputs | None:
    """Without a base, the last commit still shows an edit in progress. It explains; it never decides."""
    problems: list[Problem] = []
    try:
        with open_base(manifest, BaseRef(("HEAD",), optional=True)) as last:
            suite = last.manifest.suites.get(name) if last and last.manifest else None
            inputs = load_suite(suite, last.tree, problems) if last and suite else None
    except (RagguardError, OSError):
        return None
    if inputs is None or errors_in(problems):
        return None
    rows = {case.id: case for case in inputs.cases}
    for old, _ in comparison.worsened:
        if old.question is None and (row := rows.get(old.id)):
            old.question, old.expect = row.question, row.expect
    return inputs


def _probe(now: Snapshot, comparison: Comparison) -> Callable[[str], list[Retrieved]] | None:
    if not (now.suite.cases and now.suite.target.built_in):
        return None
    questions = [new.question or "" for _, new in comparison.worsened]
    retriever = cache(lambda: build_retriever(now.suite.target, now.documents or (), questions))
    return lambda question: retriever().search(question, _PROBE_DEPTH)


class _Locator:
    def __init__(self, tree: WorkingTree, documents: Sequence[Document]) -> None:
        self.tree = tree
        self.ends = dict(pairwise(sorted({(document.file, document.line) for document in documents})))
        self.lines = cache(self._read_lines)

    def _read_lines(self, name: str) -> list[str]:
        return self.tree.path(name).read_bytes().decode("utf-8", "replace").split("\n")

    def line_of_edit(self, document: Document, added: str) -> int:
        """An entry may span many lines: the first that holds the added words, or else the entry's first."""
        phrase = added.removesuffix("…").split()[:3]
        if not phrase or not self.tree.is_file(document.file):
            return document.line
        next_file, next_line = self.ends.get((document.file, document.line), ("", 0))
        own = self.lines(document.file)[document.line - 1 : next_line - 1 if next_file == document.file else None]
        wanted = " ".join(phrase)
        return document.line + next((at for at, line in enumerate(own) if wanted in " ".join(line.split())), 0)
