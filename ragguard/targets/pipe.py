"""The line protocol with a user's program: questions in, replies out, matched by id, and a new process at need."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ragguard.core import limits
from ragguard.targets.child import Child, output_ending, start_seconds
from ragguard.targets.live import AppError, OutageError, StartError

Read = TypeVar("Read")

_REPLY_KEYS = {"answer", "retrieved", "error"}
_LOG_KEYS = {"level", "levelname", "severity", "msg", "message", "event", "time", "timestamp", "question"}


class Program:
    """Runs the first of `commands` that starts, and again after a crash or a hang. `who` names it, as in "the app"."""

    def __init__(self, commands: Sequence[list[str]], folder: Path, timeout: float, who: str) -> None:
        self._open = partial(_Pipe, folder=folder, timeout=timeout, who=who)
        self._commands = list(commands)  # the one in use, and then those to fall back on
        self._pipe: _Pipe | None = None
        self._first_failure = self._given_up = ""
        self._lock = threading.Lock()  # over the process in use
        self._queue, self._door, self._left = threading.Lock(), threading.Lock(), threading.Condition()  # see `_turn`
        self._in_flight = 0

    def request(self, request: dict[str, Any], read: Callable[[Any, float], Read], *, probe: bool = False) -> Read:
        """`read` is given the reply and its seconds. An AppError of its own gains the program's last words."""
        alone = probe
        while True:
            with self._turn(alone=alone, urgent=probe):
                pipe = self._current()
                question = pipe.ask(request)
                if question.reply is not None:
                    try:
                        return read(question.reply, max(0.0, question.received - question.sent))
                    except AppError as error:
                        raise AppError(f"{error}{pipe.last_words()}") from None
            # Asked again with nothing else in flight, a question shows whether the crash was its own.
            alone = alone or question.is_suspect

    def close(self, why: str = "the run has ended") -> None:
        self._given_up = self._given_up or why
        with self._lock:
            if self._pipe:
                self._pipe.close()
                self._pipe = None

    @contextmanager
    def _turn(self, *, alone: bool, urgent: bool) -> Iterator[None]:
        """Lets many questions be in flight together, or one by itself. All but the urgent queue before the door."""
        with ExitStack() as held:
            for lock in [self._door] if urgent else [self._queue, self._door]:
                held.enter_context(lock)
            with self._left:
                self._left.wait_for(lambda: not (alone and self._in_flight))
                self._in_flight += 1
            if not alone:  # else the door stays shut behind it
                held.close()
            try:
                yield
            finally:
                with self._left:
                    self._in_flight -= 1
                    self._left.notify()

    def _current(self) -> _Pipe:
        """The running process, or a new one in place of one that is over."""
        with self._lock:
            if self._pipe and self._pipe.over:
                ended, self._pipe = self._pipe, None
                ended.close()
                if not ended.exited_early:  # only that suggests the wrong interpreter
                    del self._commands[1:]
                if ended.start_failure:
                    self._fall_back(ended.start_failure)
            while not self._given_up:
                try:
                    self._pipe = self._pipe or self._open(self._commands[0])
                    return self._pipe
                except StartError as error:
                    self._fall_back(str(error))
            raise StartError(self._given_up)

    def _fall_back(self, failure: str) -> None:
        self._first_failure = self._first_failure or failure
        del self._commands[0]
        if not self._commands:
            self._given_up = self._first_failure


@dataclass
class _Question:
    sent: float
    clock: float | None = None  # since when the app has certainly been free to work on it
    reply: dict[str, Any] | None = None
    received: float = 0
    is_suspect: bool = False  # of having ended the process
    failure: str = ""  # how it did, if no other question can have


class _Pipe:
    """One process, from its start until it is `over`."""

    def __init__(self, command: Sequence[str], folder: Path, timeout: float, who: str) -> None:
        self._timeout, self._who = timeout, who
        self._changed, self._starting = threading.Condition(), threading.Lock()
        self._started = self._has_answered = self.over = self.exited_early = False
        self.start_failure = ""
        self._waiting: dict[str, _Question] = {}  # oldest first
        self._stray_line = b""
        with self._changed:  # the callbacks wait here until there is a child to refer to
            self._child = Child(command, folder, self._on_line, self._on_exit)

    def ask(self, request: dict[str, Any]) -> _Question:
        """It has no reply if the process ended first. Where that was its own doing, this raises OutageError."""
        with self._starting, self._changed:
            question = _Question(time.monotonic())
            if not self.over:
                self._send(request, question)
        with self._changed:
            while question.reply is None and not self.over:
                left = self._timeout if question.clock is None else question.clock + self._timeout - time.monotonic()
                if left > 0:
                    self._changed.wait(left)
                else:
                    self._end(f"gave no reply within {self._timeout:g} s", [question])
        if question.failure:
            raise OutageError(question.failure)
        return question

    def close(self) -> None:
        self._child.stop(politely=not self._waiting and not self.over)

    def last_words(self) -> str:
        """What the app printed of late, to end an error message with."""
        stderr = self._child.last_words("its stderr ends")
        return stderr + output_ending("its last line that is no reply", self._stray_line)

    def _send(self, request: dict[str, Any], question: _Question) -> None:
        if not self._waiting:
            question.clock = question.sent
            if self._started:  # what it printed until now was about other questions
                self._child.stderr = self._stray_line = b""
        self._waiting[request["id"]] = question
        self._child.send(json.dumps(request).encode() + b"\n")
        if self._started:
            return
        # Start-up lasts until the app reads its first question, and counts toward no timeout or latency.
        allowed = start_seconds(self._timeout)
        while self._child.has_unread_input and not self.over:
            if time.monotonic() - question.sent > allowed:
                self._end(f"had read no question after {allowed:g} s", at_start=True)
            self._changed.wait(0.005)
        question.sent = question.clock = time.monotonic()
        self._started = True

    def _on_line(self, line: bytes) -> None:
        oversized = len(line) > limits.REPLY_BYTES
        reply = None if oversized else _as_reply(line)
        with self._changed:
            if reply is not None and str(reply["id"]) in self._waiting:
                self._deliver(str(reply.pop("id")), reply)
            elif oversized and line.startswith(b"{") and not self.over:
                limit = limits.size_name(limits.REPLY_BYTES)
                self._end(f"gave a reply past the limit of {limit}", self._waiting.values())
            elif line.strip():
                self._stray_line = line[-64 * limits.KIB :]

    def _deliver(self, case_id: str, reply: dict[str, Any]) -> None:
        # An app may work through its questions one by one. So a question's clock starts only when it is the
        # oldest left, or when a later one is answered first.
        now = time.monotonic()
        overtaken = list(self._waiting).index(case_id)
        answered = self._waiting.pop(case_id)
        answered.reply, answered.received = reply, now
        for question in list(self._waiting.values())[: max(1, overtaken)]:
            question.clock = question.clock or now
        self._has_answered = True
        self._changed.notify_all()

    def _on_exit(self) -> None:
        with self._changed:
            how, unread = self._child.how_it_ended, self._child.has_unread_input
            if self.over:
                return
            self.exited_early = not self._has_answered and (not self._waiting or (unread and not self._started))
            if self.exited_early:
                self._end(f"{how} before it read a question", at_start=True)
            else:
                # It cannot have died of the only open question if it never read that.
                innocent = unread and len(self._waiting) == 1
                self._end(f"{how} before it replied", () if innocent else self._waiting.values())

    def _end(self, what: str, suspects: Iterable[_Question] = (), *, at_start: bool = False) -> None:
        """Give up on this process. A question takes the blame only if no other was in flight."""
        message = f"{self._who} {what}{self.last_words()}"
        for question in suspects:
            question.is_suspect = True
            if len(self._waiting) == 1:
                question.failure = message
        self.start_failure = message if at_start else ""
        self.over = True
        self._waiting.clear()
        self._changed.notify_all()


def _as_reply(line: bytes) -> dict[str, Any] | None:
    """The reply on this line; None for anything else that an app may print, a JSON log record included."""
    try:
        value = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict) or "id" not in value or "level" in value:
        return None
    if value.keys() & _LOG_KEYS and not value.keys() & _REPLY_KEYS:
        return None
    try:
        line.decode()
    except UnicodeDecodeError:
        return {"id": value["id"], "error": "its reply is not UTF-8"}
    return value
