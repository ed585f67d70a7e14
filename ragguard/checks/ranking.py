"""One case's ranking metrics, as trec_eval defines them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import log2

from ragguard.core.results import Ranking


def measure_ranking(ids: Sequence[str], grades: Mapping[str, float], top_k: int | None) -> Ranking:
    """`ids` are distinct and already cut at `top_k`."""
    return _from_grades(tuple(map(grades.get, ids)), tuple(grades.values()), top_k)


@lru_cache(maxsize=4096)  # a large suite has few distinct patterns of grades
def _from_grades(found: tuple[float | None, ...], grades: tuple[float, ...], top_k: int | None) -> Ranking:
    gains = {rank: grade for rank, grade in enumerate(found, 1) if grade and grade > 0}
    if not gains:
        return Ranking(0.0, 0.0, 0.0, 0.0, 0.0)
    relevant = sorted((grade for grade in grades if grade > 0), reverse=True)
    return Ranking(
        mrr=1 / min(gains),
        ndcg=_discounted(gains.items()) / _discounted(enumerate(relevant[:top_k], 1)),
        recall=len(gains) / len(relevant),
        precision=len(gains) / (top_k or len(found)),
        map=sum(count / rank for count, rank in enumerate(gains, 1)) / len(relevant),
    )


def _discounted(gains: Iterable[tuple[int, float]]) -> float:
    return sum(grade / log2(rank + 1) for rank, grade in gains)
