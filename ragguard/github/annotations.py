"""Picks the few findings that the runner will show beside the code, most useful first."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from itertools import chain, islice

from ragguard.core.report import Report
from ragguard.core.results import CaseResult
from ragguard.core.wording import quote
from ragguard.github.runner import Annotation

PER_LEVEL = 10  # the runner drops a step's further annotations


def report_annotations(report: Report) -> Iterator[Annotation]:
    yield from islice(chain(_at_case(report, name, case) for name, case in report.blocking), PER_LEVEL)


def in_repository(manifest: str, file: str | None) -> str | None:
    """The path from the repository's root of a file named relative to the manifest, unless it lies outside."""
    if not file:
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(manifest), file))
    return None if path.partition("/")[0] in ("", "..") else path


def _at_case(report: Report, suite: str, case: CaseResult) -> Annotation:
    lines = [quote(case.question)] if case.question else []
    lines += [reason.message for reason in case.reasons]
    title = f"{suite}/{case.id} {case.change or 'fails'}"
    return Annotation("error", title, "\n".join(lines), in_repository(report.manifest, case.file), case.line)
