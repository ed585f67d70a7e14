"""LlamaIndex's two data sets: {queries, corpus, relevant_docs}, and {examples: [...]}."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ragguard.parsing.located import line_at
from ragguard.readers.formats import json_file
from ragguard.readers.input_file import InputFile, Row
from ragguard.readers.records import record_rows


def read(file: InputFile) -> Iterator[Row]:
    # `examples` is a list of rows under names that every reader knows, and the other shape comes back here.
    return json_file.read(file)


def dataset_rows(file: InputFile, dataset: dict[str, Any]) -> Iterator[Row]:
    file.require_role("llamaindex", "document", "case")
    if file.role == "document":
        corpus = _part(file, dataset, "corpus")
        return record_rows(file, ((line_at(corpus, [key]), {"id": key, "text": corpus[key]}) for key in corpus))
    queries, relevant = _part(file, dataset, "queries"), _part(file, dataset, "relevant_docs")
    cases = ({"id": key, "question": queries[key], "relevant_docs": relevant.get(key)} for key in queries)
    return record_rows(file, ((line_at(queries, [case["id"]]), case) for case in cases))


def _part(file: InputFile, dataset: dict[str, Any], key: str) -> dict[str, Any]:
    part = dataset.get(key)
    if not isinstance(part, dict):
        raise file.fatal(line_at(dataset, [key]), f"{key} is not an object keyed by id", "save the set with save_json")
    return part
