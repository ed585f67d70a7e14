import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import MUSEUM_CASES, MUSEUM_FAQ, REPOSITORY
from ragguard.core.rows import Document
from ragguard.core.words import contains, fold
from ragguard.tools.corpus_search import CorpusSearch
from ragguard.tools.validate import RULES, validate

BAGS = {"id": "bags", "question": "Can I store luggage?", "fact": "4 hours"}
SOUND = [*MUSEUM_CASES, BAGS]


@pytest.fixture
def findings(project):
    def find(**settings):
        project.configure(**{"corpus": MUSEUM_FAQ, "cases": SOUND, **settings})
        return [(problem.rule, problem.file, problem.line) for problem in validate(project.folder).problems]

    return find


@pytest.mark.parametrize("written", ["for **4** hours", "for four hours", "[for 4](lockers.md) hours"])
def test_a_fact_is_found_in_any_form_that_the_checks_take(findings, written):
    corpus = [*MUSEUM_FAQ[:2], {"id": "bags", "text": f"Lockers hold bags {written}."}]
    assert findings(corpus=corpus, cases=[*MUSEUM_CASES, BAGS | {"fact": "for 4 hours"}]) == []


def test_a_sound_suite_has_no_finding(findings):
    assert findings() == []


@pytest.mark.parametrize(
    ("rule", "case"),
    [
        ("unknown-document", {"question": "Is there a café?", "expected": ["hours", "cafe"]}),
        ("absent-fact", {"question": "Is parking cheap?", "fact": "$1"}),
        ("common-fact", {"question": "Anything?", "fact": {"any": ["the", "an"]}}),
        ("duplicate-question", {"question": "what does an adult ticket cost now", "fact": "$18"}),
        ("copied-question", {"question": "when is the Museum open", "expected": "hours"}),
        ("untested-topic", {"question": "Is there a shop?", "topic": "shop", "draft": True}),
    ],
)
def test_a_weak_case_is_found_at_its_line(findings, rule, case):
    assert findings(cases=[*SOUND, case]) == [(rule, "cases.jsonl", 5)]
    assert findings(cases=[*SOUND, case], lint={"ignore": [rule]}) == []


@pytest.mark.parametrize(
    "case",
    [
        {"question": "Is there a café?", "expected": {"hours": 1, "elsewhere": 0}},
        {"question": "When is the museum open?", "expected": "cafe", "fact": "$1", "draft": True},
        {"question": "Do kids pay?", "fact": {"any": ["no charge", "CHILDREN  go free"]}},
    ],
)
def test_harmless_cases_are_left_alone(findings, case):
    assert findings(cases=[*SOUND, case]) == []


def test_an_app_may_know_documents_and_wordings_that_the_corpus_lacks(findings):
    case = {"question": "Is there a café?", "expected": "cafe", "fact": "yes"}
    assert findings(cases=[*SOUND, case], target={"type": "python", "call": "bot:ask"}, fact_in="answer") == []


def test_a_question_is_copied_from_an_entry_that_opens_with_it(findings):
    corpus = [*MUSEUM_FAQ, {"id": "lift", "text": "Q: Is there a lift? A: Next to the stairs."}]
    cases = [*SOUND, {"question": "Is there a lift?", "expected": "lift"}]
    assert findings(corpus=corpus, cases=cases) == [("copied-question", "cases.jsonl", 5)]


def test_a_near_duplicate_document(findings):
    twin = {**MUSEUM_FAQ[2], "id": "twin", "text": MUSEUM_FAQ[2]["text"] + " Ask."}
    assert findings(corpus=[*MUSEUM_FAQ, twin]) == [("duplicate-document", "corpus.jsonl", 4)]


def test_an_unreached_document_and_its_topic(findings):
    corpus = [{**document, "topic": document["id"]} for document in MUSEUM_FAQ]
    assert findings(corpus=corpus, cases=[*MUSEUM_CASES, {**BAGS, "draft": True}]) == [
        ("unreached-document", "corpus.jsonl", 3),
        ("untested-topic", "corpus.jsonl", 3),
    ]


@pytest.mark.parametrize(
    ("role", "row"),
    [
        ("cases", {"passage": "in the basement hold bags"}),
        ("cases", {"reference": "You can use the lockers in the basement."}),
        ("traces", {"retrieved": [], "expected": "lockers"}),
        ("traces", {"retrieved": ["lockers"], "answer": "Downstairs [lockers]."}),
    ],
)
def test_other_ways_to_reach_a_document(findings, role, row):
    rows = [{"question": "Luggage?", **row}]
    assert findings(**{"cases": MUSEUM_CASES, role: rows + MUSEUM_CASES * (role == "cases")}) == []


def test_suites_that_share_a_corpus_reach_it_together(project):
    project.write("faq.jsonl", MUSEUM_FAQ)
    cases = {"a": MUSEUM_CASES, "b": [BAGS, MUSEUM_CASES[2]]}
    suites = {name: {"corpus": "faq.jsonl", "cases": rows} for name, rows in cases.items()}
    project.write("ragguard.yaml", json.dumps({"version": 1, "suites": suites}))
    assert validate(project.folder).problems == []


def test_findings_about_the_whole_suite(findings):
    assert findings(cases=[*MUSEUM_CASES[:2], BAGS]) == [("no-unanswerable", "ragguard.yaml", 3)]
    assert ("only-drafts", "ragguard.yaml", 3) in findings(cases=[{**BAGS, "draft": True}])


def test_a_case_that_the_recording_lacks(findings, project):
    saved = project.write("saved.jsonl", [{"id": case["id"], "retrieved": []} for case in MUSEUM_CASES])
    assert findings(target={"type": "recorded", "path": saved}) == [("missing-trace", "cases.jsonl", 4)]


_TEXTS = st.lists(st.sampled_from([*"ab1 _-.$'é门票のはกิาー한글", "A b", "n't"]), max_size=8).map("".join)


@given(st.lists(_TEXTS, max_size=8), st.data())
def test_the_index_finds_a_fact_wherever_it_is_written(texts, data):
    search = CorpusSearch([Document("", text) for text in texts])
    for text in texts:
        fact = text[data.draw(st.slices(len(text)))]
        assert search.holding([fact]) == {at for at, other in enumerate(texts) if contains(fold(other), fold(fact))}


def test_the_schema_and_the_manual_list_every_rule():
    schema = json.loads((REPOSITORY / "schemas/manifest.schema.json").read_text(encoding="utf-8"))
    allowed = schema["$defs"]["suite"]["properties"]["lint"]["properties"]["ignore"]["items"]["enum"]
    page = (REPOSITORY / "docs/test-sets.md").read_text(encoding="utf-8")
    assert {*RULES} <= {*allowed} <= {*re.findall(r"`([a-z0-9-]+)`", page)}


@pytest.mark.parametrize(
    "text, is_blank",
    [
        *((text, True) for text in ["", " ", "-", "???", "TODO", "[tbd]", "TODO: ask Kim", "N/A", "Coming soon!"]),
        *((text, True) for text in ["Lorem ipsum dolor sit.", "#REF!", "<!-- to write -->", "{{answer}}"]),
        *((text, False) for text in ["No.", "None.", "$0", "Todo el año.", "A café is coming soon.", "是"]),
    ],
)
def test_a_blank_answer_is_named(findings, text, is_blank):
    found = findings(corpus=[*MUSEUM_FAQ, {"id": "cafe", "title": "Is there a café?", "text": text}])
    assert (("blank-answer", "corpus.jsonl", len(MUSEUM_FAQ) + 1) in found) == is_blank


@pytest.mark.parametrize("command", ["validate", "check"])
def test_a_manifest_behind_a_link_to_itself_is_bad_input(project, command):
    (project.folder / "loop").symlink_to("loop")
    assert "check the path" in project.run(command, "-m", "loop/ragguard.yaml", expect=2).stderr
