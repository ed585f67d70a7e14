"""OpenInference spans, as JSON or JSON Lines: one row for each trace that has a RETRIEVER span."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ragguard.core.wording import counted
from ragguard.parsing.located import line_at
from ragguard.readers.formats import format_of, json_file, json_lines
from ragguard.readers.input_file import InputFile, Row
from ragguard.readers.json_values import JsonFault, parse_json
from ragguard.readers.layout import find_layout
from ragguard.readers.records import record_rows

_DOCUMENT = re.compile(r"(?:retrieval\.documents|reranker\.output_documents)\.([0-9]{1,9})\.(?:document\.)?(.+)")
_HOLDERS = ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "spans", "data")


class _Span(Struct):
    line: int
    kind: str
    is_root: bool
    question: str | None
    answer: str | None
    documents: list[dict[str, Any]]


def read(file: InputFile) -> Iterator[Row]:
    file.require_role("openinference", "trace", "recording")
    streams = format_of(file.name) == "jsonl" and json_lines.can_stream(file)
    values = json_lines.records(file) if streams else [(1, json_file.load_json(file))]
    traces: dict[object, list[_Span]] = {}
    for line, value in values:
        for span_line, raw in _spans(value, line):
            span = dict(_flattened(raw))
            trace = span.get("context.trace_id") or span.get("trace_id") or span.get("traceId") or object()
            traces.setdefault(trace, []).append(_span(file, span, span_line))
    retrieving = [spans for spans in traces.values() if any(span.kind == "RETRIEVER" for span in spans)]
    if traces and not retrieving:
        raise file.fatal(1, "holds no span of the kind RETRIEVER", "export the retriever's spans too", "no-rows")
    if left_out := len(traces) - len(retrieving):
        message = f"{counted(left_out, 'trace')} with no RETRIEVER span cannot be read"
        file.warn(0, message, "export the retriever's spans too", "unread-trace")
    return record_rows(file, map(_record, retrieving), whole=False)


def _spans(value: Any, line: int) -> Iterator[tuple[int, dict[str, Any]]]:
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield from _spans(item, line_at(value, [at], line))
    elif isinstance(value, dict):
        holder = next((key for key in _HOLDERS if isinstance(value.get(key), list)), None)
        yield from _spans(value[holder], line) if holder else [(line, value)]


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted names and their values, whether attributes are nested, flat, or listed as OTLP lists them."""
    if isinstance(value, dict) and isinstance(value.get("key"), str) and isinstance(value.get("value"), dict):
        for inner in value["value"].values():  # {"stringValue": ...}
            yield from _flattened(inner, value["key"])
    elif isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(inner, f"{name}.{key}" if name else str(key))
    elif value is not None and value == value:
        yield name.removeprefix("attributes."), value


def _span(file: InputFile, span: dict[str, Any], line: int) -> _Span:
    documents: dict[int, dict[str, Any]] = {}
    for name, value in span.items():
        if match := _DOCUMENT.fullmatch(name):
            documents.setdefault(int(match[1]), {})[match[2]] = value
    return _Span(
        line,
        str(span.get("openinference.span.kind") or span.get("span_kind") or span.get("kind")).strip().upper(),
        not (span.get("parent_id") or span.get("parentSpanId") or span.get("parent_span_id")),
        _text(file, span.get("input.value"), "question"),
        _text(file, span.get("output.value"), "answer") or span.get("llm.output_messages.0.message.content"),
        [documents[rank] for rank in sorted(documents)],
    )


def _text(file: InputFile, value: Any, field: str) -> str | None:
    """An input or output as text. Frameworks often record a JSON object that holds it."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(JsonFault):
            inner = parse_json(value)
            held = inner.get(find_layout(file, list(inner)).name_of(field)) if isinstance(inner, dict) else None
            return held if isinstance(held, str) else None
    return None if value is None else str(value)


def _record(spans: list[_Span]) -> tuple[int, dict[str, Any]]:
    """A trace's own id is new on every run, so it is left out, and one comes from the question."""
    retrievers = [span for span in spans if span.kind == "RETRIEVER"]
    rerankers = [span for span in spans if span.kind == "RERANKER" and span.documents]
    roots = [span for span in spans if span.is_root and span.kind in ("CHAIN", "AGENT")]
    models = [span for span in reversed(spans) if span.kind == "LLM"]
    # Beside other spans, a retriever's output is its documents over again.
    answering = roots + models + (retrievers if len(spans) == 1 else [])
    return retrievers[0].line, {
        "question": next((span.question for span in roots + retrievers if span.question), None),
        "retrieved": [document for span in rerankers[-1:] or retrievers for document in span.documents],
        "answer": next((span.answer for span in answering if span.answer is not None), None),
    }
