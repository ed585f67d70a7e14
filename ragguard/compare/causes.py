"""Says why a case got worse. A cause names no case, so that all the cases broken by one edit share it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ragguard.checks.expectations import EXPECTATION_RULES, RETRIEVAL_RULES, holds_fact, serves
from ragguard.compare.changes import lost_checks
from ragguard.compare.corpus_edits import CorpusEdits
from ragguard.compare.word_diff import word_diff
from ragguard.core.report import GateChange
from ragguard.core.results import CaseResult, Cause
from ragguard.core.rows import Document, Retrieved
from ragguard.core.settings import Suite
from ragguard.core.text import fold
from ragguard.core.wording import quote

# A built-in retriever's ranking for a question, before min_score drops anything.
Probe = Callable[[str], Sequence[Retrieved]]
# The line of a document's file at which an edit shows, given the words that it added.
Locate = Callable[[Document, str], int]

_SOURCES = ("corpus", "cases", "traces")
_UNKNOWN = Cause("unknown", "The cause is unknown: nothing that ragguard can see has changed for these cases")


class _Regression:
    """One case, before and now."""

    def __init__(self, old: CaseResult, new: CaseResult) -> None:
        self.old, self.new = old, new
        rules = {fault.partition(":")[0] for fault in new.faults if fault not in old.faults}
        self.rules = rules or {fault.partition(":")[0] for fault in new.faults}
        self.lost = lost_checks(old, new)
        self.retrieved = new.retrieved or ()
        self.retrieval_failed = bool(self.rules & RETRIEVAL_RULES)
        self.answer_unbacked = bool(self.rules - EXPECTATION_RULES)
        self.subjects = [reason.subject for reason in new.reasons if reason.subject and reason.rule in self.rules]
        if not self.subjects and self.answer_unbacked:
            self.subjects = [statement.text for statement in new.statements or () if not statement.supported]


class CauseFinder:
    def __init__(
        self, suite: Suite, corpus: CorpusEdits, settings: Sequence[GateChange], probe: Probe | None, locate: Locate
    ) -> None:
        self.suite = suite
        self.corpus = corpus
        self.settings = settings
        self.probe = probe
        self.locate = locate
        self._edits: dict[str, Cause] = {}

    def cause(self, old: CaseResult, new: CaseResult) -> Cause:
        """The likeliest cause. The order runs from what the data proves to what it merely allows."""
        case = _Regression(old, new)
        finders = (self._lost_content, self._edited_case, self._setting, self._ranking, self._answer, self._retrieval)
        return next((cause for finder in finders if (cause := finder(case))), _UNKNOWN)

    def _needed(self, case: _Regression) -> list[str]:
        """The documents on which the earlier result rested."""
        old, expect = case.old, case.new.expect
        earlier = list(dict.fromkeys(filter(None, (old.found_in, *(old.retrieved or ())))))
        if case.retrieval_failed and expect:
            if "missing-reference" in case.rules:
                return earlier
            lost_facts = [fact for fact in expect.fact if fact[0] in case.subjects]
            known = [self.corpus.old[name] for name in earlier if name in self.corpus.old]
            holders = [doc.id for doc in known if any(holds_fact(fold(doc.content), fact) for fact in lost_facts)]
            return holders or ([old.found_in] if old.found_in else [])
        return list(dict.fromkeys((*earlier, *case.retrieved))) if case.answer_unbacked else []

    def _lost_content(self, case: _Regression) -> Cause | None:
        needed = self._needed(case)
        if case.answer_unbacked and not case.retrieval_failed:
            if case.old.packed and case.old.answer != case.new.answer:
                return None
            needed.sort(key=lambda name: not self._held_subject(name, case))
        for name in needed:
            now = self.corpus.successor(name)
            if now is None and self._was_in_corpus(name):
                old = self.corpus.old.get(name)
                return Cause("deleted", f"{self.corpus.title(name)} was deleted", old.file if old else None)
            if now and name in self.corpus.old and self._broken_by_edit(self.corpus.old[name], now, case):
                return self._edit(name, now, case.subjects)
        if "forbidden-text" in case.rules and case.new.answer is None:
            for name in filter(self.corpus.is_edited, case.retrieved):
                if self._holds_subject(self.corpus.new[name], case) and not self._held_subject(name, case):
                    return self._edit(name, self.corpus.new[name], case.subjects)
        return None

    def _was_in_corpus(self, name: str) -> bool:
        return name in self.corpus.old or (bool(self.suite.cases) and self.suite.target.built_in)

    def _held_subject(self, name: str, case: _Regression) -> bool:
        return name in self.corpus.old and self._holds_subject(self.corpus.old[name], case)

    def _holds_subject(self, document: Document, case: _Regression) -> bool:
        return holds_fact(fold(document.content), case.subjects)

    def _broken_by_edit(self, old: Document, now: Document, case: _Regression) -> bool:
        if old.id != now.id:
            return old.id in ((case.new.expect and case.new.expect.expected) or ()) or old.content != now.content
        if old.content == now.content:
            return False
        return now.id in case.retrieved or (self._holds_subject(old, case) and not self._holds_subject(now, case))

    def _edit(self, name: str, now: Document, about: Sequence[str] = ()) -> Cause:
        if name not in self._edits:
            diff = word_diff(self.corpus.old[name].content, now.content, about)
            added = next((part.text for part in diff if part.kind == "added"), "")
            what = (
                "was edited"
                if now.id == name
                else f"{'was edited' if diff else 'was renamed'}, and its id is now {quote(now.id)}"
            )
            self._edits[name] = Cause(
                "edited", f"{self.corpus.title(name)} {what}", now.file, self.locate(now, added), diff
            )
        return self._edits[name]

    def _edited_case(self, case: _Regression) -> Cause | None:
        old, new = case.old, case.new
        if old.question is None or (old.question, old.expect, old.label) == (new.question, new.expect, new.label):
            return None
        return Cause("case", "The case itself was edited", new.file)

    def _setting(self, case: _Regression) -> Cause | None:
        sections: tuple[str, ...] = ("grounding.refusals",)
        if case.rules & EXPECTATION_RULES or not case.rules:
            sections += ("target.", "fact_in")
        if case.answer_unbacked or case.lost:
            sections += ("target.type", "grounding.", "faithfulness.")
        relevant = [change for change in self.settings if change.subject.startswith(sections)]
        if not relevant:
            return None
        shown = [f"{change.subject} from {change.old or 'unset'} to {change.new or 'unset'}" for change in relevant[:3]]
        line = self.suite.line_of(relevant[0].subject)
        return Cause("setting", f"A setting changed: {'; '.join(shown)}", self.suite.file, line)

    def _ranking(self, case: _Regression) -> Cause | None:
        """The right document is still there, or there never was one, but the ranking moved."""
        before = case.old.retrieved or ()
        newcomers = [name for name in case.retrieved if name not in before]
        changed = next(
            (n for n in (*newcomers, *case.retrieved) if self.corpus.is_added(n) or self.corpus.is_edited(n)), None
        )
        if case.rules & {"should-not-answer", "forbidden-text"} and case.new.answer is None and case.retrieved:
            return self._rival(changed or (newcomers or case.retrieved)[0], "now comes back where it should not")
        if case.old.outcome == "no_answer" and newcomers and case.new.answer is None:
            return self._rival(changed or newcomers[0], "now comes back, wrongly, where nothing did")
        needed = next(iter(self._needed(case)), None) if case.retrieval_failed else None
        if needed is None or needed in case.retrieved:
            return None
        if self.corpus.is_edited(needed):
            return self._edit(needed, self.corpus.new[needed])
        if self._fell_below_minimum(needed, case):
            message = f"The score of {self.corpus.title(needed)} fell below min_score ({self.suite.target.min_score:g})"
            return Cause("min-score", message, self.suite.file, self.suite.line_of("target.min_score"))
        if changed:
            return self._rival(changed, "now outranks the right document")
        return self._rival(newcomers[0], f"now outranks {self.corpus.title(needed)}") if newcomers else None

    def _fell_below_minimum(self, name: str, case: _Regression) -> bool:
        minimum = self.suite.target.min_score
        if minimum is None:
            return False
        if self.probe and case.new.question:
            scores = {document.id: document.score for document in self.probe(case.new.question)}
        else:
            scores = {excerpt.id: excerpt.score for excerpt in case.new.evidence.dropped}
        score = scores.get(name)
        return score is not None and score < minimum

    def _rival(self, name: str, what: str) -> Cause:
        document = self.corpus.new.get(name)
        if document and self.corpus.is_edited(name):
            edit = self._edit(name, document)
            return Cause(
                "outranked", f"{self.corpus.title(name)} was edited, and {what}", edit.file, edit.line, edit.diff
            )
        subject = (
            f"The new document {self.corpus.title(name)}" if self.corpus.is_added(name) else self.corpus.title(name)
        )
        return Cause("outranked", f"{subject} {what}", *_place(document))

    def _answer(self, case: _Regression) -> Cause | None:
        if case.lost:
            return Cause(
                "answer" if "retrieval" not in case.lost else "retrieval", _LOST.get(case.lost[0], _LOST_OTHER)
            )
        if case.retrieval_failed or case.new.answer is None or "label-mismatch" in case.rules:
            return None
        if case.new.found_in:
            return Cause("answer", "Retrieval was right, and the answer went wrong")
        if "should-not-answer" in case.rules:
            return Cause("answer", "The app now answers where it used to decline")
        if case.rules & EXPECTATION_RULES or (case.old.packed and case.old.answer != case.new.answer):
            return Cause("answer", "The answer changed for the worse")
        return None

    def _retrieval(self, case: _Regression) -> Cause | None:
        needed = next(iter(self._needed(case)), None) if case.retrieval_failed else None
        if needed and needed not in case.retrieved:
            return Cause("retrieval", f"{self.corpus.title(needed)} is no longer retrieved")
        if needed and not self._still_serves(needed, case):
            now = self.corpus.new.get(needed)
            message = f"{self.corpus.title(needed)} still comes back, but no longer holds what is expected"
            return Cause("edited", message, *_place(now))
        if sources := [change for change in self.settings if change.subject in _SOURCES]:
            message = f"A setting changed: {sources[0].subject} from {sources[0].old} to {sources[0].new}"
            return Cause("setting", message, self.suite.file, self.suite.line_of(sources[0].subject))
        if case.old.packed and case.old.evidence.documents != case.new.evidence.documents:
            return Cause("retrieval", "The retrieved text changed, and the answer did not")
        return None

    def _still_serves(self, name: str, case: _Regression) -> bool:
        document, expect = self.corpus.new.get(name), case.new.expect
        return bool(document and expect and not case.subjects and serves(expect, Retrieved(name, document.content)))


def _place(document: Document | None) -> tuple[str | None, int | None]:
    return (document.file, document.line) if document else (None, None)


_LOST = {
    "retrieval": "The app no longer reports what it retrieved",
    "answer": "The app no longer gives an answer",
}
_LOST_OTHER = "A check that used to run no longer can"
