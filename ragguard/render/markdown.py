"""The report as Markdown, for a pull-request comment or a job summary."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ragguard.core.report import Report, SuiteReport
from ragguard.core.results import CaseResult, Cause
from ragguard.core.wording import counted
from ragguard.render import figures, findings
from ragguard.render.inert_markdown import code, code_block, message

OPEN_ROWS = 8  # of a table; the rest fold away
MOST_QUIET_ROWS = 50  # of a section that asks nothing of the reviewer
_SMALLEST_ROW_BYTES = 40

_VERDICTS = {"pass": "✅ ragguard passed", "fail": "❌ ragguard failed", "error": "⚠️ ragguard could not finish"}
_QUIET_SECTIONS = ("better", "failing", "known")


def render_markdown(report: Report, limit: int | None = None) -> str:
    """With a `limit` in UTF-8 bytes, whole rows are left out until it fits. Totals always stay."""
    found = findings.sections(report)
    title = f"## {_VERDICTS[report.verdict]}: {findings.headline(report, found)}"

    def page(rows: int) -> str:
        return "\n\n".join([title, *filter(None, _blocks(report, found, rows))]) + "\n"

    rows = max(
        [len(report.gate_changes), len(report.suites), 1000, *(len(section.cases) for section in found.values())]
    )
    if limit is None:
        return page(rows)
    rows = min(rows, limit // _SMALLEST_ROW_BYTES)
    while rows:
        if (size := len((text := page(rows)).encode())) <= limit:
            return text
        rows = min(rows * 9 // 10, max(rows // 2, rows * limit // size))
    return f"{title}\n"


def _blocks(report: Report, found: dict[str, findings.Section], rows: int) -> Iterator[str]:
    compared = f"Compared with {code(report.base[:7])}" if report.base else "Compared with the baseline"
    scored = list(report.suites.items())[:rows]
    yield f"{compared} · {code(report.manifest)}"
    yield from _gate_changes(report, rows)
    floors = [(name, floor) for name, suite in report.suites.items() for floor in suite.floors if not floor.held]
    yield "\n".join(f"- ❌ {code(name)}: {message(figures.missed_floor(floor))}" for name, floor in floors[:rows])
    for key in (key for key in findings.BLOCKING_SECTIONS if key in found):
        # The headline has just said it, unless something stands between the two.
        yield from _section(
            found[key], rows, titled=key != "regressed" or bool(report.gate_changes or floors or "error" in found)
        )
    for advice, command in findings.next_steps(report, found):
        yield f"{advice}, and commit the baseline:\n\n{code_block('sh', [command])}"
    for key in (key for key in found if key not in findings.BLOCKING_SECTIONS):
        yield from _quiet_section(found[key], rows) if key in _QUIET_SECTIONS else _section(found[key], rows)
    yield "### Results"
    yield "\n".join(_suite_line(name, suite) for name, suite in scored)
    yield _left_out(len(report.suites) - len(scored), "suite")
    yield _folded("All figures", [block for name, suite in scored for block in _figures(name, suite, rows)])
    yield from (f"Note: {message(note)}" for note in report.notes[:rows])


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))


def _long_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    shown = len(rows) if len(rows) <= OPEN_ROWS + 2 else OPEN_ROWS
    yield _table(heads, rows[:shown])
    yield _folded(f"{len(rows) - shown:,} more", [_table(heads, rows[shown:])] if rows[shown:] else [])


def _folded(summary: str, blocks: Sequence[str]) -> str:
    body = "\n\n".join(filter(None, blocks))
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def _left_out(count: int, noun: str) -> str:
    return f"…and {counted(count, f'more {noun}')}, which the JSON and HTML reports list." if count else ""


def _gate_changes(report: Report, rows: int) -> Iterator[str]:
    changes = findings.ordered_gate_changes(report)
    if not changes:
        return
    yield f"### Changes to the gate ({len(changes):,})"
    cells = [
        (
            findings.GATE_CHANGE_TITLES[change.kind],
            code(findings.gate_change_subject(change), cell=True),
            *(
                message(value or ("unset" if change.kind == "setting" else ""), 600, cell=True)
                for value in (change.old, change.new)
            ),
        )
        for change in changes[:rows]
    ]
    yield from _long_table(("Change", "What", "Before", "Now"), cells)
    yield _left_out(len(changes) - len(cells), "change")


def _section(section: findings.Section, rows: int, *, titled: bool = True) -> Iterator[str]:
    total = len(section.cases)
    yield f"### {section.title} ({total:,})" if titled else ""
    shown = section.findings[:rows]
    spare = rows - len(shown)  # every cause gets a row before any gets a second
    for position, finding in enumerate(reversed(shown)):
        extra = min(len(finding.cases) - 1, spare // (len(shown) - position))
        spare -= extra
        shown[-position - 1] = findings.Finding(finding.cause, finding.cases[: extra + 1])
    for finding, whole in zip(shown, section.findings, strict=False):
        yield _cause(finding.cause, len(whole.cases)) if finding.cause else ""
        yield from _long_table(*_case_table(finding.cases, brief=section.key == "error"))
    yield _left_out(total - sum(len(finding.cases) for finding in shown), "case")


def _quiet_section(section: findings.Section, rows: int) -> Iterator[str]:
    cases = section.cases
    shown = cases[: min(rows, MOST_QUIET_ROWS)]
    table = _table(*_case_table(shown, brief=False))
    yield _folded(f"{section.title} ({len(cases):,})", [table, _left_out(len(cases) - len(shown), "case")])


def _cause(cause: Cause, count: int) -> str:
    where = findings.place(cause.file, cause.line)
    title = " · ".join(filter(None, (message(cause.message), where and code(where), counted(count, "case"))))
    sides = [
        f"{sign} {' '.join(part.text for part in cause.diff[:12] if part.kind != other)}"
        for sign, other in (("-", "added"), ("+", "removed"))
    ]
    return f"#### {title}" + (f"\n\n{code_block('diff', sides)}" if cause.diff else "")


def _case_table(cases: Sequence[findings.Named], *, brief: bool) -> tuple[list[str], list[list[str]]]:
    if brief:
        return ["Question"], [[_identity(*named)] for named in cases]
    return ["Question", "Result"], [[_identity(suite, case), _result(case)] for suite, case in cases]


def _result(case: CaseResult) -> str:
    lines = [message(line[:1].upper() + line[1:], 500, cell=True) for line in findings.why(case)]
    details = {"Expected": findings.expected(case), "Before": findings.before(case), "Now": findings.now(case)}
    lines += [f"<sub>**{label}** {message(text, 500, cell=True)}</sub>" for label, text in details.items() if text]
    return "<br>".join(lines)


def _identity(suite: str, case: CaseResult) -> str:
    name = code(f"{suite}/{case.id}", cell=True)
    return f"{code(case.question, cell=True)}<br><sub>{name}</sub>" if case.question else name


def _suite_line(name: str, suite: SuiteReport) -> str:
    title = f"- {code(name)} ({message(figures.target_name(suite))})"
    if suite.skipped:
        return f"{title}: **skipped**, as {message(suite.skipped)}"
    rates = [figures.figure(suite, metric) for metric in figures.main_metrics(suite) if metric not in ("mrr", "ndcg")]
    caveats = filter(None, (figures.chance(suite), figures.size_caveat(suite), *suite.notes[:5]))
    lines = [f"{title}: **{figures.tally(suite)}**" + "".join(f" · {rate}" for rate in rates)]
    return "<br>".join([*lines, *(f"<sub>{message(caveat)}</sub>" for caveat in caveats)])


def _figures(name: str, suite: SuiteReport, rows: int) -> Iterator[str]:
    names = [metric for metric in figures.METRIC_NAMES if metric in suite.metrics]
    if not names:
        return
    values = [
        (
            figures.METRIC_NAMES[metric],
            figures.metric_value(metric, suite.metrics[metric]),
            figures.interval(suite, metric) or "",
            figures.shift(suite, metric) or "",
        )
        for metric in names
    ]
    yield _table((code(name, cell=True), "Now", "95% interval", "Change"), values)
    columns = [
        "cases",
        *(metric for metric in ("pass_rate", "hit_rate", "grounded_rate", "mrr", "ndcg") if metric in names),
    ]
    topics = sorted(suite.topics.items(), key=lambda topic: topic[1].get("pass_rate", 1))[: min(rows, MOST_QUIET_ROWS)]
    cells = [
        [
            code(topic, cell=True),
            *(figures.metric_value(key, metrics[key]) if key in metrics else "" for key in columns),
        ]
        for topic, metrics in topics
    ]
    yield _table(["Topic", *(figures.METRIC_NAMES.get(key, key) for key in columns)], cells) if cells else ""
    yield _left_out(len(suite.topics) - len(cells), "topic")
