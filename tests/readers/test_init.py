"""`ragguard init`."""

import pytest
import yaml

from harness import REPOSITORY
from ragguard.cli.main import main
from ragguard.core.errors import RunError
from ragguard.core.ids import derive_id
from ragguard.core.rows import Document
from ragguard.testset import starter
from ragguard.testset.starter_cases import starter_cases
from ragguard.testset.starter_text import workflow

FAQ = """\
Question,Answer
When do you open?,Doors open at 9:30. Keep your ticket for 30 days.
Can I get a refund?,Refunds are paid within 30 days.
Is there a café?,"Yes, upstairs."
"""


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """Runs a command in the folder, and gives its exit code and all that it printed."""
    monkeypatch.chdir(folder.path)
    return lambda *arguments: (main(arguments), "".join(capsys.readouterr()))


def test_the_example_passes_and_its_suggested_edit_fails(folder, run):
    code, said = run("init")
    assert (code, run("validate", "--strict")[0], run("check")[0]) == (0, 0, 0)
    assert "change $7 to $9" in said
    folder.write("example-faq.md", (folder.path / "example-faq.md").read_text().replace("$7", "$9"))
    assert run("check")[0] == 1


def test_it_says_what_it_found_and_what_to_do(folder, run):
    folder.write("our faq, #1.csv", FAQ)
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
        ("Yes, upstairs.", "There is one on the roof.", 0),
    ],
)
def test_what_the_starter_cases_catch(folder, run, old, new, code):
    folder.write("faq.csv", FAQ)
    run("init", "faq.csv")
    folder.write("faq.csv", FAQ.replace(old, new))
    assert run("check")[0] == code


def test_an_entry_is_known_by_its_id_where_another_could_pass_for_it():
    questions = ["How do I reset my password?", "How do I reset my PIN?"]
    documents = [Document(derive_id(question), "Ask at the desk.", question) for question in questions]
    assert [case["expected"] for case in starter_cases(documents)] == [document.id for document in documents]


def test_twins_share_a_case_and_an_entry_without_a_question_gets_one():
    documents = [
        Document("a", "Yes.", "Open on Sunday?"),
        Document("b", "No.", "open on sunday"),
        Document("c", "Parking is free for guests. See COVID-19 rules at https://shop.example/2."),
    ]
    assert starter_cases(documents) == [
        {"id": "open-on-sunday", "question": "Open on Sunday?", "expected": ["a", "b"]},
        {"id": "c", "question": "Parking is free for guests.", "expected": "c"},
    ]


@pytest.mark.parametrize("name", ["ragguard.yaml", "ragguard.yml", "ragguard.baseline.jsonl", "ragguard.cases.yaml"])
def test_it_overwrites_nothing(folder, run, name):
    folder.write(name, "mine")
    code, said = run("init")
    assert (code, f"{name}: already exists" in said) == (2, True)
    assert {file.name: file.read_text() for file in folder.path.iterdir()} == {name: "mine"}


def test_a_failure_midway_leaves_nothing(folder, run, monkeypatch):
    def fail(manifest):
        raise RunError("the disk is full")

    monkeypatch.setattr(starter, "accept", fail)
    assert (run("init")[0], list(folder.path.iterdir())) == (3, [])


def test_unknown_columns_are_named_with_a_flag(folder, run):
    folder.write("faq.csv", FAQ.replace("Question,Answer", "They ask,We say"))
    code, said = run("init", "faq.csv")
    assert (code, "“We say”" in said, "--column text=COLUMN" in said) == (2, True, True)
    assert run("init", "faq.csv", "--column", "text=We say", "--column", "title=They ask")[0] == 0
    assert run("check")[0] == 0


def test_a_manifest_in_another_folder(folder, run):
    folder.write(".git/HEAD", "")
    folder.write("kb/faq.csv", FAQ)
    code, said = run("init", "kb", "-m", "gate/ragguard.yaml")
    assert (code, run("check", "-m", "gate/ragguard.yaml")[0]) == (0, 0)
    assert workflow("gate/ragguard.yaml") in said
    step = yaml.safe_load(workflow("gate/ragguard.yaml"))["jobs"]["check"]["steps"][-1]
    assert step["with"] == {"manifest": "gate/ragguard.yaml"}


def test_the_workflow_is_the_documented_one():
    assert workflow("ragguard.yaml") in (REPOSITORY / "docs/github.md").read_text(encoding="utf-8")


def test_every_saved_file_gives_a_passing_project(folder, run, data):
    for faq in (file for file in (data / "as-saved").iterdir() if file.is_file()):
        manifest = f"{faq.stem}/ragguard.yaml"
        codes = [run(*command, "-m", manifest)[0] for command in (["init", str(faq)], ["validate"], ["check"])]
        assert (faq.name, codes) == (faq.name, [0, 0, 0])
