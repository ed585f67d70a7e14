"""What the comment says, in which order, and that its one next step is right."""

import shlex
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from harness import MUSEUM_CASES, MUSEUM_FAQ, reworded
from ragguard.core.report import ChangedAnswer, Edit, GateChange, SampleView, StalePage, SuiteReport
from ragguard.core.results import Cause, Evidence, Reason, Tally, Update
from ragguard.report import FORMATS, render
from ragguard.system.tree import own_kind
from sample_reports import crashed, failing, passing, regressed, report_of

DEARER = Edit("changed", "tickets", "faq.csv", 3, "A ticket costs $18.", "A ticket costs $21.")
LOST = Edit("lost", "cafe", "docs/cafe.md", 1, "The cafe", blocks=True)


def drawn(report, form="markdown"):
    return "".join(render(report, form))


def above_the_fold(report):
    return drawn(report).partition("<details")[0]


def answered(name, old, new, rule="changed-claim", subject=None):
    reasons = (Reason(rule, f"it said “{old[:40]}” and now says “{new[:40]}”", subject, "mend it"),)
    changes = {"before": SampleView("pass", answer=old), "packed": Evidence(new).pack(), "cause": Cause("unknown", "?")}
    return regressed(name, reasons=reasons, expect=None, **changes)


def test_it_reads_verdict_then_edits_then_breaks_then_one_step():
    setting = GateChange("setting", "help", "target.top_k", "3", "1")
    top = above_the_fold(report_of(regressed("a"), passing("b"), edits=[DEARER], gate_changes=[setting]))
    headings = [line.lstrip("# ") for line in top.splitlines() if line.startswith("#")]
    assert headings == [
        "❌ ragguard failed: 1 regression, 1 claim changed, 1 change to the gate",
        "What customers will now be told",
        "What broke",
        "Changes to the gate",
        "What to do",
    ]
    assert "%" not in top and "interval" not in top


def test_a_shared_change_is_said_once_and_its_questions_are_listed():
    top = above_the_fold(report_of(*(regressed(f"c{n}") for n in range(6)), edits=[DEARER]))
    assert (top.count("$21"), top.count("lacks"), top.count("Question c")) == (1, 1, 6)
    assert "A ticket costs <del>$18</del> <b>$21</b>." in top


def test_the_old_answer_stands_beside_the_new_cut_to_what_changed():
    padding = "Thank you for asking us. " * 30
    case = answered("a", f"{padding}Refunds take 30 days. Goodbye.", f"{padding}Refunds take 14 days. Goodbye.")
    top = above_the_fold(report_of(case))
    assert "| … Refunds take <del>30 days</del>. … | … Refunds take <b>14 days</b>. … |" in top
    assert top.count("Customers are told something different") == 1 and "now says" not in top


def test_an_answer_that_is_cut_off_shows_its_end_under_the_rules_name():
    whole = "Thank you for asking us. " * 30 + "Bring the receipt to the desk."
    top = above_the_fold(report_of(answered("a", whole, whole[:-10], "cut-off", "Bring the receipt to")))
    assert "<b>The answer stops in mid-sentence</b>" in top and "Bring the receipt to |" in top


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_has_the_edits_and_the_suite_wide_findings(form):
    stale, answer = (
        StalePage("welcome", "faq.csv", 9, "Pay $18 at the door."),
        ChangedAnswer("c", "Price?", "Old.", "New."),
    )
    edit = Edit("changed", "tickets", "faq.csv", 3, DEARER.before, DEARER.after, stale=(stale,), answers=(answer,))
    leak = Reason("repeated-passage", "9 answers now say “You are a helpful bot”")
    text = drawn(report_of(edits=[edit, LOST], reasons=[leak]), form)
    for part in ("$21", "welcome", "at the door", "Price?", "Old.", "New.", "docs/cafe.md", "You are a helpful bot"):
        assert part in (text.partition("<details")[0] if form == "markdown" else text)


def test_only_an_edit_that_blocks_fails_in_junit():
    root = ElementTree.fromstring(drawn(report_of(edits=[DEARER, LOST]), "junit"))
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert [(case.get("file"), case[0].tag) for case in root.iter("testcase")] == [
        ("faq.csv", "system-out"),
        ("docs/cafe.md", "failure"),
    ]


def test_suites_that_share_a_corpus_list_an_edit_once():
    report = report_of(edits=[DEARER])
    report.suites["other"] = report.suites["help"]
    assert drawn(report).count("$21") == 1 and "1 claim changed" in drawn(report)


def test_two_edits_on_one_line_are_both_shown_though_suites_rank_them_differently():
    later = Edit(
        "changed",
        "tickets",
        "faq.csv",
        3,
        "We close the ticket office at 17:00.",
        "We close the ticket office at 16:00.",
    )
    followed = replace(later, answers=(ChangedAnswer("a", "When?", "At 17:00.", "At 16:00."),))
    report = report_of(edits=[DEARER, later])
    report.suites["app"] = replace(report.suites["help"], edits=[followed, DEARER])
    report.suites["private"] = replace(report.suites["help"], redact=True)
    comment = drawn(report)
    assert "2 claims changed" in comment and comment.count("$21") == comment.count("the bot follows") == 1


def test_a_rewrite_of_the_whole_site_is_short_and_has_true_totals():
    edits = [Edit("changed", f"p{n}", f"p{n}.md", 1, f"It costs ${n}.", f"It costs ${n + 1}.") for n in range(5000)]
    comment = drawn(report_of(edits=edits))
    assert len(comment) < 4000 and comment.count("It costs") == 30
    assert all(total in comment for total in ("5,000 claims changed", "4,995 more edits", "4,970 more edits"))


@pytest.mark.parametrize("form", ["text", "markdown", "html", "junit"])
@pytest.mark.parametrize("others", [(), (passing("a"),), (regressed("a"),)])
def test_an_unasked_suite_is_in_the_heading_with_why(form, others):
    report = report_of(*others)
    if not others:
        report.suites.clear()
    report.suites["app"] = SuiteReport(target="http", skipped="this run is offline")
    text = drawn(report, form)
    heading = text.partition("<h1>")[2].partition("</h1>")[0] or text.splitlines()[form == "junit"]
    assert "“app” was not asked, as this run is offline" in heading
    assert not any(plain in heading for plain in ("✅", "PASS no", "Passed:"))


def test_with_errors_the_step_is_not_accept():
    top = above_the_fold(report_of(crashed("a"), regressed("b")))
    assert "ragguard check" in top and "accept" not in top


def test_a_missed_floor_lists_its_cases_and_accept_is_not_said_to_mend_it():
    top = above_the_fold(report_of(failing("known"), passing("fine"), floors={"hit_rate": 0.9}))
    assert "Question known?" in top and "Question fine?" not in top and "accept" not in top
    assert "change the missed limit" in above_the_fold(report_of(regressed("a"), floors={"hit_rate": 0.9}))


def test_a_floor_that_held_until_these_cases_broke_blames_no_old_failure():
    report = report_of(
        regressed("a", updates=(Update("fact", "$18", "$21"),)), failing("old"), floors={"hit_rate": 0.5}
    )
    assert "Question old?" in above_the_fold(report) and "missed limit" in above_the_fold(report)
    report.suites["help"] = replace(report.suites["help"], before={"hit_rate": 0.5})
    assert "Question old?" not in above_the_fold(report) and "missed limit" not in above_the_fold(report)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_reply_that_is_no_answer_gets_one_name_and_is_not_called_right(form):
    rules = ("off-topic", "no-citation", "error-message", "forbidden-text")
    reasons = tuple(Reason(rule, f"it breaks {rule}") for rule in rules)
    cause = Cause("answer", "The answer changed for the worse")
    cases = [replace(answered(it, "It is $18.", "Error 429"), reasons=reasons, cause=cause) for it in "abcd"]
    said = drawn(report_of(*cases), form).lower()
    assert (said.count("the reply is an error message"), said.count("it breaks"), said.count("forbidden")) == (1, 1, 1)
    assert "for the worse" not in said and "find out why the app failed or gave up. to merge it as it is" in said


def test_with_several_causes_the_step_mends_the_first_and_a_terminal_has_each_remedy():
    report = report_of(regressed("a"), regressed("b"), answered("c", "It is so.", "It is not so."))
    assert "Start at the top: if the edit is a mistake, undo it." in drawn(report)
    assert "to fix: mend it" in drawn(report, "text") and "mend it" not in drawn(report)


@pytest.mark.parametrize(("found", "ruled_out"), [(("b", "a"), True), (("a", "c"), False)])
def test_search_is_ruled_out_only_where_it_found_the_same(found, ruled_out):
    case = answered("a", "It is so.", "It is not so.")
    top = above_the_fold(report_of(replace(case, retrieved=found, before=replace(case.before, retrieved=("a", "b")))))
    assert ("same documents" in top, "the prompt, the model" in top) == (ruled_out, ruled_out)


def test_a_pinned_case_with_a_frozen_fact_is_sent_to_review():
    top = above_the_fold(report_of(regressed("a", pinned=True)))
    assert "ragguard review" in top and "ragguard accept" not in top


def test_a_deleted_page_that_broke_a_case_is_named_once():
    gone = regressed("a", cause=Cause("deleted", "“The cafe” was deleted", LOST.file))
    top = above_the_fold(report_of(gone, edits=[LOST, replace(LOST, file="docs/shop.md", before="The shop")]))
    assert (top.count("The cafe"), top.count("The shop")) == (1, 1) and "2 pages lost" in top


def test_a_redacted_suite_on_the_same_corpus_adds_nothing_to_the_totals():
    report = report_of(edits=[DEARER], redact=True)
    report.suites["open"] = replace(report.suites["help"], redact=False)
    assert "1 claim changed" in drawn(report) and drawn(report).count("faq.csv:3") == 1


def test_an_answer_that_follows_an_edit_is_one_line_with_both_figures():
    followed = ChangedAnswer("c", "Price?", "Hello. That is $18 each.", "Hello. That is $21 each.")
    assert "That is <del>$18</del> <b>$21</b> each." in drawn(report_of(edits=[replace(DEARER, answers=(followed,))]))


def test_an_accepted_answer_that_was_replaced_has_its_difference_marked():
    old, new = (f"the answer “Helmets {it} be returned once the seal is broken.”" for it in ("cannot", "can"))
    top = above_the_fold(report_of(gate_changes=[GateChange("expectation", "help", "a", old, f"{new}, because “law”")]))
    assert "<del>cannot</del>" in top and "<b>can</b>" in top and "because “law”" in top


def test_an_expectation_that_six_cases_follow_is_said_once():
    changes = [GateChange("expectation", "help", f"c{n}", "the fact “$18”", "the fact “$21”") for n in range(6)]
    top = above_the_fold(report_of(gate_changes=[*changes, replace(changes[0], subject="odd", new="nothing")]))
    assert top.count("$21") == 1 and "c0 and 5 other cases" in top and "help/odd" in top and "7 changes" in top


def test_a_green_terminal_gives_no_figure_that_the_count_already_gives():
    case = passing("a", samples=Tally(1, 1), seconds=0.1)
    report = report_of(case)
    report.suites["help"] = replace(report.suites["help"], before={"latency_p95": 9.0})
    assert drawn(report, "text").endswith(": 1 of 1 pass\n")


@pytest.mark.parametrize("form", FORMATS)
def test_every_kind_of_report_is_known_for_our_own(form, tmp_path):
    unasked = {"app": SuiteReport(target="http", skipped="this run is offline")}
    green = report_of(passing("a"))
    reports = [green, report_of(suites=unasked), report_of(suites=green.suites | unasked), report_of(crashed("a"))]
    reports += [report_of(edits=[it]) for it in (DEARER, LOST, replace(LOST, kind="garbled"))]
    for report in (*reports, report_of(regressed("a")), report_of(reasons=[Reason("less-grounded", "less")])):
        (tmp_path / "file").write_text(drawn(report, form), encoding="utf-8")
        assert own_kind(tmp_path / "file") == "report"


def lose_a_page(project):
    project.write("corpus.jsonl", MUSEUM_FAQ[1:])


def change_a_price(project):
    project.write("corpus.jsonl", reworded(MUSEUM_FAQ, "$18", "$21"))


def add_a_failing_case(project):
    project.write("cases.jsonl", [*MUSEUM_CASES, {"question": "Is there a lift?", "fact": "lift"}])


def do_all_three(project):
    project.write("corpus.jsonl", reworded(MUSEUM_FAQ[1:], "$18", "$21"))
    add_a_failing_case(project)


@pytest.mark.parametrize("guard", ["warn", "fail"])
@pytest.mark.parametrize("change", [lose_a_page, change_a_price, add_a_failing_case, do_all_three])
def test_the_commands_of_the_next_step_make_the_gate_pass(project, change, guard):
    change(project.museum(gate={"lost_content": guard}))
    follow_the_next_step(project)


def follow_the_next_step(project):
    comment = project.run("check", "--base", "main", "--format", "markdown", expect=1).stdout
    assert comment.count("What to do") == 1
    for command in comment.partition("```sh\n")[2].partition("```")[0].splitlines():
        project.run(*shlex.split(command)[1:], expect=0)
    project.run("check", "--base", "main", expect=0)


READING_BOT = """import json, pathlib
def ask(question):
    pages = [json.loads(line) for line in open("corpus.jsonl")]
    found = [page for page in pages if page["id"] == ("tickets" if "ticket" in question else "hours")]
    answer = found[0]["text"] if found else "I don't know."
    return {"answer": answer[: int(pathlib.Path("limit.txt").read_text())], "retrieved": found}
"""


def cut_the_answers(project):
    project.write("limit.txt", "26")


@pytest.mark.parametrize("change", [lose_a_page, change_a_price, cut_the_answers])
def test_they_do_so_for_a_live_app_too(project, change):
    project.write("bot.py", READING_BOT)
    project.write("limit.txt", "999")
    cases = [MUSEUM_CASES[0], {"question": "When do the galleries close?"}]
    change(project.museum(cases=cases, target={"type": "python", "call": "bot:ask"}, gate={"lost_content": "fail"}))
    follow_the_next_step(project)
