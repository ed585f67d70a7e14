"""Asks any OpenAI-compatible server for the `llm` judge's verdicts, in a structured and repeatable way."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from ragguard.checks.faithfulness import Faithfulness
from ragguard.core.judging import NoVerdict
from ragguard.core.rows import Message, as_dicts
from ragguard.core.settings import Suite
from ragguard.judges.verdict_cache import Verdict
from ragguard.load.parsers import JsonFault, parse_json
from ragguard.system import http
from ragguard.system.http import Endpoint
from ragguard.targets.chat_apis import Completion, completions_url
from ragguard.targets.chat_client import ChatError, Client, Prompt
from ragguard.targets.live import shown

if TYPE_CHECKING:
    from ragguard.judges.llm import Task

_STATEMENTS_A_REQUEST = 20
_LONGEST_EVIDENCE_WORDS = 120
# They are there to stop a model that loops. Thinking counts toward them, so a model that runs out gets the larger.
_MAX_TOKENS = 4096
_MAX_TOKENS_WITH_REASONING = 16384
_OUTAGES_BEFORE_ANY_REPLY = 5
_OUTAGES_IN_A_ROW = 20
_MOST_CHARACTERS_A_TOKEN = 7  # prose has about 4.5
_SMALLEST_CONTEXT_TOKENS = 1000


class _Judgement(Completion):
    optional = ("max_tokens", "max_completion_tokens", "temperature", "seed", "response_format")


class _Mark(msgspec.Struct):
    supported: bool
    evidence: str | None = None


class ChatClient:
    """Reads the key and the URL's variables, so make one only when a verdict is missing from the cache."""

    def __init__(self, suite: Suite, settings: Faithfulness) -> None:
        self._settings = settings
        endpoint = Endpoint(suite, "faithfulness", settings.url or "", settings.headers, settings.concurrency)
        endpoint.authorize(settings.api_key)
        self._url = completions_url(endpoint.url)
        self._client = Client(endpoint, "the judge", settings.timeout, settings.retries, http.LONGEST_WAIT_SECONDS)
        self.close = endpoint.close
        self._outages, self._most_outages = 0, _OUTAGES_BEFORE_ANY_REPLY
        self._down: str | None = None

    def verdicts(self, task: Task) -> tuple[Verdict, ...] | NoVerdict:
        """One for each statement. Many threads call this at once."""
        verdicts = []
        for start in range(0, len(task.statements), _STATEMENTS_A_REQUEST):
            batch = {str(n): text for n, text in enumerate(task.statements[start : start + _STATEMENTS_A_REQUEST], 1)}
            try:
                marks = _marks(self._complete(task.system, _user_prompt(task, batch), _reply_schema(batch)), batch)
            except ChatError as error:
                return NoVerdict(str(error))
            for number, text in batch.items():
                verdicts.append(
                    Verdict(marks[number].supported, _locate(marks[number].evidence or "", task.texts), text)
                )
        return tuple(verdicts)

    def _complete(self, system: str, user: str, schema: dict[str, Any]) -> str:
        """The text of a complete reply, or ChatError."""
        if self._down:
            raise ChatError(f"the judge was not asked, because it is down: {self._down}")
        prompt = Prompt(user, [Message("system", system)], self._settings.model)
        try:
            reply = self._ask(prompt, schema, self._settings.max_tokens)
        except ChatError as error:
            self._note(error)
            raise
        self._note(None)
        if reply.refusal:
            raise ChatError(f"the judge refused: {shown(reply.answer)}")
        if not reply.answer:
            raise ChatError("the judge's reply is empty")
        tokens, characters = reply.prompt_tokens or 0, len(" ".join(f"{system} {user}".split()))
        if _SMALLEST_CONTEXT_TOKENS <= tokens < characters / _MOST_CHARACTERS_A_TOKEN:
            raise ChatError(
                f"the judge read only {tokens:,} tokens of {characters:,} characters, so its server cut the "
                "prompt short; raise the server's context length"
            )
        return reply.answer

    def _ask(self, prompt: Prompt, schema: dict[str, Any], most: int | None) -> Completion:
        reply, _ = self._client.ask(lambda: _Judgement(prompt, self._url), lambda it: self._body(it, schema, most))
        if not reply.cut_off:
            return reply
        if most or "max_tokens" in self._client.refused:
            remedy = "if the model thinks first, raise faithfulness.max_tokens"
            raise ChatError(f"the judge's reply was cut short at its token limit; {remedy}")
        return self._ask(prompt, schema, _MAX_TOKENS_WITH_REASONING)

    def _body(self, asked: dict[str, Any], schema: dict[str, Any], most: int | None) -> dict[str, Any]:
        refused = self._client.refused
        structured = {"type": "json_schema", "json_schema": {"name": "verdicts", "strict": True, "schema": schema}}
        body = {
            "model": self._settings.model,
            "messages": asked["messages"],
            "temperature": 0,
            "seed": 0,
            "response_format": {"type": "json_object"} if "json_schema" in refused else structured,
            "max_tokens": most or _MAX_TOKENS,  # the older name comes first, since Ollama ignores the newer
        }
        if "max_tokens" in refused:
            body["max_completion_tokens"] = most or _MAX_TOKENS_WITH_REASONING
        return body

    def _note(self, error: ChatError | None) -> None:
        if error is None or error.status == 200:
            self._outages, self._most_outages = 0, _OUTAGES_IN_A_ROW
        elif error.status not in (400, 413, 422):
            self._outages += 1
            if error.final or self._outages >= self._most_outages:
                self._down, self._client.stopped = str(error), True


def _user_prompt(task: Task, statements: dict[str, str]) -> str:
    """JSON, so that no text can close its own quotes."""
    claim = task.claim
    data = {
        "documents": task.texts,
        **({"messages_before_the_question_not_evidence": as_dicts(claim.history)} if claim.history else {}),
        "question": claim.question,
        "answer": claim.text if claim.kind == "support" else task.texts[0],
        "statements": statements,
    }
    # A server would read <|im_end|> or </s> as the end of the message, even inside a JSON string.
    return json.dumps(data, ensure_ascii=False).replace("<|", "\\u003c|").replace("</", "<\\/")


def _reply_schema(statements: dict[str, str]) -> dict[str, Any]:
    """A key for each statement, not a list: every server enforces required keys, but not all enforce minItems."""
    mark = _closed_object({"evidence": {"type": "string"}, "supported": {"type": "boolean"}})
    return _closed_object(dict.fromkeys(statements, mark))


def _closed_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _marks(content: str, statements: dict[str, str]) -> dict[str, _Mark]:
    try:
        marks = msgspec.convert(parse_json(_unwrapped(content)), dict[str, _Mark])
    except (JsonFault, msgspec.ValidationError):
        raise ChatError(f"the judge's reply is not in the JSON form that was asked for: {shown(content)}") from None
    if marks.keys() != statements.keys():
        fault = f"does not mark exactly the statements 1 to {len(statements)}"
        raise ChatError(f"the judge's reply {fault}: {shown(content)}")
    return marks


def _unwrapped(content: str) -> str:
    """`content` without the reasoning block or code fence that some models put round their JSON."""
    text = content.strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    if text.startswith("```"):
        fenced, _, remark = text[3:].rpartition("```")
        if "{" not in remark:  # which might be a second verdict
            return fenced[4:] if fenced[:4].lower() == "json" else fenced
    return text


def _locate(evidence: str, documents: Sequence[str]) -> tuple[int, int, int] | None:
    """The document and span that `evidence` quotes. A quotation that the model made up is never shown."""
    words = evidence.strip(" \"'“”…").split()[:_LONGEST_EVIDENCE_WORDS]
    if not any(map(str.isalnum, evidence)):
        return None
    pattern = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
    for index, text in enumerate(documents):
        if match := pattern.search(text):
            return index, match.start(), match.end()
    return None
