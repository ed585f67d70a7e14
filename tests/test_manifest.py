import copy
import json
from unittest import mock

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import MUSEUM_CASES, MUSEUM_FAQ, REPOSITORY
from ragguard import manifest as loader
from ragguard.core.errors import InputError
from ragguard.load.parsers import load_yaml
from ragguard.manifest import load_manifest

START = "version: 1\nsuites:\n  help:\n    corpus: faq.csv\n    cases: cases.csv\n"


def problems_of(project, text):
    project.write("ragguard.yaml", text)
    with pytest.raises(InputError) as raised:
        load_manifest(project.folder)
    return [str(problem) for problem in raised.value.problems]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("groundng: {}", "unknown key “groundng”; did you mean grounding?"),
        ("target: {topk: 2}", "unknown key “topk”; did you mean top_k?"),
        ("target: {type: bm52}", "type cannot be “bm52”; did you mean bm25?"),
        ("target: {top_k: 0}", "top_k is “0”; make it at least 1"),
        ("target: {top_k: many}", "top_k is “many”; make it a whole number"),
        ("target: {min_score: .nan}", "min_score is “.nan”; make it a number"),
        ("target: {type: python}", "target has no call; add call"),
        ("target: {type: python, call: bot.ask}", "write module:function"),
        ("target: {type: command, run: node bot.js}", "run is not a list"),
        ("target: {type: recorded}", "target has no path"),
        ("target: bm25", "write it like {type: bm25, top_k: 3}"),
        ("gate: {min: {hitrate: 0.8}}", "did you mean hit_rate?"),
        ("gate: {min: {hit_rate: 80}}", "write 80% as 0.8"),
        ("faithfulness: {judge: llm, model: m}", "faithfulness has no url"),
        ("faithfulness: {model: m}", "the lexical judge takes no model"),
        ("traces: []", "traces is empty"),
        ("traces: {path: t.csv, colums: {}}", "did you mean columns?"),
        ("traces: [[t.csv]]", "make it text or a mapping"),
        ("cases: more.csv", "the key “cases” is repeated (first on line 5)"),
        ("forbidden: {regex: 'a{100000000}'}", "is too large"),
        ("forbidden: {regex: '(?au)a'}", "is no regular expression"),
        ("redact: maybe", "make it true or false"),
        ("target: {top_k: [", "not valid YAML"),
        ("traces: *.jsonl", "put quotes round"),
        ("traces: !!python/object:os.system x", "is not read"),
    ],
)
def test_an_error_gives_file_line_and_remedy(project, line, message):
    [problem] = problems_of(project, f"{START}    {line}\n")
    assert problem.startswith("ragguard.yaml:6: ")
    assert message in problem


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a manifest"),
        ("version: 1\nsuites: {}", "suites is empty"),
        (START.replace("version: 1", "version: 2"), "upgrade ragguard"),
        (START.replace("help", "a/b"), "no slash"),
        (START.replace("    corpus: faq.csv\n", ""), "no corpus for bm25"),
        (START.replace("    cases: cases.csv\n", ""), "nothing to score"),
    ],
)
def test_a_manifest_that_would_check_nothing_is_refused(project, text, message):
    assert message in problems_of(project, text)[0]


def test_a_manifest_in_a_code_page_is_refused_at_its_line(project):
    text = f"{START}    forbidden: Café\n".encode("cp1252")
    assert problems_of(project, text) == ["ragguard.yaml:6: is not valid UTF-8 (byte 0xE9); save it as UTF-8"]


def test_errors_in_the_manifest_and_in_rows_come_at_once(project):
    project.write("faq.jsonl", MUSEUM_FAQ)
    project.write("cases.jsonl", [MUSEUM_CASES[0], {"question": "No expectation?"}, MUSEUM_CASES[0]])
    suites = "  a: {corpus: faq.jsonl, cases: cases.jsonl, traces: none/*.csv}\n  b: {trace: x, gate: {fail_on: all}}\n"
    project.write("ragguard.yaml", f"version: 1\nsuites:\n{suites}")
    places = [line.split(": ")[0] for line in project.run("check", expect=2).stderr.splitlines()]
    assert sorted(places) == ["cases.jsonl:2", "cases.jsonl:3", "ragguard.yaml:3", "ragguard.yaml:4", "ragguard.yaml:4"]


def test_only_settings_are_typed_and_zero_is_not_unset(project):
    target = "{type: http, url: u, min_score: 0, headers: {X-Key: 007}, body: {k: 3, v: '3', s: false}}"
    project.write("ragguard.yaml", f"{START}    target: {target}\n    gate: {{min: {{mrr: 0}}}}\n    redact: yes\n")
    suite = load_manifest(project.folder).suites["help"]
    assert (suite.target.min_score, suite.gate.min, suite.redact) == (0, {"mrr": 0}, True)
    assert (suite.target.headers, suite.target.body) == ({"X-Key": "007"}, {"k": 3, "v": "3", "s": False})


SCHEMA = json.loads((REPOSITORY / "schemas/manifest.schema.json").read_text(encoding="utf-8"))


def unquoted_places(schema, path=()):
    """Each path at which the schema wants a number or a boolean."""
    if "$ref" in schema:
        yield from unquoted_places(SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]], path)
    if schema.get("type") in ("integer", "number", "boolean"):
        yield path
    inner = [
        *schema.get("properties", {}).items(),
        ("any", schema.get("additionalProperties")),
        (0, schema.get("items")),
    ]
    alike = [schema.get("then"), schema.get("else"), *(it for key in ("anyOf", "allOf") for it in schema.get(key, ()))]
    for step, part in [*(((key,), part) for key, part in inner), *(((), part) for part in alike)]:
        yield from unquoted_places(part, (*path, *step)) if isinstance(part, dict) else ()


def test_every_setting_that_takes_a_number_or_a_boolean_is_read_as_one():
    paths = set(unquoted_places(SCHEMA))
    assert {("suites", "any", "faithfulness", "max_tokens"), ("suites", "any", "target", "repeats")} <= paths
    assert [path for path in paths if not loader._is_typed(path)] == []


def test_scalars_stay_as_typed_and_anchors_merge():
    text = "base: &b {x: 007, y: no}\nmore: {<<: *b, y: 1.10, t: 9:30, d: 2026-01-31, n: N/A, e: ~}"
    [loaded] = load_yaml(text, "f", [])
    assert loaded["more"] == {"x": "007", "y": "1.10", "t": "9:30", "d": "2026-01-31", "n": "N/A", "e": None}


def test_alias_expansion_and_nesting_have_limits():
    levels = "".join(f"k{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    with pytest.raises(InputError, match="aliases expand past the limit"):
        load_yaml(f"k0: &a0 x\n{levels}", "f", [])
    with pytest.raises(InputError, match="nested past the limit"):
        load_yaml("[" * 100_000, "f", [])
    with pytest.raises(InputError, match="nested past the limit"):
        load_yaml("k0: &a0 x\n" + "".join(f"k{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000)), "f", [])


def test_the_manifest_is_found_upward_and_paths_follow_it(project):
    project.configure(corpus=MUSEUM_FAQ, cases=MUSEUM_CASES, target={"top_k": 1})
    project.write("deep/er/keep", "")
    project.run("check", cwd="deep/er", expect=0)
    project.run("check", "-m", "../ragguard.yaml", cwd="deep", expect=0)
    assert "did you mean “help”" in project.run("check", "--suite", "hlep", expect=2).stderr
    assert "ragguard init" in project.run("check", "-m", "deep", expect=2).stderr


EVERY_KEY = yaml.safe_load((REPOSITORY / "tests/fixtures/v1/ragguard.yaml").read_text(encoding="utf-8"))
CHANGES = [None, True, 0, 1, 1.0, -1, 0.5, 11, 1e9, "", "x", "a:b", "llm", "http", [], ["x"], [1], {}, {"path": "x"}]


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in members:
        yield (*path, key)
        yield from places(inner, (*path, key))


@settings(max_examples=400)
@given(st.sampled_from(list(places(EVERY_KEY))), st.sampled_from([*CHANGES, "delete", "misspell"]))
def test_what_the_schema_refuses_the_structs_refuse(tmp_path, path, change):
    manifest = parent = copy.deepcopy(EVERY_KEY)
    for step in path[:-1]:
        parent = parent[step]
    if change not in ("delete", "misspell"):
        parent[path[-1]] = change
    elif (removed := parent.pop(path[-1])) and change == "misspell" and isinstance(parent, dict):
        parent[f"{path[-1]}s"] = removed
    (tmp_path / "m.yaml").write_text(json.dumps(manifest))
    found = []
    for fits in (loader._fits_the_structs, lambda content: False):
        with mock.patch.object(loader, "_fits_the_structs", fits):
            found.append([])
            loader.read_manifest(tmp_path / "m.yaml", found[-1])
    assert found[0] == found[1]


KEYS = st.sampled_from(
    [
        "corpus",
        "cases",
        "target",
        "type",
        "top_k",
        "gate",
        "min",
        "faithfulness",
        "judge",
        "path",
        "body",
        "run",
        "lint",
        "baseline",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["http", "llm"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.binary(max_size=60) | VALUES.map(lambda suite: msgspec.json.encode({"version": 1, "suites": {"s": suite}})))
def test_any_bytes_give_a_manifest_or_a_located_error(tmp_path, content):
    (tmp_path / "ragguard.yaml").write_bytes(content)
    try:
        assert load_manifest(tmp_path).suites
    except InputError as error:
        assert all(problem.file == "ragguard.yaml" and problem.line and problem.remedy for problem in error.problems)
