"""Whether an answer's citations, numbers and addresses stand in what was retrieved.

Under the `strict` rules, each value in a sentence must stand in a document which that sentence cites. The readers of
values take time to load, so import this module where it is used.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct

from ragguard.checks.documents import as_read
from ragguard.core.results import Reason, Score
from ragguard.core.rows import Retrieved
from ragguard.core.rules import numbered
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import contains, fold, lazy
from ragguard.text.citations import Citation, find_citations
from ragguard.text.markup import read_answer
from ragguard.text.refusals import own_refusals, refusal_spans
from ragguard.text.sentences import sentence_ends, sentences
from ragguard.text.values import (
    Key,
    Source,
    Value,
    blanked,
    find_values,
    held_to_its_sign,
    is_signed_in_words,
    offered_by,
    sign_may_differ,
)
from ragguard.text.values.tables import Working, derivation, spelt_fields
from ragguard.text.values.units import FREE

if TYPE_CHECKING:
    from ragguard.checks.grounding import Grounding

_ONLY_CITATIONS = re.compile(r"(?:\[[^\[\]]{1,200}\][\s.,]*)+")
# Words with which an answer speaks of the customer's own figure, or rejects it.
_NOT_A_PROMISE = lazy(
    r"(?i)\b(?:no|not|cannot|if|since|because|unfortunately|ago|you (?:spent|paid|bought|ordered)|your \S*\d)|n['’]t\b"
)
_SETS_A_CASE = lazy(r"(?i)(?:^\W*(?:for|on|with|at|after|an?|the)\b[^,]*|\b(?:an?|the|of|your) )\Z")
_CLAUSE_END = lazy(r"; |\bbut\b")
_NEARBY = 60  # characters
_NO_CITATION = Reason("no-citation", "the answer cites no document")

Places = tuple[int, ...]  # in the retrieved list

# The `basic` rules are the support reviewers' checklist, and no more.
_BASIC_REFUSALS = ("I couldn't find", "I could not find", "I don't know", "I do not know")
_BASIC_CITATION = re.compile(r"\[([a-z0-9-]+)\]")
_BASIC_DIGITS = r"\d{1,60}(?:[.,]\d{1,60}){0,9}"
_BASIC_NUMBER = re.compile(
    rf"[$＄]{_BASIC_DIGITS}|(?<![a-z\d]){_BASIC_DIGITS}\s+(?:business\s+days?|days?|hours?)\b", re.IGNORECASE
)


class TracedValue(Struct, frozen=True, gc=False):
    """A number or address in an answer, and the document and sentence that hold it, if any does."""

    text: str
    document: str | None = None
    evidence: str | None = None


def check_grounding(
    question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding, any_source: bool = False
) -> Score:
    """Hold `answer` to the suite's rules.

    With `any_source`, the strict rules let any retrieved document back a value, as it stands or derived. That is for a
    case whose figures drift guards.
    """
    if settings.rules == "none":
        return Score(True, cites=False)
    if settings.rules == "basic":
        cites, found = bool(_BASIC_CITATION.search(answer)), tuple(_basic_faults(answer, retrieved, settings))
    else:
        strict = _Strict(question, answer, retrieved, settings)
        cites, found = bool(strict.citations), tuple(strict.faults(any_source))
    return Score(False, None, found, numbered(map(_fault, found)), cites=cites) if found else Score(True, cites=cites)


def trace_values(question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> list[TracedValue]:
    """Each number and address that the rules check in an unread `answer`, with where it was found."""
    answer, retrieved = read_answer(answer), as_read(retrieved)
    if settings.rules == "basic":
        return _basic_trace(answer, retrieved, settings)
    traced = _Strict(question, answer, retrieved, settings).trace() if settings.rules == "strict" else ()
    return list(dict.fromkeys(traced))


def _must_cite(retrieved: Sequence[Retrieved], settings: Grounding) -> bool:
    """A tool's result is no document to cite."""
    return settings.citations == "required" and not (retrieved and all(document.from_tool for document in retrieved))


class _Strict:
    """One answer under the strict rules."""

    def __init__(self, question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> None:
        self._question, self._answer, self._retrieved, self._settings = question, answer, retrieved, settings
        self.citations = find_citations(answer, retrieved)
        self._everywhere = tuple(range(len(retrieved)))
        self._sources = [Source(_content(document)) for document in retrieved]
        self._workings: dict[Places, Working] = {}

    def faults(self, any_source: bool) -> Iterator[Reason]:
        retrieved, settings = self._retrieved, self._settings
        if not self.citations and _must_cite(retrieved, settings) and settings.wants_citation(self._answer, retrieved):
            yield _NO_CITATION
        for name in dict.fromkeys(citation.name for citation in self.citations if not citation.documents):
            yield _unknown_citation(name, retrieved)
        reported = set()
        for value, text, cited in self._claimed():
            places = self._everywhere if any_source else cited
            if text in reported or self._holder(value, text, places) or self._excuse(value, places):
                continue
            reported.add(text)
            elsewhere = self._holder(value, text, tuple(at for at in self._everywhere if at not in places))
            if elsewhere or not (how := derivation(value, self._offers(places))):
                rule = "unsupported-address" if value.is_address else "unsupported-number"
                yield _unsupported(rule, text, [retrieved[place] for place in places], elsewhere)
            elif not any_source:
                message = f"{quote(text)} is in no document, but may be derived: it is a {how} of figures that are"
                yield Reason("derived-number", message, text)

    def trace(self) -> Iterator[TracedValue]:
        offers = cache(offered_by)
        for value, text, places in self._claimed():
            if holder := self._holder(value, text, places):
                lines = (line for line in sentences(holder.text or "") if value.is_among(offers(line)))
                yield TracedValue(text, holder.id, next(lines, None))
            elif places and (excuse := self._excuse(value, places)):
                yield TracedValue(text, self._retrieved[places[0]].id, excuse)
            else:
                yield TracedValue(text)

    def _claimed(self) -> Iterator[tuple[Value, str, Places]]:
        """Each value that the answer asserts, as it is written, and the documents that it is held to."""
        answer, retrieved, citations = self._answer, self._retrieved, self.citations
        # The label of a link is read, and may state a figure.
        brackets = dict.fromkeys((max(it.start, answer.find("](", it.start, it.end)), it.end) for it in citations)
        found = find_values(blanked(answer, list(brackets)))
        values = [it for it in found if it.kind != "number" or sign_may_differ(it, answer, retrieved)]
        values = [held_to_its_sign(value, retrieved) for value in values]
        if not values:
            return
        ends = sentence_ends(answer) if citations else []
        by_sentence = _cited_by_sentence(answer, citations, ends) if citations else {}
        cited_anywhere = tuple(place for citation in citations for place in citation.documents)
        otherwise = tuple(dict.fromkeys(cited_anywhere)) if citations else self._everywhere
        tools = tuple(at for at in self._everywhere if retrieved[at].from_tool)  # which no answer can cite
        for value in _without_echoes(values, self._question, answer, self._settings):
            cited = by_sentence.get(bisect_right(ends, value.start), otherwise)
            yield value, answer[value.start : value.end], tuple(dict.fromkeys(cited + tools))

    def _holder(self, value: Value, written: str, places: Places) -> Retrieved | None:
        """One of the documents at `places` that has `value`."""
        holders = chain(
            (place for place in places if self._sources[place].quotes(value, written)),
            (place for place in places if value.is_among(self._sources[place].offers)),
        )
        return next((self._retrieved[place] for place in holders), None)

    def _offers(self, places: Places) -> set[Key]:
        return set().union(*(self._sources[place].offers for place in places))

    def _excuse(self, value: Value, places: Places) -> str | None:
        """How a value that no document spells out still follows from them."""
        if value.is_address:
            return None
        texts = [self._retrieved[place].text or "" for place in places]
        if value.is_free and any(map(FREE().search, texts)):
            return "derived: a price of nothing, which the document gives in words"
        offered = self._offers(places)
        if is_signed_in_words(value, self._answer, offered):
            return "derived: a negative figure, with its sign in words"
        if places not in self._workings:
            self._workings[places] = Working(self._question, self._answer, texts, offered)
        how = self._workings[places].explains(value, self._answer)
        return how and f"derived: a {how} of its figures"


def _content(document: Retrieved) -> str:
    """A document's text, and its own address. A tool gives its figures apart from their units."""
    addresses = (name for name in (document.id, *document.aliases) if "://" in name)
    figures = spelt_fields(document.text or "") if document.from_tool else ()
    return "\n".join([document.text, *addresses, *figures]) if document.text else ""


def _without_echoes(values: list[Value], question: str, answer: str, settings: Grounding) -> list[Value]:
    """`values` without those that are repeated from the question and promise nothing."""
    asked = offered_by(question)
    if not any(value.is_among(asked) for value in values):
        return values
    edges = [edge for span in refusal_spans(answer, own_refusals(answer, settings.refusals)) for edge in span]
    values = [value for value in values if not (bisect_right(edges, value.start) % 2 and value.is_among(asked))]
    ends = [0, *sentence_ends(answer)]
    answered = {bisect_right(ends, value.start) for value in values if not value.is_among(asked)}

    def is_premise(value: Value) -> bool:
        """Whether its sentence only takes it up: a bare "Yes, it takes 60 days" adopts it."""
        at = bisect_right(ends, value.start)
        before = _CLAUSE_END().split(answer[max(ends[at - 1], value.start - 2 * _NEARBY) : value.start])[-1]
        after = _CLAUSE_END().split(answer[value.end : min(ends[at], value.end + _NEARBY)])[0]
        is_year = value.kind == "date" and value.end - value.start == 4 and not answer.lower().startswith("yes")
        sets_the_case = at in answered and _SETS_A_CASE().search(before)
        return bool(is_year or sets_the_case or _NOT_A_PROMISE().search(f"{before}0{after}"))

    return [value for value in values if not (value.is_among(asked) and is_premise(value))]


def _cited_by_sentence(answer: str, citations: list[Citation], ends: list[int]) -> dict[int, Places]:
    # Some apps cite before each sentence: "[a] One. [b] Two." There a citation after a full stop looks ahead.
    looks_ahead = not answer[: citations[0].start].strip() and len(answer[citations[-1].end :].strip()) > 1
    cited: dict[int, dict[int, None]] = defaultdict(dict)
    for citation in citations:
        sentence = bisect_right(ends, citation.start)
        if looks_ahead and ends[sentence] - citation.end <= 1:
            sentence += 1
        cited[sentence].update(dict.fromkeys(citation.documents))
    for sentence in list(cited):
        # A line of nothing but citations belongs to the sentence above it.
        is_bare = 0 < sentence < len(ends) and _ONLY_CITATIONS.fullmatch(answer, ends[sentence - 1], ends[sentence])
        if is_bare and sentence - 1 not in cited:
            cited[sentence - 1] = cited[sentence]
    return {sentence: tuple(places) for sentence, places in cited.items()}


def _basic_faults(answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> Iterator[Reason]:
    cited, folded = dict.fromkeys(_BASIC_CITATION.findall(answer)), fold(answer)
    if any(contains(folded, fold(phrase)) for phrase in _BASIC_REFUSALS + settings.refusals):
        return
    if not cited and _must_cite(retrieved, settings):
        yield _NO_CITATION
    known = {fold(document.id) for document in retrieved}
    yield from (_unknown_citation(name, retrieved) for name in cited if name not in known)
    sources = _cited_documents(answer, retrieved, settings)
    numbers = dict.fromkeys(_BASIC_NUMBER.findall(answer))
    stated = set().union(*(_numbers_in(document.text or "") for document in sources)) if numbers else set()
    yield from (_unsupported("unsupported-number", n, sources) for n in numbers if fold(n) not in stated)


def _basic_trace(answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> list[TracedValue]:
    places: dict[str, tuple[str, str]] = {}
    for document in _cited_documents(answer, retrieved, settings):
        for sentence in sentences(document.text or ""):
            for number in _numbers_in(sentence):
                places.setdefault(number, (document.id, sentence))
    return [TracedValue(it, *places.get(fold(it), ())) for it in dict.fromkeys(_BASIC_NUMBER.findall(answer))]


def _numbers_in(text: str) -> set[str]:
    """The amounts that stand whole in `text`, folded."""
    folded = fold(text)
    found = _BASIC_NUMBER.finditer(folded)
    return {number[0] for number in found if contains(folded[max(number.start() - 2, 0) : number.end() + 3], number[0])}


def _cited_documents(answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> Sequence[Retrieved]:
    """The documents in which the answer's numbers must stand."""
    cited = set(_BASIC_CITATION.findall(answer))
    if not cited and settings.citations == "optional":
        return retrieved
    return [document for document in retrieved if fold(document.id) in cited or document.from_tool]


def _fault(reason: Reason) -> str:
    """A wrong figure is known by its value, so that spelling it another way is the same fault."""
    rule = "unsupported-number" if reason.rule == "derived-number" else reason.rule
    if rule not in ("unsupported-number", "unsupported-address") or not reason.subject:
        return rule
    parts = [part for value in find_values(reason.subject) for key in value.readings[0] for part in key]
    spelt = " ".join(f"{part.normalize():f}" if isinstance(part, Decimal) else str(part) for part in parts)
    return f"{rule}:{spelt or fold(reason.subject)}"


def _unknown_citation(cited: str, retrieved: Sequence[Retrieved]) -> Reason:
    known = [document.id for document in retrieved if document.id]
    among = f" (retrieved: {quote_all(known)})" if known else ""
    message = f"the answer cites {quote(cited)}, which was not retrieved{among}"
    return Reason("unknown-citation", message, cited)


def _unsupported(rule: str, value: str, searched: Sequence[Retrieved], elsewhere: Retrieved | None = None) -> Reason:
    """`value` is in none of the documents `searched`. `elsewhere` is another retrieved document that has it."""
    if textless := [document.id for document in searched if document.text is None]:
        message = f"{quote(value)} cannot be checked: there is no text for {quote_all(textless)}"
        return Reason("missing-text", message, value, "return each document's text, or give the suite a corpus with it")
    names = list(dict.fromkeys(document.id for document in searched if document.id))
    place = f"is not in {quote_all(names, joiner=' or ')}" if names else "is in no document that the answer rests on"
    if elsewhere is None:
        return Reason(rule, f"{quote(value)} {place}", value)
    other = quote(elsewhere.id) if elsewhere.id else "another retrieved document"
    remedy = "cite the document that says so, in the same sentence, or correct the answer"
    return Reason(rule, f"{quote(value)} {place}, though {other} has it", value, remedy)
