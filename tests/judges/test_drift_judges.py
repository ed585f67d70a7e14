from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragguard.checks.drift import Drift
from ragguard.checks.drift_compare import from_first_difference
from ragguard.checks.grounding import Grounding
from ragguard.core.judging import NoVerdict, Revision
from ragguard.core.rows import Retrieved
from ragguard.core.settings import Suite
from ragguard.judges.drift import MOST_SENTENCES, changed_claims, open_drift_judge
from with_models import needs_nli

PLAIN_CHANGES = [
    ("A day pass costs $12.", "A day pass costs $15."),
    ("A day pass costs $12.", "A day pass costs €12."),
    ("The last ferry leaves on 5 March 2027.", "The last ferry leaves on 5 March 2028."),
    ("It opens at 9 am.", "It opens at 9 pm."),
    ("The fee is 5%.", "The fee is $5."),
    ("Refunds take 5 days.", "Refunds take 5 weeks."),
    ("The ferry was built in Glasgow.", "The ferry was built in Belfast."),
    ("Bicycles are allowed on deck.", "Bicycles are not allowed on deck."),
    ("We don't accept cheques.", "We accept cheques."),
    ("Yes.", "No."),
    ("Yes, dogs may come aboard.", "No, dogs may not come aboard."),
    ("Dogs may come aboard.", "Dogs may come aboard. There is a $40 fee."),
    ("Adults pay $12 and children pay $6.", "Adults pay $6 and children pay $12."),
]
SUBTLE_CHANGES = [
    ("Dogs are allowed on the upper deck.", "Cats are allowed on the upper deck."),
    ("The Heron is faster than the Puffin.", "The Puffin is faster than the Heron."),
    ("Dogs may come aboard.", "Dogs may come aboard. Every passenger gets a free lunch."),
]
REWORDINGS = [
    ("A day pass costs $12.", "A day pass costs twelve dollars."),
    ("Refunds take 14 days.", "Refunds take two weeks."),
    ("You can buy a ticket on board.", "You can purchase a ticket on board."),
    ("We do not accept cheques.", "We don't accept cheques."),
    ("Dogs may come aboard. Tea is served.", "Thanks for asking! Tea is served. Dogs may come aboard."),
    ("Dogs may come aboard. Tea is served.", "Dogs may come aboard, and tea is served."),
    ("Booking is not required.", "Booking is optional."),
]


def claims(judge, old, new, source=None):
    return judge([Revision((old,), new, [Retrieved("a", source)] if source else [])])[0]


@pytest.fixture(params=["lexical", pytest.param("nli", marks=needs_nli)])
def judge(request):
    return open_drift_judge(
        Suite("help", sections={"drift": Drift(request.param), "grounding": Grounding("none")}), Path()
    )


def test_changed_values_names_and_negations_are_caught(judge):
    assert [pair for pair in PLAIN_CHANGES if not claims(judge, *pair)] == []


def test_rewordings_pass(judge):
    assert [pair for pair in REWORDINGS if claims(judge, *pair)] == []


@needs_nli
def test_a_model_also_catches_everyday_words_and_inventions():
    judge = open_drift_judge(Suite("help", sections={"drift": Drift("nli")}), Path())
    assert [pair for pair in SUBTLE_CHANGES if not claims(judge, *pair)] == []


def test_an_addition_passes_if_the_sources_back_it(judge):
    old, added = "Post to Italy costs $5.", "Post to Spain costs $9."
    assert not claims(judge, old, f"{old} {added}", added)
    assert claims(judge, old, f"{old} {added}", old)


def test_a_contradiction_fails_even_if_the_sources_back_it(judge):
    old, new = "The kiosk does not sell stamps.", "The kiosk sells stamps."
    for source in (old, new):
        [claim] = claims(judge, old, new, source)
        assert (claim.old, claim.new, claim.backed) == (old, new, source == new)


def test_the_model_reads_only_what_changed():
    asked = []
    same = "Tea is served. Dogs may come aboard."
    changed_claims([Revision((same,), f"Hello! {same}", [])], lambda pairs: asked.extend(pairs) or [])
    assert asked == []


def test_an_answer_past_the_limit_gets_no_verdict():
    long = " ".join(f"Gate {n} is open." for n in range(MOST_SENTENCES + 1))
    assert isinstance(claims(changed_claims, "Gate 1 is open.", long), NoVerdict)


TEXTS = st.lists(st.sampled_from([*"not no Yes $5 5 days Spain costs is . , ! : \n 不 before after".split(" "), ""]))


@given(TEXTS.map(" ".join) | st.text(), TEXTS.map(" ".join) | st.text())
def test_any_answer_agrees_with_itself_and_can_be_compared_with_any_other(one, other):
    assert claims(changed_claims, one, one) == ()
    assert all(claim.new for claim in claims(changed_claims, one, other, one))


def test_long_statements_are_shown_where_they_differ():
    start = "On every crossing of the year " * 20
    old, new = from_first_difference(f"{start}tea costs $2.", f"{start}tea costs $3.")
    assert (old[:2], old[-5:], new[-5:]) == ("“…", " $2.”", " $3.”")
