"""Chat completions against any OpenAI-compatible server, adapting to what that server refuses."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import msgspec

from ragguard.core.settings import Faithfulness, Suite
from ragguard.core.wording import quote
from ragguard.system import http
from ragguard.system.secrets import Secrets

# Generous, because thinking counts toward them; they are there to stop a model that loops.
_MAX_TOKENS = 4096
_MAX_TOKENS_WITH_REASONING = 16384
_ADAPTABLE = ("max_tokens", "max_completion_tokens", "temperature", "seed", "response_format")
_OUTAGES_BEFORE_ANY_REPLY = 5
_OUTAGES_IN_A_ROW = 20
_MOST_CHARACTERS_A_TOKEN = 7  # prose has about 4.5
_SMALLEST_CONTEXT_TOKENS = 1000


class ChatError(Exception):
    """No usable completion came. The message holds no secret."""


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class ChatClient:
    """Reads the key and the URL's variables, so make one only when a verdict is missing from the cache."""

    def __init__(self, suite: Suite, settings: Faithfulness) -> None:
        self._settings = settings
        self._secrets = Secrets()
        base = self._secrets.expand_url(settings.url or "", suite.file, suite.line_of("faithfulness.url"))
        self._url = _endpoint(base)
        self._headers = self._authorization(suite) | {
            name.lower(): self._secrets.expand(value, suite.file, suite.line_of(f"faithfulness.headers.{name}"))
            for name, value in settings.headers.items()
        }
        self._session = http.open_session(self._url, settings.concurrency)
        self._refused: set[str] = set()
        self._outages = 0
        self._has_replied = False
        self._down: str | None = None

    def complete(self, system: str, user: str, schema: dict[str, Any]) -> str:
        """The text of a complete reply, or ChatError. Many threads call this at once."""
        if self._down:
            raise ChatError(f"the judge was not asked, because it is down: {self._down}")
        while True:
            body = self._body(system, user, schema)
            response = self._post(body)
            if response.status == 200:
                self._has_replied, self._outages = True, 0
                return self._content(response, len(" ".join(f"{system} {user}".split())))
            refused = _refused_parameter(response, body)
            if refused is None:
                raise self._failure(response)
            self._refused.add(refused)

    def shown(self, text: str) -> str:
        """The server's text, fit to stand in a message."""
        return quote(self._secrets.scrub(text), 200)

    def close(self) -> None:
        self._session.close()

    def _authorization(self, suite: Suite) -> dict[str, str]:
        if not self._settings.api_key:
            return {}
        key = self._secrets.expand(self._settings.api_key, suite.file, suite.line_of("faithfulness.api_key"))
        if key == self._settings.api_key:
            self._secrets.remember(key, "${api_key}")
        older_azure = "/openai/deployments/" in self._url
        return {"api-key": key} if older_azure else {"authorization": f"Bearer {key}"}

    def _body(self, system: str, user: str, schema: dict[str, Any]) -> dict[str, Any]:
        refused = self._refused.copy()
        structured = {"type": "json_schema", "json_schema": {"name": "verdicts", "strict": True, "schema": schema}}
        body = {
            "model": self._settings.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "temperature": 0,
            "seed": 0,
            "response_format": {"type": "json_object"} if "json_schema" in refused else structured,
            "max_tokens": _MAX_TOKENS,  # the older name comes first, since Ollama ignores the newer
        }
        if "max_tokens" in refused:
            body["max_completion_tokens"] = _MAX_TOKENS_WITH_REASONING
        return {name: value for name, value in body.items() if name not in refused}

    def _post(self, body: dict[str, Any]) -> http.Response:
        try:
            return http.send(
                self._session,
                "POST",
                self._url,
                body=body,
                headers=self._headers,
                timeout=self._settings.timeout,
                retries=self._settings.retries,
                should_retry=lambda response: self._down is None and _is_worth_retrying(response),
            )
        except http.HttpError as error:
            raise self._outage(f"the judge gave no usable reply: {error}") from None

    def _failure(self, response: http.Response) -> ChatError:
        said = _error_of(response).get("message") or response.body.decode("utf-8", "replace")
        message = f"the judge answered with HTTP status {response.status}: {self.shown(str(said))}"
        if response.status in (401, 402) or _is_out_of_quota(response):
            self._down = message
        return ChatError(message) if response.status in (400, 413, 422) else self._outage(message)

    def _outage(self, message: str) -> ChatError:
        self._outages += 1
        if self._outages >= (_OUTAGES_IN_A_ROW if self._has_replied else _OUTAGES_BEFORE_ANY_REPLY):
            self._down = message
        return ChatError(message)

    def _content(self, response: http.Response, prompt_characters: int) -> str:
        try:
            completion = msgspec.json.decode(response.body, type=_Completion)
            choice = completion.choices[0]
        except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
            said = self.shown(response.body.decode("utf-8", "replace"))
            raise ChatError(f"the judge's reply is not a chat completion: {said}") from None
        if choice.message.refusal:
            raise ChatError(f"the judge refused: {self.shown(choice.message.refusal)}")
        if choice.finish_reason not in ("stop", "eos", "end_turn", None):
            raise ChatError(f"the judge's reply is unfinished (finish_reason {self.shown(choice.finish_reason or '')})")
        if not choice.message.content:
            raise ChatError("the judge's reply is empty")
        tokens = (completion.usage and completion.usage.prompt_tokens) or 0
        if _SMALLEST_CONTEXT_TOKENS <= tokens < prompt_characters / _MOST_CHARACTERS_A_TOKEN:
            raise ChatError(
                f"the judge read only {tokens:,} tokens of {prompt_characters:,} characters, so its server cut the "
                "prompt short; raise the server's context length"
            )
        return choice.message.content


def _endpoint(base: str) -> str:
    parts = urlsplit(base)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return urlunsplit(parts._replace(path=f"{path}/chat/completions"))


def _error_of(response: http.Response) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        body = json.loads(response.body)
        if isinstance(body, dict):
            error = body.get("error", body)
            return error if isinstance(error, dict) else {"message": error}
    return {}


def _is_out_of_quota(response: http.Response) -> bool:
    return response.status == 429 and _error_of(response).get("code") == "insufficient_quota"


def _is_worth_retrying(response: http.Response) -> bool:
    return (http.is_transient(response) or response.status == 409) and not _is_out_of_quota(response)


def _refused_parameter(response: http.Response, body: dict[str, Any]) -> str | None:
    """The optional part of `body` that the server objects to, if it names one."""
    if response.status not in (400, 422):
        return None
    error = _error_of(response)
    named = str(error.get("param") or error.get("message") or error.get("detail") or "")
    named = named.replace("json_schema", "response_format")
    refused = next((name for name in _ADAPTABLE if name in body and name in named), None)
    if refused == "response_format" and "json_schema" in body[refused]:
        return "json_schema"
    return refused
