"""ragguard check"""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ragguard.cli import console
from ragguard.cli.options import add_base, add_manifest_and_suite, run_options
from ragguard.cli.reporting import Delivery, add_output_options, refuse_overwriting
from ragguard.core.errors import Problem, RagguardError, bad_input
from ragguard.core.report import Report
from ragguard.core.rows import Case
from ragguard.core.settings import Manifest, Target
from ragguard.core.wording import quote
from ragguard.gate.inputs import BaseRef, input_files, select_suites
from ragguard.gate.run import open_gate, raise_with_file_problems
from ragguard.load import source_pattern
from ragguard.manifest import find_manifest, read_manifest
from ragguard.system.store import write_whole
from ragguard.system.tree import Glob, WorkingTree, as_text, name_in_repository
from ragguard.targets.recorded import traces_jsonl

if TYPE_CHECKING:
    from ragguard.report.github_event import Event


def add_check_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    add_base(parser)
    parser.add_argument("--offline", action="store_true", help="skip the suites that need a live app or a model")
    parser.add_argument("--shard", metavar="I/N", type=_shard, help="score part I of N; merge joins the reports")
    parser.add_argument("--save-traces", metavar="FILE", type=Path, help="save the app's replies, for type: recorded")
    add_output_options(parser)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError("write it as I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def run_check(options: argparse.Namespace) -> int:
    delivery = Delivery(options)
    event = delivery.event
    path = Path(options.manifest or "ragguard.yaml").absolute()
    redact = False
    try:
        path = find_manifest(options.manifest)
        problems: list[Problem] = []
        manifest = read_manifest(path, problems)
        redact = any(suite.redact for suite in manifest.suites.values())
        raise_with_file_problems(manifest, problems)
        report = _check(manifest, options, event)
    except RagguardError as error:
        if event:  # the path may be the fault, so it is not followed without need
            delivery.fail(error, name_in_repository(path), options.suite, redact=redact)
        if redact and delivery.is_logged:
            raise error.redacted() from None
        raise
    report = structs.replace(report, head=event.head_sha if event else None)
    return delivery.send(report, None if event else as_text(options.manifest or path.name))


def _check(manifest: Manifest, options: argparse.Namespace, event: Event | None) -> Report:
    traces: list[Case] = []
    if options.report:
        refuse_overwriting(options.report, input_files(manifest))
    if options.save_traces:
        _check_traces_can_be_saved(manifest, options)
    is_saved = bool(event or options.report or options.format == "json")
    asked = structs.replace(
        run_options(options),
        base=options.base or (_base_of(event) if event else None),
        unasked=_unasked_suites(manifest, event),
        digests=is_saved,
        all_evidence=is_saved or options.format == "html",
        on_reply=traces.append if options.save_traces else None,
    )
    with open_gate(manifest, asked) as gate:
        report = gate.report()
    _keep_until_exit(gate, report)
    if options.save_traces and report.verdict == "error" and options.save_traces.is_file():
        console.note(f"ragguard: some cases got no reply, so {options.save_traces} is left as it was")
    elif options.save_traces:
        failed = {case.id for _, case in report.results() if case.status == "error"}
        write_whole(options.save_traces, traces_jsonl(trace for trace in traces if trace.id not in failed))
    return report


def _keep_until_exit(*parts: object) -> None:
    """Freeing a large run piece by piece takes a tenth of its time. In a ring, it is left to the operating system."""
    ring: list[object] = [*parts]
    ring.append(ring)


def _check_traces_can_be_saved(manifest: Manifest, options: argparse.Namespace) -> None:
    asked = [suite for suite in select_suites(manifest, options.suite) if suite.cases]
    if len(asked) != 1 or (options.offline and asked[0].needs):
        raise bad_input("", 0, "--save-traces needs exactly one suite whose cases run", "name it with --suite")
    if asked[0].redact:
        message = "this suite is redacted, so its traces are not saved"
        raise bad_input(asked[0].file, asked[0].line_of("redact"), message, "leave out --save-traces")
    # Recording anew for another suite that replays the file is what the option is for.
    suites = {
        name: suite if suite is asked[0] else structs.replace(suite, target=Target())
        for name, suite in manifest.suites.items()
    }
    refuse_overwriting([options.save_traces], [*input_files(structs.replace(manifest, suites=suites)), *options.report])
    tree = WorkingTree(manifest.folder)
    for source in (source for suite in suites.values() for source in (*suite.corpus, *suite.cases) if source.path):
        if Glob(tree.real(source_pattern(source, tree))).matches(tree.real(str(options.save_traces.absolute()))):
            message = f"the saved traces would be read as part of {quote(source.path or '')}"
            raise bad_input(source.file, source.line, message, "save them elsewhere")


def _base_of(event: Event) -> BaseRef | None:
    refs = tuple(filter(None, (event.base_sha, event.base_ref)))
    if not refs:
        return None
    pull_head = event.head_sha if event.pull_number else None
    return BaseRef(refs, pull_head, doubts_checkout=event.name != "pull_request", optional=event.name == "push")


def _unasked_suites(manifest: Manifest, event: Event | None) -> dict[str, str]:
    """The suites that an outsider's pull request cannot run for want of a secret, each with why."""
    if not (event and event.outsider):
        return {}
    from ragguard.report.github_event import withheld_secret

    withheld = {name: withheld_secret(suite, os.environ) for name, suite in manifest.suites.items()}
    return {name: f"{event.outsider} does not get {quote(secret)}" for name, secret in withheld.items() if secret}
