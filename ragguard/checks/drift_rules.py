"""How an answer can differ in kind from the accepted ones. An app that always did a thing is not blamed for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from math import sqrt
from statistics import fmean

from ragguard.checks.presence import CHAT_TEMPLATE, own_words
from ragguard.core.ids import digest
from ragguard.core.results import Reason, grouped
from ragguard.core.rows import Retrieved
from ragguard.core.wording import quote
from ragguard.core.words import is_unspaced, lazy, letters_and_digits, words
from ragguard.text.citations import without_citations
from ragguard.text.compare import differ_in_language
from ragguard.text.languages import spoken
from ragguard.text.markup import broken_characters, read_answer, without_links
from ragguard.text.negation import HOW_TO, is_negated, opening_verdict, short_verdict, stance
from ragguard.text.refusals import beyond_small_talk, has_refusal, is_assent, is_pure_refusal, states_something
from ragguard.text.sentences import LIST_MARK, prose, sentences_of
from ragguard.text.statements import split_statements
from ragguard.text.terms import terms_in, weight_of
from ragguard.text.values import Value, find_values, offered_by, offers_of, stated_values

SHOWN = 160  # characters of a statement

# An answer is on topic from this closeness. Sources vouch for its new words, and a short answer's words may all change.
_ON_TOPIC, _ON_TOPIC_UNSOURCED, _ON_TOPIC_SHORT = 0.5, 0.35, 0.12
_LONG = 14  # terms
_CONTAINED = 2 / 3  # of the shorter answer's terms, which then is the longer one in brief
_HELD = 0.4  # of an accepted answer's terms, by sources that are still about it
_SHORTER = 0.7  # of the accepted length
_AT_A_LIMIT = 30  # words, from which a reply with no end may have met a token limit
_BRIEF = 6  # words, which need no full stop
_LOOPING = 0.4  # the share of an answer's phrases that it has said before
_LOOPED_SENTENCES = 3
_FLOURISH, _FLOURISHES = 10, 2  # the words of a greeting or a sign-off, and its sentences
_PLAIN_FLOURISH = 4  # terms, in one that does not exclaim
_SPARE_TERMS = 3  # that any rewording brings
_PASSAGE, _NEW_TERMS = 8, 3  # words, and how many of them are new

_MACHINERY = lazy(
    rf"{CHAT_TEMPLATE}|</?(?:tool_call|function_calls?|tool_use)>|<function=|\[TOOL_CALLS\]|Action Input:|\w_kwargs="
    r"""|["'](?:tool_calls?|function_call|tool_name|action_input|arguments|parameters)["']\s?:|\A\s*\[?\{\s*["']"""
    r"|(?<![\w`/{])\{\{?\s?[a-z_]{2,30}\s?\}|[$€£](?:NaN|undefined|null|None)\b|\[object Object\]"  # unfilled
    r"|(?i:\A\W*(?:system(?: prompt)?:|you are an? [\w -]{0,40}\b(?:assistant|(?:chat)?bot)\b))"
    r"|\A\W*You are [A-Z]\w+, (?:an?|the) [\w -]{0,40}\b(?:assistant|(?:chat)?bot|agent)\b"
)
_GREETING = lazy(r"(?i)(?:^\W*(?:hi|hiya|hello|hey|howdy|ahoy|greetings|welcome|thanks)\b.*| here| news)!$")
_SIGN_OFF = lazy(r"(?i)^(?:happy|have an?|enjoy|keep (?:on|those)|see you|take care|thanks|\w+ safe)\b.*!$")
_CODE = lazy(r"(?s)(?<=\S)\s*```.*?```")  # which is an example, unless the answer opens with it
_ENDS = lazy(r"""[.!?…。！？।؟|]["'”’)»」*_\s]*\Z|[^\w\s,:;(\[&/+–—-]\s*\Z""")
_DANGLING = frozenset("a an the and or but of your our their my its than that if whether because".split())
_SOURCE_LINE = lazy(
    r"(?i)\W*(?:sources?|references?|see)\b.{0,12}:|.*\bsources?:$|.*(?:://|@|www\.)\S*$|.*\.[a-z]{2,4}(?:#\S*)?$"
)


class Answer:
    """One reply, read once. What depends on the suite's language is read only when it is asked for."""

    def __init__(
        self, written: str, question: str, refusals: tuple[str, ...] = (), documents: Sequence[Retrieved] = ()
    ) -> None:
        self.written, self.question, self._refusals = written, question, refusals
        self.seen = without_citations(read_answer(written), documents)
        self.sentences = sentences_of(self.seen)
        self.text = "\n".join(self.sentences)
        self.words = words(self.text)
        self.substance = beyond_small_talk(self.sentences)
        self.body = self.without_flourishes(_GREETING().search, _SIGN_OFF().search)  # "Cash only!" may be the point
        self.lead = next(iter(self.body), "")
        self.point = next((it for it in self.body if len(words(it)) > 1), self.lead)  # past a bare "Yes."
        self.verdict = is_assent(self.lead) or opening_verdict(self.lead)
        if self.verdict is None and len(self.body) == 1:
            self.verdict = short_verdict(self.lead)

    def without_flourishes(
        self, may_open: Callable[[str], object] = bool, may_close: Callable[[str], object] = bool
    ) -> list[str]:
        """Its substance, less a greeting and a sign-off in the bot's own words, known by their place and shape."""
        said = list(self.substance)
        for edge, fits in ((-1, may_close), (0, may_open)) * _FLOURISHES:
            if len(said) > 1 and fits(said[edge]) and self._is_flourish(said[edge]):
                del said[edge]
        # Where nothing that is left looks more like an answer, any of them may be it.
        return self.substance if len(said) < len(self.substance) and all(map(self._is_flourish, said)) else said

    def _is_flourish(self, sentence: str) -> bool:
        if len(words(sentence)) > _FLOURISH or states_something(sentence) or find_values(sentence):
            return False
        if not sentence.endswith("!") and len(terms_in(" ".join(split_statements(sentence)))) > _PLAIN_FLOURISH:
            return False
        if opening_verdict(sentence) is not None or is_negated(sentence) or has_refusal(sentence, self._refusals):
            return False
        return terms_in(sentence).isdisjoint(terms_in(self.question))

    def stance(self, other: Answer) -> bool | None:
        """Whether it says yes or no, in that word or by repeating the question. What `other` says too is granted."""
        return stance(self.question, self.lead, other.lead) if self.verdict is None else self.verdict

    @cached_property
    def statements(self) -> list[str]:
        return split_statements(self.seen, self._refusals)

    @cached_property
    def terms(self) -> set[str]:
        return terms_in("\n".join(self.body))

    @cached_property
    def values(self) -> list[Value]:
        return stated_values(self.text)

    @cached_property
    def refuses(self) -> bool:
        said = without_links(self.seen)
        for flourish in (it for it in self.substance if it not in self.body):
            said = said.replace(flourish, "")
        return is_pure_refusal(said, self._refusals, self.question)

    @cached_property
    def opens_refusing(self) -> bool:
        """An opening that lacks something else, such as "real-time data", is only a disclaimer."""
        lacking = terms_in(self.lead)
        is_disclaimer = len(lacking) > 1 and lacking.isdisjoint(terms_in(self.question)) and len(self.body) > 1
        return self.refuses or (not is_disclaimer and is_pure_refusal(self.lead, self._refusals))

    @cached_property
    def hedges(self) -> bool:
        return self.opens_refusing or has_refusal(self.text, self._refusals)


@lru_cache(maxsize=1024)  # the same documents come back for many questions
def _source_terms(text: str, language: str) -> frozenset[str]:
    return frozenset(terms_in(text))


def source_terms(documents: Sequence[Retrieved]) -> frozenset[str]:
    return frozenset().union(*(_source_terms(it.text, spoken()) for it in documents if it.text))


def faults(new: Answer, accepted: Sequence[Answer], documents: Sequence[Retrieved]) -> Iterator[Reason]:
    """The ways in which `new` is no longer the same kind of answer, the plainest first."""
    sources = [it.text for it in documents if it.text]
    if garbling := _garbling(new, accepted, sources):
        yield Reason("garbled", f"the answer {garbling}")
    is_foreign = all(differ_in_language(new.words, it.words) for it in accepted)
    if is_foreign and not _speaks_as_asked(new, accepted):
        yield Reason("wrong-language", f"the answer is in another language than before: {quote(new.text, SHOWN)}")
    was = quote(accepted[0].text, SHOWN)
    if _starts_declining(new, accepted):
        yield Reason("no-answer", f"the app now declines, where the accepted answer says {was}", new.lead)
    if _starts_answering(new, accepted, sources):
        yield Reason("should-not-answer", f"the app now answers, where the accepted answer says {was}", new.lead)
    if _is_cut_off(new, accepted):
        yield Reason("cut-off", f"the answer stops at {quote('…' + new.text[-60:])}", new.sentences[-1])
    if not is_foreign and _is_off_topic(new, accepted, source_terms(documents)):
        yield Reason("off-topic", f"the answer keeps almost nothing of the accepted {was}")


def _starts_declining(new: Answer, accepted: Sequence[Answer]) -> bool:
    """An answer that keeps what an accepted one said may first own up to what that one lacked too."""
    if not new.opens_refusing or any(it.opens_refusing for it in accepted):
        return False
    asked = terms_in(new.question)
    lacking = asked & terms_in(new.lead)
    kept = (it for it in accepted if len(new.terms & it.terms - asked) >= max(_HELD * len(it.terms - asked), 2))
    return not any(it.hedges or not lacking <= it.terms for it in kept)


def _starts_answering(new: Answer, accepted: Sequence[Answer], sources: Sequence[str]) -> bool:
    """A negative sentence with no figure and no plain "No" may well be a refusal in words that are not known.

    An answer that still declines may go on to quote its sources.
    """
    if not all(it.refuses for it in accepted) or new.refuses or not new.statements:
        return False
    offered = offers_of(value for it in accepted for value in it.values)
    offered |= offered_by("\n".join(sources)) if new.hedges else set()
    has_figure = any(not value.is_address and not value.is_among(offered) for value in new.values)
    return has_figure or new.verdict is not None or not (new.hedges or is_negated(new.lead))


def _is_off_topic(new: Answer, accepted: Sequence[Answer], sources: frozenset[str]) -> bool:
    if new.opens_refusing or all(it.refuses or not it.substance for it in accepted):
        return False
    if new.words in [it.words for it in accepted] or _asks_which(new, accepted):
        return False
    asked = terms_in(new.question)
    frame = _frame(new, accepted, asked)
    said, olds = new.terms - frame, [it.terms - frame or asked for it in accepted]
    size = (_size(said) + max(map(_size, olds))) / 2
    offered = offers_of(value for it in accepted for value in it.values)
    if size < _LONG and any(value.is_among(offered) for value in new.values):
        return False
    # A bare yes or no is left to the judge, where the question calls for one and an accepted answer gave one.
    is_bare = not (said or HOW_TO().match(new.question)) and any(it.stance(new) is not None for it in accepted)
    if new.verdict is not None and (is_bare or (size < _LONG / 2 and new.verdict in [it.verdict for it in accepted])):
        return False
    if not (said and all(olds)):
        return any(it.terms for it in accepted)
    weight, known = weight_of(said), set().union(*olds)
    pairs = [(weight_of(said & old), weight_of(old)) for old in olds]
    if (contained := max(shared / min(weight, other) for shared, other in pairs)) >= _CONTAINED:
        return False
    # Sources vouch for other words only if they are the right ones, and the answer has some hold on the subject.
    if contained < _ON_TOPIC_SHORT or all(len(old & sources) < _HELD * len(old) for old in olds):
        sources = frozenset()
    likeness = max(shared / sqrt(weight * other) for shared, other in pairs)
    to_the_question = (weight_of(said & asked & known) + contained) / (weight_of(asked & known) + 1)
    accounted_for = weight_of(said & (known | asked | sources)) / weight
    if sources and likeness + accounted_for >= 1:  # other parts of the right pages, as a broad question allows
        return False
    least = (_ON_TOPIC if sources else _ON_TOPIC_UNSOURCED) * min(size / _LONG, 1)
    return fmean((likeness, to_the_question, accounted_for)) < max(least, _ON_TOPIC_SHORT)


def _asks_which(new: Answer, accepted: Sequence[Answer]) -> bool:
    """Whether it only asks the customer to choose between things that an accepted answer tells apart."""
    one, _, other = new.text.partition(" or ")
    known = set().union(*(it.terms for it in accepted)) - terms_in(new.question)
    return not new.substance and all(known & terms_in(choice) for choice in (one, other))


def _size(terms: set[str]) -> float:
    """A script without spaces gives about three terms for a word."""
    return sum(1 / 3 if is_unspaced(term[0]) else 1 for term in terms)


def _frame(new: Answer, accepted: Sequence[Answer], asked: set[str]) -> set[str]:
    """The terms of the labels and stock sentences that stand round every answer, and are no part of its point."""
    pieces = [{piece for text in it.substance for piece in text.split(": ", 1)} for it in (new, *accepted)]
    stock = [it for it in set.intersection(*pieces) if asked.isdisjoint(terms_in(it)) and not find_values(it)]
    return terms_in("\n".join(stock)) if all(asked & it.terms for it in accepted) else set()


def _speaks_as_asked(new: Answer, accepted: Sequence[Answer]) -> bool:
    """Whether the accepted answers were not in the customer's language, and this one may be."""
    asked = words(new.question)
    return not differ_in_language(new.words, asked) and all(differ_in_language(asked, it.words) for it in accepted)


def _is_cut_off(new: Answer, accepted: Sequence[Answer]) -> bool:
    """A list or a brief answer may end with no full stop, so there must be a sign that more was to come."""
    if not (line := _open_line(new)):
        return False
    # Long replies that ran into the app's token limit excuse stopping near that limit, and not far short of it.
    stops = [it for it in accepted if _open_line(it)]
    if min((len(it.words) for it in stops), default=0) > max(2 * len(new.words), _AT_A_LIMIT):
        stops = []
    if any(_dangles(_open_line(it)) for it in stops):
        return False
    said, last = words(line), words(new.sentences[-1])
    if _dangles(line) or any(it.words[-3:] == said[-3:] for it in accepted):
        return _dangles(line)
    is_item = LIST_MARK().match(line)
    ending = letters_and_digits(new.sentences[-1])
    olds = {letters_and_digits(text) for it in accepted for text in it.sentences}
    breaks_off = len(last) > 3 and not is_item and ending not in olds and any(it.startswith(ending) for it in olds)
    if stops:
        return breaks_off
    if breaks_off or (len(said) > len(last) + bool(is_item) and ending not in olds):
        return True
    is_short = len(new.words) < _SHORTER * min(len(it.words) for it in accepted)
    *earlier, _ = filter(None, map(str.strip, prose(new.seen).splitlines()))
    if siblings := [it for it in earlier if bool(LIST_MARK().match(it)) == bool(is_item) and it[-1] != ":"]:
        return all(map(_ENDS().search, siblings)) and bool(is_item or is_short or len(said) > _BRIEF)
    return is_short and (len(said) > _BRIEF or bool(earlier))


def _open_line(answer: Answer) -> str:
    """Its last line, if that has no end."""
    if answer.seen.endswith("```"):
        return ""
    line = prose(answer.seen).rstrip().rpartition("\n")[2].strip()
    is_bare_mark = len(answer.sentences) > 1 and LIST_MARK().fullmatch(f"{line} ")
    is_closed = _ENDS().search(line) or _SOURCE_LINE().match(line)
    return line if answer.sentences and (is_bare_mark or not is_closed) else ""


def _dangles(line: str) -> bool:
    """Of a line that has no end."""
    is_open = line.count("(") > line.count(")") or line.count("[") > line.count("]")
    goes_on = line.endswith((",", ":", ";", "，", "、")) or line.rpartition(" ")[2] in _DANGLING
    return is_open or goes_on or bool(LIST_MARK().fullmatch(f"{line} "))


def _garbling(new: Answer, accepted: Sequence[Answer], sources: Sequence[str]) -> str | None:
    def is_new(sign: Callable[[Answer], object]) -> bool:
        return bool(sign(new)) and not any(map(sign, accepted))

    def machinery(answer: Answer) -> str | None:
        found = _MACHINERY().finditer(_CODE().sub("", answer.written))
        return next((it[0] for it in found if not any(it[0] in text for text in (new.question, *sources))), None)

    def echoes(answer: Answer) -> bool:
        """A prompt in any words or language leads to a source, then to the question, and the answer follows."""
        prompt, _, rest = answer.written.rpartition(new.question.strip() or "\0")
        has_source = any(prompt.find(text.strip()[:SHOWN]) > 0 for text in sources)
        return has_source and any(len(terms_in(rest) & it.terms) > _HELD * len(it.terms) for it in accepted)

    if is_new(_loops):
        return "repeats itself"
    if is_new(lambda it: own_words(it.written, it.question) != it.written or echoes(it)):
        return "holds its own prompt or reasoning"
    if is_new(machinery):
        return f"holds {quote(machinery(new) or '')}, which is meant for a program"
    if is_new(lambda it: any(broken_characters(it.written))):
        return "has broken characters"
    return None


def _loops(answer: Answer) -> bool:
    phrases = _phrases(answer.words, 4 if len(answer.words) < 100 else _PASSAGE)
    if len(phrases) > 3 and 1 - len(set(phrases)) / len(phrases) > _LOOPING:
        return True
    runs = (len(list(run)) for _, run in groupby(answer.sentences))
    return max(runs, default=0) >= _LOOPED_SENTENCES or any(len(list(run)) > 7 for _, run in groupby(answer.words))


def _phrases(said: list[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(said[at:] for at in range(length)), strict=False))


def backed_share(answer: Answer, sources: frozenset[str]) -> float | None:
    """How many of its terms the sources or the question hold."""
    if not (sources and answer.terms) or answer.refuses:
        return None
    unbacked = terms_in("\n".join(answer.without_flourishes())) - sources - terms_in(answer.question)
    return round(1 - max(len(unbacked) - _SPARE_TERMS, 0) / len(answer.terms), 2)


def new_passages(new: Answer, accepted: Sequence[Answer]) -> dict[str, list[int]]:
    """By sentence, the runs of words that are new to an answer. Politeness is no passage, nor is the question."""
    known = terms_in(new.question).union(*(terms_in(it.text) for it in accepted))
    said = [(word, it) for it in new.sentences if new.terms & terms_in(it) - known for word in words(it)]
    starts = {" ".join(run): said[at][1] for at, run in enumerate(_phrases([word for word, _ in said], _PASSAGE))}
    runs = grouped((run for run in starts if len(terms_in(run) - known) >= _NEW_TERMS), starts.__getitem__)
    return {sentence: [int(digest(run), 16) for run in own] for sentence, own in runs.items()}
