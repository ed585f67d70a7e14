"""Answers are judged by what they say. The expected verdicts here are model-labelled."""

import pytest

from ragguard.checks.check import Context
from ragguard.checks.documents import Cut
from ragguard.checks.faithfulness import Faithfulness
from ragguard.checks.grounding import Grounding
from ragguard.checks.scoring import Scorer
from ragguard.core.rows import Case, Expectations, Reply, Retrieved
from ragguard.core.settings import Pattern, Suite
from ragguard.judges.lexical import LexicalJudge
from ragguard.text.facts import holds_fact
from ragguard.text.languages import detect_language
from ragguard.text.markup import read_answer

UNCITED = Grounding(citations="optional")


def scored(answer, sources=None, question="What is the rule?", expect=None, **settings):
    retrieved = [Retrieved("d", sources)] if isinstance(sources, str) else sources
    sections = {key: settings.pop(key) for key in ("grounding", "faithfulness") if key in settings}
    scorer = Scorer(Suite("help", sections=sections, **settings), (), Context(LexicalJudge))
    return scorer.score([Case("t", question, expect, Reply(retrieved, answer))], Cut())[0]


def rules(*arguments, **more):
    return [reason.rule for reason in scored(*arguments, **more).reasons]


def table(text):
    """Rows of cells, parted by " ; "."""
    return [line.strip().replace("\\n", "\n").split(" ; ") for line in text.strip().splitlines()]


@pytest.mark.parametrize(("written", "seen"), table(r"""
    <think>Maybe 9?</think>It is 5. ; It is 5.
    Maybe 9?\n</think>\n\nIt is 5. ; It is 5.
    It is 5.<thinking>Or is ; It is 5.
    <|channel|>analysis<|message|>9?<|end|><|start|>assistant<|channel|>final<|message|>It is 5. ; It is 5.
    A<think>x</think> B<THINK>y</THINK> C ; A B C
    [THINK]Maybe 9?[/THINK]It is 5. ; It is 5.
    Press [Think] if 1 < 2. ; Press [Think] if 1 < 2.
    A **full** _cash_ *refund* of \$5 &amp; `more` ; A full cash refund of $5 & more
    <p>Take <b>14</b> <del>30</del>days</p> ; Take 14 days
    Pay ~~**$9**~~$5 ; Pay $5
    退货期为**30天**。 ; 退货期为30天。
    Run my_long_name with <your key> and 2*3*4 ; Run my_long_name with <your key> and 2*3*4
    See <a href="https://a.example/x_y_z">the **page**</a>![logo](l.png) ; See [the page](https://a.example/x_y_z)
    * one\n* **two** ; * one\n* two
    A stray <s> hides nothing<!-- note --> ; A stray  hides nothing
    Wait \(30 \text{ days}\), or $14$ days, or \(7\) days. ; Wait 30 days, or 14 days, or 7 days.
    It is $\boxed{\$1{,}200}$, less $5\%$, at $-18^{\circ}\text{C}$. ; It is $1,200, less 5%, at -18°C.
    \[\n3 \times \$4 \approx \frac{1}{2}\n\] $$2 \cdot 3$$ ; 3 × $4 ≈ 1/2 2 · 3
    From $5 to $10, $5-$9, $5/$6 or $5\-$7. ; From $5 to $10, $5-$9, $5/$6 or $5-$7.
    Pay $5 \(or 5\*2\) in step \(1\). See \[1\] ##1$$ ##2$$ ; Pay $5 (or 5*2) in step (1). See [1] ##1$$ ##2$$
    Type `$5\%$` \(1\) to go to the \(0,0\) corner. ; Type $5\%$ (1) to go to the (0,0) corner.
    It is 20 m<sup>2</sup>.<sup>1,3</sup> ; It is 20 m².¹,³
"""))  # fmt: skip
def test_an_answer_is_read_as_the_customer_sees_it(written, seen):
    assert read_answer(written) == seen


@pytest.mark.parametrize(("fact", "answer", "holds"), table(r"""
    2 weeks ; Allow fourteen days. ; yes
    45 days ; A forty-five-day limit applies. ; yes
    $1200 ; That is 1,200 dollars. ; yes
    25% ; You save twenty-five per cent. ; yes
    5 March 2031 ; It opens on March 5th, 2031. ; yes
    9 am ; Doors open at 9:00 a.m. sharp. ; yes
    gift card ; We take gift cards. ; yes
    business day ; It takes 5 business days. ; yes
    batteries ; Each battery is tested. ; yes
    $5-$50 ; Fees run from $5 to $50. ; yes
    3-5 days ; It takes between 3 and 5 days. ; yes
    30 ; You have 30 days. ; yes
    $7 ; The fee rose from $5 to $7. ; yes
    receipt ; If you do not have a receipt, call us. ; yes
    30 days ; It takes no more than 30 days. ; yes
    30 days ; No, 30 days is the limit. ; yes
    30 days ; Not 14 days but 30 days. ; yes
    help.example/faq ; See [the FAQ](https://help.example/faq). ; yes
    the returns page ; See the [returns page](https://help.example/r). ; yes
    -18°C ; Keep it at −18 °C. ; yes
    21 días ; Tiene veintiún días. ; yes
    90 jours ; Vous avez quatre-vingt-dix jours. ; yes
    25 dias ; São vinte e cinco dias. ; yes
    14 дней ; В течение четырнадцати дней. ; yes
    30天 ; 退货期为三十天。 ; yes
    3か月 ; 保証は三ヶ月です。 ; yes
    250 Euro ; Es kostet zweihundertfünfzig Euro. ; yes
    2 kg ; Up to two kilograms. ; yes
    10 gigabytes ; You get 10GB. ; yes
    PayPal ; We do not take cash, so use a card or PayPal. ; yes
    PayPal ; We don't take cash, PayPal is fine. ; yes
    PayPal ; We take not only cards but also PayPal. ; yes
    20 kg ; A bag cannot exceed 20 kg. ; yes
    $50 ; Orders that do not reach $50 pay for postage. ; yes
    $5 ; We do not refund the $5 fee. ; yes
    30 days ; Items returned after 30 days are not accepted. ; yes
    bleach ; Wash it cold. Do not use bleach. ; yes
    gift cards ; Gift cards are not refundable. ; yes
    non-refundable ; It isn't refundable. ; yes
    not refundable ; It is nonrefundable. ; yes
    no PayPal ; We don't accept PayPal. ; yes
    no PayPal ; PayPal is not supported. ; yes
    no PayPal ; We accept PayPal. ; no
    non-refundable ; It is refundable. ; no
    PayPal ; We don't accept PayPal. ; no
    PayPal ; We no longer support cash, PayPal or cheques. ; no
    PayPal ; The shop cannot currently process cash or PayPal. ; no
    PayPal ; We accept neither cash nor PayPal. ; no
    free shipping ; Sorry, free shipping is no longer offered. ; no
    phone support ; Phone support is currently unavailable. ; no
    10 GB ; You get 10 megabytes. ; no
    $5 ; Fees are between $5 and $50. ; no
    Python 3.1 ; It needs Python 3.10. ; no
    version 2.1 ; It needs version 2.1.5. ; no
    $5 ; The fee rose from $5 to $7. ; no
    $5 ; Fees are $5-$50. ; no
    $50 ; Fees are $5 - $50. ; no
    $5 ; Fees run from $5 to $50. ; no
    5 days ; It takes 3-5 days. ; no
    5 days ; It takes 5 business days. ; no
    five days ; It takes twenty five days. ; no
    5% ; Growth was -5%. ; no
    -18°C ; Keep it at 18°C. ; no
    18°C ; Keep it at minus 18°C. ; no
    30 days ; You don't have 30 days, only 7. ; no
    30 days ; It used to be 30 days. ; no
    30 days ; It was 30 days but is now 7. ; no
    30 days ; The 30-day limit no longer applies. ; no
    30 days ; You get 7 days instead of 30 days. ; no
    full refund ; You will not get a full refund. ; no
    refundable ; It is not refundable. ; no
    refund ; It is refundable. ; no
    C++ ; We teach C. ; no
    2 ; It is free [2]. ; no
"""))  # fmt: skip
def test_a_fact_holds_when_its_value_is_asserted(fact, answer, holds):
    assert scored(answer, expect=Expectations(((fact,),))).outcome == {"yes": "hit", "no": "wrong"}[holds]


def test_documents_are_read_like_answers():
    fact = Expectations((("30 days",),))
    assert rules(None, "You have **30** days.", expect=fact) == []
    assert rules(None, "You have ~~30 days~~ 7 days.", expect=fact) == ["missing-fact"]


def test_reasoning_alone_is_no_answer():
    assert rules("<think>30 days", expect=Expectations((("30 days",),))) == ["no-answer"]
    assert rules("<think>Hm.</think>", "Text.") == ["empty-answer"]


def test_a_question_about_what_is_not_so_may_be_answered_in_a_negative_clause():
    said, expect = "We do not cover water damage [d].", Expectations((("water damage",),))
    assert rules(said, said, "What isn’t covered?", expect) == []
    assert rules(said, said, "What is covered?", expect) == ["missing-fact", "fact-not-in-answer"]
    assert "has “water damage” only in a denial" in scored(said, expect=expect).reasons[0].message


@pytest.mark.parametrize("expect", [None, Expectations(forbidden=("Zed",))])
def test_a_suite_forbids_text_and_patterns_in_every_answer(expect):
    settings = {"forbidden": ("Acme Ltd", Pattern(r"SAVE-\d+")), "expect": expect}
    assert rules("Try [Acme](https://a.example) Ltd with SAVE-**20**.", **settings) == ["forbidden-text"] * 2
    assert scored("<think>Not Acme Ltd.</think>Try us.", **settings).status == "pass"


def test_a_pattern_that_runs_too_long_is_an_error():
    sample = scored("a" * 60 + "!", expect=Expectations(forbidden_patterns=(r"^(a|aa)+$",)))
    assert (sample.status, sample.reasons[0].rule) == ("error", "slow-pattern")


SOURCES = [
    Retrieved("r1", "Refunds take 30 days.", None, ("https://help.example/refunds/", "Refund policy")),
    Retrieved("f1", "A pass costs $12. Press [Save].", None, ("docs/day fares.pdf",)),
]


@pytest.mark.parametrize(("answer", "expected"), table("""
    It takes 30 days ([more](https://www.help.example/refunds#top)). ; none
    It takes 30 days (https://help.example/refunds). ; none
    It takes 30 days [Refund Policy]. ; none
    It takes 30 days [ID:0] and costs $12 [ID: 1]. ; none
    It costs $12 ##1$$. ; none
    It costs $12 (Source: day fares.pdf, p. 2). ; none
    It costs $12.\\nSource: day fares.pdf ; none
    It costs $12.\\nSOURCE: day fares.pdf ; none
    It costs $12 (SOURCES: day fares.pdf, p. 2). ; none
    It costs $12 (day fares.pdf, p. 2). ; none
    It costs $12 in 30 days.\\n\\n**Sources:**\\n- day fares.pdf\\n2. Refund policy ; none
    It costs $12.\\n\\nReferences\\n- Refund policy ; unsupported-number
    It is easy.\\nSources:\\n- other.pdf ; unknown-citation
    It costs $12 [fares](day%20fares.pdf). ; none
    It costs $12【4:0†source】. ; none
    It takes 30 days.<sup>1</sup> It costs $12². ; none
    It takes 30 days.² It costs $12.¹ ; unsupported-number unsupported-number
    It takes 30 days and costs $12.¹,² ; none
    It covers 10² m². ; no-citation
    It is easy⁷. ; no-citation
    According to day fares.pdf, it costs $12 and takes 30 days. ; none
    As stated in our "Refund policy", it takes 30 days. ; none
    According to the refund policy, it takes 14 days. ; unsupported-number
    Our refund policy is generous. ; no-citation
    According to other.pdf, it is easy. ; no-citation
    Press [Save] [f1]. ; none
    Press [Save]. ; no-citation
    Press [Delete] [f1]. ; unknown-citation
    It costs $12 ##0$$. ; unsupported-number
    It takes [14 days](https://help.example/refunds). ; unsupported-number
    It is easy [ID:2]. ; unknown-citation
    It is easy (Source: other.pdf). ; unknown-citation
    It is easy【4:0†other.pdf】. ; unknown-citation
    It is easy [Refund policy](https://other.example/refunds). ; no-citation unsupported-address
"""))  # fmt: skip
def test_citations(answer, expected):
    assert (" ".join(rules(answer, SOURCES)) or "none") == expected


def test_a_footnote_copied_from_a_document_cites_nothing():
    sources = [Retrieved("a", "Dogs ride free."), Retrieved("b", "A pass costs $12 a day¹.")]
    assert rules("A pass costs $12 a day¹.", sources, grounding=UNCITED) == []


@pytest.mark.parametrize(("answer", "refuses"), table("""
    According to the documents, the pet fee is not explicitly stated. ; yes
    Based on the context, the opening date is unknown. ; yes
    The fee cannot be determined. ; yes
    I don't have access to live prices. You might want to check a finance website. ; yes
    Es tut mir leid, das weiß ich nicht. Bitte wenden Sie sich an den Support. ; yes
    Désolé, je n’ai pas d’informations à ce sujet. Veuillez contacter notre équipe. ; yes
    Lo siento, pero no tengo información sobre eso. ; yes
    Desculpe, não encontrei mais detalhes nos documentos. ; yes
    К сожалению, у меня нет информации об этом. ; yes
    抱歉，我无法回答这个问题。请联系客服。 ; yes
    申し訳ありませんが、その情報は見つかりませんでした。 ; yes
    Based on the provided information, pets are not allowed. ; no
    If a size is not specified, we send a medium. ; no
    The fee is not specified, but it is usually $5. ; no
    An empty response means that the server is down. ; no
    I don't know. Try restarting the app. ; no
    Hunde sind leider nicht erlaubt. ; no
    Das weiß ich nicht, aber Hunde fahren meist gratis. ; no
    No sé. Lamentablemente cerramos hoy. ; no
    No se admiten mascotas. ; no
    Не знаю, но обычно это бесплатно. ; no
    我不确定，但通常是免费的。 ; no
"""))  # fmt: skip
def test_refusals(answer, refuses):
    assert (scored(answer, expect=Expectations(unanswerable=True)).outcome == "hit") is (refuses == "yes")


ACCOUNTS = r"(in millions)\n| | 2023 | 2022 |\n|---|---|---|\n| Sales | $1,204.5 | $980 |\n| Costs | 310 | (42) |"


@pytest.mark.parametrize(("source", "answer", "expected"), table(rf"""
    Growth was -4.5%. ; Growth was 4.5%. ; unsupported-number
    Growth was -4.5%. ; Sales fell by 4.5%. ; none
    Net income was -$3 million. ; Net income was $3 million. ; unsupported-number
    Store it at -18°C. ; Store it at 18°C. ; unsupported-number
    Store it at -18°C. ; Store it at minus 18°C. ; none
    Store it at 18°C. ; Store it at -18°C. ; unsupported-number
    Store it at 18°C or -18°C. ; Store it at -18°C. ; none
    Store it at 18 degrees below zero. ; Store it at -18°C. ; none
    Growth was 4.5%. Costs fell. ; Growth was -4.5%. ; unsupported-number
    Sales fell by 4.5%. ; Growth was -4.5%. ; none
    Net income was $3 million. ; Net income was -$3 million. ; unsupported-number
    {ACCOUNTS} ; Costs took -$310 million. ; none
    It takes 30 days. ; It takes \(60\) days. ; unsupported-number
    It is $5\%$. ; It is 5%. ; none
    Rates are 5% -10%. ; The top rate is 10%. ; none
    환불은 30일 걸립니다. ; 환불은 14일 걸립니다. ; unsupported-number
    Es dauert vier Wochen. ; Es dauert zwölf Wochen. ; unsupported-number
    Es dauert vier Wochen. ; Es dauert 28 Tage. ; none
    Es dauert drei bis fünf Werktage. ; Es dauert 3-5 Werktage. ; none
    Il faut dix jours. ; Il faut six jours. ; unsupported-number
    Цена 1 500 рублей. ; Цена 1500 ₽. ; none
    Son treinta y cinco días. ; Son cinco días. ; unsupported-number
    返品は30日以内です。 ; 返品は14日以内です。 ; unsupported-number
    {ACCOUNTS} ; Costs were $310 million at 2023 year end. ; none
    {ACCOUNTS} ; Costs were $310 billion. ; unsupported-number
    {ACCOUNTS} ; Sales were about $1.2 billion. ; none
    {ACCOUNTS} ; Sales rose by $224.5 million. ; none
    {ACCOUNTS} ; Sales rose from $980 million to $1,204.5 million, by $224.5 million. ; none
    | Plan | Delivery (days) | Fee (%) |\n| Pro | 3 | 2 | ; Pro takes 3 days, for 2%. ; none
    | Plan | Delivery (days) | Fee (%) |\n| Pro | 3 | 2 | ; Pro takes 2 days. ; unsupported-number
    A pass is $12 and a bike is $5. ; Together they cost $17. ; derived-number
    A pass is $12 and a bike is $5. ; Together they cost $18. ; unsupported-number
"""))  # fmt: skip
def test_values(source, answer, expected):
    assert (" ".join(rules(answer, source, grounding=UNCITED)) or "none") == expected


@pytest.mark.parametrize(("answer", "passes"), table("""
    For a $200 order, shipping is $5. ; yes
    Your $200 order ships with the others. ; yes
    Shipping is $200. ; no
    Yes, shipping is $200 and takes 3 days. ; no
"""))  # fmt: skip
def test_a_value_from_the_question_may_be_taken_up_but_not_promised(answer, passes):
    sample = scored(answer, "Shipping is $5 and takes 3 days.", "What about $200?", grounding=UNCITED)
    assert (sample.status == "pass") is (passes == "yes")


def test_the_suites_language_adds_number_words_with_no_unit():
    fact = Expectations((("4 Koffer",),))
    assert [rules("Sie dürfen vier Koffer mitnehmen.", expect=fact, language=it) for it in ("german", None)] == [
        [],
        ["fact-not-in-answer"],
    ]


@pytest.mark.parametrize(("language", "text"), table("""
    english ; How do I return a parcel? Take it to the shop.
    english ; SKU 12, 13, 14
    english ; Send it to MIT.
    english ; Can you help when our die breaks?
    german ; Wie kann ich die Ware zurückgeben? Das ist kostenlos.
    french ; Comment retourner un colis ? Vous le déposez dans une boutique.
    spanish ; ¿Cómo puedo devolver el paquete? Es gratis en la tienda.
    portuguese ; Como posso devolver a encomenda? Você não paga nada.
    russian ; Как вернуть товар? Это можно сделать в магазине.
    chinese ; 我可以退货吗？请在三十天内联系我们的客服。
    japanese ; 返品はできますか。三十日以内に店までお持ちください。
"""))  # fmt: skip
def test_the_language_is_detected(language, text):
    assert detect_language([text]) == language


@pytest.mark.parametrize(("reference", "answer", "agrees"), table("""
    Ada Lovelace ; It was written by Ada Lovelace in London. ; yes
    Zoë Müller ; Zoe Muller. ; yes
    5 March 2031 ; On March 5th, 2031. ; yes
    Returns are free. ; Returning an item is free of charge. ; yes
    Returns are free. ; There is no charge for returns. ; yes
    Yes, dogs are allowed on deck. ; Yes. ; yes
    Shipping costs $5 and takes 3 days. ; It is five dollars, and you wait three days. ; yes
    Ada Lovelace ; It was not Ada Lovelace. ; no
    Ada Lovelace ; Charles Babbage. ; no
    5 March 2031 ; On 9 March 2031. ; no
    30 days ; 30 weeks. ; no
    Returns are free. ; Returns are not free. ; no
    Returns are free. ; Returns cost $5. ; no
    Yes, dogs are allowed on deck. ; No, they must stay below. ; no
    You can return items within 30 days. ; You can return items within 14 days. ; no
    Return unused items to a shop within 30 days for a refund. ; You have 60 days to return unused items. ; no
    Gift cards cannot be refunded. ; Gift cards can be refunded. ; no
    Gift cards are non-refundable. ; Gift cards are refundable. ; no
    Shipping costs $5 and takes 3 days. ; Shipping costs $9 and takes 3 days. ; no
    The Pro plan costs $9 a month. ; The Pro plan costs $9 a year. ; no
"""))  # fmt: skip
def test_an_answer_is_held_to_the_reference(reference, answer, agrees):
    assert rules(answer, expect=Expectations(reference=reference)) == ([] if agrees == "yes" else ["wrong-answer"])


RETURNS = "You can return unused items within 30 days of delivery for a full refund. Bring your receipt to any store."


@pytest.mark.parametrize(("question", "reference", "answer", "agrees"), table(f"""
    Are dogs allowed? ; Yes ; Dogs are allowed. ; yes
    Are dogs allowed? ; Yes ; Dogs are not allowed. ; no
    Are dogs allowed? ; No. ; Dogs are allowed. ; no
    Do you ship to Canada? ; We don't ship to Canada. ; No. ; yes
    Do you ship to Canada? ; We don't ship to Canada. ; Yes. ; no
    How long do I have to return an item? ; {RETURNS} ; 30 days. ; yes
    How long do I have to return an item? ; {RETURNS} ; Bring your receipt within 60 days. ; no
    Wie lange geht das? ; Das geht innerhalb von 30 Tagen. ; Sie haben dreißig Tage Zeit. ; yes
"""))  # fmt: skip
def test_the_main_point_is_what_answers_the_question(question, reference, answer, agrees):
    assert (rules(answer, question=question, expect=Expectations(reference=reference)) == []) is (agrees == "yes")


@pytest.mark.parametrize(
    ("fact_in", "expected"),
    [
        ("both", ["missing-reference", "wrong-answer"]),
        ("retrieved", ["missing-reference"]),
        ("answer", ["wrong-answer"]),
    ],
)
def test_fact_in_narrows_a_reference(fact_in, expected):
    expect = Expectations(reference="Lockers are downstairs.")
    assert rules("Boats are blue.", "Boats are blue.", expect=expect, fact_in=fact_in, grounding=UNCITED) == expected


def test_any_reference_will_do():
    assert rules("In Bombay.", expect=Expectations(reference="Mumbai", other_references=("Bombay",))) == []


def test_a_rubric_without_the_llm_judge_is_an_error():
    assert scored("Hello.", expect=Expectations(rubric="It is polite.")).status == "error"


@pytest.mark.parametrize(("source", "answer", "faithful"), table("""
    Orders are sent within 2 days. ; Orders arrive within 2 days. ; no
    The last ferry takes cars. ; The first ferry takes cars. ; no
    Members can park behind the hall. ; Customers can park behind the hall. ; no
    You may bring a bike on the train. ; You may bring a scooter on the train. ; no
    You can exchange the item at any shop. ; You can get your money back at any shop. ; no
    Orders are sent within 2 days. ; Orders are dispatched within two days. ; yes
    We refund the ticket at the desk. ; You get your money back for the ticket at the desk. ; yes
    | Item | Price ($) |\\n| Bike | 9 | ; A bike costs $9. ; yes
"""))  # fmt: skip
def test_the_judge_tells_apart_words_that_differ_for_a_customer(source, answer, faithful):
    sample = scored(answer, source, grounding=Grounding("none"), faithfulness=Faithfulness())
    assert sample.passed("faithfulness") is (faithful == "yes")


@pytest.mark.parametrize(("answer", "fact", "holds"), table("""
    Choose Premium. Plans differ. ; premium plan ; no
    We open at 9 a.m. daily. ; 9am daily ; yes
    We open at 9 a.m. daily. Tours cost more. ; 9am daily tour ; no
"""))  # fmt: skip
def test_a_fact_does_not_run_over_the_end_of_a_sentence(answer, fact, holds):
    assert holds_fact(answer, [fact]) is (holds == "yes")


def test_a_style_strikes_text_out_too():
    page = 'It is <span style="text-decoration: line-through">only <span>$4</span> </span><span>$6</span>.'
    assert read_answer(page) == "It is $6."
