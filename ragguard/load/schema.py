"""Validates against the shipped JSON Schemas, and says what is wrong in a user's terms."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ragguard.core.errors import Problem, nearest
from ragguard.core.wording import quote
from ragguard.load.parsers import KeyPath, line_at

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping of keys to values",
    "null": "empty",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}


def schema_path(name: str) -> Path:
    """Where `NAME.schema.json` is: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "schemas" if (package / "schemas").is_dir() else package.parent / "schemas"
    return folder / f"{name}.schema.json"


@cache
def load_schema(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(schema_path(name).read_bytes())
    return schema


@cache
def takes_number_or_boolean(path: KeyPath) -> bool:
    """Whether the manifest's schema allows one at `path`."""
    schema = load_schema("manifest")

    def forms(node: Any) -> Iterator[Any]:
        yield node
        named = [schema["$defs"][node["$ref"].rpartition("/")[2]]] if "$ref" in node else []
        for other in (*named, *node.get("anyOf", ()), *(branch["then"] for branch in node.get("allOf", ()))):
            yield from forms(other)

    nodes = list(forms(schema))
    for step in path:
        if any(node.get("type") == "object" and not {"properties", "additionalProperties"} & {*node} for node in nodes):
            return True  # it takes anything, as a request's body does
        inner = (it.get("properties", {}).get(step, it.get("items", it.get("additionalProperties"))) for it in nodes)
        nodes = [form for node in inner if node for form in forms(node)]
    kinds = " ".join(str(node.get("type")) for node in nodes)
    return any(kind in kinds for kind in ("number", "integer", "boolean"))


@cache
def _validator(name: str, definition: str | None) -> Draft202012Validator:
    from jsonschema import Draft202012Validator

    schema = load_schema(name)
    return Draft202012Validator({"$defs": schema["$defs"], **schema["$defs"][definition]} if definition else schema)


def schema_problems(value: Any, schema: str, file: str, line: int = 1, definition: str | None = None) -> list[Problem]:
    """Every way in which `value` breaks the schema, or one of its `$defs`. `line` serves where `value` has none.

    A subschema may word its own failures with `"errorMessage": {KEYWORD: "what is wrong; how to fix it"}`.
    """
    problems = [
        Problem(file, line_at(value, path, line), message, remedy, rule)
        for error in _validator(schema, definition).iter_errors(value)
        for path, rule, message, remedy in _explain(error)
    ]
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.line)


def _explain(error: ValidationError) -> Iterator[tuple[list[str | int], str, str, str]]:
    path = list(error.absolute_path)
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        known = list(schema.get("properties", ()))
        for key in (key for key in instance if key not in known):
            guess = nearest(key, known)
            remedy = f"did you mean {guess}?" if guess else f"the keys here are {', '.join(known)}"
            yield [*path, key], "unknown-key", f"unknown key {quote(key)}", remedy
    elif wording := schema.get("errorMessage", {}).get(error.validator):
        message, _, remedy = wording.partition("; ")
        yield path, "invalid-input", message, remedy
    elif error.validator == "required":
        for key in (key for key in schema["required"] if key not in instance):
            about = schema.get("properties", {}).get(key, {}).get("description", "").rstrip(".")
            remedy = f"add {key} ({about[0].lower()}{about[1:]})" if about else f"add {key}"
            yield path, "missing-key", f"{_subject(path)} has no {key}", remedy
    elif error.validator == "pattern" and error.validator_value == r"\S":
        yield path, "invalid-input", f"{_subject(path)} is blank", "fill it in, or remove it"
    elif branch := _branch_of_same_type(error):
        for inner in branch:
            yield from _explain(inner)
    else:
        yield path, "invalid-input", *_wrong_value(error, _subject(path), schema)


def _subject(path: list[str | int]) -> str:
    key = next((step for step in reversed(path) if isinstance(step, str)), None)
    if key is None:
        return "this entry"
    name = key if key.isidentifier() else quote(key)
    return name if key == path[-1] else f"an item of {name}"


def _branch_of_same_type(error: ValidationError) -> list[ValidationError]:
    """Among the alternatives of an anyOf, the errors of the first that takes a value of this type."""
    branches: dict[str | int, list[ValidationError]] = {}
    for inner in error.context or ():
        branches.setdefault(inner.relative_schema_path[0], []).append(inner)
    for errors in branches.values():
        if not any(_wanted_types(inner) for inner in errors if not inner.relative_path):
            return errors
    return []


def _wanted_types(error: ValidationError) -> list[str]:
    """The types that would have done, if the error is only that the value has another."""
    if error.validator == "type":
        wanted: Any = error.validator_value
        return [wanted] if isinstance(wanted, str) else list(wanted)
    if error.context and not _branch_of_same_type(error):
        return [name for inner in error.context for name in _wanted_types(inner)]
    return []


def _wrong_value(error: ValidationError, subject: str, schema: dict[str, Any]) -> tuple[str, str]:
    value = error.instance
    wanted: Any = error.validator_value
    found = "empty" if value is None else quote(value if isinstance(value, str) else json.dumps(value, default=str), 40)
    if error.validator in ("enum", "const"):
        choices = [str(choice) for choice in (wanted if error.validator == "enum" else [wanted])]
        guess = nearest(str(value), choices)
        return f"{subject} cannot be {found}", f"did you mean {guess}?" if guess else f"use {' or '.join(choices)}"
    if error.validator in _BOUNDS:
        return f"{subject} is {found}", f"make it {_BOUNDS[str(error.validator)]} {wanted}"
    if error.validator in ("minItems", "minLength", "minProperties"):
        return f"{subject} is empty", "fill it in, or remove it"
    if types := dict.fromkeys(_TYPE_NAMES[name] for name in _wanted_types(error)):
        return f"{subject} is {found}", f"make it {' or '.join(types)}"
    return f"{subject} cannot be {found}", schema.get("description", "see the schema").rstrip(".")
