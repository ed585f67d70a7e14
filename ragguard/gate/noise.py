"""`fail_on: confirmed`: compares a case's samples with the baseline's counts, and a suite's with all of them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter

from ragguard.core.report import CaseResult, Shift
from ragguard.core.results import LOST_CHECK, Counts, Record, Sample, Tally
from ragguard.core.rules import digested, rule_of
from ragguard.core.settings import Gate
from ragguard.core.statistics import BASELINE_SAMPLES, MOST_ASKS, Decision, Rule, chance_of_drop, decide, rules_for
from ragguard.gate.changes import CaseDiff, lost_checks, new_faults

# How `gate.false_alarms` is shared: between the tests of a suite, and within one case between the ways it can move.
_FOR_CASES, _FOR_SHIFT, _FOR_BOUNDS = 0.6, 0.3, 0.1
_FOR_PASSING, _FOR_NEW_FAULTS, _FOR_EACH_OUTCOME, _FOR_A_FIX = 0.85, 0.075, 0.025, 0.025
_REALLY_CHANGED = 0.005  # how unlikely by chance new counts must be, in either direction, to replace the recorded ones

_CLEAR_FALL = 0.5  # the share of samples that must have got worse for a new line to need a reason


def case_budget(gate: Gate, lines: Iterable[Record]) -> float:
    """How often one case may be blamed by chance, as a share of how often its baseline would show it to vary.

    A case that cannot vary is never blamed, so the budget is shared between those that were seen to, and one more.
    """
    return gate.false_alarms * _FOR_CASES / (1 + sum(line.counts.varied for line in lines))


def guards(counts: Tally, budget: float) -> bool:
    """Whether the case would be caught if it stopped passing."""
    return bool(_rule(counts, counts.passed, budget * _FOR_PASSING))


def _rule(counts: Tally, good: int, budget: float, if_too_few: int = MOST_ASKS) -> Rule:
    """Where the line has too few samples for any rule, a clean record is trusted, and `if_too_few` bad ones confirm."""
    rules = rules_for(counts.asked, budget)
    if rules[-1]:
        return rules[good]
    return (if_too_few,) if good == counts.asked else ()


def read_samples(line: Record, samples: Sequence[Sample], budget: float) -> CaseDiff:
    """How today's samples stand to the line. Only a first reply that falls short makes the case a suspect."""
    counts, suspicions = line.counts, [test for test in _tests(line, samples, budget) if test[0] != "cleared"]
    if suspicions:
        decision, replies = next((test for test in suspicions if test[0] == "confirmed"), suspicions[0])
        return CaseDiff("regressed", wants_more=decision == "open", shown=_commonest(samples, replies, False))
    passes = [sample.status == "pass" for sample in samples]
    if not counts.passed and passes[0]:
        rule = _rule(counts, counts.asked, budget * _FOR_A_FIX, BASELINE_SAMPLES)
        fixed = decide(rule, (not passed for passed in passes))
        if fixed != "cleared":
            return CaseDiff("fixed" if fixed == "confirmed" else "same", wants_more=fixed == "open", shown=0)
    return CaseDiff("same", shown=_commonest(samples, passes, line.status == "pass"))


def _tests(line: Record, samples: Sequence[Sample], budget: float) -> Iterator[tuple[Decision, list[bool]]]:
    """For each standard that the first reply falls below: the decision so far, and which replies meet it."""
    counts = line.counts
    standards = [(counts.passed, _FOR_PASSING, [sample.status == "pass" for sample in samples])]
    hits, harmless = counts.asked - counts.wrong - counts.silent, counts.asked - counts.wrong
    if hits > counts.passed and line.outcome:  # under drift, a case may have no expectation to hit
        standards.append((hits, _FOR_EACH_OUTCOME, [sample.outcome == "hit" for sample in samples]))
    if harmless > hits:
        standards.append((harmless, _FOR_EACH_OUTCOME, [sample.outcome != "wrong" for sample in samples]))
    for good, share, replies in standards:
        if not replies[0]:
            yield decide(_rule(counts, good, budget * share), replies), replies
    # The first reply picks which of countless faults to test, so it is no evidence about them.
    gained = [unseen_faults(line, sample) for sample in samples]
    for fault in sorted(gained[0]):
        replies = [fault not in faults for faults in gained]
        yield decide(_rule(counts, counts.asked, budget * _FOR_NEW_FAULTS / len(gained[0])), replies[1:]), replies


def unseen_faults(line: Record, sample: Sample) -> set[str]:
    """What `sample` does that no recorded one did. A rule counts too, as a bot may invent another figure each time."""
    found = {f"{LOST_CHECK}:{check}" for check in lost_checks(line, sample)}
    if line.counts.passed < line.counts.asked:  # else any fault is a failure, which has its own test
        faults = new_faults(line, sample)
        found |= {*map(digested, faults), *(set(map(rule_of, faults)) - set(map(rule_of, line.known_faults)))}
    return found


def read_new_case(samples: Sequence[Sample]) -> CaseDiff:
    """With no line to go by, a case fails if it never passes."""
    passes = [sample.status == "pass" for sample in samples]
    wants_more = not any(passes) and len(samples) < BASELINE_SAMPLES
    return CaseDiff("new", wants_more=wants_more, shown=_commonest(samples, passes, True))


def _commonest(samples: Sequence[Sample], marks: Sequence[bool], wanted: bool) -> int:
    """The first sample of the commonest kind among those marked `wanted`, or failing those, among all."""
    places = [at for at, mark in enumerate(marks) if mark == wanted] or range(len(samples))
    kinds = [(samples[at].outcome, samples[at].faults) for at in places]
    return places[max(range(len(kinds)), key=lambda at: kinds.count(kinds[at]))]


def still_fits(line: Record, samples: Sequence[Sample]) -> bool:
    """Whether today's samples could be the recorded ones drawn again. A few cannot show otherwise."""
    if len(samples) < min(line.counts.asked, BASELINE_SAMPLES):
        return True
    has_moved = has_risen(line, samples) or _really_differ(line.counts, counts_of(samples))
    return not (has_moved or gains_check(line, samples))


def gains_check(line: Record, samples: Sequence[Sample]) -> bool:
    """Whether every sample was given a check that no recorded one was."""
    unseen = set(samples[0].scores).intersection(*(it.scores for it in samples)).difference(line.checks)
    return any(f"{LOST_CHECK}:{check}" not in line.known_faults for check in unseen)


def has_risen(line: Record, samples: Sequence[Sample]) -> bool:
    """Whether a full set of samples does better beyond chance, or has shed a fault that every recorded one had."""
    was, now = line.counts, counts_of(samples)
    shed = set(map(digested, line.faults)) - set(map(digested, chain(was.sometimes, *(it.faults for it in samples))))
    is_better = now.share >= was.share and now.wrong / now.asked <= was.wrong / was.asked
    return now.asked >= BASELINE_SAMPLES and is_better and (bool(shed) or _really_differ(was, now))


def has_fallen(line: Record, samples: Sequence[Sample]) -> bool:
    """Whether a full set of samples does clearly worse, however lucky the first of them was."""
    was, now = line.counts, counts_of(samples)
    drop = max(was.share - now.share, now.wrong / now.asked - was.wrong / was.asked)
    gained = Counter(fault for sample in samples for fault in unseen_faults(line, sample))
    is_clear = max(drop, max(gained.values(), default=0) / now.asked) >= _CLEAR_FALL
    return now.asked >= BASELINE_SAMPLES and (is_clear or (drop > 0 and _really_differ(was, now)))


def _really_differ(old: Counts, new: Counts) -> bool:
    """The test is the same both ways round, so that accepting again and again does not collect lucky lines."""
    pairs = ((old.passed, new.passed), (old.wrong, new.wrong), (old.silent, new.silent))
    falls = [chance_of_drop(old.asked, was, new.asked, now) for was, now in pairs]
    rises = [chance_of_drop(new.asked, now, old.asked, was) for was, now in pairs]
    return min(falls + rises) <= _REALLY_CHANGED


def counts_of(samples: Sequence[Sample]) -> Counts:
    checks = {check for sample in samples for check in sample.scores}
    faults = [{*it.faults, *(f"{LOST_CHECK}:{check}" for check in checks - it.scores.keys())} for it in samples]
    return Counts(
        asked=len(samples),
        passed=sum(sample.status == "pass" for sample in samples),
        wrong=sum(sample.outcome == "wrong" for sample in samples),
        silent=sum(sample.outcome == "no_answer" for sample in samples),
        sometimes=tuple(sorted(set.union(*faults) - set.intersection(*faults))),
    )


def rounds_for_bounds(gate: Gate) -> int:
    """A floor that a run holds at least half the time is missed in this many rounds within its share of the budget."""
    return math.ceil(math.log2(max(len(gate.min) + len(gate.max), 1) / (gate.false_alarms * _FOR_BOUNDS)))


def shift_of(rows: Sequence[CaseResult], gate: Gate, line: int) -> Shift | None:
    """Whether today's first replies pass less often than the baseline's, among the cases that no one test blames.

    If nothing changed, a case's first reply today is as likely to be any one of its replies, the baseline's included.
    The turns of a conversation fail together, so only its last one counts.
    """
    last_turns = {(row.file, row.conversation): row.turn for row in sorted(rows, key=attrgetter("turn"))}
    chances, failed, passed, usual = [], 0, 0, 0.0
    for row in rows:
        before = row.samples_before if row.turn == last_turns[row.file, row.conversation] else None
        if before and row.status != "error" and not row.quarantine and row.change in ("same", "fixed", "inherited"):
            first = row.attempts[0] if row.attempts else row
            good = first.status == "pass"
            passed, usual = passed + good, usual + before.passed / before.asked
            if 0 < before.passed + good <= before.asked:
                chances.append(1 - (before.passed + good) / (before.asked + 1))
                failed += not good
    if not (chances or passed):
        return None
    p_value = _at_least(failed, chances)
    return Shift(passed, usual, p_value, p_value > gate.false_alarms * _FOR_SHIFT, line)


def _at_least(count: int, chances: Sequence[float]) -> float:
    """The chance that `count` or more of these independent events happen."""
    if not count:
        return 1.0
    exactly, beyond = [1.0] + [0.0] * (count - 1), 0.0
    for chance in sorted(chances):
        beyond += exactly[-1] * chance
        exactly = [now * (1 - chance) + less * chance for now, less in zip(exactly, [0.0, *exactly], strict=False)]
    return beyond
