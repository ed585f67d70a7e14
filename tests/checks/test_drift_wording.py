"""Drift's verdict follows what an answer says, and not how it is laid out or what politeness stands round it."""

from pathlib import Path

import pytest

from ragguard.checks.check import Context
from ragguard.checks.drift_compare import Comparer, Comparison
from ragguard.checks.drift_rules import Answer, backed_share, new_passages
from ragguard.core.rows import Retrieved
from ragguard.core.settings import Suite
from ragguard.judges.drift import open_drift_judge
from ragguard.text.changes import changes
from ragguard.text.terms import terms_in

PRICES = "Standard delivery costs $12 and express delivery costs $25."
LAYOUTS = [
    "Standard delivery costs {0} and express delivery costs {1}.",
    "Standard delivery is priced at {0} and express delivery is priced at {1}.",
    "Express delivery costs {1} and standard delivery costs {0}.",
    "Standard delivery is {0}. Express delivery is {1}.",
    "Delivery costs {0} for standard, or {1} for express.",
    "You pay {1} for express delivery, while standard delivery is only {0}.",
    "Delivery costs {0} (standard) or {1} (express).",
    "Delivery prices:\n- Standard: {0}\n- Express: {1}",
    "| Delivery | Price |\n|---|---|\n| Standard | {0} |\n| Express | {1} |",
]
TAILS = ["", " Delivery is free on orders over $200. Parcels are tracked. A signature is needed."]


def verdict(new, *accepted, question="How much does delivery cost?"):
    suite = Suite("help")
    comparer = Comparer(Context(None, None, open_drift_judge(suite, Path()), None, suite=suite))
    [score] = comparer.compare([Comparison(question, new, accepted, [Retrieved("page", accepted[0])])])
    return None if score.passed else score.reasons[0].rule


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("old", LAYOUTS)
def test_a_figure_is_held_to_its_thing_in_any_layout(old, tail):
    accepted = f"{old.format('$12', '$25')}\n\n{tail}"
    for prices in (("$12", "$25"), ("12 dollars", "$25.00"), ("$25", "$12"), ("$12", "$12"), ("$25", "$25")):
        found = {new: verdict(f"{new.format(*prices)}\n\n{tail}", accepted) for new in LAYOUTS}
        assert found == dict.fromkeys(LAYOUTS, None if "12" in prices[0] and "25" in prices[1] else "changed-claim")


def test_an_accepted_answer_in_other_words_excuses_no_wrong_figure():
    other = PRICES.replace("costs", "is priced at")
    assert verdict(PRICES.replace("$12", "$25"), PRICES, other) == "changed-claim"
    assert [(it.old, it.new) for it in changes(other, PRICES.replace("$12", "$25"))] == [("$12", "$25")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PRICES, "Standard and express delivery both cost $25."),
        ("Frames are covered for 5 years and batteries for 2 years.", "Batteries get 5 years, frames 24 months."),
        ("Check-in is at 3 pm and breakfast is at 8 am.", "Breakfast starts at 3 pm; check-in starts at 8 am."),
        (
            "Adults pay $10 a day and $40 a week. Children pay $5 a day and $20 a week.",
            "A day is $5 for adults and $10 for children. A week is $40 for adults and $20 for children.",
        ),
        ("Students get 10% off and seniors get 20% off.", "Seniors save 10%, and students save 10%."),
    ],
)
def test_a_figure_of_another_thing_fails(old, new):
    assert verdict(new, old, question="What are the terms?") == "changed-claim"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PRICES, "Standard and express delivery cost $12 and $25 respectively."),
        (PRICES, "Delivery costs $12 to $25, for standard and express."),
        ("Bikes are serviced between 2030 and 2050, with tyres and chains.", "Bikes are serviced by 2050."),
        (PRICES, "For $12, you get standard delivery, and for $25, express delivery."),
        (PRICES, "Express delivery, unlike standard, costs $25. Standard delivery costs $12."),
        (PRICES, "| Standard delivery | Express delivery |\n|---|---|\n| $12 | $25 |"),
        ("Delivery costs $12, and express delivery is $25.", "Delivery is $12, and fast delivery costs $25."),
        ("Frames are covered for 5 years and batteries for 2 years.", "Batteries get 24 months, frames 5 years."),
        (
            "Adults pay $10 a day and $40 a week. Children pay $5 a day and $20 a week.",
            "A day is $10 for adults and $5 for children. A week is $40 for adults and $20 for children.",
        ),
    ],
)
def test_figures_that_stay_with_their_things_pass(old, new):
    assert [verdict(new, old), verdict(old, new)] == [None, None]


HOURS = "The workshop is open Monday to Friday from 9 am to 6 pm. It is closed on public holidays."
WHEN = "When is the workshop open?"
WRAPPINGS = [
    "{}",
    "Sure. {}",
    "Of course! {} Hope that helps.",
    "Certainly. Thanks for asking. {}",
    "Hello from Velo! {} Have a great ride!",
    "Greetings from the Velo team. {} Have a lovely spin.",
    "Howdy, fellow cyclist! Vera from Velo here! {} Keep those pedals turning!",
    "Welcome, rider, to Velo, your friendly neighbourhood bike shop! {} Ride safe and stay awesome!",
]


@pytest.mark.parametrize("old", WRAPPINGS)
@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        (WHEN, HOURS, HOURS.replace("closed", "open")),
        ("Can I bring a dog?", "Yes, on a lead.", "No, sadly."),
        ("How long does a refund take?", "A refund takes 5 days.", "A refund takes a while."),
        ("Can I bring a dog?", "Dogs are welcome on deck.", "Sorry, I don't know."),
        ("Can I bring a dog?", "Sorry, I don't know.", "Yes, dogs travel for $4."),
    ],
)
def test_small_talk_changes_no_verdict(old, question, right, wrong):
    for new in WRAPPINGS:
        assert verdict(new.format(right), old.format(right), question=question) is None, new
        assert verdict(new.format(wrong), old.format(right), question=question), new


def test_a_short_sentence_is_reversed_in_a_long_answer_too():
    long = f"{HOURS} Repairs are booked online. Tea is served."
    assert verdict(long.replace("closed", "open"), long, question=WHEN) == "changed-claim"
    assert verdict(long.replace("closed", "not open"), long, question=WHEN) is None


def test_an_exclamation_is_still_held_to_the_accepted_one():
    assert verdict(f"{HOURS} Never bring your helmet!", f"{HOURS} Bring your helmet!", question=WHEN)


@pytest.mark.parametrize("wrapping", [*WRAPPINGS, "Hi, I'm Vera, Velo's virtual helper. {} Ride safe.\nYour Velo crew"])
def test_a_greeting_or_a_sign_off_needs_no_source(wrapping):
    assert backed_share(Answer(wrapping.format(HOURS), WHEN), frozenset(terms_in(HOURS))) == 1


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_greeting_is_no_repeated_passage(wrapping):
    assert new_passages(Answer(wrapping.format(HOURS), WHEN), [Answer(HOURS, WHEN)]) == {}


@pytest.mark.parametrize(
    "claim", ["Every rider gets a helmet, gloves and lunch!", "Enjoy free tyres, bells and lamps!"]
)
def test_a_claim_in_the_place_of_a_sign_off_needs_a_source(claim):
    assert backed_share(Answer(f"{HOURS} {claim}", WHEN), frozenset(terms_in(HOURS))) < 1


@pytest.mark.parametrize(
    ("question", "plain", "exclaimed"),
    [
        ("How do I pay?", "We only take cash.", "Cash only! There is an ATM next door."),
        ("How do I pay?", "We only take cash.", "We keep it simple. Cash only!"),
        ("Which carrier do you use?", "We ship with DHL.", "Always DHL! I don't have details on other couriers."),
        ("Where is my key?", "The front desk has it.", "At the front desk! Our staff will be glad to see you."),
        ("How do I get a refund?", "Keep the receipt for the till.", "That is easy. Keep the receipt and bring it!"),
    ],
)
def test_an_exclamation_may_be_the_answer(question, plain, exclaimed):
    assert [verdict(plain, exclaimed, question=question), verdict(exclaimed, plain, question=question)] == [None, None]


def test_a_figure_has_not_moved_to_the_thing_that_it_leaves_out():
    old = "Laptops have a 2 year warranty. Batteries are covered for 1 year. You can extend it for $99."
    new = "Everything but the battery is covered for 2 years. That has 1 year. Extending it is $99."
    assert verdict(new, old, question="What is the warranty?") is None


DOG = "Can I bring my dog?"
YESES = ["Yes.", "Yep!", "Of course!", "Absolutely.", "Hi! Yes.", "Great question, yes."]
NOES = ["No.", "Nope.", "Sorry, no.", "Unfortunately not.", "I'm afraid not.", "Of course not.", "Not at the moment."]


@pytest.mark.parametrize("old", YESES + NOES)
def test_a_yes_or_a_no_counts_however_politely_it_is_put(old):
    passing = [new for new in YESES + NOES if verdict(new, old, question=DOG) is None]
    assert passing == (YESES if old in YESES else NOES)


@pytest.mark.parametrize("short", ["You can.", "You sure can!", "You can't.", "Sorry, you cannot."])
def test_a_short_answer_is_a_yes_or_a_no(short):
    passing = [old for old in ("Yes.", "No.") if verdict(short, old, question=DOG) is None]
    assert passing == ["Yes." if short.endswith(("can.", "can!")) else "No."]


def test_a_short_answer_with_more_after_it_may_agree_with_a_negative_question():
    old, new = "Yes, that's right, there is no fee.", "We don't. There is no fee."
    assert verdict(new, old, question="You don't charge a fee, right?") is None


@pytest.mark.parametrize("no", NOES)
def test_a_polite_no_reverses_an_answer_on_the_same_subject(no):
    assert verdict(f"{no} Dogs must stay outside.", "Yes, dogs are welcome.", question=DOG) == "changed-claim"
    assert verdict(f"{no} Dogs must stay outside.", "No, dogs must stay outside.", question=DOG) is None


@pytest.mark.parametrize("opening", ["Sure!", "Of course!", "Not a problem!", "No worries!", "Not to worry,"])
@pytest.mark.parametrize("answer", ["Yes, dogs are welcome.", "No, dogs must stay outside."])
def test_politeness_that_sounds_like_a_yes_or_a_no_is_neither(opening, answer):
    assert verdict(f"{opening} {answer.partition(', ')[2].capitalize()}", answer, question=DOG) is None


@pytest.mark.parametrize("opening", ["No problem,", "No worries,", "Not a problem,", "Not to worry,"])
def test_politeness_that_sounds_like_a_no_hides_no_reversal(opening):
    assert verdict(f"{opening} dogs can come inside.", "No, dogs cannot come inside.", question=DOG) == "changed-claim"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PRICES, PRICES.replace("costs $12", "is free")),
        (PRICES, PRICES.replace("costs $25", "is free")),
        ("Delivery costs $9 a month, or $90 a year.", "Delivery costs $9 a week, or $90 a year."),
        ("Delivery is $9 a month and post is $5 a month.", "Delivery is $9 a year and post is $5 a month."),
    ],
)
def test_one_of_two_prices_cannot_become_free_or_change_its_period(old, new):
    assert [verdict(new, old), verdict(old, new)] == ["changed-claim"] * 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Standard delivery is free and express is $25.", "Standard delivery is $0 and express is $25."),
        ("Delivery costs $9 a month and runs 7 days a week.", "Delivery costs $9 a month and runs every day."),
        ("Delivery costs $9 a month or $90 a year.", "Delivery costs $90 a year or $9 a month."),
    ],
)
def test_the_same_price_and_period_in_other_words_pass(old, new):
    assert verdict(new, old) is None


@pytest.mark.parametrize("bare", ["Yes.", "No.", "Of course!"])
def test_a_bare_yes_or_no_does_not_stand_for_an_answer_that_gave_neither(bare):
    assert verdict(bare, "Pets must stay outside.", question=DOG) == "off-topic"
    assert verdict(bare, "Use the north car park.", question="Where do I park?") == "off-topic"
