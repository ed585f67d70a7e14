"""Figures that a source gives only in part: a table's cells, whose unit and scale stand in its headings or caption,
and what an answer works out from two others."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import accumulate, combinations, islice

from msgspec import Struct

from ragguard.core.reply_parts import snake
from ragguard.core.words import lazy, lowered_in_place
from ragguard.text.terms import terms_in
from ragguard.text.values.scanner import find_values, offered_by
from ragguard.text.values.units import SCALES, UNITS, Key, Value, offers_of, parse_number

AMOUNTS = ("money", "percentage", "duration")
_CELL = lazy(r"([$€£¥₹]?) ?([-−(]?) ?([$€£¥₹]?) ?(\d[\d,.]{0,20})\)? ?(%?)\)?")
_WORD = lazy(r"(?:business|working) days|[a-z]{0,2}\$|[€£¥₹%]|[^\W\d_]{2,}")
_SCALE = lazy(
    r"\b(thousand|million|billion)s?\b|(?:[$€£¥₹(]|\b(?:usd|eur|gbp|in) )['’ ]?(000|k|mn?|mm|bn?)s?\b|['’](000)\b"
)
_SCALES = {"t": "thousand", "0": "thousand", "k": "thousand", "m": "million", "b": "billion"}
_MOST_CELLS = 5000
_FIELD = lazy(r"""(?m)\b(\w{1,40})['"]?: ['"]?(-?\d[\d.]{0,20})['"]?(?=[,}] |\}|$)""")
_PRICED = lazy(r"(?:total|price|amount|cost|fee|balance|refund|charge|due|paid)s?$")

# A table in plain text, as a PDF gives it: cells are parted by spaces or line breaks, and a caption states the scale.
_CAPTION = lazy(
    r"(?:\bin |\(|[$€£¥₹] ?|(?m:^) {0,99})(thousand|million|billion)s\b"
    r"(?! of (?!(?:\S+ ){0,2}?(?:dollars|euros|pounds|usd)))"
    r"|\([$€£] ?(?:in )?['’]?(000|m|b)(?:s|n|m|illion)?\)"
)
_PLAIN_CELL = r"[($€£¥₹−-]{0,3}\d[\d,.]{0,20}(?<![,.])\s{0,2}\)?(?:\s{0,2}%)?"
_ROW = lazy(rf"(?<![^\s|])(?:(?:[$€£¥₹]\s{{0,9}})?{_PLAIN_CELL}(?:[\s|—–]{{1,200}}|\Z)){{1,24}}(?![a-z])")
_YEAR = lazy(r"(?:19|20)\d\d")
_DIGITS = lazy(r"\d(?:[\d,.]{0,20}\d)?")
_ROUGHLY = lazy(r"(?i)(?:\b(?:about|around|roughly|approx(?:imately|\.)?|nearly|almost|close to|some) |[~≈] ?)$")
_TIMES = lazy(r"[*×x] ?$")
_MOST_OPERANDS = 40  # among more, nearly any figure is the sum of some two
_MOST_SHOWN = 24
_ROUNDING = Decimal("0.05")  # the most by which it may move an amount
# A figure fits one of many results by chance, and a round one sooner. This bounds their number times its tolerance.
_MOST_CHANCE = Decimal("0.25")


class _Row(Struct, frozen=True):
    label: str
    amounts: list[Decimal]  # as they are written, with no sign
    scale: int


def offered_by_tables(text: str) -> set[Key]:
    """What the bare figures in the tables of `text` can back."""
    spellings = list(dict.fromkeys(_spellings(text.lower())))[:_MOST_CELLS] if "|" in text or "\t" in text else []
    offered = set[Key]().union(*map(offered_by, spellings))
    if "illion" in text or "housands" in text or "ILLION" in text or "HOUSANDS" in text or "($" in text:
        units = _currencies(text)
        amounts = (it * size for row in _rows(text) if row.scale > 1 for it in row.amounts for size in (1, row.scale))
        # Accounts put a cost in brackets, and prose gives it with or without its sign.
        offered.update((unit, sign * it) for it in amounts for unit in units for sign in (1, -1))
    return offered


def spelt_fields(record: str) -> Iterator[str]:
    """A record's bare figures, each with the unit that its key names. A price is in the record's currency."""
    named = [it for it in _WORD().findall(record.lower()) if it in UNITS and UNITS[it].kind == "money"]
    for key, figure in _FIELD().findall(record)[:_MOST_CELLS]:
        name = snake(key).replace("_", " ")
        currencies = (named[:1] or "$€£") if _PRICED().search(name) else ()
        yield from (f"{figure} {unit}" for unit in [it for it in name.split() if it in UNITS] or currencies)


@lru_cache(maxsize=32)
def _currencies(text: str) -> set[str]:
    named = [UNITS[word] for word in _WORD().findall(text.lower()) if word in UNITS and UNITS[word].kind == "money"]
    return {base for unit in named or [UNITS[sign] for sign in "$€£"] for base in (unit.base, unit.also or unit.base)}


@lru_cache(maxsize=32)
def _rows(text: str) -> list[_Row]:
    """Each run of figures, with the words before it. A lone figure is a row only under a caption."""
    captions = list(_CAPTION().finditer(lowered_in_place(text)))
    starts, rows, at = [caption.start() for caption in captions], [], 0
    for run in islice(_ROW().finditer(text), _MOST_CELLS):
        label, at = text[max(at, run.start() - 200) : run.start()].strip().rpartition("\n")[2], run.end()
        cells = (cell for cell in re.findall(_PLAIN_CELL, run[0]) if "%" not in cell)
        amounts = [parse_number(it) for cell in cells for it in _DIGITS().findall(cell) if not _YEAR().fullmatch(it)]
        above = captions[place - 1] if (place := bisect(starts, run.start())) else None
        is_per_share = "per share" in label.lower() and "except" not in label.lower()
        scale = SCALES[_SCALES[(above[1] or above[2])[0]]] if above and not is_per_share else 1
        if len(amounts) > (not above):
            rows.append(_Row(label, amounts, scale))
    return rows


def _spellings(text: str) -> Iterator[str]:
    """Each figure of a table with bars or tabs, written out in each way that its headings allow."""
    caption, columns = "", dict[int, str]()
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.strip(" ").removeprefix("|").replace("\t", "|").split("|")]
        if len(cells) < 2:
            if line.strip():
                caption, columns = line[-200:], {}
            continue
        for at, cell in enumerate(cells):
            figure = _CELL().fullmatch(cell)
            if figure is None:
                if at or not columns:
                    columns[at] = f"{columns.get(at, '')} {cell}"[:200]
                continue
            sign, minus, later_sign, digits, percent = figure.groups()
            if currency := sign or later_sign:  # accounts give it in a column's first row only
                columns[at] = f"{columns.get(at, '')} {currency}"[:200]
            near, far = f"{columns.get(at, '')} {cells[0]}", f"{caption} {columns.get(0, '')}"
            units = [percent or currency] if percent or currency else _units(near, far)
            scale = None if percent else _scale(near) or _scale(f"{far} {' '.join(columns.values())}")
            for amount in (digits, f"{digits} {scale}") if scale else (digits,):
                # Brackets mark a loss or a cost, which prose gives with or without its sign.
                for prefix in ("-", "") if minus == "(" else ("-" if minus else "",):
                    yield from (f"{prefix}{amount} {unit}" for unit in (*units, ""))


def _units(near: str, far: str) -> list[str]:
    """The units in the cell's own headings, and the currency of the whole table."""
    own = [word for word in _WORD().findall(near) if word in UNITS]
    shared = [word for word in _WORD().findall(far) if word in UNITS and UNITS[word].kind != "duration"]
    return own if "%" in own else own + shared


def _scale(heading: str) -> str | None:
    found = _SCALE().search(heading)
    return _SCALES[(found[1] or found[2] or found[3])[0]] if found else None


def derivation(value: Value, offered: Iterable[Key]) -> str | None:
    """How `value` follows from the `offered` amounts of its unit: as a "rounding", a "sum" or a "difference"."""
    if value.kind not in AMOUNTS or len(value.readings[0]) != 1:
        return None
    amount = _size(value.readings[0][0])
    others = sorted({_size(key) for key in offered if key[0] == value.readings[0][0][0]} - {amount})
    step = Decimal(10) ** int(amount.normalize().as_tuple().exponent)
    if value.kind != "duration" and any(abs(amount - other) <= min(step / 2, other * _ROUNDING) for other in others):
        return "rounding"
    for smaller, larger in combinations(others, 2) if len(others) <= _MOST_OPERANDS else ():
        if amount in (smaller + larger, larger - smaller):
            return "sum" if amount > larger else "difference"
    return None


def _size(key: Key) -> Decimal:
    return abs(Decimal(str(key[-1])))


class Working:
    """What an answer may work out: from figures that it shows, or from the rows of a table that it names."""

    def __init__(self, question: str, answer: str, texts: Sequence[str], offered: set[Key]) -> None:
        self._question, self._answer, self._offered = question, answer, offered
        self._rows = [row for text in texts for row in _rows(text)]
        self._texts = texts

    def explains(self, value: Value, text: str) -> str | None:
        """How a value in `text`, which is the answer or a part of it, follows: as a "sum", a "ratio" and so on."""
        if value.kind not in AMOUNTS:
            return None
        is_rough = _ROUGHLY().search(text, max(value.start - 16, 0), value.start)
        if is_rough and derivation(value, self._offered) == "rounding":
            return "rounding"
        return self._from(self._shown, value, text)

    @cached_property
    def _shown(self) -> list[Value]:
        """The question's values, and those of the answer that are backed or follow from the ones before."""
        shown = find_values(self._question)[:_MOST_SHOWN]
        for value in find_values(self._answer)[: 2 * _MOST_SHOWN]:
            is_backed = value.readings[0] and value.is_among(self._offered)
            shown += [value] if is_backed or (self._rows and self._from(shown, value, self._answer)) else []
        return shown

    @cached_property
    def _named(self) -> list[list[Decimal]]:
        """The rows whose labels the question or the answer has, the best named first."""
        said = terms_in(f"{self._question} {self._answer}")
        shares = ((len(terms & said) / len(terms), row) for row in self._rows if (terms := terms_in(row.label)))
        named = sorted((pair for pair in shares if pair[0] > 0.5), key=lambda pair: -pair[0])[:_MOST_SHOWN]
        return [[amount * row.scale for amount in row.amounts[:6]] for _, row in named]

    def _from(self, shown: Sequence[Value], value: Value, text: str) -> str | None:
        if (how := derivation(value, offers_of(shown))) in ("sum", "difference"):
            return how
        digits = _DIGITS().search(text, value.start, value.end)
        written = digits and parse_number(digits[0])
        if not written or value.kind not in ("money", "percentage", "number") or not _is_one_amount(value):
            return None
        if value.kind == "money" and not any(value.readings[0][0][0] in _currencies(it) for it in self._texts):
            return None
        amount, is_share = _size(value.readings[0][0]), value.kind == "percentage"
        if is_share and ("%", 100 - amount) in offers_of(shown) and amount != 50:
            return "difference"
        if is_share and amount == 100 and _TIMES().search(text, max(value.start - 2, 0), value.start):
            return "ratio"
        tolerance = Decimal(10) ** int(written.as_tuple().exponent) / written * Decimal("0.6")  # a cut digit will do
        scales = {1} if is_share or amount != written else {1, *(row.scale for row in self._rows)}
        for pool in self._pools(shown, is_share, amount):
            if len(pool) * tolerance <= _MOST_CHANCE:
                fitting = (how for it, how in pool.items() for by in scales if abs(it / by / amount - 1) <= tolerance)
                if how := next(fitting, None):
                    return how
        return None

    def _pools(self, shown: Sequence[Value], is_share: bool, itself: Decimal) -> Iterator[dict[Decimal, str]]:
        """Ever wider sets of results, each with its name. Prose is given only a percentage of figures that it shows."""
        cells = {amount: amount * row.scale for row in self._rows for amount in row.amounts}
        amounts, shares = (
            list(dict.fromkeys(_size(it.readings[0][0]) for it in shown if it.kind in kinds and _is_one_amount(it)))
            for kinds in (("money", "number") if cells else ("money",), ("percentage",))
        )
        amounts = [cells.get(it, it) for it in amounts if it and it != itself and not _YEAR().fullmatch(str(it))]
        if is_share or cells:
            for reach in (2, _MOST_SHOWN):  # a figure is most often worked out from its neighbours
                pairs = ((one, other) for at, one in enumerate(amounts) for other in amounts[at + 1 : at + 1 + reach])
                yield _results(pairs, is_share)
        if not cells:
            return
        if is_share:
            yield _results(combinations((it for it in shares if it and it != itself), 2), is_share=False)
            yield {it * 100: "ratio" for it in amounts if it < 10}
            yield {sum(shares[at : at + 3], Decimal(0)) / 3: "mean" for at in range(len(shares) - 2)}
        else:
            yield {total: "sum" for at in range(len(amounts)) for total in accumulate(amounts[at : at + 6])}
            yield {it: "rounding" for row in self._named for it in row}
            yield dict.fromkeys(cells.values(), "rounding")
        for count in (1, 2, 4, _MOST_SHOWN):
            rows = self._named[:count]
            yield _results((pair for row in rows for pair in combinations(row, 2)), is_share)
            columns = (pair for one, other in combinations(rows, 2) for pair in zip(one, other, strict=False))
            yield _results(columns, is_share)


def _is_one_amount(value: Value) -> bool:
    return len(value.readings[0]) == 1 and value.readings[0][0][0] != "version"


def _results(pairs: Iterable[tuple[Decimal, ...]], is_share: bool) -> dict[Decimal, str]:
    found: dict[Decimal, str] = {}
    for one, other in (pair for pair in pairs if all(pair)):
        if is_share:
            for part, whole in ((one, other), (other, one)):
                found |= {100 * part / whole: "ratio", 100 * abs(part - whole) / whole: "change"}
        else:
            found |= {one + other: "sum", abs(one - other): "difference", (one + other) / 2: "mean"}
    return found
