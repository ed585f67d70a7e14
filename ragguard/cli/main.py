"""Parses the command line, runs one command, and turns every failure into a message and an exit code."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ragguard.cli import console
from ragguard.cli.reporting import withdraw_reports
from ragguard.core.errors import EXIT_UNFINISHED, RagguardError
from ragguard.core.versions import RELEASE

EXIT_INTERRUPTED = 130
_SIGNALLED = 128

# Each with its module, which has add_NAME_options() and run_NAME(), and is imported only when it runs.
COMMANDS = {
    "init": ("test_sets", "write a working manifest, cases and baseline"),
    "check": ("check", "score every case, compare with the baseline, and give the verdict"),
    "accept": ("accept", "record today's results in the baseline"),
    "update": ("upkeep", "rewrite the cases whose page moved or whose figure changed"),
    "review": ("upkeep", "decide on regressions, pinned cases and drafts, one key each"),
    "explain": ("saved_reports", "show one case in full"),
    "validate": ("test_sets", "check the manifest and lint the test set; runs no app"),
    "build": ("test_sets", "make a test set from customer messages or a chat log"),
    "pin": ("upkeep", "turn drafts into cases, from what the app does today"),
    "coverage": ("test_sets", "find the FAQ changes that no case would catch"),
    "calibrate": ("test_sets", "measure agreement with labels, and suggest settings"),
    "diff": ("saved_reports", "compare two JSON reports case by case, as for two prompts or models"),
    "merge": ("saved_reports", "give one verdict from the reports of all shards"),
    "comment": ("saved_reports", "post a saved JSON report to its pull request"),
    "hook": ("hook", "run check or validate on each manifest that a commit touches"),
}


def build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    """The options of only those commands that `arguments` mention, as loading the others takes time."""
    parser = argparse.ArgumentParser(
        prog="ragguard",
        description="The regression gate for RAG and FAQ apps. Start with: ragguard init YOUR-DOCS",
        epilog="Exit codes: 0 pass, 1 the gate or lint failed, 2 bad input, 3 could not finish.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ragguard {RELEASE}")
    parser.add_argument("-m", "--manifest", metavar="FILE", help="the manifest; may also follow the command")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Where the command comes first, nothing can list the others.
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        _, summary = COMMANDS[name]
        sentence = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=sentence, allow_abbrev=False)
        if name in arguments:
            add_command(command, name)
    return parser


def add_command(parser: argparse.ArgumentParser, name: str) -> None:
    module = import_module(f"ragguard.cli.{COMMANDS[name][0]}")
    getattr(module, f"add_{name}_options")(parser)
    parser.set_defaults(run=getattr(module, f"run_{name}"))


def _run_command(arguments: Sequence[str]) -> int:
    try:
        options = build_parser(arguments).parse_args(arguments or ["--help"])
        return int(options.run(options))
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):  # as after --help
            withdraw_reports(arguments)
        raise


def main(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    console.obey_redact(())
    try:
        return _run_command(arguments)
    except RagguardError as error:
        console.show_error(error)
        return error.exit_code
    except KeyboardInterrupt:
        console.note("ragguard: interrupted")
        return EXIT_INTERRUPTED
    except MemoryError:
        console.note("ragguard: out of memory; split the run with --suite or --shard")
        return EXIT_UNFINISHED
    except Exception as error:
        if os.environ.get("RAGGUARD_DEBUG"):
            raise
        # Python's own exit code 1 would read as a failed gate.
        what = error if isinstance(error, OSError) else f"internal error ({type(error).__name__})"
        console.note(f"ragguard: {what}; set RAGGUARD_DEBUG=1 to see where")
        return EXIT_UNFINISHED


def run() -> NoReturn:
    """The console script."""
    console.prepare()
    try:
        code = main(sys.argv[1:])
    except SystemExit as stop:
        code = int(stop.code or 0)
    if code > _SIGNALLED:  # all is cleaned up, and Python's own shutdown can crash beside calls that were abandoned
        os._exit(code)
    gc.freeze()
    sys.exit(code)
