"""The files of a git commit, seen as a `Tree`. No name or link can lead out of the commit, and no filter runs."""

from __future__ import annotations

import posixpath
import re
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ragguard.core import limits
from ragguard.core.errors import RunError
from ragguard.system.git import Repository
from ragguard.system.globs import matches_glob

_LINK = "120000"
_MOST_LINKS = 20
_WILDCARD = re.compile(r"[*?\[]")


class CommitFiles:
    """Every file of one commit. Each is copied into `scratch` when it is first opened."""

    def __init__(self, repository: Repository, commit: str, scratch: Path) -> None:
        self.repository = repository
        self.commit = commit
        self.scratch = scratch
        self._reader: subprocess.Popen[bytes] | None = None
        self.entries: dict[str, tuple[str, str]] = {}  # path to mode and blob
        for entry in repository.names("ls-tree", "-r", "-z", "--full-tree", commit):
            details, _, path = entry.partition("\t")
            mode, kind, blob = details.split()
            if kind == "blob":
                self.entries[path] = (mode, blob)

    @cached_property
    def folders(self) -> set[str]:
        return {".", *(path[:at] for path in self.entries for at, char in enumerate(path) if char == "/")}

    def resolve(self, path: str) -> str:
        """`path` with links followed. One that leaves the commit ends as a path that is not in it."""
        for _ in range(_MOST_LINKS):
            path = posixpath.normpath(path)
            parts = path.split("/")
            leads = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
            link = next((lead for lead in leads if self.entries.get(lead, ("",))[0] == _LINK), None)
            if link is None:
                return path
            target = self.copy(link).read_bytes().decode("utf-8", "replace")
            path = posixpath.join(posixpath.dirname(link), target) + path[len(link) :]
        return ".."

    def copy(self, path: str) -> Path:
        blob = self.entries[path][1]
        suffix = posixpath.splitext(path)[1]
        file = self.scratch / (blob + suffix if suffix[1:].isalnum() and suffix.isascii() else blob)
        if not file.exists():
            self._extract(blob, file)
        return file

    def _extract(self, blob: str, file: Path) -> None:
        if self._reader is None:
            command, pipe = ["git", "cat-file", "--batch"], subprocess.PIPE
            where, variables = self.repository.root, self.repository.environment()
            self._reader = subprocess.Popen(
                command, cwd=where, env=variables, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{blob}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            raise RunError(f"ragguard: git lacks a file of commit {self.commit[:7]}; fetch that commit in full")
        left = int(header[2])
        with file.open("wb") as copy:
            while left and (chunk := self._reader.stdout.read(min(left, limits.MIB))):
                left -= copy.write(chunk)
        self._reader.stdout.read(1)

    def close(self) -> None:
        if self._reader:
            self._reader.kill()
            with suppress(OSError, ValueError):
                self._reader.communicate()


class CommitTree:
    """`files` as a manifest in `folder` sees them."""

    def __init__(self, files: CommitFiles, folder: str) -> None:
        self.files = files
        self.folder = folder

    def _resolve(self, name: str) -> str:
        return self.files.resolve(posixpath.join(self.folder, name))

    def is_file(self, name: str) -> bool:
        return self._resolve(name) in self.files.entries

    def is_folder(self, name: str) -> bool:
        return self._resolve(name) in self.files.folders

    def glob(self, pattern: str) -> list[str]:
        parts = posixpath.normpath(pattern).split("/")
        fixed = next((at for at, part in enumerate(parts) if _WILDCARD.search(part)), len(parts) - 1)
        start, rest = "/".join(parts[:fixed]), "/".join(parts[fixed:])
        folder = self._resolve(start or ".")
        prefix = "" if folder == "." else f"{folder}/"
        inside = (path[len(prefix) :] for path in self.files.entries if path.startswith(prefix))
        names = (posixpath.join(start, name) for name in inside if matches_glob(name, rest))
        return [] if pattern.startswith("/") else sorted(filter(self.is_file, names))

    def path(self, name: str) -> Path:
        path = self._resolve(name)
        return self.files.copy(path) if path in self.files.entries else self.files.scratch / "absent"
