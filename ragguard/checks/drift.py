"""Holds each answer to the ones that were accepted. These checks run last, as they ask how the others went."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from ragguard.checks.check import Check, Conflict, Context, Trace
from ragguard.checks.faithfulness import Faithfulness, judging
from ragguard.checks.grounding import Grounding
from ragguard.core.drift import (
    CHANGED_CLAIM,
    CITATION,
    DRIFT,
    DRIFT_RULES,
    NO_ACCEPTED_ANSWER,
    NO_CITATION,
    Accepted,
    Comparison,
    told_by_others,
    with_score,
)
from ragguard.core.metrics import Metric
from ragguard.core.results import PASSED, Reason, Sample, Score
from ragguard.core.settings import Needs, Suite, Text
from ragguard.text.citations import find_citations

if TYPE_CHECKING:
    from ragguard.checks.drift_compare import Comparer


_BETTER_OUTCOMES = (("wrong", "no_answer"), ("wrong", "hit"), ("no_answer", "hit"))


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

    def score(self, batch: Sequence[Trace], context: Context) -> list[Score | None]:
        accepted = context.accepted or {}
        held = {at: accepted[it.case.id] for at, it in enumerate(batch) if it.answer and it.case.id in accepted}
        scores: list[Score | None] = [None] * len(batch)
        if not held:
            return scores
        comparer = self.comparer(context)
        compared = {at: self._comparison(batch[at], it) for at, it in held.items() if it.answers}
        found = dict(zip(compared, comparer.compare(list(compared.values())), strict=True))
        for at, it in held.items():
            score = found.get(at) or _unheld(it, batch[at])
            scores[at] = structs.replace(score, backed=comparer.backed(batch[at]))
        return scores

    def comparer(self, context: Context) -> Comparer:
        from ragguard.checks.drift_compare import Comparer  # which a suite with no live app is spared loading

        comparer: Comparer = context.kept.get(DRIFT) or Comparer(context, by_llm=self.judge == "llm")
        context.kept[DRIFT] = comparer
        return comparer

    def _comparison(self, trace: Trace, accepted: Accepted) -> Comparison:
        failed = {name for name, score in trace.scores.items() if not score.passed}
        outcome = trace.scores.get("expectations", PASSED).outcome
        waived = told_by_others(failed)
        # An answer that was accepted as a known failure does not bind one that does better.
        if (accepted.outcome, outcome) in _BETTER_OUTCOMES or "error-message" in accepted.broken:
            waived = DRIFT_RULES
        elif accepted.broken and not failed:
            waived |= {CHANGED_CLAIM}
        answer = (trace.written or trace).answer or ""
        rests_on = accepted.kept.rests_on if accepted.kept and trace.case.pinned else None
        return Comparison(trace.case.question, answer, accepted.answers, trace.retrieved or (), waived, rests_on)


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


def _unheld(accepted: Accepted, trace: Trace) -> Score:
    """With no answer to go by, a case passes only on the strength of its other checks."""
    if accepted.lost:
        message = "its accepted answer is missing from the answers file"
        remedy = "restore the file from git, or run ragguard accept --reason TEXT"
    elif trace.scores.keys() <= {CITATION} and not accepted.leads_on:
        message, remedy = "it has no accepted answer yet, and nothing else checks it", "run ragguard accept"
    else:
        return PASSED
    return Score(False, reasons=(Reason(NO_ACCEPTED_ANSWER, message, remedy=remedy),))
