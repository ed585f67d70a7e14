"""Derives schemas/report.schema.json from the report's structs. After changing one, run this file."""

import json
from pathlib import Path

import msgspec

from ragguard.core.report import Report
from ragguard.core.results import Evidence
from ragguard.core.versions import REPORT_FORMAT

FILE = Path(__file__).resolve().parents[2] / "schemas" / "report.schema.json"

# The fields whose names do not say enough.
DESCRIPTIONS = {
    "Report.scoring": "The version of the scoring rules.",
    "Report.manifest": "Relative to the repository's root. Every other path is relative to the manifest.",
    "Report.base": "The commit compared with.",
    "Report.head": "The commit that was scored, under --github.",
    "SuiteReport.target": "What answered: a target's type, or traces.",
    "SuiteReport.intervals": "The 95% interval of each rate.",
    "SuiteReport.before": "The metrics at the base commit, or else in the baseline.",
    "SuiteReport.skipped": "Why the suite did not run.",
    "SuiteReport.removed": "The ids of cases that are gone.",
    "Coverage.shard": "I and N of --shard I/N.",
    "GateChange.subject": "A case's id, or a setting's dotted key.",
    "CaseResult.question": "Absent in a redacted suite.",
    "CaseResult.blocks": "Whether the case fails the gate.",
    "CaseResult.before": "Present only where the result differs from it.",
    "CaseResult.faults": "The ways in which the case fails, as the baseline records them.",
    "Expectations.fact": "Every fact is needed, in any one of its wordings.",
    "Reason.subject": "The offending or missing text.",
}


def derive():
    _, structs = msgspec.json.schema_components([Report, Evidence])
    case = structs["CaseResult"]["properties"]
    del case["packed"]
    case |= structs.pop("Evidence")["properties"]
    for name, struct in structs.items():
        del struct["title"]
        if "description" in struct:
            struct["description"] = struct["description"].partition("\n")[0]
        for field in struct["properties"].values():
            field.pop("default", None)
        structs[name] = {key: struct[key] for key in ("description", "type", "required", "properties") if key in struct}
    for key, description in DESCRIPTIONS.items():
        name, field = key.split(".")
        structs[name]["properties"][field]["description"] = description
    root = structs.pop("Report")
    root["properties"]["version"] = {"const": REPORT_FORMAT}
    root["description"] = "What ragguard check and merge write as JSON. Later releases may add fields."
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "ragguard report"}
    return {**header, **root, "$defs": structs}


def _laid_out(value, indent=""):
    """JSON with one line for each field of a struct."""
    inner = indent + "  "
    lines = []
    for key, item in value.items():
        is_open = isinstance(item, dict) and (key in ("$defs", "properties") or "properties" in item)
        lines.append(f"{inner}{json.dumps(key)}: {_laid_out(item, inner) if is_open else json.dumps(item)}")
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    FILE.write_text(_laid_out(derive()) + "\n", encoding="utf-8")
