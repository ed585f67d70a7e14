import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import ragguard
from harness import MUSEUM_FAQ
from ragguard.checks.documents import EXCERPT_LENGTH, Cut, excerpts
from ragguard.checks.expectations import measure_ranking
from ragguard.checks.scoring import Scorer
from ragguard.core.rows import Case, Expectations, Reply, Retrieved
from ragguard.core.settings import Suite

PRICE = {"id": "tickets", "text": "An adult ticket costs $18. Children go free."}
SHOP = {"id": "shop", "text": "The shop sells posters."}
REFUSAL = "Sorry, I don't know."


def scored(project, traces, **settings):
    rows = [{"id": f"t{n}", "question": f"Question {n}?", **trace} for n, trace in enumerate(traces)]
    project.configure(**{"traces": rows, "grounding": {"rules": "none"}, **settings})
    return ragguard.check(project.folder).suites["help"]


@pytest.mark.parametrize(
    ("trace", "outcome", "rules"),
    [
        ({"fact": "$18", "retrieved": [SHOP, PRICE]}, "hit", []),
        ({"fact": ["$18", "posters"], "retrieved": [SHOP, PRICE]}, "hit", []),
        ({"fact": ["$18", "posters"], "retrieved": [PRICE]}, "wrong", ["missing-fact"]),
        ({"fact": {"any": ["eighteen", "$18"]}, "retrieved": [PRICE]}, "hit", []),
        ({"fact": "posters. An adult", "retrieved": [SHOP, PRICE]}, "wrong", ["missing-fact"]),
        ({"fact": "$18", "retrieved": [PRICE], "answer": "It is $19."}, "wrong", ["fact-not-in-answer"]),
        ({"fact": "$18", "retrieved": [SHOP], "answer": "It is $18."}, "wrong", ["missing-fact"]),
        ({"fact": "$18", "retrieved": [], "answer": "It is $18."}, "wrong", ["missing-fact"]),
        ({"fact": "$18", "answer": "It is $18."}, "hit", []),
        ({"fact": "$18", "retrieved": []}, "no_answer", ["no-answer", "missing-fact"]),
        ({"fact": "$18", "retrieved": [PRICE], "answer": REFUSAL}, "no_answer", ["no-answer"]),
        ({"fact": "$18", "retrieved": [PRICE], "answer": " "}, "no_answer", ["no-answer"]),
        ({"fact": "$18", "retrieved": ["nowhere"]}, "wrong", ["missing-fact", "missing-text"]),
        ({"fact": "$18", "retrieved": [{**PRICE, "id": "chunk-9"}]}, "hit", []),
        ({"expected": ["x", "shop"], "retrieved": ["shop"]}, "hit", []),
        ({"expected": {"shop": 0, "x": 2}, "retrieved": ["shop"]}, "wrong", ["missing-document"]),
        ({"expected": "shop", "answer": "Posters."}, "wrong", ["no-retrieval"]),
        ({"unanswerable": True, "retrieved": []}, "hit", []),
        ({"unanswerable": True, "retrieved": [SHOP], "answer": REFUSAL}, "hit", []),
        ({"unanswerable": True, "retrieved": [SHOP]}, "wrong", ["should-not-answer"]),
        ({"unanswerable": True, "retrieved": [], "answer": "Yes, on Mondays."}, "wrong", ["should-not-answer"]),
        ({"forbidden": "free", "retrieved": [PRICE]}, "wrong", ["forbidden-text"]),
        ({"forbidden": "free", "retrieved": [PRICE], "answer": "It is $18."}, "hit", []),
        ({"forbidden": "free", "retrieved": ["nowhere"]}, "wrong", ["missing-text"]),
        (
            {"passage": f"Prices rose. {PRICE['text']} Groups book ahead and pay less each.", "retrieved": [PRICE]},
            "hit",
            [],
        ),
        ({"passage": "ticket costs $18. Children go in", "retrieved": [PRICE]}, "hit", []),
        ({"passage": "Free children: an $18 adult, go", "retrieved": [PRICE]}, "wrong", ["missing-passage"]),
        ({"reference": "An adult ticket costs $18.", "retrieved": [PRICE]}, "hit", []),
        ({"reference": "An adult ticket costs $25.", "retrieved": [PRICE]}, "wrong", ["missing-reference"]),
    ],
)
def test_outcome_and_reasons(project, trace, outcome, rules):
    [case] = scored(project, [trace]).cases
    assert (case.outcome, [reason.rule for reason in case.reasons]) == (outcome, rules)
    assert case.status == ("pass" if outcome == "hit" else "fail")


@pytest.mark.parametrize(
    ("fact_in", "outcomes"), [("both", "wrong wrong"), ("retrieved", "hit wrong"), ("answer", "wrong hit")]
)
def test_fact_in_narrows_where_a_fact_must_stand(project, fact_in, outcomes):
    traces = [{"retrieved": [PRICE], "answer": "Not much."}, {"retrieved": [SHOP], "answer": "$18."}]
    suite = scored(project, [{"fact": "$18", **trace} for trace in traces], fact_in=fact_in)
    assert [case.outcome for case in suite.cases] == outcomes.split()


def test_repeats_count_once_and_the_cut_applies(project):
    ranked = [{"id": name, "score": score} for name, score in [("a", 9), ("a", 8), ("low", 1), ("b", 2), ("c", 2)]]
    traces = [{"expected": name, "retrieved": ranked} for name in ("b", "c", "low")]
    suite = scored(project, traces, target={"top_k": 2, "min_score": 2})
    assert [case.outcome for case in suite.cases] == ["hit", "wrong", "wrong"]
    assert suite.cases[0].retrieved == ("a", "b")


def test_no_case_drops_out_of_the_hit_rate(project):
    traces = [
        {"expected": "a", "retrieved": ["b", "a"], "topic": "one"},
        {"unanswerable": True, "retrieved": [], "topic": "one"},
        {"expected": "a", "retrieved": ["b"], "topic": "two"},
    ]
    suite = scored(project, traces)
    assert (suite.metrics["hit_rate"], suite.metrics["mrr"]) == (2 / 3, 0.25)
    assert {topic: metrics["hit_rate"] for topic, metrics in suite.topics.items()} == {"one": 1, "two": 0}
    assert "grounded_rate" not in suite.metrics


def test_a_labelled_trace_tests_the_checker(project):
    answers = [("It is $18 [tickets].", True), ("It is $81 [tickets].", False), ("It is $81 [tickets].", True)]
    traces = [{"retrieved": ["tickets"], "answer": answer, "label": label} for answer, label in answers]
    suite = scored(project, traces, corpus=MUSEUM_FAQ, grounding={})
    assert [(case.status, case.grounded) for case in suite.cases] == [("pass", True), ("pass", False), ("fail", False)]
    assert [reason.rule for reason in suite.cases[1].reasons] == ["unsupported-number"]
    assert suite.metrics["agreement"] == 2 / 3


def test_a_suite_where_nothing_cites_points_to_the_setting(project):
    suite = scored(project, [{"retrieved": [PRICE], "answer": "It is $18."}], grounding={})
    assert "citations: optional" in suite.notes[0]


def test_a_suite_with_nothing_to_check_is_an_error(project):
    with pytest.raises(ragguard.InputError, match="nothing to check"):
        scored(project, [{"retrieved": [PRICE]}])


IDS = st.sampled_from("abcdefgh")


@given(st.lists(IDS, unique=True, min_size=1), st.dictionaries(IDS, st.integers(0, 3), min_size=1), st.integers(1, 9))
def test_ranking_metrics_equal_trec_evals(ranking, grades, top_k):
    names = {
        "mrr": "recip_rank",
        "ndcg": f"ndcg_cut_{top_k}",
        "recall": f"recall_{top_k}",
        "precision": f"P_{top_k}",
        "map": "map",
    }
    run = {name: float(-rank) for rank, name in enumerate(ranking[:top_k])}
    theirs = pytrec_eval.RelevanceEvaluator({"q": grades}, set(names.values())).evaluate({"q": run})["q"]
    ours = measure_ranking(ranking[:top_k], grades, top_k)
    assert {name: getattr(ours, name) for name in names} == pytest.approx({name: theirs[names[name]] for name in names})


DOCUMENTS = st.builds(Retrieved, IDS, st.sampled_from([None] * 9 + ["text"]), st.sampled_from([None] * 9 + [1.0]))
GRADED = st.builds(Expectations, expected=st.dictionaries(IDS, st.integers(-1, 2), min_size=1))
TRACES = st.builds(Case, st.just("t"), st.just("Q"), GRADED, st.builds(Reply, st.lists(DOCUMENTS, max_size=5)))


@given(st.lists(TRACES, min_size=5), st.builds(Cut, st.none() | st.integers(1, 4), st.sampled_from([None, 2.0])))
def test_the_short_cut_for_bare_ids_equals_the_full_checks(traces, cut):
    scorer = Scorer(Suite("s"), [])
    assert scorer.score(traces, cut) == scorer.score_in_full(traces, cut)


def test_a_failing_reply_shows_the_sentence_that_decides_it():
    filler = "Our gardens are quiet and green. " * 40
    deciding = "Refunds for cancelled workshops reach your account within seven working days."
    documents = [Retrieved("a", filler), Retrieved("b", f"{filler}{deciding} {filler}")]
    other, shown = excerpts(documents, None, "Refunds for cancelled workshops arrive at once.")
    assert deciding in shown.text and len(other.text) <= EXCERPT_LENGTH < len(shown.text)


def test_evidence_reads_the_same_once_a_large_run_compresses_it():
    scorer = Scorer(Suite("s"), [])
    scorer.loose_bytes = 1
    case = Case("t", "Q", None, Reply([Retrieved("d", "Bags go free. " * 9)], "Bags go free [d]."))
    loose, tight = scorer.score([case, case], Cut())
    assert len(tight.packed) < len(loose.packed)
    assert tight.evidence == loose.evidence
    assert tight.evidence.answer == "Bags go free [d]."


@pytest.mark.parametrize("spaces", range(15, 25))
def test_an_excerpt_that_is_cut_short_says_so(spaces):
    [shown] = excerpts([Retrieved("a", "Fares" + " " * spaces + "Refundable " * 40)], None)
    assert shown.text.endswith("…")
