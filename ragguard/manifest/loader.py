"""Turns ragguard.yaml into settings, or into every problem it has."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ragguard.core import limits
from ragguard.core.errors import Problem, bad_input, raise_errors
from ragguard.core.settings import Manifest, Source, Suite
from ragguard.core.wording import quote
from ragguard.parsing.located import LocatedDict, line_at
from ragguard.parsing.quick_schema import meets
from ragguard.parsing.schema import load_schema, schema_problems
from ragguard.parsing.yaml_loader import KeyPath, load_yaml
from ragguard.system.tree import as_text

MANIFEST_NAMES = ("ragguard.yaml", "ragguard.yml")
ROLES = ("corpus", "cases", "traces")

# Unquoted values are numbers or booleans under these keys only. Everywhere else they stay as typed.
_TYPED_KEYS = {"top_k", "min_score", "timeout", "concurrency", "repeats", "retries", "threshold", "min", "body"}
_SUITE_SWITCHES = ("baseline", "redact")
_SPELT_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def find_manifest(path: str | Path | None = None) -> Path:
    """The manifest at `path` (a file or its folder), or else the nearest at or above the working directory."""
    if path is not None and not Path(path).is_dir():
        return Path(path).absolute()
    folders = [Path(path).absolute()] if path is not None else [Path.cwd(), *Path.cwd().parents]
    for candidate in (folder / name for folder in folders for name in MANIFEST_NAMES):
        if candidate.is_file():
            return candidate
    where = f"in {path}" if path is not None else "in this folder or above it"
    raise bad_input("", 0, f"there is no ragguard.yaml {where}", "run ragguard init, or name one with -m FILE")


def load_manifest(path: str | Path | None = None) -> Manifest:
    """Find, read and validate a manifest. The files that it names are not opened."""
    problems: list[Problem] = []
    manifest = read_manifest(find_manifest(path), problems)
    raise_errors(problems)
    return manifest


def read_manifest(path: Path, problems: list[Problem], name: str = "") -> Manifest:
    """The valid suites of a manifest. What is wrong with the others goes to `problems`."""
    name = name or as_text(path.name)
    documents = load_yaml(_read_text(path, name), name, problems, _is_typed)
    if len(documents) != 1 or not isinstance(documents[0], LocatedDict):
        remedy = "write one YAML mapping with version and suites, as ragguard init does"
        raise bad_input(name, 1, "is not a manifest", remedy)
    content = documents[0]
    listed = content.get("suites")
    written: dict[str, Any] = listed if isinstance(listed, dict) else {}
    for settings in written.values():
        _accept_everyday_spellings(settings)
    schema = load_schema("manifest")
    found = [] if meets(content, schema, schema["$defs"]) else schema_problems(content, "manifest", name)
    problems.extend(found)
    suites = {}
    for key, settings in written.items():
        if found and schema_problems(settings, "manifest", name, definition="suite"):
            continue
        suite = _suite(key, settings, name, line_at(written, [key]))
        gaps = list(_gaps(suite))
        problems.extend(gaps)
        if not gaps:
            suites[key] = suite
    baseline = content.get("baseline")
    return Manifest(path, suites, baseline) if isinstance(baseline, str) else Manifest(path, suites)


def _read_text(path: Path, name: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size or limits.MANIFEST_BYTES, limits.MANIFEST_BYTES) + 1)
    except OSError as error:
        raise bad_input(str(path), 0, f"cannot be read ({error.strerror})", "check the path") from error
    if len(data) > limits.MANIFEST_BYTES:
        message = f"is past the limit of {limits.size_name(limits.MANIFEST_BYTES)}"
        raise bad_input(name, 0, message, "move its rows to files of their own", "limit")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise bad_input(name, data.count(b"\n", 0, error.start) + 1, "is not UTF-8", "save it as UTF-8") from error


def _is_typed(path: KeyPath) -> bool:
    if len(path) == 3:
        return path[2] in _SUITE_SWITCHES
    return path == ("version",) or (len(path) > 3 and path[2] not in ROLES and path[3] in _TYPED_KEYS)


def _accept_everyday_spellings(settings: Any) -> None:
    if not isinstance(settings, dict):
        return
    for key in _SUITE_SWITCHES:
        if isinstance(value := settings.get(key), str):
            settings[key] = _SPELT_BOOLEANS.get(value.lower(), value)
    if settings.get("faithfulness", "absent") is None:
        settings["faithfulness"] = {}


def _suite(name: str, settings: LocatedDict, file: str, line: int) -> Suite:
    options = {key: value for key, value in settings.items() if key not in ROLES}
    lines = {"": line, **dict(_key_lines(settings, ""))}
    # Not strict, because the schema takes 3.0 for a whole number.
    suite = msgspec.convert({**_plain(options), "name": name, "file": file, "lines": lines}, Suite, strict=False)
    return msgspec.structs.replace(suite, **{role: tuple(_sources(settings, role, file)) for role in ROLES})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _key_lines(mapping: LocatedDict, prefix: str) -> Iterator[tuple[str, int]]:
    for key, line in mapping.lines.items():
        yield prefix + key, line
        if isinstance(mapping[key], LocatedDict):
            yield from _key_lines(mapping[key], f"{prefix}{key}.")


def _sources(settings: LocatedDict, role: str, file: str) -> Iterator[Source]:
    written = settings.get(role, [])
    for index, entry in enumerate(written if isinstance(written, list) else [written]):
        line = line_at(settings, [role, index])
        if isinstance(entry, str):
            yield Source(entry, file=file, line=line)
        elif "path" in entry:
            yield Source(entry["path"], entry.get("format"), dict(entry.get("columns", {})), file=file, line=line)
        else:
            yield Source(row=entry, file=file, line=line)


def _gaps(suite: Suite) -> Iterator[Problem]:
    """What a suite lacks, where that depends on more than one key."""
    name, target = quote(suite.name), suite.target
    if "/" in suite.name or not suite.name.strip() or not suite.name.isprintable():
        yield Problem(suite.file, suite.line_of(), f"a suite cannot be named {name}", "use a plain name with no slash")
    if not suite.cases and not suite.traces:
        yield Problem(suite.file, suite.line_of(), f"suite {name} has nothing to score", "add cases or traces")
    elif not suite.cases and (target.live or target.path):
        message = f"suite {name} has no cases for its {target.type} target to answer"
        yield Problem(suite.file, suite.line_of("target"), message, "add cases, or remove target")
    if suite.cases and target.built_in and not suite.corpus:
        message = f"suite {name} has no corpus for {target.type} to search"
        yield Problem(suite.file, suite.line_of(), message, "add corpus, or a target that asks your app")
    if suite.cases and target.type == "recorded" and not target.path:
        yield Problem(suite.file, suite.line_of("target"), "target has no path", "add path (the file of saved traces)")
    if suite.faithfulness and not suite.faithfulness.needs_model:
        for key in (key for key in ("model", "url", "api_key", "prompt") if getattr(suite.faithfulness, key)):
            line = suite.line_of(f"faithfulness.{key}")
            yield Problem(suite.file, line, f"the lexical judge takes no {key}", "set judge to nli or llm")
