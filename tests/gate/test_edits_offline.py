"""What an edit to the corpus shows without asking any app: what a live suite's cases lost."""

import pytest

from harness import MUSEUM_FAQ, reworded

BOT = """
import json
def ask(question):
    open("asked", "w").close()
    pages = [json.loads(line) for line in open("corpus.jsonl")]
    return {"retrieved": [{"id": page["id"], "text": page["text"] + " Parking is $3."} for page in pages]}
"""
CASES = [
    {"id": "price", "question": "What does an adult ticket cost?", "fact": "$18"},
    {"id": "bags", "question": "Bags?", "passage": "Lockers in the basement hold bags"},
    {"id": "parking", "question": "Parking?", "fact": "$3"},
    {"id": "known", "question": "When do you close?", "fact": ["17:30", "never on Mondays"]},
]


@pytest.fixture
def live(project):
    project.write("bot.py", BOT)
    project.museum(cases=CASES, target={"type": "python", "call": "bot:ask"})
    (project.folder / "asked").unlink()
    yield project
    assert not (project.folder / "asked").exists()


def hook(project, corpus, expect):
    project.write("corpus.jsonl", corpus)
    return project.run("hook", "check", "corpus.jsonl", expect=expect).stdout


def test_the_hook_blocks_a_changed_figure_until_update_follows_it(live):
    printed = hook(live, reworded(MUSEUM_FAQ, "$18", "$21"), 1)
    assert "FAIL 1 regression" in printed and "no longer holds “$18”" in printed and "ragguard update" in printed
    live.run("update", expect=0)
    assert "4 cases looked up in the corpus" in live.run("hook", "check", "corpus.jsonl", expect=0).stdout


def test_the_hook_passes_on_any_option_with_its_value(live):
    live.write("corpus.jsonl", MUSEUM_FAQ[:2])
    printed = live.run("hook", "check", "--format", "markdown", "--verbose", "corpus.jsonl", expect=1).stdout
    assert printed.startswith("## ❌ ragguard failed")


def test_the_hook_blocks_a_lost_passage(live):
    assert "help/bags" in hook(live, MUSEUM_FAQ[:2], 1)


def test_a_known_failure_a_fact_from_elsewhere_and_moved_text_do_not_block(live):
    moved = [{**page, "id": f"new-{page['id']}"} for page in reworded(MUSEUM_FAQ, "17:30", "18:00")]
    assert "nothing was checked" not in hook(live, moved, 0)
    merged = [MUSEUM_FAQ[0], {"id": "all", "text": f"{MUSEUM_FAQ[1]['text']} {MUSEUM_FAQ[2]['text']}"}]
    hook(live, merged, 0)


def test_an_offline_run_against_a_base_sees_committed_edits(live):
    live.git("checkout", "-b", "topic")
    live.write("corpus.jsonl", MUSEUM_FAQ[:2])
    live.commit()
    live.run("check", "--offline", expect=0)
    assert live.results("--offline", "--base", "main", expect=1)["bags"]["cause"]["kind"] == "deleted"


def test_at_a_push_the_hook_looks_at_all_that_is_pushed(live):
    start = live.git("rev-parse", "HEAD")
    live.write("corpus.jsonl", MUSEUM_FAQ[:2])
    live.commit()
    span = {"PRE_COMMIT_FROM_REF": start, "PRE_COMMIT_TO_REF": live.commit("Another")}
    assert "help/bags" in live.run("hook", "check", "corpus.jsonl", env=span, expect=1).stdout


PAGE_BOT = """
from pathlib import Path
def ask(question):
    return {"retrieved": [{"id": page.stem, "text": page.read_text()} for page in Path("docs").iterdir()]}
"""


@pytest.mark.parametrize("command", [("check",), ("hook", "check")])
def test_a_renamed_page_of_several_entries_is_the_cause(project, command):
    entries = "## When do you open?\n\nAt 9 am each day.\n\n## What is a tune-up?\n\nWe adjust the brakes for $60.\n"
    project.write("docs/workshop.md", f"# Workshop\n\n{entries}")
    project.write("bot.py", PAGE_BOT)
    cases = [{"id": "tune", "question": "What is a tune-up?", "expected": "workshop"}]
    project.configure(corpus="docs", cases=cases, target={"type": "python", "call": "bot:ask"}).run("accept", expect=0)
    project.git("init")
    project.commit()
    project.git("mv", "docs/workshop.md", "docs/service.md")
    assert "“workshop” was renamed, and its id is now “service”" in project.run(*command, expect=1).stdout
