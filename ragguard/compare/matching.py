"""Finds each case's earlier self, though its id, its wording or its suite has changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

import msgspec

from ragguard.compare.snapshot import Snapshot
from ragguard.core.results import CaseResult
from ragguard.core.text import fold, words

Placed = tuple[str, CaseResult]  # a case with its suite's name
Key = Callable[[str, CaseResult], Hashable | None]


def _question(case: CaseResult) -> str | None:
    return fold(case.question) if case.question else None


def _expectations(case: CaseResult) -> bytes:
    return msgspec.json.encode([case.expect, case.label], order="deterministic")


# From the surest sign to the weakest. The question comes before the id, so that swapping ids hides nothing.
_KEYS: tuple[Key, ...] = (
    lambda suite, case: (question := _question(case)) and (case.id, question),
    lambda suite, case: (question := _question(case)) and (suite, question, _expectations(case), case.answer),
    lambda suite, case: (question := _question(case)) and (suite, question, _expectations(case)),
    lambda suite, case: (question := _question(case)) and (question, _expectations(case), case.answer),
    lambda suite, case: (question := _question(case)) and (question, _expectations(case)),
    lambda suite, case: _question(case),
    lambda suite, case: (suite, case.id),
    lambda suite, case: case.expect and (case.id, _expectations(case)),
)


class Matches:
    """Pairs the cases of `now` with those of `base`."""

    def __init__(self, now: Iterable[Snapshot], base: Iterable[Snapshot]) -> None:
        self._earlier: dict[int, Placed] = {}
        waiting = {(past.suite.name, case.id): case for past in base for case in past.results}
        unmatched: list[Placed] = []
        for snapshot in now:
            name = snapshot.suite.name
            for case in snapshot.results:
                old = waiting.get((name, case.id))
                if old is not None and old.question in (case.question, None):
                    self._earlier[id(case)] = (name, waiting.pop((name, case.id)))
                else:
                    unmatched.append((name, case))
        self._unmatched = sorted(unmatched, key=_place)
        self.removed: list[Placed] = sorted(((name, case) for (name, _), case in waiting.items()), key=_place)
        for key in _KEYS:
            self._pair(key, lambda new, old: True)
        self._pair(lambda suite, case: case.expect and _expectations(case), _is_rewording)

    def earlier(self, case: CaseResult) -> Placed | None:
        return self._earlier.get(id(case))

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
