"""ragguard accept"""

from __future__ import annotations

import argparse
from pathlib import Path

from ragguard.cli import console
from ragguard.cli.options import add_base, add_manifest_and_suite, open_suites, run_options
from ragguard.core.errors import EXIT_FAIL, EXIT_PASS, EXIT_UNFINISHED, bad_input
from ragguard.core.report import CaseResult
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, one_line, quote_all, without_quoted
from ragguard.gate.accept import Acceptance, accept
from ragguard.gate.noise import case_budget, guards
from ragguard.report.case_words import samples
from ragguard.report.figures import power_notes
from ragguard.system.store import read_report
from ragguard.system.tree import as_text

MOST_LISTED = 20
_CHANGES = {"new": "new and passing", "new failing": "new and failing", "same": "with a new detail or reason"}


def add_accept_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="SUITE/ID", nargs="*", type=as_text, help="only these cases (default: all)")
    parser.add_argument("--reason", metavar="TEXT", type=as_text, help="why a regression is right; reviewers see it")
    parser.add_argument("--improved", action="store_true", help="record only the cases that got better")
    parser.add_argument("--from", dest="saved", metavar="REPORT", type=Path, help="use a saved JSON report's results")
    parser.add_argument("--offline", action="store_true", help="leave the suites that need a live app or a model")
    add_manifest_and_suite(parser)
    add_base(parser)


def run_accept(options: argparse.Namespace) -> int:
    if options.reason is not None and not options.reason.strip():
        raise bad_input("", 0, "the reason is empty", "say why the new result is right")
    manifest, _ = open_suites(options)
    plan = accept(
        manifest,
        run_options(options),
        names=options.names,
        reason=options.reason and options.reason.strip(),
        improved_only=options.improved,
        saved=options.saved and (options.saved, read_report(options.saved)),
    )
    if not plan.is_allowed:
        why, faults, remedy = _refusal(plan, manifest)
        console.note(f"Nothing was written: {why}.")
        for line in faults[:MOST_LISTED]:
            console.note(f"  {line}".rstrip())
        if len(faults) > MOST_LISTED:
            console.note(f"  …and {len(faults) - MOST_LISTED:,} more")
        console.note(remedy)
        return EXIT_UNFINISHED if plan.errors else EXIT_FAIL
    console.show(_summary(plan, manifest) + (f" It took {counted(plan.calls, 'call')}." if plan.calls else ""))
    for name, lines in plan.sampled.items():
        recorded, budget = {line.id: line.counts for line in lines}, case_budget(manifest.suites[name].gate, lines)
        unsteady = [key for key, counts in recorded.items() if counts.passed and not guards(counts, budget)]
        console.show(f"{one_line(name)}: {' '.join(power_notes(recorded, unsteady, len(lines)))}")
    if plan.unlucky:
        names = quote_all(plan.unlucky)
        console.note(f"Left as recorded, having done a little worse: {names}. Add --reason to record that.")
    if options.reason and not plan.reason_used:
        console.note("The reason was not used, as nothing is worse than the baseline. Name a case, or add --base REF.")
    return EXIT_PASS


def _refusal(plan: Acceptance, manifest: Manifest) -> tuple[str, list[str], str]:
    """Why nothing was written, a line for each case or document at fault, and what to do."""
    faults = [_fault(manifest.suites[suite], case) for suite, case in plan.errors or plan.unexplained]
    if plan.errors:
        why = f"{counted(len(faults), 'case')} could not be scored"
        return why, faults, "Fix the app and run accept again, or name the cases to record."
    if plan.unexplained:
        why = f"{counted(len(faults), 'regression needs', 'regressions need')} a reason"
        return why, faults, 'Add --reason "why it is right", or record only what got better with --improved.'
    if lost := [f"{one_line(edit.file)}  {edit.kind}" for edit in plan.unexplained_edits]:
        why = f"{counted(len(lost), 'document')} lost or garbled"
        return why, lost, 'Restore what was lost, or add --reason "why it is right".'
    why = f"the answers of {quote_all(plan.shifted)} got worse as a whole"
    return why, [], 'Add --reason "why it is right" to record them all anew.'


def _fault(suite: Suite, case: CaseResult) -> str:
    fault = case.reasons[-1].message if case.reasons else ""
    if case.samples and case.samples_before and case.status != "error":
        fault = f"{samples(case)}  {fault}"
    return f"{one_line(f'{suite.name}/{case.id}')}  {without_quoted(fault) if suite.redact else fault}"


def _summary(plan: Acceptance, manifest: Manifest) -> str:
    if not plan.files:
        return f"{one_line(manifest.baseline)} is up to date."
    parts = [f"{count:,} {_CHANGES.get(change, change)}" for change, count in sorted(plan.recorded.items())]
    parts += [f"{plan.dropped:,} dropped"] if plan.dropped else []
    wrote = f"Wrote {one_line(', '.join(plan.files))}" + (f": {', '.join(parts)}" if parts else "")
    return f"{wrote}. Commit {'them' if plan.files[1:] else 'it'} with your change."
