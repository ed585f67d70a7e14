"""The commands that make and measure a test set: `init`, `build`, `validate`, `coverage` and `calibrate`.

Each imports its tool only when it runs, as most of them load the whole gate.
"""

from __future__ import annotations

import argparse
import re
from fractions import Fraction
from pathlib import Path

from ragguard.cli import console
from ragguard.cli.options import add_format, add_manifest, add_manifest_and_suite, open_suites
from ragguard.core.errors import EXIT_FAIL, EXIT_PASS, EXIT_UNFINISHED, Problem, bad_input, raise_errors
from ragguard.core.settings import EMBEDDINGS, Source, Suite
from ragguard.gate.inputs import Options, files_of, input_files, name_rows
from ragguard.load import read_cases, read_documents
from ragguard.system.models import KIND, Embedder, Wanted
from ragguard.system.privacy import Privacy
from ragguard.system.tree import WorkingTree, as_text
from ragguard.tools.selection import PER_TOPIC, THRESHOLD, WITHOUT_TOPICS, Rules, Selector, usual_quota

MOST_FAILURES_SHOWN = 5
# Bounded, since Fraction would work out 1e-999999999 in full.
_FRACTION = r"(?=\.?\d)\d{0,9}(?:\.\d{0,30})?(?:[eE]-?\d\d?)?|\d{1,9}/[1-9]\d{0,8}"


def _add_output(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help=f"{purpose} (.yaml, .jsonl or .csv)")
    parser.add_argument("--force", action="store_true", help="overwrite the output file")


def _add_reading(parser: argparse.ArgumentParser, *fields: str) -> None:
    def column(text: str) -> tuple[str, str]:
        field, _, name = as_text(text).partition("=")
        if field in fields and name:
            return field, name
        raise argparse.ArgumentTypeError("write " + " or ".join(f"{field}=NAME" for field in fields))

    about = f"the column that holds {' or '.join(fields)}, such as text=Body; repeatable"
    parser.add_argument("--column", metavar="FIELD=NAME", type=column, action="append", default=[], help=about)
    parser.add_argument("--encoding", metavar="NAME", help="of a file that is not UTF-8, such as windows-1250")


def add_init_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("faq", metavar="DOCS", nargs="?", help="a file, folder or glob (default: write an example)")
    about = "also test this app: module:function, module:Class.method, folder/script.py:function, or a URL"
    parser.add_argument("--app", metavar="CALL-OR-URL", type=as_text, help=about)
    parser.add_argument("--log", metavar="FILE", type=Path, help="make cases from the questions in this chat log")
    _add_reading(parser, "text", "title", "id", "topic", "speaker")
    add_manifest(parser, "the manifest to write (default: ragguard.yaml in this folder)")


def run_init(options: argparse.Namespace) -> int:
    from ragguard.tools.init import Request, start_project

    if options.column and not options.faq:
        raise bad_input("", 0, "--column says how to read an FAQ, and none is given", "name the FAQ's file")
    if (options.app or options.log) and not options.faq:
        raise bad_input("", 0, "--app and --log need your documents", "name them first, as in: ragguard init docs")
    request = Request(options.faq, options.app, options.log, dict(options.column), options.encoding)
    console.show(start_project(options.manifest, request, Options(progress=console.progress, announce=console.note)))
    return EXIT_PASS


def add_build_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("messages", metavar="MESSAGES", type=Path, help="a chat log, or a list of messages with or without topics")
    about = "drop a message this similar to a kept one; above 0, up to 1 (default: 0.8)"
    add("--threshold", metavar="T", type=_threshold, default=THRESHOLD, help=about)
    add("--model", metavar="NAME", help=f"also drop paraphrases, with an embedding model such as {EMBEDDINGS}")
    usual = f"default: {PER_TOPIC}, or {WITHOUT_TOPICS} in all if there are no topics"
    add("--per-topic", metavar="N", type=_count, help=f"how many to select of each topic ({usual})")
    add("--sweep", action="store_true", help="show what other thresholds would keep and drop")
    add("--keep-cross-topic", action="store_true", help="keep a message whose look-alike is of another topic")
    add("--extend", metavar="CASES", action="append", default=[], help="top up these cases, repeating none; repeatable")
    add("--corpus", metavar="FAQ", action="append", default=[], help="propose a document for each draft; repeatable")
    _add_reading(parser, "text", "topic", "speaker")
    add("--no-mask", action="store_true", help="leave keys, e-mail addresses and phone, card and account numbers in")
    _add_output(parser, "write the selected messages as draft cases")
    add_format(parser)


def run_build(options: argparse.Namespace) -> int:
    from ragguard.load.chat_logs import read_log
    from ragguard.tools import build
    from ragguard.tools.case_files import check_destination, save_drafts

    tree = WorkingTree(Path())
    extended = [Source(as_text(name), encoding=options.encoding) for name in options.extend]
    documents = [Source(as_text(name), encoding=options.encoding) for name in options.corpus]
    if options.output:
        inputs = [options.messages, *map(tree.path, files_of([*extended, *documents], tree))]
        check_destination(options.output, overwrite=options.force, inputs=inputs)
    elif options.corpus:
        raise bad_input("", 0, "--corpus proposes documents for the drafts, and none are written", "add -o FILE")
    notes: list[Problem] = []
    problems: list[Problem] = []
    messages = read_log(options.messages, dict(options.column), options.encoding, notes)
    existing = read_cases(extended, tree, problems, needs_expectations=False)
    corpus = read_documents(documents, tree, problems)
    name_rows(existing, Suite(""), problems)
    raise_errors(problems)
    for note in notes:
        console.note(f"Note: {note}")
    embedder = None if options.model is None else Embedder(Wanted(options.model, Path(), KIND))
    selector = Selector(messages, existing, embedder)
    rules = Rules(options.threshold, options.per_topic or usual_quota(messages), options.keep_cross_topic)
    summary = build.summarise(selector, rules, sweep=options.sweep)
    selected = selector.selected(summary.messages)
    mask: build.Mask = str if options.no_mask else Privacy(corpus).text
    closing = "Nothing was written; -o cases.yaml saves the set as drafts."
    if options.output:
        drafts = build.draft_cases(selected, mask, corpus, {case.id for case in existing})
        masked = sum(mask(message.text) != message.text for message in selected)
        closing = save_drafts(options.output, drafts, build.HEADING)
        closing += build.describe_drafts(drafts, masked, proposed=bool(corpus))
    _finish(options, summary, build.describe(summary, selector, rules, mask), closing)
    return EXIT_PASS


def _threshold(text: str) -> Fraction:
    if re.fullmatch(_FRACTION, text) and 0 < Fraction(text) <= 1:
        return Fraction(text)
    raise argparse.ArgumentTypeError("give a number above 0 and up to 1, such as 0.8")


def _count(text: str) -> int:
    if re.fullmatch(r"[0-9]{1,18}", text) and int(text):
        return int(text)
    raise argparse.ArgumentTypeError("give a whole number of 1 or more")


def add_validate_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    add_format(parser)


def run_validate(options: argparse.Namespace) -> int:
    from ragguard.tools.validate import describe, validate

    validation = validate(options.manifest, options.suite)
    console.obey_redact(it.suite for it in validation.surveys)
    if options.format == "json":
        console.show_json(validation.as_json())
    raise_errors(validation.bad_input)
    if options.format == "text":
        console.show(describe(validation, strict=options.strict, colour=console.wants_colour()))
    failed = any(options.strict or problem.severity == "error" for problem in validation.problems)
    return EXIT_FAIL if failed else EXIT_PASS


def add_coverage_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    _add_output(parser, "write a draft case for each gap")
    add_format(parser)


def run_coverage(options: argparse.Namespace) -> int:
    from ragguard.tools.case_files import check_destination, save_drafts
    from ragguard.tools.coverage import HEADING, describe, measure_coverage

    manifest, suites = open_suites(options)
    if options.output:
        check_destination(options.output, overwrite=options.force, inputs=input_files(manifest))
    coverages = measure_coverage(manifest, suites, drafts=bool(options.output) or options.format == "json")
    redacted = [it.suite.redact for it in coverages if it.gaps]
    closing = "" if all(redacted) else "-o gaps.yaml writes a draft case for each gap."
    if options.output:
        drafts = [draft for coverage in coverages for draft in coverage.drafts]
        closing = save_drafts(options.output, drafts, HEADING) + "." + " A redacted suite gets none." * any(redacted)
    _finish(options, {"suites": {it.suite.name: it.as_json() for it in coverages}}, describe(coverages), closing)
    return EXIT_PASS


def _finish(options: argparse.Namespace, document: object, text: str, closing: str = "") -> None:
    if options.format == "text":
        console.show(f"{text}\n\n{closing}")
        return
    console.show_json(document)
    if closing and options.output:
        console.note(closing)


def add_calibrate_options(parser: argparse.ArgumentParser) -> None:
    add_manifest_and_suite(parser)
    add_format(parser)


def run_calibrate(options: argparse.Namespace) -> int:
    from ragguard.tools.calibrate import calibrate, describe

    suites, failures = calibrate(open_suites(options)[0], options.suite, console.progress)
    _finish(options, {"suites": suites}, describe(suites))
    for failure in failures[:MOST_FAILURES_SHOWN]:
        console.note(f"{failure.file}:{failure.line}: {failure.reasons[0].message}")
    return EXIT_UNFINISHED if failures else EXIT_PASS
