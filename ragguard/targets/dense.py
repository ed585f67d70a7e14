"""The targets that search by meaning: `dense` with embeddings alone, and `hybrid` together with BM25."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import ClassVar

from ragguard.core.rows import Document
from ragguard.core.settings import EMBEDDINGS, Needs, Suite, Text
from ragguard.system.models import DIGITS, Embedder, cosines, suite_embedder
from ragguard.targets.search import Bm25Search, Ranker, Retriever, Search, bm25_rarity
from ragguard.text.sentences import sentences

WORDS_WEIGHT = 0.3  # BM25's part in a hybrid score
_LONGEST_PIECE = 1000  # characters, which is about what a small model reads
_WRAPPED = re.compile(r"(?<=[^\n]{59}[\w,])[ \t]?\n[ \t]{0,8}(?=[a-z])")  # a line that was broken in mid-sentence


class DenseSearch(Search, frozen=True):
    type: str = "dense"
    model: Text = EMBEDDINGS  # an embedding model's name on the Hugging Face hub, or its folder

    needs: ClassVar[Needs] = frozenset(["model"])

    def index(self, suite: Suite, folder: Path, documents: Sequence[Document], questions: Sequence[str]) -> Ranker:
        return Dense(suite_embedder(suite, folder, "target", self.model), documents, questions)


class HybridSearch(Bm25Search, frozen=True):
    type: str = "hybrid"
    model: Text = EMBEDDINGS  # an embedding model's name on the Hugging Face hub, or its folder

    needs: ClassVar[Needs] = frozenset(["model"])

    def index(self, suite: Suite, folder: Path, documents: Sequence[Document], questions: Sequence[str]) -> Ranker:
        embedder = suite_embedder(suite, folder, "target", self.model)
        return Dense(embedder, documents, questions, Retriever(self, documents, questions))


class Dense(Ranker):
    """A document scores the cosine between the question and its closest piece.

    `bm25` is added as a share of the most that the question could score, so that one `min_score` fits every question.
    """

    def __init__(
        self, embedder: Embedder, documents: Sequence[Document], questions: Iterable[str], bm25: Retriever | None = None
    ) -> None:
        self.documents, self._bm25 = documents, bm25
        cut = [list(pieces(document.content)) or [""] for document in documents]
        self._starts = [0, *accumulate(map(len, cut))][:-1]
        asked = list(dict.fromkeys(questions))
        vectors = embedder.vectors([*asked, *(piece for each in cut for piece in each)])
        self._asked, self._pieces = dict(zip(asked, vectors, strict=False)), vectors[len(asked) :]

    def contenders(self, question: str, top_k: int) -> dict[int, float]:
        import numpy as np

        if not self.documents:
            return {}
        scores = np.maximum.reduceat(cosines(self._pieces, self._asked[question]), self._starts)
        if self._bm25:
            by_words, most = np.zeros(len(self.documents)), 0.0
            for term, count in self._bm25.terms(question).items():
                weights = self._bm25.weights.get(term, {})
                by_words[list(weights)] += count * np.array(list(weights.values()))
                most += count * bm25_rarity(len(weights), len(self.documents))
            scores = ((1 - WORDS_WEIGHT) * scores + WORDS_WEIGHT * by_words / (most or 1)).round(DIGITS)
        return {int(at): float(scores[at]) for at in (-scores).argsort(kind="stable")[:top_k]}

    def matched_words(self, question: str, text: str) -> list[str]:
        return self._bm25.matched_words(question, text) if self._bm25 else []


def pieces(content: str) -> Iterator[str]:
    """The title and each line, since one vector for a whole entry blurs them. A long line is cut between sentences."""
    for line in _WRAPPED.sub(" ", content).splitlines():
        piece = ""
        for part in _parts(line.strip()) if any(map(str.isalnum, line)) else ():
            if piece and len(piece) + len(part) >= _LONGEST_PIECE:
                yield piece
                piece = ""
            piece = f"{piece} {part}" if piece else part
        if piece:
            yield piece


def _parts(line: str) -> Iterator[str]:
    for sentence in sentences(line) if len(line) > _LONGEST_PIECE else [line]:
        yield from (sentence[start : start + _LONGEST_PIECE] for start in range(0, len(sentence), _LONGEST_PIECE))
