"""Annotations, summary, outputs and comment, for a report and for a run that has none."""

import re
from dataclasses import replace
from pathlib import Path

import cmarkgfm
import pytest

from mock_github import HEAD, TOKEN
from ragguard.core.errors import InputError, Problem, RunError
from ragguard.core.report import ChangedAnswer, Edit, GateChange, Scope, StalePage
from ragguard.core.results import Cause, Reason, Score
from ragguard.report import FORMATS, render
from ragguard.report import github_publish as runner
from ragguard.report.github_event import read_event
from ragguard.report.github_publish import Publisher
from sample_reports import AWKWARD, awkward_report, crashed, failing, passing, regressed, report_of, start_tags


class Step:
    """Publishes as one step of a job would, and keeps what it printed."""

    def __init__(self, github):
        self.event = read_event(github.environment())
        self.commands, self.warnings = [], []
        self._channels = {"emit": self.commands.append, "warn": self.warnings.append}

    def publish(self, report, path=None, comment=True):
        Publisher(self.event, comment, **self._channels).report(report, path)

    def fail(self, error, manifest="ragguard.yaml", **options):
        Publisher(self.event, True, **self._channels).failure(error, manifest, **options)

    def places(self, level="error"):
        found = (re.match(rf"::{level} (?:file=(.*?),(?:line=(\d+),)?)?title=", line) for line in self.commands)
        return [":".join(filter(None, match.groups())) for match in found if match]


@pytest.fixture
def step(github):
    return Step(github)


def test_a_regression_reaches_every_channel(github, step, tmp_path):
    step.publish(report_of(regressed("price", line=7), failing("known"), passing("hours")), tmp_path / "r.json")
    assert github.outputs == {"verdict": "fail", "regressions": "1", "unasked": "", "report": str(tmp_path / "r.json")}
    assert step.places() == ["faq.csv:3", "cases.yaml:7"]
    assert "costs [-$18.-] {+$21.+}" in step.commands[0]
    assert all("Question price?" in text for text in (*step.commands, github.summary, *github.bodies))
    assert f"Commit {HEAD[:7]}" in github.bodies[0]
    assert step.warnings == []


def test_a_pass_has_no_annotations(step):
    step.publish(report_of(passing("hours"), failing("known")))
    assert step.commands == []


def test_paths_start_at_the_repositorys_root(step):
    cases = (
        regressed("a", file="../cases/a.yaml"),
        regressed("b", file="../../../b.yaml"),
        regressed("c", file="/c.yaml"),
    )
    step.publish(report_of(*cases, manifest="apps/bot/ragguard.yaml"))
    assert step.places() == ["apps/bot/faq.csv:3", "apps/cases/a.yaml:2", "", ""]


def test_a_large_finding_crowds_out_no_other(step):
    deleted = Cause("deleted", "“lockers” was deleted", "bags.md")
    cases = [*(regressed(f"p{n}") for n in range(40)), regressed("bag", cause=deleted), crashed("down", line=5)]
    step.publish(report_of(*cases, floors={"hit_rate": 0.9}))
    assert len(step.commands) == 10
    assert step.places()[:4] == ["ragguard.yaml:9", "cases.yaml:5", "faq.csv:3", "bags.md"]


def test_what_does_not_block_is_a_warning(step):
    removed = GateChange("removed", "help", "bags", "passing")
    step.publish(
        report_of(regressed("price", change="accepted", accepted_because="new prices"), gate_changes=[removed])
    )
    assert (step.places("error"), step.places("warning")) == ([], ["", "faq.csv:3", "cases.yaml:2"])


def test_an_edit_and_its_stale_page_are_annotated_at_their_lines(step):
    stale = StalePage("welcome", "docs/welcome.md", 8, "Tickets cost $18.")
    changed = Edit(
        "changed", "tickets", "docs/tickets.md", 3, "A ticket costs $18.", "A ticket costs $21.", stale=(stale,)
    )
    lost = Edit("lost", "cafe", "docs/cafe.md", 1, "The cafe", blocks=True)
    step.publish(report_of(edits=[changed, lost], manifest="bot/ragguard.yaml"))
    places = [step.places(level) for level in ("error", "warning", "notice")]
    assert places == [["bot/docs/cafe.md:1"], ["bot/docs/welcome.md:8"], ["bot/docs/tickets.md:3"]]
    assert "[-$18-] {+$21+}" in step.commands[-1]


def test_a_redacted_suite_is_redacted_by_publishing_itself(github, step):
    stale, answer = StalePage("ZEBRA", "b.md", 8, "ZEBRA $1"), ChangedAnswer("c1", "ZEBRA?", "ZEBRA $1", "ZEBRA $2")
    edit = Edit("changed", "ZEBRA", "a.md", 3, "ZEBRA $1", "ZEBRA $2", stale=(stale,), answers=(answer,))
    reason = Reason("repeated-passage", "many say “ZEBRA”", "ZEBRA")
    report = report_of(
        regressed("price", question="ZEBRA?", scores={"drift": Score(True, follows="ZEBRA $2")}),
        edits=[edit],
        reasons=[reason],
        redact=True,
    )
    step.publish(report)
    drawn = ["".join(render(report, form)) for form in FORMATS]
    for text in (*drawn, github.summary, *github.bodies, "".join(step.commands)):
        assert "ZEBRA" not in text and "a.md" in text and "b.md" in text


def test_a_green_comment_is_one_line_under_its_marker(github, step):
    step.publish(report_of(passing("hours"), failing("known")))
    line = f"#### ✅ ragguard passed: no regressions · 1 of 2 pass, 1 known failure · commit {HEAD[:7]}"
    assert github.bodies[0].splitlines()[1:] == [line]


def test_a_command_escapes_what_the_runner_would_parse():
    command = runner.annotation("error", "a: b, c", ["100%0A\n::warning::x ##[group]y"], "odd,name:1.csv", 4)
    expected = "::error file=odd%2Cname%3A1.csv,line=4,title=a%3A b%2C c::100%250A%0A::warning::x ## [group]y"
    assert command == expected


def test_awkward_text_makes_no_further_command(step):
    step.publish(awkward_report())
    step.fail(InputError(Problem(AWKWARD, 1, AWKWARD, AWKWARD)), AWKWARD)
    assert len(step.commands) == 8
    assert all(line.isprintable() and "##[" not in line for line in step.commands)


def test_any_number_of_regressions_fits(github, step):
    step.publish(report_of(*(regressed(f"c{n}", question="問" * 200) for n in range(2500))))
    assert len(github.bodies[0].encode()) <= 60_000
    assert 500_000 < len(github.summary.encode()) < 2**20
    assert "2,500" in github.bodies[0]


def test_a_nearly_full_summary_is_not_pushed_over_the_limit(github, step):
    step.event.summary_file.write_text("x" * (runner.SUMMARY_BYTES - 10))
    step.publish(report_of(regressed("price")))
    assert set(github.summary) == {"x"}
    assert "summary is full" in step.warnings[0]


def test_a_line_break_in_an_output_sets_no_other_output(github, step):
    step.publish(report_of(regressed("price")), Path("/r\nverdict=pass\n.json"))
    assert github.outputs["verdict"] == "fail"
    assert github.outputs["report"].endswith("r\nverdict=pass\n.json")


def test_each_manifest_and_each_choice_of_suites_has_its_comment(github, step):
    some = Scope(("help",), "digest", whole_manifest=False)
    for fields in ({}, {"manifest": "shop/ragguard.yaml"}, {"covers": some}) * 2:
        step.publish(report_of(passing("hours"), **fields))
    assert len(github.comments) == 3


def test_no_comment_from_a_shard_a_push_or_when_turned_off(github, step):
    step.publish(report_of(regressed("price"), covers=Scope(("help",), "digest", shard=(1, 2))))
    step.publish(report_of(regressed("price")), comment=False)
    step.event = read_event(github.environment("push"))
    step.publish(report_of(regressed("price")))
    assert (github.requests, step.warnings) == ([], [])
    assert github.summary.count("Question price?") == 3


def test_each_broken_channel_warns_and_stops_no_other(github, step, tmp_path):
    github.read_only = True
    step.event = replace(step.event, output_file=tmp_path, summary_file=tmp_path / "absent" / "summary.md")
    step.publish(report_of(regressed("price")))
    assert len(step.commands) == 2
    assert [re.search("outputs|summary|comment", warning)[0] for warning in step.warnings] == [
        "outputs",
        "summary",
        "comment",
    ]


def test_a_token_that_cannot_be_sent_is_not_printed(step):
    step.event = replace(step.event, token=f"{TOKEN}\nsecond line")
    step.publish(report_of(passing("hours")))
    assert "not posted" in step.warnings[0]
    assert TOKEN not in step.warnings[0]


def test_bad_input_replaces_an_earlier_pass(github, step):
    step.publish(report_of(passing("hours"), manifest="bot/ragguard.yaml"))
    problems = [Problem("cases.yaml", line, "unknown key “fcat”", "did you mean fact?") for line in range(1, 31)]
    step.fail(InputError(*problems), "bot/ragguard.yaml")
    (body,) = github.bodies
    assert "no verdict" in body
    assert "cases.yaml:1: unknown key “fcat”; did you mean fact?" in body
    assert "29 more, at lines 2, 3" in body
    assert step.places() == [f"bot/cases.yaml:{line}" for line in range(1, 11)]
    assert github.outputs["verdict"] == "error"
    assert "no verdict" in github.summary


def test_a_failure_gives_away_no_token_and_no_redacted_text(github, step):
    step.fail(RunError(f"git failed with {TOKEN} on “my card is 4111”"), redact=True)
    for text in (*github.bodies, github.summary, *step.commands):
        assert "git failed" in text
        assert TOKEN not in text
        assert "my card" not in text


def test_a_failure_is_inert(github, step):
    step.fail(InputError(Problem(AWKWARD, 1, AWKWARD, AWKWARD)), AWKWARD)
    page = cmarkgfm.github_flavored_markdown_to_html(github.bodies[0], cmarkgfm.Options.CMARK_OPT_UNSAFE)
    assert [name for name, _ in start_tags(page)] == ["h2", "p", "pre", "code", "p", "sub", "a"]
