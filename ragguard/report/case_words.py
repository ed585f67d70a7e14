"""One case, edit or change to the gate in words, with the old text beside the new and the difference marked.

Every string returned here is a message, as in `core.wording`. Pieces hold nothing but users' text.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise

from ragguard.core.drift import OUTDATED
from ragguard.core.report import CaseResult, Edit, GateChange, SampleView, StalePage
from ragguard.core.results import KEPT_ANSWER_LENGTH, Cause, Reason
from ragguard.core.rows import describe_expectations, describe_history, describe_vars
from ragguard.core.rules import NON_ANSWERS, rule_named
from ragguard.core.wording import counted, one_line, quote, quote_all
from ragguard.core.words import Span, contains, fold, lowered_in_place

Piece = tuple[str, str]  # a stretch of text, and the names of its marks: none for plain text
Labelled = tuple[str, list[Piece]]

EXCERPT_LENGTH = 240
ANSWER_LENGTH = 150  # of which two fit side by side on a phone
MOST_MARKS = 50  # for one phrase in one text

# A reply that breaks one of these breaks the rules of comparison as well.
_ROOT_RULES = (*NON_ANSWERS, "wrong-language", "no-answer", "off-topic")
_CONSEQUENCES = ("off-topic", "changed-claim", "should-not-answer", "no-citation")
# The messages of these only quote the answers, which say it better when they stand side by side.
QUOTING_RULES = ("error-message", "cut-off", "wrong-language", "no-answer", "should-not-answer", "off-topic")
_PAGES = (".md", ".mdx", ".markdown", ".rst", ".txt", ".html", ".htm")
_MOST_DOCUMENTS = 3
_MOST_REASONS = 10
_SHORT_VALUES = 80  # characters, of an old and a new value that fit on one line
_CUT_BEFORE, _CUT_AFTER = ("… ", ""), (" …", "")
_DIFF_NOTATION = {"": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_FIXES = {
    "edited": "if the edit is a mistake, undo it",
    "deleted": "restore the document",
    "outranked": "make search find the right document again",
    "retrieval": "find out what changed in the app's search or its index",
    "min-score": "lower min_score, or make the document match better",
    "setting": "put the setting back",
}
_GATE_CHANGES = {  # any other kind says it well enough
    "setting": "setting changed",
    "verdicts": "judge's verdicts",
    "removed": "case removed",
    "drafted": "made a draft",
    "new-failing": "new and failing",
    "expectation": "expectation edited",
    "question": "question edited",
}


def reasons(case: CaseResult) -> list[Reason]:
    """What the case gets wrong, the most telling first, less what only follows from another reason."""
    # A labelled trace that passes has reasons too, but they are what it should have found.
    found = [reason for reason in case.reasons if case.status != "pass" or reason.rule == "lost-check"]
    found.sort(key=lambda it: _ROOT_RULES.index(it.rule) if it.rule in _ROOT_RULES else len(_ROOT_RULES))
    unsaid = {reason.subject for reason in found if reason.rule == "fact-not-in-answer"}
    implied = {*_CONSEQUENCES} if found and found[0].rule in _ROOT_RULES else set()
    kept = (it for it in found if it is found[0] or it.rule not in implied)
    return [it for it in kept if it.rule != "missing-fact" or it.subject not in unsaid]


def problems(case: CaseResult, most: int = 3, titled: Collection[str] = ()) -> list[str]:
    """The first reasons, and any that was given for living with them. A rule that is `titled` is only named."""
    found = reasons(case)
    if not (case.before and case.before.answer):  # with no pair of answers to show, the message is all there is
        titled = ()
    if "changed-claim" in titled and any(reason.rule == "fact-not-in-answer" for reason in found):
        found = [reason for reason in found if reason.rule != "changed-claim"]
    said = list(dict.fromkeys(rule_named(it.rule).title.lower() if it.rule in titled else it.message for it in found))
    lines = said[:most]
    if lines and len(said) > most:
        lines[-1] += f", and {counted(len(said) - most, 'more reason')}"
    lines += [case.slipped] if case.slipped else []
    lines += [f"accepted because {quote(case.accepted_because, 300)}"] if case.accepted_because else []
    return lines + ([f"quarantined because {quote(case.quarantine, 300)}"] if case.quarantine else [])


def fix(case: CaseResult) -> str:
    """How to mend a case: by its cause where that is known, and else by the first rule that it breaks."""
    if any(reason.rule == OUTDATED for reason in case.reasons):  # an edit brought it to light, and is not at fault
        return rule_named(OUTDATED).remedy
    if case.cause and case.cause.kind in _FIXES:
        return _FIXES[case.cause.kind]
    if not (found := reasons(case)):
        return "undo what broke it"
    if found[0].rule in ("changed-claim", "off-topic") and has_same_sources(case):
        return "check what changed in the prompt, the model or those documents"
    return found[0].remedy or rule_named(found[0].rule).remedy


def is_no_answer(case: CaseResult) -> bool:
    return any(reason.rule in NON_ANSWERS for reason in case.reasons)


def has_same_sources(case: CaseResult) -> bool:
    """Whether search can be ruled out as the reason for a wrong answer."""
    earlier = case.before.retrieved if case.before and case.cause and not is_no_answer(case) else None
    return bool(earlier) and set(earlier or ()) == set(case.retrieved or ())


def samples(case: CaseResult) -> str:
    """Such as: passed 8 of 8 before, 0 of 9 now."""
    before, now = case.samples_before, case.samples
    if now is None or case.status == "error":
        return "its repeats disagree" if case.flaky else ""
    earlier = f"{before.passed} of {before.asked} before, " if before else ""
    return f"passed {earlier}{now.passed} of {now.asked}{' now' if before else ''}"


def sample_kinds(case: CaseResult) -> list[tuple[SampleView, int]]:
    """One sample of each kind, with how many there were, commonest first."""
    keys = [(attempt.status, attempt.answer, attempt.faults) for attempt in case.attempts]
    return [(case.attempts[keys.index(key)], count) for key, count in Counter(keys).most_common()]


def why(case: CaseResult, most: int = 3) -> list[str]:
    return [*problems(case, most), *filter(None, [samples(case)])]


def expected(case: CaseResult) -> str:
    return "(redacted)" if case.question is None else describe_expectations(case.expect, case.label)


def before(case: CaseResult) -> str:
    """How the case did at the base or in the baseline, and on which documents."""
    old = case.before
    if old is None:
        return ""
    same = bool(old.retrieved) and old.retrieved == case.retrieved
    words = ", ".join(filter(None, (_result(old), "from the same documents" if same else _documents(old, case))))
    return words + (f" (as {quote(old.renamed_from)})" if old.renamed_from else "")


def now(case: CaseResult) -> str:
    return ", ".join(filter(None, (_result(case), _documents(case, case.before))))


def _result(side: CaseResult | SampleView) -> str:
    if side.outcome == "no_answer":
        return "gave no answer"
    return {"pass": "passed", "fail": "failed", "skipped": "not checked"}.get(side.status, side.status)


def _documents(side: CaseResult | SampleView, other: CaseResult | SampleView | None) -> str:
    """Where there is no room for all, those that the other side lacks are named."""
    names: Sequence[str] | None = side.retrieved
    if names is None:
        return f"from {quote(side.document)}" if isinstance(side, SampleView) and side.document else ""
    if other and len(names) > _MOST_DOCUMENTS:
        names = sorted(names, key=set(other.retrieved or ()).__contains__)
    return f"retrieved {quote_all(names, _MOST_DOCUMENTS) or 'nothing'}"


def retrieval(case: CaseResult) -> str:
    """What came back, where the reasons and the cause leave that open."""
    old = case.before
    if case.retrieved is None or case.status != "fail" or case.answer or (case.cause and case.cause.file):
        return ""
    earlier = _documents(old, case) if old and old.retrieved != case.retrieved else ""
    if not (case.retrieved or earlier):
        return ""
    return _documents(case, old) + (f"; before, {earlier}" if earlier else "")


def context(case: CaseResult, twins: Sequence[CaseResult] = ()) -> str:
    """What the question was asked after, and with. Among `twins`, which ask the same, only what tells them apart."""
    others = [twin for twin in twins if twin is not case]
    said = [it for it in case.history if any(it not in twin.history for twin in others)]
    said = said or [it for it in case.history if it.role == "user"][-1:]
    rivals = [it.content for twin in others[:MOST_MARKS] for it in twin.history]
    values = case.vars or {}
    own = {key: it for key, it in values.items() if any((twin.vars or {}).get(key) != it for twin in others)}
    parts = {
        "after": ", ".join(quote(_from_difference(it.content, rivals), 90) for it in said[-2:]),
        "with": describe_vars(own or values),
    }
    return ", ".join(f"{word} {text}" for word, text in parts.items() if text)


def _from_difference(text: str, rivals: Sequence[str]) -> str:
    shared = max((len(posixpath.commonprefix([text, it])) for it in rivals if it != text), default=0)
    return text if shared < 60 else "…" + text[text.find(" ", shared - 30, shared) + 1 or shared - 30 :]


def answers(case: CaseResult, room: int = ANSWER_LENGTH) -> list[Labelled]:
    """The earlier answer, if it was another, and today's."""
    old = case.before.answer if case.before else None
    return side_by_side(old or "", case.answer or "", [it.subject for it in reasons(case) if it.subject], room)


def side_by_side(old: str, new: str, about: Sequence[str] = (), room: int = ANSWER_LENGTH) -> list[Labelled]:
    """Each text cut down to `room`, round its changed figures, names and negations, or else round what is `about`."""
    from ragguard.text.compare import compare  # which a green run is spared loading
    from ragguard.text.refusals import is_question, is_small_talk

    old, new = (one_line(re.sub(r"\*\*|`", "", text), KEPT_ANSWER_LENGTH) for text in (old, new))
    old = "" if old == new else old
    pairs = compare(old, new) if old and new else []
    pairs = [it for it in pairs if it.changes and (is_question(it.old) or not is_small_talk(it.old))]
    # A figure or a name that was only dropped or added may be no more than another wording.
    changes = [(pair, it) for pair in pairs for it in pair.changes if (it.old and it.new) or it.kind == "negation"]
    was, is_now = [(pair.old, it.old_span) for pair, it in changes], [(pair.new, it.new_span) for pair, it in changes]
    sides = (("Before", old, "removed", was), ("Now", new, "added", is_now))
    return [(label, _side(text, mark, changed, about, room)) for label, text, mark, changed in sides if text]


def _side(text: str, mark: str, changed: Sequence[tuple[str, Span]], about: Sequence[str], room: int) -> list[Piece]:
    spans: list[Span] = []
    sentences: list[Span] = []
    for sentence, (start, end) in changed:
        if (at := text.find(sentence)) >= 0:
            spans += [(at + start, at + end)] if start < end else []
            sentences.append((at, at + len(sentence)))
        else:  # it has lost its markup
            spans += islice(phrase_spans(text, [sentence[start:end]]), 1)
    start, end = 0, len(text)
    if sentences and len(sentences) == len(changed) and room <= ANSWER_LENGTH < len(text) * 2:
        start, end = min(sentences)[0], max(sentences)[1]
    focus = min(spans or sentences or phrase_spans(text, about), default=(0, 0))
    if end - start > room and focus[1] - start > room * 5 // 6:
        first = max(start, min(focus[0] - room // 3, end - room))
        start = first if first == start else text.find(" ", first, focus[0]) + 1 or first
    if end > start + room:
        end = max(text.rfind(" ", start, start + room), start + room * 5 // 6)
    kept = pieces(text[start:end].rstrip(), **{mark: [(left - start, right - start) for left, right in spans]})
    return [*[_CUT_BEFORE] * bool(start), *kept, *[_CUT_AFTER] * (end < len(text))]


def in_one_line(sides: list[Labelled]) -> list[Labelled]:
    """Two texts that differ only where they are marked, as one with the old words struck out. Others stay two."""
    if len(sides) < 2:
        return sides
    old, new = ([piece for piece in side if piece not in (_CUT_BEFORE, _CUT_AFTER)] for _, side in sides)
    unmarked = [[None if mark else text for text, mark in side] for side in (old, new)]
    if unmarked[0] != unmarked[1] or None not in unmarked[0]:
        return sides
    struck = (piece for piece in old if piece[1])
    joined = ([next(struck), (" ", ""), piece] if piece[1] else [piece] for piece in sides[1][1])
    return [("", [piece for some in joined for piece in some])]


def edit_lines(edit: Edit) -> list[Labelled]:
    if edit.kind == "changed" and edit.before and edit.after:
        return in_one_line(side_by_side(edit.before, edit.after, room=EXCERPT_LENGTH))
    label = {"changed": "Changed", "removed": "No longer said", "lost": "Content lost", "garbled": "Garbled"}[edit.kind]
    main = edit.after if edit.kind == "garbled" else edit.before
    rest = [("All that is left", edit.after)] if edit.kind == "lost" and edit.after else []
    return [(name, pieces(one_line(text, EXCERPT_LENGTH))) for name, text in ((label, main), *rest)]


def page_place(page: Edit | StalePage) -> str:
    """Its file and line, and in a file of rows, the row's name. All of it is the user's text."""
    named = page.file.lower().endswith(_PAGES) or posixpath.basename(page.document).lower() in page.file.lower()
    named = named or (isinstance(page, StalePage) and bool(page.question))
    return place(page.file, page.line) + ("" if named else f" ({page.document})")


def stale_line(page: StalePage) -> str:
    asked = f"asks {quote(page.question)}, and the bot " if page.question else ""
    return f"{asked}still says {quote(page.text, EXCERPT_LENGTH) if page.text else 'what was said before'}"


def cause_pieces(cause: Cause | None, shown: Iterable[Edit] = ()) -> list[Piece]:
    """The words that it changed, unless one of the edits that are `shown` has them all."""
    if not cause:
        return []
    changed = [part for part in cause.diff if part.kind != "same"]
    for edit in (edit for edit in shown if edit.file == cause.file):
        if all(part.text.strip("….") in (edit.before if part.kind == "removed" else edit.after) for part in changed):
            return []
    marked: list[Piece] = [(part.text, "" if part.kind == "same" else part.kind) for part in cause.diff]
    return [piece for part in marked for piece in (part, (" ", ""))][:-1]


def gate_change(change: GateChange) -> tuple[str, str, list[Labelled]]:
    """Its title, its subject, which is all the user's text, and its values: on one line, unless they are long."""
    title, is_setting = _GATE_CHANGES.get(change.kind, change.kind), change.kind in ("setting", "verdicts")
    subject = f"{change.suite}{': ' if is_setting else '/'}{change.subject}" if change.suite else change.subject
    old, new = change.old or "", change.new or ""
    if old and new and old != new and len(old + new) > _SHORT_VALUES:
        return title, subject, side_by_side(old, new, room=1200)
    values = f"{old or 'unset'} → {new or 'unset'}" if is_setting or (old and new) else old or new
    return title, subject, [("", [(values, "")])]


def notation(piece: Piece) -> str:
    """As git diff --word-diff writes it. The text is safe to print."""
    text, mark = piece
    lead, trail = (" " * end.isspace() for end in (text[:1], text[1:][-1:]))
    return _DIFF_NOTATION[mark].format(lead + one_line(text, KEPT_ANSWER_LENGTH) + trail)


def plain(text: Iterable[Piece]) -> str:
    return "".join(map(notation, text))


def plain_lines(lines: Iterable[Labelled]) -> list[str]:
    return [": ".join(filter(None, (label, plain(text)))) for label, text in lines]


def case_lines(case: CaseResult) -> list[str]:
    """The question, what is wrong with its result, and why, for the tools that show cases one by one."""
    parts = [
        ("Follows", describe_history(case.history)),
        ("With", describe_vars(case.vars)),
        ("Question", case.question and quote(case.question, 300)),
        *(("Why", line) for line in why(case, _MOST_REASONS)),
        ("Expected", case.expect and expected(case)),
        ("Before", before(case)),
        ("Now", now(case)),
        *((f"Answer {label.lower()}", plain(text)) for label, text in answers(case)),
        ("Cause", case.cause and located(case.cause)),
        ("Edit", plain(cause_pieces(case.cause))),
        *(("To fix", reason.remedy) for reason in reasons(case)[:1]),
    ]
    return [f"{label}: {text}" for label, text in parts if text]


def edit_details(edit: Edit) -> list[str]:
    """The same for an edit."""
    lines = plain_lines(edit_lines(edit))
    lines += [f"Accepted because {quote(edit.accepted_because, 300)}"] if edit.accepted_because else []
    lines += [f"{one_line(page_place(page))} {stale_line(page)}" for page in edit.stale[:_MOST_REASONS]]
    for it in edit.answers[:_MOST_REASONS]:
        lines.append(f"The answer to {quote(it.question or it.id)} follows")
        lines += plain_lines(side_by_side(it.before, it.after))
    return lines


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


def located(cause: Cause) -> str:
    where = place(cause.file, cause.line)
    return f"{cause.message} ({where})" if where else cause.message


def in_repository(manifest: str, file: str | None) -> str | None:
    """The path from the repository's root of a file named relative to the manifest, unless it lies outside."""
    if not file:
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(manifest), file))
    return None if path.partition("/")[0] in ("", "..") else path


def pieces(text: str, **marks: Iterable[Span]) -> list[Piece]:
    """`text` cut wherever a mark begins or ends. Marks may overlap, and may reach past either end."""
    spans = [(start, end, name) for name, found in marks.items() for start, end in found]
    cuts = sorted({0, len(text), *(cut for start, end, _ in spans for cut in (start, end) if 0 < cut < len(text))})
    return [
        (text[left:right], " ".join(dict.fromkeys(name for start, end, name in spans if start <= left < end)))
        for left, right in pairwise(cuts)
    ]


def phrase_spans(text: str, phrases: Iterable[str]) -> Iterator[Span]:
    """Where each phrase stands as whole words and whole numbers, in any case."""
    lowered = lowered_in_place(text).replace("’", "'")
    for phrase in filter(None, phrases):
        sought, end = lowered_in_place(phrase).replace("’", "'"), 0
        for _ in range(MOST_MARKS):
            if (start := lowered.find(sought, end)) < 0:
                break
            end = start + len(phrase)
            if contains(fold(text[max(0, start - 2) : end + 3]), fold(phrase)):
                yield start, end
