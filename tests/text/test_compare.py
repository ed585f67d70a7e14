import random

import pytest

from ragguard.text.changes import changes, differing_spans
from ragguard.text.compare import compare, compare_sentences, likeness
from ragguard.text.languages import reading_as
from ragguard.text.sentences import sentences_of


def kinds(old, new):
    return [pair.kind for pair in compare(old, new) if pair.kind != "same"]


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("Return a bike within 30 days.", "Return a bike within 14 days.", ("figure", "30 days", "14 days")),
        (
            "You have 30 days to return a bike.",
            "Bikes may be returned for two weeks.",
            ("figure", "30 days", "two weeks"),
        ),
        ("Pro costs $9 a month.", "Pro costs $9 a year.", ("figure", "a month", "a year")),
        ("You can add 5 sites.", "You can add 10 sites.", ("figure", "5", "10")),
        ("Post takes 3-5 days.", "Post takes 5 days.", ("figure", "3-5 days", "5 days")),
        ("Parking is free for customers.", "Parking costs $4 for customers.", ("figure", "free", "$4")),
        ("Hermes brings the parcel.", "Yodel brings the parcel.", ("name", "Hermes", "Yodel")),
        ("Price: $5", "Price: €5", ("figure", "$5", "€5")),
        ("Return an unused bike within 30 days.", "Return an unused bike.", ("figure", "30 days", "")),
        ("We ship with DHL.", "We ship with FedEx.", ("name", "DHL", "FedEx")),
        ("We ship to Austria.", "We ship to Australia.", ("name", "Austria", "Australia")),
        ("We accept Visa, PayPal and Amex.", "We accept Visa and Amex.", ("name", "PayPal", "")),
        ("Each file may have 5 MB.", "Each file may have 5 GB.", ("name", "MB", "GB")),
        ("Set site_id in the request.", "Set domain_id in the request.", ("name", "site_id", "domain_id")),
        ("Helmets cannot be returned.", "Helmets can be returned.", ("negation", "cannot", "can")),
        ("Helmets can be returned.", "Helmets can’t be returned.", ("negation", "can", "can’t")),
        ("The plan covers glasses.", "The plan does not cover glasses.", ("negation", "covers", "does not cover")),
        ("We support fax.", "We no longer support fax.", ("negation", "", "no longer")),
        ("The bike must be used.", "The bike must be unused.", ("negation", "used", "unused")),
        ("Tracking is enabled by default.", "Tracking is disabled by default.", ("negation", "enabled", "disabled")),
        (
            "Click “Cancel plan” to leave.",
            "Click “Cancel my subscription” to leave.",
            ("name", "Cancel plan", "Cancel my subscription"),
        ),
        ("Returns are free unless you used it.", "Returns are free.", ("negation", "unless you used it", "")),
        ("You should check if it fits.", "Before buying, you should not check if it fits.", ("negation", "", "not")),
        ("We deliver on weekdays only.", "We do not deliver on weekdays.", ("negation", "", "do not")),
        ("Yes.", "No.", ("negation", "Yes", "No")),
        ("Helme können zurückgegeben werden.", "Helme können nicht zurückgegeben werden.", ("negation", "", "nicht")),
        ("Sie haben dreißig Tage Zeit.", "Sie haben vierzehn Tage Zeit.", ("figure", "dreißig Tage", "vierzehn Tage")),
        ("Шлем можно вернуть в магазин.", "Шлем нельзя вернуть в магазин.", ("negation", "можно", "нельзя")),
        ("头盔可以退货。", "头盔不可以退货。", ("negation", "", "不")),
        ("您可以在30天内退货。", "您可以在14天内退货。", ("figure", "30天", "14天")),
    ],
)
def test_what_changed_is_named(old, new, change):
    [pair] = compare(old, new)
    assert (pair.kind, [(it.kind, it.old, it.new) for it in pair.changes]) == ("changed", [change])
    assert all((old[slice(*it.old_span)], new[slice(*it.new_span)]) == (it.old, it.new) for it in pair.changes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We send a receipt by e-mail.", "We send a reciept by e-mail."),
        ("We accept Mastercard.", "We accept Mastercrad."),
        ("Sign in with Github.", "Sign in with Git Hub."),
        ("You have 14 days to return it.", "You have two weeks to return it."),
        ("Helmets cannot be returned.", "Helmets can't be returned."),
        ("Helmets cannot be returned.", "You are not able to return helmets."),
        ("Return it within 30 days.", "Do not return it after 30 days."),
        ("La spedizione costa 7 euro in tutta Italia.", "Spedire in Italia costa 7 euro."),
        ("We ship to St Ives and Truro.", "We ship to Saint Ives and Truro."),
        ("It weighs 1905 grams.", "It weighs one thousand, nine hundred and five grams."),
        ("It is fast and cheap.", "It is not only fast but cheap."),
        ("Open the app and choose a plan.", "Open the Acme app and choose a plan."),
        ("Post costs $5 and takes 3 days.", "Post takes 3 days and costs $5."),
        ("Sie können das Fahrrad mit der Post an uns senden.", "Sie können das Rad mit der Post an uns senden."),
        (
            "Bikes are repaired within 3 days, and helmets cost $40.",
            "Bikes are repaired within 3 days. Helmets cost $40.",
        ),
    ],
)
def test_a_typo_a_rewording_a_split_or_a_merge_changes_nothing(old, new):
    assert set(kinds(old, new)) == set(kinds(new, old)) == {"reworded"}


def test_markup_wrapping_citations_and_order_are_no_difference():
    old = "# Returns\n\n- Return any **bike** bought from\n  Acme within [30 days](a.md) [1].\n- It is free."
    new = "Returns\n=======\n\n1. It is free!\n2. Return any bike bought from Acme within [30 days](b.md)."
    assert kinds(old, new) == []
    assert sentences_of(new)[2] == "Return any bike bought from Acme within 30 days."


def test_figures_that_change_places_have_changed():
    assert len(changes("Basic costs $5 and Pro costs $9.", "Basic costs $9 and Pro costs $5.")) == 2


def test_a_figure_that_changes_in_a_merge_is_found():
    pairs = compare(
        "Bikes can be returned to any shop. The refund takes 5 days.",
        "Bikes can be returned to any shop, and the refund takes 9 days.",
    )
    assert [(it.old, it.new) for pair in pairs for it in pair.changes] == [("5 days", "9 days")]


def test_a_sibling_that_stays_is_no_successor():
    both = "Post to Italy costs $5. Post to Spain costs $9."
    assert kinds(both, "Post to Spain costs $9.") == ["removed"]
    assert kinds("Post to Spain costs $9.", both) == ["added"]


def test_of_two_copies_the_edited_one_is_found_by_its_neighbours():
    old = ["Basic", "The limit is 5 sites.", "Pro", "The limit is 5 sites."]
    [pair] = [it for it in compare_sentences(old, ["Basic", "The limit is 3 sites.", *old[2:]]) if it.kind != "same"]
    assert (pair.kind, pair.old_at, pair.new_at) == ("changed", 1, 1)


def test_thousands_of_like_rows_are_each_paired_with_their_own():
    old, new = ([f"Part P{n} costs ${n + rise}." for n in range(3000)] for rise in (1, 2))
    assert [(pair.kind, pair.new_at) for pair in compare_sentences(old, new[::-1])] == [
        ("changed", 2999 - n) for n in range(3000)
    ]


def test_a_change_far_into_a_sentence_without_end_is_found():
    old = "word " * 5000 + "costs $5 " + "more " * 5000
    [change] = changes(old, old.replace("$5", "$7"))
    assert (old[slice(*change.old_span)], change.new) == ("$5", "$7")


def test_every_sentence_is_in_a_pair():
    pick = random.Random(0)
    vocabulary = "bike helmet not can't costs $5 30 days Acme PayPal No, if return 不 退货 | ? ( yes".split()
    for _ in range(300):
        old, new = (
            [" ".join(pick.choices(vocabulary, k=pick.randint(1, 7))) for _ in range(pick.randint(0, 5))] for _ in "ab"
        )
        pairs = compare_sentences(old, new)
        assert {it.old_at for it in pairs} - {None} == set(range(len(old)))
        assert {it.new_at for it in pairs} - {None} == set(range(len(new)))


def test_likeness_goes_by_stems_in_the_suites_language():
    assert likeness("Bikes are returned.", "You return the bike.") == 1
    assert likeness("Bikes are returned.", "Thanks for asking!") == 0
    with reading_as("german"):
        assert likeness("die Fahrräder und Helme", "das Fahrrad mit Helm") == 1


def test_differing_spans():
    assert differing_spans("It costs $5.50, sir.", "it now costs $6") == ([(9, 19)], [(3, 6), (13, 15)])


def test_before_is_the_opposite_of_some_hours_after():
    [change] = changes("Check-in opens 2 hours before sailing.", "Check-in opens 2 hours after sailing.")
    assert (change.kind, change.old, change.new) == ("negation", "before", "after")
