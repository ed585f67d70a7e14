"""Serves an app's or a check's function over the `command` protocol: python worker.py CALL CONCURRENCY MOST_BYTES.

The app's own interpreter runs this file, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

HERE = Path(__file__).resolve().parent
ROOT = Path.cwd()  # the manifest's folder
INHERITED = set(os.environ.values())
ORPHAN_SECONDS = 5
NO_HISTORY = "its function would never see this case's history; give it a parameter named history"
HISTORY_NAMES = ("history", "chat_history", "conversation_history")
SESSION_NAMES = ("session_id", "conversation_id", "thread_id")
MOST_PIECES = 1_000_000  # of one stream
_PIECE_TYPES = ("text", "token", "chunk", "delta", "content", "answer")


def import_file(name: str, file: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from ragguard.core import reply_parts as parts
else:
    parts = import_file("_ragguard_reply_parts", HERE.parent / "core" / "reply_parts.py")
field, has, role_of = parts.field, parts.has, parts.role_of


def keywords(function: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
    """What the function takes of the history and the variables. A library's **kwargs would only swallow them."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
    takes_any = "-packages" not in file and any(it.kind is it.VAR_KEYWORD for it in parameters.values())
    given: dict[str, Any] = {name: request[name] for name in ("history", "vars") if takes_any and name in request}
    history, variables = request.get("history", []), request.get("vars", {})
    offered = {**dict.fromkeys(HISTORY_NAMES, history), **variables, "vars": variables}
    for name, it in list(parameters.items())[1:]:
        is_needed = it.default is it.empty
        if it.kind not in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY):
            continue
        if name in variables or offered.get(name) or (name in offered and is_needed):
            given[name] = offered[name]
        elif name in SESSION_NAMES and (is_needed or isinstance(it.default, str)):  # else all cases would share one
            given[name] = request["session"]
    return given


def plain(value: Any) -> Any:
    """What JSON lacks: NumPy's numbers, decimals, UUIDs, paths, and whatever else metadata may hold."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__float__"):
        return float(value)
    return str(value) if type(value).__module__.startswith(("uuid", "pathlib")) else {"type": type(value).__name__}


def describe(error: BaseException) -> str:
    """The exception, and the last line of the app's own code that it passed through."""
    place, trace = "", error.__traceback__
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if (
            file.startswith(str(ROOT))
            and "site-packages" not in file
            and not file.startswith(str(HERE.parent) + os.sep)
        ):
            place = f"{os.path.relpath(file, ROOT)}:{trace.tb_lineno}: "
        trace = trace.tb_next
    message = str(error)
    # ragguard masks the values that it passed on, but never sees those that the app loads, as from a .env file.
    for name, value in sorted(os.environ.items(), key=lambda item: -len(item[1])):
        if len(value) >= 8 and value not in INHERITED and not os.path.exists(value):  # noqa: PTH110
            message = message.replace(value, "${" + name + "}")
    return f"{place}{type(error).__name__}: {message}"


class StreamReader:
    """Drains a function's streams, within limits. `wait_for` runs an awaitable on the app's event loop."""

    def __init__(self, wait_for: Callable[[Awaitable[Any]], Any], most_bytes: int) -> None:
        self.first_token: float | None = None
        self._wait_for, self._most_bytes = wait_for, most_bytes
        self._start, self._bytes = time.monotonic(), 0

    def read(self, result: Any) -> dict[str, Any]:
        """A stream, or LlamaIndex's response that holds one, as one record."""
        if parts.is_stream(result):
            return _joined(self._drain(result))
        if not (said := field(result, "response_txt")):  # LlamaIndex fills in the rest as it ends
            waits = getattr(result, "achat_stream", None) is not None
            stream = result.async_response_gen() if waits else result.response_gen or ()
            said = _joined(self._drain(stream)).get("answer")
        if not (said or field(result, "response")):
            raise parts.UnreadableError("its stream is empty")
        return {"answer": said or result.response, "retrieved": parts.documents_of(result)}

    def _drain(self, stream: Any) -> list[Any]:
        items: list[Any] = []

        async def drain_async() -> None:
            async for item in stream:
                self._keep(item, items)

        if isinstance(stream, AsyncIterator):
            self._wait_for(drain_async())
        else:
            for item in stream:
                self._keep(item, items)
        return items

    def _keep(self, item: Any, items: list[Any]) -> None:
        if type(item) is tuple and len(item) == 2 and role_of(item[0]):  # LangGraph's (message, metadata)
            item = item[0]
        elif isinstance(item, Mapping) and len(item) == 1:  # and its {node: update}
            (update,) = item.values()
            if isinstance(update, Mapping) and _is_piece(update) and not role_of(update):
                item = {**update, "whole": True}
        items.append(item)
        self._bytes += _size_of(item)
        if self._bytes > self._most_bytes or len(items) > MOST_PIECES:
            limit = f"{self._most_bytes >> 20} MiB or {MOST_PIECES:,} pieces"
            raise parts.UnreadableError(f"its stream is past the limit of {limit}")
        may_answer = not isinstance(item, Mapping) or field(item, *parts.ANSWER_NAMES)
        if self.first_token is None and may_answer and _is_piece(item):
            self.first_token = time.monotonic() - self._start


def _size_of(item: Any, depth: int = 6) -> int:
    """The bytes of text in a stream's item. LlamaIndex repeats the whole answer beside each delta."""
    if isinstance(item, (str, bytes)):
        return len(item.encode("utf-8", "replace") if isinstance(item, str) else item)
    inner = list(item.values()) if isinstance(item, Mapping) else parts.listed(item)
    inner = inner or [field(item, "delta", "choices", *parts.TEXT_NAMES)]
    return sum(_size_of(it, depth - 1) for it in inner if depth and it is not None)


def _is_piece(item: Any) -> bool:
    """Whether an item of a stream is part of a reply, and not a document."""
    if isinstance(item, str) or role_of(item) or has(item, "delta") or has(item, "choices"):
        return True
    if not isinstance(item, Mapping) or has(item, "id"):
        return False
    named = parts.answer_key(item) not in (None, "content", "data") or parts.documents_key(item)
    return bool(named) or has(item, "messages") or has(item, "error") or item.get("type") in _PIECE_TYPES


def _is_event(item: Any) -> bool:
    """Whether it is an app's own event that holds none of the answer, such as {"type": "sources"} or "done"."""
    is_typed = isinstance(item, Mapping) and isinstance(item.get("type"), str) and item["type"] not in _PIECE_TYPES
    return is_typed and not (role_of(item) or any(key in item for key in ("id", "text", "delta", "choices")))


def _joined(items: list[Any]) -> dict[str, Any]:
    """A stream of documents, or of an answer's pieces, as one result."""
    if not any(map(_is_piece, items)):
        return {"retrieved": items or None}
    whole: dict[str, Any] = {"cut_off": any(map(parts.is_cut_off, items[-3:]))}  # its usage may follow the last piece
    said: list[str] = []
    for item in items:
        if isinstance(item, Mapping) and not (role_of(item) or has(item, "choices") or has(item, "type")):
            _merge_piece(whole, item, said)
        elif _is_event(item):
            kind = item["type"]
            held = field(item, kind, "data", "content", "message")
            whole.update({key: item[key] for key in [parts.documents_key(item)] if key})
            whole[kind] = held or kind if kind == "error" else held
        elif not _is_piece(item):
            whole.setdefault("retrieved", []).extend(item if isinstance(item, list) else [item])
        elif role_of(item) not in (None, *parts.ANSWERING):  # what came before a tool's result was not the answer
            said = []
            whole.setdefault("tool_results", []).extend(({"name": name}, it) for name, it in parts.results_in(item))
            if parts.is_collection(artifact := field(item, "artifact")):
                whole.setdefault("retrieved", []).extend(artifact)
        else:
            said.append(_piece_text(item))
            whole["tokens"] = whole.get("tokens", 0) + (parts.tokens_of(item) or 0)
    if said and not "".join(said).strip() and not whole["cut_off"]:
        raise parts.UnreadableError("its stream holds no text")
    return {**whole, "answer": "".join(said)} if said else whole


def _piece_text(item: Any) -> str:
    choices = parts.listed(field(item, "choices"))
    text = parts.as_text(parts.first((field(item, "delta"), *choices[:1], item)))
    if not isinstance(text, str) and not (role_of(item) or has(item, "choices")):
        raise parts.UnreadableError(f"its stream holds a {type(item).__name__} with no text")
    return text if isinstance(text, str) else ""


def _merge_piece(whole: dict[str, Any], piece: Mapping[str, Any], said: list[str]) -> None:
    """Add a dict from a stream to `whole` and `said`. A chain adds to the answer; a graph restates it."""
    answer_name = parts.answer_key(piece)
    for key, value in piece.items():
        if key != answer_name:
            adds = hasattr(piece, "__add__") or (key == "messages" and piece.get("whole"))
            are_lists = isinstance(value, list) and isinstance(whole.get(key), list)
            whole[key] = whole[key] + value if adds and are_lists else value
    if answer_name is not None:
        text = _piece_text(piece[answer_name])
        restates = piece.get("whole") or (len(piece) > 1 and not hasattr(piece, "__add__") and said == [text])
        said[0 if restates else len(said) :] = [text]


class Worker:
    def __init__(self, concurrency: int, most_bytes: int) -> None:
        self.concurrency, self.most_bytes = concurrency, most_bytes
        # The protocol moves to private descriptors, so that not even C code or a subprocess can print into it.
        self.questions, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.inbox: SimpleQueue[bytes] = SimpleQueue()
        self.lock = threading.Lock()
        self.loop: Any = None

    def serve(self, function: Callable[..., Any]) -> None:
        threading.Thread(target=self.listen, daemon=True).start()
        for _ in range(self.concurrency - 1):
            threading.Thread(target=self.work, args=(function,), daemon=True).start()
        self.work(function)  # on the thread that imported the app, as SQLite and signal handlers need

    def listen(self) -> None:
        for line in self.questions:
            self.inbox.put(line)
        self.inbox.put(b"")
        time.sleep(ORPHAN_SECONDS)  # still here: ragguard was killed outright, and the app hangs
        os._exit(1)

    def work(self, function: Callable[..., Any]) -> None:
        while line := self.inbox.get():
            request = json.loads(line)
            try:
                reply = self.answer(function, request)
                encoded = json.dumps({"id": request["id"], **reply}, default=plain, skipkeys=True)
            except BaseException as error:
                encoded = json.dumps({"id": request["id"], "error": describe(error)})
            with self.lock:
                self.replies.write(f"\n{encoded}\n".encode())
                self.replies.flush()
        self.inbox.put(b"")

    def answer(self, function: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
        if "trace" in request:
            return {"result": self.settled(function(request["trace"]))}
        given, streams = keywords(function, request), StreamReader(self.wait_for, self.most_bytes)
        remembers = request["is_replayed"] and not given.keys().isdisjoint(SESSION_NAMES)
        if "history" in request and not remembers and given.keys().isdisjoint(HISTORY_NAMES):
            return {"error": NO_HISTORY}
        result = self.settled(function(request["question"], **given))
        try:
            reply = parts.reply_parts(result, streams.read)
        except parts.UnreadableError as error:
            return {"error": f"its answer cannot be read: {error}"}
        unused = [name for name in request.get("vars", ()) if "vars" not in given and name not in given]
        return {**reply, "first_token": streams.first_token, "unused_vars": unused}

    def settled(self, result: Any) -> Any:
        return self.wait_for(result) if isinstance(result, Awaitable) else result

    def wait_for(self, awaitable: Awaitable[Any]) -> Any:
        """Every call runs on one event loop, since an app's clients are bound to the loop that first used them."""
        import asyncio

        async def result() -> Any:
            try:
                return await awaitable
            except SystemExit as error:  # it would stop the loop for every other question
                raise RuntimeError(f"the app called exit({error.code})") from error

        with self.lock:
            if self.loop is None:
                self.loop = asyncio.new_event_loop()
                if self.concurrency > 1:
                    threading.Thread(target=self.loop.run_forever, daemon=True).start()
        if self.concurrency == 1:
            return self.loop.run_until_complete(result())
        return asyncio.run_coroutine_threadsafe(result(), self.loop).result()


def import_script(file: Path) -> Any:
    """A script finds the modules beside it, as when it is run, and those of the package that it is part of."""
    if not file.is_file():
        raise FileNotFoundError(f"there is no script {os.path.relpath(file, ROOT)}")
    top = file.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    sys.path[:0] = dict.fromkeys(map(str, (file.parent, top)))
    return import_file(".".join(file.relative_to(top).with_suffix("").parts), file)


def load(call: str) -> Any:
    """The function that `call` names. A method of a class is called on one instance, made with no arguments."""
    where, _, attributes = call.partition(":")
    is_script = where.endswith(".py") and ("/" in where or (ROOT / where).is_file())
    found = import_script((ROOT / where).resolve()) if is_script else importlib.import_module(where)
    for name in attributes.split("."):
        if inspect.isclass(found) and inspect.isfunction(inspect.getattr_static(found, name, None)):
            try:
                inspect.signature(found).bind()
            except TypeError as error:
                remedy = f"make one in a module, and name its method, as in bot:helper.{name}"
                raise TypeError(f"{found.__name__} needs arguments ({error}); {remedy}") from None
            found = found()
        found = getattr(found, name)
    if not callable(found):
        raise TypeError(f"{call} is not a function")
    return found


def main() -> None:
    call, concurrency, most_bytes = sys.argv[1:]
    del sys.argv[1:]
    sys.path[:] = [str(ROOT), *(entry for entry in sys.path if entry != str(HERE))]
    # Bytecode is matched by size and whole seconds, so a quick edit could be checked against the old code.
    sys.dont_write_bytecode = True
    worker = Worker(int(concurrency), int(most_bytes))
    try:
        function = load(call)
    except ImportError as error:
        sys.exit(f"{describe(error)} (in {sys.executable}; the target's `python` key names another interpreter)")
    except Exception as error:
        sys.exit(describe(error))
    worker.serve(function)


if __name__ == "__main__":
    main()
