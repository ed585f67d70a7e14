"""Runs every check that applies to a trace, and gives its result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from ragguard.checks.documents import Cut, apply_cut, dropped, excerpts, name_of, with_texts
from ragguard.checks.expectations import Observed, check_expectations, serves
from ragguard.checks.faults import fault_of
from ragguard.checks.ranking import measure_ranking
from ragguard.core.judging import Claim, Judge, NoVerdict, supported_share
from ragguard.core.results import CaseResult, Evidence, Reason, Statement
from ragguard.core.rows import Case, Document, Expectations, Reply, Retrieved
from ragguard.core.settings import Suite
from ragguard.core.text import contains, fold

Judged = tuple[Statement, ...] | NoVerdict | None


def unscored(case: Case, *reasons: Reason) -> CaseResult:
    """A result that only says which case it is: skipped, or with a reason, an error."""
    return CaseResult(
        case.id,
        "error" if reasons else "skipped",
        reasons,
        case.question,
        case.file,
        case.line,
        case.topic,
        case.expect,
        label=case.label,
        draft=case.draft,
        quarantine=case.quarantine,
    )


class Scorer:
    """Scores one suite's traces. The judge is asked for only once something needs it."""

    def __init__(self, suite: Suite, documents: Sequence[Document], judge: Callable[[], Judge]) -> None:
        self.suite = suite
        self.corpus = {document.id: document.content for document in documents}
        self.judge = judge
        self.threshold = suite.faithfulness.threshold if suite.faithfulness else 1.0

    def score(self, cases: Sequence[Case], cut: Cut) -> list[CaseResult]:
        """A result for each case. One with no reply is skipped."""
        quick = [_hit_by_id(case, cut) for case in cases]
        others = iter(self.score_in_full([case for case, hit in zip(cases, quick, strict=True) if not hit], cut))
        return [hit or next(others) for hit in quick]

    def score_in_full(self, cases: Sequence[Case], cut: Cut) -> list[CaseResult]:
        replies = [self._completed(case) for case in cases]
        answers, references = self._judge_all(cases, replies, cut)
        return [
            self._score(case, reply, cut, answers.get(index), references.get(index)) if reply else _without_reply(case)
            for index, (case, reply) in enumerate(zip(cases, replies, strict=True))
        ]

    def _completed(self, case: Case) -> Reply | None:
        """The case's reply, with texts from the corpus if any check will read them."""
        reply, expect = case.reply, case.expect
        if reply is None or reply.error is not None or case.draft:
            return None
        if reply.answer is None and expect and not _reads_text(expect):
            return reply
        documents = reply.retrieved and with_texts(reply.retrieved, self.corpus)
        return Reply(documents, reply.answer and reply.answer.strip(), None, reply.seconds)

    def _refused(self, answer: str) -> bool:
        return _is_refusal(answer, self.suite.grounding.refusals)

    def _judge_all(
        self, cases: Sequence[Case], replies: Sequence[Reply | None], cut: Cut
    ) -> tuple[dict[int, Judged], dict[int, Judged]]:
        """The verdicts on answers and on references, by position. One call lets a judge work in batches."""
        answers: dict[int, Claim] = {}
        references: dict[int, Claim] = {}
        for index, (case, reply) in enumerate(zip(cases, replies, strict=True)):
            if reply is None:
                continue
            answer = reply.answer if self.suite.faithfulness and _can_ground(case, reply) else None
            if answer and not self._refused(answer):
                answers[index] = Claim(case.question, answer, reply.retrieved or ())
            if case.expect and case.expect.reference:
                references[index] = Claim(case.question, case.expect.reference, _reference_sources(reply, cut))
        claims = [*answers.values(), *references.values()]
        verdicts = iter(self.judge().judge(claims) if claims else ())
        return {index: next(verdicts) for index in answers}, {index: next(verdicts) for index in references}

    def _score(self, case: Case, reply: Reply, cut: Cut, statements: Judged, reference: Judged) -> CaseResult:
        if isinstance(statements, NoVerdict):
            return unscored(case, Reason("judge-error", statements.message))
        if isinstance(reference, NoVerdict):
            return unscored(case, Reason("judge-error", reference.message))
        result = unscored(case)
        result.seconds = reply.seconds
        seen = Observed(None, (), reply.answer, bool(reply.answer and self._refused(reply.answer)))
        if reply.retrieved is not None:
            seen.documents, seen.ids = apply_cut(reply.retrieved, cut)
            result.retrieved = seen.ids
        faults: list[Reason] = []
        if case.expect:
            unsupported = self._unsupported_reference(case.expect.reference or "", reference, reply, cut)
            faults = self._check_expectations(result, case.expect, seen, cut, unsupported)
        result.reasons = tuple(faults)
        if reply.answer is not None and _can_ground(case, reply):
            from ragguard.checks.answers import check_answer

            faults += check_answer(result, reply, statements or (), self.suite)
        if result.checks:
            result.status = "fail" if faults else "pass"
            result.faults = tuple(sorted({fault_of(reason, redact=self.suite.redact) for reason in faults}))
        if reply.answer is not None or reference or _has_detail(reply.retrieved):
            judged = statements or (() if result.faithful else None)
            shown = excerpts(seen.documents or (), case.expect)
            result.packed = Evidence(
                reply.answer, judged, reference, shown, dropped(reply.retrieved or (), seen.ids)
            ).pack()
        return result

    def _check_expectations(
        self, result: CaseResult, expect: Expectations, seen: Observed, cut: Cut, unsupported: Sequence[str]
    ) -> list[Reason]:
        result.outcome, reasons = check_expectations(expect, seen, self.suite.fact_in, unsupported)
        result.checks = _EXPECTATION_CHECKS[seen.documents is not None, bool(seen.answer)]
        if seen.documents is not None:
            result.found_in = next((name_of(found) for found in seen.documents if serves(expect, found)), None)
            if expect.expected and not expect.unanswerable:
                result.ranking = measure_ranking(seen.ids, expect.expected, cut.top_k)
        return reasons

    def _unsupported_reference(
        self, text: str, statements: Sequence[Statement] | None, reply: Reply, cut: Cut
    ) -> list[str]:
        if statements is None:
            return []
        if not statements:  # too short to judge, such as "Yes": look for the words themselves
            found = any(contains(fold(source.text or ""), fold(text)) for source in _reference_sources(reply, cut))
            return [] if found else [text]
        return [] if supported_share(statements) >= self.threshold else [s.text for s in statements if not s.supported]


# By whether the app reports its retrieval, and whether it answered.
_EXPECTATION_CHECKS = {
    (True, True): ("expectations", "retrieval", "answer"),
    (True, False): ("expectations", "retrieval"),
    (False, True): ("expectations", "answer"),
    (False, False): ("expectations",),
}


@lru_cache(maxsize=1024)  # asked once to choose what the judge sees, and once to score
def _is_refusal(answer: str, phrases: tuple[str, ...]) -> bool:
    from ragguard.checks.refusals import is_pure_refusal

    return is_pure_refusal(answer, phrases)


def _hit_by_id(case: Case, cut: Cut) -> CaseResult | None:
    """A short cut for the bulk of a large ranking file: bare ids, among which is the expected one."""
    reply, expect = case.reply, case.expect
    if not (reply and expect and (grades := expect.expected) and (documents := reply.retrieved)):
        return None
    if reply.answer is not None or case.draft or expect.unanswerable or _reads_text(expect):
        return None
    ids = tuple([found.id for found in documents if found.text is None and found.score is None])
    if len(set(ids)) != len(documents):
        return None
    ids = ids[: cut.top_k]
    ranking = measure_ranking(ids, grades, cut.top_k)
    if not ranking.mrr:
        return None
    result = unscored(case)
    result.status, result.outcome, result.checks = "pass", "hit", _EXPECTATION_CHECKS[True, False]
    result.retrieved, result.found_in, result.ranking = ids, ids[round(1 / ranking.mrr) - 1], ranking
    result.seconds = reply.seconds
    return result


def _reads_text(expect: Expectations) -> bool:
    return bool(expect.fact or expect.passage or expect.forbidden or expect.reference)


def _without_reply(case: Case) -> CaseResult:
    error = case.reply.error if case.reply and not case.draft else None
    return unscored(case) if error is None else unscored(case, Reason("app-error", error))


def _can_ground(case: Case, reply: Reply) -> bool:
    """An app that never reports its sources is held to its expectations alone, if the case has any."""
    return reply.retrieved is not None or case.expect is None


def _reference_sources(reply: Reply, cut: Cut) -> Sequence[Retrieved]:
    if reply.retrieved is None:
        return [Retrieved("answer", reply.answer or "")]
    return apply_cut(reply.retrieved, cut)[0]


def _has_detail(documents: Sequence[Retrieved] | None) -> bool:
    return bool(documents and (documents[0].text is not None or documents[0].score is not None))
