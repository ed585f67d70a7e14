"""What scoring needs to know beyond the suite: which rows are this run's, and where to show progress."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ragguard.checks.documents import Cut
from ragguard.checks.scoring import Scorer
from ragguard.core.ids import derive_id, digest
from ragguard.core.results import CaseResult
from ragguard.core.rows import Case

Advance = Callable[[int], None]
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]

BATCH = 256


def no_progress(label: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


class Run(Struct, frozen=True):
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


def scored_batches(traces: Iterable[Case], scorer: Scorer, cut: Cut) -> Iterator[list[CaseResult]]:
    """A batch is large enough for a judge to work well, and small enough that no file need fit in memory."""
    remaining = iter(traces)
    while batch := list(islice(remaining, BATCH)):
        yield scorer.score(batch, cut)


def gathered(batches: Iterable[list[CaseResult]], advance: Advance) -> list[CaseResult]:
    results: list[CaseResult] = []
    for batch in batches:
        results += batch
        advance(len(batch))
    return results
