"""The `basic` rules: the support reviewers' checklist, and no more."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ragguard.checks.grounding import reasons
from ragguard.checks.grounding.result import GroundingResult, TracedValue
from ragguard.checks.sentences import sentences
from ragguard.core.rows import Retrieved
from ragguard.core.settings import Grounding
from ragguard.core.text import contains, fold

_REFUSALS = ("I couldn't find", "I could not find", "I don't know", "I do not know")
_CITATION = re.compile(r"\[([a-z0-9-]+)\]")
_DIGITS = r"\d{1,60}(?:[.,]\d{1,60}){0,9}"
_NUMBER = re.compile(rf"[$＄]{_DIGITS}|(?<!\w){_DIGITS}\s+(?:business\s+days?|days?|hours?)\b", re.IGNORECASE)


def check(question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> GroundingResult:
    cited = dict.fromkeys(_CITATION.findall(answer))
    folded = fold(answer)
    if any(contains(folded, fold(phrase)) for phrase in _REFUSALS + settings.refusals):
        return GroundingResult((), bool(cited))
    found = [reasons.no_citation()] if not cited and settings.citations == "required" else []
    known = {fold(document.id) for document in retrieved}
    found += [reasons.unknown_citation(name, retrieved) for name in cited if name not in known]
    sources = _sources(answer, retrieved, settings)
    texts = [fold(document.text or "") for document in sources]
    for number in dict.fromkeys(_NUMBER.findall(answer)):
        if not any(contains(text, fold(number)) for text in texts):
            found.append(reasons.unsupported("unsupported-number", number, sources))
    return GroundingResult(tuple(found), bool(cited))


def trace(question: str, answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> list[TracedValue]:
    sources = _sources(answer, retrieved, settings)
    lines = [(document.id, line, fold(line)) for document in sources for line in sentences(document.text or "")]
    traced = []
    for number in dict.fromkeys(_NUMBER.findall(answer)):
        holders = (TracedValue(number, name, line) for name, line, folded in lines if contains(folded, fold(number)))
        traced.append(next(holders, TracedValue(number)))
    return traced


def _sources(answer: str, retrieved: Sequence[Retrieved], settings: Grounding) -> Sequence[Retrieved]:
    """The documents in which the answer's numbers must stand."""
    cited = set(_CITATION.findall(answer))
    if not cited and settings.citations == "optional":
        return retrieved
    return [document for document in retrieved if fold(document.id) in cited]
