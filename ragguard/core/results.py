"""The one result: a case with its scored samples. A run, a baseline, a base commit and a saved report all become these.

Messages follow `core.wording`: users' text stands in curly quotes.
"""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, structs

from ragguard.core.rows import Case, Document, Message
from ragguard.core.settings import Suite

Status = Literal["pass", "fail", "error", "skipped"]
Outcome = Literal["hit", "no_answer", "wrong"]
Change = Literal["same", "fixed", "improved", "new", "regressed", "accepted", "inherited"]
_Row = TypeVar("_Row")
_Key = TypeVar("_Key")

KEPT_ANSWER_LENGTH = 20_000  # of an earlier answer
LOST_CHECK = "lost-check"
MISSES = ("missing-document", "missing-passage", "missing-fact")


class Reason(Struct, frozen=True, gc=False, omit_defaults=True):
    """One rule that a case broke."""

    rule: str
    message: str
    subject: str | None = None  # the offending or missing text, as it was written
    remedy: str | None = None


class Statement(Struct, frozen=True, gc=False, omit_defaults=True):
    """One claim of an answer, and the retrieved text that comes closest to backing it."""

    text: str
    supported: bool
    evidence: str | None = None
    document: str | None = None
    score: float | None = None  # the judge's support from 0 to 1, where it has one


class Excerpt(Struct, frozen=True, gc=False, omit_defaults=True):
    """A retrieved document, cut down to the part that a reader of the report needs."""

    id: str
    text: str | None = None
    score: float | None = None


class Evidence(Struct, frozen=True, gc=False, omit_defaults=True):
    """The bulky part of a result. In JSON its fields stand among the case's own."""

    answer: str | None = None
    statements: tuple[Statement, ...] | None = None
    reference_statements: tuple[Statement, ...] | None = None
    documents: tuple[Excerpt, ...] = ()
    dropped: tuple[Excerpt, ...] = ()  # returned by the app, but past top_k or below min_score

    def pack(self, *, tightly: bool = False) -> bytes:
        """As JSON. Packed `tightly`, it takes half the room and longer to make."""
        if not tightly:
            return msgspec.json.encode(self)
        packer = zlib.compressobj(1, zlib.DEFLATED, 12, 5)  # a small window takes half the time, for the same size
        return packer.compress(msgspec.json.encode(self)) + packer.flush()

    @staticmethod
    def as_json(packed: bytes) -> bytes:
        return packed if packed.startswith(b"{") else zlib.decompress(packed)

    @staticmethod
    def unpack(packed: bytes) -> Evidence:
        return _EVIDENCE.decode(Evidence.as_json(packed)) if packed else _NO_EVIDENCE


_EVIDENCE = msgspec.json.Decoder(Evidence)
_NO_EVIDENCE = Evidence()


class Ranking(Struct, frozen=True, gc=False, cache_hash=True):
    """One case's share of the ranking metrics."""

    mrr: float
    ndcg: float
    recall: float
    precision: float
    map: float


class DiffPart(Struct, frozen=True, gc=False):
    kind: Literal["same", "removed", "added"]
    text: str


class Cause(Struct, frozen=True, gc=False, omit_defaults=True):
    """Why a case got worse. Cases with equal causes read as one finding."""

    kind: Literal["edited", "deleted", "outranked", "min-score", "setting", "case", "retrieval", "answer", "unknown"]
    message: str
    file: str | None = None
    line: int | None = None
    diff: tuple[DiffPart, ...] = ()


class Update(Struct, frozen=True, gc=False, omit_defaults=True):
    """An edit that `ragguard update` would make to a case, to follow a moved page or a changed figure."""

    field: str  # expected, fact, passage or reference
    old: str = ""
    new: str = ""


class Score(Struct, frozen=True, gc=False, omit_defaults=True):
    """What one check makes of one reply. Most checks set only the first three fields."""

    passed: bool
    value: float | None = None
    reasons: tuple[Reason, ...] = ()
    faults: tuple[str, ...] = ()  # where the reasons' rules are too coarse to tell one failure from another
    error: bool = False  # the check could not be made, and `reasons` says why
    statements: tuple[Statement, ...] | None = None
    outcome: Outcome | None = None
    found_in: str | None = None
    ranking: Ranking | None = None
    cites: bool | None = None
    backed: float | None = None  # under drift, the share of the answer's words that its sources hold
    follows: str | None = None  # under drift, the sentence of the corpus that a pinned case now follows


PASSED = Score(True)


class Sample(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """One reply to one case, with its scores. The reply's text is packed, so that a day of traces fits in memory."""

    status: Status
    scores: dict[str, Score]  # by the name of each check that ran
    reasons: tuple[Reason, ...] = ()
    faults: tuple[str, ...] = ()
    retrieved: tuple[str, ...] | None = None
    seconds: float | None = None
    packed: bytes = b""
    tokens: int | None = None
    first_token: float | None = None
    history: tuple[Message, ...] = ()  # the exchange that led to the reply

    @property
    def checks(self) -> tuple[str, ...]:
        return tuple(self.scores)

    @property
    def met(self) -> Score:
        """How the case's expectations were met. With none, this holds no outcome."""
        return self.scores.get("expectations", PASSED)

    @property
    def outcome(self) -> Outcome | None:
        return self.scores.get("expectations", PASSED).outcome

    @property
    def evidence(self) -> Evidence:
        return Evidence.unpack(self.packed)

    def passed(self, check: str) -> bool | None:
        return self.scores[check].passed if check in self.scores else None


def typical(samples: Sequence[Sample]) -> int:
    """Which sample speaks for all: one of the majority. An even split goes to the worse side."""
    if len(samples) == 1:
        return 0
    statuses = Counter(sample.status for sample in samples)
    ways = Counter((sample.outcome, sample.faults) for sample in samples)

    def weight(at: int) -> tuple[object, ...]:
        sample = samples[at]
        failed = sample.status != "pass"
        side = len(samples) - statuses["pass"] if failed else statuses["pass"]
        likeness = ways[sample.outcome, sample.faults]
        return side, failed, statuses[sample.status], likeness, sample.outcome == "wrong", sample.faults

    return max(range(len(samples)), key=weight)


class Tally(Struct, frozen=True, gc=False, omit_defaults=True):
    """How often a case was asked, and how often it passed."""

    asked: Annotated[int, Meta(ge=1, le=1000)]
    passed: Annotated[int, Meta(ge=0, le=1000)]

    @property
    def share(self) -> float:
        return self.passed / self.asked

    def __post_init__(self) -> None:
        if self.passed > self.asked:
            raise ValueError("more samples passed than were asked")


class Counts(Tally, frozen=True):
    wrong: Annotated[int, Meta(ge=0)] = 0  # how many samples had that outcome
    silent: Annotated[int, Meta(ge=0)] = 0  # how many had the outcome no_answer
    sometimes: tuple[str, ...] = ()  # the faults that some samples had and others did not, such as lost-check:NAME

    @property
    def varied(self) -> bool:
        return bool(self.sometimes) or any(0 < count < self.asked for count in (self.passed, self.wrong, self.silent))


class Record(Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """A result as the baseline stores it, on one line: enough to tell whether it got worse."""

    suite: str
    id: str
    status: Status  # skipped is a trace that lost all its checks
    checks: tuple[str, ...]  # the checks that ran; losing one is a regression
    outcome: Outcome | None = None
    document: str | None = None  # the one that held the answer, or else the first retrieved
    rank: int = 1  # of the first expected document
    found: int = 1  # how many expected documents came back, if more than one did
    grounded: bool | None = None
    faithful: bool | None = None
    faults: tuple[str, ...] = ()  # each rule broken, as RULE or RULE:TEXT; gaining one is a regression
    samples: Counts | None = None  # under fail_on: confirmed
    reason: str | None = None  # why the failure was accepted
    scoring: int | None = None  # the version of the rules, where it is not the header's

    @property
    def counts(self) -> Counts:
        """Its samples, of which a line with no counts had one."""
        passed, wrong, silent = self.status == "pass", self.outcome == "wrong", self.outcome == "no_answer"
        return self.samples or Counts(asked=1, passed=int(passed), wrong=int(wrong), silent=int(silent))

    @property
    def known_faults(self) -> tuple[str, ...]:
        """Every fault that any of its samples had."""
        return (*self.faults, *self.samples.sometimes) if self.samples else self.faults

    @property
    def sample(self) -> Sample:
        """As much of its typical sample as it tells."""
        found_in = None if any(fault.startswith(MISSES) for fault in self.faults) else self.document
        known = {
            "expectations": Score(self.outcome == "hit", outcome=self.outcome, found_in=found_in),
            "grounding": Score(bool(self.grounded)),
            "faithfulness": Score(bool(self.faithful)),
        }
        scores = {check: known.get(check, Score(check not in self.faults)) for check in self.checks}
        return Sample(self.status, scores, faults=self.faults, retrieved=(self.document,) if self.document else None)


UNSCORED = Sample("skipped", {})
UNKNOWN_CASE = Case("", "")  # a baseline holds only a case's id


class Result(Struct, frozen=True, gc=False, array_like=True):
    """One case in a run: with the samples that were scored, or with what the baseline `recorded` in their place."""

    case: Case
    samples: tuple[Sample, ...] = ()
    typical: int = 0  # which of the samples speaks for all
    recorded: Record | None = None
    sampled: bool = False  # its target may answer differently each time, and is asked until that is settled
    is_trace: bool = False  # its reply came with its row, and not from the suite's target

    @property
    def id(self) -> str:
        return self.recorded.id if self.recorded else self.case.id

    @property
    def sample(self) -> Sample:
        return self.samples[self.typical] if self.samples else self.recorded.sample if self.recorded else UNSCORED

    @property
    def record(self) -> Record:
        """The result as a baseline would record it."""
        if self.recorded:
            return self.recorded
        sample, expect = self.sample, self.case.expect
        met, rank, found = sample.met, 1, 1
        if met.ranking and met.ranking.mrr and expect and expect.expected:
            rank = round(1 / met.ranking.mrr)
            found = round(met.ranking.recall * len(expect.wanted))
        return Record(
            suite="",
            id=self.id,
            status=sample.status,
            checks=sample.checks,
            outcome=met.outcome,
            document=met.found_in or next(iter(sample.retrieved or ()), None),
            rank=rank,
            found=found,
            grounded=sample.passed("grounding"),
            faithful=sample.passed("faithfulness"),
            faults=sample.faults,
        )


class Run(Struct, frozen=True):
    suite: Suite
    documents: Sequence[Document] | None  # None where the corpus is unknown
    results: Mapping[str, Result]  # by the case's id
    records: Mapping[str, Record] = {}  # at a base commit, the suite's lines in the baseline there
    only_moved_cases: bool = False  # it is not compared, and is here only for the cases that have moved out of it


def grouped(rows: Iterable[_Row], key: Callable[[_Row], _Key]) -> dict[_Key, list[_Row]]:
    return by_key((key(row), row) for row in rows)


def by_key(pairs: Iterable[tuple[_Key, _Row]]) -> dict[_Key, list[_Row]]:
    """As `grouped`, for rows that come with their keys. A row that comes with several makes an index."""
    groups: defaultdict[_Key, list[_Row]] = defaultdict(list)
    for key, row in pairs:
        groups[key].append(row)
    return dict(groups)


def share(rows: Sequence[Struct], field: str, key: Callable[[Any], Hashable] | None = None) -> None:
    """Let the rows' equal values be one object, so that a day of traces fits in memory.

    The rows may be frozen, as each keeps an equal value. `key` stands for a value that cannot be hashed.
    """
    values = list(map(attrgetter(field), rows))
    first: dict[Hashable, Any] = {}
    shared = map(first.setdefault, map(key, values) if key else values, values)
    list(map(structs.force_setattr, rows, repeat(field), shared))
