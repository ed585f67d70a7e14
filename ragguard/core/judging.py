"""What the checks ask of a judge, of faithfulness or of drift. The judges themselves are in `ragguard.judges`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from ragguard.core.results import Statement
from ragguard.core.rows import Message, Retrieved

# What is asked of a claim's text: that the documents `support` it; or that the one document, an answer, agrees with
# it as a `reference`, meets it as a `rubric`, or makes no `change` to it as an accepted answer.
ClaimKind = Literal["support", "reference", "rubric", "change"]


class Claim(Struct, frozen=True, gc=False):
    """A text to hold to some documents: an answer, or a case's `reference`."""

    question: str
    text: str
    documents: Sequence[Retrieved]
    kind: ClaimKind = "support"
    written: Claim | None = None  # the same before it was read, under which a verdict may have been saved
    history: Sequence[Message] = ()  # it shows what the question refers to, and is no evidence


class NoVerdict(Struct, frozen=True):
    """The judge failed on one claim. That is the case's error, never a score."""

    message: str


Judgement = tuple[Statement, ...] | NoVerdict


def supported_share(statements: Sequence[Statement]) -> float:
    return sum(statement.supported for statement in statements) / len(statements)


class Judge(Protocol):
    def judge(self, claims: Sequence[Claim]) -> list[Judgement]:
        """For each claim, its statements with their verdicts. A text that asserts nothing has none.

        A claim of any kind but `support` is one statement.
        """

    def close(self) -> None:
        """Release what the judge holds, and save what it learnt."""


class Revision(Struct, frozen=True, gc=False):
    """The accepted answers to a question and a new one, as the customer sees them, with the new one's documents."""

    old: tuple[str, ...]
    new: str
    documents: Sequence[Retrieved]
    question: str = ""


class ChangedClaim(Struct, frozen=True, gc=False):
    new: str
    old: str | None  # the statement whose place it took, if any
    backed: bool | None  # by the documents, if the judge looked


# Of a revision, the statements that contradict the old answers, or follow from neither them nor the documents.
ChangedClaims = tuple[ChangedClaim, ...] | NoVerdict
DriftJudge = Callable[[Sequence[Revision]], list[ChangedClaims]]
