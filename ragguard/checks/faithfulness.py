"""Has a judge say of each statement of an answer whether what was retrieved supports it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Annotated, Literal

from msgspec import Meta

from ragguard.checks.check import Check, Conflict, Context, Trace, unmade
from ragguard.checks.documents import missing_texts
from ragguard.checks.grounding import Grounding
from ragguard.core.judging import Claim, Judgement, NoVerdict, supported_share
from ragguard.core.metrics import Metric
from ragguard.core.results import Reason, Score
from ragguard.core.rows import history_of
from ragguard.core.rules import numbered
from ragguard.core.settings import NOTHING, Concurrency, Needs, Rate, Retries, Seconds, Suite, Text
from ragguard.core.wording import quote
from ragguard.text.markup import without_links
from ragguard.text.refusals import is_pure_refusal


class Faithfulness(Check, frozen=True):
    """Judges each statement of an answer, where this key is present."""

    judge: Literal["lexical", "nli", "llm"] = "lexical"
    threshold: Rate = 1.0  # the share of statements that must be supported
    model: Text | None = None  # the model's name, or for nli its folder
    url: Text | None = None  # the base of an OpenAI-compatible API
    api_key: Text | None = None  # the key, best given as ${NAME}
    headers: dict[str, str] = {}  # request headers, in which ${NAME} reads the environment
    prompt: Text | None = None  # instructions to use in place of the built-in ones
    cache: Text = "ragguard.verdicts.jsonl"  # the file of saved verdicts
    max_tokens: Annotated[int, Meta(ge=1)] | None = None  # the most that the llm judge may write, thinking included
    timeout: Seconds = 120  # seconds to wait for one reply
    concurrency: Concurrency = 4  # how many requests may be under way at once
    retries: Retries = 3  # how often a request is sent again after a 429, a 5xx or a dropped connection

    key = "faithfulness"
    metric = Metric("faithfulness", "statements that the sources support")

    @property
    def needs(self) -> Needs:
        return NOTHING if self.judge == "lexical" else frozenset(["model" if self.judge == "nli" else "network"])

    @property
    def files(self) -> tuple[str, ...]:
        return (self.cache,) if self.judge == "llm" else ()

    def conflicts(self, suite: Suite) -> Iterator[Conflict]:
        for key in ("model", "url", "api_key", "prompt"):
            if self.judge == "lexical" and getattr(self, key):
                yield f"faithfulness.{key}", f"the lexical judge takes no {key}", "set judge to nli or llm"
            if self.judge == "llm" and key in ("url", "model") and not getattr(self, key):
                yield "faithfulness", f"faithfulness has no {key}", f"add {key}, which the llm judge needs"

    def score(self, batch: Sequence[Trace], context: Context) -> Iterator[Score | None]:
        # A refusal that goes on to report what the documents say has something to judge.
        refusals = Grounding.of(context.suite).refusals
        asserts = [
            it.has_sources and not (it.refused and is_pure_refusal(without_links(it.answer or ""), refusals))
            for it in batch
        ]
        verdicts = context.judged(list(map(_claim, compress(batch, asserts))))
        for trace, is_judged in zip(batch, asserts, strict=True):
            yield self._score(trace, next(verdicts) if is_judged else ()) if trace.has_sources else None

    def _score(self, trace: Trace, statements: Judgement) -> Score:
        if isinstance(statements, NoVerdict):
            return unmade("judge-error", statements.message)
        share = supported_share(statements) if statements else None
        if share is None or share >= self.threshold:
            return Score(True, share, statements=statements)
        first, *others = (statement.text for statement in statements if not statement.supported)
        more = f", nor {len(others)} more of its {len(statements)} statements" if others else ""
        unsupported = Reason("unsupported-statement", f"nothing retrieved supports {quote(first)}{more}")
        reasons = (unsupported, *missing_texts(trace.retrieved or ()))
        rules = [reason.rule for reason in reasons] + [unsupported.rule] * len(others)
        return Score(False, share, reasons, numbered(rules), statements=statements)


def judging(suite: Suite) -> Faithfulness:
    """The settings of the suite's judge, which also reads references and rubrics where faithfulness is off."""
    return Faithfulness.of(suite) or Faithfulness()


def _claim(trace: Trace) -> Claim:
    written = _claim(trace.written) if trace.written else None
    return Claim(trace.case.question, trace.prose, trace.retrieved or (), "support", written, history_of(trace.case))
