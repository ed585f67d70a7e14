"""Sends a report where the command line asks: stdout, files and GitHub.

No file that it writes replaces an input, and none outlives a run that had no verdict.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ragguard.cli import console
from ragguard.cli.options import add_format
from ragguard.core.errors import EXIT_FAIL, EXIT_PASS, EXIT_UNFINISHED, RagguardError, bad_input
from ragguard.core.ids import digest
from ragguard.core.report import Report
from ragguard.core.wording import quote
from ragguard.report import FORMATS, chosen_suites, redacted, render
from ragguard.system.store import write_whole
from ragguard.system.tree import own_kind

if TYPE_CHECKING:
    from ragguard.report.github_event import Event
    from ragguard.report.github_publish import Publisher

_EXIT_CODES = {"pass": EXIT_PASS, "fail": EXIT_FAIL, "error": EXIT_UNFINISHED}
_EXTENSIONS = {extension: name for name, (_, _, extensions) in FORMATS.items() for extension in extensions}


def add_output_options(parser: argparse.ArgumentParser, *, github: bool = True) -> None:
    add_format(parser, tuple(FORMATS))
    report_help = "also write the report to a .json, .md, .xml, .html or .txt file; repeatable"
    parser.add_argument("--report", metavar="FILE", type=Path, action="append", default=[], help=report_help)
    parser.add_argument("-v", "--verbose", action="store_true", help="also list known failures, topics and all figures")
    if not github:
        parser.set_defaults(github=False)
        return
    parser.add_argument("--github", action="store_true", help="in a workflow: comment, annotate and set outputs")
    parser.add_argument("--no-comment", action="store_true", help="with --github, do everything but comment")


class Delivery:
    """Where a report goes. Made before the run, so that a report's name is refused then, and not after it."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self.event: Event | None = None
        for file in options.report:
            if file.suffix.lower() not in _EXTENSIONS:
                remedy = f"end it in {', '.join(_EXTENSIONS)}"
                raise bad_input("", 0, f"cannot tell the format of {quote(str(file))}", remedy)
        if options.github:
            from ragguard.report.github_event import read_event

            self.event = read_event(os.environ)
        self.is_logged = bool(self.event or os.environ.get("CI"))  # a log outlives the terminal

    def send(self, report: Report, manifest: str | None = None) -> int:
        """Print, save and publish `report`, and return its exit code. `manifest` is its path from here."""
        options = self._options
        if options.format == "text":
            from ragguard.report.terminal import render_text

            shown = redacted(report) if self.is_logged else report
            console.show(render_text(shown, colour=console.wants_colour(), verbose=options.verbose, manifest=manifest))
        else:
            chunks = render(report, options.format)
            console.write(map(console.inert, chunks) if options.format == "markdown" else chunks)
        files: list[Path] = [*options.report]
        as_json = next((file for file in files if file.suffix.lower() == ".json"), None)
        if self.event and not as_json:  # the Action's `report` output needs one
            import tempfile

            folder = os.environ.get("RUNNER_TEMP") or tempfile.mkdtemp(prefix="ragguard-")
            as_json = Path(folder, f"ragguard-{digest(f'{report.manifest}{report.covers}')}.json")
            files.append(as_json)
        try:
            for file in files:
                write_whole(file, map(str.encode, render(report, _EXTENSIONS[file.suffix.lower()])))
        except RagguardError as error:
            self.fail(error, report.manifest, chosen_suites(report))
            raise
        if self.event:
            self._publisher(self.event).report(report, as_json)
        return _EXIT_CODES[report.verdict]

    def fail(self, error: RagguardError, manifest: str, suites: Sequence[str], *, redact: bool = False) -> None:
        """Tell GitHub that there is no verdict."""
        if self.event:
            self._publisher(self.event).failure(error, manifest, suites, redact=redact)

    def _publisher(self, event: Event) -> Publisher:
        from ragguard.report.github_publish import Publisher

        # The runner reads its commands from either stream, so they keep out of a document on stdout.
        stream = sys.stdout if self._options.format == "text" else sys.stderr
        comment = not self._options.no_comment and not getattr(self._options, "shard", None)
        return Publisher(event, comment, console.note, lambda command: console.write([f"{command}\n"], stream))


def refuse_overwriting(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    taken = set(map(_identity, inputs if outputs else ()))
    for output in outputs:
        if _identity(output) in taken or own_kind(output) in ("manifest", "record"):
            raise bad_input(str(output), 0, "is an input, and would be overwritten", "write to another file")


def _identity(file: Path) -> object:
    """The same for every name of a file, on a disk that ignores case too."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return os.path.realpath(str(file).replace("\0", ""))
    return status.st_dev, status.st_ino


def withdraw_reports(arguments: Sequence[str]) -> None:
    """Remove the last run's reports, which would be taken for this one's. The command line may itself be wrong."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--report", type=Path, action="append", default=[])
    with suppress(argparse.ArgumentError, OSError):
        options, others = parser.parse_known_args(arguments)
        read = {_identity(Path(name)) for name in others}
        for report in options.report:
            if own_kind(report) == "report" and _identity(report) not in read:
                report.resolve().unlink()
