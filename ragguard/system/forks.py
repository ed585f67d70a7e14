"""Shares pure work between processor cores, where forking makes that cheap and safe."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NoReturn

from ragguard.core.errors import RunError

MOST_WORKERS = 4


def usable_workers() -> int:
    """How many processes to share work between. Forking is unsafe off Linux, or with other threads running."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return min(len(os.sched_getaffinity(0)), MOST_WORKERS)


@contextmanager
def forked(work: Callable[[], bytes]) -> Iterator[Callable[[], bytes]]:
    """Start `work` in a child process, and yield a function that waits for its result."""
    read_end, write_end = os.pipe()
    child = os.fork()
    if not child:
        os.close(read_end)
        _serve(work, write_end)
    os.close(write_end)
    try:
        with os.fdopen(read_end, "rb") as pipe:
            yield lambda: _collect(pipe)
    finally:
        with suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _serve(work: Callable[[], bytes], write_end: int) -> NoReturn:
    try:
        result = work()
        with os.fdopen(write_end, "wb") as pipe:
            pipe.write(len(result).to_bytes(8, "big"))
            pipe.write(result)
    finally:
        os._exit(0)  # the parent's exit handlers and buffers are not ours to run


def _collect(pipe: BinaryIO) -> bytes:
    size = int.from_bytes(pipe.read(8), "big")
    result = pipe.read(size)
    if not size or len(result) < size:
        raise RunError("ragguard: a scoring process ended early; check the free memory, or split the run with --shard")
    return result
