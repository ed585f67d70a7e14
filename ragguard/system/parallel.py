"""Work done side by side: slow calls in threads, and pure work on several cores. Ctrl-C and SIGTERM end it at once."""

from __future__ import annotations

import marshal
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, takewhile
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, NoReturn, TypeVar

from ragguard.core.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    """`function` of each item, as each finishes.

    ThreadPoolExecutor would not do: Python waits for its threads at exit, so one hung request outlasts Ctrl-C.
    """
    todo = iter(items)
    finished: SimpleQueue[tuple[Result] | BaseException] = SimpleQueue()
    abandoned = threading.Event()

    def work() -> None:
        try:
            for item in todo:
                if abandoned.is_set():
                    return
                finished.put((function(item),))
        except BaseException as error:
            finished.put(error)

    try:
        for _ in range(min(threads, len(items))):
            threading.Thread(target=work, daemon=True).start()
        for _ in items:
            outcome = None
            while outcome is None:
                with suppress(Empty):  # on Windows, only a wait with a timeout notices Ctrl-C
                    outcome = finished.get(timeout=0.2)
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome[0]
    finally:
        abandoned.set()


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that clean-up runs."""

    def leave(number: int, _frame: object) -> NoReturn:
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


MOST_WORKERS = 4


def usable_workers() -> int:
    """How many processes to share work between. Forking is unsafe off Linux, or with other threads running."""
    with suppress(OSError):  # the kernel is asked, as `threading` does not know the threads of C libraries
        if sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1:
            return min(len(os.sched_getaffinity(0)), MOST_WORKERS)
    return 1


@contextmanager
def forked(work: Callable[[], Iterable[bytes]]) -> Iterator[Iterator[bytes]]:
    """Start `work` in a child process. The iterator waits for it to end, and gives its pieces, none of which is empty.

    They wait in a nameless file, so that neither process holds them all in memory.
    """
    import tempfile

    parent = os.getpid()
    with tempfile.TemporaryFile() as spool:
        if not (child := os.fork()):
            try:
                for piece in takewhile(lambda _: os.getppid() == parent, chain(work(), [b""])):  # unless it is orphaned
                    marshal.dump(piece, spool)
                    spool.flush()
            finally:
                os._exit(0)  # the parent's exit handlers and buffers are not ours to run
        try:
            yield _pieces(child, spool)
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _pieces(child: int, spool: IO[bytes]) -> Iterator[bytes]:
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)  # which leaves it to be reaped, so that its id stays its own
    spool.seek(0)
    try:
        yield from iter(lambda: marshal.load(spool), b"")
    except EOFError:
        message = "ragguard: a scoring process ended early; check the free memory and the space in TMPDIR"
        raise RunError(message) from None
