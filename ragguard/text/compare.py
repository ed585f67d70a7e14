"""The one comparison of two texts: it pairs their sentences, and says of each pair what changed.

Equal sentences are paired first, wherever they stand. Each of the rest is held against a bounded number of candidates
that share its rarest terms, so the time grows in proportion to the text.
"""

from __future__ import annotations

import unicodedata
from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import sqrt
from typing import Literal, NamedTuple

from msgspec import Struct

from ragguard.core.results import by_key
from ragguard.text.changes import Change, Sentence, changes, changes_between, sentence_likeness, states
from ragguard.text.languages import FUNCTION_WORDS, likeliest_language, small_words
from ragguard.text.negation import is_as_negative
from ragguard.text.sentences import sentences_of
from ragguard.text.terms import common, cosine, stems_of, terms_in, words_of

RELATED = 0.5  # the likeness from which two sentences are a pair
_CONTAINED = 0.75  # the share of a sentence's terms that show it inside another
_RAREST = 6  # terms of a sentence by which its candidates are found
_NEAREST = 8  # candidates for each term, on each side of where the sentence would stand
MOST_NEAR = 3
AS_LIKE = 0.05  # likenesses this close are a tie
_MOST_PAIRED = 4  # candidates kept for each sentence
_FEW_SHARED = 0.5  # of its words, if it is in another language
_SMALL_WORDS = 0.15  # of a text's words, to tell its language by
_EVERYDAY = 0.4  # of the terms of any English text
_FEWEST_WORDS = 7  # to tell that a text lacks small words


class Pair(Struct, frozen=True, gc=False):
    kind: Literal["same", "reworded", "changed", "removed", "added"]
    old: str
    new: str
    old_at: int | None
    new_at: int | None
    likeness: float = 0.0
    changes: tuple[Change, ...] = ()


def likeness(one: str, other: str) -> float:
    """From 0 to 1, how much of their content two texts share: the cosine of their sets of terms."""
    return cosine(terms_in(one), terms_in(other))


def compare(old: str, new: str) -> list[Pair]:
    """The pairs of two answers or pages, as they were written."""
    return compare_sentences(sentences_of(old), sentences_of(new))


def compare_sentences(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Every sentence of either list, in the old order and then the added. A split or merged one is in several pairs."""
    was, now = list(map(Sentence, old)), list(map(Sentence, new))
    same = _equal_pairs([it.key for it in was], [it.key for it in now])
    olds, news = _Side(was, same), _Side(now, {there: here for here, there in same.items()})
    links = [link for link in _likest_pairs(olds, news) if not _is_mismatch(link, olds, news)]
    links += news.takers(olds, {here for here, _ in links})
    links += [(here, there) for there, here in olds.takers(news, {there for _, there in links})]
    pairs = [Pair("same", old[here], new[there], here, there, 1.0) for here, there in same.items()]
    pairs += _described(list(dict.fromkeys(links)), was, now)
    gone = set(range(len(old))).difference(pair.old_at for pair in pairs)
    added = set(range(len(new))).difference(pair.new_at for pair in pairs)
    pairs += [Pair("removed", old[at], "", at, None) for at in gone]
    pairs.sort(key=lambda pair: (pair.old_at, pair.new_at or 0))
    return pairs + [Pair("added", "", new[at], None, at) for at in sorted(added)]


def _equal_pairs(old: list[str], new: list[str]) -> dict[int, int]:
    """Of a sentence that stands several times, the copies with the same neighbours go together first."""
    pairs: dict[int, int] = {}
    for before, after in ((1, 1), (1, 0), (0, 1), (0, 0)):
        free: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
        taken = set(pairs.values())
        for at in (at for at in range(before, len(new) - after) if at not in taken):
            free[tuple(new[at - before : at + after + 1])].append(at)
        for at in (at for at in range(before, len(old) - after) if at not in pairs):
            if places := free.get(tuple(old[at - before : at + after + 1])):
                pairs[at] = places.popleft()
    return pairs


class _Side:
    """The sentences of one text, found by their terms. `same` has the place of each that the other text has too."""

    def __init__(self, sentences: list[Sentence], same: dict[int, int]) -> None:
        self.sentences = sentences
        self.edited = [at for at in range(len(sentences)) if at not in same]
        self._same, self._anchors = same, sorted(same)
        self._indexes: dict[bool, dict[str, list[int]]] = {True: {}, False: {}}

    def place_opposite(self, at: int) -> int:
        """Where a sentence would stand in the other text, by the last unchanged one above it."""
        above = bisect(self._anchors, at)
        return self._same[anchor := self._anchors[above - 1]] + at - anchor if above else at

    def candidates(self, sentence: Sentence, near: int, edited: bool) -> set[int]:
        """The places near `near` of those with its rarest terms, among the `edited` sentences or among all."""
        if not (index := self._indexes[edited]):
            for at in self.edited if edited else range(len(self.sentences)):
                for stem in self.sentences[at].stems or ("",):
                    index.setdefault(stem, []).append(at)
        rarest = sorted((len(index[stem]), stem) for stem in sentence.stems or ("",) if stem in index)[:_RAREST]
        found = {near}.intersection(self.edited[max((at := bisect(self.edited, near)) - 1, 0) : at])
        for places in (index[stem] for _, stem in rarest):
            at = bisect(places, near)
            found.update(places[max(at - _NEAREST, 0) : at + _NEAREST])
        return found

    def takers(self, other: _Side, paired: set[int]) -> list[tuple[int, int]]:
        """Where each sentence of the other text went that is not `paired`. One of two copies goes to the other."""
        places = {sentence.key: at for at, sentence in enumerate(self.sentences)}
        left = ((at, other.sentences[at].key) for at in other.edited if at not in paired)
        return [(at, it) for at, key in left for it in ([places[key]] if key in places else self._holders(other, at))]

    def _holders(self, other: _Side, at: int) -> list[int]:
        """The sentence into which one of the other text was merged, or the neighbours over which it was spread."""
        sentence, near = other.sentences[at], other.place_opposite(at)
        wanted = sentence.subject
        if len(wanted) < 2:
            return []
        shares = {it: len(wanted & self.sentences[it].stems) for it in self.candidates(sentence, near, edited=False)}
        shares = {it: share + states(self.sentences[it], sentence.values) for it, share in shares.items()}
        best = max(shares, key=lambda it: (shares[it], it not in self._same, -abs(it - near), it), default=None)
        if best is None:
            return []
        found, lacking = [best], wanted - self.sentences[best].stems
        if best in self._same:  # "Post to Italy costs $5" is not inside "Post to Spain costs $9", which was there
            is_inside = len(lacking) <= len(wanted) // 6 and lacking.isdisjoint(sentence.names)
            return found if is_inside and len(wanted) > 3 and states(self.sentences[best], sentence.values) else []
        for place in (best - 1, best + 1, best + 2):
            is_edited = 0 <= place < len(self.sentences) and place not in self._same
            if is_edited and len(lacking & self.sentences[place].stems) > 1:
                found.append(place)
                lacking -= self.sentences[place].stems
        # A few words stand in many a longer sentence, so only the whole of a real one can be told to have changed.
        is_sure = not lacking and abs(best - near) <= 2
        is_inside = len(wanted) - len(lacking) >= _CONTAINED * len(wanted)
        fits = is_inside and (is_sure or not any(_disagree(sentence, self.sentences[it]) for it in found))
        return found if fits else []


def _likest_pairs(olds: _Side, news: _Side) -> list[tuple[int, int]]:
    """Among equals, such as a table's rows, those with the same figures go together, and then those in one place."""
    ranked = []
    for here in olds.edited:
        was, near, scored = olds.sentences[here], olds.place_opposite(here), []
        for there in news.candidates(was, near, edited=True):
            now = news.sentences[there]
            is_close = there == near or cosine(was.stems, now.stems) >= RELATED / 2
            if is_close and (score := sentence_likeness(was, now)) >= RELATED:
                by_words = cosine(set(was.words), set(now.words))
                scored.append((-round(score, 2), -by_words, abs(there - near), here, there))
        ranked += sorted(scored)[:_MOST_PAIRED]
    pairs: dict[int, int] = {}
    taken = set()
    for *_, here, there in sorted(ranked):
        if here not in pairs and there not in taken:
            pairs[here] = there
            taken.add(there)
    return list(pairs.items())


def _is_mismatch(link: tuple[int, int], olds: _Side, news: _Side) -> bool:
    """Whether two sentences that disagree are on two subjects, as a third shows that agrees with one of them."""
    was, now = olds.sentences[link[0]], news.sentences[link[1]]
    if was.subject == now.subject or not changes_between(was, now):
        return False
    shared = len(was.subject & now.subject)
    for sentence, side, partner in ((was, news, link[1]), (now, olds, link[0])):
        others = (side.sentences[at] for at in sorted(side.candidates(sentence, partner, edited=True) - {partner}))
        least = max(shared, _CONTAINED * len(sentence.subject))
        holders = (it for it in others if len(sentence.subject & it.stems) >= least)
        if any(states(it, sentence.values) and not _disagree(sentence, it) for it in islice(holders, _MOST_PAIRED)):
            return True
    return False


def _disagree(one: Sentence, other: Sentence) -> bool:
    return any(it.contradicts for it in changes_between(one, other))


def _described(links: list[tuple[int, int]], old: list[Sentence], new: list[Sentence]) -> Iterator[Pair]:
    became = by_key((here, new[there]) for here, there in links)
    came_from = by_key((there, old[here]) for here, there in links)
    for here, there in links:
        was, now = old[here], new[there]
        if was.key == now.key:
            yield Pair("same", was.text, now.text, here, there, 1.0)
        else:
            found = changes_between(was, now, came_from[there][:_MOST_PAIRED], became[here][:_MOST_PAIRED])
            alike = sentence_likeness(was, now)
            yield Pair("changed" if found else "reworded", was.text, now.text, here, there, alike, found)


class Near(NamedTuple):
    text: str
    likeness: float


class Sentences:
    """Those of some answers or documents, to be found by their words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        each = list(map(_stems, self.texts))
        self._sizes = list(map(len, each))
        self._places = by_key((stem, at) for at, stems in enumerate(each) for stem in stems)

    def near(self, sentence: str, least: float = RELATED, most: int = MOST_NEAR) -> list[Near]:
        """The few that are most like `sentence`, the likest first."""
        stems = _stems(sentence)
        shared = Counter(at for stem in stems for at in self._places.get(stem, ()))
        scores = ((-count / sqrt(len(stems) * self._sizes[at]), at) for at, count in shared.items())
        return [Near(self.texts[at], -score) for score, at in sorted(it for it in scores if -it[0] >= least)[:most]]

    def agreeing(self, sentence: str, least: float = RELATED) -> Near | None:
        """One that says the same as `sentence`, unless a liker one says otherwise."""
        near = self.near(sentence, least)
        likest = (it for it in near if it.likeness >= near[0].likeness - AS_LIKE)
        return next((it for it in likest if agree(it.text, sentence)), None)


def _stems(sentence: str) -> set[str]:
    said = words_of(sentence)
    return stems_of(said) or set(said)


def conflicts(old: str, new: str) -> list[Change]:
    return [it for it in changes(old, new) if it.contradicts]


def agree(one: str, other: str) -> bool:
    """Of two like sentences. That no conflict is seen is not enough, where only one of them is negative."""
    return is_as_negative(one, other) and not conflicts(one, other)


def differ_in_language(one: list[str], other: list[str]) -> bool:
    """They share few words, and one lacks the other's script, or the small words of which the other is full."""
    one, other = ([word for word in side if word.isalpha()] for side in (one, other))
    if not (one and other) or (shared := sum(map(set(other).__contains__, one)) / len(one)) >= _FEW_SHARED:
        return False
    if (script := _script(one)) not in {_script([word]) for word in set(other)}:
        return True
    if script != "LATIN":
        return False
    ours, theirs = _plain_language(one), _plain_language(other)
    if ours and theirs:
        return not (_has_small_words(other, ours) or _has_small_words(one, theirs))
    known, unknown = (ours, other) if ours else (theirs, one)
    small = FUNCTION_WORDS if known == "english" else small_words().get(known or "", frozenset(unknown))
    is_bare = sum(len(word) > 1 for word in small.intersection(unknown)) < _SMALL_WORDS * len(set(unknown))
    # A translation keeps the names of products and buttons. Terse English is known by its everyday words.
    terms = terms_in(" ".join(unknown))
    is_unlike = shared < _FEW_SHARED / 4 or (known == "english" and len(common(terms)) < _EVERYDAY * len(terms))
    return is_bare and len(unknown) >= _FEWEST_WORDS and is_unlike


def _plain_language(said: list[str]) -> str | None:
    name, count = likeliest_language(Counter(said))
    return name if count >= _SMALL_WORDS * len(said) and _has_small_words(said, name) else None


def _has_small_words(said: list[str], language: str) -> bool:
    return len(small_words()[language].intersection(said)) >= 2


def _script(said: list[str]) -> str:
    """Japanese mixes its kana with Chinese characters, so those are one script here."""
    names = (unicodedata.name(word[0], "").partition(" ")[0] for word in said)
    scripts = Counter("CJK" if name in ("HIRAGANA", "KATAKANA") else name for name in names)
    return scripts.most_common(1)[0][0]
