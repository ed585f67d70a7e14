"""Neither side of a comparison is scored with part of its input missing."""

import hashlib
import os
import shutil

import pytest

import ragguard
from harness import MUSEUM_CASES, Project
from mock_github import mock_github

PRICE = MUSEUM_CASES[0]
TICKETS = "An adult ticket costs $18.\n"
DEARER = TICKETS.replace("$18", "$21")
PAGE = "pages/desk/tickets.md"
LOCAL = ("-c", "protocol.file.allow=always")


def library(project, pages):
    other = Project(project.folder.parent / "library")
    for name, text in pages.items():
        other.write(name, text)
    other.git("init", "--initial-branch=main")
    other.commit()
    return other


def museum(project, kept_as, corpus="pages"):
    project.git("init", "--initial-branch=main")
    project.write("pages/hours.md", "The galleries close at 17:30.\n")
    if kept_as == "submodule":
        project.git(*LOCAL, "submodule", "add", library(project, {"tickets.md": TICKETS}).folder, "pages/desk")
    elif kept_as == "link out":
        (project.folder / "pages/desk").symlink_to(library(project, {"tickets.md": TICKETS}).folder)
    elif kept_as in ("link", "link to ignored"):
        project.write("elsewhere/tickets.md", TICKETS)
        (project.folder / "pages/desk").symlink_to("../elsewhere")
    else:
        project.write(PAGE, TICKETS)
    if "ignored" in kept_as:
        project.write(".gitignore", "tickets.md\n")
    if kept_as in ("lfs", "filter"):
        pointer = (
            r"printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%.64s\nsize 27\n' $(sha256sum) | head -3"
        )
        project.git("config", "filter.kept.clean", pointer.replace("%", "%%") if kept_as == "lfs" else "base64")
        project.write(".gitattributes", "tickets.md filter=kept\n")
    project.configure(corpus=corpus, cases=[PRICE]).run("accept", expect=0)
    project.commit()
    project.git("switch", "--create", "work")
    return project


def verdict(project):
    report = ragguard.check(project.folder, base="main")
    return report.verdict, "its baseline there is used" in " ".join(report.notes)


@pytest.mark.parametrize("corpus", ["pages", "pages/**/*.md"])
@pytest.mark.parametrize(
    ("kept_as", "falls_back"),
    [
        ("submodule", False),
        ("link", False),
        *((how, True) for how in ("link out", "link to ignored", "ignored", "lfs", "filter")),
    ],
)
def test_an_edit_to_a_page_that_is_no_plain_file_is_caught(project, kept_as, falls_back, corpus):
    museum(project, kept_as, corpus).write("README.md", "Hello")
    project.commit()
    assert verdict(project)[0] == "pass"
    project.write(PAGE, DEARER)
    assert verdict(project) == ("fail", falls_back)


def test_lfs_content_is_taken_from_the_clones_store(project):
    digest = hashlib.sha256(TICKETS.encode()).hexdigest()
    museum(project, "lfs").write(f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}", TICKETS)
    project.write(PAGE, DEARER)
    assert verdict(project) == ("fail", False)


def test_a_page_that_is_no_longer_generated_is_caught(project):
    (museum(project, "ignored").folder / PAGE).unlink()
    assert verdict(project) == ("fail", True)


def test_a_page_that_main_deleted_is_not_blamed_on_the_branch(project):
    museum(project, "file").git("switch", "main")
    (project.folder / PAGE).unlink()
    project.commit()
    assert verdict(project) == ("pass", False)


def test_a_checkout_that_lacks_a_part_is_refused_with_the_remedy(project):
    museum(project, "submodule").git("submodule", "deinit", "--force", "pages/desk")
    assert "submodules: true" in project.run("check", expect=2).stderr
    project.configure(corpus="pages/*.md", cases=[{"question": "When do galleries close?", "fact": "17:30"}])
    project.run("check", expect=0)


def test_an_lfs_pointer_is_not_read_as_a_page(project):
    museum(project, "lfs").write(PAGE, project.git("show", f"HEAD:{PAGE}") + "\n")
    assert "git lfs pull" in project.run("check", expect=2).stderr


def test_a_sparse_checkout_neither_drops_pages_nor_moves_manifests(project):
    museum(project, "file").git("sparse-checkout", "set", "--no-cone", "/*", "!/pages/desk/")
    assert "sparse" in project.run("check", expect=2).stderr
    project.git("sparse-checkout", "set", "--no-cone", "/shop/")
    shop = Project(project.folder / "shop").configure(corpus=[{"id": "a", "text": DEARER}], cases=[PRICE])
    shop.run("accept", expect=0)
    assert "first adoption" in shop.run("check", "--base", "main", expect=0).stdout


@pytest.mark.parametrize("links", [{"a": ".", "b": "."}, {"up": ".."}, {"x/to": "../y", "y/to": "../x"}])
def test_links_in_a_ring_end(project, links):
    museum(project, "file")
    for name, target in links.items():
        (project.folder / "pages" / name).parent.mkdir(exist_ok=True)
        (project.folder / "pages" / name).symlink_to(target)
    project.commit()
    assert project.json("validate")["suites"]["help"]["documents"] == 2
    project.run("check", "--base", "HEAD", expect=0)
    project.run("hook", "check", PAGE, expect=0)


def test_a_base_that_is_the_checkout_is_said_to_be(project):
    assert "compared with itself" in project.museum().run("check", "--base", "main", expect=0).stdout


def test_a_workspace_that_another_user_owns_is_compared(project):
    museum(project, "submodule").write(PAGE, DEARER)
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "dubious ownership" in project.run("check", "--base", "main", env=foreign, expect=2).stderr
    found = project.results("--base", "main", env={**foreign, "GITHUB_WORKSPACE": str(project.folder)}, expect=1)
    assert found["price"]["cause"]["diff"]


@pytest.mark.parametrize(
    ("name", "size"), [("corpus.jsonl", 5 * 2**30), ("cases.csv", 2**30), ("ragguard.baseline.jsonl", 2**30)]
)
def test_a_huge_file_is_refused_before_it_is_hashed(project, monkeypatch, name, size):
    project.museum(cases=project.write("cases.csv", "question,fact\nTicket cost?,$18\n"))
    os.truncate(project.folder / name, size)
    read = []
    monkeypatch.setattr("ragguard.gate.inputs.files_digest", lambda names, tree: read.extend(names) or "")
    with pytest.raises(ragguard.InputError, match="limit"):
        ragguard.check(project.folder)
    assert read and name not in read


def test_a_pull_request_on_real_pages_in_a_shallow_submodule(project, data, tmp_path):
    shutil.copytree(data / "docs/plausible", project.folder.parent / "library")
    pages = library(project, {})
    project.git("init", "--initial-branch=main")
    project.git(*LOCAL, "submodule", "add", pages.folder.as_uri(), "kb")
    trial = {"id": "trial", "question": "How long is the free trial, and do I need a credit card?", "fact": "30-day"}
    project.configure(corpus="kb/pages", cases=[trial]).run("accept", expect=0)
    base = project.commit()

    def pull_request(name):
        head = project.commit()
        clone = Project(tmp_path / name)
        clone.git(
            *LOCAL, "clone", "--depth=1", "--recurse-submodules", "--shallow-submodules", project.folder.as_uri(), "."
        )
        with mock_github(tmp_path / f"{name}-github") as github:
            code = clone.run("check", "--github", env=github.environment(base=base, head=head)).returncode
            return code, github.bodies[0]

    project.write("README.md", "Hello")
    assert pull_request("readme")[0] == 0
    for page in pages.folder.rglob("*.md"):
        page.write_bytes(page.read_bytes().replace(b"30-day", b"60-day"))
    pages.commit()
    project.git("-C", "kb", *LOCAL, "pull")
    code, comment = pull_request("bump")
    assert code == 1 and "60-day" in comment and "cannot be scored" not in comment
