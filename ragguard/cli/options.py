"""Options that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from ragguard.cli import console
from ragguard.core.errors import Problem, raise_errors
from ragguard.core.settings import Manifest, Suite
from ragguard.gate.inputs import BaseRef, Options, select_suites
from ragguard.manifest import find_manifest, read_manifest
from ragguard.system.tree import as_text

_BASE = "also compare with the commit where this branch left REF"
_NEAREST = "the manifest (default: the nearest ragguard.yaml at or above this folder)"


def add_manifest(parser: argparse.ArgumentParser, about: str = _NEAREST) -> None:
    # With no default, a value given before the command is kept.
    parser.add_argument("-m", "--manifest", metavar="FILE", default=argparse.SUPPRESS, help=about)


def add_manifest_and_suite(parser: argparse.ArgumentParser) -> None:
    add_manifest(parser)
    about = "only this suite; repeatable"
    parser.add_argument("--suite", metavar="NAME", type=as_text, action="append", default=[], help=about)


def open_suites(options: argparse.Namespace) -> tuple[Manifest, list[Suite]]:
    """The manifest and the suites that the command line chooses. What is printed from here on obeys their `redact`."""
    problems: list[Problem] = []
    manifest = read_manifest(find_manifest(options.manifest), problems)
    console.obey_redact(manifest.suites.values())
    raise_errors(problems)
    suites = select_suites(manifest, options.suite)
    console.obey_redact(suites)
    return manifest, suites


def add_base(parser: argparse.ArgumentParser, about: str = _BASE) -> None:
    parser.add_argument("--base", metavar="REF", type=lambda name: BaseRef((name,)), help=about)


def run_options(options: argparse.Namespace) -> Options:
    """What the command line asks of a run, which tells the terminal how it is going."""
    chosen = {name: getattr(options, name) for name in ("base", "offline", "shard") if name in options}
    return Options(suites=options.suite, progress=console.progress, announce=console.note, **chosen)


def add_format(parser: argparse.ArgumentParser, choices: Sequence[str] = ("text", "json")) -> None:
    parser.add_argument("--format", choices=choices, default="text", help="what to print (default: text)")
