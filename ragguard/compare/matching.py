"""Finds each suite's and each case's earlier self, though its name, its wording or its place has changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

from ragguard.compare.gate_changes import setting_changes
from ragguard.compare.snapshot import Snapshot
from ragguard.compare.twins import stems_with_twins, twin_stem
from ragguard.core.results import CaseResult, demands
from ragguard.core.text import fold, words

Placed = tuple[str, CaseResult]  # a case with its suite's name
Key = Callable[[str, CaseResult], Hashable | None]


def _asking(more: Callable[[str, CaseResult], Hashable]) -> Key:
    """A key of the question and `more`. A case that is known only from a baseline has no question."""
    return lambda suite, case: case.question and (fold(case.question), more(suite, case))


# From the surest sign to the weakest. What a case asks comes before its id, so that swapping ids hides nothing.
_KEYS: tuple[Key, ...] = (
    _asking(lambda suite, case: (suite, demands(case), case.answer, case.retrieved, case.faults)),
    lambda suite, case: case.answer and (suite, case.question, demands(case), case.answer),
    _asking(lambda suite, case: (suite, demands(case), case.faults)),
    _asking(lambda suite, case: (suite, demands(case))),
    _asking(lambda suite, case: (case.id, demands(case))),
    _asking(lambda suite, case: (suite, case.id)),
    _asking(lambda suite, case: (demands(case), case.answer)),
    _asking(lambda suite, case: demands(case)),
    _asking(lambda suite, case: suite),
    _asking(lambda suite, case: None),
    lambda suite, case: (suite, case.id),
    lambda suite, case: case.expect and (case.id, demands(case)),
)


class Matches:
    """Pairs the suites and cases of `now` with those of `base`. `removed` lists the base's cases that are left."""

    def __init__(self, now: Sequence[Snapshot], base: Sequence[Snapshot]) -> None:
        self._suites = _pair_suites(now, base)
        self._earlier: dict[int, Placed] = {}
        self._unmatched: list[Placed] = []
        waiting = {(past.suite.name, case.id): case for past in base for case in past.results}
        for snapshot in now:
            self._pair_unchanged(snapshot, waiting)
        self._unmatched.sort(key=_place)
        self.removed: list[Placed] = sorted(((name, case) for (name, _), case in waiting.items()), key=_place)
        for key in _KEYS:
            self._pair(key, lambda news, olds: True)
        self._pair(lambda suite, case: case.expect and demands(case), _is_rewording)

    def earlier_suite(self, name: str) -> Snapshot | None:
        return self._suites.get(name)

    def earlier(self, case: CaseResult) -> Placed | None:
        return self._earlier.get(id(case))

    def _pair_unchanged(self, now: Snapshot, waiting: dict[tuple[str, str], CaseResult]) -> None:
        past = self._suites.get(now.suite.name)
        name = (past or now).suite.name
        numbered = stems_with_twins(case.id for case in (*now.results, *(past.results if past else ())))
        for case in now.results:
            old = waiting.get((name, case.id))
            is_twin = numbered and case.id.partition(".")[0] in numbered and twin_stem(case.id, case.question)
            if (
                old
                and not is_twin
                and (old.question is None or (old.question, old.expect) == (case.question, case.expect))
            ):
                self._earlier[id(case)] = (name, waiting.pop((name, case.id)))
            else:
                self._unmatched.append((name, case))

    def _pair(self, key: Key, accept: Callable[[list[Placed], list[Placed]], bool]) -> None:
        if not self._unmatched or not self.removed:
            return
        olds = _grouped(self.removed, key)
        taken = set()
        for value, news in _grouped(self._unmatched, key).items():
            if value in olds and accept(news, olds[value]):
                for (_, new), old in zip(news, olds[value], strict=False):
                    self._earlier[id(new)] = old
                    taken.add(id(old[1]))
        self._unmatched = [placed for placed in self._unmatched if id(placed[1]) not in self._earlier]
        self.removed = [placed for placed in self.removed if id(placed[1]) not in taken]


def _pair_suites(now: Sequence[Snapshot], base: Sequence[Snapshot]) -> dict[str, Snapshot]:
    """Each suite's namesake, or else the vanished suite that is most like it in its cases and then its settings."""
    vanished = {past.suite.name: past for past in base if not past.lends_only}
    paired = {new.suite.name: vanished.pop(new.suite.name) for new in now if new.suite.name in vanished}
    marks = {
        id(each): _marks(each) for each in (*now, *vanished.values()) if vanished and each.suite.name not in paired
    }
    candidates = sorted(
        (-shared, len(setting_changes(old.suite, new.suite)), new.suite.name, old.suite.name)
        for new in now
        for old in vanished.values()
        if new.suite.name not in paired and (shared := len(marks[id(new)] & marks[id(old)]))
    )
    for _, _, new_name, old_name in candidates:
        if new_name not in paired and old_name in vanished:
            paired[new_name] = vanished.pop(old_name)
    return paired


def _marks(snapshot: Snapshot) -> set[str]:
    return {mark for case in snapshot.results for mark in (case.id, case.question) if mark}


def _place(placed: Placed) -> tuple[str, str]:
    return placed[0], placed[1].id


def _grouped(cases: Iterable[Placed], key: Key) -> dict[Hashable, list[Placed]]:
    groups: dict[Hashable, list[Placed]] = {}
    for placed in cases:
        if value := key(*placed):
            groups.setdefault(value, []).append(placed)
    return groups


def _is_rewording(news: list[Placed], olds: list[Placed]) -> bool:
    """With equal expectations and no rival, two questions are one if they share half their words."""
    if len(news) > 1 or len(olds) > 1:
        return False
    new, old = (set(words(placed[0][1].question or "")) for placed in (news, olds))
    return 2 * len(new & old) >= max(len(new), len(old), 1)
