"""Tells a misspelt field, which would silently check nothing, from a column of the user's own."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cache

from ragguard.readers.input_file import Role
from ragguard.readers.names import OWN, USUAL, known_names

# Ordinary column names that happen to be a slip or two from a field's.
_ORDINARY = (
    "act face fast pact test next tent tile drift craft topical retriever retrievers retrieval retrievals retrievedat "
    "retrievedby retrievedon retrievedk received reviewed exported executed expanded inspected rejected affected "
    "detected selected unexpected preference inference referrer referencedby referenceid referenceno answered "
    "questionno questionnr context contexts content contest comments contacts constraints"
)


def misspelt_fields(role: Role, spare: Mapping[int, str], present: Collection[str]) -> Iterator[tuple[int, str]]:
    """The position of each plain name in `spare` that is a slip for a known one, and that name."""
    ordinary, near_lengths = set(_ORDINARY.split()), _by_length(role)
    for place, name in spare.items():
        if name in ordinary:
            continue
        letters = set(name)
        for known, slips in near_lengths.get(len(name), ()):
            field, rank, spelling = known_names(role)[known]
            # Beside the real field, `labels` or `answer2` is the user's own, but `fcat` is still a slip.
            if field in present and (rank != OWN or known in name):
                continue
            if len(letters.difference(known)) <= slips and _within(name, known, slips):
                yield place, spelling
                break


@cache
def _by_length(role: Role) -> dict[int, list[tuple[str, int]]]:
    """For each length of a name, the known names that it could be a slip for, and the slips allowed."""
    near: dict[int, list[tuple[str, int]]] = {}
    for known, (_, rank, _) in known_names(role).items():
        if slips := _slips_allowed(known, rank):
            for length in range(len(known) - slips, len(known) + slips + 1):
                near.setdefault(length, []).append((known, slips))
    return near


def _slips_allowed(known: str, rank: int) -> int:
    if rank == OWN:
        return 2 if len(known) >= 8 else int(len(known) >= 4)
    return int(rank == USUAL and len(known) >= 7)


def _within(first: str, second: str, slips: int) -> bool:
    """Whether that many letters added, dropped, changed or swapped turn one into the other."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if not first or not second:
        return len(first + second) <= slips
    if not slips:
        return False
    edits = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        edits.append((first[2:], second[2:]))
    return any(_within(*pair, slips - 1) for pair in edits)
