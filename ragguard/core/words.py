"""The one tokeniser and the one text matcher.

ASCII text takes a short path that gives the same results as the general one.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from regex import Pattern

Span = tuple[int, int]  # where a stretch of text starts and ends
_Text = TypeVar("_Text", str, list[str])


def lazy(source: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """A function that gives the compiled pattern. A run with no answers to check then compiles none."""
    return cache(lambda: re.compile(source, flags))


def one_of(patterns: str) -> str:
    """A group that matches any of `patterns`, which a comma and a space separate.

    A pattern may be wrapped anywhere: line breaks and indentation are dropped. An apostrophe matches a curly one too.
    """
    listed = "".join(line.strip() + (" " if line.endswith(",") else "") for line in patterns.split("\n"))
    return "(?:" + listed.replace(", ", "|").replace("'", "[\\x27’]") + ")"


_GLUE = """a an and are as at be but by for if in into is it of on or s such that the their then there these they
this to was will with"""
_OTHERS = """about am any been being can could d did do does from get had has have he her his how i its ll m may me
might must my our please re shall she should so some t than them those us ve we were what when where which who whom
why would you your"""

# BM25 weighs common words down by itself, so it drops only the emptiest.
GLUE_WORDS = frozenset(_GLUE.split())
ENGLISH = GLUE_WORDS | frozenset(_OTHERS.split())


# Scripts written without spaces, plus Hangul, which glues its particles to the word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_FIRST_UNSPACED = "\u0e00"
_MAYBE_UNSPACED = lazy("[\u0e00-\u1dff\u2e80-\U0003ffff]")

QUESTION_MARKS = ("?", "？", "؟")
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_PLAIN_FORMS = {
    **dict.fromkeys("‘’‚‛′ʼ´", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0e\ufe0f", ""),
    "İ": "i",  # case folding would leave a combining dot that "istanbul" lacks
    # NFKC would weld these to their neighbour: "Acme™" to "acmetm", "1½" to "11/2", "$5¹" to "$51".
    **{mark: f" {mark} " for mark in "™℠¼½¾⅓⅔⅛⅜⅝⅞"},
    **{mark: f"^{mark}" for mark in RAISED_DIGITS},
}
_SPECIAL = lazy(f"[{''.join(_PLAIN_FORMS)}]")
_ASCII_WORDS = bytes(ord(char.lower() if char.isascii() and (char.isalnum() or char == "_") else " ")
                     for char in map(chr, range(256)))  # fmt: skip


@cache
def _pattern(source: str) -> Pattern[str]:
    # Unlike `re`, `regex` knows scripts and counts combining marks as part of a word.
    import regex

    return regex.compile(source, regex.VERSION1)


def lowered(text: str) -> str:
    """`text` in one case and one Unicode form, with plain quotes and dashes. Spacing is untouched."""
    if text.isascii():
        return text.lower()
    plain = _SPECIAL().sub(lambda match: _PLAIN_FORMS[match[0]], text)
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", plain).casefold()).replace("⁄", "/")


def words(text: str) -> list[str]:
    """The lower-cased words of `text`. A script without spaces gives overlapping pairs of characters."""
    if text.isascii() or (text := lowered(text)).isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    if not _MAYBE_UNSPACED().search(text):
        return _pattern(r"\w+").findall(text)
    runs = _pattern(rf"((?:[\w&&[{_UNSPACED}]]\p{{M}}*)+)|([\w--[{_UNSPACED}]]+)").findall(text)
    return [it for unspaced, word in runs for it in (_character_pairs(unspaced) if unspaced else [word])]


def _character_pairs(run: str) -> list[str]:
    characters: list[str] = _pattern(r".\p{M}*").findall(run)
    if len(characters) == 1:
        return characters
    # A Han character is often a word by itself; a kana or a Thai letter is not.
    han: list[str] = _pattern(r"\p{Han}").findall(run)
    return han + [first + second for first, second in pairwise(characters)]


def common_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many characters, or words, the two begin alike with."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def differing(one: _Text, other: _Text) -> tuple[_Text, _Text]:
    """Both, less what they begin and end alike with."""
    head = common_start(one, other)
    tail = common_start(one[head:][::-1], other[head:][::-1])
    return one[head : len(one) - tail], other[head : len(other) - tail]


def word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(words(text)))


def lowered_in_place(text: str) -> str:
    """Each character keeps its place, which a plain `lower` breaks for one letter."""
    return text.replace("İ", "i").lower()


def fold(text: str) -> str:
    """The form in which texts are compared: `lowered`, with spacing made uniform."""
    folded = " ".join(lowered(text).split())
    if not folded.isascii() and _MAYBE_UNSPACED().search(folded):
        return _pattern(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])").sub("", folded)
    return folded


def letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def contains(text: str, phrase: str) -> bool:
    """Whether `phrase` stands in `text` as whole words and whole numbers. Both must come from `fold`."""
    return phrase in text and next(places_of(text, phrase), None) is not None


def places_of(text: str, phrase: str) -> Iterator[int]:
    """Where each match of `contains` begins."""
    start = text.find(phrase) if phrase else -1
    while start >= 0:
        if _is_boundary(text, start, inward=1) and _is_boundary(text, start + len(phrase), inward=-1):
            yield start
        start = text.find(phrase, start + 1)


def _is_boundary(text: str, at: int, inward: int) -> bool:
    """Whether a match may begin (`inward` 1) or end (-1) just before `text[at]`."""
    if at == 0 or at == len(text):
        return True
    left, right = text[at - 1], text[at]
    if _joins(left) and _joins(right):
        return False
    if inward == 1:
        return not (right.isdigit() and left in ".,:" and at > 1 and text[at - 2].isdigit())
    following = text[at + 1 : at + 3]
    if left.isdigit() and right in ".,:" and following[:1].isdigit():
        return False
    return not (left == "n" and right == "'" and following[:1] == "t" and not following[1:].isalpha())  # can/can't


def _joins(char: str) -> bool:
    """Whether `char` forms one word with a neighbour of its kind."""
    return not is_unspaced(char) and (char.isalnum() or unicodedata.category(char).startswith("M"))


def is_unspaced(char: str) -> bool:
    return char >= _FIRST_UNSPACED and not char.isdecimal() and bool(_pattern(f"[{_UNSPACED}]").match(char))
