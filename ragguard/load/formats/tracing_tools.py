"""The exports of tracing tools: from the spans of a trace to the question, what was retrieved, and the answer."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ragguard.core.reply_parts import is_cut_off, is_cut_reason
from ragguard.core.rows import Case, Message, Reply, as_dicts
from ragguard.core.wording import counted, quote
from ragguard.load.conversations import calls_tool, is_messages, last_exchange, parse_messages, role_of, text_of
from ragguard.load.fields import find_layout
from ragguard.load.formats import format_of, structured
from ragguard.load.input_file import InputFile, Row
from ragguard.load.parsers import JsonFault, line_at, parse_json
from ragguard.load.records import record_rows
from ragguard.load.values import as_list

_HOLDERS = ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "spans", "data", "runs", "batches")
_CHILDREN = ("child_runs", "observations")
_PLACE = (
    ("context.trace_id", "trace_id", "traceId"),
    ("context.span_id", "span_id", "spanId", "id"),
    ("parent_id", "parentSpanId", "parent_span_id", "parent_run_id", "parentObservationId", "parent_observation_id"),
    ("start_time", "startTime", "startTimeUnixNano", "start_time_unix_nano"),
)
_DOCUMENT_KEY = r"(?:retrieval\.documents|reranker\.output_documents)\.([0-9]{1,9})\.(?:document\.)?(.+)"
_MESSAGE_KEY = r"llm\.input_messages\.([0-9]{1,9})\.(?:message\.)?(role|content|contents\.0\.message_content\.text)"
_DOCUMENTS, _INPUT, _OUTPUT = "gen_ai.retrieval.documents", "gen_ai.input.messages", "gen_ai.output.messages"
_RESULT = "gen_ai.tool.call.result"
# OpenTelemetry's and Langfuse's kinds of span, in OpenInference's words.
_OPERATIONS = {"retrieval": "RETRIEVER", "invoke_agent": "AGENT", "invoke_workflow": "AGENT", "execute_tool": "TOOL"}
_OPERATIONS |= dict.fromkeys(["chat", "text_completion", "generate_content"], "LLM")
_FAILED = ("ERROR", "STATUS_CODE_ERROR", "2")  # a status, as the SDKs and OTLP write it
_OBSERVATIONS = {"GENERATION": "LLM", "SPAN": "CHAIN"}
# Where frameworks put the part that matters, within what a step was given or gave.
_WRAPPERS = ("messages", "message", "generations", "choices", "args", "kwargs", "inputs", "input", "output")
_DOCUMENT_LISTS = ("documents", "docs", "results", "output", "nodes", "chunks", "matches", "hits")
Asked = tuple[str, tuple[Message, ...]]  # a question and its history


class Span(Struct):
    line: int
    trace: str
    id: str
    parent: str
    start: str
    kind: str  # in OpenInference's words: CHAIN, AGENT, LLM, RETRIEVER, RERANKER, TOOL
    input: Any = None
    output: Any = None
    said: Any = None  # a model's text, where it is recorded apart from its output
    calls_tool: bool = False
    finish_reason: Any = None  # where it is recorded apart from the output
    documents: Any = None
    error: Any = None
    tokens: list[Any] = []


def read(file: InputFile) -> Iterator[Row]:
    """A row for each trace that retrieves."""
    file.require_role(file.format, "trace", "recording")
    as_span, retrieval = {
        "openinference": (_openinference, "span of the kind RETRIEVER"),
        "opentelemetry": (_opentelemetry, "span whose gen_ai.operation.name is retrieval"),
        "langfuse": (_langfuse, "observation of the type RETRIEVER"),
        "langsmith": (_langsmith, "run of the type retriever"),
    }[file.format]
    streams = format_of(file.name) == "jsonl" and structured.can_stream(file)
    values = structured.records(file) if streams else [(1, structured.load_json(file))]
    traces: dict[object, list[Span]] = {}
    for span in (as_span(raw, line) for start, value in values for line, raw in _spans(value, start)):
        traces.setdefault(span.trace or object(), []).append(span)
    retrieving = [spans for spans in traces.values() if any(span.kind == "RETRIEVER" for span in spans)]
    if traces and not retrieving:
        raise file.fatal(1, f"holds no {retrieval}", "export the retriever's spans too", "no-rows")
    if left_out := len(traces) - len(retrieving):
        message = f"{counted(left_out, 'trace')} with no {retrieval} cannot be read"
        file.warn(0, message, "export the retriever's spans too", "unread-trace")
    for trace in retrieving:
        yield from _Trace(file, trace).rows()


def _openinference(raw: dict[str, Any], line: int) -> Span:
    values = dict(_flattened(raw))
    span = _placed(values, line, values.get("openinference.span.kind") or values.get("span_kind") or values.get("kind"))
    span.input, span.output = values.get("input.value"), values.get("output.value")
    span.documents = _numbered(values, _DOCUMENT_KEY)
    if span.kind == "LLM":
        said = ((message.pop("role", None), *message.values()) for message in _numbered(values, _MESSAGE_KEY))
        span.input = [{"role": role, "content": texts} for role, *texts in said] or span.input
        span.calls_tool = any(name.startswith("llm.output_messages.0.message.tool_calls") for name in values)
        span.finish_reason = values.get("llm.finish_reason")
        span.said = values.get("llm.output_messages.0.message.content")
    return span


def _numbered(values: dict[str, Any], pattern: str) -> list[dict[str, Any]]:
    found: dict[int, dict[str, Any]] = {}
    for name, value in values.items():
        if match := re.fullmatch(pattern, name):
            found.setdefault(int(match[1]), {})[match[2]] = value
    return [found[number] for number in sorted(found)]


def _opentelemetry(raw: dict[str, Any], line: int) -> Span:
    values = dict(_flattened(raw, whole=(_DOCUMENTS, _INPUT, _OUTPUT, _RESULT)))
    span = _placed(values, line, _OPERATIONS.get(str(values.get("gen_ai.operation.name")), ""))
    span.input, span.output = values.get(_INPUT), values.get(_OUTPUT, values.get(_RESULT))
    if span.kind == "RETRIEVER":
        span.input, span.documents = values.get("gen_ai.retrieval.query.text"), values.get(_DOCUMENTS)
    span.finish_reason = values.get("gen_ai.response.finish_reasons.0")
    span.error = span.error or values.get("error.type")
    span.tokens = [values.get(f"gen_ai.usage.{side}_tokens") for side in ("input", "output")]
    return span


def _langfuse(raw: dict[str, Any], line: int) -> Span:
    span = _placed(raw, line, raw.get("type") or "SPAN")
    span.kind, span.input, span.output = _OBSERVATIONS.get(span.kind, span.kind), raw.get("input"), raw.get("output")
    if "observations" in raw:  # a whole trace, as the older API gives it
        span.trace = span.trace or span.id
    if raw.get("isRootObservation") or raw.get("is_root_observation"):
        span.parent = ""
    if span.kind == "RETRIEVER":
        span.documents, span.output = span.output, None
    if raw.get("level") == "ERROR":
        span.error = raw.get("statusMessage") or raw.get("status_message") or "ERROR"
    if isinstance(usage := _parsed(raw.get("usageDetails") or raw.get("usage_details")), dict):
        span.tokens = [usage["total"]] if usage.get("total") else [usage.get("input"), usage.get("output")]
    return span


def _langsmith(raw: dict[str, Any], line: int) -> Span:
    span = _placed(raw, line, raw.get("run_type"))
    span.trace = span.trace or ("" if span.parent else span.id)
    span.input, span.output, span.error = raw.get("inputs"), raw.get("outputs"), raw.get("error")
    if span.kind == "RETRIEVER":
        span.documents, span.output = span.output, None
    span.tokens = [raw.get("prompt_tokens"), raw.get("completion_tokens")]
    return span


def _spans(value: Any, line: int) -> Iterator[tuple[int, dict[str, Any]]]:
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield from _spans(item, line_at(value, [at], line))
    elif isinstance(value, dict):
        holder = next((key for key in _HOLDERS if isinstance(value.get(key), list)), None)
        yield from _spans(value[holder], line) if holder else [(line, value)]
        for key in _CHILDREN:
            yield from _spans(value.get(key), line)


def _placed(values: dict[str, Any], line: int, kind: Any) -> Span:
    """A span that knows only its kind, its trace, its parent, when it began and whether it failed."""
    trace, name, parent, start = (next((str(values[k]) for k in keys if values.get(k)), "") for keys in _PLACE)
    span = Span(line, trace, name, parent, start, str(kind).strip().upper())
    if any(str(values.get(key)).upper() in _FAILED for key in ("status_code", "status.status_code", "status.code")):
        said = (values.get(key) for key in ("status_message", "status.message", "status.description"))
        span.error = next(filter(None, said), "ERROR")
    return span


def _flattened(value: Any, name: str = "", whole: Collection[str] = ()) -> Iterator[tuple[str, Any]]:
    """Dotted names and their values, whether attributes are nested, flat, or listed as OTLP lists them."""
    if name.removeprefix("attributes.") in whole:
        yield name.removeprefix("attributes."), value
    elif isinstance(value, dict) and isinstance(value.get("key"), str) and isinstance(value.get("value"), dict):
        yield from _flattened(_untyped(value["value"]), value["key"], whole)
    elif isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(inner, f"{name}.{key}" if name else str(key), whole)
    elif value is not None and value == value:
        yield name.removeprefix("attributes."), value


def _untyped(value: Any) -> Any:
    """The value within OTLP's {"stringValue": ...} and its like."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    items = inner.get("values") if isinstance(inner, dict) else None
    if kind.startswith("kvlist") and isinstance(items, list):
        return {str(it.get("key")): _untyped(it.get("value")) for it in items if isinstance(it, dict)}
    return list(map(_untyped, items if isinstance(items, list) else ())) if kind.startswith("array") else inner


class _Trace:
    def __init__(self, file: InputFile, spans: list[Span]) -> None:
        self.file, self.spans = file, spans
        self.retrievers = [span for span in spans if span.kind == "RETRIEVER"]
        in_order = sorted(spans, key=lambda span: span.start) if all(span.start for span in spans) else spans
        self.models = [span for span in in_order if span.kind == "LLM"]
        self.outer = [span for span in spans if not span.parent and span.kind in ("CHAIN", "AGENT")]
        self.outer += [span for span in in_order if span.parent and span.kind == "AGENT"][:1]  # under a web request

    def rows(self) -> Iterator[Row]:
        """A trace's own id is new on every run, so it is left out, and one comes from the question."""
        line = self.retrievers[0].line
        question, history = self._asked() or (None, ())
        failed = next((span for span in self.outer or [*self.models[-1:], *self.retrievers[-1:]] if span.error), None)
        if failed and question:
            error = f"the app failed when this was recorded: {quote(str(failed.error))}"
            yield Case("", question, None, Reply(error=error), self.file.name, line, history=history)
            return
        try:
            record: dict[str, Any] = {"question": question, "retrieved": self._documents(), "answer": self._answer()}
        except ValueError as error:
            self.file.error(line, str(error), "turn on the recording of inputs and outputs, and export them too")
            return
        if history:
            record["history"] = as_dicts(history)
        searching = {span.parent for span in self.retrievers} - {""}  # whose results are the documents over again
        tools = [span for span in self.spans if span.kind == "TOOL" and span.id not in searching]
        record["tool_results"] = [(None, span.output) for span in tools]
        last = [*self.models[-1:], *self.outer[:1]]
        record["cut_off"] = any(is_cut_reason(it.finish_reason) or is_cut_off(_parsed(it.output)) for it in last)
        counts = (str(count).removesuffix(".0") for span in self.models for count in span.tokens)  # as pandas saves it
        tokens = sum(int(count) for count in counts if count.isdecimal() and len(count) < 12)
        for row in record_rows(self.file, [(line, record)], whole=False):
            if isinstance(row, Case) and row.reply:
                row.reply.tokens = tokens or None
            yield row

    def _asked(self) -> Asked | None:
        """An agent's search is the model's own wording, so what the model was asked comes before it."""
        agent = [span for span in self.models[:1] if span.calls_tool or _calls_tool(_parsed(span.output))]
        spans = [*self.outer, *agent, *self._enclosing_chains(), *self.retrievers, *self.models[:1]]
        return next(filter(None, (self._question(_parsed(span.input)) for span in spans)), None)

    def _enclosing_chains(self) -> list[Span]:
        by_id, span, chains = {span.id: span for span in self.spans if span.id}, self.retrievers[0], []
        while above := by_id.pop(span.parent, None):
            span = above
            chains += [span] if span.kind in ("CHAIN", "AGENT") else []
        return chains[::-1]

    def _question(self, value: Any) -> Asked | None:
        if messages := _messages(value):
            history, question, _ = last_exchange(messages)
            return (question, tuple(it for it in history if it.role != "system")) if question else None
        if isinstance(value, dict):
            layout = find_layout(self.file, value)
            found = self._question(value.get(layout.name_of("question"))) or self._question(_inner(value))
            return found and (found[0], found[1] or _messages(value.get(layout.name_of("history"))))
        if isinstance(value, list):
            return self._question(value[0]) if value else None
        return (str(value), ()) if value not in (None, "") else None

    def _documents(self) -> list[Any]:
        rerankers = [span for span in self.spans if span.kind == "RERANKER" and span.documents]
        found: list[Any] = []
        for span in rerankers[-1:] or [span for span in self.retrievers if not span.error]:
            listed = _parsed(span.documents)
            if isinstance(listed, dict):
                listed = next((listed[key] for key in _DOCUMENT_LISTS if key in listed), None)
            if not isinstance(listed, list):
                raise ValueError("this retrieval does not list its documents")
            found += (it.get("kwargs", it) if isinstance(it, dict) else it for it in listed)
        return found

    def _answer(self) -> str | None:
        # Beside other spans, a retriever's output is its documents over again.
        spans = [*self.outer, *self.models[::-1], *(self.retrievers if len(self.spans) == 1 else ())]
        for span in spans:
            if (answer := self._text(_parsed(span.output)) or span.said) is not None:
                return str(answer)
        if any(span.output is not None for span in self.models[-1:]) and not self.models[-1].calls_tool:
            raise ValueError("the model's answer cannot be read in this trace")
        message = "a model's output was not recorded, so its answer goes unchecked"
        if self.models and self.file.is_news(message):
            self.file.warn(self.models[-1].line, message, "turn on the recording of outputs", "unread-text")
        return None

    def _text(self, value: Any) -> str | None:
        if role_of(value) or is_messages(value):
            return last_exchange(_messages(as_list(value)))[2]
        if isinstance(value, dict):
            own = value.get(find_layout(self.file, value).name_of("answer"))
            return self._text(own) or self._text(_inner(value)) or self._text(value.get("text"))
        if isinstance(value, list) and value and isinstance(value[0], list | dict):
            return text_of(value) if "type" in value[0] and "message" not in value[0] else self._text(value[0])
        return None if value is None or isinstance(value, list) else str(value)


def _parsed(value: Any) -> Any:
    """Tools often record a step's input and output as JSON within a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(JsonFault):
            return parse_json(value)
    return value


def _inner(value: dict[str, Any]) -> Any:
    return next((value[key] for key in _WRAPPERS if value.get(key)), None)


def _messages(value: Any) -> tuple[Message, ...]:
    with suppress(ValueError):
        return parse_messages(value) if is_messages(value) else ()
    return ()


def _calls_tool(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_calls_tool, value))
    return isinstance(value, dict) and (calls_tool(value) or _calls_tool(_inner(value)))
