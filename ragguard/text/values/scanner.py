"""Finds the values in a text: e-mail addresses, URLs and phone numbers here, amounts and dates by their modules."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter

from ragguard.core.words import lowered
from ragguard.text.languages import NUMBER_WORDS, spoken
from ragguard.text.values.amounts import find_foreign, read_amount, read_plain_amount
from ragguard.text.values.dates import as_year, read_date, read_time
from ragguard.text.values.units import CURRENCY_SIGNS, FRACTIONS, HAN, MONTHS, ORDINALS, Key, Value, offers_of

# A name without a scheme counts only under a domain that is no common file extension.
_DOMAINS = "com|org|net|gov|edu|info|io|co|ai|eu|uk|de|fr|ca|au|nl|es|ch|jp|shop|store|app|dev|help|biz|example"
_DOTTED = re.compile(rf"\.(?:(?<=www\.)|(?:{_DOMAINS})\b)")  # far quicker alone, since it has one first character
_HINT = re.compile(f"@|://|{_DOTTED.pattern}")
_PATH = r"""(?:[^\s<>"`|*()\[\]\u3000-\u9fff，]|\([\w-]{1,80}\))"""
_ADDRESS = re.compile(
    r"(?<![a-z0-9@.-])(?:(?P<email>[a-z0-9][a-z0-9_.+'-]{0,63}@(?P<domain>(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}))"
    rf"|(?:https?://|www\.){_PATH}{{1,2000}}"
    rf"|(?:[a-z0-9-]{{2,63}}\.){{1,8}}(?P<suffix>{_DOMAINS})(?![\w(-]|\.[a-z])(?:/{_PATH}{{0,2000}})?)"
)
_PREFIX = re.compile(r"(?:https?://)?(?:www\.)?")
_PHONE = re.compile(
    r"(?:\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,12}"
    r"|(?:1[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|(?:\(0\d{1,4}\)|0\d{1,4})(?:(?:[ /-]\d{2,8}){1,4}|(?:\.\d\d){4})|1[38]00 \d{3} \d{3}"
    r"|(?!\d\d0-\d\d[05]0)\d{3}-\d{4}|\d{10,11})(?![\d%]|[.,-]\d)"
    r"|1-8\d\d-[a-z0-9-]{6,10}[a-z0-9]"
)
_DIALLED = re.compile(r"\d{3,8}(?:[ -]\d{2,6}){0,3}(?![\w%]|[.,]\d)")
_BEFORE_DIALLING = re.compile(r"\b(?:call|calling|dial|dialing|phone|tel|ring|our number)(?: us)?(?: on| at| is|:)? $")
_SHORTEST_PHONE = 7


def find_addresses(text: str, original: str) -> list[Value]:
    """The e-mail addresses and URLs in `text`. `original` is `text` before it was lower-cased."""
    found: list[Value] = []
    hints, end = _HINT if "@" in text or "://" in text else _DOTTED, 0
    while hint := hints.search(text, end):  # an address holds no space, so only the words with a hint are searched
        start = max(text.rfind(" ", end, hint.start()), end)
        end = space if (space := text.find(" ", hint.end())) >= 0 else len(text)
        for it in _ADDRESS.finditer(text, start, end):
            if not it["suffix"] or original[it.start("suffix")].islower():  # "ASP.NET" is a name
                found.append(_address(it))
    return found


def _address(found: re.Match[str]) -> Value:
    if found["email"]:
        key = ("email", found["email"])
        return Value("email", *found.span(), ((key,),), (key, ("url", found["domain"])))
    written = found[0].rstrip(".,;:!?'_")
    bare = _PREFIX.sub("", written, count=1).rstrip("/")
    cuts = [mark.start() for mark in re.finditer("[/?#]", bare)][:20]
    offers = tuple(("url", bare[:cut].rstrip("/")) for cut in (len(bare), *cuts))  # its own, and the pages above it
    return Value("url", found.start(), found.start() + len(written), (offers[:1],), offers)


def read_phone(text: str, start: int) -> Value | None:
    """The phone number that begins at `start`. It matches with or without its country code."""
    found = _PHONE.match(text, start)
    digits = re.sub(r"\(0\)|\W", "", found[0]).lstrip("0") if found else ""
    if not found or len(digits) < _SHORTEST_PHONE:
        return None
    shorter = [digits[cut:] for cut in range(1, len(digits) - _SHORTEST_PHONE + 1)]
    has_country = found[0].startswith(("+", "00")) or (len(digits) == 11 and digits[0] == "1")
    national = [(("national", rest),) for rest in shorter[:3]] if has_country else []
    offers: list[Key] = [("phone", ending) for ending in (digits, *shorter)]
    if not has_country:
        offers.append(("national", digits))
    return Value("phone", start, found.end(), ((("phone", digits),), *national), tuple(offers))


def as_dialled(text: str, number: Value) -> Value:
    """A bare number as a phone number, if the words before it say to dial it: "call 112"."""
    found = _DIALLED.match(text, number.start)
    if not found or not _BEFORE_DIALLING.search(text, max(number.start - 16, 0), number.start):
        return number
    digits = re.sub(r"\D", "", found[0])
    keys: tuple[Key, ...] = (("phone", digits.lstrip("0")), ("number", int(digits)))
    groups = tuple(("number", int(group)) for group in re.findall(r"\d+", found[0]))
    return Value("phone", number.start, found.end(), (keys[:1], keys[1:], groups), keys + groups)


_SYMBOLS = re.escape("".join(sign for sign in CURRENCY_SIGNS if len(sign) == 1))
_SPAN = "(?:minute|hour|day|week|fortnight|month|year|decade|business|working|full|hundred|thousand|[mb]illion|dozen)"
_FIRST_WORDS = (
    *(rf"{word}\b" for word in (*NUMBER_WORDS, "noon", "midday", "midnight", "half")),
    *(rf"{re.escape(sign)}(?= ?\d)" for sign in CURRENCY_SIGNS if len(sign) > 1),
    *(rf"{month}(?=[a-z]{{0,6}}[.,]? (?:\d|of \d|the |[a-z-]{{2,12}}(?:st|nd|rd|th)\b))" for month in MONTHS),
    *(f"{word}(?= of )" for word in (*ORDINALS, "thirtieth")),
    f"a(?=n? {_SPAN})",
)
# Not in a name such as B12, though in 2026-03-05T09:00; and not the number of an item in a list.
_FIRST_DIGIT = r"(?<=[^0-9a-su-z][0-9])(?!(?<=\n.)\d?[.)]\s)"
# Where a value may begin. Each shape here lets `re` pass quickly over the rest: it stops only at a character that is
# no letter, and then tries only the words with the right initial.
_START = re.compile(
    "[^a-z](?:"
    + "".join(
        f"{initial}(?:{'|'.join(word[1:] for word in group)})|"
        for initial, group in groupby(sorted(_FIRST_WORDS), itemgetter(0))
    )
    + rf"(?<! )(?P<here>{_FIRST_DIGIT}|(?=\d)(?:(?<=[+(])|(?<=\s\.))|(?<=[{_SYMBOLS}{FRACTIONS}{HAN}])))"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_WRAP = re.compile(r"\n(?= {0,3}[a-z])")  # a line break in the middle of a sentence
_VERSION = re.compile(r"\d{1,9}(?:\.\d{1,9}){2,8}(?!\d|,\d)")
_YEAR_AS_SPAN = re.compile(r"((?:19|20)\d\d)[ -]?(?:year|calendar year|年)")
# Not the dash of a range ("5 -10", "5%-10%"), nor the bullet of a line ("-5% off").
_MINUS = re.compile(
    r"(?:(?:(?<=[\s(|:=~])|^)(?<![\d%] )(?<!\n)-|(?P<currency>[$€£¥₹])-|(?<![\d%] )(?<!or )\b(?:minus|negative) )\Z"
)
_MINUS_ENDS = ("-", "minus ", "negative ")
_ALWAYS_OPEN = "24/7"
_ALWAYS_OPEN_OFFERS = (("second", 24 * 3600), ("second", 7 * 24 * 3600), ("number", 24), ("number", 7))


def find_values(original: str) -> list[Value]:
    """Every value in `original`, in order. Numbers with no unit are among them, with the kind `number`."""
    text = _comparable(original)
    addresses = find_addresses(text, original)
    if addresses:
        text = blanked(text, [address.span for address in addresses])
    foreign = find_foreign(text, spoken())
    if foreign:
        text = blanked(text, [amount.span for amount in foreign])
    values = []
    read_up_to = 0
    for found in _START.finditer("\n" + text):
        start = found.start() - bool(found.lastgroup)
        if start >= read_up_to and (value := _read(text, start, original)):
            values.append(value)
            read_up_to = value.end
    if addresses or foreign:
        values = sorted(values + addresses + foreign, key=attrgetter("start"))
    return [_in_context(text, value) for value in values]


def stated_values(text: str) -> list[Value]:
    """Those that claim something, unlike the "a week" of "twice a week"."""
    return [value for value in find_values(text) if value.readings[0]]


def _in_context(text: str, value: Value) -> Value:
    """`value` with its minus sign, and "2023 year end" as no span of time."""
    start = value.start
    if value.kind == "duration" and (year := _YEAR_AS_SPAN.fullmatch(text, start, value.end)):
        bare: Key = ("number", int(year[1]))
        return Value("date", start, start + 4, ((bare,),), (bare,))
    if not text.endswith(_MINUS_ENDS, 0, start) or value.kind not in ("number", "money", "percentage"):
        return value
    sign = _MINUS.search(text, max(start - 12, 0), start)
    if sign is None or len(value.readings[0]) != 1 or value.readings[0][0][0] == "version":
        return value
    if sign["currency"] and (money := read_amount(sign["currency"] + text[start : value.end], 0)):
        value = Value(money.kind, start, value.end, money.readings, money.offers)
    # A source may give the sign in words, as "fell by 5%", so the amount alone is a second reading.
    readings = (negated(value.readings[0]), *value.readings)
    return Value(value.kind, sign.start(), value.end, readings, negated(value.offers))


def negated(keys: tuple[Key, ...]) -> tuple[Key, ...]:
    return tuple((key[0], -key[1]) for key in keys if len(key) == 2 and isinstance(key[1], int | Decimal))


def offered_by(text: str) -> set[Key]:
    """Everything that the values in a source can back."""
    return offers_of(find_values(text))


def blanked(text: str, spans: list[tuple[int, int]]) -> str:
    """`text` with each of `spans`, which are in order, filled with a character that is part of no value."""
    pieces, at = [], 0
    for start, end in spans:
        pieces += [text[at:start], "|" * (end - start)]
        at = end
    return "".join(pieces) + text[at:]


def _comparable(text: str) -> str:
    """`text` in lower case with plain digits, spaces and dashes. Each character keeps its place."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _plain(found[0]), text)
    if "\n" in text:
        text = _WRAP.sub(" ", text.replace("\r", " "))
    return text.replace("\t", " ").lower()


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    plain = lowered(character)
    return plain if len(plain) == 1 else character


def _read(text: str, start: int, original: str) -> Value | None:
    first = text[start]
    if first in "+(":
        return read_phone(text, start)
    if first.isdecimal() and text[start - 1 : start] == "t":
        return read_time(text, start)
    if plain := read_plain_amount(text, start):
        return as_dialled(text, as_year(text, plain)) if plain.kind == "number" and plain.end - start > 2 else plain
    if not first.isalnum():
        return read_amount(text, start)
    moment = read_date(text, start, original) or read_time(text, start)
    return moment or (_read_digits if first.isdecimal() else read_amount)(text, start)


def _read_digits(text: str, start: int) -> Value | None:
    if text.startswith(_ALWAYS_OPEN, start):
        return Value("number", start, start + len(_ALWAYS_OPEN), (_ALWAYS_OPEN_OFFERS[:1],), _ALWAYS_OPEN_OFFERS)
    amount = read_amount(text, start)
    if amount and amount.kind != "number":
        return amount
    if phone := read_phone(text, start):
        return phone
    if version := _VERSION.match(text, start):
        keys: tuple[Key, ...] = (("version", version[0]), ("number", Decimal(".".join(version[0].split(".")[:2]))))
        return Value("number", start, version.end(), (keys[:1],), keys)
    return amount and as_dialled(text, as_year(text, amount))
