"""The files that a manifest can name. `system.commit_tree` offers the same view of a git commit."""

from __future__ import annotations

import glob
import os
from pathlib import Path
from typing import Protocol


class Tree(Protocol):
    """Names are relative to the manifest, with forward slashes."""

    def is_file(self, name: str) -> bool: ...

    def is_folder(self, name: str) -> bool: ...

    def glob(self, pattern: str) -> list[str]:
        """The files that match, sorted. `**` crosses folders; hidden names match only when spelt out."""

    def path(self, name: str) -> Path:
        """Where the file's bytes can be opened."""


class WorkingTree:
    """The files on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_file(self, name: str) -> bool:
        # Unlike Path.is_file, this answers for names that the system refuses, such as overlong ones.
        return os.path.isfile(self.path(name))  # noqa: PTH113

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(self.path(name))  # noqa: PTH112

    def glob(self, pattern: str) -> list[str]:
        found = glob.glob(on_disk(pattern), root_dir=self.folder, recursive=True)  # noqa: PTH207
        names = {as_text(Path(name).as_posix()) for name in found}
        return sorted(filter(self.is_file, names))

    def path(self, name: str) -> Path:
        return self.folder / on_disk(name)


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
