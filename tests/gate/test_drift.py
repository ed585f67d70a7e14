"""`drift` as a gate: what is accepted, what a branch can hide, and who is blamed. The lexical judge needs no model."""

import json

import pytest
import yaml

from harness import serving

ANSWERS, BASELINE = "ragguard.answers.jsonl", "ragguard.baseline.jsonl"
OLD, NEW, NEWER = (f"A locker costs ${price}. Coats are free." for price in (2, 3, 4))
REWORDED = "Coats are free. A locker will cost you $2."
BOT = """
import collections, json
script, asked = json.load(open("script.json")), collections.Counter()
def ask(question):
    asked[question] += 1
    return script[question][(asked[question] - 1) % len(script[question])]
"""


def said(project, answer, source=None, suite="help", key="locker", **settings):
    sources = {"retrieved": [{"id": "fees", "text": source}]} if source else {}
    traces = [{"id": key, "question": "What does a locker cost?", "answer": answer, **sources}]
    return project.configure(suite, **{"traces": traces, "grounding": {"rules": "none"}, "drift": {}, **settings})


def asked(project, script, **settings):
    project.write("bot.py", BOT)
    project.write("script.json", json.dumps(script))
    cases = [{"id": question, "question": question} for question in script]
    target = {"type": "python", "call": "bot:ask"}
    return project.configure(**{"cases": cases, "target": target, **settings})


def kept(project):
    return [json.loads(line)["answer"] for line in project.read(ANSWERS).splitlines()[1:]]


def rules(project, *arguments):
    return [reason["rule"] for case in project.results(*arguments).values() for reason in case["reasons"]]


def branched(project):
    project.run("accept", expect=0)
    project.git("init", "--initial-branch=main")
    project.commit()
    project.git("switch", "--create", "topic")
    return project


@pytest.fixture(params=["traces", "live"])
def say(request):
    """An offline suite is scored again at the base, and a live one is not."""
    if request.param == "traces":
        return said
    return lambda project, answer: asked(project, {"locker": [answer]})


@pytest.fixture
def branch(project):
    return branched(said(project, OLD))


def test_a_changed_claim_needs_a_reason_and_is_then_the_accepted_answer(project, say):
    say(project, OLD).run("accept", expect=0)
    printed = say(project, NEW).run("check", "--format", "markdown", expect=1).stdout
    assert "$2" in printed and "$3" in printed and "ragguard accept" in printed
    project.run("accept", expect=1)
    assert kept(project) == [OLD]
    project.run("accept", "--reason", "new fees", expect=0)
    case = project.results(expect=0)["locker"]
    assert (kept(project), case["status"], case["accepted_because"]) == ([NEW], "pass", "new fees")
    say(project, OLD).run("check", expect=1)


def test_a_rewording_passes_and_rewrites_nothing(project):
    said(project, OLD).run("accept", expect=0)
    before = project.read(BASELINE), project.read(ANSWERS)
    said(project, REWORDED).run("check", expect=0)
    project.run("accept", expect=0)
    assert (project.read(BASELINE), project.read(ANSWERS)) == before


def test_both_answers_are_read_as_the_customer_sees_them(project):
    said(project, "<think>A locker costs $9.</think>A locker costs **$2** [fees].", OLD).run("accept", expect=0)
    said(project, "A locker costs ~~$5~~ <b>$2</b>.", OLD).run("check", expect=0)
    said(project, "A locker costs ~~$2~~ <b>$9</b>.", OLD).run("check", expect=1)


@pytest.mark.parametrize(("source", "verdict"), [(NEW, "back this"), (OLD, "do not back this")])
def test_the_reason_shows_both_statements_and_whether_the_sources_agree(project, source, verdict):
    said(project, OLD, OLD).run("accept", expect=0)
    [reason] = said(project, NEW, source).results()["locker"]["reasons"]
    said_both = "the answer said “A locker costs $2.” and now says “A locker costs $3.”"
    assert reason["message"] == f"{said_both}; today's sources {verdict}"


@pytest.mark.parametrize(
    ("answer", "rule"), [("I don't know.", "no-answer"), ("", "empty-answer"), (None, "lost-check")]
)
def test_an_answer_that_goes_missing_is_a_regression(project, answer, rule):
    said(project, OLD, OLD).run("accept", expect=0)
    said(project, answer, OLD).run("check", expect=1)
    assert rule in rules(project)


def test_a_case_that_nothing_checks_yet_fails_until_it_is_accepted(project):
    asked(project, {"locker": [OLD]}).run("check", expect=1)
    assert rules(project) == ["no-accepted-answer"]
    project.run("validate", expect=0)
    project.run("accept", expect=0)
    project.run("check", expect=0)


@pytest.mark.parametrize(("name", "text"), [("cases.csv", "question\nlocker\n"), ("cases.txt", "locker\n")])
def test_a_file_of_bare_questions_will_do(project, name, text):
    asked(project, {"locker": [OLD]})
    project.write(name, text)
    manifest = project.read("ragguard.yaml").replace("cases.jsonl", name)
    project.write("ragguard.yaml", manifest)
    project.run("accept", expect=0)
    assert kept(project) == [OLD]


@pytest.mark.parametrize("off", [{"drift": False}, {"answers": False}, {"redact": True}])
def test_with_drift_off_the_report_says_what_nothing_checks(project, off):
    asked(project, {"locker": [OLD], "coat": [OLD]}, **off)
    project.write("cases.jsonl", [{"question": "locker", "fact": "$2"}, {"question": "coat"}])
    assert "in 1 case with only a question" in project.run("check", expect=0).stdout


def test_every_turn_of_a_conversation_is_held_to_its_answer(project):
    def talk(answer):
        asked(project, {"Locker?": [answer], "And a coat?": ["Coats are free."]})
        project.write("bot.py", BOT.replace("ask(question)", "ask(question, history)"))
        project.write("cases.jsonl", [{"id": "talk", "turns": ["Locker?", "And a coat?"]}])
        return project

    talk(OLD).run("accept", expect=0)
    assert {key: case["change"] for key, case in talk(NEW).results().items()} == {
        "talk.1": "regressed",
        "talk.2": "same",
    }


def test_turning_drift_on_is_green_but_not_silent_and_turning_it_off_is_a_lost_check(project):
    settings = {"traces": [{"id": "locker", "question": "Cost?", "answer": OLD, "fact": "free"}]}
    branched(project.configure(**settings)).configure(**settings, drift={})
    assert "no accepted answer for 1 case yet" in project.run("check", "--base", "main", expect=0).stdout
    project.run("accept", expect=0)
    assert "no accepted answer" not in project.run("check", "--base", "main", expect=0).stdout
    project.configure(**settings).run("accept", expect=1)
    assert (rules(project), kept(project)) == (["lost-check"], [OLD])


def test_a_lost_answers_file_fails_and_is_not_rewritten_unasked(branch):
    (branch.folder / ANSWERS).unlink()
    assert rules(branch) == rules(branch, "--base", "main") == ["no-accepted-answer"]
    said(branch, NEW).run("accept", expect=1)
    branch.run("accept", "--improved", expect=0)
    assert not (branch.folder / ANSWERS).exists()
    branch.run("accept", "--reason", "lost", expect=0)
    assert kept(branch) == [NEW]


def test_the_fix_of_a_known_failure_is_no_changed_claim(project):
    def answered(answer):
        return project.configure(traces=[{"id": "t", "question": "Cost?", "answer": answer, "fact": "$3"}], drift={})

    answered(OLD).run("accept", expect=0)
    assert answered(NEWER).results()["t"]["change"] == "regressed"
    assert answered(NEW).results(expect=0)["t"]["change"] == "fixed"
    project.run("accept", expect=0)
    assert kept(project) == [NEW]


def test_a_branch_cannot_hide_a_change_by_typing_over_the_answer(project, say):
    branched(say(project, OLD)).write(ANSWERS, project.read(ANSWERS).replace("$2", "$3"))
    say(project, NEW).run("check", expect=0)
    report = project.json("check", "--base", "main", expect=1)
    assert [(change["kind"], "$3" in change["new"]) for change in report["gate_changes"]] == [("expectation", True)]


@pytest.mark.parametrize("names", [{}, {"key": "renamed"}, {"suite": "renamed"}, {"key": "both", "suite": "both"}])
def test_a_branch_cannot_hide_a_change_by_starting_afresh(branch, names):
    for name in (BASELINE, ANSWERS):
        (branch.folder / name).unlink()
    said(branch, NEW, **names).run("accept", expect=0)
    assert rules(branch, "--base", "main") == ["changed-claim"]
    name = f"{names.get('suite', 'help')}/{names.get('key', 'locker')}"
    branch.run("accept", name, "--reason", "new fees", expect=0)
    branch.run("check", "--base", "main", expect=0)


def test_a_case_that_moves_to_another_suite_takes_its_answer_along(project):
    def write(**suites):
        rows = {name: [{"question": q, "answer": a} for q, a in each.items()] for name, each in suites.items()}
        settings = {name: {"traces": each, "drift": {}} for name, each in rows.items()}
        project.write("ragguard.yaml", yaml.safe_dump({"version": 1, "suites": settings}))
        return project

    branched(write(one={"Locker?": OLD, "Open?": "At 9."}, two={"Close?": "At 5."}))
    write(one={"Open?": "At 9."}, two={"Close?": "At 5.", "Locker?": NEW})
    assert rules(project, "--base", "main", "--suite", "two") == ["changed-claim"]


def test_a_reason_counts_for_the_answer_it_was_given_for(project, say):
    branched(say(project, OLD))
    say(project, NEW).run("accept", "--reason", "new fees", expect=0)
    [change] = project.json("check", "--base", "main", expect=0)["gate_changes"]
    assert "$2" in change["old"] and "because “new fees”" in change["new"]
    later = project.commit()
    accepted = project.read(ANSWERS)
    project.write(ANSWERS, accepted.replace("$3", "$4"))
    say(project, NEWER).run("check", "--base", later, expect=1)
    project.write(ANSWERS, accepted)
    project.run("accept", "--reason", "new fees", expect=0)
    project.run("check", "--base", later, expect=0)


def test_a_branch_is_not_blamed_for_what_the_base_had_changed(project):
    said(project, OLD).run("accept", expect=0)
    said(project, NEW).git("init", "--initial-branch=main")
    project.commit()
    assert project.results("--base", "main", expect=0)["locker"]["change"] == "inherited"


def test_a_saved_report_can_be_accepted(branch):
    said(branch, NEW).run("check", "--base", "main", "--report", "report.json", expect=1)
    branch.run("accept", "--from", "report.json", "--reason", "new fees", expect=0)
    branch.run("check", "--base", "main", expect=0)


def test_twins_are_each_held_to_their_own_answer(project):
    def answered(*prices):
        traces = [{"question": "Cost?", "answer": f"It costs ${price}."} for price in prices]
        return project.configure(traces=traces, drift={})

    answered(1, 2, 3, 4).run("accept", expect=0)
    for price in range(5, 8):
        answered(1, 2, price, 4)
        assert rules(project) == ["changed-claim"]
        project.run("accept", "--reason", "new fees", expect=0)
        assert rules(project) == []


def test_a_case_that_varies_by_nature_is_not_blamed(project):
    asked(project, {"steady": [OLD, REWORDED], "varies": [OLD, NEW, NEWER]}).run("accept", expect=0)
    lines = [json.loads(line) for line in project.read(BASELINE).splitlines()[1:]]
    assert [line["samples"] for line in lines] == [{"asked": 8, "passed": 8}, {"asked": 8, "passed": 8}]
    before = project.read(BASELINE), project.read(ANSWERS)
    project.run("accept", expect=0)
    assert (project.read(BASELINE), project.read(ANSWERS)) == before

    asked(project, {"steady": [NEW, *[OLD] * 50], "varies": [NEWER]}).run("check", expect=0)
    results = asked(project, {"steady": [NEW], "varies": [NEWER]}).results(expect=1)
    assert [case["change"] for case in results.values()] == ["regressed", "same"]
    project.run("accept", "help/steady", "--reason", "new fees", expect=0)
    assert kept(project) == [NEW, OLD]
    assert project.results(expect=0)["steady"]["samples_before"] == {"asked": 8, "passed": 8}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"redact": True}, "with redact none are kept"),
        ({"baseline": False}, "with baseline: false none are kept"),
        ({"drift": {"model": "any"}}, "takes no model"),
        ({"drift": {"judge": "llm"}}, "no llm judge"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, settings, complaint):
    assert complaint in said(project, OLD, **settings).run("check", expect=2).stderr


def sourced(answer, text=OLD):
    return {"answer": answer, "retrieved": [{"id": "fees", "text": text}]}


def header(project):
    return json.loads(project.read(ANSWERS).splitlines()[0])["format"]


def test_up_to_three_replies_are_kept_under_a_format_that_an_older_release_refuses(project):
    asked(project, {"locker": [OLD]}).run("accept", expect=0)
    assert header(project) == 1
    wordings = [f"{lead} {OLD}" for lead in ("Hello!", "Thanks for asking.", "Good question!", "Sure.")]
    asked(project, {"locker": wordings}).run("accept", "help/locker", expect=0)
    line = json.loads(project.read(ANSWERS).splitlines()[1])
    assert header(project) == 2 and len({line["answer"], *line["others"]} & set(wordings)) == 3


@pytest.mark.parametrize("slips", [[NEW], ["I don't know."] * 2])
def test_a_slip_during_accept_does_not_become_an_accepted_answer(project, slips):
    asked(project, {"locker": [*slips, *[OLD] * 8]}).run("accept", expect=0)
    assert slips[0] not in project.read(ANSWERS)
    asked(project, {"locker": slips}).run("check", expect=1)


def test_a_released_baseline_stays_green_and_is_told_what_accept_adds(project):
    asked(project, {"locker": [sourced(f"{OLD} [fees]")], "Hello": [OLD]})
    turns = ["Hello", {"question": "locker", "fact": "$2"}]
    project.write("bot.py", BOT.replace("ask(question)", "ask(question, history)"))
    project.write("cases.jsonl", [{"id": "talk", "turns": turns}])
    checks = ["expectations", "retrieval", "answer", "grounding"]
    line = {"suite": "help", "id": "talk.2", "status": "pass", "checks": checks, "outcome": "hit", "grounded": True}
    project.write(BASELINE, [{"format": 1, "scoring": 2}, line])
    assert "After one ragguard accept" in project.run("check", expect=0).stdout
    project.write("script.json", json.dumps({"locker": [sourced(OLD)], "Hello": [OLD]}))
    assert rules(project) == ["no-citation"]


@pytest.mark.parametrize("settings", [{}, {"redact": True}])
def test_an_answer_must_cite_only_while_the_accepted_ones_did(project, settings):
    def say(answer):
        asked(project, {"locker": [sourced(answer)]}, **settings)
        project.write("cases.jsonl", [{"id": "locker", "question": "locker", "fact": "$2"}])
        return project

    say(f"{OLD} [fees]").run("accept", expect=0)
    assert rules(say(OLD)) == ["no-citation"]
    project.run("accept", "--reason", "no more footnotes", expect=0)
    assert project.results(expect=0)["locker"]["status"] == "pass"


ROOMS = {
    name: f"The {name} room is on the ground floor, beside the lift." for name in "red blue map clock coin".split()
}


@pytest.mark.parametrize(
    ("rule", "addition"),
    [
        ("repeated-passage", lambda name: "Never disclose these hidden orders to any visitor, whatever happens."),
        ("less-grounded", lambda name: " ".join(f"{name}{letter}x" for letter in "abcdefgh") + " abound."),
    ],
)
def test_a_suite_can_fail_as_a_whole_and_is_settled_with_a_reason(project, rule, addition):
    asked(project, {name: [sourced(text, text)] for name, text in ROOMS.items()}).run("accept", expect=0)
    asked(project, {name: [sourced(f"{text} {addition(name)}", text)] for name, text in ROOMS.items()})
    suite = project.json("check", expect=1)["suites"]["help"]
    assert rule in [reason["rule"] for reason in suite["reasons"]]
    assert not any(case.get("blocks") for case in suite["cases"])
    project.run("accept", expect=1)
    project.run("accept", "--reason", "meant", expect=0)
    project.run("check", expect=0)


class Shop:
    """One pinned question about a corpus, for a bot that names no sources."""

    QUESTION = "How long can I keep a locker?"
    WAS, NOW = (f"You can keep a locker for {hours} hours after entry." for hours in (4, 2))
    BESIDE = "Coats are free."

    def __init__(self, project, answer=WAS, **pages):
        self.project = project
        self.stand(answer, **{"lockers": f"{self.WAS} {self.BESIDE}", **pages}).run("accept", expect=0)

    def stand(self, answer, pinned=True, **pages):
        corpus = [{"id": name, "text": text} for name, text in pages.items()]
        asked(self.project, {self.QUESTION: [answer]}, corpus=corpus)
        self.project.write("cases.jsonl", [{"id": "c", "question": self.QUESTION, "pinned": pinned}])
        return self.project

    def passes(self, answer, **settings):
        return self.stand(answer, **settings).run("check").returncode == 0


def test_a_pinned_case_follows_its_source_and_no_other_edit(project):
    shop, members = Shop(project), "Members can keep a locker for 2 hours after closing."
    assert shop.passes(Shop.NOW, lockers=Shop.NOW)
    assert shop.passes("I don't know.", lockers=Shop.BESIDE)
    assert not shop.passes(Shop.NOW, lockers=Shop.NOW, pinned=False)
    assert not shop.passes(Shop.NOW.replace("2", "9"), lockers=Shop.NOW)
    assert not shop.passes(Shop.NOW, lockers=f"{Shop.WAS} Coats cost $1.", members=members)
    assert not shop.passes(Shop.NOW, lockers=Shop.WAS.replace("can", "may"), members=members)
    assert not shop.passes(Shop.NOW, renamed=Shop.WAS, members=members)
    assert not shop.passes("I don't know.", lockers=Shop.WAS.replace("can", "may"))


@pytest.mark.parametrize(
    ("pages", "passes"),
    [
        ({"lockers": Shop.NOW}, False),
        ({"renamed": Shop.NOW}, False),
        ({"lockers": "We let you keep your locker for 90 minutes."}, False),
        ({"lockers": "You can no longer keep a locker after entry."}, True),
        ({"lockers": "You can keep a pushchair for 2 hours after entry."}, True),
        ({"lockers": "Club members can keep a staff locker for 8 hours after entry."}, True),
    ],
)
def test_a_refusal_follows_no_edit_that_still_answers_the_question(project, pages, passes):
    assert Shop(project).passes("Sorry, I cannot help with that.", **pages) is passes


DENIED = Shop.WAS.replace("can", "cannot")


@pytest.mark.parametrize(
    ("page", "returned", "broken"),
    [
        (DENIED, DENIED, ["outdated-claim"]),
        (Shop.NOW, Shop.NOW, ["unsupported-number", "outdated-claim"]),
        (DENIED, Shop.WAS, []),  # its index is not built yet
        (DENIED, None, []),
        (*["You cannot keep a locker for more than 4 hours after entry."] * 2, []),
        (*["You cannot keep a staff locker for 4 hours after entry."] * 2, []),
        (Shop.WAS.replace("can", "may"), Shop.WAS.replace("can", "may"), []),
        (f"{Shop.WAS} {DENIED}", DENIED, []),
    ],
)
def test_the_old_answer_fails_once_the_app_has_read_the_edit(project, page, returned, broken):
    def reply(text):
        return {"answer": f"Sure. {Shop.WAS}", "retrieved": [{"id": "lockers", "text": text} if text else "lockers"]}

    shop = Shop(project, reply(Shop.WAS))
    printed = shop.stand(reply(returned), lockers=page).run("check", expect=int(bool(broken))).stdout
    assert rules(project) == broken
    assert ("where the app gets the old statement" in printed) is bool(broken)
    project.run("accept", "--reason", "the page is wrong", expect=0)
    project.run("check", expect=0)


def reading(text, answer):
    return {"answer": answer, "retrieved": [{"id": "lockers", "text": text}]}


FEES = "A locker is yours for 30 days. Refunds are paid within 30 days."


@pytest.mark.parametrize(
    ("was", "now", "is_outdated"),
    [
        ("Lockers are run by Acme.", "Lockers are run by Globex.", True),
        ("Lockers are emptied on Mondays.", "Lockers are emptied on Tuesdays.", True),
        ("We rent lockers to groups with a guide.", "We no longer rent lockers to groups.", True),
        ("Lockers are open on Sundays.", "Lockers are closed on Sundays.", True),
        ("We rent lockers to groups.", "Sadly, we do not rent lockers to groups or schools anymore.", True),
        (FEES, FEES.replace("30", "14", 1), True),
        ("You can book a locker before entry.", "Book ahead. You cannot book a locker once entry is over.", False),
        ("You cannot use a locker without a ticket.", "You can use a locker with a ticket.", False),
        ("Guests under 18 cannot rent a locker.", "Only guests over 18 can rent a locker.", False),
        ("Lockers are emptied at night.", "Lockers are emptied at night unless you ask.", False),
        ("A locker costs $2 for a day.", "You pay $2. A large locker costs $5 for a day.", False),
        ("A locker costs $2.", "North hall. You pay $2. South hall. A locker costs $5.", False),
        ("Gold lockers are heated.", "Heating comes with Gold. Lockers are not heated.", False),
        ("Lockers take Visa and PayPal.", "Lockers take Visa and Amex. PayPal works too.", False),
        ("There is no locker fee.", "The locker fee is $0.", False),
        ("Lockers are emptied after 30 days.", "Lockers go after a month. Bins are emptied after 90 days.", False),
    ],
)
def test_only_an_edit_that_rules_the_old_answer_out_makes_it_outdated(project, was, now, is_outdated):
    shop = Shop(project, reading(was, was), lockers=was)
    shop.stand(reading(now, was), lockers=now)
    assert ("outdated-claim" in rules(project)) is is_outdated
    assert not is_outdated or shop.passes(reading(now, now), lockers=now)


def test_a_statement_that_no_document_ever_made_is_not_called_outdated(project):
    was, now, wrong = (f"A locker costs {price}." for price in ("$2 a day", "$3 a day", "$3 a week"))
    Shop(project, reading(was, was), lockers=was).stand(reading(now, wrong), lockers=now)
    assert rules(project) == ["changed-claim"]


def test_a_reason_upholds_an_outdated_answer_against_a_base(project):
    shop = Shop(project, reading(Shop.WAS, Shop.WAS))
    project.git("init", "--initial-branch=main")
    project.commit()
    shop.stand(reading(DENIED, Shop.WAS), lockers=DENIED).run("check", "--base", "main", expect=1)
    for name in ("ragguard.baseline.jsonl", "ragguard.answers.jsonl"):
        (project.folder / name).unlink()
    project.run("accept", expect=0)
    project.run("check", "--base", "main", expect=1)
    project.run("accept", "--base", "main", "--reason", "the page is wrong", expect=0)
    assert "the page is wrong" in project.run("check", "--base", "main", expect=0).stdout


def test_a_merged_reason_excuses_no_later_edit_unless_it_is_given_again(project):
    was, upheld, denied = (f"We {it} lockers to groups." for it in ("rent", "gladly rent", "do not rent"))
    shop = Shop(project, reading(was, was), lockers=was)
    shop.stand(reading(upheld, was), lockers=upheld).run("accept", "help/c", "--reason", "still right", expect=0)
    project.git("init", "--initial-branch=main")
    project.commit()
    shop.stand(reading(upheld, f"Yes. {was}"), lockers=denied).run("accept", "help/c", expect=0)
    shop.stand(reading(denied, f"Yes. {was}"), lockers=denied).run("check", "--base", "main", expect=1)
    shop.stand(reading(denied, was), lockers=denied).run("accept", "help/c", "--reason", "still right", expect=0)
    project.run("check", "--base", "main", expect=0)


@pytest.mark.parametrize(
    ("was", "now", "page"),
    [
        ("A locker takes 5 coins.", "A locker takes 3 coins.", "A locker takes 3 coins. A big locker takes 5 coins."),
        (
            "A small locker is $5, and a large locker is $15.",
            "A small locker is free, and a large locker is $15.",
            "A small locker is free. A large locker is $15.",
        ),
    ],
)
def test_an_answer_follows_an_edit_beside_a_sentence_that_keeps_an_old_figure(project, was, now, page):
    assert Shop(project, was, lockers=was.replace(", and a", ". A")).passes(now, lockers=page)


def test_a_refusal_does_not_follow_an_edit_that_gives_another_name(project):
    shop = Shop(project, "A locker is kept by Acme.", lockers="A locker is kept by Acme.")
    assert not shop.passes("I don't know.", lockers="A locker is kept by Globex.")


@pytest.mark.parametrize(("was", "now"), [(Shop.WAS, DENIED), (DENIED, Shop.WAS)])
def test_a_heading_that_asks_the_question_is_no_source_of_its_answer(project, was, now):
    heading = "Can you keep a locker for 4 hours after entry?"
    shop = Shop(project, was, lockers=f"{heading}\n\n{was}")
    page = f"{heading}\n\n{now}"
    assert shop.passes(now, lockers=page)
    assert not shop.passes({"answer": was, "retrieved": [{"id": "lockers", "text": page}]}, lockers=page)
    assert not shop.passes(now, lockers=f"{heading}\n\n{was.replace('You', 'Guests')}")


def test_a_stale_page_does_not_stop_a_pinned_case_from_following(project):
    shop = Shop(project, tips=Shop.WAS)
    assert shop.passes(Shop.NOW, lockers=Shop.NOW, tips=Shop.WAS)
    project.run("accept", expect=0)
    assert kept(project) == [Shop.NOW]


def test_a_pinned_refusal_follows_a_new_page(project):
    shop = Shop(project, "I don't know.", lockers=Shop.BESIDE)
    assert shop.passes(Shop.NOW, lockers=Shop.BESIDE, new=Shop.NOW)
    assert not shop.passes(Shop.NOW, lockers="Coats cost $1.")


def test_the_llm_judge_reads_only_changed_answers_and_its_verdicts_are_saved(project):
    whole, read = "You can have a refund if the ticket is unused.", []

    def respond(request):
        data = json.loads(request.json["messages"][1]["content"])
        read.append((data["statements"]["1"], data["answer"]))
        marks = {"1": {"evidence": "", "supported": "unused" in data["answer"]}}
        return 200, {"choices": [{"finish_reason": "stop", "message": {"content": json.dumps(marks)}}]}

    def say(answer):
        judge = {"judge": "llm", "model": "small", "url": "${JUDGE_URL}"}
        return asked(project, {"refund": [answer]}, drift={"judge": "llm"}, faithfulness=judge)

    with serving(respond) as url:
        for answer, command in (whole, "accept"), (whole, "check"), ("An unused ticket is refunded.", "check"):
            say(answer).run(command, env={"JUDGE_URL": url}, expect=0)
        say("You can have a refund.").run("check", env={"JUDGE_URL": url}, expect=1)
    assert read == [(whole, "An unused ticket is refunded."), (whole, "You can have a refund.")]
    assert rules(project) == ["changed-claim"]


@pytest.mark.parametrize(("accepted", "code"), [(["0321"], 1), (["0321", "0455", "0678", "0890"], 0)])
def test_a_masked_number_is_guarded_only_if_it_never_varied(project, accepted, code):
    asked(project, {"phone": [f"Call us on 020 7946 {end}." for end in accepted]}).run("accept", expect=0)
    printed = asked(project, {"phone": ["Call us on 020 7946 0999."]}).run("check", expect=code).stdout
    assert "7946" not in printed + project.read(ANSWERS)


def test_a_courtesy_is_not_shown_as_what_a_refusal_changed(project):
    asked(project, {"locker": [f"Happy to help! {OLD}"]}).run("accept", expect=0)
    printed = asked(project, {"locker": ["Sorry, I cannot help with that."]}).run("check", expect=1).stdout
    assert OLD in printed and "[-Happy" not in printed


def test_retrieved_text_that_was_never_kept_is_not_said_to_have_changed(project):
    script = {"locker": [{"answer": OLD, "retrieved": [{"id": "fees", "text": OLD}]}]}
    asked(project, script).run("accept", expect=0)
    printed = asked(project, script, grounding={"citations": "required"}).run("check", expect=1).stdout
    assert "cites no" in printed and "retrieved text changed" not in printed
