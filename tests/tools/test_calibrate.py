import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import MUSEUM_CASES, MUSEUM_FAQ
from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer
from ragguard.core.rows import Case, Expectations, Reply, Retrieved
from ragguard.core.settings import Suite
from ragguard.tools.agreement import Agreement, Confusion, assign_folds, mean_and_error
from ragguard.tools.calibrate import profile, sweep, tidy_between

TICKETS = [{"id": "tickets", "text": "A ticket costs $18. The garden opens in May. Lockers are downstairs."}]


def labelled(label, answer, count, start=0):
    questions = (f"Question {label} {number}?" for number in range(start, start + count))
    return [{"question": question, "retrieved": TICKETS, "answer": answer, "label": label} for question in questions]


def calibration(project):
    return project.json("calibrate", expect=0)["suites"]["help"]


def metrics(project):
    return project.json("check")["suites"]["help"]["metrics"]


def test_figures_worked_by_hand():
    matrix = Agreement.of(Confusion(caught=20, missed=5, false_alarms=10, cleared=15))
    assert (matrix.accuracy, matrix.recall, matrix.balanced_accuracy) == (0.7, 0.8, 0.7)
    assert matrix.precision == 2 / 3
    assert matrix.kappa == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    skewed = Agreement.of(Confusion(caught=1, missed=9, false_alarms=0, cleared=90))
    assert (skewed.accuracy, skewed.balanced_accuracy) == (0.91, 0.55)
    assert skewed.kappa == pytest.approx((0.91 - 0.892) / (1 - 0.892))


def test_the_interval_joins_scipys_wilson_intervals():
    stats = pytest.importorskip("scipy.stats")
    recall, specificity = (stats.binomtest(*counts).proportion_ci(method="wilson") for counts in ((56, 70), (32, 80)))
    below = ((0.8 - recall.low) ** 2 + (0.4 - specificity.low) ** 2) ** 0.5
    above = ((recall.high - 0.8) ** 2 + (specificity.high - 0.4) ** 2) ** 0.5
    assert Confusion(56, 14, 48, 32).interval == pytest.approx((0.6 - below / 2, 0.6 + above / 2))
    assert mean_and_error([1, 0, 0, -1, 1]) == pytest.approx((0.2, stats.sem([1, 0, 0, -1, 1])))


def test_the_interval_covers_the_truth_as_often_as_it_says():
    chance, covered = random.Random(1), 0
    for _ in range(2000):
        caught, cleared = (sum(chance.random() < rate for _ in range(n)) for rate, n in ((0.9, 15), (0.7, 60)))
        low, high = Confusion(caught, 15 - caught, 60 - cleared, cleared).interval
        covered += low <= 0.8 <= high
    assert 0.93 < covered / 2000 < 0.98


def test_folds_follow_the_question_not_the_order():
    questions = [f"Question {number % 10}?" for number in range(20)]
    folds = assign_folds(questions)
    assert folds[:10] == folds[10:]
    assert assign_folds(questions[::-1]) == folds[::-1]
    assert set(Counter(folds).values()) == {4}


def test_agreement_is_what_check_finds(project):
    project.configure(
        traces=[
            *labelled(True, "It costs $18 [tickets].", 3),
            *labelled(True, "It costs $18.", 1, start=3),
            *labelled(False, "It costs $20 [tickets].", 2),
            *labelled(False, "It is free [tickets].", 1, start=2),
            {"question": "No label?", "retrieved": TICKETS, "answer": "It costs $1."},
        ]
    )
    found = calibration(project)["agreement"]
    assert found["confusion"] == {"caught": 2, "missed": 1, "false_alarms": 1, "cleared": 3}
    assert found["accuracy"] == metrics(project)["agreement"]
    assert found["rules"] == {
        "no-citation": {"caught": 0, "false_alarms": 1},
        "unsupported-number": {"caught": 2, "false_alarms": 0},
    }
    assert [(row["line"], row["label"]) for row in found["disagreements"]] == [(4, True), (7, False)]
    assert found["suggestion"] is None


def test_one_kind_of_label_gives_no_balanced_accuracy(project):
    project.configure(traces=labelled(True, "It costs $18 [tickets].", 2))
    found = calibration(project)["agreement"]
    assert (found["accuracy"], found["balanced_accuracy"], found["kappa"]) == (1, None, None)
    assert "needs both labels" in project.run("calibrate", expect=0).stdout


def test_a_suggested_setting_gives_what_it_promises(project):
    mostly_right = "A ticket costs $18. The garden opens in May. Zebras juggle on Neptune."
    traces = [*labelled(True, mostly_right, 10), *labelled(False, "Zebras juggle on Neptune.", 10)]
    project.configure(traces=traces, faithfulness={"judge": "lexical"})
    found = calibration(project)["agreement"]
    settings = {"grounding.citations": "optional", "faithfulness.threshold": 0.65}
    assert found["suggestion"] == {"settings": settings, "balanced_accuracy": 1, "gain": 0.5}
    assert "    faithfulness:\n      threshold: 0.65" in project.run("calibrate").stdout
    project.configure(traces=traces, faithfulness={"threshold": 0.65}, grounding={"citations": "optional"})
    found = calibration(project)["agreement"]
    assert (found["balanced_accuracy"], found["best_threshold"], found["suggestion"]) == (1, 0.65, None)


def test_a_gain_from_one_trace_is_not_suggested(project):
    right, half = "A ticket costs $18.", "A ticket costs $18. Zebras juggle on Neptune."
    traces = [*labelled(True, right, 9), *labelled(True, half, 1, start=9), *labelled(False, "Zebras juggle.", 10)]
    project.configure(traces=traces, grounding={"rules": "none"}, faithfulness={"judge": "lexical"})
    found = calibration(project)["agreement"]
    assert (found["best_threshold"], found["suggestion"]) == (0.5, None)
    assert "fits these labels best is 0.5." in project.run("calibrate").stdout


SCORES = st.sampled_from([-1.5, 0, 1e-7, 0.3, 0.30000000000000004, 2])
DOCUMENTS = st.lists(
    st.builds(Retrieved, st.sampled_from("abc"), st.sampled_from("xyz"), st.none() | SCORES), max_size=5
)
EXPECTATIONS = st.sampled_from(
    [Expectations(expected={"a": 1}), Expectations(unanswerable=True), Expectations((("x",),), forbidden=("y",))]
)


@given(st.lists(st.tuples(EXPECTATIONS, DOCUMENTS), min_size=1, max_size=6), st.sampled_from([None, 1, 2]))
def test_the_curve_equals_scoring_at_each_value(rows, top_k):
    scorer = Scorer(Suite("help"), [])
    cases = [Case(str(n), str(n), expect, Reply(documents)) for n, (expect, documents) in enumerate(rows)]

    def outcomes(min_score):
        return Counter(result.outcome for result in scorer.score(cases, Cut(top_k, min_score)))

    found = sweep([profile(case, scorer, top_k, movable=True) for case in cases], None, -1.5)
    for point in (*found.curve, found.current):
        assert outcomes(point.min_score) == Counter(hit=point.hit, wrong=point.wrong, no_answer=point.no_answer)
    assert found.best.hit == max(outcomes(value)["hit"] for value in (-2, 0, 1e-7, 0.3, 0.1 + 0.2, 2, 3))


@pytest.mark.parametrize("low, high, value", [(0.21, 0.47, 0.3), (1, 2, 2), (0.3, 0.31, 0.31), (-3.4, -0.2, -2)])
def test_the_best_value_is_a_short_decimal(low, high, value):
    assert tidy_between(low, high) == value


def test_a_minimum_that_is_too_high_is_lowered(project):
    suite = {"corpus": MUSEUM_FAQ, "cases": MUSEUM_CASES}
    found = calibration(project.configure(**suite, target={"min_score": 50}))["retrieval"]
    assert (found["current"]["hit"], found["best"]["hit"]) == (1, 3)
    assert metrics(project.configure(**suite, target={"min_score": found["best_min_score"]}))["hit_rate"] == 1


def test_the_printed_value_reproduces_the_hit_rate_of_traces(project):
    def trace(number, score, **expect):
        return {"question": f"Question {number}?", "retrieved": [{"id": "a", "score": score}], **expect}

    traces = [trace(n, 0.00004, expected="a") for n in range(6)]
    traces += [trace(n, 0.00002, unanswerable=True) for n in range(6, 12)]
    shown = project.configure(traces=traces).run("calibrate", expect=0).stdout
    assert "a hit rate of 100.0%, from 50.0%" in shown
    assert "the gain is +50.0 points." in shown
    (pasted,) = re.findall(r"(?m)^    target:\n      min_score: 0\.00003$", shown)
    project.write("ragguard.yaml", f"{project.read('ragguard.yaml')}{pasted}\n")
    assert metrics(project)["hit_rate"] == 1


def test_nothing_to_calibrate_is_bad_input(project):
    project.configure(traces=[{"question": "Price?", "retrieved": ["tickets"], "expected": "tickets"}])
    assert "ragguard.yaml:3: there is nothing to calibrate; " in project.run("calibrate", expect=2).stderr


def test_a_failing_app_is_not_mistaken_for_that(project):
    project.write("bot.py", "def ask(question):\n    raise KeyError('index')")
    project.configure(cases=MUSEUM_CASES, target={"type": "python", "call": "bot:ask"})
    assert "KeyError" in project.run("calibrate", expect=3).stderr
