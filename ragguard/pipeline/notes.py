"""What a reader should know before trusting a suite's figures."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter

from ragguard.core.report import SuiteReport
from ragguard.core.settings import Suite


def suite_notes(suite: Suite, report: SuiteReport) -> Iterator[str]:
    if not suite.baseline and not suite.gate.min:
        yield "It has no baseline and no floor, so nothing can fail it; add gate.min."
    if not suite.baseline and any(case.change == "regressed" for case in report.cases):
        yield "Its baseline is switched off in this branch only, so it is still compared; make that change alone."
    cites = set(map(attrgetter("cites"), report.cases))
    if cites - {None} == {False} and any("no-citation" in (r.rule for r in case.reasons) for case in report.cases):
        yield "No answer cites a source. If your app never does, set grounding: {citations: optional}."
