"""An answer, cut into the statements that a judge marks."""

from __future__ import annotations

import re

from ragguard.checks.refusals import is_pure_refusal
from ragguard.checks.sentences import split_sentences

_CLAUSE = re.compile(r",? (?=(?:that|which) (?:was|is|were|are) )|; ")


def split_statements(text: str, refusals: tuple[str, ...] = ()) -> list[str]:
    """The clauses of `text` that assert something. `refusals` holds a suite's own refusal phrases."""
    sentences = (sentence for sentence in split_sentences(text) if not is_pure_refusal(sentence, refusals))
    return [clause for sentence in sentences for clause in _CLAUSE.split(sentence)]
