"""Users' own checks: a function from a trace, as a dict, to a bool or a number, perhaps with a message."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ragguard.checks.check import Check, Context, Trace, unmade
from ragguard.core.results import PASSED, Reason, Score
from ragguard.core.rows import as_dicts, history_of
from ragguard.core.settings import Needs, OwnCheck
from ragguard.core.wording import quote


class Own(Check, frozen=True):
    settings: OwnCheck

    @property
    def name(self) -> str:
        return self.settings.title

    @property
    def needs(self) -> Needs:
        return frozenset(["code"])

    def score(self, batch: Sequence[Trace], context: Context) -> Iterator[Score]:
        for reply in context.call(self.settings, list(map(_as_dict, batch))):
            yield self._unmade(reply["error"]) if "error" in reply else self._score(reply["result"])

    def _score(self, result: Any) -> Score:
        paired = isinstance(result, list) and len(result) == 2 and isinstance(result[1], str | None)
        value, message = result if paired else (result, None)
        least = self.settings.min
        if not isinstance(value, int | float) or not abs(value) < 1e100:  # as NaN is not
            return self._unmade(f"it returned {quote(repr(result))}, not a bool or a number")
        number = None if isinstance(value, bool) else value
        if value is True or (number is not None and (least is None or number >= least)):
            return PASSED if number is None else Score(True, number)
        verdict = "fails" if number is None else f"is {number:.4g}, below its min of {least:g}"
        said = f": {quote(message, 300)}" if message else ""
        return Score(False, number, (Reason(self.name, f"your check {self.name} {verdict}{said}"),))

    def _unmade(self, why: str) -> Score:
        return unmade("check-error", f"your check {self.name} gave no result: {why}")


def _as_dict(trace: Trace) -> dict[str, Any]:
    case = trace.case
    retrieved = [{"id": it.id, "text": it.text, "score": it.score} for it in trace.retrieved or ()]
    return {
        "id": case.id,
        "question": case.question,
        "history": as_dicts(history_of(case)),
        "vars": case.vars or {},
        "answer": trace.answer,
        "retrieved": retrieved,
    }
