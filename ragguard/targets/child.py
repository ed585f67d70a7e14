"""Runs a user's program as a child process. No pipe can block the caller, and nothing outlives the run."""

from __future__ import annotations

import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

import psutil

from ragguard.core import limits
from ragguard.core.errors import bad_input
from ragguard.core.settings import Suite
from ragguard.core.wording import quote
from ragguard.system.tree import on_disk
from ragguard.targets.live import StartError, masked

GRACE_SECONDS = 1.0
LEAST_START_SECONDS = 10
_KILL_SECONDS = 10
_SHOWN_LINES = 5
_SHOWN_CHARACTERS = 400
_KEPT_BYTES = 64 * limits.KIB
# Windows has no safe way to look into a pipe: a peek waits behind any pending read, perhaps for ever.
_CAN_POLL = sys.platform != "win32"
# Its input ends only if ragguard is killed outright, as by a CI job's time limit. It then ends the child's group.
_WATCHDOG = 'read -r line; kill -s TERM -- "-$0"; sleep 3; kill -s KILL -- "-$0"'


def app_environment() -> dict[str, str]:
    """Our environment, less the private virtualenv that pre-commit activates for a hook."""
    environment = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
    active = Path(environment.get("VIRTUAL_ENV", ""))
    if environment.get("PRE_COMMIT") and active.name.startswith("py_env"):
        del environment["VIRTUAL_ENV"]
        folders = environment.get("PATH", "").split(os.pathsep)
        environment["PATH"] = os.pathsep.join(folder for folder in folders if Path(folder).parent != active)
    return environment


def program_command(run: Sequence[str], key: str, suite: Suite, folder: Path) -> list[str]:
    """A program's bare name is looked up on PATH; anything else is relative to the manifest."""
    spelt = os.path.expanduser(on_disk(run[0]))  # noqa: PTH111
    bare = Path(spelt).name == spelt
    sought = spelt if bare else str(folder.absolute() / spelt)
    if found := "\0" not in spelt and shutil.which(sought, path=app_environment().get("PATH")):
        return [str(Path(found).absolute()), *map(on_disk, run[1:])]
    where = "is not on PATH" if bare else "is not an executable file"
    remedy = "install it, or give its path from the manifest's folder, such as ./bin/app"
    raise bad_input(suite.file, suite.line_of(key), f"the program {quote(run[0])} {where}", remedy)


def start_seconds(timeout: float) -> float:
    return max(LEAST_START_SECONDS, 2 * timeout)


def output_ending(name: str, output: bytes) -> str:
    """The last lines of a program's output, masked, to end an error message with."""
    lines = [line.strip() for line in masked(output).splitlines() if line.strip(" \t^~")]
    ending = " / ".join(lines[-_SHOWN_LINES:])
    return f"; {name}: {quote(ending[-_SHOWN_CHARACTERS:], _SHOWN_CHARACTERS)}" if lines else ""


class Child:
    """`on_line` gets each line of stdout, cut just past the limit; without it, stdout goes to stderr.

    `on_exit` is called after the last line. Raises StartError.
    """

    def __init__(
        self, command: Sequence[str], folder: Path, on_line: Callable[[bytes], None] | None, on_exit: Callable[[], None]
    ) -> None:
        # We keep the child's end of its stdin open too, to see whether it has read what we sent.
        self._stdin, stdin = os.pipe()
        try:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=app_environment(),
                stdin=self._stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if on_line else subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            os.close(self._stdin)
            os.close(stdin)
            raise StartError(f"{quote(command[0])} cannot be run: {quote(str(error))}") from None
        self._watchdog = _watchdog(self._process.pid)
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._sent = self._written = 0
        self._read_in_all: int | None = None  # the most lines that it can have read, once it has ended
        self.stderr = b""  # the end of what has been read from there
        self._exited = threading.Event()
        _in_background(self._write, stdin)
        stderr: Any = self._process.stderr or self._process.stdout
        self._stderr_pipe, self._stderr_reader = stderr.fileno(), _in_background(self._read_stderr, stderr)
        readers = [_in_background(_read_lines, self._process.stdout, on_line)] if on_line else []
        _in_background(self._wait, [*readers, self._stderr_reader], on_exit)

    def send(self, line: bytes) -> None:
        self._sent += 1
        self._outbox.put(line)

    @property
    def has_unread_input(self) -> bool:
        unread = self._written < self._sent or _holds_data(self._stdin)
        return unread if self._read_in_all is None else self._read_in_all < self._sent

    @property
    def how_it_ended(self) -> str:
        code = self._process.returncode
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def last_words(self, name: str) -> str:
        """The `output_ending` of its stderr."""
        for _ in range(50):  # let the reader catch up with a process that is still alive
            seen = self.stderr
            busy = self._stderr_reader.is_alive() and _holds_data(self._stderr_pipe)
            time.sleep(0.002 if _CAN_POLL else 0.02)
            if not busy and (_CAN_POLL or self.stderr is seen):
                break
        return output_ending(name, self.stderr)

    def stop(self, *, politely: bool = False, grace: float = GRACE_SECONDS) -> None:
        """End the process and its descendants. With `politely`, it may first leave by itself at the end of input."""
        family = self._family()
        try:
            self._outbox.put(None)
            if politely:
                self._exited.wait(GRACE_SECONDS)
            _signal_all(family, psutil.Process.terminate)  # a wrapper such as `docker run` passes this on
            self._exited.wait(grace)
        finally:
            _signal_all(family, psutil.Process.kill)
            self._exited.wait(_KILL_SECONDS)

    def _family(self) -> list[psutil.Process]:
        """The process and its descendants, including those that have left its process group."""
        if self._process.returncode is None:
            with suppress(psutil.Error):
                parent = psutil.Process(self._process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def _wait(self, readers: Sequence[threading.Thread], on_exit: Callable[[], None]) -> None:
        self._process.wait()
        if sys.platform != "win32":
            with suppress(OSError):  # orphans are no longer descendants, but they are still in the group
                os.killpg(self._process.pid, signal.SIGKILL)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        self._exited.set()
        self._read_in_all = self._sent - self.has_unread_input
        self._outbox.put(None)
        if not _CAN_POLL:  # the writer may lag behind, but what is left in the pipe settles it
            left = False
            with suppress(OSError):
                while os.read(self._stdin, _KEPT_BYTES):
                    left = True
            self._read_in_all = self._written - left
        os.close(self._stdin)
        for reader in readers:
            reader.join(GRACE_SECONDS)
        on_exit()

    def _write(self, pipe: int) -> None:
        with suppress(OSError), open(pipe, "wb") as stream:
            while (line := self._outbox.get()) is not None:
                stream.write(line)
                stream.flush()
                if not _CAN_POLL:
                    with suppress(OSError):
                        os.fsync(pipe)  # on Windows this waits until the line is read, and holds up this thread alone
                self._written += 1

    def _read_stderr(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), _KEPT_BYTES):
                self.stderr = (self.stderr + chunk)[-_KEPT_BYTES:]


def _watchdog(group: int) -> subprocess.Popen[bytes] | None:
    if sys.platform == "win32":
        return None
    command, quiet = ["/bin/sh", "-c", _WATCHDOG, str(group)], subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)


def _read_lines(stream: IO[bytes], on_line: Callable[[bytes], None]) -> None:
    with stream:
        while line := stream.readline(limits.REPLY_BYTES + 1):
            on_line(line)
            while line and not line.endswith(b"\n"):
                line = stream.readline(_KEPT_BYTES)


def _holds_data(pipe: int) -> bool:
    if not _CAN_POLL:
        return False
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(0))


def _signal_all(processes: Sequence[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            send(process)


def _in_background(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
