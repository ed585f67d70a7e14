"""Checks that a saved report fits, joins those of a run's shards, and compares two, as of two prompts or two models."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from msgspec import structs

from ragguard.core.errors import Problem, bad_input, raise_errors
from ragguard.core.report import CaseResult, Ceiling, Floor, Report, SuiteReport, joined_edits
from ragguard.core.results import Run
from ragguard.core.settings import Gate, Manifest
from ragguard.core.versions import SCORING
from ragguard.core.wording import quote
from ragguard.gate.accepted import worse_together
from ragguard.gate.diff import Diff
from ragguard.gate.inputs import inputs_digest
from ragguard.gate.rows import runs_of
from ragguard.gate.verdict import absences, concluded, suite_report, verdict_of
from ragguard.manifest import valid_part
from ragguard.system.git import repository_at
from ragguard.system.tree import on_disk

_MUST_AGREE = {
    "manifest": "another manifest",
    "covers.suites": "other suites",
    "covers.digest": "other input files",
    "covers.baseline_digest": "another baseline",
    "covers.commit": "another commit",
    "head": "another commit",
    "base": "another base commit",
    "scoring": "another release of ragguard",
}


def merge_reports(shards: Sequence[tuple[str, Report]]) -> Report:
    """`shards` pairs each report with its file's name. Raises InputError unless they make one whole run."""
    raise_errors(_mismatches(shards))
    reports = sorted((report for _, report in shards), key=lambda report: report.covers.shard or (1, 1))
    first = reports[0]
    suites = {name: _merge_suite([report.suites[name] for report in reports]) for name in first.suites}
    merged = structs.replace(
        first,
        verdict=verdict_of(suites.values()),
        covers=structs.replace(first.covers, shard=None, commit=None),
        gate_changes=list(dict.fromkeys(change for report in reports for change in report.gate_changes)),
        notes=list(dict.fromkeys(note for report in reports for note in report.notes)),
        suites=suites,
    )
    raise_errors(p for name, suite in merged.suites.items() for p in absences(name, suite, first.manifest, 0))
    return merged


def refuse_outdated(name: str, shard: Report, pull_head: str | None) -> None:
    """Shards that agree with each other may all be left over from an earlier state of this checkout."""
    repository = repository_at(Path.cwd())
    path = (repository.root if repository else Path.cwd()) / on_disk(shard.manifest)
    again = "run the shards again"
    commits = [(shard.head, pull_head)]
    if repository and (os.path.isfile(path) or repository.commit(shard.covers.commit or "")):  # noqa: PTH113
        commits.append((shard.covers.commit, repository.commit("HEAD")))
    for scored, current in commits:
        if scored and current and scored != current:
            raise bad_input(name, 0, f"comes from commit {quote(scored[:7])}, but this is {current[:7]}", again)
    # A clean checkout of their commit may still lack generated files, so it is not held to their digest.
    clean = repository and shard.covers.commit and not repository.text("status", "--porcelain", "--untracked-files=no")
    if not clean and (manifest := valid_part(path)).suites and not _is_made_from(shard, manifest):
        raise bad_input(name, 0, "was made from other files than these", again)


def verified(name: str, report: Report, manifest: Manifest) -> Report:
    """Raises InputError unless `accept` may take its results for today's."""
    if report.covers.shard:
        raise bad_input(name, 0, "is one shard's report", "give the report that ragguard merge writes")
    if report.scoring != SCORING:
        raise bad_input(name, 0, "was scored by another release of ragguard", "run check again")
    same_suites = report.suites and report.suites.keys() == manifest.suites.keys() & report.covers.suites
    if not (same_suites and _is_made_from(report, manifest)):
        remedy = "check out the commit that it came from (merge the base branch if need be), or run check again"
        raise bad_input(name, 0, "was made from other files than these", remedy)
    return report


def _is_made_from(report: Report, manifest: Manifest) -> bool:
    suites = (suite for name, suite in manifest.suites.items() if name in report.covers.suites)
    return inputs_digest(manifest, suites) == report.covers.digest


def _mismatches(shards: Sequence[tuple[str, Report]]) -> Iterator[Problem]:
    first_name, first = shards[0]
    count = (first.covers.shard or (1, 1))[1]
    seen: dict[int, str] = {}
    again = "run every shard on the same commit, with the same options"
    for name, report in shards:
        index, total = report.covers.shard or (1, 1)
        differences = [what for key, what in _MUST_AGREE.items() if attrgetter(key)(report) != attrgetter(key)(first)]
        if _ran(report) != _ran(first) or not report.suites:
            differences.append("other suites")
        if differences:
            yield Problem(name, 0, f"comes from {differences[0]} than {quote(first_name)}", again)
        elif total != count or not 1 <= index <= count:
            yield Problem(name, 0, f"is shard {index}/{total}, but {quote(first_name)} is one of {count}", again)
        elif index in seen:
            yield Problem(name, 0, f"is shard {index}/{total}, as is {quote(seen[index])}", "give each shard once")
        seen[index] = name
    if missing := next((index for index in range(1, count + 1) if index not in seen), None):
        remedy = f"give the reports of all {count} shards"
        yield Problem("", 0, f"shard {missing}/{count} is missing", remedy)


def _ran(report: Report) -> dict[str, bool]:
    return {name: suite.skipped is None for name, suite in report.suites.items()}


def _merge_suite(parts: Sequence[SuiteReport]) -> SuiteReport:
    if parts[0].skipped:
        return parts[0]
    cases = sorted((case for part in parts for case in part.cases), key=lambda case: (case.file or "", case.line or 0))
    calls = [part.calls for part in parts if part.calls is not None]
    suite = structs.replace(
        parts[0],
        reasons=worse_together([change for part in parts for change in part.answer_changes]),
        answer_changes=[],
        calls=sum(calls) if calls else None,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        edits=joined_edits(part.edits for part in parts),
        # An edit that an answer followed is listed, and only that answer's shard leaves it uncounted.
        other_edits=min((part.other_edits for part in parts), key=lambda counts: sum(counts.values())),
        cases=cases,
    )
    sides: dict[str, Sequence[Floor | Ceiling]] = {"min": suite.floors, "max": suite.ceilings}
    return concluded(suite, {f"gate.{side}.{it.metric}": it.line for side, bounds in sides.items() for it in bounds})


def compare_reports(old: Report, new: Report, old_name: str, new_name: str) -> Report:
    """`new`, with its changes from `old` in place of those that it was saved with."""
    from ragguard.gate.causes import find_cause  # which `accept` is spared loading

    before, after = _comparable(old), _comparable(new)
    found = Diff({name: run for name, run in before.items() if name in after or name not in new.suites}, after)
    has_common = any(case.before for suite in found.suites.values() for case in suite.cases.values())
    if not has_common and new.verdict != "error":
        remedy = "compare two runs of the same cases"
        raise bad_input(new_name, 0, f"has no scored case in common with {quote(old_name)}", remedy)
    suites = dict(new.suites)
    for name, run in after.items():
        compared = found.suites[name]
        causes = {key: find_cause(old_result, run.results[key], run.suite) for key, old_result in compared.worsened()}
        report = suite_report(run, compared, causes)
        cases = [_final(case, new.suites[name]) for case in report.cases]
        known = {reason.rule for reason in old.suites[name].reasons} if name in old.suites else ()
        reasons = [reason for reason in new.suites[name].reasons if reason.rule not in known]
        suites[name] = structs.replace(report, target=new.suites[name].target, reasons=reasons, cases=cases)
    notes = ["The two reports were scored by different releases of ragguard, which may explain some changes."]
    return structs.replace(
        new,
        verdict=verdict_of(suites.values()),
        base=None,
        other_report=old_name,
        gate_changes=[*found.gone, *(change for suite in found.suites.values() for change in suite.gate_changes)],
        notes=notes if old.scoring != new.scoring else [],
        suites=suites,
    )


def _final(case: CaseResult, saved: SuiteReport) -> CaseResult:
    """No app can be asked again here, so under `confirmed` a case blocks alone only if it failed again and again."""
    never = case.samples and not case.samples.passed and case.samples.asked > 1
    confirmed = saved.gate.fail_on == "confirmed" and case.change == "regressed" and (never or not case.samples)
    return structs.replace(case, unrecorded=False, blocks=case.blocks or bool(confirmed and not case.quarantine))


def _comparable(report: Report) -> dict[str, Run]:
    """Only the change counts here: floors, ceilings and the baseline were each report's own affair."""
    runs = {}
    for name, run in runs_of(report).items():
        gate = Gate(fail_on="any" if run.suite.gate.fail_on == "any" else "significant")
        results = {key: structs.replace(result, sampled=False) for key, result in run.results.items()}
        runs[name] = Run(structs.replace(run.suite, baseline=True, gate=gate), None, results)
    return runs
