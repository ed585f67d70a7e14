"""The report's view of a result, and the way back from a saved report to results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from msgspec import structs

from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer
from ragguard.core.drift import DRIFT
from ragguard.core.report import CaseResult, Report, SampleView
from ragguard.core.results import (
    KEPT_ANSWER_LENGTH,
    LOST_CHECK,
    PASSED,
    UNKNOWN_CASE,
    Cause,
    Evidence,
    Reason,
    Result,
    Run,
    Sample,
    Score,
    Tally,
)
from ragguard.core.rows import Case, history_of, split_history
from ragguard.core.rules import with_remedy
from ragguard.core.settings import Suite, Target
from ragguard.core.wording import one_line, quote
from ragguard.gate.changes import CaseDiff, lost_checks, slip
from ragguard.gate.diff import WORSE, SuiteDiff
from ragguard.gate.noise import guards

_NOT_COMPARED = CaseDiff()
# Format 1 gives these checks fields of their own. Any other is in `scores`.
_FIRST_CHECKS = frozenset(("expectations", "retrieval", "answer", "grounding", "faithfulness", "label"))
_OF_AN_ATTEMPT = [name for name in SampleView.__struct_fields__ if name in (*CaseResult.__struct_fields__, "answer")]


def rows_of(run: Run, compared: SuiteDiff, causes: Mapping[str, Cause]) -> list[CaseResult]:
    diffs = compared.cases
    results = list(map(run.results.__getitem__, diffs))
    rows = list(map(row_of, results, diffs.values(), map(causes.get, diffs)))
    if run.suite.cases or not run.suite.traces:  # a trace has one sample
        scored = (it for it in results if it.sampled and it.sample.status in ("pass", "fail"))
        rounds = min((len(result.samples) for result in scored), default=1)
        for row, result, diff in zip(rows, results, diffs.values(), strict=True):
            if len(result.samples) > (0 if result.sampled else 1):
                _add_samples(row, result, diff, rounds, compared.budget)
    titles = {it.id: it.title for side in (compared.before, run) if side for it in side.documents or () if it.title}
    for row in filter(attrgetter("faults"), rows):
        if titles and "missing-document" in row.faults and row.expect:
            row.reasons = tuple(_titled(reason, row.expect.expected or (), titles) for reason in row.reasons)
    return rows


def scored_rows(scorer: Scorer, cases: Sequence[Case], cut: Cut) -> list[CaseResult]:
    """The rows that a report would have for `cases`, with nothing to compare them with."""
    return [row_of(Result(case, (sample,))) for case, sample in zip(cases, scorer.score(cases, cut), strict=True)]


def row_of(result: Result, diff: CaseDiff = _NOT_COMPARED, cause: Cause | None = None) -> CaseResult:
    """A day of traces passes through here, so each group of fields is set only where it has something to say."""
    case, sample = result.case, result.sample if diff.shown is None else result.samples[diff.shown]
    scores = sample.scores
    met = scores.get("expectations", PASSED)
    row = CaseResult(
        id=case.id or result.id,
        status=sample.status,
        reasons=tuple(map(with_remedy, sample.reasons)) if sample.reasons else (),
        question=case.question or None,
        file=case.file or None,
        line=case.line if case.file else None,
        expect=case.expect,
        retrieved=sample.retrieved,
        found_in=met.found_in,
        outcome=met.outcome,
        ranking=met.ranking,
        checks=tuple(scores),
        faults=sample.faults,
        packed=sample.packed,
        change=diff.change,
    )
    if case.topic or case.draft or case.quarantine or case.pinned or case.label is not None:
        row.topic, row.label, row.pinned = case.topic, case.label, case.pinned
        row.draft, row.quarantine = case.draft, case.quarantine
    if sample.seconds is not None or sample.tokens or case.history or case.turn or case.vars:
        row.seconds, row.tokens, row.first_token = sample.seconds, sample.tokens, sample.first_token
        row.history, row.vars = sample.history or history_of(case), case.vars
        row.conversation, row.turn = case.conversation, case.turn
    if grounding := scores.get("grounding"):
        row.grounded, row.cites = grounding.passed, grounding.cites
    if faithfulness := scores.get("faithfulness"):
        row.faithful, row.faithfulness = faithfulness.passed, faithfulness.value
    if not _FIRST_CHECKS.issuperset(scores):
        row.scores = {name: score for name, score in scores.items() if name not in _FIRST_CHECKS}
    record = diff.recorded
    if record and record.reason and diff.change in ("same", "accepted"):
        row.accepted_because = record.reason
    if diff.before:
        if diff.change != "same" or diff.renamed_from or diff.unrecorded or DRIFT in scores:
            _add_change(row, sample, diff, diff.before, cause)
        # The first test spares most rows the work of making a record.
        was = diff.before.recorded
        if met.ranking and met.ranking.mrr and not (was and was.found == 1 and met.ranking.mrr * was.rank > 0.999):
            is_steady = diff.change == "same" and len(result.samples) == 1 and not result.sampled
            row.slipped = slip(diff.before.record, result.record) if is_steady else None
    return row


def _add_change(row: CaseResult, sample: Sample, diff: CaseDiff, before: Result, cause: Cause | None) -> None:
    row.unrecorded, row.cause = diff.unrecorded, cause
    if diff.change in WORSE and (lost := lost_checks(before.record, sample)):
        row.reasons += (with_remedy(Reason(LOST_CHECK, f"it is no longer checked for: {', '.join(lost)}")),)
    differs = diff.change not in ("same", "inherited") or sample.scores.get(DRIFT, PASSED).follows
    if not (differs or diff.renamed_from):
        return
    old = before.sample
    evidence, in_full = old.evidence, diff.change != "same"
    row.before = SampleView(
        status=old.status,
        outcome=old.outcome,
        retrieved=old.retrieved if before.samples else None,
        document=None if before.samples else before.record.document,
        answer=evidence.answer and one_line(evidence.answer, KEPT_ANSWER_LENGTH),
        grounded=old.passed("grounding"),
        faithful=old.passed("faithfulness"),
        renamed_from=diff.renamed_from,
        documents=evidence.documents if in_full else (),
        statements=(in_full and evidence.statements) or (),
    )


def _add_samples(row: CaseResult, result: Result, diff: CaseDiff, rounds: int, budget: float) -> None:
    now, counts = _tally(result.samples), diff.counts
    before = Tally(counts.asked, counts.passed) if counts else None
    if before is None and diff.before and len(diff.before.samples) > 1:
        before = _tally(diff.before.samples)
    row.samples, row.samples_before = now, before
    row.unsteady = bool(counts and counts.passed and not guards(counts, budget))
    if now.asked > 1:
        each = (row_of(Result(UNKNOWN_CASE, (sample,))) for sample in result.samples)
        row.attempts = tuple(SampleView(**{name: getattr(it, name) for name in _OF_AN_ATTEMPT}) for it in each)
    if result.sampled:
        # Under confirmed, failing in several ways is no news; passing only sometimes is.
        first_pass = now.passed and before and not before.passed
        slips = now.passed < now.asked and (now.passed or (before and before.passed))
        row.flaky = bool(slips or first_pass) and row.change in ("same", "new", None)
        row.rounds = min(rounds, now.asked)
    else:
        row.flaky = len({(it.status, it.outcome, it.faults) for it in result.samples}) > 1


def _tally(samples: Sequence[Sample]) -> Tally:
    return Tally(len(samples), sum(sample.status == "pass" for sample in samples))


def _titled(reason: Reason, wanted: Iterable[str], titles: Mapping[str, str]) -> Reason:
    """Names a document that was missed by its title too."""
    message = reason.message
    for name in (name for name in wanted if name in titles and reason.rule == "missing-document"):
        message = message.replace(quote(name), f"{quote(titles[name], 90)} ({quote(name)})", 1)
    return structs.replace(reason, message=message)


def runs_of(report: Report) -> dict[str, Run]:
    """The suites that ran."""
    return {
        name: Run(
            Suite(name, target=Target(suite.target), gate=suite.gate, baseline=suite.baseline, redact=suite.redact),
            None,
            {row.id: _result_of(row, suite.target == "traces") for row in suite.cases},
        )
        for name, suite in report.suites.items()
        if not suite.skipped
    }


def _result_of(row: CaseResult, is_trace: bool) -> Result:
    history, earlier = split_history(row.history, row.turn)
    given = {name: value for name in Case.__struct_fields__ if (value := getattr(row, name, None)) is not None}
    case = Case(**{"question": "", **given, "history": history, "earlier": earlier})
    samples = [_sample_of(attempt, row) for attempt in row.attempts or [row]]
    own = (row.status, row.outcome, row.faults, row.answer) if row.attempts else None
    at = next((at for at, it in enumerate(row.attempts) if (it.status, it.outcome, it.faults, it.answer) == own), 0)
    samples[at] = structs.replace(samples[at], packed=row.packed)
    return Result(case, tuple(samples), typical=at, sampled=row.rounds is not None, is_trace=is_trace)


def _sample_of(view: CaseResult | SampleView, row: CaseResult) -> Sample:
    met = Score(view.outcome == "hit", outcome=view.outcome, found_in=view.found_in, ranking=view.ranking)
    known = {
        "expectations": met,
        "grounding": Score(bool(view.grounded), cites=row.cites),
        "faithfulness": Score(bool(view.faithful), view.faithfulness),
        **(view.scores or {}),
    }
    return Sample(
        status=view.status,
        scores={check: known.get(check, PASSED) for check in view.checks},
        reasons=tuple(reason for reason in view.reasons if reason.rule != LOST_CHECK),
        faults=view.faults,
        retrieved=view.retrieved,
        seconds=view.seconds,
        packed=b"" if view is row or view.answer is None else Evidence(view.answer).pack(),
        tokens=view.tokens,
        first_token=view.first_token,
        history=row.history,
    )
