"""`calibrate`: agreement with labels, and the hits, wrong answers and silences across every `min_score`."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ragguard.checks.documents import Cut, apply_cut
from ragguard.checks.scoring import Scorer
from ragguard.core.errors import Problem, bad_input, raise_errors
from ragguard.core.report import CaseResult
from ragguard.core.results import Outcome
from ragguard.core.rows import Case, Retrieved
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, one_line
from ragguard.gate.inputs import Options, Progress, load_suite, select_suites
from ragguard.gate.rows import scored_rows
from ragguard.gate.sampling import batches, open_scorer, trace_cut
from ragguard.report.markup import bar, paragraphs, table
from ragguard.system.tree import WorkingTree
from ragguard.tools.agreement import LEAST_OF_EACH_LABEL, Agreement, held_out, mean_and_error, measure_agreement
from ragguard.tools.pin import ask_target

CHART_ROWS = 10
MOST_PLACES = 3
_SYMBOLS = "█▒·"
_MOST_DIGITS = 15


class Outcomes(Struct, frozen=True):
    """The outcomes at one `min_score`."""

    min_score: float | None
    hit: int
    wrong: int
    no_answer: int
    hit_rate: float

    @classmethod
    def of(cls, min_score: float | None, counts: Counter[Outcome]) -> Outcomes:
        return cls(min_score, counts["hit"], counts["wrong"], counts["no_answer"], counts["hit"] / counts.total())

    def merit(self) -> tuple[int, int]:
        """Of two values with equal hits, the one that misleads less is better."""
        return self.hit, -self.wrong


class Retrieval(Struct):
    n: int
    best_min_score: float
    current: Outcomes
    best: Outcomes
    gain: float  # in hit rate, on held-out folds
    pays: bool
    curve: list[Outcomes]  # a point for each stretch of min_score over which no count changes


class Profile(NamedTuple):
    """One case's outcome with no minimum, and the outcome that it turns to above each of some scores."""

    question: str
    outcome: Outcome
    turns: list[tuple[float, Outcome]]

    def at(self, min_score: float | None) -> Outcome:
        passed = [outcome for score, outcome in self.turns if min_score is not None and score < min_score]
        return passed[-1] if passed else self.outcome


def profile(case: Case, scorer: Scorer, top_k: int | None, *, movable: bool) -> Profile | CaseResult:
    """Score the case as `check` would at each minimum that changes its documents. Failing that, the result."""
    documents = case.reply.retrieved if case.reply and movable else None
    stages = _stages(documents or [], top_k)
    variants = [replace(case, reply=replace(case.reply, retrieved=kept)) for _, kept in stages if case.reply]
    outcomes: list[Outcome] = []
    for result in scored_rows(scorer, [case, *variants], Cut(top_k)):
        if result.outcome is None:
            return result
        outcomes.append(result.outcome)
    steps = zip(stages, outcomes, outcomes[1:], strict=False)
    return Profile(case.question, outcomes[0], [(score, new) for (score, _), old, new in steps if new != old])


def _stages(documents: list[Retrieved], top_k: int | None) -> list[tuple[float, list[Retrieved]]]:
    """Each score above which other documents count, with all those that are then left."""
    stages = []
    while scores := [d.score for d in apply_cut(documents, Cut(top_k))[0] if d.score is not None]:
        lowest = min(scores)
        documents = [document for document in documents if document.score is None or document.score > lowest]
        stages.append((lowest, documents))
    return stages


def sweep(profiles: Sequence[Profile], present: float | None, lowest_score: float) -> Retrieval:
    def choose(others: Sequence[Profile]) -> float | None:
        return max(_curve(others, lowest_score), key=Outcomes.merit).min_score if others else present

    curve = _curve(profiles, lowest_score)
    current = Outcomes.of(present, Counter(profile.at(present) for profile in profiles))
    best = max(curve, key=Outcomes.merit)
    if present is not None and current.merit() == best.merit():
        best = current
    tried = zip(profiles, held_out(profiles, [profile.question for profile in profiles], choose), strict=True)
    gain, error = mean_and_error([(row.at(chosen) == "hit") - (row.at(present) == "hit") for row, chosen in tried])
    pays = best.hit > current.hit and gain > error
    return Retrieval(len(profiles), best.min_score or 0, current, best, gain, pays, curve)


def _curve(profiles: Sequence[Profile], lowest_score: float) -> list[Outcomes]:
    counts = Counter(profile.outcome for profile in profiles)
    moves: defaultdict[float, Counter[Outcome]] = defaultdict(Counter)
    for profile in profiles:
        old = profile.outcome
        for score, new in profile.turns:
            moves[score][old] -= 1
            moves[score][new] += 1
            old = new
    edges = sorted(score for score, move in moves.items() if any(move.values()))
    curve = [Outcomes.of(min(0, math.floor(lowest_score)), counts)]
    for low, high in zip(edges, [*edges[1:], None], strict=False):
        counts.update(moves[low])
        curve.append(Outcomes.of(tidy_between(low, low + (abs(low) / 10 or 1) if high is None else high), counts))
    return curve


def tidy_between(low: float, high: float) -> float:
    """The shortest decimal above `low` and at most `high`, as near their middle as that allows."""
    for digits in range(_MOST_DIGITS + 1):
        for value in (round(low / 2 + high / 2, digits), round(high, digits)):
            if low < value <= high:
                return value
    return high


class Calibration(Struct):
    agreement: Agreement | None
    retrieval: Retrieval | None
    errors: int  # rows that the app or the judge failed on; they are in no figure


def calibrate(
    manifest: Manifest, names: Sequence[str], progress: Progress
) -> tuple[dict[str, Calibration], list[CaseResult]]:
    """Each suite's calibration, and the rows that failed. Raises InputError if there is nothing to calibrate."""
    problems: list[Problem] = []
    loaded = [load_suite(suite, WorkingTree(manifest.folder), problems) for suite in select_suites(manifest, names)]
    useful = [[t for t in inputs.traces(problems) if t.label is not None or t.expect] for inputs in loaded]
    raise_errors(problems)
    suites: dict[str, Calibration] = {}
    failures: list[CaseResult] = []
    for inputs, traces in zip(loaded, useful, strict=True):
        failed: list[CaseResult] = []
        with open_scorer(inputs, manifest.folder) as scorer:
            agreement = _agreement(inputs.suite, traces, scorer, progress, failed)
            uncut = replace(inputs, suite=_with_min_score(inputs.suite, None))
            asked = {case.id: case for case in ask_target(uncut, manifest.folder, Options(progress=progress))}
            retrieval = _retrieval(inputs.suite, traces, scorer, list(asked.values()), failed)
        suites[inputs.suite.name] = Calibration(agreement, retrieval, len(failed))
        failures += failed
    if not failures and not any(found.agreement or found.retrieval for found in suites.values()):
        remedy = (
            "give traces that have an answer a label (true or false), with grounding or faithfulness switched on; "
            "or have the target return a score with each document"
        )
        suite = loaded[0].suite
        raise bad_input(suite.file, suite.line_of(), "there is nothing to calibrate", remedy)
    return suites, failures


def _agreement(
    suite: Suite, traces: Sequence[Case], scorer: Scorer, progress: Progress, failed: list[CaseResult]
) -> Agreement | None:
    labelled = [trace for trace in traces if trace.label is not None]
    if not labelled:
        return None
    results: list[CaseResult] = []
    with progress(f"Scoring {suite.name}", len(labelled)) as advance:
        for batch in batches(labelled):
            results += scored_rows(scorer, batch, trace_cut(suite))
            advance(len(batch))
    failed += (result for result in results if result.status == "error")
    scored = [(trace, result) for trace, result in zip(labelled, results, strict=True) if "label" in result.checks]
    return measure_agreement(suite, scorer, scored) if scored else None


def _retrieval(
    suite: Suite, traces: Sequence[Case], scorer: Scorer, asked: Sequence[Case], failed: list[CaseResult]
) -> Retrieval | None:
    expectations = scorer.only("expectations")
    traces_move = trace_cut(_with_min_score(suite, 0)).min_score is not None
    rows = [(case, suite.top_k, True) for case in asked]
    rows += [(trace, trace_cut(suite).top_k, traces_move) for trace in traces if trace.expect]
    movables = (it for case, _, movable in rows if movable and case.reply for it in case.reply.retrieved or ())
    scores = [document.score for document in movables if document.score is not None]
    if not scores:  # nothing to sweep, but an app that failed must not read as one without scores
        rows = [row for row in rows if row[0].reply and row[0].reply.error]
    found = [profile(case, expectations, top_k, movable=movable) for case, top_k, movable in rows]
    failed += (result for result in found if isinstance(result, CaseResult) and result.status == "error")
    profiles = [each for each in found if isinstance(each, Profile)]
    return sweep(profiles, suite.target.min_score, min(scores)) if profiles else None


def _with_min_score(suite: Suite, min_score: float | None) -> Suite:
    return replace(suite, target=replace(suite.target, min_score=min_score))


def describe(suites: Mapping[str, Calibration]) -> str:
    blocks: list[list[str]] = []
    for suite, found in suites.items():
        name = one_line(suite)
        if found.agreement:
            blocks += _agreement_lines(name, found.agreement)
        if found.retrieval:
            blocks += _retrieval_lines(name, found.retrieval)
        if found.errors:
            blocks.append([f"{name}: {counted(found.errors, 'row')} ended in an error, and no figure counts them"])
        elif not found.agreement and not found.retrieval:
            blocks.append([f"{name}: no labels and no scores, so nothing to calibrate"])
    return paragraphs(blocks)


def _agreement_lines(name: str, found: Agreement) -> list[list[str]]:
    matrix = found.confusion
    confusion = [
        ("", "flagged", "passed"),
        ("labelled ungrounded", f"{matrix.caught:,}", f"{matrix.missed:,}"),
        ("labelled grounded", f"{matrix.false_alarms:,}", f"{matrix.cleared:,}"),
    ]
    interval = "95% interval {:.1%} to {:.1%}".format(*found.interval) if found.interval else "needs both labels"
    figures = [
        ("balanced accuracy", _percent(found.balanced_accuracy), interval),
        ("accuracy", _percent(found.accuracy), ""),
        ("precision", _percent(found.precision), "of flagged answers are labelled ungrounded"),
        ("recall", _percent(found.recall), "of ungrounded answers are flagged"),
        ("kappa", "-" if found.kappa is None else f"{found.kappa:.2f}", "0 is chance, 1 is full agreement"),
    ]
    rules = [(rule, f"{count.caught:,}", f"{count.false_alarms:,}") for rule, count in found.rules.items()]
    return [
        [f"{name}: the checks against {counted(found.n, 'label')}"],
        table(confusion, "<>>"),
        table(figures, "<><"),
        table([("rule", "caught", "false alarms"), *rules], "<>>") if rules else [],
        [*_places(found, "False alarms", label=True), *_places(found, "Missed", label=False)],
        list(_suggestion(found)),
    ]


def _places(found: Agreement, title: str, *, label: bool) -> list[str]:
    places = [f"{one_line(row.file or '')}:{row.line}" for row in found.disagreements if row.label == label]
    rest = f" and {len(places) - MOST_PLACES:,} more" if len(places) > MOST_PLACES else ""
    return [f"  {title}: {', '.join(places[:MOST_PLACES])}{rest}"] if places else []


def _suggestion(found: Agreement) -> Iterator[str]:
    if found.best_threshold:
        yield f"  Under the present rules, the threshold that fits these labels best is {found.best_threshold:g}."
    if min(found.confusion.grounded, found.confusion.ungrounded) < LEAST_OF_EACH_LABEL:
        yield f"  A suggestion needs at least {LEAST_OF_EACH_LABEL} traces of each label."
    elif not (best := found.suggestion):
        yield "  Keep the present settings: no other does clearly better on held-out labels."
    else:
        accuracy, gain = _percent(best.balanced_accuracy), _points(best.gain)
        yield f"  Suggested, for {accuracy} on these labels ({gain} when cross-validated):"
        for section, keys in groupby(best.settings, lambda key: key.partition(".")[0]):
            yield f"    {section}:"
            yield from (f"      {key.partition('.')[2]}: {best.settings[key]}" for key in keys)


def _retrieval_lines(name: str, found: Retrieval) -> list[list[str]]:
    legend = "  ".join(map(" ".join, zip(_SYMBOLS, ("hit", "wrong", "no answer"), strict=True)))
    rows: list[tuple[str, ...]] = [("min_score", legend, "hit", "wrong", "none", "hit rate", "")]
    for point in _charted(found):
        counts = (point.hit, point.wrong, point.no_answer)
        marks = ", ".join(word for word, mark in (("now", found.current), ("best", found.best)) if mark == point)
        cells = (*(f"{count:,}" for count in counts), _percent(point.hit_rate), marks and f"← {marks}")
        rows.append((_number(point.min_score), bar(counts, _SYMBOLS), *cells))
    return [[f"{name}: {counted(found.n, 'case')} across min_score"], table(rows, "><>>>><"), _advice(found)]


def _charted(found: Retrieval) -> list[Outcomes]:
    """Points spread along the curve, with the present and the best among them."""
    last = len(found.curve) - 1
    spread = [found.curve[round(last * row / (CHART_ROWS - 1))] for row in range(CHART_ROWS)]
    marked = [found.current, found.best]
    others = [point for point in spread if all(point.merit() != mark.merit() for mark in marked)]
    return sorted({*others, *marked}, key=lambda point: (point.min_score is not None, point.min_score))


def _advice(found: Retrieval) -> list[str]:
    now, best = found.current, found.best
    if best.merit() == now.merit():
        return ["  Keep the present setting: no min_score does better."]
    if best.hit == now.hit:
        effect = f"the same hits, and {now.wrong - best.wrong:,} fewer wrong"
    else:
        effect = f"a hit rate of {_percent(best.hit_rate)}, from {_percent(now.hit_rate)}"
    lines = [f"  Best, for {effect}:", "    target:", f"      min_score: {_number(best.min_score)}"]
    if found.pays:
        lines.append(f"  Cross-validated, the gain is {_points(found.gain)}.")
    elif best.hit > now.hit:
        lines.append(f"  Cross-validated, the gain is {_points(found.gain)}, which could be chance; add cases first.")
    return lines


def _number(value: float | None) -> str:
    """Every digit and no exponent, so that it can be pasted."""
    return "unset" if value is None else f"{Decimal(repr(value)).normalize():f}"


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _points(gain: float) -> str:
    return f"{100 * gain:+.1f} points"
