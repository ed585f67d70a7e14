"""Whether an answer declines to answer, and what it asserts beyond refusals and politeness.

Each English pattern is matched at the start of a lower-cased clause. Other languages are in `languages.yaml`.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from ragguard.core.words import QUESTION_MARKS, contains, fold, lazy, lowered_in_place, one_of, words
from ragguard.text.languages import Language, holds, refusing_language
from ragguard.text.sentences import sentences
from ragguard.text.terms import terms_in

_QUALIFIER = one_of("""the, these, this, those, our, my, your, any, all, of, provided, given, available, retrieved,
    supplied, above, current, three, two, help, support, company""")
# What an answer calls the text it was given: "the provided passages", "our FAQ", "document 2".
_SOURCE = (
    rf"(?:{_QUALIFIER} ){{0,4}}"
    + one_of("""passages?, documents?, documentation, docs, context, sources?, texts?, information, articles?, faqs?,
        knowledge ?base, help cent(?:er|re), excerpts?, search results,
        (?:(?<=retrieved )|(?<=provided ))(?:pages?|files?|material)""")
    + r"(?: \d(?:(?:,|,? and| &) \d){0,4})?"
    + r"(?: (?:you (?:have )?)?(?:provided|given|available|above|retrieved|shared)(?: to me)?| i (?:have|found))?\b"
)
_ADVERB = r"(?:(?:really|currently|actually|honestly|simply|just|still|unfortunately|quite|entirely|completely|100%) )?"
_EXACTLY = r"(?:(?:specifically|explicitly|directly|clearly|accurately|confidently|reliably|seem to|appear to) )?"
_NOT = one_of(r"\ not, n'?t")
_UNABLE = one_of(rf"""
    \ {_ADVERB}(?:can ?not|can'?t|could{_NOT}|did{_NOT}|won't be able to|will not be able to|have{_NOT}|failed to),
    (?:'m|'re| am| are| was| were|'ve been| have been) {_ADVERB}(?:unable|not (?:able|in a position|trained)) to,
    \ (?:was|were|are|have){_NOT} (?:been )?able to""")
_KNOWLEDGE = r"(?:(?!your|personal|customer|card|payment)[\w-]{1,20} ){0,4}?" + one_of("""information, info, details?,
    answers?, knowledge, context, idea, clue, mention, references?, documentation, instructions,
    data(?= on| about|[.!,]|$)""")
_TELL = one_of("""contain, mention, provide, say, specify, state, include, cover, address, discuss, give, offer, have,
    answer, explain, describe, indicate, list""")
_TOLD = one_of("""mentioned, specified, stated, provided, covered, addressed, found, available, included, listed, given,
    discussed, determined, answered, inferred""")

_SPEAKER_LACKS = one_of(rf"""
    \ {_ADVERB}do{_NOT} {_ADVERB}(?:know|(?:seem to )?have {_KNOWLEDGE}),
    {_UNABLE} {_EXACTLY}(?:find|found|locate|answer(?= th| your q| q|[.!,]|$)|(?:provide|give|offer)(?: you)?
        \ {_KNOWLEDGE}|(?:help|assist)(?: you)?(?= with th| there| here|[.!,]|$)),
    (?:'ve|'ve got| {_ADVERB}(?:have|had|found|see)) (?:no {_KNOWLEDGE}|nothing),
    (?:'?m| am|'re| are) {_ADVERB}(?:not {_ADVERB}(?:sure|certain|aware|familiar)|unsure|uncertain|unaware)""")
# "We cannot confirm a booking" states a policy, so these refuse only after "I".
_BOT_LACKS = one_of(rf"""
    \ {_ADVERB}do{_NOT} {_ADVERB}(?:see|understand|want to guess|have (?:access|anything|enough|th(?:at|is)|the \w+)),
    {_UNABLE} {_EXACTLY}(?:answer|determine|tell|say|confirm|verify|help|assist|see|access|comment|advise|understand
        |discuss|speak to|be sure|(?:provide|do|get|catch) th(?:at|is)|share {_KNOWLEDGE}),
    \ lack, \ can only (?:help|answer|assist), \ have no way, \ wish i (?:could|knew), (?:'d| would) rather not""")
_SOURCE_LACKS = one_of(rf"""
    (?:do|does|did){_NOT} {_EXACTLY}{_TELL}, (?:has|{_TELL}s?) (?:no {_KNOWLEDGE}|nothing),
    (?:is|are) (?:insufficient|silent|not (?:enough|sufficient))""")
_NOT_KNOWN = one_of(rf"""
    {_NOT} (?:something i|{_EXACTLY}(?:mentioned|specified|stated)|clear|possible to (?:say|answer|determine|tell)),
    \ (?:hard|difficult|impossible) to (?:say|tell), \ un(?:clear|known),
    \ (?:outside|beyond|out of) (?:of )?(?:my|scope|what i|the scope of (?:my|what|th))""")

# The answer is not to be had. "We cannot give refunds" and "we do not have gift cards" are answers.
_REFUSAL = one_of(rf"""
    (?:i|we){_SPEAKER_LACKS}, i{_BOT_LACKS}, {_SOURCE} {_SOURCE_LACKS}, no(?:ne of|thing in) {_SOURCE},
    (?:(?:unable to|not able to|can ?not|can't|could{_NOT}) (?:answer|find|determine|locate)|not sure|no idea|no clue)
        (?![^?,]{{0,200}}\?),
    (?:do{_NOT} know|unknown|nothing (?:was )?found)(?=[.!,]|$),
    (?:it|they|our polic(?:y|ies)) (?:do|does){_NOT} {_EXACTLY}(?:mention|specify|say|state|provide {_KNOWLEDGE}),
    there(?:'s| is| are| was)(?:(?: no|{_NOT}| insufficient) (?:\w{{1,20}} ){{0,2}}?(?:information|mention|details
        |answer|reference(?= to))| nothing (?:about|on|in (?:the|our|my))),
    (?:no|not enough|insufficient) (?:relevant |matching |specific )?(?:information|answers?|results?|documents?|match)
        (?=[.!]|$| (?:(?:was|were|is) )?(?:found|available|provided|about|on|regarding|to answer)),
    (?:that|this|it|(?:that|this|the|your) (?:question|information|topic|answer))(?:'s| is| was| falls){_NOT_KNOWN},
    (?:that|this|the|your) (?:information is(?:{_NOT} | un)available|question can ?not be answered)""")
# The same, with the subject first: "Gift cards are not mentioned in the documents."
_NOT_IN_SOURCE = lazy(rf"n(?:ot|['’]t) {_EXACTLY}(?:be )?(?:{_TOLD} )?(?:in|by|within|from) {_SOURCE}")

# What is unknown, with no source named: "The fee is not specified."
_NOT_TOLD = lazy(
    rf"\b(?:(?:is|are|was|were){_NOT} {_EXACTLY}(?:specified|mentioned|stated|discussed)(?: anywhere| here| there)?"
    rf"|(?:can ?not|can['’]t|could{_NOT}) be (?:determined|answered|inferred))(?=[.!,;]|$)"
    rf"|\bno (?:information|mention|details)\b.{{0,80}} (?:is|are|was|were) {_TOLD}"
)
# After "based on the documents", these too speak of the source.
_CITES_SOURCE = lazy(rf"(?:based (?:up)?on|according to|from|in) {_SOURCE}")
_NOT_GIVEN = lazy(
    rf"\b(?:is|are|was|were)(?:{_NOT} {_EXACTLY}(?:given|listed|clear|known|found)| unknown| unclear)(?=[.!;]|$)"
)
_OUTSIDE_HELP = one_of("""apps?, websites?, sites?, services?, engines?, forecasts?, sources?, professionals?, experts?,
    specialists?, providers?, agency, channels?""")
_ELSEWHERE = (
    r"(?:(?:you (?:can|could|may|might)(?: (?:want|wish|like) to)?|i(?:['’]d| would)? (?:recommend|suggest)|please) )?"
    r"(?:(?:try|check|consult|visit|search|look)(?:ing)? |us(?:e|ing) ){1,2}(?:at |on |with )?"
    r"(?:an?|another|your local) "
    rf"(?:[\w-]{{1,20}} ){{0,3}}{_OUTSIDE_HELP}\b"
)

_URGING = one_of("""please, kindly, you(?: can| could| may| might| should| will|'ll)(?: also)?(?: (?:want|need) to)?,
    (?:i|we)(?:'d| would)? (?:recommend|suggest|advise)(?: that)?(?: you)?(?: to)?, feel free to, try, consider,
    do(?: not|n't) hesitate to, it(?:'s| is| (?:would|may|might) be) (?:best|better|advisable|helpful
        |recommended) to,
    your best bet is to, (?:could|can|would) you""")
# Sends the customer elsewhere.
_REFERRAL = rf"(?:{_URGING} ){{0,3}}" + one_of(r"""
    contact(?:ing)?(?! \w{1,20} (?:is|are|can|costs?)\b), reach(?:ing)? (?:out|us|our),
    get(?:ting)? in touch, ask(?:ing)?, consult(?:ing)?,
    refer(?:ring)? to, (?:double[- ]check|verify|confirm)(?= th(?:is|at)| with),
    (?:speak|talk|chat|check)(?:ing)? (?:to|with), rephras(?:e|ing), clarify, try again, tell me, seek(?:ing)?,
    try (?:a different|another) (?:q|search)\w{0,9}, (?:open|submit|raise) a (?:support )?(?:ticket|request),
    (?:call|e-?mail|write to)(?:ing)?(?= (?:us|our|support|customer|the (?:help|support)|\S{1,60}@|[+(\d])),
    provide (?:me with )?(?:more|additional|further),
    (?:check|visit|see|search|look at)(?:ing)? (?:\S{1,30} ){0,4}?(?:website|site|page|cent(?:er|re)|faq|docs
        |documentation|online|sources|https?),
    (?:let me|i can|i'll|i will) (?:connect|transfer|put|pass|escalate|forward),
    (?:(?:our|the|an?|customer|human|member of|support) ){0,3}(?:team|support|service|agent|staff|colleague|they
        |someone)(?: can| will|'ll| may| might| should| would)(?: be (?:able|happy|glad) to)?
        \ (?:(?:help|assist)(?= you| with| further|[.!,]|$)|follow up|get back|be in touch),
    bitte (?:wenden|kontaktieren), veuillez, por favor""")

_SORRY = one_of("(?:i'?m |i am |we're |we are )?(?:so |very |really |truly |terribly )?sorry")
# Politeness, which runs to the next comma or turn of the sentence.
_COURTESY = one_of(rf"""
    (?:many )?thanks(?! to), thank you, {_SORRY}(?= for| about| to hear| if| you),
    (?:i|we) (?:do |sincerely )?apologi[sz]e, (?:my |our )?apologies, you(?:'re| are) (?:very |most )?welcome(?! to),
    (?:i |we )?hope (?:this|that|it|you|the), (?:please |just )?let (?:me|us) know,
    let me (?:check|look|see|explain|help),
    (?:i|we) (?:completely |totally |really )?(?:understand|appreciate|value) (?:your|how|you\b),
    (?:that|this) (?:sounds|must be) (?:\w{{1,20}} )?(?:frustrating|annoying|stressful|disappointing|upsetting),
    (?:nice|good|great|pleased) to (?:meet|hear from|see) you, welcome (?:back|aboard|to(?! \w{{1,20}} (?:your|an?)\b)),
    (?:see you|talk|speak)(?: to you)? (?:soon|again|later|next time), happy \w{{2,20}}(?:ing|days)(?=[.!]|$),
    enjoy (?:your|the rest of your) \w{{1,20}}(?=[.!]|$), safe travels, (?:we |i )?look forward to,
    (?:(?:i|we)(?:'m|'d be|'re| am| are| would be|'ll be) )?(?:always |more than )?(?:happy|glad|here(?= to))
        \ (?:to (?:help|assist|hear)|i could|you|that),
    (?:that's |that is |what )?(?:an? )?(?:great|good|excellent|interesting) question,
    have an? \w{{1,20}} (?:rest of (?:your|the) )?(?:day|evening|night|week|weekend|trip|flight|stay|one)
        (?= ahead|[.!,]|$),
    have an? (?:great|nice|lovely|wonderful|pleasant|fantastic|safe|happy) \w{{1,20}}(?=[.!]|$),
    (?:best|kind|warm) (?:regards|wishes), good luck,
    (?:if|should) you(?: have| need| require| want| would like|'d like)(?: any)? (?:(?:more|further|other|additional) )?
        (?:questions|help|assistance|information|details|anything|clarification),
    if there(?:'s| is) anything, (?:please )?(?:feel free|do(?: not|n't) hesitate) to (?:ask|let),
    for (?:more|further|additional|the most|accurate) (?:[\w-]{{1,20}} ){{0,3}}?(?:information|details|help|assistance),
    (?:i|we)(?: can| will|'ll) help(?: you)?(?: with that)?(?=[.!,]|$), as an? (?:ai|language model|virtual assistant),
    i (?:may|might|could) be (?:wrong|mistaken), (?:is there )?anything else, (?:how|what else) (?:can|may) i,
    es tut mir leid, (?:je suis )?désolée?, lo siento""")

# Words that open a clause and add nothing to it.
_FILLER = one_of(rf"""
    (?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening))
        (?:,? (?:there|again|(?:from (?:\w{{1,20}} ){{0,3}})?\w{{1,20}}(?=[,!.])))?,
    (?:sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|great|well|hmm+|oh|oops|no problem|no worries|cheers
        |my pleasure|stay safe|take care|enjoy|goodbye|welcome|overall|finally|actually|honestly|again|answer|note
        |got it|understood|don't worry|bye
        |(?:good|great|bad) news|it depends|perhaps|maybe|though|regards|sincerely
        |otherwise|instead|in addition|in the meantime|at this time|at the moment|on the other hand|in contrast)
        (?= ?[,.!:]|$),
    unfortunately, sadly, regrettably, however, but, and, so(?! far), therefore, thus, additionally, also, furthermore,
    moreover, alternatively, in (?:summary|conclusion|short), for (?:example|instance), leider,
    to (?:answer your question|be honest|summari[sz]e), i(?:'m| am) afraid(?: that)?, {_SORRY}(?: to say)?(?: that)?,
    i (?:think|believe|guess)(?! so\b| not\b)(?: that)?, as far as i (?:know|can tell),
    it (?:seems|appears|looks)(?: that| like),
    (?:please )?(?:note|keep in mind|be aware) that, it(?:'s| is) (?:important to note|worth noting)(?: that)?,
    as (?:i )?(?:mentioned|said|noted) (?:earlier|before|above), no(?=,\si\b),
    (?:based (?:up)?on|according to|as (?:stated|mentioned|described) in|from|in|after \w{{2,9}}ing
        |i(?:'ve| have)? (?:looked|searched|checked)(?: through| in)?)
        (?: {_SOURCE}(?= ?[,:]| but| and| i\b)|(?=,| but)),
    {_SOURCE} (?:also )?(?:states?|says?|mentions?|suggests?|indicates?|notes?|explains?) that""")

# Asks the customer for something, or hands the conversation over. "Did you know that ...?" tells them something.
_REQUEST = lazy(
    r"(?i)(?!did you know|do you know that)"
    r"(?:wh(?:at|ich|en|ere|o|y)|how|can|could|would|will|may|do|does|did|is|are|was|were|have|has|shall|should)\b.*\?"
    r"|(?:please )?(?:tell me|clarify|rephrase|provide (?:me with )?(?:more|additional|further))\b"
    r"|(?:let me|i['’]ll|i will) (?:connect|transfer)\b"
)

# Verbs that mark a clause, where a list of nouns would have none.
VERB = one_of(r"""is, are, was, were, has, have, had, can, cannot, could, will, would, may, might, must, should, does,
    do, did, \w{2,6}n't, costs?, takes?, lasts, comes, includes, covers, requires, offers, opens, closes, ships,
    arrives?, expires?, applies, provides, allows, needs, gets, runs, starts, ends, accepts, supports, uses, works,
    contains, weighs""")

_LONGEST_REFUSAL = 400  # characters in which a clause must show that it refuses
_STOPS = ".!。！"

_OPENING = lazy(
    rf"[\W_]{{0,9}}(?:(?:(?P<refusal>{_REFUSAL})|(?P<courtesy>{_COURTESY})|(?P<referral>{_REFERRAL})|{_FILLER})(?![\w-])"
    r"|(?P<unspaced>很?抱歉|对不起|请联系|申し訳|すみません))"
)
_MAY_DENY = lazy("n(?:ot? |['’]t |known|clear)")  # far quicker than the three patterns that it guards
# A framework's fixed reply, or advice to look elsewhere.
_STOCK = lazy(rf"(?P<refusal>(?:empty response|no response|no answer|n/a)\W*$)|(?P<referral>{_ELSEWHERE})")
_TOPIC = lazy(r"(?:regarding|as for|about|concerning|on|for|if|without|when it comes to|at|right now)\b[^,]{0,80}, ")
_CONTRAST = one_of("but, however, although, though, except that, because, aber, jedoch, mais, pero, maar")
_GUESS = one_of("probably, maybe, perhaps, usually, typically, likely, normally, roughly, \\w{1,5}'(?:re|ll), it's")
_TURN = rf"; | [-–] |—|但是|不过|しかし|\b{_CONTRAST}\b|, (?:so|therefore|yet|only that)\b"
# After a comma, a refusal may go on naming what it lacks. A subject and verb, or a guess, starts something new.
_END_OF_REFUSAL = lazy(
    rf"{_TURN}|(?:[,:] | \(| and (?=(?:i|we|you|it|they|there)\b)|(?:(?<= it)|(?<= that)|(?<= know)) and )"
    r"(?!(?:or |and |nor )?(?:wh(?:at|ich|en|ere|o|y|ether)|how|if|such as|including|as|since|nor)\b)"
    rf"(?=(?:[^\s,]{{1,30}} ){{0,5}}?(?:{VERB}|{_GUESS})\b|(?:we|you|i|it|they)\b)"
)
_END_OF_COURTESY = lazy(rf"{_TURN}|[,:] |[，、]| (?:that|and|say) (?=(?:\S{{1,30}} ){{1,4}}?{VERB} )")
_CITATION = lazy(r"\[[^\[\]]{0,200}\]")
_PRICE = lazy(r"[$€£¥₹]\d|\d ?[%€]")
_ASSENT = lazy(r"(?i)\W{0,9}(?:sure|certainly|of course|absolutely)\b")

# What may follow a refusal is known by its subject: the documents, the bot, or the customer's next question.
_NAMES_SOURCE = lazy(rf"\b{_SOURCE}")
_TOPICAL = one_of(r"""(?:cover|discuss|describ|focus|deal|relat|pertain|concern|address|mention|talk|refer|outlin|list
    |explain|detail)\w{0,3}, (?:is|are) (?:\w+ ){0,2}?(?:about|on|limited to|related|focused),
    (?:contain|provide|give|include|offer|ha[sv])\w? (?:\w+ ){0,2}?(?:information|details|instructions|guidance)""")
_AS_SUBJECT = (
    rf"(?:{_SOURCE}|(?:the )?\S{{1,99}}\.(?:pdf|md|docx?)"
    rf"|(?P<loose>(?:the|our) (?:\S{{1,60}} ){{0,3}}?(?:{_SOURCE}|pages?)))"
    r"(?: file| excerpt| that i (?:have|found))?(?: \([^()]{1,200}\))?"
)
# Where the documents are named as the subject, any verb will do. An "it" or a "they" needs one that speaks of a text.
_OF_SOURCE = lazy(
    rf"\W{{0,9}}(?:(?P<source>{_AS_SUBJECT}) |(?:they|it|these|those) |(?=no[nt]|neither|do|\w+s no))"
    rf"(?:(?P<denial>none\b|neither\b|not\b|(?:do|does){_NOT} {_EXACTLY}{_TELL}|{_TELL}s? nothing (?:about|on)\b)"
    rf"|(?:(?:\w+ly|just|instead|(?:do|does)(?! not)|also|seems? to|appears? to) ){{0,3}}"
    rf"(?:(?P<topic>{_TOPICAL}|(?(source)(?:is an?|do(?:es)?{_NOT} \w+)|(?!)))"
    r"|say|state|note|indicate|suggest|show|(?(source)\w+|(?!)))s?\b)"
)
_OF_CONVERSATION = lazy(
    r"\W{0,9}(?:if [^,]{1,120}, |what )?(?:i(?: can| could|['’]m| am|['’]d be| would be| only| do have)\b"
    r"(?! \w*(?:guess|sure))(?: \w+){0,4}? (?:help|assist|answer|about|information|assistant|model)\w*(?: with is)?"
    r"|my (?:knowledge|expertise|scope)(?: is)?|.{0,80}\b(?:ask(?:ing)?|questions?|topics?|let me know)\b)"
)
_END_OF_ASIDE = lazy(rf"{_TURN}|, while |, (?=and (?:they|it|i|we|you) |not )| and (?={_SOURCE_LACKS})")
# A figure, or a clause with a verb of its own. "How refunds work" is a topic, and "a 30-day policy" its name.
_STATEMENT = lazy(
    rf"[$€£¥₹]\d|\d ?[%€]|\b\d+ [a-z]|\bthat (?:\S+ ){{2}}|\bfree\b(?! to)"
    rf"|(?:^|(?<!how)(?<!what)(?<!when)(?<!which)(?<!where) )(?<!to ){VERB} (?!(?:and|or|of)\b)"
)
_FIGURES = lazy(r"\d[\d.,]*(?:[ -]\w+)?")
_ONLY = lazy(r"(?i)\b(?:only|just|merely|instead)\b")
_LIST_OF = r"(?:related \w+|sources?|references?|citations?|quellen?|fuentes?|fontes?|источники?)(?: \w+ed)?"
_FILE = r"(?:https?://\S+|[^\n:,;]{1,200}\.(?:pdf|docx?|md|txt|html?|csv|json)\b[^\n:;]{0,40}?)"
_SOURCES_HEADING = lazy(rf"(?i)\W{{0,9}}{_LIST_OF}\W{{0,3}}")
_FILES = lazy(rf"(?i)\W{{0,9}}{_LIST_OF}: .{{0,999}}|[-*+•\d.) ]{{0,6}}(?=\S{{1,200}}(?: \(|,|$)){_FILE}\W{{0,2}}")


class Wording(NamedTuple):
    """How one answer may decline, beyond the English patterns."""

    phrases: tuple[str, ...] = ()  # the suite's own, folded and cut into sentences
    language: Language | None = None


def is_pure_refusal(answer: str, extra: tuple[str, ...] = (), question: str = "") -> bool:
    """Whether `answer` declines and asserts nothing about `question`. `extra` holds a suite's own refusal phrases.

    It may go on to say what the documents or the bot do cover, suggest other questions, and list its sources. What it
    reports the documents as saying must be beside the point, so with no `question` that is an assertion.
    """
    parts: dict[str, list[str]] = defaultdict(list)
    for kind, text in _parts(answer, own_refusals(answer, extra)):
        if kind == "assertion" or (kind == "referral" and _PRICE().search(text)):
            return False
        parts[kind].append(text)
    asked = terms_in(question)
    if not parts["refusal"] or any(asked and asked <= terms_in(text) for text in parts["topic"]):
        return False
    missing = asked & terms_in(" ".join(parts["refusal"]))  # what the answer itself says that it lacks
    for report in parts["report"]:  # each must leave out something that was asked for, and have a subject of its own
        wanted = missing or (asked if _ONLY().search(report) else set())
        if wanted <= terms_in(report) or terms_in(_FIGURES().sub("", report)) <= asked:
            return False
    return True


def _parts(answer: str, own: Wording) -> Iterator[tuple[str, str]]:
    """As `read_sentence`, for a whole answer. An assertion that is only about the documents is a `topic` if it names
    their subject, and a `report` if it repeats what they say. One about the conversation is dropped."""
    names_source = is_list = False
    for sentence in sentences(_CITATION().sub("", answer)):
        is_heading = bool(_SOURCES_HEADING().fullmatch(sentence))
        is_item = is_list and not _STATEMENT().search(lowered_in_place(sentence))
        is_list = is_item or is_heading or sentence.endswith(":")
        is_aside = is_item or is_heading or is_question(sentence.rstrip("\"”'’)")) or _FILES().fullmatch(sentence)
        pending = deque(part for part in read_sentence(sentence, own) if not is_aside or part[0] == "refusal")
        while pending:
            kind, text = pending.popleft()
            if kind != "assertion":
                yield kind, text
            elif words(text):
                if turn := _END_OF_ASIDE().search(lowered_in_place(text), 1):
                    pending.extendleft(reversed(list(read_sentence(text[turn.end() :], own))))
                    text = text[: turn.start()]
                yield _role(lowered_in_place(text), names_source, own), text
            names_source = names_source or bool(_NAMES_SOURCE().search(lowered_in_place(text)))


def _role(clause: str, names_source: bool, own: Wording) -> str:
    """An "it" or a "they" is the documents only once the answer has named them."""
    if own.language:
        is_topic = holds(fold(clause), own.language.sources) and not _FIGURES().search(clause)
        return "topic" if is_topic else "assertion"
    found = _OF_SOURCE().match(clause)
    if found and (found["source"] or names_source):
        if found["denial"]:  # "the checkout page does not offer PayPal" declines nothing by itself
            return "report" if found["loose"] else "refusal"
        return "topic" if found["topic"] and not _STATEMENT().search(clause, found.end()) else "report"
    found = _OF_CONVERSATION().match(clause)
    return "aside" if found and not _STATEMENT().search(clause, found.end()) else "assertion"


def is_small_talk(answer: str) -> bool:
    """Whether `answer` only greets, thanks or asks the customer something. A lone "Of course!" is a yes."""
    said = [text for sentence in sentences(answer) for _, text in read_sentence(sentence, Wording())]
    return all(map(_REQUEST().match, said)) if said else not _ASSENT().match(answer)


def is_assent(sentence: str) -> bool:
    """Whether it is only "Of course!" or the like. Before more text, that may just take the question up."""
    return (found := _ASSENT().match(sentence)) is not None and words(sentence[found.end() :]) in ([], ["thing"])


def beyond_small_talk(said: list[str]) -> list[str]:
    """Those of an answer's sentences that are more than politeness. "Sure." is a yes only if nothing else is said."""
    found = [it for it in said if not is_small_talk(it)]
    return [it for it in found if any(read_sentence(it, Wording()))] or found


def states_something(sentence: str) -> bool:
    """Whether it shows a figure or a clause with a verb, past any politeness. A slogan or a signature has neither."""
    return any(_STATEMENT().search(lowered_in_place(text)) for _, text in read_sentence(sentence, Wording()))


def has_refusal(answer: str, extra: tuple[str, ...] = ()) -> bool:
    """Whether any part of `answer` declines."""
    return any(refusal_spans(answer, own_refusals(answer, extra)))


def refusal_spans(answer: str, own: Wording) -> Iterator[tuple[int, int]]:
    """The start and end of each clause that declines, in order. `own` comes from `own_refusals`."""
    offset = 0
    for sentence in sentences(answer):
        offset = answer.index(sentence, offset)
        foreign = [clause for kind, clause in own.language.read(sentence) if kind == "refusal"] if own.language else []
        spans = [(sentence.index(clause), sentence.index(clause) + len(clause)) for clause in foreign]
        spans = spans or [(start, end) for kind, start, end in _clauses(sentence, own, whole=True) if kind == "refusal"]
        yield from ((offset + start, offset + end) for start, end in spans)
        offset += len(sentence)


def is_question(sentence: str) -> bool:
    return sentence.endswith(QUESTION_MARKS)


def own_refusals(answer: str, extra: tuple[str, ...]) -> Wording:
    """Those of a suite's refusal phrases that `answer` uses, or else the other language in which it declines."""
    used = [phrase for phrase in extra if contains(fold(answer), fold(phrase).rstrip(_STOPS))]
    phrases = tuple(fold(part).rstrip(_STOPS) for phrase in used for part in sentences(phrase))
    return Wording(phrases, None if phrases else refusing_language(answer))


def read_sentence(sentence: str, own: Wording) -> Iterator[tuple[str, str]]:
    """Each `refusal` and `referral` that opens `sentence`, then the `assertion` that is left. Politeness is dropped."""
    if own.language:
        yield from own.language.read(sentence)
        return
    for kind, start, end in _clauses(sentence, own):
        if kind != "assertion":
            yield kind, sentence[start:end].strip(" ,")
        elif rest := sentence[start:].lstrip(" ,:;!.") if start else sentence:
            yield kind, rest


def _clauses(sentence: str, own: Wording, whole: bool = False) -> Iterator[tuple[str, int, int]]:
    """Each `refusal` and `referral` with its place. The first `assertion` is the rest, unless it is read `whole`."""
    at, lower = 0, lowered_in_place(sentence)
    while at < len(sentence):
        start = at
        kind, at = _opening(lower, at, own)
        if kind == "filler":
            continue
        if kind == "assertion" and not whole:
            yield kind, start, len(sentence)
            return
        spans_commas = kind == "refusal" or (kind == "referral" and not whole)
        turn = (_END_OF_REFUSAL if spans_commas else _END_OF_COURTESY)().search(lower, at)
        end, at = turn.span() if turn else (len(sentence), len(sentence))
        if kind in ("refusal", "referral"):
            yield kind, start, end


def _opening(sentence: str, at: int, own: Wording) -> tuple[str, int]:
    """The kind of stock phrase that the clause at `at` holds, and where it ends. With none it is an `assertion`."""
    for phrase in own.phrases:
        turn = _END_OF_REFUSAL().search(sentence, at + len(phrase), at + len(phrase) + _LONGEST_REFUSAL)
        end = turn.start() if turn else at + len(phrase) + _LONGEST_REFUSAL
        if contains(fold(sentence[at:end]), phrase):
            return "refusal", end
    if opening := _OPENING().match(sentence, at):
        return opening.lastgroup or "filler", opening.end()
    topic = _TOPIC().match(sentence, at)
    if topic and (opening := _OPENING().match(sentence, topic.end())) and opening.lastgroup in ("refusal", "referral"):
        return opening.lastgroup, opening.end()
    if stock := _STOCK().match(sentence, at + sentence.startswith(", ", at) * 2):
        return stock.lastgroup or "", stock.end()
    if not _MAY_DENY().search(sentence):
        return "assertion", at
    late = _NOT_IN_SOURCE().search(sentence, at, at + _LONGEST_REFUSAL)
    if not late and not sentence.startswith(("if ", "when ", "unless ")):
        is_sourced = _CITES_SOURCE().match(sentence)
        late = _NOT_TOLD().search(sentence, at) or (is_sourced and _NOT_GIVEN().search(sentence, at))
    if late and not _END_OF_REFUSAL().search(sentence, at + 1, late.start()):  # past the comma after a filler
        return "refusal", late.end()
    return "assertion", at
