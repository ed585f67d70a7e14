"""`pin`: a draft becomes a case that is held to what the app does today.

Under drift the question is enough, as its accepted answers are its expectation. A suite without accepted answers
gets the document that came back first.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs

from ragguard.checks.documents import apply_cut, with_texts
from ragguard.checks.grounding import Grounding
from ragguard.checks.scoring import Scorer
from ragguard.core.errors import Problem, raise_errors
from ragguard.core.results import by_key
from ragguard.core.rows import Case, Expectations, Reply, Retrieved, describe_expectations
from ragguard.core.settings import Suite
from ragguard.core.wording import counted, one_line
from ragguard.core.words import words
from ragguard.gate.inputs import Options, SuiteInputs
from ragguard.gate.sampling import case_cut, open_scorer, run_suite
from ragguard.system.privacy import Privacy
from ragguard.text.languages import reading_as
from ragguard.text.markup import read_answer
from ragguard.text.refusals import is_pure_refusal
from ragguard.tools.case_files import one_or_all
from ragguard.tools.corpus_search import written_figures
from ragguard.tools.splicing import CaseEdit, Fields

MEANING = "A pinned case is held to what the app did, which may be wrong. To confirm each: ragguard review"
TIMES = 5  # without drift, which has its samples from `accept`
MOST_FACTS = 3


class Pin(Struct, frozen=True):
    """What became of one draft."""

    case: Case
    replies: Sequence[Reply]
    fields: Fields | None = None  # to add to it; None if it stays a draft
    why_not: str = ""
    facts: list[str] = []  # for a `fact` that a person left empty

    def edit(self, *, pinned: bool) -> CaseEdit:
        fillers: Fields = {"fact": one_or_all(self.facts)} if self.facts else {}
        added = (self.fields or {}) | ({"pinned": True} if pinned else {})
        return CaseEdit(self.case, unmark="draft", added=added, fillers=fillers)

    @property
    def expects(self) -> str:
        expect = self.edit(pinned=False).applied_to(self.case).expect
        return describe_expectations(expect) if expect else "its accepted answers"


def pinned_fields(case: Case, suite: Suite) -> tuple[str, ...]:
    """The expectations that `review` may replace in a pinned case. A fact never is one, as people write those."""
    expect = case.expect or Expectations()
    if frozen := tuple(name for name in ("passage", "unanswerable") if getattr(expect, name)):
        return frozen
    return ("expected",) if expect.expected and not suite.drifts else ()


def ask_target(inputs: SuiteInputs, folder: Path, options: Options, times: int = 1) -> list[Case]:
    """Each case once for every reply. The suite's checks, which may be slow, are not run. Raises InputError."""
    answered: list[Case] = []
    problems: list[Problem] = []
    bare = structs.replace(inputs.suite, traces=(), checks=(), sections={})
    options = structs.replace(options, on_reply=answered.append, first_asks=lambda suite, case: times)
    run_suite(structs.replace(inputs, suite=bare), folder, options, problems)
    raise_errors(problems)
    return answered


def find_pins(inputs: SuiteInputs, drafts: Sequence[Case], folder: Path, options: Options) -> list[Pin]:
    """Asks the app."""
    asking = structs.replace(inputs, cases=[structs.replace(case, draft=False, expect=None) for case in drafts])
    answered = ask_target(asking, folder, options, 1 if inputs.suite.drifts else TIMES)
    replies = by_key((case.id, case.reply or Reply()) for case in answered)
    with open_scorer(inputs, folder) as scorer, reading_as(inputs.suite.spoken):
        pinner = _Pinner(inputs, scorer.only("expectations"))
        return [pinner.pin(case, replies[case.id]) for case in drafts]


def declines(question: str, reply: Reply, suite: Suite) -> bool:
    if reply.answer:
        return is_pure_refusal(read_answer(reply.answer), Grounding.of(suite).refusals, question)
    return not _counted(reply, suite)


def _counted(reply: Reply, suite: Suite) -> Sequence[Retrieved]:
    return apply_cut(reply.retrieved or (), case_cut(suite))[0]


class _Pinner:
    def __init__(self, inputs: SuiteInputs, scorer: Scorer) -> None:
        self._suite, self._scorer, self._privacy = inputs.suite, scorer, Privacy(inputs.documents)

    def pin(self, case: Case, replies: Sequence[Reply]) -> Pin:
        if error := next((reply.error for reply in replies if reply.error), None):
            return Pin(case, replies, None, error)
        if case.expect and not self._holds(case, case.expect, replies):
            return Pin(case, replies, None, "the expectation that it already has does not hold")
        facts = [] if case.expect and case.expect.fact else list(self._figures(case, replies))[:MOST_FACTS]
        if case.expect or self._suite.drifts:
            return Pin(case, replies, {}, facts=facts)
        declined = [declines(case.question, reply, self._suite) for reply in replies]
        if all(declined):
            return Pin(case, replies, {"unanswerable": True})
        if any(declined):
            return Pin(case, replies, None, "the app answers it only some of the time")
        for name in (found.id for found in _counted(replies[0], self._suite) if not found.from_tool):
            if name and self._privacy.name(name) == name and self._holds(case, Expectations((), {name: 1}), replies):
                return Pin(case, replies, {"expected": name}, facts=facts)
        return Pin(case, replies, None, "no document came back every time, and this suite keeps no answers")

    def _holds(self, case: Case, expect: Expectations, replies: Sequence[Reply]) -> bool:
        tried = [structs.replace(case, expect=expect, draft=False, reply=reply) for reply in replies]
        return all(sample.outcome == "hit" for sample in self._scorer.score(tried, case_cut(self._suite)))

    def _figures(self, case: Case, replies: Sequence[Reply]) -> Iterator[str]:
        """Those of the one sentence that best fits the question, in the answer or else the first document."""
        first = with_texts(_counted(replies[0], self._suite)[:1], self._scorer.corpus)
        said = read_answer(replies[0].answer or "") or "".join(found.text or "" for found in first)
        asked, given = set(words(case.question)), {figure.text for figure in written_figures(case.question)}
        figures = [figure for figure in written_figures(said) if figure.is_quantity and figure.text not in given]
        best = max((it.sentence for it in figures), key=lambda it: len(asked.intersection(words(it))), default="")
        for fact in dict.fromkeys(next(it.wordings(1)) for it in figures if it.sentence == best):
            if self._privacy.text(fact) == fact and self._holds(case, Expectations(((fact,),)), replies):
                yield fact


def describe(suite: Suite, pins: Sequence[Pin], refused: Mapping[str, str]) -> str:
    """`refused` says, by the case's id, why a file could not take its pin."""
    lines = []
    for pin in pins:
        detail = f"still a draft: {pin.why_not}" if pin.fields is None else f"held to {pin.expects}"
        if pin.case.id in refused:
            detail = f"not written, as {refused[pin.case.id]}; by hand, make it a case that is {detail}"
        lines += [one_line(f"{suite.name}/{pin.case.id}", 300), f"    {detail}"]
    done = sum(pin.fields is not None for pin in pins) - len(refused)
    return "\n".join([*lines, "", f"{one_line(suite.name)}: {done:,} of {counted(len(pins), 'draft')} pinned."])
