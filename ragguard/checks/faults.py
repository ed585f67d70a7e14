"""A fault is one way in which a case fails, as the baseline records it: RULE, or RULE:SUBJECT."""

from __future__ import annotations

import re

from ragguard.core.ids import digest
from ragguard.core.results import Reason
from ragguard.core.text import fold

# For these rules, missing another text is failing in another way.
_RULES_WITH_SUBJECTS = {"missing-fact", "fact-not-in-answer", "forbidden-text"}
_LONGEST_SUBJECT = 60


def fault_of(reason: Reason, *, redact: bool) -> str:
    if reason.rule not in _RULES_WITH_SUBJECTS or not reason.subject:
        return reason.rule
    subject = fold(reason.subject)
    fault = f"{reason.rule}:{subject}"
    return digested(fault) if redact or len(subject) > _LONGEST_SUBJECT else fault


def digested(fault: str) -> str:
    """`fault` with its subject hidden. Faults are compared in this form, so that switching `redact` changes none."""
    rule, _, subject = fault.partition(":")
    return fault if not subject or re.fullmatch("#[0-9a-f]{8}", subject) else f"{rule}:#{digest(subject)}"


def rule_of(fault: str) -> str:
    return fault.partition(":")[0]
