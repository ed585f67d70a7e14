"""Amounts: a number, a range or a list of numbers, with a currency, a percent sign, a unit of time or no unit.

One in another language is put into English first. A number word counts before a unit of its own language, so "once
días" is eleven days in any suite. Alone it counts only in a suite of that language.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache
from typing import TypeVar

from msgspec import structs

from ragguard.core.words import lazy
from ragguard.text.languages import NUMBER_WORDS, Language, languages, number_words
from ragguard.text.values.units import (
    CURRENCY_SIGNS,
    HAN,
    MONTHS,
    NUMBER,
    ORDINALS,
    SCALES,
    UNITS,
    Key,
    Unit,
    Value,
    parse_number,
)


def _any_of(spellings: Iterable[str]) -> str:
    longest_first = sorted(spellings, key=len, reverse=True)
    return "|".join(re.escape(spelling).replace(r"\ ", "[ -]{1,4}") for spelling in longest_first)


def _unit(spelling: str) -> Unit:
    return UNITS.get(spelling) or UNITS[" ".join(spelling.replace("-", " ").split())]


_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SIGN = re.compile(rf"({_any_of(CURRENCY_SIGNS)}) ?[*_]{{0,2}}")
_SCALED = re.compile(rf"({NUMBER})(?:({_any_of(_SHORT_SCALES)})\b)?")
_ADJECTIVES = "more|full|whole|extra|additional|further|consecutive|straight|free"
_UNIT = re.compile(
    r"(?!(?<=\d{3})p\b|[ -]p\b)"  # 50p is money, unlike 720p
    rf"(?: \(\d{{1,4}}\))?[+*_)]{{0,3}}[ -]{{0,4}}(?:(?:{_ADJECTIVES}) )?"
    r"(?![a-z]{0,3}[$€£¥₹]\d|(?:usd|eur|gbp) ?\d)"  # in "tier 2 $5" the sign belongs to the 5
    rf"({_any_of(UNITS)})(?:(?<![a-z])|(?:long)?(?![a-zà-ÿ]))"
)
_JOINER = re.compile(r" ?[-~] ?|-? to |-to-|,? or |( and )|(, and |, )| bis ")
_ARTICLE = re.compile(r"(half )?an?(?= )|half(?=[ -]hour)")
_BEFORE_A_SPAN = re.compile(
    r"\b(?:within|for|in|takes?|after|about|to|least|than|wait|have|has|lasts?|is|with|of|you|get|allow) $"
)
_AGE = re.compile(r"[ -]old\b| of age| (?:or|and) (?:older|over|younger|under)")
_DESCRIBED = re.compile(
    r" (?!(?:per|each|every|an?|the|of|in|for|on|and|or) )[a-z]{3,15} (hours|days|weeks|months|years)\b"
)
_IDIOM = re.compile(r"one day,? (?:i|you|we|he|she|they|it|having|be|become)\b|100% (?:sure|certain)")
_HALF_MORE = " and a half"
_LONGEST_LIST = 6

_SPANS = "seconds minutes hours days weeks months".split()
_PLAIN = re.compile(
    r"(?:(\d{1,4})|([a-z]{3,9}))(?:[.):](?![^ \n.,])|,(?= [a-z]{6})|(?= ?°)"
    rf"| {{1,2}}([a-z]{{2,20}})(?=[ .,;:)\n]|$)(?! and a half| (?:years|{'|'.join(_SPANS)})))"
)
# Words that may carry a number on into a longer value.
_GOES_ON = {spelling.split()[0] for spelling in UNITS}.difference(_SPANS).union(
    NUMBER_WORDS,
    SCALES,
    ORDINALS,
    _ADJECTIVES.split("|"),
    "to or and bis through until till am pm uhr in at noon midnight".split(),
)


def read_plain_amount(text: str, start: int) -> Value | None:
    """A short cut for the commonest shapes: a whole number before a stop, an ordinary word or a unit of time."""
    found = _PLAIN.match(text, start)
    if found is None:
        return None
    digits, spelt, word = found.groups()
    amount = int(digits) if digits else NUMBER_WORDS.get(spelt)
    if amount is None or word in _GOES_ON or (word and word[:3] in MONTHS) or (word == "of" and digits):
        return None
    bare: Key = ("number", amount)
    if word not in _SPANS:
        return Value("number", start, start + len(digits or spelt), ((bare,),), (bare,))
    span: Key = (UNITS[word].base, amount * UNITS[word].size)
    return Value("duration", start, found.end(), ((span,),), (span, bare))


def read_amount(text: str, start: int) -> Value | None:
    """The amount that begins at `start`."""
    sign = None if text[start].isdecimal() else _SIGN.match(text, start)
    first = _SCALED.match(text, sign.end() if sign else start)
    if first is None:
        return None if sign else _read_one_unit(text, start)
    numbers = [first]
    after = _UNIT.match(text, first.end())
    if not after and len(numbers := _series(text, first, signed=bool(sign))) > 1:
        after = _UNIT.match(text, numbers[-1].end())
    end = numbers[-1].end()
    unit = _unit(after[1]) if after else None
    if sign and not (unit and unit.kind == "money" and sign[1] == "$"):  # "$5 CAD" names its dollar
        unit, after = _unit(sign[1]), None
    amounts = _amounts(numbers, unit)
    if after:
        end = after.end()
        if text.startswith(_HALF_MORE, end):
            amounts[-1] += Decimal("0.5")
            end += len(_HALF_MORE)
    value = _value(text, start, end, amounts, unit)
    if not unit and (described := _DESCRIBED.match(text, end)):  # "eight long months" backs "8 months"
        return structs.replace(value, offers=_value(text, start, end, amounts, UNITS[described[1]]).offers)
    return _as_figure_of_speech(text, value) if unit and _IDIOM.match(text, start) else value


def _series(text: str, first: re.Match[str], signed: bool) -> list[re.Match[str]]:
    """`first` and the rising numbers that share its unit: "3-5 days", "$5 to 10", "30, 60 or 90 days"."""
    numbers = [first]
    while len(numbers) < _LONGEST_LIST and (joiner := _JOINER.match(text, numbers[-1].end())):
        following = _SCALED.match(text, joiner.end())
        if following is None or _scaled(following) <= parse_number(numbers[-1][1]):
            break
        numbers.append(following)
        if joiner[2] and (len(numbers) == 2 or joiner[2] == ", "):
            continue  # a list needs an "or" or an "and" before its last number
        if joiner[1] and len(numbers) == 2 and "between" not in text[max(first.start() - 12, 0) : first.start()]:
            break
        unit = _UNIT.match(text, following.end())
        if unit and unit[1] == "%" and len(numbers) == 2 and abs(_scaled(following) - 100 * _scaled(first)) <= 1:
            break  # "0.12, or 12%" is one share in two spellings
        if signed:
            return numbers if unit is None and len(numbers) == 2 and joiner[0] != " - " else [first]
        return numbers if unit or following[1][-1].isalpha() else [first]
    return [first]


def _scaled(number: re.Match[str]) -> Decimal:
    return parse_number(number[1]) * _SHORT_SCALES.get(number[2], 1)


def _amounts(numbers: list[re.Match[str]], unit: Unit | None) -> list[Decimal]:
    if unit and unit.base == "eur":  # "1.000 €" is a thousand
        return [_scaled(n) * (1000 if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", n[0]) else 1) for n in numbers]
    # Without a currency, "5m" may be metres or minutes.
    amounts = [_scaled(n) if unit or n[2] == "k" else parse_number(n[1]) for n in numbers]
    if len(numbers) == 2 and (digits := re.match(r"[\d.]*\d(?= ?[a-z]+$)", numbers[1][0])):
        scale = amounts[1] / (parse_number(digits[0]) or 1)
        if amounts[0] * scale < amounts[1]:  # "$2-3 million"
            amounts[0] *= scale
    return amounts


def _read_one_unit(text: str, start: int) -> Value | None:
    """Both "within a week" and "half an hour" are amounts. "Twice a week" is a rate, which only offers one."""
    article = _ARTICLE.match(text, start)
    after = article and _UNIT.match(text, article.end())
    if not article or not after or after[1].startswith("sec") or _unit(after[1]).kind != "duration":
        return None
    amount, end = Decimal("0.5" if article[0].startswith("half") else 1), after.end()
    if text.startswith(_HALF_MORE, end):
        amount, end = amount + Decimal("0.5"), end + len(_HALF_MORE)
    value = _value(text, start, end, [amount], _unit(after[1]))
    return _as_figure_of_speech(text, value) if amount == 1 else value


def _as_figure_of_speech(text: str, value: Value) -> Value:
    """`value` as something that needs no backing, unless the word before it makes it a span of time."""
    if _BEFORE_A_SPAN.search(text, max(value.start - 8, 0), value.start):
        return value
    return Value("number", value.start, value.end, ((),), value.offers)


def _value(text: str, start: int, end: int, amounts: list[Decimal], unit: Unit | None) -> Value:
    bare: tuple[Key, ...] = tuple([("number", amount) for amount in amounts])
    if unit is None:
        return Value("number", start, end, (bare,), bare)
    keys: tuple[Key, ...] = tuple([(unit.base, amount * unit.size) for amount in amounts])
    looser = tuple((unit.also, amount * unit.size) for amount in amounts) if unit.also else ()
    # A source seldom gives an age its unit: "over 18".
    is_loose = unit.kind == "number" or (unit.base == "month" and _AGE.match(text, end))
    return Value(unit.kind, start, end, (keys, bare) if is_loose else (keys,), keys + looser + bare)


_TOKEN = lazy(
    r"(?<![\w.,])(?:\d{1,3}(?:[ .]\d{3}){1,4}(?:,\d\d?)?(?!\d)|\d{1,12}(?:[.,]\d{1,9})?)"
    r"|tausend|[^\W\d_]{0,20}?hundert|[^\W\d_]{1,20}?(?=tausend)"  # German joins these into one word
    r"|[^\W\d_]+|[^\s-]"
)
_GROUPED = lazy(r"[1-9]\d{0,2}(?:[ .]\d{3})+(?:,\d+)?")
_UNSPACED = lazy("[\u3040-\ud7af]")
_LETTERS = bytes(code if code > 127 or chr(code).isalpha() else 32 for code in range(256))
_NO_LETTER = lazy("[\u0080-\u00bf\u2000-\u303f]")
_LINKS = ("y", "e", "et", "und")
_ENGLISH = frozenset("minute minutes dollar dollars €".split())  # no sign of another language
_LONGEST_PHRASE = 4  # words of a number or a unit
_LONGEST_AMOUNT = 70  # characters
_SPELT_ALIKE = {"six", "zero", "million", "cent"}
_Meaning = TypeVar("_Meaning")


def find_foreign(text: str, own: str) -> list[Value]:
    """The amounts in `text`, which is in lower case. `own` is the suite's language."""
    spaced = text if text.isascii() else _NO_LETTER().sub(" ", text)
    cues = _cues_in_bytes().intersection(spaced.encode(errors="ignore").translate(_LETTERS).split())
    is_unspaced = not text.isascii() and _UNSPACED().search(text)
    if own == "english" and not cues and not is_unspaced:
        return []
    said = {cue.decode() for cue in cues}
    found: list[Value] = []
    for language in languages().values():
        if not language.is_spaced:
            found += _unspaced(text, language) if is_unspaced else ()
        elif language.name == own:
            found += _spaced(text, (0, len(text)), language, is_own=True)
        elif units := said & _cues(language):
            for span in _stretches(text, units):
                found += _spaced(text, span, language, is_own=False)
    kept: list[Value] = []
    for value in sorted(found, key=lambda value: (value.start, -value.end)):
        if not kept or value.start >= kept[-1].end:
            kept.append(value)
    return kept


def has_foreign_unit(said: list[str]) -> bool:
    return not _cues().isdisjoint(said)


@cache
def _cues(language: Language | None = None) -> frozenset[str]:
    """The words that show a unit of `language`, or of any."""
    if language is None:
        return frozenset().union(*map(_cues, languages().values()))
    return frozenset(unit.split()[-1] for unit in language.units) - _ENGLISH


@cache
def _cues_in_bytes() -> frozenset[bytes]:
    """Every text is searched for them, and bytes split fastest."""
    return frozenset(cue.encode() for cue in _cues())


def _stretches(text: str, units: set[str]) -> Iterator[tuple[int, int]]:
    """The text round each of `units`, as far as an amount can reach."""
    for unit in re.finditer(rf"(?:{'|'.join(sorted(units))})\b", text):
        start = max(unit.start() - _LONGEST_AMOUNT, 0)
        yield max(text.find(" ", start, unit.start()), start) if start else 0, unit.end()


def _spaced(text: str, span: tuple[int, int], language: Language, is_own: bool) -> Iterator[Value]:
    units = language.units | language.own if is_own else language.units
    tokens = list(_TOKEN().finditer(text, *span))
    said = [token[0].casefold() for token in tokens]
    at = 0
    while at < len(said):
        first, end = _number(said, at, language)
        if first is None:
            at += 1
            continue
        amounts = [first]
        if end < len(said) and (said[end] in language.to or "-" in text[tokens[end - 1].end() : tokens[end].start()]):
            last, after = _number(said, end + (said[end] in language.to), language)
            if last is not None and last > first:
                amounts, end = [first, last], after
        unit, size = _longest(said, end, units)
        is_english = all(word in _SPELT_ALIKE or not word.isalpha() for word in said[at:end])
        is_left_to_english = not is_own and is_english and " ".join(said[end : end + size]) in UNITS
        if (unit and not is_left_to_english) or (is_own and not is_english and amounts != [1]):  # "un" is an article
            yield from _in_english(amounts, unit or "", tokens[at].start(), tokens[end + size - 1].end())
        at = end + size


def _number(said: list[str], start: int, language: Language) -> tuple[Decimal | None, int]:
    """The number whose first word is at `start`, and where it ends. Its parts add up, and a scale multiplies."""
    total, group, at = Decimal(0), Decimal(0), start
    if at < len(said) and said[at][0].isdecimal():
        digits = said[at].replace(".", "").replace(" ", "") if _GROUPED().fullmatch(said[at]) else said[at]
        group, at = parse_number(digits), at + 1
    room = 0 if at > start else 10**6  # what a further part must stay below
    while at < len(said):
        if (scale := language.scales.get(said[at])) and (at > start or scale == 1000):
            total, group, at, room = total + (group or 1) * scale, Decimal(0), at + 1, scale
            continue
        link = at > start and said[at] in _LINKS
        part, size = _longest(said, at + link, number_words(language)) if room else (None, 0)
        if part is None or part >= room:
            break
        group, at, room = group + part, at + link + size, 100 if part >= 100 else 0
    return (total + group if at > start else None), at


def _longest(said: list[str], at: int, meanings: dict[str, _Meaning]) -> tuple[_Meaning | None, int]:
    """The meaning of the longest phrase at `at`, and its number of words."""
    for size in range(min(_LONGEST_PHRASE, len(said) - at), 0, -1):
        if (meaning := meanings.get(" ".join(said[at : at + size]))) is not None:
            return meaning, size
    return None, 0


def _unspaced(text: str, language: Language) -> Iterator[Value]:
    for found in _unspaced_amount(language).finditer(text):
        if not text[max(found.start() - 2, 0) : found.start()].rstrip().endswith(("月", "월")):  # a day of the month
            amounts = [parse_number(number) for number in found.groups()[:2] if number]
            yield from _in_english(amounts, language.units[found[3]], *found.span())


@cache
def _unspaced_amount(language: Language) -> re.Pattern[str]:
    number = rf"(\d{{1,12}}(?:[.,]\d{{1,3}}){{0,4}}万?|[{HAN}]{{1,12}})"
    units, to = "|".join(sorted(language.units, key=len, reverse=True)), "|".join((*language.to, "[-~]"))
    return re.compile(rf"(?<![\d{HAN}]){number}(?: ?(?:{to}) ?{number})? ?({units})(?![間本])")


def _in_english(amounts: list[Decimal], unit: str, start: int, end: int) -> Iterator[Value]:
    if unit == "years" and 1500 < amounts[0] < 2100:
        unit = ""  # the year 2023
    if value := read_amount(f"{'-'.join(f'{amount:f}' for amount in amounts)} {unit}", 0):
        yield Value(value.kind, start, end, value.readings, value.offers)
