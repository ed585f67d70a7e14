import copy

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from harness import REPOSITORY
from ragguard.parsing.quick_schema import KEYWORDS, meets
from ragguard.parsing.schema import load_schema

SCHEMA = load_schema("manifest")
EVERY_KEY = yaml.safe_load((REPOSITORY / "tests/fixtures/v1/ragguard.yaml").read_text(encoding="utf-8"))
VALUES = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    -1,
    0.5,
    11,
    1000,
    1e9,
    "",
    "x",
    "a:b",
    "llm",
    "http",
    "english",
    [],
    ["x"],
    [1],
    {},
    {"path": "x"},
]


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in members:
        yield (*path, key)
        yield from places(inner, (*path, key))


def keywords(schema):
    if isinstance(schema, dict):
        yield from schema
        named = [inner for key in ("properties", "$defs") for inner in schema.get(key, {}).values()]
        single = [schema[key] for key in ("if", "then", "else", "items", "additionalProperties") if key in schema]
        for inner in (*named, *single, *schema.get("allOf", ()), *schema.get("anyOf", ())):
            yield from keywords(inner)


def test_it_knows_every_keyword_of_the_manifests_schema():
    assert set(keywords(SCHEMA)) - KEYWORDS == {"$schema", "$defs", "title", "description", "default", "errorMessage"}
    assert meets(EVERY_KEY, SCHEMA, SCHEMA["$defs"])


@settings(max_examples=600)
@given(st.sampled_from(list(places(EVERY_KEY))), st.sampled_from([*VALUES, "delete", "misspell"]))
def test_it_agrees_with_jsonschema_on_a_manifest_with_one_change(path, change):
    manifest = parent = copy.deepcopy(EVERY_KEY)
    for step in path[:-1]:
        parent = parent[step]
    if change not in ("delete", "misspell"):
        parent[path[-1]] = change
    elif (removed := parent.pop(path[-1])) and change == "misspell" and isinstance(parent, dict):
        parent[f"{path[-1]}s"] = removed
    assert meets(manifest, SCHEMA, SCHEMA["$defs"]) is Draft202012Validator(SCHEMA).is_valid(manifest)
