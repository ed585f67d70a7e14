"""Finds each suite's and each case's earlier self, though its name, its wording or its place has changed.

Twins are rows that share a question, or conversations that share their first, and were given no id. Their ids shift
whenever one comes or goes.
"""

from __future__ import annotations

import re
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import combinations, islice
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from ragguard.core.ids import derive_id, digest
from ragguard.core.results import Record, Result, Run, grouped
from ragguard.core.rows import MOST_TURNS, Case, all_asked, circumstances, demands
from ragguard.core.words import fold, words
from ragguard.gate.changes import setting_changes

Runs = Mapping[str, Run]  # by the suite's name

_TWIN_ID = r"(.+)\.([0-9a-f]{6})(?:\.[0-9]+)?"
_MOST_FORMER_IDS = 64  # that are tried for one twin


class _Name(NamedTuple):
    """An id, taken apart."""

    stem: str  # made from the question, or from a conversation's first
    digest: str | None = None  # which tells a twin from the others
    turn: int = 0


def _parts(name: str, turn: int = 0) -> _Name:
    match = re.fullmatch(_TWIN_ID, name) if "." in name else None
    return _Name(match[1], match[2], turn) if match else _Name(name, None, turn)


def _name_of(result: Result) -> _Name:
    case = result.case
    is_turn = case.conversation and result.id == f"{case.conversation}.{case.turn}"
    return _parts(case.conversation or "", case.turn) if is_turn else _parts(result.id)


def _name_of_line(key: str, ids: Container[str], openings: Container[str]) -> _Name:
    """A line has only its id, whose last number may count twins or turns. `openings` are today's conversations."""
    rest, _, number = key.rpartition(".")
    is_counted = rest and number.isdecimal() and len(number) <= len(str(MOST_TURNS))
    counts_twins = rest in ids and _parts(key).digest  # the first of whom has no number
    if is_counted and not counts_twins and (f"{rest}.1" in ids or _parts(rest).stem in openings):
        return _parts(rest, int(number))
    return _parts(key)


def has_derived_id(result: Result) -> bool:
    """Whether its id was made from its question, or its conversation's. Where that is unknown, it may have been."""
    case, name = result.case, _name_of(result)
    question = case.earlier[0] if name.turn and case.earlier else case.question
    return not question or name.stem in (derive_id(question), derive_id(question, opaque=True))


def is_twin(result: Result) -> bool:
    return _name_of(result).digest is not None and has_derived_id(result)


def may_be_anothers(line: Record, case: Case) -> bool:
    """Whether a line may be that of a twin which gives the app something else, and so hold another answer."""
    now = _name_of(Result(case))
    if not now.turn:  # the line is from when one of them stood alone
        return bool(now.digest and circumstances(case)) and line.id == now.stem
    conversation, _, turn = line.id.rpartition(".")
    was = _parts(conversation)
    return bool(circumstances(case)) and (was.stem, turn) == (now.stem, str(now.turn)) and was.digest != now.digest


def is_renamed(old: Result, new: Result) -> bool:
    """An id that is made from the question was chosen by nobody, so its change is no news."""
    if old.id == new.id or not (has_derived_id(old) and has_derived_id(new)):
        return old.id != new.id
    # Only a rename leads `accept` to the line of a turn whose conversation now opens in other words.
    return bool(old.case.question and new.case.earlier) and _name_of(old).stem != _name_of(new).stem


class _Traits:
    """What a case can be known again by. A trait that it lacks, or that a baseline does not record, is empty."""

    def __init__(self, suite: str, result: Result, name: _Name) -> None:
        case, sample = result.case, result.sample
        self.suite, self.result, self.id = suite, result, result.id
        self.wording, self.question = case.question, fold(case.question)
        self.demands = demands(case)
        self.expectations = case.expect and self.demands
        self.answer, self.retrieved = sample.evidence.answer, sample.retrieved
        self.status, self.faults = sample.status, sample.faults
        self.state = sample.status, sample.outcome, sample.faults, sample.checks
        # Of an id that was made from the question. A case of its own is as a first turn.
        self.stem, self.twin = has_derived_id(result) and (name.stem, name.turn or 1), name
        # A turn of a conversation may have been a case of its own, named after its question.
        self.own_id = derive_id(case.question) if case.turn else result.recorded and not name.turn and name.stem


def _take_former_names(side: list[_Traits], others: list[_Traits]) -> None:
    """A twin's digest comes from what it asks. So it is known once it stands alone, or gains a variable or a turn."""
    known = {it.twin[:2] for it in others if it.twin.digest}
    free = known.difference(it.twin[:2] for it in side)
    stems = {stem for stem, _ in free}
    lost = (it for it in side if it.wording and it.stem and it.twin.stem in stems and it.twin[:2] not in known)
    for turns in grouped(lost, lambda it: (it.suite, it.result.case.conversation or it.id, not it.twin.turn)).values():
        lasts = sorted((it.result.case for it in turns), key=attrgetter("turn"), reverse=True)
        digests = (it for last in lasts for it in islice(_former_digests(last), _MOST_FORMER_IDS))
        if former := next((it for it in digests if (turns[0].twin.stem, it) in free), None):
            for it in turns:
                it.twin = it.twin._replace(digest=former)


def _former_digests(case: Case) -> Iterator[str]:
    """With all of its variables, and then with fewer and fewer."""
    given = (case.vars or {}).items()
    for some in (some for size in range(len(given), -1, -1) for some in combinations(given, size)):
        yield digest((all_asked if case.turn else demands)(structs.replace(case, vars=dict(some) or None)), 6)


# The traits that two cases must share to be one, from the surest sign to the weakest. The first must not be empty.
# What a case asks comes before its id, so that swapping ids hides nothing.
_SIGNS = (
    "question suite demands answer retrieved faults",
    "answer suite wording demands",
    "question suite demands faults twin",
    "question suite demands faults",
    "question suite demands status",
    "question suite demands",
    "question id demands",
    "question suite id",
    "question suite twin",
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
        self._proven: set[int] = set()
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
            unmatched.sort(key=lambda it: it[:3])
            self._pair([_Traits(suite, result, _name_of(result)) for _, suite, _, result in unmatched], before)

    def earlier(self, suite: str, result: Result) -> tuple[str, Result | None]:
        """The result's earlier self, if it has one, and the name of the suite that this was in."""
        if old := self.stayed[suite].get(result.id):
            return self.suites[suite].suite.name, old
        return self._moved.get(id(result), (suite, None))

    def is_proven(self, result: Result) -> bool:
        """Whether its earlier self had a digest of what it asks, so that this is no other twin."""
        return id(result) in self._proven

    def removed_twins(self, result: Result) -> list[Result]:
        """Those of its twins that are gone, one of whose lines it may have been handed."""
        return self._removed_twins.get(_name_of(result).stem, [])

    @cached_property
    def _removed_twins(self) -> dict[str, list[Result]]:
        return grouped((it for _, it in self.removed if has_derived_id(it)), lambda it: _name_of(it).stem)

    def _pair(self, news: list[_Traits], before: Runs) -> None:
        openings, olds = {it.twin.stem for it in news if it.twin.turn}, []
        for suite, it in self.removed:
            is_line = it.recorded and not it.case.question
            name = _name_of_line(it.id, before[suite].results, openings) if is_line else _name_of(it)
            olds.append(_Traits(suite, it, name))
        _take_former_names(news, olds)
        _take_former_names(olds, news)
        for sign, accept in (*((it, None) for it in _SIGNS), ("id", _has_no_question), ("expectations", _is_rewording)):
            names, taken = sign.split(), set()
            today, earlier = (grouped(filter(attrgetter(names[0]), it), attrgetter(*names)) for it in (news, olds))
            for value, group in today.items():
                if value in earlier and (accept is None or accept(group, earlier[value])):
                    for new, old in zip(group, earlier[value], strict=False):
                        self._moved[id(new.result)] = old.suite, old.result
                        if new.twin == old.twin:
                            self._proven.add(id(new.result))
                        taken |= {new, old}
            news, olds = ([it for it in side if it not in taken] for side in (news, olds))
        self.removed = [(it.suite, it.result) for it in olds]


def _unsettled(old: Run, new: Run) -> set[str]:
    """The ids in `new` that may stand for another case than they did in `old`: those of twins, and of edited cases."""
    loose: set[str] = set()
    numbered = map(_parts, [name for run in (old, new) for name in run.results if "." in name])
    if stems := {name.stem for name in numbered if name.digest}:
        loose.update(key for key, it in new.results.items() if _name_of(it).stem in stems and has_derived_id(it))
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
