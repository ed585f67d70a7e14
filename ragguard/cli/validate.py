"""`ragguard validate`: check the manifest and every file it names, and lint the test set."""

from __future__ import annotations

import argparse

from ragguard.cli import console
from ragguard.cli.options import (
    add_format,
    add_manifest_and_suite,
)
from ragguard.core.errors import EXIT_FAIL, EXIT_PASS, raise_errors
from ragguard.tools.validate import describe, validate


def add_validate_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    add_format(parser)


def run_validate(options: argparse.Namespace) -> int:
    validation = validate(options.manifest, options.suite)
    console.obey_redact(it.suite for it in validation.surveys)
    if options.format == "json":
        console.show_json(validation.as_json())
    raise_errors(validation.bad_input)
    if options.format == "text":
        console.show(describe(validation, strict=options.strict, colour=console.wants_colour()))
    failed = any(options.strict or problem.severity == "error" for problem in validation.problems)
    return EXIT_FAIL if failed else EXIT_PASS
