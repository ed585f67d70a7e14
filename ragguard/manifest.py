"""Finds ragguard.yaml, and turns it into settings or into every problem it has."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, structs

from ragguard.checks.check import Conflict
from ragguard.checks.drift import Drift, without_answers
from ragguard.checks.grounding import Grounding
from ragguard.checks.scoring import CHECKS, METRICS, RATES, SECTIONS, checks_of
from ragguard.core import limits
from ragguard.core.errors import InputError, Problem, bad_input, nearest, raise_errors
from ragguard.core.metrics import COSTS, OWN_NAME
from ragguard.core.rules import EXPECTATION_RULES
from ragguard.core.settings import (
    NOTHING,
    ROLES,
    FileSource,
    Manifest,
    Settings,
    Source,
    Suite,
    SuiteKeys,
    Text,
    worded,
)
from ragguard.core.wording import quote
from ragguard.load.input_file import decode
from ragguard.load.parsers import KeyPath, LocatedDict, levels, line_at, load_yaml
from ragguard.load.schema import schema_problems, takes_number_or_boolean
from ragguard.system.git import Repository, repository_at
from ragguard.system.tree import WorkingTree, as_text, on_disk, own_kind
from ragguard.targets import DEFAULT_TARGET, target_type

MANIFEST_NAMES = ("ragguard.yaml", "ragguard.yml")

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
    # Loading jsonschema takes longer than a small check, so it only words what the structs refuse.
    found = [] if _fits_the_structs(content) else schema_problems(content, "manifest", name)
    problems.extend(found)
    suites = {}
    for key, settings in written.items():
        if found and schema_problems(settings, "manifest", name, definition="suite"):
            continue
        suite = _suite(key, settings, name, line_at(written, [key]))
        conflicts = list(_conflicts(suite))
        problems.extend(conflicts)
        if not conflicts:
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
    return decode(data, name, remedy="save it as UTF-8")[0]


def _is_typed(path: KeyPath) -> bool:
    """Unquoted values stay as they were typed, except where a setting is a number or a boolean."""
    if path == ("version",):
        return True
    return not (path[2:3] and path[2] in ROLES) and takes_number_or_boolean(path)


def _accept_everyday_spellings(settings: Any) -> None:
    if not isinstance(settings, dict):
        return
    for key, value in settings.items():
        if isinstance(value, str) and _is_typed(("suites", "", key)):
            settings[key] = _SPELT_BOOLEANS.get(value.lower(), value)
    for key in SECTIONS.keys() - {Grounding.key}:  # which is on without its key
        if settings.get(key, "absent") in (None, True):
            settings[key] = {}
    if settings.get("drift") is False:
        del settings["drift"]  # its line stays, which tells that it was stated


class ManifestKeys(Settings, frozen=True):
    version: Annotated[
        Literal[1],
        worded("enum", "this ragguard reads manifests of version 1 only; write version: 1, or upgrade ragguard"),
    ]  # the manifest's format, which is 1
    suites: Annotated[dict[str, dict[str, Any]], Meta(min_length=1)]  # each suite by its name
    baseline: Text = "ragguard.baseline.jsonl"  # the file of accepted results


def _fits_the_structs(content: LocatedDict) -> bool:
    try:
        msgspec.convert(content, ManifestKeys)
        for name, settings in content["suites"].items():
            _suite(name, settings, "", 0, strict=True)
    except (msgspec.ValidationError, LookupError, TypeError):
        return False
    # A key with no value is a slip, though a struct would take it as unset.
    return not any(None in level for level in levels(content))


def _suite(name: str, settings: LocatedDict, file: str, line: int, *, strict: bool = False) -> Suite:
    """Not `strict` once the schema has passed it, which takes 3.0 for a whole number."""
    keys = {key: msgspec.to_builtins(value) for key, value in settings.items() if key not in ROLES}
    written = {"type": DEFAULT_TARGET, **keys.pop("target", {})}
    target = msgspec.convert(written, target_type(written["type"]), strict=strict)
    stated = {key: msgspec.convert(keys.pop(key), kind, strict=strict) for key, kind in SECTIONS.items() if key in keys}
    corpus, cases, traces = (tuple(_sources(settings, role, file)) for role in ROLES)
    suite = Suite(
        name=name,
        corpus=corpus,
        cases=cases,
        traces=traces,
        target=target,
        sections={Grounding.key: Grounding(), **stated},
        file=file,
        lines={"": line, **dict(_key_lines(settings, ""))},
        **structs.asdict(msgspec.convert(keys, SuiteKeys, strict=strict)),
    )
    suite = with_live_defaults(suite) if target.live and cases else suite
    needs = (target.needs if suite.cases else NOTHING).union(*(check.needs for check in checks_of(suite)))
    return structs.replace(suite, needs=needs)


def with_live_defaults(suite: Suite) -> Suite:
    """An app never answers twice alike, and what it said when it was accepted is the expectation."""
    stated, gate, sections = suite.lines, suite.gate, dict(suite.sections)
    if "gate.fail_on" not in stated:
        gate = structs.replace(gate, fail_on="confirmed")
    if Drift.key not in stated and not without_answers(suite):
        sections[Drift.key] = Drift()
    if "grounding.citations" not in stated:
        sections[Grounding.key] = structs.replace(Grounding.of(suite), citations="accepted")
    return structs.replace(suite, gate=gate, sections=sections)


def _key_lines(mapping: LocatedDict, prefix: str) -> Iterator[tuple[str, int]]:
    for key, line in mapping.lines.items():
        yield prefix + key, line
        if isinstance(mapping.get(key), LocatedDict):
            yield from _key_lines(mapping[key], f"{prefix}{key}.")


def _sources(settings: LocatedDict, role: str, file: str) -> Iterator[Source]:
    if role not in settings:
        return
    written = settings[role]
    for index, entry in enumerate(written if written and isinstance(written, list) else [written]):
        line = line_at(settings, [role, index])
        if isinstance(entry, dict) and "path" not in entry:
            yield Source(row=entry, file=file, line=line)
        else:
            named = msgspec.convert(entry if isinstance(entry, dict) else {"path": entry}, FileSource)
            yield Source(named.path, named.format, named.columns, file=file, line=line, encoding=named.encoding)


def _conflicts(suite: Suite) -> Iterator[Problem]:
    """What is wrong where that depends on more than one key, and so is beyond the schema."""
    for key, message, remedy in (*_rows_and_target(suite), *_checks(suite), *_bounds(suite)):
        rule = "unknown-key" if message.startswith("unknown key") else "invalid-input"
        yield Problem(suite.file, suite.line_of(key), message, remedy, rule)


def _rows_and_target(suite: Suite) -> Iterator[Conflict]:
    name, target, recording = quote(suite.name), suite.target, suite.recording
    if "/" in suite.name or not suite.name.strip() or not suite.name.isprintable():
        yield "", f"a suite cannot be named {name}", "use a plain name with no slash"
    if not (suite.cases or suite.traces or (suite.corpus and suite.gate.lost_content == "fail")):
        yield "", f"suite {name} has nothing to score", "add cases or traces, or guard a corpus with gate.lost_content"
    elif not suite.cases and (target.live or (recording and recording.path)):
        message = f"suite {name} has no cases for its {target.type} target to answer"
        yield "target", message, "add cases, or remove target"
    if suite.cases and target.searches and not suite.corpus:
        message = f"suite {name} has no corpus for {target.type} to search"
        yield "", message, "add corpus, or a target that asks your app"
    if (chunk := getattr(target, "chunk", None)) and chunk.overlap >= chunk.size:
        yield "target.chunk", "a chunk's overlap is not less than its size", "lower overlap; both count words"
    if suite.answers and suite.redact:
        yield "answers", "a redacted suite keeps no answers", "remove answers or redact"
    if suite.cases and recording and not recording.path:
        yield "target", "target has no path", "add path (the file of saved traces)"


def _checks(suite: Suite) -> Iterator[Conflict]:
    for check in checks_of(suite):
        yield from check.conflicts(suite)
        if check.reads_answers and suite.target.searches and not suite.traces:
            message = f"{check.key} reads answers, and {suite.target.type} gives none"
            yield check.key, message, "add a target that asks your app"
    for pattern in suite.all_forbidden:
        if not isinstance(pattern, str) and (fault := pattern.fault()):
            yield "forbidden", *fault
    taken = {*METRICS, *EXPECTATION_RULES, *(check.key for check in CHECKS)}
    for name in (check.title for check in suite.checks):
        if not re.fullmatch(OWN_NAME, name):
            yield "checks", f"a check cannot be named {quote(name)}", "give it a name: of letters, digits, - and _"
        elif name in taken:
            yield "checks", f"the name {quote(name)} is taken by another check or a metric", "give this check a name:"
        taken.add(name)


def _bounds(suite: Suite) -> Iterator[Conflict]:
    for side, bounds in (("min", suite.gate.min), ("max", suite.gate.max)):
        known = [name for name in METRICS if side == "max" or name not in COSTS] + [c.title for c in suite.checks]
        for metric, bound in bounds.items():
            key = f"gate.{side}.{metric}"
            if metric in COSTS and side == "min":
                yield key, f"{metric} takes no minimum", "put it under gate.max"
            elif metric not in known:
                guess = nearest(metric, known)
                remedy = f"did you mean {guess}?" if guess else f"use {', '.join(known)}"
                yield key, f"unknown key {quote(metric)}", remedy
            elif metric in RATES and bound > 1:
                yield key, "a rate cannot be above 1", "write 80% as 0.8"
            elif metric in METRICS and bound < 0:
                yield key, f"{metric} is {quote(f'{bound:g}')}", "make it at least 0"


_YAML = ("*.yaml", "*.yml", ":(exclude,glob)**/.github/workflows/**")
_SUITES_KEY = r"""(^|[{, ])["']?suites["']?: *($|[{#&]|[^ -~])"""


def likely_manifests(repository: Repository) -> dict[str, bool]:
    """Each tracked YAML file that may be a manifest, and whether its name alone says that it is one."""
    with_suites = repository.names("grep", "-l", "-z", "-E", _SUITES_KEY, "--", *_YAML)
    found = {name: "ragguard" in posixpath.basename(name) for name in with_suites}
    usual = (":(glob)**/ragguard.yaml", ":(glob)**/ragguard.yml", _YAML[-1])
    found |= dict.fromkeys(repository.names("ls-files", "-z", "--", *usual), True)
    return {name: certain for name, certain in found.items() if (repository.root / on_disk(name)).is_file()}


def valid_part(path: Path) -> Manifest:
    """A manifest with only its valid suites, which may be none."""
    try:
        return read_manifest(path, [])
    except InputError:
        return Manifest(path, {})


def sharing_baseline(manifest: Manifest) -> list[Manifest]:
    """The other manifests whose results are kept in the same file."""
    paths = {path for path in manifest.folder.iterdir() if own_kind(path) == "manifest"}
    if repository := repository_at(manifest.folder):
        paths.update(repository.root / on_disk(name) for name in likely_manifests(repository))
    others = {path.resolve(): path for path in sorted(paths) if not path.samefile(manifest.path)}
    return [other for other in map(valid_part, others.values()) if _baseline(other) == _baseline(manifest)]


def _baseline(manifest: Manifest) -> str:
    return WorkingTree(manifest.folder).real(manifest.baseline)


def orphaned_suites(manifest: Manifest, recorded: Iterable[str]) -> list[str]:
    """Those of a baseline's suites that no manifest has any more."""
    unknown = sorted(set(recorded) - manifest.suites.keys())
    others = sharing_baseline(manifest) if unknown else []
    return [name for name in unknown if not any(name in other.suites for other in others)]
