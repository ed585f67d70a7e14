"""Decides what `accept` records, and what it refuses to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ragguard.compare.changes import change_from, is_worse
from ragguard.core.baseline import Baseline, Entry, entry_for
from ragguard.core.report import Report, SuiteReport
from ragguard.core.results import CaseResult

Named = tuple[str, CaseResult]


class Request(Struct, frozen=True):
    cases: frozenset[tuple[str, str]] = frozenset()  # suite and id
    suites: frozenset[str] = frozenset()  # taken whole
    reason: str | None = None
    improved_only: bool = False
    against_base: bool = False  # whether the report's changes are from a base commit, and so add to the baseline's


class Acceptance(Struct):
    """The new baseline. It may be written only if nothing stands in `errors` or `unexplained`."""

    baseline: Baseline
    recorded: dict[str, int] = {}  # how many cases, by their change
    dropped: int = 0
    written: bool = False  # whether the file changed
    errors: list[Named] = []
    unexplained: list[Named] = []


def plan_acceptance(
    report: Report, baseline: Baseline, request: Request, gone_suites: Iterable[str] = (), rivals: Sequence[Entry] = ()
) -> Acceptance:
    """`rivals` are the lines that lost when a merge conflict was mended; one that fits today's result stands."""
    plan = Acceptance(Baseline({name: dict(entries) for name, entries in baseline.suites.items()}, exists=True))
    others = {(entry.suite, entry.id): entry for entry in rivals}
    for name, suite in report.suites.items():
        if not suite.skipped:
            _plan_suite(plan, name, suite, request, others)
    for name in () if request.improved_only else gone_suites:
        plan.dropped += len(plan.baseline.suites.pop(name, ()))
    return plan


def _plan_suite(
    plan: Acceptance, name: str, suite: SuiteReport, request: Request, rivals: dict[tuple[str, str], Entry]
) -> None:
    entries = plan.baseline.suites.setdefault(name, {})
    whole = name in request.suites
    kept = {case.id for case in suite.cases if not case.draft} if suite.baseline else set()
    for case in suite.cases if suite.baseline else ():
        named = (name, case.id) in request.cases
        if not (whole or named) or case.draft:
            continue
        if case.status == "error":
            plan.errors += [] if case.quarantine else [(name, case)]
            continue
        entry = entries.get(case.id) or _under_old_name(plan.baseline, case)
        rival = rivals.get((name, case.id))
        if entry and rival and is_worse(entry, case) and not is_worse(rival, case):
            entry = rival
        _plan_case(plan, name, case, entry, request, named=named, redact=suite.redact)
    for key in () if request.improved_only else entries.keys() - kept:
        if whole or (name, key) in request.cases:
            del entries[key]
            plan.dropped += 1


def _under_old_name(baseline: Baseline, case: CaseResult) -> Entry | None:
    suite, _, key = ((case.before and case.before.renamed_from) or "").partition("/")
    return baseline.suites.get(suite, {}).get(key)


def _plan_case(
    plan: Acceptance, suite: str, case: CaseResult, entry: Entry | None, request: Request, *, named: bool, redact: bool
) -> None:
    change = change_from(entry, case)
    if request.improved_only and change not in ("fixed", "improved"):
        return
    worse = change == "regressed" or (request.against_base and case.change == "regressed" and not request.improved_only)
    if case.status == "skipped" and entry is None and not worse:
        return
    if worse and not request.reason:
        # A quarantined case blocks nothing, but its better result stays on record for when it is released.
        plan.unexplained += [] if case.quarantine else [(suite, case)]
        return
    failing = case.status != "pass"
    reason = entry.reason if entry and (failing or change == "same") else None
    if request.reason and (worse or (failing and (named or change == "new"))):
        reason = request.reason
    updated = plan.baseline.suites[suite][case.id] = entry_for(suite, case, reason, redact=redact)
    if updated != entry:
        label = "regressed" if worse else "new failing" if change == "new" and failing else change
        plan.recorded[label] = plan.recorded.get(label, 0) + 1
