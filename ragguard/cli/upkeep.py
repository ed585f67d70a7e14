"""The commands that rewrite the cases: `pin`, `review` and `update`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence

from ragguard.cli import console
from ragguard.cli.options import add_base, add_manifest_and_suite, open_suites, run_options
from ragguard.core.errors import EXIT_FAIL, EXIT_PASS, EXIT_UNFINISHED, bad_input
from ragguard.core.settings import Suite
from ragguard.core.wording import counted, one_line, quote, without_quoted
from ragguard.gate.edits.cases import updates_of
from ragguard.gate.edits.claims import stale_notes
from ragguard.gate.edits.corpus import diff_since
from ragguard.gate.inputs import Options, load_suites
from ragguard.gate.snapshot import Snapshots
from ragguard.report.markup import painter, paragraphs
from ragguard.system.store import read_baseline
from ragguard.text.languages import reading_as
from ragguard.tools.case_files import rewrite
from ragguard.tools.pin import MEANING, describe, find_pins
from ragguard.tools.review import Item, Review, card
from ragguard.tools.splicing import CaseEdit


def add_pin_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)


def run_pin(options: argparse.Namespace) -> int:
    manifest, suites = open_suites(options)
    code, written, tried = EXIT_PASS, 0, 0
    for suite in suites:
        [inputs] = load_suites(manifest, [suite])  # in its turn, as the suite before may have pinned the same file
        if not (drafts := [case for case in inputs.cases if case.draft]):
            continue
        pins = find_pins(inputs, drafts, manifest.folder, run_options(options))
        # What a person wrote is a contract, and must not follow the documents. Such a case gets no mark.
        edits = [pin.edit(pinned=not pin.case.expect) for pin in pins if pin.fields is not None]
        refused = rewrite(manifest, suite, edits)
        console.show(describe(suite, pins, refused))
        written, tried = written + len(edits) - len(refused), tried + len(pins)
        broke = any(reply.error for pin in pins for reply in pin.replies)
        code = max(code, EXIT_UNFINISHED if broke else EXIT_FAIL if refused else EXIT_PASS)
    if written:
        console.show(f"{MEANING}\nTo record them in the baseline: ragguard accept")
    elif not tried:
        console.show("There is no draft to pin. ragguard build makes drafts from a log.")
    return code


_LABELS = {"accept": "accept as a known failure", "new": "the new answer is right"}
_DONE = {"update": "updated", "new": "updated", "accept": "accepted", "confirm": "confirmed", "skip": "skipped"}


def add_review_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    add_base(parser)


def run_review(options: argparse.Namespace) -> int:
    settings = Options(suites=options.suite, base=options.base, progress=console.progress)
    review = Review(open_suites(options)[0], settings)
    if review.errors:
        console.note(f"{counted(len(review.errors), 'case')} could not be scored; ragguard check says why.")
    if review.items:
        _walk(review)
    else:
        console.show("Nothing to review: there is no regression, pinned case or draft.")
    return EXIT_UNFINISHED if review.errors else EXIT_PASS


def _walk(review: Review) -> None:
    paint, total = painter(console.wants_colour()), len(review.items)
    done: Counter[str] = Counter()
    drafts_finished = False
    try:
        for number, item in enumerate(map(review.prepared, review.items), 1):
            console.show(card(item, f"{number:,} of {total:,}", paint))
            if (choice := _decide(review, item)) == "quit":
                break
            done[_DONE[choice]] += 1
            drafts_finished |= item.kind == "draft" and choice == "confirm"
    finally:
        parts = [f"{count:,} {what}" for what, count in done.items()]
        parts += [f"{total - done.total():,} left"] if done.total() < total else []
        saved = " Every decision is saved." if done.keys() - {"skipped"} else ""
        console.show(
            f"\n{', '.join(parts)}.{saved}" + " Run ragguard accept to record the new cases." * drafts_finished
        )


def _decide(review: Review, item: Item) -> str:
    """Asks until a choice has been carried out."""
    choices = {choice[0]: choice for choice in (*item.choices, "skip", "quit")}
    prompt = "  ".join(f"[{key}] {_LABELS.get(choice, choice)}" for key, choice in choices.items())
    while True:
        choice = choices[console.read_key(f"{prompt} >", "".join(choices)) or "q"]
        if choice in ("skip", "quit"):
            return choice
        if choice == "accept":
            reason = console.read_line("Why is it right?")
            fault = review.accept(item, reason) if reason else "a reason is needed"
        else:
            fault = review.decide(item, choice)
        if not fault:
            return choice
        console.show(f"Nothing was written: {fault}.")


_NOTHING = "No case rests on a page that moved or a figure that changed, so nothing was written."


def add_update_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    add_base(parser, "follow the edits made since this branch left REF")


def run_update(options: argparse.Namespace) -> int:
    manifest, chosen = open_suites(options)
    if not (suites := [suite for suite in chosen if suite.corpus and suite.cases]):
        raise bad_input(manifest.path.name, 0, "has no suite with both a corpus and cases", "add corpus: to the suite")
    with Snapshots(manifest, options.base) as snapshots:
        plans, notes = _plan(snapshots, suites)
    done: list[str] = []
    left: list[str] = []
    count = 0
    for suite, edits in plans:
        refused = rewrite(manifest, suite, edits)
        count += len(edits) - len(refused)
        for edit in edits:
            why = refused.get(edit.case.id)
            (left if why else done).extend(_lines(suite, edit, why))
    closing = f"Updated {counted(count, 'case')}. Run ragguard check, and commit the cases with your change."
    blocks = [done, ["Make these edits by hand:", *left] if left else [], notes]
    console.show(paragraphs([*blocks, [closing] if count else [] if left else [_NOTHING]]))
    return EXIT_FAIL if left else EXIT_PASS


def _plan(snapshots: Snapshots, suites: Sequence[Suite]) -> tuple[list[tuple[Suite, list[CaseEdit]]], list[str]]:
    loaded, earlier = load_suites(snapshots.manifest, suites), snapshots.earlier
    if not earlier or not any(diff_since(earlier, it.suite, it.documents).old for it in loaded):
        remedy = "update needs a git commit that holds the corpus as it was"
        raise bad_input("", 0, "cannot tell what changed in the corpus", remedy)
    baseline = read_baseline(snapshots.manifest, snapshots.tree)
    plans, notes, planned = [], [], set[tuple[str, int, str]]()
    for inputs in loaded:
        suite = inputs.suite
        cases = [it for it in inputs.cases if (it.file, it.line, it.id) not in planned]  # suites may share a file
        with reading_as(suite.spoken):
            found = updates_of(cases, suite, inputs.documents, snapshots, baseline.suites.get(suite.name, {}))
            notes += [] if suite.redact else stale_notes(diff_since(earlier, suite, inputs.documents))
        plans.append((suite, [CaseEdit(case, found[case.id]) for case in cases if case.id in found]))
        planned |= {(case.file, case.line, case.id) for case in cases if case.id in found}
    return plans, list(dict.fromkeys(notes))


def _lines(suite: Suite, edit: CaseEdit, refusal: str | None) -> Iterator[str]:
    case = edit.case
    yield one_line(f"{suite.name}/{case.id}", 300) + "  " + one_line(f"{case.file}:{case.line}")
    said = [f"{update.field}: {quote(update.old, 200)} → {quote(update.new, 200)}" for update in edit.updates]
    for line in (*said, *([f"not written: {refusal}"] if refusal else [])):
        yield f"    {without_quoted(line) if suite.redact else line}"
