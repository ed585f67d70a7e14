"""The targets that search the suite's corpus. Each adds up a weight for every word that a question shares with a text.

They index only the words that the questions use, which is what makes a run on a large corpus quick.
"""

from __future__ import annotations

import heapq
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from ragguard.core.rows import Case, Document, Reply, Retrieved, search_text
from ragguard.core.settings import Language, Settings, Suite, Text
from ragguard.core.words import ENGLISH, GLUE_WORDS, words
from ragguard.targets import Answerer, TargetContext

Term = Callable[[str], str | None]  # from a word to the term it counts as, or to None if it does not count
Postings = Mapping[str, Mapping[int, float]]  # for each term, a number for each document that holds it, by position

BM25_K1 = 1.5
BM25_B = 0.75
# Scores are compared at this precision, so that a tie is a tie in whatever order its sums were taken.
SCORE_DIGITS = 9
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # where a character counts as a word
_LONG_LIST = 64  # of documents that hold a term; a shorter one is quicker to add than to rule out


class Ranker:
    """A built-in search over `documents`, by words or by meaning."""

    documents: Sequence[Document]

    def contenders(self, question: str, top_k: int) -> dict[int, float]:
        """The score of each document that may be among the best, by its position in the corpus."""
        raise NotImplementedError

    def matched_words(self, question: str, text: str) -> list[str]:
        """The words of `question` that count towards the score of a document with this text."""
        raise NotImplementedError

    def ranked(self, question: str, top_k: int) -> list[tuple[int, float]]:
        """The positions and scores of the best documents, with ties in corpus order."""
        scores = self.contenders(question, top_k)
        lowest = min(heapq.nlargest(top_k, scores.values()), default=0) - 10**-SCORE_DIGITS
        leaders = [(at, round(score, SCORE_DIGITS)) for at, score in scores.items() if score >= lowest]
        return sorted(leaders, key=lambda it: (-it[1], it[0]))[:top_k]

    def search(self, question: str, top_k: int, min_score: float | None = None) -> list[Retrieved]:
        """Texts are interned, so that many questions share one copy."""
        return [
            Retrieved(self.documents[at].id, sys.intern(self.documents[at].content), score)
            for at, score in self.ranked(question, top_k)
            if min_score is None or score >= min_score
        ]


class Retriever(Ranker):
    """Ranks `documents` for any of `questions`, with the weights that `search` gives their words."""

    def __init__(self, search: Search, documents: Sequence[Document], questions: Iterable[str]) -> None:
        self.documents, self._search, self.term_of = documents, search, cache(search.term_rule())
        counts = [Counter(words(document.content)) for document in documents]
        asked = {self.term_of(word) for question in questions for word in words(question)}
        wanted = {word: term for word in set().union(*counts) if (term := self.term_of(word)) and term in asked}
        frequencies: dict[str, dict[int, int]] = {term: {} for term in wanted.values()}
        for position, count in enumerate(counts):
            for word in count.keys() & wanted.keys():
                found = frequencies[wanted[word]]
                found[position] = found.get(position, 0) + count[word]
        self.weights = search.weigh(frequencies, counts, self.term_of)
        self.peaks = {term: max(weights.values()) for term, weights in self.weights.items()}

    def terms(self, text: str) -> Counter[str]:
        return Counter(filter(None, map(self.term_of, words(text))))

    def contenders(self, question: str, top_k: int) -> dict[int, float]:
        """Terms are added from the weightiest. Once the rest could no longer lift an unseen document to the top,
        only the leaders are followed, which spares the long lists of common words.
        """
        factors = self._search.weigh_question(self.terms(question), self.weights)
        most = {term: factor * self.peaks[term] for term, factor in factors.items() if term in self.peaks}
        still_to_come = sum(most.values()) + 2 * 10**-SCORE_DIGITS
        scores: dict[int, float] = {}
        closed = False
        for term in sorted(most, key=most.__getitem__, reverse=True):
            factor, weights = factors[term], self.weights[term]
            if len(scores) >= top_k and len(weights) > _LONG_LIST and still_to_come < max(scores.values()):
                needed = heapq.nlargest(top_k, scores.values())[-1] - still_to_come
                if needed > 0:
                    scores, closed = {at: score for at, score in scores.items() if score >= needed}, True
            known = scores.get
            for at in scores.keys() & weights.keys() if closed else weights:
                scores[at] = known(at, 0.0) + factor * weights[at]
            still_to_come -= most[term]
        return scores

    def matched_words(self, question: str, text: str) -> list[str]:
        held = self.terms(text)
        return [word for word in dict.fromkeys(words(question)) if self.term_of(word) in held]


class Chunk(Settings, frozen=True):
    size: Annotated[int, Meta(ge=1)]  # words in a piece
    overlap: Annotated[int, Meta(ge=0)] = 0  # words that a piece shares with the one before

    def pieces(self, document: Document) -> list[Document]:
        """Each piece keeps its document's id and title."""
        text = document.text
        spans = [word.span() for word in re.finditer(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+", text)]
        if len(spans) <= self.size:
            return [document]
        firsts = range(0, len(spans) - self.overlap, self.size - self.overlap)
        cuts = ((spans[first][0], spans[min(first + self.size, len(spans)) - 1][1]) for first in firsts)
        return [Document(document.id, text[start:end], document.title) for start, end in cuts]


class Chunked(Ranker):
    """Ranks each document by its best piece, and returns it whole."""

    def __init__(self, chunk: Chunk, documents: Sequence[Document], index: Callable[[list[Document]], Ranker]) -> None:
        cut = list(map(chunk.pieces, documents))
        self.documents, self._inner = documents, index([piece for pieces in cut for piece in pieces])
        self._owners = [at for at, pieces in enumerate(cut) for _ in pieces]

    def contenders(self, question: str, top_k: int) -> dict[int, float]:
        depth = 4 * top_k
        while True:
            pieces = self._inner.ranked(question, depth)
            best: dict[int, float] = {}
            for at, score in pieces:
                best.setdefault(self._owners[at], score)
            if len(best) >= top_k or len(pieces) < depth:
                return best
            depth *= 4

    def matched_words(self, question: str, text: str) -> list[str]:
        return self._inner.matched_words(question, text)


class Search(Answerer, frozen=True):
    searches: ClassVar[bool] = True

    chunk: Chunk | None = None  # searches pieces of each document, and ranks it by its best

    def term_rule(self) -> Term:
        raise NotImplementedError

    def weigh(self, frequencies: Postings, counts: Sequence[Counter[str]], term_of: Term) -> Postings:
        """From how often each document has a term, to what it weighs there. `counts` has each document's words."""
        raise NotImplementedError

    def weigh_question(self, terms: Counter[str], weights: Postings) -> Mapping[str, float]:
        return terms

    def index(self, suite: Suite, folder: Path, documents: Sequence[Document], questions: Sequence[str]) -> Ranker:
        """It may use a model, which the suite names and `folder` may hold."""
        return Retriever(self, documents, questions)

    def ranker(self, suite: Suite, folder: Path, documents: Sequence[Document], questions: Sequence[str]) -> Ranker:
        """The index, over pieces of the documents if the target has `chunk`."""
        index = partial(self.index, suite, folder, questions=questions)
        return Chunked(self.chunk, documents, index) if self.chunk else index(documents)

    def ask(self, cases: Sequence[Case], context: TargetContext) -> list[list[Reply]]:
        for case in cases:
            context.note_unused(case, case.vars or ())
        texts = list(map(search_text, cases))
        retriever = self.ranker(context.suite, context.folder, context.documents, texts)
        return [[Reply(retriever.search(text, context.suite.top_k or 1, self.min_score))] for text in texts]


class Bm25Search(Search, frozen=True):
    type: str = "bm25"
    language: Language = "english"  # whose word endings are ignored; with none, words match only as written

    @property
    def _ignored(self) -> frozenset[str]:
        return GLUE_WORDS if self.language == "english" else frozenset()

    def term_rule(self) -> Term:
        import Stemmer

        ignored = self._ignored
        stem = Stemmer.Stemmer(self.language, 0).stemWord if self.language in Stemmer.algorithms() else str
        return lambda word: None if word in ignored else stem(word)

    def weigh(self, frequencies: Postings, counts: Sequence[Counter[str]], term_of: Term) -> Postings:
        """Lucene's variant, whose scores are never negative."""
        lengths = [count.total() - sum(map(count.__getitem__, count.keys() & self._ignored)) for count in counts]
        average = sum(lengths) / len(lengths) if any(lengths) else 1
        damping = [BM25_K1 * (1 - BM25_B + BM25_B * length / average) for length in lengths]
        weights = {}
        for term, found in frequencies.items():
            rarity = bm25_rarity(len(found), len(lengths))
            weights[term] = {at: rarity * n / (n + damping[at]) for at, n in found.items()}
        return weights


def bm25_rarity(holders: int, documents: int) -> float:
    """The most that a term can add to a score, when `holders` of the `documents` have it."""
    return math.log(1 + (documents - holders + 0.5) / (holders + 0.5))


class OverlapSearch(Search, frozen=True):
    type: str = "overlap"
    stop_words: Literal["english"] | tuple[str, ...] = ()  # words that do not count

    def term_rule(self) -> Term:
        ignored = ENGLISH if self.stop_words == "english" else set(words(" ".join(self.stop_words)))
        return lambda word: None if word in ignored else word

    def weigh(self, frequencies: Postings, counts: Sequence[Counter[str]], term_of: Term) -> Postings:
        return {term: dict.fromkeys(found, 1.0) for term, found in frequencies.items()}

    def weigh_question(self, terms: Counter[str], weights: Postings) -> Mapping[str, float]:
        return dict.fromkeys(terms, 1.0)


class CosineSearch(Search, frozen=True):
    type: str = "cosine"
    vocabulary: Annotated[tuple[Text, ...], Meta(min_length=1)] | None = None  # the words that count; by default, all
    stem: Literal["plural"] | None = None  # drop the final s of words over three letters

    def term_rule(self) -> Term:
        listed = {self._stem(word) for text in self.vocabulary or () for word in words(text)}
        return lambda word: self._stem(word) if not self.vocabulary or self._stem(word) in listed else None

    def weigh(self, frequencies: Postings, counts: Sequence[Counter[str]], term_of: Term) -> Postings:
        lengths = [math.hypot(*Counter(filter(None, map(term_of, count.elements()))).values()) for count in counts]
        return {term: {at: n / lengths[at] for at, n in found.items()} for term, found in frequencies.items()}

    def weigh_question(self, terms: Counter[str], weights: Postings) -> Mapping[str, float]:
        """With no vocabulary given, it is the corpus's words."""
        known = {term: n for term, n in terms.items() if self.vocabulary or term in weights}
        length = math.hypot(*known.values())
        return {term: n / length for term, n in known.items()}

    def _stem(self, word: str) -> str:
        return word[:-1] if self.stem and len(word) > 3 and word.endswith("s") else word
