"""The built-in judge: it compares words, and needs no model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ragguard.checks.statements import split_statements
from ragguard.core.judging import Claim, NoVerdict
from ragguard.core.results import Statement
from ragguard.core.settings import Suite
from ragguard.core.text import words


class LexicalJudge:
    def __init__(self, refusals: tuple[str, ...] = ()) -> None:
        self._refusals = refusals

    def judge(self, claims: Sequence[Claim]) -> list[tuple[Statement, ...] | NoVerdict]:
        return [self._mark(claim) for claim in claims]

    def close(self) -> None:
        """Nothing is held."""

    def _mark(self, claim: Claim) -> tuple[Statement, ...]:
        known = {word for document in claim.documents for word in words(document.text or "")}
        statements = [(text, words(text)) for text in split_statements(claim.text, self._refusals)]
        return tuple(Statement(text, sum(w in known for w in said) > 0.6 * len(said)) for text, said in statements)


def open_judge(suite: Suite, folder: Path) -> LexicalJudge:
    return LexicalJudge(suite.grounding.refusals)
