"""Compares the suites with themselves at the base commit, which a branch cannot rewrite."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ragguard.compare.changes import change_from, change_from_base
from ragguard.compare.gate_changes import case_changes, setting_changes, standing
from ragguard.compare.matching import Matches
from ragguard.compare.metrics import measure
from ragguard.compare.snapshot import Snapshot
from ragguard.compare.twins import realigned, twin_stem
from ragguard.compare.with_baseline import Comparison, InShard, is_comparable
from ragguard.core.baseline import Entry
from ragguard.core.report import GateChange
from ragguard.core.results import CaseResult
from ragguard.core.wording import quote, without_quoted


class BaseComparison:
    """`suites` has a comparison for each of `now`, and `orphans` the changes of suites that are gone."""

    def __init__(
        self,
        now: Sequence[Snapshot],
        base: Sequence[Snapshot],
        recorded: Mapping[str, Mapping[str, Entry]],
        in_shard: InShard,
    ) -> None:
        self._base = {past.suite.name: past for past in base}
        self._recorded = recorded  # this branch's whole baseline, where a renamed case may still have its old name
        self._matches = Matches(now, base)
        self.suites = {snapshot.suite.name: self._compare(snapshot, in_shard) for snapshot in now}
        self.orphans: list[GateChange] = []
        self._note_removals()

    def _compare(self, now: Snapshot, in_shard: InShard) -> Comparison:
        past = self._matches.earlier_suite(now.suite.name)
        now.recorded = realigned(now.recorded, now.results, lambda case: not self._matches.earlier(case))
        comparison = Comparison(past)
        if past:
            comparison.before = measure(past.results)
            comparison.gate_changes += _suite_changes(past, now)
        for case in filter(in_shard, now.results) if in_shard else now.results:
            earlier = self._matches.earlier(case)
            # Switching the baseline off is no way round the gate: it takes effect once it is on the base.
            if earlier and self._base[earlier[0]].suite.baseline:
                self._compare_case(now, case, self._base[earlier[0]], earlier[1], comparison)
            elif now.suite.baseline and is_comparable(case, had_result=case.id in now.recorded):
                comparison.with_entry(case, now.recorded.get(case.id))
                comparison.gate_changes += [] if earlier else _if_failing(now, case)
        return comparison

    def _compare_case(
        self, now: Snapshot, case: CaseResult, past: Snapshot, old: CaseResult, comparison: Comparison
    ) -> None:
        name, comparison.origin = now.suite.name, past
        # An id that is made from the question was chosen by nobody, so its change is no news.
        renamed = old.id != case.id and not (twin_stem(case.id, case.question) and twin_stem(old.id, old.question))
        moved = renamed or past.suite.name != name
        comparison.gate_changes += case_changes(name, old, case)
        if renamed and old.question == case.question:
            comparison.gate_changes.append(GateChange("renamed", name, case.id, quote(old.id), quote(case.id)))
        entry = now.recorded.get(case.id)
        if entry is None and (past.suite.name, old.id) != (name, case.id):
            entry = self._recorded.get(past.suite.name, {}).get(old.id)
        scored_at_base = old.status in ("pass", "fail")
        if not is_comparable(case, had_result=scored_at_base):
            return
        if not scored_at_base:
            comparison.with_entry(case, entry)
            comparison.gate_changes += _if_failing(now, case)
            return
        base_records = (past.recorded.get(old.id), self._base.get(name, past).recorded.get(case.id))
        case.change = change_from_base(old, case, entry, list(filter(None, base_records)))
        case.unrecorded = case.change != "regressed" and change_from(entry, case) in ("fixed", "improved")
        if entry and (case.change == "accepted" or (case.change == "same" and case.status != "pass")):
            case.accepted_because = entry.reason
        if case.change not in ("same", "inherited") or moved:
            comparison.note_difference(case, old, f"{past.suite.name}/{old.id}" if moved else None)

    def _note_removals(self) -> None:
        heirs = {found.past.suite.name: name for name, found in self.suites.items() if found.past}
        for name, old in self._matches.removed:
            past = self._base[name]
            if old.draft or past.lends_only or not past.suite.baseline:
                continue
            was = without_quoted(standing(old)) if past.suite.redact else standing(old)
            if name in heirs:
                self.suites[heirs[name]].removed.append(old.id)
                self.suites[heirs[name]].gate_changes.append(GateChange("removed", heirs[name], old.id, was))
            else:
                self.orphans.append(GateChange("removed", name, old.id, was))
        for name in sorted(name for name, past in self._base.items() if name not in heirs and not past.lends_only):
            floors = [f"{metric} {floor:g}" for metric, floor in self._base[name].suite.gate.min.items()]
            was = f"present, with floors {quote(', '.join(floors))}" if floors else "present"
            self.orphans.append(GateChange("setting", name, "the suite", was, "removed"))


def _suite_changes(past: Snapshot, now: Snapshot) -> Iterator[GateChange]:
    old, new = past.suite, now.suite
    if old.name != new.name:
        yield GateChange("setting", new.name, "the suite's name", quote(old.name), quote(new.name))
    if old.lines:  # else its manifest could not be read, and its settings are unknown
        yield from setting_changes(old, new)


def _if_failing(now: Snapshot, case: CaseResult) -> list[GateChange]:
    return [GateChange("new-failing", now.suite.name, case.id, new=standing(case))] if case.status == "fail" else []
