"""Long and repetitive texts. Anything worse than linear would keep these running for minutes."""

import pytest

from ragguard.checks.grounding import Grounding
from ragguard.checks.grounding_rules import check_grounding
from ragguard.core.judging import Claim
from ragguard.core.rows import Retrieved
from ragguard.judges.lexical import LexicalJudge
from ragguard.text import facts


@pytest.mark.parametrize(
    "piece",
    ["a", " ", "1", "1,", "[", "[a](", "a@", "a.", "`", "三", "sure, ", "I don't know, ", "It is $5 [a]. ", "\\(", "¹"],
)
def test_a_wrong_price_is_found_after_a_long_run(piece):
    run = piece * (30_000 // len(piece))
    answer, documents = f"{run}\n\nA ticket costs $99 [a].", [Retrieved("a", f"{run}\n\nA ticket costs $18.")]
    assert "$99" in [reason.subject for reason in check_grounding("?", answer, documents, Grounding()).reasons]
    assert not LexicalJudge().judge([Claim("?", answer, documents)])[0][-1].supported


def test_a_long_page_is_read_for_values_only_round_the_words_of_a_fact(monkeypatch):
    filler = "The ferry leaves at 9 and the crossing costs $4. " * 1000
    page, read, tokens = f"{filler}Delivery takes three working days. {filler}", [], facts._tokens
    monkeypatch.setattr(facts, "_tokens", lambda text, language: read.append(text) or tokens(text, language))
    assert [facts.holds_fact(page, [f"delivery takes {n} business days"]) for n in (3, 4)] == [True, False]
    assert max(map(len, read)) < 1000
