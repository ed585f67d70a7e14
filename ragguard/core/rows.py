"""The rows that users write, once a reader has checked them. `file` is relative to the manifest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, json, structs

from ragguard.core.wording import counted, quote, quote_all
from ragguard.core.words import fold

PAGE_BREAK = "\f"  # in the text of a PDF, whose `line` is a page's number
INTRODUCTION = "#introduction"  # ends the id of what an FAQ file says under no question, as no entry's id can
_FIRST_FIELDS = 6  # of Expectations, as they were in format 1


class Document(Struct, gc=False):
    """One entry of a corpus."""

    id: str
    text: str
    title: str = ""
    topic: str | None = None
    file: str = ""
    line: int = 0
    id_is_derived: bool = False  # from the title, else the text, so it changes with them
    page: str = ""  # the id of the page that it is, or is an entry of

    @property
    def content(self) -> str:
        """What is searched and checked."""
        return f"{self.title}\n{self.text}" if self.title else self.text


class Retrieved(Struct, gc=False, omit_defaults=True):
    """A document as an app returned it. `id` is empty for a bare chunk, and `text` is None for a bare id."""

    id: str
    text: str | None = None
    score: float | None = None
    aliases: tuple[str, ...] = ()  # its address, file and title, by which an answer may cite it too
    from_tool: bool = False  # a tool's result: evidence for the answer, but no place in the ranking


class Message(Struct, frozen=True, gc=False):
    role: str  # user, assistant or system
    content: str

    @property
    def speaker(self) -> str:
        return {"user": "customer", "assistant": "app"}.get(self.role, "system")


class Reply(Struct, gc=False, omit_defaults=True):
    """What an app did with one question. `retrieved` is None when the app does not report it."""

    retrieved: list[Retrieved] | None = None
    answer: str | None = None
    error: str | None = None  # why there is no reply; holds no secret
    seconds: float | None = None
    tokens: int | None = None  # prompt and answer together
    first_token: float | None = None  # seconds until the answer began
    history: tuple[Message, ...] = ()  # the exchange that led to it
    cut_off: bool = False  # the app says that it stopped before the end, as at its token limit


class Expectations(Struct, gc=False, omit_defaults=True):
    """What a good reply to a question looks like."""

    fact: tuple[tuple[str, ...], ...] = ()  # every fact is needed, in any one of its wordings
    expected: dict[str, int | float] | None = None  # document id to grade
    unanswerable: bool = False
    forbidden: tuple[str, ...] = ()
    passage: tuple[str, ...] = ()
    reference: str | None = None
    other_references: tuple[str, ...] = ()  # any of which will do in its place
    forbidden_patterns: tuple[str, ...] = ()
    rubric: str | None = None

    @property
    def wanted(self) -> list[str]:
        """The ids of the documents that answer the question. A grade of 0 marks one that does not."""
        return [name for name, grade in (self.expected or {}).items() if grade > 0]

    @property
    def references(self) -> tuple[str, ...]:
        return (self.reference, *self.other_references) if self.reference else ()


class Case(Struct, gc=False, omit_defaults=True):
    """A question to score. A recorded trace is a case that arrives with its `reply`."""

    id: str  # if the row has none, it is derived before anything is scored
    question: str
    expect: Expectations | None = None  # None when the row has no expectation
    reply: Reply | None = None
    file: str = ""
    line: int = 0
    topic: str | None = None
    label: bool | None = None
    draft: bool = False
    quarantine: str | None = None
    history: tuple[Message, ...] = ()  # fixed messages that come before it, or before its conversation
    vars: dict[str, Any] | None = None
    conversation: str | None = None  # the id of the conversation of which it is a turn
    turn: int = 0  # its number there, from 1
    earlier: tuple[str, ...] = ()  # the questions of the turns before it
    pinned: bool = False  # nobody has confirmed its answer, which may follow the documents


def circumstances(case: Case) -> tuple[object, ...]:
    """All that the app is given beside the question. Empty for a plain case."""
    return (case.history, case.earlier, case.vars) if case.history or case.earlier or case.vars else ()


def all_asked(last_turn: Case) -> bytes:
    """All that a conversation gives the app, as bytes, from which its id is made."""
    return json.encode([last_turn.question, *circumstances(last_turn)], order="deterministic")


def demands(case: Case) -> bytes:
    """What a case asks for, as bytes. Ids are made from them, so a later field counts only where it is set."""
    if case.expect is None:
        return json.encode([None, case.label, *circumstances(case)], order="deterministic")
    names, values = case.expect.__struct_fields__, structs.astuple(case.expect)
    later = [pair for pair in zip(names[_FIRST_FIELDS:], values[_FIRST_FIELDS:], strict=True) if pair[1]]
    return json.encode([values[:_FIRST_FIELDS], case.label, *later, *circumstances(case)], order="deterministic")


class Utterance(Struct, gc=False):
    """Something a customer wrote, from which a test set is built."""

    text: str
    topic: str | None = None
    line: int = 0
    history: tuple[Message, ...] = ()  # the exchange before it, if it is a follow-up


MOST_TURNS = 200
MOST_MESSAGES = 2000  # of one history


def history_of(case: Case) -> tuple[Message, ...]:
    """The exchange that led to the case's reply. Where no app took part, earlier turns have no answers."""
    if case.reply and case.reply.history:
        return case.reply.history
    return (*case.history, *(Message("user", question) for question in case.earlier)) if case.earlier else case.history


def split_history(history: Sequence[Message], turn: int) -> tuple[tuple[Message, ...], tuple[str, ...]]:
    """The fixed messages and the earlier questions from which a turn's exchange grew."""
    asked = [at for at, message in enumerate(history) if message.role == "user"][1 - turn :] if turn > 1 else []
    return tuple(history[: asked[0]] if asked else history), tuple(history[at].content for at in asked)


def customers_words(question: str, history: Sequence[Message]) -> str:
    """All that the customer has said. The app's own earlier answers are left out, since they prove nothing."""
    return "\n".join([*(it.content for it in history if it.role == "user"), question]) if history else question


def context_key(case: Case) -> bytes:
    """What a case and a recording of it have in common, whatever the app answered on the way."""
    return json.encode([fold(customers_words(case.question, history_of(case))), case.vars], order="deterministic")


def search_text(case: Case) -> str:
    """What built-in search looks for. A follow-up often leaves its subject to the question before it."""
    if not (case.history or case.earlier):
        return case.question
    previous = [message.content for message in history_of(case) if message.role == "user"][-1:]
    return "\n".join([*previous, case.question, case.question])  # twice, so that a change of subject still wins


def describe_history(history: Sequence[Message], most: int = 4) -> str:
    """A message such as: customer “Is there a bar?”, app “Yes.” Only the last `most` are given."""
    said = [f"{it.speaker} {quote(it.content, 90)}" for it in history[-most:]]
    return ", ".join([counted(len(history) - most, "earlier message"), *said] if len(history) > most else said)


def describe_vars(variables: dict[str, Any] | None) -> str:
    return quote(", ".join(f"{name}: {value}" for name, value in variables.items()), 200) if variables else ""


def describe_circumstances(case: Case) -> str:
    parts = {"after": describe_history(history_of(case)), "with": describe_vars(case.vars)}
    return ", ".join(f"{word} {text}" for word, text in parts.items() if text) or "asked by itself"


def as_dicts(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]


def describe_expectations(expect: Expectations | None, label: bool | None = None, most: int = 5) -> str:
    """A message such as: the fact “30 days”, the document “refunds”. Each list stops after `most` items."""
    expect = expect or Expectations()
    parts = ["no answer"] if expect.unanswerable else []
    parts += [f"the fact {quote_all(wordings, most, ' or ')}" for wordings in expect.fact[:most]]
    if len(expect.fact) > most:
        parts.append(f"{len(expect.fact) - most:,} more facts")
    if expect.expected:
        wanted = quote_all(expect.wanted, most, " or ")
        parts.append(f"the document {wanted}" if expect.wanted else "a relevant document")
    if expect.passage:
        parts.append(f"the passage {quote_all(expect.passage, min(most, 2), ' or ')}")
    if expect.reference:
        parts.append(f"support for {quote_all(expect.references, min(most, 2), ' or ')}")
    if expect.forbidden:
        parts.append(f"no mention of {quote_all(expect.forbidden, most, ' or ')}")
    if expect.forbidden_patterns:
        parts.append(f"no match of {quote_all(expect.forbidden_patterns, most, ' or ')}")
    if expect.rubric:
        parts.append(f"an answer that meets {quote(expect.rubric)}")
    if label is not None:
        parts.append(f"a verdict of {'grounded' if label else 'ungrounded'}, as labelled")
    return ", ".join(parts) or "an answer that its sources back"
