"""Files that other tools wrote."""

import json

import pytest

from ragguard.core.rows import Expectations, Reply, Retrieved
from ragguard.core.settings import Source
from ragguard.load import read_cases, source_files
from reading import Folder


def test_ragas_pairs_ids_with_texts(folder):
    table = (
        ",user_input,retrieved_contexts,retrieved_context_ids,response,reference,reference_contexts\n"
        """0,q,"['one, two', ""it's""]","[4, 'b']",a,r,[]\n"""
    )
    (trace,) = folder.read("traces", "t.csv", table)
    assert trace.reply == Reply([Retrieved("4", "one, two"), Retrieved("b", "it's")], "a")
    assert trace.expect == Expectations(reference="r")
    assert "differ in number" in folder.error("traces", "t.csv", table.replace("4, ", ""))


def test_contexts_are_retrieved_in_a_trace_and_expected_in_a_case(folder):
    folder.write("r.jsonl", [{"question": "q", "contexts": ["c"], "ground_truths": ["r"], "answer": "a"}])
    assert folder.read("traces", "r.jsonl")[0].reply == Reply([Retrieved("", "c")], "a")
    assert folder.read("cases", "r.jsonl")[0].expect == Expectations(passage=("c",), reference="r")


def test_deepeval_joins_chunks_but_a_markdown_table_is_one(folder):
    table = "Prices:\n| Plan | Cost |\n|---|---|\n| Basic | $5 |"
    joined = f"deepeval_source=d1,deepeval_context=Hello|{table}|Goodbye"
    row = {"name": "n", "input": "q", "actualOutput": "a", "retrievalContext": joined, "context": "x|y", "tags": None}
    (trace,) = folder.read("traces", "t.jsonl", [row])
    assert trace.reply.retrieved == [Retrieved("d1", "Hello"), Retrieved("", table), Retrieved("", "Goodbye")]
    assert (trace.id, trace.expect.passage) == ("n", ("x", "y"))


def test_an_expected_document_may_be_graded_in_a_word(folder):
    row = {"question": "Open?", "relevant_docs": [{"id": "hours", "text": "Daily.", "score": "high"}]}
    assert folder.read("cases", "c.jsonl", [row])[0].expect.expected == {"hours": 1}


def test_haystacks_columns(folder):
    columns = {"questions": ["q"], "contexts": [[{"id": "d", "content": "c", "score": 2}]], "predicted_answers": ["a"]}
    (trace,) = folder.read("traces", "t.json", json.dumps(columns))
    assert trace.reply == Reply([Retrieved("d", "c", 2.0)], "a")


@pytest.mark.parametrize(
    "cell, expect",
    [
        ("icontains: 9:30", Expectations((("9:30",),))),
        ("note: closed", Expectations((("note: closed",),))),
        ("contains-all:a, b", Expectations((("a",), ("b",)))),
        ("icontains-any:a,b", Expectations((("a", "b"),))),
        ("not-icontains:x", Expectations(forbidden=("x",))),
        ("similar(0.8):We open at nine", Expectations(reference="We open at nine")),
        ("is-refusal", Expectations(unanswerable=True)),
    ],
)
def test_promptfoo_assertions(folder, cell, expect):
    (case,) = folder.read("cases", "p.csv", f'ask,__expected\nOpen?,"{cell}"\n', format="promptfoo")
    assert (case.question, case.expect, case.line) == ("Open?", expect, 2)


def test_a_promptfoo_assertion_that_cannot_be_checked_is_never_silent(folder):
    table = "query,lang,__expected1,__expected2\na,en,llm-rubric:polite,contains:x\nb,en,javascript:true,\n"
    table += "c,en,finish-reason:stop,\n"
    assert [case.draft for case in folder.read("cases", "p.csv", table)] == [False, True, True]
    assert [(problem.line, problem.severity) for problem in folder.problems] == [(n, "warning") for n in (2, 3, 4)]


@pytest.mark.parametrize(
    "header, row", [(",__expected,zork", "0,contains:a,Open"), ("__expected,zork", "contains:a,Open")]
)
def test_a_promptfoo_header_of_unknown_names_is_no_test_however_often_it_stands(folder, header, row):
    cases = folder.read("cases", "p.csv", f"{header}\n{row}\n{header}\n{row}\n", format="promptfoo")
    assert [(case.question, case.line) for case in cases] == [("Open", 2), ("Open", 4)]


def test_a_whole_promptfoo_config(folder):
    config = """\
prompts: [file://prompt.txt]
providers: [echo]
assertionTemplates: {short: {type: not-contains, value: sorry}}
defaultTest: {assert: [{$ref: '#/assertionTemplates/short'}]}
tests:
  - file://more/*.csv
  - vars: {inquiry: [Open?, Shut?], name: Sam Lee of Leeds}
    options: {disableDefaultAsserts: true}
    assert: [{type: llm-rubric, value: Is polite.}]
scenarios:
  - config: [{vars: {pet: dog}}, {vars: {pet: cat}}]
    tests: [{vars: {query: 'Is a {{pet}} allowed?'}, assert: [{type: contains, value: '{{pet}}'}]}]
"""
    folder.write("eval/more/a.csv", "query,__expected\nCost?,contains:$5\n")
    cases = folder.read("cases", "eval/promptfooconfig.yaml", config)
    assert [(it.question, it.draft, it.expect and (it.expect.fact, it.expect.forbidden)) for it in cases] == [
        ("Open?", True, None),
        ("Shut?", True, None),
        ("Is a dog allowed?", False, ((("dog",),), ("sorry",))),
        ("Is a cat allowed?", False, ((("cat",),), ("sorry",))),
        ("Cost?", False, ((("$5",),), ("sorry",))),
    ]
    assert any("wait for a judge" in problem.message for problem in folder.problems)
    source = Source("eval/promptfooconfig.yaml")
    assert source_files(source, folder.tree, []) == [source.path, "eval/more/a.csv"]
    judged = read_cases([source], folder.tree, [], has_judge=True)[0]
    assert (judged.draft, judged.expect) == (False, Expectations(rubric="Is polite."))
    assert "does not exist" in folder.errors("cases", source.path, config.replace("more/*", "less"))[0]


def test_promptfoo_configuration(folder):
    config = """\
defaultTest: {assert: [{type: not-contains, value: sorry}]}
tests:
  - vars: {question: Open}
    assert: [{type: contains-any, value: [9, nine]}]
"""
    (case,) = folder.read("cases", "p.yaml", config, format="promptfoo")
    assert (case.line, case.expect) == (3, Expectations((("9", "nine"),), forbidden=("sorry",)))


def test_promptfoo_variables_are_filled_in(folder):
    config = """\
defaultTest:
  vars: {rival: Acme}
  assert: [{type: not-contains, value: '{{rival}}'}]
tests:
  - vars: {ask: 'What does {{ item }} cost?', item: 'a {{size}} box', size: big, price: 5, words: 'tax, post'}
    assert:
      - {type: contains-any, value: ['${{price}}', five]}
      - {type: contains-all, value: '{{words}}'}
      - {type: llm-rubric, value: '{{ tone | upper }}'}
"""
    (case,) = folder.read("cases", "p.yaml", config, format="promptfoo")
    assert case.question == "What does a big box cost?"
    assert case.expect == Expectations((("$5", "five"), ("tax",), ("post",)), forbidden=("Acme",))
    table = 'query,price,__expected\nCost?,"$1,000","contains-all:{{price}},tax"\n'
    assert folder.read("cases", "p.csv", table)[0].expect.fact == (("$1,000",), ("tax",))


@pytest.mark.parametrize(
    "variables, value, words",
    [
        ("{query: q}", "'{{rival}}'", "no variable “rival”"),
        ("{query: q, rival: ''}", "'{{rival}}'", "blank"),
        ("{query: q, rival: [a, b]}", "'{{rival}}'", "is not one text"),
        ("{query: q, rival: '{{rival}}'}", "'{{rival}}'", "refers to itself"),
        ("{query: q, rival: a}", "'{{ rival | upper }}'", "more than a plain variable"),
        ("{query: q}", "'{% if x %}a{% endif %}'", "more than a plain variable"),
        ("{query: '{{env.QUESTION}}'}", "a", "more than a plain variable"),
        ("{query: q}", "'file://rivals.txt'", "“file://rivals.txt” is not loaded"),
        ("{query: q}", "[a, 'file://rivals.txt']", "is not loaded"),
        ("{query: q, rival: 'file://rivals.txt'}", "'{{rival}}'", "is not loaded"),
        ("{query: 'file://question.txt'}", "a", "is not loaded"),
        ("vars.yaml", "a", "“vars.yaml”, which is not loaded"),
    ],
)
def test_what_promptfoo_would_compute_or_load_is_refused(folder, variables, value, words):
    tests = f"\n- {{vars: {variables}, assert: [{{type: not-contains, value: {value}}}]}}\n"
    error = folder.error("cases", "p.yaml", tests, format="promptfoo")
    assert (error[:10], words in error) == ("p.yaml:2: ", True)


@pytest.mark.parametrize("more", ["  - file://more.py", "defaultTest: file://default.js"])
def test_promptfoo_tests_that_code_makes_are_refused(folder, more):
    config = f"tests:\n  - {{vars: {{query: q}}, assert: [{{type: contains, value: a}}]}}\n{more}\n"
    assert folder.error("cases", "p.yaml", config, format="promptfoo").startswith("p.yaml:3: ")


def test_promptfoo_variables_cannot_fill_the_memory(folder):
    doubling = {f"v{n}": f"{{{{v{n + 1}}}}}" * 2 for n in range(50)}
    tests = [{"vars": {"query": "{{v0}}", **doubling, "v50": "x"}, "assert": [{"type": "is-refusal"}]}]
    assert "expand past the limit" in folder.error("cases", "p.json", json.dumps(tests), format="promptfoo")


def test_llamaindex(folder):
    folder.write("l.json", '{"queries": {"q1": "Open?"}, "corpus": {"d1": "Daily."}, "relevant_docs": {"q1": ["d1"]}}')
    (case,) = folder.read("cases", "l.json", format="llamaindex")
    (document,) = folder.read("documents", "l.json", format="llamaindex")
    assert (case.id, case.expect.expected, document.id, document.text) == ("q1", {"d1": 1}, "d1", "Daily.")
    example = {"query": "q", "query_by": {"type": "ai"}, "reference_contexts": ["c"], "reference_answer": "r"}
    (case,) = folder.read("cases", "l.json", json.dumps({"examples": [example]}), format="llamaindex")
    assert case.expect == Expectations(passage=("c",), reference="r")


@pytest.mark.parametrize("path", ["set", "set/queries.jsonl", "set/qrels/test.tsv"])
def test_beir_gives_the_queries_of_one_split(folder, path):
    folder.write("set/corpus.jsonl", [{"_id": "d 1", "title": "", "text": "t", "metadata": {}}])
    folder.write("set/queries.jsonl", [{"_id": "1", "text": "train"}, {"_id": "2", "text": "test"}])
    folder.write("set/qrels/train.tsv", "query-id\tcorpus-id\tscore\n1\td 1\t1\n")
    folder.write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\n2\td 1\t2\n")
    (case,) = folder.read("cases", path, format="beir")
    assert (case.id, case.question, case.expect.expected, case.line) == ("2", "test", {"d 1": 2}, 2)
    assert {"set/queries.jsonl", "set/qrels/test.tsv"} <= set(source_files(Source(path, "beir"), folder.tree, []))
    assert [document.id for document in folder.read("documents", "set", format="beir")] == ["d 1"]
    folder.write("set/qrels/test.tsv", "2\td 1\t2\n3\td 1\t1\n")
    assert folder.error("cases", path, format="beir").startswith("set/qrels/test.tsv:2: the query “3” has no text")


def test_qrels_and_a_run_in_trec_evals_order(folder):
    cases = folder.read("cases", "q", "7 0 a 2\n8 0 a 0\n7 0 b -1\n", format="qrels")
    assert [(case.question, case.expect.expected) for case in cases] == [("7", {"a": 2, "b": -1}), ("8", {"a": 0})]
    (trace,) = folder.read("traces", "r", "7 Q0 a 1 2 x\n7 Q0 b 2 2.0 x\n7\tQ0\tc\t3\t10\tx\n", format="trec")
    assert [document.id for document in trace.reply.retrieved] == ["c", "b", "a"]


@pytest.mark.parametrize(
    "role, format, content, words",
    [
        ("cases", "qrels", "7 0 a 1\n7 0 a 2\n", "f:2: “a” has another grade"),
        ("cases", "qrels", "7 0 a high\n", "f:1: the grade “high”"),
        ("cases", "qrels", "7 Q0 a 1 2.0 x\n", "f:1: this line has 6 values"),
        ("traces", "trec", "7 Q0 a 1 nan x\n", "f:1: the score “nan”"),
        ("documents", "trec", "7 Q0 a 1 1 x\n", "name it under traces"),
        ("traces", "openinference", '{"span_kind": "LLM"}', "no span of the kind RETRIEVER"),
    ],
)
def test_a_broken_or_misplaced_file(folder, role, format, content, words):
    assert words in folder.error(role, "f", content, format=format)


RETRIEVER = {
    "openinference.span.kind": "RETRIEVER",
    "input.value": "rewritten query",
    "output.value": '{"documents": []}',
    "retrieval.documents.10.document.id": "b",
    "retrieval.documents.2.document.id": "a",
    "retrieval.documents.2.document.content": "t",
    "retrieval.documents.2.document.score": 0.5,
}
CHAIN = {"openinference.span.kind": "CHAIN", "input.value": '{"query": "Open?"}', "output.value": "Daily."}
REPLY = Reply([Retrieved("a", "t", 0.5), Retrieved("b")], "Daily.")


def test_openinference_spans_are_joined_by_their_trace(folder):
    spans = [
        {"context": {"trace_id": "t1"}, "parent_id": "s1", "attributes": RETRIEVER},
        {"context": {"trace_id": "t2"}, "attributes": CHAIN},
        {"context": {"trace_id": "t1"}, "parent_id": None, "attributes": CHAIN},
    ]
    (trace,) = folder.read("traces", "s.jsonl", spans, format="openinference")
    assert (trace.question, trace.reply) == ("Open?", REPLY)
    assert [problem.rule for problem in folder.problems] == ["unread-trace"]


def test_openinference_as_otlp_and_as_one_nested_span(folder):
    listed = [[{"key": key, "value": {"stringValue": str(it[key])}} for key in it] for it in (RETRIEVER, CHAIN)]
    export = {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "attributes": it} for it in listed]}]}]}
    assert folder.read("traces", "s.json", json.dumps(export), format="openinference")[0].reply == REPLY
    documents = [{"document": {"id": "a", "content": "t", "score": 0.5}}, {"document.id": "b"}]
    attributes = {"input": {"value": "q"}, "output": {"value": "Daily."}, "retrieval": {"documents": documents}}
    span = {"span_kind": "RETRIEVER", "attributes": attributes}
    assert folder.read("traces", "s.jsonl", [span], format="openinference")[0].reply == REPLY


@pytest.mark.parametrize("status", [{"status_code": "ERROR"}, {"status": {"code": 2, "message": "down"}}])
def test_an_openinference_span_that_failed_is_an_error(folder, status):
    spans = [
        {"trace_id": "t", "parent_id": "s", "attributes": RETRIEVER},
        {"trace_id": "t", "attributes": CHAIN, **status},
    ]
    assert "the app failed" in folder.read("traces", "s.jsonl", spans, format="openinference")[0].reply.error


@pytest.mark.parametrize("reason", ["length", "stop"])
def test_an_export_says_whether_the_model_was_cut_off(folder, reason):
    message = {"type": "ai", "content": "Daily", "response_metadata": {"finish_reason": reason}}
    runs = [
        {"trace_id": "t", "run_type": "retriever", "inputs": {"query": "Open?"}, "outputs": {"documents": []}},
        {"trace_id": "t", "run_type": "llm", "outputs": {"generations": [[{"text": "Daily", "message": message}]]}},
    ]
    assert folder.read("traces", "s.jsonl", runs, format="langsmith")[0].reply.cut_off == (reason == "length")
    model = {"openinference.span.kind": "LLM", "output.value": "Daily", "llm.finish_reason": reason}
    spans = [{"trace_id": "t", "attributes": it} for it in (RETRIEVER, model)]
    assert folder.read("traces", "s.jsonl", spans, format="openinference")[0].reply.cut_off == (reason == "length")


def test_files_as_their_owners_saved_them(data):
    saved = Folder(data / "as-saved")
    faqs = {
        "covid-faq.csv": 213,
        "poetry-faq.md": 12,
        "qnabot-faq.json": 8,
        "qnamaker-export.tsv": 11,
        "qnamaker-faq.xlsx": 9,
    }
    for name, count in faqs.items():
        documents = saved.read("documents", name)
        assert len({document.id for document in documents}) == len(documents) == count
        assert all(document.title and document.text and "<p>" not in document.text for document in documents)
    assert [len(case.expect.passage) > 0 for case in saved.read("cases", "ragas-v02-testset.csv")] == [True] * 10
    assert [bool(case.expect.reference) for case in saved.read("cases", "azure-qa.jsonl")] == [True] * 201
    replies = [trace.reply for trace in saved.read("traces", "deepeval-goldens.json")]
    assert [bool(reply.answer and reply.retrieved[0].text) for reply in replies] == [True] * 15
