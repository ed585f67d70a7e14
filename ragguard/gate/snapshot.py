"""The project in the working tree and at earlier commits, and what a change between them touches.

A run opens each commit, and reads its manifest, once.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from ragguard.core.baseline import Baseline
from ragguard.core.errors import InputError, Problem, bad_input, errors_in
from ragguard.core.rows import Document
from ragguard.core.settings import ROLES, Manifest, Suite
from ragguard.core.wording import quote, quote_all
from ragguard.gate.inputs import BaseRef, SuiteInputs, files_of, load_suite, with_replays_as_live
from ragguard.load import read_documents
from ragguard.manifest import likely_manifests, read_manifest, valid_part
from ragguard.system.git import CommitFiles, CommitTree, History, Repository, open_repository, repository_at
from ragguard.system.store import read_baseline
from ragguard.system.tree import Glob, WorkingTree, as_text, is_within, name_in_repository, on_disk

if TYPE_CHECKING:
    from ragguard.gate.edits.corpus import CorpusDiff

_MOST_MOVED_CANDIDATES = 200
_PLAIN_FILE, _LINK = "100", "120"  # how git's modes for them begin
_NEEDS_GIT = "a base can be compared only in a git checkout with a commit"


class _Project(NamedTuple):
    tree: CommitTree
    manifest: Manifest  # with the suites that were valid
    is_valid: bool = True  # whether they all were
    is_adopted: bool = True  # whether there was a manifest at all


class Snapshot:
    """The project at one commit. Its manifest and each corpus are read when they are first needed."""

    def __init__(self, history: History, commit: str, today: Snapshots) -> None:
        self.history, self.clone, self.commit, self.today = history, history.clone, commit, today
        self.diffs: list[tuple[object, CorpusDiff]] = []  # of its corpora with today's, each after what was compared
        self._corpora: dict[str, tuple[list[Document], list[Problem]]] = {}

    @cached_property
    def project(self) -> _Project:
        return _find_project(self.today.enter_context(CommitFiles(self.history, self.commit)), self.today.manifest)

    @property
    def tree(self) -> CommitTree:
        return self.project.tree

    @cached_property
    def manifest(self) -> Manifest:
        manifest = self.project.manifest
        replays = any(suite.recording for suite in manifest.suites.values())
        return with_replays_as_live(manifest, self.baseline) if replays else manifest

    @cached_property
    def baseline(self) -> Baseline:
        tree, manifest, _, is_adopted = self.project
        try:
            return read_baseline(manifest, tree, resolve=True) if is_adopted else Baseline()
        except InputError:
            return Baseline(is_unreadable=True)

    @cached_property
    def _changed_files(self) -> set[str] | None:
        changed = self.history.changed_since(self.commit)
        return changed and _with_links(changed, self.clone)

    def has_changed(self, patterns: Sequence[str]) -> bool:
        """Whether a file that one of `patterns` stands for may differ today. It may, if git cannot tell."""
        changed = self._changed_files
        return changed is None or _names_any(self.today.manifest, patterns, self.clone.root, changed)

    def is_tracked(self, patterns: Sequence[str]) -> bool:
        """Whether git has a file for each of `patterns` today."""
        tracked = _with_links(set(self.clone.names("ls-files", "-z")), self.clone)
        return all(_names_any(self.today.manifest, [pattern], self.clone.root, tracked) for pattern in set(patterns))

    def load(self, suite: Suite, problems: list[Problem]) -> SuiteInputs:
        documents = self._read_corpus(suite, problems)
        inputs = load_suite(structs.replace(suite, corpus=()), self.tree, problems)
        return structs.replace(inputs, suite=suite, documents=documents)

    def corpus(self, suite: Suite, today: Sequence[Document]) -> list[Document] | None:
        """The suite's documents by this commit's own settings, or None if it holds none.

        A file that the commit does not hold in a form that can be read counts as it is `today`.
        """
        then = self.manifest.suites.get(suite.name)
        problems: list[Problem] = []
        documents = self._read_corpus(then if then and then.corpus else suite, problems)
        names = {self.tree.real(name): name for name in {document.file for document in documents}}
        unknown = {names[path] for path in self.clone.filtered(names) - self.tree.files.from_lfs}
        unknown |= {problem.file for problem in errors_in(problems)}
        known = [document for document in documents if document.file not in unknown]
        return known + [document for document in today if document.file in unknown] if known else None

    def _read_corpus(self, suite: Suite, problems: list[Problem]) -> list[Document]:
        if (key := repr(suite.corpus)) not in self._corpora:
            found: list[Problem] = []
            self._corpora[key] = read_documents(suite.corpus, self.tree, found), found
        documents, found = self._corpora[key]
        problems += found
        return documents


class Snapshots(ExitStack):
    """The working tree, and each commit that it is compared with, for as long as the `with` block runs."""

    def __init__(self, manifest: Manifest, base: BaseRef | None = None, baseline: Baseline | None = None) -> None:
        super().__init__()
        self.manifest, self.tree, self.baseline = manifest, WorkingTree(manifest.folder), baseline or Baseline()
        self._ref = base
        self._opened: dict[str, Snapshot] = {}

    @cached_property
    def base(self) -> Snapshot | None:
        """None where no base was asked for, or an optional one cannot be found."""
        if self._ref is None:
            return None
        if not (self._ref.optional or self._head):
            open_repository(self.manifest.folder, _NEEDS_GIT)  # which says why, if that is at fault
            raise bad_input("", 0, "this git repository has no commit", _NEEDS_GIT)
        return self._head and self._at(_base_commit(self._head, self._ref))

    @cached_property
    def earlier(self) -> Snapshot | None:
        """What today's documents are compared with: the base, or else the last commit."""
        if self.base or not (head := self._head):
            return self.base
        # At a push, or with --from-ref, the edit is in the last commit already.
        start = os.environ.get("PRE_COMMIT_FROM_REF")
        return self._at(start and head.clone.text("merge-base", "--end-of-options", start, head.commit)) or head

    @cached_property
    def left_out_of_commit(self) -> set[str]:
        """Under pre-commit, the files that are on disk but not in git, and so will not be in the pull request."""
        if not (os.environ.get("PRE_COMMIT") and (clone := repository_at(self.manifest.folder))):
            return set()
        return set(map(WorkingTree(clone.root).real, clone.names("ls-files", "-z", "--others", "--exclude-standard")))

    def last_to_change(self, name: str) -> Snapshot | None:
        """The last commit that changed a file, such as the baseline."""
        log = ("--literal-pathspecs", "log", "-1", "--format=%H", "--", self.tree.real(name))
        return self._head and self._at(self._head.clone.text(*log))

    @cached_property
    def _head(self) -> Snapshot | None:
        if not ((clone := repository_at(self.manifest.folder)) and (commit := clone.commit("HEAD"))):
            return None
        return self._opened.setdefault(commit, Snapshot(self.enter_context(History(clone)), commit, self))

    def _at(self, commit: str | None) -> Snapshot | None:
        if not (commit and self._head):
            return None
        return self._opened.setdefault(commit, Snapshot(self._head.history, commit, self))


def _base_commit(checkout: Snapshot, base: BaseRef) -> str | None:
    history, head, pull_head = checkout.history, checkout.commit, base.pull_head
    parents = history.clone.parents(head)
    is_in_doubt = base.doubts_checkout and pull_head not in (head, *parents)
    if parents[1:] == [pull_head or _gitlab_head(base)]:
        commit = history.exactly(parents[0])
    elif pull_head and is_in_doubt and history.clone.text("merge-base", pull_head, head) != pull_head:
        message = f"the checkout lacks the pull request's commit {pull_head[:7]}, so it is the wrong code to score"
        raise bad_input("", 0, message, "run on the pull_request event, with the default checkout")
    else:
        commit = next(filter(None, (history.fork_point(ref, head) for ref in base.refs)), None)
    if commit is None and not base.optional:
        branches = history.clone.text("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        remedy = f"the branches here are {quote_all(branches)}; fetch any other first"
        if not branches or pull_head:
            remedy = "in a workflow, keep the checkout's credentials or set fetch-depth: 0"
        raise bad_input("", 0, f"cannot find where this branch left {quote(base.refs[0])}", remedy)
    return commit


def _gitlab_head(base: BaseRef) -> str | None:
    """The branch's own commit in a merged-results pipeline, whose diff base lacks what main has gained since."""
    is_diff_base = os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA") in base.refs
    return os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") if is_diff_base else None


def _find_project(files: CommitFiles, today: Manifest) -> _Project:
    name, clone = name_in_repository(today.path), files.history.clone
    if files.resolve(name) in files.entries:
        return _read_project(files, name, today)
    # Moving the manifest must not pass for a first adoption.
    elsewhere = set(clone.left_out())
    possible = (path for path in files.entries if path.endswith((".yaml", ".yml", ".json")) and path not in elsewhere)
    gone = [path for path in possible if not (clone.root / on_disk(path)).exists()]
    gone.sort(key=lambda path: "ragguard" not in path)
    moved = (_read_project(files, path, today) for path in gone[:_MOST_MOVED_CANDIDATES])
    return max(
        (it for it in moved if it.manifest.suites),
        key=lambda it: len(today.suites.keys() & it.manifest.suites),
        default=_Project(CommitTree(files, posixpath.dirname(name)), Manifest(today.path, {}), is_adopted=False),
    )


def _read_project(files: CommitFiles, name: str, today: Manifest) -> _Project:
    folder, file = posixpath.split(name)
    tree = CommitTree(files, folder)
    problems: list[Problem] = []
    try:
        manifest = read_manifest(tree.path(file), problems, name=file)
    except InputError:
        return _Project(tree, structs.replace(today, suites={}), is_valid=False)
    return _Project(tree, manifest, is_valid=not problems)


def touched_manifests(repository: Repository, files: Sequence[str], named: Sequence[str] = ()) -> list[Manifest]:
    """All paths are from the repository's root. `named` manifests are taken in place of those that would be found."""
    changed = {*files, *_never_passed(repository)}
    candidates = dict.fromkeys(named, True) or likely_manifests(repository)
    if not changed or not candidates:
        return []
    changed = _with_links(changed, repository)
    found = ((valid_part(repository.root / on_disk(name)), certain) for name, certain in sorted(candidates.items()))
    named_by = ((it, [as_text(it.path.name), *it.named_paths]) for it, certain in found if certain or it.suites)
    return [manifest for manifest, paths in named_by if _names_any(manifest, paths, repository.root, changed)]


def is_affected(suite: Suite, base: Snapshot) -> bool:
    """Whether the change since `base` may touch what the suite depends on. Where there is any doubt, it does."""
    today, then = base.today, base.manifest.suites.get(suite.name)
    # Its globs are among its settings, so a branch that narrows them is asked.
    if not then or _settings(then) != _settings(suite) or base.baseline.is_unreadable:
        return True
    manifest = structs.replace(today.manifest, suites={suite.name: suite})
    patterns = [*suite.depends_on, *(it.path or "" for it in suite.file_sources), *files_of(suite.cases, today.tree)]
    own = set(manifest.named_paths) - {manifest.baseline, manifest.answers}
    return (
        base.tree.folder != posixpath.dirname(name_in_repository(manifest.path))
        or base.has_changed([*patterns, *own])
        or not base.is_tracked(patterns)  # a misspelt glob, or a generated file, would never be seen to change
        or _accepted(today.baseline, suite) != _accepted(base.baseline, suite)
    )


def _settings(suite: Suite) -> Suite:
    """Without the lines at which they stand, which an edit to another suite moves."""
    sources = {role: tuple(structs.replace(it, line=0) for it in getattr(suite, role)) for role in ROLES}
    return structs.replace(suite, lines={}, **sources)


def _accepted(baseline: Baseline, suite: Suite) -> object:
    return baseline.suites.get(suite.name), {key: it for key, it in baseline.answers.items() if key[0] == suite.name}


def _never_passed(repository: Repository) -> Iterator[str]:
    """pre-commit gives a hook no deleted file, link or submodule."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    span = ("--end-of-options", f"{start}...{end}") if start and end else ("--cached",)
    fields = repository.names("diff", "--raw", "-z", "--no-renames", "--ignore-submodules=none", *span)
    for modes, name in zip(fields[::2], fields[1::2], strict=True):
        if not modes.split()[1].startswith(_PLAIN_FILE):
            yield name


def _with_links(changed: set[str], repository: Repository) -> set[str]:
    """`changed`, and every other name under which a link shows one of them."""
    entries = (entry.partition("\t") for entry in repository.names("ls-files", "-z", "--stage"))
    paths = {name: repository.root / on_disk(name) for details, _, name in entries if details.startswith(_LINK)}
    targets = {name: path.parent / path.readlink() for name, path in paths.items() if path.is_symlink()}
    links = {name: inside for name, target in targets.items() if (inside := _from_root(target, repository.root))}
    names = set(changed)
    while shown := {link: target for link, target in links.items() if any(_aliases(link, target, names))}:
        names |= {alias for link, target in shown.items() for alias in _aliases(link, target, names)}
        for link in shown:
            del links[link]  # each is followed once, so that links in a ring end
    return names


def _aliases(link: str, target: str, names: Collection[str]) -> Iterator[str]:
    for name in names:
        if is_within(target, name):
            yield link
        elif is_within(name, target):
            yield f"{link}/{posixpath.relpath(name, target)}"


def _from_root(path: Path | str, root: Path) -> str:
    """Empty for a path outside the repository. Links are kept as they are."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100
    return as_text(whole.relative_to(root).as_posix()) if whole.is_relative_to(root) else ""


def _names_any(manifest: Manifest, patterns: Sequence[str], root: Path, changed: Collection[str]) -> bool:
    """`patterns` are files, folders or globs from the manifest's folder, and `changed` are names from `root`."""
    paths = [manifest.folder / on_disk(pattern.replace("\\", "/")) for pattern in patterns]
    for pattern in {_from_root(form, root) for path in paths for form in (path, os.path.realpath(path))} - {""}:
        glob = Glob(pattern, hidden=True)
        for name in changed:
            # What is no file may be a link or a submodule, with matches below it.
            fits = glob.matches(name) or (glob.touches(name) and not (root / on_disk(name)).is_file())
            if fits or is_within(name, pattern) or is_within(pattern, name):
                return True
    return False
