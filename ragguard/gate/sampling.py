"""Takes one suite from its inputs to its run: asks the target or streams the traces, and runs the checks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from itertools import filterfalse, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from msgspec import structs

from ragguard.checks.check import Context
from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer
from ragguard.core import limits
from ragguard.core.drift import Accepted
from ragguard.core.errors import Problem, errors_in
from ragguard.core.judging import DriftJudge, Judge
from ragguard.core.results import Result, Run, grouped, share, typical
from ragguard.core.rows import Case, Reply
from ragguard.core.settings import OwnCheck, Suite
from ragguard.core.wording import counted, one_line
from ragguard.gate.inputs import Options, SuiteInputs, files_of, no_progress, repeated_ids
from ragguard.judges import open_judge
from ragguard.system.parallel import forked, usable_workers
from ragguard.targets import Answerer, TargetContext

Item = TypeVar("Item")

# Large enough for a judge to work well, and small enough that no file need fit in memory.
BATCH = 256
# Below this size, forking and a progress bar cost more than they give.
LARGE_TRACES_BYTES = 3 * limits.MIB
# From this size, memory counts for more than time, and no process leaves any evidence uncompressed.
_HUGE_TRACES_BYTES = 64 * limits.MIB


@contextmanager
def open_scorer(inputs: SuiteInputs, folder: Path, accepted: Mapping[str, Accepted] | None = None) -> Iterator[Scorer]:
    with ExitStack() as cleanup:

        @cache
        def judge() -> Judge:
            return cleanup.enter_context(closing(open_judge(inputs.suite, folder)))

        @cache
        def process(check: OwnCheck) -> Any:
            from ragguard.system.parallel import exit_on_termination
            from ragguard.targets.process_app import check_process  # which loads psutil

            cleanup.enter_context(exit_on_termination())
            return cleanup.enter_context(closing(check_process(check, inputs.suite, folder)))

        @cache
        def drift() -> DriftJudge:
            from ragguard.judges.drift import open_drift_judge

            return open_drift_judge(inputs.suite, folder)

        def closeness(model: str, pairs: Sequence[tuple[str, str]]) -> list[float]:
            from ragguard.system.models import suite_embedder

            return suite_embedder(inputs.suite, folder, "similarity", model).closeness(pairs)

        if accepted is not None:  # a model that cannot be had is an error at once, and not on the first change
            drift()
        tools = Context(
            judge,
            lambda check, traces: process(check).check_all(traces),
            lambda revisions: drift()(revisions),
            closeness,
            accepted,
        )
        yield Scorer(inputs.suite, inputs.documents, tools)


def case_cut(suite: Suite) -> Cut:
    return Cut(suite.top_k, suite.target.min_score)


def run_suite(inputs: SuiteInputs, folder: Path, options: Options, problems: list[Problem]) -> Run:
    with Sampler(inputs, folder, options, problems) as sampler:
        return sampler.start()


def _calls(cases: Sequence[Case]) -> int:
    """What it costs to ask each once. A conversation is played from its start to the last turn that is wanted."""
    conversations = grouped(cases, lambda case: (case.file, case.conversation or case.id))
    return sum(max(len(case.earlier) for case in turns) + 1 for turns in conversations.values())


class Sampler(ExitStack):
    """Holds a suite's target and checks open, so that its cases can be asked again."""

    def __init__(self, inputs: SuiteInputs, folder: Path, options: Options, problems: list[Problem]) -> None:
        super().__init__()
        self._inputs, self._options = inputs, options
        self._context = TargetContext(inputs.suite, inputs.documents, inputs.tree, folder, problems)
        self._results = {it.id: Result(it, sampled=inputs.suite.confirms and not it.draft) for it in inputs.cases}
        self.run = Run(inputs.suite, inputs.documents, self._results)
        self.is_live = inputs.suite.target.live
        self.left_out = False  # whether `accept` had no need of some case
        self._calls = 0

    def start(self) -> Run:
        """A result for every case and trace. Those of other shards are there too, unscored, so none looks removed."""
        inputs, options, problems = self._inputs, self._options, self._context.problems
        accepted = options.accepted.get(inputs.suite.name)
        self._scorer = self.enter_context(open_scorer(inputs, self._context.folder, accepted))
        self._scorer.all_evidence = options.all_evidence
        traces = score_traces(inputs, self._scorer, options, problems)
        self._results.update(zip(map(attrgetter("case.id"), traces), traces, strict=True))
        if len(self._results) < len(inputs.cases) + len(traces):
            problems += repeated_ids([*inputs.cases, *(result.case for result in traces)])
        target = cast("Answerer", inputs.suite.target)
        first_asks = options.first_asks or (lambda suite, case: 1 if suite.confirms else target.times)
        asked = [case for case in inputs.cases if not case.draft and options.scores(case)]
        wanted = {case.id: times for case in asked if (times := first_asks(inputs.suite, case))}
        self.left_out = len(wanted) < len(asked)
        if wanted and not errors_in(problems):  # after bad input, spare the app a run that would be thrown away
            self._announce("Asking", wanted, "; a failure is asked again" if 1 in wanted.values() else "")
            self._ask = self.enter_context(target.open(self._context))
            self.ask("Asking", wanted)
        return self.run

    def ask(self, doing: str, wanted: Mapping[str, int]) -> None:
        """Take more samples: for each id in `wanted`, so many."""
        name, progress = self.run.suite.name, self._options.progress
        for times, cases in self._by_times(wanted).items():
            self._calls += _calls(cases) * times
            with (progress if self.is_live else no_progress)(f"{doing} {name}", len(cases)) as advance:
                replies = self._ask(cases, times, advance)
            with (progress if self._scorer.is_slow else no_progress)(f"Judging {name}", len(cases)) as advance:
                for batch in batches(zip(cases, replies, strict=True)):
                    self._score(batch)
                    advance(len(batch))

    def top_up(self, keys: Iterable[str], total: int) -> None:
        if wanted := {key: more for key in keys if (more := total - len(self._results[key].samples)) > 0}:
            self._announce("Measuring", wanted, "")
            self.ask("Measuring", wanted)

    @property
    def calls(self) -> int | None:
        """Those that a live app got, or that a recording of several samples took."""
        if self.is_live:
            return self._calls
        return sum(len(it.samples) for it in self._results.values() if it.sampled) if self.run.suite.confirms else None

    def _by_times(self, wanted: Mapping[str, int]) -> dict[int, list[Case]]:
        return grouped((self._results[key].case for key in wanted), lambda case: wanted[case.id])

    def _announce(self, doing: str, wanted: Mapping[str, int], caveat: str) -> None:
        if self._options.announce and self.is_live:
            suite, groups = self._inputs.suite, sorted(self._by_times(wanted).items())
            parts = (counted(len(cases), "case") + f", {times} times each" * (times > 1) for times, cases in groups)
            calls = counted(sum(_calls(cases) * times for times, cases in groups), "call") + caveat * suite.confirms
            self._options.announce(f"{doing} {one_line(suite.name)}: {' and '.join(parts)} ({calls}).")

    def _score(self, batch: Sequence[tuple[Case, list[Reply]]]) -> None:
        answered = [structs.replace(case, reply=reply) for case, replies in batch for reply in replies]
        if self._options.on_reply:
            for case in answered:
                self._options.on_reply(case)
        fresh = iter(self._scorer.score(answered, case_cut(self._inputs.suite)))
        for case, replies in batch:
            result = self._results[case.id]
            samples = (*result.samples, *islice(fresh, len(replies)))
            # A chance cannot be told from replies that never came, so there one error is the case's.
            errors = (at for at, sample in enumerate(samples) if result.sampled and sample.status == "error")
            self._results[case.id] = structs.replace(result, samples=samples, typical=next(errors, typical(samples)))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def trace_cut(suite: Suite) -> Cut:
    """A built-in retriever's default depth and its scale of scores say nothing about an app's own traces."""
    return Cut(suite.target.top_k, None if suite.cases and suite.target.searches else suite.target.min_score)


def score_traces(inputs: SuiteInputs, scorer: Scorer, options: Options, problems: list[Problem]) -> list[Result]:
    """As they stream in, on several cores if there are many."""
    files = files_of(inputs.suite.traces, inputs.tree)
    size = sum(inputs.tree.path(name).stat().st_size for name in files)
    large = size >= LARGE_TRACES_BYTES
    if size >= _HUGE_TRACES_BYTES:
        scorer.loose_bytes = 0
    count = usable_workers() if large and not scorer.is_slow else 1

    def score_share(index: int, found: list[Problem]) -> Iterator[list[Result]]:
        for batch in batches(inputs.traces(found, (index, count))):
            if options.partial:
                for case in filterfalse(options.scores, batch):
                    case.reply = None
            samples = scorer.score(batch, trace_cut(inputs.suite), recorded=True)
            for case in batch:
                case.reply = None  # the sample keeps what a report needs of it
            yield [Result(case, (sample,), is_trace=True) for case, sample in zip(batch, samples, strict=True)]

    def work(index: int) -> Iterator[bytes]:
        found: list[Problem] = []
        for batch in score_share(index, found):
            yield msgspec.msgpack.encode((batch, []))
        yield msgspec.msgpack.encode(([], found))

    results: list[Result] = []
    progress = options.progress if large or (files and scorer.is_slow) else no_progress
    with ExitStack() as children:
        others = [children.enter_context(forked(partial(work, index))) for index in range(1, count)]
        with progress(f"Scoring {inputs.suite.name}", None) as advance:  # after the forks, as a bar has a thread
            for batch in score_share(0, problems):
                results += _compact(batch)
                advance(len(batch) * count)
        for piece in (piece for pieces in others for piece in pieces):
            batch, found = msgspec.msgpack.decode(piece, type=tuple[list[Result], list[Problem]])
            results += _compact(batch)
            problems += found
    if count > 1 and (len(inputs.suite.traces) > 1 or len(files) > 1):  # each core took a part of every file
        order = {name: position for position, name in enumerate(files)}
        results.sort(key=lambda result: (order.get(result.case.file, -1), result.case.line))
    return results


def _compact(batch: list[Result]) -> list[Result]:
    """Bare rankings are small as they are, and not worth the time."""
    samples = [sample for result in batch if (sample := result.samples[0]).packed]
    share(samples, "scores", lambda scores: tuple(scores.items()))
    share(samples, "faults")
    return batch
