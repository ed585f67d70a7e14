"""Scores one case, and gathers everything that bears on its result."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

from msgspec import structs

from ragguard.checks.documents import CorpusIds, excerpts, name_of, with_texts
from ragguard.checks.expectations import serves
from ragguard.checks.grounding import Grounding
from ragguard.checks.grounding_rules import trace_values
from ragguard.core.errors import InputError, Problem, raise_errors
from ragguard.core.report import CaseResult, Report
from ragguard.core.results import Excerpt
from ragguard.core.rows import (
    Case,
    Expectations,
    Retrieved,
    customers_words,
    describe_expectations,
    history_of,
    search_text,
)
from ragguard.core.settings import Manifest
from ragguard.core.wording import quote
from ragguard.core.words import ENGLISH, words
from ragguard.gate.inputs import Options, SuiteInputs, load_suite, select_suites, unknown_case
from ragguard.gate.run import run_gate
from ragguard.report.figures import target_name
from ragguard.report.terminal import Checked, Explanation, RankedDocument
from ragguard.system.privacy import Privacy
from ragguard.system.tree import WorkingTree
from ragguard.targets.search import Search
from ragguard.text.languages import reading_as

RUNNERS_UP = 3  # documents shown past the cut


def explain_case(manifest: Manifest, name: str, options: Options) -> Explanation:
    """`name` is SUITE/ID; with one suite, the id is enough. A live app is asked this question alone."""
    suite_name, case_id = _split(name, manifest.suites)
    problems: list[Problem] = []
    inputs = load_suite(select_suites(manifest, [suite_name])[0], WorkingTree(manifest.folder), problems)
    rows, known = [], []
    for row in chain(inputs.cases, inputs.traces(problems)):
        known.append(f"{suite_name}/{row.id}")
        rows += [row] if row.id == case_id else []
    raise_errors(problems)
    if not rows:
        raise InputError(unknown_case(f"{suite_name}/{case_id}", known))
    asked = frozenset([rows[0].question])
    options = structs.replace(options, suites=[suite_name], questions=asked, on_reply=rows.append)
    scored = run_gate(manifest, options).suites[suite_name]
    result = next(result for result in scored.cases if result.id == case_id)
    replies = [row for row in reversed(rows) if row.id == case_id]
    shown = (it for it in replies if it.reply and (it.reply.answer or "").strip() == (result.answer or ""))
    ids = CorpusIds(inputs.documents, searched=bool(inputs.cases and inputs.suite.target.searches))
    row = ids.matched(next(shown, replies[0]))
    corpus = {document.id: document.content for document in inputs.documents}
    retrieved = with_texts(row.reply.retrieved or (), corpus) if row.reply else []
    is_case = any(case.id == case_id for case in inputs.cases)
    with reading_as(inputs.suite.spoken):
        explanation = Explanation(
            suite=suite_name,
            target=target_name(scored) if is_case else "recorded trace",
            result=result,
            ranking=list(_ranking(inputs, row, result, retrieved, is_case)),
            expectations=list(_expectations(row.expect, result, retrieved)) if row.expect and result.outcome else [],
            values=list(_values(inputs, row, retrieved)) if result.grounded is not None else [],
        )
    return Privacy(inputs.documents, marked=True).also(row.expect).clean(explanation)


def explain_saved(report: Report, name: str) -> Explanation:
    """The run that a report holds, without asking anything again. Its documents are the report's excerpts."""
    suite_name, case_id = _split(name, report.suites)
    known = {f"{suite}/{case.id}": case for suite, case in report.results()}
    if (result := known.get(f"{suite_name}/{case_id}")) is None:
        raise InputError(unknown_case(name, known))
    shown = result.evidence.documents or [Excerpt(document) for document in result.retrieved or ()]
    retrieved = [Retrieved(it.id, it.text, it.score) for it in shown]
    ranking = [
        RankedDocument(it, _shared_words(result.question or "", it.text or ""), it.id == result.found_in, None, rank)
        for rank, it in enumerate(shown, 1)
    ]
    met = list(_expectations(result.expect, result, retrieved)) if result.expect and result.outcome else []
    return Explanation(suite_name, target_name(report.suites[suite_name]), result, ranking, met, [])


def _split(name: str, suites: Collection[str]) -> tuple[str, str]:
    suite, _, case_id = name.partition("/")
    return (next(iter(suites)), name) if len(suites) == 1 and (not case_id or suite not in suites) else (suite, case_id)


def _ranking(
    inputs: SuiteInputs, row: Case, result: CaseResult, retrieved: list[Retrieved], is_case: bool
) -> Iterator[RankedDocument]:
    matched: Callable[[str, str], Sequence[str]] = _shared_words
    target, counted = inputs.suite.target, result.retrieved or ()
    if is_case and isinstance(target, Search):
        retriever = target.ranker(inputs.suite, inputs.tree.path(""), inputs.documents, [search_text(row)])
        retrieved, matched = retriever.search(search_text(row), len(inputs.documents)), retriever.matched_words
    found = {name_of(document) for document in retrieved}
    absent = [Retrieved(document.id, document.content) for document in inputs.documents if document.id not in found]
    # Where the case names its document, another that happens to hold the fact is not the one wanted.
    sought = Expectations(expected=row.expect.expected) if row.expect and row.expect.expected else row.expect
    wanted_shown = 0
    for rank, document in enumerate([*retrieved, *absent], 1):
        wanted = bool(sought and serves(sought, document))
        ranked = rank <= len(retrieved)
        near = ranked and rank <= len(counted) + RUNNERS_UP
        if not (name_of(document) in counted or near or (wanted and wanted_shown < RUNNERS_UP)):
            continue
        wanted_shown += wanted
        low = target.min_score is not None and document.score is not None and document.score < target.min_score
        left_out = "not retrieved" if not ranked else "below min_score" if low else "past top_k"
        yield RankedDocument(
            excerpts([document], row.expect)[0],
            matched(search_text(row), document.text or ""),
            wanted,
            None if name_of(document) in counted else left_out,
            rank if ranked else 0,
        )


def _shared_words(question: str, text: str) -> list[str]:
    held = set(words(text)) - ENGLISH
    return [word for word in dict.fromkeys(words(question)) if word in held]


def _expectations(expect: Expectations, result: CaseResult, retrieved: list[Retrieved]) -> Iterator[Checked]:
    """Each expectation by itself, with the rules that would mean it was not met."""
    parts: list[tuple[Expectations, tuple[str, ...], str | None]] = [
        *((Expectations(fact=(fact,)), ("missing-fact", "fact-not-in-answer"), fact[0]) for fact in expect.fact),
        (Expectations(expected=expect.expected), ("missing-document",), None),
        (Expectations(unanswerable=expect.unanswerable), ("should-not-answer",), None),
        (Expectations(passage=expect.passage), ("missing-passage",), None),
        (Expectations(reference=expect.reference), ("missing-reference", "wrong-answer"), None),
        (Expectations(rubric=expect.rubric), ("unmet-rubric",), None),
        *((Expectations(forbidden_patterns=(text,)), ("forbidden-text",), text) for text in expect.forbidden_patterns),
        *((Expectations(forbidden=(text,)), ("forbidden-text",), text) for text in expect.forbidden),
    ]
    counted = [document for document in retrieved if name_of(document) in (result.retrieved or ())]
    for part, rules, subject in (part for part in parts if part[0] != Expectations()):
        rules += ("no-answer", "no-retrieval") if not (part.forbidden or part.forbidden_patterns) else ()
        unmet = [r.message for r in result.reasons if r.rule in rules and r.subject in (subject, None)]
        source = next((f"in {quote(name_of(document))}" for document in counted if serves(part, document)), "")
        unseen = result.retrieved is None and (part.expected or part.passage)
        detail = "not checked, as the app reports no retrieval" if unseen else "; ".join(unmet) or source
        yield Checked(describe_expectations(part, most=20), not unmet and not unseen, detail)


def _values(inputs: SuiteInputs, row: Case, retrieved: list[Retrieved]) -> Iterator[Checked]:
    asked, answer = customers_words(row.question, history_of(row)), (row.reply and row.reply.answer) or ""
    for value in trace_values(asked, answer, retrieved, Grounding.of(inputs.suite)):
        source = f"in {quote(value.document or '')}: {quote(value.evidence or '', 200)}"
        found = value.document is not None
        yield Checked(quote(value.text), found, source if found else "in no source it cites")
