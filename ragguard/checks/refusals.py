"""Whether an answer declines to answer, and what it asserts beyond refusals and politeness."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ragguard.checks.patterns import lazy, one_of
from ragguard.checks.phrases import COURTESY, FILLER, NOT_IN_SOURCE, REFERRAL, REFUSAL, REQUEST, VERB
from ragguard.checks.sentences import sentences
from ragguard.core.text import contains, fold, words

_LONGEST_REFUSAL = 400  # characters in which a clause must show that it refuses

_OPENING = lazy(
    rf"[\W_]{{0,9}}(?:(?:(?P<refusal>{REFUSAL})|(?P<courtesy>{COURTESY})|(?P<referral>{REFERRAL})|{FILLER})(?![\w-])"
    r"|(?P<unspaced>很?抱歉|对不起|请联系|申し訳|すみません))"
)
_NOT_IN_SOURCE = lazy(NOT_IN_SOURCE)
_TOPIC = lazy(r"(?:regarding|as for|about|concerning|on|for|if|without|when it comes to|at|right now)\b[^,]{0,80}, ")
_CONTRAST = one_of("but, however, although, though, except that, because, aber, jedoch, mais, pero, maar")
_GUESS = one_of("probably, maybe, perhaps, usually, typically, likely, normally, roughly, \\w{1,5}'(?:re|ll), it's")
_TURN = rf"; | [-–] |—|但是|不过|しかし|\b{_CONTRAST}\b|, (?:so|therefore|yet|only that)\b"
# After a comma, a refusal may go on naming what it lacks. A subject and verb, or a guess, starts something new.
_NEW_CLAUSE = (
    r"(?:[,:] | \(| and (?=(?:i|we|you|it|they|there)\b)|(?:(?<= it)|(?<= that)|(?<= know)) and )"
    r"(?!(?:or |and |nor )?(?:wh(?:at|ich|en|ere|o|y|ether)|how|if|such as|including|as|since|nor)\b)"
    rf"(?=(?:[^\s,]{{1,30}} ){{0,5}}?(?:{VERB}|{_GUESS})\b"
    r"|(?:we|you|i|it|they)\b)"
)
_END_OF_REFUSAL = lazy(f"{_TURN}|{_NEW_CLAUSE}")
_END_OF_COURTESY = lazy(rf"{_TURN}|[,:] |[，、]| (?:that|and|say) (?=(?:\S{{1,30}} ){{1,4}}?{VERB} )")
_CITATION = lazy(r"\[[^\[\]]{0,200}\]")
_PRICE = lazy(r"[$€£¥₹]\d|\d ?[%€]")
_REQUEST = lazy(REQUEST, re.IGNORECASE)
_ASSENT = lazy(r"\W{0,9}(?:sure|certainly|of course|absolutely)\b", re.IGNORECASE)


def is_pure_refusal(answer: str, extra: tuple[str, ...] = ()) -> bool:
    """Whether `answer` declines and asserts nothing. `extra` holds a suite's own refusal phrases."""
    own = own_refusals(answer, extra)
    refused = False
    for sentence in sentences(answer):
        for kind, text in read_sentence(sentence, own):
            if kind == "assertion" and not is_question(sentence) and words(_CITATION().sub("", text)):
                return False
            if kind == "referral" and _PRICE().search(text):
                return False
            refused = refused or kind == "refusal"
    return refused


def is_small_talk(answer: str) -> bool:
    """Whether `answer` only greets, thanks or asks the customer something. A lone "Of course!" is a yes."""
    asks = False
    for sentence in sentences(answer):
        for _, text in read_sentence(sentence):
            if not _REQUEST().match(text):
                return False
            asks = True
    return asks or not _ASSENT().match(answer)


def has_refusal(answer: str, extra: tuple[str, ...] = ()) -> bool:
    """Whether any part of `answer` declines."""
    return any(refusal_spans(answer, own_refusals(answer, extra)))


def refusal_spans(answer: str, own: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """The start and end of each clause that declines, in order. `own` comes from `own_refusals`."""
    offset = 0
    for sentence in sentences(answer):
        offset = answer.index(sentence, offset)
        at, lower = 0, _lower(sentence)
        while at < len(sentence):
            kind, end = _opening(lower, at, own)
            if kind is None and end > at:
                at = end
                continue
            turn = (_END_OF_REFUSAL if kind == "refusal" else _END_OF_COURTESY)().search(lower, end)
            if kind == "refusal":
                yield offset + at, offset + (turn.start() if turn else len(sentence))
            at = turn.end() if turn else len(sentence)
        offset += len(sentence)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟"))


def own_refusals(answer: str, extra: tuple[str, ...]) -> tuple[str, ...]:
    """Those of a suite's refusal phrases that `answer` uses, folded and cut into sentences."""
    if not extra:
        return ()
    folded = fold(answer)
    parts = {phrase: [fold(part).rstrip(".!。！") for part in sentences(phrase)] for phrase in extra}
    return tuple(part for phrase in extra if contains(folded, fold(phrase).rstrip(".!。！")) for part in parts[phrase])


def read_sentence(sentence: str, own: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each `refusal` and `referral` that opens `sentence`, then the `assertion` that is left. Politeness is dropped."""
    at, lower = 0, _lower(sentence)
    while True:
        kind, end = _opening(lower, at, own)
        if end == at:
            break
        start, at = at, end
        if kind is None:
            continue
        polite = kind in ("courtesy", "unspaced")
        turn = (_END_OF_COURTESY if polite else _END_OF_REFUSAL)().search(lower, at)
        if not polite:
            yield kind, sentence[start : turn.start() if turn else None].strip(" ,")
        if turn is None:
            return
        at = turn.end()
    if rest := sentence[at:].lstrip(" ,:;!.") if at else sentence:
        yield "assertion", rest


def _lower(sentence: str) -> str:
    """Each character keeps its place, which a plain `lower` breaks for one letter."""
    return sentence.replace("İ", "i").lower()


def _opening(sentence: str, at: int, own: tuple[str, ...]) -> tuple[str | None, int]:
    """The kind of stock phrase that the clause at `at` holds, and where it ends. Filler has no kind."""
    for phrase in own:
        turn = _END_OF_REFUSAL().search(sentence, at + len(phrase), at + len(phrase) + _LONGEST_REFUSAL)
        end = turn.start() if turn else at + len(phrase) + _LONGEST_REFUSAL
        if contains(fold(sentence[at:end]), phrase):
            return "refusal", end
    if opening := _OPENING().match(sentence, at):
        return opening.lastgroup, opening.end()
    topic = _TOPIC().match(sentence, at)
    if topic and (opening := _OPENING().match(sentence, topic.end())) and opening.lastgroup in ("refusal", "referral"):
        return opening.lastgroup, opening.end()
    late = _NOT_IN_SOURCE().search(sentence, at, at + _LONGEST_REFUSAL)
    if late and not _END_OF_REFUSAL().search(sentence, at + 1, late.start()):  # past the comma after a filler
        return "refusal", late.end()
    return None, at
