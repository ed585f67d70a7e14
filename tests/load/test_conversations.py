import json

import pytest

from ragguard.core.rows import Message
from ragguard.core.settings import Suite
from ragguard.gate.inputs import name_rows

HISTORY = (Message("user", "Hi"), Message("assistant", "Hello"))
LISTED = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
ASKING = [*LISTED, {"role": "user", "content": "When?"}]
YAML = """
- id: talk
  vars: {plan: pro}
  turns:
    - {question: One, fact: a}
    - Two
    - {q: Three, fact: c}
"""


def named(cases):
    name_rows(cases, Suite("help"), problems := [])
    assert problems == []
    return cases


@pytest.mark.parametrize(
    "name, content",
    [
        ("c.yaml", YAML),
        ("c.csv", "conversation,turn,question,fact,vars.plan\ntalk,3,Three,c,\ntalk,1,One,a,pro\ntalk,2,Two,,pro\n"),
        ("c.csv", 'Conversation ID;Turn;Question;Fact;vars\ntalk;0;One;a;{"plan": "pro"}\n;1;Two;;\n;2;Three;c;\n'),
        ("c.csv", "conversation,question,fact,vars.plan\ntalk,One,a,pro\ntalk,Two,,\ntalk,Three,c,\n"),
    ],
)
def test_a_conversation_however_it_is_written(folder, name, content):
    found = [(it.id, it.conversation, it.earlier, it.vars) for it in named(folder.read("cases", name, content))]
    assert found == [("talk.1", "talk", (), {"plan": "pro"}), ("talk.3", "talk", ("One", "Two"), {"plan": "pro"})]


@pytest.mark.parametrize(
    "row",
    [
        {"question": "When?", "history": LISTED},
        {"question": "When?", "chat_history": [["Hi", "Hello"]]},
        {"question": "When?", "history": [{"user": "Hi", "bot": "Hello"}]},
        {"question": "When?", "history": "User: Hi\nAssistant: Hello"},
        {"question": "When?", "messages": ASKING},
        {"messages": ASKING},
        {"turns": ASKING},
        {"conversation": ASKING},
        {"messages": json.dumps(ASKING)},
        {
            "user_input": [
                {"type": kind, "content": it["content"]}
                for kind, it in zip(("human", "ai", "human"), ASKING, strict=True)
            ]
        },
        {"question": "When?", "history": LISTED, "conversation_id": "c", "turn": 2},
    ],
)
@pytest.mark.parametrize("name", ["c.json", "c.jsonl"])
def test_history_however_it_is_written(folder, row, name):
    (case,) = folder.read("cases", name, json.dumps({**row, "fact": "ten"}))
    assert (case.question, case.history, case.conversation) == ("When?", HISTORY, None)


def test_a_name_typed_in_two_ways_is_one_conversation_and_a_missing_turn_is_named(folder):
    cases = folder.read("cases", "c.csv", "conversation,turn,question,fact\nReturn,1,One,a\nreturn,3,Three,c\n")
    assert [(case.id, case.earlier) for case in named(cases)] == [("Return.1", ()), ("Return.2", ("One",))]
    assert [(problem.line, problem.message) for problem in folder.problems] == [(3, "“return” has no turn 2")]


def test_a_conversation_may_be_numbered_zero(folder):
    rows = [{"conversation_id": 0, "turn": turn, "question": f"Q{turn}", "fact": "a"} for turn in (1, 2)]
    assert [case.earlier for case in folder.read("cases", "c.jsonl", rows)] == [(), ("Q1",)]


def test_a_table_is_held_to_the_limit_on_turns(folder):
    table = "conversation,question,fact\n" + "talk,When?,ten\n" * 201
    assert "limit of 200 turns" in folder.error("cases", "c.csv", table)


def test_a_logs_messages_give_its_question_and_answer(folder):
    rows = [{"messages": [*ASKING, {"role": "assistant", "content": [{"type": "text", "text": "At ten."}]}]}]
    (trace,) = folder.read("traces", "t.jsonl", rows)
    assert (trace.history, trace.question, trace.reply.answer) == (HISTORY, "When?", "At ten.")


def test_a_log_may_keep_its_own_meaning_of_these_names(folder):
    row = {"question": "When?", "answer": "Ten.", "history": "edited twice", "vars": 3, "turn": "left"}
    assert folder.read("traces", "t.jsonl", [row])[0].history == ()
    (case,) = folder.read("cases", "c.csv", "question,fact,session_id,cars,conversion\nWhen?,ten,s1,2,3\n")
    assert case.conversation is None


def test_ids_tell_cases_apart_by_history_and_variables_in_any_order(folder):
    rows = [{"question": "When?", "fact": "ten", **more} for more in ({}, {"history": LISTED}, {"vars": {"a": 1}})]
    rows += [{"turns": ["Hi", {"question": question, "fact": "ten"}]} for question in ("When?", "Where?")]
    ids = [case.id for case in named(folder.read("cases", "c.jsonl", rows))]
    assert [case.id for case in named(folder.read("cases", "c.jsonl", rows[::-1]))] == ids[::-1]
    assert len({name.split(".")[1] for name in ids}) == 5


def test_what_a_conversation_forbids_holds_for_each_turn(folder):
    row = {"forbidden": "Acme", "turns": ["One", {"question": "Two", "forbidden": "free"}]}
    assert [it.expect.forbidden for it in folder.read("cases", "c.jsonl", [row])] == [("Acme",), ("Acme", "free")]


@pytest.mark.parametrize("empty", [None, ""])
def test_an_empty_key_of_a_conversation_or_a_turn_forbids_nothing(folder, empty):
    turns = [{"question": "One", "forbidden": "soon"}, {"question": "Two", "forbidden": None}]
    cases = folder.read("cases", "c.jsonl", [{"forbidden": "Acme", "must_not_contain": empty, "turns": turns}])
    assert [it.expect.forbidden for it in cases] == [("Acme", "soon"), ("Acme",)]


def test_a_question_may_be_a_list_of_pairs_as_text(folder):
    (case,) = folder.read("cases", "c.jsonl", [{"query": '[["user", "Kim"]]', "fact": "a pair"}])
    assert case.question == '[["user", "Kim"]]'


def test_a_conversation_may_spread_a_field_over_several_keys(folder):
    row = {"forbidden": "Acme", "must_not_contain": "free", "vars.plan": "pro", "vars.land": "NZ"}
    cases = folder.read("cases", "c.jsonl", [row | {"turns": ["One", {"question": "Two", "forbidden": "soon"}]}])
    assert [set(it.expect.forbidden) for it in cases] == [{"Acme", "free"}, {"Acme", "free", "soon"}]
    assert cases[1].vars == {"plan": "pro", "land": "NZ"}


@pytest.mark.parametrize("key", ["forbidden", "must_not_contain"])
def test_a_list_written_as_text_is_still_forbidden_where_a_turn_adds_to_it(folder, key):
    row = {"must_not_contain": '["Acme", "free"]', "turns": [{"question": "One", key: "soon"}]}
    (case,) = folder.read("cases", "c.jsonl", [row])
    assert set(case.expect.forbidden) == {"Acme", "free", "soon"}


def test_a_turn_that_cannot_be_read_is_not_also_called_missing(folder):
    folder.attempt("cases", "c.yaml", "- turns: [One, {question: Two, fcat: a}, {question: Three, fact: b}]")
    assert ["fcat" in it.message for it in folder.problems] == [True]


@pytest.mark.parametrize("mark", [{"private": True}, {"visibility": "internal"}, {"metadata": {"private": True}}])
def test_a_note_in_a_logged_conversation_is_never_read(folder, mark):
    note = {"role": "assistant", "content": "Rude."} | mark
    answer = {"role": "assistant", "content": "At ten.", "sources": ["hours"]}
    rows = [{"messages": [*LISTED, note, ASKING[-1], answer, note]}]
    rows += [{"history": [*LISTED, note], "question": "When?", "answer": "At ten.", "retrieved": ["hours"]}]
    found = [(it.history, it.reply.answer, it.reply.retrieved[0].id) for it in folder.read("traces", "t.jsonl", rows)]
    assert found == [(HISTORY, "At ten.", "hours")] * 2


def test_a_reply_that_only_sounds_like_a_note_is_still_checked(folder):
    said = [*ASKING, *({"role": "assistant", "content": it} for it in ("One moment.", "Staff only: use STAFF10."))]
    (trace,) = folder.read("traces", "t.jsonl", [{"messages": said}])
    assert trace.reply.answer == "Staff only: use STAFF10."


def spellings(name):
    return [{f"vars.{name}": 1}, {"vars": {name: 1}}, {"vars": json.dumps({name: 1})}, {"vars": {name: 1}, "vars.n": 0}]


@pytest.mark.parametrize("shared", spellings("a"))
@pytest.mark.parametrize("own", spellings("b"))
def test_a_conversations_variables_join_those_of_its_first_turn(folder, shared, own):
    turns = [{"question": "One", **own}, {"question": "Two", "fact": "b", **own}]
    (case,) = folder.read("cases", "c.jsonl", [{**shared, "turns": turns}])
    assert case.vars == {"a": 1, "b": 1} | ({"n": 0} if "vars.n" in shared | own else {})


@pytest.mark.parametrize(
    "own",
    [
        {"vars": None, "history": None},
        {"vars": {}, "history": []},
        {"history": LISTED},
        {"vars": {"a": None}, "history": [["human", "Hi"], ["ai", "Hello"]]},
    ],
)
def test_a_first_turn_that_adds_nothing_keeps_what_its_conversation_gives(folder, own):
    row = {"vars.a": 1, "chat_history": LISTED, "turns": [{"question": "One", "fact": "a", **own}]}
    (case,) = folder.read("cases", "c.jsonl", [row])
    assert (case.vars, case.history) == ({"a": 1}, HISTORY)


@pytest.mark.parametrize(
    "content, words",
    [
        ("- turns: []", "c.yaml:1: turns is not a list"),
        ("- turns: [One, Two]", "has no expectation"),
        ("- turns:\n  - {question: A, fcat: a}\n  - {question: B, fact: b}", "c.yaml:2: unknown key “fcat”"),
        ("- {fact: a, turns: [One]}", "belongs to one turn"),
        ("- {question: A, fact: a, turns: [One]}", "both a question and turns"),
        ("- {question: A, fact: a, histroy: []}", "did you mean history"),
        ("- {question: A, fact: a, history: [Hi]}", "has no role"),
        ("- {question: A, fact: a, history: [{role: user, contnet: Hi}]}", "has no content"),
        ("- {messages: [{content: A}], fact: a}", "has no role"),
        ("- {question: A, fact: a, vars: pro}", "vars is not a mapping"),
        ("- {messages: [{role: user, content: A, fact: a}], fact: b}", "list the questions as turns"),
        ("- {messages: [{role: system, content: A}], fact: b}", "hold no question"),
        ("- {id: a, turns: [{question: A, fact: a}]}\n" * 2, "c.yaml:2: turn 1 of “a” is already at line 1"),
        ("- turns: [Hi, {question: A, fact: a, vars: {n: 1}}]", "other vars"),
        ("- turns: [{question: Hi, fact: a}, {question: A, fact: a, history: [[user, Yo]]}]", "a history of its own"),
        ("- vars.n: 1\n  turns:\n  - {question: A, fact: a, vars: {n: 2}}", "c.yaml:3: this turn and its conversation"),
        ("- {vars: {n: 1}, turns: [{question: A, fact: a, vars.n: 2}]}", "disagree on “vars.n”"),
        ("- {history: [[user, Hi]], turns: [{question: A, fact: a, history: [[user, Yo]]}]}", "disagree on “history”"),
        ("- {vars: pro, turns: [{question: A, fact: a}]}", "vars is not a mapping"),
        ("- {conversation: a, turn: first, question: A, fact: a}", "not a number"),
        ("- {conversation: a, turn: 1, role: user, message: A, fact: a}", "messages, not turns"),
        (f"- turns: [{'Hi, ' * 200}{{question: A, fact: a}}]", "limit of 200 turns"),
        (f"- {{question: A, fact: a, history: [{'[user, Hi], ' * 2001}]}}", "limit of 2,000 messages"),
    ],
    ids=lambda text: text[:40],
)
def test_a_broken_conversation(folder, content, words):
    assert words in folder.error("cases", "c.yaml", content)
