"""A suite's numbers in words: each rate with its interval and its change, and how far to trust them."""

from __future__ import annotations

from collections import Counter
from operator import attrgetter

from ragguard.compare.statistics import SIGNIFICANCE
from ragguard.core.report import Floor, SuiteReport
from ragguard.core.settings import BUILT_IN_TARGETS, LIVE_TARGETS
from ragguard.core.wording import counted, quote

SMALL_SUITE = 30

METRIC_NAMES = {
    "pass_rate": "pass rate",
    "hit_rate": "hit rate",
    "grounded_rate": "grounded",
    "faithfulness": "faithfulness",
    "agreement": "agreement with labels",
    "mrr": "MRR",
    "ndcg": "nDCG",
    "recall": "recall",
    "precision": "precision",
    "map": "MAP",
    "latency_median": "median latency",
    "latency_p95": "95th percentile latency",
}
_RATES = ("pass_rate", "hit_rate", "grounded_rate", "agreement")
_COUNTS = ("cases", "hit", "wrong", "no_answer")


def metric_value(name: str, value: float) -> str:
    if name in _RATES:
        # One failure in ten thousand must not read as 100%.
        percent = min(max(value * 100, 0.1), 99.9) if 0 < value < 1 else value * 100
        return f"{percent:.1f}".removesuffix(".0") + "%"
    if name.startswith("latency"):
        return f"{value * 1000:,.0f} ms"
    return f"{value:,.0f}" if name in _COUNTS else f"{value:.3f}"


def interval(suite: SuiteReport, name: str) -> str | None:
    if name not in suite.intervals:
        return None
    low, high = (metric_value(name, bound) for bound in suite.intervals[name])
    return f"{low.removesuffix('%')}–{high}"


def shift(suite: SuiteReport, name: str) -> str | None:
    """The change from the base or the baseline, or None where there is nothing to compare with."""
    if name not in suite.before or name not in suite.metrics:
        return None
    change = suite.metrics[name] - suite.before[name]
    if abs(change) < 0.0005:
        return "unchanged" if abs(change) < 1e-9 else "barely changed"
    return f"{change * 100:+.1f} points" if name in _RATES else f"{change:+.3f}"


def figure(suite: SuiteReport, name: str) -> str:
    """Such as: hit rate 80% (95% interval 49–94.3%, -10.0 points)."""
    span, moved = interval(suite, name), shift(suite, name)
    details = ([f"95% interval {span}"] if span else []) + ([moved] if moved and moved[0] in "+-" else [])
    value = metric_value(name, suite.metrics[name])
    return f"{METRIC_NAMES[name]} {value}" + (f" ({', '.join(details)})" if details else "")


def main_metrics(suite: SuiteReport) -> list[str]:
    """The few that belong in a one-line summary."""
    names = [name for name in ("hit_rate", "grounded_rate", "faithfulness", "agreement") if name in suite.metrics]
    return names + [name for name in ("mrr", "ndcg", "latency_median", "latency_p95") if name in suite.metrics]


def target_name(suite: SuiteReport) -> str:
    if suite.target in BUILT_IN_TARGETS:
        return f"built-in {suite.target} retriever"
    known = {"traces": "recorded traces", "recorded": "recorded traces"}
    known |= {name: f"your app, by {name}" for name in LIVE_TARGETS}
    return known.get(suite.target) or quote(suite.target)


def tally(suite: SuiteReport) -> str:
    """Such as: 42 of 45 pass, 2 known failures, 1 draft."""
    statuses = Counter(map(attrgetter("status"), suite.cases))
    others = [case for case in suite.cases if case.status != "pass"]
    known = sum(case.status == "fail" and case.change in ("same", "improved") for case in others)
    drafts = sum(case.draft for case in others)
    parts = [f"{statuses['pass']:,} of {len(suite.cases) - statuses['skipped']:,} pass"]
    parts += [counted(known, "known failure")] if known else []
    parts += [counted(drafts, "draft")] if drafts else []
    unchecked = statuses["skipped"] - drafts
    return ", ".join(parts + ([f"{unchecked:,} with nothing to check"] if unchecked > 0 else []))


def missed_floor(floor: Floor) -> str:
    name = floor.metric if floor.metric in METRIC_NAMES or floor.metric in _COUNTS else quote(floor.metric)
    if floor.value is None:
        return f"there is no {name} to hold to its floor of {floor.minimum:g}"
    shown = f"{floor.value:.4g}" if f"{floor.value:.4g}" != f"{floor.minimum:.4g}" else repr(floor.value)
    return f"{name} is {shown}, below its floor of {floor.minimum:g}"


def size_caveat(suite: SuiteReport) -> str | None:
    cases = suite.metrics.get("cases", 0)
    return "a very small suite: it shows where to look, not how good the app is" if 0 < cases < SMALL_SUITE else None


def is_noisy(suite: SuiteReport) -> bool:
    """Whether chance is worth a reader's thought. Beside a proven cause, it would read as leave to ignore it."""
    return suite.target in LIVE_TARGETS or suite.gate.fail_on == "significant"


def chance(suite: SuiteReport) -> str | None:
    test = suite.paired_test
    if test is None:
        return None
    reading = "is unlikely to be chance" if test.p_value < SIGNIFICANCE else "could be chance"
    p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
    return f"{test.worse:,} worse and {test.better:,} better: the overall shift {reading} ({p_value})"
