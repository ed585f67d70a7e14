"""The accepted answers: which a case is held to, and which `accept` keeps.

With a base commit a case is held to the base's, unless the branch accepted others and gave a reason.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ragguard.checks.drift import Drift, with_citing
from ragguard.checks.grounding import Grounding
from ragguard.core.baseline import Baseline
from ragguard.core.drift import CITATION, DRIFT, DRIFT_RULES, NO_CITATION, Accepted, KeptAnswer
from ragguard.core.report import GateChange
from ragguard.core.results import UNKNOWN_CASE, UNSCORED, Evidence, Reason, Record, Result, Run, typical
from ragguard.core.rows import Case, Reply
from ragguard.core.rules import rule_of
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, quote
from ragguard.gate.diff import Matches, is_twin
from ragguard.gate.inputs import load_rows, load_suite
from ragguard.gate.sampling import open_scorer
from ragguard.gate.snapshot import Snapshot
from ragguard.system.tree import Tree, WorkingTree
from ragguard.text.languages import reading_as

if TYPE_CHECKING:
    from ragguard.checks.drift_compare import Comparer

_Key = tuple[str, str]  # a suite and an id
_Found = dict[_Key, tuple[Record, Accepted]]  # by today's names
_CITED_BY_DEFAULT = 2  # the last scoring in which a grounded answer had to cite


class AcceptedAnswers(Struct, frozen=True):
    by_suite: dict[str, dict[str, Accepted]] = {}  # for each row that is held to its past, by today's id
    rewritten: list[GateChange] = []  # by the branch

    def changes(self, suite: str, cases: Container[str]) -> list[GateChange]:
        return [change for change in self.rewritten if change.suite == suite and change.subject in cases]

    def notes(self, run: Run) -> Iterator[str]:
        """On the cases whose answers nothing guards."""
        held = self.by_suite.get(run.suite.name, {})
        if run.suite.drifts:
            results = ((it, run.results.get(key)) for key, it in held.items() if not it.answers)
            if count := sum(bool(result and result.sample.passed(DRIFT)) for _, result in results):
                yield (
                    f"There is no accepted answer for {counted(count, 'case')} yet. After one ragguard accept, an "
                    "answer that is reversed, refused, cut off, garbled or off topic will fail too."
                )
        elif run.suite.target.live and not run.suite.checks:
            cases = (it.case for it in run.results.values() if it.samples and not it.is_trace)
            if count := sum(not (case.expect or case.draft) for case in cases):
                yield (
                    f"Drift is off, so nothing checks that the right thing is said in {counted(count, 'case')} with "
                    "only a question. Give each an expectation."
                )

    def suite_reasons(self, run: Run) -> list[Reason]:
        """How the suite's answers got worse together, where no one case is to blame."""
        held = self.by_suite.get(run.suite.name, {}) if run.suite.drifts else {}
        # Only a case's first reply counts, since those that are asked again were picked for having failed.
        firsts = [
            (it.case, it.samples[0], held[key].kept) for key, it in run.results.items() if key in held and it.samples
        ]
        answered = [(case, sample, kept) for case, sample, kept in firsts if kept and DRIFT in sample.scores]
        if not (answered := [it for it in answered if not it[0].quarantine]):
            return []
        from ragguard.checks.drift_rules import Answer, less_grounded, repeated_passage

        shares = [(kept.backed, sample.scores[DRIFT].backed) for _, sample, kept in answered]
        texts = [
            (Answer(text, case.question), [Answer(it, case.question) for it in kept.answers])
            for case, sample, kept in answered
            if (text := sample.evidence.answer or "") not in kept.answers
        ]
        with reading_as(run.suite.spoken):
            known = [(was, now) for was, now in shares if was is not None and now is not None]
            return list(filter(None, (less_grounded(known), repeated_passage(texts, len(answered)))))


def accepted_answers(
    manifest: Manifest, tree: Tree, baseline: Baseline, base: Snapshot | None = None
) -> AcceptedAnswers:
    """Every suite that is held to its past is read, running or not, since a case may have moved between them."""
    held = {name: suite for name, suite in manifest.suites.items() if is_held(suite)}
    today = {name: _run(suite, _cases(suite, tree)) for name, suite in held.items()}
    own = _matched(today, _recorded(baseline, today, manifest), baseline) if today else {}
    at_base: _Found = {}
    if today and base and base.manifest and base.baseline:
        suites = [Suite(name) for name in base.baseline.suites if name in today or name not in manifest.suites]
        known = {it.name: _cases(base.manifest.suites.get(it.name, it), base.tree) for it in suites}
        at_base = _matched(today, {name: _kept(name, known[name], base.baseline) for name in known}, base.baseline)
    found = AcceptedAnswers({name: {} for name in today})
    cases = ((name, it.case) for name, run in today.items() for it in run.results.values())
    checked = {(name, case.conversation) for name, case in cases if case.turn and case.expect}
    for suite, key in sorted((name, key) for name, run in today.items() for key in run.results):
        line, ours = own.get((suite, key), (None, Accepted()))
        if (suite, key) in at_base and not ours.lost:
            theirs = at_base[suite, key][1]
            is_rewritten = bool(ours.answers and theirs.answers) and ours.answers != theirs.answers
            reason = ours.kept.own_reason if ours.kept and is_rewritten else None
            if is_rewritten:
                found.rewritten.append(_rewriting((suite, key), theirs.answers, ours.answers, reason))
            cites = ours.cites or (theirs.cites and not (line and line.reason))
            ours = structs.replace(theirs if theirs.answers and not reason else ours, cites=cites)
        case = today[suite].results[key].case
        found.by_suite[suite][key] = structs.replace(ours, leads_on=(suite, case.conversation) in checked)
    return found


def is_held(suite: Suite) -> bool:
    """Whether any of its checks asks what a case did when it was accepted."""
    return suite.drifts or Grounding.of(suite).citations == "accepted"


def _rewriting(key: _Key, old: Sequence[str], new: Sequence[str], reason: str | None) -> GateChange:
    from ragguard.checks.drift_compare import from_first_difference

    gone, added = (next((it for it in one if it not in other), one[0]) for one, other in ((old, new), (new, old)))
    was, now = from_first_difference(gone, added)
    because = f", because {quote(reason, 300)}" if reason else ""
    return GateChange("expectation", *key, f"the answer {was}", f"the answer {now}{because}")


def _accepted(line: Record, key: _Key, baseline: Baseline) -> Accepted:
    """A line that drift never checked has counts that say nothing of its answer, so it is not held to that."""
    kept = baseline.answers.get(key) if DRIFT in line.checks else None
    if kept and (rival := baseline.rival_answers.get(key)):  # after a merge, either side will do
        kept = structs.replace(kept, others=(*kept.others, *rival.answers))
    had_to_cite = bool(line.grounded) and (line.scoring or baseline.scoring) <= _CITED_BY_DEFAULT
    return Accepted(
        kept,
        lost=DRIFT in line.checks and not (kept and kept.answer),
        cites=CITATION in line.checks or had_to_cite,
        broken=frozenset(map(rule_of, line.faults)) - (DRIFT_RULES | {NO_CITATION}),
        outcome=line.outcome,
    )


def _cases(suite: Suite, tree: Tree) -> list[Case]:
    """Traces count only if the manifest asks for drift."""
    inputs = load_rows(suite, tree)
    rows = chain(inputs.cases, inputs.traces([]) if "drift" in suite.lines else ())
    return [structs.replace(row, reply=row.reply and Reply(answer=row.reply.answer)) for row in rows]


def _result(case: Case, answer: str | None, line: Record | None = None) -> Result:
    """With just what tells one case from another. For twin traces, that is the answer."""
    sample = structs.replace(UNSCORED, packed=Evidence(answer and answer.strip()).pack())
    return Result(case, (sample,), recorded=line)


def _run(suite: Suite, cases: Sequence[Case]) -> Run:
    return Run(suite, None, {case.id: _result(case, case.reply.answer if case.reply else None) for case in cases})


def _kept(name: str, cases: Sequence[Case], baseline: Baseline) -> Run:
    by_id, results = {case.id: case for case in cases}, {}
    for key, line in baseline.suites.get(name, {}).items():
        kept = baseline.answers.get((name, key))
        results[key] = _result(by_id.get(key, UNKNOWN_CASE), kept.answer if kept else None, line)
    return Run(Suite(name), None, results)


def _recorded(baseline: Baseline, today: Mapping[str, Run], manifest: Manifest) -> dict[str, Run]:
    """A baseline has no questions, so each line is given that of today's case with its id."""
    cases = {name: [result.case for result in run.results.values()] for name, run in today.items()}
    names = (name for name in baseline.suites if name in today or name not in manifest.suites)
    return {name: _kept(name, cases.get(name, ()), baseline) for name in names}


def _matched(today: Mapping[str, Run], before: Mapping[str, Run], baseline: Baseline) -> _Found:
    matches, found = Matches(before, today), {}
    for name, run in today.items():
        for key, result in run.results.items():
            suite, old = matches.earlier(name, result)
            if old and old.recorded:
                found[name, key] = old.recorded, _accepted(old.recorded, (suite, old.id), baseline)
    return found


class Adopter(ExitStack):
    """Chooses the answers that go beside a case's new line. `was` names its old line, if it was renamed."""

    def __init__(self, manifest: Manifest, baseline: Baseline) -> None:
        super().__init__()
        self._manifest, self._baseline = manifest, baseline
        self._comparers: dict[str, Comparer] = {}

    def is_due(self, suite: str, result: Result, was: _Key | None = None) -> bool:
        """Whether the case must be recorded anew, even if its result is the same."""
        sides, score = self._sides(was or (suite, result.id)), result.sample.scores.get(DRIFT)
        if score is None:
            return bool(sides) != self._manifest.suites[suite].keeps_answers
        is_shifting = result.is_trace and is_twin(result)  # twin traces trade ids whenever one of them changes
        return len(sides) != 1 or not sides[0].answer or is_shifting or score.follows is not None

    def adopt(
        self, suite: str, result: Result, reason: str | None = None, was: _Key | None = None
    ) -> tuple[Result, KeptAnswer | None]:
        """The result as it stands once its own replies are the accepted ones, and those replies."""
        from ragguard.checks.drift_compare import varied

        samples, kept = with_citing(result.samples), None
        if any(DRIFT in sample.scores for sample in samples):
            comparer = self._comparer(suite)
            samples, kept = comparer.adopt(result.case, samples)
            sides = [side for side in self._sides(was or (suite, result.id)) if side.own_reason]
            reason = reason or next((it.reason for it in sides if comparer.agree(result.case, kept, it)), None)
            kept = structs.replace(kept, reason=reason, reason_for=reason and kept.fingerprint)
        elif samples and self._manifest.suites[suite].keeps_answers:
            shown = samples[typical(samples)]
            alike = [it for it in samples if (it.status, it.outcome) == (shown.status, shown.outcome)]
            sample = alike[next(varied([it.evidence.answer or "" for it in alike]))]
            kept = KeptAnswer("", "", sample.evidence.answer, sample.retrieved)
        adopted = structs.replace(result, samples=samples, typical=typical(samples))
        return adopted, kept and structs.replace(kept, suite=suite, id=result.id)

    def _sides(self, key: _Key) -> list[KeptAnswer]:
        return [it[key] for it in (self._baseline.answers, self._baseline.rival_answers) if key in it]

    def _comparer(self, name: str) -> Comparer:
        if name not in self._comparers:
            folder = self._manifest.folder
            inputs = load_suite(self._manifest.suites[name], WorkingTree(folder), [])
            scorer = self.enter_context(open_scorer(inputs, folder))
            self._comparers[name] = (Drift.of(inputs.suite) or Drift()).comparer(scorer.context)
        return self._comparers[name]
