"""Runs git on a repository, for reading only."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from ragguard.system.tree import repository_root

TIMEOUT_SECONDS = 300

# A hook inherits these, and they would point git at the wrong place once we change folder.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Repository(Struct, frozen=True):
    root: Path
    variables: Mapping[str, str] = {}

    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        return {**kept, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.variables}

    def output(self, *arguments: str) -> bytes | None:
        """What git printed, or None if it failed or is not installed."""
        try:
            finished = subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return None
        return finished.stdout if finished.returncode == 0 else None

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.output(*arguments) or b"").strip()

    def names(self, *arguments: str) -> list[str]:
        """The output of a command that was given -z."""
        return [name for name in (self.output(*arguments) or b"").decode("utf-8", "replace").split("\0") if name]

    def commit(self, name: str) -> str | None:
        """The hash of the commit that `name` stands for, if this repository has it."""
        return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") or None

    def parents(self, commit: str) -> list[str]:
        """Read from the commit itself, which names its parents even in a clone of depth 1."""
        header = self.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def git_path(self, name: str) -> Path:
        return self.root / self.text("rev-parse", "--git-path", name)


def repository_at(folder: Path) -> Repository | None:
    root = repository_root(folder)
    return Repository(root) if root and Repository(root).output("rev-parse", "--git-dir") else None
