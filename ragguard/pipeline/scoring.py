"""Takes one suite from its inputs to its results: asks the target, then runs the checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path

import msgspec

from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer, unscored
from ragguard.core.errors import Problem, errors_in
from ragguard.core.judging import Judge
from ragguard.core.results import CaseResult
from ragguard.core.rows import Case, Reply
from ragguard.core.settings import Suite
from ragguard.pipeline.inputs import SuiteInputs, name_rows
from ragguard.pipeline.run import Run, gathered, no_progress, scored_batches
from ragguard.pipeline.traces import score_traces
from ragguard.targets.retrievers import build_retriever


@contextmanager
def open_scorer(inputs: SuiteInputs, folder: Path) -> Iterator[Scorer]:
    with ExitStack() as cleanup:

        @cache
        def judge() -> Judge:
            from ragguard.judges import open_judge

            opened = open_judge(inputs.suite, folder)
            cleanup.callback(opened.close)
            return opened

        yield Scorer(inputs.suite, inputs.documents, judge)


def case_cut(suite: Suite) -> Cut:
    return Cut(suite.top_k, suite.target.min_score)


def score_suite(inputs: SuiteInputs, run: Run, problems: list[Problem]) -> list[CaseResult]:
    """A result for every case and trace. Those of other shards are there too, unscored, so none looks removed."""
    with open_scorer(inputs, run.folder) as scorer:
        traces = score_traces(inputs, scorer, run, problems)
        # After bad input, spare the app a run whose results would be thrown away.
        results = ([] if errors_in(problems) else _score_cases(inputs, scorer, run, problems)) + traces
    if traces:
        name_rows(results, inputs.suite, problems)
    return results


def _score_cases(inputs: SuiteInputs, scorer: Scorer, run: Run, problems: list[Problem]) -> list[CaseResult]:
    suite = inputs.suite
    asked = [case for case in inputs.cases if not case.draft and run.scores(case)]
    replies = _replies(inputs, asked, run, problems) if asked else []
    if errors_in(problems):
        return []
    tries = [msgspec.structs.replace(case, reply=r) for case, each in zip(asked, replies, strict=True) for r in each]
    progress = run.progress if suite.needs_model else no_progress
    with progress(f"Judging {suite.name}", len(tries)) as advance:
        scored = iter(zip(tries, gathered(scored_batches(tries, scorer, case_cut(suite)), advance), strict=True))
    results = {}
    for case, each in zip(asked, replies, strict=True):
        trace, results[id(case)] = _majority(list(islice(scored, len(each))))
        if run.on_trace:
            run.on_trace(trace)
    return [results.get(id(case)) or unscored(case) for case in inputs.cases]


def _replies(inputs: SuiteInputs, cases: Sequence[Case], run: Run, problems: list[Problem]) -> list[list[Reply]]:
    """For each case, the reply to each time it was asked."""
    suite = inputs.suite
    if suite.target.live:
        from ragguard.targets.live import ask_app

        with run.progress(f"Asking {suite.name}", len(cases)) as advance:
            return ask_app(suite, cases, run.folder, advance)
    if suite.target.type == "recorded":
        from ragguard.targets.recorded import recorded_replies

        return [[reply] for reply in recorded_replies(suite, cases, inputs.tree, problems)]
    retriever = build_retriever(suite.target, inputs.documents, (case.question for case in cases))
    return [[Reply(retriever.search(case.question, suite.top_k or 1, suite.target.min_score))] for case in cases]


def _majority(tries: list[tuple[Case, CaseResult]]) -> tuple[Case, CaseResult]:
    """The try that stands for all of them. An even split goes to the worse side."""
    if len(tries) == 1:
        return tries[0]
    statuses = Counter(result.status for _, result in tries)
    ways = Counter((result.outcome, result.faults) for _, result in tries)

    def weight(attempt: tuple[Case, CaseResult]) -> tuple[object, ...]:
        result = attempt[1]
        side = statuses["pass"] if result.status == "pass" else len(tries) - statuses["pass"]
        likeness = ways[result.outcome, result.faults]
        return (
            side,
            result.status != "pass",
            statuses[result.status],
            likeness,
            result.outcome == "wrong",
            result.faults,
        )

    trace, result = max(tries, key=weight)
    result.flaky = len(statuses) > 1 or len(ways) > 1
    return trace, result
