"""What an edit to the corpus means for the cases: what they lost, and the updates that would follow it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import structs

from ragguard.core.report import CaseResult, SampleView
from ragguard.core.results import Reason, Record, Update
from ragguard.core.rows import Case, Document, Expectations
from ragguard.core.rules import with_remedy
from ragguard.core.settings import Suite
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import word_pairs, words
from ragguard.gate.edits.corpus import CorpusDiff, diff_since
from ragguard.gate.snapshot import Snapshots
from ragguard.text.changes import NEAR_COPY, Change
from ragguard.text.compare import Pair
from ragguard.text.facts import holds_fact, overlaps
from ragguard.text.figures import terms_but_figures, without_figures
from ragguard.text.markup import rendered
from ragguard.text.terms import stems_of, terms_in, words_of
from ragguard.text.values import find_values, offers_of, stated_values

Updates = dict[str, tuple[Update, ...]]  # by the case's id

_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


def updates_of(
    cases: Sequence[Case], suite: Suite, documents: Sequence[Document], today: Snapshots, lines: Mapping[str, Record]
) -> Updates:
    """What makes each case follow a moved page or a changed figure.

    With no base, an edit that is already committed is found too, from the commit that last changed the cases.
    """
    found: Updates = {}
    files = () if today.base else dict.fromkeys((*(case.file for case in cases), today.manifest.baseline))
    for name in (None, *files):
        rest = [case for case in cases if case.id not in found and case.expect and not case.draft]
        earlier = rest and (today.last_to_change(name) if name else today.earlier)
        if earlier and (corpus := diff_since(earlier, suite, documents)).differs:
            proposed = ((case.id, CaseSources(case, corpus, lines.get(case.id)).updates()) for case in rest)
            found |= {key: updates for key, updates in proposed if updates}
    return found


def looked_up(case: Case, row: CaseResult, corpus: CorpusDiff, line: Record | None) -> CaseResult:
    """The row of a case that was not asked: a regression, if the edit took away what it rests on."""
    losses = list(CaseSources(case, corpus, line).losses())
    if not losses:
        return row
    reasons = tuple(with_remedy(reason) for reason, _ in losses)
    subjects = [reason.subject for reason in reasons if reason.subject]
    expected = case.expect.expected if case.expect and reasons[0].rule == "missing-document" else None
    return structs.replace(
        row,
        status="fail",
        reasons=reasons,
        change="regressed",
        blocks=not case.quarantine,
        before=line and SampleView(line.status, line.outcome),
        cause=corpus.renamed_page(expected or ()) or corpus.cause(losses[0][1].id, about=subjects),
    )


class CaseSources:
    """The documents on which one case rested before the edit. `line` is its line in the baseline."""

    def __init__(self, case: Case, corpus: CorpusDiff, line: Record | None = None) -> None:
        self._case, self._corpus, self._served_by = case, corpus, line and line.document
        self._expect = case.expect or Expectations()
        self._wanted = self._expect.wanted
        self._asked = terms_but_figures(" ".join((case.question, *self._expect.passage)))

    def updates(self) -> tuple[Update, ...]:
        expect, corpus = self._expect, self._corpus
        expected, found = expect.expected or {}, []
        for name in expected:
            now = corpus.moved_to(name)
            if now and now not in expected and all(map(self._is_same_page, corpus.named(name))):
                found.append(Update("expected", name, now))
        found += (update for fact in expect.fact for update in self._fact_updates(fact))
        for field, texts in (("passage", expect.passage), ("reference", expect.references)):
            found += (update for text in texts for update in self._text_update(field, text))
        return tuple(dict.fromkeys(found))

    def losses(self) -> Iterator[tuple[Reason, Document]]:
        """What the corpus held and no longer does, each with the document that held it."""
        expect, corpus = self._expect, self._corpus
        if not any(map(corpus.still_has, self._wanted)) and (name := next(filter(corpus.named, self._wanted), None)):
            yield Reason("missing-document", f"{quote(name)} is no longer in the corpus"), corpus.named(name)[0]
        for fact in expect.fact:
            holders, holds = self._holders(fact), self._holds(fact)
            if holders and not any(self._still(holds, document) for document in holders):
                # Text may move between pages, so only a changed figure counts while another page has it.
                elsewhere = corpus.documents_near(f"{self._case.question} {fact[0]}", fact[0])
                if self._fact_updates(fact) or not any(map(holds, elsewhere)):
                    message = f"{corpus.title(holders[0].id)} no longer holds {quote_all(fact, joiner=' or ')}"
                    yield Reason("missing-fact", message, fact[0]), holders[0]
        held = [it for it in self._own if self._has_passage(it) and not self._still(self._has_passage, it)]
        if held and not any(map(self._has_passage, corpus.documents_near(*expect.passage))):
            yield Reason("missing-passage", f"no document holds {quote(expect.passage[0], 80)} any more"), held[0]

    @cached_property
    def _own(self) -> list[Document]:
        """The documents that it names, or else that hold its passage, or else that served it."""
        if named := [document for name in self._wanted for document in self._corpus.named(name)]:
            return named
        served = self._corpus.named(self._served_by) if self._served_by else []
        if not self._expect.passage or any(map(self._has_passage, served)):
            return served
        return list(filter(self._has_passage, self._edited_near(*self._expect.passage)))

    def _edited_near(self, *texts: str) -> list[Document]:
        near = (placed for text in texts for placed in self._corpus.placed_in(None, text))
        return list({it.was.id: it.was for it in near if it.was}.values())

    def _has_passage(self, document: Document) -> bool:
        return any(overlaps(passage, rendered(document.content)) for passage in self._expect.passage)

    def _holds(self, fact: Sequence[str]) -> Callable[[Document], bool]:
        return lambda document: holds_fact(rendered(document.content), fact, self._case.question)

    def _still(self, holds: Callable[[Document], bool], document: Document) -> bool:
        now = self._corpus.successor(document.id)
        return now is not None and (now.content == document.content or holds(now))

    def _holders(self, fact: Sequence[str]) -> list[Document]:
        """Where the case found `fact`. With nothing else to go by, that is each document on its subject that had it."""
        holds, sought = self._holds(fact), f"{self._case.question} {fact[0]}"
        if (own := list(filter(holds, self._own))) or self._wanted:
            return own
        if not (edited := {it.id: it for it in self._edited_near(sought) if holds(it)}):
            return []
        others = (self._corpus.old.get(it.id) for it in self._corpus.documents_near(sought))
        return list((edited | {it.id: it for it in others if it and holds(it)}).values())

    def _is_same_page(self, old: Document) -> bool:
        """Whether what it became is that page moved, and not a sibling about another country, product or plan."""
        now = self._corpus.successor(old.id)
        if now is None or now.content == old.content:
            return now is not None
        had, has = _stems(old.content), _stems(now.content)

        def is_about_another(pair: Pair) -> bool:
            if pair.kind == "changed":
                return not _differs_only_in_figures(pair)
            was, said = _stems(pair.old), _stems(pair.new)
            return bool(was & self._asked and was & had - has and said & has - had)

        return self._asked & had <= has and not any(map(is_about_another, self._corpus.pairs(old.id)))

    def _fact_updates(self, fact: Sequence[str]) -> tuple[Update, ...]:
        """Only where every sentence that the case may mean got the same new figure."""
        holders = self._holders(fact)
        if not any(it.id in self._corpus.became for it in holders):
            return ()
        pairs = [(it, pair) for it in holders for pair in self._corpus.pairs(it.id, f"{self._case.question} {fact[0]}")]
        stating = [(self._nearness(pair.old), it, pair) for it, pair in pairs if holds_fact(pair.old, fact)]
        nearest = max((score for score, _, _ in stating), default=0)
        outcomes = {self._reworded(fact, document, pair) for score, document, pair in stating if score == nearest}
        kept = (pair.new for _, pair in pairs if holds_fact(pair.new, fact))
        return outcomes.pop() if len(outcomes) == 1 and all(self._nearness(text) < nearest for text in kept) else ()

    def _nearness(self, sentence: str) -> int:
        return len(self._asked & terms_but_figures(sentence))

    def _reworded(self, fact: Sequence[str], document: Document, pair: Pair) -> tuple[Update, ...]:
        if not self._may_follow(document, pair) or holds_fact(pair.new, fact):
            return ()
        wordings = {wording: _with_new_figures(wording, pair.changes) for wording in fact}
        true = [new for new in wordings.values() if holds_fact(pair.new, [new])]
        # A wording with no figure to exchange, such as "a month" for "30 days", would let the old answer pass.
        return tuple(Update("fact", old, new if new in true else true[0]) for old, new in wordings.items() if true)

    def _may_follow(self, document: Document, pair: Pair) -> bool:
        """Whether a sentence says just what it did, of the same thing, but for a figure."""
        if not _differs_only_in_figures(pair) or not (document.id in self._corpus.new or self._is_same_page(document)):
            return False
        asked = offers_of(find_values(self._case.question))  # such a figure names the thing, as in "the 10 GB plan"
        if any(value.is_among(asked) for change in pair.changes for value in find_values(change.old)):
            return False
        # A heading above it may say what it is about, as in "Pro plan" over "It costs $20".
        old, new = self._corpus.sentences_of(document), self._corpus.sentences_of(self._corpus.became[document.id])
        in_title = self._asked & terms_in(document.title)
        sought = self._asked - terms_in(pair.old) - in_title
        was, now = _distances(sought, old[: pair.old_at]), _distances(sought, new[: pair.new_at])
        is_titled = in_title <= terms_in(self._corpus.became[document.id].title) | terms_in(pair.new)
        return is_titled and all(term in now and now[term] <= distance for term, distance in was.items())

    def _text_update(self, field: str, text: str) -> Iterator[Update]:
        """A passage or a reference follows a figure where it quotes, or says much the same as, that sentence."""
        quoted, terms = word_pairs(text), terms_but_figures(text)

        def is_about(pair: Pair, change: Change) -> bool:
            said = terms_but_figures(pair.old)
            if field == "reference":
                return 2 * len(terms & said) > min(len(terms), len(said))
            own = set(words(change.old))
            round_it = {it for it in word_pairs(pair.old) if len(own.intersection(it)) == 1}
            return bool(round_it) and 2 * len(round_it & quoted) >= len(round_it) and bool(terms & said)

        documents = [it for it in self._own or self._edited_near(text) if it.id in self._corpus.became]
        pairs = ((it, pair) for it in documents for pair in self._corpus.pairs(it.id, text))
        about = ((source, pair, it) for source, pair in pairs for it in pair.changes if is_about(pair, it))
        found = [change for source, pair, change in about if self._may_follow(source, pair)]
        if (new := _with_new_figures(text, found)) != text:
            yield Update(field, text, new)


def _stems(text: str) -> set[str]:
    return stems_of(words_of(without_figures(text)))


def _differs_only_in_figures(pair: Pair) -> bool:
    """A small word may come or go, but none may take another's place, as "after" that of "within"."""
    if not pair.changes or not all(it.kind == "figure" and it.old and it.new for it in pair.changes):
        return False
    old, new = without_figures(pair.old), without_figures(pair.new)
    was, now = ({word.removesuffix("s") for word in words(text)} for text in (old, new))
    old_order, new_order = ([stem for word in words_of(text) for stem in stems_of([word])] for text in (old, new))
    return old_order == new_order and (was <= now or now <= was) and pair.likeness >= NEAR_COPY


def _distances(terms: set[str], sentences: Sequence[str]) -> dict[str, int]:
    """How far from the end each of `terms` last stands, among the last few sentences."""
    last = list(enumerate(reversed(sentences[-12:])))
    return {term: distance for distance, sentence in reversed(last) for term in terms & terms_in(sentence)}


def _with_new_figures(text: str, changes: Sequence[Change]) -> str:
    olds = [(find_values(change.old), change.new) for change in changes]
    for value in reversed(stated_values(text)):
        spellings = {new for old, new in olds if any(it.readings[0] == value.readings[0] for it in old)}
        if not spellings and value.kind == "number":  # the fact "30", for "30 days"
            news = (new for old, new in olds if value.is_among(offers_of(old)))
            spellings = {digits for new in news for digits in _DIGITS.findall(new)}
        if len(spellings) == 1:
            text = text[: value.start] + spellings.pop() + text[value.end :]
    return text
