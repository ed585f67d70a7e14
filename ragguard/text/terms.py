"""Turns words into the terms that are compared, says how much a term tells, and which terms are names."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable, Iterable
from functools import cache
from itertools import repeat
from math import sqrt
from pathlib import Path
from sys import intern

from ragguard.core.words import lazy, words
from ragguard.text.languages import FUNCTION_WORDS, NUMBER_WORDS, languages, spoken

COMMON_TERMS = Path(__file__).with_name("common_terms.txt")  # commonest first; benchmarks/fit_judges.py writes it
_RANKS, _WEIGHTS = (100, 300, 1000, 3000), (4, 6, 8, 10, 12)  # in tenths, which add up alike in any order
_MOST_REMEMBERED = 200_000

# Words with which an answer frames, links or softens what it says. Sources seldom share them, true or not.
_FRAMING = frozenset(
    """passage document context text source article information according based provide given mention state
    say said describe discuss note suggest indicate explain refer answer question summary detail following
    follow step first second third next last finally lastly additionally additional furthermore further
    moreover however therefore thus hence overall instead otherwise alternatively meanwhile example instance
    include involve consist various different specific specifically certain particular particularly especially
    generally general typically usually often commonly sometimes approximately roughly probably possibly
    perhaps maybe likely potentially potential possible simply actually really currently mainly primarily
    respectively well way thing use make made get got take need want able allow let ensure sure try keep go
    come know known call consider mean due regarding related depending important main key option method type
    kind seem highlight issue resolve case hand vary concept""".split()
)
# Words that frame a promise of time or money. The number beside them is checked on its own.
_FRAMING |= frozenset(
    """back money receive request ask offer period window time long longer available policy currently total amount
    worth exceed cover last dollar euro pound percent usd eur gbp pm""".split()
)

# Each group is compared as one word. They are the words that support answers most often swap.
_SYNONYMS = """refund reimburse reimbursement repay, ship delivery deliver shipment dispatch postage send sent,
    arrive arrival, cost price fee charge pay paid payment bill priced, buy bought purchase order, create invent
    develop design build built author found founder creator inventor developer, accept permit eligible, prohibit
    forbid forbidden ban banned, cancel terminate cancellation, begin began start launch, leave left depart
    departure, end finish stop complete, meter metre, kilometer kilometre km, kilogram kg, foot feet ft, close shut,
    phone telephone ring, contact reach, help assist assistance, require necessary mandatory, approve approval
    authorize authorise, item product goods merchandise, shop store, customer client user buyer, warranty guarantee,
    change modify edit update alter, delete remove erase, choose chose chosen select pick, click tap press, show
    shown display, big large huge, small little tiny, fast quick quickly rapid, broken damage, faulty defective,
    parcel package, free complimentary, day daily, week weekly, month monthly, year yearly annual annually, hour
    hourly hr hrs, minute min mins, staff employee worker, child children kid, man men, woman women, person people
    individual, sell sold, give gave, write wrote written, hold held, lose lost, lead led, run ran, become became,
    die died death dead, born birth, locate situate, usa america, january jan, february feb, april apr, august aug,
    september sep, october oct, november nov, december dec"""

_USA = lazy(r"U(?<!\wU)(?:S\b|\.S\.(?:A\.)?|nited States(?: of America)?)")
_CAPITALISED = lazy(r"[A-ZÀ-ÞΑ-ΩА-Я]\w{1,60}")
_WORD_ENDINGS = ("ing", "ed", "ly", "tion", "ment", "ity", "al", "ive", "ful", "able", "ize", "ise", "ate", "ify")
_LONGEST_LABEL = 40


class _Terms(dict[str, str]):
    """Each word's term in one language, worked out the first time that the word is met."""

    def __init__(self, language: str, with_framing: bool) -> None:
        from Stemmer import Stemmer, algorithms

        self._stem = stem = Stemmer(language if language in algorithms() else "english", 0).stemWord
        groups = [group.split() for group in _SYNONYMS.split(",")]
        self._meanings = {stem(word): stem(group[0]) for group in groups for word in group}
        self._meanings |= {} if with_framing else dict.fromkeys(map(stem, _FRAMING), "")
        own = languages().get(language) if language != "english" else None
        self._empty = FUNCTION_WORDS.union(own.common, own.negations) if own else FUNCTION_WORDS

    def __missing__(self, word: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        stem = str(NUMBER_WORDS[word]) if word in NUMBER_WORDS else self._stem(word)
        # Chinese is read in pairs of characters, so one negation would otherwise make three new terms.
        is_empty = word in self._empty or "不" in word
        # Equal strings are made one object, which sets then compare without reading.
        term = self[intern(word)] = "" if is_empty else intern(self._meanings.get(stem, stem))
        return term


@cache
def _finder(language: str, with_framing: bool = False) -> Callable[[str], str]:
    return _Terms(language, with_framing).__getitem__


def term_finder() -> Callable[[str], str]:
    """`term_of`, for use on many words."""
    return _finder(spoken())


def term_of(word: str) -> str:
    """The term of a lower-case word: its stem, or that of its synonym. It is "" for a word that needs no backing."""
    return _finder(spoken())(word)


def terms_of(said: Iterable[str]) -> set[str]:
    terms = set(map(_finder(spoken()), said))
    terms.discard("")
    return terms


def stems_of(said: Iterable[str]) -> set[str]:
    """The terms, and the framing words too. They need no backing, but they help to know a sentence again."""
    return set(map(_finder(spoken(), True), said)) - {""}


def terms_in(text: str) -> set[str]:
    return terms_of(words_of(text))


def words_of(text: str) -> list[str]:
    """Set phrases are single words here. In lower case the country "US" would be a pronoun."""
    text = text.replace("money back", "refund")
    return words(_USA().sub("USA", text) if "U" in text else text)


@cache
def _common_weights() -> dict[str, int]:
    return {term: _WEIGHTS[bisect(_RANKS, rank)] for rank, term in enumerate(COMMON_TERMS.read_text("utf-8").split())}


def common(terms: set[str]) -> set[str]:
    return _common_weights().keys() & terms


def weight_of(terms: Iterable[str]) -> float:
    """How much `terms` say. A common word is often only a paraphrase."""
    return sum(map(_common_weights().get, terms, repeat(_WEIGHTS[-1]))) / 10


def cosine(one: set[str], other: set[str]) -> float:
    return len(one & other) / sqrt(len(one) * len(other)) if one and other else 0.0


def names_in(text: str, opening: bool = False) -> dict[str, re.Match[str]]:
    """Each capitalised name, by its term. With `opening`, so is a first word that is no everyday one."""
    names = {}
    label = text.find(": ", 0, _LONGEST_LABEL)
    first = label + 2 if label > 0 else 0
    for found in _CAPITALISED().finditer(text, first):
        start, word = found.start(), found[0]
        term = term_of(word.lower() if word.isascii() and word != "US" else next(iter(words_of(word)), ""))
        if start > first:
            # "River" in "the Amazon River is a long river" is the kind of thing, not its name.
            is_name = not text[start - 1].isalpha() and f" {word.lower()} " not in text
        else:
            is_name = opening and term not in _common_weights() and not word.endswith(_WORD_ENDINGS)
        if is_name and term:
            names[term] = found
    return names


def is_abbreviation(one: str, other: str) -> bool:
    """Whether either is short for the other, as "Gov" is for "Governor", "St" for "Saint" and "UN" for "United"."""
    return any(
        name.startswith(short)
        or short == name[0] + name[-1]
        or (short.isupper() and not name.isupper() and short[0] == name[0])
        for short, name in ((one, other), (other, one))
    )
