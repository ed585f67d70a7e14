"""A suite's numbers in words: each rate with its interval and its change, and how far to trust them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ragguard.checks.scoring import METRICS, RATES
from ragguard.core.drift import CITATION, DRIFT
from ragguard.core.metrics import COSTS, COUNTS, OWN_NAME, cost_moved
from ragguard.core.report import Bound, CaseResult, Ceiling, Floor, Report, Shift, SuiteReport
from ragguard.core.results import Tally, by_key
from ragguard.core.statistics import BASELINE_SAMPLES, SIGNIFICANCE, chance_of_drop
from ragguard.core.wording import counted, quote, quote_all
from ragguard.targets import TARGETS, target_type

SMALL_SUITE = 30

METRIC_NAMES = {name: rate.words for name, rate in RATES.items()} | COSTS
BY_TOPIC = ("pass_rate", "hit_rate", "grounded_rate", "mrr", "ndcg")
_PERCENTAGES = ("pass_rate", "sample_pass_rate", "hit_rate", "grounded_rate", "agreement", DRIFT, CITATION, "forbidden")
BOUND_TITLES = {Floor: "Below the minimum", Ceiling: "Above the maximum", Shift: "Worse overall"}


def metric_names(suite: SuiteReport) -> dict[str, str]:
    """The figures that the suite has, each with its name in words. A user's own check keeps its own."""
    own = [name for name in suite.metrics if name not in METRICS and re.fullmatch(OWN_NAME, name)]
    return {name: METRIC_NAMES.get(name, name) for name in (*METRIC_NAMES, *own) if name in suite.metrics}


def metric_value(name: str, value: float) -> str:
    if name in _PERCENTAGES:
        # One failure in ten thousand must not read as 100%.
        percent = min(max(value * 100, 0.1), 99.9) if 0 < value < 1 else value * 100
        return f"{percent:.1f}".removesuffix(".0") + "%"
    if name == "tokens_mean" or name in COUNTS:
        return f"{value:,.0f}"
    return f"{value * 1000:,.0f} ms" if name in COSTS else f"{value:.3f}"


def _shift(suite: SuiteReport, name: str) -> str:
    """The change from the base or the baseline, if there is something to compare with."""
    if name not in suite.before or name not in suite.metrics:
        return ""
    change = suite.metrics[name] - suite.before[name]
    if name in COSTS and change:
        moved = cost_moved(name, suite.before[name], suite.metrics[name])
        return f"{'+' if change > 0 else '-'}{metric_value(name, abs(change))}" if moved else "barely changed"
    if abs(change) < 0.0005:
        return "unchanged" if abs(change) < 1e-9 else "barely changed"
    return f"{change * 100:+.1f} points" if name in _PERCENTAGES else f"{change:+.3f}"


def columns(suite: SuiteReport, name: str) -> tuple[str, str, str]:
    """A figure's value, its 95% interval and its change. The last two may be empty."""
    ends = [metric_value(name, end) for end in suite.intervals.get(name, ())]
    return metric_value(name, suite.metrics[name]), "–".join(ends).replace("%–", "–"), _shift(suite, name)


def figure(suite: SuiteReport, name: str, *, in_full: bool = False) -> str:
    """Such as: hit rate 80% (-10.0 points). `in_full`, it has its 95% interval too."""
    value, span, moved = columns(suite, name)
    details = ([f"95% interval {span}"] if in_full and span else []) + ([moved] if moved.startswith(("+", "-")) else [])
    return f"{METRIC_NAMES.get(name, name)} {value}" + (f" ({', '.join(details)})" if details else "")


def main_metrics(suite: SuiteReport) -> list[str]:
    """The few that add something to the count of passes. A cost is news only when it has risen."""
    metrics = suite.metrics
    rates = ("hit_rate", "grounded_rate", "faithfulness", "agreement", "similarity", "mrr", "ndcg")
    names = [name for name in rates if name in metrics]
    if "sample_pass_rate" in metrics:  # the other rates are of one sample each, and would only blur it
        names = [] if metrics["sample_pass_rate"] == metrics.get("pass_rate") else ["sample_pass_rate"]
    names += [name for name in metric_names(suite) if name not in METRICS]
    return names + [name for name in COSTS if _shift(suite, name).startswith("+")]


def target_name(suite: SuiteReport) -> str:
    if suite.target == "documents":
        return suite.target
    if suite.target in ("traces", "recorded"):
        return "recorded traces"
    if suite.target not in TARGETS:
        return quote(suite.target)
    return f"your app, by {suite.target}" if is_live(suite) else f"built-in {suite.target} retriever"


def is_live(suite: SuiteReport) -> bool:
    return suite.target in TARGETS and target_type(suite.target).live


def tally(*suites: SuiteReport) -> str:
    """Such as: 42 of 45 pass, 2 known failures, 1 draft, 51 calls."""
    cases = [case for suite in suites for case in suite.cases]
    others = [case for case in cases if case.status != "pass"]
    failed = [case for case in others if case.status == "fail"]
    steady = [case for case in failed if not (case.rounds and case.flaky)]
    skipped, drafts = sum(case.status == "skipped" for case in others), sum(case.draft for case in others)
    counts = (
        (sum(case.change in ("same", "improved") for case in steady), "known failure", ""),
        (len(failed) - len(steady), "flaky", "flaky"),
        (drafts, "draft", ""),
        (skipped - drafts, "with nothing to check", "with nothing to check"),
        (sum(suite.calls or 0 for suite in suites), "call", ""),
    )
    passed = f"{len(cases) - len(others):,} of {len(cases) - skipped:,} pass" if cases else "no cases to ask"
    return ", ".join([passed, *(counted(*count) for count in counts if count[0] > 0)])


def unasked(report: Report) -> str:
    """Which suites were not asked, and why."""
    names = by_key((suite.skipped, name) for name, suite in report.suites.items() if suite.skipped)
    return "; ".join(
        f"{quote_all(some, 3)} {'was' if len(some) == 1 else 'were'} not asked, as {why}"
        for why, some in list(names.items())[:3]
    )


def other_edits(report: Report) -> str:
    """Such as: 3 pages moved, 1 sentence reworded. Suites that share a corpus count the same edits."""
    nouns = {"moved": "page", "reworded": "sentence", "added": "sentence"}
    counts = {kind: max((it.other_edits.get(kind, 0) for it in report.suites.values()), default=0) for kind in nouns}
    return ", ".join(f"{counted(count, nouns[kind])} {kind}" for kind, count in counts.items() if count > 0)


def may_be_worse(case: CaseResult) -> bool:
    """Whether a suspect that was cleared still passed so much less often that a reader should know."""
    old, now = case.samples_before, case.samples
    return bool(old and now and chance_of_drop(old.asked, old.passed, now.asked, now.passed) < SIGNIFICANCE)


def cases_behind(bound: Bound, suite: SuiteReport) -> list[CaseResult]:
    """The cases that pull a figure past its limit, the worst first."""
    if isinstance(bound, Shift):
        return [case for case in suite.cases if case.flaky]
    values = [(it, case) for case in suite.cases if (it := _own_figure(case, bound.metric)) is not None]
    if isinstance(bound, Ceiling):
        return [case for it, case in sorted(values, key=lambda pair: -pair[0]) if it > bound.maximum]
    return [case for it, case in sorted(values, key=lambda pair: pair[0]) if it < bound.minimum]


def _own_figure(case: CaseResult, metric: str) -> float | None:
    if mark := (case.scores or {}).get(metric):
        return mark.passed if mark.value is None else mark.value
    if case.ranking and metric in case.ranking.__struct_fields__:
        return float(getattr(case.ranking, metric))
    passed = {"pass": True, "fail": False}.get(case.status)
    figures = {
        "pass_rate": passed,
        "sample_pass_rate": case.samples.share if case.samples else passed,
        "hit_rate": case.outcome == "hit" if case.outcome else None,
        "grounded_rate": case.grounded,
        "faithfulness": case.faithfulness,
        "agreement": None if case.label is None else passed,
        "latency_median": case.seconds,
        "latency_p95": case.seconds,
        "first_token_p95": case.first_token,
        "tokens_mean": case.tokens,
    }
    return figures.get(metric)


def held_before(bound: Bound, suite: SuiteReport) -> bool:
    """Whether the earlier figure was within this limit, so that what has broken since is the whole reason."""
    if isinstance(bound, Shift) or (earlier := suite.before.get(bound.metric)) is None:
        return False
    return earlier >= bound.minimum if isinstance(bound, Floor) else earlier <= bound.maximum


def bound_name(bound: Floor | Ceiling) -> str:
    """Such as: minimum of 0.8."""
    return f"minimum of {bound.minimum:g}" if isinstance(bound, Floor) else f"maximum of {bound.maximum:g}"


def missed_bound(bound: Bound) -> str:
    if isinstance(bound, Shift):
        passed = f"{counted(bound.value, 'case')} passed at the first try, where about {bound.usual:,.0f} used to"
        return f"{passed}, which is too few to be chance. No single case is to blame; look at what changed for all"
    name = bound.metric if bound.metric in METRICS else quote(bound.metric)
    side, limit = ("below", bound.minimum) if isinstance(bound, Floor) else ("above", bound.maximum)
    if bound.value is None:
        return f"there is no {name} to hold to its {bound_name(bound)}"
    shown = f"{bound.value:.4g}" if f"{bound.value:.4g}" != f"{limit:.4g}" else repr(bound.value)
    return f"{name} is {shown}, {side} its {bound_name(bound)}"


def caveats(suite: SuiteReport) -> Iterator[str]:
    """How far to trust the figures. None of this decides anything."""
    if test := suite.paired_test:
        reading = "is unlikely to be chance" if test.p_value < SIGNIFICANCE else "could be chance"
        p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
        if is_live(suite) or suite.gate.fail_on == "significant":  # else it would read as leave to ignore a cause
            yield f"{test.worse:,} worse and {test.better:,} better: the overall shift {reading} ({p_value})."
    if 0 < suite.metrics.get("cases", 0) < SMALL_SUITE:
        yield "This is a very small suite, so its figures are rough."
    if pinned := sum(case.pinned for case in suite.cases):
        yield f"{counted(pinned, 'case is', 'cases are')} only pinned: ragguard review asks if the answers are right."


def notes(suite: SuiteReport) -> list[str]:
    """The suite's own, after how much it can catch if that is less than all: it is never silently unable to fail."""
    sampled = [case for case in suite.cases if case.rounds and case.status != "error"] if suite.baseline else []
    recorded = {case.id: case.samples_before for case in sampled if case.samples_before}
    unsteady = [case.id for case in sampled if case.unsteady]
    power = list(power_notes(recorded, unsteady, len(sampled), named=3))
    return [*(power if unsteady or len(power) > 1 else ()), *suite.notes]


def power_notes(recorded: Mapping[str, Tally], unsteady: list[str], total: int, named: int = 10) -> Iterator[str]:
    """`recorded` has the baseline's counts by the case's id, and `unsteady` those that pass too seldom to guard."""
    failing = sum(not counts.passed for counts in recorded.values())
    steady = len(recorded) - failing - len(unsteady)
    rest = [f"{counted(len(unsteady), 'is', 'are')} too unsteady ({quote_all(unsteady, named)})"] if unsteady else []
    rest += [f"{counted(failing, 'never passes', 'never pass')}"] if failing else []
    rest += [f"{counted(total - len(recorded), 'is', 'are')} not in the baseline"] if total > len(recorded) else []
    others = f"; {', '.join(rest)}" if rest else ""
    yield f"{steady:,} of {counted(total, 'case')} {'is' if steady == 1 else 'are'} steady enough to guard{others}."
    if not steady and recorded:
        yield "So a broken case would go unnoticed. Make the cases or the app steadier, and accept again."
    if few := sum(counts.asked < BASELINE_SAMPLES for counts in recorded.values()):
        yield (
            f"The baseline has too few samples of {counted(few, 'case')}, so a lucky pass there can fail this run. "
            f"ragguard accept takes {BASELINE_SAMPLES}, which keeps false alarms within gate.false_alarms."
        )
