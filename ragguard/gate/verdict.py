"""From a suite's rows to its figures, floors, ceilings and the verdict. Every command that gives one ends here.

Errors and drafts are in no figure, and a figure with nothing to average is absent.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from operator import attrgetter, itemgetter

from msgspec import structs

from ragguard.core.errors import Problem
from ragguard.core.report import CaseResult, Ceiling, Floor, Metrics, PairedTest, SampleView, SuiteReport, Verdict
from ragguard.core.results import Cause, Ranking, Record, Run, grouped
from ragguard.core.statistics import SIGNIFICANCE, paired_p_value, wilson_interval
from ragguard.core.wording import quote
from ragguard.gate.diff import BETTER, SuiteDiff
from ragguard.gate.noise import rounds_for_bounds, shift_of
from ragguard.gate.rows import row_of, rows_of

_ROUNDING = 1e-12  # a mean of exactly 0.8 must meet a floor of 0.8
_TALLIED = attrgetter("status", "outcome", "grounded", "checks", "faults")


def suite_report(
    run: Run, diff: SuiteDiff, causes: Mapping[str, Cause] | None = None, *, partial: bool = False
) -> SuiteReport:
    suite, causes = run.suite, causes or {}
    report = SuiteReport(
        target=suite.kind,
        before=_metrics_before(diff.before) if diff.before else {},
        gate=suite.gate,
        baseline=suite.baseline,
        redact=suite.redact,
        removed=diff.removed,
        cases=rows_of(run, diff, causes),
    )
    return concluded(report, suite.lines, partial=partial)


def _metrics_before(run: Run) -> Metrics:
    lines = list(filter(None, map(attrgetter("recorded"), run.results.values())))
    sampled = {"sample_pass_rate": sample_pass_rate(lines)} if any(map(attrgetter("samples"), lines)) else {}
    if run.suite.lines or len(lines) < len(run.results):
        rows = list(map(row_of, run.results.values()))
        # A line does not tell what a later check scored.
        return measure([structs.replace(row, scores=None) for row in rows] if lines else rows) | sampled
    return {name: good / total for name, (good, total) in count_rates(lines).items()} | sampled  # rates alone


def concluded(suite: SuiteReport, lines: Mapping[str, int], *, partial: bool = False) -> SuiteReport:
    """With its figures, and with what blocks. If it is `partial`, whatever concerns all its cases waits for `merge`."""
    counts = count_rates(suite.cases)
    metrics = measure(suite.cases, counts)
    changed = {at: case for at, case in enumerate(suite.cases) if case.change != "same" and not case.quarantine}
    changes = Counter(map(attrgetter("change"), changed.values()))
    worse, better = changes["regressed"], changes["fixed"] + changes["improved"]
    p_value = paired_p_value(worse, better)
    significant = not partial and worse > better and p_value < SIGNIFICANCE
    cases, confirms = list(suite.cases), suite.gate.fail_on == "confirmed"
    for at, case in changed.items():
        cases[at] = structs.replace(case, blocks=_blocks(case, suite, significant))
    topics = grouped(filter(attrgetter("topic"), suite.cases), attrgetter("topic"))
    readings = [] if partial or not (suite.gate.min or suite.gate.max) else _readings(suite, metrics)
    floors, ceilings = [], []
    for metric, least in suite.gate.min.items():
        value = max((reading[metric] for reading in readings if metric in reading), default=None)
        held = partial or (value is not None and value >= least - _ROUNDING)
        floors.append(Floor(metric, least, value, held, lines.get(f"gate.min.{metric}", 0)))
    for metric, most in suite.gate.max.items():
        value = min((reading[metric] for reading in readings if metric in reading), default=None)
        held = partial or (value is not None and value <= most + _ROUNDING)
        ceilings.append(Ceiling(metric, most, value, held, lines.get(f"gate.max.{metric}", 0)))
    return structs.replace(
        suite,
        metrics=metrics,
        intervals={name: wilson_interval(*count) for name, count in counts.items()},
        topics={topic: measure(topics[topic]) for topic in sorted(topics)},
        paired_test=PairedTest(worse, better, p_value) if (worse or better) and not confirms else None,
        floors=floors,
        ceilings=ceilings,
        shift=shift_of(cases, suite.gate, lines.get("gate.fail_on", 0)) if confirms and not partial else None,
        cases=cases,
    )


def _blocks(case: CaseResult, suite: SuiteReport, significant: bool) -> bool:
    if case.change == "regressed":
        return suite.gate.fail_on != "significant" or significant
    if case.change == "new":
        return case.status == "fail"
    return case.unrecorded and case.change in BETTER and suite.gate.unrecorded == "fail"


def _readings(suite: SuiteReport, metrics: Metrics) -> list[Metrics]:
    """A bound is held to the best of these, since no quarantined case or unlucky round may fail the gate."""
    trusted = [case for case in suite.cases if not case.quarantine]
    rounds = min(max((case.rounds or 0 for case in suite.cases), default=0), rounds_for_bounds(suite.gate))
    groups = [suite.cases, trusted] if len(trusted) < len(suite.cases) else [suite.cases]
    if not rounds:
        return [metrics, *map(_measure_round, groups[1:])]
    return [_measure_round([_in_round(case, at) for case in cases]) for cases in groups for at in range(rounds)]


def _in_round(case: CaseResult, at: int) -> CaseResult | SampleView:
    """A shard that stopped asking, since it held its floors, lends its last round to the later ones."""
    return case.attempts[min(at, case.rounds - 1, len(case.attempts) - 1)] if case.rounds and case.attempts else case


def _measure_round(rows: Sequence[CaseResult | SampleView]) -> Metrics:
    metrics = measure(rows)
    return {"sample_pass_rate": metrics["pass_rate"], **metrics} if "pass_rate" in metrics else metrics


def absences(name: str, suite: SuiteReport, file: str, line: int) -> Iterator[Problem]:
    """Where a whole suite, or a bound, had nothing to look at, and nothing else in the report explains why."""
    if suite.skipped or any(case.status == "error" or case.blocks for case in suite.cases):
        return
    if not suite.metrics["cases"] and (suite.cases or suite.gate.lost_content != "fail"):  # else it guards documents
        if any(case.draft for case in suite.cases):
            message, remedy = "holds only drafts", "give a case an expectation and remove its draft mark"
        else:
            message = "has nothing to check"
            remedy = "give its traces expectations, or an answer and what was retrieved for it, with grounding on"
        yield Problem(file, line, f"suite {quote(name)} {message}", remedy, "empty-suite")
        return
    for bound in (bound for bound in suite.bounds if bound.value is None):
        limit = "minimum" if isinstance(bound, Floor) else "maximum"
        message = f"suite {quote(name)} sets a {limit} for {bound.metric}, but has no such figure"
        yield Problem(file, bound.line, message, f"use one that it has: {', '.join(suite.metrics)}", "absent-metric")


def verdict_of(suites: Iterable[SuiteReport]) -> Verdict:
    verdict: Verdict = "pass"
    for suite in suites:
        if any(case.status == "error" and not case.quarantine for case in suite.cases):
            return "error"
        blocked = any(map(attrgetter("blocks"), chain(suite.cases, suite.edits)))
        if blocked or suite.reasons or not all(bound.held for bound in suite.bounds):
            verdict = "fail"
    return verdict


def count_rates(results: Collection[Record | CaseResult | SampleView]) -> dict[str, tuple[int, int]]:
    """For each rate, its successes and its total."""
    rates = {name: Counter[bool]() for name in ("pass_rate", "hit_rate", "grounded_rate", "agreement")}
    grounded_with_label = Counter[bool]()
    for (status, outcome, grounded, checks, faults), count in Counter(map(_TALLIED, results)).items():
        if status not in ("pass", "fail"):
            continue
        rates["pass_rate"][status == "pass"] += count
        if outcome:
            rates["hit_rate"][outcome == "hit"] += count
        if "label" in checks:
            rates["agreement"]["label-mismatch" not in faults] += count
        if grounded is not None:
            (grounded_with_label if "label" in checks else rates["grounded_rate"])[grounded] += count
    # Labelled traces are picked to test the checker, so they would skew a figure about the app.
    rates["grounded_rate"] = rates["grounded_rate"] or grounded_with_label
    return {name: (counts[True], counts.total()) for name, counts in rates.items() if counts}


def measure(results: Sequence[CaseResult | SampleView], counts: dict[str, tuple[int, int]] | None = None) -> Metrics:
    """Every figure that applies to `results`. Pass `counts` where `count_rates` has already run."""
    counts = count_rates(results) if counts is None else counts
    metrics: Metrics = {
        "cases": counts.get("pass_rate", (0, 0))[1],
        **{name: good / total for name, (good, total) in counts.items()},
    }
    if "hit_rate" in counts:
        outcomes = Counter(map(attrgetter("outcome"), results))
        metrics |= {outcome: outcomes[outcome] for outcome in ("hit", "wrong", "no_answer")}
    if rankings := Counter(filter(None, map(attrgetter("ranking"), results))):  # of which few are distinct
        for name in Ranking.__struct_fields__:
            values = map(repeat, map(attrgetter(name), rankings), rankings.values())
            metrics[name] = math.fsum(chain.from_iterable(values)) / rankings.total()
    if judged := [result for result in results if result.faithfulness is not None]:
        unlabelled = [result for result in judged if "label" not in result.checks]
        metrics["faithfulness"] = _mean(list(map(attrgetter("faithfulness"), unlabelled or judged)))
    if seconds := sorted(result.seconds for result in results if result.seconds is not None):
        metrics |= {"latency_median": _percentile(seconds, 0.5), "latency_p95": _percentile(seconds, 0.95)}
        if firsts := sorted(result.first_token for result in results if result.first_token is not None):
            metrics["first_token_p95"] = _percentile(firsts, 0.95)
    if tokens := list(filter(None, map(attrgetter("tokens"), results))):
        metrics["tokens_mean"] = _mean(tokens)
    if metrics["cases"] and any(map(getattr, results, repeat("samples"), repeat(None))):
        metrics["sample_pass_rate"] = sample_pass_rate([it for it in results if it.status in ("pass", "fail")])
    scores = (item for own in filter(None, map(attrgetter("scores"), results)) for item in own.items())
    for name, marks in grouped(scores, itemgetter(0)).items():
        metrics[name] = _mean([mark.passed if mark.value is None else mark.value for _, mark in marks])
    return metrics


def sample_pass_rate(results: Collection[Record | CaseResult | SampleView]) -> float:
    """Each case counts once, however often it was asked."""
    tallies = ((getattr(result, "samples", None), result.status == "pass") for result in results)
    return _mean([tally.passed / tally.asked if tally else passed for tally, passed in tallies])


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)  # an exact sum, so the order of rows cannot move the last digit


def _percentile(ordered: Sequence[float], share: float) -> float:
    at = share * (len(ordered) - 1)
    low, high = ordered[math.floor(at)], ordered[math.ceil(at)]
    return low + (high - low) * (at % 1)
