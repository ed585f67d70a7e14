"""Compares today's results with the baseline and, where there is one, with the base commit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from ragguard.compare.changes import change_from, change_from_base, lost_checks
from ragguard.compare.gate_changes import case_changes, setting_changes, standing
from ragguard.compare.metrics import count_rates, measure, rates_of
from ragguard.compare.snapshot import Snapshot
from ragguard.core.baseline import Entry
from ragguard.core.report import GateChange, Metrics
from ragguard.core.results import KEPT_ANSWER_LENGTH, Before, CaseResult, Reason
from ragguard.core.wording import one_line, quote


class Comparison(Struct):
    """What comparing one suite found, beyond the `change` that it set on each case."""

    past: Snapshot | None = None
    before: Metrics = {}
    removed: list[str] = []
    gate_changes: list[GateChange] = []
    worsened: list[tuple[CaseResult, CaseResult]] = []  # before and now, still to be given a cause


def as_recorded(entry: Entry, row: CaseResult | None = None) -> CaseResult:
    """The result that a baseline line stands for, laid over what is known of its row."""
    result = row or CaseResult(entry.id, entry.status, ())
    result.status, result.outcome, result.checks, result.faults = (
        entry.status,
        entry.outcome,
        entry.checks,
        entry.faults,
    )
    result.grounded, result.faithful = entry.grounded, entry.faithful
    result.retrieved = (entry.document,) if entry.document else None
    missed = {fault.partition(":")[0] for fault in entry.faults} & {
        "missing-document",
        "missing-passage",
        "missing-fact",
    }
    result.found_in = entry.document if entry.outcome and not missed else None
    return result


def compare_with_baseline(now: Snapshot, in_shard: Callable[[CaseResult], bool] | None = None) -> Comparison:
    comparison = Comparison()
    name, recorded = now.suite.name, now.recorded
    if not now.suite.baseline:
        return comparison
    for case in filter(in_shard, now.results) if in_shard else now.results:
        entry = recorded.get(case.id)
        if case.draft and entry:
            comparison.gate_changes.append(GateChange("drafted", name, case.id, standing(as_recorded(entry))))
        elif _is_compared(case, entry is not None):
            _compare_with_entry(case, entry, comparison)
    comparison.before = rates_of(count_rates(recorded.values()))
    comparison.removed = sorted(recorded.keys() - {case.id for case in now.results})
    comparison.gate_changes += [
        GateChange("removed", name, key, standing(as_recorded(recorded[key]))) for key in comparison.removed
    ]
    return comparison


def _is_compared(case: CaseResult, had_result: bool) -> bool:
    """A trace with nothing left to check is compared too, if it once had a result: that is a loss."""
    return case.status in ("pass", "fail") or (had_result and case.status == "skipped" and not case.draft)


def _compare_with_entry(case: CaseResult, entry: Entry | None, comparison: Comparison) -> None:
    case.change = change_from(entry, case)
    if entry is None:
        return
    if case.change == "same":
        case.accepted_because = entry.reason
    else:
        case.unrecorded = case.change != "regressed"
        _note_difference(case, as_recorded(entry), None, comparison)


def _note_difference(case: CaseResult, old: CaseResult, renamed_from: str | None, comparison: Comparison) -> None:
    evidence = old.evidence
    answer = evidence.answer and one_line(evidence.answer, KEPT_ANSWER_LENGTH)
    details = (evidence.documents, evidence.statements or ()) if case.change != "same" else ((), ())
    case.before = Before(
        old.status, old.outcome, old.retrieved, answer, old.grounded, old.faithful, renamed_from, *details
    )
    if case.change in ("regressed", "accepted"):
        comparison.worsened.append((old, case))
        if lost := lost_checks(old, case):
            case.reasons += (Reason("lost-check", f"it is no longer checked for: {', '.join(lost)}"),)


def compare_with_base(
    now: Sequence[Snapshot],
    base: Sequence[Snapshot],
    recorded: dict[str, dict[str, Entry]],
    in_shard: Callable[[CaseResult], bool] | None = None,
) -> tuple[dict[str, Comparison], list[GateChange]]:
    """A comparison for each suite, and the changes that belong to none: those of suites that are gone.

    `recorded` is this branch's whole baseline, as a renamed case may still stand there under its old name.
    """
    return _BaseComparer(now, base, recorded, in_shard).run()


class _BaseComparer:
    def __init__(
        self,
        now: Sequence[Snapshot],
        base: Sequence[Snapshot],
        recorded: dict[str, dict[str, Entry]],
        in_shard: Callable[[CaseResult], bool] | None,
    ) -> None:
        from ragguard.compare.matching import Matches

        self.now = now
        self.base = {past.suite.name: past for past in base}
        self.recorded = recorded
        self.in_shard = in_shard
        self.matches = Matches(now, base)

    def run(self) -> tuple[dict[str, Comparison], list[GateChange]]:
        comparisons = {snapshot.suite.name: self._compare(snapshot) for snapshot in self.now}
        heirs = {found.past.suite.name: name for name, found in comparisons.items() if found.past}
        orphans: list[GateChange] = []
        for suite, old in self.matches.removed:
            if old.draft or not self.base[suite].suite.baseline:
                continue
            heir = comparisons.get(heirs.get(suite, ""))
            if heir:
                heir.removed.append(old.id)
            change = GateChange("removed", heirs.get(suite, suite), old.id, standing(old))
            (heir.gate_changes if heir else orphans).append(change)
        for name in sorted(self.base.keys() - heirs.keys()):
            floors = [f"{metric} {floor:g}" for metric, floor in self.base[name].suite.gate.min.items()]
            was = f"present, with floors {quote(', '.join(floors))}" if floors else "present"
            orphans.append(GateChange("setting", name, "the suite", was, "removed"))
        return comparisons, orphans

    def _compare(self, now: Snapshot) -> Comparison:
        past = self._past_of(now)
        comparison = Comparison(past)
        if past:
            comparison.before = measure(past.results)
            comparison.gate_changes = list(self._suite_changes(past, now))
        for case in filter(self.in_shard, now.results) if self.in_shard else now.results:
            earlier = self.matches.earlier(case)
            # Switching the baseline off is no way round the gate: it takes effect once it is on the base.
            if earlier and self.base[earlier[0]].suite.baseline:
                self._compare_case(now, case, *earlier, comparison)
            elif now.suite.baseline and _is_compared(case, case.id in now.recorded):
                _compare_with_entry(case, now.recorded.get(case.id), comparison)
                if case.status == "fail" and not earlier:
                    comparison.gate_changes.append(_new_failing(now.suite.name, case))
        return comparison

    def _past_of(self, now: Snapshot) -> Snapshot | None:
        """The suite of the same name, or else the vanished one from which most of its cases came."""
        if now.suite.name in self.base:
            return self.base[now.suite.name]
        current = {snapshot.suite.name for snapshot in self.now}
        origins = Counter(found[0] for case in now.results if (found := self.matches.earlier(case)))
        return next((self.base[name] for name, _ in origins.most_common() if name not in current), None)

    def _suite_changes(self, past: Snapshot, now: Snapshot) -> Iterator[GateChange]:
        if past.suite.name != now.suite.name:
            yield GateChange(
                "setting", now.suite.name, "the suite's name", quote(past.suite.name), quote(now.suite.name)
            )
        if past.suite.lines:  # else its manifest could not be read, and its settings are unknown
            yield from setting_changes(past.suite, now.suite)

    def _compare_case(
        self, now: Snapshot, case: CaseResult, old_suite: str, old: CaseResult, comparison: Comparison
    ) -> None:
        name = now.suite.name
        comparison.gate_changes += case_changes(name, old, case)
        moved = (old_suite, old.id) != (name, case.id)
        if old.id != case.id and old.question == case.question:
            comparison.gate_changes.append(GateChange("renamed", name, case.id, quote(old.id), quote(case.id)))
        entry = now.recorded.get(case.id) or (self.recorded.get(old_suite, {}).get(old.id) if moved else None)
        scored_at_base = old.status in ("pass", "fail")
        if not _is_compared(case, scored_at_base):
            return
        if not scored_at_base:
            _compare_with_entry(case, entry, comparison)
            comparison.gate_changes += [_new_failing(name, case)] if case.status == "fail" else []
            return
        case.change = change_from_base(old, case, entry, self.base[old_suite].recorded.get(old.id))
        against_record = change_from(entry, case)
        case.unrecorded = case.change != "regressed" and (
            against_record in ("fixed", "improved") or (entry is None and case.change in ("fixed", "improved"))
        )
        if entry and case.status != "pass" and case.change in ("same", "accepted"):
            case.accepted_because = entry.reason
        if case.change not in ("same", "inherited") or moved:
            _note_difference(case, old, f"{old_suite}/{old.id}" if moved else None, comparison)


def _new_failing(suite: str, case: CaseResult) -> GateChange:
    return GateChange("new-failing", suite, case.id, new=standing(case))
