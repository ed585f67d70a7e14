"""`build`: draft cases from what customers asked, and an account of what was kept and dropped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ragguard.core.ids import derive_id, distinct_ids
from ragguard.core.rows import Case, Document, Message, Utterance, as_dicts, search_text
from ragguard.core.settings import Language
from ragguard.core.wording import counted, one_line, quote, quote_all
from ragguard.report.markup import bar, paragraphs, rest_in_json, table
from ragguard.targets.search import Bm25Search, Retriever
from ragguard.tools.case_files import CaseRow
from ragguard.tools.selection import Decision, Rules, Selector

HEADING = """\
# Made by ragguard build. A draft is skipped. To finish one, give it an expectation (expected, fact,
# or unanswerable: true) and delete its draft line, or let ragguard pin record what the app does.
"""
SWEPT = tuple(Fraction(tenths, 10) for tenths in range(3, 11))
MOST_REPEATS = 3  # shown
MOST_LOOKALIKES = 200  # each deserves a look, unlike a repeat
MOST_TOPICS_SHOWN = 20

Mask = Callable[[str], str]


def draft_cases(
    messages: Sequence[Utterance],
    mask: Mask,
    corpus: Sequence[Document],
    taken: Collection[str],
    language: Language = "english",
) -> list[CaseRow]:
    """A draft for each message, with an id that is not `taken`, proposing the likeliest document of `corpus`."""
    # Everything below starts from the masked text, so not even a digest of a personal detail is written.
    masked = [_masked(message, mask) for message in messages]
    stems = [derive_id(message.text) for message in masked]
    ids = distinct_ids(masked, stems, taken, _circumstances, lambda message: message.text)
    named = zip(ids, masked, strict=True)
    rows = [CaseRow(name, it.text, it.topic, draft=True, history=as_dicts(it.history)) for name, it in named]
    if corpus and rows:
        sought = [search_text(Case("", message.text, history=message.history)) for message in masked]
        retriever = Retriever(Bm25Search(language=language), corpus, sought)
        for row, text in zip(rows, sought, strict=True):
            if found := retriever.search(text, 1):
                row.expected, row.note = found[0].id, f"Does this answer it? {one_line(found[0].text or '', 160)}"
            else:
                row.note = "No document shares a word with it. Is it unanswerable?"
    return rows


def _masked(message: Utterance, mask: Mask) -> Utterance:
    def clean(text: str) -> str:
        return mask(text).replace("\r\n", "\n").strip()

    history = tuple(Message(said.role, clean(said.content)) for said in message.history)
    return Utterance(clean(message.text), message.topic and mask(message.topic), history=history)


def _circumstances(message: Utterance) -> str:
    return "".join([message.topic or "", *(said.content for said in message.history)])


class Counts(Struct, frozen=True):
    threshold: float
    kept: int
    repeat: int
    cross_topic: int
    missing_topics: int


class SetHealth(Struct, frozen=True):
    """How many cases a set would hold, and how many of them say nothing new."""

    cases: int
    repeats: int


class Summary(Struct, kw_only=True, omit_defaults=True):
    """The JSON document of `ragguard build`."""

    tally: Counts
    cleaned: SetHealth
    as_it_came: SetHealth  # the first messages of each topic, with none dropped
    missing_topics: list[str]
    short_topics: dict[str, int]  # topics with some cases, but fewer than were asked for
    sweep: list[Counts] | None = None
    turning_point: float | None = None
    messages: list[Decision]


def summarise(selector: Selector, rules: Rules, *, sweep: bool = False) -> Summary:
    decisions = selector.decide(rules)
    sizes = _topic_sizes(selector, decisions)
    summary = Summary(
        tally=_tally(selector, rules, decisions),
        cleaned=_health(selector.selected(decisions), selector, rules),
        as_it_came=_health(_first_of_each_topic(selector, rules.per_topic), selector, rules),
        missing_topics=[topic for topic, size in sizes.items() if not size],
        short_topics={topic: size for topic, size in sizes.items() if 0 < size < rules.per_topic},
        messages=decisions,
    )
    if sweep:
        # Keeping the look-alikes would hide what the sweep is meant to show.
        tried = [Rules(threshold, rules.per_topic) for threshold in sorted({*SWEPT, rules.threshold})]
        summary.sweep = [
            summary.tally if other == rules else _tally(selector, other, selector.decide(other)) for other in tried
        ]
        summary.turning_point = turning_point(summary.sweep)
    return summary


def turning_point(sweep: Sequence[Counts]) -> float | None:
    """The threshold below which one more step drops at least as many look-alikes as repeats."""
    for higher, lower in pairwise(reversed(sweep)):
        lookalikes = lower.cross_topic - higher.cross_topic
        if lookalikes > 0 and lookalikes >= lower.repeat - higher.repeat:
            return higher.threshold
    return None


def _tally(selector: Selector, rules: Rules, decisions: Sequence[Decision]) -> Counts:
    counts = Counter(decision.status for decision in decisions)
    missing = sum(not size for size in _topic_sizes(selector, decisions).values())
    return Counts(float(rules.threshold), counts["kept"], counts["repeat"], counts["cross_topic"], missing)


def _topic_sizes(selector: Selector, decisions: Sequence[Decision]) -> dict[str, int]:
    """How many cases each topic of the messages would have, in order of first appearance."""
    rows: list[Case | Utterance] = [*selector.existing, *selector.selected(decisions)]
    sizes = Counter(row.topic for row in rows)
    return {message.topic: sizes[message.topic] for message in selector.messages if message.topic is not None}


def _first_of_each_topic(selector: Selector, count: int) -> list[Utterance]:
    taken = Counter(case.topic for case in selector.existing)
    first = []
    for message in selector.messages:
        taken[message.topic] += 1
        if taken[message.topic] <= count:
            first.append(message)
    return first


def _health(messages: Sequence[Utterance], selector: Selector, rules: Rules) -> SetHealth:
    decisions = Selector(messages, selector.existing, selector.embedder).decide(replace(rules, keep_cross_topic=True))
    return SetHealth(len(messages), sum(decision.status == "repeat" for decision in decisions))


def describe_drafts(drafts: Sequence[CaseRow], masked: int, *, proposed: bool) -> str:
    """The rest of what is said of the drafts that `build` wrote."""
    if not drafts:
        return "."
    details = f", with details masked in {masked:,}" if masked else ""
    details += f"; {sum(bool(draft.expected) for draft in drafts):,} propose a document" if proposed else ""
    details += f"; {count:,} with earlier messages" if (count := sum(bool(it.history) for it in drafts)) else ""
    step = "confirm or correct each proposal" if proposed else "give each an expectation"
    return (
        f"{details}.\nNext: {step}, and remove its draft mark.\n"
        "Or name the file under cases in the manifest, and let ragguard pin record what your app does today."
    )


def describe(summary: Summary, selector: Selector, rules: Rules, mask: Mask) -> str:
    lookalikes, repeats = ([it for it in summary.messages if it.status == kind] for kind in ("cross_topic", "repeat"))
    # The lists can be long, so the figures come last, where the terminal stops.
    return paragraphs(
        [
            _dropped(lookalikes, selector, mask, "Cross-topic drops, each above what displaced it", MOST_LOOKALIKES),
            _dropped(repeats, selector, mask, "Repeats, each above what it repeats", MOST_REPEATS),
            _counts(summary, selector),
            _sweep(summary),
            list(_selection(summary, selector, rules, mask)),
        ]
    )


def _counts(summary: Summary, selector: Selector) -> list[str]:
    tally = summary.tally
    way_out = " (--keep-cross-topic keeps them)" if tally.cross_topic else ""
    rows = [
        (f"{tally.kept:,}", "kept", ""),
        (f"{tally.repeat:,}", "repeat", "dropped: like a kept message of the same topic"),
        (f"{tally.cross_topic:,}", "cross-topic", "dropped: like a kept message of another topic" + way_out),
    ]
    rule = f"at threshold {tally.threshold:g}" + (", and by meaning" if selector.embedder else "")
    return [f"{counted(len(summary.messages), 'message')} {rule}", *table(rows, "><<")]


def _dropped(decisions: Sequence[Decision], selector: Selector, mask: Mask, heading: str, most: int) -> list[str]:
    """Each message above what it matched."""
    cases = {case.id: case for case in selector.existing}
    said: list[tuple[str, str | None, str]] = []
    for decision in decisions[:most]:
        for prefix, row in (("", decision.row), ("  ≈ ", decision.duplicate_of)):
            if row:
                said.append((f"{prefix}row {row}", selector.messages[row - 1].topic, selector.messages[row - 1].text))
        if case := cases.get(decision.duplicate_of_case or ""):
            said.append((f"  ≈ case on line {case.line}", case.topic, case.question))
    rows = [(place, one_line(mask(topic or ""), 40), quote(mask(text), 70)) for place, topic, text in said]
    return [heading, *table(rows, "<<<"), *rest_in_json(len(decisions) - most)] if rows else []


def _sweep(summary: Summary) -> list[str]:
    if not summary.sweep:
        return []
    marked = {
        "this run": summary.tally.threshold,
        "first look-alike lost": max((tally.threshold for tally in summary.sweep if tally.cross_topic), default=None),
        "turning point": summary.turning_point,
    }
    rows = [["threshold", "kept", "repeat", "cross-topic", "empty topics", "█ kept ▒ repeat ░ cross-topic", ""]]
    for tally in reversed(summary.sweep):
        counts = tally.kept, tally.repeat, tally.cross_topic
        marks = ", ".join(mark for mark, threshold in marked.items() if threshold == tally.threshold)
        numbers = (f"{count:,}" for count in (*counts, tally.missing_topics))
        rows.append([f"{tally.threshold:g}", *numbers, bar(counts, "█▒░"), marks and f"◀ {marks}"])
    advice = ["  A high threshold leaves repeats in; a low one loses look-alikes that belong to other topics."]
    if summary.turning_point is not None:
        advice.append("  The step below the turning point loses at least one look-alike for each repeat it removes.")
    return ["Sweep", *table(rows, ">>>>><<"), *advice]


def _selection(summary: Summary, selector: Selector, rules: Rules, mask: Mask) -> Iterator[str]:
    topics = {message.topic for message in selector.messages}
    if topics == {None}:
        yield f"Test set: up to {rules.per_topic:,} from the whole log, which has no topics (--per-topic takes more)"
    else:
        yield f"Test set: up to {rules.per_topic:,} of each topic ({counted(len(topics), 'topic')})"
    if selector.existing:
        yield f"  counting the {counted(len(selector.existing), 'case')} already there (--per-topic takes more)"
    sets = ("cleaned", summary.cleaned), ("as it came", summary.as_it_came)
    noun = "new case" if selector.existing else "case"
    yield from table([(name, counted(s.cases, noun), counted(s.repeats, "repeat")) for name, s in sets], "<<<")
    for what, names in (("short", summary.short_topics), ("empty", summary.missing_topics)):
        if names:
            yield f"  {counted(len(names), 'topic')} left {what}: {quote_all(map(mask, names), MOST_TOPICS_SHOWN)}"
