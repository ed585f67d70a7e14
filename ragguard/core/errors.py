"""Failures that a user can act on, and the exit codes that tell them apart."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

from ragguard.core.wording import without_quoted

EXIT_PASS = 0
EXIT_FAIL = 1
EXIT_BAD_INPUT = 2
EXIT_UNFINISHED = 3

_MANY = 5


class Problem(Struct, frozen=True):
    """Something wrong in the user's files. `file` is relative to the manifest; line 0 means the whole file."""

    file: str
    line: int
    message: str
    remedy: str
    rule: str = "invalid-input"
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file or "ragguard"
        return f"{place}: {self.message}; {self.remedy}"

    def redacted(self) -> Problem:
        return structs.replace(self, message=without_quoted(self.message), remedy=without_quoted(self.remedy))


class RagguardError(Exception):
    """The gate could not reach a verdict."""

    exit_code = EXIT_UNFINISHED

    def redacted(self) -> RagguardError:
        """The same error without users' text."""
        return type(self)(without_quoted(str(self)))


class InputError(RagguardError):
    """The manifest, a file it names, or the command line is wrong. Holds every problem found."""

    exit_code = EXIT_BAD_INPUT

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    def redacted(self) -> InputError:
        return InputError(*(problem.redacted() for problem in self.problems))


class RunError(RagguardError):
    """The input is fine, but something outside it failed: an app, a judge, git or the disk."""


def bad_input(file: str, line: int, message: str, remedy: str, rule: str = "invalid-input") -> InputError:
    """An InputError with a single problem."""
    return InputError(Problem(file, line, message, remedy, rule))


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    """The problems that stop a run. A reader's warning does not."""
    return [problem for problem in problems if problem.severity == "error"]


def raise_errors(problems: Iterable[Problem]) -> None:
    """Raise all the errors among `problems` at once, if there are any."""
    errors = dict.fromkeys(errors_in(problems))
    if errors:
        raise InputError(*errors)


def error_lines(problems: Iterable[Problem]) -> list[str]:
    """A line for each problem, but one in all for a mistake that many rows repeat."""
    groups: dict[tuple[str, ...], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.file, *map(_gist, (problem.message, problem.remedy))), []).append(problem)
    lines: list[str] = []
    for first, *others in groups.values():
        if len(others) < _MANY:
            lines += map(str, (first, *others))
        else:
            places = ", ".join(str(problem.line) for problem in others[:_MANY])
            rest = "…" if others[_MANY:] else ""
            lines.append(f"{first}. The same goes for {len(others):,} more, at lines {places}{rest}")
    return lines


def _gist(message: str) -> str:
    return re.sub("[0-9]+", "", without_quoted(message))


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_folded = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None
