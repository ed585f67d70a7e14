"""Conversations that open alike and have no id keep their lines and answers while their ids shift."""

import itertools
import json

import pytest

import ragguard
from harness import MUSEUM_FAQ, Project, reworded

BASELINE, ANSWERS = "ragguard.baseline.jsonl", "ragguard.answers.jsonl"
OPENING = {"question": "When do the galleries close?", "fact": "17:30"}
FAILING = {"question": "What does an adult ticket cost?", "fact": "$12"}
PASSING = {"question": "Where can I leave a bag?", "fact": "basement"}
LAST = {"question": "Do children go free?", "fact": "free"}
BOT = """
import json
def ask(question, history, vars):
    return json.load(open("script.json"))[question].format(**vars)
"""
SCRIPT = {
    "Hello": "Welcome to the museum. Your pass lasts {days} days.",
    "Locker?": "A locker in the basement costs $2 [lockers].",
    "Dogs?": "Only guide dogs may enter the galleries [dogs].",
}


def talks(*follow_ups, opening=OPENING):
    return [{"turns": [opening, turn]} for turn in follow_ups]


def changes(project, base):
    report = ragguard.check(project.folder, base=base)
    return report.passed, {case.question: case.change for _, case in report.results() if case.turn == 2}


@pytest.mark.parametrize("opening", [OPENING, OPENING["question"]])
def test_a_known_failure_stays_known_while_conversations_come_go_and_grow(tmp_path, opening):
    longer = [{"turns": [opening, FAILING, LAST]}]
    versions = [talks(FAILING, opening=opening), talks(PASSING, FAILING, opening=opening)]
    versions.append(longer + talks(PASSING, opening=opening))
    for number, (before, after) in enumerate(itertools.permutations(versions, 2)):
        project = Project(tmp_path / str(number))
        project.museum(cases=before).write("cases.jsonl", after)
        for base in ("main", None):
            passed, found = changes(project, base)
            assert passed and found[FAILING["question"]] == "same"


def test_conversations_that_asked_the_same_keep_their_lines_once_their_variables_differ(project):
    cases = talks(FAILING, {**FAILING, "fact": "$13"})
    project.museum(cases=cases).write("cases.jsonl", [{**it, "vars.n": n} for n, it in enumerate(cases)])
    assert [case.change for _, case in ragguard.check(project.folder).results()] == ["same"] * 4


@pytest.mark.parametrize("base", ["main", None])
def test_a_turn_never_takes_the_line_of_another_turn(project, base):
    opening = {"question": OPENING["question"], "expected": "hours"}
    known = {"question": FAILING["question"], "expected": "lockers"}
    project.museum(cases=talks(known, PASSING, opening=opening))
    project.write(
        "cases.jsonl", talks(LAST, opening={**opening, "expected": "lockers"}) + talks(PASSING, opening=opening)
    )
    blocking = ragguard.check(project.folder, base=base).blocking
    assert [(case.turn, case.change) for _, case in blocking] == [(1, "regressed")]


@pytest.mark.parametrize("accepts", [False, True])
@pytest.mark.parametrize("in_turns", [False, True])
def test_a_twin_that_breaks_is_not_excused_by_the_reason_of_one_that_went(project, accepts, in_turns):
    price = {**FAILING, "fact": "$18"}
    broken, sound = ({**price, "expected": name} for name in ("lockers", "tickets"))
    cases = talks({**broken, "question": "And an adult ticket?"}, sound) if in_turns else [broken, sound]
    project.configure(corpus=MUSEUM_FAQ, cases=cases, target={"top_k": 1})
    project.run("accept", "--reason", "the search is weak", expect=0)
    project.museum(cases=cases).write("cases.jsonl", cases[1:])
    project.write("corpus.jsonl", [{**it, "id": it["id"].replace("tickets", "fares")} for it in MUSEUM_FAQ])
    if accepts:
        project.run("accept")
    assert [case.change for _, case in ragguard.check(project.folder, base="main").blocking] == ["regressed"]


def test_a_regression_in_a_later_turn_is_caught_as_a_conversation_arrives(project):
    project.museum(cases=talks(PASSING)).write("cases.jsonl", talks(LAST, PASSING))
    project.write("corpus.jsonl", reworded(MUSEUM_FAQ, "basement", "hall"))
    for base in ("main", None):
        assert [it.question for _, it in ragguard.check(project.folder, base=base).blocking] == [PASSING["question"]]


def chat(project, *conversations):
    project.write("bot.py", BOT)
    project.write("script.json", json.dumps(SCRIPT))
    cases = [{"vars": {"days": days}, "turns": ["Hello", turn]} for days, turn in conversations]
    project.configure(cases=cases, target={"type": "python", "call": "bot:ask"})
    if not (project.folder / BASELINE).exists():
        project.run("accept", expect=0)
        project.git("init", "--initial-branch=main")
        project.commit()
    return project


LOCKER, DOGS = (7, {"question": "Locker?", "fact": "$2"}), (30, {"question": "Dogs?", "fact": "guide"})


@pytest.mark.parametrize(
    ("before", "after"),
    [([LOCKER], [LOCKER, DOGS]), ([DOGS], [LOCKER, DOGS]), ([LOCKER, DOGS], [LOCKER]), ([LOCKER, DOGS], [DOGS])],
)
def test_no_turn_is_held_to_the_answer_of_another_conversation(project, before, after):
    chat(chat(project, *before), *after)
    for command in (["accept", "--improved"], ["accept"], ["accept"]):
        project.run("check", expect=0)
        assert "the answer “" not in project.run("check", "--base", "main", expect=0).stdout
        project.run(*command, expect=0)
    kept = {line["id"]: line["answer"] for line in map(json.loads, project.read(ANSWERS).splitlines()[1:])}
    assert kept == {key: case["answer"] for key, case in project.results().items()}


def plans(project, *variables, in_turns=True, prices=(25, 10)):
    project.write("bot.py", f"def ask(question, history, vars):\n    return f'It costs ${{{prices}[vars[\"plan\"]]}}.'")
    asked = {"turns": ["Hello", "Price?"]} if in_turns else {"question": "Price?"}
    project.configure(cases=[{"vars": it, **asked} for it in variables], target={"type": "python", "call": "bot:ask"})
    return project


@pytest.mark.parametrize("in_turns", [False, True])
@pytest.mark.parametrize("after", [[{"plan": 0}], [{"plan": 1}], [{"plan": n, "region": "eu"} for n in (0, 1)]])
def test_a_twin_keeps_its_own_answer_once_it_stands_alone_or_gains_a_variable(project, after, in_turns):
    plans(project, {"plan": 0}, {"plan": 1}, in_turns=in_turns).run("accept", expect=0)
    project.git("init", "--initial-branch=main")
    project.commit()
    for base in ([], ["--base", "main"]):
        plans(project, *after, in_turns=in_turns).run("check", *base, expect=0)
        found = plans(project, *after, in_turns=in_turns, prices=(10, 25.0)).results(*base, expect=1)
        assert {case["change"] for case in found.values()} == {"regressed"}


def test_twins_keep_their_answers_as_they_grow_or_stand_beside_a_conversation(project):
    def stand(cases, prices=(25, 10)):
        plans(project, prices=prices).write("cases.jsonl", cases)
        return project

    alone = [{"vars": {"plan": n}, "question": "A?"} for n in (0, 1)]
    talk = [{"vars": {"plan": n}, "turns": ["B?", "C?"]} for n in (0, 1)]
    opener = {"vars": {"plan": 0}, "turns": ["A?", "C?"]}
    stand([*alone, opener, *talk]).run("accept", expect=0)
    for survivor in alone:
        stand([survivor, opener, *talk]).run("check", expect=0)
    found = stand([{**it, "turns": ["B?", "C?", "D?"]} for it in talk], (10, 25.0)).results(expect=1)
    assert [it["change"] for it in found.values() if it["question"] == "C?"] == ["regressed"] * 2


@pytest.mark.parametrize("first", [0, 1])
def test_a_case_that_gains_a_twin_keeps_its_answer_to_itself(project, first):
    plans(project, {"plan": first}, in_turns=False).run("accept", expect=0)
    found = plans(project, {"plan": 0}, {"plan": 1}, in_turns=False).results(expect=1).values()
    assert {it["vars"]["plan"]: it["change"] for it in found} == {first: "same", 1 - first: "new"}
    plans(project, {"plan": 0}, {"plan": 1}, in_turns=False, prices=(300, 400)).run("accept", expect=1)
    plans(project, {"plan": 0}, {"plan": 1}, in_turns=False).run("accept", expect=0)


def test_a_conversation_is_no_regression_because_another_now_opens_alike(project):
    chat(chat(project, (7, "Locker?")), (7, "Locker?"), (30, "Dogs?"))
    found = [it["change"] for it in project.results(expect=1).values() if it["question"] != "Hello"]
    assert sorted(found) == ["new", "same"]
    project.run("accept", expect=0)


@pytest.mark.parametrize("digests", [("000000", "ffffff"), ("ffffff", "000000")])
def test_conversations_that_all_get_new_ids_are_still_held_to_their_answers(project, digests):
    chat(project, (7, "Locker?"), (30, "Dogs?"))
    for name in (BASELINE, ANSWERS):
        text = project.read(name)
        for old, new in zip(sorted({key.split(".")[1] for key in project.results()}), digests, strict=True):
            text = text.replace(f"hello.{old}", f"hello.{new}")
        project.write(name, text)
    project.commit()
    for base in ([], ["--base", "main"]):
        project.write("script.json", json.dumps(SCRIPT))
        assert {case["change"] for case in project.results(*base, expect=0).values()} == {"same"}
        project.write("script.json", json.dumps(SCRIPT).replace("$2", "$3"))
        assert [it["question"] for it in project.results(*base, expect=1).values() if it["reasons"]] == ["Locker?"]
