"""The accepted answers: which a case is held to, how a suite's stand to them together, and which `accept` keeps.

With a base commit a case is held to the base's, unless the branch accepted others and gave a reason.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import chain
from math import sqrt
from typing import TYPE_CHECKING

from msgspec import structs

from ragguard.checks.drift import Drift, with_citing
from ragguard.checks.grounding import Grounding
from ragguard.core.baseline import Baseline
from ragguard.core.drift import CITATION, DRIFT, DRIFT_RULES, NO_CITATION, Accepted, KeptAnswer
from ragguard.core.report import AnswerChange, GateChange
from ragguard.core.results import (
    UNKNOWN_CASE,
    UNSCORED,
    Evidence,
    Reason,
    Record,
    Result,
    Run,
    Sample,
    by_key,
    grouped,
    typical,
)
from ragguard.core.rows import Case, Reply
from ragguard.core.rules import rule_of
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, quote
from ragguard.gate.inputs import load_rows, load_suite
from ragguard.gate.matches import Matches, Runs, is_twin, may_be_anothers
from ragguard.gate.sampling import open_scorer
from ragguard.gate.snapshot import Snapshot, Snapshots
from ragguard.system.tree import Tree, WorkingTree
from ragguard.text.languages import reading_as

if TYPE_CHECKING:
    from ragguard.checks.drift_compare import Comparer

_Key = tuple[str, str]  # a suite and an id
_Found = dict[_Key, tuple[Record, Accepted]]  # by today's names
_CITED_BY_DEFAULT = 2  # the last scoring in which a grounded answer had to cite
_LESS_BACKED, _BEYOND_CHANCE, _FEWEST_BACKED = 0.08, 4, 5  # a fall in the mean share, in standard errors, and cases
_MANY, _FEWEST = 0.3, 3  # the share of answers, and the answers, in which a new passage fails the suite


class AcceptedAnswers:
    """Every suite that is held to its past is read, running or not, since a case may have moved between them."""

    def __init__(self, project: Snapshots | Snapshot, base: Snapshot | None = None) -> None:
        suites = project.manifest.suites
        held = (it for it in suites.values() if it.drifts or Grounding.of(it).citations == "accepted")
        cases = {suite.name: _cases(suite, project.tree) for suite in held}
        self.by_suite: dict[str, dict[str, Accepted]] = {name: {} for name in cases}  # by today's ids
        self.rewritten: list[GateChange] = []  # by the branch
        if not cases:
            return
        results = {name: {key: _result(it, it.reply) for key, it in rows.items()} for name, rows in cases.items()}
        today = {name: Run(suites[name], None, results[name]) for name in cases}
        others = suites.keys() - cases.keys()
        own = _matched(today, project.baseline, others, cases)
        at_base: _Found = {}
        if base:
            then = (it for it in base.manifest.suites.values() if it.name in base.baseline.suites.keys() - others)
            at_base = _matched(today, base.baseline, others, {it.name: _cases(it, base.tree) for it in then})
            at_base = {key: it for key, it in at_base.items() if not it[1].is_guess}
        for suite, rows in sorted(cases.items()):
            checked = {case.conversation for case in rows.values() if case.turn and case.expect}
            for key, case in sorted(rows.items()):
                line, ours = own.get((suite, key), (None, Accepted()))
                if (suite, key) in at_base and line and may_be_anothers(line, case):
                    line, ours = None, Accepted()  # the base knows better which conversation this is
                if (suite, key) in at_base and not ours.lost:
                    ours = self._against_base((suite, key), line, ours, at_base[suite, key][1])
                self.by_suite[suite][key] = structs.replace(ours, leads_on=case.conversation in checked)

    def _against_base(self, key: _Key, line: Record | None, ours: Accepted, theirs: Accepted) -> Accepted:
        reason, new, old = None, ours.kept, theirs.kept
        if new and old and new.answers and old.answers:
            # An answer may also be accepted as it stands, though its source was edited.
            is_upheld = new.rests_on != old.rests_on and new.own_reason
            if new.answers != old.answers or is_upheld:
                reason = new.own_reason
                self.rewritten.append(_rewriting(key, old.answers, new.answers, reason))
        cites = ours.cites or (theirs.cites and not (line and line.reason))
        return structs.replace(theirs if theirs.answers and not reason else ours, cites=cites)

    def notes(self, run: Run) -> Iterator[str]:
        """On the cases whose answers nothing guards."""
        held = self.by_suite.get(run.suite.name, {})
        if run.suite.drifts:
            unheld = (run.results[key] for key, it in held.items() if not it.answers and key in run.results)
            if count := sum(bool(result.sample.passed(DRIFT)) for result in unheld):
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

    def changes(self, run: Run) -> list[AnswerChange]:
        """Only a case's first reply counts, since those that are asked again were picked for having failed."""
        held = self.by_suite.get(run.suite.name, {}) if run.suite.drifts else {}
        held = {key: it for key, it in held.items() if not it.is_guess}
        firsts = ((it.case, it.samples[0]) for key, it in run.results.items() if key in held and it.samples)
        scored = ((case, sample) for case, sample in firsts if DRIFT in sample.scores and not case.quarantine)
        with reading_as(run.suite.spoken):
            return [_change(case, sample, kept) for case, sample in scored if (kept := held[case.id].kept)]


def _change(case: Case, sample: Sample, kept: KeptAnswer) -> AnswerChange:
    from ragguard.checks.drift_rules import Answer, new_passages

    was, now, text = kept.backed, sample.scores[DRIFT].backed, sample.evidence.answer or ""
    backed = None if was is None or now is None else (was, now)
    if text in kept.answers:
        return AnswerChange(backed)
    new, *olds = (Answer(it, case.question) for it in (text, *kept.answers))
    return AnswerChange(backed, new_passages(new, olds))


def worse_together(changes: Sequence[AnswerChange]) -> list[Reason]:
    """How all of a suite's answers got worse, where no one case is to blame."""
    return [*_less_grounded([it.backed for it in changes if it.backed]), *_repeated_passage(changes)]


def _less_grounded(shares: Sequence[tuple[float, float]]) -> Iterator[Reason]:
    if len(falls := [was - now for was, now in shares]) < _FEWEST_BACKED:
        return
    from statistics import fmean, stdev

    if fmean(falls) >= max(_LESS_BACKED, _BEYOND_CHANCE * stdev(falls) / sqrt(len(falls))):
        was, now = map(fmean, zip(*shares, strict=True))
        message = f"the sources hold {now:.0%} of the words of {len(falls):,} answers, and held {was:.0%} before"
        yield Reason("less-grounded", message)


def _repeated_passage(changes: Sequence[AnswerChange]) -> Iterator[Reason]:
    holders = by_key((run, sentence) for it in changes for sentence, runs in it.passages.items() for run in runs)
    count, sentence = max(((len(it), min(it)) for it in holders.values()), default=(0, ""))  # whatever their order
    if count >= max(_FEWEST, _MANY * len(changes)):
        message = f"{count:,} of {len(changes):,} answers now say {quote(sentence, 160)}"
        yield Reason("repeated-passage", message, sentence)


def _rewriting(key: _Key, old: Sequence[str], new: Sequence[str], reason: str | None) -> GateChange:
    from ragguard.checks.drift_compare import from_first_difference

    gone, added = (next((it for it in one if it not in other), one[0]) for one, other in ((old, new), (new, old)))
    was, now = from_first_difference(gone, added)
    because = f", because {quote(reason, 300)}" if reason else ""
    now = "the same answer, though its source was edited" if new == old else f"the answer {now}"
    return GateChange("expectation", *key, f"the answer {was}", f"{now}{because}")


def _accepted(line: Record, baseline: Baseline, rivals: Sequence[Record] = ()) -> Accepted:
    """A line that drift never checked has counts that say nothing of its answer, so it is not held to that.

    Where the case's line may be any of `rivals`, the answer of any will do.
    """
    key = line.suite, line.id
    kept = baseline.answers.get(key) if DRIFT in line.checks else None
    others = [baseline.answers.get((it.suite, it.id)) for it in rivals if it is not line]
    for other in (baseline.rival_answers.get(key), *others):  # after a merge, either side will do
        if kept and other:
            kept = structs.replace(kept, others=(*kept.others, *other.answers))
    had_to_cite = bool(line.grounded) and (line.scoring or baseline.scoring) <= _CITED_BY_DEFAULT
    return Accepted(
        kept,
        lost=DRIFT in line.checks and not (kept and kept.answer),
        cites=CITATION in line.checks or had_to_cite,
        broken=frozenset(map(rule_of, line.faults)) - (DRIFT_RULES | {NO_CITATION}),
        outcome=line.outcome,
    )


def _cases(suite: Suite, tree: Tree) -> dict[str, Case]:
    """Traces count only if the manifest asks for drift."""
    inputs = load_rows(suite, tree)
    rows = chain(inputs.cases, inputs.traces([]) if "drift" in suite.lines else ())
    return {row.id: structs.replace(row, reply=row.reply and Reply(answer=row.reply.answer)) for row in rows}


def _result(case: Case, said: Reply | KeptAnswer | None, line: Record | None = None) -> Result:
    """With just what tells one case from another. For twin traces, that is the answer."""
    answer = said.answer if said else None
    return Result(case, (structs.replace(UNSCORED, packed=Evidence(answer and answer.strip()).pack()),), recorded=line)


def _matched(today: Runs, baseline: Baseline, others: set[str], cases: Mapping[str, Mapping[str, Case]]) -> _Found:
    """Each of today's cases with its line, which may be in any suite but those `others`.

    A baseline has no questions, so each line is given that of the one among `cases` that has its id.
    """
    before = {}
    for name in (name for name in baseline.suites if name not in others):
        known, lines = cases.get(name, {}), baseline.suites[name].values()
        results = (_result(known.get(it.id, UNKNOWN_CASE), baseline.answers.get((name, it.id)), it) for it in lines)
        before[name] = Run(Suite(name), None, {result.id: result for result in results})
    matches, found, unsure = Matches(before, today), {}, []
    for name, run in today.items():
        for key, result in run.results.items():
            old = matches.earlier(name, result)[1]
            if old and (old.case.question or matches.is_proven(result) or not may_be_anothers(old.record, result.case)):
                found[name, key] = old.record, _accepted(old.record, baseline)
            else:
                unsure.append((name, result, _family(old.record.suite, old.id) if old else _family(name, key)))
    taken = {(line.suite, line.id) for line, _ in found.values()}
    unknown = (it.record for run in before.values() for it in run.results.values() if not it.case.question)
    free = grouped((it for it in unknown if (it.suite, it.id) not in taken), lambda it: _family(it.suite, it.id))
    for name, result, family in unsure:
        if rivals := [line for line in free.get(family, ()) if may_be_anothers(line, result.case)]:
            # Where one line is left, the case may as well be a newcomer, or ask another thing.
            accepted = _accepted(rivals[0], baseline, rivals)
            found[name, result.id] = rivals[0], accepted if rivals[1:] else Accepted(accepted.kept, is_guess=True)
    return found


def _family(suite: str, key: str) -> tuple[str, str]:
    """What the ids of twins, and of their turns, have in common."""
    return suite, key.partition(".")[0]


class Adopter(ExitStack):
    """Chooses the answers that go beside a case's new line. Its old `line` may have another name."""

    def __init__(self, manifest: Manifest, baseline: Baseline) -> None:
        super().__init__()
        self._manifest, self._baseline = manifest, baseline
        self._comparer = cache(self._open_comparer)

    def is_due(self, suite: str, result: Result, line: Record) -> bool:
        """Whether the case must be recorded anew, even if its result is the same."""
        sides, score = self._sides((line.suite, line.id)), result.sample.scores.get(DRIFT)
        if sides and may_be_anothers(line, result.case):
            return True
        if score is None:
            return bool(sides) != self._manifest.suites[suite].keeps_answers
        is_shifting = result.is_trace and is_twin(result)  # twin traces trade ids whenever one of them changes
        return len(sides) != 1 or not sides[0].answer or is_shifting or score.follows is not None

    def adopt(
        self, suite: str, result: Result, reason: str | None, line: Record | None
    ) -> tuple[Result, KeptAnswer | None]:
        """The result as it stands once its own replies are the accepted ones, and those replies."""
        from ragguard.checks.drift_compare import varied

        samples, kept = with_citing(result.samples), None
        if any(DRIFT in sample.scores for sample in samples):
            comparer = self._comparer(suite)
            samples, kept = comparer.adopt(result.case, samples)
            was = (line.suite, line.id) if line else (suite, result.id)
            # A reason outlives a rewording of the answer, but says nothing of a later edit to its source.
            sides = [side for side in self._sides(was) if side.own_reason and side.rests_on == kept.rests_on]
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

    def _open_comparer(self, name: str) -> Comparer:
        inputs = load_suite(self._manifest.suites[name], WorkingTree(self._manifest.folder), [])
        scorer = self.enter_context(open_scorer(inputs, self._manifest.folder))
        return (Drift.of(inputs.suite) or Drift()).comparer(scorer.context)
