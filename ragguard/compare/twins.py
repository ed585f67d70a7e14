"""Twins are rows that share a question and were given no id. Their ids shift whenever one comes or goes."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from msgspec import structs

from ragguard.compare.changes import Earlier
from ragguard.core.baseline import Entry
from ragguard.core.ids import derive_id
from ragguard.core.results import CaseResult

_TWIN_ID = r"(.+)\.([0-9a-f]{6})(?:\.[0-9]+)?"  # the stem, and the digest of the row's expectations


def _parts(name: str) -> tuple[str, str | None]:
    match = re.fullmatch(_TWIN_ID, name) if "." in name else None
    return (match[1], match[2]) if match else (name, None)


def twin_stem(name: str, question: str | None) -> str | None:
    """What `name` shares with its twins, if it was made from `question`. A redacted row has only its id to show."""
    stem = _parts(name)[0]
    if question is None:
        return stem if re.fullmatch("[0-9a-f]{12}", stem) else None
    return stem if stem in (derive_id(question), derive_id(question, opaque=True)) else None


def stems_with_twins(names: Iterable[str]) -> set[str]:
    return {stem for stem, suffix in map(_parts, (name for name in names if "." in name)) if suffix}


def realigned(
    recorded: dict[str, Entry], results: Sequence[CaseResult], is_new: Callable[[CaseResult], bool] = lambda case: False
) -> dict[str, Entry]:
    """`recorded`, with each twin's line under the id of the twin that it fits best today. New twins choose last."""
    stems = stems_with_twins(recorded) | stems_with_twins(case.id for case in results)
    if not stems:
        return recorded
    twins = [case for case in results if _parts(case.id)[0] in stems and twin_stem(case.id, case.question)]
    stems = {_parts(case.id)[0] for case in twins}
    ours = {case.id for case in twins}
    others = {case.id for case in results} - ours  # a given id may happen to equal a stem
    lines = {name: entry for name, entry in recorded.items() if _parts(name)[0] in stems and name not in others}
    aligned = {name: entry for name, entry in recorded.items() if name not in lines}
    # A line that is left over stands for a removed twin, and takes an id that none has now.
    free = sorted(lines.keys() - ours)
    waiting = sorted(twins, key=lambda case: (is_new(case), case.id))
    for key in _KEYS:
        waiting = _pair(waiting, lines, key, aligned)
    return aligned | {name: structs.replace(entry, id=name) for name, entry in zip(free, lines.values(), strict=False)}


def _state(row: Earlier) -> Hashable:
    return row.status, row.outcome, row.faults, row.checks


# A row that was alone has no digest in its id, so the last two keys compare stems only.
_KEYS: tuple[Callable[[Earlier], Hashable], ...] = (
    lambda row: (_parts(row.id), _state(row)),
    lambda row: _parts(row.id),
    lambda row: (_parts(row.id)[0], _state(row)),
    lambda row: _parts(row.id)[0],
)


def _pair(
    cases: Iterable[CaseResult], lines: dict[str, Entry], key: Callable[[Earlier], Hashable], aligned: dict[str, Entry]
) -> list[CaseResult]:
    """Move the lines whose key is a case's from `lines` to `aligned`. Returns the cases that got none."""
    offers = _by_key(lines, key)
    unpaired = []
    for case in cases:
        if names := offers.get(key(case)):
            aligned[case.id] = structs.replace(lines.pop(names.pop()), id=case.id)
        else:
            unpaired.append(case)
    return unpaired


def _by_key(lines: Mapping[str, Entry], key: Callable[[Earlier], Hashable]) -> dict[Hashable, list[str]]:
    offers: dict[Hashable, list[str]] = {}
    for name in sorted(lines, reverse=True):
        offers.setdefault(key(lines[name]), []).append(name)
    return offers
