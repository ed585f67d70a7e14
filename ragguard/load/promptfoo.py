"""promptfoo's tests, as a table or as YAML. Assertions about text become expectations; the others cannot be checked.

Plain `{{variables}}` are filled in. What else promptfoo would compute or load is refused, never read as text.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

from msgspec import Struct

from ragguard.core import limits
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import lazy
from ragguard.load.columns import record_layout, say_choices
from ragguard.load.fields import REQUIRED, Layout, Line
from ragguard.load.input_file import InputFile, Row
from ragguard.load.parsers import line_at, load_yaml
from ragguard.load.records import Records, record_rows
from ragguard.load.values import RowError, as_list

Assertion = tuple[str, Any]  # its type and its value

_FIELDS = {
    **dict.fromkeys(["equals", "starts-with", "contains", "contains-all", "contains-any"], "fact"),
    **dict.fromkeys(["not-contains", "not-contains-any"], "forbidden"),
    **dict.fromkeys(["similar", "factuality", "model-graded-factuality", "context-recall"], "reference"),
    **dict.fromkeys(["llm-rubric", "grade", "g-eval", "model-graded-closedqa"], "rubric"),
    "is-refusal": "unanswerable",
}
_TYPED = lazy(r"([a-z][a-z0-9-]{0,40})(?:\([0-9.]{1,10}\))?(?::(.*))?", re.DOTALL)
# A cell that starts with any other word is a bare value, colon or not.
_TYPE = lazy(
    r"(?:not-)?(?:i?contains.*|is-.*|context-.*|model-graded-.*|llm-.*|answer-relevance|rouge-.*|perplexity.*|equals"
    r"|starts-with|similar|factuality|regex|javascript|python|fn|eval|file|grade|g-eval|levenshtein|latency|cost|bleu"
    r"|webhook|classifier|moderation|select-best|word-count|finish-reason|trace-.*|trajectory.*|tool-call.*|skill-.*"
    r"|similar.*|search-rubric|conversation-relevance|max-score|guardrails|meteor|gleu|ruby|pi|agent-rubric)"
)
_VARIABLE = lazy(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
_VARIABLE_NAME = lazy(r"(?!__).|__metadata:(?:topic|category)$")
_MARKUP = lazy(r"\{[{%#]")
_GIVE_A_JUDGE = "give the suite faithfulness: {judge: llm, url: ..., model: ...}"
_USE_OTHERS = "use contains, contains-all, contains-any, not-contains, equals, similar, factuality or is-refusal"
_CONFIG_KEYS = {"prompts", "providers", "targets", "defaultTest"}
_TEST_FILES = (".yaml", ".yml", ".json", ".csv", ".xlsx")
_LOADED = ("file://", "package:")


def assertion_rows(file: InputFile, layout: Layout, lines: Iterable[Line]) -> Iterator[Row]:
    def records() -> Records:
        for line, cells in lines:
            named = list(zip(layout.names, cells, strict=True))
            variables = {name.removeprefix("__metadata:"): cell for name, cell in named if _VARIABLE_NAME().match(name)}
            assertions = [_written(cell) for name, cell in named if cell and name.lower().startswith("__expected")]
            default = file.default_test
            yield from _record(file, line, _part(default, "vars", dict) | variables, [*_checks(default), *assertions])

    return record_rows(file, records(), whole=False)


def _written(cell: str) -> Assertion:
    typed = _TYPED().fullmatch(cell)
    if not typed or not _TYPE().fullmatch(typed[1]) or (typed[2] is None and "-" not in cell):
        return "equals", cell
    return typed[1], _listed(typed[1], (typed[2] or "").strip())  # in a table, a variable's commas cut nothing


def _listed(kind: str, value: Any) -> Any:
    if isinstance(value, str) and kind.endswith(("-all", "-any")):
        import csv  # which a run with no table would not otherwise load

        return [part.strip() for part in next(csv.reader([value.replace("\n", " ")], skipinitialspace=True), [])]
    return value


def is_promptfoo(value: Any) -> bool:
    """Whether a parsed file is promptfoo's config, or a list of its tests."""
    if isinstance(value, dict) and value.keys() & {"tests", "scenarios"} and value.keys() & _CONFIG_KEYS:
        return True
    tests = value.get("tests") if isinstance(value, dict) else value
    first = tests[0] if isinstance(tests, list) and tests else None
    return isinstance(first, dict) and "assert" in first and "question" not in first


def named_files(config: Any) -> list[str]:
    """The paths or globs, from the config's folder, of the tests and the default test that it keeps elsewhere."""
    tests = config.get("tests") if isinstance(config, dict) else None
    named = [*as_list(tests), tests and config.get("defaultTest")]
    return [path for item in named if (path := _path_in(item))]


def _path_in(item: Any) -> str | None:
    is_file = isinstance(item, str) and "://" not in item.removeprefix("file://") and item.lower().endswith(_TEST_FILES)
    return item.removeprefix("file://") if is_file else None


def configured_tests(file: InputFile, configs: list[Any]) -> Records:
    """The tests that a file itself holds. Those of the files that it names, its companions, get its default test."""
    for config in configs:
        tests = config.get("tests") or [] if isinstance(config, dict) else config
        tests = [tests] if isinstance(tests, str) else tests
        if not isinstance(tests, list) or not (tests or _part(config, "scenarios", list)):
            raise file.fatal(line_at(config, ["tests"]), "holds no list of tests", "name the file that lists them")
        default = _default_test(file, config)
        runs = [
            (line_at(tests, [at]), [test]) for at, test in enumerate(tests) if not (file.companions and _path_in(test))
        ]
        for scenario in _part(config, "scenarios", list) or _part(config, "scenarios", str).split():
            listed, line = _part(scenario, "tests", list), line_at(scenario, [], line_at(config, ["scenarios"]))
            settings = _part(scenario, "config", list) or [_part(scenario, "config", str)]
            runs += [(line_at(listed, [at]), [it, test]) for it in settings for at, test in enumerate(listed)]
            runs += [] if listed else [(line, [_part(scenario, "tests", str) or scenario])]
        for line, parts in runs:
            if elsewhere := next(filter(None, map(_kept_elsewhere, parts)), None):
                remedy = "write its content in its place, or name a file of tests in the manifest"
                file.error(line, f"this test refers to {quote(elsewhere)}, which is not loaded", remedy)
                continue
            is_alone = str(_part(parts[-1], "options", dict).get("disableDefaultAsserts")).lower() == "true"
            variables = {name: value for it in (default, *parts) for name, value in _part(it, "vars", dict).items()}
            checks = [check for it in (parts if is_alone else (default, *parts)) for check in _checks(it, config)]
            yield from _record(file, line, variables, checks)


def _default_test(file: InputFile, config: Any) -> Any:
    default = config.get("defaultTest", file.default_test) if isinstance(config, dict) else file.default_test
    if path := _path_in(default):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(file.name), path))
        if kept := next((it for it in file.companions if it.name == name), None):
            file.companions.remove(kept)
            default = next(iter(load_yaml(kept.text(), kept.name, file.problems)), None)
    if elsewhere := _kept_elsewhere(default):
        message = f"defaultTest refers to {quote(elsewhere)}, which is not loaded"
        raise file.fatal(line_at(config, ["defaultTest"]), message, "write its content in its place")
    checks = [{"type": kind, "value": value} for kind, value in _checks(default, config)]
    for companion in file.companions:
        companion.default_test = {"vars": _part(default, "vars", dict), "assert": checks}
    return default


def _checks(test: Any, config: Any = None) -> Iterator[Assertion]:
    for listed in _part(test, "assert", list):
        check = listed
        if (reference := _part(listed, "$ref", str)).startswith("#/"):
            check = reduce(lambda value, key: _part(value, key, dict), reference[2:].split("/"), config)
        kind = _part(check, "type", str)
        if kind == "assert-set" and "threshold" not in check:
            yield from _checks(check, config if check is listed else None)
        else:  # a transform is code, and changes the text that the value is sought in
            yield kind + " with a transform" * bool(_part(check, "transform", str)), _part(check, "value", (str, list))


def _kept_elsewhere(test: Any) -> str | None:
    """The file or reference that stands for a test, for its variables or for its assertions."""
    parts = [test, test.get("vars"), test.get("assert")] if isinstance(test, dict) else [test]
    for part in parts:
        for item in as_list(part):
            if isinstance(item, str) and item:
                return item
        if isinstance(part, dict) and "$ref" in part:
            return str(part["$ref"])
    return None


def _part(mapping: Any, key: str, kind: Any) -> Any:
    """The value of a key, or an empty one where there is none of that kind."""
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, kind) else (kind[0] if isinstance(kind, tuple) else kind)()


def _record(file: InputFile, line: int, variables: dict[str, Any], assertions: list[Assertion]) -> Records:
    file.require_role("promptfoo", "case", "trace", "message")
    asked = REQUIRED[file.role][0]
    layout = record_layout(file, variables, variables)  # one test is evidence enough
    question = layout.name_of(asked)
    if isinstance(variables.get(question), list) and all(isinstance(it, str) for it in variables[question]):
        for wording in variables[question]:  # promptfoo runs the test once for each
            yield from _record(file, line, variables | {question: wording}, assertions)
        return
    if asked in layout.chosen:
        say_choices(file, Layout(layout.names, layout.places, chosen={asked: layout.chosen[asked]}), line)
    others = [name for at, name in enumerate(variables) if [at] not in layout.places.values()]
    if len(others) > 1:  # a variable that only fills a gap is not the question
        texts = (it for value in [*variables.values(), *(value for _, value in assertions)] for it in as_list(value))
        fillers = {name for text in texts if isinstance(text, str) for name in _VARIABLE().findall(text)}
        others = [name for name in others if name not in fillers]
    if not question and (len(others) != 1 or asked in file.columns):
        raise file.fatal(line, "no variable is plainly the question", file.columns_hint(asked, layout.names))
    kept = [layout.name_of(field) for field in ("id", "topic", "answer", "retrieved") if layout.has(field)]
    record = {name: variables[name] for name in kept if name not in map(layout.name_of, layout.chosen)}
    values = _Variables(variables)
    try:
        for value in record.values():
            _refuse_loading(value)
        record[file.columns.get(asked, "question")] = values.fill(variables[question or others[0]])
        if file.role != "message":
            _add_expectations(file, line, assertions, values, record)
    except RowError as error:
        file.error(line, error.message, error.remedy)
    else:
        yield line, record


def _add_expectations(
    file: InputFile, line: int, assertions: list[Assertion], variables: _Variables, record: dict[str, Any]
) -> None:
    refuses = any(kind == "is-refusal" for kind, _ in assertions)
    waiting, unchecked = [], []
    for written, value in assertions:
        kind = written.replace("icontains", "contains")
        field = _FIELDS.get(kind)
        if field == "rubric" and not file.has_judge:
            waiting.append(written)
        elif field is None or (refuses and field == "fact"):  # no document holds a refusal's words
            unchecked.append(written)
        elif field == "unanswerable":
            record[field] = True
        elif field == "rubric":
            record[field] = " ".join([*record.get(field, "").split(), *map(str, as_list(variables.fill(value)))])
        else:
            texts = _listed(kind, variables.fill(value))
            record.setdefault(field, []).extend([{"any": texts}] if kind == "contains-any" else as_list(texts))
    # With no assertion, promptfoo only shows the answer to a person.
    only_shows = file.needs_expectations and record.keys() <= {"id", "topic", "question"}
    if len(waiting + unchecked) == len(assertions) and (assertions or only_shows):
        record["draft"] = True
    fates = (waiting, "wait for a judge", _GIVE_A_JUDGE), (unchecked, "cannot be checked here", _USE_OTHERS)
    for kinds, fate, remedy in (it for it in fates if it[0]):
        message = f"assertions of the type {quote_all(dict.fromkeys(kinds))} {fate}"
        file.warn(line, message + ", so this test is a draft" * ("draft" in record), remedy, "unchecked-assertion")


def _refuse_loading(value: Any) -> None:
    for text in as_list(value):
        if isinstance(text, str) and text.lstrip().startswith(_LOADED):
            raise RowError(f"{quote(text)} is not loaded", "write its content in its place")


class _Variables(Struct):
    """One test's variables, which may refer to each other. Raises RowError."""

    written: dict[str, Any]
    filled: dict[str, str] = {}

    def fill(self, value: Any, within: tuple[str, ...] = ()) -> Any:
        if isinstance(value, list):
            return [self.fill(item, within) for item in value]
        if not isinstance(value, str):
            return value
        _refuse_loading(value)
        parts = _VARIABLE().split(value)
        for text in parts[::2]:
            if markup := _MARKUP().search(text):
                message = f"the template {quote(text[markup.start() :], 60)} is more than a plain variable"
                raise RowError(message, "write the text out, or put it in a variable and use {{name}}")
        parts[1::2] = [self._value(name, within) for name in parts[1::2]]
        if sum(map(len, parts)) > limits.ROW_BYTES:
            limit = limits.size_name(limits.ROW_BYTES)
            raise RowError(f"this test's variables expand past the limit of {limit}", "use shorter ones")
        return "".join(parts)

    def _value(self, name: str, within: tuple[str, ...]) -> str:
        if name not in self.filled:
            value = self.written.get(name)
            if value is None:
                raise RowError(f"this test has no variable {quote(name)}", "give it a value, or write the text out")
            if not isinstance(value, str):
                raise RowError(f"the variable {quote(name)} is not one text", "write a test for each of its values")
            if name in within or len(within) > limits.NESTING:
                message = f"the variable {quote(name)} refers to itself, or is nested too deeply"
                raise RowError(message, "write its text out")
            self.filled[name] = self.fill(value, (*within, name))
        return self.filled[name]
