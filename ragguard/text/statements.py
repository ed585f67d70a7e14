"""An answer, cut into the statements that a judge marks: clauses that can each be true or false alone.

With no parser at hand, a sentence is cut only where a joining word and a common verb leave little doubt.
"""

from __future__ import annotations

import re

from ragguard.core.words import lazy
from ragguard.text.refusals import VERB, Wording, is_pure_refusal, is_question, own_refusals, read_sentence
from ragguard.text.sentences import LIST_MARK, prose, sentences

_SIGN_OFF = lazy(r"\n(?i:(?:best|kind|warm) )?(?i:regards|wishes|sincerely|best|cheers|thanks),\n[^\d.]{1,50}\Z")
_SOURCE_NAME = (
    r"(?:[Pp]assage|[Dd]ocument|[Ss]ource|[Cc]ontext)s? #?\d{1,2}(?:(?:,|,? and| &) (?:[Pp]assage )?\d{1,2}){0,5}"
)
_SOURCE_NOTE = lazy(rf"\((?:[A-Za-z:]{{1,12}} ){{0,3}}{_SOURCE_NAME}\)")
_INLINE_ITEM = lazy(r"(:?) (\d\d?)\. ")
_HEADING = lazy(r"#{1,6} \D*$|(?:Source|Reference|Citation)s?:(?: [^\s,]{1,200},){0,20}(?: \S{1,200})?[ ,]*$|```")
_INTRODUCTION = lazy(r"(?i:here(?:['’]s| is| are)|as follows|the following|these steps|steps to)\b")
_ADDRESS = lazy(r"[\d@]|https?:|www\.")
_FOR_HELP = lazy(r"\b(?:more|further|help|assist|assistance|details|information|questions?|if|advice|directly)\b")
_FIGURE = lazy(r"@|\b\d{1,9}\b(?! (?:words|steps|ways|tips|options|things|reasons|methods))")
_YES_OR_NO = frozenset(("yes", "no", "yes.", "no.", "yes!", "no!"))


def split_statements(text: str, refusals: tuple[str, ...] = ()) -> list[str]:
    """The clauses of `text` that assert something. `refusals` holds a suite's own refusal phrases.

    Greetings, hedges, questions, refusals, headings, code blocks, list numbering and citations are left out.
    """
    own = own_refusals(text, refusals)
    found: list[str] = []
    referrals = 0
    for sentence in map(_without_list_mark, sentences(_without_markup(text))):
        if not sentence or is_question(sentence) or (sentence[-1] == ":" and _introduces(sentence)):
            continue
        for kind, part in read_sentence(sentence, own):
            if kind == "assertion":
                found += _assertions(part, own)
            elif kind == "referral" and _is_specific(part):
                found.append(part)
                referrals += 1
    if len(found) == referrals and is_pure_refusal(text, refusals):
        return []
    # A bare "Yes." is judged only when it is all there is.
    return [statement for statement in found if statement.lower() not in _YES_OR_NO] or found


def _without_markup(text: str) -> str:
    if ",\n" in text:
        text = _SIGN_OFF().sub("", text.rstrip())
    text = prose(text)
    if "(" in text:
        text = _SOURCE_NOTE().sub("\0", text).replace(" \0", "").replace("\0", "")
    if ": 1. " in text:
        text = _with_items_on_lines(text)
    return text.replace("**", "")


def _with_items_on_lines(text: str) -> str:
    """Breaks up a list that runs on in one line: "Bring: 1. a ticket 2. a coat"."""
    last = 0

    def break_before(item: re.Match[str]) -> str:
        nonlocal last
        if int(item[2]) != (1 if item[1] else last + 1):
            return item[0]
        last = int(item[2])
        return item[1] + "\n"

    return _INLINE_ITEM().sub(break_before, text)


def _without_list_mark(sentence: str) -> str:
    if sentence[:2].isalpha() and not sentence.startswith(("Step", "Source", "Reference", "Citation")):
        return sentence  # as most are, which spares two patterns
    if _HEADING().match(sentence):
        return ""
    mark = LIST_MARK().match(sentence)
    return sentence[mark.end() :] if mark else sentence


def _introduces(line: str) -> bool:
    """Whether a line that ends in a colon only announces what follows."""
    return not _FIGURE().search(line) and (line.count(" ") < 6 or bool(_INTRODUCTION().search(line)))


def _is_specific(referral: str) -> bool:
    """Whether it names an address, a number or a purpose, unlike "please contact our team for help"."""
    return bool(_ADDRESS().search(referral)) or (referral.count(" ") > 5 and not _FOR_HELP().search(referral))


def _assertions(text: str, own: Wording) -> list[str]:
    first, *others = split_clauses(text)
    if not others and first[0].isalnum():
        return [first]
    later = [part for clause in others for kind, part in read_sentence(clause, own) if kind == "assertion"]
    return [clause for clause in (first, *later) if any(map(str.isalnum, clause))]


_LONGEST_CLAUSE = 300  # characters searched for a clause's own verb

_JOINT = lazy(
    r" (?:(?<=; )|(and|but|which|that|who|while|whereas) |(?=(?P<passive>[a-z]{3,12}ed|made|built|written) by ))"
)
_ADVERB = r"(?:(?:also|only|then|never|usually|often|still|now|always) )?"
_PAST = r"(?:[a-z]{3,}ed|made|built|written|sold|paid|sent|born|known) (?:by|in|on|at|within)"
_DID = r"(?:[a-z]{3,20}ed|won|wrote|built|made|led|became|began|took|gave|taught|grew|ran|sold|bought|left)"
# A verb that is not listed shows by what stands beside it: "who paints", "that serves the", "and won an".
_OTHER_VERB = (
    rf"(?:(?:(?<=who )|(?<=which ))(?:{_DID}|[a-z]{{2,20}}[^\Wsu]s)|(?<=that ){_DID}"
    rf"|(?:{_DID}|(?<=that )[a-z]{{2,20}}[^\Wsu]s)(?= (?:an?|the|its|his|her|your|you|on) | [A-Z\d]))"
)
_PREDICATE = lazy(rf"{_ADVERB}(?:{VERB}|(?P<past>{_PAST})|{_OTHER_VERB}) (?!(?:of|and|or) )")
_SUBJECT = lazy(
    rf"(?P<subject>(?:(?!(?:that|which|who|to|and) )[^\s,]{{1,30}} ){{1,6}}?)(?P<verb>{VERB}) (?=(?P<kind>an? |the )?)"
)
_DOER = lazy(
    r"(?!(?:The|An?|All|Any|Some|Most|No|Only|Our|Your|Each|Every|For|In|On|With) [a-z])"
    rf"(?P<subject>(?:[A-Z][\w.-]{{0,30}} ){{1,4}})(?P<verb>{_DID}) (?P<kind>)"
)
_ANY_VERB = lazy(rf" (?:{VERB}|{_PAST}) ")
_CONDITION = lazy(r"(?i:if|when|once|unless|while|although|after|before|because|since|to|for)\b[^,]*$")
_LAST_NOUN = lazy(r"\b(?:(?:an?|the|our|your) (?:[\w-]+ )?[\w-]+|(?:[A-Z][\w-]* ){0,3}[A-Z][\w-]*)$")
_ASIDE = lazy(rf"((?:[^\s,]{{1,30}} ){{0,4}}[^\s,]{{1,30}}), (?:which|who) ([^,]{{1,200}}), (?={VERB} )")
_NO_NOUN = ("ly", *(f" {word}" for word in "is are was were be been being and or not that a the".split()))
_ONCE = ("created", "founded", "invented", "designed", "built", "written")
_BE = ("is", "are", "was", "were")


def split_clauses(sentence: str) -> list[str]:
    """The clauses of `sentence`. One that shares its subject with the clause before is given that subject."""
    clauses = []
    if ", wh" in sentence and (aside := _ASIDE().match(sentence)):
        clauses, sentence = [f"{aside[1]} {aside[2]}"], f"{aside[1]} {sentence[aside.end() :]}"
    start, subject = 0, ""
    for joint in _JOINT().finditer(sentence):
        if joint.start() <= start or joint.end() == len(sentence):
            continue
        lead = _next_subject(sentence, start, subject, joint)
        if lead is not None and (clause := sentence[start : joint.start()].rstrip(",; ")):
            clauses.append(subject + clause)
            start, subject = joint.end(), lead
    return [*clauses, subject + sentence[start:]]


def _next_subject(sentence: str, start: int, subject: str, joint: re.Match[str]) -> str | None:
    """What to put before the clause after `joint`: nothing if it has its own subject. None if it is no clause."""
    word = joint[1]
    if joint["passive"]:  # "X is an A made by B"
        own = _SUBJECT().match(subject + sentence[start : min(joint.start(), start + _LONGEST_CLAUSE)])
        is_noun = own and own["verb"] in _BE and own["kind"] and not sentence.endswith(_NO_NOUN, 0, joint.start())
        return f"{own['subject']}{'was' if joint['passive'] in _ONCE else own['verb']} " if own and is_noun else None
    if word is None:
        return ""
    predicate = _PREDICATE().match(sentence, joint.end())
    relative = word in ("which", "that", "who")
    if not predicate and (relative or not (word == "but" or _SUBJECT().match(sentence, joint.end()))):
        return None
    before = subject + sentence[start : min(joint.start(), start + _LONGEST_CLAUSE)]
    doer = _DOER().match(before) if predicate else None
    if not (doer or _ANY_VERB().search(before)) or _CONDITION().match(before):
        return None
    if not predicate:
        return None if _continues(sentence, joint, before) else ""
    own = doer or _SUBJECT().match(before)
    if not relative:
        shared_verb = f"{own['verb']} " if own and predicate["past"] and own["verb"] in _BE else ""
        return own["subject"] + shared_verb if own else None
    if own and own["verb"] in _BE and own["kind"]:
        return own["subject"]
    if not before.endswith(","):
        return None  # the clause narrows the noun before it, and is no claim of its own
    noun = _LAST_NOUN().search(before[-60:-1])
    return f"{noun[0]} " if noun else "This "


def _continues(sentence: str, joint: re.Match[str], before: str) -> bool:
    """Whether the words after an "and" or "but" belong to a list or phrase that began before it."""
    if joint[1] == "but":
        return not before.endswith(",") and not _SUBJECT().match(sentence, joint.end())
    last_words = before[-40:].split()[-3:]
    return not before.endswith(",") and any(word in ("that", "between", "both", "if", "when") for word in last_words)
