"""Everything that the command prints, made safe for terminals and CI logs alike, and the keys that it reads."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import msgspec

from ragguard.core.errors import InputError, RagguardError, RunError, error_lines
from ragguard.core.settings import Suite
from ragguard.core.wording import counted, loggable_json, one_line, printable, without_quoted
from ragguard.report.markup import wrapped
from ragguard.system.privacy import Privacy

MOST_ERRORS_SHOWN = 100

# The Actions runner obeys "::" at the start of a line, and "##[" anywhere in one.
_RUNNER_COMMAND = re.compile(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[)")
_CTRL_C, _CTRL_D = "\x03", "\x04"

_hides_quotes = False


def obey_redact(suites: Iterable[Suite]) -> None:
    """From now on leave out users' text, if a suite asks for it and this is CI, whose log outlives the terminal."""
    global _hides_quotes
    _hides_quotes = bool(os.environ.get("CI")) and any(suite.redact for suite in suites)


def _fit(text: str) -> str:
    """What may be printed of `text`, for people."""
    return inert((without_quoted(text) if _hides_quotes else text).rstrip("\n")) + "\n"


def prepare() -> None:
    """Print UTF-8 with plain line feeds, whatever the locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def wants_colour() -> bool:
    return _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def inert(text: str) -> str:
    """`text` with nothing in it that a CI runner would take for a command."""
    return _RUNNER_COMMAND.sub(lambda match: match[0] + " ", text) if "::" in text or "##[" in text else text


def show(text: str) -> None:
    """Print text for people on stdout. Users' text in it must have passed through `core.wording`."""
    width = _terminal_width()
    write([inert(wrapped(_fit(text), width).rstrip("\n")) + "\n" if width >= 60 else _fit(text)])


def _terminal_width() -> int:
    try:
        return os.get_terminal_size().columns if _is_terminal(sys.stdout) else 0
    except (OSError, ValueError):  # on Windows, NUL claims to be a terminal
        return 0


def show_json(value: Any) -> None:
    """Print one JSON document on stdout."""
    write([loggable_json(msgspec.json.encode(value).decode()) + "\n"])


def note(text: str) -> None:
    """Print a line on stderr."""
    write([_fit(printable(text))], sys.stderr)


def show_error(error: RagguardError) -> None:
    """An error may quote the row of a log that caused it."""
    lines = error_lines(error.problems) if isinstance(error, InputError) else [str(error)]
    lines = list(map(Privacy().quoted, lines))
    for line in lines[:MOST_ERRORS_SHOWN]:
        note(line)
    if (rest := len(lines) - MOST_ERRORS_SHOWN) > 0:
        note(f"…and {counted(rest, 'more error')}; ragguard validate --format json lists them all")


def write(chunks: Iterable[str], stream: TextIO | None = None) -> None:
    """Print `chunks` as they are. A reader that has gone, as with `| head`, changes no exit code."""
    stream = stream or sys.stdout
    if stream is None:
        return
    try:
        stream.writelines(chunks)
        stream.flush()
    except OSError as error:
        # Python flushes again at exit, and would print a traceback then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        reader_has_gone = isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL  # as Windows says it
        if stream is sys.stdout and not reader_has_gone:
            raise RunError(f"ragguard: cannot write the output ({error.strerror}); check the free space") from error


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A count on stderr, on a terminal only. Yields a function that advances it by a number of steps."""
    if not _is_terminal(sys.stderr):
        yield lambda steps: None
        return
    done, lock = 0, threading.Lock()

    def advance(steps: int) -> None:
        nonlocal done
        with lock:
            done += steps
            write([f"\r{one_line(label, 50)}: {done:,}{f' of {total:,}' if total else ''}"], sys.stderr)

    advance(0)
    try:
        yield advance
    finally:
        write([f"\r{' ' * 79}\r"], sys.stderr)


def read_key(prompt: str, keys: str) -> str | None:
    """One of `keys`, or None once the input has ended."""
    with _key_by_key() as next_key:
        write([prompt + " "])
        while (key := next_key()) is not None and key not in list(keys):
            pass
    write([f"{key or ''}\n"])
    return key


def read_line(prompt: str) -> str:
    write([prompt + " "])
    return sys.stdin.readline().strip()


@contextmanager
def _key_by_key() -> Iterator[Callable[[], str | None]]:
    if not _is_terminal(sys.stdin):
        yield _first_of_line
    elif sys.platform == "win32":
        import msvcrt

        yield lambda: _pressed(msvcrt.getwch())
    else:
        import termios
        import tty

        terminal = sys.stdin.fileno()
        settings = termios.tcgetattr(terminal)
        try:
            tty.setcbreak(terminal)  # which also drops keys that were pressed before the question was shown
            # An arrow key ends in a letter, so all that it sends is read at once.
            yield lambda: _pressed(os.read(terminal, 64).decode(errors="replace"))
        finally:
            termios.tcsetattr(terminal, termios.TCSADRAIN, settings)


def _first_of_line() -> str | None:
    line = sys.stdin.readline() if sys.stdin else ""
    return line.strip()[:1].lower() if line else None


def _pressed(key: str) -> str | None:
    if key == _CTRL_C:
        raise KeyboardInterrupt
    return None if key in ("", _CTRL_D) else key.lower()
