"""Adds the checks of an answer to a result: grounding, faithfulness, and agreement with a label."""

from __future__ import annotations

from collections.abc import Sequence

from ragguard.checks.expectations import missing_texts
from ragguard.checks.grounding import check_grounding
from ragguard.core.judging import supported_share
from ragguard.core.results import CaseResult, Reason, Statement
from ragguard.core.rows import Reply
from ragguard.core.settings import Suite
from ragguard.core.wording import quote


def check_answer(result: CaseResult, reply: Reply, statements: Sequence[Statement], suite: Suite) -> list[Reason]:
    """Fill in `result`, and return the reasons that count against it. With a label, only disagreeing does."""
    checks_before = result.checks
    if reply.answer:
        found = [*_grounding(result, reply, suite), *_faithfulness(result, reply, statements, suite)]
    elif result.expect:  # whose outcome already says that nothing was answered
        return []
    else:
        result.checks += ("answer",)
        found = [Reason("empty-answer", "the answer is empty")]
    result.reasons = tuple(dict.fromkeys((*result.reasons, *found)))
    if result.label is None or result.checks == checks_before:
        return found
    return _label(result, flagged=bool(found))


def _grounding(result: CaseResult, reply: Reply, suite: Suite) -> Sequence[Reason]:
    if suite.grounding.rules == "none":
        return ()
    grounding = check_grounding(result.question or "", reply.answer or "", reply.retrieved or (), suite.grounding)
    result.checks += ("grounding",)
    result.grounded, result.cites = not grounding.reasons, grounding.cites
    return grounding.reasons


def _faithfulness(result: CaseResult, reply: Reply, statements: Sequence[Statement], suite: Suite) -> list[Reason]:
    if not suite.faithfulness:
        return []
    result.checks += ("faithfulness",)
    result.faithfulness = supported_share(statements) if statements else None
    result.faithful = result.faithfulness is None or result.faithfulness >= suite.faithfulness.threshold
    if result.faithful:
        return []
    first, *others = (statement.text for statement in statements if not statement.supported)
    more = f", nor {len(others)} more of its {len(statements)} statements" if others else ""
    unsupported = Reason("unsupported-statement", f"nothing retrieved supports {quote(first)}{more}")
    return [unsupported, *missing_texts(reply.retrieved or ())]


def _label(result: CaseResult, *, flagged: bool) -> list[Reason]:
    result.checks += ("label",)
    if result.label != flagged:
        return []
    message = "labelled grounded, but the checks flag it" if flagged else "labelled ungrounded, but the checks pass it"
    mismatch = Reason("label-mismatch", message)
    result.reasons += (mismatch,)
    return [mismatch]
