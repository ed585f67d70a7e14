"""ragguard hook: the entry point of both pre-commit hooks."""

from __future__ import annotations

import argparse
import os
from functools import partial
from pathlib import Path

from ragguard.cli import console
from ragguard.cli.main import add_command
from ragguard.cli.reporting import withdraw_reports
from ragguard.core.errors import EXIT_PASS, RagguardError
from ragguard.core.ids import digest
from ragguard.core.settings import Manifest
from ragguard.core.wording import one_line
from ragguard.gate.inputs import baseline_digest, inputs_digest
from ragguard.gate.snapshot import touched_manifests
from ragguard.system.git import Repository, open_repository
from ragguard.system.store import locked, write_whole
from ragguard.system.tree import as_text

_ALWAYS = {"check": ["--offline"], "validate": []}


def add_hook_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=tuple(_ALWAYS))
    about = "its options, then the changed files"
    parser.add_argument("rest", metavar="[OPTION ...] FILE", nargs=argparse.REMAINDER, help=about)


def run_hook(options: argparse.Namespace) -> int:
    repository = open_repository(Path.cwd(), f"run ragguard {options.action} instead")
    root = repository.root
    if index := os.environ.get("GIT_INDEX_FILE"):  # `git commit -a` stages into an index of its own
        repository = Repository(root, {**repository.variables, "GIT_INDEX_FILE": str(root / index)})
    manifests, passed_on, files = _split(options.action, options.rest)
    touched = touched_manifests(repository, _from_root(files, root), _from_root(manifests, root))
    codes = [EXIT_PASS]
    for manifest in touched:
        path = os.path.relpath(manifest.path)
        arguments = [f"--manifest={path}", *_ALWAYS[options.action], *passed_on]
        heading = f"{one_line(as_text(path))}:" if len(touched) > 1 or path != manifest.path.name else None
        action = partial(_run_action, options.action, arguments, heading)
        codes.append(_once(action, manifest, files, repository) if os.environ.get("PRE_COMMIT") else action())
    return max(codes)


def _from_root(names: list[str], root: Path) -> list[str]:
    """Names are from the working folder, which for a nested config is not the repository's root."""
    paths = (root / name if os.path.lexists(root / name) and not os.path.lexists(name) else name for name in names)
    return [as_text(Path(os.path.relpath(path, root)).as_posix()) for path in paths]


def _once(action: partial[int], manifest: Manifest, files: list[str], repository: Repository) -> int:
    """pre-commit splits a long list of files between calls. The later ones take the first one's exit code."""
    import psutil

    caller = psutil.Process(os.getppid())
    inputs = inputs_digest(manifest, manifest.suites.values()) if manifest.suites else ""
    state = digest(f"{caller.pid} {caller.create_time()} {inputs} {baseline_digest(manifest)}", 32)
    share = digest("\0".join(files), 32)
    memo = repository.git_path("ragguard") / digest(f"{Path.cwd()} {action.args}", 16)
    with locked(memo):
        earlier = memo.read_text().split() if memo.is_file() else []
        if earlier[:1] == [state] and earlier[1] != share:
            return int(earlier[2])
        code = action()
        write_whole(memo, f"{state} {share} {code}".encode())
    return code


def _split(action: str, arguments: list[str]) -> tuple[list[str], list[str], list[str]]:
    """pre-commit puts file names straight after the hook's args, and a name may start with a dash."""
    manifests, passed_on, rest = [], [], list(arguments)
    while rest and rest[0].startswith("-") and not os.path.lexists(rest[0]):
        option, equals, value = rest.pop(0).partition("=")
        if not equals and rest and _takes_value(action, option):
            value = rest.pop(0)
        if option in ("-m", "--manifest"):
            manifests.append(value)
        else:
            passed_on.append(f"{option}={value}" if value else option)
    return manifests, passed_on, rest


def _takes_value(action: str, option: str) -> bool:
    try:
        _parser(action, exit_on_error=False).parse_known_args([option])
    except argparse.ArgumentError:
        return True
    return False


def _parser(action: str, *, exit_on_error: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"ragguard hook {action}", exit_on_error=exit_on_error)
    add_command(parser, action)
    return parser


def _run_action(action: str, arguments: list[str], heading: str | None) -> int:
    if heading:
        console.show(heading)
    options = _parser(action).parse_args(arguments)
    try:
        return int(options.run(options))
    except RagguardError as error:  # one manifest's fault must not hide another's
        withdraw_reports(arguments)
        console.show_error(error)
        return error.exit_code
