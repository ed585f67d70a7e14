"""Holds each suite's corpus against the earlier one, and adds to its report what that shows.

Most runs have no edit to look into, so the modules that read sentences are loaded only when there is one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from ragguard.core.baseline import Baseline
from ragguard.core.errors import Problem, errors_in, raise_errors
from ragguard.core.report import DAMAGE, CaseResult, Edit, SuiteReport
from ragguard.core.results import MISSES, Run, Update
from ragguard.core.rows import Case, Document
from ragguard.core.settings import Suite
from ragguard.core.wording import counted, quote
from ragguard.gate.diff import WORSE
from ragguard.gate.inputs import Options, load_suite
from ragguard.gate.snapshot import Snapshot, Snapshots
from ragguard.text.languages import reading_as

if TYPE_CHECKING:
    from ragguard.gate.edits.corpus import CorpusDiff
    from ragguard.gate.edits.outlines import Outlines

_FOLLOW = "undo the edit, or if it is intended, run ragguard update"
_RESTORE = "restore the document, or if it is gone for good, delete its cases"
_SEARCH = "the document still holds it, so look at the search: its chunk size, retriever or top_k"
# A check's remedy must allow for any reason why text did not come back. With these causes, it is known.
_REMEDIES = {"deleted": _RESTORE, "retrieval": _SEARCH}


def with_edits(report: SuiteReport, suite: Suite, run: Run | None, today: Snapshots, options: Options) -> SuiteReport:
    """`run` is None for a suite that was not asked. Its cases are looked up in the corpus instead."""
    if not suite.corpus:
        return report
    problems: list[Problem] = []
    if run:
        documents, cases = run.documents or (), {}
    else:
        inputs = load_suite(suite, today.tree, problems)
        documents, cases = inputs.documents, {case.id: case for case in inputs.cases}
    if errors := errors_in(problems):
        raise_errors(errors if suite.gate.lost_content == "fail" else ())
        return _noting(report, f"Its documents could not be compared ({quote(errors[0].file)}: {errors[0].message}).")
    left_out = today.left_out_of_commit
    documents = [it for it in documents if today.tree.real(it.file) not in left_out] if left_out else documents
    with reading_as(suite.spoken):
        edits = _Edits(suite, documents, today)
        report = edits.listed(report)
        if cases and not options.partial:
            report = edits.looked_up(report, cases)
        worse = [row.id for row in report.cases if row.change in WORSE] if options.causes else []
        if not worse:
            return report
        if run:  # a record is not rewritten
            cases = {key: run.results[key].case for key in worse if not run.results[key].is_trace}
        from ragguard.gate.edits.cases import updates_of

        updates = updates_of([cases[key] for key in worse if key in cases], suite, documents, today, edits.lines)
    return structs.replace(report, cases=[_advised(row, updates.get(row.id, ())) for row in report.cases])


class _Edits:
    """One suite's documents, against the earlier ones. `corpus` is None where git has none, or shows no change."""

    def __init__(self, suite: Suite, documents: Sequence[Document], today: Snapshots) -> None:
        self.suite, self.documents, self.today, self.earlier = suite, documents, today, today.earlier
        self.lines = today.baseline.suites.get(suite.name, {})
        self.paths = [source.path for source in suite.corpus if source.path]
        may_differ = self.earlier and self.earlier.has_changed([today.manifest.path.name, *self.paths])
        self.corpus = self._since(self.earlier) if self.earlier and may_differ else None

    def _since(self, snapshot: Snapshot) -> CorpusDiff:
        from ragguard.gate.edits.corpus import diff_since

        return diff_since(snapshot, self.suite, self.documents)

    def listed(self, report: SuiteReport) -> SuiteReport:
        if self.corpus and self.corpus.differs:
            from ragguard.gate.edits.claims import conflicts, edits_of

            edits, others = edits_of(self.corpus, report.cases)
            report = _noting(structs.replace(report, edits=edits, other_edits=others), *conflicts(self.corpus))
        if self.suite.gate.lost_content != "fail":
            return report
        return structs.replace(report, edits=self._judged([*self._unseen_damage(report.edits), *report.edits]))

    def _outlines(self, baseline: Baseline) -> Outlines:
        from ragguard.gate.edits.outlines import Outlines

        return Outlines(self.suite, baseline.outlines.get(self.suite.name, {}), self.documents)

    def _unseen_damage(self, edits: Sequence[Edit]) -> list[Edit]:
        """That which only the baseline shows."""
        today, base = self.today, self.today.base
        # A base is enough, unless git lacks the corpus. The last commit is not: the loss may be in it.
        if base and (self.corpus.old if self.corpus else base.is_tracked(self.paths)):
            return []
        outlines = self._outlines((base or today).baseline)
        listed = {outlines.page(edit.document) for edit in edits if edit.kind in DAMAGE}
        found = [edit for edit in outlines.damage() if outlines.page(edit.document) not in listed]
        # A few words are a rough guide, so where git has the whole text that they stand for, that decides.
        if found and not base and (recorded_at := today.last_to_change(today.manifest.baseline)):
            then = self._since(recorded_at)
            kept = {outlines.page(it.id) for it in then.earlier if it.id not in then.lost}
            return [edit for edit in found if edit.kind != "lost" or outlines.page(edit.document) not in kept]
        return found

    def _judged(self, edits: list[Edit]) -> list[Edit]:
        """With whether each blocks."""
        if not any(edit.kind in DAMAGE for edit in edits):
            return edits
        ours, earlier = self._outlines(self.today.baseline), self.earlier
        theirs = earlier.baseline.outlines.get(self.suite.name, {}) if earlier else {}

        def judged(edit: Edit) -> Edit:
            line = ours.lines.get(page := ours.page(edit.document))
            if line and line.reason and line != theirs.get(page) and ours.still_hold(page):
                return structs.replace(edit, accepted_because=line.reason)
            return structs.replace(edit, blocks=not earlier or earlier.project.is_adopted or page in ours.lines)

        return [judged(it) if it.kind in DAMAGE else it for it in edits]

    def looked_up(self, report: SuiteReport, cases: Mapping[str, Case]) -> SuiteReport:
        """An offline run cannot ask the app, but can see that an edit took away what a case rests on."""
        corpus, lines = self.corpus, self.lines
        expectations = {key: case.expect for key, case in cases.items() if case.expect and not case.draft}
        if not (resting := {key for key, it in expectations.items() if it.fact or it.passage or it.expected}):
            return report
        if not self.earlier or (corpus and not corpus.old):
            return _noting(report, "No commit holds its corpus, so no edit to that can be seen.")
        rows = [structs.replace(row, checks=("corpus",)) if row.id in resting else row for row in report.cases]
        if corpus and corpus.differs and self.suite.baseline:
            from ragguard.gate.edits.cases import looked_up

            passing = {key for key in resting if key not in lines or lines[key].status == "pass"}
            rows = [looked_up(cases[it.id], it, corpus, lines.get(it.id)) if it.id in passing else it for it in rows]
        skipped = f"{report.skipped}; {counted(len(resting), 'case')} looked up in the corpus"
        return structs.replace(report, cases=rows, skipped=skipped)


def _advised(row: CaseResult, updates: tuple[Update, ...]) -> CaseResult:
    remedy = _FOLLOW if updates else row.cause and _REMEDIES.get(row.cause.kind)
    rules = (*MISSES, "fact-not-in-answer", "wrong-answer") if updates else MISSES
    reasons = (structs.replace(it, remedy=remedy) if it.rule in rules else it for it in row.reasons)
    return structs.replace(row, reasons=tuple(reasons), updates=updates) if remedy else row


def _noting(report: SuiteReport, *notes: str) -> SuiteReport:
    return structs.replace(report, notes=[*report.notes, *notes])
