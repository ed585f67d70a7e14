"""Whether a result is worse or better than an earlier one, and what that change is called."""

from __future__ import annotations

from collections.abc import Sequence

from ragguard.checks.expectations import EXPECTATION_RULES
from ragguard.checks.faults import digested, rule_of
from ragguard.core.baseline import Entry
from ragguard.core.results import CaseResult, Change, Outcome

Earlier = Entry | CaseResult

_RANK: dict[Outcome | None, int] = {"wrong": 0, "no_answer": 1, "hit": 2}


def lost_checks(old: Earlier, new: CaseResult) -> list[str]:
    """The checks that `old` was given and `new` no longer can be."""
    if new.retrieved == () and new.outcome and "answer" not in new.checks:
        return []  # an app that found nothing and said nothing has no answer to check; its outcome tells all
    had = set(old.checks) - (set() if "expectations" in old.checks else {"answer"})
    return [check for check in old.checks if check in had and check not in new.checks]


def new_faults(old: Earlier, new: CaseResult) -> list[str]:
    """The ways in which `new` fails and `old` did not."""
    known = set(map(digested, old.faults))
    added = [fault for fault in new.faults if digested(fault) not in known]
    if _outcome_shift(old, new) > 0:  # saying nothing misses every fact, yet is better than misleading
        return [fault for fault in added if rule_of(fault) not in EXPECTATION_RULES]
    return added


def _outcome_shift(old: Earlier, new: CaseResult) -> int:
    return _RANK[new.outcome] - _RANK[old.outcome] if old.outcome and new.outcome else 0


def is_worse(old: Earlier, new: CaseResult) -> bool:
    if old.status == "pass" and new.status != "pass":
        return True
    return bool(_outcome_shift(old, new) < 0 or new_faults(old, new) or lost_checks(old, new))


def change_from(old: Earlier | None, new: CaseResult) -> Change:
    """How `new` stands to one earlier result."""
    if old is None:
        return "new"
    if (old.status, old.faults, old.outcome, old.checks) == (new.status, new.faults, new.outcome, new.checks):
        return "same"
    if is_worse(old, new):
        return "regressed"
    if old.status == "fail" and new.status == "pass":
        return "fixed"
    return "improved" if _outcome_shift(old, new) > 0 or len(new.faults) < len(old.faults) else "same"


def change_from_base(
    at_base: CaseResult, new: CaseResult, recorded: Entry | None, base_records: Sequence[Entry]
) -> Change:
    """How `new` stands to the base commit. This branch's baseline can excuse a regression, but not hide one."""
    change = change_from(at_base, new)
    covered = recorded is not None and not is_worse(recorded, new)
    if change == "regressed":
        reason = recorded.reason if recorded and covered else None
        # A reason that the base already had, for a failure since fixed or another case's, was not given for this.
        left_over = any(record.reason == reason and not is_worse(record, new) for record in base_records)
        return "accepted" if reason and reason.strip() and not left_over else "regressed"
    if change == "same" and not covered and (new.status == "fail" or recorded):
        return "inherited"
    return change
