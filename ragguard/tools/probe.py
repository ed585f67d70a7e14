"""Tries an app with one question, to find the target's settings that fit it. Only the given address is called."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote, urlsplit

import jmespath
import msgspec

from ragguard.core.errors import RunError, bad_input
from ragguard.core.reply_parts import answer_key, documents_key
from ragguard.core.rows import Case, Reply
from ragguard.core.settings import Suite
from ragguard.core.wording import quote
from ragguard.core.words import ENGLISH, words
from ragguard.load.retrieved import parse_retrieved
from ragguard.system import http, secrets
from ragguard.system.http import Endpoint
from ragguard.system.parallel import exit_on_termination
from ragguard.system.tree import WorkingTree
from ragguard.targets import TargetContext, target_type
from ragguard.targets.chat_apis import APIS
from ragguard.targets.chat_client import UNAVAILABLE, Prompt, ReplyError, events
from ragguard.targets.live import AppError, LiveTarget, UnreachableError, read_reply

KEY_VARIABLE = "BOT_KEY"
MODEL_VARIABLE = "BOT_MODEL"

Settings = dict[str, Any]

_ENDINGS = {
    "/api/v1/chat/completions": "ragflow",
    "/chat/completions": "openai",
    "/responses": "responses",
    "/chat-messages": "dify",
    "/runs/stream": "langgraph",
    "/runs/wait": "langgraph",
}
_OWN_ROUTES = ("openai", "vercel", "azure-search-demo")  # the APIs that may stand at any address
_QUESTION_KEYS = ("question", "query", "message", "input", "prompt", "text", "user_input", "chatInput", "q")
_QUESTION_KEY = re.compile(r"(?i)\b\w*(?:question|query|message|prompt|input|text)\w*")  # as a refusal names it
_PLAIN_ANSWER_KEYS = ("text", "message")  # which may as well say that all went well
_URL_VARIABLE = "BOT_URL_KEY"
_URL_PARTS = re.compile(
    r"://[^/:@]*:(?P<password>[^/]+)(?=@)|://(?P<user>[^/:@]+)(?=@)"
    r"|[?&#](?P<name>[^=&#]*)=(?P<value>[^&#]+)|(?<![:/])[/?](?!/)(?P<segment>[^/?#&=]+)(?![^/?#&]*=)"
)
_KEY_NAME = re.compile(r"(?i)key$|token$|secret|pass|pwd|auth|sig|credential|^code$")
_LONGEST_WORD = 16
_DEEPEST = 5
_TIMEOUT = 60


def probe_app(app: str, question: str, folder: Path) -> tuple[Settings, list[str]]:
    """The target, and the variables that now stand for keys in its URL.

    Raises InputError for what is neither a call nor a URL, and RunError if the app gives no usable reply.
    """
    if re.match(r"(?i)https?://|\$\{", app):
        url, variables = _without_keys(app)
        return _probe_url(url, question, folder), variables
    if not re.fullmatch(r"[^:\s]+:[^\W\d][\w.]*", app):
        remedy = "write module:function, module:Class.method, script.py:function, or a whole URL with its http://"
        raise bad_input("", 0, f"--app {quote(secrets.scrub(app))} is neither a function nor a URL", remedy)
    target = {"type": "python", "call": app}
    try:
        _tried(target, question, folder)
    except AppError as error:
        raise RunError(f"ragguard: {error}; nothing was written. Check --app, and run init again") from None
    return target, []


def _without_keys(url: str) -> tuple[str, list[str]]:
    """`url` with a variable in place of each password, key or unguessable path. This run sets them itself."""
    variables: list[str] = []

    def lifted(match: re.Match[str]) -> str:
        value = match["password"] or match["user"] or match["value"] or match["segment"]
        is_key = match["password"] or match["user"] or _KEY_NAME.search(match["name"] or "") or _looks_random(value)
        if not is_key or "${" in value:
            return match[0]
        variables.append(f"{_URL_VARIABLE}_{len(variables) + 1}" if variables else _URL_VARIABLE)
        os.environ[variables[-1]] = value
        return f"{match[0].removesuffix(value)}${{{variables[-1]}}}"

    return _URL_PARTS.sub(lifted, url), variables


def _looks_random(value: str) -> bool:
    """A UUID counts, as a webhook's is all that guards it. A date, a version or a model's name does not."""
    runs = re.findall(r"[^\W_]{8,}", unquote(value))
    is_mixed = any(len(re.findall(r"\d+|\D+", run)) > 2 or len(run) >= _LONGEST_WORD for run in runs)
    return is_mixed or secrets.without_shaped(value) != value


def _tried(target: Settings, question: str, folder: Path) -> Reply:
    """Raises AppError."""
    once = {} if target["type"] == "python" else {"retries": 0}
    settings = cast("LiveTarget", msgspec.convert(target | once, target_type(target["type"])))
    context = TargetContext(Suite("app", target=settings, file="--app"), [], WorkingTree(folder), folder, [])
    with exit_on_termination(), closing(settings.connect(context)) as app:
        return app.ask(Case("probe", question), {})


def _probe_url(url: str, question: str, folder: Path) -> Settings:
    given = {
        key: f"${{{name}}}" for key, name in (("api_key", KEY_VARIABLE), ("model", MODEL_VARIABLE)) if os.getenv(name)
    }
    headers = {"Authorization": f"Bearer {given['api_key']}"} if "api_key" in given else {}
    with closing(Endpoint(Suite("app", file="--app"), "target", url, headers, 1)) as endpoint:
        path, errors = urlsplit(endpoint.url).path.rstrip("/"), []
        named = list(dict.fromkeys(api for ending, api in _ENDINGS.items() if path.endswith(ending)))
        for api in named or _OWN_ROUTES:
            target = {"type": "chat", "api": api, "url": url, **given}
            try:
                reply = _tried(target, question, folder)
            except UnreachableError as error:  # whatever it speaks
                raise RunError(f"ragguard: {error}; nothing was written. Start the app, and run init again") from None
            except AppError as error:
                errors.append(error)
            else:
                has_sources = any(not it.from_tool for it in reply.retrieved or ())
                return target if has_sources else _with_own_sources(target, endpoint, question, folder)
        if not named and (plain := _plain_settings(endpoint, question)):
            return {"type": "http", "url": url, **plain} | ({"headers": headers} if headers else {})
    as_json = "" if named else "As plain JSON, it reads the question under none of the usual keys. "
    raise RunError(
        f"ragguard: the app fits no API that init knows, so nothing was written. As a chat API, {errors[0]}. {as_json}"
        f"If it needs a key or a model's name, set {KEY_VARIABLE} or {MODEL_VARIABLE}. "
        "Otherwise run init without --app, and write the target by hand."
    )


def _with_own_sources(target: Settings, endpoint: Endpoint, question: str, folder: Path) -> Settings:
    """A chat app may send its documents in a field of its own."""
    if target["api"] not in ("openai", "langgraph"):
        return target
    exchange = APIS[target["api"]](Prompt(question, model=os.getenv(MODEL_VARIABLE)), endpoint.url)
    sent = _post(endpoint, {key: part for key, part in exchange.request().items() if part is not None})
    with suppress(AppError, ReplyError):
        for path in dict.fromkeys(filter(None, (_sources_path(event.data) for event in events([sent.body])))):
            if _tried(target | {"retrieved": path}, question, folder).retrieved:
                return target | {"retrieved": path}
    return target


def _plain_settings(endpoint: Endpoint, question: str) -> Settings | None:
    """For an app with a JSON API of its own. A key counts only if the app is seen to read the question under it.

    An app that answers an empty request too would otherwise be gated on answers to no question at all.
    """
    empty = _post(endpoint, {})
    unread, tries = _said(empty)[0], []
    missed = [] if unread else _QUESTION_KEY.findall(empty.body[:2000].decode(errors="replace"))[:3]
    sought = set(words(question)) - set(words(unread)) - ENGLISH
    for key in dict.fromkeys([*missed, *_QUESTION_KEYS]):
        said, paths = _said(_post(endpoint, {key: question}))
        settings = {"body": {key: "{question}"}, **paths}
        if said and not unread:
            return settings
        if said and said != unread:
            tries.append((len(sought.intersection(words(said))), settings))
    shared, best = max(tries, key=lambda it: it[0], default=(0, None))
    # With no word of the question in it, another reply proves something only from an app that does not vary.
    return best if shared or _said(_post(endpoint, {}))[0] == unread else None


def _post(endpoint: Endpoint, body: Any) -> http.Response:
    try:
        return http.exchange(endpoint.session, "POST", endpoint.url, body, endpoint.headers, _TIMEOUT)
    except http.HttpError:
        return http.Response(UNAVAILABLE, {}, b"")


def _said(sent: http.Response) -> tuple[str, Settings]:
    """The text of a reply's answer and sources, and their paths unless they are found without. Empty for a refusal."""
    try:
        value = json.loads(sent.body) if sent.ok else None
    except (ValueError, RecursionError):
        return "", {}
    found = {"answer": _answer_path(value), "retrieved": _sources_path(value)}
    paths = {key: path for key, path in found.items() if path}
    # Paths come second, as they would leave out the reply's tools' results and its tokens.
    for used, parts in (({}, value), (paths, {key: jmespath.search(path, value) for key, path in paths.items()})):
        with suppress(AppError):
            reply = read_reply(parts, 0)
            if all(getattr(reply, key) for key in paths):
                texts = (f"{it.id} {it.text or ''}" for it in reply.retrieved or ())
                return " ".join([reply.answer or "", *texts]).strip(), used
    return "", {}


def _records(value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each mapping within `value`, with its JMESPath, the outer ones first."""
    level = [("", value)]
    for _ in range(_DEEPEST):
        singles = ((f"{path}[0]", it[0]) if isinstance(it, list) and len(it) == 1 else (path, it) for path, it in level)
        records = [(path, it) for path, it in singles if isinstance(it, dict)]
        yield from records
        level = [(_joined(path, key), it) for path, record in records for key, it in record.items()]


def _joined(path: str, key: str) -> str:
    return f"{path}.{key if re.fullmatch(r'[A-Za-z_][A-Za-z0-9_]*', key) else json.dumps(key)}".removeprefix(".")


def _answer_path(value: Any) -> str | None:
    sources = _sources_path(value)
    records = [(path, it) for path, it in _records(value) if not (sources and path.startswith(sources))]
    texts = [(path, {key: it for key, it in record.items() if isinstance(it, str)}) for path, record in records]
    named = (_joined(path, key) for path, record in texts if (key := answer_key(record)))
    plain = (_joined(path, key) for key in _PLAIN_ANSWER_KEYS for path, record in texts if key in record)
    return next(chain(named, plain), None)


def _sources_path(value: Any) -> str | None:
    for path, record in _records(value):
        with suppress(ValueError):
            if (key := documents_key(record)) and parse_retrieved(record[key]):
                return _joined(path, key)
    return None
