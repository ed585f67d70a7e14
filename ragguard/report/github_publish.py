"""Sends a run's result to every place that GitHub shows one. No failure here changes the verdict."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from ragguard.core import limits
from ragguard.core.errors import InputError, Problem, RagguardError, error_lines
from ragguard.core.ids import digest
from ragguard.core.report import CaseResult, Edit, GateChange, Report, StalePage
from ragguard.core.results import Cause
from ragguard.core.wording import counted, one_line, printable, quote, without_quoted
from ragguard.report import case_words, chosen_suites, findings, redacted
from ragguard.report.case_words import in_repository
from ragguard.report.findings import SECTIONS, Findings
from ragguard.report.github_event import Event
from ragguard.report.markdown import code_block, render_markdown
from ragguard.system import secrets
from ragguard.system.privacy import Privacy

MOST_LINES = 20
LINE_CHARACTERS = 500
BODY_BYTES = 60_000
PER_LEVEL = 10  # the runner drops a step's further annotations
CASES_NAMED_AT_A_CAUSE = 5
SUMMARY_BYTES = limits.MIB - 16 * limits.KIB  # at 1 MiB the runner drops a step's whole summary
SMALLEST_SUMMARY_BYTES = 4 * limits.KIB
MESSAGE_CHARACTERS = 2_000

_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


@dataclass(frozen=True)
class Publisher:
    """Writes the outputs, annotations, job summary and comment."""

    event: Event
    comment: bool
    warn: Callable[[str], None]
    emit: Callable[[str], None]  # prints a line as it is, adding the line end

    def report(self, report: Report, path: Path | None) -> None:
        report = redacted(report)
        outputs = {
            "verdict": report.verdict,
            "regressions": str(len(report.blocking)),
            "unasked": " ".join(name for name, suite in report.suites.items() if suite.skipped),
            "report": str(path.absolute()) if path else "",
        }
        self._tell_runner(outputs, _annotations(report), lambda room: render_markdown(report, room))
        if not report.covers.shard:
            self._post(lambda: report_comment(report, self.event))

    def failure(self, error: RagguardError, manifest: str, suites: Sequence[str] = (), *, redact: bool = False) -> None:
        """For a run that ended before it had a report, so that an earlier pass does not stay on the pull request.

        `manifest` is relative to the repository's root, and `suites` are those of `--suite`: together they
        pick the comment. `redact` drops quoted text, and is for a manifest with any redacted suite.
        """
        secrets.remember(self.event.token or "", "${GITHUB_TOKEN}")
        markdown, annotations = failure_markdown(error, manifest, redact=redact), []
        for it in _problems(error)[:PER_LEVEL]:
            message, file = _fit_to_post(f"{it.message}; {it.remedy}", redact), in_repository(manifest, it.file)
            annotations.append(annotation("error", f"ragguard: {it.rule}", [message], file, it.line))
        unfinished = annotation("error", "ragguard could not finish", [_fit_to_post(str(error), redact)])
        outputs = {"verdict": "error", "regressions": "0", "unasked": "", "report": ""}
        self._tell_runner(outputs, annotations or [unfinished], lambda _: markdown)
        self._post(lambda: framed(marker(manifest, suites), markdown, self.event))

    def _tell_runner(self, outputs: dict[str, str], commands: Iterable[str], summary: Callable[[int], str]) -> None:
        if self.event.output_file:
            with self._only_warning("the step outputs"):
                append_outputs(self.event.output_file, outputs)
        with self._only_warning("the annotations"):
            for command in commands:
                self.emit(command)
        if self.event.summary_file:
            with self._only_warning("the job summary"):
                append_summary(self.event.summary_file, summary)

    def _post(self, body: Callable[[], str]) -> None:
        if not (self.comment and self.event.pull_number):
            return
        from ragguard.report.github_api import deliver  # so that a push or a shard does not wait for requests to load

        with self._only_warning("the comment"):
            if why_not := deliver(body(), self.event):
                self.warn(f"ragguard: {why_not}")

    @contextmanager
    def _only_warning(self, what: str) -> Iterator[None]:
        try:
            yield
        except RagguardError as error:
            self.warn(f"{error} (the verdict stands)")
        except Exception as error:
            # The text of an unforeseen error could hold the token.
            why = error.strerror or error if isinstance(error, OSError) else type(error).__name__
            self.warn(f"ragguard: could not write {what}: {why} (the verdict stands)")


def failure_markdown(error: RagguardError, manifest: str, *, redact: bool = False) -> str:
    """Why there is no verdict. A code fence keeps all of it inert, file names included."""
    found = error_lines(_problems(error)) or str(error).splitlines()
    lines = [_fit_to_post(line, redact) for line in (f"Manifest: {manifest}", *found[:MOST_LINES])]
    if len(found) > MOST_LINES:
        lines.append(f"…and {counted(len(found) - MOST_LINES, 'more line')} in the log")
    why = "the input needs fixing" if _problems(error) else "the run could not finish"
    return f"## ⚠️ ragguard: no verdict, {why}\n\nThis commit has not been checked.\n\n{code_block('text', lines)}\n"


def _problems(error: RagguardError) -> Sequence[Problem]:
    return error.problems if isinstance(error, InputError) else ()


def _fit_to_post(text: str, redact: bool) -> str:
    text = Privacy().text(text)
    return one_line(without_quoted(text) if redact else text, LINE_CHARACTERS)


def marker(manifest: str, suites: Iterable[str] = ()) -> str:
    """The first line of the comment for a manifest, or for some of its suites. A digest, so no name can break out."""
    return f"<!-- ragguard:{digest(json.dumps([manifest, *sorted(set(suites))]), 16)} -->"


def report_comment(report: Report, event: Event) -> str:
    """The whole comment for a report, under the size limit."""
    first_line = marker(report.manifest, chosen_suites(report))
    room = BODY_BYTES - len(framed(first_line, "", event).encode()) - 1
    return framed(first_line, render_markdown(redacted(report), limit=room), event)


def framed(first_line: str, markdown: str, event: Event) -> str:
    """`markdown` between the marker and a line that says which commit and run it is about."""
    about = [f"Commit {event.head_sha[:7]}"] if event.head_sha else []
    about += [f"[job summary and log]({event.run_url})"] if event.run_url else []
    footer = f"\n\n<sub>{' · '.join(about)}</sub>" if about else ""
    if about and "\n" not in markdown.rstrip():  # a comment of one line stays one line
        footer = f" · {about[0]}".lower()
    return f"{first_line}\n{markdown.rstrip()}{footer}"


def _annotations(report: Report) -> Iterator[str]:
    """Errors for what fails the gate, warnings for what a reviewer should know, and notices for edits."""
    found = Findings(report)

    def at(level: str, title: str, lines: Iterable[str], place: Cause | CaseResult | Edit | StalePage) -> str:
        return annotation(level, title, lines, in_repository(report.manifest, place.file), place.line)

    def at_group(level: str, group: findings.Group) -> Iterator[str]:
        title = SECTIONS[group.section].title
        # The cause comes first: it is in the pull request's diff, where the cases seldom are.
        if (cause := group.cause) and in_repository(report.manifest, cause.file):
            heading = f"{title}: {counted(len(group.cases), 'case')} traced to this change"
            yield at(level, heading, _about_cause(cause, group.cases), cause)
        for suite, case in group.cases:
            yield at(level, f"{title}: {suite}/{case.id}", case_words.case_lines(case), case)

    suite_wide = (
        annotation("error", it.title, [it.explanation], report.manifest, it.bound.line if it.bound else 0)
        for it in found.suite_wide
    )
    damage = (at("error", "Content lost or garbled", case_words.edit_details(it), it) for it in found.damage)
    blocking = (at_group("error", it) for it in found.groups(*findings.BLOCKING)[:PER_LEVEL])
    yield from _in_turn(suite_wide, damage, *blocking)
    pages = ((page, edit) for edit in found.told for page in edit.stale)
    stale = (at("warning", "This may be out of date", _about_stale(page, edit), page) for page, edit in pages)
    excused = (at_group("warning", it) for it in found.groups("accepted", "tolerated", "inherited")[:PER_LEVEL])
    yield from _in_turn(map(_at_gate_change, found.gate_changes), stale, *excused)
    unasked = [annotation("notice", "Not everything was checked", [found.unasked])] if found.unasked else []
    yield from _in_turn(unasked, (at("notice", findings.TOLD, case_words.edit_details(it), it) for it in found.told))


def _in_turn(*sources: Iterable[str]) -> Iterator[str]:
    """As many as the runner takes, one from each source in turn, so that a large group crowds out no other."""
    return islice(filter(None, chain.from_iterable(zip_longest(*sources))), PER_LEVEL)


def _about_cause(cause: Cause, cases: Sequence[findings.Named]) -> Iterator[str]:
    yield from (cause.message, case_words.plain(case_words.cause_pieces(cause)))
    for suite, case in cases[:CASES_NAMED_AT_A_CAUSE]:
        yield f"• {suite}/{case.id}" + (f" {quote(case.question)}" if case.question else "")
    if (rest := len(cases) - CASES_NAMED_AT_A_CAUSE) > 0:
        yield f"…and {rest:,} more"


def _about_stale(page: StalePage, edit: Edit) -> list[str]:
    changed = f"It {case_words.stale_line(page)}, but {case_words.page_place(edit)} has changed:"
    return [changed, *case_words.plain_lines(case_words.edit_lines(edit))]


def _at_gate_change(change: GateChange) -> str:
    title, subject, values = case_words.gate_change(change)
    return annotation("warning", f"Change to the gate: {title}", [subject, *case_words.plain_lines(values)])


def annotation(level: str, title: str, lines: Iterable[str], file: str | None = None, line: int | None = None) -> str:
    """The one line that makes the runner show it. `file` is relative to the repository's root."""
    properties = {"file": file, "line": file and line, "title": one_line(title)}
    listed = (f"{key}={printable(str(it)).translate(_PROPERTY_ESCAPES)}" for key, it in properties.items() if it)
    message = printable("\n".join(filter(None, lines))[:MESSAGE_CHARACTERS]).translate(_MESSAGE_ESCAPES)
    command = f"::{level} {','.join(listed)}::{message}"
    # The older command form counts anywhere in a line, and some log readers break lines at these separators.
    return command.replace("##[", "## [").replace("\u2028", " ").replace("\u2029", " ")


def append_summary(file: Path, render: Callable[[int], str]) -> None:
    """Add `render(room)` to the job summary, where `room` is the bytes that the step has left."""
    with file.open("ab") as summary:
        room = SUMMARY_BYTES - summary.tell()
        text = render(max(room, SMALLEST_SUMMARY_BYTES)).encode("utf-8", "replace")
        if len(text) > room:
            raise OSError("this step's summary is full")
        summary.write(b"\n" + text + b"\n" if summary.tell() else text + b"\n")


def append_outputs(file: Path, outputs: Mapping[str, str]) -> None:
    with file.open("ab") as stream:
        for name, value in outputs.items():
            if "\n" in value or "\r" in value:
                end = f"ragguard-{os.urandom(16).hex()}"
                entry = f"{name}<<{end}\n{value}\n{end}\n"
            else:
                entry = f"{name}={value}\n"
            stream.write(entry.encode("utf-8", "surrogateescape"))
