import os
import sys
import venv
from pathlib import Path
from types import SimpleNamespace as Thing

import pytest

from asking import ask
from ragguard.core.errors import InputError
from ragguard.core.reply_parts import reply_parts
from ragguard.core.rows import Retrieved
from ragguard.targets.live import read_reply
from ragguard.targets.worker import StreamReader

OPEN = "We open at ten."


@pytest.fixture
def run(project):
    def run(source, *questions, call="bot:ask", **target):
        project.write("bot.py", source)
        return ask(project.folder, questions or ["When?"], type="python", call=call, **target)

    return run


def test_no_kind_of_printing_corrupts_a_result(run):
    source = """
import os, subprocess, sys
print('{"id": "c0", "answer": "at import"}')
def ask(question):
    os.write(1, b'{"id": "c0", "answer": "from C"}\\n')
    subprocess.run([sys.executable, "-S", "-c", "print(end='{')"])
    return f"real {sys.stdin.read()!r} {sys.argv[1:]}"
"""
    assert run(source)[0].answer == "real '' []"


def test_an_error_holds_no_setting_that_the_app_loaded_itself(run):
    source = "import os\nos.environ['DB'] = 'plumtree-lane'\ndef ask(q): raise OSError('no ' + os.environ['DB'])\n"
    assert "OSError: no ${DB}" in run(source)[0].error


def test_an_answer_may_be_streamed_by_an_async_generator(run):
    assert run("async def ask(question):\n    yield 'We open '\n    yield 'at ten.'\n")[0].answer == OPEN


def test_async_calls_overlap_on_one_loop(run):
    source = """
import asyncio
arrived = []
async def ask(question):
    arrived.append(question)
    while len(arrived) < 3:
        await asyncio.sleep(0.01)
    return str(id(asyncio.get_running_loop()))
"""
    (loop,) = {reply.answer for reply in run(source, *"abcd", concurrency=3, timeout=10)}
    assert loop.isdecimal()


def test_sync_calls_overlap_in_threads(run):
    source = "import threading\nboth = threading.Barrier(2)\ndef ask(question):\n    both.wait()\n    return question"
    assert [reply.answer for reply in run(source, "a", "b", concurrency=2, timeout=10)] == ["a", "b"]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_one_at_a_time_stays_on_the_importing_thread(run, kind):
    source = f"""
import sqlite3
database = sqlite3.connect(":memory:")
{kind} ask(question):
    return database.execute("select ?", [question]).fetchone()[0]
"""
    assert [reply.answer for reply in run(source, "a", "b")] == ["a", "b"]


@pytest.mark.parametrize("kind, concurrency", [("def", 1), ("async def", 1), ("async def", 2)])
def test_an_exception_names_the_line_and_spares_the_rest(run, kind, concurrency):
    source = f"import sys\n{kind} ask(question):\n    return eval(question)"
    replies = run(source, "{}['shelf']", "sys.exit(4)", "None", "''", "{}", "7", "'Fine.'", concurrency=concurrency)
    assert "bot.py:3: KeyError: 'shelf'" in replies[0].error
    assert [reply.error is None for reply in replies] == [False] * 6 + [True]


def test_one_exception_for_every_question_ends_the_run_early(run):
    source = "def ask(question):\n    raise ConnectionError('no database')"
    replies = run(source, *"q" * 100)
    assert all("no database" in reply.error for reply in replies)
    assert sum("the app is down" in reply.error for reply in replies) > 60


def test_a_list_of_texts_is_checked_as_documents(project):
    project.write("bot.py", "ask = lambda question: ['Parking is free.', 'Dogs are welcome.']")
    project.configure(cases=[{"question": "Parking?", "fact": "free"}], target={"type": "python", "call": "bot:ask"})
    assert [case["outcome"] for case in project.results().values()] == ["hit"]


def test_a_method_can_be_called_and_modules_may_share_our_names(run, project):
    project.write("app.py", "class Bot:\n    def ask(self, question):\n        return 'Mine.'")
    assert run("import app\nbot = app.Bot()", call="bot:bot.ask")[0].answer == "Mine."


def test_a_class_is_made_once(run):
    source = """
class Bot:
    made = []
    def __init__(self, k=3):
        self.made.append(k)
    def ask(self, question):
        return str(self.made)
"""
    assert [reply.answer for reply in run(source, "a", "b", call="bot:Bot.ask")] == ["[3]", "[3]"]
    assert "Bot needs arguments" in run(source.replace("k=3", "k"), call="bot:Bot.ask")[0].error


@pytest.mark.parametrize("imports, is_package", [("import words", False), ("from . import words", True)])
def test_a_script_has_its_own_folders_imports(run, project, imports, is_package):
    project.write("my-apps/shop/words.py", "HELLO = 'Hello.'")
    project.write("my-apps/shop/__init__.py" if is_package else "other.txt", "")
    project.write(
        "my-apps/shop/main.py", f"{imports}\nask = lambda question: words.HELLO\nassert __name__ != '__main__'"
    )
    assert run("", call="my-apps/shop/main.py:ask")[0].answer == "Hello."
    assert "there is no script" in run("", call="my-apps/mian.py:ask")[0].error


def test_a_stream_stops_at_the_size_limit(run):
    assert "limit of 16 MiB" in run("def ask(question):\n    while True:\n        yield 'a' * 99999")[0].error


@pytest.mark.parametrize(
    "result",
    [
        {"answer": "At", "cut_off": True},
        Thing(content="At", response_metadata={"stop_reason": "max_tokens"}),
        {"llm": {"replies": [Thing(text="At", meta={"finish_reason": "length"})]}},
        iter([{"choices": [{"delta": {"content": "At"}}]}, {"choices": [{"delta": {}, "finish_reason": "length"}]}]),
        Thing(output=[], output_text="At", incomplete_details=Thing(reason="max_output_tokens")),
    ],
)
def test_a_result_that_says_it_was_cut_off(result):
    reply = read_reply(reply_parts(result, StreamReader(None, 1000).read), 0)
    assert (reply.answer, reply.cut_off) == ("At", True)


@pytest.mark.parametrize(
    "source, says",
    [("import absent_package", "`python` key"), ("ask = 1", "not a function"), ("", "no attribute"), ("(", "Syntax")],
)
def test_an_app_that_cannot_be_loaded_says_why(run, source, says):
    assert all(says in reply.error for reply in run(source, "a", "b"))


def test_a_quick_edit_is_never_hidden_by_bytecode(run):
    assert [run(f"ask = lambda question: '{word}'")[0].answer for word in ("old", "new")] == ["old", "new"]


def test_scores_and_ids_that_json_lacks(run):
    source = """
import decimal, uuid
def ask(question):
    return [{"id": uuid.UUID(int=1), "score": decimal.Decimal(question), "meta": {"client": object()}}]
"""
    good, bad = run(source, "0.5", "NaN")
    assert good.retrieved == [Retrieved("00000000-0000-0000-0000-000000000001", None, 0.5)]
    assert "NaN" in bad.error


LANGCHAIN = Thing(page_content=OPEN, id=None, metadata={"source": "hours"})
HAYSTACK = Thing(content=OPEN, id="hours", meta={}, score=0.5)
LLAMAINDEX = Thing(node=Thing(get_content=lambda: OPEN, id_="random", ref_doc_id="hours", metadata={}), score=0.5)
UNSCORED, SCORED = [Retrieved("hours", OPEN)], [Retrieved("hours", OPEN, 0.5)]


@pytest.mark.parametrize(
    "result, answer, retrieved",
    [
        ("Ten.", "Ten.", None),
        ([], None, []),
        (iter(["Te", "n."]), "Ten.", None),
        (["hours", "Opening hours"], None, [Retrieved("hours"), Retrieved("Opening hours")]),
        ((document for document in [LANGCHAIN]), None, UNSCORED),
        ([(LANGCHAIN, 0.5)], None, SCORED),
        ([("hours", 0.5)], None, [Retrieved("hours", None, 0.5)]),
        (("Ten.", [HAYSTACK]), "Ten.", SCORED),
        (([HAYSTACK], "Ten."), "Ten.", SCORED),
        (Thing(content="Ten."), "Ten.", None),
        ({"answer": Thing(content="Ten."), "context": [LANGCHAIN]}, "Ten.", UNSCORED),
        ({"answer": "Ten.", "context": OPEN, "sources": [LANGCHAIN]}, "Ten.", UNSCORED),
        ({"answer": "Ten.", "retrieved": None, "debug": {"documents": ["x"]}}, "Ten.", None),
        ({"retrieved": ["hours"], "trace": {"result": "ok"}}, None, [Retrieved("hours")]),
        ({"result": "Ten.", "source_documents": [LANGCHAIN]}, "Ten.", UNSCORED),
        (Thing(response="Ten.", source_nodes=[LLAMAINDEX]), "Ten.", SCORED),
        ({"retriever": {"documents": [HAYSTACK]}, "llm": {"replies": ["Ten."]}}, "Ten.", SCORED),
        ({"builder": {"answers": [Thing(data="Ten.", documents=[HAYSTACK])]}}, "Ten.", SCORED),
    ],
)
def test_result_shapes(result, answer, retrieved):
    reply = read_reply(reply_parts(result, StreamReader(None, 1000).read), 0)
    assert (reply.answer, reply.retrieved) == (answer, retrieved)


@pytest.mark.skipif(os.name == "nt", reason="POSIX layout")
class TestInterpreter:
    """The app needs a package that only its own environment has."""

    APP = "import only_here\nask = lambda question: only_here.NAME"

    @pytest.fixture(autouse=True)
    def nothing_active(self, monkeypatch):
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PRE_COMMIT"):
            monkeypatch.delenv(name, raising=False)

    @staticmethod
    def make(prefix):
        venv.create(prefix, symlinks=True)
        (packages,) = prefix.glob("lib/*/site-packages")
        (packages / "only_here.py").write_text(f"NAME = {prefix.name!r}")
        return prefix

    def test_the_order_of_choice(self, run, project, tmp_path, monkeypatch):
        monkeypatch.setenv("PATH", str(self.make(tmp_path / "on-path") / "bin"))
        assert run(self.APP)[0].answer == "on-path"
        monkeypatch.setenv("VIRTUAL_ENV", str(self.make(tmp_path / "active")))
        assert run(self.APP)[0].answer == "active"
        self.make(tmp_path / "venv")
        assert run(self.APP)[0].answer == "active"
        (tmp_path / ".git").mkdir()
        assert run(self.APP)[0].answer == "venv"
        self.make(project.folder / ".venv")
        assert run(self.APP)[0].answer == ".venv"
        self.make(project.folder / "named")
        assert run(self.APP, python="named/bin/python")[0].answer == "named"
        assert run(self.APP, python="named")[0].answer == "named"

    def test_a_hooks_own_environment_is_passed_over(self, run, project, tmp_path, monkeypatch):
        hook, users = self.make(tmp_path / "py_env-python3"), self.make(tmp_path / "users")
        monkeypatch.setenv("PRE_COMMIT", "1")
        monkeypatch.setenv("VIRTUAL_ENV", str(hook))
        monkeypatch.setenv("PATH", f"{hook}/bin:{users}/bin")
        assert run(self.APP)[0].answer == "users"
        assert run(self.APP, python="python")[0].answer == "users"

    def test_our_own_is_the_last_resort(self, run, tmp_path, monkeypatch):
        monkeypatch.setenv("PATH", str(self.make(tmp_path / "bare") / "bin"))
        replies = run("import sys, msgspec\nask = lambda question: sys.executable", "a", "b", concurrency=2)
        assert {Path(reply.answer) for reply in replies} == {Path(sys.executable)}

    def test_a_missing_one_is_located(self, run):
        with pytest.raises(InputError, match=r"ragguard\.yaml:5: the program “env/bin/python”"):
            run(self.APP, python="env/bin/python")
