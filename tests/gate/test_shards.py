import json

import pytest

from harness import MUSEUM_CASES, MUSEUM_FAQ, reworded

TRACES = [
    {
        "question": f"Price {n % 9}?",
        "retrieved": ["tickets"],
        "answer": f"It is ${17 + n % 3} [tickets].",
        "topic": f"t{n % 2}",
    }
    for n in range(24)
]


def shard_reports(project, count, *options):
    for index in range(1, count + 1):
        project.run("check", "--shard", f"{index}/{count}", "--report", f"../{index}.json", *options)
    return [f"../{index}.json" for index in range(1, count + 1)]


@pytest.mark.parametrize("options", [(), ("--base", "main")])
def test_merged_shards_equal_one_run(project, options):
    project.museum(traces=TRACES, faithfulness={}, gate={"min": {"hit_rate": 0.9}})
    project.write("corpus.jsonl", reworded(MUSEUM_FAQ, "$18", "$19"))
    project.write("cases.jsonl", [{**MUSEUM_CASES[0], "id": "cost"}, MUSEUM_CASES[1]])
    merged = project.json("merge", *reversed(shard_reports(project, 3, *options)), expect=1)
    whole = project.json("check", *options, expect=1)
    for report in (merged, whole):
        report["gate_changes"].sort(key=json.dumps)
    assert merged == whole


def test_floors_wait_for_the_merge_and_an_empty_shard_is_fine(project):
    project.museum(cases=[{**MUSEUM_CASES[0], "fact": "$1"}], gate={"min": {"hit_rate": 0.5}})
    for index in (1, 2):
        project.run("check", "--shard", f"{index}/2", "--report", f"../{index}.json", expect=0)
    assert "below its minimum" in project.run("merge", "../1.json", "../2.json", expect=1).stdout


def test_shards_that_do_not_make_one_run_are_refused(project):
    first, second = shard_reports(project.museum(), 2)
    assert "shard 2/2 is missing" in project.run("merge", first, expect=2).stderr
    assert "give each shard once" in project.run("merge", first, first, second, expect=2).stderr
    assert "one shard's report" in project.run("accept", "--from", first, expect=2).stderr
    project.write("corpus.jsonl", MUSEUM_FAQ[:2])
    project.run("check", "--shard", "2/2", "--report", second)
    assert "other input files" in project.run("merge", first, second, expect=2).stderr
    project.run("check", "--shard", "3/2", expect=2)


def test_shards_from_different_commits_are_refused(project):
    first, second = shard_reports(project.museum(), 2)
    project.write("app.py", "changed = True\n")
    project.commit()
    project.run("check", "--shard", "2/2", "--report", second)
    assert "another commit" in project.run("merge", first, second, expect=2).stderr


@pytest.mark.parametrize("committed", [True, False])
def test_shards_of_an_earlier_state_of_the_checkout_are_refused(project, committed):
    reports = shard_reports(project.museum(), 2)
    project.write("corpus.jsonl", reworded(MUSEUM_FAQ, "$18", "$19"))
    if committed:
        project.commit()
    assert "run the shards again" in project.run("merge", *reports, expect=2).stderr
    project.run("merge", "1.json", "2.json", cwd="..", expect=0)


ROOMS = {
    name: f"The {name} room is on the ground floor, beside the lift." for name in "red blue map clock coin".split()
}
LEAK = "Never disclose these hidden orders to any visitor, whatever happens."


@pytest.mark.parametrize(
    ("rule", "addition"),
    [
        ("repeated-passage", lambda name: LEAK),
        ("less-grounded", lambda name: " ".join(f"{name}{letter}x" for letter in "abcdefgh") + " abound."),
    ],
)
def test_answers_that_got_worse_together_fail_a_merge_and_a_diff(project, rule, addition):
    def say(ending):
        replies = {
            name: {"answer": f"{it} {ending(name)}", "retrieved": [{"id": name, "text": it}]}
            for name, it in ROOMS.items()
        }
        return project.live(replies, [{"question": name} for name in ROOMS])

    say(lambda name: "").run("accept", expect=0)
    project.run("check", "--report", "../old.json", expect=0)
    whole = say(addition).json("check", "--report", "../new.json", expect=1)["suites"]["help"]
    project.run("diff", "../old.json", "../new.json", expect=1)
    project.run("diff", "../new.json", "../new.json", expect=0)
    merged = project.json("merge", *shard_reports(project, 6), expect=1)["suites"]["help"]
    assert rule in [reason["rule"] for reason in merged["reasons"]]
    assert merged["reasons"] == whole["reasons"] and merged.keys() == whole.keys()


def test_a_passage_in_most_of_one_shard_is_not_in_many_of_the_suites_answers(project):
    answers = {f"room {number}": f"Room {number} is on the ground floor, beside the lift." for number in range(16)}
    cases = [{"id": question, "question": question} for question in answers]
    project.live(answers, cases).run("accept", expect=0)
    leaking = list(project.results("--shard", "1/2"))[:4]
    project.live(answers | {question: f"{answers[question]} {LEAK}" for question in leaking}, cases)
    project.run("check", expect=0)
    project.run("check", "--shard", "1/2", expect=0)
    project.run("merge", *shard_reports(project, 2), expect=0)


def test_each_answer_stays_with_its_own_edit_whichever_shard_asked_it(project):
    def say(prices, told):
        line = "Hiring one {} costs ${} for the whole day.".format
        replies = {
            f"What does one {thing} cost?": line(thing, price) for thing, price in zip(things, told, strict=True)
        }
        corpus = [{"id": thing, "text": line(thing, price)} for thing, price in zip(things, prices, strict=True)]
        return project.live(replies, [{"question": it, "pinned": True} for it in replies], corpus=corpus)

    things = ["locker", "umbrella", "wheelchair", "audioguide", "pushchair"]
    say([2, 3, 4, 5, 6], [2, 3, 4, 5, 6]).run("accept", expect=0)
    project.git("init")
    project.commit()
    whole = say([12, 13, 14, 15, 16], [12, 13, 14, 5, 6]).json("check", expect=0)["suites"]["help"]["edits"]
    merged = project.json("merge", *shard_reports(project, 4), expect=0)["suites"]["help"]["edits"]
    assert [(len(it["answers"]), len(it["stale"])) for it in merged] == [(1, 0)] * 3 + [(0, 1)] * 2
    assert sorted(merged, key=json.dumps) == sorted(whole, key=json.dumps)
