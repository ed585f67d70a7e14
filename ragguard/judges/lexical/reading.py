"""Each statement beside the retrieved text: what they share, what is new, and the closest sentences."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property, lru_cache

from msgspec import Struct

from ragguard.core.judging import Claim
from ragguard.core.rows import customers_words
from ragguard.text.sentences import sentences
from ragguard.text.statements import split_statements
from ragguard.text.terms import term_finder, terms_in, terms_of, words_of
from ragguard.text.values import Key, Source, Value, find_values, offered_by
from ragguard.text.values.tables import Working

PRONOUNS = frozenset("he she it they his her its their".split())
_OPENING_NAME = re.compile(r"(?:The )?[A-Z][\w-]{0,30}(?: [A-Z][\w-]{0,30}){0,3}")
_NUMBERING = re.compile(r"^\d\d?(?:[.)] | {1,2}(?=[A-Z][a-z]|STEP))|\b(?i:step) \d\d?\b")
# These keep the time linear when both the answer and the documents are long.
_MOST_SCANNED = 300  # sentences; past this, an index picks the candidates
_MOST_POSTINGS = 12
_LONGEST_SENTENCE = 1000  # characters
# Of a sentence that runs on without a full stop: its rest, or up to the last space that fits, or else all that fits.
_PIECE = re.compile(rf"(?s).{{1,{_LONGEST_SENTENCE}}}\Z|.{{0,{_LONGEST_SENTENCE - 1}}} |.{{1,{_LONGEST_SENTENCE}}}")
_MOST_CLOSEST = 3


class Context:
    """Of each sentence's terms it keeps those that the claim has too, which is all that most comparisons need."""

    def __init__(self, claim: Claim, statement_terms: Sequence[set[str]]) -> None:
        self.statements = len(statement_terms)
        self._claim = claim
        self._values: dict[int, list[Value]] = {}
        self.texts: list[str] = []
        self._words: list[list[str]] = []
        self.documents: list[str] = []  # the id of each sentence's document
        for document in claim.documents:
            found, said = _cut(document.text or "")
            self.texts += found
            self._words += said
            self.documents += [document.id] * len(found)
        self.asked = terms_in(customers_words(claim.question, claim.history))
        keep = self.asked.union(*statement_terms).intersection
        find = term_finder()
        self.terms = [keep(map(find, said)) for said in self._words]
        self.known: set[str] = set().union(*self.terms)
        self._relevant = [place for place, terms in enumerate(self.terms) if terms]
        for place in self._relevant:  # one that opens with "she" or "it" is given the name that opens the one before
            if place and self._words[place][0] in PRONOUNS and (name := _OPENING_NAME.match(self.texts[place - 1])):
                self.terms[place] |= self.terms[place - 1] & terms_in(name[0])

    def words(self, place: int) -> list[str]:
        return self._words[place]

    def all_terms(self, place: int) -> set[str]:
        return terms_of(self.words(place))

    def overlaps(self, terms: set[str]) -> tuple[list[int], list[int]]:
        """The sentences worth comparing with `terms`, and how many of them each holds."""
        places = self._relevant
        if len(places) > _MOST_SCANNED:
            places = sorted({place for term in terms for place in self._postings.get(term, ())})
        return places, [len(terms & self.terms[place]) for place in places]

    def holding(self, terms: set[str]) -> list[int]:
        """The first few sentences that have every one of `terms`."""
        places = [place for place, held in zip(*self.overlaps(terms), strict=True) if held == len(terms) > 0]
        return places[:_MOST_POSTINGS]

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: dict[str, list[int]] = defaultdict(list)
        for place, terms in enumerate(self.terms):
            for term in terms:
                if len(postings[term]) < _MOST_POSTINGS:
                    postings[term].append(place)
        return postings

    def values_in(self, place: int) -> list[Value]:
        if place not in self._values:
            self._values[place] = find_values(_NUMBERING.sub("", self.texts[place]))
        return self._values[place]

    @cached_property
    def source(self) -> Source:
        return Source(*(document.text or "" for document in self._claim.documents))

    @cached_property
    def working(self) -> Working:
        texts = [document.text or "" for document in self._claim.documents]
        return Working(self._claim.question, self._claim.text, texts, self.source.offers)

    @cached_property
    def asked_values(self) -> set[Key]:
        return offered_by(self._claim.question)


@lru_cache(maxsize=128)  # a support bot retrieves the same few documents again and again
def _cut(text: str) -> tuple[list[str], list[list[str]]]:
    """The sentences of a document, and the words of each."""
    texts = list(sentences(text))
    if max(map(len, texts), default=0) > _LONGEST_SENTENCE:
        texts = [piece.strip() for sentence in texts for piece in _PIECE.findall(sentence)]
    return texts, list(map(words_of, texts))


class Conflict(IntEnum):
    """How sure it is that a statement changes what the source says."""

    NONE = 0
    LIKELY = 1
    CERTAIN = 2


class Reading(Struct, gc=False):
    text: str
    words: list[str]
    terms: set[str]
    new: set[str]  # terms that the documents lack
    closest: list[int]  # the sentences that hold the most of its terms, shortest first
    shared: int  # how many they hold

    def restates(self, spare: int) -> bool:
        """Whether the statement is one sentence of the source over again, but for `spare` terms."""
        return self.shared > 0 and self.shared + spare >= len(self.terms)

    def grade(self, context: Context) -> Conflict:
        """The weight of a difference from the closest sentence: certain if they are otherwise nearly the same."""
        is_copy = self.shared >= max(2, len(self.terms) - 2, 0.6 * len(context.all_terms(self.closest[0])))
        return Conflict.CERTAIN if is_copy else Conflict.LIKELY


def read_claim(claim: Claim, refusals: tuple[str, ...] = ()) -> tuple[Context, list[Reading]]:
    """The claim's documents, and each of its statements beside them."""
    return read_statements(claim, split_statements(claim.text, refusals))


def read_statements(claim: Claim, texts: list[str]) -> tuple[Context, list[Reading]]:
    """The same for a claim that is already cut into `texts`."""
    said = list(map(words_of, texts))
    terms = list(map(terms_of, said))
    context = Context(claim, terms)
    return context, [_read(*each, context) for each in zip(texts, said, terms, strict=True)]


def _read(text: str, said: list[str], terms: set[str], context: Context) -> Reading:
    if not terms and said[:1] in (["yes"], ["no"]):
        terms = context.asked  # "Yes, you can" stands for what was asked
    places, counts = context.overlaps(terms)
    most = max(counts) if counts else 0
    if most and counts.count(most) == 1:  # as is usual
        closest = [places[counts.index(most)]]
    else:
        tied = [place for place, count in zip(places, counts, strict=True) if count == most > 0]
        closest = sorted(tied, key=lambda place: len(context.words(place)))[:_MOST_CLOSEST]
    new = terms - context.known
    # The question may name what a statement is about, but it cannot be most of the evidence.
    if len(new & context.asked) * 2 < len(terms):
        new -= context.asked
    # A number is compared by value, since its digits may be written in many ways.
    return Reading(text, said, terms, {term for term in new if not term[0].isdecimal()} if new else new, closest, most)
