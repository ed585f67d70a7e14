"""The built-in judge. It compares words, needs no model, and gives equal verdicts for equal input.

Any paraphrase brings new words, so an answer is allowed some doubt. The allowance grows with the square root of what
the answer shares with its sources. `benchmarks/fit_judges.py` fits it.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, sqrt
from pathlib import Path

from ragguard.checks.grounding import Grounding
from ragguard.core.judging import Claim, NoVerdict
from ragguard.core.results import Statement
from ragguard.core.settings import Suite
from ragguard.judges.lexical.conflicts import (
    alternative_conflict,
    name_conflict,
    new_names,
    reversal_conflict,
    swap_conflict,
    value_conflict,
)
from ragguard.judges.lexical.reading import Conflict, Context, Reading, read_statements
from ragguard.judges.lexical.reference import grade
from ragguard.text.statements import split_statements
from ragguard.text.terms import terms_of, weight_of

ALLOWANCE = 0.34
_HEAD_START = 2  # shared terms that every answer is credited with, so that a short one may still paraphrase
_NEARLY_ALL = 0.9
_NEW_NAME = 0.5
_SCATTERED = 0.3
_MOST_SCATTERED = 0.6  # a list may fairly gather its items from all over the documents
# What follows one of these is a feature or a condition.
_OFFERS = frozenset("include includes cover covers require requires".split())
# A statement with one of these guesses or supposes.
_GUESSES = frozenset("may might perhaps maybe possibly if whether".split())
_CONFLICT_DOUBT = {Conflict.NONE: 0.0, Conflict.LIKELY: 1.2, Conflict.CERTAIN: inf}


def doubt_of(reading: Reading, context: Context) -> float:
    """From 0, if all its words stand together in the source, to infinity, if the statement cannot be right."""
    if not context.texts:
        return inf
    if reading.closest and reading.text == context.texts[reading.closest[0]]:
        return 0.0
    size = len(reading.terms)
    conflict = value_conflict(reading, context)
    if not conflict and reading.restates(spare=2):
        conflict = swap_conflict(reading, context)
    if reading.shared == size:
        return _CONFLICT_DOUBT[max(conflict, reversal_conflict(reading, context))]
    if reading.restates(spare=3):
        opposition = max(reversal_conflict(reading, context), alternative_conflict(reading, context))
        conflict = max(conflict, name_conflict(reading, context), opposition)
    doubt = _CONFLICT_DOUBT[max(conflict, _offer_conflict(reading))]
    # New words weigh more where they crowd one statement than where they are spread over many.
    if new := reading.new:
        doubt += weight_of(new) * len(new) / (size + 1) + _NEW_NAME * len(new_names(reading))
    if scattered := _scattered(reading, context):
        doubt += min(_SCATTERED * weight_of(scattered) * (len(scattered) + len(new)) / (size + 1), _MOST_SCATTERED)
    return doubt


def _offer_conflict(reading: Reading) -> Conflict:
    """Whether a short statement gives a known subject something that no document names: "Pro includes massages"."""
    if not reading.new or _OFFERS.isdisjoint(reading.words) or not reading.restates(spare=2):
        return Conflict.NONE
    verb = next(at for at, word in enumerate(reading.words) if word in _OFFERS)
    offered = terms_of(reading.words[verb:])
    return Conflict.LIKELY if offered and offered <= reading.new else Conflict.NONE


def _scattered(reading: Reading, context: Context) -> set[str]:
    """Terms that the documents have, but nowhere near the statement's closest sentence."""
    place = reading.closest[0] if reading.closest else 0
    return (reading.terms & context.known).difference(context.asked, *context.terms[max(place - 1, 0) : place + 2])


def strains(readings: Sequence[Reading], doubts: Sequence[float], allowance: float) -> list[float]:
    """Each statement's doubt as a multiple of what it is allowed. Past the allowance, the most doubtful go first."""
    finite = [doubt for doubt in doubts if doubt != inf]
    total = sum(finite)
    if not total:
        return list(doubts)
    shared = sum(reading.shared for reading in readings)
    scale = total / max(finite) / allowance
    found = []
    for reading, doubt in zip(readings, doubts, strict=True):
        credit = reading.shared if reading.new and _stands_alone(reading, doubt / total) else shared
        found.append(doubt * scale / sqrt(credit + _HEAD_START))
    return found


def _stands_alone(reading: Reading, share_of_doubt: float) -> bool:
    """Whether the statement looks so much like an invention that the length of the answer cannot excuse it."""
    new, size = len(reading.new), len(reading.terms)
    is_foreign = new == size > 1
    stands_out = share_of_doubt >= _NEARLY_ALL and (
        new * 2 >= size or (reading.restates(spare=2) and new_names(reading))
    )
    return bool(is_foreign or stands_out) and _GUESSES.isdisjoint(reading.words)


def verdicts(
    readings: Sequence[Reading], doubts: Sequence[float], context: Context, allowance: float
) -> tuple[Statement, ...]:
    """Marks each statement. A score under 0.5 is unsupported."""
    statements = []
    for reading, strain in zip(readings, strains(readings, doubts, allowance), strict=True):
        score = 1 / (1 + strain)
        evidence = document = None
        if reading.closest:
            evidence, document = context.texts[reading.closest[0]], context.documents[reading.closest[0]]
        statements.append(Statement(reading.text, score >= 0.5, evidence, document, int(score * 1000) / 1000))
    return tuple(statements)


class LexicalJudge:
    def __init__(self, refusals: tuple[str, ...] = ()) -> None:
        self._refusals = refusals

    def judge(self, claims: Sequence[Claim]) -> list[tuple[Statement, ...] | NoVerdict]:
        # Cutting all the texts first keeps the long patterns in the processor's cache.
        statements = [split_statements(it.text, self._refusals) if it.kind == "support" else [] for it in claims]
        return list(map(_mark, claims, statements))

    def close(self) -> None:
        """Nothing is held."""


def _mark(claim: Claim, statements: list[str]) -> tuple[Statement, ...]:
    if claim.kind != "support":
        return (grade(claim),)
    context, readings = read_statements(claim, statements)
    return verdicts(readings, [doubt_of(reading, context) for reading in readings], context, ALLOWANCE)


def open_judge(suite: Suite, folder: Path) -> LexicalJudge:
    return LexicalJudge(Grounding.of(suite).refusals)
