"""What `live` asks of each kind of live app."""

from __future__ import annotations

from typing import Protocol

from ragguard.core.rows import Case, Reply


class AppError(Exception):
    """The app is there, but gave no usable reply to this question. The message holds no secret."""


class OutageError(AppError):
    """A failure that a dead app would give too: a crash, a hang, a refused connection or key."""


class StartError(AppError):
    """The app cannot be started, so no other question would fare better."""


class App(Protocol):
    def ask(self, case: Case, *, probe: bool = False) -> Reply:
        """Put one question to the app, or raise AppError. Many threads call this at once.

        A `probe` tests whether the app is down, so it must not wait behind questions that hang.
        """

    def close(self) -> None:
        """Stop everything that the app started, even while questions are in flight. May be called twice."""
