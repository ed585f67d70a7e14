"""Each chat API: its request, and how its events add up to a reply."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise, zip_longest
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit, urlunsplit
from uuid import uuid4

from ragguard.core.reply_parts import (
    UnreadableError,
    as_evidence,
    documents_of,
    field,
    first,
    is_cut_off,
    is_cut_reason,
    latest_turn,
    reply_parts,
)
from ragguard.core.rows import as_dicts
from ragguard.load.conversations import text_of
from ragguard.targets.chat_client import Exchange, failure, unfinished

_FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_CALL_AND_OUTPUT = ("function_call", "function_call_output")
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_RESEARCH_LOG = re.compile(r"<retrieving>.*?(?:</retrieving>\s*|$)", re.DOTALL)
_THREAD = re.compile(r"(?<=/threads/)[^/]+(?=/runs/)")


class Completion(Exchange):
    """OpenAI's chat completions, as vLLM, Ollama, llama.cpp, Azure and Open WebUI also serve them."""

    end_marker = "a finish_reason or [DONE]"
    optional: ClassVar[tuple[str, ...]] = ("stream_options",)
    refusal = False
    _awaits_tool = False

    def request(self) -> dict[str, Any]:
        return {
            "model": self.prompt.model,
            "messages": as_dicts(self.prompt.messages),
            "stream": True,
            "stream_options": {"include_usage": True},
        }

    def take(self, name: str, data: dict[str, Any]) -> None:
        self.count(data.get("usage"))
        if isinstance(sources := data.get("sources"), list) and _are_open_webuis(sources):
            self.retrieved = _by_source(sources) or self.retrieved or []
        for choice in (choice for choice in data.get("choices") or () if not choice.get("index")):
            streamed = choice.get("delta") is not None
            self._take_message(choice["delta"] if streamed else choice.get("message") or {}, streamed=streamed)
            if error := choice.get("error"):
                raise failure(error)
            reason = (choice.get("finish_reason") or "").lower()
            if reason in ("tool_calls", "function_call"):  # a server that runs its own tools goes on to the answer
                self.say(None, anew=True)
                self._awaits_tool = True
            elif reason and reason not in _FINISHED and not is_cut_reason(reason):
                raise unfinished(f"finish_reason {reason}")
            self.cut_off = self.cut_off or is_cut_reason(reason)
            self.whole = self.whole or bool(reason) or not (streamed or self.streamed)

    def _take_message(self, message: dict[str, Any], *, streamed: bool) -> None:
        context = message.get("context")
        if isinstance(context, dict) and context.get("citations") is not None:  # Azure's On Your Data
            self.retrieved = context["citations"]
        if message.get("role") == "tool":
            self.tool_results += as_evidence(message.get("name"), message.get("content"))
            return
        self.refusal = self.refusal or bool(message.get("refusal"))
        self.say(text_of(message.get("content")) or message.get("refusal"), anew=bool(message) and not streamed)

    def error_in(self, data: dict[str, Any]) -> Any:
        """Each server has a shape of its own, but none has choices."""
        says_so = any(
            re.match("(?i)error|exception|detail$|code$|status_code$", key) and it for key, it in data.items()
        )
        is_failure = says_so and not (data.get("choices") or data.get("usage") or data.get("code") == 200)
        return super().error_in(data) or (is_failure and data)

    def done(self) -> None:
        self.whole = self.over = True

    def read(self, chunks: Iterable[bytes]) -> None:
        super().read(chunks)
        if self._awaits_tool and not self.parts:
            raise unfinished("it ends by calling a tool")


def completions_url(base: str) -> str:
    parts = urlsplit(base)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return urlunsplit(parts._replace(path=f"{path}/chat/completions"))


def _are_open_webuis(sources: list[Any]) -> bool:
    return all(isinstance(source, dict) and isinstance(source.get("document"), list) for source in sources)


def _by_source(sources: list[dict[str, Any]]) -> list[dict[str, str]]:
    """One document for each distinct source, since that is what Open WebUI's [1] counts."""
    found: dict[str, tuple[str, list[str]]] = {}
    for source in sources:
        origin = source.get("source") or {}
        for text, metadata in zip_longest(source["document"], source.get("metadata") or ()):
            own = (metadata or {}).get("source")
            name = own or origin.get("name") or origin.get("id") or ""
            found.setdefault(own or origin.get("id") or "", (name, []))[1].append(text or "")
    return [{"id": name, "text": "\n\n".join(texts)} for name, texts in found.values()]


class Response(Exchange):
    """OpenAI's Responses API. The history is sent again, since not every server stores responses."""

    end_marker = "response.completed"
    optional = ("include",)

    def request(self) -> dict[str, Any]:
        return {
            "model": self.prompt.model,
            "input": [{"type": "message", **message} for message in as_dicts(self.prompt.messages)],
            "stream": True,
            "include": ["file_search_call.results"],
        }

    def take(self, name: str, data: dict[str, Any]) -> None:
        kind = data.get("type") or name
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self.say(data["delta"])
        elif kind in _ENDS:
            self._finish({"status": kind.partition(".")[2], **data["response"]})
        elif not kind and "output" in data:
            self._finish(data)

    def _finish(self, response: dict[str, Any]) -> None:
        if response.get("error"):
            raise failure(response["error"])
        items, status = response.get("output") or (), response.get("status", "completed")
        self.cut_off = status == "incomplete"
        if status != "completed" and not self.cut_off:
            raise unfinished(status)
        calls, outputs = ({it.get("call_id") for it in items if it.get("type") == kind} for kind in _CALL_AND_OUTPUT)
        if calls - outputs and not self.cut_off:
            raise unfinished("it ends by calling a tool")
        if messages := [item for item in items if item.get("type") == "message"]:
            final = (message["content"] for message in messages if message.get("phase") != "commentary")
            self.say("\n\n".join("".join(map(_cited, content)) for content in final), anew=True)
        self.tool_results = [found for it in items for found in as_evidence(it.get("name"), it.get("output"))]
        searches = [it.get("results") for it in items if it.get("type") == "file_search_call"]
        if searches := [results for results in searches if results is not None]:
            found = (result for results in searches for result in results)
            self.retrieved = [{**it, "id": it.get("filename") or it.get("file_id")} for it in found]
        self.count(response.get("usage"))
        self.whole = self.over = True


def _cited(part: dict[str, Any]) -> str:
    """The text, with the citations that come beside it written in where the customer sees them."""
    text, pieces, start = text_of(part), [], 0
    notes = (note for note in part.get("annotations") or () if note.get("type") == "file_citation")
    for index, name in sorted({(it.get("index", len(text)), it.get("filename") or it["file_id"]) for it in notes}):
        at = max(index, start)
        while 0 < at < len(text) and not text[at].isspace() and not text[at - 1].isspace():  # never within a word
            at += 1
        pieces += [text[start:at], f" [{name}]"]
        start = at
    return "".join([*pieces, text[start:]])


class UiStream(Exchange):
    """The Vercel AI SDK's UI message stream."""

    end_marker = "a finish event"
    _step_start = (0, 0, 0)  # how many parts, sources and results came before this step
    _in_text = False

    def request(self) -> dict[str, Any]:
        self.session = self.session or str(uuid4())
        messages = [
            {"id": f"{self.session}-{at}", "role": message.role, "parts": [{"type": "text", "text": message.content}]}
            for at, message in enumerate(self.prompt.messages)
        ]
        return {"id": self.session, "messages": messages, "trigger": "submit-message", "model": self.prompt.model}

    def take(self, name: str, data: dict[str, Any]) -> None:
        kind, metadata = data.get("type"), data.get("messageMetadata")
        if isinstance(metadata, dict):
            self.count(metadata.get("totalUsage") or metadata.get("usage") or metadata)
        if kind in ("text-start", "text-delta", "text-end"):
            self._in_text = kind != "text-end"
            self.say("\n\n" if kind == "text-start" and self.parts else data.get("delta"))
        elif kind == "start-step":
            self._step_start = len(self.parts), len(self.retrieved or ()), len(self.tool_results)
        elif kind == "reset-step":
            lists = self.parts, self.retrieved or [], self.tool_results
            for kept, start in zip(lists, self._step_start, strict=True):
                del kept[start:]
            self.retrieved = self.retrieved or None
        elif kind in ("source-url", "source-document"):  # a provider makes up each sourceId afresh
            name = data.get("url") or data.get("filename") or data.get("title") or data["sourceId"]
            self.retrieved = [*(self.retrieved or ()), {**data, "id": name, "aliases": [data.get("sourceId")]}]
        elif kind == "tool-output-available" and not data.get("preliminary"):
            self.tool_results += as_evidence(None, data.get("output"))
        elif kind == "abort":
            raise failure(data.get("reason") or kind)
        elif kind == "finish":
            reason = data.get("finishReason") or "stop"
            self.cut_off, self.whole = is_cut_reason(reason), True
            if reason != "stop" and not self.cut_off:
                raise unfinished(f"finishReason {reason}")

    def done(self) -> None:
        """The adapter for LlamaIndex sends no finish."""
        self.whole, self.over = self.whole or not self._in_text, True


class DifyMessage(Exchange):
    """Dify's chat messages. The app keeps the conversation."""

    end_marker = "message_end"
    takes_history = False
    takes_vars = may_hide_documents = True
    _by_agent = False

    def request(self) -> dict[str, Any]:
        return {
            "query": self.prompt.question,
            "inputs": self.prompt.vars or {},
            "user": "ragguard",
            "response_mode": "streaming",
            "conversation_id": self.session,
        }

    def take(self, name: str, data: dict[str, Any]) -> None:
        kind = data.get("event", "message")
        self.session = data.get("conversation_id") or self.session
        if kind in ("message", "agent_message", "message_replace"):
            # An agent's closing message repeats its whole answer.
            self.say(data["answer"], anew=kind == "message_replace" or (kind == "message" and self._by_agent))
            self._by_agent = kind == "agent_message"
        elif kind == "workflow_finished" and data["data"].get("status") in ("failed", "stopped"):
            raise failure(data["data"].get("error") or data["data"]["status"])
        if kind == "message_end" or not self.streamed:
            self._finish(data.get("metadata") or {})

    def _finish(self, metadata: dict[str, Any]) -> None:
        self.count(metadata.get("usage"))
        self.cut_off = is_cut_off(metadata)
        if (found := metadata.get("retriever_resources")) is not None:
            ranked = sorted(found, key=lambda it: it.get("position") or 0)
            self.retrieved = [{**it, "id": it.get("document_name") or it.get("document_id")} for it in ranked]
        self.whole = True


class RagflowCompletion(Exchange):
    """RAGFlow's chat completions. The app keeps the conversation."""

    end_marker = "its closing data: true"
    may_hide_documents = True
    _thinking = False

    def request(self) -> dict[str, Any]:
        body = {"chat_id": self.prompt.model, "stream": True, "session_id": self.session}
        if self.prompt.history and not self.session:
            return {**body, "messages": as_dicts(self.prompt.messages), "pass_all_history_messages": True}
        return {**body, "question": self.prompt.question}

    def take(self, name: str, data: dict[str, Any]) -> None:
        if data["code"]:
            raise failure(data)
        frame = data["data"]
        if frame is True:
            self.whole = self.over = True
            return
        self.session = frame.get("session_id") or self.session
        self._thinking = bool(self._thinking or frame.get("start_to_think")) and not frame.get("end_to_think")
        if (text := frame.get("answer")) and not self._thinking:
            self.say(text)
        if (text or "").endswith("</retrieving>"):  # so that the frames of the answer are compared alone
            self.say(self.answer, anew=True)
        if "**ERROR**" in (text or ""):
            raise failure(text)
        chunks = (frame.get("reference") or {}).get("chunks")
        if chunks or (chunks is not None and self.retrieved is None):
            listed = chunks.values() if isinstance(chunks, dict) else chunks
            self.retrieved = [{**it, "id": it.get("document_name") or it.get("id")} for it in listed]
        self.whole = self.whole or not self.streamed

    @property
    def answer(self) -> str:
        """Older servers send the whole answer so far in each frame, and at the last add its citations."""
        frames = list(filter(None, map(_letters, self.parts)))
        grows = len(frames) > 1 and all(later.startswith(earlier) for earlier, later in pairwise(frames))
        repeats = len(frames) > 2 and frames[-1] == "".join(frames[:-1])
        said = self.parts[-1] if (grows or repeats) and _letters(self.parts[-1]) else "".join(self.parts)
        return _RESEARCH_LOG.sub("", said)


def _letters(text: str) -> str:
    return re.sub(r"\[ID: ?[0-9]+\]|##[0-9]+\$\$|\s", "", text)


class GraphRun(Exchange):
    """A run on a LangGraph server: on a new thread for each conversation if the URL has one, and else stateless."""

    end_marker = "an answer as the state's last message"
    key_header = "X-Api-Key"
    sends_whole_state = True

    def request(self) -> dict[str, Any]:
        messages = as_dicts(self.prompt.messages[-1:] if self.session else self.prompt.messages)
        body = {"assistant_id": self.prompt.model, "input": {"messages": messages}, "stream_mode": ["values"]}
        if not _THREAD.search(self.url):
            return body
        self.session = self.session or str(uuid4())
        self.url = _THREAD.sub(self.session, self.url)
        return {**body, "if_not_exists": "create"}

    def error_in(self, data: dict[str, Any]) -> Any:
        """A graph's state may have an `error` of its own."""
        return data.get("__error__")

    def take(self, name: str, data: dict[str, Any]) -> None:
        if name not in ("values", ""):
            return
        try:  # its last message is what the customer sees, whatever else the state calls an answer
            parts = reply_parts({"messages": data.get("messages") or []})
        except UnreadableError:
            parts = {}
        self.whole, self.cut_off = bool(parts), parts.get("cut_off", False)
        self.say(parts.get("answer"), anew=True)
        found = parts.get("retrieved") or ()
        self.tool_results = [it for it in found if field(it, "from_tool")]
        self.retrieved = first((documents_of(data), [it for it in found if not field(it, "from_tool")] or None))
        self.count_all(message.get("usage_metadata") for message in latest_turn(data))


class DemoChat(Exchange):
    """azure-search-openai-demo, in its older and newer forms. Its stream has no end marker."""

    end_marker = "an answer"

    def request(self) -> dict[str, Any]:
        return {"messages": as_dicts(self.prompt.messages), "context": {"overrides": {}}, "session_state": self.session}

    def take(self, name: str, data: dict[str, Any]) -> None:
        self.session = data.get("session_state") or self.session
        delta = data.get("delta")
        if isinstance(delta, dict) or data.get("type") == "response.output_text.delta":
            self.say(text_of(delta))
        elif said := data.get("output_text") or data.get("message"):
            self.say(text_of(said), anew=True)
        self.cut_off = self.cut_off or is_cut_off(data)
        self.whole = bool(self.parts) or self.cut_off
        context = data.get("context") or {}
        points = context.get("data_points")
        if (texts := points.get("text") if isinstance(points, dict) else points) is not None:
            pieces = (text.partition(": ") for text in texts)
            self.retrieved = [{"id": name, "text": text} if cut else {"text": name} for name, cut, text in pieces]
        if thoughts := context.get("thoughts"):
            self.count_all((thought.get("props") or {}).get("token_usage") for thought in thoughts)


Api = Literal["openai", "responses", "vercel", "dify", "ragflow", "langgraph", "azure-search-demo"]
APIS: dict[Api, type[Exchange]] = {
    "openai": Completion,
    "responses": Response,
    "vercel": UiStream,
    "dify": DifyMessage,
    "ragflow": RagflowCompletion,
    "langgraph": GraphRun,
    "azure-search-demo": DemoChat,
}
