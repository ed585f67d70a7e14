"""The files that a manifest can name, and those among them that hold no rows: LFS pointers and ragguard's own.

`system.git` offers the same view of a git commit.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Protocol


class Glob:
    """Matches a path one part at a time. A state is the set of places in the pattern that can come next.

    `**` crosses folders. A name that begins with a dot matches only when spelt out, unless `hidden` is set.
    """

    def __init__(self, pattern: str, *, hidden: bool = False) -> None:
        self.parts, self.hidden = pattern.split("/"), hidden
        self.start = self._closed([0])

    def step(self, state: frozenset[int], name: str) -> frozenset[int]:
        fitting = (at for at in state if at < len(self.parts) and self._fits(name, self.parts[at]))
        return self._closed(at if self.parts[at] == "**" else at + 1 for at in fitting)

    def is_match(self, state: frozenset[int]) -> bool:
        return len(self.parts) in state

    def goes_on(self, state: frozenset[int]) -> bool:
        return any(at < len(self.parts) for at in state)

    def touches(self, path: str) -> bool:
        """Whether `path` matches, or could as a folder hold a match."""
        return bool(self._after(path))

    def matches(self, path: str) -> bool:
        return self.is_match(self._after(path))

    def _fits(self, name: str, part: str) -> bool:
        return fnmatchcase(name, part) and (self.hidden or part.startswith(".") or not name.startswith("."))

    def _after(self, path: str) -> frozenset[int]:
        state = self.start
        for name in path.split("/"):
            state = self.step(state, name)
        return state

    def _closed(self, places: Iterable[int]) -> frozenset[int]:
        found = set(places)
        for at, part in enumerate(self.parts):
            if part == "**" and at in found:
                found.add(at + 1)
        return frozenset(found)


def is_pattern(path: str) -> bool:
    return any(mark in path for mark in "*?[")


class Tree(Protocol):
    """Names are relative to the manifest, with forward slashes."""

    def is_file(self, name: str) -> bool: ...

    def is_folder(self, name: str) -> bool: ...

    def path(self, name: str) -> Path:
        """Where the file's bytes can be opened."""

    def children(self, folder: str) -> list[str]: ...

    def real(self, name: str) -> str:
        """The name with every link followed."""

    def glob(self, pattern: str) -> list[str]:
        """The files that match, sorted."""
        return sorted(filter(self.is_file, self.reach(pattern)))

    def reach(self, pattern: str) -> list[str]:
        """The names that match, and those that might hold a match but cannot be opened, such as a broken link."""
        parts = posixpath.normpath(pattern).split("/")
        fixed = next((at for at, part in enumerate(parts) if is_pattern(part)), len(parts) - 1)
        start, glob = "/".join(parts[:fixed]) or "/" * bool(fixed), Glob("/".join(parts[fixed:]))
        found, followed = [], set()
        folders: list[tuple[str, frozenset[int], tuple[str, ...]]] = [(start, glob.start, (self.real(start),))]
        for folder, before, trail in folders:
            for child in sorted(self.children(folder)):
                name, state = posixpath.join(folder, child), glob.step(before, child)
                if state and not self.is_folder(name):
                    found += [name] if glob.is_match(state) or not self.is_file(name) else []
                elif glob.goes_on(state):
                    own, real = posixpath.normpath(posixpath.join(trail[-1], child)), self.real(name)
                    # A link is followed once, and never back up, so that links in a ring end.
                    if own == real or not (own in followed or any(is_within(seen, real) for seen in trail)):
                        followed.add(own)
                        folders.append((name, state, (*trail, real)))
        return found


class WorkingTree(Tree):
    """The files on disk. Unlike pathlib, os.path answers for names that the system refuses, such as overlong ones."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_file(self, name: str) -> bool:
        return os.path.isfile(self.path(name))  # noqa: PTH113

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(self.path(name))  # noqa: PTH112

    def path(self, name: str) -> Path:
        return self.folder / on_disk(name)

    def children(self, folder: str) -> list[str]:
        try:
            return [as_text(child.name) for child in self.path(folder).iterdir()]
        except (OSError, ValueError):
            return []

    def real(self, name: str) -> str:
        return as_text(Path(os.path.realpath(self.path(name.replace("\0", "")))).as_posix())


def is_within(name: str, folder: str) -> bool:
    """Whether `name` is `folder`, or lies below it."""
    return folder in (".", name) or name.startswith(folder.rstrip("/") + "/")


def on_disk(name: str) -> str:
    """A name from a manifest as the system spells it, so that `café.csv` opens in any locale."""
    return os.fsdecode(name.encode("utf-8", "surrogateescape"))


def as_text(name: str) -> str:
    """The reverse of `on_disk`, for names that come from the system or the command line."""
    try:
        return os.fsencode(name).decode("utf-8")
    except UnicodeError:
        return name.encode("utf-8", "replace").decode()


def repository_root(folder: Path) -> Path | None:
    """The top of the git checkout that holds `folder`. Found without git, which is slow to start."""
    folder = folder.resolve()
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def name_in_repository(file: Path) -> str:
    """The file's path from the top of its checkout, or its bare name if it is in none."""
    root = repository_root(file.parent)
    return as_text((file.parent.resolve().relative_to(root) / file.name).as_posix() if root else file.name)


_LARGEST_POINTER = 1024
_POINTER = rb"version https://git-lfs\S+\s+(?:ext-.*\s+)*oid sha256:([0-9a-f]{64})\s+size (\d+)\s*"


def lfs_pointer(file: Path) -> tuple[str, int] | None:
    """The digest and size of the content that `file` points to, if it is a Git LFS pointer."""
    try:
        match = re.fullmatch(_POINTER, file.read_bytes()) if 0 < file.stat().st_size < _LARGEST_POINTER else None
    except OSError:
        return None
    return (match[1].decode(), int(match[2])) if match else None


Kind = Literal["report", "manifest", "record"]

_HEAD_BYTES = 4096
_BEGINNINGS: dict[Kind, str] = {
    "report": (
        r"(?:<!-- ragguard:\w+ -->\s+)?#{2,4} \S+ ragguard"
        r"(?: passed(?: in part)?:| was skipped:| failed:| could not finish:|: no verdict)"
        r"|SKIPPED “|(?:PASS|PASS IN PART|FAIL|ERROR) (?:no regressions|nothing was checked|[\d,]+ (?:regression"
        r"|new failure|unrecorded fix|floor|figure|accepted regression|suite|pages? (?:lost|garbled)"
        r"|cases? (?:could|worse)))"
        r'|\{\s*"version": ?\d+,\s*"verdict":'
        r'|<\?xml [^>]+>\s*<testsuites name="ragguard[":]'
        r"|<!doctype html>\s.{0,600}; require-trusted-types-for &#x27;script&#x27;"
    ),
    "manifest": r"""(?=.*\bversion["']?: *1\b).*?\bsuites["']?:.*\b(?:cases|traces)["']?:""",
    # A baseline, saved verdicts or answers, or the copy of the schema.
    "record": r'\{(?:"format":\d+,"scoring":|"ragguard":"|\s*"\$schema":[^,]+,\s*"title": "ragguard manifest")',
}
_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


def own_kind(file: Path) -> Kind | None:
    """What `file` is, if it is one of ours. That goes by how it begins, whatever it is named."""
    try:
        if not file.is_file():  # opening a pipe would wait for its writer
            return None
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
    except (OSError, ValueError):
        return None
    text = head.decode("utf-16" if head.startswith(b"\xff\xfe") else "utf-8-sig", "replace")
    kinds = (kind for kind in _BEGINNINGS if kind != "manifest" or file.suffix.lower() in _MANIFEST_SUFFIXES)
    return next((kind for kind in kinds if re.match(_BEGINNINGS[kind], text, re.DOTALL)), None)
