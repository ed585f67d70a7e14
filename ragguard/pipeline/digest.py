"""Fingerprints a run's inputs, so that a saved report can be matched with the files it came from."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from ragguard.core import limits
from ragguard.core.settings import Manifest, Suite
from ragguard.pipeline.inputs import files_of
from ragguard.system.tree import Tree, WorkingTree, as_text


def inputs_digest(manifest: Manifest, suites: Iterable[Suite]) -> str:
    tree = WorkingTree(manifest.folder)
    names = {name for suite in suites for name in files_of(suite.file_sources, tree)}
    return files_digest([as_text(manifest.path.name), *sorted(names)], tree)


def files_digest(names: Iterable[str], tree: Tree) -> str:
    """CRLF counts as LF, so that a Windows checkout agrees with any other."""
    whole = hashlib.sha256()
    for name in filter(tree.is_file, names):
        content = hashlib.sha256()
        with tree.path(name).open("rb") as file:
            while chunk := file.read(limits.MIB):
                whole_line_ends = chunk + file.read(1) if chunk.endswith(b"\r") else chunk
                content.update(whole_line_ends.replace(b"\r\n", b"\n"))
        whole.update(name.encode() + b"\0" + content.digest())
    return whole.hexdigest()[:32]
