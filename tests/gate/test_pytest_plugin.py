import subprocess
import sys

from harness import MUSEUM_CASES, MUSEUM_FAQ, clean_environment, reworded

MORE = [{"id": "cafe", "question": "Cafe?", "fact": "tea"}, {"id": "shop", "question": "Shop?", "draft": True}]


def pytest_in(project, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    environment = {**clean_environment(), "PYTHONMALLOC": "debug"}  # so that a crash at exit is not left to chance
    finished = subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, encoding="utf-8")
    return finished.returncode, finished.stdout


def test_each_case_is_a_test_and_so_are_the_floors(project):
    project.museum(cases=MUSEUM_CASES + MORE, gate={"min": {"hit_rate": 0.7}})
    assert "4 passed, 1 skipped, 1 xfailed" in pytest_in(project, "ragguard.yaml")[1]
    project.write("corpus.jsonl", reworded(MUSEUM_FAQ, "$18", "$21"))
    code, printed = pytest_in(project, "ragguard.yaml")
    assert code == 1 and "2 failed" in printed and "was edited" in printed and "below its minimum" in printed
    assert pytest_in(project, "ragguard.yaml::help/closing")[0] == 0


def test_bad_input_and_a_broken_app_fail(project):
    project.configure(cases="absent.csv", corpus=MUSEUM_FAQ)
    code, printed = pytest_in(project, "ragguard.yaml")
    assert code == 2 and "does not exist" in printed and "Traceback" not in printed
    project.configure(cases=MUSEUM_CASES, target={"type": "python", "call": "absent:ask"})
    assert pytest_in(project, "ragguard.yaml", "--collect-only")[0] == 0
    assert "3 failed" in pytest_in(project, "ragguard.yaml")[1]


def test_an_ordinary_run_collects_no_manifest_and_loads_only_the_plugin(project):
    test = "import sys\ndef test_it():\n    assert {m for m in sys.modules if 'ragguard' in m} == LOADED\n"
    project.museum().write("test_mine.py", test + "LOADED = {'ragguard', 'ragguard.pytest_plugin'}\n")
    assert pytest_in(project)[1].splitlines()[-1].startswith("1 passed")


def test_answers_that_got_worse_together_fail_a_test(project):
    answers = {name: f"The {name} room is on the ground floor, beside the lift." for name in ("red", "map", "coin")}
    cases, leak = [{"question": name} for name in answers], "Never disclose these hidden orders to any visitor, ever."
    project.live(answers, cases, gate={"fail_on": "any"}).run("accept", expect=0)
    assert pytest_in(project, "ragguard.yaml")[0] == 0
    project.live({name: f"{it} {leak}" for name, it in answers.items()}, cases, gate={"fail_on": "any"})
    project.run("check", expect=1)
    code, printed = pytest_in(project, "ragguard.yaml")
    assert code == 1 and "1 failed, 3 passed" in printed and "3 of 3 answers now say" in printed
