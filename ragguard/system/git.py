"""Runs git on a repository, for reading only: where a branch left another, and a commit's files as a `Tree`."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ragguard.core import limits
from ragguard.core.errors import InputError, RunError, bad_input
from ragguard.core.ids import digest
from ragguard.core.wording import quote
from ragguard.system.tree import Tree, lfs_pointer, on_disk, repository_root

if TYPE_CHECKING:
    from subprocess import CompletedProcess

TIMEOUT_SECONDS = 300

# A hook inherits these, and they would point git at the wrong place once we change folder.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_DEPTHS = (1, 50, 1000, 2**31 - 1)
_FETCHED = "refs/ragguard/base"
_FETCH_SETTINGS = r"^(http\.|url\.|credential\.|protocol\.|safe\.|core\.sshcommand$)"


class Repository(Struct, frozen=True):
    root: Path
    variables: Mapping[str, str] = {}

    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        return {**kept, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.variables}

    def run(self, *arguments: str, given: bytes = b"") -> CompletedProcess[bytes]:
        import subprocess

        command, env = ["git", *arguments], self.environment()
        try:
            return subprocess.run(
                command, cwd=self.root, env=env, input=given, capture_output=True, timeout=TIMEOUT_SECONDS
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(command, 1, b"", os.fsencode(str(error)))

    def output(self, *arguments: str) -> bytes | None:
        """What git printed, or None if it failed or is not installed."""
        finished = self.run(*arguments)
        return finished.stdout if finished.returncode == 0 else None

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.output(*arguments) or b"").strip()

    def names(self, *arguments: str) -> list[str]:
        """The output of a command that was given -z."""
        return _names(self.output(*arguments) or b"")

    def commit(self, name: str) -> str | None:
        """The hash of the commit that `name` stands for, if this repository has it."""
        return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") or None

    def parents(self, commit: str) -> list[str]:
        """Read from the commit itself, which names its parents even in a clone of depth 1."""
        header = self.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def git_path(self, name: str) -> Path:
        return self.root / self.text("rev-parse", "--git-path", name)

    def left_out(self) -> list[str]:
        """The files that a sparse checkout tracks, but keeps off the disk."""
        marked = (entry[2:] for entry in self.names("ls-files", "-z", "-t") if entry.startswith("S "))
        return [name for name in marked if not os.path.lexists(self.root / on_disk(name))]

    def filtered(self, names: Iterable[str]) -> set[str]:
        """Those of `names` that git stores through a filter, so that a commit does not hold them as they are."""
        printed = self.run("check-attr", "-z", "--stdin", "filter", given="\0".join(names).encode()).stdout
        fields = printed.decode("utf-8", "replace").split("\0")
        values = zip(fields[::3], fields[2::3], strict=False)
        return {name for name, value in values if value not in ("unspecified", "unset")}


def open_repository(folder: Path, remedy: str) -> Repository:
    """The repository that holds `folder`. Raises InputError, with git's own reason if it has one."""
    root = repository_root(folder)
    if root is None:
        raise bad_input("", 0, "this is not a git repository", remedy)
    # In a container job another user owns the workspace. Git objects to that only when it finds a repository itself.
    workspace = os.environ.get("GITHUB_WORKSPACE")
    trusted = workspace and root.is_relative_to(Path(workspace).resolve())
    repository = Repository(root, {"GIT_DIR": str(root / ".git")} if trusted else {})
    if (finished := repository.run("rev-parse", "--git-dir")).returncode:
        raise bad_input("", 0, f"git cannot open the repository: {quote(os.fsdecode(finished.stderr), 600)}", remedy)
    return repository


def repository_at(folder: Path) -> Repository | None:
    try:
        return open_repository(folder, "")
    except InputError:
        return None


class History(ExitStack):
    """The user's commits. What a shallow clone lacks is fetched beside it, and `repository` can read them all."""

    def __init__(self, clone: Repository) -> None:
        super().__init__()
        self.clone = self.repository = clone

    @cached_property
    def scratch(self) -> Path:
        """A folder that lasts until `close`."""
        import tempfile

        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ragguard-")))

    def changed_since(self, commit: str) -> set[str] | None:
        """The files in which the working tree differs from `commit`, untracked ones too. None if git cannot tell."""
        options = ("-z", "--no-renames", "--ignore-submodules=none")
        status = self.clone.output("status", "--porcelain", "--untracked-files=all", *options)
        head = self.clone.commit("HEAD") or ""
        diff = self.repository.output("diff-tree", "-r", "--name-only", *options, commit, head)
        return None if status is None or diff is None else {*_names(diff), *(entry[3:] for entry in _names(status))}

    def exactly(self, commit: str) -> str | None:
        """`commit`, fetched if the clone lacks it."""
        return self.clone.commit(commit) or self._fetch(commit, 1)

    def fork_point(self, ref: str, head: str) -> str | None:
        """The last commit that `head` shares with `ref`, or None if `ref` is unknown or unrelated."""
        if not ref.strip():  # an unset variable, which git fetch would take for the remote's HEAD
            return None
        local = self.clone.commit(ref) or self.clone.commit(f"origin/{ref}")
        if local and (shared := self.clone.text("merge-base", local, head)):
            return shared
        remote = ref.removeprefix("refs/remotes/").removeprefix("origin/")
        for depth in _DEPTHS:
            tip = (local and (self._fetch(local, depth) or local)) or self._fetch(remote, depth)
            if not tip:
                return None
            if tip == head or tip in self.clone.parents(head):
                return tip
            for boundary in _boundaries(self.clone) if depth > 1 else ():
                self._fetch(boundary, depth)
            if shared := self.repository.text("merge-base", tip, head):
                return shared
        return None

    def last_change(self, commit: str, path: str) -> str | None:
        """The last commit up to `commit` that changed `path`, if history reaches that far."""
        for depth in _DEPTHS:
            if depth > 1 and not self._fetch(commit, depth):
                return None
            found = self.repository.text("log", "-1", "--format=%H", commit, "--", f":(top,literal){path}")
            if found not in _boundaries(self.repository):
                return found or None
        return None

    def _fetch(self, name: str, depth: int) -> str | None:
        remotes = self.clone.text("remote").split()
        remote = "origin" if "origin" in remotes else next(iter(remotes), None)
        url = remote and self.clone.text("config", "--get", f"remote.{remote}.url")
        if not url or name.startswith(("-", "+")) or ":" in name:
            return None
        if self.repository is self.clone:
            self.repository = self._companion()
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", f"--depth={depth}")
        fetched = self.repository.output("fetch", *options, "--", url, f"+{name}:{_FETCHED}")
        return None if fetched is None else self.repository.commit(_FETCHED)

    def _companion(self) -> Repository:
        """An empty repository that borrows the clone's objects and its credentials."""
        folder = self.scratch / "fetched.git"
        hashes = self.clone.text("rev-parse", "--show-object-format") or "sha1"
        options = ("--quiet", "--bare", "--template=", f"--object-format={hashes}")
        Repository(self.scratch).output("init", *options, str(folder))
        (folder / "objects/info").mkdir(parents=True, exist_ok=True)
        (folder / "objects/info/alternates").write_bytes(bytes(self.clone.git_path("objects").resolve()) + b"\n")
        if self.clone.git_path("shallow").is_file():
            (folder / "shallow").write_bytes(self.clone.git_path("shallow").read_bytes())
        # Through the environment, so that a token is neither on a command line nor on disk.
        variables = {"GIT_DIR": str(folder)}
        count = int(self.clone.environment().get("GIT_CONFIG_COUNT") or 0)
        for setting in self.clone.names("config", "--local", "--includes", "-z", "--get-regexp", _FETCH_SETTINGS):
            key, _, value = setting.partition("\n")
            variables |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        return Repository(self.clone.root, {**variables, "GIT_CONFIG_COUNT": str(count)})


def _names(printed: bytes) -> list[str]:
    return [name for name in printed.decode("utf-8", "replace").split("\0") if name]


def _boundaries(repository: Repository) -> list[str]:
    """The commits at which a shallow clone's history is cut."""
    shallow = repository.git_path("shallow")
    return shallow.read_text().split() if shallow.is_file() else []


_LINK = "120000"
_MOST_LINKS = 20


class CommitFiles(ExitStack):
    """Every file of one commit and of its submodules. One that differs from the checkout is copied out when opened.

    No name or link can lead out of the commit, and no filter runs.
    """

    def __init__(self, history: History, commit: str) -> None:
        super().__init__()
        self.history, self.commit = history, commit
        self.entries: dict[str, tuple[str, str, Repository]] = {}  # path to mode, object and where that is
        self.folders: dict[str, set[str]] = {".": set()}  # each with its children's names
        self.from_lfs: set[str] = set()
        self._submodules: dict[str, str] = {}  # path to commit, until something looks inside
        self._readers: dict[Path, Any] = {}
        self.copy = cache(self._copy)
        self._add(history.repository, commit, "")

    def _add(self, repository: Repository, commit: str, prefix: str) -> None:
        for entry in repository.names("ls-tree", "-r", "-t", "-z", "--full-tree", commit):
            details, _, name = entry.partition("\t")
            mode, kind, stored = details.split()
            folder, child = posixpath.split(path := prefix + name)
            self.folders.setdefault(folder or ".", set()).add(child)
            if kind == "blob":
                self.entries[path] = (mode, stored, repository)
            elif kind == "commit":
                self._submodules[path] = stored

    def _open_submodule(self, path: str, commit: str) -> None:
        """Through the checkout's own copy, so that nothing is fetched from an address that the commit names."""
        folder = self.history.clone.root / on_disk(path)
        if (folder / ".git").exists() and (clone := repository_at(folder)):
            history = self.enter_context(History(clone))
            if history.exactly(commit):
                self.folders[path] = set()
                self._add(history.repository, commit, f"{path}/")

    def resolve(self, path: str) -> str:
        """`path` with links followed. One that leaves the commit ends as a path that is not in it."""
        for _ in range(_MOST_LINKS):
            path = posixpath.normpath(path)
            parts = path.split("/")
            for lead in ("/".join(parts[:length]) for length in range(1, len(parts) + 1)):
                if lead in self._submodules:
                    self._open_submodule(lead, self._submodules.pop(lead))
                if self.entries.get(lead, ("",))[0] == _LINK:
                    target = self.copy(lead).read_bytes().decode("utf-8", "replace")
                    path = posixpath.join(posixpath.dirname(lead), target) + path[len(lead) :]
                    break
            else:
                return path
        return ".."

    def _copy(self, path: str) -> Path:
        """A file with the content that `path` has in the commit."""
        _, blob, repository = self.entries[path]
        file = self.history.clone.root / on_disk(path)
        if not _is_blob(file, blob):
            suffix = posixpath.splitext(path)[1]
            file = self.history.scratch / (blob + suffix if suffix[1:].isalnum() and suffix.isascii() else blob)
            if not file.exists():
                self._extract(repository, blob, file)
        if (pointer := lfs_pointer(file)) and (content := self._lfs_content(path, *pointer)):
            self.from_lfs.add(path)
            return content
        return file

    def _lfs_content(self, path: str, sha256: str, size: int) -> Path | None:
        """From the clone's store, or else the checked-out file if that is unchanged."""
        clone = self.history.clone
        store = clone.root / clone.text("rev-parse", "--git-common-dir") / "lfs/objects"
        for file in (store / sha256[:2] / sha256[2:4] / sha256, clone.root / on_disk(path)):
            fits = file.is_file() and file.stat().st_size == size <= limits.FILE_BYTES
            if fits and digest(file.read_bytes(), 64) == sha256:
                return file
        return None

    def _extract(self, repository: Repository, blob: str, file: Path) -> None:
        if repository.root not in self._readers:
            import subprocess

            command, pipe = ["git", "cat-file", "--batch"], subprocess.PIPE
            where, env = repository.root, repository.environment()
            git = subprocess.Popen(command, cwd=where, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            self._readers[where] = git
            self.callback(git.communicate)
            self.callback(git.kill)  # which runs first
        reader = self._readers[repository.root]
        reader.stdin.write(f"{blob}\n".encode())
        reader.stdin.flush()
        header = reader.stdout.readline().split()
        if len(header) != 3:
            raise RunError(f"ragguard: git lacks a file of commit {self.commit[:7]}; fetch that commit in full")
        left = int(header[2])
        with file.open("wb") as copy:
            while left and (chunk := reader.stdout.read(min(left, limits.MIB))):
                left -= copy.write(chunk)
        reader.stdout.read(1)


def _is_blob(file: Path, blob: str) -> bool:
    """Whether a small file is, byte for byte, that object of git's."""
    import hashlib

    try:
        if not file.is_file() or file.stat().st_size > limits.MIB:
            return False
        content = file.read_bytes()
    except (OSError, ValueError):
        return False
    stored = b"blob %d\0%b" % (len(content), content)
    return hashlib.new("sha1" if len(blob) == 40 else "sha256", stored, usedforsecurity=False).hexdigest() == blob


class CommitTree(Tree):
    """`files` as a manifest in `folder` sees them."""

    def __init__(self, files: CommitFiles, folder: str) -> None:
        self.files = files
        self.folder = folder

    def real(self, name: str) -> str:
        return self.files.resolve(posixpath.join(self.folder, name))

    def is_file(self, name: str) -> bool:
        return self.real(name) in self.files.entries

    def is_folder(self, name: str) -> bool:
        return self.real(name) in self.files.folders

    def children(self, folder: str) -> list[str]:
        return list(self.files.folders.get(self.real(folder), ()))

    def path(self, name: str) -> Path:
        path = self.real(name)
        return self.files.copy(path) if path in self.files.entries else self.files.history.scratch / "absent"
