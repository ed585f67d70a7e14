"""`ragguard init`: a working manifest, cases and baseline, from the user's FAQ or from an example."""

from __future__ import annotations

import argparse
from pathlib import Path

from ragguard.cli import console, options
from ragguard.cli.file_options import add_column, remedies_as_flags
from ragguard.core.errors import EXIT_PASS, bad_input
from ragguard.system.tree import as_text, name_in_repository
from ragguard.testset.starter import start_project
from ragguard.testset.starter_text import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("faq", metavar="FAQ", nargs="?", help="a file, folder or glob (default: write an example)")
    add_column(parser, "text", "title", "id", "topic")
    options.add_manifest(parser, "the manifest to write (default: ragguard.yaml in this folder)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.column and not arguments.faq:
        raise bad_input("", 0, "--column says how to read an FAQ, and none is given", "name the FAQ's file")
    named = Path(arguments.manifest or ".")
    manifest = (named / "ragguard.yaml" if named.is_dir() else named).absolute()
    with remedies_as_flags():
        starter = start_project(manifest, arguments.faq, dict(arguments.column))
    faq, given = (name and as_text(name) for name in (arguments.faq, arguments.manifest))
    console.show(describe(starter, faq, name_in_repository(manifest), given))
    return EXIT_PASS
