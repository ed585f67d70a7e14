"""Finds the documents with a name, a fact or a passage, and the words that make a figure the fact of one alone."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, reduce
from itertools import chain, pairwise

from msgspec import Struct

from ragguard.checks.documents import CorpusIds
from ragguard.core.results import by_key
from ragguard.core.rows import Document, Expectations
from ragguard.core.words import ENGLISH, contains, fold, word_pairs, words
from ragguard.text.facts import holds_fact, overlaps
from ragguard.text.languages import spoken
from ragguard.text.markup import rendered, without_links
from ragguard.text.sentences import sentences
from ragguard.text.values import Value, find_values

_TELLING_PAIR_HOLDERS = 50  # a pair of words in more documents than this points to none of them
_MOST_CANDIDATES = 10
_MOST_READ = 20  # documents, for each wording of a fact that none has as it is written
_REACH = 100  # characters on each side of a figure
_NEXT_WORD = re.compile(r" ([^\W\d_]+)")
_WORD = re.compile(r"\w+(?:[.,:'’-]\w+)*")


class WrittenFigure(Struct, frozen=True, gc=False):
    """A value in its sentence, as a reader sees it."""

    sentence: str
    value: Value

    @property
    def text(self) -> str:
        return self.sentence[self.value.start : self.value.end]

    @property
    def context(self) -> tuple[str, str]:
        """The rest of the sentence on each side, cut to whole words where it is long."""
        start, end = self.value.start, self.value.end
        left, right = self.sentence[max(start - _REACH, 0) : start], self.sentence[end : end + _REACH]
        return (
            left.split(" ", 1)[-1] if start > _REACH else left,
            right.rsplit(" ", 1)[0] if len(right) == _REACH else right,
        )

    @property
    def is_quantity(self) -> bool:
        """Whether it is more than a number, or counts something, as "5 seats" does and "a 1:1 chat" does not."""
        if self.value.kind != "number":
            return True
        found = _NEXT_WORD.match(self.sentence, self.value.end)
        if not found or found[1].lower() in ENGLISH:
            return False
        return spoken() != "english" or found[1].endswith("s") or len(found[1]) <= 2  # a plural, or a unit

    def wordings(self, most_words: int) -> Iterator[str]:
        """The figure, and then with a word more each time, from the two sides in turn. A bare number never alone."""
        left, right = self.context
        starts = [len(left), *reversed([word.start() for word in _WORD.finditer(left)])]
        ends = [0, *(word.end() for word in _WORD.finditer(right))]
        is_bare = self.value.kind == "number"
        ends = ends[is_bare:] or ends
        for step in range(is_bare and not ends[0], most_words + 1):
            start, end = starts[min((step + 1) // 2, len(starts) - 1)], ends[min(step // 2, len(ends) - 1)]
            yield " ".join((left[start:] + self.text + right[:end]).split())


def written_figures(content: str) -> list[WrittenFigure]:
    """Not addresses, a list's numbering, number words with no unit, or the 19 of COVID-19."""
    return [
        WrittenFigure(sentence, value)
        for sentence in sentences(without_links(rendered(content)))
        for value in find_values(sentence)
        if not value.is_address and (value.kind != "number" or _stands_alone(value, sentence))
    ]


def _stands_alone(number: Value, sentence: str) -> bool:
    before = sentence[max(number.start - 2, 0) : number.start]
    is_numbering = not number.start and sentence[number.end : number.end + 2] in (". ", ") ")
    return sentence[number.start].isdigit() and not is_numbering and not re.search(r"[A-Za-z]-?$", before)


class CorpusSearch:
    """Answers are positions in `documents`. An index is built when first needed."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents, self.ids = documents, CorpusIds(documents)
        self.positions = {document.id: at for at, document in enumerate(documents)}
        self._holding = cache(self._find)

    def named(self, names: Iterable[str]) -> set[int]:
        """The documents that a case or an app means by these names."""
        return {self.positions[name] for name in map(self.ids.find, names) if name in self.positions}

    def wanted(self, expect: Expectations) -> set[int]:
        return self.named(expect.wanted)

    def holding(self, wordings: Sequence[str]) -> frozenset[int]:
        """The documents that have any of `wordings` as it is written."""
        return reduce(frozenset.union, map(self._holding, wordings))

    def asserting(self, fact: Sequence[str], among: Iterable[int]) -> set[int]:
        """Those of `among` that have `fact`, read as the checks read them."""
        return {at for at in among if holds_fact(rendered(self.documents[at].content), fact)}

    def holders(self, fact: Sequence[str], likely: set[int]) -> Collection[int]:
        """The documents with `fact`. If the index has none, the likeliest are read."""
        alike = (at for text in fact for at in sorted(self._with_words(text, skip_unknown=True))[:_MOST_READ])
        return self.holding(fact) or self.asserting(fact, likely.union(alike))

    def overlapping(self, passages: Iterable[str]) -> set[int]:
        return {at for text in passages for at in self.resembling(text) if overlaps(text, self.documents[at].content)}

    def resembling(self, text: str) -> list[int]:
        """The documents that share the most uncommon pairs of words with `text`, best first."""
        holders = (self._by_pair.get(pair, ()) for pair in dict.fromkeys(pairwise(words(text))))
        shared = Counter(chain.from_iterable(found for found in holders if len(found) <= _TELLING_PAIR_HOLDERS))
        return [position for position, _ in shared.most_common(_MOST_CANDIDATES)]

    def _find(self, wording: str) -> frozenset[int]:
        phrase = fold(wording)
        return frozenset(at for at in self._with_words(phrase) if contains(self._folded[at], phrase))

    def _with_words(self, text: str, *, skip_unknown: bool = False) -> Collection[int]:
        """The documents that have every word of `text`, or with `skip_unknown` every one that the corpus uses."""
        needed = (word for word in _pieces(fold(text)) if _is_surely_indexed(word))
        holders = [self._by_word.get(word, set()) for word in needed if word in self._by_word or not skip_unknown]
        return set.intersection(*sorted(holders, key=len)) if holders else range(len(self.documents))

    @cached_property
    def _folded(self) -> list[str]:
        return [fold(document.content) for document in self.documents]

    @cached_property
    def _by_word(self) -> dict[str, set[int]]:
        index: defaultdict[str, set[int]] = defaultdict(set)
        for position, text in enumerate(self._folded):
            for word in _pieces(text):
                index[word].add(position)
        return index

    @cached_property
    def _by_pair(self) -> dict[tuple[str, str], list[int]]:
        return by_key((pair, at) for at, it in enumerate(self.documents) for pair in word_pairs(it.content))


def _pieces(text: str) -> set[str]:
    return set(words(text.replace("_", " ")))  # a match may begin or end at an underscore


def _is_surely_indexed(word: str) -> bool:
    """A match in an unspaced script can cut one of the index's pairs in two, or part a letter from its mark."""
    return word < "\u0e00" or (len(word) > 1 and word >= "\u3040" and word.isalpha())
