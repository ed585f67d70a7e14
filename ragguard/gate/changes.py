"""What counts as a change: to a case's result, and to what the gate checks, which a reviewer must see."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from operator import gt
from typing import Any

from msgspec import Struct, structs, to_builtins

from ragguard.core.report import GateChange
from ragguard.core.results import Change, Counts, Outcome, Record, Result, Sample
from ragguard.core.rows import Expectations, circumstances, describe_circumstances, describe_expectations
from ragguard.core.rules import EXPECTATION_RULES, digested, rule_of
from ragguard.core.settings import ROLES, Suite
from ragguard.core.statistics import BASELINE_SAMPLES
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import fold

_RANK: dict[Outcome | None, int] = {"wrong": 0, "no_answer": 1, "hit": 2}
# The expectation that each rule reports on.
_EXPECTATION_OF = {
    "missing-fact": "fact",
    "fact-not-in-answer": "fact",
    "forbidden-text": "forbidden",
    "missing-document": "expected",
    "missing-passage": "passage",
    "missing-reference": "reference",
    "wrong-answer": "reference",
    "unmet-rubric": "rubric",
}
_MAY_HOLD_SECRETS = ("target.headers.", "target.api_key", "faithfulness.headers.", "faithfulness.api_key")


class CaseDiff(Struct, frozen=True, gc=False):
    change: Change | None = None  # None where there is nothing to compare
    before: Result | None = None
    recorded: Record | None = None  # its line in the baseline
    renamed_from: str | None = None  # SUITE/ID
    unrecorded: bool = False  # better than its line
    wants_more: bool = False  # samples, to be cleared or confirmed; until it gets them, a suspect stays blamed
    shown: int | None = None  # the sample that best shows the change
    counts: Counts | None = None  # those that its samples are compared with


def lost_checks(old: Record, new: Sample) -> list[str]:
    """The checks that `old` was given and `new` no longer can be."""
    if new.retrieved == () and new.outcome and "answer" not in new.scores:
        return []  # an app that found nothing and said nothing has no answer to check; its outcome tells all
    lost = (check for check in old.checks if check not in new.scores)
    return [check for check in lost if check != "answer" or "expectations" in old.checks]


def new_faults(old: Record, new: Sample) -> list[str]:
    """The ways in which `new` fails and `old` did not."""
    known = set(map(digested, old.known_faults))
    added = [fault for fault in new.faults if digested(fault) not in known]
    if _outcome_shift(old, new) > 0:  # saying nothing misses every fact, yet is better than misleading
        return [fault for fault in added if rule_of(fault) not in EXPECTATION_RULES]
    return added


def _outcome_shift(old: Record, new: Sample) -> int:
    return _RANK[new.outcome] - _RANK[old.outcome] if old.outcome and new.outcome else 0


def is_worse(old: Record, new: Sample) -> bool:
    if old.status == "pass" and new.status != "pass":
        return True
    return bool(_outcome_shift(old, new) < 0 or new_faults(old, new) or lost_checks(old, new))


def is_unchanged(old: Record, new: Sample) -> bool:
    same_status = old.status == new.status and old.faults == new.faults and old.checks == tuple(new.scores)
    return same_status and (old.status == "pass" or old.outcome == new.outcome)


def change_from(old: Record, new: Sample) -> Change:
    if is_unchanged(old, new):
        return "same"
    if is_worse(old, new):
        return "regressed"
    if old.status == "fail" and new.status == "pass":
        return "fixed"
    return "improved" if _outcome_shift(old, new) > 0 or len(new.faults) < len(old.faults) else "same"


def losses(old: Record, new: Record) -> list[str]:
    """The ways in which the line `new` guards less than `old` did."""
    was, now = old.counts, new.counts
    found = []
    if now.share < was.share or now.asked < min(was.asked, BASELINE_SAMPLES):
        found.append(passes(new))
    missed = ((it.wrong / it.asked, (it.wrong + it.silent) / it.asked) for it in (now, was))
    if any(map(gt, *missed)):
        found.append(f"{now.wrong} wrong and {now.silent} unanswered")
    worst = structs.replace(new.sample, faults=new.known_faults)
    if faults := new_faults(old, worst):
        found.append(f"known to break {quote_all(sorted(set(faults)))}")
    if lost := [check for check in old.checks if check not in new.checks]:
        found.append(f"not held to {quote_all(lost)}")
    return found


def passes(line: Record) -> str:
    if line.samples:
        return f"passing {line.samples.passed} of {line.samples.asked}"
    return "passing" if line.status == "pass" else "failing"


def allowing_for_edit(old: Record, was: Expectations, now: Expectations, new: Sample) -> Record:
    """`old` as it would be had the case's edit come first: an unmet expectation may be exchanged for another."""
    unmet_before, unmet_now = ({_unmet(fault) for fault in faults} - {None} for faults in (old.faults, new.faults))
    if len(unmet_now) > len(unmet_before):
        return old
    edited = {unmet for unmet, _ in _demanded(was) ^ _demanded(now)}
    faults = [fault for fault in old.faults if _unmet(fault) not in edited]
    return structs.replace(old, faults=(*faults, *(fault for fault in new.faults if _unmet(fault) in edited)))


def _unmet(fault: str) -> tuple[str, str] | None:
    rule, _, subject = digested(fault).partition(":")
    return (_EXPECTATION_OF[rule], subject) if rule in _EXPECTATION_OF else None


def _demanded(expect: Expectations) -> set[tuple[tuple[str, str] | None, Hashable]]:
    """Each single expectation, after what `_unmet` gives for a fault about it."""
    return {
        (("expected", ""), repr(expect.expected)),
        (("passage", ""), expect.passage),
        (("reference", ""), expect.references),
        (("rubric", ""), expect.rubric),
        *((_unmet(f"missing-fact:{fold(fact[0])}"), None) for fact in expect.fact),
        *((_unmet(f"forbidden-text:{fold(text)}"), None) for text in (*expect.forbidden, *expect.forbidden_patterns)),
    }


def slip(old: Record, new: Record) -> str | None:
    """How the ranking got weaker while an expected document still comes back."""
    if any("missing-document" in side.faults for side in (old, new)):
        return None
    fell = [f"the expected document slipped from rank {old.rank} to {new.rank}"] if new.rank > old.rank else []
    fewer = [f"{new.found} of the expected documents came back, down from {old.found}"] if new.found < old.found else []
    return "; ".join(fell + fewer) or None


def setting_changes(old: Suite, new: Suite) -> list[GateChange]:
    """Each setting that differs, with its value on both sides. A value that is not set is None."""
    before, after = _settings(old), _settings(new)
    changes = []
    # Another type of target brings other keys, which are no news while they keep their defaults.
    for one, other, suite in ((before, after, old), (after, before, new)):
        idle = {f"target.{key}" for key in suite.target.__struct_fields__ if key not in to_builtins(suite.target)}
        for key in idle - other.keys() - {"target.top_k"}:
            one.pop(key, None)
    for key in sorted(before.keys() | after.keys()):
        section = key.partition(".")[0]
        switched = section == "faithfulness" and not (section in old.sections and section in new.sections)
        if before.get(key) != after.get(key) and not (switched and key != "faithfulness.judge"):
            changes.append(GateChange("setting", new.name, key, _shown(key, before), _shown(key, after)))
    return changes


def _settings(suite: Suite) -> dict[str, Any]:
    plain = ("fact_in", "language", "baseline", "answers", "redact", "depends_on")
    values: dict[str, Any] = {key: getattr(suite, key) for key in plain}
    values["forbidden"] = [item if isinstance(item, str) else f"/{item.regex}/" for item in suite.all_forbidden]
    for role in ROLES:
        files = (source for source in getattr(suite, role) if source.path)
        values[role] = [f"{it.path} {it.columns}" if it.columns else it.path for it in files]
    for key, settings in {"target": suite.target, "gate": suite.gate, "lint": suite.lint, **suite.sections}.items():
        values.update(_flattened(key, settings))
    for check in suite.checks:
        values.update(_flattened(f"checks.{check.title}", {"call": check.call, "min": check.min}))
    values["target.top_k"] = suite.top_k if suite.cases else suite.target.top_k
    return {key: value for key, value in values.items() if value not in (None, (), [])}


def _flattened(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Struct):
        value = structs.asdict(value)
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


def case_changes(suite: str, before: Result, after: Result) -> Iterator[GateChange]:
    """The edits to one case that change what it demands."""
    old, new = before.case, after.case
    if new.draft and not old.draft:
        yield GateChange("drafted", suite, new.id, old=standing(before))
    elif new.quarantine and not old.quarantine:
        yield GateChange("quarantined", suite, new.id, old=standing(before), new=quote(new.quarantine))
    if old.draft or new.draft or not (old.question and new.question):
        return
    if old.question != new.question:
        yield GateChange("question", suite, new.id, quote(old.question), quote(new.question))
    elif circumstances(old) != circumstances(new):
        was, now = describe_circumstances(old), describe_circumstances(new)
        yield GateChange("question", suite, new.id, was, now if now != was else f"{now} (edited)")
    if old.expect != new.expect or old.label != new.label:
        was, now = (describe_expectations(case.expect, case.label, most=20) for case in (old, new))
        yield GateChange("expectation", suite, new.id, was, now if now != was else f"{now} (edited)")


def line_changes(suite: str, key: str, old: Record, new: Record | None) -> Iterator[GateChange]:
    """A branch's line that guards less than the base's. Once merged, it would let the case break unnoticed."""
    if lost := ["no line"] if new is None else losses(old, new):
        because = f", because {quote(new.reason, 300)}" if new and new.reason and new.reason != old.reason else ""
        yield GateChange("expectation", suite, key, f"in the baseline, {passes(old)}", "; ".join(lost) + because)


def standing(result: Result) -> str:
    """A case as a reviewer needs to know it before agreeing to lose it."""
    state = {"pass": "passing", "fail": "failing"}.get(result.sample.status, "not scored")
    return f"{quote(result.case.question)}, {state}" if result.case.question else state
