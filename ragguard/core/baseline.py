"""What the baseline records of a case: enough to tell whether it got worse, and nothing that churns."""

from __future__ import annotations

from msgspec import Struct

from ragguard.core.results import CaseResult, Outcome, Status
from ragguard.core.versions import SCORING


class Entry(Struct, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    suite: str
    id: str
    status: Status
    checks: tuple[str, ...]
    outcome: Outcome | None = None
    document: str | None = None  # the one that held the answer, or else the first retrieved
    grounded: bool | None = None
    faithful: bool | None = None
    faults: tuple[str, ...] = ()
    reason: str | None = None  # why the failure was accepted


class Baseline(Struct):
    suites: dict[str, dict[str, Entry]] = {}
    scoring: int = SCORING
    exists: bool = False


def entry_for(suite: str, result: CaseResult, reason: str | None = None, *, redact: bool = False) -> Entry:
    document = result.found_in or (result.retrieved[0] if result.retrieved else None)
    return Entry(
        suite,
        result.id,
        result.status,
        result.checks,
        result.outcome,
        None if redact else document,
        result.grounded,
        result.faithful,
        result.faults,
        reason,
    )
