"""Statements that repeat a sentence of the source with another value, name or thing in it, or with its opposite."""

from __future__ import annotations

import re

from ragguard.core.words import contains, differing, words
from ragguard.judges.lexical.reading import PRONOUNS, Conflict, Context, Reading
from ragguard.text.languages import NUMBER_WORDS
from ragguard.text.negation import NEGATIONS, OPPOSED, OPPOSITE, clauses_of, is_reversed, rates_in, ruled_out_by
from ragguard.text.statements import split_clauses
from ragguard.text.terms import is_abbreviation, names_in, term_of, terms_of
from ragguard.text.values import Source, Value, find_values, offers_of
from ragguard.text.values.amounts import has_foreign_unit
from ragguard.text.values.tables import AMOUNTS
from ragguard.text.values.units import SCALES

_HINT = re.compile(r"[0-9@/.\u0660-\u0e59\u4e00-\uffff](?:(?<!\.)|[a-z])")
_HINT_WORDS = frozenset(
    (*NUMBER_WORDS, *SCALES, *"noon midnight hour hours days week weeks month months year years".split())
)
_REFERENCE = re.compile(r"(?i:passage|document|source|step|method|option)s? #?(?:\d(?:,? and |, | & )){0,5}$")
# These often count the answer's own points: "one of them", "in two ways".
_SMALL_COUNTS = frozenset(("one", "two", "three", "一"))
_MOST_TERMS_BORROWING = 6  # a longer statement may well draw on two sentences


def value_conflict(reading: Reading, context: Context) -> Conflict:
    """Whether the statement has a value that the documents lack, or puts one in another's place."""
    if "free" in reading.words and _has_price(reading, context):
        return Conflict.LIKELY
    values = find_values(reading.text) if _may_have_values(reading) else []
    if not values:
        return Conflict.NONE
    closest = Source(context.texts[reading.closest[0]] if reading.closest else "")
    respelt = [value for value in values if not closest.quotes(value, reading.text[value.start : value.end])]
    if conflict := _worst_conflict(respelt, values, reading, context):
        return conflict
    may_borrow = 0 < reading.shared <= len(reading.terms) <= _MOST_TERMS_BORROWING
    return Conflict.LIKELY if may_borrow and _is_borrowed(values, reading, context) else Conflict.NONE


def _may_have_values(reading: Reading) -> bool:
    hints = _HINT_WORDS.intersection(reading.words)
    if hints and (reading.restates(spare=2) or not hints <= _SMALL_COUNTS):
        return True
    return bool(_HINT.search(reading.text)) or has_foreign_unit(reading.words)


def _worst_conflict(respelt: list[Value], values: list[Value], reading: Reading, context: Context) -> Conflict:
    """Weighs those of the statement's `values` that the closest sentence does not spell in the same way."""
    claimed = [value for value in respelt if not _is_reference(value, reading.text)]
    if not reading.restates(spare=2):  # then a value may come from any sentence
        claimed = [it for it in claimed if not context.source.quotes(it, reading.text[it.start : it.end])]
    if not claimed:
        return Conflict.NONE
    nearby = [other for place in reading.closest for other in context.values_in(place)]
    offered = offers_of(nearby)
    absent = [value for value in claimed if not value.is_among(offered)]
    # "Not after 60 days" and "if it is 60 days old" can be true of a source that says 30.
    is_promise = NEGATIONS.isdisjoint(reading.words) and "if" not in reading.words
    rivals = _rival_kinds(values, nearby) if absent and is_promise and reading.restates(spare=2) else set()
    worst = Conflict.NONE
    for value in absent:
        found = reading.grade(context) if value.kind in rivals else _lack_of(value, reading.text, is_promise, context)
        if found and not _follows(value, reading, context):
            worst = max(worst, found)
    return worst


def _follows(value: Value, reading: Reading, context: Context) -> bool:
    """Whether an amount is worked out in the open, or is a cell of the closest row with its heading's unit."""
    if value.kind not in AMOUNTS:
        return False
    if not value.is_among(context.source.offers):
        return bool(context.working.explains(value, reading.text))
    rows = [context.texts[place] for place in reading.closest if "|" in context.texts[place]]
    digits = re.search(r"\d[\d,.]*\d|\d", reading.text[value.start : value.end])
    is_scaled_cell = value.is_among(context.source.cells)
    return digits is not None and (any(contains(row, digits[0]) for row in rows) if rows else is_scaled_cell)


def _is_reference(value: Value, text: str) -> bool:
    return value.kind == "number" and bool(_REFERENCE.search(text, max(value.start - 40, 0), value.start))


def _lack_of(value: Value, text: str, is_promise: bool, context: Context) -> Conflict:
    """The conflict if no document has `value`."""
    written = text[value.start : value.end]
    is_bare = value.kind == "number"
    if is_bare and written.lower() in _SMALL_COUNTS:
        return Conflict.NONE
    may_echo = is_bare or value.kind == "date" or not is_promise
    if (may_echo and value.is_among(context.asked_values)) or context.source.backs(value, written):
        return Conflict.NONE
    # "In a month" is as often an example as a promise.
    is_loose = is_bare or (value.kind == "duration" and written[0].isalpha())
    return Conflict.LIKELY if is_loose else Conflict.CERTAIN


def _has_price(reading: Reading, context: Context) -> bool:
    """Whether the source puts a price on what the statement calls free."""
    places = context.holding(reading.terms - reading.new - {"free"})
    if not NEGATIONS.isdisjoint(reading.words) or any("free" in context.terms[place] for place in places):
        return False
    return any(value.kind == "money" for place in places for value in context.values_in(place))


def _is_borrowed(values: list[Value], reading: Reading, context: Context) -> bool:
    """Whether the statement's value comes from one clause and the rest from another, which has its own value."""
    if len(values) > 1 or values[0].kind == "number" or not NEGATIONS.isdisjoint(reading.words):
        return False
    [value] = values
    subject = reading.terms - terms_of(words(reading.text[value.start : value.end]))
    theirs = [other for place in context.holding(subject) for other in _values_about(subject, place, context)]
    return not value.is_among(offers_of(theirs)) and value.kind in _rival_kinds(values, theirs)


def _values_about(subject: set[str], place: int, context: Context) -> list[Value]:
    """The values of a sentence. Of "A takes 5 days and B takes 2 days", only those in the clause about `subject`."""
    values = context.values_in(place)
    clauses = split_clauses(context.texts[place]) if len(values) > 1 else []
    about = [clause for clause in clauses if subject <= terms_of(words(clause))]
    return [value for clause in about for value in find_values(clause)] if about else values


def _rival_kinds(values: list[Value], theirs: list[Value]) -> set[str]:
    """The kinds of the source's values that the statement does not repeat."""
    own = offers_of(values)
    return {other.kind for other in theirs if not other.is_among(own)}


def new_names(reading: Reading) -> set[str]:
    """The terms of the statement's names that the documents lack."""
    return set() if reading.text[1:].islower() else names_in(reading.text).keys() & reading.new


def name_conflict(reading: Reading, context: Context) -> Conflict:
    """Whether the statement repeats a sentence of the source with one name in the place of another."""
    if reading.text[1:].islower() and term_of(reading.words[0]) in context.terms[reading.closest[0]]:
        return Conflict.NONE
    names = names_in(reading.text, opening=True)
    if not names or not reading.new <= names.keys():
        return Conflict.NONE
    # The sentence with the names may be the closest, while another one has the rest.
    rest = reading.terms - names.keys()
    has_rest = context.holding(rest) if 1 < len(rest) <= reading.shared and not reading.new else []
    for place in has_rest or reading.closest:
        missing = reading.terms - context.terms[place]
        # A name from elsewhere in the documents may be what this sentence calls "she" or "it".
        if not missing <= names.keys() or (missing <= context.known and not PRONOUNS.isdisjoint(context.words(place))):
            return Conflict.NONE
        if context.words(place)[0] == "we" and term_of(reading.words[0]) in missing:  # the company, by its name
            return Conflict.NONE
        theirs = names_in(context.texts[place], opening=True)
        swaps = [(names[term][0], theirs[rival][0]) for term in missing for rival in theirs.keys() - reading.terms]
        if not swaps or any(is_abbreviation(*pair) for pair in swaps):
            return Conflict.NONE
    return Conflict.LIKELY if missing <= context.known else reading.grade(context)


_PERIODS = frozenset("hour day week month year".split())
_LABEL = re.compile(r"^[^:]{1,40}: (?=\S+ \S)")
_REVERSING = NEGATIONS | OPPOSED


def reversal_conflict(reading: Reading, context: Context) -> Conflict:
    """Whether every sentence that the statement repeats says the opposite."""
    if not reading.restates(spare=1 + len(reading.terms) // 6):
        return Conflict.NONE
    own = _REVERSING.intersection(reading.words)
    for place in reading.closest:
        theirs = _REVERSING.intersection(context.words(place))
        if not (_may_differ(own, theirs) and _says_opposite(reading, context.texts[place])):
            return Conflict.NONE
    # A label such as "Unpaid:" may carry a negation of its own.
    return Conflict.LIKELY if _LABEL.match(reading.text) else reading.grade(context)


def alternative_conflict(reading: Reading, context: Context) -> Conflict:
    """Whether the statement repeats a sentence with another period, or with a word that rules one of its own out."""
    if not reading.restates(spare=2):
        return Conflict.NONE
    if not _PERIODS.isdisjoint(reading.terms) and (own := rates_in(reading.text)):  # "$9 a year" for "$9 a month"
        theirs = [rates_in(context.texts[place]).keys() for place in reading.closest]
        if all(rates and rates.isdisjoint(own) for rates in theirs):
            return reading.grade(context)
    for place in reading.closest:
        ruled_out = ruled_out_by(reading.terms - context.terms[place]) - reading.terms
        if not ruled_out or ruled_out.isdisjoint(context.all_terms(place)):
            return Conflict.NONE
    return Conflict.LIKELY


def is_contrapositive(reading: Reading, context: Context) -> bool:
    """Whether the statement denies the opposite of its closest sentence, as "not after" does of "within"."""
    if NEGATIONS.isdisjoint(reading.words) or not reading.restates(spare=0):
        return False
    theirs = context.words(reading.closest[0])
    opposed = (word for word in reading.words if word in OPPOSITE and word not in theirs)
    return NEGATIONS.isdisjoint(theirs) and any(not OPPOSITE[word].isdisjoint(theirs) for word in opposed)


def _may_differ(own: frozenset[str], theirs: frozenset[str]) -> bool:
    """A quick test on the reversing words of two sentences, which spares cutting most of them into clauses."""
    if own == theirs:
        return False
    if not NEGATIONS.isdisjoint(own ^ theirs):
        return True
    return any(not OPPOSITE[word].isdisjoint(theirs) for word in own - NEGATIONS)


def _says_opposite(reading: Reading, source: str) -> bool:
    """Compares each main clause of the statement with the closest clauses of the source."""
    theirs = clauses_of(source)
    for clause in clauses_of(_LABEL.sub("", reading.text)):
        most = max(len(clause.terms & other.terms) for other in theirs)
        if most < max(len(clause.terms) - 1, min(len(reading.terms), 2), len(reading.terms) / 3):
            continue
        if all(is_reversed(clause, other) for other in theirs if len(clause.terms & other.terms) == most):
            return True
    return False


_LONGEST_SWAP = 3  # words
_LEAST_KEPT = 3
# These mostly number an answer's own points, but one in the place of another changes the meaning.
_ORDER = frozenset("first second third next last previous".split())
_MOST_STATEMENTS = 4  # in a longer answer, such a swap is more often a synonym


def swap_conflict(reading: Reading, context: Context) -> Conflict:
    """Whether the two differ in one short stretch only, which names something else. A paraphrase changes more."""
    if len(reading.closest) != 1 or context.statements > _MOST_STATEMENTS:
        return Conflict.NONE
    ours, theirs = reading.words, context.words(reading.closest[0])
    if abs(len(ours) - len(theirs)) >= _LONGEST_SWAP:
        return Conflict.NONE
    mine, other = differing(ours, theirs)
    if len(ours) - len(mine) < _LEAST_KEPT or max(len(mine), len(other)) > _LONGEST_SWAP:
        return Conflict.NONE
    added, dropped = terms_of(mine) - terms_of(other), terms_of(other) - terms_of(mine)
    if (order := _ORDER.intersection(mine)) and order.isdisjoint(other) and not _ORDER.isdisjoint(other):
        return Conflict.LIKELY
    # Values and negations have rules of their own.
    is_other = any(term[0].isdecimal() for term in added | dropped) or not NEGATIONS.isdisjoint(mine + other)
    return Conflict.LIKELY if dropped and not added.isdisjoint(reading.new) and not is_other else Conflict.NONE
