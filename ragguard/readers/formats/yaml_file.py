"""YAML: a list of rows, a mapping that holds one, or one row in each document."""

from __future__ import annotations

from collections.abc import Iterator

from ragguard.parsing.yaml_loader import load_yaml
from ragguard.readers.containers import find_records
from ragguard.readers.input_file import InputFile, Row
from ragguard.readers.records import record_rows


def read(file: InputFile) -> Iterator[Row]:
    documents = load_yaml(file.data_text(), file.name, file.problems)
    return record_rows(file, (record for document in documents for record in find_records(file, document)))
