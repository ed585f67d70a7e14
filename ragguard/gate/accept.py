"""Records results in the baseline: all that were asked for, or none. It asks an app only what it must."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import cast

from msgspec import Struct, structs

from ragguard.core.baseline import Baseline
from ragguard.core.drift import KeptAnswer
from ragguard.core.errors import Problem, raise_errors
from ragguard.core.report import CaseResult, Edit, Report
from ragguard.core.results import LOST_CHECK, UNKNOWN_CASE, Change, Record, Result, Run, typical
from ragguard.core.rows import Case
from ragguard.core.rules import digested, rule_of
from ragguard.core.settings import Manifest, Suite
from ragguard.core.statistics import BASELINE_SAMPLES
from ragguard.core.versions import SCORING
from ragguard.core.wording import quote
from ragguard.gate.accepted import Adopter, worse_together
from ragguard.gate.changes import CaseDiff, change_from, is_worse, losses
from ragguard.gate.diff import BETTER, Diff, compare_case
from ragguard.gate.edits.outlines import accepted_outlines
from ragguard.gate.inputs import Options, unknown_case, with_replays_as_live
from ragguard.gate.matches import may_be_anothers
from ragguard.gate.noise import case_budget, counts_of, gains_check, has_fallen, has_risen, still_fits
from ragguard.gate.rows import runs_of
from ragguard.gate.run import GateRun, open_gate
from ragguard.gate.saved_reports import verified
from ragguard.gate.verdict import suite_report
from ragguard.judges.verdict_cache import verdict_files
from ragguard.manifest import orphaned_suites, sharing_baseline
from ragguard.system import store
from ragguard.system.store import locked, write_together
from ragguard.system.tree import WorkingTree
from ragguard.targets import Answerer

Named = tuple[str, CaseResult]  # with its suite's name

_VERDICT = attrgetter("status", "outcome", "faults", "samples")


class Acceptance(Struct):
    """The new baseline, which is written only if it `is_allowed`, and what there is to say about it."""

    baseline: Baseline
    recorded: Counter[str]  # how many cases, by their change
    dropped: int = 0
    reason_used: bool = False
    files: list[str] = []  # those that changed
    calls: int = 0
    errors: list[Named] = []
    unexplained: list[Named] = []
    unexplained_edits: list[Edit] = []
    shifted: list[str] = []  # the suites that got worse as a whole, with no reason given
    unlucky: list[str] = []  # named, but left as they were, since they did a little worse and no reason was given
    sampled: dict[str, list[Record]] = {}  # the lines of each suite whose cases are chances
    is_allowed: bool = False


class _Request(Struct, frozen=True):
    names: frozenset[str]  # each SUITE or SUITE/ID; with none, every suite that runs is taken whole
    suites: Sequence[str]  # as chosen by --suite
    reason: str | None
    improved_only: bool

    def names_case(self, suite: str, key: str) -> bool:
        return f"{suite}/{key}" in self.names

    def takes_whole(self, suite: str) -> bool:
        return suite in self.names if self.names else not self.suites or suite in self.suites

    def renews(self, suite: str) -> bool:
        """Whether all that is recorded of it gives way to today's, and not only where that is better."""
        return self.takes_whole(suite) and not self.improved_only


def accept(
    manifest: Manifest,
    options: Options | None = None,
    *,
    names: Sequence[str] = (),
    reason: str | None = None,
    improved_only: bool = False,
    saved: tuple[Path, Report] | None = None,
    leave_errors: bool = False,
) -> Acceptance:
    """Score, or take the results of a `saved` report, and write the baseline unless something forbids it.

    With `leave_errors`, a case that could not be scored is left out, and forbids nothing.
    """
    options, tree = options or Options(), WorkingTree(manifest.folder)
    request = _Request(frozenset(names), options.suites, reason, improved_only)
    raise_errors(_name_clashes(manifest, sharing_baseline(manifest)))
    report = verified(str(saved[0]), saved[1], manifest) if saved else _measured(manifest, options, request)
    with locked(*map(tree.path, (manifest.baseline, manifest.answers, store.costs_name(manifest.baseline)))):
        # Read again, as another run may have written it while this one was scoring.
        baseline = store.read_baseline(manifest, tree, resolve=True)
        manifest = with_replays_as_live(manifest, baseline)
        if names:
            _check_names(names, report, baseline)
        with Adopter(manifest, baseline) as adopter:
            plan = _Planner(manifest, report, baseline, request, adopter).plan()
        if not saved:
            plan.calls = sum(it.calls or 0 for name, it in report.suites.items() if manifest.suites[name].target.live)
        needs_reason = plan.unexplained or plan.unexplained_edits or plan.shifted
        plan.is_allowed = not (needs_reason or (plan.errors and not leave_errors))
        if plan.is_allowed:
            plan.files = _write(manifest, plan.baseline, report, request)
    return plan


def _write(manifest: Manifest, baseline: Baseline, report: Report, request: _Request) -> list[str]:
    tree = WorkingTree(manifest.folder)
    measured = {name: it.metrics for name, it in report.suites.items() if not it.skipped and request.renews(name)}
    costs = store.encode_costs(store.read_costs(tree, manifest.baseline), measured, baseline.suites)
    own = {
        manifest.baseline: store.encode_baseline(baseline),
        manifest.answers: store.encode_answers(baseline.answers),
        store.costs_name(manifest.baseline): costs,
    }
    verdicts = verdict_files(manifest.suites.values(), manifest.folder)
    changed = write_together({tree.path(name): content for name, content in own.items()} | verdicts)
    return [name for name in own if tree.path(name) in changed]


def _measured(manifest: Manifest, options: Options, request: _Request) -> Report:
    """A check, in which only the cases that may need a new line are asked as often as a line takes."""
    baseline = store.read_baseline(manifest, WorkingTree(manifest.folder), resolve=True)
    in_conflict = baseline.rivals.keys() | baseline.rival_answers.keys()

    def first_asks(suite: Suite, case: Case) -> int:
        is_named = request.names_case(suite.name, case.id)
        if suite.needs and not (is_named or request.takes_whole(suite.name) or (suite.name, case.id) in in_conflict):
            return 0
        if not suite.confirms:
            return cast("Answerer", suite.target).times
        line = baseline.suites.get(suite.name, {}).get(case.id)
        is_due = line is None or _has_too_few(line, suite) or (line.scoring or baseline.scoring) != SCORING
        return _line_samples(suite) if is_named or (is_due and suite.baseline and not request.improved_only) else 1

    # No more suites run than is needed, as one may be slow. An empty list stands for all.
    named = {name.partition("/")[0] for name in request.names}
    wanted = set(request.suites) or (named if named <= manifest.suites.keys() else set())
    suites = sorted(wanted | {suite for suite, _ in in_conflict if suite in manifest.suites}) if wanted else []
    options = structs.replace(options, suites=suites, digests=False, causes=False, first_asks=first_asks)
    with open_gate(manifest, options, baseline) as gate, Adopter(manifest, baseline) as adopter:
        for sampler in (it for it in gate.samplers.values() if it.is_live and it.run.suite.confirms):
            sampler.top_up(_differing(gate, sampler.run, request, adopter), _line_samples(sampler.run.suite))
            gate.confirm()
        if options.announce:
            for warning in gate.warnings():
                options.announce(warning)
        return gate.report()


def _differing(gate: GateRun, run: Run, request: _Request, adopter: Adopter) -> Iterator[str]:
    """The cases whose replies so far are not what their lines lead one to expect."""
    name, compared = run.suite.name, gate.diff.suites[run.suite.name]
    shift = suite_report(run, compared).shift
    all_anew = request.reason and ((shift and not shift.held) or worse_together(gate.answers.changes(run)))
    for key, result in run.results.items():
        found = compared.cases[key]
        if not (result.sampled and result.samples and found.change and (line := found.recorded)):
            continue
        is_better = all(change_from(line, sample) in BETTER for sample in result.samples)
        has_changed = all_anew or found.change not in ("same", "accepted") or gains_check(line, result.samples)
        is_due = has_changed or adopter.is_due(name, result, line)
        if is_better or (is_due and not request.improved_only):
            yield key


def _line_samples(suite: Suite) -> int:
    return max(cast("Answerer", suite.target).times, BASELINE_SAMPLES)


def _has_too_few(line: Record, suite: Suite) -> bool:
    return suite.confirms and suite.target.live and line.counts.asked < _line_samples(suite)


class _Planner:
    """Decides what is recorded, and what needs a reason."""

    def __init__(self, manifest: Manifest, report: Report, old: Baseline, request: _Request, adopter: Adopter) -> None:
        self._manifest, self._report, self._old, self._request, self._adopter = manifest, report, old, request, adopter
        self._runs = runs_of(report)
        self._settle_conflicts()
        for lines in old.suites.values():  # each says its own version, since only some may be recorded anew
            lines |= {key: structs.replace(it, scoring=old.scoring) for key, it in lines.items() if not it.scoring}
        self._new = Baseline(dict(old.suites), exists=True, answers=dict(old.answers), outlines=dict(old.outlines))
        self._plan = Acceptance(self._new, Counter())

    def _settle_conflicts(self) -> None:
        """The side of a merge that lost stands after all, with its answer, if today's result is the one it recorded."""
        old = self._old
        for (suite, key), rival in old.rivals.items():
            result = self._runs[suite].results.get(key) if suite in self._runs else None
            sample = result and result.sample.status != "error" and result.sample
            if sample and is_worse(old.suites[suite][key], sample) and not is_worse(rival, sample):
                old.suites[suite][key], both = rival, (suite, key)
                if both in old.rival_answers:
                    old.answers[both], old.rival_answers[both] = old.rival_answers[both], old.answers[both]

    def plan(self) -> Acceptance:
        old, new, request = self._old, self._new, self._request
        gone = orphaned_suites(self._manifest, old.suites.keys() | old.outlines.keys())
        found = Diff({name: old.run(name) for name in (*self._runs, *gone) if name in old.suites}, self._runs)
        takes_all = not (request.names or request.suites) and self._report.covers.whole_manifest
        for name in (name for name in gone if (takes_all or name in request.names) and not request.improved_only):
            self._plan.dropped += len(new.suites.pop(name, ()))
            new.outlines.pop(name, None)
        for name, run in self._runs.items():
            self._plan_suite(run, found.suites[name].cases)
        for name, suite in self._manifest.suites.items():
            if name in self._report.suites and request.renews(name):
                self._plan_documents(suite)
            if suite.redact and name in new.suites:
                new.suites[name] = {key: _redacted(line) for key, line in new.suites[name].items()}
        silent = {name for name, suite in self._manifest.suites.items() if not suite.keeps_answers}
        new.answers = {
            (suite, key): structs.replace(kept, suite=suite, id=key)
            for (suite, key), kept in new.answers.items()
            if suite not in silent and key in new.suites.get(suite, ())
        }
        return self._plan

    def _plan_suite(self, run: Run, diffs: dict[str, CaseDiff]) -> None:
        name, plan, request = run.suite.name, self._plan, self._request
        report, whole = self._report.suites[name], request.takes_whole(name)
        self._new.suites[name], left = {}, dict(self._old.suites.get(name, {}))
        shifted = request.renews(name) and bool(report.reasons or (report.shift and not report.shift.held))
        plan.shifted += [name] if shifted and not request.reason else []
        for row in (row for row in report.cases if run.suite.baseline and not row.draft):
            result, found = run.results[row.id], diffs[row.id]
            # Only the base commit may show that a case was renamed, and its reason must be kept.
            home, _, key = ((row.before and row.before.renamed_from) or "").partition("/")
            if not found.recorded and (line := self._old.suites.get(home, {}).get(key)):
                found = compare_case(Result(UNKNOWN_CASE, recorded=line), result, case_budget(run.suite.gate, [line]))
            line, is_taken = found.recorded, whole or request.names_case(name, row.id)
            is_in_doubt = line and self._answer_of(line) and may_be_anothers(line, result.case)
            # A twin's id may have shifted. A line with an answer that may be another's moves only to be renewed.
            may_move = not is_in_doubt or (is_taken and not request.improved_only)
            if line and line.suite == name and may_move and left.pop(line.id, None):
                self._keep(name, row.id, line, self._answer_of(line))
            if not is_taken:
                continue
            if row.status == "error":
                plan.errors += [] if row.quarantine else [(name, row)]
            else:
                self._plan_case(name, row, result, found, shifted=shifted and bool(request.reason))
        kept = self._new.suites[name]
        if any(row.rounds for row in report.cases):
            plan.sampled[name] = [it for row in report.cases if (it := kept.get(row.id)) and (row.rounds or it.samples)]
        self._plan_removed(name, left)

    def _plan_case(self, suite: str, row: CaseResult, result: Result, found: CaseDiff, *, shifted: bool) -> None:
        request, line, change = self._request, found.recorded, found.change or "new"
        named = request.names_case(suite, row.id)
        is_better = change in BETTER or bool(line and result.sampled and has_risen(line, result.samples))
        # A report's changes add to the baseline's if they are from a base commit.
        worse = "regressed" in (change, self._report.base and row.change) and not request.improved_only
        never_scored = row.status == "skipped" and line is None and not (worse or (named and request.reason))
        if never_scored or (request.improved_only and not is_better):
            return
        if line and not (named or worse or shifted) and (same := self._unchanged(suite, result, line, change)):
            self._record(structs.replace(same, suite=suite, id=row.id), line, self._answer_of(line), change)
            return
        if line and result.sampled and not worse:
            has_slipped = shifted and counts_of(result.samples).share < line.counts.share
            worse = has_slipped or has_fallen(line, result.samples)
        if worse and not request.reason:
            # A quarantined case blocks nothing, but its better result stays on record for when it is released.
            self._plan.unexplained += [] if row.quarantine else [(suite, row)]
        else:
            self._renew(suite, result, line, "regressed" if worse else change, named or shifted)

    def _unchanged(self, suite: str, result: Result, line: Record, change: Change) -> Record | None:
        """The line that may go with the case's accepted answers as they are, if there is one."""
        if self._is_due(suite, result, line):
            return None
        if result.sampled:
            return line if change == "same" and still_fits(line, result.samples) else None
        new = _line_for(result)
        return structs.replace(new, reason=line.reason) if _VERDICT(new) == _VERDICT(line) else None

    def _renew(self, suite: str, result: Result, line: Record | None, change: Change, is_meant: bool) -> None:
        """Record today's replies as the accepted ones. `is_meant` if a reason would be for this case, worse or not."""
        plan, request = self._plan, self._request
        given = request.reason if is_meant or change == "regressed" else None
        adopted, answer = self._adopter.adopt(suite, result, given, line)
        new = _line_for(adopted)
        if line and result.sampled and change == "same":
            is_weaker = new.counts.share <= line.counts.share and losses(line, new)
            if new.counts.asked < min(line.counts.asked, BASELINE_SAMPLES):  # as from a saved check, which asks once
                new = structs.replace(line, checks=tuple(dict.fromkeys((*line.checks, *new.checks))), scoring=SCORING)
            elif is_weaker and is_meant and not (given or self._is_due(suite, result, line)):
                plan.unlucky.append(f"{suite}/{result.id}")
                new, answer = line, self._answer_of(line)
        failing = new.status != "pass"
        reason = line.reason if line and (failing or change == "same") else None
        # A named case may pass and still need one: against the base, it can have lost a check.
        is_named = request.names_case(suite, result.id) and change != "fixed"
        if request.reason and (change == "regressed" or is_named or (failing and change == "new")):
            reason = request.reason
        plan.reason_used |= bool(given) or (request.reason is not None and reason == request.reason)
        new = structs.replace(new, suite=suite, id=result.id, reason=reason)
        self._record(new, line, answer, "new failing" if change == "new" and failing else change)

    def _record(self, new: Record, old: Record | None, answer: KeptAnswer | None, change: str) -> None:
        if new != old or answer != self._answer_of(new):
            self._plan.recorded[change] += 1
        self._keep(new.suite, new.id, new, answer)

    def _keep(self, suite: str, key: str, line: Record, answer: KeptAnswer | None) -> None:
        """A line speaks of its own answer, so the two always go together."""
        self._new.suites[suite][key] = structs.replace(line, suite=suite, id=key)
        if answer:
            self._new.answers[suite, key] = answer
        else:
            self._new.answers.pop((suite, key), None)

    def _answer_of(self, line: Record) -> KeptAnswer | None:
        return self._old.answers.get((line.suite, line.id))

    def _is_due(self, suite: str, result: Result, line: Record) -> bool:
        has_more = result.sampled and line.counts.asked < len(result.samples)
        was_short = has_more and _has_too_few(line, self._manifest.suites[suite])
        return line.scoring != SCORING or was_short or self._adopter.is_due(suite, result, line)

    def _plan_documents(self, suite: Suite) -> None:
        edits, reason = self._report.suites[suite.name].edits, self._request.reason
        old, tree = self._old.outlines.get(suite.name, {}), WorkingTree(self._manifest.folder)
        new, unexplained = accepted_outlines(suite, tree, old, edits, reason, has_base=bool(self._report.base))
        self._new.outlines[suite.name] = new
        self._plan.unexplained_edits += [edit for edit in unexplained if edit not in self._plan.unexplained_edits]
        self._plan.reason_used |= bool(reason) and any(edit.blocks for edit in edits)

    def _plan_removed(self, suite: str, left: dict[str, Record]) -> None:
        request, kept = self._request, self._new.suites[suite]
        for key, line in left.items():
            if not request.improved_only and (request.takes_whole(suite) or request.names_case(suite, key)):
                self._plan.dropped += 1
            else:  # a removed twin's line takes an id that no row has now
                unclaimed = (it for it in self._old.suites[suite] if it not in left)
                spare = (it for it in chain([key], unclaimed) if it not in kept)
                self._keep(suite, next(spare, key), line, self._answer_of(line))


def _line_for(result: Result) -> Record:
    if not (result.sampled and len(samples := result.samples) > 1):
        return structs.replace(result.record, scoring=SCORING)
    line = structs.replace(result, typical=typical(samples)).record
    always = tuple(check for check in line.checks if all(check in sample.scores for sample in samples))
    return structs.replace(line, checks=always, rank=1, found=1, samples=counts_of(samples), scoring=SCORING)


def _redacted(line: Record) -> Record:
    """Also for a line from before `redact` was switched on."""
    counts = line.samples and structs.replace(line.samples, sometimes=_hidden(line.samples.sometimes))
    return structs.replace(line, document=None, faults=_hidden(line.faults), samples=counts)


def _hidden(faults: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(fault if rule_of(fault) == LOST_CHECK else digested(fault) for fault in faults))


def _name_clashes(manifest: Manifest, neighbours: Sequence[Manifest]) -> Iterator[Problem]:
    """Two suites of one name would overwrite each other's lines, unless they hold the same rows."""
    for other in neighbours:
        for name in manifest.suites.keys() & other.suites.keys():
            ours, theirs = manifest.suites[name], other.suites[name]
            if ours.baseline and theirs.baseline and _rows(ours, manifest) != _rows(theirs, other):
                message = f"{quote(theirs.file)} keeps another suite {quote(name)} in the same baseline"
                yield Problem(ours.file, ours.line_of(), message, "rename one, or add baseline: FILE to one manifest")


def _rows(suite: Suite, manifest: Manifest) -> list[object]:
    tree = WorkingTree(manifest.folder)
    return [source.row or tree.real(source.path or "") for source in (*suite.corpus, *suite.cases, *suite.traces)]


def _check_names(names: Sequence[str], report: Report, baseline: Baseline) -> None:
    ran = {name: suite for name, suite in report.suites.items() if not suite.skipped}
    known = [f"{suite}/{key}" for suite in ran for key in baseline.suites.get(suite, ())]
    known += [f"{name}/{case.id}" for name, suite in ran.items() for case in suite.cases]
    suites = {name for name in names if name in ran or (name in baseline.suites and name not in report.suites)}
    problems = [unknown_case(name, known) for name in names if name not in known and name not in suites]
    for name in sorted({name.partition("/")[0] for name in names} & ran.keys()):
        if not ran[name].baseline:
            remedy = "only its gate.min and gate.max can be changed"
            problems.append(Problem("", 0, f"suite {quote(name)} keeps no baseline", remedy))
    raise_errors(problems)
