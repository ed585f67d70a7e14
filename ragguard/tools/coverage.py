"""`coverage`: the edits to the corpus that no case would notice, and a draft case for each.

Each document is deleted and each figure changed in thought only: the edit is looked up in what the cases rest on today.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from msgspec import Struct

from ragguard.checks.documents import apply_cut
from ragguard.checks.grounding import Grounding
from ragguard.core.errors import InputError, Problem, raise_errors
from ragguard.core.ids import derive_id, distinct_ids
from ragguard.core.results import by_key
from ragguard.core.rows import Case, Document, Expectations, Retrieved
from ragguard.core.settings import Manifest, Suite
from ragguard.core.wording import counted, one_line, quote, quote_all
from ragguard.gate.inputs import Options, SuiteInputs, load_suites
from ragguard.gate.sampling import case_cut, trace_cut
from ragguard.report.markup import bar, paragraphs, rest_in_json, table
from ragguard.system.privacy import Privacy
from ragguard.text.facts import holds_fact
from ragguard.text.languages import reading_as
from ragguard.text.markup import rendered
from ragguard.text.sentences import sentences
from ragguard.text.values import find_values
from ragguard.tools.case_files import CaseRow
from ragguard.tools.corpus_search import CorpusSearch, WrittenFigure, written_figures
from ragguard.tools.pin import ask_target

HEADING = """\
# Drafts made by ragguard coverage, one for each edit that the gate would miss. To finish one,
# reword its question as a customer would ask it, and delete its draft line.
"""
MOST_DOCUMENTS_SHOWN = 20
_MOST_CONTEXT = 8  # words added to a figure, to make it a fact of its own
_OVERLOOKED = re.compile(r"(?<=[A-Za-z]{3})s\b|(?<=\d)-(?=[A-Za-z])")
_LAST_DIGIT = re.compile(r"\d(?=\D*$)")

Fact = Sequence[str]  # its wordings


class Gap(Struct, frozen=True, gc=False):
    """An edit that the gate would miss."""

    document: Document
    figure: WrittenFigure | None = None  # None deletes the document


class Share(Struct, frozen=True):
    caught: int = 0
    tried: int = 0


class SuiteCoverage(Struct):
    """A suite with no corpus is not measured."""

    suite: Suite
    numbers: Share = Share()
    deletions: Share = Share()
    gaps: list[Gap] = []
    drafts: list[CaseRow] = []  # one for each gap; none for a redacted suite

    @property
    def overall(self) -> Share:
        return Share(self.numbers.caught + self.deletions.caught, self.numbers.tried + self.deletions.tried)

    def as_json(self) -> dict[str, object]:
        if not self.suite.corpus:
            return {"skipped": "has no corpus"}
        return {
            "share_caught": self.overall.caught / self.overall.tried,
            **({"corpus_only": True} if self.suite.needs else {}),
            "numbers": self.numbers,
            "deletions": self.deletions,
            "gaps": [_gap_as_json(gap, draft) for gap, draft in zip_longest(self.gaps, self.drafts)],
        }


def measure_coverage(manifest: Manifest, suites: Sequence[Suite], *, drafts: bool = True) -> list[SuiteCoverage]:
    """Raises InputError if the files are wrong, or if none of `suites` has a corpus."""
    if not any(suite.corpus for suite in suites):
        raise InputError(
            *(Problem(it.file, it.line_of(), f"suite {quote(it.name)} has no corpus", "give it one") for it in suites)
        )
    loaded = load_suites(manifest, (suite for suite in suites if suite.corpus))
    taken = {case.id for inputs in loaded for case in inputs.cases}
    found = {suite.name: SuiteCoverage(suite) for suite in suites}
    for inputs in loaded:
        with reading_as(inputs.suite.spoken):
            coverage = found[inputs.suite.name] = _measure(inputs, manifest.folder)
            if drafts and not inputs.suite.redact:
                coverage.drafts = _drafts(coverage.gaps, inputs.documents, taken)
                taken.update(draft.id for draft in coverage.drafts)
    return list(found.values())


def _measure(inputs: SuiteInputs, folder: Path) -> SuiteCoverage:
    suite, reliance = inputs.suite, _Reliance(inputs)
    if _one_case_can_fail(suite):
        problems: list[Problem] = []
        cases = inputs.cases if suite.needs else ask_target(inputs, folder, Options())  # where a reply is free to have
        for row in chain(cases, inputs.traces(problems)):
            if not row.draft and not row.quarantine:
                reliance.add(row)
        raise_errors(problems)
    if suite.gate.lost_content == "fail":  # unless a copy lives on
        copies = Counter(document.text for document in inputs.documents)
        reliance.needed.update(at for at, it in enumerate(inputs.documents) if copies[it.text] == 1)
    gaps, numbers = [], 0
    for at, document in enumerate(inputs.documents):
        figures = written_figures(document.content)
        caught = _guarded_figures(figures, reliance.facts[at])
        gaps += [] if at in reliance.needed else [Gap(document)]
        gaps += [Gap(document, figure) for figure in figures if id(figure) not in caught]
        numbers += len(figures)
    missed = sum(gap.figure is not None for gap in gaps)
    deletions = Share(len(reliance.needed), len(inputs.documents))
    return SuiteCoverage(suite, Share(numbers - missed, numbers), deletions, gaps)


def _one_case_can_fail(suite: Suite) -> bool:
    return suite.baseline and suite.gate.fail_on != "significant"


class _Reliance:
    """What the rows would lose with each document, which is known by its position."""

    def __init__(self, inputs: SuiteInputs) -> None:
        self.needed: set[int] = set()  # deleting one of these fails a row
        self.facts: defaultdict[int, list[Fact]] = defaultdict(list)  # that a row finds in this document alone
        self._suite, self._search = inputs.suite, CorpusSearch(inputs.documents)
        self._asked = {case.id for case in inputs.cases}

    def add(self, row: Case) -> None:
        expect, is_case = row.expect or Expectations(), row.id in self._asked
        if row.reply is None:
            self._add_unasked(expect)
            return
        found = apply_cut(row.reply.retrieved or (), (case_cut if is_case else trace_cut)(self._suite))[0]
        if is_case and self._suite.target.searches:
            self._add_searched(expect, self._search.named(document.id for document in found))
        else:
            self._add_recorded(expect, row.reply.answer or "", found)

    def _add_unasked(self, expect: Expectations) -> None:
        wanted = self._search.wanted(expect)
        self._need_if_alone(wanted)
        self._need_if_alone(self._search.overlapping(expect.passage))
        for fact in expect.fact:
            holders = set(self._search.holders(fact, wanted))
            self._need_if_alone(holders & wanted or holders, fact)

    def _add_searched(self, expect: Expectations, found: set[int]) -> None:
        """Another document takes a deleted one's place, so a deletion counts only if none could serve."""
        facts = expect.fact if self._suite.fact_in != "answer" else ()
        holders = [self._search.asserting(fact, found) for fact in facts]
        for fact, own in zip(facts, holders, strict=True):
            if len(own) == 1:
                self.facts[min(own)].append(fact)
        if all(holders):  # else it fails already, and may be no worse for a deletion
            anywhere = (own.union(self._search.holding(fact)) for fact, own in zip(facts, holders, strict=True))
            for serving in (self._search.wanted(expect), self._search.overlapping(expect.passage), *anywhere):
                self._need_if_alone(serving if serving <= found else set())

    def _add_recorded(self, expect: Expectations, answer: str, found: Sequence[Retrieved]) -> None:
        """Only a document given by its bare id is read from the corpus."""
        read = self._search.named(document.id for document in found if document.text is None)
        facts = list(expect.fact) if self._suite.fact_in != "answer" else []
        if answer and read and Grounding.of(self._suite).rules != "none":
            self.needed |= read
            facts += [(figure.text,) for figure in written_figures(answer)]
        for fact in facts:
            if not any(holds_fact(rendered(document.text), fact) for document in found if document.text):
                self._need_if_alone(self._search.asserting(fact, read), fact)

    def _need_if_alone(self, holders: set[int], fact: Fact = ()) -> None:
        if len(holders) == 1:
            self.needed |= holders
            self.facts[min(holders)] += [fact] if fact else []


def _guarded_figures(figures: Sequence[WrittenFigure], facts: Iterable[Fact]) -> set[int]:
    """The `id` of each figure of a document that cannot change without the document's losing one of `facts`."""
    offering, guarded = by_key((key, figure) for figure in figures for key in figure.value.offers), set()
    for fact in dict.fromkeys(facts):
        keys = {key for wording in fact for value in find_values(wording) for key in value.offers}
        offered = (figure for key in keys for figure in offering.get(key, ()))
        near = {id(it): it for it in offered if holds_fact(it.text.join(it.context), fact)}
        if len({id(it.sentence) for it in near.values()}) == 1:
            guarded |= {key for key, it in near.items() if not holds_fact(_changed(it).join(it.context), fact)}
    return guarded


def _changed(figure: WrittenFigure) -> str:
    """A value next to the figure's, written in the same way."""
    if digit := _LAST_DIGIT.search(figure.text):
        step = -1 if int(digit[0]) == 9 else 1
        return figure.text[: digit.start()] + chr(ord(digit[0]) + step) + figure.text[digit.end() :]
    return re.sub(r"\w+", lambda word: "three" if word[0].lower() == "two" else "two", figure.text, count=1)


def _drafts(gaps: Sequence[Gap], documents: Sequence[Document], taken: set[str]) -> list[CaseRow]:
    """A draft for each gap, which closes it once it is finished, with an id that is not `taken`."""
    figures = (figure for document in documents for figure in written_figures(document.content))
    search = CorpusSearch(
        [Document("", _plain(sentence)) for sentence in {id(it.sentence): it.sentence for it in figures}.values()]
    )
    mask, rows = Privacy(documents).text, []
    for gap in gaps:
        document, fact = gap.document, None
        if gap.figure:
            question = f"{document.title} {'___'.join(gap.figure.context)}"
            fact = mask(_rarest_wording(gap.figure, search))
        else:
            question = document.title or next(sentences(document.text), document.id)
        name = mask(f"{document.id} {gap.figure.text}" if gap.figure else f"covers {document.id}")
        rows.append(CaseRow(derive_id(name), one_line(mask(question), 400), document.topic, document.id, fact, True))
    ids = distinct_ids(rows, [row.id for row in rows], taken, lambda row: row.question)
    for row, name in zip(rows, ids, strict=True):
        row.id = name
    return rows


def _rarest_wording(figure: WrittenFigure, search: CorpusSearch) -> str:
    """The shortest wording that stands in no other sentence, or failing that in the fewest."""
    counts = {}
    for wording in figure.wordings(_MOST_CONTEXT):
        counts[wording] = len(search.holding([_plain(wording)]))
        if counts[wording] <= 1:
            break
    return min(counts, key=counts.__getitem__, default=figure.text)


def _plain(text: str) -> str:
    """Without what the checks overlook most: "30-day" is "30 days". An index can then stand in for them."""
    return _OVERLOOKED.sub(lambda found: " " if found[0] == "-" else "", text)


def _gap_as_json(gap: Gap, draft: CaseRow | None) -> Mapping[str, object]:
    """Without a draft, the suite is redacted, and only the place is told."""
    document, figure = gap.document, gap.figure
    place = {"kind": "number" if figure else "deletion", "file": document.file, "line": document.line}
    if draft is None:
        return place
    change = {"before": figure.text, "after": _changed(figure)} if figure else {}
    return place | {"document": document.id, **change, "draft": draft.fields()}


def describe(coverages: Sequence[SuiteCoverage]) -> str:
    # The lists can be long, so the figures come last, where the terminal stops.
    lists = (lines for coverage in coverages for lines in _gap_lists(coverage))
    return paragraphs([*lists, *(list(_totals(coverage)) for coverage in coverages)])


def _gap_lists(coverage: SuiteCoverage) -> Iterator[list[str]]:
    deleted = [
        (gap.document, quote(gap.document.title or gap.document.text, 70)) for gap in coverage.gaps if not gap.figure
    ]
    yield _listed(f"{coverage.suite.name}: {counted(len(deleted), 'document')} could be deleted unnoticed", deleted)
    missed = by_key((gap.document.id, (gap.document, gap.figure.text)) for gap in coverage.gaps if gap.figure)
    changed = [(gaps[0][0], quote_all(dict.fromkeys(text for _, text in gaps), 6)) for gaps in missed.values()]
    count = counted(coverage.numbers.tried - coverage.numbers.caught, "number")
    yield _listed(f"{coverage.suite.name}: {count} could change with no case failing", changed)


def _listed(heading: str, details: Sequence[tuple[Document, str]]) -> list[str]:
    shown = details[:MOST_DOCUMENTS_SHOWN]
    rows = [(one_line(f"{it.file}:{it.line}"), f"{quote(it.id, 60)}: {detail}") for it, detail in shown]
    return [heading, *table(rows, "<<"), *rest_in_json(len(details) - len(shown))] if rows else []


def _totals(coverage: SuiteCoverage) -> Iterator[str]:
    suite, overall = coverage.suite, coverage.overall
    if not suite.corpus:
        yield f"{suite.name}: skipped, as it has no corpus"
        return
    yield f"{suite.name} ({suite.kind}): the gate catches {_percent(overall)} of {counted(overall.tried, 'edit')}"
    shares = {"deleted documents": coverage.deletions, "changed numbers": coverage.numbers}
    rows = [
        (name, bar((it.caught, it.tried - it.caught), "█░"), _percent(it), f"{it.caught:,} of {it.tried:,}")
        for name, it in shares.items()
        if it.tried
    ]
    yield from table(rows, "<<><")
    if not _one_case_can_fail(suite):
        yield "  No single case can fail this suite, and minimums and the paired test are not counted."
    elif suite.needs:
        yield "  Nothing was asked: this counts the edits that take away a case's fact, passage or document."
    if coverage.numbers.caught < coverage.numbers.tried:
        yield "  check lists a changed number for the reviewer either way; a case makes it block."


def _percent(share: Share) -> str:
    return f"{100 * share.caught // share.tried}%"  # rounded down, so that 100% means no gap
