"""`init`: writes a new project's manifest, cases and baseline, all together or not at all, and says what it chose."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import yaml
from msgspec import Struct, structs

from ragguard.core.errors import InputError, Problem, RunError, bad_input, raise_errors
from ragguard.core.rows import Case, Document, Reply, Utterance
from ragguard.core.settings import Language, Manifest, Source
from ragguard.core.statistics import BASELINE_SAMPLES
from ragguard.core.wording import counted, one_line, printable, quote, quote_all
from ragguard.gate.accept import accept
from ragguard.gate.inputs import Options
from ragguard.load import read_documents, skipped_files
from ragguard.load.chat_logs import read_log
from ragguard.load.schema import schema_path
from ragguard.load.values import is_placeholder
from ragguard.manifest import MANIFEST_NAMES, load_manifest
from ragguard.report.markup import table
from ragguard.system.privacy import Privacy, without_secrets
from ragguard.system.store import costs_name, write_whole
from ragguard.system.tree import WorkingTree, as_text
from ragguard.targets.search import Bm25Search
from ragguard.text.languages import detect_language, reading_as
from ragguard.tools import ci_setup, starter_cases
from ragguard.tools.build import draft_cases
from ragguard.tools.case_files import CaseRow, write_cases
from ragguard.tools.pin import declines
from ragguard.tools.selection import THRESHOLD, WITHOUT_TOPICS, Rules, Selector, spread, usual_quota
from ragguard.tools.starter_cases import TOP_K, faq_cases, is_entry, is_faq, is_page, own_questions

CASES_FILE = "ragguard.cases.yaml"
SCHEMA_FILE = "ragguard.schema.json"  # a copy, so that editors need no network and no path of one machine
EXAMPLE_FILE = "example-faq.md"

_CONCURRENCY = 4  # for a server. A function may not be safe in threads
_MOST_SHOWN = 5  # notes
_COMMENTS = {
    "gate": "A pull request fails if it loses or garbles a document. Other edits are only listed.",
    "lint": "These questions are the documents' own. Delete the next line once you have reworded them.",
}
_EXAMPLE_IS_SET_UP = "Set up an example: the FAQ of a swimming pool, and its cases."
_ADD_THE_APP = "To test your bot's answers too, delete these files and run init again with --app."
_FAQ_HEADING = """\
# A case fails when its entry no longer comes back (expected), or when a figure in it changes (fact).
# The FAQ's own questions are easy ones. To test the search too, reword each as a customer would ask it,
# and add some like this:
#
# - question: Something that the FAQ does not cover?
#   unanswerable: true

"""
_APP_HEADING = """\
# A case needs only a question: ragguard accept records the app's answers, and later ones are held to them.
# A pinned case follows the documents: if its answer changes because they did, that is shown and does not block.
# To make one block even then, delete its pinned line, or confirm it in ragguard review.

"""


class Request(Struct, frozen=True):
    """What the command line names. Paths are from the working directory."""

    docs: str | None = None  # None writes an example
    app: str | None = None
    log: Path | None = None
    columns: Mapping[str, str] = {}
    encoding: str | None = None


class _Project(Struct):
    """What was found and chosen."""

    request: Request
    settings: dict[str, Any]  # of its one suite
    documents: list[Document] = []
    log: list[Utterance] = []
    found: list[str] = []  # what there is to say of the documents
    cases: list[CaseRow] = []
    variables: list[str] = []  # that stand for the keys in the app's URL

    @property
    def suite(self) -> str:
        return "app" if self.request.app else "faq"


def start_project(named: str | None, request: Request, options: Options) -> str:
    """Returns what to tell the user. `named` is the manifest, or its folder, as the command line gave it."""
    place = Path(named or ".")
    manifest = (place / "ragguard.yaml" if place.is_dir() else place).absolute()
    folder, stub = manifest.parent, Manifest(manifest, {})
    manifests = MANIFEST_NAMES if manifest.name in MANIFEST_NAMES else [manifest.name]
    ours = [CASES_FILE, stub.baseline, stub.answers, costs_name(stub.baseline)]
    ours += [] if request.docs else [EXAMPLE_FILE]
    if taken := [name for name in (*manifests, *ours) if os.path.lexists(folder / name)]:
        remedy = "init overwrites nothing, so move it away, or run init in another folder"
        raise InputError(*(Problem(as_text(name), 0, "already exists", remedy) for name in taken))
    if request.docs:
        project, files = _planned(request, request.docs, folder), {}
    else:
        project = _Project(request, {"corpus": EXAMPLE_FILE, "cases": CASES_FILE})
        files = {EXAMPLE_FILE: starter_cases.EXAMPLE_FAQ, CASES_FILE: starter_cases.EXAMPLE_CASES}
    files[manifest.name] = _manifest_text(project)
    if not os.path.lexists(folder / SCHEMA_FILE):
        files[SCHEMA_FILE] = schema_path("manifest").read_text(encoding="utf-8")
    try:
        if project.cases:
            write_cases(folder / CASES_FILE, project.cases, _APP_HEADING if request.app else _FAQ_HEADING)
        for name, content in files.items():
            write_whole(folder / name, content.encode("utf-8", "replace"))
        chosen = _record(load_manifest(manifest), project, options)
    except BaseException:
        for name in (*files, *ours):
            with suppress(OSError):
                (folder / name).unlink()
        raise
    written = sorted(name for name in {*files, *ours} if (folder / name).exists())
    parts = [
        "\n".join([*project.found, "", *chosen]) if request.docs else _EXAMPLE_IS_SET_UP,
        f"Wrote {', '.join(map(one_line, written))}. Commit them all.",
        *ci_setup.offer(manifest, project.settings.get("target", {})),
        _next_steps(project, named),
    ]
    return "\n\n".join(filter(None, parts))


def _planned(request: Request, docs: str, folder: Path) -> _Project:
    project = _read(request, docs, folder)
    documents, settings = project.documents, project.settings
    language = cast("Language", detect_language(document.content for document in documents))
    if not (own := own_questions(documents)):
        raise bad_input(as_text(docs), 0, "holds no words", "name the folder or file of your documents")
    selector = Selector(project.log)
    asked = selector.selected(selector.decide(Rules(THRESHOLD, usual_quota(project.log))))
    if request.app:
        from ragguard.tools.probe import probe_app  # which loads the HTTP client

        # The documents surely answer their own question, so the reply to it shows where the sources are.
        target, project.variables = probe_app(request.app, own[0], folder)
        settings["target"] = target | ({"concurrency": _CONCURRENCY} if "url" in target else {})
        asked = asked or [Utterance(own[at]) for at in spread(range(len(own)), WITHOUT_TOPICS)]
    elif is_faq(documents):
        with reading_as(language):
            project.cases = faq_cases(documents, Bm25Search(language=language))
    # Built-in search gives no answer to hold a question to, so each gets the document that comes first.
    searched = [] if request.app else documents
    for draft in draft_cases(asked, Privacy(documents).text, searched, {it.id for it in project.cases}, language):
        unanswerable = not request.app and not draft.expected
        project.cases.append(structs.replace(draft, pinned=True, unanswerable=unanswerable, draft=False, note=None))
    if project.cases:
        settings["cases"] = CASES_FILE
        settings.setdefault("target", {"type": "bm25", "top_k": TOP_K})
    if language != "english":
        (settings["target"] if project.cases and not request.app else settings)["language"] = language
    if not all(case.pinned for case in project.cases) or (request.app and not project.log):
        settings["lint"] = {"ignore": ["copied-question", "duplicate-question"]}
    return project


def _read(request: Request, docs: str, folder: Path) -> _Project:
    problems: list[Problem] = []
    columns = {field: name for field, name in request.columns.items() if field != "speaker"}
    sources, tree = [Source(as_text(docs), columns=columns, encoding=request.encoding)], WorkingTree(Path())
    documents = read_documents(sources, tree, problems)
    raise_errors(problems)
    if all(map(is_page, documents)):  # which have no columns, so those that were named are the log's
        columns = {}
    log_columns = {field: name for field, name in request.columns.items() if field not in columns}
    log = read_log(request.log, log_columns, request.encoding, problems) if request.log else []
    try:
        path = as_text(Path(os.path.relpath(docs, folder)).as_posix())
    except ValueError:  # on another drive
        path = as_text(Path(docs).absolute().as_posix())
    how = {key: value for key, value in (("columns", columns), ("encoding", request.encoding)) if value}
    found = list(_found(one_line(as_text(docs)), documents, skipped_files(sources, tree, documents), problems))
    return _Project(request, {"corpus": {"path": path, **how} if how else path}, documents, log, found)


def _manifest_text(project: _Project) -> str:
    settings = project.settings | {"gate": {"lost_content": "fail"}}
    lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}", "version: 1", "suites:", f"  {project.suite}:"]
    for key in ("corpus", "cases", "language", "target", "gate", "lint"):
        if key in settings:
            text = yaml.safe_dump(
                [settings[key]], default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**30
            )
            lines += [f"    # {_COMMENTS[key]}"] if key in _COMMENTS else []
            lines.append(f"    {key}: {without_secrets(text.strip()[1:-1])}")
    return "\n".join(lines) + "\n"


def _record(manifest: Manifest, project: _Project, options: Options) -> list[str]:
    """Writes the baseline, which is the only time that the app is asked the questions, and describes the suite."""
    answered: list[Case] = []
    if project.request.app and options.announce:
        questions, calls = counted(len(project.cases), "question"), len(project.cases) * BASELINE_SAMPLES
        options.announce(f"Asking your app {questions}, {BASELINE_SAMPLES} times each ({calls:,} calls).")
    # The readers' warnings are told once, with what was found.
    asking = Options(progress=options.progress, on_reply=answered.append if project.request.app else None)
    plan = accept(manifest, asking, leave_errors=True)
    errors = {row.id: row.reasons[0].message for _, row in plan.errors}
    replies = [(case.question, case.reply) for case in answered if case.reply and case.id not in errors]
    if errors and not replies:
        raise RunError(f"ragguard: {min(errors.values())}; nothing was written. Check the app, and run init again")
    if replies and all(declines(*asked, manifest.suites[project.suite]) for asked in replies):
        remedy = "Check that it has its documents"
        raise RunError(f"ragguard: the app declined every question; nothing was written. {remedy}")
    if errors:
        for case in (case for case in project.cases if case.id in errors):
            case.draft, case.pinned = True, False
        write_cases(manifest.folder / CASES_FILE, project.cases, _APP_HEADING)
    failing = sum(line.status == "fail" for line in plan.baseline.suites.get(project.suite, {}).values())
    rows = _choices(project, list(errors.values()), failing, [reply for _, reply in replies])
    return [f"The suite {project.suite}, which you can change in the manifest:", *table(list(rows), "<<")]


def _next_steps(project: _Project, named: str | None) -> str:
    check = "ragguard check" + (f" -m {shlex.quote(printable(as_text(named)))}" if named else "")
    if docs := project.request.docs:
        part = "a page" if any(map(is_page, project.documents)) else "an entry"
        trial = f"delete {part} from {one_line(as_text(docs))}"
        then = "Then see whether each answer is right: ragguard review" if project.request.app else _ADD_THE_APP
    else:
        trial = f"change $7 to $9 in {EXAMPLE_FILE}"
        then = "To start from your own documents, delete these files and run: ragguard init YOUR-DOCS"
    return f"Next: run {check}, which passes. Now {trial}, and run it again.\n{then}"


def _found(docs: str, documents: list[Document], skipped: list[str], warnings: list[Problem]) -> Iterator[str]:
    pages, entries = sum(map(is_page, documents)), list(filter(is_entry, documents))
    counts = [counted(pages, "page")] if pages else []
    if entries or not pages:
        topics = {entry.topic for entry in entries if entry.topic}
        grouping = f" under {counted(len(topics), 'topic')}" if topics else ""
        counts.append(counted(len(entries), "entry", "entries") + grouping)
    yield f"Found {' and '.join(counts)} in {docs}.{' The first:' if entries and not pages else ''}"
    if entries and not pages:
        shown = (("question", entries[0].title), ("text", entries[0].text))
        yield from table([(label, quote(text, 90)) for label, text in shown if text], "<<")
    if skipped:
        yield f"Skipped {counted(len(skipped), 'file')} with no document: {quote_all(skipped, 3)}."
    if blank := sum(is_placeholder(entry.text) for entry in entries):
        yield f"Entries with no answer yet, which ragguard validate names: {blank:,}."
    yield from (f"Note: {printable(str(problem)).removeprefix('ragguard: ')}" for problem in warnings[:_MOST_SHOWN])
    if rest := warnings[_MOST_SHOWN:]:
        yield f"…and {counted(len(rest), 'more note')}."


def _choices(project: _Project, errors: list[str], failing: int, replies: list[Reply]) -> Iterator[tuple[str, str]]:
    yield "documents", "a lost or garbled one fails the gate; a changed figure, name or negation is listed"
    if own := [case for case in project.cases if not case.pinned and not case.draft]:
        figures = sum(bool(case.fact) for case in own)
        yield "cases", f"{len(own):,} easy ones in the FAQ's own words, {figures:,} of them with figures"
    if pinned := sum(case.pinned for case in project.cases):
        origin = f"the log's {counted(len(project.log), 'message')}" if project.log else "the documents' own questions"
        held = "your app's answers today" if project.request.app else "what built-in search finds today"
        yield "cases", f"{pinned:,} pinned, from {origin}, and held to {held}"
    if errors:
        yield "", f"{counted(len(errors), 'draft')} left, as {one_line(errors[0], 300)}"
    if failing:
        yield "", f"{counted(failing, 'known failure')}; ragguard check --verbose says why"
    if project.request.app:
        yield "app", _api(project.settings["target"])
        yield "sources", _sources(project.settings["target"], replies)
    yield from (("key", f"the one in the URL was not saved; from now on, set {it} to it") for it in project.variables)


def _api(target: Mapping[str, Any]) -> str:
    if target["type"] == "python":
        return f"the Python function {quote(target['call'])}"
    if target["type"] == "chat":
        return f"the {target['api']} chat API"
    answer = f", and the answer is read from {quote(target['answer'])}" if "answer" in target else ""
    return f"JSON over HTTP: the question is sent as {quote(next(iter(target['body'])))}{answer}"


def _sources(target: Mapping[str, Any], replies: list[Reply]) -> str:
    if not (first := next((reply.retrieved[0] for reply in replies if reply.retrieved), None)):
        return "none found in the reply, so only the answers are checked"
    place = f"at {quote(target['retrieved'])} in the reply" if "retrieved" in target else "in the reply"
    example = f", such as {quote(Privacy().name(first.id), 60)}" if first.id else ""
    return f"{place}{example}, {'with their text' if first.text else 'whose text is taken from the corpus'}"
