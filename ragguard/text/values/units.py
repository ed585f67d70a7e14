"""What values are made of: numbers in digits and words, currencies and units of time. Patterns expect lower case."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from ragguard.core.words import lazy
from ragguard.text.languages import NUMBER_WORDS

Key = tuple[Hashable, ...]
Kind = Literal["number", "money", "percentage", "duration", "time", "date", "phone", "email", "url"]


class Value(Struct, frozen=True, gc=False):
    """One value in a text. A source may say more than an answer: "5 March 2026" backs "March 5", not the reverse."""

    kind: Kind
    start: int
    end: int
    readings: tuple[tuple[Key, ...], ...]  # in an answer, it is backed when every key of one reading is offered
    offers: tuple[Key, ...]  # in a source

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_address(self) -> bool:
        return self.kind in ("email", "url")

    @property
    def is_free(self) -> bool:
        """Whether it is a price of nothing, which a text more often gives in words."""
        return self.kind == "money" and not any(key[-1] for key in self.readings[0])

    def is_among(self, offered: set[Key]) -> bool:
        return any(map(offered.issuperset, self.readings))


def offers_of(values: Iterable[Value]) -> set[Key]:
    return {key for value in values for key in value.offers}


_SMALL, _TENS = list(NUMBER_WORDS)[:20], list(NUMBER_WORDS)[20:]
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
SCALES |= {"billion": 10**9, "trillion": 10**12}
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()
HAN = "零〇一二两三四五六七八九十百千万"
FRACTIONS = "¼½¾⅓⅔⅛"
# A price of nothing, in words.
FREE = lazy(
    r"(?i)\b(?:(?:no|without|free of) (?:[\w-]{1,20} ){0,2}?(?:charge|cost|fee|(?:co-?)?pay(?:ment)?)s?|costs? nothing"
    r"|(?<!feel )(?<!-)free|waived|kostenlos|gratuit|gratis)\b"
)

_SCALE = f"(?:{'|'.join(SCALES)})"
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL)})\b"
_IN_WORDS = rf"(?:{_BELOW_100}|a(?= {_SCALE}))(?:[ -]{_SCALE}\b(?:(?: and|,(?= \w+ hundred))?[ -]{_BELOW_100})?){{0,6}}"
_IN_DIGITS = (
    rf"(?:\d{{1,3}}[ -])?\d/[2348](?![\d/])|\d{{0,3}} ?[{FRACTIONS}]"
    r"|\d{1,3}(?:(?:,\d\d){0,3}(?:[,']\d{3}){1,6}|(?:\.\d{3}){1,6}(?=,\d|\.\d{3})(?:\.\d{3})?"
    r"|(?: \d{3}){1,6}(?=(?:,\d\d)? ?(?:€|eur|kr|zł|₽))|(?: 000){1,4})(?:[.,]\d{1,9})?(?!\d)"
    r"|\d{1,60}(?:\.\d{1,20}|,\d\d?)?(?!\d)|\.\d{1,9}"
)
NUMBER = rf"(?:(?:{_IN_DIGITS})(?:[ -]?{_SCALE}\b|万)?|{_IN_WORDS}|[{HAN}]{{1,12}})(?:[ -]and[ -](?:a[ -])?half)?"

_PARTS = re.compile(r"\d+/\d|\.?\d(?:[\d.,']| (?=\d{3}))*|[a-z]+|[^\s-]")


@lru_cache(maxsize=1024)  # a few numbers make up most of any text's
def parse_number(text: str) -> Decimal:
    """The value of a text that `NUMBER` matched."""
    if text.isdecimal():
        return Decimal(text)
    total = group = Decimal(0)
    for part in _PARTS.findall(text):
        scale = SCALES.get(part) or (int(unicodedata.numeric(part)) if part in "十百千万" else 0)
        if not scale:
            group += _amount(part)
        elif part == "万":
            total, group = ((total + group) or 1) * Decimal(scale), Decimal(0)
        elif part in ("dozen", "hundred"):
            group = (group or 1) * Decimal(scale)
        else:
            total, group = total + (group or 1) * scale, Decimal(0)
    return total + group


def _amount(part: str) -> Decimal:
    if "/" in part:
        above, below = part.split("/")
        return round(Decimal(above) / Decimal(below), 4)
    if part[-1].isdecimal():
        return _from_digits(part)
    if part in HAN or part in FRACTIONS:
        return round(Decimal(unicodedata.numeric(part, 2)), 4)  # Unicode gives 两, "two", no value
    return Decimal("0.5") if part == "half" else Decimal(NUMBER_WORDS.get(part, 0))


def _from_digits(digits: str) -> Decimal:
    """Reads 1,234.5 and 1.234,5 alike: the last mark is the decimal one, unless it groups thousands."""
    *groups, last = re.split("[.,' ]", digits)
    if not groups:
        return Decimal(last)
    mark = digits[-len(last) - 1]
    groups_thousands = len(last) == 3 and (digits.count(mark) > 1 or (mark != "." and "." not in digits))
    return Decimal("".join(groups) + ("" if groups_thousands else ".") + last)


class Unit(Struct, frozen=True):
    """`size` of `base`. Units with one base convert exactly, so a month is never a number of days."""

    kind: Kind
    base: str
    size: Decimal = Decimal(1)
    also: str | None = None  # a looser base that it backs too: C$5 backs "$5"


def _table(kind: Kind, *rows: tuple[str, str, str | int]) -> dict[str, Unit]:
    return {
        spelling.replace("_", " "): Unit(kind, base, Decimal(size), _LOOSER.get(base))
        for spellings, base, size in rows
        for spelling in spellings.split()
    }


_LOOSER = dict.fromkeys(("usd", "cad", "aud", "nzd", "hkd", "sgd", "mxn"), "$") | {"$": "usd", "cny": "jpy"}
_LOOSER |= dict.fromkeys(("sek", "nok", "dkk"), "kr") | {"lb": "gbp"}

# Each currency, with its signs, which may stand before the amount or after it, and its names, which follow it.
_CURRENCIES = (
    ("$", "$", "dollar dollars buck bucks"),
    ("usd", "usd us$ usd$ usd_$ us_$", "us_dollar us_dollars u.s._dollars 美元"),
    ("cad", "cad c$ ca$ cad$ cad_$", "canadian_dollar canadian_dollars"),
    ("aud", "aud a$ au$ aud$ aud_$", "australian_dollar australian_dollars"),
    ("nzd", "nzd nz$", ""),
    ("hkd", "hkd hk$", ""),
    ("sgd", "sgd s$", ""),
    ("mxn", "mxn mx$", "peso pesos"),
    ("eur", "€ eur", "euro euros 欧元"),
    ("gbp", "£ gbp", "pound pounds quid british_pounds pounds_sterling"),
    ("jpy", "¥ jpy", "yen 円"),
    ("cny", "cny rmb", "yuan 元"),
    ("inr", "₹ inr rs rs.", "rupee rupees"),
    ("krw", "₩ krw", ""),
    ("rub", "₽", "ruble rubles rouble roubles"),
    ("brl", "r$ brl", "reais"),
    ("pln", "zł pln", "zloty"),
    ("ils", "₪ ils", "shekel shekels"),
    ("ngn", "₦ ngn", "naira"),
    ("thb", "฿ thb", "baht"),
    ("vnd", "₫ vnd", ""),
    ("btc", "₿ btc", ""),
    ("chf", "chf", "franc francs swiss_francs"),
    ("kr", "kr", "krona kronor krone kroner"),
    ("aed", "aed", "dirham dirhams"),
    ("sar", "sar", "riyal riyals"),
    ("zar", "zar", "rand"),
    ("₺", "₺", "lira"),
    ("myr", "myr", "ringgit"),
    ("idr", "idr", "rupiah"),
    ("dinar", "", "dinar dinars"),
    *((sign, sign, "") for sign in "sek nok dkk czk huf ₱ ₴".split()),
)
CURRENCY_SIGNS = _table("money", *((signs, base, 1) for base, signs, _ in _CURRENCIES))
_CURRENCY_NAMES = _table("money", *((names, base, 1) for base, _, names in _CURRENCIES))
_COINS = _table("money", ("cent cents ¢", "$", "0.01"), ("pence p", "gbp", "0.01"))
_A_DAY = 24 * 3600
_DURATIONS = _table(
    "duration",
    ("ms millisecond milliseconds", "second", "0.001"),
    ("sec secs second seconds sekunden segundos secondes 秒", "second", 1),
    ("min mins minute minutes minuten minutos 分钟", "second", 60),
    ("h hr hrs hour hours stunde stunden hora horas heure heures 小时 个小时 時間", "second", 3600),
    ("day days calendar_day calendar_days tage tagen día días dias jour jours giorni dagen 天 日間", "second", _A_DAY),
    ("wk wks week weeks woche wochen semana semanas semaine semaines 周 週間", "second", 7 * _A_DAY),
    ("fortnight fortnights", "second", 14 * _A_DAY),
    ("business_day business_days working_day working_days work_days workday workdays weekday weekdays", "workday", 1),
    ("werktage werktagen días_hábiles jours_ouvrés jours_ouvrables 个工作日 営業日", "workday", 1),
    ("business_hour business_hours working_hour working_hours", "working hour", 1),
    ("business_week business_weeks working_week working_weeks", "workday", 5),
    ("night nights", "night", 1),
    ("mo mos month months calendar_month calendar_months monat monate monaten mes meses mois 个月 ヶ月", "month", 1),
    ("yr yrs year years calendar_year calendar_years jahr jahre jahren año años ans 年", "month", 12),
    ("decade decades", "month", 120),
    ("century centuries", "month", 1200),
)
_PERCENT = _table(
    "percentage", ("% percent per_cent pct percentage percentage_point percentage_points prozent", "%", 1)
)
# A weight is not checked, but "5 lbs" in a source backs "5 pounds".
_WEIGHT = _table("number", ("lb lbs", "lb", 1))

UNITS = CURRENCY_SIGNS | _CURRENCY_NAMES | _COINS | _DURATIONS | _PERCENT | _WEIGHT
