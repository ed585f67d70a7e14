import json
import random

import pytest
import yaml

from harness import MUSEUM_CASES, MUSEUM_FAQ
from ragguard.cli.main import main
from ragguard.manifest import load_manifest
from ragguard.tools.corpus_search import written_figures
from ragguard.tools.coverage import measure_coverage

PRICE, CLOSING, DOGS = MUSEUM_CASES
HALF_WRONG = {"id": "half", "question": "Lockers for a bag?", "fact": ["4 hours", "a key"]}
ALL_WRONG = {"id": "wrong", "question": "Is a bag or a ticket needed?", "fact": "a key"}
TRACES = [
    {"question": "Bags?", "retrieved": ["lockers"], "answer": "They hold bags for 4 hours [lockers]."},
    {"question": "Price?", "retrieved": [{"id": "tickets", "text": "It is $18."}], "answer": "It is $18 [tickets]."},
    {"question": "Opening?", "retrieved": ["hours"], "fact": "10:00"},
]


def coverage_of(project):
    manifest = load_manifest(project.folder)
    return measure_coverage(manifest, list(manifest.suites.values()))[0]


def gaps_of(project):
    return [gap.figure.text if gap.figure else gap.document.id for gap in coverage_of(project).gaps]


def edits_of(corpus):
    """Each edit that coverage speaks of, by its document and figure, with the corpus after it."""
    for at, row in enumerate(corpus):
        yield (row["id"], None), [*corpus[:at], *corpus[at + 1 :]]
        for figure in written_figures(row["text"]):
            changed = figure.text.translate(str.maketrans("0123456789", "1234567891"))
            text = row["text"].replace(figure.sentence, figure.sentence.replace(figure.text, changed))
            if text != row["text"]:
                yield (row["id"], figure.text), [*corpus[:at], row | {"text": text}, *corpus[at + 1 :]]


def verdicts(project, corpus):
    """Every edited corpus, with whether coverage says that it is caught."""
    assert main(["accept", "-m", str(project.folder)]) == 0
    missed = {(gap.document.id, gap.figure and gap.figure.text) for gap in coverage_of(project).gaps}
    return [(edit, edited, edit not in missed) for edit, edited in edits_of(corpus)]


def check_fails(project, corpus):
    project.write("corpus.jsonl", corpus)
    return main(["check", "-m", str(project.folder)]) != 0


@pytest.mark.parametrize(
    ("settings", "gaps"),
    [
        ({"cases": MUSEUM_CASES}, ["10:00", "17:30", "lockers", "4 hours"]),
        (
            {"cases": [CLOSING, {**PRICE, "quarantine": "flaky"}]},
            ["10:00", "17:30", "tickets", "$18", "lockers", "4 hours"],
        ),
        ({"cases": [PRICE, CLOSING, HALF_WRONG]}, ["10:00", "17:30", "lockers"]),
        ({"cases": [PRICE, CLOSING, ALL_WRONG]}, ["10:00", "17:30", "lockers", "4 hours"]),
        ({"gate": {"lost_content": "fail"}}, ["10:00", "17:30", "$18", "4 hours"]),
        (
            {"cases": [PRICE], "gate": {"fail_on": "significant"}},
            ["hours", "10:00", "17:30", "tickets", "$18", "lockers", "4 hours"],
        ),
        ({"traces": TRACES}, ["17:30", "tickets", "$18"]),
        (
            {"cases": [PRICE], "target": {"type": "recorded", "path": "saved.jsonl"}},
            ["hours", "10:00", "17:30", "lockers", "4 hours"],
        ),
    ],
)
def test_each_verdict_is_the_real_gates(project, settings, gaps):
    project.write("saved.jsonl", [{"id": "price", "retrieved": ["tickets"]}])
    project.configure(**{"corpus": MUSEUM_FAQ, "target": {"top_k": 1}, **settings})
    assert gaps_of(project) == gaps
    for edit, corpus, caught in verdicts(project, MUSEUM_FAQ):
        assert check_fails(project, corpus) == caught, edit


def test_what_is_called_caught_on_xquad_fails_the_gate(project, data):
    folder = data / "retrieval/xquad-en"
    corpus, cases = ([*map(json.loads, (folder / f"{n}.jsonl").read_bytes().splitlines())] for n in ("corpus", "cases"))
    found, pick = verdicts(project.configure(corpus=corpus, cases=cases[::3]), corpus), random.Random(0)
    for deletes in (True, False):
        for edit, edited, _ in pick.sample([it for it in found if it[2] and (it[0][1] is None) == deletes], 4):
            assert check_fails(project, edited), edit


def test_a_live_app_is_not_asked(project):
    project.configure(corpus=MUSEUM_FAQ, cases=MUSEUM_CASES, target={"type": "python", "call": "absent:ask"})
    assert gaps_of(project) == ["10:00", "17:30", "lockers", "4 hours"]
    assert project.json("coverage", expect=0)["suites"]["help"]["corpus_only"] is True


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("Pay $1,299.99 by 9:30, or 20% more.", {"$1,299.99": "$1,299.98", "9:30": "9:31", "20%": "21%"}),
        ("Two years for the one who buys", {"Two years": "three years"}),
        ("1. See https://example.org/2024 on COVID-19 and H1N1", {}),
    ],
)
def test_numbers_are_changed_with_their_units(project, text, changes):
    project.configure(corpus=[{"id": "d", "text": text}], gate={"lost_content": "fail"})
    gaps = coverage_of(project).as_json()["gaps"]
    assert {gap["before"]: gap["after"] for gap in gaps} == changes


def test_finished_drafts_close_every_gap(project):
    twice = {"id": "tours", "text": "Tours last 4 hours in summer. Night tours also last 4 hours, and cost $18."}
    project.configure(corpus=[*MUSEUM_FAQ, twice], cases=MUSEUM_CASES)
    shown = project.run("coverage", "-o", "gaps.yaml", expect=0).stdout
    assert "“lockers”: “4 hours”" in shown
    assert "the gate catches 9% of 11 edits" in shown
    drafts = yaml.safe_load(project.read("gaps.yaml"))
    assert [draft.pop("draft") for draft in drafts] == [True] * 10
    project.configure(corpus=[*MUSEUM_FAQ, twice], cases=MUSEUM_CASES + drafts)
    assert gaps_of(project) == []
    project.run("check", expect=0)


def test_json_gives_the_share_and_each_gap(project):
    project.configure(corpus=MUSEUM_FAQ, cases=MUSEUM_CASES)
    before = project.read("corpus.jsonl")
    suite = project.json("coverage", expect=0)["suites"]["help"]
    assert (suite["share_caught"], suite["numbers"]) == (3 / 7, {"caught": 1, "tried": 4})
    draft = suite["gaps"][-1].pop("draft")
    place = {"file": "corpus.jsonl", "line": 3, "document": "lockers"}
    assert suite["gaps"][-1] == {"kind": "number", **place, "before": "4 hours", "after": "5 hours"}
    assert (draft["fact"], draft["expected"]) == ("4 hours", "lockers")
    assert project.read("corpus.jsonl") == before


def test_a_redacted_suite_gives_only_places(project):
    project.configure(corpus=MUSEUM_FAQ, cases=MUSEUM_CASES, redact=True)
    gaps = project.json("coverage", "-o", "gaps.yaml", expect=0)["suites"]["help"]["gaps"]
    assert gaps[-1] == {"kind": "number", "file": "corpus.jsonl", "line": 3}
    assert not (project.folder / "gaps.yaml").exists()


def test_suites_with_no_corpus_are_skipped_visibly_and_cannot_be_all(project):
    offline = {"corpus": MUSEUM_FAQ, "cases": MUSEUM_CASES}
    suites = {"faq": offline, "bot": {"cases": MUSEUM_CASES, "target": {"type": "python", "call": "bot:ask"}}}
    project.write("ragguard.yaml", json.dumps({"version": 1, "suites": suites}))
    assert "bot: skipped, as it has no corpus" in project.run("coverage", expect=0).stdout
    assert "has no corpus" in project.run("coverage", "--suite", "bot", expect=2).stderr


def test_an_input_is_never_overwritten(project):
    project.configure(corpus=MUSEUM_FAQ, cases=[{**PRICE, "draft": True}])
    assert "also an input" in project.run("coverage", "-o", "cases.jsonl", "--force", expect=2).stderr


def test_a_redacted_suites_text_stays_out_of_a_ci_log(project):
    project.configure(corpus=MUSEUM_FAQ, cases=MUSEUM_CASES, redact=True)
    said = project.run("coverage", env={"CI": "true"}, expect=0).stdout
    assert "corpus.jsonl:3" in said and not [text for text in ("lockers", "bag", "4 hours") if text in said]


def test_a_fact_that_cannot_be_unique_is_as_rare_as_it_can_be(project):
    texts = ["Bags stay 4 hours.", "Bags stay 4 hours. Coats too.", "The tour takes 4 hours."]
    project.configure(corpus=[{"id": f"d{n}", "text": text} for n, text in enumerate(texts)], cases=[DOGS])
    facts = [draft.fact for draft in coverage_of(project).drafts if draft.fact]
    assert facts == ["stay 4 hours", "stay 4 hours", "takes 4 hours"]


def test_drafts_close_the_gaps_of_a_long_document(project):
    filler = " ".join(["The garden is quiet and green."] * 200)
    page = {"id": "guide", "text": f"{filler} Lockers hold bags for 4 hours. {filler} Tours last 4 hours. {filler}"}
    corpus, cases = [*MUSEUM_FAQ[:1], page], [{"question": "Is the garden quiet?", "expected": "guide"}]
    project.configure(corpus=corpus, cases=cases)
    project.run("coverage", "-o", "gaps.yaml", expect=0)
    drafts = [{**draft, "draft": False} for draft in yaml.safe_load(project.read("gaps.yaml"))]
    assert [draft["fact"] for draft in drafts if draft["expected"] == "guide"] == ["for 4 hours", "last 4 hours"]
    project.configure(corpus=corpus, cases=cases + drafts)
    assert gaps_of(project) == []


def test_the_help_keeps_its_capitals(project):
    assert "Find the FAQ changes" in project.run("coverage", "--help", expect=0).stdout
