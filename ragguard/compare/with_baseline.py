"""Compares a suite's results with its lines in the baseline."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from ragguard.checks.faults import rule_of
from ragguard.compare.changes import change_from, lost_checks
from ragguard.compare.gate_changes import standing
from ragguard.compare.metrics import count_rates, rates_of
from ragguard.compare.snapshot import Snapshot
from ragguard.core.baseline import Entry
from ragguard.core.report import GateChange, Metrics
from ragguard.core.results import KEPT_ANSWER_LENGTH, Before, CaseResult, Reason
from ragguard.core.wording import one_line

InShard = Callable[[CaseResult], bool] | None

_MISSES = {"missing-document", "missing-passage", "missing-fact"}


class Comparison(Struct):
    """What comparing one suite found, beyond the `change` that it set on each case."""

    past: Snapshot | None = None  # the same suite at the base
    origin: Snapshot | None = None  # for a new suite, the one there that its cases came from
    before: Metrics = {}
    removed: list[str] = []
    gate_changes: list[GateChange] = []
    worsened: list[tuple[CaseResult, CaseResult]] = []  # before and now, still to be given a cause

    def with_entry(self, case: CaseResult, entry: Entry | None) -> None:
        case.change = change_from(entry, case)
        if entry is None:
            return
        if case.change == "same":
            case.accepted_because = entry.reason
        else:
            case.unrecorded = case.change != "regressed"
            self.note_difference(case, as_recorded(entry))

    def note_difference(self, case: CaseResult, old: CaseResult, renamed_from: str | None = None) -> None:
        evidence = old.evidence
        case.before = Before(
            status=old.status,
            outcome=old.outcome,
            retrieved=old.retrieved,
            answer=evidence.answer and one_line(evidence.answer, KEPT_ANSWER_LENGTH),
            grounded=old.grounded,
            faithful=old.faithful,
            renamed_from=renamed_from,
            documents=() if case.change == "same" else evidence.documents,
            statements=() if case.change == "same" else evidence.statements or (),
        )
        if case.change in ("regressed", "accepted"):
            self.worsened.append((old, case))
            if lost := lost_checks(old, case):
                case.reasons += (Reason("lost-check", f"it is no longer checked for: {', '.join(lost)}"),)


def compare_with_baseline(now: Snapshot, in_shard: InShard = None) -> Comparison:
    comparison = Comparison()
    name, recorded = now.suite.name, now.recorded
    if not now.suite.baseline:
        return comparison
    for case in filter(in_shard, now.results) if in_shard else now.results:
        entry = recorded.get(case.id)
        if case.draft and entry:
            comparison.gate_changes.append(GateChange("drafted", name, case.id, standing(as_recorded(entry))))
        elif is_comparable(case, had_result=entry is not None):
            comparison.with_entry(case, entry)
    comparison.before = rates_of(count_rates(recorded.values()))
    comparison.removed = sorted(recorded.keys() - {case.id for case in now.results})
    for key in comparison.removed:
        comparison.gate_changes.append(GateChange("removed", name, key, standing(as_recorded(recorded[key]))))
    return comparison


def is_comparable(case: CaseResult, *, had_result: bool) -> bool:
    """A trace with nothing left to check is compared too, if it once had a result: that is a loss."""
    return case.status in ("pass", "fail") or (had_result and case.status == "skipped" and not case.draft)


def as_recorded(entry: Entry, row: CaseResult | None = None) -> CaseResult:
    """The result that a baseline line stands for, laid over what is known of its row."""
    result = row or CaseResult(entry.id, entry.status, ())
    for field in ("status", "outcome", "checks", "faults", "grounded", "faithful"):
        setattr(result, field, getattr(entry, field))
    result.retrieved = (entry.document,) if entry.document else None
    result.found_in = entry.document if entry.outcome and _MISSES.isdisjoint(map(rule_of, entry.faults)) else None
    return result
