"""Holds one reply to a case's expectations, which gives its outcome and the reasons for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from ragguard.checks.passages import overlaps
from ragguard.core.results import Outcome, Reason
from ragguard.core.rows import Expectations, Retrieved
from ragguard.core.text import contains, fold
from ragguard.core.wording import quote, quote_all

RETRIEVAL_RULES = frozenset(
    {"missing-document", "missing-fact", "missing-passage", "missing-reference", "missing-text", "no-retrieval"}
)
EXPECTATION_RULES = RETRIEVAL_RULES | {"fact-not-in-answer", "forbidden-text", "no-answer", "should-not-answer"}

_folded = lru_cache(maxsize=1024)(fold)  # the same documents come back for many questions


class Observed(Struct, gc=False):
    """A reply as the expectations see it."""

    documents: Sequence[Retrieved] | None  # cut at top_k and min_score; None if the app does not report them
    ids: tuple[str, ...]
    answer: str | None
    refused: bool = False


def asks_for_content(expect: Expectations) -> bool:
    """Whether the question is answerable. One that only forbids something may be answered or not."""
    return bool(expect.expected or expect.fact or expect.passage or expect.reference)


def check_expectations(
    expect: Expectations, seen: Observed, fact_in: str, unsupported_reference: Sequence[str] = ()
) -> tuple[Outcome, list[Reason]]:
    """`unsupported_reference` lists the statements of `expect.reference` that the judge did not find."""
    forbidden = list(_forbidden(expect, seen)) if expect.forbidden else []
    if expect.unanswerable:
        reasons = [*_should_not_answer(seen), *forbidden]
        return "wrong" if reasons else "hit", reasons
    reasons = list(_retrieval_faults(expect, seen, fact_in))
    if unsupported_reference:
        message = f"nothing that came back supports the reference's {quote_all(unsupported_reference, 2)}"
        reasons.append(Reason("missing-reference", message))
    if asks_for_content(expect) and (silence := _silence(expect, seen, fact_in)):
        return "wrong" if forbidden else "no_answer", [Reason("no-answer", silence), *reasons, *forbidden]
    if seen.answer and fact_in != "retrieved":
        for fact in (fact for fact in expect.fact if not holds_fact(fold(seen.answer), fact)):
            reasons.append(Reason("fact-not-in-answer", f"the answer lacks {_wordings(fact)}", fact[0]))
    reasons += forbidden
    return "wrong" if reasons else "hit", reasons


def holds_fact(folded_text: str, wordings: Sequence[str]) -> bool:
    return any(contains(folded_text, _folded(wording)) for wording in wordings)


def serves(expect: Expectations, document: Retrieved) -> bool:
    """Whether this is a document that the case is looking for."""
    if expect.expected and expect.expected.get(document.id, 0) > 0:
        return True
    text = document.text
    if not text:
        return False
    return any(holds_fact(_folded(text), fact) for fact in expect.fact) or any(
        overlaps(passage, text) for passage in expect.passage
    )


def _wordings(fact: Sequence[str]) -> str:
    return quote_all(fact, joiner=" or ")


def _silence(expect: Expectations, seen: Observed, fact_in: str) -> str | None:
    """In what way the customer was left with nothing, if they were."""
    if seen.refused:
        return "the app declined to answer"
    if seen.answer:
        return None
    if not seen.documents:
        return "nothing came back"
    if seen.answer is not None and fact_in != "retrieved":
        return "the answer is empty"
    return "there is no answer to look for the fact in" if expect.fact and fact_in == "answer" else None


def _should_not_answer(seen: Observed) -> Iterator[Reason]:
    if seen.answer and not seen.refused:
        yield Reason("should-not-answer", "the app answered a question that has no answer")
    elif not seen.answer and seen.documents:
        yield Reason("should-not-answer", f"{quote_all(seen.ids, 3)} came back for a question that has no answer")


def _forbidden(expect: Expectations, seen: Observed) -> Iterator[Reason]:
    if seen.answer:
        place, texts = "the answer", [fold(seen.answer)]
    else:
        place, texts = "the retrieved text", _texts(seen)
        yield from missing_texts(seen.documents or ())
    for phrase in expect.forbidden:
        if any(contains(text, _folded(phrase)) for text in texts):
            yield Reason("forbidden-text", f"{place} holds {quote(phrase)}", phrase)


def _retrieval_faults(expect: Expectations, seen: Observed, fact_in: str) -> Iterator[Reason]:
    if seen.documents is None:
        answer_is_checked = expect.forbidden or expect.reference or (expect.fact and fact_in != "retrieved")
        if not answer_is_checked:
            remedy = "return retrieved from the app, or give the case a fact"
            yield Reason("no-retrieval", "the app does not report what it retrieved", remedy=remedy)
        return
    if expect.expected:
        wanted = [name for name, grade in expect.expected.items() if grade > 0]
        if set(wanted).isdisjoint(seen.ids):
            yield Reason("missing-document", f"{_wordings(wanted) or 'a relevant document'} was not retrieved")
    if expect.fact or expect.passage:
        faults = list(_text_faults(expect, seen, fact_in))
        yield from faults
        yield from missing_texts(seen.documents or ()) if faults else ()


def _text_faults(expect: Expectations, seen: Observed, fact_in: str) -> Iterator[Reason]:
    if fact_in != "answer":
        texts = _texts(seen)
        for fact in (fact for fact in expect.fact if not any(holds_fact(text, fact) for text in texts)):
            yield Reason("missing-fact", f"the retrieved text lacks {_wordings(fact)}", fact[0])
    chunks = [document.text for document in seen.documents or () if document.text]
    if expect.passage and not any(overlaps(passage, chunk) for passage in expect.passage for chunk in chunks):
        yield Reason("missing-passage", f"no retrieved chunk overlaps {quote(expect.passage[0], 80)}")


def _texts(seen: Observed) -> list[str]:
    return [_folded(document.text) for document in seen.documents or () if document.text]


def missing_texts(documents: Sequence[Retrieved]) -> Iterator[Reason]:
    if unknown := [document.id for document in documents if document.text is None]:
        message = f"the text of {quote_all(unknown, 3)} is in neither the trace nor the corpus"
        yield Reason("missing-text", message, remedy="record each document's text, or add it to the corpus")
