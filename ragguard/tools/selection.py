"""Decides which messages stay, and which of those go into the test set.

A repeat is found exactly, by the Jaccard similarity of word sets. Sets are shelved by size, since two sizes fix how
many words two sets must share. A shelf maps each word to a big integer with one bit for each set that holds it, so one
`&` tests the whole shelf. Rare words go first, which rules most shelves out after two or three of them.
"""

from __future__ import annotations

import re
import sys
import unicodedata
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any, Literal

from msgspec import Struct

from ragguard.core.errors import bad_input
from ragguard.core.rows import Case, Message, Utterance
from ragguard.core.words import words
from ragguard.system.models import Embedder, cosines
from ragguard.system.privacy import Privacy

WordSet = tuple[str, ...]  # each word once; a tuple takes a fifth of a set's memory
Status = Literal["kept", "repeat", "cross_topic"]

THRESHOLD = Fraction(4, 5)  # for `validate` too, so that a built set passes
PER_TOPIC = 3
WITHOUT_TOPICS = 50
CLOSE = 0.9  # the least cosine between paraphrases
MOST_MESSAGES = 50_000  # each is compared with all before it
_BLOCK = 256
# With this few candidates left on a shelf, comparing each is quicker than going through more words.
_FEW = 3
_EMOJI_MARKS = "\ufe0e\ufe0f\u20e3"


def word_set(text: str) -> WordSet:
    r"""The distinct words of `text`: `\w+`, lower-cased, unless that would split its script wrongly."""
    # `words` is the quicker on ASCII. Beyond it, it would also spell out ™, ½ and ß, which `\w+` does not.
    plain = not text.isascii() and not any(map(_defeats_word_pattern, text.lower()))
    found = re.findall(r"\w+", text.lower()) if plain else words(text)
    return tuple(map(sys.intern, dict.fromkeys(found)))


def _defeats_word_pattern(char: str) -> bool:
    """A combining mark, or a caseless letter from Thai onwards, where the scripts without spaces lie."""
    category = unicodedata.category(char)
    return (category[0] == "M" and char not in _EMOJI_MARKS) or (category == "Lo" and char >= "\u0e00")


def _positions(bits: int) -> Iterator[int]:
    """Those of the bits that are set, from the lowest."""
    while bits:
        lowest = bits & -bits
        bits ^= lowest
        yield lowest.bit_length() - 1


class _Shelf(Struct):
    """The sets of one size."""

    members: list[tuple[int, WordSet]] = []  # each with its key
    holders: dict[str, int] = {}  # bit n stands for members[n]

    def candidates(self, rarest_first: list[str], spare: int) -> int:
        """The bits of every member that lacks at most `spare` of the words, and perhaps of a few others."""
        holding = [(1 << len(self.members)) - 1]  # holding[n]: the members with at least n of the words so far
        needed = -spare
        for holders in map(self.holders.get, rarest_first):
            needed += 1
            if holders:
                best = holding[-1] & holders
                for count in range(len(holding) - 1, needed - 1 if needed > 0 else 0, -1):
                    holding[count] |= holding[count - 1] & holders
                if best:
                    holding.append(best)
            if needed >= len(holding):
                return 0
            if needed > 1 and holding[needed].bit_count() <= _FEW:
                break
        return holding[needed]


class SimilarityIndex:
    """`sets` are all those that will be added or looked up."""

    def __init__(self, threshold: Fraction, sets: Iterable[WordSet]) -> None:
        self._numerator, self._denominator = threshold.as_integer_ratio()
        self._counts = Counter(chain.from_iterable(sets))
        self._shelves: defaultdict[int, _Shelf] = defaultdict(_Shelf)
        self._sizes: list[int] = []

    def add(self, key: int, words: WordSet) -> None:
        if len(words) not in self._shelves:
            insort(self._sizes, len(words))
        shelf = self._shelves[len(words)]
        bit, holders, counts = 1 << len(shelf.members), shelf.holders, self._counts
        shelf.members.append((key, words))
        for word in words:
            if counts[word] > 1:  # no other set will ask for an order number
                holders[word] = holders.get(word, 0) | bit

    def matches(self, words: WordSet) -> list[int]:
        """The keys of the added sets at or above the threshold, in order. Two empty sets are alike."""
        size, top, bottom = len(words), self._numerator, self._denominator
        rarest_first = sorted(words, key=self._counts.__getitem__)
        smallest, largest = -(-size * top // bottom), size * bottom // top
        found: list[int] = []
        for other in self._sizes[bisect_left(self._sizes, smallest) : bisect_right(self._sizes, largest)]:
            # shared / (size + other - shared) >= top / bottom, solved for `shared` and rounded up
            needed = -(-(size + other) * top // (top + bottom))
            shelf = self._shelves[other]
            if bits := shelf.candidates(rarest_first, size - needed):
                own, members = set(words), (shelf.members[at] for at in _positions(bits))
                found += [key for key, theirs in members if len(own.intersection(theirs)) >= needed]
        return sorted(found)


class Decision(Struct, gc=False, omit_defaults=True):
    """What became of one message. Rows count messages from 1."""

    row: int
    status: Status
    duplicate_of: int | None
    selected: bool
    duplicate_of_case: str | None = None  # stands in for `duplicate_of` when the match is in the set being extended


class Rules(Struct, frozen=True):
    threshold: Fraction
    per_topic: int
    keep_cross_topic: bool = False


def usual_quota(messages: Sequence[Utterance]) -> int:
    """How many messages to select of each topic, unless the user says."""
    return PER_TOPIC if any(message.topic for message in messages) else WITHOUT_TOPICS


def spread(rows: Sequence[int], count: int, repeats: Callable[[int], int] = lambda row: 0) -> list[int]:
    """`count` of `rows`: up to half are those repeated most, and the rest come from equal stretches of them all.

    So a log that is sorted by subject or by time gives more than its beginning.
    """
    if count <= 0:
        return []
    often = set(sorted(filter(repeats, rows), key=repeats, reverse=True)[: (count + 1) // 2])
    rest = [row for row in rows if row not in often]
    parts = min(count - len(often), len(rest))
    stretches = (rest[len(rest) * part // parts : len(rest) * (part + 1) // parts] for part in range(parts))
    return sorted([*often, *(max(stretch, key=repeats) for stretch in stretches)])


def _said(text: str, history: Sequence[Message]) -> str:
    """A follow-up repeats another only if the question before it does too."""
    return "\n".join([*[it.content for it in history if it.role == "user"][-1:], text]) if history else text


class Selector:
    """Messages split into words once, so that they can be sorted under many rules.

    The `existing` cases count as kept before the first message, and towards their topics' quotas.
    """

    def __init__(
        self, messages: Sequence[Utterance], existing: Sequence[Case] = (), embedder: Embedder | None = None
    ) -> None:
        self.messages, self.existing, self.embedder = messages, existing, embedder
        # In these lists, and in the index, the existing cases come first.
        self._topics = [case.topic for case in existing] + [message.topic for message in messages]
        texts = [*(_said(it.question, it.history) for it in existing), *(_said(it.text, it.history) for it in messages)]
        self._sets = list(map(word_set, texts))
        self._paraphrases = _paraphrases(embedder, texts) if embedder else []
        # A case was masked when it was written, so the message it came from matches it only when masked too.
        self._masked: dict[int, WordSet] = {}
        if existing:
            mask, new = Privacy().text, enumerate(texts[len(existing) :], len(existing))
            self._masked = {key: word_set(masked) for key, text in new if (masked := mask(text)) != text}

    def decide(self, rules: Rules) -> list[Decision]:
        """One decision for each message, in file order."""
        index = SimilarityIndex(rules.threshold, chain(self._sets, self._masked.values()))
        first = len(self.existing)
        for key in range(first):
            index.add(key, self._sets[key])
        decisions, kept = [], (1 << first) - 1  # a bit for each key, where there are paraphrases to look for
        for row, key in enumerate(range(first, len(self._sets)), 1):
            topic, matches = self._topics[key], index.matches(self._sets[key])
            if key in self._masked:
                matches = sorted({*matches, *(m for m in index.matches(self._masked[key]) if m < first)})
            if self._paraphrases:
                matches += _positions(self._paraphrases[key] & kept)
            # A case without a topic belongs to any, and so does a message in a log without topics.
            own = [m for m in matches if self._topics[m] == topic or (m < first and None in (topic, self._topics[m]))]
            if own or (matches and not rules.keep_cross_topic):
                decisions.append(self._dropped(row, "repeat" if own else "cross_topic", (own or matches)[0]))
                continue
            decisions.append(Decision(row, "kept", None, False))
            index.add(key, self._sets[key])
            if self._paraphrases:
                kept |= 1 << key
        self._select(decisions, rules.per_topic)
        return decisions

    def selected(self, decisions: Sequence[Decision]) -> list[Utterance]:
        return [self.messages[decision.row - 1] for decision in decisions if decision.selected]

    def _select(self, decisions: Sequence[Decision], per_topic: int) -> None:
        repeats = Counter(it.duplicate_of for it in decisions if it.status == "repeat")
        taken = Counter(case.topic for case in self.existing)
        rows: defaultdict[str | None, list[int]] = defaultdict(list)
        for decision, message in zip(decisions, self.messages, strict=True):
            if decision.status == "kept" and message.text.strip():  # a blank one would make a case with no question
                rows[message.topic].append(decision.row)
        for topic, own in rows.items():
            for row in spread(own, per_topic - taken[topic], repeats.__getitem__):
                decisions[row - 1].selected = True

    def _dropped(self, row: int, status: Status, match: int) -> Decision:
        if match < len(self.existing):
            return Decision(row, status, None, False, self.existing[match].id)
        return Decision(row, status, match - len(self.existing) + 1, False)


def near_duplicates(texts: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The position of each text that is like an earlier, original one, with that one's position."""
    decisions = Selector(list(map(Utterance, texts))).decide(Rules(THRESHOLD, per_topic=0))
    return ((it.row - 1, it.duplicate_of - 1) for it in decisions if it.duplicate_of)


def _paraphrases(embedder: Embedder, texts: Sequence[str]) -> list[int]:
    """For each text, a bit for each earlier one that says the same in other words."""
    if len(texts) > MOST_MESSAGES:
        message = f"--model compares up to {MOST_MESSAGES:,} messages, and there are {len(texts):,}"
        raise bad_input("", 0, message, "give it a sample of them", "limit")
    import numpy as np

    vectors: Any = embedder.vectors(texts) if texts else []
    close: list[int] = []
    for start in range(0, len(texts), _BLOCK):
        block = cosines(vectors[start : start + _BLOCK], vectors[: start + _BLOCK].T) >= CLOSE
        packed = (np.packbits(row[:at], bitorder="little") for at, row in enumerate(block, start))
        close += (int.from_bytes(bits.tobytes(), "little") for bits in packed)
    return close
