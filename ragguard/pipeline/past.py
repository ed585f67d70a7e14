"""The suites as they stood at the base commit. No app and no model runs on that commit's say-so."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from ragguard.checks.scoring import unscored
from ragguard.compare.snapshot import Snapshot
from ragguard.compare.suites import as_recorded
from ragguard.core.baseline import Baseline, Entry
from ragguard.core.errors import InputError, Problem, errors_in
from ragguard.core.report import GateChange
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, quote
from ragguard.pipeline.base import Base
from ragguard.pipeline.inputs import load_suite, name_rows
from ragguard.pipeline.scoring import Run, score_suite
from ragguard.store.baseline_file import read_conflicted_baseline
from ragguard.system.tree import WorkingTree


def past_suites(base: Base, current: Manifest, selected: Collection[str], notes: list[str]) -> list[Snapshot]:
    """The base's version of each selected suite, and each suite that has since gone, as it may have been renamed."""
    assert base.manifest
    recorded = _baseline(base, base.manifest.baseline, notes).suites
    suites = dict(base.manifest.suites)
    if not base.intact:
        notes.append("The manifest is not valid at the base, so the base's baseline stands in for its faulty suites.")
        suites = {name: Suite(name) for name in recorded} | suites
    return [
        _snapshot(suite, base, recorded.get(name, {}), current.folder, notes)
        for name, suite in suites.items()
        if name in selected or name not in current.suites
    ]


def _baseline(base: Base, name: str, notes: list[str]) -> Baseline:
    try:
        return read_conflicted_baseline(base.tree.path(name), name)[0]
    except InputError:
        notes.append("The base's baseline cannot be read, so only its offline suites are compared with it.")
        return Baseline()


def _snapshot(suite: Suite, base: Base, recorded: dict[str, Entry], folder: Path, notes: list[str]) -> Snapshot:
    problems: list[Problem] = []
    inputs = load_suite(suite, base.tree, problems)
    documents = None if errors_in(problems) or not suite.lines else inputs.documents
    if suite.offline and suite.lines:
        results = score_suite(inputs, Run(folder), problems)
        if not (errors := errors_in(problems)):
            return Snapshot(suite, documents, results, recorded)
        if suite.baseline:
            why = f"{quote(errors[0].file)}: {errors[0].message}"
            notes.append(
                f"Suite {quote(suite.name)} cannot be scored at the base ({why}), so its baseline there is used."
            )
    rows = [unscored(case) for case in (*inputs.cases, *inputs.traces(problems))]
    name_rows(rows, suite, problems)
    results = [as_recorded(recorded[row.id], row) if row.id in recorded and not row.draft else row for row in rows]
    if errors_in(problems) or not suite.lines:
        results += [as_recorded(recorded[key]) for key in sorted(recorded.keys() - {row.id for row in rows})]
    return Snapshot(suite, documents, results, recorded, rescored=False)


def verdict_changes(suite: Suite, base: Base, tree: WorkingTree) -> list[GateChange]:
    """A saved verdict is replayed unasked, so one that a branch adds or alters is a change to the gate."""
    if not suite.faithfulness or suite.faithfulness.judge != "llm":
        return []
    from ragguard.judges.verdict_cache import read_verdicts

    name = suite.faithfulness.cache
    try:
        before = read_verdicts(base.tree.path(name), name) if base.tree.is_file(name) else {}
    except InputError:
        before = {}
    after = read_verdicts(tree.path(name), name) if tree.is_file(name) else {}
    added = len(after.keys() - before.keys())
    altered = sum(before[key] != after[key] for key in after.keys() & before.keys())
    if not added and not altered:
        return []
    return [
        GateChange(
            "verdicts", suite.name, name, counted(len(before), "verdict"), f"{added:,} added, {altered:,} altered"
        )
    ]
