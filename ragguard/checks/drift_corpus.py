"""Tells whether a pinned case's answer has followed an edit to the documents, or has been left behind by one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from ragguard.core.ids import digest
from ragguard.core.results import by_key
from ragguard.core.rows import Document, Retrieved
from ragguard.core.words import fold, words
from ragguard.text.changes import Change, replacements
from ragguard.text.compare import AS_LIKE, MOST_NEAR, RELATED, Near, Sentences, agree, conflicts
from ragguard.text.figures import terms_but_figures
from ragguard.text.negation import denies_all, is_negated
from ragguard.text.refusals import is_question
from ragguard.text.sentences import sentences_of
from ragguard.text.terms import terms_in
from ragguard.text.values import find_values, offered_by

_LEAST_NEAR = 0.3  # the likeness from which a sentence may be a statement's source
_AS_LIKELY = 0.2  # likenesses this close leave it open which sentence is the source


class Corpus(Sentences):
    """An accepted answer remembers its sources as marks, PAGE:SENTENCE, each half of which is a short digest."""

    def __init__(self, documents: Sequence[Document]) -> None:
        pages = ((_digest(document.id), sentences_of(document.content)) for document in documents)
        self._pages = by_key((text, page) for page, texts in pages for text in texts)  # in which each sentence stands
        super().__init__(self._pages)

    def _marks(self, sentence: str) -> set[str]:
        return {f"{page}:{_digest(sentence)}" for page in self._pages[sentence]}

    def rests_on(self, statements: Sequence[str], question: str) -> tuple[str, ...]:
        """The likeliest sources of each statement. A refusal has none, and rests on all that is near its question."""
        nears = [self.near(text, _LEAST_NEAR) for text in statements]
        found = [it for near in nears for it in near if it.likeness > near[0].likeness - _AS_LIKELY]
        found = found if statements else self.near(question, _LEAST_NEAR)
        return tuple(sorted({mark for it in found for mark in sorted(self._marks(it.text))[:MOST_NEAR]}))

    def followed(self, rested_on: Collection[str], changed: Sequence[tuple[str, str]]) -> str | None:
        """The new source, if each old statement has left the corpus and the one in its place has come into it.

        Where the app now declines, a new statement is empty, and so is the source.
        """
        if not (edited := self._edited_pages(rested_on)):
            return None
        sources = []
        for old, new in changed:
            source = self._source_of(new, old) if new else Near("", 0)
            if source is None or (new and not self._marks(source.text).isdisjoint(rested_on)):
                return None
            left = self._still_saying(old, new, source, rested_on)
            # A page that was not edited along with the source is stale, and does not keep the old statement true.
            if left and (not edited.isdisjoint(left) or not new or edited.isdisjoint(self._pages[source.text])):
                return None
            sources.append(source.text)
        return next(iter(sources), None)

    def outdated(
        self, rested_on: Collection[str], question: str, statements: Sequence[str], read: Sequence[Retrieved]
    ) -> Iterator[tuple[str, str]]:
        """Each statement that an edited sentence among those `read` rules out, with that sentence.

        A page that gains a plan or a region is often reworded too. So the sentence must be on what the customer asked
        about, and what it lacks of the statement must not turn up in another that may be new.
        """
        sources = Sentences(text for it in read for text in sentences_of(it.text or "") if not is_question(text))
        known = _sentences_marked(rested_on)
        for old in statements:
            new = next((it.text for it in sources.near(old)), None)
            if new is None or not _rules_out(new, old, found := conflicts(old, new)) or sources.agreeing(old):
                continue
            beside = "\n".join(it for it in sources.texts if it != new and _digest(it) not in known)
            is_on_subject = terms_in(question) & terms_in(old) <= terms_in(new)
            is_elsewhere = any(_mentions(beside, it) for it in _lacking(new, old, _swaps(found)))
            if is_on_subject and not is_elsewhere and self.followed(rested_on, [(old, new)]):
                yield old, new

    def has_successor(self, rested_on: Collection[str], question: str, statement: str) -> bool:
        """Whether a new sentence answers the question in the statement's place, as one with another figure does.

        One that now says no does not count, since declining is a way to say that. Nor does one on another thing.
        """
        subject, known = terms_in(question) & terms_in(statement), f"{question}\n{statement}"
        near = (it.text for it in self._stating(statement) if self._marks(it.text).isdisjoint(rested_on))
        rivals = (it for it in near if subject <= terms_in(it) and (is_negated(statement) or not is_negated(it)))
        kinds = ({change.kind for change in conflicts(statement, it)} for it in rivals if len(_added(it, known)) <= 1)
        return any(it == {"name"} or (it and "name" not in it) for it in kinds)

    def _stating(self, statement: str) -> list[Near]:
        """The sentences near it, less the questions: an FAQ's heading has its answer's words, and says nothing."""
        return [it for it in self.near(statement, _LEAST_NEAR, 2 * MOST_NEAR) if not is_question(it.text)][:MOST_NEAR]

    def _source_of(self, new: str, old: str) -> Near | None:
        """The likest sentence, if it agrees. It must have the new figure, unlike the heading of a table."""
        near = self._stating(new)
        # Of an answer that joins two sentences, it is the one with what has changed.
        changed = terms_in(" ".join(it.new for it in _swaps(conflicts(old, new))))
        near = [it for it in near if changed and changed <= terms_in(it.text) <= terms_in(new)] or near
        likest = (it for it in near if it.likeness >= near[0].likeness - AS_LIKE)
        return next((it for it in likest if _has_figure(it.text, new, old) is not False and agree(it.text, new)), None)

    def _edited_pages(self, rested_on: Collection[str]) -> set[str]:
        """Those that lost a source. A sentence that only went along with its page to another name is not lost."""
        marks, pages, sentences = self._present
        gone = (mark.partition(":") for mark in rested_on if mark not in marks)
        return {page for page, _, sentence in gone if page in pages or sentence not in sentences}

    @cached_property
    def _present(self) -> tuple[set[str], set[str], set[str]]:
        marks = {mark for text in self.texts for mark in self._marks(text)}
        return marks, {mark.partition(":")[0] for mark in marks}, _sentences_marked(marks)

    def _still_saying(self, statement: str, new: str, source: Near, rested_on: Collection[str]) -> set[str]:
        """The pages that do. They must have the figure that `source` replaced, or else the terms that it kept."""
        kept, least = terms_in(statement) & terms_in(source.text), max(RELATED, source.likeness - _AS_LIKELY)
        subject = kept & terms_but_figures(statement)
        is_the_rule = bool(source.text) and not _added(source.text, f"{statement}\n{new}")

        def says_it(text: str) -> bool:
            has_figure = _has_figure(text, statement, f"{source.text}\n{new}")
            return (kept <= terms_in(text) if has_figure is None else has_figure) and agree(text, statement)

        def was_its_source(text: str) -> bool:
            """Not that of another statement, which only has the same figure."""
            return not (self._marks(text).isdisjoint(rested_on) or (subject and subject.isdisjoint(terms_in(text))))

        def is_an_exception(text: str) -> bool:
            """As is "To Alaska it takes 5 days", where the rule itself now says 3."""
            return is_the_rule and bool(_added(text, statement)) and self._marks(text).isdisjoint(rested_on)

        near = (it for it in self._stating(statement) if says_it(it.text) and not is_an_exception(it.text))
        found = (it for it in near if it.likeness >= least or was_its_source(it.text))
        return {page for it in found for page in self._pages[it.text]}

    def newly_answers(self, rested_on: Collection[str], question: str, statements: Sequence[str]) -> str | None:
        """The source of an answer, if it has come near a question that was declined."""
        known = _sentences_marked(rested_on)
        fresh = {it.text for it in self.near(question, _LEAST_NEAR) if _digest(it.text) not in known}
        sources = (self.agreeing(text) for text in statements)
        return next((it.text for it in sources if it and it.text in fresh), None)


def _rules_out(text: str, statement: str, found: Sequence[Change]) -> bool:
    """By one kind of change. With another name and another figure, it speaks of another thing."""
    if (kinds := {it.kind for it in found}) != {"negation"}:
        return len(kinds) == 1
    denying, affirming = (text, statement) if is_negated(text) else (statement, text)
    if is_negated(denying):  # "no fee" is "a fee of $0"
        return denies_all(denying, affirming) and not any(it.is_free for it in find_values(affirming))
    return len(replacements(statement, text)) == 1 and all(it.old and it.new for it in found)  # an opposite


def _swaps(found: Sequence[Change]) -> list[Change]:
    """The figures and names that gave way to others."""
    return [it for it in found if it.kind != "negation"]


def _lacking(text: str, statement: str, swaps: Sequence[Change]) -> Iterator[str]:
    """What `text` lacks of the statement. Where it only swaps something, the words that it drops do not matter."""
    yield from (it.old for it in swaps)
    if not swaps or _added(text, " ".join((statement, *(it.new for it in swaps)))):
        terms = terms_in(text)
        yield from (word for word in statement.split() if not terms_in(word) <= terms)


def _mentions(text: str, said: str) -> bool:
    """A table may give a figure without its unit."""
    if not (values := find_values(said)):
        return terms_in(said) <= terms_in(text) and bool(terms_in(said) or said in text)
    offered, shared = offered_by(text), set(words(said)).intersection(words(text))
    return any(it.is_among(offered) for it in values) or any(map(str.isdigit, shared))


def _added(text: str, known: str) -> set[str]:
    """Its terms beyond the `known` text's, less those of its figures."""
    return terms_but_figures(text) - terms_in(known)


def _has_figure(text: str, statement: str, other: str) -> bool | None:
    """Whether `text` has one of the figures by which `statement` differs from `other`, if it does by any."""
    own = [it for it in find_values(statement) if not it.is_among(offered_by(other))]
    return any(it.is_among(offered_by(text)) for it in own) if own else None


def _sentences_marked(marks: Collection[str]) -> set[str]:
    return {mark.partition(":")[2] for mark in marks}


def _digest(text: str) -> str:
    return digest(fold(text), 6)
