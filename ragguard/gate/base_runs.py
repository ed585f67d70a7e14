"""The suites as they stood at an earlier commit. Nothing that needs an app or a model runs on that commit's say-so."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from msgspec import structs

from ragguard.checks.faithfulness import judging
from ragguard.core.errors import InputError, Problem, RagguardError, errors_in
from ragguard.core.report import GateChange
from ragguard.core.results import Result, Run
from ragguard.core.settings import Suite
from ragguard.core.wording import counted, quote
from ragguard.gate.accepted import AcceptedAnswers
from ragguard.gate.changes import change_from, setting_changes
from ragguard.gate.inputs import Options, files_digest, files_of, load_rows
from ragguard.gate.sampling import run_suite
from ragguard.gate.snapshot import Snapshot, Snapshots
from ragguard.judges.verdict_cache import read_verdicts
from ragguard.load import read_documents, source_pattern
from ragguard.system.git import CommitFiles, CommitTree, repository_at
from ragguard.system.tree import Tree, WorkingTree, as_text, lfs_pointer, on_disk, repository_root


def base_runs(base: Snapshot, now: Mapping[str, Run], partial: bool, notes: list[str]) -> dict[str, Run]:
    """The base's version of each suite in `now`, and whatever else there its cases may have come from."""
    suites = base.manifest.suites
    if base.baseline.is_unreadable:
        notes.append("The base's baseline cannot be read, so only its offline suites are compared with it.")
    if not base.project.is_valid:
        notes.append("The manifest is not valid at the base, so the base's baseline is used for its faulty suites.")
        suites = {name: Suite(name) for name in base.baseline.suites} | suites
    runs = {}
    for name, suite in suites.items():
        if name in now or name not in base.today.manifest.suites:
            runs[name] = _run_at_base(suite, base, None if partial else now.get(name), notes)
        elif suite.baseline and (moved := _moved_out(suite, base, now)):
            whole = _run_at_base(suite, base, None, notes)
            results = {key: result for key, result in whole.results.items() if result.case.question in moved}
            runs[name] = structs.replace(whole, results=results, only_moved_cases=True)
    return runs


def _run_at_base(suite: Suite, base: Snapshot, today: Run | None, notes: list[str]) -> Run:
    recorded = base.baseline.run(suite.name)
    if not suite.lines:
        return recorded
    if not (suite.cases or suite.traces):
        return Run(suite, None, {})
    problems: list[Problem] = []
    gap = next(_gaps(suite, base), None)
    if not gap and not suite.needs and not suite.confirms:  # a recording's few samples cannot stand for a baseline
        options = Options(accepted=AcceptedAnswers(base).by_suite if suite.drifts else {})
        untouched = today if today and today.suite == suite and _is_untouched(suite, base) else None
        run = untouched or run_suite(base.load(suite, problems), base.today.tree.folder, options, problems)
        if errors := errors_in(problems):
            gap = f"{quote(errors[0].file)}: {errors[0].message}"
        elif not (gap := _never_committed(run, recorded, base)):
            return structs.replace(run, records=recorded.records)
    if gap and suite.baseline and not suite.needs:
        notes.append(f"Suite {quote(suite.name)} cannot be scored at the base ({gap}), so its baseline there is used.")
    inputs = base.load(suite, problems)
    documents = None if errors_in(problems) else inputs.documents
    results = {}
    for case in chain(inputs.cases, inputs.traces(problems)):
        case.reply, line = None, recorded.results.get(case.id)
        results[case.id] = structs.replace(line, case=case) if line and not case.draft else Result(case)
    unread = dict(recorded.results) if gap or errors_in(problems) else {}
    return Run(suite, documents, unread | results, recorded.records)


def _is_untouched(suite: Suite, base: Snapshot) -> bool:
    """Whether scoring it at the base would only repeat today's work, which under drift rests on the answers too."""
    digests = (files_digest(files_of(suite.file_sources, tree), tree) for tree in (base.tree, base.today.tree))
    return not suite.drifts and len(set(digests)) == 1


def _moved_out(old: Suite, base: Snapshot, now: Mapping[str, Run]) -> set[str]:
    """The questions that left a suite which is not running, for one that is. Else one job a suite could miss them."""
    arrived = {it.case.question for run in now.values() for it in run.results.values()} & _questions(old, base.tree)
    return arrived and arrived - _questions(base.today.manifest.suites[old.name], base.today.tree)


def _questions(suite: Suite, tree: Tree) -> set[str]:
    inputs = load_rows(suite, tree)
    return {row.question for row in chain(inputs.cases, inputs.traces([]))}


def manifest_changes(base: Snapshot, selected: list[Suite], now: Mapping[str, Run]) -> Iterator[GateChange]:
    """The changes to the gate that no run shows."""
    if base.manifest.baseline != (baseline := base.today.manifest.baseline):
        yield GateChange("setting", "", "baseline", quote(base.manifest.baseline), quote(baseline))
    for suite in selected:
        # Else a branch could slip a suite past an offline run, unseen, by making it a live one.
        if suite.name not in now and suite.name in base.manifest.suites:
            yield from setting_changes(base.manifest.suites[suite.name], suite)
        for name in judging(suite).files:
            yield from _verdict_changes(suite.name, name, base.tree, base.today.tree)


def _verdict_changes(suite: str, name: str, then: Tree, tree: Tree) -> Iterator[GateChange]:
    """A saved verdict is replayed unasked, so one that a branch adds or alters is a change to the gate."""
    try:
        before = read_verdicts(then.path(name), name) if then.is_file(name) else {}
    except InputError:
        before = {}
    after = read_verdicts(tree.path(name), name) if tree.is_file(name) else {}
    added = len(after.keys() - before.keys())
    altered = sum(before[key] != after[key] for key in after.keys() & before.keys())
    if added or altered:
        had = counted(len(before), "verdict")
        yield GateChange("verdicts", suite, name, had, f"{added:,} added, {altered:,} altered")


def _gaps(suite: Suite, base: Snapshot) -> Iterator[str]:
    """Each part of the suite's input that the commit does not hold as it was. Its cases would fail there for that."""
    files, sources = base.tree.files, suite.file_sources
    checkout = WorkingTree(base.clone.root / on_disk(base.tree.folder))
    for name in (name for source in sources for name in base.tree.reach(source_pattern(source, base.tree))):
        path = checkout.path(name)  # a link that is broken there too leads to nothing on either side
        if not base.tree.is_file(name) and (path.exists() or not path.is_symlink()):
            yield f"{quote(name)} is a submodule or link whose content is not in that commit"
    held = {base.tree.real(name): name for name in files_of(sources, base.tree)}
    pointers = {path for path, name in held.items() if lfs_pointer(base.tree.path(name))}
    for real in sorted(pointers | (base.clone.filtered(held) - files.from_lfs)):
        yield f"{quote(held[real])} is stored through Git LFS or another filter"
    tracked = cache(_tracked_files)
    # A generated page is in no commit, yet was there when the base was checked.
    for name in (name for name in files_of(sources, checkout) if not base.tree.is_file(name)):
        path = checkout.path(name).resolve()
        root = repository_root(path.parent)
        if not root or as_text(path.relative_to(root).as_posix()) not in tracked(root):
            yield f"{quote(name)} is not tracked by git"


def _tracked_files(root: Path) -> set[str]:
    repository = repository_at(root)
    return set(repository.names("ls-files", "-z") if repository else ())


def _never_committed(run: Run, recorded: Run, base: Snapshot) -> str | None:
    """Says which document the base's baseline rests on that git never had, as opposed to one that a commit deleted."""
    lines = (it for key, it in recorded.records.items() if key in run.results and run.results[key].sample.faults)
    rested_on = {line.document for line in lines if line.status == "pass" and line.document}
    lost = rested_on - {document.id for document in run.documents} if run.documents else set()
    if lost and (commit := base.history.last_change(base.commit, base.tree.real(base.manifest.baseline))):
        with CommitFiles(base.history, commit) as files:
            lost -= {it.id for it in read_documents(run.suite.corpus, CommitTree(files, base.tree.folder), [])}
    return f"its baseline rests on {quote(min(lost))}, which is not in that commit" if lost else None


def committed_run(
    snapshots: Snapshots, name: str, olds: Sequence[Result], questions: frozenset[str]
) -> tuple[Snapshot | None, Run | None]:
    """Without a base, git still shows how the suite was when `olds` were recorded. That explains; it never decides.

    The last commit has it while an edit is in progress. Once that is committed, the one that wrote the baseline has.
    """
    last = _run_at(snapshots.earlier, name, questions)
    if last and not any(_fits(old, last.results.get(old.id)) for old in olds):
        recorded_at = snapshots.last_to_change(snapshots.manifest.baseline)
        if recorded_at is not snapshots.earlier and (run := _run_at(recorded_at, name, questions)):
            return recorded_at, run
    return snapshots.earlier, last


def _run_at(snapshot: Snapshot | None, name: str, questions: frozenset[str]) -> Run | None:
    problems: list[Problem] = []
    try:
        if not (snapshot and (suite := snapshot.manifest.suites.get(name))):
            return None
        inputs = snapshot.load(suite, problems)
        run = Run(suite, inputs.documents, {case.id: Result(case) for case in inputs.cases})
        if not (suite.needs or suite.confirms or errors_in(problems)):
            run = run_suite(inputs, snapshot.today.tree.folder, Options(questions=questions), problems)
    except (RagguardError, OSError):
        return None
    return None if errors_in(problems) else run


def filled_in(old: Result, committed: Run | None) -> Result:
    """A baseline line with its case as that was written, and with its sample if that is the one recorded."""
    if not (committed and (written := committed.results.get(old.id))):
        return old
    samples = written.samples if _fits(old, written) else old.samples
    return structs.replace(old, case=written.case, samples=samples, typical=0)


def _fits(old: Result, written: Result | None) -> bool:
    return bool(written and len(written.samples) == 1 and change_from(old.record, written.sample) == "same")
