"""The accepted answers: as they are stored, and as the drift check is handed them."""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct, structs

from ragguard.core.ids import digest
from ragguard.core.results import Outcome, Sample, Score
from ragguard.core.rules import rule_of

DRIFT, CITATION = "drift", "citation"  # the checks' names
NO_CITATION, OUTDATED = "no-citation", "outdated-claim"
DRIFT_RULES = frozenset(
    """no-answer should-not-answer off-topic changed-claim outdated-claim cut-off garbled wrong-language
    no-accepted-answer""".split()
)


class KeptAnswer(Struct, frozen=True, gc=False, omit_defaults=True):
    """What a case's app said at the time when the case was accepted."""

    suite: str
    id: str
    answer: str | None = None  # the most typical reply
    retrieved: tuple[str, ...] | None = None
    reason: str | None = None  # under drift, why it took the place of another
    reason_for: str | None = None  # the digest of the answers for which that was given
    others: tuple[str, ...] = ()  # replies that differ from the typical one, and are accepted too
    backed: float | None = None  # the share of the replies' words that their sources held
    rests_on: tuple[str, ...] = ()  # of a pinned case, a digest of each sentence of the corpus behind the replies

    @property
    def answers(self) -> tuple[str, ...]:
        return (self.answer, *self.others) if self.answer else ()

    @property
    def fingerprint(self) -> str:
        return digest("\0".join(self.answers))

    @property
    def own_reason(self) -> str | None:
        """The reason that was given for these very answers, and not for ones that have since been typed over."""
        return self.reason if (self.reason or "").strip() and self.reason_for == self.fingerprint else None


Answers = dict[tuple[str, str], KeptAnswer]  # by suite and id


class Accepted(Struct, frozen=True, gc=False):
    """What a case's answer is held to."""

    kept: KeptAnswer | None = None
    lost: bool = False  # the baseline counts on answers that are gone
    cites: bool = False
    broken: frozenset[str] = frozenset()  # the rules of other checks that the case was known to break
    outcome: Outcome | None = None
    is_guess: bool = False  # `kept` may be a twin's, so it can vouch for an answer but not fail one
    leads_on: bool = False  # it is a turn of a conversation in which another has an expectation

    @property
    def answers(self) -> tuple[str, ...]:
        return self.kept.answers if self.kept else ()


def with_score(sample: Sample, name: str, score: Score | None, rules: Collection[str]) -> Sample:
    """`sample` with another score from one check, whose rules those are."""
    if sample.status == "error":
        return sample
    new = score.reasons if score else ()
    faults = {fault for fault in sample.faults if rule_of(fault) not in rules}
    faults.update((score and score.faults) or (reason.rule for reason in new))
    scores = {key: it for key, it in sample.scores.items() if score or key != name}
    scores |= {name: Score(score.passed)} if score else {}
    reasons = (*(reason for reason in sample.reasons if reason.rule not in rules), *new)
    status = "fail" if faults else "pass" if scores else "skipped"
    return structs.replace(sample, status=status, scores=scores, reasons=reasons, faults=tuple(sorted(faults)))
