import json
import os
import signal
import sys
import threading
import time

import pytest

from asking import ask, ask_often, is_gone
from ragguard.core import limits
from ragguard.core.errors import InputError
from ragguard.core.rows import Retrieved
from ragguard.core.wording import without_quoted
from ragguard.targets import child
from ragguard.targets.child import Child

# Each question is Python that the app runs before it echoes the question back.
OBEDIENT = """
import json, os, subprocess, sys, time
open("starts", "a").write(".")
def say(**reply):
    print(json.dumps({"id": request["id"], **reply}))
for line in sys.stdin:
    request = json.loads(line)
    open("asked", "a").write(".")
    reply = {"answer": request["question"]}
    exec(request["question"])
    say(**reply)
"""
HANG = "time.sleep(60)"
CRASH = "sys.exit('the index is on fire')"
SPAWN_AND_HANG = f"""
sleeper = [sys.executable, '-c', 'import time; {HANG}']
pids = [os.getpid(), subprocess.Popen(sleeper).pid, subprocess.Popen(sleeper, start_new_session=True).pid]
json.dump(pids, open('draft', 'w')); os.rename('draft', 'pids'); {HANG}
"""


@pytest.fixture
def run(tmp_path):
    def run(*questions, program=OBEDIENT, **target):
        return ask(tmp_path, questions, type="command", run=(sys.executable, "-S", "-c", program), **target)

    return run


def failed(replies):
    return [number for number, reply in enumerate(replies) if reply.error]


def test_one_process_in_the_manifests_folder_answers_every_question(run, tmp_path):
    replies = run("'naïve ☂'", "reply = {'retrieved': ['hours', {'id': 7, 'text': 'Open.', 'score': 2}]}")
    assert replies[0].answer == "'naïve ☂'"
    assert replies[1].retrieved == [Retrieved("hours"), Retrieved("7", "Open.", 2)]
    assert (tmp_path / "starts").read_text() == "."


def test_replies_are_matched_by_id_in_any_order(run):
    backwards = """
import json, sys
held = [json.loads(sys.stdin.readline()) for _ in range(4)]
for request in reversed(held):
    print(json.dumps({"id": request["id"], "answer": request["question"]}))
"""
    assert [reply.answer for reply in run(*"wxyz", program=backwards, concurrency=4)] == list("wxyz")


@pytest.mark.parametrize(
    "noise",
    [
        "print('ready'); print('[1]'); print('{broken'); print()",
        "say(level='info', answer='draft'); say(msg='received'); print(line)",
        "print(json.dumps({'id': 'another', 'answer': 'stale'}))",
        "sys.stdout.buffer.write(bytes(range(128, 256)) + b'\\n')",
        "sys.stderr.write('flood' * 2_000_000)",
        f"print('x' * {limits.REPLY_BYTES + 10})",
    ],
)
def test_what_the_app_prints_is_no_reply(run, noise):
    assert run(noise)[0].answer == noise


@pytest.mark.parametrize(
    "statement, says",
    [
        ("reply = {}", "neither an answer nor retrieved"),
        ("reply = {'answer': ' ', 'retrieved': None}", "neither an answer nor retrieved"),
        ("reply = {'text': 'Open.'}", "only text"),
        ("reply = {'answer': 5}", "not text"),
        ("reply = {'retrieved': 'hours'}", "not a list"),
        ("reply = {'retrieved': [{'id': 'a', 'score': float('nan')}]}", "NaN"),
        ("reply = {'error': 'no quota', 'retrieved': []}", "“no quota”"),
        ("""os.write(1, b'{"id": "c0", "answer": "caf\\xe9"}\\n')""", "not UTF-8"),
        (f"reply = {{'answer': 'x' * {limits.REPLY_BYTES}}}", "past the limit"),
        ("sys.exit(0)", "exited with code 0"),
    ],
)
def test_a_malformed_reply_is_that_cases_error(run, statement, says):
    bad, good = run(statement, "1")
    assert says in bad.error
    assert (bad.answer, bad.retrieved, good.answer) == (None, None, "1")


def test_an_empty_list_is_a_result(run):
    (reply,) = run("reply = {'retrieved': []}")
    assert (reply.retrieved, reply.error) == ([], None)


def test_half_an_emoji_can_still_be_saved(run):
    assert run("reply = {'answer': 'Hi ' + chr(0xD83D)}")[0].answer == "Hi \ufffd"


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_crash_or_a_hang_costs_only_its_own_case(run, concurrency):
    replies = run("0", CRASH, "2", "3", HANG, "5", "6", concurrency=concurrency, timeout=0.7)
    assert failed(replies) == [1, 4]
    assert "the index is on fire" in replies[1].error
    assert "on fire" not in without_quoted(replies[1].error)
    assert "no reply within 0.7 s" in replies[4].error


def test_an_app_that_exits_after_each_answer_is_started_again(run):
    once = "import json; request = json.loads(input()); print(json.dumps({'id': request['id'], 'answer': 'Yes.'}))"
    assert failed(run(*"abcd", program=once)) == []


def test_questions_that_queue_do_not_time_out(run):
    assert failed(run(*["time.sleep(0.15)"] * 10, concurrency=10, timeout=0.8)) == []


def test_start_up_counts_toward_neither_timeout_nor_latency(run):
    (reply,) = run("1", program=f"import time; time.sleep(1)\n{OBEDIENT}", timeout=0.7)
    assert reply.error is None
    assert reply.seconds < 0.7


def test_an_app_that_never_reads_is_given_up_on(run, monkeypatch):
    monkeypatch.setattr(child, "LEAST_START_SECONDS", 0.2)
    replies = run("long " * 100_000, "b", program=f"import time; {HANG}", timeout=0.1)
    assert all("had read no question" in reply.error for reply in replies)


@pytest.mark.parametrize("concurrency", [1, 8])
def test_an_app_that_cannot_start_is_started_once(run, tmp_path, concurrency):
    replies = run(*"a" * 50, program="open('starts', 'a').write('.'); import nowhere", concurrency=concurrency)
    assert all("No module named 'nowhere'" in reply.error for reply in replies)
    assert (tmp_path / "starts").read_text() == "."


def test_a_line_sent_after_the_process_ended_is_unread(tmp_path):
    ended = threading.Event()
    ended_child = Child([sys.executable, "-c", ""], tmp_path, print, ended.set)
    assert ended.wait(30)
    assert not ended_child.has_unread_input
    ended_child.send(b"late\n")
    assert ended_child.has_unread_input


def test_an_app_that_dies_for_good_ends_the_run_early(run, tmp_path):
    mortal = OBEDIENT.replace("    exec(", "    assert not os.path.exists('dead')\n    exec(")
    replies = run("0", "open('dead', 'w')", *"1" * 60, program=mortal)
    assert failed(replies) == list(range(2, 62))
    assert "the app is down" in replies[30].error
    assert len((tmp_path / "asked").read_text()) < 10


def test_an_app_that_hangs_on_everything_is_not_tried_on_each_open_question(run, tmp_path):
    replies = run(*[HANG] * 100, concurrency=32, timeout=0.05)
    assert len(failed(replies)) == 100
    assert len((tmp_path / "starts").read_text()) < 25


@pytest.mark.parametrize("before, after", [(0, 2), (1, 1)])
def test_a_run_of_bad_cases_does_not_end_the_run(run, before, after):
    replies = run(*"1" * before, *[CRASH] * 8, *"1" * after)
    assert failed(replies) == list(range(before, before + 8))
    assert not any("is down" in (reply.error or "") for reply in replies)


def test_each_case_is_repeated_and_counted_once(tmp_path):
    target = {"type": "command", "run": (sys.executable, "-c", OBEDIENT), "repeats": 3, "concurrency": 2}
    steps = []
    replies = ask_often(tmp_path, ["1", "2"], steps.append, **target)
    assert [[reply.answer for reply in each] for each in replies] == [["1"] * 3, ["2"] * 3]
    assert steps == [1, 1]


def test_an_inherited_key_reaches_the_checks_but_no_error(run, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "vk-31415926")
    key = "os.environ['VENDOR_API_KEY']"
    replies = run(f"sys.exit('x' * 395 + {key})", f"reply = {{'answer': {key}, 'retrieved': [{key}]}}")
    assert "5926" not in replies[0].error
    assert replies[1].answer == "vk-31415926"


def test_a_missing_program_is_located(tmp_path):
    with pytest.raises(InputError, match=r"ragguard\.yaml:5: the program “\./nowhere”"):
        ask(tmp_path, ["a"], type="command", run=("./nowhere",))


def test_a_timeout_leaves_no_descendant(run, tmp_path):
    assert failed(run(SPAWN_AND_HANG, timeout=2)) == [0]
    assert all(map(is_gone, json.loads((tmp_path / "pids").read_text())))


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("number, code", [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_leaves_no_descendant(project, number, code):
    stubborn = f"import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)\n{OBEDIENT}"
    target = {"type": "command", "run": [sys.executable, project.write("app.py", stubborn)]}
    project.configure(cases=[{"question": SPAWN_AND_HANG, "fact": "x"}], target=target)
    with project.start() as check:
        while not (project.folder / "pids").exists() and check.poll() is None:
            time.sleep(0.02)
        check.send_signal(number)
        assert check.wait(20) == code
    assert all(map(is_gone, json.loads(project.read("pids"))))
