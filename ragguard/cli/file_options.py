"""For the commands that read a file named on the command line, where no manifest can say how to read it."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ragguard.core.errors import InputError, Problem
from ragguard.system.tree import as_text

# The readers word their remedies for a manifest.
_AS_FLAGS = {
    r"\{path: FILE, columns: \{(\w+): COLUMN\}\}": r"--column \1=COLUMN",
    r"give format: beside path:.*": "end the file's name in .csv, .tsv, .xlsx, .jsonl, .json, .yaml, .md or .txt",
    r", or take the file out of the manifest|, which is relative to the manifest": "",
}


def add_column(parser: argparse.ArgumentParser, *fields: str) -> None:
    def column(text: str) -> tuple[str, str]:
        field, _, name = as_text(text).partition("=")
        if field in fields and name:
            return field, name
        raise argparse.ArgumentTypeError("write " + " or ".join(f"{field}=NAME" for field in fields))

    about = f"the column that holds {' or '.join(fields)}, such as text=Body; repeatable"
    parser.add_argument("--column", metavar="FIELD=NAME", type=column, action="append", default=[], help=about)


@contextmanager
def remedies_as_flags() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*map(_with_flags, error.problems)) from error


def _with_flags(problem: Problem) -> Problem:
    remedy = problem.remedy
    for wording, flag in _AS_FLAGS.items():
        remedy = re.sub(wording, flag, remedy)
    return Problem(problem.file, problem.line, problem.message, remedy, problem.rule)
