"""Whether a text holds a passage, or asserts a fact: in any spelling, and neither denied nor in another value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ragguard.core.words import ENGLISH, fold, lazy, places_of, word_pairs, words
from ragguard.text.languages import spoken
from ragguard.text.markup import rendered, without_links
from ragguard.text.negation import is_denied, what_it_denies

if TYPE_CHECKING:
    from ragguard.text.values import Value

_APART = ENGLISH.difference("a an and or to m s t d".split())  # words that are no part of a value
_AMOUNTS = ("number", "money", "percentage", "duration")
_REACH = 80  # characters round a match that can change its meaning
_LONG_TEXT = 600  # characters
_PREFIXES = {"": "", "milli": "m", "centi": "c", "kilo": "k", "mega": "m", "giga": "g", "tera": "t"}
_BASES = {"gram": "g", "meter": "m", "metre": "m", "liter": "l", "litre": "l", "byte": "b", "watt": "w"}
# The symbol of each measure, which stands for its name after a figure.
_MEASURES = {prefix + base: sign + symbol for prefix, sign in _PREFIXES.items() for base, symbol in _BASES.items()}
_WORD = lazy(r"[^\W_]+|[+#]")
_FIGURE = lazy(r"\d")
_SPAN = lazy(r"\b(?:minute|hour|day|week|fortnight|month|year)")
_NUMBERISH = lazy(
    r"[\d-]|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|y|e|et)\b|(?:teen|ty)\b"
    r"|hundred|thousand|illion|dozen|lakh|crore|half|minus|negative|cent|mil"
)
_DOTTED = lazy(r"\d+(?:\.\d+)+")
_FULL_STOP = lazy(r"\. (?<![\d ][ap]m\. )(?<![ap]\.m\. )")  # but not that of "a.m."
_RANGE = lazy(r" ?- ?| to ")
_word_pairs = lru_cache(maxsize=256)(word_pairs)


class _Token(NamedTuple):
    start: int
    end: int
    word: str
    value: Value | None = None


@lru_cache(maxsize=1024)  # the same documents come back for many questions
def _folded(text: str) -> str:
    if "](" not in text:
        return fold(text)
    return fold(f"{without_links(text)} . {' '.join(part.partition(')')[0] for part in text.split('](')[1:])}")


def holds_fact(text: str, wordings: Sequence[str], question: str = "") -> bool:
    """Whether `text`, which has been read, asserts one of the `wordings` in answer to `question`."""
    text = _folded(text)
    for wording in wordings:
        fact = _folded(without_links(rendered(wording))) or fold(wording)
        if any(not is_denied(text, *span, question) for span in _mentions(text, fact)):
            return True
        rest = what_it_denies(fact)  # any way of denying it will do
        if rest and (any(is_denied(text, *it) for it in _mentions(text, rest)) or any(_mentions(text, f"non{rest}"))):
            return True
    return False


def _mentions(text: str, fact: str) -> Iterator[tuple[int, int]]:
    for spelling in (fact, f"{fact}s") if fact[-3:].isalpha() and len(fact) > 2 else (fact,):
        for start in places_of(text, spelling):
            end = start + len(spelling)
            if _stands_apart(text, start, end) or _stands_whole(fact, text, start, end):
                yield start, end
    if not _may_be_respelt(text, fact):
        return
    wanted = _tokens(fact, spoken())
    if not wanted or not all(token.value or token.word[:-1] in text for token in wanted):
        return
    for offset, part in _stretches(text, wanted, len(fact) + _REACH):
        said = _tokens(part, spoken())
        for first, last in enumerate(range(len(wanted) - 1, len(said))):
            if all(map(_is_same, wanted, said[first : last + 1])) and not _is_range_end(said, first, last):
                start, end = said[first].start, said[last].end
                if ". " in fact or not _FULL_STOP().search(part, start, end):
                    yield offset + start, offset + end


def _stretches(text: str, wanted: Sequence[_Token], reach: int) -> Iterator[tuple[int, str]]:
    """Where a match could be, each with its offset: in a long text, the sentences round the fact's longest word."""
    word = max((token.word[:-1] for token in wanted if not token.value), key=len, default="")
    if len(word) < 3 or len(text) < _LONG_TEXT:
        yield 0, text
        return
    at = text.find(word)
    while at >= 0:
        start = text.rfind(". ", 0, max(at - reach, 0)) + 1
        end = text.find(". ", at + reach) + 1 or len(text)
        yield start, text[start:end]
        at = text.find(word, max(at + 1, end - reach)) if end < len(text) else -1


def _may_be_respelt(text: str, fact: str) -> bool:
    """In English with no figure on either side, only a span of time has a spelling with other words."""
    if spoken() != "english" or not (text.isascii() and fact.isascii()) or _FIGURE().search(f"{fact} {text}"):
        return True
    return bool(_SPAN().search(fact)) or all(word[: max(len(word) - 3, 3)] in text for word in _WORD().findall(fact))


def _stands_apart(text: str, start: int, end: int) -> bool:
    """Whether the neighbours are plainly no part of a value. Most facts then need no scanner, which is slow to load."""
    before, after = text[max(start - 16, 0) : start], text[end : end + 16]
    neighbours = " ".join([*before.split()[-2:], *after.split()[:2]])
    is_english_word = text[start].isalpha() and text.isascii() and spoken() == "english"
    if is_english_word and not _NUMBERISH().search(neighbours):
        return True
    last, following = before[:-1].rpartition(" ")[2], after[1:].partition(" ")[0]
    is_figure = not text[start].isalpha() and last.isalpha() and last not in ("minus", "negative")
    opens = before.endswith(" ") and (last in _APART or is_figure) and not any(map(str.isdigit, before))
    is_word = text[end - 1].isalpha() and " " in text[start:end] and following not in ("and", "to", "-")
    closes = after[:2].rstrip() in ("", ".", ",", "!", ";") or (after[0] == " " and (following in _APART or is_word))
    return (opens or not before) and closes


def _stands_whole(fact: str, text: str, start: int, end: int) -> bool:
    """Whether the fact's amounts mean at this place what they mean alone, as "$5" does not in "$5 million"."""
    amounts = [token for token in _tokens(fact, spoken()) if token.value and token.value.kind in _AMOUNTS]
    if not amounts:
        return True
    offset = text.rfind(" ", 0, max(start - _REACH // 2, 0)) + 1
    said = _tokens(text[offset : end + _REACH // 2], spoken())
    inside = [at for at, token in enumerate(said) if token.start < end - offset and token.end > start - offset]
    for token in (said[at] for at in inside):
        is_cut = token.start < start - offset or token.end > end - offset
        if is_cut and token.value and token.value.kind in _AMOUNTS and not any(_is_same(it, token) for it in amounts):
            return False
    return not (inside and _is_range_end(said, inside[0], inside[-1]))


def _is_range_end(said: Sequence[_Token], first: int, last: int) -> bool:
    """Whether the match is one end of a range such as "$5-$50"."""
    for low, high in ((first - 2, first), (last, last + 2)):
        one, other = (said[low].value, said[high].value) if low >= 0 and high < len(said) else (None, None)
        if one and other and one.kind == other.kind and one.kind in _AMOUNTS:
            opening, joint = said[low - 1].word if low else "", said[low + 1].word
            # "From $5 to $7" may be a change, to a price that holds.
            if (joint == "to" and (low == last or opening != "from")) or (opening, joint) == ("between", "and"):
                return True
    return False


def _is_same(wanted: _Token, said: _Token) -> bool:
    ours, theirs = wanted.value, said.value
    if ours is None or theirs is None:
        return wanted.word == said.word
    if ours.kind not in _AMOUNTS:
        return ours.is_among(set(theirs.offers))
    if _DOTTED().fullmatch(wanted.word) and _DOTTED().fullmatch(said.word) and theirs.kind == "number":
        return wanted.word == said.word  # with no unit, 3.10 and 3.1.2 are not 3.1
    keys = ours.readings[0] or ours.offers[:1]
    return set(theirs.offers).issuperset(keys) and len(keys) >= len(theirs.readings[0])


@lru_cache(maxsize=2048)
def _tokens(text: str, language: str) -> tuple[_Token, ...]:
    """The words of `text` in the singular, and its values. A dash between two values is the word "to"."""
    from ragguard.text.values import find_values

    tokens: list[_Token] = []
    at = 0
    for value in (*find_values(text), None):
        until = value.start if value else len(text)
        if value and at and _RANGE().fullmatch(text, at, until):
            tokens.append(_Token(at, until, "to"))
        else:
            said = [_Token(*word.span(), _singular(word[0])) for word in _WORD().finditer(text, at, until)]
            if at and said and said[0].word in _MEASURES:
                said[0] = said[0]._replace(word=_MEASURES[said[0].word])
            tokens += said
        if value:
            tokens.append(_Token(*value.span, text[value.start : value.end], value))
            at = value.end
    return tuple(tokens)


def _singular(word: str) -> str:
    """A form that a noun shares with its plural. A stemmer would also merge "refund" with "refundable"."""
    if len(word) < 4 or word.endswith(("ss", "us", "is")) or word == "news":
        return word
    if word.endswith(("ies", "ie")):
        return word[: word.rindex("ie")] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word.removesuffix("s")


def overlaps(passage: str, chunk: str) -> bool:
    """Whether more than half of either stands in the other. Word pairs are compared, so order matters."""
    ours, theirs = _word_pairs(passage), _word_pairs(chunk)
    if not ours:
        return bool(single := words(passage)) and single[0] in words(chunk)
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))
