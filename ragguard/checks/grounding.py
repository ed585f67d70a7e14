"""Holds an answer's citations, numbers and addresses to what was retrieved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import structs

from ragguard.checks.check import Check, Context, Trace
from ragguard.core.results import Score
from ragguard.core.rows import Retrieved, customers_words, history_of
from ragguard.core.settings import Suite, Text
from ragguard.text.citations import names_a_source
from ragguard.text.refusals import has_refusal, is_small_talk


class Grounding(Check, frozen=True):
    """Rules on citations and numbers."""

    rules: Literal["strict", "basic", "none"] = "strict"
    citations: Literal["required", "optional", "accepted"] = "required"  # a live app's default is accepted: as it did
    refusals: tuple[Text, ...] = ()  # further phrases with which the app declines to answer

    key = "grounding"

    @classmethod
    def of(cls, suite: Suite) -> Grounding:
        return super().of(suite) or cls()

    def score_one(self, trace: Trace, context: Context) -> Score | None:
        if self.rules == "none" or not trace.has_sources:
            return None
        from ragguard.checks.grounding_rules import check_grounding  # which a run with no answers is spared loading

        settings = self
        if self.citations == "accepted":  # which is for the citation check. A recorded trace must cite, as ever
            is_trace = trace.recorded and "grounding.citations" not in context.suite.lines
            settings = structs.replace(self, citations="required" if is_trace else "optional")
        asked = customers_words(trace.case.question, history_of(trace.case))
        any_source = trace.case.pinned and context.suite.drifts
        return check_grounding(asked, trace.answer or "", trace.retrieved or (), settings, any_source)

    def wants_citation(self, answer: str, retrieved: Sequence[Retrieved]) -> bool:
        """Of an answer that has none. Naming a source in words will do, and refusals and small talk need none."""
        return not (names_a_source(answer, retrieved) or has_refusal(answer, self.refusals) or is_small_talk(answer))
