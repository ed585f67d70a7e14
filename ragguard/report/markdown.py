"""The report as Markdown, for a pull-request comment or a job summary.

What decides stands above the first fold, in a space that does not grow. Users' text stays text: it makes no markup,
link, mention, emoji or formula.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ragguard.core.ids import derive_id
from ragguard.core.report import Edit, GateChange, Report, SuiteReport
from ragguard.core.wording import counted, one_line, sentence, sentences
from ragguard.report import case_words, figures, findings
from ragguard.report.case_words import Labelled, Piece
from ragguard.report.findings import SECTIONS, Entry, Findings, Group

OPEN_EDITS = OPEN_GATE_CHANGES = 5
OPEN_GROUPS = 4
OPEN_CASES = 5  # of a group
OPEN_ANSWERS = 4  # pairs of them, shared among the groups
MOST_QUIET_ROWS = 25  # of a folded list that asks nothing of the reviewer
MOST_TOPICS = 10  # the weakest
_MOST_UNDER_AN_EDIT = 3
_SMALLEST_ROW_BYTES = 30

_TAGS = {"": "{}", "removed": "<del>{}</del>", "added": "<b>{}</b>"}

_MARKUP = re.compile(r"[\\`*<>|~&]|(?<![^\W_])_|_(?![^\W_])|\[(?!\w[\w-]*\](?![(\[:]))")
_OPENS_A_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=]|\[[xX]\]))")
# What a forge makes live even when it is escaped: mentions, references, emoji, formulas, hosts, commits and tickets.
_LIVE = re.compile(
    r"[@#]|\$(?!\d)|[^(“\"]\$|:[^\s\d*]|:\w+:|\[\[|\w\.[^\W\d]|www\.|(?=\w*\d)[0-9a-f]{7}|[A-Z]-\d", re.I
)


def render_markdown(report: Report, limit: int = sys.maxsize) -> str:
    """Rows are left out until it fits the `limit`, in UTF-8 bytes. Totals always stay."""
    found = Findings(report)
    title = f"{found.heading.comment}: {text(found.headline)}"
    news = found.told or found.gate_changes or found.sections.keys() - {*findings.NO_NEWS, "quarantined"}
    if report.passed and not (news or "failing" in found.sections):
        notes = list(_notes(report, MOST_QUIET_ROWS))
        line = " · ".join(filter(None, (title, _tally(report), text(found.other_edits))))
        body = f"#### {line}\n" + (f"\n{_folded(counted(len(notes), 'note'), notes)}\n" if notes else "")
        return body if len(body.encode()) <= limit else f"#### {title}\n"
    rows = limit // _SMALLEST_ROW_BYTES
    while rows:
        body = "\n\n".join([f"## {title}", *filter(None, _Comment(found, rows).blocks())]) + "\n"
        if (size := len(body.encode())) <= limit:
            return body
        listed = min(rows, body.count("\n"))
        rows = min(listed * 19 // 20, max(listed // 2, listed * limit // size))
    return f"## {title}\n"


class _Comment:
    def __init__(self, found: Findings, rows: int) -> None:
        self.found, self.rows = found, rows  # `rows` is the most of any one list
        self.quiet_rows = min(rows, MOST_QUIET_ROWS)
        self.open_edits = found.told[: min(rows, OPEN_EDITS)]
        self.folds: list[str] = []

    def blocks(self) -> Iterator[str]:
        found = self.found
        if found.told:
            yield f"### {findings.TOLD}"
            yield from self._list(map(_edit, found.told), len(found.told), OPEN_EDITS, "edit")
        groups = found.groups(*findings.BLOCKING) + [it._replace(cases=found.unlisted(it)) for it in found.suite_wide]
        if groups or found.damage:
            yield "### What broke"
            yield from self._list(map(_edit, found.damage_alone), len(found.damage_alone), OPEN_EDITS, "damaged page")
            yield from self._groups(groups, "More of what broke")
        if accepted := found.groups("accepted"):
            yield "### Accepted, with a reason"
            yield from self._groups(accepted, "More accepted regressions")
        if changes := found.gate_changes:
            yield "### Changes to the gate"
            yield from self._list(map(_gate_change, changes), len(changes), OPEN_GATE_CHANGES, "change", self.rows)
        if step := found.next_step():
            yield "### What to do"
            yield text(step.advice)
            yield code_block("sh", step.commands) if step.commands else ""
        yield from self.folds
        yield self._details()

    def _list(self, items: Iterator[str], total: int, shown: int, noun: str, most: int = 0) -> Iterator[str]:
        """The first few items. The next go in a fold."""
        first, folded = list(islice(items, min(shown, self.rows))), list(islice(items, most or self.quiet_rows))
        more = counted(total - len(first), f"more {noun}")
        yield "\n".join([*first, f"- …and {more}, below"] if folded else first)
        self.folds.append(_folded(more, ["\n".join(folded), _more(total - len(first) - len(folded), noun)]))

    def _groups(self, groups: Sequence[Group], title: str) -> Iterator[str]:
        """The first cases of the first groups. All others go in a fold."""
        open_groups, folded = min(len(groups), OPEN_GROUPS), []
        shares = _shares([max(1, len(group.cases)) for group in groups], self.rows)
        unlisted = sum(len(group.cases) for group in groups)
        for at, (group, share) in enumerate(zip(groups, shares, strict=False)):
            is_open = at < open_groups
            shared, cases = self.found.listing(group, share, min(2, OPEN_ANSWERS // open_groups) if is_open else 0)
            head, seen = self._head(group, shared), 0
            if is_open:
                seen = len(cases) if len(cases) <= OPEN_CASES + 2 else OPEN_CASES
                yield from (head, *self._cases(cases[:seen]), _more(len(group.cases) - seen, "question", "below"))
            if cases[seen:] or not is_open:
                folded += [head, *self._cases(cases[seen:])]
            unlisted -= len(cases)
        yield _more(len(groups) - open_groups, "cause", "below")
        self.folds.append(_folded(title, [*folded, _more(unlisted, "case")]))

    def _head(self, group: Group, shared: Sequence[str]) -> str:
        cause, section = group.cause, SECTIONS[group.section].title if group.section in ("new", "unrecorded") else ""
        title = ": ".join(filter(None, (section, group.title)))
        where = case_words.place(cause.file, cause.line) if cause else ""
        count = counted(len(group.cases), "question") if len(group.cases) > 1 else ""
        head = " · ".join(filter(None, (title and f"<b>{text(title, 500)}</b>", where and code(where), count)))
        changed = _marked(case_words.cause_pieces(cause, self.open_edits)[:24])
        return "<br>".join(filter(None, (head, changed, _sentences(shared))))

    def _cases(self, entries: Iterable[Entry]) -> Iterator[str]:
        """Those that come with two answers show them side by side. The others make a list."""
        items = []
        for entry in entries:
            lines = "<br>".join(filter(None, (self._question(entry), _sentences(entry.problems))))
            if len(sides := entry.answers) > 1:
                yield from (lines, _table([label for label, _ in sides], [[_marked(it, cell=True) for _, it in sides]]))
            else:
                items.append(f"- {lines}" + (f"<br>{_labelled(sides)}" if sides else ""))
        yield "\n".join(items)

    def _question(self, entry: Entry) -> str:
        case, name = entry.case, f"{entry.suite}/{entry.case.id}"
        if not case.question:
            return code(name)
        names = [name] if case.id != derive_id(case.question) else [entry.suite] * (len(self.found.report.suites) > 1)
        about = (text(entry.context), *map(code, names), case_words.samples(case) if case.flaky else "")
        return " · ".join(filter(None, (f"<i>{text(case.question, 200)}</i>", *about)))

    def _details(self) -> str:
        found, report = self.found, self.found.report
        quiet = [key for key in found.sections if key not in (*findings.BLOCKING, "accepted")]
        blocks, notes = [], list(_notes(report, self.rows))
        for key in quiet:
            cases = found.cases(key)
            _, entries = found.listing(Group("", cases), self.quiet_rows, 0)
            blocks += [f"<b>{SECTIONS[key].title} ({len(cases):,})</b> {SECTIONS[key].meaning}".rstrip()]
            blocks += [*self._cases(entries), _more(len(cases) - len(entries), "case")]
        for name, suite in islice(report.suites.items(), self.rows):
            blocks += _suite(name, suite, self.rows)
        other = found.compared_with
        blocks += [found.other_edits and f"Other edits to the documents: {text(found.other_edits)}."]
        blocks += [f"<sub>Compared with {code(other) if other else 'the baseline'} · {code(report.manifest)}</sub>"]
        summary = filter(None, (_tally(report), counted(len(notes), "note") if notes else ""))
        return _folded(": ".join(filter(None, ("Details", ", ".join(summary)))), [*notes, *blocks])


def _tally(report: Report) -> str:
    asked = [suite for suite in report.suites.values() if suite.cases and not suite.skipped]
    return figures.tally(*asked) if asked else ""


def _shares(sizes: Sequence[int], rows: int) -> list[int]:
    """Divide `rows` among the first groups, of these sizes, so that each gets one before any gets two."""
    shares = list(sizes[:rows])
    for taken, at in enumerate(sorted(range(len(shares)), key=shares.__getitem__)):
        shares[at] = min(shares[at], rows // (len(shares) - taken))
        rows -= shares[at]
    return shares


def _edit(edit: Edit) -> str:
    parts = [_labelled(case_words.edit_lines(edit), bold=edit.blocks), code(case_words.page_place(edit))]
    parts += [f"accepted because “{text(edit.accepted_because, 300)}”"] if edit.accepted_because else []
    lines = ["- " + " · ".join(parts)]
    for page in edit.stale[:_MOST_UNDER_AN_EDIT]:
        lines.append(f"  - ⚠️ {code(case_words.page_place(page))} {text(case_words.stale_line(page))}")
    for it in edit.answers[:_MOST_UNDER_AN_EDIT]:
        sides = _labelled(case_words.in_one_line(case_words.side_by_side(it.before, it.after)))
        lines.append(f"  - 💬 Asked “{text(it.question or it.id, 200)}”, the bot follows" + (sides and f":<br>{sides}"))
    for noun, some in (("more stale text", edit.stale), ("more answer", edit.answers)):
        if len(some) > _MOST_UNDER_AN_EDIT:
            lines.append(f"  - …and {counted(len(some) - _MOST_UNDER_AN_EDIT, noun)}")
    return "\n".join(lines)


def _gate_change(change: GateChange) -> str:
    title, subject, values = case_words.gate_change(change)
    return f"- {sentence(title)}: {code(subject)}{'<br>' if values[1:] else ' '}{_labelled(values)}".rstrip()


def _notes(report: Report, most: int) -> Iterator[str]:
    of_suites = (f"{code(name)}: {text(it)}" for name, suite in report.suites.items() for it in figures.notes(suite))
    return islice((*(f"Note: {text(note)}" for note in report.notes), *of_suites), most)


def _suite(name: str, suite: SuiteReport, rows: int) -> Iterator[str]:
    state = f"not asked, as {suite.skipped}" if suite.skipped else figures.tally(suite)
    caveats = "".join(f" {caveat}" for caveat in figures.caveats(suite))
    yield f"<b>{text(name)}</b> {text(f'({figures.target_name(suite)}): {state}.{caveats}')}"
    names = figures.metric_names(suite)
    values = [(text(words), *figures.columns(suite, key)) for key, words in names.items()]
    yield _table(("Figure", "Now", "95% interval", "Change"), values) if values else ""
    columns = ["cases", *(metric for metric in figures.BY_TOPIC if metric in names)]
    topics = sorted(suite.topics.items(), key=lambda topic: topic[1].get("pass_rate", 1))[: min(rows, MOST_TOPICS)]
    cells = [
        [text(topic, cell=True), *(figures.metric_value(key, found[key]) if key in found else "" for key in columns)]
        for topic, found in topics
    ]
    yield _table(["Topic", *(figures.METRIC_NAMES.get(key, key) for key in columns)], cells) if cells else ""
    yield _more(len(suite.topics) - len(cells), "topic")


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heads, [":--"] * len(heads), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _folded(summary: str, blocks: Sequence[str]) -> str:
    body = "\n\n".join(filter(None, blocks))
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def _more(count: int, noun: str, where: str = "which the JSON and HTML reports list") -> str:
    return f"…and {counted(count, f'more {noun}')}, {where}." if count > 0 else ""


def _sentences(lines: Iterable[str]) -> str:
    return " ".join(text(line, 500) for line in sentences(lines))


def _labelled(lines: Iterable[Labelled], *, bold: bool = False) -> str:
    tag = "b" if bold else "i"
    drawn = (
        (f"<{tag}>{label}{':' * bool(pieces)}</{tag}> " if label else "") + _marked(pieces) for label, pieces in lines
    )
    return "<br>".join(map(str.rstrip, drawn))


def _marked(pieces: Iterable[Piece], *, cell: bool = False) -> str:
    spaced = (
        " " * piece.startswith(" ") + _TAGS[mark].format(text(piece, cell=cell)) + " " * piece[1:].endswith(" ")
        for piece, mark in pieces
    )
    # Two code spans that touched would run their backticks together.
    return "".join(part + "\u200b" * part.endswith("`") for part in spaced)


def text(words: str, limit: int = 1200, *, cell: bool = False) -> str:
    """Any text or message on one line. Its markup is escaped, and a word that a forge would link is set as code."""
    line = " ".join(_inert_word(word, cell) for word in one_line(words, limit).split(" "))
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", line)


def _inert_word(word: str, cell: bool) -> str:
    if not _LIVE.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    core = word.lstrip("(“").rstrip(".,;:?)”")
    lead, _, trail = word.partition(core or word)
    return f"{lead}{code(core or word, len(word), cell=cell)}{trail}"


def code(words: str, limit: int = 200, *, cell: bool = False) -> str:
    """A code span. In a table's `cell`, a pipe would end the cell even there."""
    line = one_line(words, limit).replace("##[", "##\u200b[") or " "
    fence = "`" * (_longest_backticks(line) + 1)
    pad = " " if len(fence) > 1 or line.endswith("\\") else ""
    span = f"{fence}{pad}{line}{pad}{fence}"
    return span.replace("|", "\\|") if cell else span


def code_block(language: str, lines: Iterable[str]) -> str:
    body = "\n".join(one_line(line, 2000) for line in lines)
    fence = "`" * max(3, _longest_backticks(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def _longest_backticks(words: str) -> int:
    return max(map(len, re.findall("`+", words)), default=0)
