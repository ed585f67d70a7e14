"""Holds one reply to a case's expectations, which gives its outcome and the reasons for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from math import log2

from ragguard.checks.check import Check, Context, Trace, unmade
from ragguard.checks.documents import missing_texts, name_of
from ragguard.checks.faithfulness import judging
from ragguard.checks.forbidden import SLOW_PATTERN, forbidden_in
from ragguard.checks.presence import non_answer, own_words
from ragguard.core.judging import Claim, Judgement, NoVerdict, supported_share
from ragguard.core.results import Outcome, Ranking, Reason, Score, Statement
from ragguard.core.rows import Expectations, Retrieved, history_of
from ragguard.core.settings import Suite
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import contains, fold
from ragguard.text.facts import holds_fact, overlaps
from ragguard.text.markup import rendered, without_links

_NO_JUDGE = Reason(
    "judge-error",
    "a rubric needs the llm judge; set faithfulness.judge to llm",
    remedy="give the suite faithfulness: {judge: llm, url: ..., model: ...}, or remove the rubric",
)
_Marked = list[tuple[Claim, tuple[Statement, ...]]]


class Expected(Check, frozen=True):
    key = "expectations"

    def score(self, batch: Sequence[Trace], context: Context) -> Iterator[Score | None]:
        each = [list(_claims(trace, context.suite)) for trace in batch]
        verdicts = context.judged([claim for own in each for claim in own])
        for trace, own in zip(batch, each, strict=True):
            judged = [(claim, next(verdicts)) for claim in own]
            yield _score(trace.case.expect, trace, judged, context.suite) if trace.case.expect else None


def _score(expect: Expectations, trace: Trace, judged: list[tuple[Claim, Judgement]], suite: Suite) -> Score:
    if expect.rubric and judging(suite).judge != "llm":
        return Score(False, reasons=(_NO_JUDGE,), error=True)
    marked: _Marked = []
    for claim, verdict in judged:
        if isinstance(verdict, NoVerdict):
            return unmade("judge-error", verdict.message)
        marked.append((claim, verdict))
    forbidden = list(forbidden_in(trace, expect, suite))
    if slow := next((reason for reason in forbidden if reason.rule == SLOW_PATTERN), None):
        return Score(False, reasons=(slow,), error=True)
    lacking, statements = _best_backed(marked, judging(suite).threshold)
    outcome, reasons = _outcome(expect, trace, suite.fact_in, list(_judges_faults(lacking, marked)), forbidden)
    found_in = next((name_of(it) for it in _as_written(trace) if serves(expect, it, trace.case.question)), None)
    ranked = trace.counted is not None and not expect.unanswerable
    ranking = measure_ranking(trace.ids, expect.expected, trace.top_k) if ranked and expect.expected else None
    return Score(not reasons, None, tuple(reasons), (), False, statements, outcome, found_in, ranking)


def _as_written(trace: Trace) -> Sequence[Retrieved]:
    """A bare chunk is named after its text, and a passage is copied from the file, markup and all."""
    return (trace.written or trace).counted or ()


def _outcome(
    expect: Expectations, trace: Trace, fact_in: str, judged: list[Reason], forbidden: list[Reason]
) -> tuple[Outcome, list[Reason]]:
    if broken := non_answer(trace):
        return "wrong" if forbidden else "no_answer", [broken, *forbidden]
    if expect.unanswerable:
        reasons = [*_should_not_answer(trace), *judged, *forbidden]
        return "wrong" if reasons else "hit", reasons
    reasons = [*_retrieval_faults(expect, trace, fact_in), *judged]
    if silence := _silence(expect, trace, fact_in):
        return "wrong" if forbidden else "no_answer", [Reason("no-answer", silence), *reasons, *forbidden]
    if trace.answer and expect.fact and fact_in != "retrieved":
        prose = own_words(trace.prose, trace.case.question)
        for fact in (fact for fact in expect.fact if not holds_fact(prose, fact, trace.case.question)):
            reasons.append(Reason("fact-not-in-answer", f"the answer {_lacks(fact, [prose])}", fact[0]))
    reasons += forbidden
    return "wrong" if reasons else "hit", reasons


def serves(expect: Expectations, document: Retrieved, question: str = "") -> bool:
    """Whether this is a document that the case is looking for."""
    if expect.expected and expect.expected.get(document.id, 0) > 0:
        return True
    text = document.text
    if not text:
        return False
    return any(holds_fact(rendered(text), fact, question) for fact in expect.fact) or any(
        overlaps(passage, text) for passage in expect.passage
    )


def _wordings(fact: Sequence[str]) -> str:
    return quote_all(fact, joiner=" or ")


def _lacks(fact: Sequence[str], texts: Sequence[str]) -> str:
    """A reader who can see the words there must be told why they do not count."""
    if any(contains(text, fold(wording)) for text in map(fold, texts) for wording in fact):
        return f"has {_wordings(fact)} only in a denial, or as part of another value"
    return f"lacks {_wordings(fact)}"


def _silence(expect: Expectations, trace: Trace, fact_in: str) -> str | None:
    """In what way the customer was left with nothing, if they were and the case wants something said."""
    wants_content = expect.expected or expect.fact or expect.passage or expect.reference
    if not (wants_content or (expect.rubric and not trace.answer)):  # a rubric may ask for a refusal
        return None
    if trace.refused:
        return "the app declined to answer"
    if trace.answer:
        return None
    if not trace.counted:
        return "nothing came back"
    if trace.answer is not None and fact_in != "retrieved":
        return "the answer is empty"
    if expect.rubric or (expect.reference and fact_in == "answer"):
        return "there is no answer to judge"
    return "there is no answer to look for the fact in" if expect.fact and fact_in == "answer" else None


def _should_not_answer(trace: Trace) -> Iterator[Reason]:
    if trace.answer and not trace.refused:
        yield Reason("should-not-answer", "the app answered a question that has no answer")
    elif not trace.answer and trace.counted:
        yield Reason("should-not-answer", f"{quote_all(trace.ids, 3)} came back for a question that has no answer")


def _retrieval_faults(expect: Expectations, trace: Trace, fact_in: str) -> Iterator[Reason]:
    if trace.counted is None:
        always = expect.forbidden or expect.forbidden_patterns or expect.rubric
        if not (always or ((expect.fact or expect.reference) and fact_in != "retrieved")):
            yield Reason("no-retrieval", "the app does not report what it retrieved")
        return
    if expect.expected and not any(expect.expected.get(name, 0) > 0 for name in trace.ids):
        yield missed_document(expect)
    if faults := list(_text_faults(expect, trace, fact_in)):
        yield from (*faults, *missing_texts(trace.counted))


def missed_document(expect: Expectations) -> Reason:
    return Reason("missing-document", f"{_wordings(expect.wanted) or 'a relevant document'} was not retrieved")


def _text_faults(expect: Expectations, trace: Trace, fact_in: str) -> Iterator[Reason]:
    if fact_in != "answer":
        texts = [document.text for document in trace.counted or () if document.text]
        for fact in expect.fact:
            if not any(holds_fact(text, fact, trace.case.question) for text in texts):
                yield Reason("missing-fact", f"the retrieved text {_lacks(fact, texts)}", fact[0])
    chunks = [document.text for document in _as_written(trace) if document.text]
    if expect.passage and not any(overlaps(passage, chunk) for passage in expect.passage for chunk in chunks):
        yield Reason("missing-passage", f"no retrieved chunk overlaps {quote(expect.passage[0], 80)}")


def _claims(trace: Trace, suite: Suite) -> Iterator[Claim]:
    expect, question, written = trace.case.expect, trace.case.question, trace.written or trace
    if expect is None or not (expect.reference or expect.rubric):
        return
    answer = [Retrieved("answer", without_links(own_words(trace.prose, question)))]
    claim = partial(Claim, question, history=history_of(trace.case))
    for text in expect.references:
        if trace.counted is not None and suite.fact_in != "answer":
            yield claim(rendered(text), trace.counted, written=claim(text, written.counted or ()))
        if trace.answer and not trace.refused and suite.fact_in != "retrieved":
            yield claim(without_links(rendered(text)), answer, "reference")
    if expect.rubric and trace.answer and judging(suite).judge == "llm":
        yield claim(expect.rubric, [Retrieved("answer", trace.answer)], "rubric")


def _best_backed(marked: _Marked, threshold: float) -> tuple[list[str], tuple[Statement, ...] | None]:
    """What the retrieved text lacks of the reference that it backs best, and all of that one's statements."""
    each = [(_lacking(claim, it, threshold), it) for claim, it in marked if claim.kind == "support"]
    return min(each, key=lambda it: len(it[0])) if each else ([], None)


def _lacking(reference: Claim, statements: Sequence[Statement], threshold: float) -> list[str]:
    if not statements:  # too short to judge, such as "Yes": look for the words themselves
        found = any(contains(fold(source.text or ""), fold(reference.text)) for source in reference.documents)
        return [] if found else [reference.text]
    enough = supported_share(statements) >= threshold
    return [] if enough else [statement.text for statement in statements if not statement.supported]


def _judges_faults(lacking: list[str], marked: _Marked) -> Iterator[Reason]:
    if lacking:
        yield Reason("missing-reference", f"nothing that came back supports the reference's {quote_all(lacking, 2)}")
    grades = [statements[0] for claim, statements in marked if claim.kind == "reference"]
    if grades and not any(grade.supported for grade in grades):
        fault = f"says {quote(grades[0].evidence, 80)}, against" if grades[0].evidence else "does not give"
        yield Reason("wrong-answer", f"the answer {fault} the reference {quote(grades[0].text)}")
    for claim, statements in marked:
        if claim.kind == "rubric" and not statements[0].supported:
            yield Reason("unmet-rubric", f"the answer does not meet the rubric {quote(claim.text)}")


def measure_ranking(ids: Sequence[str], grades: Mapping[str, float], top_k: int | None) -> Ranking:
    """`ids` are distinct and already cut at `top_k`."""
    return _from_grades(tuple(map(grades.get, ids)), tuple(grades.values()), top_k)


@lru_cache(maxsize=4096)  # a large suite has few distinct patterns of grades
def _from_grades(found: tuple[float | None, ...], grades: tuple[float, ...], top_k: int | None) -> Ranking:
    gains = {rank: grade for rank, grade in enumerate(found, 1) if grade and grade > 0}
    if not gains:
        return Ranking(0.0, 0.0, 0.0, 0.0, 0.0)
    relevant = sorted((grade for grade in grades if grade > 0), reverse=True)
    return Ranking(
        mrr=1 / min(gains),
        ndcg=_discounted(gains.items()) / _discounted(enumerate(relevant[:top_k], 1)),
        recall=len(gains) / len(relevant),
        precision=len(gains) / (top_k or len(found)),
        map=sum(count / rank for count, rank in enumerate(gains, 1)) / len(relevant),
    )


def _discounted(gains: Iterable[tuple[int, float]]) -> float:
    return sum(grade / log2(rank + 1) for rank, grade in gains)
