"""From compared cases to figures, floors and the verdict. `check` and `merge` both end here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter

from ragguard.compare.metrics import count_rates, measure, measure_topics
from ragguard.compare.statistics import SIGNIFICANCE, paired_p_value, wilson_interval
from ragguard.core.errors import Problem
from ragguard.core.report import Floor, PairedTest, SuiteReport, Verdict
from ragguard.core.wording import quote

_ROUNDING = 1e-12  # a mean of exactly 0.8 must meet a floor of 0.8


def conclude(suite: SuiteReport, floor_lines: Mapping[str, int], *, partial: bool = False) -> None:
    """Fill in a suite's figures and what blocks. Floors and significance wait for `merge` if it is `partial`."""
    counts = count_rates(suite.cases)
    suite.metrics = measure(suite.cases, counts)
    suite.intervals = {name: wilson_interval(*count) for name, count in counts.items()}
    suite.topics = measure_topics(suite.cases)
    suite.floors = list(_floors(suite, floor_lines, partial))
    changed = [case for case in suite.cases if case.change != "same" and not case.quarantine]
    changes = Counter(map(attrgetter("change"), changed))
    worse, better = changes["regressed"], changes["fixed"] + changes["improved"]
    p_value = paired_p_value(worse, better)
    suite.paired_test = PairedTest(worse, better, p_value) if worse or better else None
    significant = not partial and worse > better and p_value < SIGNIFICANCE
    for case in changed:
        if case.change == "regressed":
            case.blocks = suite.gate.fail_on == "any" or significant
        elif case.change == "new":
            case.blocks = case.status == "fail"
        else:
            case.blocks = case.unrecorded and case.change in ("fixed", "improved") and suite.gate.unrecorded == "fail"


def _floors(suite: SuiteReport, lines: Mapping[str, int], partial: bool) -> Iterator[Floor]:
    if not suite.gate.min:
        return
    trusted = [case for case in suite.cases if not case.quarantine]
    readings = [suite.metrics] if len(trusted) == len(suite.cases) else [suite.metrics, measure(trusted)]
    for metric, minimum in suite.gate.min.items():
        # The better reading, since a quarantined case must never be what fails the gate.
        value = max((reading[metric] for reading in readings if metric in reading), default=None)
        held = partial or (value is not None and value >= minimum - _ROUNDING)
        yield Floor(metric, minimum, None if partial else value, held, lines.get(metric, 0))


def absences(name: str, suite: SuiteReport, file: str, line: int) -> Iterator[Problem]:
    """Where a whole suite, or a floor, had nothing to look at, and nothing else in the report explains why."""
    if suite.skipped or any(case.status == "error" or case.blocks for case in suite.cases):
        return
    if not suite.metrics["cases"]:
        if any(case.draft for case in suite.cases):
            message, remedy = "holds only drafts", "give a case an expectation and remove its draft mark"
        else:
            message, remedy = "has nothing to check", "give its traces expectations, or answers with grounding on"
        yield Problem(file, line, f"suite {quote(name)} {message}", remedy, "empty-suite")
        return
    for floor in (floor for floor in suite.floors if floor.value is None):
        message = f"suite {quote(name)} has no {floor.metric} to hold to its floor"
        yield Problem(file, floor.line, message, f"use one that it has: {', '.join(suite.metrics)}", "absent-metric")


def verdict_of(suites: Iterable[SuiteReport]) -> Verdict:
    verdict: Verdict = "pass"
    for suite in suites:
        if any(case.status == "error" and not case.quarantine for case in suite.cases):
            return "error"
        if any(map(attrgetter("blocks"), suite.cases)) or not all(floor.held for floor in suite.floors):
            verdict = "fail"
    return verdict
