"""The `http` and `chat` targets: one POST for each question, and JMESPath into what comes back."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult
from msgspec import Meta

from ragguard.core.errors import bad_input
from ragguard.core.reply_parts import documents_key, is_cut_off, listed
from ragguard.core.rows import Case, Message, Reply, as_dicts
from ragguard.core.settings import Needs, Retries, Suite, Text
from ragguard.core.wording import quote
from ragguard.system import http, secrets
from ragguard.system.http import Endpoint
from ragguard.targets import Advance, TargetContext
from ragguard.targets.chat_apis import APIS, Api
from ragguard.targets.chat_client import ChatError, Client, Exchange, Prompt
from ragguard.targets.live import (
    App,
    AppError,
    LiveTarget,
    LostTurnError,
    OutageError,
    Session,
    UnreachableError,
    read_reply,
    shown,
)

if TYPE_CHECKING:
    from ragguard.targets.serve import Server

ABOUT_THE_QUESTION = (400, 409, 413, 422)  # any other status may as well meet every question
NULL = object()
_PLACEHOLDER = re.compile(r"\{(question|history|messages|vars(?:\.[^{}\s]+)?)\}")


class WebTarget(LiveTarget, frozen=True, kw_only=True):
    url: Text  # where each question is posted; ${NAME} reads the environment
    headers: dict[str, str] = {}  # request headers, in which ${NAME} reads the environment
    retrieved: Text | None = None  # JMESPath to the list of documents in the reply
    fields: dict[Literal["id", "text", "score"], Text] = {}  # JMESPath to each part of one document
    retries: Retries = 3  # how often a request is sent again after a 429, a 5xx or a dropped connection
    serve: Text | Annotated[tuple[str, ...], Meta(min_length=1)] | None = None  # the command that starts the app

    needs: ClassVar[Needs] = frozenset(["network"])


class HttpTarget(WebTarget, frozen=True, kw_only=True):
    type: str = "http"
    body: Any = None  # the JSON to post, with {question}, {history}, {messages} and {vars.NAME} where those go
    answer: Text | None = None  # JMESPath to the answer in the reply

    def connect(self, context: TargetContext) -> WebApp:
        return HttpApp(self, context).with_server(self)


class ChatTarget(WebTarget, frozen=True, kw_only=True):
    type: str = "chat"
    api: Api = "openai"  # the API that the app speaks
    model: Text | None = None  # the model, or RAGFlow's chat id, or LangGraph's assistant
    api_key: Text | None = None  # the key, best given as ${NAME}
    body: dict[str, Any] = {}  # further fields of the request, in which {vars.NAME} stands for a case's variable

    def connect(self, context: TargetContext) -> WebApp:
        return ChatApp(self, context).with_server(self)

    def ask_all(self, app: App, cases: Sequence[Case], times: int, advance: Advance) -> list[list[Reply]]:
        replies = super().ask_all(app, cases, times, advance)
        if isinstance(app, ChatApp) and app.hides_documents:
            for reply in chain.from_iterable(replies):
                reply.retrieved = None
        return replies


class WebApp(ExitStack):
    def __init__(self, target: WebTarget, body: Any, context: TargetContext) -> None:
        super().__init__()
        self._context, suite = context, context.suite
        self._fields = {key: compile_path(path, f"target.fields.{key}", suite) for key, path in target.fields.items()}
        self._endpoint = Endpoint(suite, "target", target.url, target.headers, target.concurrency)
        self._body = Template(body, suite)
        self._server: Server | None = None
        self.callback(self._endpoint.close)

    def with_server(self, target: WebTarget) -> WebApp:
        """Called once the settings are known to be sound, as nothing closes an app that could not be made."""
        if target.serve:
            from ragguard.targets.serve import served  # which loads psutil

            server = served(target.serve, self._endpoint.url, self._context, target.timeout)
            self._server = self.enter_context(server)
        return self

    def ask(self, case: Case, session: Session, *, probe: bool = False) -> Reply:
        if self._server:
            self._server.start()
        try:
            return self._reply(case, session)
        except (JMESPathError, TypeError, RecursionError) as error:
            raise AppError(f"a JMESPath cannot be applied to the app's reply: {shown(str(error))}") from None
        except OutageError:
            if self._server:
                self._server.raise_if_ended()
            raise

    def _reply(self, case: Case, session: Session) -> Reply:
        raise NotImplementedError

    def _renamed(self, documents: Any) -> Any:
        """The documents under our own field names."""
        if not (self._fields and isinstance(documents, list)):
            return documents
        for key, path in self._fields.items():
            if documents and all(search_keeping_null(path, document) is None for document in documents):
                raise AppError(f"`fields.{key}` ({quote(path.expression)}) matches nothing in the documents")
        return [
            {**(it if isinstance(it, dict) else {}), **{key: path.search(it) for key, path in self._fields.items()}}
            for it in documents
        ]


class HttpApp(WebApp):
    def __init__(self, target: HttpTarget, context: TargetContext) -> None:
        super().__init__(target, {"question": "{question}"} if target.body is None else target.body, context)
        self._target, suite = target, context.suite
        self._paths = {
            key: compile_path(path, f"target.{key}", suite)
            for key, path in (("answer", target.answer), ("retrieved", target.retrieved))
            if path is not None
        }
        if self._body.names.isdisjoint(("question", "messages")):
            message = "the body has no {question}, so the app would never see the question"
            remedy = 'add it in quotes, as in body: {query: "{question}"}'
            raise bad_input(suite.file, suite.line_of("target.body"), message, remedy)

    def _reply(self, case: Case, session: Session) -> Reply:
        if case.history and self._body.names.isdisjoint(("history", "messages")):
            raise AppError('the app would never see this case\'s history; add "{history}" or "{messages}" to its body')
        self._context.note_unused(case, self._body.unused_vars(case))
        response = self._post(self._body.filled(case))
        if not response.ok:
            message = f"the app answered with {response.status_in_words}: {shown(response.body)}"
            raise _app_error(message, response.status)
        try:
            value = json.loads(response.body)
        except (ValueError, RecursionError):
            streamed = response.body.lstrip().startswith((b"data:", b"event:"))
            hint = " (a stream needs type: chat)" if streamed else ""
            raise AppError(f"the app's reply is not JSON{hint}: {shown(response.body)}") from None
        try:
            return read_reply(self._mapped(value), response.seconds)
        except AppError as error:
            raise AppError(f"{error}; it sent {shown(response.body)}") from None

    def _post(self, body: Any) -> http.Response:
        endpoint, timeout = self._endpoint, self._target.timeout

        def should_retry(response: http.Response) -> bool:
            return http.is_transient(response) and (http.asked_wait(response) or 0) <= timeout

        attempt = partial(http.exchange, endpoint.session, "POST", endpoint.url, body, endpoint.headers, timeout)
        try:
            return http.retried(attempt, self._target.retries, should_retry)
        except http.HttpError as error:
            raise UnreachableError(f"the app gave no usable reply: {error}") from None

    def _mapped(self, value: Any) -> Any:
        """The reply under our own field names."""
        if self._paths:
            found = {key: search_keeping_null(path, value) for key, path in self._paths.items()}
            for key, path in self._paths.items():
                if found[key] is None:
                    raise matches_nothing(key, path)
            parts = {key: None if part is NULL else part for key, part in found.items()}
            cut_off = any(map(is_cut_off, [value, *_holders(value, found.get("answer", NULL))]))
            value = {"retrieved": None, **parts, "cut_off": cut_off}
        if isinstance(value, dict):
            return {**value, key: self._renamed(value[key])} if (key := documents_key(value) or "") else value
        return self._renamed(value)


class ChatApp(WebApp):
    def __init__(self, target: ChatTarget, context: TargetContext) -> None:
        super().__init__(target, target.body, context)
        self._target, self._kind, suite = target, APIS[target.api], context.suite
        self._path = compile_path(target.retrieved, "target.retrieved", suite) if target.retrieved else None
        self.hides_documents = self._kind.may_hide_documents and not self._path  # until a reply shows one
        self._endpoint.authorize(target.api_key, self._kind.key_header)
        self._model = target.model and secrets.expand(target.model, suite.file, suite.line_of("target.model"))
        self._client = Client(self._endpoint, "the app", target.timeout, target.retries, longest_wait=target.timeout)
        probe = _merged(self._kind(Prompt("\0"), self._endpoint.url).request(), target.body)
        if "\\x00" not in repr(probe) and self._body.names.isdisjoint(("question", "messages")):
            message = "the body replaces the question, so the app would never see it"
            raise bad_input(suite.file, suite.line_of("target.body"), message, "give only further fields")

    def close(self) -> None:
        self._client.stopped = True
        super().close()

    def _reply(self, case: Case, session: Session) -> Reply:
        prompt = Prompt(case.question, case.history, self._model, case.vars, session.get("id"))
        if case.history and not (self._kind.takes_history or prompt.session):
            api = self._target.api
            raise AppError(f"{api} takes no history, only a conversation that it began; write the case as turns")
        self._context.note_unused(case, () if self._kind.takes_vars else self._body.unused_vars(case))
        start, extra = partial(self._kind, prompt, self._endpoint.url), self._body.filled(case)
        try:
            exchange, seconds = self._client.ask(start, partial(_merged, extra=extra))
        except ChatError as error:
            if prompt.session and error.passing:
                raise LostTurnError(str(error), self._target.retries) from None
            raise _app_error(str(error), error.status) from None
        found = _documents_at(self._path, exchange) if self._path else exchange.retrieved
        if not (exchange.answer.strip() or exchange.cut_off):
            raise AppError("the app's reply holds no answer")
        session["id"], documents = exchange.session, self._renamed(found)
        if exchange.tool_results and isinstance(documents, list | None):
            documents = [*(documents or ()), *exchange.tool_results]
        if documents:
            self.hides_documents = False
        parts = {key: getattr(exchange, key) for key in ("answer", "tokens", "first_token", "cut_off")}
        return read_reply({**parts, "retrieved": documents}, seconds)


def _app_error(message: str, status: int | None) -> AppError:
    if status is None:
        return UnreachableError(message)
    return AppError(message) if status in (200, *ABOUT_THE_QUESTION) else OutageError(message)


def _documents_at(path: ParsedResult, exchange: Exchange) -> Any:
    """The last event with documents wins. On a thread, though, the first state still holds the last turn's."""
    found = None
    for data in exchange.received:
        match = path.search(data)
        if exchange.sends_whole_state and "messages" in data and (match is not None or found is not None):
            found = match or []
        elif match or (match == [] and found is None):
            found = match
    if found is None:
        raise matches_nothing("retrieved", path)
    return found


def _holders(value: Any, answer: Any) -> list[Any]:
    """The parts of a reply on the way to its answer. Any of them may say why the answer ended."""
    if value == answer:
        return [value]
    inner = value.values() if isinstance(value, dict) else listed(value)
    found = [holder for item in inner for holder in _holders(item, answer)]
    return [value, *found] if found else []


def compile_path(expression: str, key: str, suite: Suite) -> ParsedResult:
    try:
        return jmespath.compile(expression)
    except (JMESPathError, RecursionError):
        remedy = 'write a path such as data.sources or choices[0].text, with "double quotes" round an unusual key'
        raise bad_input(suite.file, suite.line_of(key), f"{quote(expression)} is not valid JMESPath", remedy) from None


def search_keeping_null(path: ParsedResult, value: Any) -> Any:
    """JMESPath gives None both for a null and for a path that leads nowhere. Here a null gives `NULL`."""
    found = path.search(value)
    if found is None and path.search(_replaced(value, NoneType, lambda _: NULL)) is NULL:
        return NULL
    return found


def matches_nothing(key: str, path: ParsedResult) -> AppError:
    return AppError(f"`{key}` ({quote(path.expression)}) matches nothing in the app's reply")


def _merged(body: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """`extra` laid over `body`, at any depth. A list of messages goes before ours, as a system prompt must."""
    merged = dict(body)
    for key, value in extra.items():
        ours = body.get(key)
        if isinstance(value, dict) and isinstance(ours, dict):
            value = _merged(ours, value)
        elif key in ("messages", "input") and isinstance(value, list) and isinstance(ours, list):
            value = value if value[-1:] == ours[-1:] else value + ours
        merged[key] = value
    if merged.get("stream") is False:
        merged.pop("stream_options", None)
    return merged


class Template:
    """Secrets are filled in first and placeholders in one pass, so that no case's text can name either."""

    def __init__(self, body: Any, suite: Suite) -> None:
        self.names: set[str] = set()
        _replaced(body, str, lambda text: self.names.update(_PLACEHOLDER.findall(text)))
        self._body = _replaced(body, str, lambda text: secrets.expand(text, suite.file, suite.line_of("target.body")))

    def unused_vars(self, case: Case) -> list[str]:
        return [name for name in case.vars or () if self.names.isdisjoint(("vars", f"vars.{name}"))]

    def filled(self, case: Case) -> Any:
        """A placeholder that stands alone keeps its value's type. Within a text, it becomes text."""

        def fill(text: str) -> Any:
            if alone := _PLACEHOLDER.fullmatch(text):
                return _value(alone[1], case)
            return _PLACEHOLDER.sub(lambda match: _as_text(match[1], case), text)

        return _replaced(self._body, str, fill)


def _value(name: str, case: Case) -> Any:
    if name == "question":
        return case.question
    if name in ("history", "messages"):
        return as_dicts(case.history if name == "history" else (*case.history, Message("user", case.question)))
    variables, key = case.vars or {}, name.partition(".")[2]
    if key and key not in variables:
        raise AppError(f"the target's body needs {quote(key)}, which this case lacks; add it to the case's vars")
    return variables[key] if key else variables


def _as_text(name: str, case: Case) -> str:
    value = _value(name, case)
    if name in ("history", "messages"):
        return "\n".join(f"{message['role']}: {message['content']}" for message in value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _replaced(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A copy of some JSON, in which each value of this kind is changed."""
    if isinstance(value, dict):
        return {key: _replaced(item, kind, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replaced(item, kind, change) for item in value]
    return change(value) if isinstance(value, kind) else value
