"""Changes to what the gate checks. They are legitimate, but a reviewer must see them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from ragguard.core.describe import describe_expectations
from ragguard.core.report import GateChange
from ragguard.core.results import CaseResult
from ragguard.core.settings import Suite
from ragguard.core.wording import quote

_SECTIONS = ("target", "grounding", "faithfulness", "gate", "lint")
_MAY_HOLD_SECRETS = ("target.headers.", "faithfulness.headers.", "faithfulness.api_key")


def setting_changes(old: Suite, new: Suite) -> list[GateChange]:
    """Each setting that differs, with its value on both sides. A value that is not set is None."""
    before, after = _settings(old), _settings(new)
    changes = []
    for key in sorted(before.keys() | after.keys()):
        section = key.partition(".")[0]
        switched = section == "faithfulness" and not (old.faithfulness and new.faithfulness)
        if before.get(key) != after.get(key) and not (switched and key != "faithfulness.judge"):
            changes.append(GateChange("setting", new.name, key, _shown(key, before), _shown(key, after)))
    return changes


def _settings(suite: Suite) -> dict[str, Any]:
    values: dict[str, Any] = {key: getattr(suite, key) for key in ("fact_in", "baseline", "redact")}
    for role in ("corpus", "cases", "traces"):
        values[role] = [
            f"{source.path} {source.columns}" if source.columns else source.path
            for source in getattr(suite, role)
            if source.path
        ]
    for section in _SECTIONS:
        if settings := getattr(suite, section):
            values.update(_flattened(section, msgspec.structs.asdict(settings)))
    values["target.top_k"] = suite.top_k if suite.cases else suite.target.top_k
    return {key: value for key, value in values.items() if value not in (None, (), [])}


def _flattened(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{prefix}.{key}", inner)
    else:
        yield prefix, value


def _shown(key: str, values: dict[str, Any]) -> str | None:
    if key not in values:
        return None
    return "(hidden)" if key.startswith(_MAY_HOLD_SECRETS) else quote(_as_typed(values[key]), 200)


def _as_typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_typed, value))
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def case_changes(suite: str, old: CaseResult, new: CaseResult) -> Iterator[GateChange]:
    """The edits to one case that change what it demands."""
    if new.draft and not old.draft:
        yield GateChange("drafted", suite, new.id, old=standing(old))
        return
    if new.quarantine and not old.quarantine:
        yield GateChange("quarantined", suite, new.id, old=standing(old), new=quote(new.quarantine))
    if old.question is None or old.draft:
        return
    if old.question != new.question:
        yield GateChange("question", suite, new.id, quote(old.question), quote(new.question or ""))
    if old.expect != new.expect or old.label != new.label:
        before, after = (describe_expectations(case.expect, case.label, most=20) for case in (old, new))
        yield GateChange("expectation", suite, new.id, before, after if after != before else f"{after} (edited)")


def standing(case: CaseResult) -> str:
    """A case as a reviewer needs to know it before agreeing to lose it."""
    state = {"pass": "passing", "fail": "failing"}.get(case.status, "not scored")
    return f"{quote(case.question)}, {state}" if case.question else state
