"""What the nli judge asks of a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

Pair = tuple[str, str]  # a premise, and the statement to infer from it


class Entailment(NamedTuple):
    """The chances that a premise implies a statement, and that it rules the statement out."""

    entailed: float
    contradicted: float


Model = Callable[[Sequence[Pair]], list[Entailment]]
