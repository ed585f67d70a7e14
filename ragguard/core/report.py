"""The one report from which every output is drawn. Paths in it are relative to the manifest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, structs

from ragguard.core.results import (
    Cause,
    Change,
    Evidence,
    Excerpt,
    Outcome,
    Ranking,
    Reason,
    Score,
    Statement,
    Status,
    Tally,
    Update,
)
from ragguard.core.rows import Expectations, Message
from ragguard.core.settings import Gate

Verdict = Literal["pass", "fail", "error"]
DAMAGE = ("lost", "garbled")  # the kinds of edit that can block
Metrics = dict[str, Annotated[int, Meta(ge=0, le=2**53)] | float]  # a forged count could overflow a float
# In the order shown, so that a flood of one kind cannot push a weakened setting out of sight.
GateChangeKind = Literal[
    "setting", "verdicts", "removed", "drafted", "quarantined", "new-failing", "expectation", "question", "renamed"
]


class SampleView(Struct, frozen=True, gc=False, omit_defaults=True):
    """Another sample of a case, in short: one of today's, or the one at the base commit or in the baseline."""

    status: Status
    outcome: Outcome | None = None
    retrieved: tuple[str, ...] | None = None
    answer: str | None = None
    grounded: bool | None = None
    faithful: bool | None = None
    # Of the earlier one only.
    renamed_from: str | None = None  # SUITE/ID
    documents: tuple[Excerpt, ...] = ()
    statements: tuple[Statement, ...] = ()
    document: str | None = None  # the only one that the baseline records, where the rest is unknown
    # Of today's only.
    ranking: Ranking | None = None
    checks: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    faithfulness: float | None = None
    seconds: float | None = None
    scores: dict[str, Score] | None = None
    found_in: str | None = None
    reasons: tuple[Reason, ...] = ()
    tokens: int | None = None
    first_token: float | None = None


class CaseResult(Struct, gc=False, omit_defaults=True):
    """A result as report format 1 lays it out: its case, the sample that speaks for it, and its change."""

    id: str
    status: Status
    reasons: tuple[Reason, ...]
    question: str | None = None  # None in a redacted report
    file: str | None = None
    line: int | None = None
    topic: str | None = None
    expect: Expectations | None = None
    retrieved: tuple[str, ...] | None = None
    found_in: str | None = None  # the first retrieved document that holds what the case expects
    outcome: Outcome | None = None
    ranking: Ranking | None = None
    checks: tuple[str, ...] = ()  # the checks that ran
    faults: tuple[str, ...] = ()  # the ways in which it fails, as the baseline records them
    grounded: bool | None = None
    faithful: bool | None = None
    faithfulness: float | None = None
    label: bool | None = None
    cites: bool | None = None
    draft: bool = False
    quarantine: str | None = None
    flaky: bool = False
    seconds: float | None = None
    scores: dict[str, Score] | None = None  # of each check that has no field of its own
    change: Change | None = None
    blocks: bool = False  # whether it fails the gate
    unrecorded: bool = False  # better than the baseline says
    before: SampleView | None = None  # only where the result differs from it
    cause: Cause | None = None
    accepted_because: str | None = None
    slipped: str | None = None  # how the ranking got weaker, in a case that is no worse for it
    packed: bytes = b""  # Evidence, packed so that a day of traces fits in memory
    tokens: int | None = None  # prompt and answer together
    first_token: float | None = None  # seconds until the answer began
    history: tuple[Message, ...] = ()  # the exchange that led to the answer
    vars: dict[str, Any] | None = None
    conversation: str | None = None  # the id of the conversation of which it is a turn
    turn: int = 0
    samples: Tally | None = None  # under fail_on: confirmed, or with repeats
    samples_before: Tally | None = None  # what those are compared with
    rounds: int | None = None  # under confirmed, how many of its samples come from asking every case
    unsteady: bool = False  # under confirmed, it passed too seldom in the baseline to guard anything
    attempts: tuple[SampleView, ...] = ()  # every sample in order, where there are several
    updates: tuple[Update, ...] = ()  # what ragguard update would change in it
    pinned: bool = False  # nobody has confirmed its answer, which may follow the documents

    @property
    def evidence(self) -> Evidence:
        return Evidence.unpack(self.packed)

    @property
    def answer(self) -> str | None:
        return self.evidence.answer

    @property
    def statements(self) -> tuple[Statement, ...] | None:
        return self.evidence.statements


class StalePage(Struct, frozen=True):
    """A sentence elsewhere that still says what an edit changed: in another page, or in the app's answer."""

    document: str
    file: str
    line: int
    text: str
    question: str = ""  # of an answer, whose case is the document


class ChangedAnswer(Struct, frozen=True):
    """A pinned case whose answer followed an edit."""

    id: str
    question: str
    before: str
    after: str


class Edit(Struct, frozen=True):
    """What a change to the documents tells customers."""

    kind: Literal["changed", "removed", "lost", "garbled"]
    document: str
    file: str
    line: int
    before: str = ""
    after: str = ""
    blocks: bool = False
    accepted_because: str | None = None
    stale: tuple[StalePage, ...] = ()
    answers: tuple[ChangedAnswer, ...] = ()


def joined_edits(lists: Iterable[Sequence[Edit]]) -> list[Edit]:
    """Each edit once, with all that any shard or suite says of it. Each of those knows only its own answers."""
    joined: dict[tuple[object, ...], Edit] = {}
    for edits in lists:
        seen: Counter[tuple[object, ...]] = Counter()  # redacted edits on one line look alike
        for edit in edits:
            seen[said := (edit.kind, edit.document, edit.file, edit.line, edit.before, edit.after)] += 1
            other = joined.get(key := (*said, seen[said]), edit)
            stale = (*other.stale, *(it for it in edit.stale if it not in other.stale))
            answers = (*other.answers, *(it for it in edit.answers if it not in other.answers))
            joined[key] = structs.replace(edit if edit.blocks else other, stale=stale or (), answers=answers or ())
    return sorted(joined.values(), key=lambda it: (it.kind not in DAMAGE, not it.answers))


class AnswerChange(Struct, frozen=True, omit_defaults=True):
    """What one answer brings to the tests of a suite's answers together."""

    backed: tuple[float, float] | None = None  # the share of its words that its sources hold, as accepted and now
    passages: dict[str, list[int]] = {}  # for each sentence, a digest of each run of words that is new to the answer


class Floor(Struct, frozen=True):
    metric: str
    minimum: float
    value: float | None
    held: bool
    line: int = 0


class Ceiling(Struct, frozen=True):
    metric: str
    maximum: float
    value: float | None
    held: bool
    line: int = 0


class Shift(Struct, frozen=True):
    """Under fail_on: confirmed, the test of whether many cases each got a little worse."""

    value: int  # how many cases passed when they were first asked
    usual: float  # how many the baseline's samples lead one to expect
    p_value: float
    held: bool
    line: int = 0

    metric: ClassVar[str] = "all cases together"


Bound = Floor | Ceiling | Shift  # what can fail a suite as a whole


class PairedTest(Struct, frozen=True):
    """An exact test of whether the cases that got worse and better could be chance."""

    worse: int
    better: int
    p_value: float


class GateChange(Struct, frozen=True, omit_defaults=True):
    """A change to what the gate checks, rather than to what it finds."""

    kind: GateChangeKind
    suite: str
    subject: str  # a case id, or a setting's dotted key
    old: str | None = None  # old and new are messages, as in `core.wording`
    new: str | None = None


class SuiteReport(Struct, frozen=True, kw_only=True):
    target: str  # what answered: a target's type, or "traces"
    metrics: Metrics = {}
    intervals: dict[str, tuple[float, float]] = {}  # 95%, for each rate
    before: Metrics = {}  # the metrics at the base commit, or else in the baseline
    topics: dict[str, Metrics] = {}
    paired_test: PairedTest | None = None
    floors: list[Floor] = []
    ceilings: list[Ceiling] = []
    shift: Shift | None = None
    reasons: list[Reason] = []  # the rules that the suite breaks as a whole, with no case blamed
    answer_changes: list[AnswerChange] = []  # only in a shard's report, for `merge` to find those reasons from
    calls: int | None = None  # how many samples were taken, from a live app or where a case may have several
    notes: list[str] = []
    skipped: str | None = None  # why the suite was not asked, such as "this run is offline"
    gate: Gate = Gate()
    baseline: bool = True
    redact: bool = False
    removed: list[str] = []  # the ids of cases that are gone
    edits: list[Edit] = []  # to the documents, the likeliest to matter first
    other_edits: dict[str, int] = {}  # how many there were of each kind that is only counted, such as moved
    cases: list[CaseResult] = []

    @property
    def bounds(self) -> list[Bound]:
        return [*self.floors, *self.ceilings, *([self.shift] if self.shift else [])]


class Scope(Struct, frozen=True):
    """What a report covers, so that `merge` and `accept --from` can tell whether it fits."""

    suites: tuple[str, ...]
    digest: str
    baseline_digest: str = ""
    shard: tuple[int, int] | None = None  # I and N of --shard I/N
    commit: str | None = None  # a shard's checkout, which stands for the app's own code
    whole_manifest: bool = True


class Report(Struct, frozen=True, kw_only=True):
    version: int
    verdict: Verdict
    headline: str = ""  # the verdict in words, with what was not asked; only in JSON
    scoring: int  # the version of the scoring rules
    manifest: str  # from the repository's root; every other path is relative to the manifest
    covers: Scope
    base: str | None = None  # the commit compared with
    other_report: str | None = None  # the file compared with, by ragguard diff
    head: str | None = None  # the pull request's head commit, under --github
    gate_changes: list[GateChange] = []
    notes: list[str] = []
    suites: dict[str, SuiteReport] = {}

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def results(self) -> Iterator[tuple[str, CaseResult]]:
        """Every case, with its suite's name."""
        return ((name, case) for name, suite in self.suites.items() for case in suite.cases)

    @property
    def blocking(self) -> list[tuple[str, CaseResult]]:
        """The cases that fail the gate, with their suites' names."""
        return [(name, case) for name, case in self.results() if case.blocks]
