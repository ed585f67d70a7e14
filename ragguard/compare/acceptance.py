"""Decides what `accept` records, and what it refuses to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ragguard.compare.changes import change_from, is_worse
from ragguard.compare.twins import realigned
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
    reason_used: bool = False
    written: bool = False  # whether the file changed
    errors: list[Named] = []
    unexplained: list[Named] = []


def plan_acceptance(
    report: Report, baseline: Baseline, request: Request, gone_suites: Iterable[str] = (), rivals: Sequence[Entry] = ()
) -> Acceptance:
    """`rivals` are the lines that lost when a merge conflict was mended; one that fits today's result stands."""
    plan = Acceptance(Baseline({name: dict(entries) for name, entries in baseline.suites.items()}, exists=True))
    gone = [] if request.improved_only else [plan.baseline.suites.pop(name, {}) for name in gone_suites]
    plan.dropped = sum(map(len, gone))
    for name, suite in report.suites.items():
        if not suite.skipped:
            entries = plan.baseline.suites.get(name, {})
            _restore_rivals(entries, suite, {entry.id: entry for entry in rivals if entry.suite == name})
            plan.baseline.suites[name] = realigned(entries, suite.cases)
            _plan_suite(plan, name, suite, request, baseline, gone)
    return plan


def _restore_rivals(entries: dict[str, Entry], suite: SuiteReport, rivals: dict[str, Entry]) -> None:
    for case in (case for case in suite.cases if case.id in rivals and case.status != "error"):
        if is_worse(entries[case.id], case) and not is_worse(rivals[case.id], case):
            entries[case.id] = rivals[case.id]


def _plan_suite(
    plan: Acceptance, name: str, suite: SuiteReport, request: Request, old: Baseline, gone: Sequence[dict[str, Entry]]
) -> None:
    entries = plan.baseline.suites[name]
    whole = name in request.suites
    cases = [case for case in suite.cases if suite.baseline and not case.draft]
    for case in cases:
        named = (name, case.id) in request.cases
        if not (whole or named):
            continue
        if case.status == "error":
            plan.errors += [] if case.quarantine else [(name, case)]
        else:
            entry = entries.get(case.id) or _under_old_name(old, gone, case)
            _plan_case(plan, name, case, entry, request, named=named, redact=suite.redact)
    for key in () if request.improved_only else entries.keys() - {case.id for case in cases}:
        if whole or (name, key) in request.cases:
            del entries[key]
            plan.dropped += 1


def _under_old_name(baseline: Baseline, gone: Sequence[dict[str, Entry]], case: CaseResult) -> Entry | None:
    """The line of a renamed case, or its unchanged line in a suite that is gone, so that its reason is kept."""
    if case.before and case.before.renamed_from:
        suite, _, key = case.before.renamed_from.partition("/")
        return baseline.suites.get(suite, {}).get(key)
    return next((lines[case.id] for lines in gone if change_from(lines.get(case.id), case) == "same"), None)


def _plan_case(
    plan: Acceptance, suite: str, case: CaseResult, entry: Entry | None, request: Request, *, named: bool, redact: bool
) -> None:
    change = change_from(entry, case)
    if request.improved_only and change not in ("fixed", "improved"):
        return
    worse = change == "regressed" or (request.against_base and case.change == "regressed" and not request.improved_only)
    if case.status == "skipped" and entry is None and not (worse or (named and request.reason)):
        return
    if worse and not request.reason:
        # A quarantined case blocks nothing, but its better result stays on record for when it is released.
        plan.unexplained += [] if case.quarantine else [(suite, case)]
        return
    failing = case.status != "pass"
    reason = entry.reason if entry and (failing or change == "same") else None
    # A named case may pass and still need one: against the base, it can have lost a check.
    if request.reason and (worse or (named and change != "fixed") or (failing and change == "new")):
        reason, plan.reason_used = request.reason, True
    updated = plan.baseline.suites[suite][case.id] = entry_for(suite, case, reason, redact=redact)
    if updated != entry:
        label = "regressed" if worse else "new failing" if change == "new" and failing else change
        plan.recorded[label] = plan.recorded.get(label, 0) + 1
