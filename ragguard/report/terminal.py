"""The report for a terminal, and one case in full for `ragguard explain`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ragguard.core.report import CaseResult, Edit, Report, SampleView, SuiteReport
from ragguard.core.results import Cause, Excerpt, Statement
from ragguard.core.rows import describe_history, describe_vars
from ragguard.core.wording import counted, one_line, quote
from ragguard.report import case_words, figures, findings
from ragguard.report.case_words import Labelled, notation, page_place, place
from ragguard.report.findings import SECTIONS, Findings, Group
from ragguard.report.markup import Paint, painter

# What fails the gate is all listed. Of the rest, these many are, unless the reader asks for everything.
MOST_LISTED = 10
MOST_ANSWERS = 3  # of the cases that share a cause

_COLOURS = {"removed": "red", "added": "green", "bad": "red", "warn": "yellow", "good": "green"}


def render_text(report: Report, *, colour: bool = False, verbose: bool = False, manifest: str | None = None) -> str:
    found, paint = Findings(report), painter(colour)
    writer = _Writer(found, paint, verbose)
    blocks = [writer.edits(findings.TOLD, found.told), writer.edits("Lost or garbled", found.damage_alone)]
    blocks += [writer.section(key) for key in found.sections if verbose or key not in findings.NO_NEWS]
    blocks += [*map(writer.suite_wide, found.suite_wide), writer.gate_changes()]
    if step := found.next_step(manifest):
        commands = (f"  {paint('bold', one_line(command, 2000))}" for command in step.commands)
        blocks.append(iter([f"{paint('bold', 'What to do.')} {one_line(step.advice, 1000)}", *commands]))
    summary = [line for name, suite in report.suites.items() for line in writer.summary(name, suite)]
    if found.other_edits and (verbose or report.passed):
        summary.append(paint("dim", f"Other edits to the documents: {found.other_edits}"))
    summary += [paint("dim", f"Note: {one_line(note, 500)}") for note in report.notes]
    verdict = paint(_COLOURS[found.heading.tone], paint("bold", found.heading.terminal))
    against = f" (against {one_line(other)})" if (other := found.compared_with) else ""
    title = f"{verdict} {one_line(found.headline, 1000)}{against}"
    filled = [text for block in blocks if (text := "\n".join(block))]
    return ("\n\n" if filled else "\n").join(filter(None, [title, *filled, "\n".join(summary)])) + "\n"


class _Writer:
    def __init__(self, found: Findings, paint: Paint, verbose: bool) -> None:
        self.found, self.paint, self.verbose = found, paint, verbose
        self.room = sys.maxsize if verbose else MOST_LISTED

    def _title(self, title: str, count: int, meaning: str = "") -> str:
        return self.paint("bold", f"{title} ({count:,})") + (meaning and self.paint("dim", f"  {meaning}"))

    def _rest(self, count: int) -> Sequence[str]:
        return [self.paint("dim", f"  …and {count:,} more (--verbose lists them)")] if count > 0 else []

    def edits(self, title: str, edits: Sequence[Edit]) -> Iterator[str]:
        if not edits:
            return
        paint, room = self.paint, self.room
        yield self._title(title, len(edits))
        for edit in edits[:room]:
            yield f"  {paint('red' if edit.blocks else 'yellow', one_line(page_place(edit)))}"
            yield from _labelled(case_words.edit_lines(edit), paint, "    ")
            if edit.accepted_because:
                yield f"    accepted because {quote(edit.accepted_because, 300)}"
            for page in edit.stale[:room]:
                yield f"    {paint('yellow', '!')} {one_line(page_place(page))} {case_words.stale_line(page)}"
            for it in edit.answers[:room]:
                yield f"    {paint('green', '✓')} {one_line(it.question or it.id, 300)}"
                yield from _labelled(case_words.side_by_side(it.before, it.after), paint, " " * 8)
        yield from self._rest(len(edits) - room)

    def section(self, key: str) -> Iterator[str]:
        section, total = SECTIONS[key], len(self.found.cases(key))
        in_full = key != "error" and (section.tone == "bad" or key in ("accepted", "inherited", "quarantined"))
        room = left = total if in_full else self.room
        yield self._title(section.title, total, section.meaning)
        for group in self.found.sections[key]:
            if left > 0:
                yield from self._group(group, left, "red" if section.tone == "bad" else "yellow")
            left -= len(group.cases)
        yield from self._rest(total - room)

    def suite_wide(self, group: Group) -> Iterator[str]:
        cases = self.found.unlisted(group)
        yield f"{self.paint('red', group.title)}  {one_line(group.explanation, 1500)}"
        yield from self._group(Group("", cases), self.room, "yellow")
        yield from self._rest(len(cases) - self.room)

    def _group(self, group: Group, room: int, style: str) -> Iterator[str]:
        paint = self.paint
        shared, entries = self.found.listing(group, room, room if self.verbose else MOST_ANSWERS)
        if group.title:
            yield from _cause(group.title, group.cause, len(group.cases), paint, self.found.told[:MOST_LISTED])
        yield from (f"    {one_line(line, 1500)}" for line in shared)
        for suite, case, context, problems, answers in entries:
            good = case.status == "pass" and not case.cause
            name, question = one_line(f"{suite}/{case.id}", 300), one_line(case.question or "", 300)
            where = one_line(place(case.file, case.line))
            head = (paint("dim" if question else "bold", name), paint("bold", question), paint("dim", where))
            yield f"  {paint('green', '✓') if good else paint(style, '✗')} " + "  ".join(filter(None, head))
            samples = case_words.samples(case) if answers or case.flaky or len(entries) == 1 or self.verbose else ""
            yield from (f"      {one_line(line, 1500)}" for line in (context, *problems, samples) if line)
            yield from _labelled(answers, paint, " " * 6)
        # The one next step has only the first of them.
        if group.title and group.cases[0][1].blocks and group.cases[0][1].reasons and len(self.found.fixes) > 1:
            yield paint("dim", f"    to fix: {one_line(case_words.fix(group.cases[0][1]), 500)}")

    def gate_changes(self) -> Iterator[str]:
        if not (changes := self.found.gate_changes):
            return
        room = self.room * 3
        yield self._title("Changes to the gate", len(changes))
        for change in changes[:room]:
            title, subject, values = case_words.gate_change(change)
            lines = list(_labelled(values, self.paint, "    " if values[1:] else "  "))
            yield ("\n" if values[1:] else "").join([f"  {self.paint('yellow', title)}  {one_line(subject)}", *lines])
        yield from self._rest(len(changes) - room)

    def summary(self, name: str, suite: SuiteReport) -> Iterator[str]:
        paint, verbose = self.paint, self.verbose
        if not suite.skipped:  # which the heading has said
            names = list(figures.metric_names(suite)) if verbose else figures.main_metrics(suite)
            parts = [figures.tally(suite), *(figures.figure(suite, metric, in_full=verbose) for metric in names)]
            yield f"{paint('bold', one_line(name))} ({figures.target_name(suite)}): {' · '.join(parts)}"
        yield from (paint("yellow", f"  {one_line(note, 500)}") for note in figures.notes(suite))
        if not verbose:
            return
        yield from (paint("dim", f"  {caveat}") for caveat in figures.caveats(suite))
        for topic, metrics in suite.topics.items():
            shown = [key for key in figures.BY_TOPIC if key in metrics]
            values = [f"{figures.METRIC_NAMES[key]} {figures.metric_value(key, metrics[key])}" for key in shown]
            yield f"  {one_line(topic, 40)} ({metrics.get('cases', 0):,}): {' · '.join(values)}"


def _cause(title: str, cause: Cause | None, count: int, paint: Paint, shown: Sequence[Edit] = ()) -> Iterator[str]:
    details = [one_line(place(cause.file, cause.line)) if cause else "", counted(count, "case") if count > 1 else ""]
    where = ", ".join(filter(None, details))
    yield f"  {paint('yellow', one_line(title, 1500))}" + (where and paint("dim", f"  {where}"))
    if changed := case_words.cause_pieces(cause, shown):
        yield from _labelled([("", changed)], paint, "    ")


def _labelled(lines: Iterable[Labelled], paint: Paint, indent: str) -> Iterator[str]:
    for label, pieces in lines:
        marked = (paint(_COLOURS[it[1]], notation(it)) if it[1] else notation(it) for it in pieces)
        yield (indent + (label and paint("dim", f"{label.lower():<6}  ")) + "".join(marked)).rstrip()


def case_card(case: CaseResult, paint: Paint) -> Iterator[str]:
    """The cause, what is wrong, and the old answer above the new, for a command that shows one case at a time."""
    if case.cause:
        yield from _cause(case.cause.message, case.cause, 1, paint)
    yield from (f"    {one_line(line, 1500)}" for line in (*case_words.why(case), case_words.retrieval(case)) if line)
    yield from _labelled(case_words.answers(case, 1000), paint, "    ")


class RankedDocument(Struct):
    excerpt: Excerpt
    matched: Sequence[str]  # the question's words that it holds
    wanted: bool
    left_out: str | None = None  # why it does not count
    rank: int = 0


class Checked(Struct):
    """An expectation, or a number in the answer, with what became of it."""

    what: str  # a message
    held: bool
    detail: str = ""


class Explanation(Struct):
    suite: str
    target: str
    result: CaseResult
    ranking: list[RankedDocument]
    expectations: list[Checked]
    values: list[Checked]


def render_explanation(explanation: Explanation, *, colour: bool = False) -> str:
    paint, case = painter(colour), explanation.result
    evidence = case.evidence
    status = paint({"pass": "green", "fail": "red"}.get(case.status, "yellow"), case.status.upper())
    facts = [case.outcome and case.outcome.replace("_", " "), case.change, "draft" if case.draft else None]
    asked = {"follows": describe_history(case.history, 40), "with": describe_vars(case.vars)}
    head = [
        f"{status} {paint('bold', one_line(f'{explanation.suite}/{case.id}', 300))}"
        + paint("dim", f"  {', '.join(filter(None, (*facts, one_line(place(case.file, case.line)))))}"),
        f"  {one_line(case.question or '', 2000)}",
        *(f"  {label} {text}" for label, text in asked.items() if text),
    ]
    blocks = {
        "Cause": _cause(case.cause.message, case.cause, 1, paint) if case.cause else (),
        "Expectations": (_checked(item, paint) for item in explanation.expectations),
        f"Ranking ({explanation.target})": (line for item in explanation.ranking for line in _ranked(item, paint)),
        "Answer": [f"  {one_line(evidence.answer, 4000)}"] if evidence.answer else (),
        "Numbers and addresses": (_checked(item, paint) for item in explanation.values),
        "Statements": _statements(evidence.statements or (), paint),
        "Statements of the reference": _statements(evidence.reference_statements or (), paint),
        "Reasons": _reasons(case, paint),
        "Samples": _samples(case, paint),
        "Before": _before(case, case.before, paint) if case.before else (),
    }
    filled = [[paint("bold", title), *lines] for title, block in blocks.items() if (lines := list(block))]
    return "\n\n".join("\n".join(block) for block in (head, *filled)) + "\n"


def _mark(good: bool, paint: Paint) -> str:
    return paint("green", "✓") if good else paint("red", "✗")


def _checked(item: Checked, paint: Paint) -> str:
    return f"  {_mark(item.held, paint)} {item.what}" + (paint("dim", f"  {item.detail}") if item.detail else "")


def _ranked(item: RankedDocument, paint: Paint) -> Iterator[str]:
    excerpt = item.excerpt
    parts = [
        paint("green" if item.wanted else "bold", one_line(excerpt.id, 80)) + (" (wanted)" if item.wanted else ""),
        "" if excerpt.score is None else f"score {excerpt.score:.4g}",
        f"matches {one_line(', '.join(item.matched))}" if item.matched else "",
        paint("yellow", item.left_out or ""),
    ]
    yield f"  {f'{item.rank}.' if item.rank else '–':>3} " + "  ".join(filter(None, parts))
    if excerpt.text and (item.wanted or not item.left_out):
        yield paint("dim", f"      {one_line(excerpt.text, 260)}")


def _statements(statements: Sequence[Statement], paint: Paint) -> Iterator[str]:
    for statement in statements:
        yield f"  {_mark(statement.supported, paint)} {one_line(statement.text, 500)}"
        if statement.evidence:
            source = f" in {quote(statement.document)}" if statement.document else ""
            label = "evidence" if statement.supported else "nearest text"
            yield paint("dim", f"      {label}{source}: {one_line(statement.evidence, 300)}")


def _reasons(case: CaseResult, paint: Paint) -> Iterator[str]:
    for reason in case.reasons:
        remedy = paint("dim", f"; {reason.remedy}") if reason.remedy else ""
        yield f"  {paint('yellow', reason.rule)}  {one_line(reason.message, 1500)}{remedy}"
    yield from (f"  {line}" for line in case_words.why(case, most=0))


def _samples(case: CaseResult, paint: Paint) -> Iterator[str]:
    for attempt, count in case_words.sample_kinds(case):
        why = "".join(paint("dim", f"  {one_line(reason.message)}") for reason in attempt.reasons[:1])
        yield f"  {_mark(attempt.status == 'pass', paint)} {count}× {one_line(attempt.answer or '', 300)}{why}"


def _before(case: CaseResult, old: SampleView, paint: Paint) -> Iterator[str]:
    yield f"  {case_words.before(case)}"
    if old.answer:
        yield from _labelled(case_words.answers(case, 4000), paint, "  ")
    for rank, excerpt in enumerate(old.documents, 1):
        yield from _ranked(RankedDocument(excerpt, (), wanted=False, rank=rank), paint)
    yield from _statements(old.statements, paint)
