"""Tells whether a value meets a schema without loading jsonschema, which takes longer than a small check does.

It knows only the keywords of the manifest's schema, and a property test holds it equal to jsonschema there.
Whatever it does not pass goes to jsonschema, which has the last word and words the errors.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_TYPES: dict[str, Callable[[Any], bool]] = {
    "string": lambda value: isinstance(value, str),
    "object": lambda value: isinstance(value, dict),
    "array": lambda value: isinstance(value, list),
    "boolean": lambda value: isinstance(value, bool),
    "number": lambda value: type(value) in (int, float),
    "integer": lambda value: type(value) is int or (type(value) is float and value.is_integer()),
}
# Each keyword that bounds a value, with the one type to which it applies.
_BOUNDS: dict[str, tuple[str, Callable[[Any, Any], object]]] = {
    "minimum": ("number", lambda value, bound: value >= bound),
    "maximum": ("number", lambda value, bound: value <= bound),
    "exclusiveMinimum": ("number", lambda value, bound: value > bound),
    "minLength": ("string", lambda value, bound: len(value) >= bound),
    "minItems": ("array", lambda value, bound: len(value) >= bound),
    "minProperties": ("object", lambda value, bound: len(value) >= bound),
    "pattern": ("string", lambda value, pattern: re.search(pattern, value)),
    "required": ("object", lambda value, keys: all(key in value for key in keys)),
}
_COMBINING = ("$ref", "allOf", "anyOf", "if", "then", "else", "properties", "additionalProperties", "items")
KEYWORDS = frozenset(("type", "enum", "const", *_BOUNDS, *_COMBINING))


def meets(value: Any, schema: Schema | bool, definitions: Schema) -> bool:
    if isinstance(schema, bool):
        return schema
    return (
        _meets_own_keywords(value, schema)
        and all(meets(value, part, definitions) for part in _also_required(value, schema, definitions))
        and any(meets(value, choice, definitions) for choice in schema.get("anyOf", [True]))
        and all(meets(inner, part, definitions) for inner, part in _members(value, schema))
    )


def _meets_own_keywords(value: Any, schema: Schema) -> bool:
    if "type" in schema and not _TYPES[schema["type"]](value):
        return False
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices is not None and (isinstance(value, bool) or value not in choices):  # in Python, True == 1
        return False
    return all(
        holds(value, schema[key]) for key, (kind, holds) in _BOUNDS.items() if key in schema and _TYPES[kind](value)
    )


def _also_required(value: Any, schema: Schema, definitions: Schema) -> list[Schema | bool]:
    parts = list(schema.get("allOf", ()))
    if "$ref" in schema:
        parts.append(definitions[schema["$ref"].rpartition("/")[2]])
    if "if" in schema:
        parts.append(schema.get("then" if meets(value, schema["if"], definitions) else "else", True))
    return parts


def _members(value: Any, schema: Schema) -> list[tuple[Any, Schema | bool]]:
    if isinstance(value, dict):
        named, others = schema.get("properties", {}), schema.get("additionalProperties", True)
        return [(inner, named.get(key, others)) for key, inner in value.items()]
    return [(inner, schema["items"]) for inner in value] if isinstance(value, list) and "items" in schema else []
