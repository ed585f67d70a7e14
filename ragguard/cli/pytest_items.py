"""A manifest's cases as pytest tests. What fails here is what fails the gate; a known failure is an expected one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import pytest

from ragguard.cli.console import inert
from ragguard.core.errors import Problem, RagguardError, raise_errors
from ragguard.core.report import CaseResult, SuiteReport
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import printable
from ragguard.gate.inputs import Options, load_suite
from ragguard.gate.run import run_gate
from ragguard.manifest import load_manifest
from ragguard.report import case_words, figures, redacted
from ragguard.system.tree import WorkingTree, own_kind

Outcome = tuple[SuiteReport, dict[str, CaseResult]] | RagguardError


def collector_for(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_manifest = path.name.startswith("ragguard.") or own_kind(path) == "manifest"
    return ManifestFile.from_parent(parent, path=path) if is_manifest else None


class ManifestFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        """Collecting reads the files, and asks no app."""
        problems: list[Problem] = []
        try:
            manifest = load_manifest(self.path)
            for suite in manifest.suites.values():
                inputs = load_suite(suite, WorkingTree(manifest.folder), problems)
                run = cache(partial(_run, manifest, suite))  # once, for the first of its tests
                for case in chain(inputs.cases, inputs.traces(problems)):
                    yield GateItem.from_parent(self, name=f"{suite.name}/{case.id}", run=run, key=case.id)
                if suite.can_fail_as_a_whole:
                    yield GateItem.from_parent(self, name=suite.name, run=run, key=None)
            raise_errors(problems)
        except RagguardError as error:
            raise self.CollectError(inert(printable(str(error)))) from None


def _run(manifest: Manifest, suite: Suite) -> Outcome:
    try:
        report = redacted(run_gate(manifest, Options(suites=[suite.name], digests=False)))
    except RagguardError as error:
        return error.redacted() if suite.redact else error
    return report.suites[suite.name], {case.id: case for _, case in report.results()}


class GateItem(pytest.Item):
    """One case, or with no `key`, what concerns its suite as a whole."""

    def __init__(self, *, run: Callable[[], Outcome], key: str | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._run, self._key = run, key

    def runtest(self) -> None:
        outcome = self._run()
        if isinstance(outcome, RagguardError):
            _fail_if(str(outcome).splitlines())
        elif self._key is None:
            _fail_if(list(_suite_failures(outcome[0])))
        else:
            _judge(outcome[1][self._key])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, printable(self.name)


def _suite_failures(suite: SuiteReport) -> Iterator[str]:
    yield from (figures.missed_bound(bound) for bound in suite.bounds if not bound.held)
    yield from (reason.message for reason in suite.reasons)
    for edit in (edit for edit in suite.edits if edit.blocks):
        yield from (case_words.page_place(edit), *case_words.edit_details(edit))


def _judge(case: CaseResult) -> None:
    if case.blocks or (case.status == "error" and not case.quarantine):
        fixed = ["It is better than the baseline says; run ragguard accept --improved."] if case.unrecorded else []
        _fail_if([*case_words.case_lines(case), *fixed])
    if case.status == "skipped":
        pytest.skip("a draft" if case.draft else "nothing to check")
    if case.status != "pass":
        pytest.xfail(inert("; ".join(case_words.why(case))))


def _fail_if(lines: list[str]) -> None:
    if lines:
        pytest.fail(inert(printable("\n".join(lines))), pytrace=False)
