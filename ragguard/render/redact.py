"""Takes the rows' text out of the suites that ask for it. Ids, places, rules and figures stay."""

from __future__ import annotations

from msgspec import structs

from ragguard.core.report import GateChange, Report, SuiteReport
from ragguard.core.results import CaseResult, Cause, Reason
from ragguard.core.wording import without_quoted


def redacted(report: Report) -> Report:
    names = {name for name, suite in report.suites.items() if suite.redact}
    if not names:
        return report
    return structs.replace(
        report,
        suites={name: _suite(suite) if name in names else suite for name, suite in report.suites.items()},
        gate_changes=[_change(change) if change.suite in names else change for change in report.gate_changes],
        notes=[without_quoted(note) for note in report.notes],
    )


def _suite(suite: SuiteReport) -> SuiteReport:
    return structs.replace(suite, topics={}, cases=[_case(case) for case in suite.cases])


def _case(case: CaseResult) -> CaseResult:
    cause = case.cause
    return structs.replace(
        case,
        question=None,
        topic=None,
        expect=None,
        retrieved=None,
        found_in=None,
        packed=b"",
        quarantine=case.quarantine and "redacted",
        reasons=tuple(Reason(reason.rule, without_quoted(reason.message)) for reason in case.reasons),
        before=case.before
        and structs.replace(case.before, retrieved=None, answer=None, renamed_from=None, documents=(), statements=()),
        cause=cause and Cause(cause.kind, without_quoted(cause.message), cause.file, cause.line),
    )


def _change(change: GateChange) -> GateChange:
    if change.kind == "setting":
        return change
    old, new = (text and without_quoted(text) for text in (change.old, change.new))
    return structs.replace(change, old=old, new=new)
