"""The whole gate: from a manifest to a report."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from operator import attrgetter

from msgspec import structs

from ragguard.checks.grounding import Grounding
from ragguard.core.baseline import Baseline
from ragguard.core.errors import InputError, Problem, errors_in, raise_errors
from ragguard.core.report import GateChange, Report, Scope, SuiteReport
from ragguard.core.results import Result, Run
from ragguard.core.settings import Manifest, Suite
from ragguard.core.versions import REPORT_FORMAT, SCORING
from ragguard.core.wording import counted, quote
from ragguard.gate.accepted import AcceptedAnswers, worse_together
from ragguard.gate.base_runs import base_runs, manifest_changes
from ragguard.gate.changes import is_worse, line_changes
from ragguard.gate.diff import WORSE, Diff, SuiteDiff
from ragguard.gate.edits import with_edits
from ragguard.gate.inputs import (
    Options,
    baseline_digest,
    inputs_digest,
    load_rows,
    load_suite,
    select_suites,
    with_replays_as_live,
)
from ragguard.gate.noise import rounds_for_bounds
from ragguard.gate.rows import row_of
from ragguard.gate.sampling import Sampler
from ragguard.gate.snapshot import Snapshot, Snapshots, is_affected
from ragguard.gate.verdict import absences, suite_report, verdict_of
from ragguard.manifest import orphaned_suites
from ragguard.system.git import repository_at
from ragguard.system.privacy import safe_report
from ragguard.system.store import read_baseline, read_costs
from ragguard.system.tree import WorkingTree, name_in_repository

MOST_WARNINGS = 3


def run_gate(manifest: Manifest, options: Options) -> Report:
    """Score, compare and conclude."""
    with open_gate(manifest, options) as gate:
        return gate.report()


@contextmanager
def open_gate(manifest: Manifest, options: Options, baseline: Baseline | None = None) -> Iterator[GateRun]:
    """Every suite, scored and compared. A `baseline` is used in place of the manifest's own file."""
    problems: list[Problem] = []
    try:
        baseline = baseline or read_baseline(manifest, WorkingTree(manifest.folder))
    except InputError as error:
        baseline, problems = Baseline(), [*error.problems]
    with Snapshots(with_replays_as_live(manifest, baseline), options.base, baseline) as snapshots, ExitStack() as apps:
        yield GateRun(snapshots, options, problems, apps)


class GateRun:
    """One run of the gate. Until its report is made, its apps stay open, so that cases can be asked again."""

    def __init__(self, snapshots: Snapshots, options: Options, problems: list[Problem], apps: ExitStack) -> None:
        self._snapshots, self._options, self._problems, self._apps = snapshots, options, problems, apps
        self._manifest, self._baseline = snapshots.manifest, snapshots.baseline
        self._selected = select_suites(self._manifest, options.suites)
        self._covers = self._scope()
        base = snapshots.base  # which comes first, so that a misspelt ref costs no call
        self._base = base if base and base.project.is_adopted else None
        self._notes = list(base_notes(base, options))
        self._unasked = self._unasked_suites()
        self._running = [suite for suite in self._selected if suite.name not in self._unasked]
        self.answers = AcceptedAnswers(snapshots, self._base)
        self.samplers = self._score()
        self._runs = {name: sampler.run for name, sampler in self.samplers.items()}
        self._before, self._recorded = self._earlier_runs()
        self.confirm()

    def _scope(self) -> Scope:
        manifest, options = self._manifest, self._options
        repository = repository_at(manifest.folder) if options.shard else None
        return Scope(
            suites=tuple(suite.name for suite in self._selected),
            digest=inputs_digest(manifest, self._selected) if options.digests else "",
            baseline_digest=baseline_digest(manifest) if options.digests else "",
            shard=options.shard,
            commit=repository.commit("HEAD") if repository else None,
            whole_manifest=not options.suites,
        )

    def _unasked_suites(self) -> dict[str, str]:
        options, unasked = self._options, dict(self._options.unasked)
        wants_replies = options.first_asks or options.questions or options.on_reply
        for suite in self._selected:
            if suite.depends_on and self._base and not wants_replies and not is_affected(suite, self._base):
                unasked[suite.name] = "this change touches nothing that it depends on"
            elif options.offline and suite.needs:
                unasked[suite.name] = "this run is offline"
        return unasked

    def _score(self) -> dict[str, Sampler]:
        """Raises everything that is wrong with any suite's files at once, before an app is asked anything."""
        options, problems, samplers = structs.replace(self._options, accepted=self.answers.by_suite), self._problems, {}
        loaded = [load_suite(suite, self._snapshots.tree, problems) for suite in self._running]
        for inputs in sorted(loaded, key=lambda it: bool(it.suite.needs)):
            if errors_in(problems):
                inputs.check_traces(problems)
                continue
            sampler = self._apps.enter_context(Sampler(inputs, self._manifest.folder, options, problems))
            samplers[sampler.start().suite.name] = sampler
            if not inputs.suite.confirms:
                sampler.close()
        raise_errors(problems)
        return samplers

    def _earlier_runs(self) -> tuple[dict[str, Run], dict[str, Run] | None]:
        """What today is compared with: the base commit, with the branch's baseline beside it, or else that baseline."""
        baseline, runs = self._baseline, self._runs
        gone = orphaned_suites(self._manifest, baseline.suites)
        compared = (name for name, run in runs.items() if run.suite.baseline or self._base)
        names = [name for name in compared if name in baseline.suites or not gone]
        recorded = {name: baseline.run(name) for name in (*names, *gone)}
        if self._base is None:
            return recorded, None
        others = sorted(baseline.suites.keys() - recorded.keys())
        recorded |= {name: structs.replace(baseline.run(name), only_moved_cases=True) for name in others}
        return base_runs(self._base, runs, self._options.partial, self._notes), recorded

    def confirm(self) -> None:
        """Compare, and under `fail_on: confirmed` ask again until each suspect and each missed floor is settled."""
        options = self._options
        within = options.scores if options.partial else None
        live = {name: it for name, it in self.samplers.items() if it.run.suite.confirms and it.is_live}
        while True:
            self.diff: Diff = Diff(self._before, self._runs, self._recorded, within)
            wanted = {name: _unsettled(it.run, self.diff.suites[name], options) for name, it in live.items()}
            if not any(wanted.values()):
                return
            for name, keys in wanted.items():
                live[name].ask("Confirming", dict.fromkeys(keys, 1))

    def warnings(self) -> Iterator[str]:
        """What a reader had to guess or skip. That can change a verdict, so it cannot wait for `validate`."""
        ignored = {rule for suite in self._running for rule in suite.lint.ignore}
        kept = [warning for warning in dict.fromkeys(self._problems) if warning.rule not in ignored]
        for warning in kept[:MOST_WARNINGS]:
            place = f"{warning.file}:{warning.line}" if warning.line else warning.file
            yield f"{quote(place)}: {warning.message}; {warning.remedy}."
        if len(kept) > MOST_WARNINGS:
            yield f"ragguard validate lists {counted(len(kept) - MOST_WARNINGS, 'more warning')} about these files."

    def report(self) -> Report:
        self._apps.close()
        manifest, options, base = self._manifest, self._options, self._base
        changes = list(self.diff.gone) if base or not options.suites else []
        changes += manifest_changes(base, self._selected, self._runs) if base else []
        suites, rewritten = {}, self.answers.rewritten
        for suite in self._selected:
            if run := self._runs.get(suite.name):
                compared = self.diff.suites[suite.name]
                found = self._scored(run, compared)
                changes += compared.gate_changes
                changes += (it for it in rewritten if it.suite == suite.name and it.subject in compared.cases)
            else:
                found = self._skipped(suite)
            suites[suite.name] = with_edits(found, suite, run, self._snapshots, options)
            changes += self._weakened_lines(suite.name, suites[suite.name])
        if not options.partial:
            whole = (suite for suite in self._running if not self.samplers[suite.name].left_out)
            raise_errors(p for it in whole for p in absences(it.name, suites[it.name], it.file, it.line_of()))
        report = Report(
            version=REPORT_FORMAT,
            verdict=verdict_of(suites.values()),
            scoring=SCORING,
            manifest=name_in_repository(manifest.path),
            covers=self._covers,
            base=self._snapshots.base.commit if self._snapshots.base else None,
            gate_changes=changes,
            notes=[*self._notes, *self.warnings(), *baseline_notes(self._baseline, self._running)],
            suites=suites,
        )
        return safe_report(report, {name: run.documents or () for name, run in self._runs.items()})

    def _scored(self, run: Run, compared: SuiteDiff) -> SuiteReport:
        suite, options, causes = run.suite, self._options, None
        if options.causes and compared.worsened():
            from ragguard.gate.causes import explain_regressions  # which a green run is spared loading

            compared, causes = explain_regressions(self._snapshots, run, compared)
        report = suite_report(run, compared, causes, partial=options.partial)
        side, changes = self._base or self._snapshots, self.answers.changes(run)
        costs = read_costs(side.tree, side.manifest.baseline).get(suite.name, {}) if suite.target.live else {}
        return structs.replace(
            report,
            before=report.before | {key: cost for key, cost in costs.items() if key in report.metrics},
            reasons=[] if options.partial else worse_together(changes),
            answer_changes=changes if options.shard else [],
            calls=self.samplers[suite.name].calls,
            notes=[*suite_notes(suite, report), *id_notes(run), *self.answers.notes(run)],
        )

    def _skipped(self, suite: Suite) -> SuiteReport:
        why = self._unasked[suite.name]
        rows = [row_of(Result(case)) for case in load_rows(suite, self._snapshots.tree).cases]
        return SuiteReport(target=suite.kind, gate=suite.gate, skipped=why, redact=suite.redact, cases=rows)

    def _weakened_lines(self, name: str, report: SuiteReport) -> Iterator[GateChange]:
        """The lines that guard less than the base's did, where no change to the result says so."""
        if not self._base:
            return
        at_base = self._base.baseline.suites
        if name in self._unasked:
            before, now = at_base.get(name, {}), self._baseline.suites.get(name, {})
            for key in (row.id for row in report.cases if row.id in before and not row.draft):
                yield from line_changes(name, key, before[key], now.get(key))
            return
        for key, found in self.diff.suites[name].cases.items():
            home = found.renamed_from.partition("/")[0] if found.renamed_from else name
            old, result = found.before and at_base.get(home, {}).get(found.before.id), self._runs[name].results[key]
            if not old or old == found.recorded or found.change in (*WORSE, None):
                continue
            # Where there is no chance in a result, a line that says no less than today's is only the truth.
            if result.sampled or (found.recorded and is_worse(result.record, found.recorded.sample)):
                yield from line_changes(name, key, old, found.recorded)


def _unsettled(run: Run, compared: SuiteDiff, options: Options) -> list[str]:
    """The ids of the cases that need one more sample."""
    asked = {key: result for key, result in run.results.items() if result.sampled and result.samples}
    if suspects := [key for key in asked if compared.cases[key].wants_more and not asked[key].case.quarantine]:
        return suspects
    gate, usable = run.suite.gate, {key: it for key, it in asked.items() if it.sample.status != "error"}
    no_verdict = any(not asked[key].case.quarantine for key in asked.keys() - usable.keys())
    if not (usable and (gate.min or gate.max)) or no_verdict or options.first_asks or options.questions:
        return []
    rounds, report = min(len(it.samples) for it in usable.values()), suite_report(run, compared)
    missed = any(not it.held and it.value is not None for it in report.bounds if it is not report.shift)
    again = missed and rounds < rounds_for_bounds(gate)
    return [key for key, it in usable.items() if again and len(it.samples) == rounds]


def raise_with_file_problems(manifest: Manifest, problems: list[Problem]) -> None:
    """If the manifest has `problems`, raise them with those of its valid suites' files, so that one run shows all."""
    if problems:
        for suite in manifest.suites.values():
            load_suite(suite, WorkingTree(manifest.folder), problems).check_traces(problems)
    raise_errors(problems)


def suite_notes(suite: Suite, report: SuiteReport) -> Iterator[str]:
    if not suite.baseline and any(case.change for case in report.cases):
        yield "Its baseline is switched off in this branch only, so it is still compared with the base."
    elif not (suite.baseline or suite.gate.min or suite.gate.max or suite.gate.lost_content == "fail"):
        yield "It has no baseline and no minimum, so nothing can fail it; add gate.min."
    blamed = (case.change == "regressed" and case.blocks for case in report.cases)
    if suite.target.live and not suite.confirms and any(blamed):
        yield "If your app answers differently each time, set gate: {fail_on: confirmed} and run ragguard accept."
    unchecked = (case for case in report.cases if case.status == "skipped" and not case.draft)
    if count := sum(case.retrieved is None and bool(case.answer) for case in unchecked):
        yield f"Nothing could be checked in {counted(count, 'trace')}: record what was retrieved, or add a fact."
    cites = set(map(attrgetter("cites"), report.cases)) if Grounding.of(suite).citations == "required" else set()
    if cites - {None} == {False} and any("no-citation" in case.faults for case in report.cases):
        yield "No answer cites a source. If your app never does, set grounding: {citations: optional}."


def id_notes(run: Run) -> Iterator[str]:
    """Ids were matched to the corpus before scoring, so one that is not in it matched nothing."""
    known = {name for document in run.documents or () for name in (document.id, document.page)}
    names = (name for result in run.results.values() for sample in result.samples for name in sample.retrieved or ())
    names = (name for name in names if not re.fullmatch(r"chunk-[\da-f]{8}", name))  # a bare text had no id
    first = next(names, None) if known else None
    if run.documents and first and first not in known and known.isdisjoint(names):
        yield (
            f"No id from the app, such as {quote(first, 60)}, matches one in the corpus, such as "
            f"{quote(run.documents[0].id, 60)}, so causes cannot name an edited page. "
            "Have the app give each chunk's file or address as its id."
        )


def base_notes(base: Snapshot | None, options: Options) -> Iterator[str]:
    if options.base and base is None:
        yield "No base commit was found, so the results are compared with the baseline alone."
    is_head = base and base.commit == base.clone.commit("HEAD")
    if base and is_head and not base.clone.text("status", "--porcelain", "--untracked-files=no"):
        yield "The base is this very commit, so it is compared with itself. Leave out --base here."
    if base and not base.project.is_adopted:
        yield "The base has no manifest, so this is a first adoption."


def baseline_notes(baseline: Baseline, suites: Sequence[Suite]) -> Iterator[str]:
    if not any(suite.baseline for suite in suites):
        return
    if not baseline.exists:
        yield "There is no baseline yet; ragguard accept writes one."
    elif baseline.scoring > SCORING:
        yield "The baseline was scored by a later release of ragguard, which may explain some changes."
    elif any(baseline.is_older(suite.name) for suite in suites if suite.baseline):
        yield "An earlier release scored the baseline, which may explain some changes; one ragguard accept may be due."
