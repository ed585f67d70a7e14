"""Whatever goes wrong round a run, it ends cleanly and the baseline stays whole."""

import os
import signal
import subprocess
import sys

import pytest
import yaml

from harness import MUSEUM_CASES, MUSEUM_FAQ, Project, clean_environment, reworded

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and resource limits")

BASELINE = "ragguard.baseline.jsonl"
MORE = [*MUSEUM_CASES, *({"question": f"Bag {n}?", "expected": "lockers"} for n in range(200))]


def start(project, *arguments, prelude="", **options):
    program = f"{prelude}\nfrom ragguard.cli.main import run\nrun()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    environment = clean_environment(PYTHONDONTWRITEBYTECODE="1")
    return subprocess.Popen(
        [sys.executable, "-c", program, *arguments], cwd=project.folder, env=environment, text=True, **options
    )


def finish(process):
    stderr = process.communicate(timeout=60)[1]
    assert "Traceback" not in stderr
    return process.returncode, stderr


def test_an_accept_that_is_killed_while_writing_leaves_the_old_baseline(project):
    old = project.museum().read(BASELINE)
    project.write("cases.jsonl", MORE)
    prelude = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    assert finish(start(project, "accept", prelude=prelude))[0] == -signal.SIGKILL
    assert project.read(BASELINE) == old
    project.run("accept", expect=0)
    assert not list(project.folder.glob(".*.tmp"))


def test_a_full_disk(project):
    old = project.museum().read(BASELINE)
    project.write("cases.jsonl", MORE)
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    code, stderr = finish(start(project, "accept", prelude=prelude))
    assert (code, project.read(BASELINE)) == (3, old) and "cannot be written" in stderr
    assert project.git("status", "--short") == "M cases.jsonl"
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert finish(start(project, "check", stdout=full))[0] == 3


def test_a_read_only_folder(project):
    old = project.museum().read(BASELINE)
    project.write("cases.jsonl", MORE)
    project.folder.chmod(0o555)
    # Root may write anywhere until it gives up its capabilities.
    prelude = "import ctypes; ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())"
    try:
        assert finish(start(project, "check", prelude=prelude))[0] == 0
        code, stderr = finish(start(project, "accept", prelude=prelude))
    finally:
        project.folder.chmod(0o755)
    assert (code, project.read(BASELINE)) == (3, old) and "Permission denied" in stderr


def test_accepts_at_once_lose_nothing(project):
    suite = {"corpus": MUSEUM_FAQ, "cases": MORE}
    project.write("ragguard.yaml", yaml.safe_dump({"version": 1, "suites": dict.fromkeys("abcd", suite)}))
    assert [finish(run)[0] for run in [start(project, "accept", "--suite", name) for name in "abcd"]] == [0] * 4
    assert len(project.read(BASELINE).splitlines()) == 1 + 4 * len(MORE)


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_closed_pipe_keeps_the_verdict(project, form):
    project.museum().write("corpus.jsonl", reworded(MUSEUM_FAQ, "$18", "$21"))
    reader, writer = os.pipe()
    os.close(reader)
    process = start(project, "check", "--format", form, stdout=writer)
    os.close(writer)
    assert finish(process) == (1, "")


def test_spaces_crlf_and_an_ascii_locale_give_the_same_baseline(tmp_path):
    cases = "question,fact\nCafé öffnungszeiten?,17:30\n门票?,$18\n"
    manifest = "version: 1\nsuites:\n  hilfe-ü:\n    corpus: 'dä ta/*.jsonl'\n    cases: fälle.csv\n"
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    baselines = []
    for folder, ending, env in (("plain", "\n", {}), ("with spaces", "\r\n", ascii_locale)):
        project = Project(tmp_path / folder)
        project.write("dä ta/faq ü.jsonl", MUSEUM_FAQ)
        project.write("fälle.csv", cases.replace("\n", ending))
        project.write("ragguard.yaml", manifest.replace("\n", ending))
        assert "门票" in project.run("check", env=env, expect=1).stdout
        project.run("accept", "hilfe-ü", "--reason", "später", env=env, expect=0)
        baselines.append((project.folder / BASELINE).read_bytes())
        project.write(BASELINE, baselines[-1].replace(b"\n", ending.encode()))
        project.run("check", env=env, expect=0)
    assert baselines[0] == baselines[1]


def test_a_default_run_opens_no_socket_and_loads_no_heavy_library(project):
    trace = {"question": "Price?", "retrieved": ["tickets"], "answer": "A ticket costs $18 [tickets]."}
    project.museum(traces=[trace], faithfulness={})
    prelude = """
import atexit, sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event, file=sys.stderr))
heavy = {"jsonschema", "requests", "rich", "numpy", "torch"}
atexit.register(lambda: print(*heavy & set(sys.modules), end="", file=sys.stderr))
"""
    assert finish(start(project, "check", "--base", "main", prelude=prelude)) == (0, "")
