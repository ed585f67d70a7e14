"""Two versions of a corpus: which document became which, and what became of each sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ragguard.checks.documents import CorpusIds
from ragguard.core.ids import derive_id
from ragguard.core.results import Cause, grouped
from ragguard.core.rows import PAGE_BREAK, Document
from ragguard.core.settings import Suite
from ragguard.core.wording import quote
from ragguard.core.words import lazy, word_pairs, words
from ragguard.gate.edits.outlines import Index, Outliner, Successors, code_lines, without_code
from ragguard.gate.snapshot import Snapshot
from ragguard.load.formats import format_of
from ragguard.system.tree import Tree
from ragguard.text.changes import changes, word_diff
from ragguard.text.compare import Pair, compare_sentences, likeness
from ragguard.text.facts import holds_fact
from ragguard.text.figures import terms_but_figures
from ragguard.text.negation import is_negated
from ragguard.text.sentences import sentences_of
from ragguard.text.terms import terms_in

_Item = TypeVar("_Item")

_SAME_PAGE = 0.7  # the likeness from which a new document is an old one under another id
_DUPLICATE = 0.9
_LONGEST_STOCK_ANSWER = 20  # characters: many entries may say "Yes, you can."
_LEAST_LOST = 0.6  # of what only that document said, for it to count as lost
_CANDIDATES = 8  # paragraphs that are read for one sentence
_FEW = 20  # pairs that are read for one case
_WRAPPED = 3  # lines on each side, over which a sentence may run
_SAID = attrgetter("text", "title", "page")
_BLOCK_END = lazy(r"\n\s*\n|\n(?= *(?:[-*+|]|\d+\.) )")


class Placed(NamedTuple):
    """A pair of sentences that differ, or stand in different documents, with the document of each."""

    pair: Pair
    was: Document | None
    now: Document | None


class CorpusDiff:
    """`old` is None where the earlier corpus is unknown; then nothing counts as edited or added."""

    def __init__(self, old: Sequence[Document] | None, new: Sequence[Document], tree: Tree | None = None) -> None:
        self.old = {document.id: document for document in old or ()}
        self.new = {document.id: document for document in new}
        self._tree = tree
        unchanged = {name for name, it in self.old.items() if name in self.new and _SAID(it) == _SAID(self.new[name])}
        self.earlier = [it for name, it in self.old.items() if name not in unchanged]  # edited, moved or deleted
        self.later = [it for name, it in self.new.items() if name not in unchanged] if old is not None else []
        self.differs = bool(self.earlier or self.later)
        self.sentences = cache(sentences_of)
        self._pairs, self._lines, self._file_lines = cache(self._own_pairs), cache(self._own_lines), cache(self._read)
        self._sentences_before = cache(self._last_standing)
        self.said_by = cache(lambda name: set(self.sentences_of(self.new[name])))
        self._causes: dict[tuple[str, ...], Cause] = {}

    def title(self, name: str) -> str:
        """The document as a message names it: by its title, with its id if that tells more."""
        document = self.old.get(name) or self.new.get(name)
        if not document or not document.title:
            return quote(name)
        is_plain = document.id_is_derived or name in (document.page, derive_id(document.title))
        return quote(document.title, 90) + ("" if is_plain else f" ({quote(name)})")

    def is_added(self, name: str) -> bool:
        return bool(self.old) and name in self.new and name not in self.old

    def is_edited(self, name: str) -> bool:
        return name in self.old and name in self.new and self.old[name].content != self.new[name].content

    def successor(self, name: str) -> Document | None:
        """The document as it is now. Rewording a title changes a derived id, so a near copy counts too."""
        return self.new.get(name) or self.became.get(name)

    @cached_property
    def became(self) -> dict[str, Document]:
        """What each of `earlier` is now, if anything: by its content, else by its id, else by its words."""
        found: dict[str, Document] = {}
        free = {document.id: document for document in self.later}
        keys: list[Callable[[Document], object]] = [
            lambda it: (it.content, it.id.rpartition("/")[2]),  # when a folder moves, its pages keep their names
            lambda it: it.content,
            lambda it: it.id,
            lambda it: it.text or it.id,
        ]
        for key in keys:
            groups = grouped(reversed(free.values()), key)
            for old in (it for it in self.earlier if it.id not in found and groups.get(key(it))):
                found[old.id] = free.pop(groups[key(old)].pop().id)
        added = Index(list(free.values()), lambda it: terms_in(it.content))
        gone = (it for it in self.earlier if it.id not in found)
        near = ((old, now) for old in gone for now in added.near(terms_in(old.content), 3))
        for score, name, other in sorted((-likeness(old.content, now.content), old.id, now.id) for old, now in near):
            if -score >= _SAME_PAGE and name not in found and other in free:
                found[name] = free.pop(other)
        return found

    def _own_pairs(self, name: str) -> Index[Pair]:
        now = self.became.get(name) or self.new.get(name)
        pairs = compare_sentences(self.sentences_of(self.old[name]), self.sentences_of(now) if now else [])
        return Index(pairs, _terms)

    def pairs(self, name: str, about: str | None = None) -> list[Pair]:
        """An earlier document's sentences, against those of what it became: all, or a few `about` a text."""
        return _few(self._pairs(name), about)

    def sentences_of(self, document: Document) -> list[str]:
        return [*self.sentences(document.title), *self.sentences(document.text)]

    @cached_property
    def placed(self) -> list[Placed]:
        """Sentences are paired within each document first, and what is left across all of them."""
        found: list[Placed] = []
        gone: list[tuple[str, Document]] = []
        taken = {document.id for document in self.became.values()}
        added = [(text, it) for it in self.later if it.id not in taken for text in self.sentences_of(it)]
        for old in self.earlier:
            now = self.became.get(old.id)
            if now and now.content == old.content:
                continue
            for pair in self.pairs(old.id):
                if pair.kind == "removed":
                    gone.append((pair.old, old))
                elif pair.kind == "added" and now:
                    added.append((pair.new, now))
                elif pair.kind != "same":
                    found.append(Placed(pair, old, now))
        for pair in compare_sentences([text for text, _ in gone], [text for text, _ in added]):
            was = None if pair.old_at is None else gone[pair.old_at][1]
            found.append(Placed(pair, was, None if pair.new_at is None else added[pair.new_at][1]))
        return found

    @cached_property
    def _placed(self) -> dict[str | None, Index[Placed]]:
        groups = {None: self.placed} | grouped(self.placed, lambda it: (it.was or it.now or Document("", "")).id)
        return {name: Index(group, lambda it: _terms(it.pair)) for name, group in groups.items()}

    def placed_in(self, name: str | None, about: str | None = None) -> list[Placed]:
        """The pairs of one document, or with None of any: all, or a few `about` a text."""
        return _few(self._placed[name], about) if name in self._placed else []

    @cached_property
    def _paragraphs(self) -> Index[tuple[Document, str]]:
        blocks = ((it, [it.title, *_BLOCK_END().split(without_code(it.text))]) for it in self.new.values())
        return Index(((it, block) for it, own in blocks for block in own if block), lambda it: terms_in(it[1]))

    def said_near(self, text: str, most: int = _CANDIDATES) -> Iterator[tuple[Document, str]]:
        """Today's sentences in the paragraphs that are likest to `text`. Only those paragraphs are read closely."""
        for document, block in self._paragraphs.near(terms_in(text), most):
            yield from ((document, sentence) for sentence in self.sentences(block))

    def documents_near(self, *texts: str) -> list[Document]:
        return list({it.id: it for text in texts for it, _ in self._paragraphs.near(terms_in(text), _FEW)}.values())

    def still_says(self, sentence: str, share: float) -> bool:
        """Whether some sentence of today's has that share of its terms, and all its figures."""
        terms, denies = terms_in(sentence), is_negated(sentence)
        figures = terms - terms_but_figures(sentence)
        for _, other in self.said_near(sentence):
            has = terms_in(other)
            is_like = len(terms & has) >= share * len(terms) and figures <= has and (is_negated(other) or not denies)
            if is_like and not changes(sentence, other):
                return True
        return False

    @cached_property
    def lost(self) -> dict[str, Document | None]:
        """The earlier documents whose content has no successor, each with what is left of it."""
        outliner = Outliner(self.old.values())
        arrivals = (self.placed_in(document.id) for document in self.later)
        successors = Successors(" ".join(it.pair.new for it in group if not it.was) for group in arrivals)
        old_texts, new_texts = ({it.text for it in side.values()} for side in (self.old, self.new))
        found = {}
        for old in self.earlier:
            now = self.became.get(old.id)
            if not old.text or (now and now.text == old.text):
                continue
            if self._is_mostly_gone(old) and successors.lack(outliner.outline(old), now):
                found[old.id] = now
            elif now and now.text in old_texts and len(old.text) > _LONGEST_STOCK_ANSWER:
                # It has another's text, as when a sheet's answers slip by a row, and so stand under other questions.
                is_overwritten = (old.title and now.title == old.title) or old.text not in new_texts
                if is_overwritten and likeness(old.text, now.text) < _DUPLICATE:
                    found[old.id] = now
        return found

    def _is_mostly_gone(self, old: Document) -> bool:
        """What other pages say too, such as a footer, counts neither way."""
        said = set(self.sentences(old.text))
        removed = said.intersection(it.pair.old for it in self.placed_in(old.id) if not it.now)
        if _length(removed) < _LEAST_LOST * _length(said):
            return False
        unsaid = _length(sentence for sentence in removed if not self.still_says(sentence, 1))
        unsaid += _length(code_lines(old.text) - self._code)  # which may be all that sets one guide apart from the next
        return unsaid > _LEAST_LOST * (unsaid + _length(said - removed)) or not said

    @cached_property
    def _code(self) -> set[str]:
        return {line for document in self.new.values() for line in code_lines(document.text)}

    def named(self, name: str) -> list[Document]:
        """The earlier documents that a case or an app means by `name`: one, or the entries of an FAQ page."""
        found = name if name in self.old else self._old_ids.find(name)
        return self._old_pages.get(found or "") or ([self.old[found]] if found in self.old else [])

    def still_has(self, name: str) -> bool:
        return name in self.new or (name not in self.old and self._new_ids.find(name) is not None)

    def moved_to(self, name: str) -> str | None:
        """What a document or page that is no longer there is called now, spelt as `name` is."""
        if self.still_has(name) or not (documents := self.named(name)):
            return None
        was = name if name in self.old else self._old_ids.find(name) or name
        now = {it.page if was in self._old_pages else it.id for old in documents if (it := self.successor(old.id))}
        if len(now) != 1 or not (successor := now.pop()):
            return None
        return successor.join(name.rsplit(was, 1)) if was in name else successor

    def renamed_page(self, names: Iterable[str]) -> Cause | None:
        """Where one of `names` is a page of several entries that has moved. No one entry is the cause of that."""
        for name in names:
            if name not in self.old and (now := self.moved_to(name)):
                file = next(it.file for old in self.named(name) if (it := self.successor(old.id)))
                return Cause("edited", f"{quote(name)} was renamed, and its id is now {quote(now)}", file)
        return None

    @cached_property
    def _old_ids(self) -> CorpusIds:
        return CorpusIds(list(self.old.values()))

    @cached_property
    def _new_ids(self) -> CorpusIds:
        return CorpusIds(list(self.new.values()))

    @cached_property
    def _old_pages(self) -> dict[str, list[Document]]:
        pages = grouped((document for document in self.old.values() if document.page), lambda it: it.page)
        return {page: parts for page, parts in pages.items() if any(part.id != page for part in parts)}

    def cause(self, name: str, harmful: Sequence[Placed] = (), about: Sequence[str] = ()) -> Cause:
        """What happened to an earlier document: to the `harmful` sentences, or else to those `about` some texts."""
        old, now = self.old[name], self.successor(name)
        if now is None or name in self.lost:
            what = "lost its content" if now else "was deleted"
            return Cause("deleted", f"{self.title(name)} {what}", old.file, now.line if now else None)
        near = self.placed_in(name, " ".join(about) if about else None)
        shown = (harmful or [it for it in near if holds_fact(it.pair.old, about)] or (() if about else near))[:3]
        key = (name, *(it.pair.old + it.pair.new for it in shown))
        if key not in self._causes:  # worded once, so that all its cases share it
            stays = [it if it.now in (None, now) else Placed(replace(it.pair, new=""), it.was, None) for it in shown]
            before, after = " ".join(it.pair.old for it in stays), " ".join(it.pair.new for it in stays)
            diff = word_diff(before, after, about) if shown else word_diff(old.content, now.content, about)
            added = next((part.text for part in diff if part.kind == "added"), "")
            line = self.place_of(stays[0])[1] if shown else self.line_of(now, added)
            message = f"{self.title(name)} was {'edited' if diff or now.id == name else 'renamed'}"
            message += "" if now.id == name else f", and its id is now {quote(now.id)}"
            message += f" (page {line})" if now.file.lower().endswith(".pdf") else ""
            self._causes[key] = Cause("edited", message, now.file, line, diff)
        return self._causes[key]

    def place_of(self, placed: Placed) -> tuple[Document, int]:
        """Where a pair shows today. A sentence that is gone is placed at the one before it."""
        pair, was, now = placed
        if now:
            return now, self.line_of(now, pair.new, pair.changes[0].new if pair.changes else "")
        assert was
        if was.id not in self.became:
            return was, was.line
        return self.became[was.id], self.line_of(self.became[was.id], self._sentences_before(was.id).get(pair.old, ""))

    def _last_standing(self, name: str) -> dict[str, str]:
        found, last = {}, ""
        for pair in self.pairs(name):
            found[pair.old] = last = pair.new or last
        return found

    def line_of(self, document: Document, sentence: str, words_in_it: str = "") -> int:
        """The line of today's file, or the page of a PDF, that holds a sentence or those words of it."""
        lines, index = self._lines(document.id)
        wanted, said = set(words(words_in_it)), _word_pairs(sentence)
        best = next(iter(index.near(said, 1)), 0)
        around = range(max(best - _WRAPPED, 0), min(best + _WRAPPED + 1, len(lines)))
        holding = (at for at in around if wanted.issubset(words(lines[at])) and said & _word_pairs(lines[at]))
        return document.line + min(holding, key=lambda at: abs(at - best), default=best)

    def _own_lines(self, name: str) -> tuple[list[str], Index[int]]:
        document = self.new[name]
        if format_of(document.file) in ("pdf", "docx", "pptx", "xlsx"):  # which have no lines to search
            lines = document.text.split(PAGE_BREAK)
        else:
            next_file, next_line = self._next_entries.get((document.file, document.line), ("", 0))
            end = next_line - 1 if next_file == document.file else None
            lines = self._file_lines(document.file)[document.line - 1 : end]
        lines = lines if len(lines) > 1 else []  # which may be a whole file of JSON
        return lines, Index(range(len(lines)), lambda at: _word_pairs(lines[at]))

    @cached_property
    def _next_entries(self) -> dict[tuple[str, int], tuple[str, int]]:
        return dict(pairwise(sorted({(document.file, document.line) for document in self.new.values()})))

    def _read(self, name: str) -> list[str]:
        if not (self._tree and self._tree.is_file(name)):
            return []
        return self._tree.path(name).read_bytes().decode("utf-8", "replace").split("\n")


def diff_since(snapshot: Snapshot, suite: Suite, today: Sequence[Document]) -> CorpusDiff:
    """From the suite's corpus at a commit to `today`'s. Suites that have the same documents share it."""
    sides = snapshot.corpus(suite, today), today, suite.spoken
    diff = next((diff for seen, diff in snapshot.diffs if seen == sides), None)
    if diff is None:
        snapshot.diffs.append((sides, diff := CorpusDiff(sides[0], today, snapshot.today.tree)))
    return diff


def _terms(pair: Pair) -> set[str]:
    return terms_in(f"{pair.old} {pair.new}")


def _few(index: Index[_Item], about: str | None) -> list[_Item]:
    return index.items if about is None or len(index.items) <= _FEW else index.near(terms_in(about), _FEW)


def _length(sentences: Iterable[str]) -> int:
    return sum(map(len, sentences))


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return word_pairs(text) or {(word, word) for word in words(text)}
