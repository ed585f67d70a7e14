"""Matches a name against a glob without looking at the disk, by the rules of `WorkingTree.glob`."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches_glob(name: str, pattern: str) -> bool:
    return _matches(name.split("/"), pattern.split("/"))


def _matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    reached = {0}  # how many of `names` the patterns so far can have used up
    for pattern in patterns:
        if pattern == "**":
            for at in range(min(reached, default=len(names)), len(names)):
                if at in reached and not names[at].startswith("."):
                    reached.add(at + 1)
        else:
            reached = {at + 1 for at in reached if at < len(names) and _matches_part(names[at], pattern)}
    return len(names) in reached


def _matches_part(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))
