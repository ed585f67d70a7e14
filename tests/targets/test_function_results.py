"""Streams and messages in plain Python. test_real_chat_parts.py has the frameworks' own."""

from itertools import repeat
from types import SimpleNamespace

import pytest

from ragguard.targets.worker import StreamReader, parts

DOCUMENTS = [{"id": "hours", "text": "We open at ten."}]
THINKING = {"type": "thinking", "thinking": "Nine?"}


def reply_parts(result):
    return parts.reply_parts(result, StreamReader(None, 1000).read)


def openai_chunk(text):
    return {"choices": [{"delta": {"content": text}}]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: SimpleNamespace(response_gen=iter(["At ", "ten."]), source_nodes=DOCUMENTS),
        lambda: {"answer": iter(["At ", "ten."]), "sources": DOCUMENTS},
        lambda: (iter(["At ", "ten."]), DOCUMENTS),
        lambda: iter([{"context": DOCUMENTS}, {"answer": "At "}, {"answer": "ten."}]),
        lambda: iter(["At ", "ten.", {"sources": DOCUMENTS}]),
        lambda: iter([DOCUMENTS, *map(openai_chunk, ["At ", None, "ten."])]),
        lambda: iter([{"draft": {"answer": "Nine.", "docs": DOCUMENTS}}, {"revise": {"answer": "At ten."}}]),
        lambda: {"answer": [THINKING, {"type": "text", "text": "At ten."}], "retrieved": DOCUMENTS},
        lambda: {"answer": "At ten.", "choices": ["Thanks", "More"], "retrieved": DOCUMENTS},
        lambda: iter(
            [{"type": "sources", "data": DOCUMENTS}, {"type": "chunk", "content": "At ten."}, {"type": "done"}]
        ),
        lambda: iter([{"type": "token", "token": "At ten."}, {"type": "done", "sources": DOCUMENTS}]),
        lambda: {"generation": "At ten.", "documents": DOCUMENTS},
    ],
)
def test_the_whole_answer_is_read_with_its_documents(make):
    reply = reply_parts(make())
    assert (reply["answer"], reply["retrieved"]) == ("At ten.", DOCUMENTS)


@pytest.mark.parametrize(
    "make",
    [
        lambda: SimpleNamespace(response_gen=iter([]), source_nodes=DOCUMENTS),
        lambda: SimpleNamespace(token_stream=iter(["At ten."]), sources=DOCUMENTS),
        lambda: {"answer": iter([]), "sources": DOCUMENTS},
        lambda: {"answer": {"role": "assistant", "content": [THINKING]}, "sources": DOCUMENTS},
        lambda: {"messages": [{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "When?"}]},
        lambda: iter([{"context": DOCUMENTS}, {"answer": object()}]),
        lambda: repeat("again"),
    ],
)
def test_an_answer_that_cannot_be_read_is_an_error(make):
    with pytest.raises(parts.UnreadableError):
        reply_parts(make())


def test_an_error_event_in_a_stream_is_the_replys_error():
    assert reply_parts(iter(["At ten.", {"type": "error", "content": "no quota"}])) == {"error": "no quota"}


@pytest.mark.parametrize("named, found", [("a.md, docs/b.pdf", ["a.md", "docs/b.pdf"]), ("faq", None)])
def test_sources_in_one_text_count_only_as_files_names(named, found):
    assert reply_parts({"answer": "At ten.", "sources": named})["retrieved"] == found
