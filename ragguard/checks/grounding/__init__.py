"""Whether an answer's citations, numbers and addresses stand in what was retrieved."""

from __future__ import annotations

from collections.abc import Sequence

from ragguard.checks.grounding.basic import NUMBER, check_basic
from ragguard.checks.grounding.result import GroundingResult, TracedValue
from ragguard.core.rows import Retrieved
from ragguard.core.settings import Grounding

__all__ = ["GroundingResult", "TracedValue", "check_grounding", "trace_values", "value_spans"]


def check_grounding(question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> GroundingResult:
    """Hold `answer` to the suite's rules."""
    if settings.rules == "none":
        return GroundingResult((), cites=False)
    return check_basic(answer, retrieved)


def trace_values(question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> list[TracedValue]:
    """Each number and address in `answer`, with where it was found."""
    traced = []
    for start, end in value_spans(answer):
        text = answer[start:end]
        holders = (TracedValue(text, found.id, found.text) for found in retrieved if text in (found.text or ""))
        traced.append(next(holders, TracedValue(text)))
    return traced


def value_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each number and address in `text`."""
    return [match.span() for match in NUMBER.finditer(text)]
