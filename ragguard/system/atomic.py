"""Writes files whole or not at all."""

from __future__ import annotations

import glob
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragguard.core.errors import RunError

LOCK_WAIT_SECONDS = 600


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace `path` in one step. A crash or a full disk leaves the old file as it was."""
    chunks = [content] if isinstance(content, bytes) else content
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, cannot be replaced
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(path.resolve(), chunks)
    except OSError as error:
        raise RunError(
            f"{path}: cannot be written ({error.strerror}), so it is unchanged; check its folder and the free space"
        ) from error


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other ragguard processes from rewriting `path` between our read and our write."""
    import hashlib
    import tempfile

    from filelock import FileLock, Timeout

    # The lock lives outside the project, which then has no stray file to ignore.
    owner = os.getuid() if hasattr(os, "getuid") else ""
    name = hashlib.sha256(os.fsencode(f"{owner}{path.resolve()}")).hexdigest()[:24]
    try:
        lock = FileLock(Path(tempfile.gettempdir(), f"ragguard-{name}.lock"))
        lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout as error:
        raise RunError(f"{path}: another ragguard run is still writing it; try again when that one ends") from error
    except OSError as error:
        raise RunError(f"{path}: cannot be locked ({error.strerror}); set TMPDIR to a writable folder") from error
    try:
        _remove_abandoned_drafts(path.resolve())
        yield
    finally:
        lock.release()


def _remove_abandoned_drafts(path: Path) -> None:
    """A run that was killed leaves its draft. Under the lock, no draft can belong to a live one."""
    with suppress(OSError):
        for draft in path.parent.glob(f".{glob.escape(path.name)}.????????.tmp"):
            draft.unlink()
