"""Compares replies with accepted ones, and chooses which to accept."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean

from msgspec import Struct, structs

from ragguard.checks.check import Context, Trace, unmade
from ragguard.checks.documents import as_read
from ragguard.checks.drift_corpus import Corpus
from ragguard.checks.drift_rules import SHOWN, Answer, backed_share, faults, source_terms
from ragguard.checks.grounding import Grounding
from ragguard.core.drift import CITATION, DRIFT, DRIFT_RULES, OUTDATED, Accepted, KeptAnswer, with_score
from ragguard.core.errors import RunError
from ragguard.core.judging import ChangedClaim, ChangedClaims, Claim, NoVerdict, Revision
from ragguard.core.results import PASSED, Reason, Sample, Score
from ragguard.core.rows import Case, Retrieved
from ragguard.core.rules import numbered, rule_of
from ragguard.core.wording import one_line, quote
from ragguard.core.words import common_start, words
from ragguard.system.privacy import MASK, Privacy
from ragguard.text.compare import Sentences
from ragguard.text.languages import reading_as
from ragguard.text.sentences import sentences, sentences_of

CHANGED_CLAIM = "changed-claim"
_BETTER_OUTCOMES = (("wrong", "no_answer"), ("wrong", "hit"), ("no_answer", "hit"))
_MOST_KEPT = 3
_MOST_REASONS = 5
_DETAIL = "detail"  # what both sides say in the place of anything that is masked


class Comparison(Struct, frozen=True, gc=False):
    """A reply and the accepted ones, as the app wrote them."""

    question: str
    new: str
    old: Sequence[str]
    documents: Sequence[Retrieved] = ()
    waived: Collection[str] = ()  # rules
    rests_on: Collection[str] | None = None  # for a case that follows the documents
    read: Sequence[Retrieved] = ()  # the documents as the app gave them, with no text filled in from the corpus


class Comparer:
    def __init__(self, context: Context, *, by_llm: bool = False) -> None:
        self._suite, self._context, self._by_llm = context.suite, context, by_llm
        self._mask = Privacy(marked=True).text  # hides every secret and personal detail, as in a stored answer

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(self._context.documents)

    @cached_property
    def _corpus_terms(self) -> frozenset[str]:
        return source_terms([Retrieved("", document.content) for document in self._context.documents])

    def score(self, batch: Sequence[Trace]) -> Iterator[Score | None]:
        held = [(it, (self._context.accepted or {}).get(it.case.id) if it.answer else None) for it in batch]
        compared = iter(self.compare([_comparison(trace, it) for trace, it in held if it and it.answers]))
        for trace, accepted in held:
            if accepted is None:
                yield None
                continue
            score = next(compared) if accepted.answers else None
            if not score or (accepted.is_guess and not score.passed):
                score = _unheld(accepted, trace)
            # An app that names no sources is measured against the corpus.
            sources = self._corpus_terms if trace.retrieved is None else source_terms(trace.retrieved)
            answer = self._read(trace.answer or "", trace.case.question, trace.retrieved or ())
            yield structs.replace(score, backed=backed_share(answer, sources))

    def _read(self, text: str, question: str, documents: Sequence[Retrieved] = ()) -> Answer:
        return Answer(text, question, Grounding.of(self._suite).refusals, documents)

    def _sides(self, it: Comparison) -> list[Answer]:
        """The new answer, then the accepted ones. Those were stored masked, so their words are read without it."""
        texts = [it.new, *it.old]
        if any(map(MASK().search, it.old)):
            texts = [MASK().sub(_DETAIL, self._mask(text)) for text in texts]
        return [self._read(text, it.question, it.documents) for text in texts]

    def compare(self, comparisons: Sequence[Comparison]) -> list[Score]:
        scores, undecided = [PASSED] * len(comparisons), {}
        for at, it in enumerate(comparisons):
            if outdated := self._outdated(it):
                scores[at] = Score(False, reasons=(outdated,))
            if outdated or it.new in it.old:
                continue
            new, *olds = self._sides(it)
            found = (reason for reason in faults(new, olds, it.documents) if reason.rule not in it.waived)
            if reason := next(found, None):
                scores[at] = self._following(it, reason.rule, new, olds[0]) or Score(False, reasons=(reason,))
            elif CHANGED_CLAIM not in it.waived and (claim := self._changed_detail(it)):
                scores[at] = self._score((claim,), it)
            elif CHANGED_CLAIM not in it.waived and not new.refuses and all(new.text != old.text for old in olds):
                undecided[at] = Revision(tuple(old.seen for old in olds), new.seen, it.documents, it.question)
        for at, claims in zip(undecided, self._claims(list(undecided.values())), strict=True):
            scores[at] = self._score(claims, comparisons[at])
        return scores

    def _outdated(self, it: Comparison) -> Reason | None:
        """The app read an edited sentence, and says what stood there before. One whose index is older cannot know."""
        if not (it.rests_on and it.read) or CHANGED_CLAIM in it.waived:
            return None
        said = self._read(it.new, it.question, it.documents).substance
        for old, new in self._corpus.outdated(it.rests_on, it.question, said, as_read(it.read)):
            accepted = Sentences(text for answer in it.old for text in self._read(answer, it.question).substance)
            if accepted.agreeing(old):
                says, reads = from_first_difference(old, new)
                return Reason(OUTDATED, f"the answer still says {says}, though the app retrieved {reads}", old)
        return None

    def _changed_detail(self, it: Comparison) -> ChangedClaim | None:
        """A detail that every accepted reply of a live app gave, such as a phone number, is no booking's own number."""
        if not (self._suite.target.live and all(map(MASK().search, it.old))):
            return None
        new, *olds = masked = [self._mask(text) for text in (it.new, *it.old)]
        now, *before = (set(MASK().findall(text)) for text in masked)
        for gone in sorted(set.intersection(*before) - now):
            kind = gone.partition(" ")[0]
            if other := min((mark for mark in now.difference(*before) if mark.startswith(f"{kind} ")), default=None):
                says = next(sentence for sentence in sentences(new) if other in sentence)
                said = next(sentence for sentence in sentences(olds[0]) if gone in sentence)
                return ChangedClaim(says, said, None)
        return None

    def _claims(self, revisions: Sequence[Revision]) -> list[ChangedClaims]:
        found = self._context.drift(revisions) if revisions else []
        if not self._by_llm:
            return found
        # The model is asked about one accepted answer after another, until it finds one that is kept.
        doubted = [at for at, claims in enumerate(found) if claims == ()]
        for turn in range(max((len(it.old) for it in revisions), default=0)):
            asked = {at: it for at in doubted if turn < len((it := revisions[at]).old)}
            claims = [Claim(it.question, it.old[turn], [Retrieved("", it.new)], "change") for it in asked.values()]
            for at, verdict in zip(asked, self._context.judged(claims), strict=True):
                if isinstance(verdict, NoVerdict) or verdict[0].supported:
                    doubted.remove(at)
                    found[at] = verdict if isinstance(verdict, NoVerdict) else ()
        return [(_difference(revisions[at]),) if at in doubted else claims for at, claims in enumerate(found)]

    def _score(self, claims: ChangedClaims, it: Comparison) -> Score:
        if isinstance(claims, NoVerdict):
            return unmade("judge-error", claims.message)
        # With nothing to hold it to, an addition counts only where the manifest itself asks for drift.
        can_tell = it.documents or self._context.documents or "drift" in self._suite.lines
        claims = tuple(claim for claim in claims if claim.old or (can_tell and not self._corpus.agreeing(claim.new)))
        if not claims:
            return PASSED
        if it.rests_on and (source := self._corpus.followed(it.rests_on, [(c.old or "", c.new) for c in claims])):
            return Score(True, follows=source)
        has_sources = any(document.text for document in it.documents)
        reasons = tuple(_reason(claim, has_sources) for claim in claims[:_MOST_REASONS])
        return Score(False, reasons=reasons, faults=numbered([CHANGED_CLAIM] * len(claims)))

    def _following(self, it: Comparison, rule: str, new: Answer, old: Answer) -> Score | None:
        """A pass, if an answer is of another kind only because the documents are."""
        source = None
        if it.rests_on is not None and rule == "should-not-answer":
            source = self._corpus.newly_answers(it.rests_on, it.question, new.substance)
        elif it.rests_on and rule == "off-topic":
            source = self._corpus.followed(it.rests_on, [(old.point, new.point)])
        elif it.rests_on and rule == "no-answer":
            is_answered = self._corpus.has_successor(it.rests_on, it.question, old.point)
            source = None if is_answered else self._corpus.followed(it.rests_on, [(old.point, "")])
        return None if source is None else Score(True, follows=source)

    def adopt(self, case: Case, samples: Sequence[Sample]) -> tuple[tuple[Sample, ...], KeptAnswer]:
        """The answers to keep of `samples`, and each sample as it fares against those of the others.

        A kept reply is sure to agree with itself. Leaving it out makes the count a fair guess at a fresh reply's luck.
        """
        said = {at: it.evidence.answer or "" for at, it in enumerate(samples) if DRIFT in it.scores}
        rules = {at: DRIFT_RULES - _told_by_others(samples[at].scores) for at in said}
        sound = [at for at in said if set(map(rule_of, samples[at].faults)) <= rules[at]] or list(said)

        def against(at: int, others: Sequence[int]) -> Comparison:
            # A sample keeps only excerpts of its sources, so the other replies stand in for those.
            rest = [Retrieved("", said[other]) for other in said if other != at and samples[at].retrieved]
            olds = [said[it] for it in others] or [said[at]]
            return Comparison(case.question, said[at], olds, rest, DRIFT_RULES - rules[at])

        def chosen(places: Sequence[int]) -> list[int]:
            return [places[at] for at in varied([said[place] for place in places])]

        agreed = self._sure([against(at, [it for it in sound if it != at]) for at in sound])
        usual = self._usual(case, {at: said[at] for at in sound}, agreed)
        pools = ([it for it in usual if it != at] or [it for it in sound if it != at] for at in said)
        scores = self._sure([against(at, chosen(pool)) for at, pool in zip(said, pools, strict=True)])
        rescored = list(samples)
        for at, score in zip(said, scores, strict=True):
            rescored[at] = with_score(samples[at], DRIFT, score, rules[at])
        first, *others = chosen(usual or sound)
        shares = [share for at in said if (share := samples[at].scores[DRIFT].backed) is not None]
        return tuple(rescored), KeptAnswer(
            suite="",
            id="",
            answer=said[first],
            retrieved=samples[first].retrieved,
            others=tuple([said[at] for at in others]),
            backed=round(fmean(shares), 2) if shares else None,
            rests_on=self._rests_on(case, [said[at] for at in (first, *others)]),
        )

    def _usual(self, case: Case, said: dict[int, str], agreed: Sequence[Score]) -> list[int]:
        """A reply that no other agrees with was a slip, as is a rare refusal. Neither may become the rule."""
        usual = [at for at, score in zip(said, agreed, strict=True) if score.passed]
        with reading_as(self._suite.spoken):
            refusing = [at for at in usual if self._read(said[at], case.question).opens_refusing]
        return [at for at in usual if at not in refusing] if 4 * len(refusing) <= len(said) else usual

    def _rests_on(self, case: Case, answers: Sequence[str]) -> tuple[str, ...]:
        if not (case.pinned and self._context.documents):
            return ()
        with reading_as(self._suite.spoken):
            read = [it for text in answers if not (it := self._read(text, case.question)).refuses]
            return self._corpus.rests_on([text for it in read for text in it.substance], case.question)

    def agree(self, case: Case, new: KeptAnswer, old: KeptAnswer) -> bool:
        return self._sure([Comparison(case.question, new.answer or "", old.answers)])[0].passed

    def _sure(self, comparisons: Sequence[Comparison]) -> list[Score]:
        with reading_as(self._suite.spoken):
            scores = self.compare(comparisons)
        if error := next((score for score in scores if score.error), None):
            raise RunError(f"the replies could not be compared with each other: {error.reasons[0].message}")
        return scores


def _comparison(trace: Trace, accepted: Accepted) -> Comparison:
    waived, outcome = _told_by_others(trace.scores), trace.scores.get("expectations", PASSED).outcome
    # An answer that was accepted as a known failure does not bind one that does better.
    if (accepted.outcome, outcome) in _BETTER_OUTCOMES or "error-message" in accepted.broken:
        waived = DRIFT_RULES
    elif accepted.broken and all(score.passed for score in trace.scores.values()):
        waived |= {CHANGED_CLAIM}
    answer = (trace.written or trace).answer or ""
    rests_on = accepted.kept.rests_on if accepted.kept and trace.case.pinned else None
    read = (trace.case.reply and trace.case.reply.retrieved) or ()
    return Comparison(trace.case.question, answer, accepted.answers, trace.retrieved or (), waived, rests_on, read)


def _unheld(accepted: Accepted, trace: Trace) -> Score:
    """With no answer to go by, a case passes only on the strength of its other checks."""
    if accepted.lost:
        message = "its accepted answer is missing from the answers file"
        remedy = "restore the file from git, or run ragguard accept --reason TEXT"
    elif trace.scores.keys() <= {CITATION} and not accepted.leads_on:
        message, remedy = "it has no accepted answer yet, and nothing else checks it", None
    else:
        return PASSED
    return Score(False, reasons=(Reason("no-accepted-answer", message, remedy=remedy),))


def _told_by_others(scores: Mapping[str, Score]) -> frozenset[str]:
    """The rules that drift shares with other checks, which have the say where they fail."""
    shared = {"expectations": ("no-answer", "should-not-answer"), "answer": ("cut-off",)}
    return frozenset(rule for name, rules in shared.items() if not scores.get(name, PASSED).passed for rule in rules)


def varied(answers: Sequence[str]) -> Iterator[int]:
    """The positions of the most usual answer, and then of each that is least like those so far."""
    said = [set(words(answer)) for answer in answers]
    places = sorted(range(len(said)), key=answers.__getitem__)  # so that the order of asking decides no tie
    taken = sorted(places, key=lambda at: sum(len(said[at] ^ other) for other in said))[:1]
    while places and len(taken) <= _MOST_KEPT:
        yield taken[-1]
        places = [at for at in places if answers[at] != answers[taken[-1]]]
        taken += sorted(places, key=lambda at: -min(len(said[at] ^ said[it]) for it in taken))[:1]


def _difference(revision: Revision) -> ChangedClaim:
    """For a change that a judge found and did not place: the sentences that only one side has."""
    old, new = sentences_of(revision.old[0]), sentences_of(revision.new)
    was, now = (" ".join([it for it in one if it not in other] or one) for one, other in ((old, new), (new, old)))
    return ChangedClaim(now, was, None)


def _reason(claim: ChangedClaim, has_sources: bool) -> Reason:
    if claim.old:
        old, new = from_first_difference(claim.old, claim.new)
        message = f"the answer said {old} and now says {new}"
    else:
        message = f"the answer now says {quote(claim.new, SHOWN)}, which the accepted one did not"
    if has_sources and claim.backed is not None:
        message += "; today's sources back this" if claim.backed else "; today's sources do not back this"
    return Reason(CHANGED_CLAIM, message, claim.new)


def from_first_difference(old: str, new: str) -> tuple[str, str]:
    """Both texts quoted, less as much of their common start as it takes to show where they differ."""
    old, new = (one_line(text, len(text) + 1) for text in (old, new))
    same = common_start(old, new)
    start = old.rfind(" ", 0, same - SHOWN // 3) + 1 if same > SHOWN // 2 and len(old + new) > SHOWN else 0
    lead = "…" if start else ""
    return quote(lead + old[start:], SHOWN), quote(lead + new[start:], SHOWN)
