"""Input past each real limit is refused, by name, by a process that has little memory and little time."""

import sys
import zipfile

import openpyxl
import pytest

from harness import MUSEUM_CASES, MUSEUM_FAQ, serving
from ragguard.core import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")

CAPS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
"""


@pytest.fixture
def capped(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CAPS)
    project.configure(corpus=MUSEUM_FAQ, cases=MUSEUM_CASES)

    def run(*arguments, expect=2):
        finished = project.run(*arguments, env={"PYTHONPATH": str(tmp_path)}, expect=expect)
        return finished.stdout + finished.stderr

    return run


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("ragguard.yaml", limits.MANIFEST_BYTES),
        ("ragguard.baseline.jsonl", limits.FILE_BYTES),
        ("cases.jsonl", limits.STREAMED_FILE_BYTES),
        ("cases.csv", limits.FILE_BYTES),
        ("report.json", limits.REPORT_BYTES),
    ],
)
def test_a_file_that_is_too_large(project, capped, name, limit):
    if name == "cases.csv":
        project.configure(corpus=MUSEUM_FAQ, cases=name)
    with (project.folder / name).open("ab") as file:
        file.write(b"\n" * 2**17)
        file.truncate(limit + 1)  # sparse, so it takes no room
    printed = capped(*(["merge", name] if name == "report.json" else ["check"]))
    assert name in printed and f"limit of {limits.size_name(limit)}" in printed


ALIASES = "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(15))


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("cases.jsonl", lambda: f'{{"question": "{"q" * limits.ROW_BYTES}", "fact": "f"}}\n', "16 MiB"),
        ("cases.jsonl", lambda: '{"question": ' + "[" * 10**6 + "\n", "64 levels"),
        ("cases.json", lambda: "[" * 10**6, "64 levels"),
        ("cases.yaml", lambda: "[" * 10**6, "64 levels"),
        ("cases.yaml", lambda: f"- &a0 x\n{ALIASES}", "1,000,000 values"),
    ],
)
def test_a_row_that_is_too_large_or_too_deep(project, capped, name, content, limit):
    project.configure(corpus=MUSEUM_FAQ, cases=project.write(name, content()))
    assert f"limit of {limit}" in capped("check")


def test_a_workbook_that_unpacks_too_large(project, capped):
    openpyxl.Workbook().save(project.folder / "cases.xlsx")
    with (
        zipfile.ZipFile(project.folder / "cases.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook,
        workbook.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(limits.WORKBOOK_UNPACKED_BYTES // limits.MIB):
            part.write(b" " * limits.MIB)
    project.configure(corpus=MUSEUM_FAQ, cases="cases.xlsx")
    assert "limit of 512 MiB" in capped("check")


def test_a_reply_that_is_too_large(project, capped):
    endless = [sys.executable, "-c", "input()\nwhile True: print(end='{' * 65536)"]
    trace = {"question": "Price?", "retrieved": MUSEUM_FAQ, "answer": "A ticket costs $18 [tickets]."}
    with serving(lambda request: (200, b" " * (limits.REPLY_BYTES + 1))) as url:
        for suite in (
            {"cases": MUSEUM_CASES[:1], "target": {"type": "command", "run": endless}},
            {"cases": MUSEUM_CASES[:1], "target": {"type": "http", "url": url}},
            {"traces": [trace], "faithfulness": {"judge": "llm", "url": url, "model": "any"}},
        ):
            project.configure(**suite)
            assert "limit of 16 MiB" in capped("check", expect=3)
