"""Where sentences end. The strict rules, the refusal test and the judges all cut text here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from ragguard.core.results import grouped
from ragguard.core.words import ENGLISH, RAISED_DIGITS, lazy
from ragguard.text.markup import rendered, without_links

# A full stop after one of these never ends a sentence.
_ABBREVIATIONS = "mr mrs dr prof st mt vs approx incl excl cf ext tel dept gen gov sen rep lt sgt bzw ggf"
# After one of these it does, if a capital follows: "for 5 min. or so", but "for 5 min. Then stir".
_MAY_END = """etc inc ltd co corp jr sr no fig ca est min mins max hr hrs oz lb lbs ft sq rs ave jan feb mar apr jun jul
    aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun"""


def _not_after(words: str) -> str:
    """Look-behinds that reject a full stop after any of `words`. Each has one width, as `re` demands."""
    return "".join(rf"(?<!\b(?i:{'|'.join(group)})\.)" for group in grouped(words.split(), len).values())


_CLOSERS = r"""["'”’)*_]{0,4}"""
# A citation straight after the full stop belongs to the sentence before it.
_CITATIONS = rf"(?:(?:[ ,]{{0,2}}(?:[\[【][^\[\]【】\n]{{1,200}}[\]】](?!\()|[{RAISED_DIGITS}])){{1,20}}\.?)?"
_FULL_STOP = (
    r"(?:(?<=[a-z]{6}\.)(?<!approx\.)|"  # a short cut: a long word is no abbreviation
    rf"{_not_after(_ABBREVIATIONS)}(?<!\b[ei]\.[ge]\.)(?<!\bMs\.)"
    r"(?<!^\d\.)(?<!^\d\d\.)(?<!^[ (*#]\d\.)(?<!^[ *#][ *]\d\.)(?<![:.] \d\.)"  # list numbering
    r"(?:(?= (?:The|It|This|You|We|If|They|In|For)\b| ?\[)|(?<![\s.][A-Z]\.)(?<!^[A-Z]\.))"  # initials
    r"(?!(?<=[ap]\.m\.) (?:[A-Z]{2,4}\b|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Central|Pacific))"
    rf"(?:(?=\s{{1,9}}[A-Z\[])|(?<!\.[A-Za-z]\.){_not_after(_MAY_END)}))"
)
_END = lazy(
    r"[.!?\n。！？।؟](?:(?<=\n)(?!(?<=[a-z0-9,]\n)[a-z]{2})"  # but not a line wrapped in mid-sentence
    rf"|(?<=[。！？।؟]){_CITATIONS}"
    r"|(?=[A-Z][a-z]{1,20} )(?:(?<=[a-z]{4}\.)|(?<=\]\.))"  # the space is lost: "this.That"
    rf"|(?=[\s\"'”’)*_\[【{RAISED_DIGITS}])(?:(?<=[!?])|{_FULL_STOP}){_CLOSERS}{_CITATIONS}(?=\s|\Z))\s*",
    re.MULTILINE,
)
_CODE_BLOCK = lazy(r"```[^`]{0,9999}```")
# Brackets around a whole sentence are no citation.
_CITATION = lazy(r"[\[【](?!(?:[^\s\[\],]{1,30} ){4})[^\[\]【】\n]{0,200}[\]】]")
LIST_MARK = lazy(r"(?:(?:[-*+•>]|#{1,6}|(?:Step )?\d{1,2}[.):]|\(?[a-z\d]\))\s{1,9}){1,3}|Step \d{1,2}[.:]?$")
_NEW_BLOCK = lazy(r"[-*+•] |[#|>]|\W*$|\d{1,2}[.)] |[a-z]\) |[A-Z][^\s:]{0,20}(?: [^\s:]{1,20}){0,2}: ")
# MDX's components and imports, which no HTML parser takes.
_COMPONENT = lazy(r"</?[A-Z][a-z]+[A-Z]\w*>|<[A-Za-z]\w*\s[\w-]+=[^<>]{1,2000}>|(?m:^)import .{1,200} from ['\"].*")
_FULL_LINE = 45  # characters, past which a line may have been wrapped


def sentence_ends(text: str) -> list[int]:
    """The offset at which each sentence stops, with the space after it. The last is `len(text)`."""
    ends = [match.end() for match in _END().finditer(text)]
    if not ends or ends[-1] < len(text):
        ends.append(len(text))
    return ends


def sentences(text: str) -> Iterator[str]:
    """The sentences of `text`, found as they are asked for."""
    start = 0
    for end in chain(map(re.Match.end, _END().finditer(text)), [len(text)]):
        if sentence := text[start:end].strip():
            yield sentence
        start = end


def sentences_of(text: str) -> list[str]:
    """The sentences of a page or an answer as a reader sees them: each on one line, with no list mark or citation."""
    found = []
    for sentence in sentences(_unwrapped(_COMPONENT().sub("", prose(rendered(text))))):
        mark = LIST_MARK().match(sentence)
        plain = " ".join(sentence[mark.end() if mark else 0 :].split())
        found += [plain] if any(map(str.isalnum, plain)) else []
    return found


def prose(text: str) -> str:
    """A text that was read, without its blocks of code, its citations and the addresses of its links."""
    if "```" in text:
        text = _CODE_BLOCK().sub("", text).strip() or text
    if "[" in text or "【" in text:
        text = _CITATION().sub("\0", without_links(text)).replace(" \0", "").replace("\0", "")
    return text


def _unwrapped(text: str) -> str:
    """Each paragraph on one line, so that wrapping it anew changes no sentence."""
    parts, last = [], ""
    for written in text.splitlines():
        line = written.strip()
        if line.startswith("> ") and last.startswith(">"):
            line, last = line[2:], last.lstrip("> ")
        goes_on = len(last) >= _FULL_LINE or line[:1].islower() or written.startswith("  ")
        goes_on = goes_on or last.endswith(",") or last.rpartition(" ")[2] in ENGLISH
        is_open = last and last[0] not in "#|" and last[-1] not in ":|"
        parts += [" " if goes_on and is_open and not _NEW_BLOCK().match(line) else "\n", line]
        last = line
    return "".join(parts)
