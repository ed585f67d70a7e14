"""`ragguard pin` writes only what held every time, and `ragguard review` saves each decision as it is made."""

import json
import os
import signal
import subprocess
import sys

import pytest
import yaml

from harness import MUSEUM_FAQ, clean_environment, reworded
from ragguard.tools.case_files import CaseRow, write_cases

BOT = """
import itertools
calls = itertools.count()
TICKETS = {"id": "x", "text": "Welcome to the museum shop. An adult ticket costs $18. Groups of 10 people pay less."}
def ask(question):
    turn = next(calls)
    if "dogs" in question or ("sometimes" in question and turn % 2):
        return {"retrieved": [], "answer": "I don't know."}
    if "crash" in question:
        raise ValueError("no index")
    extra = " Groups of 10 people pay less." * (turn % 2)
    return {"retrieved": [TICKETS], "answer": f"An adult ticket costs {['$18', '18 dollars'][turn % 2]} or $99.{extra}"}
"""
LIVE = {"target": {"type": "python", "call": "bot:ask"}, "grounding": {"rules": "none"}}
FREE = "def ask(q): return {'retrieved': ['Entry is always free.'], 'answer': 'Entry is free.'}"


def drafted(project, *questions, **settings):
    project.write("bot.py", BOT)
    return project.configure(cases=[{"question": it, "draft": True} for it in questions], **(LIVE | settings))


def rows(project):
    return [json.loads(line) for line in project.read("cases.jsonl").splitlines()]


def review(project, keys):
    command = [sys.executable, "-m", "ragguard", "review"]
    return subprocess.check_output(command, cwd=project.folder, env=clean_environment(), input=keys, encoding="utf-8")


def test_a_question_is_pinned_with_nothing_frozen(project):
    printed = drafted(project, "Ticket price?", "Are dogs allowed?").run("pin", expect=0).stdout
    assert rows(project) == [{"question": it, "pinned": True} for it in ("Ticket price?", "Are dogs allowed?")]
    assert "2 of 2 drafts pinned" in printed


def test_with_no_accepted_answers_only_what_held_every_time_is_pinned(project):
    drafted(project, "Ticket price?", "Are dogs allowed?", "And sometimes?", drift=False)
    printed = project.run("pin", expect=0).stdout
    assert rows(project) == [
        {"question": "Ticket price?", "expected": "x", "pinned": True},
        {"question": "Are dogs allowed?", "unanswerable": True, "pinned": True},
        {"question": "And sometimes?", "draft": True},
    ]
    assert "2 of 3 drafts pinned" in printed and "only some of the time" in printed


def test_twin_drafts_on_one_line_are_both_pinned(project):
    cases = project.write("c.json", json.dumps([{"question": "Adult ticket?", "draft": True}] * 2))
    project.configure(corpus=MUSEUM_FAQ, cases=cases).run("pin", expect=0)
    assert json.loads(project.read(cases)) == [{"question": "Adult ticket?", "expected": "tickets", "pinned": True}] * 2


def test_a_draft_that_two_sources_list_is_pinned_once(project):
    cases = project.write("c.json", json.dumps([{"question": "Adult ticket?", "draft": True}]))
    project.write(
        "ragguard.yaml",
        json.dumps(
            {
                "version": 1,
                "suites": {
                    "help": {"corpus": project.write("faq.json", json.dumps(MUSEUM_FAQ)), "cases": [cases, "c*.json"]}
                },
            }
        ),
    )
    project.run("pin", expect=0)
    assert json.loads(project.read(cases)) == [{"question": "Adult ticket?", "expected": "tickets", "pinned": True}]


def test_an_error_pins_nothing_for_its_draft(project):
    assert "no index" in drafted(project, "Ticket price?", "Will it crash?").run("pin", expect=3).stdout
    assert rows(project)[1] == {"question": "Will it crash?", "draft": True}


@pytest.mark.parametrize(
    ("name", "draft", "pinned"),
    [
        ("c.yaml", "- question: Adult ticket?\n  fact:  # to do\n  draft: true\n", "  fact: $18  # to do\n"),
        ("c.yaml", "- {question: 'Adult ticket?', fact: , pinned: false, draft: true}\n", "fact: $18 , pinned: true"),
        ("c.jsonl", '{"question":"Adult ticket?","fact":null,"draft":true}\n', '"fact":"$18"'),
    ],
)
def test_a_key_that_was_left_empty_is_filled(project, name, draft, pinned):
    project.configure(corpus=MUSEUM_FAQ, cases=project.write(name, draft)).run("pin", expect=0)
    assert pinned in project.read(name)
    assert project.results(expect=0)["adult-ticket"]["expect"] == {"fact": [["$18"]], "expected": {"tickets": 1}}


def test_a_drafts_own_expectation_is_kept_and_must_hold(project):
    cases = [{"question": "Adult ticket cost?", "expected": it, "draft": True} for it in ("tickets", "hours")]
    project.configure(corpus=MUSEUM_FAQ, cases=cases, target={"top_k": 1}).run("pin", expect=0)
    assert rows(project) == [{"question": "Adult ticket cost?", "expected": "tickets"}, cases[1]]


def test_a_fact_that_a_person_wrote_is_not_pinned_and_so_never_follows_the_documents(project):
    project.write("bot.py", BOT)
    project.configure(cases=[{"question": "Ticket price?", "fact": "$18", "draft": True}], **LIVE).run("pin", expect=0)
    assert rows(project) == [{"question": "Ticket price?", "fact": "$18"}]


@pytest.mark.parametrize(
    ("name", "draft", "confirmed"),
    [
        (
            "c.yaml",
            "- draft: true\n  question: Dogs dogs?  # ours\n",
            "- unanswerable: true\n  question: Dogs dogs?  # ours\n",
        ),
        (
            "c.yaml",
            "- question: dogs\r\n  draft: yes # new\r\n",
            "- question: dogs\r\n  unanswerable: true\r\n  # new\r\n",
        ),
        ("c.yaml", "- {question: dogs, draft: true}\n", "- {question: dogs, unanswerable: true}\n"),
        (
            "c.json",
            '[{\n  "draft":true,\n  "question":"dogs"\n}]',
            '[{\n  "unanswerable":true,\n  "question":"dogs"\n}]',
        ),
        ("c.csv", "question,draft,note\r\ndogs,x\r\n", "question,draft,note,unanswerable,pinned\r\ndogs,,,true,\r\n"),
    ],
)
def test_pinning_and_confirming_keep_the_files_layout(project, name, draft, confirmed):
    project.write("bot.py", BOT)
    project.configure(cases=project.write(name, draft.replace(",x", ",true")), drift=False, **LIVE).run("pin", expect=0)
    assert "1 confirmed" in review(project, "c\n")
    assert (project.folder / name).read_bytes().decode() == confirmed


def test_reports_keep_pinned_cases_apart_from_confirmed_ones(project):
    drafted(project, "Ticket price?").run("pin", expect=0)
    project.run("accept", expect=0)
    assert "only pinned" in project.run("check", "--verbose", expect=0).stdout
    assert project.results()["ticket-price"]["pinned"] is True


@pytest.mark.parametrize("name", ["c.yaml", "c.jsonl", "c.csv"])
def test_a_pinned_case_that_fails_can_take_the_new_answer(project, name):
    project.write("bot.py", BOT)
    write_cases(project.folder / name, [CaseRow("price", "Ticket price?", draft=True)])
    project.configure(cases=name, **LIVE).run("pin", expect=0)
    project.run("accept", expect=0)
    assert "accepted  “An adult ticket costs" in review(project, "s\n")
    project.write("bot.py", FREE)
    project.run("check", expect=1)
    assert "1 updated" in review(project, "n\n")
    now = project.results(expect=0)["price"]
    assert now["status"] == "pass" and not now.keys() & {"pinned", "expect"}


@pytest.mark.parametrize(("fact", "is_offered"), [("$18", False), ("ticket", True)])
def test_a_new_answer_replaces_a_frozen_passage_and_never_a_fact(project, fact, is_offered):
    case = {"id": "price", "question": "Ticket price?", "fact": fact, "pinned": True}
    project.write("bot.py", BOT)
    project.configure(cases=[case | {"passage": "An adult ticket costs $18."}], **LIVE).run("accept", expect=0)
    project.write("bot.py", FREE.replace("Entry", "A ticket"))
    assert ("[n]" in review(project, "n\n")) == is_offered
    assert rows(project)[0]["fact"] == fact and ("passage" not in rows(project)[0]) == is_offered
    project.run("check", expect=int(not is_offered))


def test_review_updates_accepts_confirms_and_skips(project):
    cases = [
        {"id": "price", "question": "What does an adult ticket cost?", "fact": "$18"},
        {"id": "kids", "question": "Do children need a ticket?", "fact": "go free"},
        {"id": "bags", "question": "Where can I leave a bag?", "fact": "4 hours", "pinned": True},
        {"id": "open", "question": "When do the galleries open?", "draft": True},
        {"id": "later", "question": "When do the galleries close?", "draft": True},
    ]
    project.museum(cases=project.write("c.yaml", yaml.safe_dump(cases, sort_keys=False)))
    project.write("corpus.jsonl", reworded(reworded(MUSEUM_FAQ, "$18", "$21"), "go free", "pay"))
    printed = review(project, "u\nu\na\n\na\nThey pay now\nc\nc\ns\n")
    assert "a reason is needed" in printed and "1 updated, 1 accepted, 2 confirmed, 1 skipped." in printed
    now = project.results(expect=0)
    assert now["kids"]["accepted_because"] == "They pay now" and now["price"]["expect"]["fact"] == [["$21"]]
    assert [(key, it["status"]) for key, it in now.items() if not it.get("pinned")][2:] == [
        ("bags", "pass"),
        ("open", "pass"),
        ("later", "skipped"),
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal_one_key_decides_and_ctrl_c_loses_nothing(project):
    import pty
    import termios

    project.museum(cases=[{"question": f"Bag {n}?", "fact": "4 hours", "pinned": True} for n in range(2)])
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "ragguard", "review"],
        cwd=project.folder,
        env=clean_environment(),
        stdin=theirs,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def wait_for_prompt():
        seen = b""
        while not seen.endswith(b"quit > "):
            byte = process.stdout.read(1)
            assert byte
            seen += byte

    wait_for_prompt()
    os.write(ours, b"c")
    wait_for_prompt()
    process.send_signal(signal.SIGINT)
    assert b"1 confirmed, 1 left. Every decision is saved." in process.communicate()[0]
    assert process.returncode == 130 and termios.tcgetattr(theirs)[3] & termios.ECHO
    assert [row.get("pinned") for row in rows(project)] == [None, True]
    for end in (ours, theirs):
        os.close(end)


@pytest.mark.parametrize("blank", ["''", "[]"])
def test_a_blank_fact_in_a_draft_is_filled_in(project, blank):
    cases = project.write("c.yaml", f"- {{question: How fast are refunds paid, fact: {blank}, draft: true}}\n")
    project.configure(corpus=[{"id": "a", "text": "Refunds are paid within 30 days."}], cases=cases)
    project.run("pin", expect=0)
    assert "fact: 30 days" in project.read(cases)
