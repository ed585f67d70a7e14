"""The `command` and `python` targets: one long-lived process, started again whenever it crashes or hangs."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ragguard.core.rows import Case, Reply
from ragguard.core.settings import Suite
from ragguard.system.secrets import Secrets
from ragguard.targets.app import AppError, StartError
from ragguard.targets.conversation import Conversation, CutShortError, EarlyExitError
from ragguard.targets.launching import app_environment, candidate_commands
from ragguard.targets.replies import read_reply


class ProcessApp:
    def __init__(self, suite: Suite, folder: Path) -> None:
        self._folder = folder
        self._timeout = suite.target.timeout
        self._environment = app_environment()
        self._command, *self._fallbacks = candidate_commands(suite, folder, self._environment)
        self._secrets = Secrets()
        self._secrets.remember_credentials(self._environment)
        self._turns = _Turns()
        self._lock = threading.Lock()
        self._conversation: Conversation | None = None
        self._first_failure: StartError | None = None
        self._given_up: StartError | None = None

    def ask(self, case: Case, *, probe: bool = False) -> Reply:
        alone = probe
        while True:
            try:
                with self._turns.take(alone=alone, urgent=probe):
                    return self._ask_once(case)
            except CutShortError as cut:
                # Asked again with nothing else in flight, a question shows whether the crash was its own.
                alone = alone or cut.suspect

    def close(self) -> None:
        self._given_up = self._given_up or StartError("the run has ended")
        with self._lock:
            if self._conversation:
                self._conversation.close()
                self._conversation = None

    def _ask_once(self, case: Case) -> Reply:
        conversation = self._current()
        try:
            value, seconds = conversation.ask(case)
        except StartError:
            raise CutShortError(suspect=False) from None  # `_current` tries the next command, or gives up
        del value["id"]
        try:
            return read_reply(value, seconds, self._secrets)
        except AppError as error:
            raise AppError(f"{error}{conversation.last_words()}") from None

    def _current(self) -> Conversation:
        """The running process, or a new one in place of one that is over."""
        with self._lock:
            if self._conversation and self._conversation.over:
                ended, self._conversation = self._conversation, None
                ended.close()
                if ended.start_failure:
                    self._fall_back(ended.start_failure)
                else:
                    self._fallbacks.clear()
            while self._given_up is None:
                try:
                    self._conversation = self._conversation or Conversation(
                        self._command, self._folder, self._environment, self._timeout, self._secrets
                    )
                    return self._conversation
                except StartError as failure:
                    self._fall_back(failure)
            raise StartError(str(self._given_up))

    def _fall_back(self, failure: StartError) -> None:
        self._first_failure = self._first_failure or failure
        if self._fallbacks and isinstance(failure, EarlyExitError):
            self._command = self._fallbacks.pop(0)
        else:
            self._given_up = self._first_failure


class _Turns:
    """Lets many questions be in flight together, or one by itself."""

    def __init__(self) -> None:
        self._queue = threading.Lock()  # all but the urgent pass this before the door
        self._door = threading.Lock()
        self._left = threading.Condition()
        self._inside = 0

    @contextmanager
    def take(self, *, alone: bool, urgent: bool) -> Iterator[None]:
        queue = nullcontext() if urgent else self._queue
        if alone:
            with queue, self._door:
                with self._left:
                    self._left.wait_for(lambda: not self._inside)
                yield
            return
        with queue, self._door, self._left:
            self._inside += 1
        try:
            yield
        finally:
            with self._left:
                self._inside -= 1
                self._left.notify()
