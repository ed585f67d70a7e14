"""The one comparison: of today's runs with a baseline, a base commit or a saved report.

It first finds each suite's and each case's earlier self, though its name, its wording or its place has changed.
Twins are rows that share a question and were given no id. Their ids shift whenever one comes or goes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import starmap
from operator import attrgetter

from msgspec import Struct, structs

from ragguard.core.ids import derive_id
from ragguard.core.report import GateChange
from ragguard.core.results import Record, Result, Run, grouped
from ragguard.core.rows import Case, circumstances, demands
from ragguard.core.wording import quote, without_quoted
from ragguard.core.words import fold, words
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
from ragguard.gate.noise import case_budget, read_new_case, read_samples

Runs = Mapping[str, Run]  # by the suite's name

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
            # An id that is made from the question was chosen by nobody, so its change is no news.
            renamed = old.id != new.case.id and not (has_derived_id(old) and has_derived_id(new))
            renamed_from = f"{old_suite}/{old.id}" if renamed or old_suite != name else None
            if renamed and old.case.question == new.case.question:
                suite.gate_changes.append(GateChange("renamed", name, new.id, quote(old.id), quote(new.id)))
        found = compare_case(self._line_of(new, name, old_suite, old), new, suite.budget)
        found = structs.replace(found, renamed_from=renamed_from if found.before else None)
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
        at_base = (run.records.get(key) for run in self._before.values() for key in (old.id, new.id))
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


_TWIN_ID = r"(.+)\.([0-9a-f]{6})(?:\.[0-9]+)?"  # the stem, and the digest of the row's expectations


def _parts(name: str) -> tuple[str, str | None]:
    match = re.fullmatch(_TWIN_ID, name) if "." in name else None
    return (match[1], match[2]) if match else (name, None)


def has_derived_id(result: Result) -> bool:
    """Whether its id was made from its question. Where that is unknown, it may have been."""
    question = result.case.question
    return not question or _parts(result.id)[0] in (derive_id(question), derive_id(question, opaque=True))


def is_twin(result: Result) -> bool:
    return _parts(result.id)[1] is not None and has_derived_id(result)


class _Traits:
    """What a case can be known again by. A trait that it lacks, or that a baseline does not record, is empty."""

    def __init__(self, suite: str, result: Result) -> None:
        case, sample, parts = result.case, result.sample, _parts(result.id)
        self.suite, self.result, self.id = suite, result, result.id
        self.wording, self.question = case.question, fold(case.question)
        self.demands = demands(case)
        self.expectations = case.expect and self.demands
        self.answer, self.retrieved = sample.evidence.answer, sample.retrieved
        self.status, self.faults = sample.status, sample.faults
        self.state = sample.status, sample.outcome, sample.faults, sample.checks
        self.stem, self.twin = has_derived_id(result) and parts[0], parts  # of an id that was made from the question
        # A turn of a conversation may have been a case of its own, named after its question.
        self.own_id = derive_id(case.question) if case.turn else result.recorded and parts[0]


# The traits that two cases must share to be one, from the surest sign to the weakest. The first must not be empty.
# What a case asks comes before its id, so that swapping ids hides nothing.
_SIGNS = (
    "question suite demands answer retrieved faults",
    "answer suite wording demands",
    "question suite demands faults",
    "question suite demands status",
    "question suite demands",
    "question id demands",
    "question suite id",
    "question demands answer",
    "question demands",
    "question suite",
    "question",
    "stem suite twin state",  # from here on, for a baseline, which has only ids to go by
    "stem suite twin status",
    "stem suite twin",
    "stem suite state",
    "stem suite",
    "id suite",
    "expectations id",
    "own_id suite",
)


class Matches:
    """Pairs the suites and cases of `after` with those of `before`. `removed` lists the cases that are left over.

    Of twins, one that the `surer` matches know as a newcomer chooses last.
    """

    def __init__(self, before: Runs, after: Runs, surer: Matches | None = None) -> None:
        self.suites = _pair_suites(before, after)
        self.stayed: dict[str, dict[str, Result]] = {}  # for each suite, the earlier results whose id is enough
        self._moved: dict[int, tuple[str, Result]] = {}
        left: dict[str, Iterable[str]] = {name: run.results for name, run in before.items()}
        unmatched = []
        for name, run in after.items():
            old = self.suites.get(name, Run(run.suite, None, {}))
            gone = (old.results.keys() - run.results.keys()) | (_unsettled(old, run) & old.results.keys())
            stayed = self.stayed[name] = {key: it for key, it in old.results.items() if key not in gone}
            if name in self.suites:
                left[old.suite.name] = gone
            for key in run.results.keys() - stayed.keys():
                is_newcomer = surer is not None and surer.earlier(name, run.results[key])[1] is None
                unmatched.append((is_newcomer, old.suite.name, key, run.results[key]))
        self.removed = [(name, before[name].results[key]) for name in sorted(left) for key in sorted(left[name])]
        if unmatched and self.removed:
            self._pair([_Traits(suite, result) for _, suite, _, result in sorted(unmatched, key=lambda it: it[:3])])

    def earlier(self, suite: str, result: Result) -> tuple[str, Result | None]:
        """The result's earlier self, if it has one, and the name of the suite that this was in."""
        if old := self.stayed[suite].get(result.id):
            return self.suites[suite].suite.name, old
        return self._moved.get(id(result), (suite, None))

    def _pair(self, news: list[_Traits]) -> None:
        olds = list(starmap(_Traits, self.removed))
        for sign, accept in (*((it, None) for it in _SIGNS), ("id", _has_no_question), ("expectations", _is_rewording)):
            names, taken = sign.split(), set()
            today, earlier = (grouped(filter(attrgetter(names[0]), it), attrgetter(*names)) for it in (news, olds))
            for value, group in today.items():
                if value in earlier and (accept is None or accept(group, earlier[value])):
                    for new, old in zip(group, earlier[value], strict=False):
                        self._moved[id(new.result)] = old.suite, old.result
                        taken |= {new, old}
            news, olds = ([it for it in side if it not in taken] for side in (news, olds))
        self.removed = [(it.suite, it.result) for it in olds]


def _unsettled(old: Run, new: Run) -> set[str]:
    """The ids in `new` that may stand for another case than they did in `old`: those of twins, and of edited cases."""
    loose: set[str] = set()
    numbered = map(_parts, [name for run in (old, new) for name in run.results if "." in name])
    if stems := {stem for stem, suffix in numbered if suffix}:
        loose.update(key for key, it in new.results.items() if _parts(key)[0] in stems and has_derived_id(it))
    for was in filter(attrgetter("case.question"), old.results.values()):
        if (now := new.results.get(was.id)) and now.case.question and _is_edited(was.case, now.case):
            loose.add(was.id)
    return loose


def _is_edited(old: Case, new: Case) -> bool:
    if (old.question, old.expect) != (new.question, new.expect):
        return True
    return bool(new.history or new.earlier or new.vars) and circumstances(old) != circumstances(new)


def _pair_suites(before: Runs, after: Runs) -> dict[str, Run]:
    """Each suite's namesake, or else the vanished suite that is most like it in its cases and then its settings."""
    vanished = {name: run for name, run in before.items() if not run.only_moved_cases}
    paired = {name: vanished.pop(name) for name in after if name in vanished}
    arrived = {name: run for name, run in after.items() if vanished and name not in paired}
    marks = {name: _marks(run) for name, run in (arrived | vanished).items() if arrived}
    candidates = sorted(
        (-shared, len(setting_changes(old.suite, new.suite)), new_name, old_name)
        for new_name, new in arrived.items()
        for old_name, old in vanished.items()
        if (shared := len(marks[new_name] & marks[old_name]))
    )
    for _, _, new_name, old_name in candidates:
        if new_name not in paired and old_name in vanished:
            paired[new_name] = vanished.pop(old_name)
    return paired


def _marks(run: Run) -> set[Hashable]:
    results = run.results.items()
    return {mark for name, it in results for mark in (name, it.case.question, (name, it.sample.status)) if mark}


def _has_no_question(news: list[_Traits], olds: list[_Traits]) -> bool:
    return not olds[0].question


def _is_rewording(news: list[_Traits], olds: list[_Traits]) -> bool:
    """With equal expectations and no rival, two questions are one if they share half their words."""
    new, old = set(words(news[0].wording)), set(words(olds[0].wording))
    return len(news) == len(olds) == 1 and 2 * len(new & old) >= max(len(new), len(old), 1)
