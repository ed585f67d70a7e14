"""What differs between two sentences on one subject: a figure, a name or a negation, and the words that show it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

from msgspec import Struct

from ragguard.core.results import DiffPart
from ragguard.core.wording import one_line
from ragguard.core.words import Span, common_start, differing, fold, lazy, letters_and_digits, lowered
from ragguard.text.figures import Figure, figures_in, is_same, measure, moved
from ragguard.text.languages import detect_language, spoken
from ragguard.text.negation import (
    OPPOSED,
    OPPOSITE,
    SUPPOSITIONS,
    Clause,
    clauses_of,
    denial,
    is_negation,
    is_reversed,
    rates_in,
    ruled_out_by,
    without_false_negations,
    yes_or_no,
)
from ragguard.text.terms import cosine, is_abbreviation, names_in, stems_of, terms_in, words_of
from ragguard.text.values import Value, blanked, offers_of, stated_values
from ragguard.text.values.units import FREE

NEAR_COPY = 0.8  # the likeness of two that say much the same, so that a figure or a name that only one has is a change
_SAME_SUBJECT = 0.6  # below it, another name shows another subject
_LONGEST = 2000  # characters of a sentence that are searched for changes, from the first that differs
_NEGATING_PREFIXES = ("un", "non", "in", "im", "ir", "il", "dis", "de", "не")
_EXCEPTIONS = frozenset("unless except exception".split())  # gained or lost, each reverses a sentence in part
_CODE_NAME = re.compile(r"[A-Za-z]+(?:\d|_[^\W_]|(?<=[a-z])[A-Z])\w*")  # GA4, user_id, iPhone
_LABEL = re.compile(r'["“„«] ?([A-ZÀ-ÞА-Я][^\s"“”«»]*(?: [^\s"“”«»]+){0,4}) ?["”“»]')  # a button, a menu or a plan
_ODDS = re.compile(r"\d:\d")  # as in a "1:1 chat"

Kind = Literal["figure", "name", "negation"]


class Change(Struct, frozen=True, gc=False):
    """The words in which a pair differs. One side is empty where the other was only dropped or added."""

    kind: Kind
    old: str
    new: str
    old_span: Span
    new_span: Span

    @property
    def contradicts(self) -> bool:
        """A figure or a name that was only dropped or added contradicts nothing."""
        return self.kind == "negation" or bool(self.old and self.new)


class Sentence:
    """Each part is read when it is first needed. Most sentences of a corpus are unchanged, and need none."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.key = fold(text).strip(" .!,;:。")  # what equal sentences share

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def stems(self) -> set[str]:
        """A bare "Yes." or "No." is about the question, which both of them answer."""
        return {"?"} if len(self.words) < 3 and yes_or_no(self.text) is not None else stems_of(self.words)

    @cached_property
    def values(self) -> list[Value]:
        return stated_values(self.text)

    @cached_property
    def figures(self) -> list[Figure]:
        return list(figures_in(self.text, self.values))

    @cached_property
    def frame(self) -> list[str]:
        """Its words, less those of its values."""
        return words_of(blanked(self.text, [value.span for value in self.values]))

    @cached_property
    def subject(self) -> set[str]:
        """What it is about: its terms, less those of its values."""
        return (stems_of(self.frame) if self.values else self.stems) or set(self.frame) or {""}

    @cached_property
    def names(self) -> dict[str, Span]:
        """Capitals show no name in a heading that has them throughout."""
        found = {term: name.span() for term, name in names_in(self.text, opening=True).items()}
        if len(found) > 3 and 4 * len(found) > 3 * len(self.stems):
            found = {}
        found |= {name[0].lower(): name.span() for name in _CODE_NAME.finditer(self.text)}
        labels = {" ".join(sorted(stems_of(words_of(it[1])))): it.span(1) for it in _LABEL.finditer(self.text)}
        taken = [*(value.span for value in self.values), *labels.values()]
        return {term: it for term, it in found.items() if not any(_meet(it, span) for span in taken)} | labels


def changes(old: str, new: str) -> tuple[Change, ...]:
    """The figures, names and negations in which two sentences on one subject differ."""
    return changes_between(Sentence(old), Sentence(new))


def changes_between(
    was: Sentence, now: Sentence, old_parts: Sequence[Sentence] = (), new_parts: Sequence[Sentence] = ()
) -> tuple[Change, ...]:
    """The `parts` are the other sentences of a split or a merge. What only went to one of them has not changed."""
    if max(len(was.text), len(now.text)) > _LONGEST:
        return _changes_in_long(was.text, now.text)
    old_parts, new_parts = [was, *old_parts], [now, *new_parts]
    edits = replacements(was.text, now.text)
    alike = sentence_likeness(was, now)
    is_copy = alike >= NEAR_COPY or (len(edits) == 1 and len(set(was.words) ^ set(now.words)) <= 3)
    lost = [value for value in was.values if not any(states(part, [value]) for part in new_parts)]
    gained = [value for value in now.values if not any(states(part, [value]) for part in old_parts)]
    old_stems, new_stems = (set().union(*(it.stems | {*it.words} for it in parts)) for parts in (old_parts, new_parts))
    dropped = [span for term, span in was.names.items() if not _is_named(term, new_stems)]
    named = [span for term, span in now.names.items() if not _is_named(term, old_stems)]
    found: tuple[tuple[Kind, Iterable[Replacement]], ...] = (
        ("figure", _figures(was, now, lost, gained, edits, is_copy)),
        ("name", _names(was, now, dropped, named, edits, is_copy) if alike >= _SAME_SUBJECT else ()),
        ("negation", _negations(was, now, edits, is_copy)),
    )
    each = (
        Change(kind, was.text[slice(*old)], now.text[slice(*new)], old, new)
        for kind, spans in found
        for old, new in spans
    )
    return tuple(dict.fromkeys(each))


def _changes_in_long(old: str, new: str) -> tuple[Change, ...]:
    start = old.rfind(" ", 0, max(common_start(old, new) - _LONGEST // 4, 0)) + 1
    parts = (text[start : start + _LONGEST] for text in (old, new))
    return tuple(
        Change(it.kind, it.old, it.new, *((start + span[0], start + span[1]) for span in (it.old_span, it.new_span)))
        for it in changes(*parts)
        if max(it.old_span[1], it.new_span[1]) < _LONGEST * 3 // 4  # the two are cut at different words
    )


def _figures(
    was: Sentence, now: Sentence, lost: list[Value], gained: list[Value], edits: list[Replacement], is_copy: bool
) -> Iterator[Replacement]:
    """A value gives way to one in its place, or else to one that measures the same."""
    if len(was.values) == len(now.values) and was.frame == now.frame:
        pairs = zip(was.values, now.values, strict=True)  # which shows two figures that changed places, too
        yield from ((old.span, new.span) for old, new in pairs if not is_same(old, new))
        lost, gained = [], []
    elif len(was.values) > 1:
        moves = {old.value.span: new.value.span for old, new in moved(was.figures, now.figures)}
        yield from moves.items()
        lost = [value for value in lost if value.span not in moves]
    for side, other, prices in ((was, now, gained), (now, was, lost)):  # "free" is a price too
        free, asked = FREE().search(side.text), [it for it in prices if it.kind == "money" and not it.is_free]
        if free and any(it.kind == "money" for it in side.values):  # beside other prices, only in the place of one
            places = (edit if side is was else edit[::-1] for edit in edits if is_copy)
            asked = [it for own, its in places for it in asked if _meet(free.span(), own) and _meet(it.span, its)]
        if free and (price := next(iter(asked), None)) and not FREE().search(other.text):
            prices.remove(price)
            yield (free.span(), price.span) if side is was else (price.span, free.span())
    for old in lost:
        rivals = [new for new in gained if measure(was.text, old) == measure(now.text, new) != ("number", None)]
        rivals = rivals if is_copy or _is_figure(was, old) else []
        in_place = [new for new in gained if any(_meet(old.span, it[0]) and _meet(new.span, it[1]) for it in edits)]
        fitting = [new for new in rivals if new in in_place] or (in_place if is_copy else []) or rivals
        if fitting:
            gained = [new for new in gained if new is not fitting[0]]
            yield old.span, fitting[0].span
        elif _is_figure(was, old):
            yield old.span, (0, 0)
    yield from (((0, 0), new.span) for new in gained if is_copy and _is_figure(now, new))
    yield from _periods(was, now) if is_copy else ()


def _periods(was: Sentence, now: Sentence) -> Iterator[Replacement]:
    """A sentence's only rate has another period, or else the same figure has: "$9 a week" for "$9 a month"."""
    if not (rates := rates_in(was.text)):
        return
    of_figures = ((_rates_of(was, value), _rates_of(now, value)) for value in was.values)
    for old, new in ((rates, rates_in(now.text)), *of_figures):
        if len(old) == len(new) == 1 and old.keys() != new.keys():
            yield from zip(old.values(), new.values(), strict=True)


def _rates_of(sentence: Sentence, value: Value) -> dict[str, Span]:
    ends = (it.end for it in sentence.values if is_same(it, value))
    return {per: span for end in ends for per, span in rates_in(sentence.text, end).items() if span[0] <= end + 1}


def _is_figure(sentence: Sentence, value: Value) -> bool:
    """Whether it says something by coming or going, unlike a link's address or the "one" of "one of our plans"."""
    is_odds = _ODDS.search(sentence.text, max(value.start - 2, 0), value.end + 2)
    return value.kind not in ("number", "url") or not (sentence.text[value.start].isalpha() or is_odds)


def states(sentence: Sentence, values: Sequence[Value]) -> bool:
    offered = offers_of(sentence.values)
    return all(value.is_among(offered) or any(is_same(value, it) for it in sentence.values) for value in values)


def _names(
    was: Sentence, now: Sentence, dropped: list[Span], named: list[Span], edits: list[Replacement], is_copy: bool
) -> Iterator[Replacement]:
    """A name gives way to one in its place. In a near copy, it may also leave or join a list."""
    if (dropped or named) and "german" in (spoken(), detect_language([was.text, now.text])):  # every noun has a capital
        dropped = [span for span in dropped if not was.text[slice(*span)].istitle()]
        named = [span for span in named if not now.text[slice(*span)].istitle()]
    for edit in edits:
        old, new = was.text[slice(*edit[0])], now.text[slice(*edit[1])]
        olds, news = [it for it in dropped if _meet(it, edit[0])], [it for it in named if _meet(it, edit[1])]
        if _is_respelt(old, new) or not (is_copy or max(old.count(" "), new.count(" ")) < 3):
            continue
        if olds and news:
            texts = [(was.text[slice(*one)], now.text[slice(*other)]) for one in olds for other in news]
            if (olds[0][0] == 0 or news[0][0] == 0) and any(word.islower() for word in f"{old} {new}".split()):
                continue  # any word has a capital at the start
            if not any(_is_respelt(*pair) or is_abbreviation(*pair) for pair in texts):
                yield (min(olds)[0], max(olds)[1]), (min(news)[0], max(news)[1])
        elif is_copy and (olds or news) and not (old and new) and _is_listed(was if olds else now, (olds or news)[0]):
            yield (olds[0], (0, 0)) if olds else ((0, 0), news[0])
        elif len(edits) == 1 and news and edit[0][0] and old.istitle() and " " not in old + new:
            yield edit  # a part of a name, such as "River", is no name by itself
        elif is_copy and ruled_out_by(terms_in(old)) & terms_in(new):
            yield edit


def _is_named(term: str, stems: set[str]) -> bool:
    """Whether a name, or each word of a label, is among them. No stemmer knows the plural "VPNs"."""
    return all({word, f"{word}s", word.removesuffix("s")} & stems for word in term.split())


def _is_listed(sentence: Sentence, name: Span) -> bool:
    """Whether a name stands in a list with another, where "the Acme app" for "the app" would be only a rewording."""
    others = (span for span in sentence.names.values() if span != name)
    gaps = (sentence.text[min(name[1], it[1]) : max(name[0], it[0])] for it in others)
    return any(gap.strip(" ,") in ("", "and", "or", "/", "&") and gap != " " for gap in gaps)


def _is_respelt(old: str, new: str) -> bool:
    """Whether two spellings differ only in spacing and case, or by a slip of one letter or of two neighbours."""
    old, new = letters_and_digits(fold(old)), letters_and_digits(fold(new))
    ours, theirs = differing(old, new)
    is_slip = (max(len(ours), len(theirs)) == 1 and len(old) > 4) or (len(ours) == 2 and ours == theirs[::-1])
    return old == new or (is_slip and len(old) > 3 and (ours + theirs).isalpha())


def _negations(was: Sentence, now: Sentence, edits: list[Replacement], is_copy: bool) -> Iterator[Replacement]:
    if {yes_or_no(was.text), yes_or_no(now.text)} == {True, False}:
        yield (0, len(was.words[0])), (0, len(now.words[0]))
    plain = [without_false_negations(it.text) for it in (was, now)]
    said = {edit: (words_of(plain[0][slice(*edit[0])]), words_of(plain[1][slice(*edit[1])])) for edit in edits}
    if is_copy and len(edits) == 1 and _flips(*said[edits[0]]):  # nothing else changed that could make up for it
        yield edits[0]
        return
    olds, news = clauses_of(was.text), clauses_of(now.text)
    exceptions = _EXCEPTIONS & (set(was.words) ^ set(now.words))
    for edit, (old, new) in said.items() if is_copy else ():
        is_swap = max(len(old), len(new)) < 3 and any(OPPOSITE.get(word, set()).intersection(new) for word in old)
        is_label = old + new == ["exception"]
        is_exception = not (old and new) and not is_label and exceptions.intersection(old + new)
        if is_exception or (is_swap and is_reversed(_clause_at(edit[0], olds), _clause_at(edit[1], news))):
            yield edit
    turns = [edit for edit, (old, new) in said.items() if any(map(is_negation, old + new))]
    for clauses in (denial(olds, news), denial(news, olds)[::-1]):
        if spans := tuple((clause.start, clause.end) for clause in clauses):
            yield next((edit for edit in turns if all(map(_meet, edit, spans))), (spans[0], spans[1]))


def _clause_at(span: Span, clauses: list[Clause]) -> Clause:
    return next(clause for clause in clauses[::-1] if clause.start <= span[0])


def _flips(old: list[str], new: list[str]) -> bool:
    """Whether these words, in the place of those, only bring or drop a negation: "cannot" for "can"."""
    if len(old) == len(new) == 1:
        short, long = sorted((*old, *new), key=len)
        if len(short) > 3 and long.removesuffix(short) in _NEGATING_PREFIXES:
            return True
    others = {word for word in set(old) ^ set(new) if not is_negation(word)}
    lost, gained = (stems_of(others.intersection(side)) for side in (old, new))
    keeps_its_verb = lost ^ gained <= {"longer", "ne", "n"} or not "".join(others).isascii()
    is_plain = others.isdisjoint(OPPOSED | SUPPOSITIONS | {"only", "until", "or"}) and len(others) <= 3
    return is_plain and keeps_its_verb and any(map(is_negation, old)) != any(map(is_negation, new))


def sentence_likeness(one: Sentence, other: Sentence) -> float:
    """A short sentence has few terms, so there its other words count too: "Basic is free" beside "Pro is free"."""
    by_terms = cosine(one.subject, other.subject)
    is_short = max(len(one.subject), len(other.subject)) <= 3 and by_terms
    return max(by_terms, cosine(set(one.words), set(other.words))) if is_short else by_terms


def _meet(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


CONTEXT_WORDS = 5
MOST_EDITS = 3
LONGEST_PART = 160
_MOST_WORDS_ALIGNED = 1500  # aligning is quadratic at worst
# A word with its apostrophes, a figure with its marks and sign, or one character of a script without spaces.
_WORD = lazy(
    r"[\u0e00-\u0eff\u3040-\u9fff]|[$€£¥₹]?[^\W\u0e00-\u0eff\u3040-\u9fff]+(?:(?:['’]|(?<=\d)[.,:](?=\d))\w+)*%?"
)

_Edit = tuple[int, int, int, int]  # the span of old words, then of new ones
Replacement = tuple[Span, Span]  # the same in characters


def word_diff(old: str, new: str, about: Sequence[str] = ()) -> tuple[DiffPart, ...]:
    """The first few edits with a little context. Edits that touch one of the texts in `about` come first."""
    before, after = old.split(), new.split()
    edits = _edits(before, after)
    sought = {word for text in about for word in text.lower().split()}

    def is_relevant(edit: _Edit) -> bool:
        touched = " ".join([*before[edit[0] : edit[1]], *after[edit[2] : edit[3]]]).lower()
        return any(word in touched for word in sought)

    shown = sorted(sorted(edits, key=is_relevant, reverse=True)[:MOST_EDITS])
    parts: list[DiffPart] = []
    done = 0
    for position, (start, end, new_start, new_end) in enumerate(shown):
        parts += _unchanged(before[done:start], follows_edit=position > 0, precedes_edit=True)
        parts += [DiffPart("removed", one_line(" ".join(before[start:end]), LONGEST_PART))] if end > start else []
        added = one_line(" ".join(after[new_start:new_end]), LONGEST_PART)
        parts += [DiffPart("added", added)] if added else []
        done = end
    return (*parts, *_unchanged(before[done:], follows_edit=True, precedes_edit=False)) if shown else ()


def differing_spans(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Where each text has words that the other lacks."""
    found = replacements(old, new)
    return [was for was, _ in found if was[0] < was[1]], [now for _, now in found if now[0] < now[1]]


def replacements(old: str, new: str) -> list[Replacement]:
    """Each stretch of `old` that gave way to one of `new`, whatever their case and punctuation."""
    before, after = (list(_WORD().finditer(text)) for text in (old, new))
    edits = _edits([lowered(it[0]) for it in before], [lowered(it[0]) for it in after], least_gap=1)
    return [(_stretch(before, *edit[:2]), _stretch(after, *edit[2:])) for edit in edits]


def _stretch(found: list[re.Match[str]], start: int, end: int) -> Span:
    last = found[end - 1].end() if end else 0
    return (found[start].start() if start < end else last), last


def _edits(before: list[str], after: list[str], least_gap: int = 2) -> list[_Edit]:
    """Two edits with fewer than `least_gap` shared words between them are one."""
    head, (old, new) = common_start(before, after), differing(before, after)
    if max(len(old), len(new)) > _MOST_WORDS_ALIGNED:
        return [(head, head + len(old), head, head + len(new))]
    edits: list[_Edit] = []
    for kind, *places in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        start, end, new_start, new_end = (head + at for at in places)
        if kind != "equal":
            if edits and start - edits[-1][1] < least_gap:
                start, _, new_start, _ = edits.pop()
            edits.append((start, end, new_start, new_end))
    return edits


def _unchanged(words: list[str], *, follows_edit: bool, precedes_edit: bool) -> list[DiffPart]:
    lead, trail = CONTEXT_WORDS * follows_edit, CONTEXT_WORDS * precedes_edit
    if len(words) > lead + trail:
        words = [*words[:lead], "…", *words[len(words) - trail :]]
    return [DiffPart("same", one_line(" ".join(words), LONGEST_PART))] if words else []
