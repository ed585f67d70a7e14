"""`ragguard build` on chat logs, in the shapes in which they are saved."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ragguard.core.errors import InputError
from ragguard.core.rows import Message
from ragguard.load.chat_logs import read_log
from reading import workbook

TALKS = [[("Is there a cafe?", "Yes."), ("When does it open?", "At 9.")], [("Hi!", "Hello."), ("Any lockers?", "Yes.")]]
SAID = [
    [(role, text) for turn in talk for role, text in zip(("user", "assistant"), turn, strict=True)] for talk in TALKS
]
LISTS = [[{"role": role, "content": text} for role, text in talk] for talk in SAID]
SYSTEM = {"role": "system", "content": "Be kind."}
SHARED = {"user": "human", "assistant": "gpt"}
ROWS = [{"session_id": n, **message} for n, talk in enumerate(LISTS) for message in talk]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


LOGS = {
    "fine-tuning.jsonl": lines({"messages": [SYSTEM, *talk]} for talk in LISTS),
    "requests.jsonl": lines({"request": {"body": json.dumps({"messages": talk[:3]})}} for talk in LISTS),
    "bare.jsonl": lines(LISTS),
    "lists.json": json.dumps(LISTS),
    "sharegpt.json": json.dumps([{"conversations": [{"from": SHARED[r], "value": t} for r, t in it]} for it in SAID]),
    "wrapped.json": json.dumps({"exported": "today", "chats": [{"id": 1, "messages": it} for it in LISTS]}, indent=1),
    "by-id.json": json.dumps(dict(enumerate(LISTS))),
    "talks.yaml": yaml.safe_dump([{"messages": talk} for talk in LISTS]),
    "messages.json": json.dumps({"messages": ROWS}),
    "interleaved.jsonl": lines(ROWS[at] for at in (0, 4, 1, 5, 2, 6, 3, 7)),
    "messages.csv": "\ufeffChats, as exported\r\n \r\nChat ID;Sender;Text\r\n"
    + "".join("{session_id};{role};{content}\r\n".format(**r) for r in ROWS),
    "exchanges.csv": "session,question,answer\n"
    + "".join(f"{n},{q},{a}\n" for n, it in enumerate(TALKS) for q, a in it),
    "answers-first.csv": "conversation,turn,role,text\n"
    + "".join(f"{n},{at // 2},{it[at][0]},{it[at][1]}\n" for n, it in enumerate(SAID) for at in (1, 0, 3, 2)),
    "merged.csv": "Details,,Said,\nconversation,turn,question,answer\n"
    + "".join(f"{'' if at else n},{at + 1},{q},{a}\n" for n, it in enumerate(TALKS) for at, (q, a) in enumerate(it))
    + "1,3,,What a nice picture.\nTotal,5\n",
    "later-sheet.xlsx": workbook(notes=[["Exported today"]], log=[list(ROWS[0]), *(list(r.values()) for r in ROWS)]),
    "titled.txt": "Chats\n=====\n"
    + "---\n".join("Monday\n\nBot: Welcome!\n" + "".join(f"User: {q}\nBot: {a}\n" for q, a in it) for it in TALKS),
    "transcript.txt": "---\n".join("".join(f"User: {q}\nBot: {a}\n" for q, a in talk) for talk in TALKS),
}


@pytest.mark.parametrize("name", LOGS)
def test_every_shape_gives_the_customers_questions_with_their_history(project, name):
    found = read_log(project.folder / project.write(name, LOGS[name]))
    assert [(it.text, it.history) for it in found] == [
        ("Is there a cafe?", ()),
        ("When does it open?", (Message("user", "Is there a cafe?"), Message("assistant", "Yes."))),
        ("Any lockers?", ()),
    ]


def test_turns_give_the_order_where_a_row_holds_two_messages(project):
    rows = ["c,2,user,When does it open?,", "c,1,bot,Yes.,Upstairs.", "c,1,user,Is there a cafe?,"]
    log = project.write("log.csv", "\n".join(["conversation,turn,role,text,answer", *rows]))
    history = read_log(project.folder / log)[0].history
    assert [it.content for it in history] == ["Is there a cafe?", "Yes.", "Upstairs."]


@pytest.mark.parametrize("output", ["cases.yaml", "cases.jsonl", "cases.csv"])
def test_a_follow_up_keeps_its_masked_history_and_repeats_only_in_the_same_setting(project, output):
    openings = ["Is there a cafe? I am kim@example.com", "Do you have a gift shop?", "Do you have a gift shop?"]
    talks = [[{"role": "user", "content": it}, *LISTS[0][1:3]] for it in openings]
    project.run("build", project.write("log.jsonl", lines({"messages": it} for it in talks)), "-o", output, expect=0)
    written = project.read(output)
    assert written.count("When does it open?") == 2 and "kim@" not in written
    assert "nothing to add" in project.run("build", "log.jsonl", "--extend", output, "-o", "more.yaml").stdout


@pytest.mark.parametrize("own", [{"type": "question"}, {"sender": "customer"}])
def test_a_plain_list_of_messages_is_no_conversation(project, own):
    path = project.folder / project.write("list.json", json.dumps([{"text": it, **own} for it in ("Cafe?", "Shop?")]))
    assert [(it.text, it.history) for it in read_log(path)] == [("Cafe?", ()), ("Shop?", ())]


@pytest.mark.parametrize(
    "rows, histories",
    [
        ("a,2,Dear?\nb,1,Shop?\na,1,Cafe?\n", {"Dear?": ["Cafe?"], "Shop?": [], "Cafe?": []}),
        ("a,1,Cafe?\n,2,Dear?\n,1,Shop?\n", {"Cafe?": [], "Dear?": ["Cafe?"], "Shop?": []}),
        ("a,2,Cafe?\na,1,Dear?\na,2,Shop?\n", {"Cafe?": [], "Dear?": ["Cafe?"], "Shop?": ["Cafe?", "Dear?"]}),
    ],
)
def test_numbered_turns_are_joined_with_no_answers(project, rows, histories):
    found = read_log(project.folder / project.write("log.csv", "conversation,turn,message\n" + rows))
    assert {it.text: [message.content for message in it.history] for it in found} == histories


@pytest.mark.parametrize(
    "log, warned",
    [
        ("chat_id,sender,message\n1,visitor,Cafe?\n1,Kim (support),Yes.\n2,end-user,Shop?\n", ""),
        ("chat_id,sender,message\n1,user,Cafe?\n1,lurker,Rude.\n2,user,Shop?\n", "“lurker”: 1 message left out"),
        (
            "chat_id,author,message\n1,Kim,Welcome aboard\n1,Jo,Cafe?\n2,Al,Shop?\n2,Kim,Yes.\n",
            "“Kim”: 2 messages left",
        ),
        ("chat_id,role,text,private\n1,user,Cafe?,no\n1,agent,Rude.,yes\n1,user,Rude!,yes\n1,user,Shop?,\n", ""),
        ("text,type\nCafe?,comment\nRude.,internal note\nShop?,comment\n", ""),
        ("chat_id,type,text\n1,system,Rude.\n1,human,Cafe?\n1,tool,Rude.\n1,ai,Yes.\n2,Human,Shop?\n", ""),
        ("chat_id,Type,text\n1,user,Cafe?\n1,bot,Rude.\n2,user,Shop?\n", ""),
        ("chat_id,type,text\n1,visitor,Cafe?\n1,support,Rude.\n2,visitor,Shop?\n", ""),
        ("chat_id,type,role,text\n1,ai,user,Cafe?\n1,ai,assistant,Rude.\n2,human,user,Shop?\n", ""),
        ("type,text\nquestion,Cafe?\nbot,Shop?\n", ""),
        ("type,question,answer\nuser,Cafe?,Yes.\nbot,Shop?,No.\n", ""),
        ("type,text\nbilling,Cafe?\nai,Shop?\n", ""),
        ('transcript\n"User:Cafe?\nAgent:Yes.\nInternal note:Rude,\nRude\nUser:Shop?"\n', ""),
        ("type,text\nbot,Cafe?\nsystem,Shop?\n", ""),
        ("text\nCafe?\n[Internal] Rude.\nShop?\n", ""),
        ("Visitor: Cafe?\nInternal note: Rude,\nvery Rude\nOperator: Yes.\nVisitor: Shop?\n", ""),
    ],
)
def test_only_what_customers_wrote_becomes_a_case(project, log, warned):
    problems = []
    found = read_log(project.folder / project.write("log.txt" if ": " in log else "log.csv", log), problems=problems)
    assert [it.text for it in found] == ["Cafe?", "Shop?"] and "Rude" not in str(found)
    assert warned in str(problems) and bool(problems) == bool(warned)


def test_a_question_about_notes_is_no_note(project):
    asked = ["Private notes are for whom?", "Staff only may use the lift?"]
    assert [it.text for it in read_log(project.folder / project.write("log.csv", "\n".join(["text", *asked])))] == asked


def test_the_speakers_column_can_be_named(project):
    path = project.folder / project.write("log.csv", "who,message\nclient,Cafe?\nstaff,Yes.\n")
    assert [it.text for it in read_log(path, {"speaker": "who"})] == ["Cafe?"]


def test_an_unknown_role_never_makes_questions_of_the_answers(project):
    project.write("log.json", json.dumps([{"messages": [{"role": "visitor", "content": "Cafe?"}, LISTS[0][1]]}]))
    assert "has no role such as user" in project.run("build", "log.json", expect=2).stderr


def test_a_first_message_that_holds_no_text_is_an_error_with_its_line(project):
    project.write("log.jsonl", lines([{"role": "ai", "content": [3]}, *ROWS]))
    assert "log.jsonl:1: this conversation cannot be read" in project.run("build", "log.jsonl", expect=2).stderr


def test_without_topics_fifty_messages_are_selected(project):
    project.write("log.csv", "message\n" + "".join(f"question{n}\n" for n in range(60)))
    assert project.json("build", "log.csv")["cleaned"]["cases"] == 50


def test_a_broken_conversation_is_an_error_with_its_line(project):
    project.write("log.jsonl", lines([{"messages": LISTS[0]}, {"messages": [*LISTS[0], 7]}, {"id": 3}]) + "{cut")
    errors = project.run("build", "log.jsonl", expect=2).stderr
    assert all(f"log.jsonl:{line}:" in errors for line in (2, 3, 4))


KEYS = st.sampled_from(["role", "content", "messages", "session_id", "question", "answer", "type", "topic"])
LEAVES = st.sampled_from(["user", "assistant", "Why?", "", '[{"role"', None, 1, True])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@given(st.sampled_from(["log.json", "log.jsonl"]), VALUES)
def test_any_json_gives_messages_or_a_located_error(tmp_path_factory, name, value):
    path = tmp_path_factory.mktemp("log") / name
    path.write_text(lines([{"messages": LISTS[0]}, value]))
    try:
        assert all(isinstance(it.text, str) for it in read_log(path))
    except InputError as error:
        assert all(problem.remedy for problem in error.problems)
