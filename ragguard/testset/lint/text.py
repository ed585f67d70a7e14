"""The terminal's view of a validation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ragguard.core.errors import Problem
from ragguard.core.wording import counted, printable
from ragguard.testset.layout import paragraphs
from ragguard.testset.lint.validation import SuiteValidation, Validation

MOST_SHOWN = {"error": 100, "warning": 5}  # of one rule


def describe(validation: Validation, *, strict: bool) -> str:
    problems = validation.problems
    by_rule: dict[str, list[Problem]] = {}
    # Errors come last, next to the verdict, where the terminal stops.
    for problem in sorted(problems, key=lambda problem: problem.severity == "error"):
        by_rule.setdefault(problem.rule, []).append(problem)
    closing = [f"{name}: {_contents(suite)}" for name, suite in validation.suites.items()]
    closing.append(_verdict(problems, strict))
    return printable(paragraphs([*(list(_findings(found)) for found in by_rule.values()), closing]))


def _findings(problems: Sequence[Problem]) -> Iterator[str]:
    first = problems[0]
    most = MOST_SHOWN[first.severity]
    heading = f"{first.severity} {first.rule}" + (f" ({len(problems):,} times)" if len(problems) > 1 else "")
    if len(problems) > 1 and all(problem.remedy == first.remedy for problem in problems):
        yield f"{heading}: {first.remedy}"
        yield from (f"  {problem}".removesuffix(f"; {first.remedy}") for problem in problems[:most])
    else:
        yield heading
        yield from (f"  {problem}" for problem in problems[:most])
    if len(problems) > most:
        yield f"  …and {len(problems) - most:,} more; --format json lists them all"


def _contents(suite: SuiteValidation) -> str:
    counts = {"document": suite.documents, "case": suite.cases, "trace": suite.traces}
    listed = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return listed + (f" (with {counted(suite.drafts, 'draft')})" if suite.drafts else "")


def _verdict(problems: Sequence[Problem], strict: bool) -> str:
    if not problems:
        return "Valid, with no warnings."
    counts = Counter(problem.severity for problem in problems)
    errors, warnings = counted(counts["error"], "error"), counted(counts["warning"], "warning")
    if counts["error"]:
        return f"Lint failed: {errors}, {warnings}."
    verdict = f"Lint failed under --strict: {warnings}." if strict else f"Valid, with {warnings}."
    return f"{verdict} A suite switches a rule off with lint: {{ignore: [RULE]}}."
