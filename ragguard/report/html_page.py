"""The report as one HTML file that loads nothing else. Only its list of cases needs JavaScript."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ragguard.checks.scoring import RATES
from ragguard.core.report import CaseResult, Edit, GateChange, Report, SampleView, Shift, SuiteReport
from ragguard.core.results import grouped
from ragguard.core.wording import counted, one_line, quote, sentence, sentences
from ragguard.report import case_words, figures, findings
from ragguard.report.case_words import Labelled
from ragguard.report.findings import SECTIONS, Findings, Group
from ragguard.report.html_cases import card_key, case_browser, case_data, link, worst_first
from ragguard.report.markup import Content, Markup, joined, message, opening, tag

OPEN_ITEMS = 10  # of a list; the rest fold away
OPEN_CARDS = 20  # of one section
CASES_IN_A_CARD = 4
OPEN_TOPICS = 6  # about the height of the table beside the chart
MOST_TOPICS = 200

_MARK_TAGS = {"removed": "del", "added": "ins"}
# In the order in which they stack. A hit that breaks another check is not shown as a hit.
_OUTCOMES = {
    "pass": "hit or passed",
    "no_answer": "no answer",
    "fail": "failed a check",
    "wrong": "wrong",
    "error": "error",
}


def render_html(report: Report) -> Iterator[str]:
    found = Findings(report)
    style, script = _asset("report.css"), _asset("report.js")
    # Only these two blocks may run, so even text that slipped past the escaping could do nothing.
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    title = f"{found.heading.page}: {found.headline}"
    head = (
        opening("meta", charset="utf-8"),
        opening("meta", http_equiv="Content-Security-Policy", content=policy),
        opening("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    yield f'<!doctype html>\n<html lang="en">\n{tag("head", head)}\n<body>\n<main>\n'
    yield from (joined(part) + "\n" for part in (_header(found, title), *_overview(found)) if part)
    for name, suite in report.suites.items():
        yield _suite_results(name, suite) + "\n"
    yield f'{case_browser(found)}\n</main>\n<script type="application/json" id="case-data">'
    yield from case_data(found)
    yield f"</script>\n{tag('script', script)}\n</body>\n</html>\n"


def _asset(name: str) -> Markup:
    return Markup(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _header(found: Findings, title: str) -> Markup:
    report = found.report
    about = (
        tag("strong", "ragguard"),
        tag("code", report.manifest),
        report.head and tag("span", "commit ", tag("code", report.head[:7])),
        tag("span", "compared with ", tag("code", other) if (other := found.compared_with) else "the baseline"),
    )
    states = Counter(state for state, _, _ in worst_first(found))
    tiles = (tag("li", _tile(badge, tone, count)) for (badge, tone), count in states.items())
    return tag(
        "header",
        tag("p", about, class_="about"),
        tag("h1", title),
        tag("ul", tiles, class_="tiles") if len(states) > 1 else None,
        (tag("p", message(note), class_="quiet") for note in report.notes),
        found.other_edits and tag("p", f"Other edits to the documents: {found.other_edits}.", class_="quiet"),
        class_=f"card {found.heading.tone}",
    )


def _tile(badge: str, tone: str, count: int) -> Markup:
    plural = {"error": "s", "failure": "s", "fix": "es"}.get(badge.rpartition(" ")[2], "")
    return tag("a", tag("strong", f"{count:,}"), badge + plural * (count != 1), href=link(state=badge), class_=tone)


def _overview(found: Findings) -> Iterator[Content]:
    def cards(title: str, tone: str, groups: Sequence[Group], count: int, meaning: str = "") -> Markup:
        drawn = [_card(found, group, tone) for group in groups]
        more = _folded(counted(len(drawn) - OPEN_CARDS, "more cause"), drawn[OPEN_CARDS:], "rest")
        note = meaning and tag("p", meaning, class_="key")
        return tag("section", _heading(title, count), note, drawn[:OPEN_CARDS], more)

    def sections(tone: str) -> Iterator[Markup]:
        for key, groups in found.sections.items():
            if (section := SECTIONS[key]).tone == tone:
                yield cards(section.title, tone, groups, len(found.cases(key)), section.meaning)

    yield _list(findings.TOLD, "warn", map(_edit, found.told))
    yield _list("Lost or garbled", "bad", map(_edit, found.damage_alone))
    yield from sections("bad")
    yield cards("Suites as a whole", "bad", found.suite_wide, len(found.suite_wide)) if found.suite_wide else None
    yield _list("Changes to the gate", "warn", map(_gate_change, found.gate_changes))
    if step := found.next_step():
        commands = tag("pre", "\n".join(step.commands)) if step.commands else None
        yield tag("section", tag("h2", "What to do"), tag("p", message(step.advice)), commands, class_="next")
    yield from sections("warn")


def _folded(summary: str, content: Content, kind: str | None = None) -> Markup | None:
    return tag("details", tag("summary", summary), content, class_=kind) if content else None


def _heading(text: str, count: int) -> Markup:
    return tag("h2", text, tag("span", f"{count:,}", class_="quiet"))


def _list(title: str, tone: str, contents: Iterable[Content]) -> Markup | None:
    items = [tag("li", content) for content in contents]
    rest = items[OPEN_ITEMS:]
    folded = _folded(f"{len(rest):,} more", rest and tag("ul", rest))
    card = tag("div", tag("ul", items[:OPEN_ITEMS]), folded, class_=f"card finding {tone}")
    return tag("section", _heading(title, len(items)), card) if items else None


def _edit(edit: Edit) -> Iterator[Content]:
    yield tag("code", case_words.page_place(edit), class_="quiet"), _sides(case_words.edit_lines(edit))
    yield edit.accepted_because and tag("p", message(f"Accepted because {quote(edit.accepted_because, 300)}"))
    for page in edit.stale:
        where = tag("code", case_words.page_place(page))
        yield tag("p", where, " ", message(case_words.stale_line(page)), class_="stale")
    for answer in edit.answers:
        yield tag("p", "Asked ", tag("q", answer.question or answer.id), ", the bot follows")
        yield _sides(case_words.side_by_side(answer.before, answer.after))


def _sides(sides: Iterable[Labelled]) -> Markup | None:
    """Texts beside one another, where the screen is wide enough."""
    drawn = []
    for label, pieces in filter(any, sides):
        marked = (tag(_MARK_TAGS[mark], text) if mark else text for text, mark in pieces)
        drawn.append(tag("div", label and tag("h4", label), tag("div", marked, dir="auto"), class_="diff"))
    return tag("div", drawn, class_="sides") if drawn else None


def _gate_change(change: GateChange) -> Content:
    title, subject, values = case_words.gate_change(change)
    return f"{sentence(title)}: ", tag("code", subject), _sides(values)


def _card(found: Findings, group: Group, tone: str) -> Markup:
    """Its badge and its last line both lead to the list of exactly its cases."""
    cause, total, href = group.cause, len(group.cases), link(finding=card_key(group))
    shared, entries = found.listing(group, CASES_IN_A_CARD, CASES_IN_A_CARD)
    heading = (
        group.title and tag("h3", message(group.title)),
        tag("a", counted(total, "case"), href=href, class_=f"badge {tone}") if total else None,
        tag("code", case_words.place(cause.file, cause.line)) if cause else None,
    )
    cases = list(map(_case, entries))
    if total > CASES_IN_A_CARD:
        cases.append(tag("li", tag("a", f"List all {total:,} cases", href=href)))
    return tag(
        "article",
        tag("div", heading, class_="title"),
        _sides([("", case_words.cause_pieces(cause, found.told[:OPEN_ITEMS]))]),
        _sentences(shared),
        cases and tag("ul", cases),
        class_=f"card finding {tone}",
    )


def _case(entry: findings.Entry) -> Markup:
    name = f"{entry.suite}/{entry.case.id}"
    opener = tag("a", one_line(entry.case.question or name, 300), href=link(case=name), dir="auto")
    title = tag("div", opener, tag("code", name), class_="title")
    return tag("li", title, _sentences((entry.context, *entry.problems)), _sides(entry.answers))


def _sentences(lines: Iterable[str], kind: str | None = None) -> Markup | None:
    text = " ".join(sentences(lines))
    return tag("p", message(text), class_=kind) if text else None


def _suite_results(name: str, suite: SuiteReport) -> Markup:
    state = f"not asked, as {suite.skipped}" if suite.skipped else figures.tally(suite)
    heading = tag("h2", name, tag("span", message(f"{figures.target_name(suite)} · {state}"), class_="quiet"))
    chart = _outcome_chart(name, suite.cases)
    notes = [_sentences([note], "note") for note in (*figures.notes(suite), *figures.caveats(suite))]
    card = tag("div", tag("div", _metrics(suite), notes), chart, class_="card figures") if chart or notes else None
    return tag("section", heading, card)


def _metrics(suite: SuiteReport) -> Markup | None:
    rows = [_row(suite, name) for name in figures.metric_names(suite)]
    heads = tag("tr", (tag("th", head, scope="col") for head in ("Metric", "Now", "95% interval", "Change")))
    return tag("table", tag("thead", heads), tag("tbody", rows), class_="metrics") if rows else None


def _row(suite: SuiteReport, name: str) -> Markup:
    value, interval, shift = figures.columns(suite, name)
    tone = {"+": "good", "-": "bad"}.get(shift[:1], "plain") if name in RATES else "plain"
    meaning = tag("small", RATES[name].meaning) if name in RATES and RATES[name].meaning else None
    badges = (
        tag("span", figures.bound_name(it).replace("imum of", ""), class_=f"badge {'plain' if it.held else 'bad'}")
        for it in suite.bounds
        if it.metric == name and not isinstance(it, Shift)
    )
    head = tag("th", figures.METRIC_NAMES.get(name, name), " ", badges, meaning, scope="row")
    cells = tag("td", tag("strong", value)), tag("td", interval, class_="interval"), tag("td", shift, class_=tone)
    return tag("tr", head, cells)


def _outcome_chart(suite: str, cases: Sequence[CaseResult]) -> Markup | None:
    """One pair of bars for the suite and one for each topic, the worst first."""
    if not (cases := [case for case in cases if case.status != "skipped" or case.change]):
        return None
    topics, compared = grouped(cases, lambda case: case.topic or ""), bool(_kinds_before(cases))

    def row(name: Markup, some: Sequence[CaseResult]) -> Markup:
        before = _bar("before", _kinds_before(some)) if compared else None
        now = _bar("now", Counter(map(_kind, some)))
        return tag("div", tag("div", name, class_="topic"), before, now, class_="row")

    def rank(topic: str) -> tuple[int, float, str]:
        some = topics[topic]
        return -sum(case.blocks for case in some), sum(case.status == "pass" for case in some) / len(some), topic

    ranked = sorted(topics, key=rank) if any(topics) else []
    rows = [row(_topic_link(suite, topic), topics[topic]) for topic in ranked[:MOST_TOPICS]]
    if unseen := ranked[MOST_TOPICS:]:
        rows.append(tag("p", f"{counted(len(unseen), 'more topic')} can be chosen in the list below.", class_="quiet"))
    kinds = {*map(_kind, cases), *_kinds_before(cases)}
    legend = (tag("li", name, class_=kind) for kind, name in _OUTCOMES.items() if kind in kinds)
    title = tag("h3", "Outcomes by topic" if ranked else "Outcomes")
    caption = tag("figcaption", title, tag("ul", legend, class_="legend"))
    more = _folded(counted(len(ranked) - OPEN_TOPICS, "more topic"), rows[OPEN_TOPICS:])
    return tag("figure", caption, row(tag("strong", "All cases"), cases), rows[:OPEN_TOPICS], more, class_="chart")


def _kinds_before(cases: Sequence[CaseResult]) -> Counter[str]:
    """A case that was compared, and has no `before`, stands as it did."""
    return Counter(_kind(case.before or case) for case in cases if case.change not in (None, "new"))


def _kind(result: CaseResult | SampleView) -> str:
    if result.status == "fail" and result.outcome in ("no_answer", "wrong"):
        return result.outcome
    return "fail" if result.status == "skipped" else result.status  # compared though skipped: it lost its checks


def _topic_link(suite: str, topic: str) -> Markup:
    if not topic:
        return tag("span", "No topic", class_="quiet")
    return tag("a", one_line(topic, 60), href=link(suite=suite, topic=topic))


def _bar(when: str, counts: Counter[str]) -> Markup:
    labels = {kind: f"{counts[kind]:,} {label}" for kind, label in _OUTCOMES.items() if counts[kind]}
    segments, start = [], 0.0
    for kind, label in labels.items():
        width = counts[kind] / counts.total()
        box = {"x": f"{start:.2%}", "width": f"{width:.2%}", "height": "100%"}
        segments.append(tag("rect", tag("title", label), class_=kind, **box))
        start += width
    picture = tag("svg", segments, role="img", aria_label=f"{when}: {', '.join(labels.values()) or 'no cases'}")
    passed = f"{counts['pass']:,} of {counts.total():,}" if counts else "–"
    return tag("div", tag("span", when), picture, tag("span", passed), class_=f"bar {when}")
