"""Parses YAML and JSON with line numbers, with scalars as they were typed, and with no repeated key or deep nesting.

PyYAML's own constructor turns `no`, `007` and `9:30` into other things, lets a repeated key win silently and expands
aliases without bound, so values are built here from its parser's events.
"""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec
import yaml

from ragguard.core import limits
from ragguard.core.errors import InputError, Problem, bad_input
from ragguard.core.wording import quote
from ragguard.core.words import lazy
from ragguard.load.input_file import without_surrogates

KeyPath = tuple[str | int, ...]
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,17})")
_DECIMAL = lazy(r"[-+]?(?:[0-9]*\.[0-9]+|[0-9]+\.|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?")
_WORDED_KEY = lazy(
    "(?i)question|fact|forbid|contain|include|keyword|phrase|passage|reference|answer|text|^(?:any|value|q|a)$"
)
_CUT_TEXT = lazy(r"(?<=\d),(?:\d{2,3}(?!\w)|\d(?= [^\s,\]}]))| #\d+")
_NO_COLON = lazy(r"\s*[,}]")
_TOO_DEEP = f"nested past the limit of {limits.NESTING} levels"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SYNTAX_REMEDY = "look for a missing or extra comma, quote or bracket"
_QUOTE_IT = "put quotes round it if it is text"
_quick_decode = msgspec.json.Decoder(float_hook=str).decode
_encode = msgspec.json.Encoder().encode


class LocatedDict(dict[str, Any]):
    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


class LocatedList(list[Any]):
    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: list[int] = []


def line_at(value: Any, path: Iterable[str | int], default: int = 1) -> int:
    """The line of the part of `value` that `path` leads to, or of the last part on the way that has one."""
    line: int = getattr(value, "line", default)
    for step in path:
        try:
            line, value = value.lines[step], value[step]
        except (AttributeError, LookupError, TypeError):
            break
    return line


def levels(value: Any) -> Iterator[list[Any]]:
    """`value`, then all that it holds, then all that those hold, and so on."""
    level = [value]
    while level:
        yield level
        held = (it.values() if isinstance(it, dict) else it for it in level if isinstance(it, (dict, list)))
        level = list(chain.from_iterable(held))


def load_yaml(
    text: str, file: str, problems: list[Problem], typed: Callable[[KeyPath], bool] = lambda path: False
) -> list[Any]:
    """The documents in `text`. Repeated keys go to `problems`; anything that stops the parse raises InputError.

    Every scalar is a string or None, except unquoted numbers and booleans where `typed` says so.
    """
    try:
        return _Builder(text, file, problems, typed).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1 if mark else 1, text.rstrip().count("\n") + 1)
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and can meet its own limit before ours
            raise bad_input(file, line, _TOO_DEEP, "flatten it", "limit") from error
        began = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        remedy = "check the indentation, and put quotes round text that holds any of : # [ ] { } * &"
        raise bad_input(file, line, f"not valid YAML: {error.problem}{began}", remedy, "syntax") from error
    except (yaml.YAMLError, ValueError) as error:
        line = text.encode("utf-8", "replace")[: getattr(error, "position", 0)].count(b"\n") + 1
        raise bad_input(file, line, "holds a character that YAML does not allow", "remove it", "syntax") from error


class _Builder:
    def __init__(self, text: str, file: str, problems: list[Problem], typed: Callable[[KeyPath], bool]) -> None:
        self.text = text
        self.events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        self.file = file
        self.problems = problems
        self.typed = typed
        self.anchors: dict[str, Any] = {}
        self.aliased = 0  # how many values the aliases have stood for

    def documents(self) -> list[Any]:
        return [self._value(next(self.events), ()) for event in self.events if type(event) is yaml.DocumentStartEvent]

    def _value(self, event: Any, path: KeyPath) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, path)
        self._check_depth(event, len(path))
        if type(event) is yaml.ScalarEvent:
            value = self._scalar(event, path)
        elif type(event) is yaml.SequenceStartEvent:
            value = self._sequence(event, path)
        else:
            value = self._mapping(event, path)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _alias(self, event: Any, path: KeyPath) -> Any:
        if event.anchor not in self.anchors:
            raise self._error(event, f"{quote('*' + event.anchor)} names no anchor", _QUOTE_IT)
        for depth, level in enumerate(levels(self.anchors[event.anchor]), len(path)):
            self._check_depth(event, depth)
            # A long text weighs more when an alias repeats it.
            self.aliased += len(level) + sum(len(it) // 100 for it in level if isinstance(it, str))
            if self.aliased > limits.YAML_ALIAS_NODES:
                message = f"aliases expand past the limit of {limits.YAML_ALIAS_NODES:,} values"
                raise self._error(event, message, "use fewer aliases", "limit")
        return self.anchors[event.anchor]

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > limits.NESTING:
            raise self._error(event, _TOO_DEEP, "flatten it", "limit")

    def _scalar(self, event: Any, path: KeyPath) -> Any:
        text: str = event.value
        if event.style or event.tag == "tag:yaml.org,2002:str":
            return text
        if event.tag:
            raise self._error(event, f"the tag {quote(event.tag)} is not read", _QUOTE_IT)
        # YAML cuts `[$1,200]` at its comma and `order #12` at its mark, and what is left would be checked instead.
        if rest := _CUT_TEXT().match(self.text, _end(event)):
            key = next((step for step in reversed(path) if isinstance(step, str)), "")
            if _WORDED_KEY().search(key):
                self._note_cut(event, text + rest[0])
        if text in _NULLS:
            return None
        return _number_or_boolean(text) if self.typed(path) else text

    def _note_cut(self, event: Any, text: str) -> None:
        message = f"YAML cuts the text {quote(text.strip(), 60)} at its {'#' if ' #' in text else 'comma'}"
        if not (self.problems and (self.problems[-1].file, self.problems[-1].line) == (self.file, _line(event))):
            remedy = "put quotes round each text; in a list, a space after the comma also parts two of them"
            self.problems.append(Problem(self.file, _line(event), message, remedy, "syntax"))

    def _sequence(self, start: Any, path: KeyPath) -> LocatedList:
        items = LocatedList(_line(start))
        while type(event := next(self.events)) is not yaml.SequenceEndEvent:
            items.lines.append(_line(event))
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, start: Any, path: KeyPath) -> LocatedDict:
        mapping = LocatedDict(_line(start))
        merged: list[Any] = []
        while type(event := next(self.events)) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise self._error(event, "a key must be plain text", "put quotes round text that starts with { or [")
            key, line = event.value, _line(event)
            if key in mapping:
                message = f"the key {quote(key)} is repeated (first on line {mapping.lines[key]})"
                self.problems.append(Problem(self.file, line, message, "keep one of them", "repeated-key"))
            value = self._value(next(self.events), (*path, key))
            if key == "<<" and not event.style:
                merged += value if isinstance(value, list) else [value]
            elif start.flow_style and not event.style and _NO_COLON().match(self.text, _end(event)):
                self._note_cut(event, f"…, {key}")
            else:
                mapping[key], mapping.lines[key] = value, line
        for defaults in merged:
            if not isinstance(defaults, LocatedDict):
                raise self._error(start, "<< must merge a mapping", "give it an alias of one")
            for key in [key for key in defaults if key not in mapping]:
                mapping[key], mapping.lines[key] = defaults[key], defaults.lines[key]
        return mapping

    def _error(self, event: Any, message: str, remedy: str, rule: str = "syntax") -> InputError:
        return bad_input(self.file, _line(event), message, remedy, rule)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _end(event: Any) -> int:
    return int(event.end_mark.index)


def _number_or_boolean(text: str) -> str | bool | int | float:
    if _INTEGER.fullmatch(text):
        return int(text)
    if len(text) < 40 and _DECIMAL().fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return _BOOLEANS.get(text.lower(), text)


class JsonFault(Exception):  # noqa: N818
    def __init__(self, position: int, message: str, remedy: str = _SYNTAX_REMEDY, rule: str = "syntax") -> None:
        self.position = position
        self.message = message
        self.remedy = remedy
        self.rule = rule


def quick_object(line: bytes) -> dict[str, Any] | None:
    """The object on a line, if it is plainly sound. `parse_json` decides the rest, at a third of the speed."""
    try:
        value = _quick_decode(line)
    except (ValueError, RecursionError):
        return None
    if type(value) is not dict:
        return None
    # msgspec lets a repeated key win silently; the key that it dropped shows as a missing colon.
    # (Deleting a byte is several times faster than counting it.)
    size = len(line)
    colons = size - len(line.replace(b":", b""))
    if size > 2 * limits.NESTING:
        brackets = size - len(line.replace(b"[", b"").replace(b"{", b""))
        if brackets > limits.NESTING and _too_deep(value):
            return None
    if colons != len(value):
        again = _encode(value)
        if colons != len(again) - len(again.replace(b":", b"")):
            return None
    return value


def parse_json(text: str) -> Any:
    """The one value in `text`. Raises JsonFault."""
    value, end = parse_value(text, len(text) - len(text.lstrip()))
    if text[end:].strip():
        raise JsonFault(end, "not valid JSON: there is more after the value")
    return value


def parse_value(text: str, start: int) -> tuple[Any, int]:
    """The value that starts at `start`, and where it ends. Raises JsonFault."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        what = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
        raise JsonFault(error.pos, f"not valid JSON: {what} at column {error.colno}") from error
    except KeyError as error:
        raise repeated_key(start, error.args[0]) from error
    except RecursionError as error:
        raise JsonFault(start, _TOO_DEEP, "flatten it", "limit") from error
    if end - start > 2 * limits.NESTING and _too_deep(value):
        raise JsonFault(start, _TOO_DEEP, "flatten it", "limit")
    if text.find("\\ud", start, end) >= 0 or text.find("\\uD", start, end) >= 0:
        value = with_leaves(value, lambda leaf: without_surrogates(leaf) if isinstance(leaf, str) else leaf)
    return value, end


def repeated_key(position: int, key: str) -> JsonFault:
    return JsonFault(position, f"the key {quote(key)} is repeated", "keep one of them", "repeated-key")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


def _too_deep(value: Any) -> bool:
    return any(islice(levels(value), limits.NESTING + 1, None))


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value`, with `change` applied to each key and to all else that is no list or mapping."""
    if isinstance(value, dict):
        return {change(str(key)): with_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_leaves(item, change) for item in value]
    return change(value)


def _whole_number(text: str) -> int | str:
    return int(text) if len(text) < 100 else text  # Python refuses to convert a very long one


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_float=str, parse_int=_whole_number, strict=False)
