import random
import re

import pytest

from ragguard.checks.grounding import Grounding
from ragguard.checks.grounding_rules import TracedValue, check_grounding, trace_values
from ragguard.core.rows import Retrieved
from ragguard.core.rules import with_remedy
from ragguard.core.wording import without_quoted

DOCUMENTS = [
    Retrieved("fares", "A single costs $18. Cancel within 14 days for a 10% fee."),
    Retrieved("post", "Cards arrive in 3 business days. Write to cards@ferry.example or see ferry.example/cards."),
    Retrieved("Times_v2.pdf#page=3", "Boats leave at 7:15 a.m. and take 2 hours."),
]


def check(answer, documents=DOCUMENTS, question="Tell me more?", **settings):
    return check_grounding(question, answer, documents, Grounding(**settings))


def broken(answer, documents=DOCUMENTS, **options):
    return [(reason.rule, reason.subject) for reason in check(answer, documents, **options).reasons]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("A single is $18 [fares].", []),
        ("Allow 14  DAYS, or 3 business days [fares] [post].", []),
        ("I don’t know. Perhaps $99 [nowhere].", []),
        ("Allow fourteen days, 9 weeks, 50% or €3 [fares].", []),
        ("Cards take 14 days [post]. A single is $18 [fares].", []),
        ("A single is $18.", [("no-citation", None), ("unsupported-number", "$18")]),
        ("Boats are blue [Fares].", [("no-citation", None)]),
        ("Boats are blue [fares, post].", [("no-citation", None)]),
        ("I can't find that.", [("no-citation", None)]),
        ("Hello! How can I help?", [("no-citation", None)]),
        ("Boats are blue [fares] [1].", [("unknown-citation", "1")]),
        ("A single is $1 [fares].", [("unsupported-number", "$1")]),
        ("A single is $18.00 [fares].", [("unsupported-number", "$18.00")]),
        ("Allow 4 days [fares].", [("unsupported-number", "4 days")]),
        ("Allow 3 days [post].", [("unsupported-number", "3 days")]),
        ("Allow 3 business days [fares].", [("unsupported-number", "3 business days")]),
    ],
)
def test_basic_is_the_checklist_and_no_more(answer, expected):
    assert broken(answer, rules="basic") == expected


@pytest.mark.parametrize(
    "answer",
    [
        "A single is $18 [1].",
        "A single is $18 and cards take 3 business days [1, 2].",
        "A single is $18 and cards take 3 business days [1][2].",
        "A single is $18 and boats take 2 hours [1-3].",
        "A single is $18 and cards take 3 business days [fares; post].",
        "A single is $18[^1].",
        "A single is $18 [[1]].",
        "A single is $18【1】",
        "A single is $18 [doc1].",
        "A single is $18 [Source: FARES].",
        "A single is $18 [fares, p. 4].",
        "A single is $18 [fares](10% to cancel).",
        "Boats take 2 hours [Times_v2.pdf#page=3].",
        "Boats take 2 hours [Times_v2.pdf].",
        "A single is $18. [fares] Cards take 3 business days. [post]",
        "A single is $18.[fares] Cards take 3 business days.[post]",
        "[fares] A single is $18. [post] Cards take 3 business days.",
        "A single is $18. Cards take 3 business days.\n\nSources: [fares], [post]",
        "Boats leave at 7:15 a.m. on weekdays, e.g. Monday [3]. A single is $18.00 [1].",
        "1. Pay $18 [fares].\n2. Wait 3 business days [post].",
        "- [x] Pay $18 [fares]\n- [ ] Sign as [your name] [Full Name] [sic] [...]",
        "See [the card page](https://ferry.example/cards) [post].",
        "See [cards][page] [post].\n\n[page]: https://ferry.example/cards",
        "Read `fares[0]` first [fares].",
        "Sorry, I can't find that.",
        "Hello! How can I help?",
        "You're welcome. Safe travels!",
        "Sure, which crossing do you mean?",
        "Sorry to hear that. Please tell me your booking number.",
        "I'm not sure about bikes, but a single is $18.",
    ],
)
def test_strict_raises_no_false_alarm(answer):
    assert broken(answer) == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Boats are blue.", [("no-citation", None)]),
        ("We cannot take bikes.", [("no-citation", None)]),
        ("Hello! Boats are blue. Anything else?", [("no-citation", None)]),
        ("Of course!", [("no-citation", None)]),
        ("Did you know that boats are blue?", [("no-citation", None)]),
        ("Boats are blue, okay?", [("no-citation", None)]),
        ("Please ask the purser.", [("no-citation", None)]),
        ("Would you like the $99 pass?", [("unsupported-number", "$99")]),
        ("If you don't know your seat, ask the crew.", [("no-citation", None)]),
        ("See [prices](/prices).", [("no-citation", None)]),
        ("- [x] Boats are blue", [("no-citation", None)]),
        ("Boats are blue [4].", [("unknown-citation", "4")]),
        ("Boats are blue [0].", [("unknown-citation", "0")]),
        ("Boats are blue [fares, Bikes].", [("unknown-citation", "Bikes")]),
        ("Boats are blue [Times_v2.pdf#page=4].", [("unknown-citation", "Times_v2.pdf#page=4")]),
        ("I don't know, though it is often Ninety Days.", [("unsupported-number", "Ninety Days")]),
        ("It is $19, yes, $19 [fares].", [("unsupported-number", "$19")]),
        ("It is [$19] [fares].", [("unsupported-number", "$19")]),
        ("Cards take 14 days [post]. It is $18 [fares].", [("unsupported-number", "14 days")]),
        ("Cards take 14 days. [post] It is $18. [fares]", [("unsupported-number", "14 days")]),
        ("Cards take 14 days\n[post]\nIt is $18\n[fares]", [("unsupported-number", "14 days")]),
        ("Cards take 14 days [post].Singles are $18 [fares].", [("unsupported-number", "14 days")]),
        ("It is 14 days in the U.K. [post] Singles are $18 [fares].", [("unsupported-number", "14 days")]),
        ("Boats are blue [fares] [Bike Policy].", [("unknown-citation", "Bike Policy")]),
        ("cards take 14 days [post]. it is $18 [fares].", [("unsupported-number", "14 days")]),
        ("- Cards: 14 days [post]\n- Singles: $18 [fares]", [("unsupported-number", "14 days")]),
        ("It is $18 [fares]. Boats take 2 hours.", [("unsupported-number", "2 hours")]),
        ("Write to card@ferry.example [post].", [("unsupported-address", "card@ferry.example")]),
        ("See [this](https://ferry.example/x) [post].", [("unsupported-address", "https://ferry.example/x")]),
    ],
)
def test_strict_names_the_rule_and_the_text(answer, expected):
    assert broken(answer) == expected


@pytest.mark.parametrize(
    ("answer", "is_grounded"),
    [
        ("I couldn't find anything about a 90-day pass.", True),
        ("A single is $18 [fares], but I don't know about ninety days.", True),
        ("I couldn't find a 60-day pass.", False),
        ("I don't know about 90 days, but it should be 90 days.", False),
        ("Yes, a pass lasts 90 days [fares].", False),
    ],
)
def test_only_a_refusal_may_repeat_a_number_from_the_question(answer, is_grounded):
    assert (broken(answer, question="Is there a pass for 90 days?") == []) is is_grounded


def test_a_number_names_the_document_with_that_id_before_the_one_in_that_place():
    documents = [Retrieved("2", "It is $2."), Retrieved("1", "It is $1.")]
    assert broken("It is $1 [1].", documents) == []
    assert broken("It is $2 [1].", documents) == [("unsupported-number", "$2")]
    assert broken("It is $2 [2].", [Retrieved("", "It is $1."), Retrieved("", "It is $2.")]) == []


def test_an_id_that_was_not_retrieved_is_not_read_as_a_place():
    assert broken("Boats are blue [doc1].", [Retrieved("doc7", "Boats are blue.")]) == [("unknown-citation", "doc1")]


def test_a_number_in_an_id_is_no_claim():
    assert broken("Boats are blue [30-day-pass].", [Retrieved("30-day-pass", "Boats are blue.")]) == []


@pytest.mark.parametrize("rules", ["basic", "strict"])
class TestBothRules:
    def test_optional_citations_hold_an_answer_to_all_that_was_retrieved(self, rules):
        options = {"rules": rules, "citations": "optional"}
        assert check("It is $18 and takes 2 hours.", **options).reasons == ()
        assert broken("It is $19.", **options) == [("unsupported-number", "$19")]
        assert broken("It takes 2 hours [fares].", **options) == [("unsupported-number", "2 hours")]

    def test_cites_says_whether_there_is_a_citation(self, rules):
        assert [check(answer, rules=rules).cites for answer in ("Yes [fares].", "Yes.")] == [True, False]

    def test_a_suite_adds_its_own_refusals(self, rules):
        assert broken("Da muß ich passen.", rules=rules) == [("no-citation", None)]
        assert broken("Da muß ich passen.", rules=rules, refusals=("MUSS ich passen",)) == []

    def test_empty_text_supports_nothing(self, rules):
        assert broken("It is $18 [a].", [Retrieved("a", "")], rules=rules) == [("unsupported-number", "$18")]

    def test_a_text_that_is_nowhere_is_named_only_when_needed(self, rules):
        documents = [Retrieved("a"), *DOCUMENTS]
        assert broken("It is $5 [a].", documents, rules=rules) == [("missing-text", "$5")]
        assert broken("It is $18 [a] [fares].", documents, rules=rules) == []
        assert broken("It is blue [a].", documents, rules=rules) == []

    def test_every_reason_has_a_remedy_and_quotes_the_users_text(self, rules):
        reasons = check("It is $77.", rules=rules).reasons + check("It is $77 [secret] [fares].", rules=rules).reasons
        assert {reason.rule for reason in reasons} == {"no-citation", "unknown-citation", "unsupported-number"}
        for reason in reasons:
            assert with_remedy(reason).remedy
            assert not any(word in without_quoted(reason.message) for word in ("77", "secret", "fares"))

    def test_values_are_traced_to_their_sentence(self, rules):
        traced = trace_values("?", "It is $18 [fares], not $20.", DOCUMENTS, Grounding(rules=rules))
        assert traced == [TracedValue("$18", "fares", "A single costs $18."), TracedValue("$20")]


def test_a_miscited_value_points_to_the_document_that_has_it():
    [reason] = check("Cards take 14 days [post].").reasons
    assert reason.message == "“14 days” is not in “post”, though “fares” has it"


def test_no_rules_find_nothing():
    assert check("It is $99 [nowhere].", rules="none").reasons == ()


ACCOUNTS = """Harbour Ferries Ltd
Statement of income
(Dollars in millions, except per share data)
2024 2023 2022
Net sales $ 8,738 $ 7,912 $ 7,105
Cost of sales 5,210 4,977 4,480
Operating income 1,493 1,207 1,118
Depreciation 412 398 371
Purchases of vessels (1,577) (1,373) (1,420)
Earnings per share 3.21 2.87 2.55
"""
LAYOUTS = [ACCOUNTS, ACCOUNTS.replace("\n", " "), re.sub(r" (?=[$(]?\d|\$)", "\n \n", ACCOUNTS)]


@pytest.mark.parametrize("text", LAYOUTS, ids=["rows", "one line", "a cell on each line"])
@pytest.mark.parametrize(
    ("answer", "is_grounded"),
    [
        ("Purchases of vessels were $1,577 million.", True),
        ("They were $1.577 billion, or $1,577,000,000.", True),
        ("Net sales were $8.74 billion, and $8.7 billion is enough.", True),
        ("Net sales rose by $826 million.", True),
        ("Net sales rose by 10.4%.", True),
        ("The margin is 1,493 / 8,738 = 0.1709, and 0.1709 * 100% = 17.1%.", True),
        ("Operating income was 17.1% of net sales.", True),
        ("$1,493 million + $412 million = $1,905 million, which is 21.8% of $8,738 million.", True),
        ("The mean of $8,738 million and $7,912 million is $8,325 million.", True),
        ("Earnings per share were $3.21.", True),
        ("The margin is 1,493 / 8,738 = 0.17, or 17.1%.", True),
        ("Purchases of vessels were $1,577 billion.", False),
        ("Purchases of vessels were €1,577 million.", False),
        ("Net sales were $8,378 million.", False),
        ("Net sales were $9.4 billion.", False),
        ("Net sales rose by 14.2%.", False),
        ("Net sales rose by $862 million.", False),
        ("Earnings per share were $3.21 million.", False),
        ("The margin is 1,943 / 8,738 = 22.2%.", False),
    ],
)
def test_a_plain_table_backs_its_cells_at_their_scale_and_what_follows_from_two(text, answer, is_grounded):
    found = check_grounding("How did it go?", answer, [Retrieved("a", text)], Grounding(citations="optional"))
    assert (not found.reasons) is is_grounded


def test_few_invented_figures_fit_a_table_by_chance():
    pick, rules = random.Random(0), Grounding(citations="optional")
    figures = [
        f"{pick.uniform(1, 40):.{n % 2}f}%" if n % 4 < 2 else f"${pick.randint(100, 9000):,} million"
        for n in range(400)
    ]
    answers = [f"Operating income beside net sales was {figure}." for figure in figures]
    assert sum(not check_grounding("", it, [Retrieved("a", ACCOUNTS)], rules).reasons for it in answers) < 30


def test_millions_in_prose_are_no_caption():
    text = "It is used in millions of homes.\nModels 20 30"
    assert check_grounding("", "It costs $20 million.", [Retrieved("a", text)], Grounding(citations="optional")).reasons


@pytest.mark.parametrize("rules", ["strict", "basic"])
def test_a_tools_result_backs_a_figure_and_needs_no_citation(rules):
    policy, order = Retrieved("returns", "You have 30 days."), Retrieved("order", "total: $640", from_tool=True)
    settings = Grounding(rules=rules, citations="required")
    assert not check_grounding("", "You have 30 days to get $640 back [returns].", [policy, order], settings).reasons
    assert not check_grounding("", "It came to $640.", [order], settings).reasons
    assert check_grounding("", "It came to $460.", [order], settings).reasons


def test_the_rest_of_a_share_follows_where_the_answer_gives_the_share():
    plan, rules = [Retrieved("a", "Your share is 20%.")], Grounding(citations="optional")
    assert not check_grounding("", "You pay 20%, and the plan pays 80%.", plan, rules).reasons
    assert check_grounding("", "You pay 80%.", plan, rules).reasons


@pytest.mark.parametrize(("figure", "is_backed"), [("$100", True), ("$130", True), ("$99", False)])
def test_where_drift_guards_the_figures_any_source_will_do(figure, is_backed):
    pages, answer = [Retrieved("a", "A visit is $30."), Retrieved("b", "A scan is $100.")], f"It is {figure} [a]."
    assert check_grounding("", answer, pages, Grounding()).reasons
    assert (not check_grounding("", answer, pages, Grounding(), any_source=True).reasons) is is_backed


@pytest.mark.parametrize(
    ("source", "is_backed"),
    [("Children go free.", True), ("There is no booking fee.", True), ("It is $5. Feel free to ask.", False)],
)
def test_a_price_of_nothing_may_stand_in_words(source, is_backed):
    found = check_grounding("", "It costs $0.", [Retrieved("a", source)], Grounding(citations="optional"))
    assert (not found.reasons) is is_backed


@pytest.mark.parametrize("cited", ["[fares.pdf]", "(Source: fares.pdf)", "【4:0†fares.md】"])
def test_a_citation_may_give_a_page_its_extension(cited):
    assert broken(f"It is $18 {cited}.", rules="strict") == []
    assert "unknown-citation" in dict(broken(f"It is $18 {cited.replace('fares', 'fees')}.", rules="strict"))
