"""Which language a text is in, and the words of each: from `languages.yaml`, and numbers from Unicode's CLDR."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from msgspec import Struct

from ragguard.core.words import GLUE_WORDS, contains, fold, is_unspaced, lowered, words

_SAMPLE = 20_000  # words, which are plenty to tell a language
_LEAST_SHARE = 0.04  # of a text's words that must be among a language's commonest
_SPELT_NUMBERS = (*range(101), *range(200, 1000, 100), 1000)
Phrases = tuple[str, ...]

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}

# Grammar: these words say nothing that a source would have to back.
FUNCTION_WORDS = frozenset(
    """a an the this that these those there here it its itself they them their theirs themselves he him his
    she her hers himself herself we us our ours you your yours yourself i me my mine who whom whose which what
    when where why how whether whichever whatever whenever is am are was were be been being do does did doing
    done have has had having can could may might must shall should will would ll ve re d s m t don doesn didn
    isn aren wasn weren hasn haven hadn won couldn shouldn wouldn mustn cannot not no nor never and or but if
    then else so than as because since while whereas although though unless until once of in on at by for with
    without within to from into onto out up down off over under about above below across along among around
    before after behind between beyond during through throughout toward towards upon via per against like such
    some any all each every both either neither other others another more most less least much many few
    several own same only just also too very quite rather even still yet already again ever etc e g eg ie yes
    please non none nothing nobody unable thereby whereby despite besides versus vs""".split()
)

_SPOKEN = ContextVar("language", default="english")
spoken = _SPOKEN.get  # whatever caches a result that depends on it must have it in the key


@contextmanager
def reading_as(language: str) -> Iterator[None]:
    """Sets the suite's language, so that the readers and judges far below need no parameter for it."""
    token = _SPOKEN.set(language)
    try:
        yield
    finally:
        _SPOKEN.reset(token)


class Language(Struct, frozen=True, eq=False):
    name: str
    code: str
    common: Phrases
    negations: Phrases
    refusals: Phrases
    referrals: Phrases
    courtesies: Phrases
    sources: Phrases
    turns: Phrases
    to: Phrases
    units: dict[str, str]  # each spelling, with the unit's English name
    own: dict[str, str]  # the same, for spellings that are English words too
    scales: dict[str, int]

    @property
    def is_spaced(self) -> bool:
        """Whether a unit or a phrase stands as a word of its own."""
        return self.code not in ("zh", "ja", "ko")

    def read(self, sentence: str) -> Iterator[tuple[str, str]]:
        """Each `refusal`, `referral` and `assertion` in a sentence of an answer that declines in this language."""
        edge = r"\b" if self.is_spaced else ""
        turn = rf"(?i)[;；]| [-–—] |{edge}(?:{'|'.join(self.turns)}){edge}"
        for clause in (part.strip(" ,，、") for part in re.split(turn, sentence)):
            folded = fold(clause)
            if holds(folded, self.refusals):
                # A figure in a clause of its own is no part of what is unknown: "It costs 5 €, more I cannot say".
                parts = [part for part in re.split("，|、|, ", clause) if any(map(str.isdecimal, part))]
                yield from (("assertion", part) for part in parts if not holds(fold(part), self.refusals))
                yield "refusal", clause
            elif holds(folded, self.referrals):
                yield "referral", clause
            elif words(re.sub("|".join(sorted(self.courtesies, key=len, reverse=True)), " ", folded)):
                yield "assertion", clause


def holds(folded: str, phrases: Phrases) -> bool:
    return any(contains(folded, phrase) for phrase in phrases if phrase in folded)


@lru_cache(maxsize=2048)  # each check of a batch asks about the same answers
def refusing_language(answer: str) -> Language | None:
    """The language of a refusal phrase in `answer`, if it has one."""
    folded = answer.lower() if answer.isascii() else fold(answer)
    for negation, language in _negations(folded.isascii()):  # which are far fewer than the refusals
        if negation in folded and contains(folded, negation) and holds(folded, language.refusals):
            return language
    return None


@cache
def _negations(in_ascii: bool) -> list[tuple[str, Language]]:
    """Each language's negations: all of them, or those that a text `in_ascii` can hold."""
    return [(word, it) for it in languages().values() for word in it.negations if word.isascii() or not in_ascii]


@cache
def languages() -> dict[str, Language]:
    import yaml

    text = Path(__file__).with_name("languages.yaml").read_text("utf-8")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # for which "no" is a word
    return {name: _language(name, entry) for name, entry in yaml.load(text, loader).items()}


def _language(name: str, entry: dict[str, Any]) -> Language:
    def listed(text: str) -> Phrases:
        return tuple(filter(None, lowered(text).split(", ")))

    def meanings(key: str) -> dict[str, str]:
        return {word: meaning for meaning, text in entry.get(key, {}).items() for word in listed(text)}

    keys = "common negations refusals referrals courtesies sources turns to".split()
    lists = {key: listed(entry.get(key, "")) for key in keys}
    scales = {word: int(size) for word, size in meanings("scales").items()}
    return Language(name, entry["code"], units=meanings("units"), own=meanings("own"), scales=scales, **lists)


@cache
def number_words(language: Language) -> dict[str, int]:
    """The numbers up to a hundred and the round hundreds, in every gender and case. A space stands for a hyphen."""
    from unicode_rbnf import RbnfEngine

    engine = RbnfEngine.for_language(language.code)
    spellings = ((number, engine.format_number(number).text_by_ruleset.values()) for number in _SPELT_NUMBERS)
    found = {lowered(spelling).replace("-", " "): number for number, each in spellings for spelling in each}
    return found | {"hundert": 100} if language.code == "de" else found


@cache
def small_words() -> dict[str, frozenset[str]]:
    """Those by which each language is known. In a script without spaces they are characters."""
    english = frozenset(word for word in FUNCTION_WORDS if len(word) > 2)  # a shorter one is a word in many languages
    return {"english": english} | {name: frozenset(it.common) for name, it in languages().items()}


def likeliest_language(counts: Counter[str]) -> tuple[str, int]:
    """The language whose small words are the most frequent among these, and how often they occur."""
    found = {name: sum(counts[word] for word in small & counts.keys()) for name, small in small_words().items()}
    return max(found.items(), key=itemgetter(1))


def detect_language(texts: Iterable[str]) -> str:
    """The language of `texts`. It is English where no other stands out."""
    counts: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    for text in texts:
        counts.update(words(text[:_SAMPLE]))
        characters.update("" if text.isascii() else filter(is_unspaced, text[:_SAMPLE]))
        if counts.total() > _SAMPLE:
            break
    name, count = likeliest_language(counts | characters)
    glue = sum(counts[word] for word in GLUE_WORDS - {"a", "as"})  # "Send it to MIT" has only these to show for English
    return name if count > max(glue, _LEAST_SHARE * counts.total()) else "english"
