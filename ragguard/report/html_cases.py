"""The page's list of cases: its controls, and the data from which report.js draws a row only when it is needed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any
from urllib.parse import urlencode

from msgspec import json

from ragguard.core.ids import digest
from ragguard.core.report import CaseResult
from ragguard.core.results import Evidence, Excerpt, by_key
from ragguard.core.rows import describe_vars
from ragguard.core.rules import rule_named
from ragguard.core.wording import loggable_json, one_line, printable
from ragguard.core.words import Span
from ragguard.report import case_words
from ragguard.report.case_words import MOST_MARKS, Piece, phrase_spans, pieces
from ragguard.report.figures import METRIC_NAMES
from ragguard.report.findings import SECTIONS, Findings, Group, section_of
from ragguard.report.markup import Content, Markup, opening, tag
from ragguard.text.changes import differing_spans

LONGEST_TEXT = 10_000

State = tuple[str, str]  # the badge that a case wears, by which the list is filtered, and its class in report.css

_MARKS = {"found": "expected fact", "unsupported": "unsupported statement", "offending": "offending value"}
# The subject of these is a text that should be there, or a whole sentence. Any other's is a value that should not.
_UNMARKED_RULES = ("missing-fact", "fact-not-in-answer", "changed-claim", *case_words.QUOTING_RULES)
_SEVERAL_WORDS = re.compile(r"\b\w+\W+\w(?s:.*\w)?")  # a single shared word is chance


def worst_first(found: Findings) -> Iterator[tuple[State, str, CaseResult]]:
    """Every case once, with its state and its suite's name."""
    for key in found.sections:
        yield from (((SECTIONS[key].badge, SECTIONS[key].tone), suite, case) for suite, case in found.cases(key))
    for suite, case in found.report.results():
        if not section_of(case, found.report.suites[suite]):
            # The checks may be right about a labelled trace that is no good answer.
            passed = ("ungrounded, as labelled", "plain") if case.label is False else ("passed", "good")
            yield passed if case.status == "pass" else ("skipped", "plain"), suite, case


def _cards(found: Findings) -> list[Group]:
    """The groups of cases that the page shows as cards."""
    shown = (key for key in found.sections if SECTIONS[key].tone in ("bad", "warn"))
    return [group for group in (*found.groups(*shown), *found.suite_wide) if group.cases]


def card_key(group: Group) -> str:
    """It is the same in the next run's page."""
    return digest(json.encode([group.section, group.title, group.cause, group.explanation]))


def link(**filters: str) -> str:
    """The address of the list with these filters set. report.js keeps its whole state there."""
    return "#" + urlencode({name: printable(value) for name, value in filters.items()})


def case_browser(found: Findings) -> Markup:
    findings = [
        tag("option", one_line(it.explanation if it.bound else it.title or it.cases[0][1].id, 70), value=card_key(it))
        for it in _cards(found)
    ]
    choices = (_choice("state"), _choice("finding", findings), _choice("suite"), _choice("topic"))
    hint = 'Search words or a "phrase" (press /)'
    search = opening("input", id="search", type="search", placeholder=hint, aria_label="Search", autocomplete="off")
    key = (tag("mark", meaning, class_=name) for name, meaning in _MARKS.items())
    return tag(
        "section",
        tag("h2", "Cases", tag("span", id="count", class_="quiet", role="status")),
        tag("noscript", tag("p", "The list of cases needs JavaScript.")),
        tag("p", "Open a case for its evidence. Marked there:", key, class_="key"),
        tag("div", search, choices, tag("button", "Clear", id="clear", type="button"), id="filters", role="search"),
        tag("p", id="gone", class_="stale", role="alert", hidden=""),
        tag("div", id="case-list"),
        tag("p", "No case matches.", id="nothing", hidden=""),
        tag("button", id="more", type="button", hidden=""),
        id="cases",
        hidden=None if any(found.report.results()) else "",
    )


def _choice(key: str, options: Content = None) -> Markup:
    anything = tag("option", f"Any {key}", value="")
    return tag("select", anything, options, id=key, aria_label=key.title(), autocomplete="off")


def case_data(found: Findings) -> Iterator[str]:
    """A JSON list that can stand inside a script element, and in a CI log."""
    groups = ((card_key(group), group.cases) for group in _cards(found))
    cards = by_key((id(case), key) for key, cases in groups for _, case in cases)
    yield "["
    for index, ((badge, tone), suite, case) in enumerate(worst_first(found)):
        row = {"name": f"{suite}/{case.id}", "suite": suite, "state": badge, "tone": tone, "topic": case.topic}
        item = {**row, "finding": cards.get(id(case)), "context": found.context(suite, case), **_evidence(case)}
        text = printable(json.encode({key: value for key, value in item.items() if value}).decode())
        yield ("," if index else "") + "\n" + loggable_json(text.replace("<", "\\u003c"))
    yield "]"


def _evidence(case: CaseResult) -> dict[str, Any]:
    evidence = case.evidence
    facts = {
        "With": describe_vars(case.vars),
        "Expected": (case.expect or case.label is not None) and case_words.expected(case),
        "Before": case_words.before(case),
        "Now": case_words.now(case),
        "Samples": case_words.samples(case),
        "Ranking": case.slipped,
        "Cause": case.cause and case_words.located(case.cause),
        "Topic": case.topic,
        "Written at": case_words.place(case.file, case.line),
    }
    kinds = case_words.sample_kinds(case)
    excuses = {"Accepted because": case.accepted_because, "Quarantined because": case.quarantine}
    return {
        "question": case.question and _clipped(case.question),
        "history": [(it.speaker.title(), _clipped(it.content)) for it in case.history],
        "facts": [fact for fact in facts.items() if fact[1]],
        "excuses": [excuse for excuse in excuses.items() if excuse[1]],
        "edit": case_words.cause_pieces(case.cause),
        "reasons": [(it.rule, rule_named(it.rule).title, it.message, it.remedy) for it in case.reasons],
        "error": case.status == "error" and [reason.message for reason in case.reasons],
        "answers": _answers(case, evidence),
        "scores": [(METRIC_NAMES.get(name, name), it.passed, it.value) for name, it in (case.scores or {}).items()],
        "samples": [
            (count, it.status == "pass", _clipped(it.answer or ""), [reason.message for reason in it.reasons])
            for it, count in kinds
            if len(kinds) > 1  # else they are all as the answer above
        ],
        "statements": evidence.statements,
        "reference_statements": evidence.reference_statements,
        "documents": _documents(case, evidence),
    }


def _answers(case: CaseResult, evidence: Evidence) -> list[tuple[str, list[Piece]]]:
    """Today's answer with the checks' findings marked, after the earlier one if that differs."""
    text, old = _clipped(evidence.answer or ""), case.before and case.before.answer
    unsupported = (statement.text for statement in evidence.statements or () if not statement.supported)
    offending = (it.subject for it in case.reasons if it.subject and it.rule not in _UNMARKED_RULES)
    now = pieces(
        text,
        found=phrase_spans(text, _wordings(case)),
        unsupported=statement_spans(text, unsupported),
        offending=phrase_spans(text, offending),
    )
    if not old or old == one_line(evidence.answer or "", len(old)):  # it is kept on one line, and may be cut short
        return [("Answer", now)] if now else []
    sides = case_words.side_by_side(old, text, room=LONGEST_TEXT)
    is_changed = sides and any(mark for _, mark in sides[-1][1])
    return sides if is_changed and not any(mark for _, mark in now) else [*sides[:1], ("Now", now)]


def statement_spans(answer: str, statements: Iterable[str]) -> Iterator[Span]:
    """Where each statement comes from. One that lost a citation or gained a subject is found by its runs of words."""
    for statement in islice(statements, MOST_MARKS):
        if (start := answer.find(statement)) >= 0:
            yield start, start + len(statement)
            continue
        others = [(0, 0), *differing_spans(answer, statement)[0], (len(answer), 0)]
        for (_, start), (end, _) in pairwise(others):
            if run := _SEVERAL_WORDS.search(answer, start, end):
                yield run.span()


def _documents(case: CaseResult, evidence: Evidence) -> list[dict[str, Any]]:
    """Everything that was retrieved, in its order. Past the first few, the report has kept only the names."""
    ranks = {name: rank for rank, name in enumerate(case.retrieved or ())}
    unseen = ranks.keys() - {excerpt.id for excerpt in evidence.documents}
    kept = sorted([*evidence.documents, *map(Excerpt, unseen)], key=lambda it: ranks.get(it.id, 0) if unseen else 0)
    # Forbidden text is looked for in the documents only where there is no answer.
    forbidden = case.expect.forbidden if case.expect and not evidence.answer else ()
    documents: list[dict[str, Any]] = []
    for excerpt in kept:
        text = excerpt.text or ""
        marked = pieces(text, found=phrase_spans(text, _wordings(case)), offending=phrase_spans(text, forbidden))
        note = _note(excerpt, "holds what is expected" if excerpt.id == case.found_in else "")
        documents.append({"id": excerpt.id, "note": note, "text": marked or None})
    cut = "past top_k or below min_score"
    return documents + [{"id": excerpt.id, "note": _note(excerpt, cut)} for excerpt in evidence.dropped]


def _note(excerpt: Excerpt, remark: str) -> str:
    return " · ".join(filter(None, ("" if excerpt.score is None else f"score {excerpt.score:.4g}", remark)))


def _wordings(case: CaseResult) -> list[str]:
    return [wording for fact in case.expect.fact for wording in fact] if case.expect else []


def _clipped(text: str) -> str:
    return printable(text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…")
