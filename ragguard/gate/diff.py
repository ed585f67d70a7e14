"""The one comparison: of today's runs with a baseline, a base commit or a saved report."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import attrgetter

from msgspec import Struct, structs

from ragguard.core.report import GateChange
from ragguard.core.results import Record, Result, Run
from ragguard.core.rows import Case
from ragguard.core.wording import quote, without_quoted
from ragguard.gate.changes import (
    CaseDiff,
    allowing_for_edit,
    case_changes,
    change_from,
    is_unchanged,
    is_worse,
    setting_changes,
    standing,
)
from ragguard.gate.matches import Matches, Runs, is_renamed
from ragguard.gate.noise import case_budget, read_new_case, read_samples

BETTER = ("fixed", "improved")
WORSE = ("regressed", "accepted")


class SuiteDiff(Struct):
    before: Run | None  # the same suite earlier
    origin: Run | None = None  # the run that its cases came from, which for a new suite is another's
    cases: dict[str, CaseDiff] = {}
    removed: list[str] = []
    gate_changes: list[GateChange] = []
    budget: float = 0  # under confirmed, each case's share of the false alarms

    def worsened(self) -> list[tuple[str, Result]]:
        """The id of each case that got worse, with what it was before."""
        return [(key, it.before) for key, it in self.cases.items() if it.change in WORSE and it.before]


class Diff:
    """How each case of `after` stands to `before`. `within` picks the cases of one shard.

    Where `before` is a base commit, `baseline` is the branch's own, which can excuse a regression but not hide one.
    """

    def __init__(
        self, before: Runs, after: Runs, baseline: Runs | None = None, within: Callable[[Case], bool] | None = None
    ) -> None:
        self._before, self._baseline, self._within = before, baseline, within
        self._matches = Matches(before, after)
        self._lines = self._matches if baseline is None else Matches(baseline, after, self._matches)
        self.suites = {name: self._suite(run) for name, run in after.items()}
        self.gone = list(self._removals())  # the suites that were removed, and their cases

    def _suite(self, run: Run) -> SuiteDiff:
        name, old = run.suite.name, self._matches.suites.get(run.suite.name)
        suite = SuiteDiff(old)
        if old and old.suite.name != name:
            suite.gate_changes = [GateChange("setting", name, "the suite's name", quote(old.suite.name), quote(name))]
        if old and old.suite.lines:
            suite.gate_changes += setting_changes(old.suite, run.suite)
        if run.suite.gate.fail_on == "confirmed":
            suite.budget = case_budget(run.suite.gate, self._sampled_lines(run))
        in_place = self._matches.stayed[name] if self._baseline is None and old and old.suite.name == name else {}
        for key, result in run.results.items():
            if self._within and not self._within(result.case):
                continue
            # A short cut for the bulk of a large suite: a case that fares just as its own line says.
            line = was.recorded if (was := in_place.get(key)) and not result.sampled and result.samples else None
            if line and is_unchanged(line, result.samples[result.typical]):
                suite.cases[key] = CaseDiff(change="same", before=was, recorded=line)
            else:
                suite.cases[key] = self._case(result, run, suite)
        return suite

    def _sampled_lines(self, run: Run) -> Iterator[Record]:
        """The line that each case is held to. Those of other shards count, so that shards agree with one run."""
        for result in filter(attrgetter("sampled"), run.results.values()):
            old = self._matches.earlier(run.suite.name, result)[1] or self._lines.earlier(run.suite.name, result)[1]
            if old and old.recorded:
                yield old.recorded

    def _case(self, new: Result, run: Run, suite: SuiteDiff) -> CaseDiff:
        name = run.suite.name
        old_suite, old = self._matches.earlier(name, new)
        # Switching the baseline off is no way round the gate: it takes effect once it is on the base.
        compared = old is not None and self._before[old_suite].suite.baseline
        if not compared and not run.suite.baseline:
            return CaseDiff()
        renamed_from = None
        if old and compared:
            suite.origin = self._before[old_suite]
            if old.case.question or new.case.draft:
                suite.gate_changes += case_changes(name, old, new)
            renamed = is_renamed(old, new)
            renamed_from = f"{old_suite}/{old.id}" if renamed or old_suite != name else None
            if renamed and old.case.question == new.case.question:
                suite.gate_changes.append(GateChange("renamed", name, new.id, quote(old.id), quote(new.id)))
        found = compare_case(self._line_of(new, name, old_suite, old), new, suite.budget)
        if renamed_from and found.before:
            found = structs.replace(found, renamed_from=renamed_from)
        if self._baseline is None:
            return found
        if old and compared and old.sample.status in ("pass", "fail"):
            return structs.replace(self._against_base(new, old, found, suite.budget), renamed_from=renamed_from)
        if (compared or not old) and new.sample.status == "fail":
            suite.gate_changes.append(GateChange("new-failing", name, new.id, new=standing(new)))
        return found

    def _line_of(self, new: Result, suite: str, old_suite: str, old: Result | None) -> Result | None:
        """A renamed case may still be recorded under its old name, which only the base can tell."""
        home, found = self._lines.earlier(suite, new)
        if self._baseline and old and (home != suite or not found) and (old_suite, old.id) != (suite, new.id):
            return (self._baseline[old_suite].results.get(old.id) if old_suite in self._baseline else None) or found
        return found

    def _against_base(self, new: Result, old: Result, own: CaseDiff, budget: float) -> CaseDiff:
        """`own` is how the case stands to its line in the branch's baseline."""
        found = compare_case(old, new, budget)
        if (change := found.change) is None:
            return own
        line, covered = own.recorded, own.change in ("same", *BETTER)
        excused = covered and self._has_own_reason(line, old, new)
        if excused and change == "regressed":
            change = "accepted"
        elif excused and found.counts and line and line.counts.share < found.counts.share:
            change = "accepted"  # one of many cases that each got a little worse
        elif change == "same" and not covered and (new.sample.status == "fail" or line):
            change = "inherited"
        unrecorded, wants_more = change != "regressed" and own.unrecorded, found.wants_more or own.wants_more
        return structs.replace(found, change=change, recorded=line, unrecorded=unrecorded, wants_more=wants_more)

    def _has_own_reason(self, line: Record | None, old: Result, new: Result) -> bool:
        """A reason that the base already had, for a failure since fixed or another case's, was not given for this."""
        if not (line and line.reason and line.reason.strip()):
            return False
        keys = {old.id, new.id, line.id, *(it.id for it in self._matches.removed_twins(new))}
        at_base = (run.records.get(key) for run in self._before.values() for key in keys)
        known = (it for it in at_base if it and it.reason == line.reason)
        return not any(
            each.samples == line.samples if line.samples else not is_worse(each, new.sample) for each in known
        )

    def _removals(self) -> Iterator[GateChange]:
        """What left with its suite. A case that left a suite which is still there is noted in that suite."""
        heirs = {suite.before.suite.name: name for name, suite in self.suites.items() if suite.before}
        for name, old in self._matches.removed:
            run = self._before[name]
            if old.case.draft or run.only_moved_cases or not run.suite.baseline:
                continue
            was = without_quoted(standing(old)) if run.suite.redact else standing(old)
            if name in heirs:
                self.suites[heirs[name]].removed.append(old.id)
                self.suites[heirs[name]].gate_changes.append(GateChange("removed", heirs[name], old.id, was))
            else:
                yield GateChange("removed", name, old.id, was)
        for name, run in sorted(self._before.items()):
            if name not in heirs and run.suite.lines and not run.only_moved_cases:
                limits = (*run.suite.gate.min.items(), *run.suite.gate.max.items())
                listed = quote(", ".join(f"{metric} {bound:g}" for metric, bound in limits))
                was = f"present, with the limits {listed}" if limits else "present"
                yield GateChange("setting", name, "the suite", was, "removed")


def compare_case(old: Result | None, new: Result, budget: float) -> CaseDiff:
    """How a case stands to its line, or to its earlier self."""
    line, sample = old.record if old and (old.recorded or old.sample.status in ("pass", "fail")) else None, new.sample
    # A trace with nothing left to check is compared too, if it once had a result: that is a loss.
    has_lost_all = line and sample.status == "skipped" and new.samples and not new.case.draft
    if sample.status not in ("pass", "fail") and not has_lost_all:
        return CaseDiff(recorded=line)
    if not (old and line):
        return read_new_case(new.samples) if new.sampled else CaseDiff("new")
    was, now = old.case.expect, new.case.expect
    if new.sampled:
        found = structs.replace(read_samples(line, new.samples, budget), counts=line.counts)
    elif was and now and line.status == "fail" and was != now:
        found = CaseDiff(change_from(allowing_for_edit(line, was, now, sample), sample))
    else:
        found = CaseDiff(change_from(line, sample))
    unrecorded = found.change in BETTER and change_from(line, sample) in BETTER
    return structs.replace(found, before=old, recorded=line, unrecorded=unrecorded)
