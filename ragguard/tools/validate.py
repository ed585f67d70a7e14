"""`validate`: reads all that a manifest names, and finds what makes a score mean less than it seems to.

No app is run and no secret is read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from ragguard.core.baseline import Baseline
from ragguard.core.errors import InputError, Problem, errors_in, nearest
from ragguard.core.ids import derive_id
from ragguard.core.results import grouped
from ragguard.core.rows import Case, Document, Expectations, circumstances
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, printable, quote, quote_all
from ragguard.core.words import fold, words
from ragguard.gate.inputs import load_suite, repeated_ids, select_suites
from ragguard.load import skipped_files
from ragguard.load.values import is_placeholder
from ragguard.manifest import find_manifest, read_manifest
from ragguard.report.markup import Paint, painter, paragraphs, rest_in_json
from ragguard.system.store import read_baseline
from ragguard.system.tree import Tree, WorkingTree
from ragguard.targets.recorded import recorded_replies
from ragguard.text.languages import reading_as
from ragguard.tools.corpus_search import CorpusSearch
from ragguard.tools.selection import near_duplicates

MOST_SHOWN = {"error": 100, "warning": 5}  # of one rule
_COLOURS = {"error": "red", "warning": "yellow"}
_MOST_GUESSES = 20  # each reads every id in the corpus
_FEWEST_HOLDERS_OF_A_COMMON_FACT = 3


class Survey:
    """One suite as the rules see it, with the `problems` that reading it gave."""

    def __init__(self, suite: Suite, tree: Tree, baseline: Baseline) -> None:
        self.suite = suite
        self.problems: list[Problem] = []
        self.accepted = {line.id for line in baseline.suites.get(suite.name, {}).values() if line.reason}
        inputs = load_suite(suite, tree, self.problems)
        self.documents, self.cases = inputs.documents, inputs.cases
        self.finished = [case for case in inputs.cases if not case.draft]
        self.search = CorpusSearch(inputs.documents)
        self.skipped = len(skipped_files(suite.corpus, tree, self.documents))  # files that hold no document
        self.is_guarded = suite.gate.lost_content == "fail"
        self.reached = set(range(len(self.documents)) if self.is_guarded else ())  # positions; a guard watches all
        self.traces: list[Case] = []  # without their replies, as a day's log may not fit in memory
        self.unanswered: list[Case] = []
        if suite.cases and suite.recording:
            replies = recorded_replies(suite.recording, self.finished, tree, self.problems)
            self.unanswered = [case for case, reply in zip(self.finished, replies, strict=True) if reply[0].error]
        for case in self.finished:
            self._follow(case)
        for trace in inputs.traces(self.problems):
            self._follow(trace)
            trace.reply = None
            self.traces.append(trace)
        self.problems += repeated_ids([*self.cases, *self.traces])
        self.problems = [it for it in self.problems if it.severity == "error" or it.rule not in suite.lint.ignore]
        self.counts = {"document": len(self.documents), "case": len(self.cases), "trace": len(self.traces)}
        self.drafts = sum(row.draft for row in (*self.cases, *self.traces))

    @property
    def scored(self) -> Iterator[Case]:
        """The cases and traces that are not drafts."""
        return (row for rows in (self.finished, self.traces) for row in rows if not row.draft)

    def holders(self, fact: Sequence[str], expect: Expectations) -> Collection[int]:
        with reading_as(self.suite.spoken):
            return self.search.holders(fact, self.search.wanted(expect))

    def is_common(self, fact: Sequence[str]) -> bool:
        """Whether half of the corpus holds `fact`, and a corpus too small for that to tell, all of it."""
        holders, size = len(self.search.holding(fact)), len(self.documents)
        return size > 1 and 2 * holders >= size and holders >= min(size, _FEWEST_HOLDERS_OF_A_COMMON_FACT)

    def _follow(self, row: Case) -> None:
        if row.draft or not self.documents:
            return
        if row.expect:
            self.reached.update(self._sought(row.expect))
        if row.reply and row.reply.answer:  # grounding holds the answer to today's wording of these
            self.reached |= self.search.named(it.id for it in row.reply.retrieved or () if it.text is None)

    def _sought(self, expect: Expectations) -> Iterator[int]:
        """The documents that a row names, and those that it points to by their text."""
        named = self.search.wanted(expect)
        yield from named
        for fact in expect.fact:
            holders = self.holders(fact, expect)
            if named.isdisjoint(holders) and not self.is_common(fact):
                yield from holders
        if named:
            return
        yield from self.search.overlapping(expect.passage)
        if expect.reference:
            yield from self.search.resembling(expect.reference)[:1]


class Flaw(Struct, frozen=True):
    row: Case | Document | None  # None for the suite as a whole
    message: str
    remedy: str
    is_error: bool = False  # else a warning, as where the gate lets the case fail


def _facts(survey: Survey) -> Iterator[tuple[Case, Sequence[str]]]:
    if survey.documents and survey.suite.fact_in != "answer":
        yield from ((case, fact) for case in survey.finished if case.expect for fact in case.expect.fact)


def _place(row: Case | Document, seen_from: Case | Document) -> str:
    return f"line {row.line}" if row.file == seen_from.file else f"{row.file}:{row.line}"


def _unknown_documents(survey: Survey) -> Iterator[Flaw]:
    if not survey.suite.target.searches:
        return
    wanted = ((case, name) for case in survey.finished if case.expect for name in case.expect.wanted)
    unknown = ((case, name) for case, name in wanted if survey.search.ids.find(name) is None)
    for count, (case, name) in enumerate(unknown):
        guess = nearest(name, survey.search.positions) if count < _MOST_GUESSES else None
        correction = f"did you mean {quote(guess)}?" if guess else "correct the id."
        message = f"case {quote(case.id)} expects {quote(name)}, which is not in the corpus"
        is_generated = case.pinned or name == derive_id(case.question)  # the guard then decides if content was lost
        excused = case.quarantine or case.id in survey.accepted or (survey.is_guarded and is_generated)
        yield Flaw(case, message, f"{correction} If the document is gone for good, remove the case", not excused)


def _missing_traces(survey: Survey) -> Iterator[Flaw]:
    source = survey.suite.recording
    for case in survey.unanswered:
        message = f"no trace in {quote((source and source.path) or '')} has the id or question of case {quote(case.id)}"
        yield Flaw(case, message, "record the traces again", not case.quarantine)


def _absent_facts(survey: Survey) -> Iterator[Flaw]:
    for case, fact in _facts(survey):
        if case.expect and not survey.holders(fact, case.expect):
            message = f"no document holds {quote_all(fact, joiner=' or ')}, which case {quote(case.id)} expects"
            yield Flaw(case, message, "use the corpus's wording, or add the fact to the corpus")


def _common_facts(survey: Survey) -> Iterator[Flaw]:
    for case, fact in _facts(survey):
        if survey.is_common(fact):
            share = f"{len(survey.search.holding(fact)):,} of {len(survey.documents):,} documents"
            message = f"{quote_all(fact, joiner=' or ')} is in {share}, so it hardly tests case {quote(case.id)}"
            yield Flaw(case, message, "use a phrase that only the right document holds")


def _duplicate_questions(survey: Survey) -> Iterator[Flaw]:
    cases = survey.cases
    for later, earlier in near_duplicates(case.question for case in cases):
        case, original = cases[later], cases[earlier]
        if circumstances(case) != circumstances(original) or case.conversation != original.conversation:
            continue
        message = f"{quote(case.question, 70)} nearly repeats case {quote(original.id)} ({_place(original, case)})"
        yield Flaw(case, message, "remove one, or reword it")


def _duplicate_documents(survey: Survey) -> Iterator[Flaw]:
    documents = survey.documents
    for later, earlier in near_duplicates(document.content for document in documents):
        document, original = documents[later], documents[earlier]
        message = f"document {quote(document.id)} nearly repeats {quote(original.id)} ({_place(original, document)})"
        yield Flaw(document, message, "merge them, so that an edit cannot miss one")


def _blank_answers(survey: Survey) -> Iterator[Flaw]:
    for document in survey.documents:
        if is_placeholder(document.text):
            held = f"only {quote(document.text, 40)} for an answer" if document.text.strip() else "no answer"
            yield Flaw(document, f"document {quote(document.id)} has {held}", "write its answer, or remove it")


def _copied_questions(survey: Survey) -> Iterator[Flaw]:
    # An entry with no title of its own often opens with its question.
    asked = [(document.title or _opening_question(document.text), document) for document in survey.documents]
    by_words = {frozenset(words(question)): document for question, document in reversed(asked) if question}
    for case in survey.finished if by_words else ():
        if (own := frozenset(words(case.question))) and own in by_words:
            message = f"{quote(case.question, 70)} is copied from document {quote(by_words[own].id)}"
            yield Flaw(case, message, "ask it in a customer's words, since any retriever finds a copy")


def _opening_question(text: str) -> str:
    question, mark, _ = text.lstrip().partition("\n")[0].replace("？", "?").partition("?")
    return question.removeprefix("Q:").removeprefix("Question:") if mark else ""


def _unreached_documents(survey: Survey) -> Iterator[Flaw]:
    for at, document in enumerate(survey.documents):
        if at not in survey.reached:
            yield Flaw(document, f"no expectation reaches document {quote(document.id)}", "add a case for it")


def _untested_topics(survey: Survey) -> Iterator[Flaw]:
    tested = {row.topic for row in survey.scored} | {survey.documents[at].topic for at in survey.reached}
    seen = {fold(topic) for topic in tested if topic}
    rows: list[Case | Document] = [*survey.documents, *survey.cases]
    for row in rows:
        if row.topic and fold(row.topic) not in seen:
            seen.add(fold(row.topic))
            yield Flaw(row, f"topic {quote(row.topic)} has no case", "add one, or finish a draft")


def _no_unanswerable(survey: Survey) -> Iterator[Flaw]:
    expectations = [row.expect for row in survey.scored if row.expect]
    if expectations and not any(expect.unanswerable for expect in expectations):
        message = f"suite {quote(survey.suite.name)} has no unanswerable case, so an app that always answers can pass"
        yield Flaw(None, message, "add a question that the corpus does not answer, with unanswerable: true")


def _only_drafts(survey: Survey) -> Iterator[Flaw]:
    if (survey.cases or survey.traces) and not any(survey.scored):
        message = f"suite {quote(survey.suite.name)} holds only drafts, which check refuses"
        yield Flaw(None, message, "give a case an expectation and remove its draft mark")


RULES = {
    "unknown-document": _unknown_documents,
    "missing-trace": _missing_traces,
    "absent-fact": _absent_facts,
    "common-fact": _common_facts,
    "duplicate-question": _duplicate_questions,
    "copied-question": _copied_questions,
    "blank-answer": _blank_answers,
    "duplicate-document": _duplicate_documents,
    "unreached-document": _unreached_documents,
    "untested-topic": _untested_topics,
    "no-unanswerable": _no_unanswerable,
    "only-drafts": _only_drafts,
}


def lint(survey: Survey) -> Iterator[Problem]:
    """What the rules find, less those that the suite ignores."""
    suite = survey.suite
    for rule, find in RULES.items():
        if rule in suite.lint.ignore:
            continue
        for flaw in find(survey):
            file, line = (flaw.row.file, flaw.row.line) if flaw.row else (suite.file, suite.line_of())
            yield Problem(file, line, flaw.message, flaw.remedy, rule, "error" if flaw.is_error else "warning")


class Validation(Struct):
    surveys: list[Survey] = []
    general: list[Problem] = []  # with the manifest or the baseline

    @property
    def problems(self) -> list[Problem]:
        """Each problem once, though suites may share the file that has it."""
        return list(dict.fromkeys([*self.general, *(p for survey in self.surveys for p in survey.problems)]))

    @property
    def bad_input(self) -> list[Problem]:
        """The errors that would stop `check` too, as opposed to what lint finds."""
        return [problem for problem in errors_in(self.problems) if problem.rule not in RULES]

    def as_json(self) -> dict[str, object]:
        private = {problem for survey in self.surveys if survey.suite.redact for problem in survey.problems}
        suites = {}
        for survey in self.surveys:
            counts = {f"{noun}s": count for noun, count in survey.counts.items()} | {"drafts": survey.drafts}
            suites[survey.suite.name] = counts | ({"skipped_files": survey.skipped} if survey.skipped else {})
        return {"suites": suites, "problems": [it.redacted() if it in private else it for it in self.problems]}


def validate(path: str | Path | None, names: Sequence[str] = ()) -> Validation:
    """Validate the named suites, or all of them. Bad input is reported with the rest, not raised."""
    validation = Validation()
    try:
        manifest = read_manifest(find_manifest(path), validation.general)
        # A suite that the schema refused is missing from the manifest, and that has been said already.
        known = [name for name in names if name in manifest.suites or not validation.general]
        tree = WorkingTree(manifest.folder)
        baseline = _baseline(manifest, tree, validation.general)
        validation.surveys = [Survey(suite, tree, baseline) for suite in select_suites(manifest, known)]
    except InputError as error:
        validation.general += error.problems
    # Suites often share a corpus and divide its questions, so a document needs only one of them to reach it.
    reached = {(it.documents[at].file, it.documents[at].id) for it in validation.surveys for at in it.reached}
    for survey in validation.surveys:
        survey.reached.update(at for at, it in enumerate(survey.documents) if (it.file, it.id) in reached)
        if not errors_in(survey.problems):  # rows that failed to load would mislead lint
            survey.problems += lint(survey)
    return validation


def _baseline(manifest: Manifest, tree: WorkingTree, problems: list[Problem]) -> Baseline:
    try:
        return read_baseline(manifest, tree)
    except InputError as error:
        problems += error.problems
        return Baseline()


def describe(validation: Validation, *, strict: bool, colour: bool = False) -> str:
    paint, problems = painter(colour), validation.problems
    # Errors come last, next to the verdict, where the terminal stops.
    by_rule = grouped(sorted(problems, key=lambda it: it.severity == "error"), lambda it: f"{it.severity} {it.rule}")
    # A stopped commit should show what stopped it, so other findings then shrink to one example each.
    most = MOST_SHOWN | ({"warning": 1} if errors_in(problems) and not strict else {})
    blocks = [_findings(label, found, most[found[0].severity], paint) for label, found in by_rule.items()]
    closing = [printable(f"{survey.suite.name}: {_contents(survey)}") for survey in validation.surveys]
    return paragraphs([*blocks, [*closing, paint("bold", _verdict(problems, strict))]])


def _findings(label: str, problems: Sequence[Problem], most: int, paint: Paint) -> list[str]:
    first = problems[0]
    heading, lines = paint(_COLOURS[first.severity], label), [f"  {problem}" for problem in problems[:most]]
    if len(problems) > 1:
        heading += f" ({len(problems):,} times)"
        if all(problem.remedy == first.remedy for problem in problems):
            heading += printable(f": {first.remedy}")
            lines = [line.removesuffix(f"; {first.remedy}") for line in lines]
    return [heading, *map(printable, lines), *rest_in_json(len(problems) - most if most > 1 else 0)]


def _contents(survey: Survey) -> str:
    listed = ", ".join(counted(count, noun) for noun, count in survey.counts.items() if count)
    listed += f" (with {counted(survey.drafts, 'draft')})" if survey.drafts else ""
    return listed + (f"; skipped {counted(survey.skipped, 'file')} with no document" if survey.skipped else "")


def _verdict(problems: Sequence[Problem], strict: bool) -> str:
    if not problems:
        return "Valid, with no warnings."
    counts = Counter(problem.severity for problem in problems)
    errors, warnings = counted(counts["error"], "error"), counted(counts["warning"], "warning")
    if counts["error"]:
        return f"Lint failed: {errors}, {warnings}."
    verdict = f"Lint failed under --strict: {warnings}." if strict else f"Valid, with {warnings}."
    return f"{verdict} A suite switches a rule off with lint: {{ignore: [RULE]}}."
