"""The stock phrases of support answers, as patterns. Each is matched at the start of a clause, ignoring case."""

from __future__ import annotations

from ragguard.checks.patterns import one_of

_SOURCE = (
    r"(?:(?:the|these|this|those|our|my|your|any|all|of|provided|given|available|retrieved|supplied|above|current"
    r"|three|two|search|help|support|company) ){0,4}"
    + one_of("""passages?, documents?, documentation, docs, context, sources?, texts?, information, articles?, faqs?,
        knowledge ?base, excerpts?, results, materials?, records, content""")
    + r"(?: \d(?:(?:,|,? and| &) \d){0,4})?"
    + r"(?: (?:you (?:have )?)?(?:provided|given|available|above|retrieved|shared)(?: to me)?| I (?:have|found))?\b"
)
_ADVERB = r"(?:(?:really|currently|actually|honestly|simply|just|still|unfortunately|quite|entirely|completely) )?"
_EXACTLY = r"(?:(?:specifically|explicitly|directly|clearly|accurately|confidently|reliably|seem to|appear to) )?"
_NOT = one_of(r"\ not, n'?t")
_UNABLE = one_of(rf"""
    \ {_ADVERB}(?:can ?not|can'?t|could{_NOT}|did{_NOT}|won't be able to|will not be able to),
    (?:'m|'re| am| are| was| were|'ve been| have been) {_ADVERB}(?:unable|not able|not in a position) to,
    \ (?:was|were|are)n't able to, \ have{_NOT}(?: been able to)?, \ failed to""")
_KNOWLEDGE = r"(?:[\w-]+ ){0,4}?" + one_of(
    "information, info, details?, data, answers?, knowledge, context, idea, clue, mention, references?, documentation"
)
_TELL = one_of("""contain, mention, provide, say, specify, state, include, cover, address, discuss, give, offer, have,
    answer, explain, describe, indicate, list""")
_TOLD = one_of("""mentioned, specified, stated, provided, covered, addressed, found, available, included, listed, given,
    discussed""")

# The speaker lacks the answer. "We cannot give refunds" and "we do not have gift cards" are answers.
REFUSAL = one_of(rf"""
    (?:I|we) {_ADVERB}do{_NOT} {_ADVERB}(?:know|have {_KNOWLEDGE}),
    I {_ADVERB}do{_NOT} {_ADVERB}(?:see|understand|have (?:access|anything|enough|that|the ability)),
    (?:I|we){_UNABLE} {_EXACTLY}(?:find|found|locate|answer|determine|tell|say|confirm|verify
        |(?:provide|give|offer|share) {_KNOWLEDGE}|(?:help|assist)(?: you)?(?= with th| there| here|[.!,]|$)),
    I{_UNABLE} {_EXACTLY}(?:help|assist|see|access|comment|advise|understand|discuss|provide th(?:at|is)),
    (?:I|we)(?:'ve| have| had| found| see|'ve got) no {_KNOWLEDGE}, (?:I|we) (?:found|see|have) nothing,
    (?:I'?m|I am|we're|we are) {_ADVERB}(?:not {_ADVERB}(?:sure|certain|aware)|unsure|uncertain|unaware),
    I lack, I can only (?:help|answer|assist),
    (?:unable to|not able to|can ?not|can't|could{_NOT}) (?:answer|find|determine|locate), not sure, no idea,
    do{_NOT} know(?=[.!,]|$),
    {_SOURCE} (?:do|does|did){_NOT} {_EXACTLY}{_TELL}, {_SOURCE} (?:ha(?:s|ve)|{_TELL}s?) (?:no {_KNOWLEDGE}|nothing),
    {_SOURCE} (?:is|are) (?:insufficient|silent|not (?:enough|sufficient)), (?:none of|nothing in) {_SOURCE},
    our polic(?:y|ies) (?:do|does){_NOT} (?:mention|say|specify|state),
    (?:it|they) (?:do|does){_NOT} {_EXACTLY}(?:mention|specify|say|provide {_KNOWLEDGE}),
    there(?:'s| is| are| was)(?: no| not|n't| insufficient) (?:[\w-]+ ){{0,2}}?(?:information|mention|details|answer),
    there(?:'s| is) nothing (?:about|on|in {_SOURCE}),
    (?:no|not enough|insufficient) (?:relevant |matching |specific )?(?:information|answers?|results?|documents?|match)
        (?=[.!]|$| (?:(?:was|were|is) )?(?:found|available|provided|about|on|regarding|to answer)),
    (?:that|this|it|the answer|(?:that|this|the|your) (?:question|information|topic))(?:'s| is| was| falls)
        (?:{_NOT} (?:something I (?:know|can)|{_EXACTLY}(?:mentioned|specified|stated)|clear|possible to (?:say|answer
        |determine|tell))| unclear| (?:outside|beyond|out of) (?:of )?(?:my|scope|the scope of (?:my|{_SOURCE})|what I)),
    (?:that|this|the) information is(?:{_NOT} | un)available, (?:this|that|the|your) question can ?not be answered""")
# The same, with the subject first: "Gift cards are not mentioned in the documents."
NOT_IN_SOURCE = rf"{_NOT} {_EXACTLY}(?:be )?(?:{_TOLD} )?(?:in|by|within) {_SOURCE}"

# Sends the customer elsewhere.
_URGING = one_of("""please, kindly, you (?:can|could|may|might|should|will|'ll)(?: also)?(?: (?:want|wish|need) to)?,
        (?:I|we)(?:'d| would)? (?:recommend|suggest|advise)(?: that)?(?: you)?(?: to)?, feel free to, try, consider,
        do(?: not|n't) hesitate to, (?:it's|it is|it (?:would|may|might) be) (?:best|better|advisable|helpful) to,
        your best bet is to, (?:could|can|would) you""")
REFERRAL = rf"(?:{_URGING} ){{0,3}}" + one_of(r"""
    contact(?:ing)?, reach(?:ing)? out, get(?:ting)? in touch, ask(?:ing)?, consult(?:ing)?, refer(?:ring)? to,
        (?:speak|talk|check)(?:ing)? (?:to|with), rephras(?:e|ing), clarify, try again, tell me, seek(?:ing)?,
        (?:call|e-?mail|write to)(?:ing)? (?:us|our|support|customer|the (?:help|support)|\S{1,60}@|[+(\d]),
        provide (?:me with )?(?:more|additional|further), (?:open|submit|raise) a (?:support )?(?:ticket|request),
        (?:check|visit|see|search|look at)(?:ing)? (?:\S{1,30} ){0,4}?(?:website|site|page|cent(?:er|re)|faq|docs
        |documentation|online|sources|https?), (?:let me|I can|I'll|I will) (?:connect|transfer|put|pass|escalate|forward),
        (?:(?:our|the|a|an|customer|human|member of) ){1,3}(?:[\w-]+ )?(?:team|support|service|agent|staff|colleague)
        (?: can| will| may| might| should| would)(?: be (?:able|happy|glad) to)? (?:help|assist),
        bitte (?:wenden|kontaktieren), veuillez, por favor""")

_SORRY = one_of("(?:I'?m |I am |we're |we are )?(?:so |very |really |truly )?sorry")
# Politeness, which runs to the next comma or turn of the sentence.
COURTESY = one_of(rf"""
    (?:many )?thanks(?! to), thank you, {_SORRY}(?= for| about| to hear| if| you),
    (?:I|we) (?:do |sincerely )?apologi[sz]e, (?:my |our )?apologies, you(?:'re| are) (?:very |most )?welcome(?! to),
    (?:I |we )?hope (?:this|that|it|you|the), (?:please )?let (?:me|us) know, let me (?:check|look|see|explain|help),
    (?:(?:I|we)(?:'m|'d be|'re| am| are| would be|'ll be) )?(?:always |more than )?(?:happy|glad|here) (?:to (?:help|assist)
        |I could|you|to hear|that),
    (?:that's |that is |what )?(?:an? )?(?:great|good|excellent|interesting) question, have an? \w+ (?:day|evening|weekend),
    (?:if|should) you (?:have|need|require|want|would like|'d like)(?: any)? (?:(?:more|further|other|additional) )?
        (?:questions|help|assistance|information|details|anything|clarification),
    if there(?:'s| is) anything, for (?:more|further|additional|the most|accurate) (?:[\w-]+ ){{0,3}}?
        (?:information|details|help|assistance|questions),
    (?:please )?(?:feel free|do(?: not|n't) hesitate) to (?:ask|let), I (?:understand|appreciate) (?:your|how),
    (?:I|we) (?:can|will|'ll) help(?: you)?(?: with that)?(?=[.!,]|$), (?:best|kind|warm) (?:regards|wishes), good luck,
    as an? (?:AI|language model|virtual assistant), (?:based (?:up)?on|according to|from|in|after \w+ing) {_SOURCE}
        (?= ?[,:]), es tut mir leid, (?:je suis )?désolée?, lo siento""")

# Words that open a clause and add nothing to it.
FILLER = one_of(rf"""
    (?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening))(?:,? (?:there|again|(?-i:[A-Z])\w+(?=[,!.])))?,
    (?:sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|great|well|hmm+|oh|oops|no problem|no worries|cheers
        |my pleasure|stay safe|take care|enjoy|goodbye|overall|finally|actually|honestly|again|answer|note|otherwise|instead)(?= ?[,.!:]|$),
    unfortunately, sadly, regrettably, however, but, and, so(?! far), therefore, thus, additionally, also, furthermore,
    moreover, alternatively, in (?:summary|conclusion|short|addition(?=,)), for (?:example|instance), leider,
    at (?:this time|the moment)(?=,), to (?:answer your question|be honest|summari[sz]e), (?:I'm|I am) afraid(?: that)?,
    I (?:think|believe|guess)(?: that)?, as far as I (?:know|can tell), it (?:seems|appears|looks)(?: that| like),
    (?:please )?(?:note|keep in mind|be aware) that, (?:it's|it is) (?:important to note|worth noting)(?: that)?,
    (?:based (?:up)?on|according to|as (?:stated|mentioned|described) in) {_SOURCE},
    as (?:I )?(?:mentioned|said|noted) (?:earlier|before|above),
    {_SOURCE} (?:also )?(?:states?|says?|mentions?|suggests?|indicates?|notes?|explains?) that,
    no(?=,\sI\b), {_SORRY}(?: to say)?(?: that)?,
    I (?:looked|searched|checked)(?: (?:through |in )?{_SOURCE})?(?=,| but| and)""")

# Verbs that mark a clause, where a list of nouns would have none.
VERB = one_of("""is, are, was, were, has, have, had, can, cannot, could, will, would, may, might, must, should, does,
    do, did, \\w{2,6}n't, costs?, takes?, lasts, comes, includes, covers, requires, offers, opens, closes, ships, arrives?,
    expires?, applies, provides, allows, needs, gets, runs, starts, ends, accepts, supports, uses, works, contains, weighs""")
