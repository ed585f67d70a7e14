"""Says why a case got worse. A cause names no case, so that all the cases broken by one change share it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property

from msgspec import structs

from ragguard.core.report import GateChange
from ragguard.core.results import Cause, Result, Run
from ragguard.core.rows import Expectations, Retrieved, demands, search_text
from ragguard.core.rules import EXPECTATION_RULES, NON_ANSWERS, RETRIEVAL_RULES, rule_named, rule_of
from ragguard.core.settings import ROLES, Suite
from ragguard.gate.base_runs import committed_run, filled_in
from ragguard.gate.changes import lost_checks, new_faults, setting_changes
from ragguard.gate.diff import SuiteDiff
from ragguard.gate.edits.corpus import CorpusDiff, Placed, diff_since
from ragguard.gate.snapshot import Snapshots
from ragguard.targets.search import Search
from ragguard.text.compare import RELATED, likeness
from ragguard.text.facts import holds_fact, overlaps
from ragguard.text.languages import reading_as
from ragguard.text.markup import rendered
from ragguard.text.sentences import sentences_of
from ragguard.text.terms import terms_in

Probe = Callable[[str], Sequence[Retrieved]]  # built-in search's ranking for a question, before min_score cuts it

_PROBE_DEPTH = 100
# These say how an app or a judge is reached, not what it does.
_PACING = (".timeout", ".concurrency", ".retries", ".repeats", ".cache", ".serve")
_OF_FORM = (*NON_ANSWERS, "wrong-language")  # no document makes an answer break these
_LOST = {
    "retrieval": Cause("retrieval", "The app no longer reports what it retrieved"),
    "answer": Cause("answer", "The app no longer gives an answer"),
}


def explain_regressions(snapshots: Snapshots, run: Run, diff: SuiteDiff) -> tuple[SuiteDiff, dict[str, Cause]]:
    """`diff` with all that can be learnt of how each worse case was before, and the cause of each by its id."""
    worsened, before, earlier = diff.worsened(), diff.before or diff.origin, snapshots.base
    if not (before and before.suite.lines):
        questions = frozenset(run.results[key].case.question for key, _ in worsened)
        earlier, before = committed_run(snapshots, (before or run).suite.name, [old for _, old in worsened], questions)
        cases = {key: structs.replace(diff.cases[key], before=filled_in(old, before)) for key, old in worsened}
        diff = structs.replace(diff, cases=diff.cases | cases)
    documents = run.documents or ()
    suite = structs.replace(run.suite, name=before.suite.name) if before else run.suite  # its cases may have moved
    corpus = diff_since(earlier, suite, documents) if earlier and documents else CorpusDiff(None, documents)
    settings = setting_changes(before.suite, run.suite) if before else []
    probe = _probe(run, snapshots, [search_text(run.results[key].case) for key, _ in worsened])
    causes = {}
    with reading_as(run.suite.spoken):
        for key, old in diff.worsened():
            now, shown = run.results[key], diff.cases[key].shown
            now = now if shown is None else structs.replace(now, typical=shown)
            causes[key] = _Regression(old, now, run.suite, corpus, settings, None if now.is_trace else probe).cause()
    return diff, causes


def find_cause(old: Result, new: Result, suite: Suite) -> Cause:
    """From two results alone, as those of two saved reports."""
    return _Regression(old, new, suite, CorpusDiff(None, ()), (), None).cause()


def _probe(run: Run, snapshots: Snapshots, questions: Sequence[str]) -> Probe | None:
    target = run.suite.target
    if not (run.suite.cases and isinstance(target, Search)):
        return None
    retriever = cache(lambda: target.ranker(run.suite, snapshots.manifest.folder, run.documents or (), questions))
    return lambda question: retriever().search(question, _PROBE_DEPTH)


class _Regression:
    """A case that got worse, and what changed round it."""

    def __init__(
        self,
        before: Result,
        after: Result,
        suite: Suite,
        corpus: CorpusDiff,
        settings: Sequence[GateChange],
        probe: Probe | None,
    ) -> None:
        self.was, self.case = before.case, after.case  # as it was written then and now
        self.expect = after.case.expect or Expectations()
        self.old, self.new = old, new = before.sample, after.sample
        self.suite, self.corpus, self.settings, self.probe = suite, corpus, settings, probe
        self.rules = set(map(rule_of, new_faults(before.record, new) or new.faults))
        self.lost_checks = lost_checks(before.record, new)
        self.retrieved, self.answer = new.retrieved or (), new.evidence.answer
        self.knows_ranking = bool(before.samples)  # a baseline line alone names one document
        self.newcomers = [name for name in self.retrieved if name not in (old.retrieved or ())]
        self.retrieval_failed = bool(self.rules & RETRIEVAL_RULES)
        self.broken_form = next((rule for rule in _OF_FORM if rule in self.rules), None)
        # The texts that are newly missing, forbidden or unsupported, and the case's facts among them.
        named = [reason.subject for reason in new.reasons if reason.subject and reason.rule in self.rules]
        self.subjects = named or [it.text for it in new.evidence.statements or () if not it.supported]
        self.facts = [fact for fact in self.expect.fact if fact[0] in self.subjects]

    def cause(self) -> Cause:
        """From what the data proves to what it merely allows."""
        return (
            self._lost_content()
            or self._edited_case()
            or self._setting()
            or self._intruder()
            or self._new_source()
            or self._fell_in_rank()
            or self._lost_check()
            or self._answer()
            or self._no_longer_serves()
            or self._other_sources()
            or Cause("unknown", "The cause is unknown")
        )

    @cached_property
    def relied_on(self) -> list[str]:
        """The documents on which the earlier result rested, likeliest first."""
        old = self.old
        earlier = list(dict.fromkeys(filter(None, (old.met.found_in, *(old.retrieved or ())))))
        if not self.retrieval_failed:
            return list(dict.fromkeys((*earlier, *self.retrieved)))
        if "missing-reference" in self.rules:
            return earlier
        holders = [name for name in earlier if name in self.corpus.old and self._holds(self.corpus.old[name].content)]
        return holders or ([old.met.found_in] if old.met.found_in else [])

    @cached_property
    def dropped_out(self) -> str | None:
        """The document that used to serve the case, if it no longer comes back."""
        if self.retrieval_failed:
            needed = next(iter(self.relied_on), None)
            return None if needed in self.retrieved else needed
        # With nothing to say which of them mattered, the search is blamed only if none of them came back.
        earlier = self.old.retrieved if self.knows_ranking and self.new.retrieved is not None else None
        is_known = earlier and earlier[0] in self.corpus.new
        return earlier[0] if earlier and is_known and set(earlier).isdisjoint(self.retrieved) else None

    def _holds(self, text: str) -> bool:
        """Whether a text has what the case now misses, or what its answer now says with no backing."""
        sought = self.facts or [(subject,) for subject in self.subjects]
        return any(holds_fact(rendered(text), wordings) for wordings in sought)

    def _lost_content(self) -> Cause | None:
        """A document lost or changed the very thing that the case needs."""
        corpus = self.corpus
        if self.broken_form and not self.retrieval_failed:
            return None
        if "missing-document" in self.rules and (renamed := corpus.renamed_page(self.expect.expected or ())):
            return renamed
        for rank, name in enumerate(self.relied_on):
            old, now = corpus.old.get(name), corpus.successor(name)
            if old is None and now is None and self.probe:  # built-in search returns only the corpus's ids
                return Cause("deleted", f"{corpus.title(name)} was deleted")
            if old is None or (now and now.id == name and now.content == old.content):
                continue
            # Forbidden text cannot have come from a page that no longer comes back.
            is_unread = "forbidden-text" in self.rules and now and self.retrieved and now.id not in self.retrieved
            harmful = [] if is_unread else self._harmful(name)
            # The whole text is for what stands in no sentence, such as a figure in a block of code.
            does_harm = harmful or (now and not is_unread and self._does_harm(old.content, now.content))
            is_gone = (now is None or name in corpus.lost) and (rank == 0 or self.retrieval_failed)
            is_renamed = now and now.id != name and name in (self.expect.expected or ())
            if does_harm or is_gone or is_renamed:
                return corpus.cause(name, harmful, self.subjects)
        # An app may name no sources, or name them by ids of its own.
        harmful = self._harmful(None) if corpus.old.keys().isdisjoint(self.relied_on) and not self.probe else []
        was = harmful[0].was if harmful else None
        return corpus.cause(was.id, [it for it in harmful if it.was is was]) if was else None

    def _does_harm(self, old: str, new: str) -> bool:
        """Whether a text lost what the case needs, or gained what it forbids."""
        had, lacks = (new, old) if "forbidden-text" in self.rules else (old, new)
        return self._holds(had) and not self._holds(lacks)

    def _harmful(self, name: str | None) -> list[Placed]:
        """The edited sentences, of one document or of any, that took away what the case needs."""
        if not self.corpus.differs or (self.dropped_out == name is not None and self._still_holds(name)):
            return []
        sought = " ".join((self.case.question, *self.subjects, *self._statements))
        return [it for it in self.corpus.placed_in(name, sought) if it.was and self._is_harmful(it)]

    def _still_holds(self, name: str) -> bool:
        """Whether a document has the case's facts, or with none, any of what was said from it."""
        if (now := self.corpus.successor(name)) is None:
            return False
        text = rendered(now.content)
        return self._holds(now.content) if self.facts else any(overlaps(it, text) for it in self._statements)

    def _is_harmful(self, placed: Placed) -> bool:
        pair, was, now = placed
        if "forbidden-text" in self.rules:
            return self._does_harm(pair.old, pair.new)
        left = pair.new if was and now is self.corpus.successor(was.id) else ""  # of it in its document
        if self._does_harm(pair.old, left):
            return True
        if "missing-passage" in self.rules:
            return any(overlaps(it, pair.old) and not overlaps(it, left) for it in self.expect.passage)
        is_claim = pair.kind in ("changed", "removed") and not self.facts
        return is_claim and any(likeness(pair.old, statement) >= RELATED for statement in self._statements)

    @cached_property
    def _statements(self) -> list[str]:
        """The sentences that need backing: its reference's, the faulted ones, or its earlier answer's."""
        if self.rules & {"missing-reference", "wrong-answer"}:
            return [sentence for reference in self.expect.references for sentence in sentences_of(reference)]
        if self.rules & {"off-topic", "no-answer"} and not self.retrieval_failed:
            said = sentences_of(self.old.evidence.answer or "")
            return list(filter(self._bears_on_question, said)) or said
        return self.subjects if self.rules & {"changed-claim", "unsupported-statement"} else []

    def _bears_on_question(self, sentence: str) -> bool:
        """Whether it has a word of the question, or a fact that the case expects."""
        has_word = not terms_in(self.case.question).isdisjoint(terms_in(sentence))
        return has_word or any(holds_fact(sentence, fact) for fact in self.expect.fact)

    def _edited_case(self) -> Cause | None:
        old, new = self.was, self.case
        if "no-accepted-answer" in self.rules:
            return Cause("case", "The accepted answer is missing")
        if not (old.question and new.question) or (old.question, demands(old)) == (new.question, demands(new)):
            return None
        return Cause("case", "The case itself was edited", new.file)

    def _setting(self) -> Cause | None:
        sections: tuple[str, ...] = ("grounding.refusals",)
        if self.rules & EXPECTATION_RULES or not self.rules or self.suite.target.live:
            sections += ("target.", "fact_in")
        sections += tuple(f"checks.{name}." for name in (*self.rules, *self.lost_checks))
        if self.rules - EXPECTATION_RULES or self.lost_checks:
            sections += ("target.type", "grounding.", "faithfulness.", "drift.", "similarity.")
        bearing = (it for it in self.settings if it.subject.startswith(sections))
        return self._changed([it for it in bearing if self._can_matter(it.subject)])

    def _can_matter(self, setting: str) -> bool:
        if setting == "target.min_score":
            return self._fell_below_minimum or (self.dropped_out is None and bool(self.newcomers or not self.retrieved))
        if setting == "target.top_k":  # it can only cut the ranking short, or let it run on
            return not (self.dropped_out and self.newcomers and self.old.packed)
        return not setting.endswith(_PACING)

    def _changed(self, changes: Sequence[GateChange]) -> Cause | None:
        if not changes:
            return None
        said = "; ".join(f"{it.subject} from {it.old or 'unset'} to {it.new or 'unset'}" for it in changes[:3])
        return Cause("setting", f"A setting changed: {said}", self.suite.file, self.suite.line_of(changes[0].subject))

    def _intruder(self) -> Cause | None:
        """A document comes back where none, or none like it, did."""
        if self.answer is not None or not self.retrieved:
            return None
        culprit = self._changed_rival() or (self.newcomers or self.retrieved)[0]
        if self.rules & {"should-not-answer", "forbidden-text"}:
            return self._rival(culprit, "now comes back where it should not")
        if self.old.outcome == "no_answer":
            return self._rival(culprit, "now comes back, wrongly, where nothing did")
        return None

    def _new_source(self) -> Cause | None:
        """The answer is drawn from a new sentence."""
        corpus, before = self.corpus, self.old.evidence.answer or ""
        if not corpus.differs or self.broken_form:
            return None
        known, said = set(sentences_of(before)), sentences_of(self.answer or "")
        for sentence in (it for it in said if it not in known):
            if len(said) > 1 and not (self._bears_on_question(sentence) or self._holds(sentence)):
                continue  # it only came along with the rest, and did no harm
            for pair, _, now in corpus.placed_in(None, sentence):
                if pair.kind == "added" and now and now.id in self.retrieved and overlaps(sentence, pair.new):
                    message = f"The answer now comes from a new sentence in {corpus.title(now.id)}"
                    return Cause("outranked", message, now.file, corpus.line_of(now, pair.new))
        return None

    def _fell_in_rank(self) -> Cause | None:
        """The right document is still there, but no longer comes back."""
        corpus, needed, rival = self.corpus, self.dropped_out, self._changed_rival()
        if needed is None:
            return None
        if corpus.is_edited(needed) and (unfound := self._lost_words_of_question(needed)):
            return corpus.cause(needed, unfound)
        if self._fell_below_minimum:
            message = f"The score of {corpus.title(needed)} fell below min_score ({self.suite.target.min_score:g})"
            return Cause("min-score", message, self.suite.file, self.suite.line_of("target.min_score"))
        if not self.retrieval_failed:
            return Cause("retrieval", "The app no longer retrieves the documents that it did")
        if self._was_pushed_out() and rival and (self.probe or corpus.is_added(rival)):
            return self._rival(rival, "now outranks the right document")
        if self.probe and corpus.is_edited(needed):  # nothing else changed, so its length or its words did it
            return corpus.cause(needed)
        message = f"{corpus.title(needed)} is no longer retrieved"
        if not (self._was_pushed_out() and self.newcomers):
            return Cause("retrieval", message)
        message += f": {corpus.title(self.newcomers[0])} now outranks it"
        if self.probe and corpus.differs and self.suite.target.type != "dense":
            message += ". Neither changed, but edits elsewhere in the corpus shifted how much each word weighs"
        return Cause("outranked", message)

    def _lost_words_of_question(self, name: str) -> list[Placed]:
        """The sentences that took out of a document a word by which it was found. An app's search may need none."""
        asked = terms_in(self.case.question)
        asked -= set() if self.probe else terms_in(self.corpus.new[name].content)
        near = self.corpus.placed_in(name, self.case.question)
        return [it for it in near if asked & terms_in(it.pair.old) - terms_in(it.pair.new)]

    def _was_pushed_out(self) -> bool:
        """Whether others took the place of the document that dropped out, rather than the list ending sooner."""
        earlier = self.old.retrieved or ()
        if self.knows_ranking and self.dropped_out in earlier:
            return len(self.retrieved) > earlier.index(self.dropped_out)
        return self.probe is not None and len(self.retrieved) == self.suite.top_k

    @cached_property
    def _fell_below_minimum(self) -> bool:
        minimum = self.suite.target.min_score
        if minimum is None or self.dropped_out is None:
            return False
        ranking = self.probe(search_text(self.case)) if self.probe else self.new.evidence.dropped
        return any(it.id == self.dropped_out and it.score is not None and it.score < minimum for it in ranking)

    def _changed_rival(self) -> str | None:
        candidates = (*self.newcomers, *self.retrieved)
        return next((name for name in candidates if self.corpus.is_added(name) or self.corpus.is_edited(name)), None)

    def _rival(self, name: str, what: str) -> Cause:
        corpus = self.corpus
        if corpus.is_edited(name):
            message = f"{corpus.title(name)} was edited, and {what}"
            return structs.replace(corpus.cause(name), kind="outranked", message=message)
        if corpus.is_added(name):
            message = f"The new document {corpus.title(name)} {what}"
            return Cause("outranked", message, corpus.new[name].file, corpus.new[name].line)
        return Cause("outranked", f"{corpus.title(name)} {what}")

    def _lost_check(self) -> Cause | None:
        if not self.lost_checks:
            return None
        return _LOST.get(self.lost_checks[0], Cause("answer", "A check that used to run no longer can"))

    def _answer(self) -> Cause | None:
        if self.retrieval_failed or self.answer is None or "label-mismatch" in self.rules:
            return None
        if self.broken_form:
            return Cause("answer", rule_named(self.broken_form).title)
        if "should-not-answer" in self.rules:
            return Cause("answer", "The app now answers where it used to decline")
        has_changed = bool(self.old.packed) and self.old.evidence.answer != self.answer
        is_found = self.suite.target.live and self.retrieved and set(self.retrieved) == set(self.old.retrieved or ())
        if self.new.met.found_in or (is_found and has_changed):
            return Cause("answer", "Retrieval was right, and the answer went wrong")
        if has_changed or self.rules & EXPECTATION_RULES:
            return Cause("answer", "The answer changed for the worse")
        return None

    def _no_longer_serves(self) -> Cause | None:
        """What is left to say of a retrieval fault whose document still comes back."""
        if not self.retrieval_failed or not self.relied_on:
            return None
        name = self.relied_on[0]
        document = self.corpus.new.get(name)
        is_unedited = name in self.corpus.old and not self.corpus.is_edited(name)
        if document and (is_unedited or self._holds(document.content)):
            return Cause("retrieval", "The right document still comes back, but another part of it")
        message = f"{self.corpus.title(name)} still comes back, but does not hold what is expected"
        return Cause("edited", message, document.file, document.line) if document else Cause("unknown", message)

    def _other_sources(self) -> Cause | None:
        sources = [change for change in self.settings if change.subject in ROLES]
        was, now = self.old.evidence.documents, self.new.evidence.documents
        is_known = self.old.packed and (was or not self.old.retrieved)  # an accepted answer is kept without their text
        if not sources and is_known and was != now:
            return Cause("retrieval", "The retrieved text changed, and the answer did not")
        return self._changed(sources)
