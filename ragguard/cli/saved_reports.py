"""The commands that read a JSON report: `diff`, `merge`, `comment`, and `explain`, which can also make its own."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from ragguard.cli import console
from ragguard.cli.options import add_base, add_manifest
from ragguard.cli.reporting import Delivery, add_output_options, refuse_overwriting
from ragguard.core.errors import EXIT_PASS, EXIT_UNFINISHED, RagguardError, RunError, bad_input
from ragguard.core.report import Report
from ragguard.core.wording import quote
from ragguard.gate.explain import explain_case, explain_saved
from ragguard.gate.inputs import Options
from ragguard.gate.saved_reports import compare_reports, merge_reports, refuse_outdated
from ragguard.manifest import load_manifest
from ragguard.report import chosen_suites
from ragguard.report.github_event import read_event
from ragguard.report.github_publish import failure_markdown, framed, marker, report_comment
from ragguard.report.terminal import render_explanation
from ragguard.system.store import read_report
from ragguard.system.tree import as_text


def add_diff_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="a JSON report from check or merge")
    parser.add_argument("new", metavar="NEW", type=Path, help="the report to compare with it")
    add_output_options(parser, github=False)


def run_diff(options: argparse.Namespace) -> int:
    delivery, files = Delivery(options), (options.old, options.new)
    refuse_overwriting(options.report, files)
    old, new = map(read_report, files)
    return delivery.send(compare_reports(old, new, *(as_text(str(file)) for file in files)))


def add_merge_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", metavar="REPORT", type=Path, nargs="+", help="each shard's JSON report")
    add_output_options(parser)


def run_merge(options: argparse.Namespace) -> int:
    delivery = Delivery(options)
    shards: list[tuple[str, Report]] = []
    try:
        refuse_overwriting(options.report, options.reports)
        for path in options.reports:
            shards.append((str(path), read_report(path)))
        report = merge_reports(shards)
        refuse_outdated(*shards[0], delivery.event.head_sha if delivery.event else None)
    except RagguardError as error:
        manifest, suites = (shards[0][1].manifest, chosen_suites(shards[0][1])) if shards else ("ragguard.yaml", ())
        delivery.fail(error, manifest, suites)
        raise
    return delivery.send(report)


def add_comment_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", help="a JSON report from check or merge")
    about = "from the repository's root; if REPORT is missing, this manifest's comment says that there is no verdict"
    add_manifest(parser, about)


def run_comment(options: argparse.Namespace) -> int:
    """The report may come from a fork, and so decides nothing but the text."""
    from ragguard.report.github_api import deliver  # which the other commands here are spared loading

    event = read_event(os.environ)
    if not event.pull_number and event.name != "workflow_run":
        message = f"a {quote(event.name)} event has no pull request to comment on"
        raise bad_input("", 0, message, "run this on pull_request or workflow_run")
    path = Path(options.report)
    if options.manifest and not path.exists():
        # A run that stopped early leaves no report, and the comment of the run before it must not stand for it.
        manifest = Path(options.manifest).as_posix()
        markdown = failure_markdown(RunError("The run left no report; its log says why."), manifest)
        deliver(framed(marker(manifest), markdown, event), event, create=False)
    report = read_report(path)
    if report.covers.shard:
        remedy = "post the report that ragguard merge writes"
        raise bad_input(options.report, 0, "this is the report of one shard", remedy)
    if report.head not in (None, event.head_sha):
        message = f"this report is for commit {quote(report.head or '', 12)}, and this run for {event.head_sha:.11}"
        raise bad_input(options.report, 0, message, "post the report that this commit's own run saved")
    console.note(f"ragguard: {deliver(report_comment(report, event), event) or 'the comment is up to date'}")
    return EXIT_PASS


def add_explain_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="SUITE/ID", type=as_text, help="the case, as check names it")
    parser.add_argument("--from", dest="saved", metavar="REPORT", type=Path, help="show the run in a JSON report")
    add_manifest(parser)
    add_base(parser)


def run_explain(options: argparse.Namespace) -> int:
    if options.saved:
        explanation = explain_saved(read_report(options.saved), options.name)
    else:
        asked = Options(base=options.base, digests=False, announce=console.note)
        explanation = explain_case(load_manifest(options.manifest), options.name, asked)
    console.show(render_explanation(explanation, colour=console.wants_colour()))
    return EXIT_UNFINISHED if explanation.result.status == "error" else EXIT_PASS
