import csv

import pytest

from ragguard.core.settings import Source
from ragguard.load import read_cases
from ragguard.system.tree import WorkingTree
from ragguard.tools.case_files import CaseRow, write_cases

AWKWARD = [
    '=HYPERLINK("http://example.org")',
    "+1 for more benches",
    "-5% for members?",
    "@desk hello",
    "'=already quoted",
    "'tis open?",
    "007",
    "no",
    "null",
    "~",
    "a, b; c | d",
    'say "hi"\nthen: # leave',
    "['not', 'a list']",
    "[email] bounced",
    "{any: thing}",
    "Öffnungszeiten 🙂 开门",
    "one\x85two\u2028three\x1b[31m",
]


@pytest.mark.parametrize("name", ["cases.yaml", "cases.jsonl", "cases.csv"])
def test_cases_read_back_as_they_were(tmp_path, name):
    rows = [CaseRow(text, text, text, text, text, True, text) for text in AWKWARD]
    write_cases(tmp_path / name, rows, "# Two\n# lines\n")
    problems = []
    cases = read_cases([Source(name)], WorkingTree(tmp_path), problems)
    assert problems == []
    assert [(c.id, c.question, c.topic, c.expect.expected, c.expect.fact, c.draft) for c in cases] == [
        (text, text, text, {text: 1}, ((text,),), True) for text in AWKWARD
    ]


def test_no_csv_cell_is_a_formula(tmp_path):
    texts = [*AWKWARD, "\t=1+1", "\r=1+1", " =1+1"]
    write_cases(tmp_path / "cases.csv", [CaseRow(text, text, text, text, text, True, text) for text in texts])
    with (tmp_path / "cases.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert len(cells) == 7 * (len(texts) + 1)
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@\t\r "))]
