"""Negation: whether a sentence denies what another affirms, and whether the words round a fact deny it."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

from msgspec import Struct

from ragguard.core.words import fold, lazy, one_of, words
from ragguard.text.languages import spoken
from ragguard.text.refusals import Wording, read_sentence
from ragguard.text.terms import cosine, stems_of, term_of, terms_of

# The one list, as `words` gives them: "t" is the end of "can't". None is a common word of another language, but "no".
NEGATIONS = frozenset(
    """not no never cannot t none nobody nothing neither nor non without unable nicht kein keine keinen keinem keiner
    nie niemals nichts ohne pas jamais aucun aucune sans nunca tampoco ningún ninguna não nenhum nenhuma senza nessun
    nessuna niet geen nooit zonder inte ikke ingen aldrig nem değil yok tidak bukan không не нет ні нельзя без никогда
    δεν لا ليس לא नहीं 不 没 沒 未 无 無 ない ませ 않 없 못 ไม่""".split()
)
# Swapping one side for the other reverses a sentence, as a negation does.
_OPPOSITES = (
    ("before within", "after beyond"),
    ("before", "later"),
    ("over above more exceeding exceed exceeds least minimum higher", "under below less fewer most maximum lower"),
    ("open opens", "closed closes close shut"),
    ("include includes included including", "exclude excludes excluded excluding"),
    ("allowed permitted accepted accept accepts allow allows", "prohibited forbidden banned rejected refused reject"),
    ("available", "unavailable"),
    ("eligible", "ineligible"),
    ("valid", "invalid"),
    ("possible", "impossible"),
    ("limited", "unlimited"),
    ("safe", "unsafe"),
    ("paid", "unpaid"),
    ("required mandatory", "optional"),
    ("increase increases increased", "decrease decreases decreased reduce reduces reduced"),
    ("enable enabled enables", "disable disabled disables"),
)
OPPOSED = frozenset(word for sides in _OPPOSITES for side in sides for word in side.split())
# Words on one line rule each other out.
_ALTERNATIVES = (
    "high low",
    "weekday weekend",
    "morning afternoon evening night",
    "spring summer autumn winter",
    "north south east west",
    "indoor outdoor",
    "online offline",
    "domestic international",
    "full partial",
    "manual automatic",
    "meter foot kilometer mile inch centimeter",
    "kilogram gram ounce oz lb lbs ton",
    "kb mb gb tb",
    "red green blue yellow black white",
)
# These deny without a negation, so "lacks a fee" agrees with "has no fee".
_DENIALS = frozenset(
    "lack lacks avoid avoids fail fails failure refuse refuses free only except prevent prevents".split()
)
# So do these, unless the other sentence has their opposite: "is banned" agrees with "cannot" and with "is not allowed".
BANS = frozenset("prohibited forbidden banned excluded excludes unavailable ineligible impossible".split())
# A clause with one of these neither affirms nor denies.
SUPPOSITIONS = frozenset("if unless whether ensure sure verify check confirm".split())
_SIDES = [(frozenset(one.split()), frozenset(other.split())) for one, other in _OPPOSITES]
OPPOSITE = {
    word: frozenset().union(*(other for pair in _SIDES for one, other in (pair, pair[::-1]) if word in one))
    for word in OPPOSED
}

_EXCEPTING = lazy(
    r"except|exclu|exempt|stop|instead|rather|protect|beyond|outside|lack|unless|waive|avoid|free|prevent|fail|refus|prohibit|forbid"
)
_WEAK = ("non", "without")  # these deny a word, and leave the clause's verb standing
_QUALIFYING = frozenset("all some certain always every".split())  # "not all are" leaves room for some to be
_CONDITIONS = SUPPOSITIONS | _QUALIFYING | {"only", "until", "without"}
_OTHERWISE = OPPOSED | BANS | {"only", *_WEAK}  # with these a sentence may deny, and have no negation
_LIMITS = _CONDITIONS | OPPOSED | frozenset("except than outside once when while during since other".split())
HOW_TO = lazy(r"(?i)(?:how|where) (?:(?:do|can) (?:i|we|you)|to) (\w+)")
_LIKE_CLAUSE = 0.55
_LONG_SENTENCE = 20  # words
_REPEATED = 2 / 3  # of a question's terms
_CLAUSE_END = lazy(r"[,;:(] |[，、]| (?:- |(?:but|and|when|because|while|so|which|who|except) |(?=(?:if|unless) ))")
# These look like a negation and deny nothing. A "No," that opens a sentence speaks of the question.
_NO_NEGATION = lazy(
    r"(?i)(?=[notc-])(?:^no[,.!]|^(?:no (?:problem|worries)|not (?:a problem|to worry)) ?[,.!;—–-]"
    r"|\bnot (?:only|just)\b|\b(?:or|but(?= not limited)) not\b"
    r"|\bno(?:-| matter| later| more than|\. ?\d)|\bt-|-t\b|(?<![n]['’])\bt\b"
    r"|\bcheck(?=s?[- ](?:in|out)\b))"  # nor is this "check" a supposition
)
# "30 days after delivery" is the opposite of "before", but not of "within 30 days".
_SPAN_AFTER = lazy(r"(?:(?<=minute)|(?<=hour)|(?<=day)|(?<=week)|(?<=month)|(?<=year))(s? )after\b")
_RATE = lazy(
    r"(?i)(?:\b(?:per|an?|each|every) |/)(hour|day|week|month|year)\b"
    r"|\b((?:hour|dai|week|month|year)ly|annual)"
)
_VERDICT = lazy(
    r"(?i)\W*(?:(?P<yes>yes|yep|yeah|ja|oui|s[íì]|sim|да|是的|はい)"
    r"|no|nope|nein|non|não|nee|нет|不是|いいえ)(?=[,.!:;，。、]| [-–—]|$)"
)
# A negation with no verb or thing of its own, which can only answer the question.
_BARE_NOT = lazy(
    r"(?i)(?:(?:of course|\w+ly) )?(?:not|nicht)(?: yet| any ?more| at (?:all|present|the moment|this time))?"
    r"(?=[,.!;]|$)"
)
# "We do." and "You can't.", whose verb is left to the question.
_SHORT_ANSWER = lazy(
    r"(?i)(?:i|we|you|it|they|there) (?:sure |\w+ly )?(?:do(?:es)?|can|is|are|will|won|ha(?:ve|s)|may)"
    r"(?P<no>n?['’]t| ?not)?[.!]?\Z"
)

_REACH = 80  # characters before a mention that can change its meaning
# Each pattern below needs one of these. Most facts have none near, and are spared compiling them.
_SIGNS = "no 't never neither un stopped instead rather used formerly previously nicht kein не from".split()
_SIGNS += "incorrect wrong outdated replaced discontinued".split()

# Next to the fact: "no longer 30 days", "non-refundable", "30 days is wrong".
_CARRIERS = one_of("""be, been, is, have, has, get, gets, take, takes, cost, costs, last, lasts, receive, offer,
    an?, the, actually, really, currently, considered, entitled to, eligible for, you""")
_CHANGED = one_of("changed, reduced, increased, raised, lowered, extended, shortened, cut, moved, went, dropped, rose")
_DENIED_BEFORE = lazy(
    r"(?:\bno longer (?:\w+ ){1,2}(?:for|within) |\bnon-? ?"
    r"|(?:\b(?:not|no longer|never|no|instead of|rather than|used to|formerly|previously(?: it)?(?: was)?"
    rf"|nicht(?: mehr)?|keine?n?|не)|n't) (?:{_CARRIERS} ){{0,3}}"
    rf"|\b{_CHANGED} (?:\w+ ){{0,3}}from |\b(?:up|down) from )\Z"
)
_DENIED_AFTER = lazy(
    r"(?: \w+){0,2} (?:no longer appl|does(?: not|n't) apply any|(?:is|are|was) (?:no longer (?:valid|correct|the)"
    r"|incorrect|wrong|outdated|not (?:correct|right|true))|(?:has|have) been (?:replaced|discontinued))"
)
_SUPPOSED = lazy(r"\b(?:if|unless|when|whether|why)\b[^,.;:!?]*\Z")
_WAS = lazy(r"\b(?:was|were) \Z")
_NOW = lazy(r"[^.]{0,30}\bnow\b")

# As the object of a negated verb: "we do not accept cash or PayPal". An order ("do not share") or a relative clause
# ("orders that do not reach") states nothing, and "the" or "your" would take the fact for granted.
_LINKING = one_of("""about, above, after, and, as, at, because, before, below, between, beyond, but, by, during, except,
    for, from, if, in, into, just, less, more, of, on, only, or, our, over, past, since, so, than, that, the, their,
    this, through, to, under, unless, until, up, with, within, without, your""")
_WORD = rf"(?!{_LINKING} )[\w$€£+-]+"
_ADVERB = r"(?:(?:\w+ly|yet|even|also) )?"
_NEGATED = (
    r"\w (?<!that )(?<!which )(?<!who )(?<!please )(?<!and )(?<!but )(?<!so )"
    r"(?:(?:do|does|will|can)(?: not|n't|not|'t)|won't|no longer|(?:un|not )able to|(?:have |has )?stopped)"
)
_LIMITING = "exceed|surpass|forget|miss|lose|beat|change|affect"  # negated, these leave their object standing
_NEGATED_VERB = rf"{_NEGATED} {_ADVERB}(?!{_LIMITING}){_WORD} (?:you )?"
_ITEM = rf"(?:{_WORD} ){{0,2}}{_WORD}"
_EARLIER_ITEMS = rf"(?:(?:{_ITEM}, ){{0,4}}{_ITEM},? or )?"
_OBJECT = lazy(rf"(?:{_NEGATED_VERB}{_EARLIER_ITEMS}|\bneither (?:{_ITEM} nor )?)(?:an? |any )?\Z")
_IN_A_LIST = lazy(rf"{_NEGATED_VERB}(?:{_ITEM}, ){{1,4}}\Z")
_LIST_GOES_ON = lazy(rf"(?:, {_ITEM}){{0,4}},? or ")

# As the subject of a clause which says that it is not on offer: "PayPal is not accepted".
_CLAUSE_START = lazy(r"(?:\A|[.,;:!?-] |\b(?:but|and|that|because) )(?:an? )?\Z")
_ON_OFFER = one_of("""available, possible, offered, accepted, supported, provided, included, allowed, permitted,
    required, needed, an option""")
_NOT_ON_OFFER = lazy(rf"(?: \w+)? (?:is|are)(?: \w+ly)?(?:(?: not|n't| no longer| never) {_ADVERB}| un){_ON_OFFER}\b")

_NEGATIVE_QUESTION = lazy(
    r"n't|\b(?:not|no|never|cannot|non-\w+|un\w+(?:ed|ble))\b|except|exclu|restrict|prohibit|limitation|avoid"
)
_NEGATIVE_FACT = lazy(r"(?:(?:\w+ not|\w+n't|cannot|not|no|never) |non-)(?:an? |any )?(?=\w)")


class Clause(Struct, frozen=True, gc=False):
    start: int
    end: int
    said: list[str]
    words: set[str]
    terms: set[str]
    negated: list[str] | None  # the terms after its negation, if it has one

    @property
    def denies(self) -> bool:
        """Whether its verb is negated, and not just one word, as in "non-members"."""
        return _negations(self.said) > 0


def is_negated(sentence: str) -> bool:
    return any(clause.negated is not None for clause in clauses_of(sentence))


def is_as_negative(one: str, other: str) -> bool:
    """Whether both deny something or neither does. A "non-" or a "without" that both have tells nothing."""
    sides = [{word for it in clauses_of(text) for word in it.said if is_negation(word)} for text in (one, other)]
    shared = set(_WEAK).intersection(*sides)
    return bool(sides[0] - shared) == bool(sides[1] - shared)


def is_negation(word: str) -> bool:
    """Whether one of `words` negates. In Portuguese "no" means "in the", and Korean glues its negations to a verb."""
    return (word in NEGATIONS and (word != "no" or spoken() != "portuguese")) or word[:1] in ("않", "없", "못")


def yes_or_no(text: str) -> bool | None:
    """The verdict with which `text` opens, if it does so in one word."""
    found = _VERDICT().match(text)
    return found and bool(found["yes"])


def opening_verdict(answer: str) -> bool | None:
    """The same for a sentence of an answer, where politeness may come first: "Sorry, no", "I'm afraid not"."""
    if (verdict := yes_or_no(answer)) is not None:
        return verdict
    return False if _BARE_NOT().match(said := _past_politeness(answer)) else yes_or_no(said)


def short_verdict(answer: str) -> bool | None:
    """That of a whole answer such as "We do." With more after it, it may answer who, or a negative question."""
    found = _SHORT_ANSWER().match(_past_politeness(answer).strip())
    return found and not found["no"]


def _past_politeness(sentence: str) -> str:
    return next((text for kind, text in read_sentence(sentence, Wording()) if kind == "assertion"), "")


def without_false_negations(sentence: str) -> str:
    """`sentence` with "not only", "no later than" and the like blanked. Each character keeps its place."""
    sentence = _SPAN_AFTER().sub(r"\1later", sentence) if " after" in sentence else sentence
    return _NO_NEGATION().sub(lambda found: " " * len(found[0]), sentence.replace(" with no ", " without "))


def clauses_of(sentence: str) -> list[Clause]:
    """The stretches of `sentence` that a negation can govern."""
    text, clauses = without_false_negations(sentence), []
    joints = [(0, 0), *(joint.span() for joint in _CLAUSE_END().finditer(text)), (len(text), len(text))]
    for (_, start), (end, _) in pairwise(joints):
        said = words(text[start:end])
        at = _negation_at(said)
        negated = None if at is None else [term for term in map(term_of, said[at + 1 :]) if term]
        clauses.append(Clause(start, end, said, set(said), terms_of(said), negated))
    return clauses


def _negation_at(said: list[str]) -> int | None:
    """The place of the negation that governs a clause: the "cannot" of "non-members cannot vote"."""
    places = [at for at, word in enumerate(said) if is_negation(word)]
    return min(places, key=lambda at: said[at] in _WEAK, default=None)


def stance(question: str, sentence: str, beside: str = "") -> bool | None:
    """Whether `sentence` says yes or no to `question`: in that word, or by repeating it with little else.

    What it shares with the sentence `beside` it is taken for granted. To tell how a thing is done is to say yes to it.
    """
    if (verdict := opening_verdict(sentence)) is not None:
        return verdict
    asked, clauses, granted = words(question), clauses_of(sentence), words(beside)
    subject, own = terms_of(asked), {word for it in clauses for word in it.said}.difference(asked)
    if not subject or is_negated(question) or not own.difference(granted).isdisjoint(_CONDITIONS):
        return None
    clause = max(clauses, key=lambda it: len(it.terms & subject))
    is_bare = len(clause.terms - subject - terms_of(granted)) <= 1
    if clause.denies == BANS.isdisjoint(clause.words & own):
        is_turned = any(OPPOSITE.get(word, set()).intersection(asked) for word in own - BANS)  # "not closed" is open
        return False if is_bare and not is_turned and len(clause.terms & subject) >= _REPEATED * len(subject) else None
    if is_negated(sentence) or any(map(_EXCEPTING().match, own)):
        return None
    if how := HOW_TO().match(question):
        return term_of(how[1].lower()) in terms_of(words(sentence)) or None
    return (is_bare and subject <= clause.terms and own.isdisjoint(OPPOSED)) or None


def is_reversed(one: Clause, other: Clause) -> bool:
    """Whether two like clauses say the opposite. Two reversals cancel: "not after 30 days" is "within 30 days"."""
    if not SUPPOSITIONS.isdisjoint(one.words | other.words):
        return False
    swaps = _swaps(one, other)
    if not swaps and not BANS.isdisjoint(one.words ^ other.words):
        return False
    return (swaps + (_negates(one, other) or _negates(other, one))) % 2 == 1


def _swaps(one: Clause, other: Clause) -> int:
    swaps = 0
    for side, opposite in _SIDES:
        mine = (side.isdisjoint(one.words), opposite.isdisjoint(one.words))
        swaps += mine[0] != mine[1] and mine == (opposite.isdisjoint(other.words), side.isdisjoint(other.words))
    return swaps


def denial(ours: list[Clause], theirs: list[Clause]) -> tuple[Clause, ...]:
    """A clause of one sentence and its like in another, if the first denies the very word that the second affirms."""
    own, other = ([word for clause in side for word in clause.said] for side in (ours, theirs))
    gained = set(other) - set(own)
    if _negations(own) <= _negations(other) or any(word in _WEAK or _EXCEPTING().match(word) for word in gained):
        return ()
    # An aside of one word, as in "…, as they are not members", is like too many clauses of a long sentence.
    least = 2 if len(other) > _LONG_SENTENCE else 0
    for clause in (clause for clause in ours if clause.negated is not None and len(clause.terms) >= least):
        scores = [cosine(stems_of(clause.said), stems_of(it.said)) for it in theirs]
        likest = [it for it, score in zip(theirs, scores, strict=True) if score >= max(*scores, _LIKE_CLAUSE)]
        # Of "A is covered, and B is not covered", the first half may be the match.
        is_mutual = likest and max(cosine(stems_of(it.said), stems_of(likest[0].said)) for it in ours) == max(scores)
        if is_mutual and all(_says_outright(it, clause) for it in likest):
            return clause, likest[0]
    return ()


def affirms(sentence: str, denying: Clause, context: str = "") -> bool:
    """Whether `sentence` holds what a clause denies, with no word that could say the same in another way.

    The words of `context` are taken for granted, and then a clause of one term will do: "…, but not PayPal".
    """
    said = set(words(sentence))
    own = said.difference(denying.words, words(context))
    is_inside = len(denying.terms & terms_of(said)) >= max(1 if context else 2, 0.7 * len(denying.terms))
    return is_inside and own.isdisjoint(_OTHERWISE) and not any(map(_EXCEPTING().match, own))


def denies_all(denying: str, affirming: str) -> bool:
    """Whether a denial is as broad as what it is held against. "Not after 30 days" and "not gifts" are narrower."""
    said, other = ([word for it in clauses_of(text) for word in it.said] for text in (denying, affirming))
    ours, theirs = set(said), set(other)
    is_limited = (ours - theirs) & _LIMITS or (theirs - ours) & _OTHERWISE
    wider = {word for pair in pairwise(said) if "or" in pair for word in pair}  # "Canada or Mexico"
    narrowing = (word for word in ours - wider if not word.endswith("ly") and word != "anymore")
    return not is_limited and terms_of(narrowing) <= terms_of(theirs) and bool(terms_of(ours) & terms_of(theirs))


def _negations(said: list[str]) -> int:
    return sum(is_negation(word) and word not in _WEAK for word in said)


def _says_outright(clause: Clause, denying: Clause) -> bool:
    """Whether `clause` says outright what the first negation of `denying` is about."""
    said = denying.said
    at = _negation_at(said) or 0
    qualifiers = _QUALIFYING if clause.terms == denying.terms else _QUALIFYING | {"only"}
    is_qualified = qualifiers & (denying.words ^ clause.words) or _swaps(clause, denying)
    denies_too = any(word in BANS or _EXCEPTING().match(word) for word in clause.words - denying.words)
    if is_qualified or denies_too or not SUPPOSITIONS.isdisjoint(said[:at]):
        return False
    if at > 1 and said[at - 1] in ("is", "are") and said[at + 1 : at + 2] in (["a"], ["an"], ["that"], ["to"]):
        places = [it for it, pair in enumerate(pairwise(clause.said), 2) if list(pair) == said[at - 2 : at]]
    else:  # the first telling word after the negation, or before one that ends its clause
        near = (word for word in (*said[at + 1 :], *said[:at][::-1]) if stems_of([word]) and not is_negation(word))
        denied = next((word for word in near if not word.endswith("ly") and word not in ("longer", "able")), "")
        places = [it for it, word in enumerate(clause.said) if _is_form_of(word, denied)]
    before = clause.said[: places[0] + 1] if places else []
    is_plain = SUPPOSITIONS.isdisjoint(before[:-1]) and not _negations(before) and set(before[-2:]).isdisjoint(_WEAK)
    # With nothing before the word, it may be a heading or an item of a list, which affirms nothing.
    return len(before) > 1 and is_plain and _negations(clause.said) < _negations(said)


def _is_form_of(word: str, other: str) -> bool:
    """As "bills" is of "billed". "Billing" is another part of speech."""
    return stems_of([word]) == stems_of([other]) and word.endswith("ing") == other.endswith("ing")


def _negates(one: Clause, other: Clause) -> bool:
    """Whether `one` denies something that `other` affirms."""
    if one.negated is None or other.negated is not None or not _DENIALS.isdisjoint(other.words - one.words):
        return False
    return len(one.negated) <= 1 or not other.terms.isdisjoint(one.negated[:2])


def ruled_out_by(terms: set[str]) -> set[str]:
    """The terms that one of these rules out, as "weekday" does "weekend"."""
    groups = _alternatives(spoken())
    return {other for term in terms if term in groups for other in groups[term] - {term}}


@cache
def _alternatives(language: str) -> dict[str, frozenset[str]]:
    return {term: group for line in _ALTERNATIVES for group in [frozenset(terms_of(line.split()))] for term in group}


def rates_in(text: str, start: int = 0) -> dict[str, tuple[int, int]]:
    """The period of each "per month" or "monthly", with its first place."""
    return {term_of(it[it.lastindex or 0].lower()): it.span() for it in [*_RATE().finditer(text, start)][::-1]}


def is_denied(text: str, start: int, end: int, question: str = "") -> bool:
    """A right answer to "What is not covered?" names its fact in a negative clause, so then no clause denies."""
    before = text[max(start - _REACH, 0) : start]
    if not any(map(text[max(start - _REACH, 0) : end + _REACH].__contains__, _SIGNS)):
        return False
    if text.startswith("'t", end) or _DENIED_AFTER().match(text, end):
        return True
    if _WAS().search(before) and _NOW().match(text, end):
        return True
    by_clause = (
        (_NOT_ON_OFFER().match(text, end) and _CLAUSE_START().search(before))
        or (_LIST_GOES_ON().match(text, end) and _IN_A_LIST().search(before))
        or _OBJECT().search(before)
    )
    denied = _DENIED_BEFORE().search(before) or (by_clause and not _NEGATIVE_QUESTION().search(fold(question)))
    return bool(denied) and not _SUPPOSED().search(before)


def what_it_denies(fact: str) -> str:
    """The rest of a fact that begins with a negation, such as "refundable" of "non-refundable"; else nothing."""
    negation = _NEGATIVE_FACT().match(fact)
    return fact[negation.end() :] if negation else ""
