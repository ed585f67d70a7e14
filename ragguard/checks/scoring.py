"""Runs every check on a batch of replies, and gives a sample for each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, compress, repeat
from operator import not_
from sys import intern

from msgspec import structs

from ragguard.checks.check import Check, Context, Trace
from ragguard.checks.documents import CorpusIds, Cut, apply_cut, as_read, dropped, excerpts, with_texts
from ragguard.checks.drift import Citation, Drift
from ragguard.checks.expectations import Expected, measure_ranking, missed_document
from ragguard.checks.faithfulness import Faithfulness
from ragguard.checks.forbidden import Forbidden
from ragguard.checks.grounding import Grounding
from ragguard.checks.own import Own
from ragguard.checks.presence import Answer, Retrieval
from ragguard.checks.similarity import Similarity
from ragguard.core import limits
from ragguard.core.ids import derive_id
from ragguard.core.metrics import COSTS, COUNTS, RANKING_RATES, SHARED_RATES
from ragguard.core.results import PASSED, UNSCORED, Evidence, Ranking, Reason, Sample, Score, Status
from ragguard.core.rows import Case, Document, Expectations, Message, Reply
from ragguard.core.rules import fault_of, stored
from ragguard.core.settings import Suite
from ragguard.core.wording import quote
from ragguard.core.words import letters_and_digits
from ragguard.system.privacy import Privacy
from ragguard.text.languages import reading_as
from ragguard.text.markup import read_answer, without_links, without_reasoning
from ragguard.text.refusals import is_pure_refusal

TESTED_BY_LABELS = ("answer", "grounding", "faithfulness")


class Label(Check, frozen=True):
    """Holds the checks of an answer to people's verdict on it. With a label, only disagreeing counts as failing."""

    key = "label"

    def score_one(self, trace: Trace, context: Context) -> Score | None:
        tested = {name: trace.scores[name].passed for name in TESTED_BY_LABELS if name in trace.scores}
        if trace.case.label is None or tested in ({}, {"answer": True}):
            return None
        if trace.case.label == all(tested.values()):
            return PASSED
        said = "grounded, but the checks flag it" if trace.case.label else "ungrounded, but the checks pass it"
        return Score(False, reasons=(Reason("label-mismatch", f"labelled {said}"),))


# In the order in which they run.
CHECKS: list[type[Check]] = [
    Expected,
    Forbidden,
    Retrieval,
    Answer,
    Grounding,
    Faithfulness,
    Label,
    Similarity,
    Citation,
    Drift,
]
SECTIONS = {check.key: check for check in CHECKS if check.__struct_fields__}  # those with a key in the manifest
RATES = SHARED_RATES | {check.key: check.metric for check in CHECKS if check.metric} | RANKING_RATES
METRICS = (*RATES, *COSTS, *COUNTS)

_LOOSE_BYTES = 10 * limits.MIB  # of evidence; only past this is compressing it worth the time


def checks_of(suite: Suite) -> list[Check]:
    """The user's own come before those that ask how all the others went."""
    built_in = [check for kind in CHECKS if (check := kind.of(suite))]
    return sorted([*built_in, *map(Own, suite.checks)], key=lambda check: isinstance(check, Citation | Drift))


class Scorer:
    """Scores one suite's replies. The checks see the real text, and the samples hold only what may be stored."""

    def __init__(self, suite: Suite, documents: Sequence[Document], tools: Context | None = None) -> None:
        self.suite, self.privacy = suite, Privacy(documents, marked=True)
        self.context = structs.replace(tools or Context(), suite=suite, documents=documents, kept={})
        self.corpus = {document.id: document.content for document in documents}
        self.ids = CorpusIds(documents, searched=bool(suite.cases and suite.target.searches))
        self.checks = checks_of(suite)
        self._reads_all = bool(suite.checks or suite.forbidden)
        self.loose_bytes = _LOOSE_BYTES  # how much more evidence may stay uncompressed
        self.all_evidence = True  # else a reply that passes keeps only its answer
        self.is_slow = any(check.needs for check in self.checks)

    def only(self, *names: str, suite: Suite | None = None) -> Scorer:
        """A scorer with just these checks, and perhaps other settings."""
        other = Scorer(suite or self.suite, (), self.context)
        other.corpus, other.checks = self.corpus, [check for check in other.checks if check.name in names]
        other.ids, other.privacy = self.ids, self.privacy
        return other

    def score(self, cases: Sequence[Case], cut: Cut, *, recorded: bool = False) -> list[Sample]:
        """A sample for each case. One with no reply is skipped."""
        if self._reads_all:
            return self.score_in_full(cases, cut, recorded)
        quick = list(map(bare_sample, cases, repeat(cut)))
        names = set(chain.from_iterable(sample.retrieved or () for sample in quick if sample))
        if self.privacy.name(joined := " ".join(names)) != joined:
            return self.score_in_full(cases, cut, recorded)
        names.update(*(case.expect.expected or () for case in cases if case.expect))
        if not self.ids.are_own(names):
            quick = [it if it and self.ids.matched(row) is row else None for row, it in zip(cases, quick, strict=True)]
        others = iter(self.score_in_full(list(compress(cases, map(not_, quick))), cut, recorded))
        return [sample or next(others) for sample in quick]

    def score_in_full(self, cases: Sequence[Case], cut: Cut, recorded: bool = False) -> list[Sample]:
        with reading_as(self.suite.spoken):
            traces = [self._trace(case, cut, recorded) for case in cases if _was_answered(case)]
            for check in self.checks if traces else ():
                for trace, score in zip(traces, check.score(traces, self.context), strict=True):
                    if score:
                        trace.scores[check.name] = score
        scored = map(self._sample, traces)
        return [next(scored) if _was_answered(case) else self.privacy.clean(_without_reply(case)) for case in cases]

    def _followed(self, case: Case) -> Case:
        """An id that a program picked goes with its entry's question. The guard on content says if that is a loss."""
        wanted = case.expect.expected if case.expect and self.suite.gate.lost_content == "fail" else None
        if not (case.expect and wanted and self.corpus) or not self.corpus.keys().isdisjoint(wanted):
            return case
        is_picked = case.pinned or derive_id(case.question) in wanted
        return structs.replace(case, expect=structs.replace(case.expect, expected=None)) if is_picked else case

    def _trace(self, case: Case, cut: Cut, recorded: bool) -> Trace:
        case = self._followed(self.ids.matched(case))
        reply = case.reply or Reply()
        answer, retrieved = reply.answer and without_reasoning(reply.answer).strip(), reply.retrieved
        reads = answer is not None or self._reads_all or _reads_text(case.expect)
        if retrieved and reads:
            retrieved = with_texts(retrieved, self.corpus)
        counted, ids = (None, ()) if retrieved is None else apply_cut(retrieved, cut)
        written = Trace(case, answer, False, retrieved, counted, ids, cut.top_k, {})
        if retrieved and reads:
            is_whole, retrieved = counted is retrieved, as_read(retrieved)
            counted = retrieved if is_whole else as_read(counted or ())
        answer = answer and read_answer(answer)
        refusals = Grounding.of(self.suite).refusals
        refused = bool(answer and is_pure_refusal(without_links(answer), refusals, case.question))
        return Trace(case, answer, refused, retrieved, counted, ids, cut.top_k, {}, written, recorded)

    def _sample(self, trace: Trace) -> Sample:
        scores, reply = trace.scores, trace.case.reply or Reply()
        if errors := [score for score in scores.values() if score.error]:
            return Sample(status="error", scores={}, reasons=self.privacy.clean(errors[0].reasons))
        excused = TESTED_BY_LABELS if "label" in scores else ()
        failed = [score for name, score in scores.items() if not score.passed and name not in excused]
        sample = Sample(
            status="skipped",  # until it has been masked, which could alter any text
            scores={name: _slim(score) for name, score in scores.items()},
            reasons=tuple(dict.fromkeys(reason for score in scores.values() for reason in score.reasons)) or (),
            faults=tuple(fault for score in failed for fault in score.faults or map(fault_of, score.reasons)),
            retrieved=None if trace.retrieved is None else trace.ids,
            seconds=reply.seconds,
            tokens=reply.tokens,
            first_token=reply.first_token,
            history=tuple(Message(it.role, without_reasoning(it.content)) for it in reply.history) or (),
        )
        evidence = _evidence(trace, self.all_evidence)
        # Built-in search returns only the team's own text, which is content.
        is_own = self.suite.target.searches and not (trace.recorded or reply.history)
        if not is_own and self.privacy.holds_any((sample, evidence, trace.answer)):
            privacy = self.privacy.also(trace.case.expect)
            sample, evidence = _masked(sample, trace.answer or "", privacy), privacy.clean(evidence)
        packed = evidence.pack(tightly=self.loose_bytes <= 0) if evidence else b""
        self.loose_bytes -= len(packed)
        faults = tuple(sorted({stored(fault, redact=self.suite.redact) for fault in sample.faults}))
        status: Status = "fail" if failed else "pass" if scores else "skipped"
        return structs.replace(sample, status=status, faults=faults, packed=packed)


def _masked(sample: Sample, answer: str, privacy: Privacy) -> Sample:
    """A rule may name one group of a card's digits, or spell it anew, so its subject is held to the whole detail."""
    details = privacy.details(answer)

    def hidden(rule: str, subject: str) -> str:
        masks = (mask for detail, mask in details.items() if _is_part(subject, detail))
        return subject if rule == "forbidden-text" else next(masks, subject)

    def reason(it: Reason) -> Reason:
        if not it.subject or (mask := hidden(it.rule, it.subject)) == it.subject:
            return it
        return structs.replace(it, message=it.message.replace(quote(it.subject), quote(mask)), subject=mask)

    parts = (fault.partition(":") for fault in sample.faults)
    faults = tuple(rule + colon + hidden(rule, subject) for rule, colon, subject in parts) or ()
    reasons = tuple(dict.fromkeys(map(reason, sample.reasons))) or ()
    return structs.replace(privacy.clean(structs.replace(sample, reasons=reasons, faults=())), faults=faults)


def _is_part(subject: str, detail: str) -> bool:
    part, whole = letters_and_digits(subject), letters_and_digits(detail)
    digits = "".join(filter(str.isdecimal, part)).lstrip("0")
    return (len(part) > 2 and (part in whole or whole in part)) or (len(digits) > 2 and digits in whole)


def _slim(score: Score) -> Score:
    """The sample keeps the bulky parts once, beside its scores."""
    is_bulky = score.reasons or score.statements
    return structs.replace(score, reasons=(), faults=(), statements=None) if is_bulky else score


def _evidence(trace: Trace, in_full: bool) -> Evidence | None:
    judged, reference = (trace.scores.get(name, PASSED).statements for name in ("faithfulness", "expectations"))
    failed = not all(score.passed for score in trace.scores.values())
    trace = trace.written or trace
    first = next(iter(trace.retrieved or ()), None)
    if trace.answer is None and not reference and not (first and (first.text is not None or first.score is not None)):
        return None
    if trace.answer and not (failed or in_full):
        return Evidence(trace.answer)
    unsupported = (it.text for it in (*(judged or ()), *(reference or ())) if not it.supported)
    doubted = next(unsupported, f"{trace.case.question} {trace.answer or ''}") if failed else ""
    shown = excerpts(trace.counted or (), trace.case.expect, doubted, answer=trace.answer or "")
    return Evidence(trace.answer, judged, reference, shown, dropped(trace.retrieved or (), trace.ids))


def _reads_text(expect: Expectations | None) -> bool:
    return expect is None or expect != Expectations(expected=expect.expected, unanswerable=expect.unanswerable)


def _was_answered(case: Case) -> bool:
    return case.reply is not None and case.reply.error is None and not case.draft


def _without_reply(case: Case) -> Sample:
    error = case.reply.error if case.reply and not case.draft else None
    return UNSCORED if error is None else Sample(status="error", scores={}, reasons=(Reason("app-error", error),))


def bare_sample(case: Case, cut: Cut) -> Sample | None:
    """A short cut for the bulk of a large ranking file: bare ids, for a case that expects only documents."""
    reply, expect = case.reply, case.expect
    if not (reply and expect and (grades := expect.expected) and (documents := reply.retrieved)):
        return None
    if case.draft or reply != Reply(documents) or expect != Expectations((), grades):
        return None
    ids = tuple([intern(found.id) for found in documents if found.text is None and found.score is None])
    if len(set(ids)) != len(documents):
        return None
    ids = ids[: cut.top_k]
    ranking = measure_ranking(ids, grades, cut.top_k)
    if ranking.mrr:
        return Sample(status="pass", scores=_scores(ranking, ids[round(1 / ranking.mrr) - 1]), retrieved=ids)
    reasons, faults = (missed_document(expect),), ("missing-document",)
    return Sample(status="fail", scores=_scores(ranking, None), reasons=reasons, faults=faults, retrieved=ids)


@lru_cache(maxsize=16384)  # so that rows which fare alike share their scores
def _scores(ranking: Ranking, found_in: str | None) -> dict[str, Score]:
    met = Score(bool(found_in), outcome="hit" if found_in else "wrong", found_in=found_in, ranking=ranking)
    return {"expectations": met, "retrieval": PASSED}
