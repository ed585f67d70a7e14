"""Fields are found by a word in their name, or else by their cells."""

import csv
import io
import json

import pytest

from ragguard.core.rows import Expectations, Reply, Retrieved
from ragguard.load.chat_logs import read_log
from reading import workbook

FAQ = [("Can I bring a dog?", "Dogs may travel on the upper deck."), ("Is there a cafe?", "The cafe opens at nine.")]
FORMATS = ["csv", "titled.csv", "jsonl", "json", "xlsx"]


def saved(folder, format, names, rows):
    if format.endswith("csv"):
        text = io.StringIO()
        csv.writer(text).writerows([*[["Ferry questions"], ["Saved by", "Sam"]] * (format != "csv"), names, *rows])
        return folder.write(f"f.{format}", text.getvalue())
    records = [dict(zip(names, row, strict=True)) for row in rows]
    content = {"jsonl": records, "json": json.dumps({"version": 1, "items": records})}
    return folder.write(f"f.{format}", content.get(format) or workbook(one=[names, *rows]))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "question, answer",
    [
        ("main_question", "main_answer"),
        ("customerQueryText", "supportResponse"),
        ("Question du client", "Reponse du conseiller"),
        ("Вопрос клиента", "Ответы"),
        ("คำถามของลูกค้า", "คำตอบ"),
        ("Kundenfrage", "Musterantwort"),
        ("Câu hỏi", "Câu trả lời"),
        ("标准问题", "标准答案"),
        ("They ask", "We say"),
    ],
)
def test_an_faq(folder, format, question, answer):
    names = ["question_no", answer, "answer_score", question, "question_type"]
    name = saved(folder, format, names, [(n, a, 5, q, "travel") for n, (q, a) in enumerate(FAQ)])
    assert [(it.title, it.text) for it in folder.read("documents", name)] == FAQ
    (said,) = folder.problems
    assert said.rule == "chosen-columns" and f"“{question}” as title" in said.message
    assert [it.text for it in read_log(folder.path / name)] == [q for q, _ in FAQ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "names",
    [
        ["eval_query", "golden_response", "generated_response", "gold_source_file", "context_chunks"],
        ["Question posée", "Réponse attendue", "Réponse générée", "Source attendue", "Extraits"],
        ["Вопрос", "Эталонный ответ", "Ответ бота", "Ожидаемый источник", "Контекст"],
        ["คำถาม", "คำตอบที่คาดหวัง", "คำตอบของบอท", "เอกสารที่คาดหวัง", "บริบท"],
    ],
)
def test_what_was_wanted_is_told_from_what_was_said(folder, format, names):
    name = saved(folder, format, names, [(q, a, "I think so.", "ferry.md", '["a b", "c"]') for q, a in FAQ])
    wanted = Expectations(expected={"ferry.md": 1}, reference=FAQ[0][1])
    assert folder.read("cases", name)[0].expect == wanted
    trace = folder.read("traces", name)[0]
    assert (trace.expect, trace.reply) == (wanted, Reply([Retrieved("", "a b"), Retrieved("", "c")], "I think so."))


def test_columns_of_ones_own_stay_unread(folder):
    own = {"num_chunks": 3, "context_precision": 0.5, "source": "web", "has_sources": True, "expected_answer_type": "a"}
    (trace,) = folder.read("traces", "t.jsonl", [{"question": "q", "answer": "a", "earlier_answer": "b", **own}])
    assert (trace.expect, trace.reply, folder.problems) == (None, Reply(None, "a"), [])
    assert "no column holds an expectation" in folder.error("cases", "c.csv", "question,bot_response\nq,Yes it is.\n")


def test_words_that_an_answer_must_and_must_not_have(folder):
    table = 'question,required_keywords,answer_should_not_include,expected_wrong_answer\nq,"$1,200, tax",free,No.\n'
    assert folder.read("cases", "c.csv", table)[0].expect == Expectations((("$1,200",), ("tax",)), forbidden=("free",))


def test_a_true_tie_names_the_choices_and_the_remedy(folder):
    name = saved(folder, "csv", ["question", "short_answer", "long_answer"], [(q, a, a) for q, a in FAQ])
    error = folder.error("documents", name)
    assert "“short_answer” and “long_answer” could each be the text" in error and "columns: {text: COLUMN}" in error
    assert len(folder.read("documents", name, columns={"text": "long_answer"})) == 2 and not folder.problems
    folder.read("cases", "c.csv", "question,fact,gold_file,gold_url\nq,f,a.md,b.html\n")
    assert "so none is read" in folder.problems[0].message


def test_a_wide_table_needs_no_header(folder):
    table = "".join(f"{n},2026-01-0{n},{a},{q}\n" for n, (q, a) in enumerate(FAQ, 1))
    assert [(it.title, it.text) for it in folder.read("documents", "f.csv", table)] == FAQ


REPLY = Reply([Retrieved("a.md", "Dogs may."), Retrieved("b.md", "No cats.")], "Yes.")
CHUNKS = [{"source": it.id, "text": it.text} for it in REPLY.retrieved]
SAID = [{"role": "user", "content": "Dogs?"}, {"role": "assistant", "content": "Yes.", "sources": CHUNKS}]


@pytest.mark.parametrize(
    "rows",
    [
        [{"user_question": "Dogs?", "system_answer": "Yes.", "chunks_related": CHUNKS}],
        [{"request": {"query": "Dogs?"}, "response": {"answer": "Yes.", "citations": CHUNKS}}],
        [{"query": "Dogs?", "response": {"text": "Yes.", "sources": CHUNKS}}],
        [{"query": "Dogs?", "answer": "Yes.", "sources": ["a.md"], "retrieved_chunks": CHUNKS}],
        [{"messages": SAID}],
        [{"session_id": 1, **it} for it in SAID],
    ],
)
def test_a_log_keeps_its_answers_and_chunks_as_traces(folder, rows):
    assert [(it.question, it.reply) for it in folder.read("traces", "t.jsonl", rows)] == [("Dogs?", REPLY)]


def test_sources_that_are_passages_are_no_ids(folder):
    (trace,) = folder.read("traces", "t.jsonl", [{"question": "q", "answer": "a", "sources": [FAQ[0][1]]}])
    assert trace.reply.retrieved == [Retrieved("", FAQ[0][1])]


def test_a_table_of_messages_is_paired_into_traces(folder):
    log = "chat_id,sender,message,sources\n1,visitor,Dogs?,\n2,visitor,Cats?,\n1,bot,Yes.,a.md\n"
    log += "1,visitor,Big?,\n1,bot,No.,\n"
    first, second = folder.read("traces", "t.csv", log)
    assert (first.question, first.reply, first.line) == ("Dogs?", Reply([Retrieved("a.md")], "Yes."), 2)
    assert [it.content for it in second.history] == ["Dogs?", "Yes."]
    assert "1 question with no answer" in folder.problems[0].message


@pytest.mark.parametrize("key, cut", [("cut_off", True), ("finish_reason", "length"), ("stop_reason", "max_tokens")])
def test_a_trace_may_say_that_it_was_cut_off(folder, key, cut):
    rows = [{"question": "q", "answer": "a", key: value} for value in (cut, None if cut is True else "stop")]
    assert [it.reply.cut_off for it in folder.read("traces", "t.jsonl", rows)] == [True, False]


def test_each_markdown_table_of_questions_is_read(folder):
    page = """\
# What do we test?
| Run | Date |
|---|---|
| 1 | today |

## Pets
| # | Test question | Expected source |
|--:|:--|---|
| 1 | "Dogs?" | `a.md`, `b.md` |
| 2 | **Cats?** | [Pets](docs/a.md) |

Question | Fact
--- | ---
Cost? | $5 \\| free
"""
    cases = folder.read("cases", "q.md", page)
    assert [(it.question, it.line) for it in cases] == [("Dogs?", 9), ("Cats?", 10), ("Cost?", 14)]
    assert [it.expect.expected for it in cases] == [{"a.md": 1, "b.md": 1}, {"docs/a.md": 1}, None]
    assert [it.text for it in read_log(folder.path / "q.md")] == ["Dogs?", "Cats?", "Cost?"]


def test_rasa_examples(folder):
    nlu = """\
nlu:
- intent: pets
  examples: |
    - can I bring a [dog](pet)
    - is a [cat]{"entity": "pet"} allowed
- synonym: dog
  examples: |
    - hound
- intent: food
  examples:
  - text: |
      is there a cafe
"""
    found = [(it.text, it.topic, it.line) for it in read_log(folder.path / folder.write("nlu.yml", nlu))]
    assert found == [("can I bring a dog", "pets", 4), ("is a cat allowed", "pets", 5), ("is there a cafe", "food", 11)]


@pytest.mark.parametrize("content", [b"\r\0\n\0", b"\xff\xfe\n"])
def test_an_empty_file_among_others_need_not_be_sound_text(folder, content):
    folder.write("docs/a.txt", "Dogs may travel.")
    folder.write("docs/b.txt", content)
    assert len(folder.read("documents", "docs")) == 1
    assert [it.rule for it in folder.problems] == ["empty-file"]


@pytest.mark.parametrize("path", ["docs", "docs/*"])
@pytest.mark.parametrize("empty", ["b.txt", "b.md", "b.json", "b.csv", "b.pdf", "b.html"])
def test_an_empty_file_among_others_is_a_warning(folder, path, empty):
    folder.write(f"docs/{empty}", "\ufeff\n")
    assert "holds no documents" in folder.error("documents", path)
    folder.write("docs/a.txt", "Dogs may travel.")
    assert len(folder.read("documents", path)) == 1
    assert [(it.rule, empty in it.message) for it in folder.problems] == [("empty-file", True)]


def test_a_column_of_pages_is_what_bare_questions_expect(folder):
    (case,) = folder.read("cases", "a.csv", "question,source_file\nCan I return it?,returns.md\n")
    assert list(case.expect.expected) == ["returns.md"]
