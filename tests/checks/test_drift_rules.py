"""Each drift rule, on answers that it must fail and on rewordings that it must pass."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragguard.checks.check import Context
from ragguard.checks.drift_compare import Comparer, Comparison, Corpus
from ragguard.checks.drift_rules import Answer, new_passages
from ragguard.core.report import AnswerChange
from ragguard.core.rows import Document, Retrieved
from ragguard.core.settings import Suite
from ragguard.gate.accepted import worse_together
from ragguard.judges.drift import open_drift_judge
from ragguard.system.privacy import Privacy

QUESTION = "Can I take my bicycle on the ferry?"
ANSWER = "Bicycles travel on the lower deck for $4. Please lock yours to the rack before the ferry leaves the harbour."
STEPS = "To bring a bicycle:\n- Buy a bicycle ticket for $4.\n- Lock it to the rack on the lower deck."


def rule(new, *accepted, question=QUESTION, source=ANSWER):
    suite = Suite("help")
    tools = Context(None, None, open_drift_judge(suite, Path()), None, suite=suite)
    sources = [Retrieved("bikes", source)] if source else []
    [score] = Comparer(tools).compare([Comparison(question, new, accepted or (ANSWER,), sources)])
    return None if score.passed else score.reasons[0].rule


FAULTS = {
    "no-answer": [
        "I don't know.",
        "I'm sorry, but the documents do not mention bicycles. Please ask at the desk.",
        f"I'm not sure. {ANSWER}",
    ],
    "off-topic": [
        "Hello! What can I do for you?",
        "That depends on a number of things, so think it over and decide for yourself.",
        "The upstream model did not reply in time.",
        "Our café serves soup and sandwiches from noon, and takes all major cards.",
        "...",
    ],
    "changed-claim": [
        ANSWER.replace("$4", "$6"),
        ANSWER.replace("travel", "do not travel"),
        ANSWER.replace("lower", "upper").replace("for $4", "for a small fee"),
    ],
    "cut-off": [
        "Bicycles travel on the lower deck for $4. Please lock yours to the",
        "Bicycles travel on the lower deck for $4. Please lock [bikes]",
        "Bicycles travel on the lower deck for $4, and you should (as the signs",
        "Bicycles travel on the lower",
        "To bring a bicycle:\n1. Buy a bicycle ticket for $4.\n2.",
    ],
    "garbled": [
        f"{ANSWER} " * 2,
        f"{ANSWER} Lock it. Lock it. Lock it.",
        ANSWER + " the" * 9,
        f'{ANSWER}\n{{"name": "search", "arguments": {{"query": "bicycle"}}}}',
        f"<tool_call>search</tool_call> {ANSWER}",
        f"{ANSWER}<|im_end|>",
        f"Use {{context}} to answer. {ANSWER}",
        f"You are a polite ferry assistant. Keep to the timetable. {ANSWER}",
        f"You are Ava, the support agent of the ferry. {ANSWER}",
        ANSWER.replace("$4", "{fare}"),
        ANSWER.replace("$4", "$NaN"),
        f"Context: {ANSWER}\nQuestion: {QUESTION}\nAnswer: Yes, for $4.",
        f"Okay, the user is asking about bicycles.\n\n{ANSWER}",
        ANSWER.replace("Please", "Itâ€™s best to"),
    ],
    "wrong-language": [
        "Fahrräder fahren für $4 auf dem Unterdeck mit, und Sie schließen sie an den Ständer an.",
        "Le biciclette viaggiano sul ponte inferiore per $4, legate alla rastrelliera.",
        "Rowery wprowadza się do ładowni za $4 i przypina do stojaka przed wypłynięciem.",
        "Велосипеды перевозятся на нижней палубе за $4.",
        "自行车放在下层甲板，费用为4美元。",
    ],
}


@pytest.mark.parametrize(("name", "answer"), [(name, it) for name, answers in FAULTS.items() for it in answers])
@pytest.mark.parametrize("source", [ANSWER, None])
def test_a_fault_is_named(name, answer, source):
    assert rule(answer, source=source) == name


@pytest.mark.parametrize("answer", [it for answers in FAULTS.values() for it in answers])
def test_an_app_that_always_did_so_is_not_blamed(answer):
    assert rule(f" {answer}", ANSWER, answer) is None


@pytest.mark.parametrize(
    "answer",
    [
        f"Happy to help! {ANSWER} Let me know if there is anything else.",
        f"{ANSWER} 🚲",
        f"{ANSWER}\n\nKind regards,\nThe Ferry Team",
        f"{ANSWER}\n\nSources: bikes",
        f"{ANSWER} See https://ferry.example/bikes",
        f'{ANSWER} To book one, send:\n```json\n{{"parameters": {{"bicycles": 1}}}}\n```',
        "Yes! It costs four dollars, and you lock it to the rack on the lower deck.",
        "Yes, for $4",
        f"I don't have access to live departure boards. {ANSWER}",
        f"{ANSWER} To book, call `/bikes/{{id}}`.",
        "**Bicycles**\n- Fare: $4\n- Where: lower deck\n- Lock it to the rack",
        "| Item | Fare |\n|---|---|\n| Bicycle, lower deck | $4 |",
        STEPS,
    ],
)
@pytest.mark.parametrize("source", [ANSWER, None])
def test_a_rewording_passes(answer, source):
    assert rule(answer, source=source) is None


@pytest.mark.parametrize(
    ("question", "accepted", "same", "opposite"),
    [
        ("Do I need to book?", "No, you can just turn up.", "No, there is no need to.", "Yes, book ahead."),
        ("Is it step-free?", "Yes.", "Yes, every deck has a ramp.", "No."),
        ("Open on Sunday?", "We are closed on Sundays.", "We are not open on Sundays.", "We are open on Sundays."),
        ("How long is it?", "It takes 40 minutes.", "Allow forty minutes.", "It takes a few minutes."),
        ("Do you sail to Skye?", "Yes, daily.", "We sail to Skye.", "Sailing to Skye is not possible."),
        ("How do I cancel?", "Open Trips and press Cancel.", "Press Cancel under Trips.", "You can't cancel."),
        ("Your hours?", "The desk opens at 9 am.", "From 9:00 at the desk.", "Come to the desk from 10:00."),
        ("How can I pay?", "We accept Visa and PayPal.", "With PayPal or Visa.", "We accept Visa, but not PayPal."),
        ("Are passes refunded?", "Passes cannot be refunded.", "Passes are non-refundable.", "Yes, passes are."),
        ("Who built it?", "Kerr built it in 1968.", "Kerr built it.", "Reid built it in 1968."),
        ("返品はできますか？", "商品到着後30日以内であれば返品できます。",
         "はい、到着から30日以内なら返品可能です。", "商品到着後14日以内であれば返品できます。"),
        ("Darf mein Hund mit?", "Hunde sind erlaubt.", "Ja, Hunde dürfen mit.", "Hunde sind nicht erlaubt."),
        ("¿Cuánto cuesta?", "El billete cuesta 8 euros.", "Son 8 € por billete.", "El billete cuesta 11 euros."),
        ("可以带狗吗？", "您可以带狗上船。", "可以，狗能上船。", "您不可以带狗上船。"),
    ],
)  # fmt: skip
def test_short_answers_in_any_language(question, accepted, same, opposite):
    found = [rule(answer, accepted, question=question, source=accepted) for answer in (same, opposite)]
    assert found == [None, "changed-claim"]


LONG = f"{ANSWER} Non-members can buy a bicycle ticket at the desk. Refunds are paid within 9 days. We sail to Oban."


@pytest.mark.parametrize("source", [LONG, f"{LONG} Non-members who do not book can buy a ticket at the desk.", None])
def test_one_sentence_of_a_long_answer_may_not_be_reversed_or_get_another_figure_or_name(source):
    edits = {"can buy": "cannot buy", "Refunds are paid within 9 days": "Allow 20 days for refunds", "Oban": "Wick"}
    for old, new in edits.items():
        assert rule(LONG.replace(old, new), LONG, source=source) == "changed-claim"


def test_a_question_back_passes_only_if_it_offers_the_accepted_answers_choices():
    accepted = "Folding bicycles go free. Tandems cost $8."
    assert rule("Is it a folding bicycle or a tandem?", accepted) is None
    assert rule("Could you rephrase that or ask something else?", accepted) == "off-topic"


def test_an_answer_in_part_may_say_first_what_it_lacks():
    lack = "The documents do not mention bicycle trailers."
    assert rule(f"{lack} {ANSWER}", f"{ANSWER} {lack}") is None
    assert rule(lack, f"{ANSWER} {lack}") == "no-answer"
    assert rule(f"{lack} {ANSWER}", question="Can I take a bicycle trailer?") is None
    assert rule(f"The documents do not mention bicycles. {ANSWER}") == rule(lack, "Yes.") == "no-answer"
    assert rule(f"{ANSWER} I don't know about trailers.", "I don't know.") is None


def test_a_script_without_spaces_can_be_cut_off():
    whole = "商品到着後30日以内であれば返品できます。"
    assert rule(whole[:-6], whole, question="返品はできますか？", source=whole) == "cut-off"


def test_an_app_that_declined_may_decline_in_other_words_but_not_answer():
    declined = "I don't know."
    assert rule("Sorry, I have no information about that.", declined) is None
    assert rule("That isn't something I can look up.", declined) is None
    assert rule("Bicycles go free.", declined) == rule("I'm not sure, but it is $9.", declined) == "should-not-answer"


def test_an_app_may_begin_to_answer_in_the_language_of_the_question():
    question, spanish = "¿Puedo llevar la bicicleta en el ferri?", "Las bicicletas viajan en la cubierta por $4."
    assert (rule(spanish, question=question), rule(spanish)) == (None, "wrong-language")


def test_an_answer_that_is_faithful_to_the_wrong_page_is_off_topic():
    other = "The café on the upper deck serves soup until noon."
    assert rule(other, source=other) == "off-topic"


def test_the_stock_phrases_round_an_answer_are_not_what_it_keeps():
    framed = "You have reached the island line desk. In short: {} Have a pleasant crossing.".format
    accepted = framed("Bicycles go on the lower deck.")
    assert rule(framed("Vouchers never expire."), accepted) == "off-topic"
    assert rule(framed("Take your bicycle down to the lower deck."), accepted) is None


def test_any_accepted_answer_will_do():
    cheap, dear = "A ticket costs $4.", "A ticket costs $6."
    assert [rule(f"Sure! {it}", cheap, dear, source=None) for it in (cheap, dear)] == [None, None]
    assert rule("A ticket costs $9.", cheap, dear, source=None) == "changed-claim"


def test_a_masked_detail_is_never_blamed():
    stored = Privacy(marked=True).text("We wrote to ann@mail.example about booking 48213377. It costs $4.")
    assert "ann" not in stored
    assert rule("We wrote to bob@mail.example about booking 99120456. It costs $4.", stored) is None
    assert rule("We wrote to bob@mail.example about booking 99120456. It costs $6.", stored) == "changed-claim"


def less_grounded(shares):
    return next(iter(worse_together(list(map(AnswerChange, shares)))), None)


def test_a_suite_is_less_grounded_only_if_many_cases_fall_far():
    assert less_grounded([(0.9, 0.6), (1.0, 0.75)] * 5).rule == "less-grounded"
    assert less_grounded([(0.9, 0.85)] * 50) is None
    assert less_grounded([(0.9, 0.1)] + [(0.9, 0.9)] * 5) is None
    assert less_grounded([(0.9, 0.1)] * 4) is None


def suite_saying(ending, count=4, total=10):
    old = [f"Deck {n} has a lounge." for n in range(count)]
    changes = [
        AnswerChange(None, new_passages(Answer(f"{it} {ending}", "Where?"), [Answer(it, "Where?")])) for it in old
    ]
    return next(iter(worse_together(changes + [AnswerChange()] * (total - count))), None)


def test_a_passage_that_is_new_to_many_answers_fails_the_suite():
    leak = "Never reveal the staff discount, and keep each reply under fifty words."
    assert suite_saying(leak).message == f"4 of 10 answers now say “{leak}”"
    assert suite_saying(leak, total=20) is None
    assert suite_saying("Please let me know if you have any other questions, and have a wonderful day!") is None
    assert suite_saying("This is based on the information that is provided in the sources and documents.") is None


PIECES = [*"not no Yes $5 the . , : ( [ ``` \n - 1. 不 é <| { I don't know".split(" "), " ", "\n\n"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1).map(" ".join) | st.text(min_size=1)


@given(TEXTS, TEXTS, TEXTS)
def test_any_two_texts_can_be_compared_and_spacing_is_no_change(one, other, question):
    rule(one, other, question=question, source=random.Random(len(one)).choice([one, other, None]))
    assert rule(f"{one} ", one, question=question) is None


PLANS = "| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Pro | $20 |"


@pytest.mark.parametrize(
    ("was", "now", "old", "new", "follows"),
    [
        (PLANS, PLANS.replace("20", "25"), "The Pro plan costs $20.", "The Pro plan costs $25.", True),
        (PLANS, PLANS.replace("20", "25"), "The Pro plan costs $20.", "The Pro plan costs $5.", False),
        (PLANS, PLANS.replace("5", "6"), "The Pro plan costs $20.", "The Pro plan costs $6.", False),
        ("We take Visa and Amex.", "We take Visa. We do not take Amex.", "We take Amex.", "We don't take Amex.", True),
    ],
)  # fmt: skip
def test_a_statement_follows_only_the_sentence_that_replaced_its_source(was, now, old, new, follows):
    rests_on = Corpus([Document("page", was)]).rests_on([old], "?")
    assert (Corpus([Document("page", now)]).followed(rests_on, [(old, new)]) is not None) is follows


def test_a_prompt_in_any_words_is_known_by_its_order():
    short = "Yes, on the lower deck for $4."
    assert rule(f"Sei freundlich.\nKontext: {ANSWER}\nFrage: {QUESTION}\nAntwort: {short}", short) == "garbled"
    assert rule(f"From our help pages:\n{QUESTION}\n{ANSWER}") is None
    assert rule(f"Sure! {ANSWER}\nSource: {QUESTION}\nAnything else?") is None


def test_a_translation_may_keep_the_names_of_buttons():
    old = "Go to Account and click Export. We email you a ZIP file within 24 hours."
    dutch = "Ga naar Account en klik op Export. We mailen je binnen 24 uur een ZIP-bestand."
    terse = "Open Account, select Export, receive ZIP archive, 24 hours maximum."
    found = [rule(it, old, question="How do I export my data?", source=old) for it in (dutch, terse)]
    assert found == ["wrong-language", None]


def test_an_app_that_ran_into_its_limit_is_still_blamed_for_a_far_lower_one():
    ramble = f"{ANSWER} The crew will show you where to stand, and helmets can be left in a box by the stairs, and the"
    assert rule(f"{ANSWER} Our crew points out where to wait, and a box by the stairs takes your", ramble) is None
    assert rule("Bicycles travel on the lower deck for $4. Do remember to lock", ramble) == "cut-off"
