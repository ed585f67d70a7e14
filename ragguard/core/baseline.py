"""What was accepted: each case's record and answers, and the outline of each guarded document."""

from __future__ import annotations

from msgspec import Struct, structs

from ragguard.core.drift import Answers
from ragguard.core.results import UNKNOWN_CASE, Evidence, Record, Result, Run
from ragguard.core.settings import Suite
from ragguard.core.versions import SCORING


class Header(Struct):
    format: int  # the version of this file's layout
    scoring: int  # the version of the rules that gave these results


class Outline(Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """A document's line in the baseline: enough to tell, with no git, whether its content was lost."""

    page: str  # the document's id, or under redact a digest of that
    suite: str
    file: str
    size: int  # of its text, in bytes; 0 once it is gone
    terms: str = ""  # short digests of the words that set it apart
    garbled: int = 0  # how many of its lines are
    reason: str | None = None  # why it was accepted in this state
    settled: int = 0  # how many reasons it has had, so that an old one excuses no new loss


class Baseline(Struct):
    suites: dict[str, dict[str, Record]] = {}
    scoring: int = SCORING
    exists: bool = False
    is_unreadable: bool = False  # at an earlier commit, where nobody can mend it
    answers: Answers = {}
    outlines: dict[str, dict[str, Outline]] = {}  # of the documents of each guarded suite, by page
    # After a merge conflict, the side that does not stand for now, by suite and id.
    rivals: dict[tuple[str, str], Record] = {}
    rival_answers: Answers = {}

    def run(self, name: str) -> Run:
        """A suite's results as they were accepted."""
        records = self.suites.get(name, {})
        results = {key: Result(UNKNOWN_CASE, recorded=line) for key, line in records.items()}
        for (suite, key), kept in self.answers.items():
            if suite == name and (line := records.get(key)):
                sample = structs.replace(line.sample, retrieved=kept.retrieved, packed=Evidence(kept.answer).pack())
                results[key] = Result(UNKNOWN_CASE, (sample,), recorded=line)
        return Run(Suite(name), None, results, records)

    def is_older(self, suite: str) -> bool:
        """Whether earlier rules scored any of a suite's lines."""
        return any((line.scoring or self.scoring) < SCORING for line in self.suites.get(suite, {}).values())
