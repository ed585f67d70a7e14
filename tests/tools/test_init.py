"""`ragguard init`."""

import pytest
import yaml

from ragguard.cli.main import main
from ragguard.core.errors import RunError
from ragguard.core.rows import Document
from ragguard.targets.search import Bm25Search
from ragguard.tools.starter_cases import faq_cases

FAQ = """\
Question,Answer
When do you open?,Doors open at 9:30. Keep your ticket for 30 days.
Can I get a refund?,Refunds are paid within 30 days.
Is there a café?,"Yes, upstairs."
"""


PAGES = {
    "hire": "# Hiring a boat\n\nA rowing boat costs **$13** for each hour, and leaves from the old mill. "
    "Dogs are welcome aboard as long as they stay on a short lead.\n",
    "cafe": "# The café\n\nOur kitchen serves soup and bread until the last boat has come home. "
    "The terrace is heated in winter, and has room for prams and wheelchairs.\n",
}


@pytest.fixture
def run(project, monkeypatch, capsys):
    """Runs a command in the project, and gives its exit code and all that it printed."""
    monkeypatch.chdir(project.folder)
    return lambda *arguments: (main(arguments), "".join(capsys.readouterr()))


def test_the_example_passes_and_its_suggested_edit_fails(project, run):
    code, said = run("init")
    assert (code, run("validate", "--strict")[0], run("check")[0]) == (0, 0, 0)
    assert "change $7 to $9" in said
    project.write("example-faq.md", (project.folder / "example-faq.md").read_text().replace("$7", "$9"))
    assert run("check")[0] == 1


def test_it_says_what_it_found_and_what_to_do(project, run):
    project.write("our faq, #1.csv", FAQ)
    code, said = run("init", "our faq, #1.csv")
    assert (code, run("validate")[0], run("check")[0]) == (0, 0, 0)
    for words in (
        "Found 3 entries",
        "easy ones",
        "uses: OWNER/ragguard@",
        "id: ragguard-validate",
        "id: ragguard-check",
    ):
        assert words in said


@pytest.mark.parametrize(
    "old, new, code",
    [
        ("within 30 days", "within 14 days", 1),  # though another entry still says 30 days
        ("9:30", "10:00", 1),
        ('Is there a café?,"Yes, upstairs."\n', "", 1),
        ("Is there a café?", "Does the museum have its own café?", 0),
        ("Yes, upstairs.", "Yes, on the roof.", 0),
        ("Yes, upstairs.", "TODO", 1),
    ],
)
def test_what_the_starter_cases_catch(project, run, old, new, code):
    project.write("faq.csv", FAQ)
    run("init", "faq.csv")
    project.write("faq.csv", FAQ.replace(old, new))
    assert run("check")[0] == code


@pytest.mark.parametrize(
    "name, text, code",
    [
        ("cafe", "# The café\n\nComing soon.\n", 1),
        ("hire", PAGES["hire"].replace("$13", "$15"), 0),
        ("hire", PAGES["hire"].replace(". ", ".\n").replace("welcome", "welcom") + "\nEnjoy the river.\n", 0),
    ],
)
def test_pages_get_a_guard_and_no_cases(project, run, name, text, code):
    for page, content in PAGES.items():
        project.write(f"docs/{page}.md", content)
    project.write("docs/_category_.json", '{"label": "Visiting"}')
    said = run("init", "docs")[1]
    assert "Found 2 pages" in said and "Skipped 1 file" in said
    suites = yaml.safe_load(project.read("ragguard.yaml"))["suites"]
    assert suites == {"faq": {"corpus": "docs", "gate": {"lost_content": "fail"}}}
    assert run("validate", "--strict")[0] == 0
    project.write(f"docs/{name}.md", text)
    assert run("check")[0] == code


def test_a_site_with_a_page_of_questions_is_no_faq_and_an_empty_file_is_told_once(project, run):
    for page, content in {**PAGES, "shop": "# Shop\n\nWe sell maps.\n", "blank": ""}.items():
        project.write(f"docs/{page}.md", content)
    project.write("docs/faq.md", "## Is there a café?\nYes, upstairs.\n\n## When do you open?\nAt 9:30.\n")
    code, said = run("init", "docs")
    assert (code, "3 pages and 2 entries" in said, said.count("is empty")) == (0, True, 1)
    assert "cases" not in project.read("ragguard.yaml")


def test_a_stated_encoding_is_kept_for_later_runs(project, run):
    project.write("faq.csv", "question,answer\nKoliko košta čaj?,Čaj košta 3 €.\n".encode("cp1250"))
    assert "--encoding" in run("init", "faq.csv")[1]
    assert run("init", "faq.csv", "--encoding", "windows-1250")[0] == run("check")[0] == 0
    assert "Koliko košta čaj?" in project.read("ragguard.cases.yaml")


def test_an_answer_that_was_missing_at_first_may_be_written(project, run):
    project.write("faq.csv", FAQ + "Do you sell maps?,TODO: ask the shop\n")
    assert "no answer yet, which ragguard validate names: 1." in run("init", "faq.csv")[1]
    project.write("faq.csv", FAQ + "Do you sell maps?,They are free.\n")
    assert run("check")[0] == 0


def test_twins_share_a_case_and_an_entry_without_a_question_gets_none():
    documents = [
        Document("a", "Yes.", "Open on Sunday?"),
        Document("b", "No.", "open on sunday"),
        Document("c", "Free."),
    ]
    assert [case.fields() for case in faq_cases(documents, Bm25Search())] == [
        {"id": "open-on-sunday", "question": "Open on Sunday?", "expected": ["a", "b"]}
    ]


@pytest.mark.parametrize(
    "text, fact",
    [
        ("Pick 1 of the plans. See https://shop.example/2 on COVID-19 rules.", None),
        ("1. Install Python 3 for a 1:1 chat of between 5 minutes and 6 hours.", None),
        ("A plan costs **$13**, and lasts two years.", ["$13", "two years"]),
        ("Each plan has 5 seats.", "5 seats"),
    ],
)
def test_only_real_figures_become_facts(text, fact):
    assert faq_cases([Document("a", text, "What is in a plan?")], Bm25Search())[0].fields().get("fact") == fact


@pytest.mark.parametrize("name", ["ragguard.yaml", "ragguard.yml", "ragguard.baseline.jsonl", "ragguard.cases.yaml"])
def test_it_overwrites_nothing(project, run, name):
    project.write(name, "mine")
    code, said = run("init")
    assert (code, f"{name}: already exists" in said) == (2, True)
    assert {file.name: file.read_text() for file in project.folder.iterdir()} == {name: "mine"}


def test_a_failure_midway_leaves_nothing(project, run, monkeypatch):
    def fail(*arguments, **options):
        raise RunError("the disk is full")

    monkeypatch.setattr("ragguard.tools.init.accept", fail)
    assert (run("init")[0], list(project.folder.iterdir())) == (3, [])


def test_it_says_which_columns_it_chose_and_a_flag_names_them(project, run):
    project.write("faq.csv", FAQ.replace("Question,Answer", "They ask,We say"))
    code, said = run("init", "faq.csv", "-m", "guessed/ragguard.yaml")
    assert (code, "“We say” as text" in said, "--column " in said) == (0, True, True)
    code, said = run("init", "faq.csv", "--column", "text=We say", "--column", "title=They ask")
    assert (code, "Note:" in said, run("check")[0]) == (0, False, 0)


def test_a_manifest_in_another_folder(project, run):
    project.write(".git/HEAD", "")
    project.write("kb/faq.csv", FAQ)
    code, said = run("init", "kb", "-m", "gate/ragguard.yaml")
    assert (code, run("check", "-m", "gate/ragguard.yaml")[0]) == (0, 0)
    assert 'manifest: "gate/ragguard.yaml"' in said


def test_every_saved_file_gives_a_passing_project(project, run, data):
    for faq in (file for file in (data / "as-saved").iterdir() if file.is_file()):
        manifest = f"{faq.stem}/ragguard.yaml"
        codes = [run(*command, "-m", manifest)[0] for command in (["init", str(faq)], ["validate"], ["check"])]
        assert (faq.name, codes) == (faq.name, [0, 0, 0])


def test_an_introduction_is_not_shown_as_the_first_entry(project, run):
    entries = "## Is there a café?\nYes, upstairs.\n\n## When do you open?\nDoors open at 9:30.\n"
    (project.folder / "faq.md").write_text(f"# Help\n\nWe answer mail within 2 days.\n\n{entries}", encoding="utf-8")
    assert "Found 2 entries in faq.md. The first:\n  question  “Is there a café?”" in run("init", "faq.md")[1]
