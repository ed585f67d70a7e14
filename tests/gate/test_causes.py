"""Why a case regressed."""

import pytest

import ragguard
from harness import MUSEUM_CASES, MUSEUM_FAQ, reworded
from ragguard.text.changes import word_diff

UNTITLED = [{"id": row["id"], "text": f"{row['title']} {row['text']}"} for row in MUSEUM_FAQ]
DEARER = reworded(UNTITLED, "$18", "$21")
HOURS, TICKETS, LOCKERS = UNTITLED


def causes(project, base="main"):
    return {case.id: case.cause for _, case in ragguard.check(project.folder, base=base).results() if case.cause}


@pytest.mark.parametrize("base", ["main", None])
@pytest.mark.parametrize(
    ("settings", "case", "kind", "message", "place"),
    [
        ({"corpus": DEARER}, "price", "edited", "“tickets” was edited", ("corpus.jsonl", 2)),
        ({"corpus": [TICKETS, LOCKERS]}, "closing", "deleted", "“hours” was deleted", ("corpus.jsonl", None)),
        (
            {"corpus": [{**HOURS, "id": "times"}, TICKETS, LOCKERS]},
            "closing", "edited", "“hours” was renamed, and its id is now “times”", ("corpus.jsonl", 1),
        ),
        (
            {"corpus": [*UNTITLED, {"id": "cafe", "text": "When do galleries close? Galleries close."}]},
            "closing", "outranked", "The new document “cafe” now outranks the right document", ("corpus.jsonl", 4),
        ),
        (
            {"corpus": reworded(UNTITLED, "for 4 hours", "but not dogs")},
            "dogs", "outranked", "“lockers” was edited, and now comes back where it should not", ("corpus.jsonl", 3),
        ),
        (
            {"target": {"top_k": 1, "min_score": 9}},
            "price", "setting", "A setting changed: target.min_score from unset to “9”", ("ragguard.yaml", 8),
        ),
    ],
)  # fmt: skip
def test_the_cause_is_named_and_placed(project, base, settings, case, kind, message, place):
    project.museum(corpus=UNTITLED).configure(
        **{"corpus": UNTITLED, "cases": MUSEUM_CASES, "target": {"top_k": 1}, **settings}
    )
    cause = causes(project, base)[case]
    assert (cause.kind, cause.message, (cause.file, cause.line)) == (kind, message, place)


def test_a_score_that_fell_below_the_minimum(project):
    project.museum(
        corpus=UNTITLED,
        target={"top_k": 1, "min_score": 0.7},
        cases=[{"id": "c", "question": "Basement lockers", "expected": "lockers"}],
    )
    filler = [{"id": f"x{n}", "text": "Lockers and a basement. " + "Other matters. " * 20} for n in range(9)]
    project.write("corpus.jsonl", [*UNTITLED, *filler])
    assert causes(project)["c"].kind == "min-score"


@pytest.mark.parametrize("target", [{"top_k": 1, "min_score": 0.001}, {"top_k": 1}])
def test_a_harmless_edit_or_setting_is_not_blamed_for_a_new_rival(project, target):
    rival = {"id": "cafe", "text": "When do galleries close? Galleries close."}
    corpus = [*reworded(UNTITLED, "17:30.", "17:30!"), rival]
    project.museum(corpus=UNTITLED).configure(corpus=corpus, cases=MUSEUM_CASES, target=target)
    assert causes(project)["closing"].message == "The new document “cafe” now outranks the right document"


@pytest.mark.parametrize("base", ["main", None])
def test_an_edited_case_is_its_own_cause(project, base):
    project.museum().write("cases.jsonl", [{**MUSEUM_CASES[0], "fact": "$81"}])
    assert causes(project, base)["price"].kind == "case"


@pytest.mark.parametrize(
    ("now", "kind", "message"),
    [
        ({"answer": "It is $81 [tickets]."}, "answer", "Retrieval was right, and the answer went wrong"),
        (
            {"retrieved": ["hours"], "answer": "I don't know."},
            "outranked",
            "“tickets” is no longer retrieved: “hours” now outranks it",
        ),
        ({"retrieved": [], "answer": "I don't know."}, "retrieval", "“tickets” is no longer retrieved"),
        ({"retrieved": None}, "retrieval", "The app no longer reports what it retrieved"),
    ],
)
def test_an_apps_own_faults(project, now, kind, message):
    trace = {"id": "t", "question": "Price?", "fact": "$18", "retrieved": ["tickets"], "answer": "It is $18 [tickets]."}
    project.museum(corpus=UNTITLED, traces=[trace]).write("traces.jsonl", [{**trace, **now}])
    cause = causes(project)["t"]
    assert (cause.kind, cause.message) == (kind, message)


@pytest.mark.parametrize("added", ["\n\n```\nSAVE20\n```", " Use the code SAVE20."])
@pytest.mark.parametrize("source", ["tickets", "hours"])
def test_a_page_is_blamed_for_forbidden_text_only_while_it_comes_back(project, added, source):
    trace = {"id": "t", "question": "Price?", "forbidden": "SAVE20", "retrieved": ["tickets"], "answer": "Ask us."}
    project.museum(corpus=UNTITLED, traces=[trace], grounding={"rules": "none"})
    project.write("corpus.jsonl", [HOURS, {**TICKETS, "text": TICKETS["text"] + added}, LOCKERS])
    project.write("traces.jsonl", [{**trace, "retrieved": [source], "answer": "Try SAVE20."}])
    assert (causes(project)["t"].message == "“tickets” was edited") == (source == "tickets")


def test_where_nothing_can_be_seen_the_cause_is_unknown(project):
    trace = {"id": "t", "question": "Price?", "retrieved": [TICKETS], "answer": "It is $18 [tickets]."}
    project.configure(traces=[trace]).run("accept", expect=0)
    project.write("traces.jsonl", [{**trace, "answer": "It is $81 [tickets]."}])
    assert causes(project, base=None)["t"].kind == "unknown"


def test_many_cases_broken_by_one_edit_are_one_finding_at_the_edited_line(project):
    faq = "## How much is a ticket?\n\nBuy at the desk.\nAn adult pays $18.\n\n## Where is the cafe?\n\nUpstairs.\n"
    cases = [{"question": f"Adult ticket {n}?", "fact": "$18"} for n in range(40)]
    trace = {"question": "Price?", "retrieved": ["how-much-is-a-ticket"], "answer": "$18 [how-much-is-a-ticket]."}
    project.museum(corpus=project.write("faq.md", faq), cases=cases, traces=[trace])
    project.write("faq.md", faq.replace("$18", "$21"))
    found = causes(project)
    [cause] = set(found.values())
    assert (len(found), cause.message, cause.line) == (41, "“How much is a ticket?” was edited", 4)
    assert [part.text for part in cause.diff] == ["An adult pays", "$18.", "$21."]


def test_a_word_diff_is_short_and_prefers_the_edit_that_matters():
    old = " ".join(f"w{n}" for n in range(300))
    new = old
    for n in (20, 60, 100, 140, 280):
        new = new.replace(f"w{n} ", f"x{n} ")
    diff = word_diff(old, new, about=["w280"])
    assert [part.text for part in diff if part.kind == "added"] == ["x20", "x60", "x280"]
    assert sum(len(part.text.split()) for part in diff) < 45


def test_explain_shows_ranking_expectations_numbers_and_the_past(project):
    trace = {"id": "t", "question": "Price?", "retrieved": ["tickets"], "answer": "A ticket costs $18 [tickets]."}
    project.museum(corpus=UNTITLED, traces=[trace], faithfulness={}).write("corpus.jsonl", DEARER)
    case = project.run("explain", "help/price", "--base", "main", expect=0).stdout
    for part in ("✗ the fact “$18”", "1. tickets  score", "matches adult, ticket, cost", "[-$18.-] {+$21.+}", "Before"):
        assert part in case
    answer = project.run("explain", "t", "--base", "main", expect=0).stdout
    assert "✗ “$18”" in answer and "✗ A ticket costs $18" in answer and "✓ A ticket costs $18" in answer
    assert "did you mean “help/price”" in project.run("explain", "help/prices", expect=2).stderr


def test_an_id_that_only_a_trace_knows_is_not_taken_for_a_deleted_document(project):
    trace = {"id": "t", "question": "Is there a shop?", "expected": "shop", "retrieved": ["shop"]}
    project.museum(traces=[trace]).write("traces.jsonl", [{**trace, "retrieved": ["hours"]}])
    assert causes(project)["t"].message.startswith("“shop” is no longer retrieved")


def test_explain_reads_values_in_the_suites_language(project):
    source = {"id": "frist", "text": "Die Frist beträgt 14 Tage."}
    trace = {"id": "t", "question": "Frist?", "retrieved": [source], "answer": "Sie beträgt vierzehn Tage [frist]."}
    shown = project.configure(traces=[trace], language="german").run("explain", "t").stdout
    assert "“vierzehn Tage”" in shown


def test_an_edit_that_only_removes_words_is_placed_at_its_line(project):
    page = "# Tickets\n\nWelcome.\n\nAn adult ticket costs $18 at the door of the museum.\n"
    project.write("docs/tickets.md", page)
    project.museum(corpus="docs", cases=MUSEUM_CASES[:1]).write("docs/tickets.md", page.replace("$18 ", ""))
    assert causes(project)["price"].line == 5


ROUTED = """
import json
def ask(question):
    page = [json.loads(line) for line in open("corpus.jsonl")][int(open("route").read())]
    return {"retrieved": [page], "answer": page["text"][: int(open("length").read())]}
"""


@pytest.fixture
def routed(project):
    for name, text in {"bot.py": ROUTED, "route": "1", "length": "999"}.items():
        project.write(name, text)
    cases = [MUSEUM_CASES[0], {"id": "plain", "question": "How much is an adult ticket?"}]
    return project.museum(corpus=UNTITLED, cases=cases, target={"type": "python", "call": "bot:ask"})


def test_an_edit_that_left_alone_what_a_case_needs_is_not_its_cause(routed):
    routed.write("corpus.jsonl", reworded(UNTITLED, "go free", "do not go free"))
    routed.write("route", "2")
    found = causes(routed)
    assert found["price"].message == "“tickets” is no longer retrieved: “lockers” now outranks it"
    assert found["plain"].kind == "retrieval"


def test_an_answer_that_is_cut_off_is_not_blamed_on_an_edit(routed):
    routed.write("corpus.jsonl", reworded(UNTITLED, "go free", "do not go free"))
    routed.write("length", "31")
    assert {cause.kind for cause in causes(routed).values()} == {"answer"}


@pytest.mark.parametrize(
    ("edit", "answer"),
    [
        (("go free", "do not go free"), "'I do not know.'"),
        (("go free", "go free. Prams are welcome"), "page['text'].replace('$18', '$25')"),
    ],
)
def test_a_broken_prompt_is_not_blamed_on_an_edit_beside_the_point(routed, edit, answer):
    routed.write("corpus.jsonl", reworded(UNTITLED, *edit))
    routed.write("bot.py", ROUTED.replace('page["text"][: int(open("length").read())]', answer))
    assert {cause.kind for cause in causes(routed).values()} == {"answer"}


def test_two_edits_of_one_page_are_two_causes(project):
    cases = [
        {"id": "opens", "question": "Open?", "fact": "10:00"},
        {"id": "shuts", "question": "Close?", "fact": "17:30"},
    ]
    page = "# Hours\n\nWe open at 10:00.\n\nWe close at 17:30.\n"
    project.museum(corpus=project.write("hours.md", page), cases=cases)
    project.write("hours.md", page.replace("10:00", "11:00").replace("17:30", "16:00"))
    assert {key: (cause.line, len(cause.diff)) for key, cause in causes(project).items()} == {
        "opens": (3, 3),
        "shuts": (5, 3),
    }
