"""The `command` and `python` targets: one long-lived process, started again whenever it crashes or hangs."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar
from uuid import uuid4

from msgspec import Meta

from ragguard.core import limits
from ragguard.core.rows import Case, Reply, as_dicts
from ragguard.core.settings import Call, Needs, OwnCheck, Suite, Text, worded
from ragguard.load.input_file import without_surrogates
from ragguard.system.tree import on_disk, repository_root
from ragguard.targets import TargetContext
from ragguard.targets.child import app_environment, program_command
from ragguard.targets.live import SUSPICIOUS_STREAK, AppError, LiveTarget, OutageError, Session, read_reply, shown
from ragguard.targets.pipe import Program

CHECK_TIMEOUT_SECONDS = 60
_WORKER = Path(__file__).with_name("worker.py")
_INTERPRETERS = ("bin/python", "Scripts/python.exe", "python.exe")  # the last is conda's on Windows
_NOT_A_LIST = "run is not a list; write the program and each argument as an item, such as [node, bot.js]"


class PythonTarget(LiveTarget, frozen=True, kw_only=True):
    type: str = "python"
    call: Call  # the function that takes a question, as module:function, module:Class.method or script.py:function
    python: Text | None = None  # the app's own interpreter

    needs: ClassVar[Needs] = frozenset(["code"])

    def connect(self, context: TargetContext) -> FunctionApp:
        commands = worker_commands(self.python, self.call, self.concurrency, context.suite, context.folder)
        return FunctionApp(commands, self.timeout, context)


class CommandTarget(LiveTarget, frozen=True, kw_only=True):
    type: str = "command"
    run: Annotated[tuple[str, ...], Meta(min_length=1), worded("type", _NOT_A_LIST)]  # the program and its arguments

    needs: ClassVar[Needs] = frozenset(["code"])

    def connect(self, context: TargetContext) -> CommandApp:
        command = program_command(self.run, "target.run", context.suite, context.folder)
        return CommandApp([command], context.folder, self.timeout, "the app")


class CommandApp(Program):
    def ask(self, case: Case, session: Session, *, probe: bool = False) -> Reply:
        return self.request(_line(case), read_reply, probe=probe)


class FunctionApp(Program):
    """Its worker is also told of the conversation, for a function that keeps it, and says what the function took."""

    def __init__(self, commands: Sequence[list[str]], timeout: float, context: TargetContext) -> None:
        super().__init__(commands, context.folder, timeout, "the app")
        self._context = context

    def ask(self, case: Case, session: Session, *, probe: bool = False) -> Reply:
        def read(value: dict[str, Any], seconds: float) -> Reply:
            self._context.note_unused(case, value.pop("unused_vars", ()))
            return read_reply(value, seconds)

        kept = {"is_replayed": "id" in session, "session": session.setdefault("id", str(uuid4()))}
        return self.request(_line(case) | kept, read, probe=probe)


def _line(case: Case) -> dict[str, Any]:
    given = {key: part for key, part in (("history", as_dicts(case.history)), ("vars", case.vars)) if part}
    return {"id": case.id, "question": case.question, **given}


def check_process(check: OwnCheck, suite: Suite, folder: Path) -> CheckProcess:
    """A user's check runs as a `python` target does, and in the same interpreter as the suite's."""
    python = suite.target.python if isinstance(suite.target, PythonTarget) else None
    timeout = suite.target.timeout if isinstance(suite.target, LiveTarget) else CHECK_TIMEOUT_SECONDS
    return CheckProcess(worker_commands(python, check.call, 1, suite, folder), folder, timeout, "it")


class CheckProcess(Program):
    _outages = 0  # in a row

    def check_all(self, traces: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """For each trace, the `result` of the check, or its `error`."""
        replies: list[dict[str, Any]] = []
        for trace in traces:
            try:
                replies.append({"result": self.request({"id": trace["id"], "trace": trace}, _check_result)})
                self._outages = 0
            except AppError as error:
                replies.append({"error": str(error)})
                self._outages += isinstance(error, OutageError)
                if self._outages == SUSPICIOUS_STREAK:  # else a check that hangs would cost a timeout for every row
                    self.close(str(error))
        return replies


def _check_result(value: dict[str, Any], _seconds: float) -> Any:
    if error := value.get("error"):
        raise AppError(f"it raised {shown(error)}")
    return json.loads(without_surrogates(json.dumps(value.get("result"), ensure_ascii=False)))


def worker_commands(python: str | None, call: str, concurrency: int, suite: Suite, folder: Path) -> list[list[str]]:
    """The command that starts `worker.py`, then others to try if that one exits at once."""
    folder = folder.absolute()
    arguments = [str(_WORKER), on_disk(call), str(concurrency), str(limits.REPLY_BYTES)]
    if not python:
        return [[interpreter, *arguments] for interpreter in _likely_interpreters(folder)]
    named = _interpreter_in(folder / os.path.expanduser(on_disk(python)))  # noqa: PTH111
    return [[named or program_command([python], "target.python", suite, folder)[0], *arguments]]


def _likely_interpreters(folder: Path) -> list[str]:
    root, environment = repository_root(folder), app_environment()
    for place in [folder, *(above for above in folder.resolve().parents if root and above.is_relative_to(root))]:
        for name in (".venv", "venv"):
            if python := _interpreter_in(place / name):
                return [python]
    active = [_interpreter_in(Path(environment[key])) for key in ("VIRTUAL_ENV", "CONDA_PREFIX") if key in environment]
    search = environment.get("PATH")
    on_path = shutil.which("python", path=search) or shutil.which("python3", path=search)
    # Ours comes last: under pipx, a hook or the Action it has none of the app's packages.
    by_folder: dict[Path, str] = {}
    for python in filter(None, [*active, on_path, sys.executable]):
        path = Path(python).absolute()  # not resolved: a virtualenv's python is a link to the system's
        by_folder.setdefault(path.parent, str(path))
    return list(by_folder.values())


def _interpreter_in(prefix: Path) -> str | None:
    return next((str(prefix / name) for name in _INTERPRETERS if os.path.isfile(prefix / name)), None)  # noqa: PTH113
