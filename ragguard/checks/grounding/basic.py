"""The `basic` rules: the support reviewers' checklist, and no more."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ragguard.checks.grounding.result import GroundingResult
from ragguard.core.results import Reason
from ragguard.core.rows import Retrieved
from ragguard.core.text import contains, fold
from ragguard.core.wording import quote

_REFUSALS = ("i couldn't find", "i could not find", "i don't know", "i do not know")
_CITATION = re.compile(r"\[([a-z0-9-]+)\]")
NUMBER = re.compile(r"\$\d+(?:[.,]\d+)*|\b\d+ (?:business days?|days?|hours?)\b")


def check_basic(answer: str, retrieved: Sequence[Retrieved]) -> GroundingResult:
    cited = _CITATION.findall(answer)
    if any(contains(fold(answer), phrase) for phrase in _REFUSALS):
        return GroundingResult((), bool(cited))
    texts = {document.id: fold(document.text or "") for document in retrieved}
    reasons = [] if cited else [Reason("no-citation", "the answer cites nothing")]
    reasons += [Reason("unknown-citation", f"{quote(n)} was not retrieved", n) for n in cited if n not in texts]
    for number in NUMBER.findall(answer):
        if not any(contains(texts.get(name, ""), fold(number)) for name in cited):
            reasons.append(Reason("unsupported-number", f"{quote(number)} is in no cited document", number))
    return GroundingResult(tuple(reasons), bool(cited))
