"""What a change to the corpus tells customers, and which other pages now disagree with it."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from msgspec import structs

from ragguard.core.drift import DRIFT
from ragguard.core.report import CaseResult, ChangedAnswer, Edit, StalePage
from ragguard.core.results import grouped
from ragguard.core.rows import Document
from ragguard.core.wording import quote
from ragguard.core.words import Span, lazy, words
from ragguard.gate.edits.corpus import CorpusDiff, Placed
from ragguard.gate.edits.outlines import garbled_lines, lost
from ragguard.text.changes import NEAR_COPY, Change, changes
from ragguard.text.compare import RELATED, Pair, likeness
from ragguard.text.figures import terms_but_figures
from ragguard.text.negation import is_negated
from ragguard.text.refusals import is_question
from ragguard.text.sentences import sentences_of
from ragguard.text.terms import names_in, stems_of, terms_in, terms_of
from ragguard.text.values import find_values

_MOST_NOTES = 5
_FOLLOWED = 10  # the weight of a pair that changed an answer, which is above any other's
_LEAST_TERMS = 3  # of a sentence that claims something; a shorter one is a heading or a label
_STILL_SAID = 0.7  # the share of a removed sentence's terms that show it elsewhere
_LOOKED_THROUGH = 20  # paragraphs, for each changed sentence
_MOST_LOOKALIKES = 2
_NAMED = lazy(r"(?:\w [A-Z]\w{0,30} |[^\W\d][-+/])\Z")  # before a number that is part of a name: Windows 11, HTTP/2
_CODE = lazy(r"""["']:|["'],["']|=["'{]|[{}]|</?\w+>|^import |\d{4}-\d\d-\d\dT|\w_\w+: """)
# A heading, what a picture shows, or a short line that stands alone and has no full stop.
_CAPTION = lazy(r'(?m)^#{1,6} (.+)|!\[([^\[\]]+)\]|\balt="([^"]+)"|(?<=[\n>]\n) *(\w.{0,90}\w) *(?=\n[\n<]|\Z)')
_NO_SUBJECT = lazy(r"(?!Note|Tip|Important)[A-Z]\w*(?: [A-Z]\w*)?: |(?:It|They|This|These) ")


def edits_of(corpus: CorpusDiff, rows: Sequence[CaseResult] = ()) -> tuple[list[Edit], dict[str, int]]:
    """The edits to list, the likeliest to matter first, and how many there are of the others."""
    damage = list(_damage(corpus))
    others = Counter(moved=sum(now.id != name for name, now in corpus.became.items()))
    claims: dict[tuple[str, ...], tuple[float, Edit]] = {}
    garbled = {edit.document for edit in damage if edit.kind == "garbled"}
    rewordings = grouped((it.pair for it in corpus.placed), lambda it: it.old)  # a sentence that was split has several
    followers = _followers(rows, corpus)
    live = [(row, row.answer) for row in rows if row.seconds is not None and row.answer]
    for placed in corpus.placed:
        pair, was, now = placed
        answers = tuple(followers.pop(pair, ()))
        if not answers and ((was and was.id in corpus.lost) or garbled.intersection(it.id for it in (was, now) if it)):
            continue
        if weight := _FOLLOWED if answers else _weight(placed, corpus, rewordings[pair.old]):
            document, line = corpus.place_of(placed)
            edit = Edit("changed" if now else "removed", document.id, document.file, line, pair.old, pair.new)
            stale = (*_stale_answers(pair, document, live), *_stale_pages(pair, corpus))
            edit = structs.replace(edit, stale=stale, answers=answers)
            claims.setdefault((document.id, pair.old, pair.new if answers else ""), (weight + bool(edit.stale), edit))
        elif pair.kind != "same":
            others["added" if pair.kind == "added" else "reworded"] += 1
    ranked = sorted(claims.values(), key=lambda it: (-it[0], it[1].file, it[1].line))
    return [*damage, *(edit for _, edit in ranked)], dict(+others)


def _followers(rows: Sequence[CaseResult], corpus: CorpusDiff) -> dict[Pair, list[ChangedAnswer]]:
    """The pinned cases whose answers followed each pair. One that followed an earlier commit's edit is no news."""
    found = defaultdict(list)
    for row in rows:
        source = mark.follows if (mark := (row.scores or {}).get(DRIFT)) else None
        if source is None:
            continue
        before = (row.before and row.before.answer) or ""
        pairs = [it.pair for it in corpus.placed_in(None, source or before) if it.pair.kind != "same"]
        if source:
            fits = {pair: likeness(pair.new, source) for pair in pairs if pair.new and pair.new in source}
        else:  # it now declines, so its source is the one that went
            said = sentences_of(before)
            fits = {pair: max((likeness(pair.old, it) for it in said), default=0) for pair in pairs}
        if max(fits.values(), default=0) >= RELATED:
            answer = ChangedAnswer(row.id, row.question or "", before, row.answer or "")
            found[max(fits, key=fits.__getitem__)].append(answer)
    return found


def _damage(corpus: CorpusDiff) -> Iterator[Edit]:
    for name, now in corpus.lost.items():
        old = corpus.old[name]
        yield lost(name, now or old, old.title or next(iter(corpus.sentences(old.text)), ""), now)
    before = {now.id: garbled_lines(corpus.old[name]) for name, now in corpus.became.items()}
    known = {line for document in corpus.earlier for line in garbled_lines(document)}
    for document in corpus.later:
        found = garbled_lines(document)
        had = before.get(document.id, [line for line in found if line in known])
        if len(found) > len(had):
            first = next((line for line in found if line not in had), found[0])
            yield Edit("garbled", document.id, document.file, corpus.line_of(document, first), after=first)


def _weight(placed: Placed, corpus: CorpusDiff, rewordings: Sequence[Pair]) -> float:
    """How likely a pair is to matter to a customer. It is 0 for one that is not worth listing."""
    pair = placed.pair
    if pair.kind in ("same", "added") or _CODE().search(pair.old):
        return 0
    if placed.now and pair.likeness < NEAR_COPY and pair.old in corpus.said_by(placed.now.id):
        return 0  # a second copy went, and another sentence happens to be like it
    if pair.kind == "changed":
        return max(map(_weight_of_change, pair.changes)) + 2 * pair.likeness
    is_caption = bool(placed.was and pair.old in _captions(placed.was.title, placed.was.text))
    if pair.kind == "reworded":
        return 0 if is_caption else _drops_name_or_denial(pair.old, rewordings) * pair.likeness
    # The "one" of "one simple dashboard" is no figure.
    has_figure = any(it.kind not in ("url", "number") or pair.old[it.start].isdigit() for it in find_values(pair.old))
    is_label = (is_caption or len(stems_of(words(pair.old))) < _LEAST_TERMS) and not has_figure
    if is_label or is_question(pair.old) or corpus.still_says(pair.old, _STILL_SAID):
        return 0
    return 1 + 2 * has_figure + is_negated(pair.old) + (pair.old[-1] in ".。") / 2


@lru_cache(maxsize=16)
def _captions(title: str, text: str) -> set[str]:
    return {sentence for it in (title, *map("".join, _CAPTION().findall(text))) for sentence in sentences_of(it)}


def _drops_name_or_denial(old: str, parts: Sequence[Pair]) -> bool:
    """A sentence that is written anew has no one place where it changed, but can be seen to lack these."""
    new = " ".join(part.new for part in parts[:4])
    is_dropped = names_in(old).keys() - terms_in(new) and not names_in(parts[0].new).keys() - terms_in(old)
    return len(terms_in(old)) > 2 and (bool(is_dropped) or (is_negated(old) and not is_negated(new)))


def _weight_of_change(change: Change) -> float:
    is_swap = bool(change.old and change.new)
    return {"figure": 4 if is_swap else 2, "negation": 3, "name": 2 if is_swap else 1}[change.kind]


def _stale_pages(pair: Pair, corpus: CorpusDiff) -> list[StalePage]:
    """The sentences that still say what a pair changed. A wrong note costs more than a missing one."""
    if not pair.changes or pair.likeness < RELATED or _NO_SUBJECT().match(pair.old):
        return []
    near = {(it.id, text): it for it, text in corpus.said_near(pair.old, _LOOKED_THROUGH) if text != pair.new}
    alike = {key: document for key, document in near.items() if _has_same_subject(pair.old, key[1])}
    stale = {key: it for key, it in alike.items() if any(_still_says(key[1], pair, change) for change in pair.changes)}
    # Where these words stand with yet another figure, they are a template that each page fills in.
    others = (text for _, text in alike.keys() - stale.keys() if _is_twin(pair.old, text) and changes(pair.new, text))
    # A bare number that many sentences have is a name, as in "404 pages".
    is_amount = any(it.kind == "figure" and it.new and not it.old.isdigit() for it in pair.changes)
    unlike = [text for _, text in stale if not (is_amount or _is_twin(pair.old, text))]
    if any(others) or len(unlike) > _MOST_LOOKALIKES:
        return []
    return [StalePage(it.id, it.file, corpus.line_of(it, text), text) for (_, text), it in stale.items()]


def _stale_answers(pair: Pair, document: Document, live: Sequence[tuple[CaseResult, str]]) -> Iterator[StalePage]:
    """The app's answers that still say what a pair changed. That blocks nothing, as its index may be built later."""
    if not pair.changes or pair.likeness < RELATED:
        return
    for row, answer in live:
        changed = [change for change in pair.changes if change.old in answer]
        if changed and (row.retrieved is None or document.id in row.retrieved):
            subject = terms_but_figures(pair.old)
            least = max(len(subject) / 2, 2)
            alike = (it for it in sentences_of(answer) if len(subject & terms_in(f"{row.question} {it}")) >= least)
            if said := next((it for it in alike if any(_still_says(it, pair, change) for change in changed)), None):
                yield StalePage(row.id, row.file or "", row.line or 0, said, row.question or "")


def _has_same_subject(one: str, other: str) -> bool:
    if len(terms_in(one) & terms_in(other)) < 2 or _CODE().search(other) or _NO_SUBJECT().match(other):
        return False
    if one.startswith("|") and other.startswith("|") and one.split("|")[1] != other.split("|")[1]:
        return False  # a table's row is about its first cell
    ours, theirs = terms_but_figures(one), terms_but_figures(other)
    shared = len(ours & theirs)
    # One sentence with a word or two exchanged, or with another name, is about another plan or product.
    is_sibling = 0 < len(ours - theirs) <= 2 and 0 < len(theirs - ours) <= 2
    is_renamed = names_in(one).keys() - theirs and names_in(other).keys() - ours
    return shared >= 2 and 2 * shared >= min(len(ours), len(theirs)) and not (is_sibling or is_renamed)


def _still_says(sentence: str, pair: Pair, change: Change) -> bool:
    if change.kind != "figure":
        is_as_was = min(pair.likeness, likeness(pair.old, sentence)) >= NEAR_COPY and not changes(pair.old, sentence)
        return is_as_was and change.old in sentence and change.kind in {it.kind for it in changes(sentence, pair.new)}
    said = _figures(sentence)
    old, new = _figures(pair.old, change.old_span), _figures(pair.new, change.new_span)
    return bool(old and old <= said and said.isdisjoint(new))


def _figures(sentence: str, within: Span = (0, sys.maxsize)) -> set[object]:
    """What it states, each bare number with the thing that it counts."""
    found: set[object] = set()
    for value in (it for it in find_values(sentence) if within[0] <= it.start < within[1]):
        following = words(sentence[value.end : value.end + 40])[:1]
        if value.kind != "number":
            found.add(value.readings[0])
        elif sentence[value.start].isdigit() and not _NAMED().search(sentence, 0, value.start) and terms_of(following):
            found.add((value.readings[0], *terms_of(following)))
    return found


def _is_twin(one: str, other: str) -> bool:
    ours, theirs = terms_but_figures(one), terms_but_figures(other)
    return len(ours) > 1 and ours == theirs


def stale_notes(corpus: CorpusDiff) -> list[str]:
    """For `update`, which prints no report."""
    pages = (page for it in corpus.placed for page in _stale_pages(it.pair, corpus))
    notes = (f"Note: {quote(f'{it.file}:{it.line}')} still says {quote(it.text, 160)}" for it in pages)
    return list(islice(notes, _MOST_NOTES))


def conflicts(corpus: CorpusDiff) -> list[str]:
    """Notes on the new sentences that another page contradicts, in the same words but for a figure."""
    notes = (_conflict(pair.new, now, corpus) for pair, _, now in corpus.placed if pair.kind == "added" and now)
    return list(islice(filter(None, notes), _MOST_NOTES))


def _conflict(new: str, home: Document, corpus: CorpusDiff) -> str | None:
    if _CODE().search(new) or _NO_SUBJECT().match(new) or not _figures(new):
        return None
    twins = [(it, text) for it, text in corpus.said_near(new) if it is not home and _is_twin(new, text)]
    # Where the corpus has several figures for these words, they do not name one thing.
    found = changes(new, twins[0][1]) if len(twins) == 1 else ()
    if {change.kind for change in found} != {"figure"}:
        return None
    ours, theirs = (quote(f"{it.file}:{corpus.line_of(it, text)}") for it, text in ((home, new), twins[0]))
    return f"{ours} newly gives {quote(found[0].old)}, but {theirs} says {quote(twins[0][1], 160)} Which is right?"
