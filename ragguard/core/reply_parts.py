"""Finds the parts of whatever an app gave: its answer, its documents, its tools' results, and whether it was cut off.

An app's own interpreter runs this file too, so it needs only the standard library of Python 3.8, and knows the
frameworks' objects by their attributes alone. `load.retrieved` then reads each document.
"""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

# The frameworks' names, best first. They may be properties, so they are asked for. Any other is known by its words.
ANSWER_NAMES = ("answer", "response", "result", "output_text", "output", "content", "data", "generation", "reply")
DOCUMENTS_NAMES = (
    *("documents", "source_documents", "source_nodes", "context", "contexts"),
    *("retrieved_contexts", "retrieval_context", "sources", "docs"),
)
_ANSWER_WORDS = (
    r"(?!(?:raw|draft|expected|matched|previous)_)(?:\w+_)?(?:answer|response|reply|output|completion)(?:_text)?"
    r"|(?:bot|ai|assistant|generated)_(?:message|text)"
)
_DOCUMENTS_WORDS = (
    r"retrieved_(?!\w*(?:scores?|count|at)$)\w+|(?:(?:search|retrieval|top)_)?results|(?:\w+_)?(?:source|document|doc|context"
    r"|chunk|citation|reference|passage|snippet|hit|match|matche|article|faq|evidence)s?(?:_(?:used|ids|files|names|urls|texts))?"
)
_FILE_NAME = r"(?:\S+|[\w ./()-]+)\.(?:mdx?|html?|pdf|docx|pptx|rst|txt|csv|json)"
_CHUNK_LABEL = r"(?im)^(?:\[(?:source: )?([^\[\]\n]{1,200})\]:?\s|source: (.{1,200})\n)"
_TOOL_RESULTS_NAMES = ("intermediate_steps", "tool_results", "tool_outputs", "tool_result", "tool_output")
TEXT_NAMES = ("page_content", "text", "content")
ANSWERING = ("ai", "assistant", "aimessagechunk", "chatbot", "model")
_TOOLS = ("tool", "function", "toolmessagechunk")
_ROLES = (*ANSWERING, *_TOOLS, "human", "user", "system")
_REASON_NAMES = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "reason")
_REASON_HOLDERS = (
    *("choices", "candidates", "generations", "messages", "message", "kwargs", "raw", "data"),
    *("response_metadata", "metadata", "meta", "generation_info", "incomplete_details", "details", "usage"),
)
_CUT_FLAGS = ("cut_off", "truncated", "is_truncated", "stopped_limit")
_CUT_REASONS = ("length", "max_tokens", "max_output", "model_length", "model_context", "content_filter")
ELLIPSES = ("...", "…", "[...]", "[…]")  # with which a snippet ends


class UnreadableError(Exception):
    """The app gave something, but we cannot tell what its answer is."""


def has(value: Any, name: str) -> bool:
    return name in value if isinstance(value, Mapping) else hasattr(value, name)


def field(value: Any, *names: str) -> Any:
    """The first of `names` that `value` has as a key or an attribute, and that is neither None nor a method."""
    for name in names:
        found = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if isinstance(found, str) or (found is not None and not callable(found)):  # LangChain's strings are callable
            return found
    return None


def fields(value: Any) -> dict[str, Any]:
    """The keys of a mapping, or the public attributes of any other record."""
    if isinstance(value, Mapping):
        return {key: item for key, item in value.items() if isinstance(key, str)}
    if isinstance(value, (str, int, float)) or type(value).__module__ == "uuid":
        return {}
    names = getattr(value, "_fields", None) or getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def snake(name: str) -> str:
    """`sourceDocuments` and `Source Documents` as `source_documents`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", name).lower()


def first(values: Iterable[Any]) -> Any:
    return next((value for value in values if value is not None), None)


def is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))


def is_stream(value: Any) -> bool:
    return isinstance(value, (Iterator, AsyncIterator))


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else []


def role_of(value: Any) -> str | None:
    names = (field(value, key) for key in ("role", "type"))
    return next((role for name in names if (role := str(getattr(name, "value", name)).lower()) in _ROLES), None)


def latest_turn(value: Any) -> list[Any]:
    """The messages of an agent's state that follow the last question. Anthropic gives tools' results a user's role."""
    messages = listed(field(value, "messages"))
    asked = [at for at, it in enumerate(messages) if role_of(it) in ("human", "user") and not results_in(it)]
    return messages[asked[-1] + 1 :] if asked else messages


def answer_key(value: Any) -> str | None:
    """Where a record holds its answer."""
    worded = (
        key for key, item in fields(value).items() if isinstance(item, str) and re.fullmatch(_ANSWER_WORDS, snake(key))
    )
    return next((name for name in (*ANSWER_NAMES, *worded) if field(value, name) is not None), None)


def answer_of(value: Any) -> Any:
    """The answer that `value` holds. Haystack and OpenAI give a list of candidates, best first."""
    if candidates := listed(field(value, "replies", "answers")):
        return candidates[0]
    if key := answer_key(value):
        return field(value, key)
    if (choices := listed(field(value, "choices"))) and (has(choices[0], "message") or has(choices[0], "text")):
        return choices[0]
    if isinstance(field(value, "messages"), list):
        last = (latest_turn(value) or [None])[-1]
        if role_of(last) not in ANSWERING or field(last, "tool_calls"):
            raise UnreadableError("its messages do not end with an answer")
        return last
    message = field(value, "message")
    return message if role_of(message) in ANSWERING else None


def as_text(answer: Any) -> Any:
    """The text of a chat message or a generated answer. Of content given as blocks, only the text counts."""
    if isinstance(answer, list) and all(isinstance(block, str) or has(block, "type") for block in answer):
        if answer and all(isinstance(it, str) for it in answer):
            return answer
        texts = (it for it in answer if isinstance(it, str) or field(it, "type") in ("text", "output_text"))
        return "".join(it if isinstance(it, str) else field(it, "text") or "" for it in texts)
    inner = field(answer, "text", "content", "data", "delta", "message", "token")
    if isinstance(inner, list) and all(isinstance(it, str) for it in inner):
        return "".join(inner)
    return answer if inner is None or not isinstance(text := as_text(inner), str) else text


def documents_key(value: Any) -> str | None:
    """Where a record holds its documents. Of chunks and their files' names, the chunks tell more."""
    if has(value, "retrieved"):
        return "retrieved"
    worded = (key for key in fields(value) if re.fullmatch(_DOCUMENTS_WORDS, snake(key)))
    held = {key: items for key in (*DOCUMENTS_NAMES, *worded) if _may_be_documents(key, items := field(value, key))}
    usual = next((key for key in DOCUMENTS_NAMES if key in held), None)
    return usual if usual and held[usual] == [] else max(held, key=lambda key: _detail(held[key]), default=None)


def _may_be_documents(key: str, items: Any) -> bool:
    """`context`, for one, may as well be a prompt's text, a model's tokens, or the conversation."""
    sample = first(listed(items))
    is_number = isinstance(sample, float) or (isinstance(sample, int) and key == "context")
    return is_collection(items) and not is_number and not (has(sample, "role") and role_of(sample))


def _detail(items: Any) -> int:
    """More for records than for strings, and most for records that hold a text."""
    sample = first(listed(items))
    if sample is None or isinstance(sample, (str, int)):
        return int(sample is not None or is_stream(items))
    held = fields(as_document(sample))
    return 2 + ("text" in held or any(isinstance(it, str) and it.count(" ") > 3 for it in held.values()))


def documents_of(value: Any) -> Any:
    if key := documents_key(value):
        found = field(value, key)
        return [as_document(item) for item in found] if is_collection(found) else found
    if holder := next(filter(documents_key, (field(value, name) for name in ("retrieval", "metadata"))), None):
        return documents_of(holder)
    named = field(value, "sources", "source", "source_file")  # as a text, only if it is nothing but files' names
    files = [name.strip() for name in re.split("[,;\n]", named)] if isinstance(named, str) else []
    return files if files and all(re.fullmatch(_FILE_NAME, name) for name in files) else None


def _chunks_in(context: Any) -> list[dict[str, str]] | None:
    """The chunks that an app joined for its prompt: each under its label, or else each paragraph."""
    is_prose = isinstance(context, str) and re.search(r"(?: \S{1,40}){4}[.!]|。", context)  # and not a topic's name
    if not is_prose or re.match(r"(?i)\s*(?:user|human|customer):", context):
        return None
    lead, *parts = re.split(_CHUNK_LABEL, context)
    labelled = [(parts[at] or parts[at + 1], parts[at + 2]) for at in range(0, len(parts), 3)]
    chunks = [("", text) for text in re.split(r"\n\s*\n", lead)] + labelled
    return [{"id": "" if name.isdecimal() else name, "text": text.strip()} for name, text in chunks if text.strip()]


def as_document(value: Any, depth: int = 3) -> Any:
    """Any document, such as LangChain's, LlamaIndex's or Haystack's, as plain data."""
    if isinstance(value, (tuple, list)) and len(value) == 2 and hasattr(value[1], "__float__"):
        document = as_document(value[0])  # a vector store's (document, score)
        return {**(document if isinstance(document, dict) else {"id": document}), "score": value[1]}
    if not (depth and (held := fields(value))):
        return value
    plain = {key: as_document(it, depth - 1) if fields(it) else it for key, it in held.items()}
    if isinstance(value, Mapping):
        return plain
    node = getattr(value, "node", value)
    metadata = field(node, "metadata", "meta") or {}
    own_id = field(node, "ref_doc_id", "id", "id_", "doc_id") or field(metadata, "source")
    known = {
        # Frameworks make up a fresh id on every run, so one that the user gave comes first.
        "id": first((field(metadata, "id", "doc_id"), own_id)),
        "text": node.get_content() if hasattr(node, "get_content") else field(node, *TEXT_NAMES),
        "score": field(value, "score"),
    }
    small = {key: it for key, it in plain.items() if not is_collection(it)}  # as an embedding is not
    return {**small, **{key: it for key, it in known.items() if it is not None}}


def tool_results(value: Any) -> list[dict[str, Any]]:
    """What an agent's tools gave it since the last question, each as a document that is only evidence."""
    results = [it for step in (*latest_turn(value), *listed(field(value, "new_items"))) for it in results_in(step)]
    calls = listed(field(value, "tool_calls", "tools_used"))  # whose arguments are the model's own, and prove nothing
    results += [(field(call, "tool", "name"), field(call, "result", "output", "response")) for call in calls]
    steps = field(value, *_TOOL_RESULTS_NAMES)
    for step in [steps] if isinstance(steps, (str, Mapping)) else listed(steps):
        action, output = step if isinstance(step, (list, tuple)) and len(step) == 2 else (step, step)
        results.append((field(action, "tool", "name"), output))
    return [document for name, output in results for document in as_evidence(name, output)]


def results_in(step: Any) -> list[tuple[Any, Any]]:
    """The tools' names and outputs in one message, or in one item of a run."""
    if role_of(step) in _TOOLS:
        return [(field(step, "name"), field(step, "content", "tool_call_results"))]
    if "_call_output" in str(field(step, "type")):
        return [(None, field(step, "output"))]
    return [(None, field(it, "content")) for it in listed(field(step, "content")) if field(it, "type") == "tool_result"]


def as_evidence(name: Any, output: Any) -> list[dict[str, Any]]:
    text = "\n".join(_lines_of(output))
    return [{"id": name if isinstance(name, str) else "tool", "text": text, "from_tool": True}] if text.strip() else []


def _lines_of(value: Any, label: str = "", depth: int = 8) -> Iterator[str]:
    """A tool's output as text: each block of it, and a line for each field of a record, also where it came as JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, parse_float=str)  # 12.50 stays as it was written
    if value is None or not depth or field(value, "type") in ("image", "image_url", "audio"):
        return
    if field(value, "type") == "text":
        yield from _lines_of(field(value, "text"), label, depth - 1)
    elif held := [(f"{key}: ", it) for key, it in fields(value).items()] or [(label, it) for it in listed(value)]:
        for inner_label, item in held:
            yield from _lines_of(item, inner_label, depth - 1)
    elif not isinstance(value, (bytes, list, tuple, Mapping)):
        yield f"{label}{value}"


def is_cut_reason(reason: Any) -> bool:
    """Whether a model's reason for stopping says that its answer is not whole."""
    return str(getattr(reason, "name", reason)).lower().replace("-", "_").startswith(_CUT_REASONS)


def is_cut_off(value: Any, depth: int = 6) -> bool:
    """Whether a reply, or the message or completion within it, says that it stopped before its end."""
    if not depth or value is None or isinstance(value, (str, int, float)):
        return False
    if isinstance(value, list):  # the last of a conversation, or the best of several candidates
        return bool(value) and is_cut_off(value[-1 if role_of(value[-1]) else 0], depth - 1)
    if any(field(value, it) is True for it in _CUT_FLAGS) or is_cut_reason(field(value, *_REASON_NAMES)):
        return True
    return any(is_cut_off(field(value, name), depth - 1) for name in _REASON_HOLDERS)


def tokens_of(value: Any) -> int | None:
    usages = (field(part, "usage_metadata", "usage") for part in latest_turn(value) or [value])
    return sum(n for usage in usages if type(n := field(usage, "total_tokens")) is int) or None


def reply_parts(result: Any, read_stream: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """The reply as a `command` app would give it. Only a function's needs `read_stream`. Raises UnreadableError."""
    if result is None or isinstance(result, str):
        return {"answer": result}
    result = _as_record(result, read_stream)
    if error := field(result, "error"):
        return {"error": error}
    answer, documents = answer_of(result), documents_of(result)
    answering = result
    if answer is None and documents is None and isinstance(result, Mapping):
        parts = [part for part in result.values() if isinstance(part, Mapping)]  # a Haystack pipeline's components
        answering = first(part for part in parts if answer_of(part) is not None)
        answer = answer_of(answering)
        documents = first(documents_of(part) for part in reversed(parts))  # a ranker follows its retriever
    cut_off = any(map(is_cut_off, (result, answering, answer)))
    is_envelope = not isinstance(as_text(answer), str) and answer_key(answer)
    if is_stream(answer) or has(answer, "response_gen") or is_envelope:
        inner = reply_parts(answer, read_stream)
        if "error" in inner:
            return inner
        answer, documents = inner["answer"] or [], first((documents, inner["retrieved"]))
        cut_off = cut_off or inner["cut_off"]
    artifacts = [it for message in latest_turn(result) if is_collection(it := field(message, "artifact"))]
    # Haystack's answers and LlamaIndex's responses carry their own.
    documents = first(
        (documents, documents_of(answer), [as_document(d) for it in artifacts for d in it] if artifacts else None)
    )
    if as_text(answer) == "" and isinstance(first((field(answer, "content"), answer)), list) and not cut_off:
        raise UnreadableError("it holds no text")
    if answer is None:
        answer = _answer_beside(result, documents)
    if documents is None:
        documents = _chunks_in(field(result, "context", "retrieved_context"))
    if results := tool_results(result):
        documents = [*listed(documents), *results]
    tokens = field(result, "tokens") or tokens_of(result) or tokens_of(answer)
    return {"answer": as_text(answer), "retrieved": documents, "tokens": tokens, "cut_off": cut_off}


def _answer_beside(result: Any, documents: Any) -> str | None:
    """With no answer found by name, make sure that there is none: a retriever alone may pass, a lost answer may not."""
    if documents is None:
        keys = ", ".join(key for key, item in fields(result).items() if item is not None)
        raise UnreadableError(
            f"it has neither an answer nor retrieved, only {keys or 'a bare ' + type(result).__name__}"
        )
    for key, value in fields(result).items():
        if key != documents_key(result) and (is_stream(value) or role_of(value) in ANSWERING):
            raise UnreadableError(f"it seems to be under {key!r}; return it as answer")
    said = None if has(result, "retrieved") else field(result, "text", "message")
    return said if isinstance(said, str) else None


def _as_record(result: Any, read_stream: Callable[[Any], Any] | None) -> Any:
    if type(result) is tuple and len(result) > 1 and not all(isinstance(part, str) for part in result):
        said = result[isinstance(result[0], list)]
        if isinstance(said, str) or is_stream(said) or role_of(said):
            lists = (part for part in result if isinstance(part, list) and _may_be_documents("", part))
            more = first(part for part in result if isinstance(part, Mapping) and part is not said) or {}
            return {"documents": first(lists), **more, "answer": said}
    if isinstance(result, list) or type(result) is tuple:
        ends_in_answer = result and role_of(result[-1]) in ("ai", "assistant")
        return {"messages": list(result)} if ends_in_answer else {"retrieved": result}
    is_streamed = is_stream(result) or (not isinstance(result, Mapping) and "response_gen" in dir(result))
    return read_stream(result) if read_stream and is_streamed else result
