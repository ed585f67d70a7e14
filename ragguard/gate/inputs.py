"""What a run is given: its options, and each suite's corpus, cases and traces with their ids and digests."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import compress
from operator import itemgetter
from pathlib import Path

from msgspec import Struct, json, structs

from ragguard.checks.faithfulness import judging
from ragguard.core import limits
from ragguard.core.baseline import Baseline
from ragguard.core.drift import DRIFT, Accepted
from ragguard.core.errors import Problem, nearest, raise_errors
from ragguard.core.ids import derive_id, digest, distinct_ids
from ragguard.core.results import grouped
from ragguard.core.rows import Case, Document, all_asked, demands
from ragguard.core.settings import Manifest, Source, Suite
from ragguard.core.wording import quote, quote_all
from ragguard.load import could_be_read, read_cases, read_documents, read_traces, source_files, source_pattern
from ragguard.load.conversations import UNNAMED
from ragguard.load.formats import format_of
from ragguard.load.input_file import WHOLE, Share
from ragguard.manifest import with_live_defaults
from ragguard.system.git import repository_at
from ragguard.system.privacy import without_details
from ragguard.system.tree import Glob, Tree, WorkingTree, as_text, on_disk, repository_root
from ragguard.targets import Advance

Progress = Callable[[str, int | None], AbstractContextManager[Advance]]


def no_progress(label: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


class BaseRef(Struct, frozen=True):
    """What to compare with: the commit where HEAD left the first of `refs` that can be found."""

    refs: tuple[str, ...]
    pull_head: str | None = None  # if HEAD is GitHub's test merge of this commit, its first parent is the base
    doubts_checkout: bool = False  # under pull_request_target, the default checkout is not the pull request
    optional: bool = False  # a push may have no base at all


class Options(Struct, frozen=True, kw_only=True):
    """What a run is asked to do, beyond what the manifest says."""

    suites: Sequence[str] = ()
    base: BaseRef | None = None
    offline: bool = False
    unasked: Mapping[str, str] = {}  # suites to skip, each with why
    shard: tuple[int, int] | None = None  # I of N, counted from 1
    questions: frozenset[str] | None = None  # score only the rows that ask these
    digests: bool = True  # they take a second pass over the files, and only a saved report needs them
    all_evidence: bool = True  # also for what passes, which only JSON, HTML and explain show
    causes: bool = True
    first_asks: Callable[[Suite, Case], int] | None = None  # how often `accept` wants a case asked; 0 leaves it out
    accepted: Mapping[str, Mapping[str, Accepted]] = {}  # for drift, by suite and id
    progress: Progress = no_progress
    announce: Callable[[str], None] | None = None  # is told of the calls that a live app is about to get
    on_reply: Callable[[Case], None] | None = None  # sees each case with each reply that its target gave

    @property
    def partial(self) -> bool:
        return self.shard is not None or self.questions is not None

    def scores(self, case: Case) -> bool:
        """Whether the row is this run's. That goes by its first question, so twins and turns stay together."""
        if self.shard is None:
            return self.questions is None or case.question in self.questions
        index, count = self.shard
        opening = case.earlier[0] if case.earlier else case.question
        return int(digest(derive_id(opening)), 16) % count == index - 1


Traits = tuple[str, bytes, bytes, bytes]

_STREAMED = ("jsonl", "beir", "openinference", "opentelemetry", "langfuse", "langsmith")  # the formats
_SUBMODULE_PATH = r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$'


class SuiteInputs(Struct):
    """A suite with its corpus and cases in memory. Traces are streamed, as there may be very many."""

    suite: Suite
    tree: Tree
    documents: list[Document]
    cases: list[Case]

    def traces(self, problems: list[Problem], share: Share = WHOLE) -> Iterator[Case]:
        """One share of the traces, each with its id."""
        derived: Iterator[str] | None = None
        for trace in read_traces(self.suite.traces, self.tree, problems, share):
            if not trace.id:
                derived = derived or iter(self._derived_ids(share))
                trace.id = next(derived, "")
            yield trace

    def _derived_ids(self, share: Share) -> list[str]:
        """An id depends on the other rows that ask the same, so this takes a pass over them all."""
        index, count = share
        taken, unnamed, ours = {case.id for case in self.cases}, [], []
        for part in range(count):
            for trace in read_traces(self.suite.traces, self.tree, [], (part, count)):
                taken.add(trace.id)
                if not trace.id:
                    unnamed.append(_traits(trace, self.suite))
                    ours.append(part == index)
        return list(compress(_ids(unnamed, taken), ours))

    def check_traces(self, problems: list[Problem]) -> None:
        """Find what is wrong with the traces, without scoring them."""
        traces = (structs.replace(trace, reply=None) for trace in self.traces(problems))
        problems += repeated_ids([*self.cases, *traces])


def select_suites(manifest: Manifest, names: Iterable[str] = ()) -> list[Suite]:
    """The suites with these names, in the manifest's order; all of them if no name is given."""
    wanted, problems = list(names), []
    for name in (name for name in wanted if name not in manifest.suites):
        guess = nearest(name, manifest.suites)
        remedy = f"did you mean {quote(guess)}?" if guess else f"its suites are {quote_all(manifest.suites, 20)}"
        problems.append(Problem(manifest.path.name, 0, f"has no suite {quote(name)}", remedy))
    raise_errors(problems)
    return [suite for name, suite in manifest.suites.items() if not wanted or name in wanted]


def with_replays_as_live(manifest: Manifest, baseline: Baseline) -> Manifest:
    """A recording that stands in for the live app of the baseline gets that app's defaults, and so its results."""

    def stands_in(suite: Suite) -> bool:
        lines = baseline.suites.get(suite.name, {}).values() if suite.recording else ()
        return any((it.samples and not suite.confirms) or (DRIFT in it.checks and not suite.drifts) for it in lines)

    replays = {name: with_live_defaults(suite) for name, suite in manifest.suites.items() if stands_in(suite)}
    return structs.replace(manifest, suites=manifest.suites | replays)


def unknown_case(name: str, known: Collection[str]) -> Problem:
    part = name.rpartition("/")[2]
    guesses = sorted((full for full in known if part and part in full.partition("/")[2]), key=len)
    guess = guesses[0] if guesses else nearest(name, list(known)[:5000])
    remedy = f"did you mean {quote(guess)}?" if guess else "name it as SUITE/ID, as check shows it"
    return Problem("", 0, f"there is no case {quote(name)}", remedy)


def load_suite(suite: Suite, tree: Tree, problems: list[Problem]) -> SuiteInputs:
    if isinstance(tree, WorkingTree):
        problems += missing_from_checkout(suite.file_sources, tree)
    documents = read_documents(suite.corpus, tree, problems)
    has_judge, is_held = judging(suite).judge == "llm", suite.drifts or suite.target.live
    cases = read_cases(suite.cases, tree, problems, needs_expectations=not is_held, has_judge=has_judge)
    name_rows(cases, suite, problems)
    return SuiteInputs(suite, tree, documents, cases)


def load_rows(suite: Suite, tree: Tree) -> SuiteInputs:
    """Without the corpus, and as far as they can be read. Faults in the files are reported when the suite runs."""
    return load_suite(structs.replace(suite, corpus=()), tree, [])


def load_suites(manifest: Manifest, suites: Iterable[Suite]) -> list[SuiteInputs]:
    """From the working tree. Raises InputError with what is wrong in any of them."""
    problems: list[Problem] = []
    loaded = [load_suite(suite, WorkingTree(manifest.folder), problems) for suite in suites]
    raise_errors(problems)
    return loaded


def name_rows(cases: Sequence[Case], suite: Suite, problems: list[Problem]) -> None:
    """Give each case that lacks an id its own, and report given ids that are repeated."""
    _name_turns([case for case in cases if case.conversation], suite)
    problems += repeated_ids(cases)
    unnamed = [case for case in cases if not case.id]
    for case, name in zip(unnamed, _ids([_traits(it, suite) for it in unnamed], {it.id for it in cases}), strict=True):
        case.id = name


def _name_turns(turns: Sequence[Case], suite: Suite) -> None:
    """A conversation with no id takes one from its first question, and a turn from its conversation."""
    unnamed = (case for case in turns if (case.conversation or "").startswith(UNNAMED))
    groups = list(grouped(unnamed, lambda case: case.conversation).values())
    stems = [derive_id((*group[0].earlier, group[0].question)[0], opaque=suite.redact) for group in groups]
    names = distinct_ids(
        groups,
        stems,
        {case.conversation or "" for case in turns},
        lambda group: all_asked(group[-1]),
        lambda group: b"".join(map(demands, group)),
    )
    for group, name in zip(groups, names, strict=True):
        for case in group:
            case.conversation = name
    for case in turns:
        case.id = case.id or f"{case.conversation}.{case.turn}"


def repeated_ids(cases: Sequence[Case]) -> Iterator[Problem]:
    first: dict[str, Case] = {}
    for case in cases:
        if case.id and (other := first.setdefault(case.id, case)) is not case:
            message = f"the id {quote(case.id)} is already used at {other.file}:{other.line}"
            yield Problem(case.file, case.line, message, "give each row its own id", "repeated-id")


def _traits(case: Case, suite: Suite) -> Traits:
    """The stem of a row's id, then what tells it from its twins, starting with what is least likely to be edited."""
    reply = case.reply and digest(json.encode([case.reply.answer, [it.id for it in case.reply.retrieved or ()]]))
    content = json.encode([case.question, case.topic, case.quarantine, reply])
    # A customer's own words must not reach the baseline by way of an id.
    asked = without_details(case.question) if case.reply else case.question
    return derive_id(asked, opaque=suite.redact), demands(case), json.encode(case.draft), content


def _ids(rows: Sequence[Traits], taken: Collection[str]) -> list[str]:
    return distinct_ids(rows, [row[0] for row in rows], taken, *map(itemgetter, (1, 2, 3)))


def files_of(sources: Iterable[Source], tree: Tree) -> list[str]:
    """The files that `sources` stand for today."""
    return [name for source in sources if source.path for name in source_files(source, tree, [])]


def input_files(manifest: Manifest) -> list[Path]:
    """Every file that a run of the manifest may read."""
    tree = WorkingTree(manifest.folder)
    found = files_of((source for suite in manifest.suites.values() for source in suite.file_sources), tree)
    return [manifest.path, *map(tree.path, [*manifest.named_paths, *found])]


def missing_from_checkout(sources: Sequence[Source], tree: WorkingTree) -> Iterator[Problem]:
    """The parts of `sources` that git tracks but has not put on disk."""
    root = repository_root(tree.folder)
    if root is None or not (absent := dict(_absent(root))):
        return
    top = as_text(root.as_posix())
    for source in sources:
        glob = Glob(tree.real(source_pattern(source, tree)))
        for name, (fault, remedy) in absent.items():
            path = f"{top}/{name}"
            if glob.touches(path) and (tree.is_folder(path) or (glob.matches(path) and could_be_read(name, source))):
                yield Problem(source.file, source.line, f"{quote(name)} {fault}", remedy, "missing-file")
                break


def _absent(root: Path) -> Iterator[tuple[str, tuple[str, str]]]:
    if (listing := root / ".gitmodules").is_file():
        for name in re.findall(_SUBMODULE_PATH, listing.read_text(encoding="utf-8", errors="replace")):
            if (folder := root / on_disk(name)).is_dir() and not any(folder.iterdir()):
                remedy = "run git submodule update --init; in a workflow, give the checkout submodules: true"
                yield name, ("is a submodule that is not checked out", remedy)
    # Starting git takes time, so it is asked only where the checkout may be sparse.
    may_be_sparse = (root / ".git").is_file() or (root / ".git/info/sparse-checkout").exists()
    if may_be_sparse and (repository := repository_at(root)):
        for name in repository.left_out():
            yield name, ("is left out of this sparse checkout", "add it with git sparse-checkout add")


def inputs_digest(manifest: Manifest, suites: Iterable[Suite]) -> str:
    """So that a saved report can be matched with the files that it came from."""
    tree = WorkingTree(manifest.folder)
    sources = (source for suite in suites for source in suite.file_sources)
    files = ((name, source.format or format_of(name)) for source in sources for name in files_of([source], tree))
    names = {name for name, format in files if _fits(name, tree, is_streamed=format in _STREAMED)}
    return files_digest([as_text(manifest.path.name), *sorted(names)], tree)


def baseline_digest(manifest: Manifest) -> str:
    tree = WorkingTree(manifest.folder)
    return files_digest([manifest.baseline] if _fits(manifest.baseline, tree) else [], tree)


def _fits(name: str, tree: Tree, *, is_streamed: bool = False) -> bool:
    """A file that is past its limit will be refused unread, so it is not hashed either."""
    limit = limits.STREAMED_FILE_BYTES if is_streamed else limits.FILE_BYTES
    return tree.is_file(name) and tree.path(name).stat().st_size <= limit


def files_digest(names: Iterable[str], tree: Tree) -> str:
    """CRLF counts as LF, so that a Windows checkout agrees with any other."""
    import hashlib

    whole = hashlib.sha256()
    for name in filter(tree.is_file, names):
        content = hashlib.sha256()
        with tree.path(name).open("rb") as file:
            while chunk := file.read(limits.MIB):
                whole_line_ends = chunk + file.read(1) if chunk.endswith(b"\r") else chunk
                content.update(whole_line_ends.replace(b"\r\n", b"\n"))
        whole.update(name.encode() + b"\0" + content.digest())
    return whole.hexdigest()[:32]
