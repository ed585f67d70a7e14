"""Scores a suite's recorded traces as they stream in, on several cores if there are many."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import msgspec

from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer
from ragguard.core import limits
from ragguard.core.errors import Problem
from ragguard.core.results import CaseResult
from ragguard.core.settings import Suite
from ragguard.pipeline.inputs import SuiteInputs, files_of
from ragguard.pipeline.run import Progress, Run, gathered, no_progress, scored_batches

# Below this size, forking and a progress bar cost more than they give.
LARGE_TRACES_BYTES = 3 * limits.MIB

ScoreShare = Callable[[tuple[int, int], list[Problem]], Iterator[list[CaseResult]]]


def trace_cut(suite: Suite) -> Cut:
    """A built-in retriever's default depth and its scale of scores say nothing about an app's own traces."""
    return Cut(suite.target.top_k, None if suite.cases and suite.target.built_in else suite.target.min_score)


def score_traces(inputs: SuiteInputs, scorer: Scorer, run: Run, problems: list[Problem]) -> list[CaseResult]:
    suite = inputs.suite

    def score_share(share: tuple[int, int], found: list[Problem]) -> Iterator[list[CaseResult]]:
        traces = inputs.traces(found, share)
        if run.partial:
            traces = (trace if run.scores(trace) else msgspec.structs.replace(trace, reply=None) for trace in traces)
        return scored_batches(traces, scorer, trace_cut(suite))

    files = files_of(suite.traces, inputs.tree)
    if suite.needs_model or sum(inputs.tree.path(name).stat().st_size for name in files) < LARGE_TRACES_BYTES:
        with (run.progress if suite.needs_model else no_progress)(f"Judging {suite.name}", None) as advance:
            return gathered(score_share((0, 1), problems), advance)
    results = _on_all_cores(score_share, run.progress, f"Scoring {suite.name}", problems)
    if len(suite.traces) > 1 or len(files) > 1:  # each core took a part of every file
        order = {name: position for position, name in enumerate(files)}
        results.sort(key=lambda result: (order.get(result.file or "", -1), result.line))
    return results


def _on_all_cores(score_share: ScoreShare, progress: Progress, label: str, problems: list[Problem]) -> list[CaseResult]:
    from ragguard.system.forks import forked, usable_workers

    count = usable_workers()

    def work(index: int) -> Iterator[bytes]:
        found: list[Problem] = []
        for batch in score_share((index, count), found):
            yield msgspec.msgpack.encode((batch, []))
        yield msgspec.msgpack.encode(([], found))

    decoder = msgspec.msgpack.Decoder(tuple[list[CaseResult], list[Problem]])
    with ExitStack() as children:
        others = [children.enter_context(forked(partial(work, index))) for index in range(1, count)]
        with progress(label, None) as advance:  # after the forks, as a bar has a thread of its own
            results = gathered(score_share((0, count), problems), lambda steps: advance(steps * count))
        for batch, found in (decoder.decode(piece) for pieces in others for piece in pieces):
            results += batch
            problems += found
    return results
