"""Whether an answer gives the main point of a reference, and does not contradict it.

The main point is what the reference adds to the question. `benchmarks/correctness.py` fits the two limits.
"""

from __future__ import annotations

import unicodedata
from difflib import SequenceMatcher
from math import sqrt

from ragguard.core.judging import Claim
from ragguard.core.results import Statement
from ragguard.core.words import contains, fold, lazy
from ragguard.text.changes import Change
from ragguard.text.compare import compare
from ragguard.text.facts import holds_fact
from ragguard.text.negation import opening_verdict, stance
from ragguard.text.sentences import sentences
from ragguard.text.terms import terms_in, weight_of, words_of
from ragguard.text.values import Key, Value, blanked, find_values, offered_by, stated_values
from ragguard.text.values.units import FREE

LEAST_SHARE = 0.55  # of a short reference
SHORT = 8.0  # the weight of terms up to which a reference is short; past it, the share falls with the square root
_ALIKE = 0.82  # how like a rare word another must be to count as its spelling
_ORDINAL = lazy(r"(?<=\d)(?:st|nd|rd|th)\b")
_ACCENT = lazy("(?<=[A-Za-z])[\u0300-\u036f]+")


def grade(claim: Claim) -> Statement:
    """The verdict on the answer, which is the claim's one document. Its evidence is what contradicts the reference."""
    answer = claim.documents[0].text or ""
    against = contradiction(claim.question, claim.text, answer)
    share, weight = coverage(claim.question, claim.text, answer)
    return Statement(claim.text, not against and is_enough(share, weight), against, score=round(share, 3))


def is_enough(share: float, weight: float, least: float = LEAST_SHARE, short: float = SHORT) -> bool:
    """Two good paragraphs share much less than two good one-line answers do."""
    return share >= least * sqrt(short / max(weight, short))


def coverage(question: str, reference: str, answer: str) -> tuple[float, float]:
    """The share of the reference's main point that the answer gives, and the weight of that point."""
    agrees = _same_verdict(question, reference, answer)
    if agrees is not None and not (agrees and find_values(reference)):
        return float(agrees), 1
    whole = _coverage(question, reference, answer)
    lead = next(sentences(reference), "")
    # A paragraph that opens with a figure has given its main point there.
    if lead != reference and any(value.kind != "number" for value in find_values(lead)):
        return max(whole, _coverage(question, lead, answer), key=lambda found: found[0] * sqrt(max(found[1], SHORT)))
    return whole


def _same_verdict(question: str, reference: str, answer: str) -> bool | None:
    """Whether both say yes or both say no, where at least one does so in that word and the other is clear."""
    openings = [next(sentences(text), "") for text in (reference, answer)]
    if all(opening_verdict(it) is None for it in openings):
        return None
    ours, theirs = (stance(question, it) for it in openings)
    return None if ours is None or theirs is None else ours == theirs


def _coverage(question: str, reference: str, answer: str) -> tuple[float, float]:
    asked, said = _terms(question), _terms(answer)
    asked_values, offered = offered_by(question), offered_by(answer) | offered_by(_ORDINAL().sub("", answer))
    reference = _ORDINAL().sub("", reference)
    values = stated_values(reference)
    terms = _terms(blanked(reference, [value.span for value in values]))
    new_values = [value for value in values if not value.is_among(asked_values)]
    if terms - asked or new_values:
        terms, values = terms - asked, new_values
    if not terms and not values:
        return float(contains(fold(answer), fold(reference))), 1
    given = {term for term in terms if term in said or _is_respelt(term, said, answer)}
    weight = weight_of(terms) + len(values)
    found = [_share_of(value, offered) for value in values]
    if values and weight <= SHORT:  # the figure is then the point, and the words round it count for little
        worded = weight_of(given) / weight_of(terms) if terms else min(found)
        return (2 * sum(found) / len(found) + worded) / 3, weight
    return (weight_of(given) + sum(found)) / weight, weight


def _terms(text: str) -> set[str]:
    """The terms of `text` without accents, and with one way to say "free"."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT().sub("", unicodedata.normalize("NFKD", text)))
    return terms_in(FREE().sub("free", text))


def _share_of(value: Value, offered: set[Key]) -> float:
    if value.is_among(offered):
        return 1
    keys = value.readings[0]
    if value.kind == "date" and len(keys[0]) == 4:  # a less exact date will do, but not another one
        _, year, month, _ = keys[0]
        dates = [key for key in offered if key[0] == "date" and key[1] == year]
        return float(("number", year) in offered and all(key[2] == month and not key[3] for key in dates))
    bare = [key for key in value.offers if key[0] == "number"]
    has_unit = any(key[0] != "number" and ("number", key[-1]) in bare for key in offered) or _has_rival(value, offered)
    is_given_bare = not has_unit and bool(bare) and offered.issuperset(bare)
    return sum(key in offered for key in keys) / len(keys) or float(is_given_bare)


def _has_rival(value: Value, offered: set[Key]) -> bool:
    units = ("second", "workday", "month") if value.kind == "duration" else (value.readings[0][0][0],)
    return any(key[0] in units for key in offered)


def _is_respelt(term: str, said: set[str], answer: str) -> bool:
    """Whether the answer has the word in another spelling, as a part of a compound, or written as two."""
    if len(term) < 4 or len(said) > 500:
        return False
    if len(term) > 5 and term in answer.lower().replace(" ", "").replace("-", ""):
        return True
    near = (other for other in said if other[0] == term[0] and len(other) > 3)
    return any(
        other.startswith(term) or term.startswith(other) or SequenceMatcher(None, term, other).ratio() >= _ALIKE
        for other in near
    )


def contradiction(question: str, reference: str, answer: str) -> str | None:
    """The statement of the answer that denies the reference, or puts something else in its place."""
    if _same_verdict(question, reference, answer) is False:
        return next(sentences(answer))
    if contains(fold(answer), fold(reference)) and not holds_fact(answer, [reference], question):
        return answer
    if len(words_of(reference)) < 3:
        return None
    offered, is_short = offered_by(answer), len(terms_in(reference)) <= 3  # then `coverage` is the better judge

    def contradicts(change: Change) -> bool:
        values = stated_values(change.old)
        is_given = values and all(_share_of(value, offered) for value in values)
        return change.contradicts and (change.kind == "negation" or not (is_short or is_given))

    return next((pair.new for pair in compare(reference, answer) if any(map(contradicts, pair.changes))), None)
