"""What a check is. To add one, subclass `Check` in a module of its own, and list it in `scoring.CHECKS`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, TypeVar

from msgspec import Struct

from ragguard.core.drift import Accepted
from ragguard.core.judging import Claim, DriftJudge, Judge, Judgement
from ragguard.core.metrics import Metric
from ragguard.core.results import Reason, Score
from ragguard.core.rows import Case, Document, Retrieved
from ragguard.core.settings import NOTHING, Needs, OwnCheck, Section, Suite
from ragguard.text.citations import without_citations

Conflict = tuple[str, str, str]  # the dotted key to point at, what is wrong, and the remedy
Kind = TypeVar("Kind", bound="Check")


class Trace(Struct, gc=False):
    """A case with one reply, as every check sees it."""

    case: Case
    answer: str | None  # as the customer sees it, like the documents' texts
    refused: bool  # whether the answer only declines
    retrieved: Sequence[Retrieved] | None  # with their texts; None if the app does not report them
    counted: Sequence[Retrieved] | None  # those within top_k and min_score
    ids: tuple[str, ...]  # of those
    top_k: int | None
    scores: dict[str, Score]  # from the checks that came before
    written: Trace | None = None  # the same as the app wrote it; None in that one itself
    recorded: bool = False  # it came with its row, and not from the suite's target

    @property
    def has_sources(self) -> bool:
        """An app that does not report what it retrieved is held to its expectations alone."""
        return bool(self.answer) and self.retrieved is not None

    @property
    def prose(self) -> str:
        """The answer without its citations."""
        return without_citations(self.answer or "", self.retrieved or ())


def _absent(*_: object) -> NoReturn:
    raise AssertionError("this scorer was not given that tool")


class Context(Struct, frozen=True):
    """All that a check may use beyond its traces. Each tool starts only when it is first called."""

    judge: Callable[[], Judge] = _absent
    call: Callable[[OwnCheck, list[dict[str, Any]]], list[dict[str, Any]]] = _absent  # to results or errors
    drift: DriftJudge = _absent
    closeness: Callable[[str, Sequence[tuple[str, str]]], list[float]] = _absent  # of each pair's texts, by a model
    accepted: Mapping[str, Accepted] | None = None  # by case id; None where nothing is compared, as in calibrate
    # The scorer fills in the rest.
    suite: Suite = Suite("")
    documents: Sequence[Document] = ()  # the corpus
    kept: dict[str, Any] = {}  # what a check has worked out for the whole run, under its key

    def judged(self, claims: Sequence[Claim]) -> Iterator[Judgement]:
        return iter(self.judge().judge(claims) if claims else ())


class Check(Section, frozen=True):
    """Its fields are its settings, and stand in the manifest under its key. Its docstring describes that key."""

    key: ClassVar[str]
    metric: ClassVar[Metric | None] = None  # the mean of its values, or else the share of replies that pass
    reads_answers: ClassVar[bool] = False  # and so makes no sense for built-in search

    @classmethod
    def of(cls: type[Kind], suite: Suite) -> Kind | None:
        """The check as the suite has it. One with settings is off until its key is present."""
        found = suite.sections.get(cls.key) if cls.__struct_fields__ else cls()
        return found if isinstance(found, cls) else None

    @property
    def name(self) -> str:
        return self.key

    @property
    def needs(self) -> Needs:
        return NOTHING

    def conflicts(self, suite: Suite) -> Iterable[Conflict]:
        """What is wrong with its settings where that depends on more than one key."""
        return ()

    def score(self, batch: Sequence[Trace], context: Context) -> Iterable[Score | None]:
        """A score for each trace, or None where the check does not apply."""
        return (self.score_one(trace, context) for trace in batch)

    def score_one(self, trace: Trace, context: Context) -> Score | None:
        raise NotImplementedError


def unmade(rule: str, message: str) -> Score:
    """A check that could not be made. That is the case's error, never a score."""
    return Score(False, reasons=(Reason(rule, message),), error=True)
