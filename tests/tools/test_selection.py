import csv
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragguard.core.rows import Case, Utterance
from ragguard.tools.build import Counts, SetHealth, summarise, turning_point
from ragguard.tools.selection import Rules, Selector, SimilarityIndex, word_set

thresholds = st.fractions(Fraction(1, 20), 1, max_denominator=20)
texts = st.lists(st.sampled_from("abcdefghijkl"), max_size=14).map(" ".join)


def alike(first, second, threshold):
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (first, second))
    return not ours | theirs or Fraction(len(ours & theirs), len(ours | theirs)) >= threshold


def by_all_pairs(messages, threshold, keep_cross_topic):
    kept = {}
    for row, message in enumerate(messages, 1):
        matches = [at for at, other in kept.items() if alike(message.text, other.text, threshold)]
        own = [at for at in matches if kept[at].topic == message.topic]
        if own:
            yield "repeat", own[0]
        elif matches and not keep_cross_topic:
            yield "cross_topic", matches[0]
        else:
            kept[row] = message
            yield "kept", None


def statuses(*texts, threshold="0.8"):
    return [d.status for d in Selector([Utterance(text) for text in texts]).decide(Rules(Fraction(threshold), 3))]


@settings(max_examples=200)
@given(st.lists(st.builds(Utterance, texts, st.sampled_from(["x", "y", None])), max_size=40), thresholds, st.booleans())
def test_the_index_decides_as_all_pairs_do(messages, threshold, keep_cross_topic):
    decisions = Selector(messages).decide(Rules(threshold, 2, keep_cross_topic))
    assert [(d.status, d.duplicate_of) for d in decisions] == list(by_all_pairs(messages, threshold, keep_cross_topic))


@pytest.mark.parametrize("threshold", ["0.1", "1/3", "0.5", "0.75", "0.9", "1"])
def test_crowded_shelves_give_every_match(threshold):
    subsets = [" ".join(word for bit, word in enumerate("abcdefg") if number >> bit & 1) for number in range(128)]
    sets = list(map(word_set, subsets))
    index = SimilarityIndex(Fraction(threshold), sets * 2)
    for key, words in enumerate(sets):
        index.add(key, words)
    for text, words in zip(subsets, sets, strict=True):
        assert index.matches(words) == [
            at for at, other in enumerate(subsets) if alike(text, other, Fraction(threshold))
        ]


@given(st.text(st.sampled_from("aBzéÉßΣжệﬁ\ufe0f_09 '’-.…£€™½²—“\n\u200b\xa0🙂")))
def test_words_of_spaced_scripts_are_the_runs_of_word_characters(text):
    assert set(word_set(text)) == set(re.findall(r"\w+", text.lower()))


def test_a_similarity_equal_to_the_threshold_drops_the_message():
    words = [f"w{n}" for n in range(100)]
    assert 0.55 * 100 > 55
    assert statuses(" ".join(words), " ".join(words[:55]), threshold="0.55") == ["kept", "repeat"]
    assert statuses(" ".join(words), " ".join(words[:54]), threshold="0.55") == ["kept", "kept"]


def test_messages_without_words_repeat_only_each_other():
    assert statuses("???", "hello", "🙂") == ["kept", "kept", "repeat"]


def test_a_blank_message_is_never_selected():
    decisions = Selector([Utterance(" "), Utterance("hello")]).decide(Rules(Fraction(4, 5), 1))
    assert [decision.selected for decision in decisions] == [False, True]


def test_threshold_one_drops_only_the_same_words():
    assert statuses("a b c", "C, b a a!", "a b c d", threshold="1") == ["kept", "repeat", "kept"]


@pytest.mark.parametrize(
    "trio",
    [
        ("请问博物馆周末几点开门", "请问博物馆周末几点开门呢", "门票多少钱"),
        ("टिकट कितने का है", "टिकट कितने का है?", "टिकट कितनी की है"),
        ("Wo ist das Café?", "WO IST DAS CAFE\u0301", "Wo ist das Klo?"),
    ],
)
def test_other_scripts(trio):
    assert statuses(*trio) == ["kept", "repeat", "kept"]


def test_existing_cases_displace_messages_and_fill_the_quota():
    existing = [Case("old", "Send my ticket to [email]", topic="tickets"), Case("bare", "Is there a lift?")]
    messages = [
        Utterance("Send my ticket to kim.lee@example.org", "tickets"),
        Utterance("is there a lift", "access"),
        Utterance("Can I change the date?", "tickets"),
        Utterance("Do students pay less?", "tickets"),
    ]
    decisions = Selector(messages, existing).decide(Rules(Fraction(4, 5), 2))
    assert [(d.status, d.duplicate_of_case, d.selected) for d in decisions] == [
        ("repeat", "old", False),
        ("repeat", "bare", False),
        ("kept", None, True),
        ("kept", None, False),
    ]


def test_the_summary_compares_the_set_with_the_log_as_it_came():
    rows = [("lost my coat", "lost"), ("Lost my coat!", "lost"), ("found a key", "lost"), ("lost my coat", "shop")]
    summary = summarise(Selector([Utterance(*row) for row in [*rows, ("a map", "info")]]), Rules(Fraction(4, 5), 2))
    assert (summary.cleaned, summary.as_it_came) == (SetHealth(3, 0), SetHealth(4, 1))
    assert (summary.missing_topics, summary.short_topics) == (["shop"], {"info": 1})


def test_the_turning_point_is_the_last_threshold_before_lookalikes_outrun_repeats():
    sweep = [Counts(0.5, 0, 12, 9, 0), Counts(0.6, 0, 10, 2, 0), Counts(0.7, 0, 4, 1, 0), Counts(0.8, 0, 4, 1, 0)]
    assert turning_point(sweep) == 0.6
    assert turning_point(sweep[1:]) is None


def test_banking77_keeps_the_known_count(data):
    with (data / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        found = statuses(*(row["text"] for row in csv.DictReader(file)))
    assert (found.count("kept"), len(found)) == (9363, 10003)


def test_the_selection_spans_a_sorted_log_and_takes_what_is_asked_most():
    texts = [f"{subject} a{subject}{n} b{subject}{n}" for subject in ("fees", "hours", "maps") for n in range(30)]
    log = [Utterance(text) for text in (*texts, *[texts[41]] * 3, *[texts[42]] * 2)]
    chosen = [log[it.row - 1].text for it in Selector(log).decide(Rules(Fraction(4, 5), 5)) if it.selected]
    assert len(chosen) == 5 and {texts[41], texts[42]} < set(chosen)
    assert {text.split()[0] for text in chosen} == {"fees", "hours", "maps"}
