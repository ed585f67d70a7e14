"""The numbers and addresses in a text, compared by what they mean.

A source may back one as it stands, in a table, or with its sign in words, as in "fell by 5%".
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from msgspec import structs

from ragguard.core.rows import Retrieved
from ragguard.core.words import lazy, words
from ragguard.text.languages import NUMBER_WORDS, spoken
from ragguard.text.sentences import sentences
from ragguard.text.values.amounts import has_foreign_unit
from ragguard.text.values.scanner import blanked, find_values, negated, offered_by, stated_values
from ragguard.text.values.tables import offered_by_tables
from ragguard.text.values.units import SCALES, Key, Value, offers_of

__all__ = ["Key", "Source", "Value", "blanked", "find_values", "offered_by", "offers_of", "stated_values"]


_NUMBER_WORD = "|".join((*NUMBER_WORDS, *SCALES, "half"))
# Neighbours that could make a verbatim match part of another value, as in "C$5", "twenty five days" and "$5 million".
# The text before is read backwards, so that one anchored match decides.
_BACKWARDS = "|".join(word[::-1] for word in (*NUMBER_WORDS, *SCALES, "half", "hundred and", "thousand and"))
_JOINS_BEFORE = re.compile(rf"""[^\s(*"]|\s(?:[^a-z,.:;)\s]|(?:{_BACKWARDS})\b)""")
_JOINS_AFTER = re.compile(
    rf"""[^\s.,;:)*"!?]|[.,:]\d| (?:[^a-z(\[.,;:°]|{_NUMBER_WORD}|and (?:a )?half|[a-z]{{0,10}} ?dollars)"""
)
_MOST_SEARCHES = 16  # past this many, reading the whole text once is quicker


@lru_cache(maxsize=512)  # grounding and the judge read the same documents, as do many answers
def _offered_in_full(text: str, language: str) -> set[Key]:
    return offered_by(text) | offered_by_tables(text)


class Source:
    """Most values are copied letter for letter, so the text is read for values only when one is not."""

    def __init__(self, *texts: str) -> None:
        self._texts, self._text = texts, "\n".join(texts)
        self._searches = 0

    def backs(self, value: Value, written: str) -> bool:
        """Whether the text has `value`, which an answer spells as `written`."""
        return self.quotes(value, written) or value.is_among(self.offers)

    @cached_property
    def cells(self) -> set[Key]:
        return offered_by_tables(self._text)

    @cached_property
    def offers(self) -> set[Key]:
        return set().union(*(_offered_in_full(text, spoken()) for text in self._texts))

    def quotes(self, value: Value, written: str) -> bool:
        """A quick test that can only confirm: whether `written` stands here as it is, and plainly on its own."""
        self._searches += 1
        if self._searches > _MOST_SEARCHES or value.is_address:
            return False
        start = self._text.find(written)
        if start < 0:
            return False
        end = start + len(written)
        before, after = self._text[max(start - 14, 0) : start].lower(), self._text[end : end + 20].lower()
        is_foreign = written[0].isalpha() and has_foreign_unit(words(written))  # "treinta y cinco días"
        if is_foreign or before.endswith(("minus ", "negative ")):
            return False
        return not _JOINS_BEFORE.match(before[::-1]) and not _JOINS_AFTER.match(after)


_FALL = lazy(
    r"(?i)\b(?:f[ae]ll|drop|declin|decreas|down|los[st]|lower|less|reduc|shr[aiu]nk|deficit|below|under|discount|off\b"
    r"|sav|cut|contract|outflow|negative)"
)
_BEFORE, _AFTER = 60, 20  # characters round a figure


def is_signed_in_words(value: Value, answer: str, offered: set[Key]) -> bool:
    """Whether the answer tells of a fall by an amount that a document has as a negative figure."""
    fall = negated(value.readings[0])
    says_so = (
        fall and offered.issuperset(fall) and _FALL().search(answer, max(value.start - _BEFORE, 0), value.end + _AFTER)
    )
    return bool(says_so)


def sign_may_differ(number: Value, answer: str, retrieved: Sequence[Retrieved]) -> bool:
    """A number with no unit is checked only where a document has it with the other sign."""
    written, is_negative = answer[number.start : number.end], _is_negative(number)
    for text in (document.text for document in retrieved if document.text and (is_negative or written[0].isdecimal())):
        may_have_it = is_negative or f" -{written}" in text or f"−{written}" in text
        if may_have_it and (opposite := negated(number.readings[0])) and Source(text).offers.issuperset(opposite):
            return True
    return False


def held_to_its_sign(value: Value, retrieved: Sequence[Retrieved]) -> Value:
    """A negative `value` without its unsigned reading, unless that stands in a sentence about a fall, or in a table."""
    if not _is_negative(value):
        return value
    for text in (document.text or "" for document in retrieved):
        falls = (sentence for sentence in sentences(text) if _FALL().search(sentence))
        if text.count("|") > 2 or value.is_among(offered_by("\n".join(falls))):
            return value
    return structs.replace(value, readings=value.readings[:1])


def _is_negative(value: Value) -> bool:
    return len(value.readings) > 1 and value.readings[0] == negated(value.readings[1])
