"""The one client for chat APIs, for the `chat` target and the `llm` judge alike.

It reads a reply as it arrives, retries what is safe to retry, and adapts to what a server refuses.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile
from typing import Any, ClassVar, NamedTuple, TypeVar

from msgspec import Struct

from ragguard.core.rows import Message
from ragguard.system import http
from ragguard.system.http import Endpoint
from ragguard.targets.live import shown

DONE = object()  # the data of `data: [DONE]`

_LINE_END = re.compile(rb"\r\n|\r|\n")  # and no other: JSON may hold U+2028 as it is
_SSE_STARTS = (b"data:", b"event:", b"id:", b"retry:", b":")

Kind = TypeVar("Kind", bound="Exchange")
Body = dict[str, Any]

UNAVAILABLE = 503
RATE_WINDOW_SECONDS = 60  # limits are counted by the minute, so a 429 that names no wait is given that long
_OUT_OF_ROOM = r"(?i)context (?:length|window|size)|max_model_len|too large|at most|less than or equal|must be <="


class Event(NamedTuple):
    name: str
    data: Any
    server_sent: bool = False


class ReplyError(Exception):
    """What is wrong with a reply, to follow "the reply". `said` is the server's own text, and may hold a secret.

    A stream that has begun can only fail within its 200. `status` is the one that it would have sent instead.
    """

    def __init__(self, fault: str, said: Any = None, status: int = 200) -> None:
        super().__init__(fault)
        self.said, self.status = said, status


def events(chunks: Iterable[bytes]) -> Iterator[Event]:
    """Server-sent events, JSON on each line, or one JSON document: the first line tells, as servers mislabel them."""
    lines = _lines(chunks)
    start = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    filled = dropwhile(lambda line: not line.strip(), chain([start], lines))
    if (first := next(filled, None)) is None:
        raise ReplyError("is empty")
    if first.startswith(_SSE_STARTS):
        yield from _server_sent(chain([first], filled))
        return
    try:
        value = _json(first)
    except ReplyError:
        yield Event("", _json(b"\n".join([first, *filled])))
        return
    yield Event("", value)
    yield from (Event("", _json(line)) for line in filled if line.strip())


def _server_sent(lines: Iterable[bytes]) -> Iterator[Event]:
    name, data = "", list[bytes]()
    for line in chain(lines, [b""]):
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.strip())
        elif field == b"event":
            name = value.strip().decode("utf-8", "replace")
        elif not line.strip():
            text = b"\n".join(data).strip()
            if name == "error":
                raise failure(_error_in(text))
            if text or name:
                said = DONE if text == b"[DONE]" else _json(text) if text and name != "ping" else None
                yield Event(name, said, True)
            name, data = "", []
        elif field not in (b"", b"id", b"retry"):  # such as an error that a proxy wrote into the stream
            raise ReplyError("holds a line that is no part of an event", line, UNAVAILABLE)


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    after_return = False
    for chunk in filter(None, chunks):
        *whole, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        for line in whole:
            yield bytes(pending + line)
            pending.clear()
        pending += rest
    if pending:
        yield bytes(pending)


def _json(text: bytes) -> Any:
    try:
        return json.loads(text.decode())
    except (ValueError, RecursionError):
        raise ReplyError("is not JSON, or is cut short", text, UNAVAILABLE if text.startswith(b"{") else 200) from None


class Prompt(Struct, frozen=True):
    question: str
    history: Sequence[Message] = ()
    model: str | None = None
    vars: dict[str, Any] | None = None
    session: Any = None  # as the exchange before this one left it

    @property
    def messages(self) -> list[Message]:
        return [*self.history, Message("user", self.question)]


class Exchange:
    """One request and its reply. To add an API, subclass this and list it in `chat_apis.APIS`."""

    end_marker: ClassVar[str]  # in words
    key_header: ClassVar[str] = "Authorization"
    optional: ClassVar[tuple[str, ...]] = ()  # parts of the request that are left out if the server refuses them
    takes_history: ClassVar[bool] = True  # that the app did not itself take part in
    sends_whole_state: ClassVar[bool] = False  # in each event, so that only the last counts
    takes_vars: ClassVar[bool] = False
    may_hide_documents: ClassVar[bool] = False  # by an empty list, where its citations are switched off

    def __init__(self, prompt: Prompt, url: str) -> None:
        self.prompt, self.url = prompt, url
        self.session = prompt.session  # set where the app stores the conversation
        self.parts: list[str] = []
        self.retrieved: Any = None
        self.tool_results: list[dict[str, Any]] = []
        self.prompt_tokens: int | None = None
        self.tokens: int | None = None
        self.first_token: float | None = None
        self.received: list[Any] = []  # the data of each event
        self.streamed = False  # as server-sent events
        self.cut_off = False  # as at the token limit
        self.whole = False  # whether the end marker has come
        self.over = False  # whether nothing can follow
        self._start = time.monotonic()

    def request(self) -> dict[str, Any]:
        raise NotImplementedError

    def take(self, name: str, data: dict[str, Any]) -> None:
        """Read one event, or a reply that is not streamed. Raises ReplyError."""
        raise NotImplementedError

    def error_in(self, data: dict[str, Any]) -> Any:
        """The error that an event reports, if it does."""
        is_one = any(data.get(key) == "error" for key in ("type", "object", "event", "status"))
        return data.get("error") or (is_one and data)

    def done(self) -> None:
        """The stream said [DONE]."""
        self.over = True

    @property
    def answer(self) -> str:
        return "".join(self.parts)

    def say(self, text: str | None, *, anew: bool = False) -> None:
        if not isinstance(text, str | None):
            raise TypeError(text)
        if anew:
            self.parts.clear()
        if text:
            self.parts.append(text)
            if self.first_token is None and text.strip():
                self.first_token = time.monotonic() - self._start

    def count(self, usage: Any) -> None:
        """Note the tokens, under any of their usual names."""
        if not isinstance(usage, dict):
            return
        counts = {key.lower().replace("_", ""): n for key, n in usage.items()}
        read, written, total = (
            next((n for name in names if type(n := counts.get(f"{name}tokens")) is int and 0 <= n < 2**53), None)
            for names in (("prompt", "input"), ("completion", "output"), ("total",))
        )
        self.prompt_tokens = read or self.prompt_tokens
        self.tokens = (total if read is None or written is None else read + written) or self.tokens

    def count_all(self, usages: Iterable[Any]) -> None:
        """Note the tokens of several calls to a model."""
        total = 0
        for usage in usages:
            self.tokens = None
            self.count(usage)
            total += self.tokens or 0
        self.tokens = total or None

    def read(self, chunks: Iterable[bytes]) -> None:
        """Raises ReplyError."""
        for name, data, server_sent in events(chunks):
            self.streamed = server_sent
            if data is DONE:
                self.done()
            elif data is not None:
                self.received.append(data)
                try:
                    if error := self.error_in(data):
                        raise failure(error)
                    self.take(name, data)
                except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                    raise ReplyError("is not in the form of this API", data) from None
            if self.over:  # some servers hold the connection open
                break
        if not self.whole:
            fault = f"ended without {self.end_marker}, so it was cut short or is of another API"
            raise ReplyError(fault, self.received[-1] if self.received else None, UNAVAILABLE if self.parts else 200)


def failure(error: Any) -> ReplyError:
    """It is taken to be passing, unless it gives a status that says otherwise."""
    if not isinstance(error, dict):
        return ReplyError("holds an error", error, UNAVAILABLE)
    codes = (str(error.get(key)) for key in ("code", "status", "status_code"))
    status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), UNAVAILABLE)
    return ReplyError("holds an error", error.get("message") or error.get("errorText") or error, status)


def unfinished(reason: Any) -> ReplyError:
    return ReplyError("is unfinished", reason, UNAVAILABLE)


class ChatError(Exception):
    """No usable reply came. The message holds no secret. `status` is None if the server never answered."""

    def __init__(self, message: str, status: int | None = 200, *, final: bool = False, dropped: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.final = final  # no other request would fare better
        self.passing = dropped or (status or 0) >= 500


class Client:
    """Many threads may use it at once. `who` names the server in messages, as in "the app"."""

    def __init__(self, endpoint: Endpoint, who: str, timeout: float, retries: int, longest_wait: float) -> None:
        self.endpoint = endpoint
        self.refused: set[str] = set()
        self.stopped = False  # once set, nothing more is retried
        self._who, self._timeout, self._retries, self._longest_wait = who, timeout, retries, longest_wait
        self._limited = False  # a whole window of waiting did not help, and nothing has got through since

    def ask(self, start: Callable[[], Kind], shape: Callable[[Body], Body]) -> tuple[Kind, float]:
        """A finished exchange and its seconds, or ChatError. `start` is called afresh for each attempt."""
        exchange, body = start(), Body()
        in_stream: ReplyError | None = None

        def attempt() -> http.Response:
            nonlocal exchange, body, in_stream
            exchange, refused, in_stream = start(), self.refused.copy(), None
            body = shape({key: part for key, part in exchange.request().items() if part is not None})
            body = {key: part for key, part in body.items() if key not in refused}
            session, headers = self.endpoint.session, self.endpoint.headers
            try:
                return http.exchange(session, "POST", exchange.url, body, headers, self._timeout, exchange.read)
            except ReplyError as error:
                in_stream = error
                return http.Response(error.status, {}, b"")

        # Once the app keeps the conversation, a turn that may have reached it must not be sent again.
        repeatable = exchange.prompt.session is None
        while not (response := self._send(attempt, repeatable)).ok or in_stream:
            if in_stream:
                said = f": {shown(in_stream.said)}" if in_stream.said else ""
                raise ChatError(f"{self._who}'s reply {in_stream}{said}", in_stream.status)
            if not (refused := _refused_parameters(response, body, exchange.optional)):
                raise self._failure(response)
            self.refused.update(refused)
        self._limited = False
        return exchange, response.seconds

    def _send(self, attempt: Callable[[], http.Response], repeatable: bool) -> http.Response:
        def should_retry(response: http.Response) -> bool:
            transient = http.is_transient(response) or response.status == 409
            if self.stopped or _is_out_of_quota(response) or (http.asked_wait(response) or 0) > self._longest_wait:
                return False
            return transient if repeatable else response.status == 429

        waited, wait = 0.0, 2.0
        try:
            response = http.retried(attempt, self._retries, should_retry, repeatable=repeatable)
            while self._retries and _is_bare_limit(response) and should_retry(response) and not self._limited:
                if waited >= RATE_WINDOW_SECONDS:
                    self._limited = True
                    break
                time.sleep(wait)
                waited, wait = waited + wait, min(2 * wait, 16)
                response = attempt()
        except http.HttpError as error:
            raise ChatError(f"{self._who} gave no usable reply: {error}", None, dropped=error.unreachable) from None
        return response

    def _failure(self, response: http.Response) -> ChatError:
        said = _error_of(response).get("message")
        words = shown(said if said and isinstance(said, str) else response.body)
        final = response.status in (401, 402) or _is_out_of_quota(response)
        return ChatError(f"{self._who} answered with {response.status_in_words}: {words}", response.status, final=final)


def _error_in(text: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        body = json.loads(text)
        body = body[0] if isinstance(body, list) and body else body  # as Gemini sends it
        if isinstance(body, dict):
            return body["error"] if isinstance(body.get("error"), dict) else {"message": body.get("error"), **body}
    return text


def _error_of(response: http.Response) -> dict[str, Any]:
    return error if isinstance(error := _error_in(response.body), dict) else {}


def _is_out_of_quota(response: http.Response) -> bool:
    return response.status == 429 and _error_of(response).get("code") == "insufficient_quota"


def _is_bare_limit(response: http.Response) -> bool:
    return response.status == 429 and http.asked_wait(response) is None


def _refused_parameters(response: http.Response, body: Body, optional: Collection[str]) -> list[str]:
    """The optional part of `body` that the server objects to, if it names one."""
    if response.status not in (400, 422):
        return []
    error = _error_of(response)
    said = str(error.get("message") or error.get("detail") or "")
    limits = [name for name in ("max_tokens", "max_completion_tokens") if name in optional]
    # A small context is blamed only if the limit is what overflows it. A prompt that is too long changes nothing.
    if body.keys() & limits and re.search(_OUT_OF_ROOM, said) and re.search("max_.*tokens|completion|output", said):
        return limits
    named = str(error.get("param") or said).replace("json_schema", "response_format")
    refused = [name for name in optional if name in body and name in named][:1]
    return ["json_schema"] if refused == ["response_format"] and "json_schema" in body["response_format"] else refused
