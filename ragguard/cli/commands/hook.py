"""ragguard hook: the entry point of both pre-commit hooks."""

from __future__ import annotations

import argparse
import os
from importlib import import_module
from pathlib import Path

from ragguard.cli import console
from ragguard.core.errors import EXIT_PASS, RagguardError, bad_input
from ragguard.core.wording import one_line
from ragguard.pipeline.touched import touched_manifests
from ragguard.system.git import Repository, repository_at
from ragguard.system.tree import as_text, on_disk

_ALWAYS = {"check": ["--offline"], "validate": []}
_OPTIONS_WITH_VALUES = ("-m", "--manifest", "--suite", "--base")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=tuple(_ALWAYS))
    parser.add_argument(
        "rest", metavar="[OPTION ...] FILE", nargs=argparse.REMAINDER, help="its options, then the changed files"
    )


def run(options: argparse.Namespace) -> int:
    repository = repository_at(Path.cwd())
    if repository is None:
        raise bad_input("", 0, "this is not a git repository", f"run ragguard {options.action} instead")
    if index := os.environ.get("GIT_INDEX_FILE"):  # `git commit -a` stages into an index of its own
        repository = Repository(repository.root, {"GIT_INDEX_FILE": str(Path(index).absolute())})
    manifests, passed_on, files = _split(options.rest)
    touched = touched_manifests(repository, files, manifests)
    codes = [EXIT_PASS]
    for name in touched:
        if len(touched) > 1 or "/" in name:
            console.show(f"{one_line(name)}:")
        path = os.path.relpath(repository.root / on_disk(name))
        codes.append(_run_action(options.action, [f"--manifest={path}", *_ALWAYS[options.action], *passed_on]))
    return max(codes)


def _split(arguments: list[str]) -> tuple[list[str], list[str], list[str]]:
    """pre-commit puts file names straight after the hook's args, and a name may start with a dash."""
    manifests, passed_on, rest = [], [], list(arguments)
    while rest and rest[0].startswith("-") and not os.path.lexists(rest[0]):
        option, equals, value = rest.pop(0).partition("=")
        if option in _OPTIONS_WITH_VALUES and not equals and rest:
            value = rest.pop(0)
        if option in ("-m", "--manifest"):
            manifests.append(as_text(value))
        else:
            passed_on.append(f"{option}={value}" if value else option)
    return manifests, passed_on, rest


def _run_action(action: str, arguments: list[str]) -> int:
    command = import_module(f"ragguard.cli.commands.{action}")
    parser = argparse.ArgumentParser(prog=f"ragguard hook {action}")
    command.add_arguments(parser)
    try:
        return int(command.run(parser.parse_args(arguments)))
    except RagguardError as error:  # one manifest's fault must not hide another's
        console.show_error(error)
        return error.exit_code
