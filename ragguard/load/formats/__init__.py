"""The file formats. Each has a module with `read(file)`, which yields rows and is imported only when needed."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import msgspec

from ragguard.core import limits
from ragguard.core.errors import InputError, Problem, errors_in, nearest
from ragguard.core.wording import quote
from ragguard.load.fields import fields_of
from ragguard.load.input_file import WHOLE, InputFile, Row, Share

# Each format's module, and the extensions that imply it.
FORMATS: dict[str, tuple[str, ...]] = {
    "yaml": ("structured", ".yaml", ".yml"),
    "json": ("structured", ".json"),
    "jsonl": ("structured", ".jsonl", ".ndjson"),
    "csv": ("delimited", ".csv"),
    "tsv": ("delimited", ".tsv", ".tab"),
    "xlsx": ("office", ".xlsx", ".xlsm"),
    "markdown": ("markdown", ".md", ".markdown", ".mdx"),
    "txt": ("delimited", ".txt"),
    "html": ("html", ".html", ".htm"),
    "pdf": ("pdf", ".pdf"),
    "docx": ("office", ".docx"),
    "pptx": ("office", ".pptx"),
    "rst": ("restructured", ".rst"),
    "qrels": ("trec", ".qrels"),
    "trec": ("trec", ".trec"),
    "beir": ("trec",),
    "promptfoo": ("structured",),
    "llamaindex": ("structured",),
    **dict.fromkeys(["openinference", "opentelemetry", "langfuse", "langsmith"], ("tracing_tools",)),
}
CONVERTED = ("html", "pdf", "docx", "pptx", "rst")  # these hold only documents
PAGES = ("markdown", *CONVERTED)

_BY_EXTENSION = {extension: format for format, (_, *extensions) in FORMATS.items() for extension in extensions}
_LAST_READ: dict[object, tuple[int, list[Row], list[Problem]]] = {}


def format_of(name: str) -> str | None:
    """The format that a file's extension implies."""
    return _BY_EXTENSION.get(posixpath.splitext(name)[1].lower())


def read_file(file: InputFile, format: str | None, share: Share = WHOLE) -> Iterator[Any]:
    """One share of a file's rows. A fault that every share would meet is reported by the first alone."""
    problems, index, count = file.problems, *share
    if index:
        file.problems = []
    file.format = format or format_of(file.name) or ""
    try:
        module = _reader(file)
        if file.format == "jsonl" and module.can_stream(file):
            file.problems = problems
            yield from module.stream(file, share)
            return
        before, is_large = len(file.problems), file.path.stat().st_size > limits.ROW_BYTES
        is_page = file.role == "document" and (file.page or file.format in PAGES) and not file.companions
        rows = _read_once(file, module.read) if is_page and not is_large else list(module.read(file))
        if not rows and not errors_in(file.problems[before:]):
            raise file.fatal(1, f"holds no {file.role}s", "add some, or leave the file out", "no-rows")
        for row in rows if is_large else ():
            if len(msgspec.json.encode(row)) > limits.ROW_BYTES:
                raise file.row_too_large(row.line)
        yield from rows[len(rows) * index // count : len(rows) * (index + 1) // count]
    except InputError as error:
        file.problems.extend(error.problems)
    except OSError as error:
        message = f"cannot be read ({error.strerror})"
        file.problems.append(Problem(file.name, 0, message, "check its path and permissions", "missing-file"))


def _read_once(file: InputFile, read: Callable[[InputFile], Iterator[Row]]) -> list[Row]:
    """Most pages are the same at the base and on the branch, and suites may share them."""
    key = file.name, file.page, file.format, file.encoding, *file.columns.items()
    content, before = hash(file.content()), len(file.problems)
    if key in _LAST_READ and _LAST_READ[key][0] == content:
        file.problems += _LAST_READ[key][2]
    else:
        _LAST_READ[key] = content, list(read(file)), file.problems[before:]
    return [msgspec.structs.replace(row) for row in _LAST_READ[key][1]]  # their ids are still to be settled


def _reader(file: InputFile) -> Any:
    """The module of the file's format. Raises InputError if the file cannot be read as it was named."""
    if (format := file.format) not in FORMATS:
        message = f"the format {quote(format)} is unknown" if format else "its extension names no known format"
        stating = f"give format: beside path:, one of {', '.join(FORMATS)}"
        naming = "end the file's name in .csv, .tsv, .xlsx, .jsonl, .json, .yaml, .md or .txt"
        raise file.fatal(0, message, stating if file.in_manifest else naming, "unknown-format")
    fields = fields_of(file.role)
    for field in file.columns:
        if field not in fields:
            guess = nearest(field, fields)
            remedy = f"did you mean {guess}?" if guess else f"write FIELD: COLUMN, with one of {', '.join(fields)}"
            raise file.fatal(0, f"columns: maps {quote(field)}, which no {file.role} has", remedy, "unknown-key")
    if format in CONVERTED:
        file.require_role(format, "document")
        file.check_size(limits.DOCUMENT_BYTES)
    if format == "promptfoo" and format_of(file.name) not in ("yaml", "json", "jsonl"):
        format = "csv"
    return import_module(f"{__name__}.{FORMATS[format][0]}")
