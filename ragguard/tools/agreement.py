"""How the checks agree with labelled traces, and whether another setting would agree better.

The positive class is "ungrounded", since that is what a check looks for.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ragguard.checks.documents import Cut
from ragguard.checks.faithfulness import Faithfulness, judging
from ragguard.checks.grounding import Grounding
from ragguard.checks.scoring import Scorer
from ragguard.core.ids import digest
from ragguard.core.report import CaseResult
from ragguard.core.rows import Case
from ragguard.core.rules import EXPECTATION_RULES
from ragguard.core.settings import Suite
from ragguard.core.statistics import wilson_interval
from ragguard.core.words import fold

Row = TypeVar("Row")
Choice = TypeVar("Choice")

FOLDS = 5
LEAST_GAIN = 0.01
LEAST_OF_EACH_LABEL = FOLDS
_THRESHOLDS = [hundredths / 100 for hundredths in range(1, 101)]


class Confusion(Struct, frozen=True):
    caught: int = 0  # labelled ungrounded, and flagged
    missed: int = 0
    false_alarms: int = 0  # labelled grounded, but flagged
    cleared: int = 0

    @classmethod
    def of(cls, counts: Counter[tuple[bool, bool]]) -> Confusion:
        """From counts by label and by whether the checks passed the answer."""
        return cls(counts[False, False], counts[False, True], counts[True, False], counts[True, True])

    @property
    def ungrounded(self) -> int:
        return self.caught + self.missed

    @property
    def grounded(self) -> int:
        return self.false_alarms + self.cleared

    @property
    def balanced_accuracy(self) -> float | None:
        # One division, so that equal accuracies are equal floats.
        return _ratio(self.caught * self.grounded + self.cleared * self.ungrounded, 2 * self.grounded * self.ungrounded)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the balanced accuracy: each label's Wilson interval, joined by Newcombe's method."""
        centre = self.balanced_accuracy
        if centre is None:
            return None
        below, above = [], []
        for right, total in ((self.caught, self.ungrounded), (self.cleared, self.grounded)):
            low, high = wilson_interval(right, total)
            below.append(right / total - low)
            above.append(high - right / total)
        return centre - math.hypot(*below) / 2, centre + math.hypot(*above) / 2


def assign_folds(questions: Sequence[str]) -> list[int]:
    """A fold for each row, whatever their order. Rows that share a question share a fold, so none leaks."""
    keys = [digest(fold(question), 16) for question in questions]
    if len(set(keys)) < FOLDS:
        return [position % FOLDS for position in range(len(keys))]
    folds = {key: position % FOLDS for position, key in enumerate(sorted(set(keys)))}
    return [folds[key] for key in keys]


def held_out(rows: Sequence[Row], questions: Sequence[str], choose: Callable[[list[Row]], Choice]) -> list[Choice]:
    """For each row, what `choose` makes of the rows in the other folds."""
    placed = list(zip(rows, assign_folds(questions), strict=True))
    chosen = [choose([row for row, part in placed if part != left_out]) for left_out in range(FOLDS)]
    return [chosen[part] for _, part in placed]


def mean_and_error(*strata: Sequence[int]) -> tuple[float, float]:
    """The mean of the strata's means, and its standard error."""
    means = [sum(values) / len(values) for values in strata]
    variances = [
        math.fsum((value - mean) ** 2 for value in values) / (len(values) * max(1, len(values) - 1))
        for values, mean in zip(strata, means, strict=True)
    ]
    return math.fsum(means) / len(strata), math.sqrt(math.fsum(variances)) / len(strata)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


class RuleCount(Struct):
    caught: int
    false_alarms: int


class Disagreement(Struct):
    file: str | None
    line: int | None
    label: bool
    rules: list[str]


class Suggestion(Struct):
    settings: dict[str, str | float]  # by dotted manifest key
    balanced_accuracy: float | None  # on all the labels, which flatters it
    gain: float  # on held-out folds


class Agreement(Struct):
    """A figure whose denominator is zero is None."""

    n: int
    accuracy: float | None
    balanced_accuracy: float | None
    interval: tuple[float, float] | None
    precision: float | None
    recall: float | None
    kappa: float | None  # Cohen's
    confusion: Confusion
    rules: dict[str, RuleCount] = {}
    disagreements: list[Disagreement] = []
    best_threshold: float | None = None
    suggestion: Suggestion | None = None

    @classmethod
    def of(cls, matrix: Confusion) -> Agreement:
        flagged, passed = matrix.caught + matrix.false_alarms, matrix.missed + matrix.cleared
        beyond_chance = 2 * (matrix.caught * matrix.cleared - matrix.missed * matrix.false_alarms)
        return cls(
            n=flagged + passed,
            accuracy=_ratio(matrix.caught + matrix.cleared, flagged + passed),
            balanced_accuracy=matrix.balanced_accuracy,
            interval=matrix.interval,
            precision=_ratio(matrix.caught, flagged),
            recall=_ratio(matrix.caught, matrix.ungrounded),
            kappa=_ratio(beyond_chance, flagged * matrix.grounded + passed * matrix.ungrounded),
            confusion=matrix,
        )


class _Setting(NamedTuple):
    grounding: Grounding
    threshold: float

    def changes(self, old: _Setting) -> dict[str, str | float]:
        pairs: dict[str, tuple[str | float, str | float]] = {
            "grounding.rules": (old.grounding.rules, self.grounding.rules),
            "grounding.citations": (old.grounding.citations, self.grounding.citations),
            "faithfulness.threshold": (old.threshold, self.threshold),
        }
        return {key: after for key, (before, after) in pairs.items() if before != after}


class _Row(NamedTuple):
    label: bool
    faithfulness: float | None
    passed_by: frozenset[Grounding]

    def passes(self, setting: _Setting) -> bool:
        faithful = self.faithfulness is None or self.faithfulness >= setting.threshold
        return faithful and setting.grounding in self.passed_by


def measure_agreement(suite: Suite, scorer: Scorer, scored: Sequence[tuple[Case, CaseResult]]) -> Agreement:
    """`scored` holds the labelled traces, each with the result that `check` gives it."""
    results = [result for _, result in scored]
    matrix = Confusion.of(Counter((bool(result.label), result.label == _agrees(result)) for result in results))
    agreement = Agreement.of(matrix)
    flags = Counter((rule, result.label) for result in results for rule in _rules(result))
    for rule in sorted({rule for rule, _ in flags}, key=lambda rule: (-flags[rule, True], rule)):
        agreement.rules[rule] = RuleCount(caught=flags[rule, False], false_alarms=flags[rule, True])
    for result in filterfalse(_agrees, results):
        agreement.disagreements.append(Disagreement(result.file, result.line, bool(result.label), _rules(result)))
    if matrix.balanced_accuracy is not None:
        rows, settings = _rows(suite, scorer, scored), _settings(suite)
        if Faithfulness.of(suite):
            same_rules = [setting for setting in settings if setting.grounding == Grounding.of(suite)]
            agreement.best_threshold = _best(same_rules, rows).threshold
        if min(matrix.grounded, matrix.ungrounded) >= LEAST_OF_EACH_LABEL:
            agreement.suggestion = _suggest(settings, rows, [case.question for case, _ in scored])
    return agreement


def _agrees(result: CaseResult) -> bool:
    return "label-mismatch" not in result.faults


def _rules(result: CaseResult) -> list[str]:
    """The rules by which the checks flagged the answer."""
    return sorted({reason.rule for reason in result.reasons} - EXPECTATION_RULES - {"label-mismatch"})


def _groundings(suite: Suite) -> list[Grounding]:
    """The suite's own first."""
    own = Grounding.of(suite)
    others = [
        replace(own, rules=rules, citations=citations)
        for rules in ("strict", "basic")
        for citations in ("required", "optional")
    ]
    return list(dict.fromkeys([own, *others, *([replace(own, rules="none")] if Faithfulness.of(suite) else [])]))


def _settings(suite: Suite) -> list[_Setting]:
    """Every setting to try. The present one comes first, then those that change least, to win any tie."""
    others = sorted(_THRESHOLDS, key=lambda other: (round(other * 100) % 5 != 0, abs(other - judging(suite).threshold)))
    thresholds = dict.fromkeys([judging(suite).threshold, *(others if Faithfulness.of(suite) else ())])
    settings = [_Setting(grounding, value) for grounding in _groundings(suite) for value in thresholds]
    return sorted(settings, key=lambda setting: len(setting.changes(settings[0])))


def _rows(suite: Suite, scorer: Scorer, scored: Sequence[tuple[Case, CaseResult]]) -> list[_Row]:
    """The judge's scores are reused, so trying other settings costs no call to a model."""
    traces = [replace(case, expect=None, label=None) for case, _ in scored]
    passes: dict[Grounding, list[bool]] = {}
    for grounding in _groundings(suite):
        rules_alone = scorer.only("answer", "grounding", suite=replace(suite, sections={Grounding.key: grounding}))
        passes[grounding] = [not sample.reasons for sample in rules_alone.score(traces, Cut())]
    return [
        _Row(bool(result.label), result.faithfulness, frozenset(it for it in passes if passes[it][at]))
        for at, (_, result) in enumerate(scored)
    ]


def _balanced_accuracy(setting: _Setting, rows: Mapping[_Row, int]) -> float | None:
    counts: Counter[tuple[bool, bool]] = Counter()
    for row, count in rows.items():
        counts[row.label, row.passes(setting)] += count
    return Confusion.of(counts).balanced_accuracy


def _best(settings: Sequence[_Setting], rows: Iterable[_Row]) -> _Setting:
    counts = Counter(rows)
    return max(settings, key=lambda setting: _balanced_accuracy(setting, counts) or 0)


def _suggest(settings: Sequence[_Setting], rows: Sequence[_Row], questions: Sequence[str]) -> Suggestion | None:
    """The best setting, if choosing one on the other folds beats the present one by more than chance."""
    present, best = settings[0], _best(settings, rows)
    gains: dict[bool, list[int]] = {True: [], False: []}
    for row, chosen in zip(rows, held_out(rows, questions, lambda others: _best(settings, others)), strict=True):
        gains[row.label].append((row.passes(chosen) == row.label) - (row.passes(present) == row.label))
    gain, error = mean_and_error(*gains.values())
    if best == present or gain < max(LEAST_GAIN, error):
        return None
    return Suggestion(best.changes(present), _balanced_accuracy(best, Counter(rows)), gain)
