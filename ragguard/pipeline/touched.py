"""Finds the manifests that a commit touches: through themselves, their baseline, or any file they name."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ragguard.core.errors import InputError
from ragguard.core.settings import Manifest
from ragguard.system.git import Repository
from ragguard.system.globs import matches_glob
from ragguard.system.tree import as_text, on_disk

_YAML = ("*.yaml", "*.yml", ":(exclude,glob)**/.github/workflows/**")
_SUITES_KEY = r"""(^|[{, ])["']?suites["']?: *($|[{#&]|[^ -~])"""


def touched_manifests(repository: Repository, files: Sequence[str], named: Sequence[str] = ()) -> list[str]:
    """All paths are from the repository's root. `named` manifests stand in for those that would be found."""
    changed = {*(as_text(Path(file).as_posix()) for file in files), *_deleted(repository)}
    candidates = {posixpath.normpath(name): True for name in named} or _candidates(repository)
    if not changed or not candidates:
        return []
    from ragguard.manifest.loader import read_manifest

    touched = []
    for name, certain in sorted(candidates.items()):
        try:
            manifest = read_manifest(repository.root / on_disk(name), [])
        except InputError:
            manifest = Manifest(repository.root / on_disk(name), {})
        if (certain or manifest.suites) and (name in changed or _names_any(manifest, repository.root, changed)):
            touched.append(name)
    return touched


def _deleted(repository: Repository) -> list[str]:
    """pre-commit never passes a deleted file to a hook."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    span = ("--end-of-options", f"{start}...{end}") if start and end else ("--cached",)
    return repository.names("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--diff-filter=D", *span)


def _candidates(repository: Repository) -> dict[str, bool]:
    """Each YAML file that may be a manifest, and whether its name alone says that it is one."""
    with_suites = repository.names("grep", "-l", "-z", "-E", _SUITES_KEY, "--", *_YAML)
    found = {name: "ragguard" in posixpath.basename(name) for name in with_suites}
    usual = (":(glob)**/ragguard.yaml", ":(glob)**/ragguard.yml", _YAML[-1])
    found |= dict.fromkeys(repository.names("ls-files", "-z", "--", *usual), True)
    return {name: certain for name, certain in found.items() if (repository.root / on_disk(name)).is_file()}


def _names_any(manifest: Manifest, root: Path, changed: Collection[str]) -> bool:
    for written in _paths(manifest):
        path = manifest.folder / on_disk(written)
        for form in {os.path.abspath(path), os.path.realpath(path)}:  # noqa: PTH100 - the first keeps links as they are
            if not Path(form).is_relative_to(root):
                continue
            pattern = as_text(Path(form).relative_to(root).as_posix())
            inside = "" if pattern == "." else f"{pattern}/"
            if any(name == pattern or name.startswith(inside) for name in changed):
                return True
            if any(char in written for char in "*?[") and any(matches_glob(name, pattern) for name in changed):
                return True
    return False


def _paths(manifest: Manifest) -> Iterator[str]:
    yield manifest.baseline
    for suite in manifest.suites.values():
        yield from (source.path for source in suite.file_sources if source.path)
        if suite.faithfulness and suite.faithfulness.judge == "llm":
            yield suite.faithfulness.cache
