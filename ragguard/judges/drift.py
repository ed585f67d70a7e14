"""The drift judges, which find the claims that an answer has changed since it was accepted."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ragguard.checks.drift import Drift
from ragguard.checks.drift_rules import Answer
from ragguard.checks.grounding import Grounding
from ragguard.core.judging import ChangedClaim, ChangedClaims, Claim, DriftJudge, NoVerdict, Revision
from ragguard.core.rows import Retrieved
from ragguard.core.settings import Suite
from ragguard.core.words import lazy, words
from ragguard.text.changes import Change, Sentence, replacements, states
from ragguard.text.compare import Sentences, agree, conflicts, likeness
from ragguard.text.figures import moved, without_figures
from ragguard.text.negation import SUPPOSITIONS, Clause, affirms, clauses_of, is_negated
from ragguard.text.refusals import has_refusal
from ragguard.text.sentences import sentences_of
from ragguard.text.terms import terms_in
from ragguard.text.values import Key, Value, find_values, offered_by, offers_of, stated_values

if TYPE_CHECKING:
    from ragguard.judges.nli import Entailment, Model

MOST_SENTENCES = 1000
_TOO_LONG = NoVerdict(f"drift compares answers of up to {MOST_SENTENCES:,} sentences, and this has more")
_FEW = 2  # sentences. An answer of no more is read closely, and one with more new ones was written anew
_TWIN = 0.95  # the likeness of one sentence with itself reversed, which nothing less alike can excuse
_COPY = 0.85  # the likeness from which two sentences of a long answer surely speak of one thing
_AS_CLOSE = 0.15  # an accepted sentence that agrees, and is hardly less alike, outweighs one that does not
_NEAR_COPY, _LIKE, _RELATED = 0.7, 0.5, 0.3  # lesser likenesses
_LIKELY = 0.5
_MOST_WITNESSES = 20
_WHEN = lazy(r"(?i)\b(?:when|date|day|year|deadline|long)\b")


def open_drift_judge(suite: Suite, folder: Path) -> DriftJudge:
    model = None
    if (drift := Drift.of(suite)) and drift.judge == "nli":
        from ragguard.judges.nli import load_model

        model = load_model(suite, folder, "drift")
    return partial(changed_claims, model=model, suite=suite)


def changed_claims(
    revisions: Sequence[Revision], model: Model | None = None, suite: Suite | None = None
) -> list[ChangedClaims]:
    """Where the words show a change, that is surer than a small model, which reads only the other answers."""
    read = [_Revised(revision, suite or Suite("")) for revision in revisions]
    found = [_TOO_LONG if it.is_too_long else tuple(it.by_words()) for it in read]
    for at, claim in _by_model({at: read[at] for at, it in enumerate(found) if it == ()}, model) if model else ():
        found[at] = (*found[at], claim)  # type: ignore[misc]
    return found


class _Revised:
    def __init__(self, revision: Revision, suite: Suite) -> None:
        self.revision, self._is_grounded = revision, Grounding.of(suite).rules != "none" and bool(revision.documents)
        self.new, *self.olds = (
            Answer(text, revision.question, Grounding.of(suite).refusals) for text in (revision.new, *revision.old)
        )
        self.is_too_long = max(len(it.sentences) for it in (self.new, *self.olds)) > MOST_SENTENCES

    @cached_property
    def accepted(self) -> Sentences:
        return Sentences(text for old in self.olds for text in old.substance)

    @cached_property
    def sources(self) -> Sentences:
        return Sentences(text for it in self.revision.documents for text in sentences_of(it.text or ""))

    @cached_property
    def fresh(self) -> list[str]:
        return [text for text in self.new.substance if text not in self.accepted.texts]

    @property
    def is_brief(self) -> bool:
        return all(len(it.body) <= _FEW for it in (self.new, self.olds[0]))

    @property
    def _may_deny(self) -> bool:
        """An answer to "What is not covered?" may open with either side, as may one that was never sure."""
        return is_negated(self.revision.question) or all(it.hedges for it in self.olds)

    def claim(self, new: str, old: str | None) -> ChangedClaim:
        return ChangedClaim(new, old, self.sources.agreeing(new) is not None)

    def by_words(self) -> list[ChangedClaim]:
        found = [self.claim(new, old) for new in self.fresh if (old := self._contradicted(new))]
        of_figures = (self._other_figure, self._moved_figure, self._lost_figure, self._invented)
        for rule in (self._other_verdict, self._new_denial, *of_figures):
            found = found or list(rule())
        return found

    def _contradicted(self, new: str) -> str | None:
        """The accepted sentence that `new` rules out."""
        near = self.accepted.near(new)
        if near and self._is_swapped(near[0].text, new):
            return near[0].text
        is_twin = bool(near) and near[0].likeness >= _TWIN
        near = [it for it in near if it.likeness >= (_TWIN if is_twin else near[0].likeness - _AS_CLOSE)]
        opposed = [(it, found) for it in near if (found := conflicts(it.text, new))]
        if not opposed or any(agree(it.text, new) for it in near):
            return None
        (old, closeness), found = opposed[0]
        # "Post to Spain costs $9" may join "Post to Italy costs $5".
        if (kept := self._own.agreeing(old)) and kept.text != new and kept.likeness > closeness - _AS_CLOSE:
            return None
        kinds = {change.kind for change in found}
        # One word is much of a short sentence, so its likeness does not show that nothing else changed.
        is_copy = closeness >= _COPY or ("negation" in kinds and len(set(words(old)) ^ set(words(new))) <= 2)
        if is_twin and "negation" in kinds:
            return old
        is_open = (kinds == {"negation"} and self._may_deny) or (kinds == {"figure"} and self._regroups(old, new))
        if is_open and not is_copy:
            return None
        is_point, is_backed = new == self.new.point, self.sources.agreeing(new)
        # Two true statements, of which the app now picks the other.
        if (is_backed and self.sources.agreeing(old)) or not (is_copy or self.is_brief or self._is_unsourced(found)):
            is_changed = self.is_brief and is_point and "figure" in kinds
        elif is_backed:  # the documents changed, or else the accepted answer put them in its own words
            is_changed = self.is_brief or (is_point and "figure" in kinds) or (is_copy and not self._stands(old))
        else:
            is_refuted = "figure" in kinds and bool(self.sources.near(new))
            is_changed = self.is_brief or is_copy or is_refuted or (is_point and "name" not in kinds)
        return old if is_changed else None

    def _is_swapped(self, old: str, new: str) -> bool:
        """Whether `new` is `old` word for word, but for one name or figure that no like sentence has."""
        if len(replacements(old, new)) != 1 or old in self.new.substance:
            return False
        others = (it.text for side in (self.accepted, self.sources) for it in side.near(new, _RELATED, _MOST_WITNESSES))
        known = terms_in("\n".join(others))
        return any(it.kind != "negation" and not terms_in(it.new) <= known for it in conflicts(old, new))

    def _regroups(self, old: str, new: str) -> bool:
        """Whether a long answer gathers more of the sources' figures in a sentence, so none has a clear rival.

        Any answer may sort its own figures into other sentences, each with words that it had before.
        """
        figures = _figures(new, set())
        is_more = len(figures) > len(_figures(old, set()))
        if is_more and not self.is_brief and all(it.is_among(self._offered) for it in figures):
            return True
        olds = [Sentence(it.text) for it in self.accepted.near(new, _RELATED, _MOST_WITNESSES)]
        return states(Sentence(self.new.text), Sentence(old).values) and all(
            any(figure.terms and figure.terms <= it.stems and states(it, [figure.value]) for it in olds)
            for figure in Sentence(new).figures
        )

    def _is_unsourced(self, found: Sequence[Change]) -> bool:
        """Whether some change is more than one of the sources' figures in the place of another."""
        values = (value for it in found for value in find_values(f"{it.old} | {it.new}") if not value.is_free)
        return any(it.kind != "figure" for it in found) or not all(it.is_among(self._offered) for it in values)

    def _stands(self, old: str) -> bool:
        return any(not conflicts(it.text, old) for it in self.sources.near(old))

    @cached_property
    def _own(self) -> Sentences:
        return Sentences(self.new.substance)

    def _other_verdict(self) -> Iterator[ChangedClaim]:
        """A yes for a no, in that word or by repeating the question, whatever follows."""
        new = self.new
        sides = [(new.stance(it), it.stance(new), it) for it in self.olds]
        opposed = [old for now, was, old in sides if {now, was} == {True, False}]
        opposed = [old for old in opposed if old.verdict is not None or not old.hedges]
        if opposed and not new.hedges and not any(now is was is not None for now, was, _ in sides):
            yield self.claim(*(" ".join(dict.fromkeys((it.lead, it.point))) for it in (new, opposed[0])))

    def _new_denial(self) -> Iterator[ChangedClaim]:
        """The answer opens by denying what the accepted ones or the sources affirm, and what none of them denies."""
        point = self.new.point
        denials = [it for it in clauses_of(point) if it.negated and it.denies and SUPPOSITIONS.isdisjoint(it.words)]
        if not denials or self.new.verdict or has_refusal(point) or point not in self.fresh or self._may_deny:
            return
        olds, sources = (side.near(point, _RELATED, most=_MOST_WITNESSES) for side in (self.accepted, self.sources))
        if olds and any(it.denies for it in clauses_of(olds[0].text)):
            return
        known = (self.revision.question, *(it.text for it in (*olds, *sources)))
        denied = {term for text in known for clause in clauses_of(text) for term in _denied(clause)}
        like = [it.text for it in (*olds, *sources) if it.likeness >= (_RELATED if self.is_brief else _LIKE)]
        context = point if self.is_brief else ""
        if any(affirms(text, it, context) for it in denials if denied.isdisjoint(_denied(it)) for text in like):
            yield self.claim(point, olds[0].text if olds else self.olds[0].point)

    def _other_figure(self) -> Iterator[ChangedClaim]:
        """However an answer is reworded: a figure that every accepted one gave is gone, and another is in its place."""
        asked, *given = offered_by(self.revision.question), *(offers_of(it.values) for it in self.olds)
        known, kept = asked.union(*given), asked | offers_of(self.new.values)
        for new, value in ((text, value) for text in self.fresh for value in _figures(text, known)):
            for old in self._replaced_by(new):
                gone = (it for it in _figures(old, kept) if it.kind == value.kind and all(map(it.is_among, given)))
                if any(self._is_telling(it, value) for it in gone) and not self._regroups(old, new):
                    yield self.claim(new, old)
                    return

    def _moved_figure(self) -> Iterator[ChangedClaim]:
        """One thing has another's figure, beside every accepted answer, though no sentence need be like an old one."""
        now, *before = (
            [figure for text in it.substance for figure in Sentence(text).figures] for it in (self.new, *self.olds)
        )
        moves = [next(moved(figures, now), None) for figures in before]
        if moves[0] and all(moves):
            old, new = moves[0]
            yield self.claim(new.sentence, old.sentence)

    def _replaced_by(self, new: str) -> list[str]:
        """The accepted sentences whose place `new` may have taken. An opening takes that of an opening."""
        if self.is_brief:
            return self.olds[0].substance
        like = [it.text for it in self.accepted.near(new, _RELATED if self._offered else _LIKE)]
        return [*like, self.olds[0].point] if new == self.new.point else like

    def _is_telling(self, old: Value, new: Value) -> bool:
        """Where the sources have both, the app only picked the other. Where they have neither, it gave an example."""
        backed = old.is_among(self._offered) + new.is_among(self._offered)
        return backed == 1 or (not backed and (self.is_brief or not self._offered))

    @cached_property
    def _offered(self) -> set[Key]:
        return offered_by("\n".join(it.text or "" for it in self.revision.documents))

    def _lost_figure(self) -> Iterator[ChangedClaim]:
        """The figure in a brief answer is its point. A date is only background, unless the question asks for one."""
        asked, wants_a_date = offered_by(self.revision.question), _WHEN().search(self.revision.question)
        figures = (_figures(it.point, asked) if len(it.body) <= _FEW else [] for it in self.olds)
        had_one = all(any(wants_a_date or it.kind != "date" for it in each) for each in figures)
        if had_one and self.new.point and not self.new.values:
            yield self.claim(self.new.point, self.olds[0].point)

    def _invented(self) -> Iterator[ChangedClaim]:
        """A figure that is new to an answer which is otherwise the same. With sources, grounding looks for those."""
        is_kept = any(len(it.body) <= _FEW and set(it.body) <= set(self.new.substance) for it in self.olds)
        if self._is_grounded or not is_kept:
            return
        known = offers_of(value for it in self.olds for value in it.values) | offered_by(self.revision.question)
        yield from (ChangedClaim(new, None, False) for new in self.fresh if _figures(new, known | self._offered))


def _denied(clause: Clause) -> list[str]:
    return (clause.negated or [])[:2]


def _figures(sentence: str, known: set[Key]) -> list[Value]:
    """Its amounts, times and dates beyond the `known` ones. A bare number may only count the answer's own points."""
    values = (value for value in stated_values(sentence) if value.kind != "number" and not value.is_address)
    return [value for value in values if not value.is_free and not value.is_among(known)]


class _Edit:
    """A statement that the accepted answers lack, beside the one of theirs whose place it took."""

    def __init__(self, new: str, gone: Sentences, revised: _Revised) -> None:
        near = gone.near(new, _RELATED)
        self.new, self.revised = new, revised
        self.old = near[0].text if near else gone.texts[0] if len(gone.texts) == 1 else None
        self.is_near_copy = bool(near) and near[0].likeness >= _NEAR_COPY
        # A model also finds contradictions between sentences on different subjects.
        self.is_same_subject = self.is_near_copy or likeness(new, self.old or "") >= _LIKE

    def premise(self, documents: Sequence[Retrieved], *, wide: bool) -> str | None:
        from ragguard.judges.lexical.conflicts import value_conflict
        from ragguard.judges.lexical.reading import Conflict, read_statements
        from ragguard.judges.nli import evidence, passage

        context, [reading] = read_statements(Claim("", self.new, documents), [self.new])
        is_possible = context.texts and value_conflict(reading, context) is not Conflict.CERTAIN
        return (passage if wide else evidence)(reading, context) if is_possible else None

    def old_answers(self) -> str | None:
        """A near copy is held to its own statement alone. Any other may join or split several."""
        documents = [Retrieved("", text) for text in self.revised.revision.old]
        return None if self.is_near_copy else self.premise(documents, wide=True)


def _edits(revised: _Revised) -> list[_Edit]:
    said = dict.fromkeys(revised.new.statements)
    old = dict.fromkeys(text for it in revised.olds for text in it.statements)
    gone = Sentences(text for text in old if text not in said)
    edits = [_Edit(text, gone, revised) for text in said if text not in old]
    edits = [it for it in edits if not (it.old and _only_respells(it.old, it.new))]
    return edits if len(edits) <= _FEW else [edit for edit in edits if edit.is_near_copy]


def _only_respells(old: str, new: str) -> bool:
    """Whether they differ in no word but those of equal values. A model takes "two weeks" for another time."""
    return words(without_figures(old)) == words(without_figures(new)) and not conflicts(old, new)


def _by_model(revised: dict[int, _Revised], model: Model) -> Iterator[tuple[int, ChangedClaim]]:
    """Each statement is read beside the old one, the old answers and the sources, until one of them settles it."""
    owners = {edit: at for at, it in revised.items() for edit in _edits(it)}

    def read(edits: Iterable[_Edit], premise: Callable[[_Edit], str | None]) -> dict[_Edit, Entailment]:
        pairs = {edit: (text, edit.new) for edit in edits if (text := premise(edit))}
        return dict(zip(pairs, model(list(pairs.values())), strict=True))

    def unfollowed(edits: Iterable[_Edit], scores: dict[_Edit, Entailment]) -> list[_Edit]:
        return [it for it in edits if it not in scores or scores[it].entailed <= _LIKELY]

    beside_old = read(owners, lambda edit: edit.old)
    opposed = [edit for edit, it in beside_old.items() if it.contradicted > _LIKELY and edit.is_same_subject]
    new = unfollowed((edit for edit in owners if edit not in opposed), beside_old)
    unbacked = [*opposed, *unfollowed(new, read(new, _Edit.old_answers))]
    for wide in (False, True):
        scores = read(unbacked, lambda edit, wide=wide: edit.premise(edit.revised.revision.documents, wide=wide))  # type: ignore[misc]
        unbacked = unfollowed(unbacked, scores)
    for edit, at in owners.items():
        if edit in opposed or edit in unbacked:
            yield at, ChangedClaim(edit.new, edit.old, edit not in unbacked)
