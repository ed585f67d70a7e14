"""What a report has to say: can I merge, what will customers be told, what broke and why, and the one thing to do.

Each format only lays this out. Every string here is a message, as in `core.wording`.
"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, get_args

from msgspec import structs

from ragguard.core.drift import DRIFT
from ragguard.core.report import (
    Bound,
    CaseResult,
    Edit,
    GateChange,
    GateChangeKind,
    Report,
    Shift,
    SuiteReport,
    joined_edits,
)
from ragguard.core.results import Cause, by_key
from ragguard.core.rules import rule_named
from ragguard.core.wording import counted, quote, sentence
from ragguard.report import case_words, figures

Named = tuple[str, CaseResult]  # a case, after its suite's name


class Heading(NamedTuple):
    """The verdict as each format words it."""

    terminal: str
    comment: str
    page: str
    tone: str


_PASSED = Heading("PASS", "✅ ragguard passed", "Passed", "good")
_PASSED_IN_PART = Heading("PASS IN PART", "⏭️ ragguard passed in part", "Passed in part", "warn")
_SKIPPED = Heading("SKIPPED", "⏭️ ragguard was skipped", "Skipped", "warn")
_FAILED = Heading("FAIL", "❌ ragguard failed", "Failed", "bad")
_UNFINISHED = Heading("ERROR", "⚠️ ragguard could not finish", "Could not finish", "warn")


class Section(NamedTuple):
    title: str
    badge: str  # what a case of it is called
    tone: str  # bad fails the gate, and warn is worth a reviewer's time
    meaning: str = ""


# In the order shown.
SECTIONS = {
    "error": Section("Could not be scored", "error", "bad"),
    "regressed": Section("Regressions", "regressed", "bad"),
    "new": Section("New and failing", "new failure", "bad", "The baseline has no accepted result for these."),
    "unrecorded": Section("Fixed, but not yet in the baseline", "unrecorded fix", "bad"),
    "accepted": Section("Accepted regressions", "accepted", "warn", "This branch records a reason for these."),
    "tolerated": Section("Worse, but within chance", "within chance", "warn", "Too few got worse to rule out chance."),
    "inherited": Section("Already failing at the base", "inherited", "warn", "These failed before this branch began."),
    "slipped": Section("No worse, but ranked lower", "ranked lower", "warn"),
    "flaky": Section("Flaky", "flaky", "warn", "More repeats would tell whether these got worse."),
    "quarantined": Section("Quarantined", "quarantined", "plain", "These are marked so that they never block."),
    "better": Section("Fixed or improved", "better", "good"),
    "cleared": Section("Flaky, but no worse than before", "flaky, no worse", "plain"),
    "failing": Section("Failing rows of suites with no baseline", "failing", "plain"),
    "known": Section("Known failures", "known failure", "plain"),
}
BLOCKING = tuple(key for key, section in SECTIONS.items() if section.tone == "bad")
NO_NEWS = ("cleared", "failing", "known")  # these are only counted, unless the reader asks for everything
TOLD = "What customers will now be told"

_FAILURES = {
    "error": ("case could not be scored", "cases could not be scored"),
    "regressed": ("regression",),
    "new": ("new failure",),
    "unrecorded": ("unrecorded fix", "unrecorded fixes"),
    "lost": ("page lost", "pages lost"),
    "garbled": ("page garbled", "pages garbled"),
    "floor": ("figure below its minimum", "figures below their minimum"),
    "ceiling": ("figure above its maximum", "figures above their maximum"),
    "shift": ("suite worse overall", "suites worse overall"),
    "tolerated": ("case worse within chance", "cases worse within chance"),
    "accepted": ("accepted regression",),
}
_CHANGES = {
    "told lost": ("page removed", "pages removed"),
    "told garbled": ("page garbled", "pages garbled"),
    "told changed": ("claim changed", "claims changed"),
    "told removed": ("claim removed", "claims removed"),
    "stale answer": ("answer not yet updated", "answers not yet updated"),
    "stale page": ("stale page",),
    "gate": ("change to the gate", "changes to the gate"),
}
_SMALL_NEWS = {"slipped": ("case ranked lower", "cases ranked lower"), "better": ("case better", "cases better")}
_BESIDE_ANSWERS = (*case_words.QUOTING_RULES, "changed-claim")
_REASON = '--reason "why it is right"'
_LONGEST_NAMES_IN_A_COMMAND = 100


class Entry(NamedTuple):
    suite: str
    case: CaseResult
    context: str  # what it was asked after, and with
    problems: list[str]
    answers: list[case_words.Labelled]


class Group(NamedTuple):
    """Cases that went wrong in one way, or that make a whole suite fail."""

    title: str
    cases: list[Named]
    cause: Cause | None = None
    explanation: str = ""
    bound: Bound | None = None  # the limit that they miss
    section: str = ""  # its key, or none for what fails a suite as a whole


class Step(NamedTuple):
    advice: str
    commands: list[str]


class Findings:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.sections = _sections(report)
        self.unasked, self.other_edits = figures.unasked(report), figures.other_edits(report)
        # The commit or the report on the other side, if that is not the baseline. All of it is the user's text.
        self.compared_with = report.base[:7] if report.base else report.other_report
        new = {(suite, case.id) for suite, case in self.cases("new")}  # which are listed with what broke
        changes = [it for it in report.gate_changes if it.kind != "new-failing" or (it.suite, it.subject) not in new]
        self.gate_change_count = len(changes)
        self.gate_changes = sorted(_joined(changes), key=lambda it: get_args(GateChangeKind).index(it.kind))
        # Where errors left a figure unmeasured, they are the news.
        self.missed_bounds = [
            (name, bound)
            for name, suite in report.suites.items()
            for bound in suite.bounds
            if not bound.held and not (bound.value is None and any(case.status == "error" for case in suite.cases))
        ]
        edits = _distinct_edits(report)
        self.damage = [edit for edit in edits if edit.blocks]
        self.told = [edit for edit in edits if not edit.blocks]

    def groups(self, *sections: str) -> list[Group]:
        return [group for key in sections for group in self.sections.get(key, ())]

    def cases(self, *sections: str) -> list[Named]:
        return [named for group in self.groups(*sections) for named in group.cases]

    @cached_property
    def suite_wide(self) -> list[Group]:
        """What fails a suite as a whole, with the cases that pull a figure past its limit."""
        groups = [
            Group(rule_named(reason.rule).title, [], explanation=f"in {quote(name)}, {reason.message}")
            for name, suite in self.report.suites.items()
            for reason in suite.reasons
        ]
        for name, bound in self.missed_bounds:
            cases = [(name, case) for case in figures.cases_behind(bound, self.report.suites[name])]
            explanation = f"in {quote(name)}, {figures.missed_bound(bound)}"
            groups.append(Group(figures.BOUND_TITLES[type(bound)], cases, explanation=explanation, bound=bound))
        return groups

    def unlisted(self, group: Group) -> list[Named]:
        """Of the cases behind a figure, those that are to blame and do not stand under a cause of their own."""
        rest = [(suite, case) for suite, case in group.cases if not case.blocks]
        if group.bound and 0 < len(rest) < len(group.cases):
            return [] if figures.held_before(group.bound, self.report.suites[rest[0][0]]) else rest
        return rest

    @cached_property
    def damage_alone(self) -> list[Edit]:
        """The damage, less the deleted pages that are named as the cause of a regression."""
        named = Counter(it.cause.file for it in self.groups("regressed") if it.cause and it.cause.kind == "deleted")
        in_file = Counter(edit.file for edit in self.damage)
        return [it for it in self.damage if it.kind != "lost" or it.after or named[it.file] != in_file[it.file]]

    @property
    def heading(self) -> Heading:
        if not (self.report.passed and self.unasked):
            return {"pass": _PASSED, "fail": _FAILED, "error": _UNFINISHED}[self.report.verdict]
        ran = (
            not suite.skipped or suite.edits or suite.other_edits or any(case.checks for case in suite.cases)
            for suite in self.report.suites.values()
        )
        return _PASSED_IN_PART if any(ran) else _SKIPPED

    @cached_property
    def headline(self) -> str:
        """What follows the verdict, such as: 2 regressions, 1 change to the gate."""
        sizes = Counter({key: len(self.cases(key)) for key in self.sections})
        sizes.update(type(bound).__name__.lower() for _, bound in self.missed_bounds)
        sizes.update(kind for kind, _, _ in {(it.kind, it.file, it.document or it.line) for it in self.damage})
        worse = {name for name, bound in self.missed_bounds if isinstance(bound, Shift)}
        sizes["shift"] = len(worse | {name for name, suite in self.report.suites.items() if suite.reasons})
        stale = {(page.file, page.document, page.question) for edit in self.told for page in edit.stale}
        sizes.update(f"told {edit.kind}" for edit in self.told)
        sizes.update("stale answer" if question else "stale page" for _, _, question in stale)
        sizes.update(gate=self.gate_change_count)

        def said(nouns: Mapping[str, tuple[str, ...]]) -> list[str]:
            return [counted(sizes[key], *forms) for key, forms in nouns.items() if sizes[key]]

        parts = said(_FAILURES) or ["no regressions"] * (self.heading != _SKIPPED)
        parts += said(_CHANGES) + (said(_SMALL_NEWS) if self.report.passed else [])
        shard = " (shard {} of {})".format(*self.report.covers.shard) if self.report.covers.shard else ""
        return "; ".join(filter(None, (", ".join(parts), self.unasked))) + shard

    def listing(self, group: Group, most: int, with_answers: int) -> tuple[list[str], list[Entry]]:
        """What is true of every case, said once, and the first `most` cases with what is true of each alone."""
        one_change = bool(group.cause and group.cause.file)  # so that one pair of answers speaks for all
        is_shared = bool(group.title) and (len(group.cases) > 1 or one_change)
        shared = _shared(group.cases) if is_shared else []
        implied = {group.title.lower(), *map(str.lower, shared)}
        if group.cause and group.cause.kind == "deleted":
            gone = {it.message for _, case in group.cases for it in case.reasons if it.rule == "missing-document"}
            shared = [line for line in shared if line not in gone]
        room, entries = min(with_answers, 1) if one_change else with_answers, []
        for suite, case in group.cases[:most]:
            answers = case_words.answers(case) if room and case.status == "fail" else []
            room -= bool(answers)
            titled = _BESIDE_ANSWERS if one_change or answers else case_words.QUOTING_RULES
            own = (*case_words.problems(case, titled=titled), case_words.retrieval(case))
            lines = [line for line in own if line and line.lower() not in implied]
            entries.append(Entry(suite, case, self.context(suite, case), lines, answers))
        said = [line for line in (group.explanation, *shared) if line and line.lower() != group.title.lower()]
        return said, entries

    def context(self, suite: str, case: CaseResult) -> str:
        if not (case.history or case.vars):
            return ""
        return case_words.context(case, self._by_question[suite, case.question][: case_words.MOST_MARKS])

    @cached_property
    def _by_question(self) -> dict[tuple[str, str | None], list[CaseResult]]:
        return by_key(((name, case.question), case) for name, case in self.report.results())

    def next_step(self, manifest: str | None = None) -> Step | None:
        """`manifest` is its path from where the reader stands."""
        if self.report.other_report:
            return None
        manifest = self.report.manifest if manifest is None else manifest
        where = [] if manifest in ("ragguard.yaml", "ragguard.yml") else ["-m", manifest]

        def command(name: str, *arguments: str) -> str:
            return shlex.join(["ragguard", name, *where, *arguments])

        base = ["--base", self.report.base[:12]] if self.report.base else []
        if errors := self.cases("error"):  # accept refuses a run that has any
            return Step(f"{sentence(case_words.fix(errors[0][1]))}:", [command("check", *base)])
        if any(edit.kind == "garbled" for edit in self.damage):
            return Step("Mend the garbled text, then check again:", [command("check", *base)])
        blocked = self.cases("regressed", "new")
        limits = [(name, bound) for name, bound in self.missed_bounds if not isinstance(bound, Shift)]
        whole = bool(self.damage) or len(self.suite_wide) > len(limits)  # which no case's name can settle
        if not (blocked or whole):
            if limits:
                return Step("Fix the cases behind the figure, or change its limit under gate in the manifest.", [])
            record = Step("To protect what now works, record it:", [command("accept", "--improved")])
            return record if any(case.unrecorded for _, case in self.report.results()) else None
        # A case that follows an edit still has an accepted answer that says the old thing.
        rest = [(suite, case) for suite, case in blocked if not case.updates or _drifts(case)]
        commands = [command("update", *base)] if any(case.updates for _, case in blocked) else []
        condition, action = _otherwise(blocked, rest, bool(self.damage))
        if not (whole or commands) and all(case.pinned and _unmet(case) for _, case in rest):
            condition, action = "If the new answers are right", "confirm them"
            commands.append(command("review", *base))
        elif rest or whole:
            needs_reason = whole or any(case.change == "regressed" for _, case in rest)
            names = None if whole else _names(rest)
            commands.append(command("accept", *(names or base)) + f" {_REASON}" * needs_reason)
        if any(rest or not figures.held_before(bound, self.report.suites[name]) for name, bound in limits):
            action = f"change the missed limit in the manifest, and {action}"
        start = "start at the top: " if len(self.fixes) > 1 else ""
        return Step(f"{sentence(start + self.fixes[0])}. {condition}, {action}:", commands)

    @cached_property
    def fixes(self) -> list[str]:
        """The ways to mend what broke, in the order in which that is listed."""
        lost = {edit.file for edit in self.damage}
        fixes = ["restore what was lost"] if lost else []
        blocked = self.cases("regressed", "new")
        fixes += [case_words.fix(case) for _, case in blocked if not (case.cause and case.cause.file in lost)]
        of_suites = (rule_named(it.rule).remedy for suite in self.report.suites.values() for it in suite.reasons)
        return list(dict.fromkeys(fixes or of_suites)) or ["find out what changed for every question"]


def _shared(cases: Sequence[Named]) -> list[str]:
    each = (case_words.problems(case, titled=_BESIDE_ANSWERS) for _, case in cases)
    shared = next(each, [])
    while shared and (problems := next(each, None)) is not None:
        shared = [line for line in shared if line in problems]
    return shared


def _unmet(case: CaseResult) -> bool:
    """Whether it fails what is written in it, and so would go on failing once it is accepted."""
    return bool(case.expect) and case.outcome != "hit"


def _drifts(case: CaseResult) -> bool:
    return bool(case.scores and DRIFT in case.scores and not case.scores[DRIFT].passed)


def _otherwise(blocked: Sequence[Named], rest: Sequence[Named], lost: bool) -> tuple[str, str]:
    """When to run the commands, and what they do. `rest` are the cases that are left to `accept`."""
    if following := sum(bool(case.updates) for _, case in blocked):
        accepting = ", then accept what still differs" if rest or lost else ""
        return "If it is intended", f"let {counted(following, 'case')} follow it{accepting}"
    if lost and all(case.cause and case.cause.kind == "deleted" for _, case in blocked):
        return "If it is gone for good", "delete its cases and accept that" if blocked else "accept that"
    if any(case_words.is_no_answer(case) for _, case in rest):
        return "To merge it as it is", "give a reason"
    if any(_unmet(case) for _, case in rest):
        return "If it is intended", "edit the cases to match or record them as known failures"
    if rest and all(_drifts(case) for _, case in rest):
        return "If the new answers are right", "accept them"
    return "If it is intended", "accept it"


def _names(cases: Sequence[Named]) -> list[str] | None:
    names = [f"{suite}/{case.id}" for suite, case in cases]
    plain = all(name.isprintable() and not name.startswith("-") for name in names)
    return names if plain and len(" ".join(names)) <= _LONGEST_NAMES_IN_A_COMMAND else None


def _distinct_edits(report: Report) -> list[Edit]:
    """Suites that share a corpus report the same edit. A redacted one, which names no document, may add nothing."""
    edits = joined_edits(suite.edits for suite in report.suites.values())
    shown = {(it.kind, it.file, it.line, blocks) for it in edits if it.document for blocks in (False, it.blocks)}
    return [it for it in edits if it.document or (it.kind, it.file, it.line, it.blocks) not in shown]


def _sections(report: Report) -> dict[str, list[Group]]:
    """Every case worth a mention, each once, with the largest group of each section first."""
    found: dict[tuple[str, str, Cause | None], list[Named]] = {}
    for name, suite in report.suites.items():
        for case in suite.cases:
            if key := section_of(case, suite):
                # A cause within the answer says less than the rule that the answer breaks.
                cause = None if case.reasons and case.cause and case.cause.kind in ("answer", "unknown") else case.cause
                found.setdefault((key, "" if key in NO_NEWS else _title(case, cause), cause), []).append((name, case))
    sections: dict[str, list[Group]] = {key: [] for key in SECTIONS}
    for (key, title, cause), cases in sorted(found.items(), key=lambda it: -len(it[1])):
        same_sources = not cause and all(case_words.has_same_sources(case) for _, case in cases)
        explanation = "the same documents were found as before" if same_sources else ""
        sections[key].append(Group(title, cases, cause, explanation, section=key))
    return {key: groups for key, groups in sections.items() if groups}


def _title(case: CaseResult, cause: Cause | None) -> str:
    """The cause, where one is known outside the answer itself, and else the rule that is broken."""
    if not (reasons := case_words.reasons(case)):
        return case.cause.message if case.cause else ""
    if case.status == "error":
        return sentence(reasons[0].message)
    return cause.message if cause else rule_named(reasons[0].rule).title


def section_of(case: CaseResult, suite: SuiteReport) -> str | None:
    if case.status == "pass" and case.change == "same" and not (case.flaky or case.quarantine or case.slipped):
        return None
    if case.quarantine and (case.change or case.status != "skipped"):
        return "quarantined"
    if case.status == "error":
        return "error"
    if case.blocks:
        return case.change if case.change in ("regressed", "new") else "unrecorded"
    if case.change in ("regressed", "accepted", "inherited"):
        return "tolerated" if case.change == "regressed" else case.change
    if case.flaky or case.slipped:
        return ("cleared" if case.rounds and not figures.may_be_worse(case) else "flaky") if case.flaky else "slipped"
    if case.change in ("fixed", "improved"):
        return "better"
    if case.status == "fail":
        return "known" if suite.baseline else "failing"
    return None


def _joined(changes: Sequence[GateChange]) -> Iterator[GateChange]:
    """An expectation that several cases had edited in the same way, as `update` does it, is said once."""
    alike: dict[object, list[GateChange]] = {}
    for at, it in enumerate(changes):
        is_edit = it.kind == "expectation" and it.old != it.new  # redacted, they all look alike
        alike.setdefault((it.suite, it.old, it.new) if is_edit else at, []).append(it)
    for first, *others in alike.values():
        more = f" and {counted(len(others), 'other case')}" if others else ""
        yield structs.replace(first, subject=first.subject + more)
