"""Takes one suite from its inputs to its results: asks the target, then runs the checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from itertools import islice
from pathlib import Path

import msgspec

from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer, unscored
from ragguard.core import limits
from ragguard.core.errors import Problem, errors_in
from ragguard.core.ids import derive_id, digest
from ragguard.core.judging import Judge
from ragguard.core.results import CaseResult
from ragguard.core.rows import Case, Reply
from ragguard.core.settings import Suite
from ragguard.pipeline.inputs import SuiteInputs, files_of, name_rows
from ragguard.targets.retrievers import build_retriever

Advance = Callable[[int], None]
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]

BATCH = 256
# Below this size, forking and a progress bar cost more than they give.
LARGE_TRACES_BYTES = 3 * limits.MIB


def no_progress(label: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


class Run(msgspec.Struct, frozen=True):
    """What scoring needs to know beyond the suite."""

    folder: Path
    shard: tuple[int, int] | None = None  # I of N, counted from 1
    question: str | None = None  # score only the rows that ask this
    progress: Progress = no_progress
    on_trace: Callable[[Case], None] | None = None  # sees each case with the reply that was scored

    @property
    def partial(self) -> bool:
        return self.shard is not None or self.question is not None

    def scores(self, row: Case | CaseResult) -> bool:
        """Whether the row is this run's. That goes by its question, which it has before it has an id."""
        if self.shard is None:
            return self.question in (None, row.question)
        index, count = self.shard
        return int(digest(derive_id(row.question or "")), 16) % count == index - 1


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


def trace_cut(suite: Suite) -> Cut:
    """A built-in retriever's default depth and its scale of scores say nothing about an app's own traces."""
    return Cut(suite.target.top_k, None if suite.cases and suite.target.built_in else suite.target.min_score)


def score_suite(inputs: SuiteInputs, run: Run, problems: list[Problem]) -> list[CaseResult]:
    """A result for every case and trace. Those of other shards are there too, unscored, so none looks removed."""
    with open_scorer(inputs, run.folder) as scorer:
        traces = _score_traces(inputs, scorer, run, problems)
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
    progress = run.progress if suite.faithfulness and suite.faithfulness.needs_model else no_progress
    with progress(f"Judging {suite.name}", len(tries)) as advance:
        scored = iter(zip(tries, _in_batches(tries, scorer, case_cut(suite), advance), strict=True))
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


def _in_batches(cases: Iterable[Case], scorer: Scorer, cut: Cut, advance: Advance) -> list[CaseResult]:
    results: list[CaseResult] = []
    remaining = iter(cases)
    while batch := list(islice(remaining, BATCH)):
        results += scorer.score(batch, cut)
        advance(len(batch))
    return results


def _score_traces(inputs: SuiteInputs, scorer: Scorer, run: Run, problems: list[Problem]) -> list[CaseResult]:
    suite = inputs.suite
    if not suite.traces:
        return []

    def score_share(share: tuple[int, int], found: list[Problem], advance: Advance) -> list[CaseResult]:
        traces = inputs.traces(found, share)
        if run.partial:
            traces = (trace if run.scores(trace) else msgspec.structs.replace(trace, reply=None) for trace in traces)
        return _in_batches(traces, scorer, trace_cut(suite), advance)

    files = files_of(suite.traces, inputs.tree)
    if suite.faithfulness and suite.faithfulness.needs_model:
        with run.progress(f"Judging {suite.name}", None) as advance:
            return score_share((0, 1), problems, advance)
    if sum(inputs.tree.path(name).stat().st_size for name in files) < LARGE_TRACES_BYTES:
        return score_share((0, 1), problems, lambda steps: None)
    results = _score_on_all_cores(score_share, partial(run.progress, f"Scoring {suite.name}", None), problems)
    order = {name: position for position, name in enumerate(files)}
    return sorted(results, key=lambda result: (order.get(result.file or "", -1), result.line))


def _score_on_all_cores(
    score_share: Callable[[tuple[int, int], list[Problem], Advance], list[CaseResult]],
    progress: Callable[[], AbstractContextManager[Advance]],
    problems: list[Problem],
) -> list[CaseResult]:
    from ragguard.system.forks import forked, usable_workers

    count = usable_workers()

    def work(index: int) -> bytes:
        found: list[Problem] = []
        return msgspec.msgpack.encode((score_share((index, count), found, lambda steps: None), found))

    with ExitStack() as children:
        waiting = [children.enter_context(forked(partial(work, index))) for index in range(1, count)]
        with progress() as advance:  # after the forks, as a bar has a thread of its own
            results = score_share((0, count), problems, lambda steps: advance(steps * count))
        for wait in waiting:
            share, found = msgspec.msgpack.decode(wait(), type=tuple[list[CaseResult], list[Problem]])
            results += share
            problems += found
    return results
