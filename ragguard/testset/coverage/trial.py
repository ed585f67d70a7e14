"""Tells whether the gate would fail after one edit, through the scorer and the comparison that `check` uses.

Today's results stand for the baseline, as they do for a pull request under `--base`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from operator import attrgetter

from msgspec.structs import replace

from ragguard.checks.scoring import Scorer, unscored
from ragguard.compare.snapshot import Snapshot
from ragguard.compare.verdict import absences, conclude
from ragguard.compare.with_baseline import compare_with_baseline
from ragguard.core.baseline import entry_for
from ragguard.core.errors import Problem, raise_errors
from ragguard.core.report import SuiteReport
from ragguard.core.results import CaseResult
from ragguard.core.rows import Case, Document, Reply
from ragguard.pipeline.inputs import SuiteInputs, name_rows
from ragguard.pipeline.run import BATCH
from ragguard.pipeline.scoring import case_cut
from ragguard.pipeline.traces import trace_cut
from ragguard.testset.coverage.edits import Edit
from ragguard.testset.coverage.rankings import Rankings

Rows = dict[int, Case]  # each with its reply, by the position of its result

# All that the comparison and the floors read of a result.
_STANDING = attrgetter("status", "outcome", "faults", "checks", "grounded", "faithfulness", "ranking")


class Trial:
    """One offline suite, scored as it is today. Raises InputError where `check` would."""

    def __init__(self, inputs: SuiteInputs, scorer: Scorer) -> None:
        self._suite = suite = inputs.suite
        self._documents = inputs.documents
        self._scorer = scorer
        self._cases = [case for case in inputs.cases if not case.draft]
        self._rankings: Rankings | None = None
        self._results: list[CaseResult] = []  # the cases first, then the traces
        self._readers: defaultdict[str, Rows] = defaultdict(dict)  # the saved replies that need a document's text
        problems: list[Problem] = []
        self._score_today(self._answered(inputs, problems))
        self._score_today(inputs.traces(problems))
        self._results += [unscored(case) for case in inputs.cases if case.draft]
        name_rows(self._results, suite, problems)
        raise_errors(problems)
        today = SuiteReport(target="", gate=suite.gate, cases=self._results)
        conclude(today, {metric: suite.line_of(f"gate.min.{metric}") for metric in suite.gate.min})
        raise_errors(absences(suite.name, today, suite.file, suite.line_of()))
        # What fails the gate whatever the edit has caught nothing.
        self.broken_floors = [floor.metric for floor in today.floors if not floor.held]
        self._gate = replace(suite.gate, min={floor.metric: floor.minimum for floor in today.floors if floor.held})

    def catches(self, edit: Edit) -> bool:
        new = edit.apply()
        if new is None and len(self._documents) == 1:
            return True  # an empty corpus is refused
        changed: dict[int, CaseResult] = {}
        with self._corpus_with(edit.document, new):
            for rows in self._affected(edit, new):
                if found := dict(self._rescored(rows)):
                    changed |= found
                    self._compare(found)
                    if self._fails(list(found.values()), partial=True):
                        return True
        if not changed:
            return False
        unchanged = (result for at, result in enumerate(self._results) if at not in changed) if self._gate.min else ()
        return self._fails([*changed.values(), *unchanged], partial=False)

    def _answered(self, inputs: SuiteInputs, problems: list[Problem]) -> Iterator[Case]:
        if not self._cases:
            return iter(())
        if self._suite.target.built_in:
            self._rankings = Rankings(self._suite, self._documents, [case.question for case in self._cases])
            replies = [Reply(found) for found in self._rankings.today]
        else:
            from ragguard.targets.recorded import recorded_replies

            replies = recorded_replies(self._suite, self._cases, inputs.tree, problems)
        return (replace(case, reply=reply) for case, reply in zip(self._cases, replies, strict=True))

    def _score_today(self, rows: Iterator[Case]) -> None:
        while batch := dict(enumerate(islice(rows, BATCH), len(self._results))):
            self._results += self._score(batch)
            for at, row in batch.items():
                for document in (row.reply and row.reply.retrieved) or ():
                    if document.text is None:
                        self._readers[document.id][at] = row

    def _score(self, rows: Rows) -> list[CaseResult]:
        """`rows` are all cases, or all traces."""
        are_cases = next(iter(rows)) < len(self._cases)
        return self._scorer.score(list(rows.values()), case_cut(self._suite) if are_cases else trace_cut(self._suite))

    @contextmanager
    def _corpus_with(self, old: Document, new: Document | None) -> Iterator[None]:
        corpus = self._scorer.corpus
        touched = {name: corpus[name] for name in (old.id, new.id if new else old.id) if name in corpus}
        del corpus[old.id]
        corpus.update({new.id: new.content} if new else {})
        try:
            yield
        finally:
            corpus.pop(new.id if new else old.id, None)
            corpus.update(touched)

    def _affected(self, edit: Edit, new: Document | None) -> Iterator[Rows]:
        """Every row whose result the edit could change, in batches, so that the first catch ends the work."""
        readers = self._readers[edit.document.id].items()
        for are_cases in (True, False):
            rows = ((at, row) for at, row in readers if (at < len(self._cases)) == are_cases)
            while batch := dict(islice(rows, BATCH)):
                yield batch
        for results in self._rankings.after(edit.position, new) if self._rankings else ():
            if results:
                yield {at: replace(self._cases[at], reply=Reply(found)) for at, found in results.items()}

    def _rescored(self, rows: Rows) -> Iterator[tuple[int, CaseResult]]:
        for at, result in zip(rows, self._score(rows), strict=True):
            if _STANDING(result) != _STANDING(self._results[at]):
                result.id = self._results[at].id
                yield at, result

    def _compare(self, changed: dict[int, CaseResult]) -> None:
        before = (self._results[at] for at in changed)
        recorded = {old.id: entry_for(self._suite.name, old) for old in before if old.status in ("pass", "fail")}
        compare_with_baseline(Snapshot(self._suite, None, list(changed.values()), recorded))

    def _fails(self, results: list[CaseResult], *, partial: bool) -> bool:
        """With `partial`, as for a shard, only what no other result could undo."""
        report = SuiteReport(target="", gate=self._gate, cases=results)
        conclude(report, {}, partial=partial)
        return any(result.blocks for result in results) or not all(floor.held for floor in report.floors)
