"""A target's `serve`: starts the app's server, waits until its port answers, and always stops it."""

from __future__ import annotations

import shlex
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ragguard.core.errors import bad_input
from ragguard.core.wording import quote
from ragguard.system.secrets import expand
from ragguard.targets import TargetContext
from ragguard.targets.child import Child, program_command, start_seconds
from ragguard.targets.live import StartError

_STOP_SECONDS = 5  # for a wrapper such as `docker compose up` to stop what it started
_LOOK_SECONDS = 0.05

Address = tuple[str, int]

_servers: dict[tuple[Address, tuple[str, ...]], Server] = {}


@contextmanager
def served(serve: str | Sequence[str], url: str, context: TargetContext, timeout: float) -> Iterator[Server]:
    """The server, which starts when it is first needed. Suites that name the same one share it."""
    command, parts = _command(serve, context), urlsplit(url)
    address = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    key = address, tuple(command)
    server = _servers.setdefault(key, Server(command, address, context.folder, timeout))
    server.users += 1
    try:
        yield server
    finally:
        server.users -= 1
        if not server.users:
            _servers.pop(key).stop()


def _command(serve: str | Sequence[str], context: TargetContext) -> list[str]:
    """A text is split as a shell would, but no shell reads it."""
    suite, line = context.suite, context.suite.line_of("target.serve")
    try:
        words = shlex.split(serve) if isinstance(serve, str) else serve
    except ValueError:
        words = []
    if not words or (isinstance(serve, str) and ("=" in words[0] or {"&&", "||", "|", "&", ";", ">"} & set(words))):
        remedy = "give one program and its arguments, or write [sh, -c, COMMAND]"
        raise bad_input(suite.file, line, f"{quote(str(serve))} needs a shell, and serve uses none", remedy)
    return program_command([expand(it, suite.file, line) for it in words], "target.serve", suite, context.folder)


class Server:
    def __init__(self, command: Sequence[str], address: Address, folder: Path, timeout: float) -> None:
        self._command, self._address, self._folder, self._allowed = command, address, folder, start_seconds(timeout)
        self._waiting, self._starting = threading.Lock(), threading.Lock()
        self.users = 0
        self._child: Child | None = None
        self._failure = ""
        self._ended = threading.Event()

    def start(self) -> None:
        """Return once it listens, or raise StartError. Many threads call this at once."""
        with self._waiting:
            try:
                if not (self._child or self._failure):
                    self._launch()
            except StartError as error:
                self._failure = str(error)
        if self._failure:
            raise StartError(self._failure)

    def raise_if_ended(self, wait: float = 10 * _LOOK_SECONDS, when: str = "") -> None:
        """After a request failed: was it because the server died?"""
        if self._child and self._ended.wait(wait):
            how = self._child.how_it_ended
            hint = " (it must stay in the foreground)" if how.endswith("code 0") else ""
            raise StartError(f"the server {how}{hint}{when}{self._child.last_words('its output ends')}")

    def stop(self) -> None:
        with self._starting:
            self._failure = self._failure or "the run has ended"
        if self._child:
            self._child.stop(grace=_STOP_SECONDS)

    def _launch(self) -> None:
        port = self._address[1]
        if self._listens():  # asking it would test other code than this
            raise StartError(f"serve was not run, as port {port} is in use; stop the program that holds it")
        with self._starting:
            if self._failure:
                raise StartError(self._failure)
            self._child = Child(self._command, self._folder, None, self._ended.set)
        deadline = time.monotonic() + self._allowed
        while not self._listens():
            self.raise_if_ended(_LOOK_SECONDS, f" before port {port} answered")
            if time.monotonic() > deadline:
                remedy = "check the url's port, or raise timeout" + self._child.last_words("its output ends")
                raise StartError(f"port {port} did not answer within {self._allowed:g} s of serve; {remedy}")

    def _listens(self) -> bool:
        try:
            with socket.create_connection(self._address, timeout=1):
                return True
        except OSError:
            return False
