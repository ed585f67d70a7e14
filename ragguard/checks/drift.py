"""Holds each answer to the ones that were accepted. These checks run last, as they ask how the others went."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from ragguard.checks.check import Check, Conflict, Context, Trace
from ragguard.checks.faithfulness import Faithfulness, judging
from ragguard.checks.grounding import Grounding
from ragguard.core.drift import CITATION, DRIFT, NO_CITATION, with_score
from ragguard.core.metrics import Metric
from ragguard.core.results import PASSED, Reason, Sample, Score
from ragguard.core.settings import Needs, Suite, Text
from ragguard.text.citations import find_citations

if TYPE_CHECKING:
    from ragguard.checks.drift_compare import Comparer


class Drift(Check, frozen=True):
    """Holds each answer to the accepted ones; on for a live app, unless false."""

    judge: Literal["lexical", "nli", "llm"] = "lexical"  # llm is the suite's faithfulness judge
    model: Text | None = None  # for nli, the model's name on the Hugging Face hub, or its folder

    key = DRIFT
    metric = Metric("answers as accepted", "answers that keep to the accepted ones")
    reads_answers = True

    @property
    def needs(self) -> Needs:
        return Faithfulness(self.judge).needs

    def conflicts(self, suite: Suite) -> Iterator[Conflict]:
        for key in without_answers(suite):
            yield DRIFT, f"drift needs the accepted answers, and with {key} none are kept", f"remove drift or {key}"
        if self.model and self.judge != "nli":
            yield "drift.model", f"the {self.judge} judge takes no model here", "set judge to nli"
        if self.judge == "llm" and judging(suite).judge != "llm":
            yield "drift.judge", "the suite has no llm judge", "add faithfulness: {judge: llm, url: ..., model: ...}"

    def score(self, batch: Sequence[Trace], context: Context) -> Iterable[Score | None]:
        return self.comparer(context).score(batch) if context.accepted else [None] * len(batch)

    def comparer(self, context: Context) -> Comparer:
        from ragguard.checks.drift_compare import Comparer  # which a suite with no live app is spared loading

        comparer: Comparer = context.kept.get(DRIFT) or Comparer(context, by_llm=self.judge == "llm")
        context.kept[DRIFT] = comparer
        return comparer


class Citation(Check, frozen=True):
    """An answer must cite if the accepted ones did. The baseline remembers that, as a check that the case has had."""

    key = CITATION
    metric = Metric("still cites", "answers that cite, where the accepted ones did")

    @classmethod
    def of(cls, suite: Suite) -> Citation | None:
        grounding = Grounding.of(suite)
        return cls() if grounding.citations == "accepted" and grounding.rules != "none" else None

    def score_one(self, trace: Trace, context: Context) -> Score | None:
        if (accepted := (context.accepted or {}).get(trace.case.id)) is None:
            return None
        answer, retrieved = trace.answer or "", trace.retrieved or ()
        if find_citations(answer, retrieved):
            return PASSED
        if not accepted.cites:
            return None
        return _UNCITED if answer and Grounding.of(context.suite).wants_citation(answer, retrieved) else PASSED


_UNCITED = Score(False, reasons=(Reason(NO_CITATION, "the answer cites no document, and the accepted ones did"),))


def without_answers(suite: Suite) -> list[str]:
    """The settings under which no accepted answers are kept."""
    keys = {"redact": suite.redact, "baseline: false": not suite.baseline, "answers: false": suite.answers is False}
    return [key for key, is_set in keys.items() if is_set]


def with_citing(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """`samples`, held to citing if they all cite, but for one slip among many."""
    if not any(CITATION in sample.scores for sample in samples):
        return tuple(samples)
    citing = [bool(sample.passed(CITATION)) for sample in samples]
    must = citing.count(False) <= len(samples) // 8
    scores = ((PASSED if cites else _UNCITED) if must else None for cites in citing)
    return tuple(with_score(it, CITATION, score, {NO_CITATION}) for it, score in zip(samples, scores, strict=True))
