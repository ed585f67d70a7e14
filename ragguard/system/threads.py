"""Slow calls made side by side, in a way that Ctrl-C and SIGTERM end at once."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import NoReturn, TypeVar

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
            outcome = _next(finished)
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome[0]
    finally:
        abandoned.set()


def _next(queue: SimpleQueue[Item]) -> Item:
    while True:
        with suppress(Empty):  # on Windows, only a wait with a timeout notices Ctrl-C
            return queue.get(timeout=0.2)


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
