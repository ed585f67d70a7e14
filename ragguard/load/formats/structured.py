"""YAML, JSON and JSON Lines. The last is streamed, and can be read in shares."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from ragguard.core import limits
from ragguard.load.formats import format_of, read_file
from ragguard.load.input_file import WHOLE, InputFile, Row, Share
from ragguard.load.parsers import (
    JsonFault,
    LocatedDict,
    LocatedList,
    line_at,
    load_yaml,
    parse_json,
    parse_value,
    quick_object,
    repeated_key,
)
from ragguard.load.promptfoo import configured_tests, is_promptfoo
from ragguard.load.records import find_records, record_rows

_SPACE = re.compile(r"\s*")
_LOCATED_LEVELS = 4
_BLOCK = 64 * limits.KIB


def read(file: InputFile) -> Iterator[Row]:
    is_yaml = file.format in ("yaml", "promptfoo")
    values = load_yaml(file.data_text(), file.name, file.problems) if is_yaml else load_json(file)
    if file.format == "promptfoo" or (file.role in ("case", "message") and values and is_promptfoo(values[0])):
        return _promptfoo_rows(file, values if is_yaml else load_yaml(file.data_text(), file.name, []))
    if len(values) == 1 and isinstance(values[0], dict) and {"queries", "relevant_docs"} <= values[0].keys():
        return _llamaindex_rows(file, values[0])
    found = (find_records(file, value, line_at(values, [at])) for at, value in enumerate(values))
    return record_rows(file, chain.from_iterable(found))


def _promptfoo_rows(file: InputFile, configs: list[Any]) -> Iterator[Row]:
    yield from record_rows(file, configured_tests(file, configs), whole=False)
    for companion in file.companions:
        yield from read_file(companion, "promptfoo" if format_of(companion.name) in ("yaml", "json") else None)


def load_json(file: InputFile) -> LocatedList:
    """Every top-level value of a file, with the lines of the outer levels, where rows are."""
    scanner, values = _Scanner(file), LocatedList(1)
    try:
        while scanner.peek():
            values.lines.append(scanner.line)
            values.append(scanner.value(1))
    except JsonFault as fault:
        line = scanner.text.rstrip().count("\n", 0, fault.position) + 1
        raise file.fatal(line, fault.message, fault.remedy, fault.rule) from fault
    return values


class _Scanner:
    """Walks the outer objects and lists, and leaves each item of a list to the standard parser."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.text = file, file.data_text()
        self.at, self.line = 0, 1

    def peek(self) -> str:
        """The next character that is not a space."""
        if space := _SPACE.match(self.text, self.at):
            self._move(space.end())
        return self.text[self.at : self.at + 1]

    def value(self, level: int) -> Any:
        if self.peek() == "[" and level <= _LOCATED_LEVELS:
            items = LocatedList(self.line)
            for line in self._items("]"):
                items.lines.append(line)
                items.append(self._whole())
            return items
        if self.peek() == "{" and level < _LOCATED_LEVELS:
            mapping = LocatedDict(self.line)
            for line in self._items("}"):
                if self.peek() != '"':
                    raise JsonFault(self.at, "not valid JSON: expecting a key in double quotes")
                if (key := self._whole()) in mapping:
                    raise repeated_key(self.at, key)
                self._take(":")
                mapping[key], mapping.lines[key] = self.value(level + 1), line
            return mapping
        return self._whole()

    def _items(self, closer: str) -> Iterator[int]:
        """Stops at the start of each item, and gives its line."""
        self.at += 1
        mark = self._take(closer) if self.peek() == closer else ","
        while mark != closer:
            self.peek()
            yield self.line
            mark = self._take(",", closer)

    def _whole(self) -> Any:
        value, end = parse_value(self.text, self.at)
        if end - self.at > limits.ROW_BYTES:
            raise self.file.row_too_large(self.line)
        self._move(end)
        return value

    def _take(self, *wanted: str) -> str:
        if (found := self.peek()) not in wanted:
            raise JsonFault(self.at, f"not valid JSON: expecting {' or '.join(wanted)}")
        self.at += 1
        return found

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to


def _llamaindex_rows(file: InputFile, dataset: dict[str, Any]) -> Iterator[Row]:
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


def can_stream(file: InputFile) -> bool:
    """Whether the file starts as JSON Lines in UTF-8 does, rather than as UTF-16 or indented JSON."""
    with file.path.open("rb") as stream:
        head = stream.read(_BLOCK)
    first = head.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0].strip()
    is_other_json = first == b"{" or first.startswith((b"[", b"```")) or b"}\r{" in first
    # A brace is sure to give a row or an error, so no share need look for an empty file.
    return b"{" in head and not is_other_json and b"\0" not in head


def stream(file: InputFile, share: Share) -> Iterator[Row]:
    return record_rows(file, records(file, share), whole=share == WHOLE)


def records(file: InputFile, share: Share = WHOLE) -> Iterator[tuple[int, Any]]:
    """The (line, value) of each line that starts within this share of the file's bytes."""
    size = file.check_size(limits.STREAMED_FILE_BYTES)
    index, count = share
    longest = limits.ROW_BYTES
    with file.path.open("rb", buffering=_BLOCK) as stream:
        first = _skip_to(stream, size * index // count)
        left = size * (index + 1) // count - stream.tell()
        for number, line in enumerate(iter(partial(stream.readline, longest + 1), b""), first):
            if left <= 0:
                return
            left -= (length := len(line))
            if length > longest:
                raise file.row_too_large(number)
            if (record := quick_object(line)) is not None:
                yield number, record
            elif text := file.decoded(line, number).strip():
                try:
                    yield number, parse_json(text.removesuffix(","))
                except JsonFault as fault:
                    file.error(number, fault.message, fault.remedy, fault.rule)


def _skip_to(stream: BinaryIO, offset: int) -> int:
    """Move to the first line that starts at or after `offset`, and return its number."""
    number, block = 1, b"\n"
    while stream.tell() < offset and (block := stream.read(min(limits.MIB, offset - stream.tell()))):
        number += len(block) - len(block.replace(b"\n", b""))
    while block and not block.endswith(b"\n"):
        block = stream.readline(limits.MIB)
        number += block.endswith(b"\n")
    return number
