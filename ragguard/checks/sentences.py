"""Where sentences end. The strict rules, the refusal test and the judges all cut text here."""

from __future__ import annotations

import re
from collections import defaultdict

# A full stop after one of these never ends a sentence.
_ABBREVIATIONS = "mr mrs ms dr prof st mt vs approx incl excl fig cf ca ext tel dept est gen gov sen rep lt sgt"
# After one of these it does, if a capital follows: "at 5 p.m. on Friday", but "at 5 p.m. Call first".
_MAY_END = "etc inc ltd co corp jr sr no min mins max hr hrs oz lb lbs ft rs ave jan feb mar apr jun jul aug sep sept"
_MAY_END += " oct nov dec mon tue tues wed thu thur thurs fri sat sun"


def _not_after(words: str) -> str:
    """Look-behinds that reject a full stop after any of `words`. Each has one width, as `re` demands."""
    by_length = defaultdict(list)
    for word in words.split():
        by_length[len(word)].append(word)
    return "".join(rf"(?<!\b(?i:{'|'.join(group)})\.)" for group in by_length.values())


_CLOSERS = r"""["'”’)*_]{0,4}"""
# A citation straight after the full stop belongs to the sentence before it.
_CITATIONS = r"(?:[ ,]{0,2}\[[^\[\]\n]{1,200}\](?!\()){0,20}\.?"
_FULL_STOP = (
    rf"(?<=\.){_not_after(_ABBREVIATIONS)}(?<!\b[ei]\.[ge]\.)"
    r"(?<!\s[A-Z]\.)(?<!\b[A-Z]\.[A-Z]\.)"  # initials
    r"(?<!^\d\.)(?<!^\d\d\.)(?<!^[ (*#]\d\.)(?<!: \d\.)"  # list numbering
    rf"(?:(?=\s+[A-Z])|(?<!\.[A-Za-z]\.){_not_after(_MAY_END)})"
)
_END = re.compile(
    rf"[.!?\n。！？।؟](?:(?<=\n)|(?<=[。！？।؟]){_CITATIONS}|(?=[\s\"'”’)*_\[])(?:(?<=[!?])|{_FULL_STOP})"
    rf"{_CLOSERS}{_CITATIONS}(?=\s|\Z))\s*",
    re.MULTILINE,
)


def sentence_ends(text: str) -> list[int]:
    """The offset at which each sentence stops, with the space after it. The last is `len(text)`."""
    ends = [match.end() for match in _END.finditer(text)]
    if not ends or ends[-1] < len(text):
        ends.append(len(text))
    return ends


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`. A line break always ends one."""
    ends = sentence_ends(text)
    return [sentence for start, end in zip([0, *ends], ends, strict=False) if (sentence := text[start:end].strip())]
