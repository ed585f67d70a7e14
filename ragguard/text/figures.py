"""Which thing each figure is given for, so that one is seen to have moved, however the sentences are arranged."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, product

from msgspec import Struct

from ragguard.core.words import lazy
from ragguard.text.terms import stems_of, term_of, terms_in, words_of
from ragguard.text.values import Value, blanked, find_values

_MOST = 40  # figures of a text, as each is held against every pair of the other's
_COUNTED = re.compile(r"[ -]?([^\W\d]+)")
_JOINT = lazy(r"[,;] |[，、；]| (?:and|or|but|while|whereas|versus|vs\.?|[/–—-]) ")
_PAIRING = (" and ", " or ", " - ", " – ")  # as in "between $5 and $9"
_TOGETHER = lazy(r"\b(?:\w{1,30} ){1,2}(?:and|or)(?: \w{1,30}){1,2}")


class Figure(Struct, frozen=True, gc=False):
    sentence: str
    value: Value
    measure: object
    terms: set[str]  # of its part of the sentence
    sharers: set[str]  # those of the A and the B in "A and B cost $5"


def measure(sentence: str, value: Value) -> object:
    """A value's kind, and for a bare number the thing that it counts."""
    counted = _COUNTED.match(sentence, value.end) if value.kind == "number" else None
    return value.kind, (counted and stems_of(words_of(counted[1]))) or None


def is_same(one: Value, other: Value) -> bool:
    """One may say more than the other, as "5 March 2026" does beside "5 March". But "3-5 days" is not "5 days"."""
    return _overlap(one, other) and len(one.readings[0]) == len(other.readings[0])


def _overlap(one: Value, other: Value) -> bool:
    """Either may be an end of a range that the other gives."""
    return one.is_among(set(other.offers)) or other.is_among(set(one.offers))


@lru_cache(maxsize=4096)
def without_figures(text: str) -> str:
    return blanked(text, [value.span for value in find_values(text)])


def terms_but_figures(text: str) -> set[str]:
    return terms_in(without_figures(text))


def figures_in(sentence: str, values: Sequence[Value]) -> Iterator[Figure]:
    """A sentence is cut at the joints between two values of a kind. Words that may belong to either go to both."""
    frame = blanked(sentence, [it.span for it in values])
    for value in values[:_MOST]:
        start, end = 0, len(sentence)
        for one, other in pairwise(it for it in values if it.kind == value.kind):
            joints = list(_JOINT().finditer(sentence, one.end, other.start))
            if joints and sentence[one.end : other.start] not in _PAIRING:
                if other.start <= value.start:
                    start = joints[0].end()
                else:
                    end = min(end, joints[-1].start())
        terms = terms_in(frame[start:end]) - {term_of("cost")}  # which tells no price from another
        sharers = terms_in(" ".join(_TOGETHER().findall(frame, start, value.start)))
        yield Figure(sentence, value, measure(sentence, value), terms, sharers)


def moved(olds: Sequence[Figure], news: Sequence[Figure]) -> Iterator[tuple[Figure, Figure]]:
    """Each old figure whose thing now has the figure that another thing had, and the new figure."""
    if max(len(olds), len(news)) > _MOST:
        return
    for old, new in product(olds, news):
        if old.measure != new.measure or old.terms.isdisjoint(new.terms) or _overlap(old.value, new.value):
            continue
        owners = [it for it in olds if _overlap(it.value, new.value)]
        if owners and all(_takes_place(new, old, owner, news) for owner in owners):
            yield old, new


def _takes_place(new: Figure, old: Figure, owner: Figure, news: Sequence[Figure]) -> bool:
    """By the words that tell `old` from the `owner`, which had the new figure."""
    own, owners = old.terms - owner.terms, owner.terms - old.terms
    kept = [it for it in news if _overlap(it.value, old.value)]
    is_other_subject = 2 * len(new.terms & (old.terms | owner.terms)) < len(new.terms)
    if own.isdisjoint(new.terms) or is_other_subject or any(own & it.terms for it in kept):
        return False
    is_named, named = 2 * len(own & new.terms) > len(own), owners & new.terms
    rivals = (it for it in news if _overlap(it.value, old.value) or _overlap(it.value, new.value))
    if any(named < owners & it.terms for it in rivals):  # the owner stands elsewhere
        return is_named or new.terms <= old.terms
    if kept and all(it.terms != owner.terms for it in kept):  # "All but batteries get 2 years. Those get 1."
        return False
    return (not kept and own | named <= new.sharers) if named else is_named
