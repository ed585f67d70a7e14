"""Whether an answer declines to answer."""

from __future__ import annotations

import re

from ragguard.checks.sentences import split_sentences
from ragguard.core.text import contains, fold

_REFUSAL = re.compile(r"\b(?:i|we) (?:could ?n[o']t|can ?n[o']t|can't|do ?n[o']t) (?:find|know|have|answer)\b")
_COURTESY = re.compile(r"(?:i'm |i am )?sorry|please (?:contact|try)")
_TURN = re.compile(r", (?:but|however)\b")


def is_pure_refusal(answer: str, extra: tuple[str, ...] = ()) -> bool:
    """Whether `answer` declines and asserts nothing. `extra` holds a suite's own refusal phrases."""
    refused = False
    for sentence in map(fold, split_sentences(answer)):
        refusal = _REFUSAL.search(sentence)
        if (refusal and not _TURN.search(sentence, refusal.end())) or any(contains(sentence, fold(e)) for e in extra):
            refused = True
        elif not _COURTESY.match(sentence):
            return False
    return refused
