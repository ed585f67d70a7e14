"""The report for programs: JSON and JUnit XML, written a case at a time so that a large one needs little memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from msgspec import json, structs

from ragguard.core.report import CaseResult, Report, SuiteReport
from ragguard.core.results import Evidence
from ragguard.core.rules import rule_named
from ragguard.core.wording import loggable_json, one_line
from ragguard.report import case_words, figures
from ragguard.report.findings import SECTIONS, Findings, section_of
from ragguard.report.markup import Markup, opening, tag

_ENCODER = json.Encoder()
# So that a report which uses no later feature keeps its bytes.
_ONLY_IF_SET = ("other_report", "ceilings", "shift", "answer_changes", "calls")
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}  # the attribute that counts each element


def render_json(report: Report) -> Iterator[str]:
    yield _open(structs.replace(report, headline=Findings(report).headline, suites={}))
    for position, (name, suite) in enumerate(report.suites.items()):
        yield f"{',' if position else ''}\n{_text(_ENCODER.encode(name))}:{_open(structs.replace(suite, cases=[]))}"
        for index, case in enumerate(suite.cases):
            yield f"{',' if index else ''}\n{_case_json(case)}"
        yield "]}"
    yield "}}\n"


def _open(struct: Report | SuiteReport) -> str:
    """The JSON of a struct whose last field is an empty collection, left open for that collection's items."""
    fields = {name: value for name, value in structs.asdict(struct).items() if value or name not in _ONLY_IF_SET}
    return _text(_ENCODER.encode(fields)[:-2])


def _case_json(case: CaseResult) -> str:
    if not case.packed:
        return _text(_ENCODER.encode(case))
    own, evidence = _ENCODER.encode(structs.replace(case, packed=b"")), Evidence.as_json(case.packed)
    return _text(own if evidence == b"{}" else own[:-1] + b"," + evidence[1:])


def _text(data: bytes) -> str:
    return loggable_json(data.decode())


def render_junit(report: Report) -> Iterator[str]:
    """What fails here is what fails the gate: a failure that does not block is skipped."""
    unasked = figures.unasked(report)
    wide = {name: list(_suite_wide(report, name, suite)) for name, suite in report.suites.items()}
    marks = {name: [*map(_element, it.cases), *(mark for mark, _ in wide[name])] for name, it in report.suites.items()}
    heading = f"ragguard: {one_line(unasked, 500)}" if unasked else "ragguard"
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield opening("testsuites", name=heading, **_totals(*marks.values())) + "\n"
    for name, suite in report.suites.items():
        seconds = sum(case.seconds or 0 for case in suite.cases)
        yield opening("testsuite", name=name, time=f"{seconds:.3f}", **_totals(marks[name])) + "\n"
        metrics = (tag("property", name=metric, value=value) for metric, value in suite.metrics.items())
        yield tag("properties", tag("property", name="target", value=suite.target), metrics) + "\n"
        yield from (_case(report, name, case) + "\n" for case in suite.cases)
        yield from (test + "\n" for _, test in wide[name])
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _suite_wide(report: Report, name: str, suite: SuiteReport) -> Iterator[tuple[str | None, Markup]]:
    """The tests that are no case, each after the name of the element that marks it."""
    if suite.skipped:
        skipped = _result("skipped", f"not asked, as {suite.skipped}")
        yield "skipped", tag("testcase", skipped, classname=name, name="the whole suite")
    for reason in suite.reasons:
        failure = _result("failure", f"{rule_named(reason.rule).title}: {reason.message}", kind=reason.rule)
        yield "failure", tag("testcase", failure, classname=f"{name}.answers", name=reason.rule)
    # A shard's bounds wait for `merge`, and must not read as passed.
    for bound in (bound for bound in suite.bounds if bound.value is not None or not bound.held):
        kind, place = type(bound).__name__.lower(), {"file": report.manifest, "line": bound.line or None}
        missed = None if bound.held else _result("failure", figures.missed_bound(bound), kind=kind)
        yield missed and "failure", tag("testcase", missed, classname=f"{name}.{kind}s", name=bound.metric, **place)
    for number, edit in enumerate(suite.edits, 1):  # numbered, as GitLab keeps one test of each name
        lines, title = case_words.edit_details(edit), f"{number}. {edit.kind}: {case_words.page_place(edit)}"
        details = "\n".join(lines)
        result = _result("failure", lines[0], details, edit.kind) if edit.blocks else tag("system-out", details)
        place = {"file": case_words.in_repository(report.manifest, edit.file), "line": edit.line or None}
        test = tag("testcase", result, classname=f"{name}.documents", name=title, **place)
        yield "failure" if edit.blocks else None, test


def _element(case: CaseResult) -> str | None:
    """The name of the element that marks the case, or None for a pass."""
    if case.status == "error" and not case.quarantine:
        return "error"
    if case.blocks:
        return "failure"
    return None if case.status == "pass" else "skipped"


def _totals(*marks: list[str | None]) -> dict[str, int]:
    counts = Counter(chain(*marks))
    return {"tests": counts.total(), **{total: counts[element] for element, total in _TOTALS.items()}}


def _case(report: Report, suite: str, case: CaseResult) -> Markup:
    result = None
    if element := _element(case):
        unscored = "A draft" if case.draft else "Nothing to check"
        standing = SECTIONS[key].title if (key := section_of(case, report.suites[suite])) else unscored
        summary = ": ".join([standing, *case_words.why(case)[:1]])
        lines = [f"Listed under: {standing}", *case_words.case_lines(case)]
        kind = None if element == "skipped" else next((reason.rule for reason in case.reasons), case.change)
        result = _result(element, summary, "\n".join(lines).rstrip(), kind)
    place = {"file": case_words.in_repository(report.manifest, case.file), "line": case.line or None}
    return tag("testcase", result, classname=suite, name=case.id, **place, time=f"{case.seconds or 0:.3f}")


def _result(element: str, summary: str, details: str = "", kind: str | None = None) -> Markup:
    # GitLab shows only the element's text, and other tools only its message.
    return tag(element, details or summary, message=one_line(summary, 300), type=kind)
