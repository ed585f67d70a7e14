"""Chat messages, as people, APIs and frameworks write them, and rows that have history, variables or turns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ragguard.core.errors import Problem, errors_in
from ragguard.core.reply_parts import field, is_cut_off, listed, tool_results
from ragguard.core.rows import MOST_MESSAGES, MOST_TURNS, Case, Message
from ragguard.core.wording import quote
from ragguard.core.words import fold, lazy, words
from ragguard.load.columns import record_layout
from ragguard.load.fields import CHAT_FIELDS, EXPECTATIONS, REPLY_SOURCES, Layout, find_layout, plain
from ragguard.load.input_file import InputFile, Row
from ragguard.load.rows import Text, checked_row
from ragguard.load.values import TRUTHS, RowError, gather, maybe_written, written_value

_ROLES = {
    **dict.fromkeys("user human customer question q query input".split(), "user"),
    **dict.fromkeys("assistant ai bot chatbot agent model gpt answer a response output".split(), "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_ROLE_KEYS = ("role", "type", "from", "speaker", "sender", "author")
_CONTENT_KEYS = ("content", "parts", "text", "value", "message", "contents", "blocks")
_TEXT_BLOCKS = (None, "text", "output_text", "input_text", "refusal")
_SPEAKER = r"(?im)^[ \t]*(user|human|customer|assistant|ai|bot|agent|system|q|a)[ \t]*:"

UNNAMED = "\0"  # starts the stand-in name of a conversation that was given no id
TOO_MANY_TURNS = f"a conversation is past the limit of {MOST_TURNS} turns"
_SPEAKER_COLUMN = lazy(
    "(?:message|msg|user)?(?:role|speaker|sender|author|from|direction)(?:type|role|name)?|usertype|sentby"
)
_SPEAKER_FLAG = lazy("(?:is|from|isfrom)(bot|assistant|agent|user|customer)|inbound|incoming|outbound|outgoing")
_SPEAKERS = {  # the app's side first, so that "customer support" is no customer
    "assistant": "assistant bot agent support staff operator admin team advisor outbound outgoing conseiller agente "
    "mitarbeiter оператор бот 客服",
    "user": "user enduser customer client visitor guest contact requester caller inbound incoming utilisateur kunde "
    "cliente usuario клиент пользователь 客户 用户",
}
_NOTE_KINDS = ("note", "internal", "private", "internalnote", "privatenote")
_WHOLE_MAPPINGS = ("vars", "expected", "fact", "forbidden", "reference")
_AS_MESSAGES = "write a list such as [{role: user, content: Hi}], or rename the key if it is your own"


def text_of(content: Any) -> str:
    """A message's content: text, or blocks of which only the text counts. Raises ValueError."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if not isinstance(content, dict):
        raise ValueError(f"a message holds {quote(str(content), 40)}, which is not text")
    if content.get("type") not in _TEXT_BLOCKS or content.get("thought"):
        return ""
    return text_of(field(content, "text", "content", "refusal", "message_content"))


def role_of(message: Any) -> str | None:
    if not isinstance(message, dict):
        return None
    inner = _unwrapped(message)
    names = [holder.get(key) for holder in (inner, message) for key in _ROLE_KEYS]
    names += message["id"][-1:] if isinstance(message.get("id"), list) else []  # LangChain's class, as in AIMessage
    bare = (plain(name).removesuffix("chunk").removesuffix("message") for name in names if type(name) is str)
    return next((_ROLES[name] for name in bare if name in _ROLES), None)


def calls_tool(message: dict[str, Any]) -> bool:
    inner = _unwrapped(message)
    kinds = (part.get("type") for part in listed(inner.get("parts")) if isinstance(part, dict))
    return bool(inner.get("tool_calls")) or "tool_call" in kinds


def is_note(row: Any) -> bool:
    """Whether a help desk flags this message as one that the customer never saw."""
    for key, value in row.items() if isinstance(row, dict) else ():
        name = plain(key).removeprefix("is")
        if name in (*_NOTE_KINDS, "public") and TRUTHS.get(plain(str(value)[:20])) is (name != "public"):
            return True
        if name.endswith(("type", "kind", "visibility", "role")) and plain(str(value)[:20]) in _NOTE_KINDS:
            return True
        if name in ("metadata", "meta") and is_note(value):
            return True
    return False


def is_messages(value: Any) -> bool:
    """Whether this is a list of messages. A row may have a `type` too, but has a question."""
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, list | tuple):
        return len(first) == 2 and isinstance(first[0], str) and first[0] in ("user", "human", "system")
    return isinstance(first, dict) and role_of(first) is not None and "question" not in first


def parse_messages(value: Any) -> tuple[Message, ...]:
    """What was said, less the app's calls to its tools. Raises ValueError."""
    if isinstance(value, str):
        before, *parts = re.split(_SPEAKER, value)
        if before.strip():
            raise ValueError(f"{quote(value, 40)} does not say who is speaking")
        value = [[role, text.strip()] for role, text in zip(parts[::2], parts[1::2], strict=True)]
    if not isinstance(value, list):
        raise ValueError("it is not a list")
    if len(value) > MOST_MESSAGES:
        raise ValueError(f"it is past the limit of {MOST_MESSAGES:,} messages")
    said = (Message(role, text) for item in value for role, text in _said(item))
    return tuple(message for message in said if message.role != "tool" and message.content.strip())


def last_exchange(messages: Sequence[Message]) -> tuple[tuple[Message, ...], str | None, str | None]:
    """The history, the last question, and the final answer to it."""
    last = max((at for at, message in enumerate(messages) if message.role == "user"), default=-1)
    answers = [message.content for message in messages[last + 1 :] if message.role == "assistant"]
    question = messages[last].content if last >= 0 else None
    return tuple(messages[: max(last, 0)]), question, answers[-1] if answers else None


def tool_texts(messages: Any) -> list[str]:
    """What the app's tools gave it since the last question."""
    plain_ones = [{**_unwrapped(it), "role": role_of(it)} for it in listed(messages) if isinstance(it, dict)]
    return [result["text"] for result in tool_results({"messages": plain_ones})]


def _said(item: Any) -> list[tuple[str, str]]:
    if role := role_of(item):
        inner = _unwrapped(item)
        if role == "tool" or calls_tool(item):
            return []
        if inner.keys().isdisjoint(_CONTENT_KEYS):
            raise ValueError("a message has no content")
        content = field(inner, *_CONTENT_KEYS)
        return [(role, str(content) if type(content) in (int, float) else text_of(content))]
    if isinstance(item, dict) and item and all(str(key).lower() in _ROLES for key in item):
        return [(_ROLES[key.lower()], text_of(text)) for key, text in item.items()]
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):  # a role and its text, or a whole turn
        role = _ROLES.get(item[0].lower())
        return [(role, text_of(item[1]))] if role else [("user", item[0]), ("assistant", text_of(item[1]))]
    raise ValueError(f"{quote(str(item), 60)} has no role such as user or assistant")


def _unwrapped(message: dict[str, Any]) -> dict[str, Any]:
    return next((message[key] for key in ("kwargs", "data", "message") if isinstance(message.get(key), dict)), message)


class MessageLog(Exception):  # noqa: N818
    """A file of traces turns out to have a row for each message, which `chat_logs` must first pair up."""


class ChatFields(Struct):
    """For the schemas alone. The readers accept more spellings."""

    history: list[Any] = []  # earlier messages, each with role and content
    messages: list[Any] = []  # the history and then the question, in one list
    vars: dict[str, Any] = {}  # values that the app gets with the question


class TurnFields(ChatFields):
    turns: Annotated[list[Any], Meta(min_length=1)] | None = None  # questions asked in order, with their expectations
    conversation: Text = ""  # the name that a conversation's rows share
    turn: int | None = None  # the row's place in its conversation


def is_message_log(file: InputFile, layout: Layout, rows: Sequence[Sequence[Any]]) -> bool:
    if file.role not in ("trace", "recording") or layout.chosen.get("answer", "name" * layout.has("answer")) == "name":
        return False
    if file.format not in ("json", "jsonl", "yaml", "csv", "tsv", "xlsx"):
        return False
    cells = [list(zip(layout.names, row, strict=False)) for row in rows]
    by_type = names_speakers(chain(*cells))
    return "assistant" in (speaker_role(name) for row in cells for name in speakers_in(row, by_type=by_type))


def names_speakers(cells: Iterable[tuple[str, Any]]) -> bool:
    """Whether a `type` column does, by holding both sides and little else. "Question" is a kind of ticket."""
    types = [str(value) for key, value in cells if plain(key) == "type" and value]
    roles = [role for it in types if plain(it) != "question" and (role := speaker_role(it))]
    has_sides = {"user", "assistant"} <= {*roles} or "human" in types or "ai" in types
    return has_sides and 2 * len(roles) > len(types)


def speakers_in(row: Iterable[tuple[str, Any]], *, by_type: bool) -> list[str]:
    """All that a row's columns say of who wrote it, the surest first."""
    named: list[Any] = []
    flagged, typed = [], []
    for key, value in row:
        if (name := plain(key)) in ("messagetype", "direction") and value in ("incoming", "outgoing"):
            named.insert(0, value)  # Chatwoot calls its agents users
        elif _SPEAKER_COLUMN().fullmatch(name):
            named += value.values() if isinstance(value, dict) else [value]
        elif by_type and name == "type":
            typed.append(value)
        elif (flag := _SPEAKER_FLAG().fullmatch(name)) and (truth := TRUTHS.get(str(value).lower())) is not None:
            flagged.append("user" if truth == (speaker_role(flag[1] or name) == "user") else "assistant")
    return [str(value or "") for value in (*named, *flagged, *typed)]


def speaker_role(name: str) -> str | None:
    """The role of a speaker, by a word in the name, as in "end-user" or "Kim (support)"."""
    said = set(words(name[:100].replace("_", " ")))
    worded = (role for role, known in _SPEAKERS.items() if not said.isdisjoint(known.split()))
    return role_of({"role": name}) or next(worded, None)


def chat_row(file: InputFile, fields: dict[str, Any], line: int) -> Row | None:
    """As `checked_row`, for any row. A turn's `earlier` waits for `joined_turns`. Raises RowError."""
    asked = fields.get("question")
    if isinstance(asked, str) and asked.startswith(("[{", "[\n", "[ ")) and is_messages(said := maybe_written(asked)):
        fields["question"] = said
    if CHAT_FIELDS.isdisjoint(fields) and type(fields.get("question")) is not list:
        return checked_row(file, fields, line)
    conversation, turn = _place(fields)
    history = _history(file, fields, line)
    if history and turn > 1 and (conversation or "").startswith(UNNAMED):
        raise RowError("a later turn has a history of its own", "give history once, for the whole conversation")
    variables = _part(file, line, _variables, fields.pop("vars", None))
    if isinstance(fields.pop("turns", None), list):
        raise RowError("this row has both a question and turns", "make the question the first of the turns")
    only_said = conversation is not None and not any(fields.get(name) for name in (*EXPECTATIONS, "draft"))
    if only_said:
        fields["draft"] = True
    case = checked_row(file, fields, line)
    if isinstance(case, Case):
        case.history, case.vars, case.conversation, case.turn = history, variables, conversation, turn
        case.draft = case.draft and not only_said
        if case.reply:
            case.reply.history = history
    return case


def _place(fields: dict[str, Any]) -> tuple[str | None, int]:
    """A row's conversation and its number there. The name is empty where a merged cell left it out."""
    name, number = fields.pop("conversation", None), fields.pop("turn", None)
    if isinstance(name, list):
        fields.setdefault("history", name)
        name = None
    if number is None:
        return (None, 0) if name is None else (str(name), -1)
    if (turn := turn_number(number)) is None:
        raise RowError(f"turn holds {quote(str(number), 40)}, which is not a number", "number the turns 1, 2, 3")
    return "" if name is None else str(name), turn


def turn_number(value: Any) -> int | None:
    digits = re.fullmatch(r"(?i)(?:turn|t|#)? ?(\d{1,6})(?:\.0*)?", str(value).strip())
    return int(digits[1]) if digits else None


def _history(file: InputFile, fields: dict[str, Any], line: int) -> tuple[Message, ...]:
    """The row's history. Where the question is a list of messages, `fields` gets its last exchange."""
    read = _messages if file.role == "case" else _logged_messages  # a case is sent to the app as it was written
    history: tuple[Message, ...] = _part(file, line, read, fields.pop("history", None)) or ()
    asked = fields.get("question")
    if is_messages(asked) or (isinstance(asked, list) and any(isinstance(item, dict) for item in asked)):
        earlier, question, answer = last_exchange(read(asked))
        if question is None:
            raise RowError("these messages hold no question", "add one with role: user")
        fields["question"] = question
        if answer and file.role != "case":
            fields.setdefault("answer", answer)
            fields.setdefault("tool_results", tool_texts(asked))
            fields.update(reply_fields(file, next((it for it in listed(asked)[::-1] if read([it])), None)) | fields)
        elif answer and not any(name in fields for name in EXPECTATIONS):
            fields["reference"] = answer
        return (*history, *earlier)
    earlier, question, answer = last_exchange(history)  # a log's history often holds the row's own exchange too
    return earlier if question == fields.get("question") and answer in (None, fields.get("answer")) else history


def reply_fields(file: InputFile, message: Any) -> dict[str, Any]:
    """What a log keeps with the app's message: its sources or chunks, and whether it was cut off."""
    if not isinstance(message, dict):
        return {}
    message = spread(message)
    layout = record_layout(file, message)
    layout.places = {name: at for name, at in layout.places.items() if name in REPLY_SOURCES}
    return gather(layout, list(message.values()), cells=False) | {"cut_off": is_cut_off(message)}


def spread(record: dict[str, Any]) -> dict[str, Any]:
    """With the keys of each mapping within it beside its own, as `response.answer`."""
    inner = ((key, value) for key, value in record.items() if isinstance(value, dict) and key not in _WHOLE_MAPPINGS)
    return record | {f"{key}.{name}": item for key, value in inner for name, item in value.items()}


def _part(file: InputFile, line: int, read: Any, value: Any) -> Any:
    """No app is sent a trace's history or vars, so a log may go on using those names for something else."""
    try:
        return None if value is None else read(value)
    except RowError as error:
        if file.role == "case":
            raise
        if file.is_news(read.__name__):
            file.warn(line, error.message, error.remedy, "unread-text")
        return None


def _messages(value: Any) -> tuple[Message, ...]:
    try:
        value = written_value(value)
        stray = [name for item in listed(value) if isinstance(item, dict) for name in EXPECTATIONS if name in item]
        if not stray:
            return parse_messages(value)
    except ValueError as error:
        raise RowError(f"these messages cannot be read: {error}", _AS_MESSAGES) from None
    raise RowError(f"a message has {stray[0]}, but only a question is checked", "list the questions as turns")


def _logged_messages(value: Any) -> tuple[Message, ...]:
    """Less the flagged notes. Words such as "Staff only:" are no flag here: an app that says them must be caught."""
    value = maybe_written(value)
    return _messages([item for item in value if not is_note(item)] if isinstance(value, list) else value)


def _variables(value: Any) -> dict[str, Any] | None:
    if not isinstance(value := maybe_written(value), dict):
        raise RowError("vars is not a mapping", 'write it as {"plan": "pro"}, or give each a column such as vars.plan')
    return dict(value) or None


def as_first_turn(
    file: InputFile, turn: dict[str, Any], line: int, layout: Layout, record: dict[str, Any]
) -> dict[str, Any]:
    """`turn`, with the history and variables of its conversation, which is `record`, beside its own."""
    own, merged = find_layout(file, turn), dict(turn)
    for part in ("history", "vars"):
        if not (shared := _given(part, layout, record)):
            continue
        its = _given(part, own, turn) or shared
        if part == "vars" and isinstance(shared, dict) and isinstance(its, dict):
            clashes = [f"vars.{name}" for name in its if name in shared and its[name] not in (None, shared[name])]
            its = shared | its | {name: shared[name] for name in shared if its.get(name) is None}
        else:
            clashes = [part] * (_as_read(its) != _as_read(shared))
        if clashes and file.role == "case":
            message = f"this turn and its conversation disagree on {quote(clashes[0])}"
            file.error(line, message, "give it once, for the whole conversation")
        for place in own.places.get(part, ()):
            del merged[own.names[place]]
        key = layout.name_of(part)
        merged[part if key.lower().startswith("vars.") else key] = its
    return merged


def _as_read(history: Any) -> Any:
    try:
        return parse_messages(history)
    except ValueError:  # which `chat_row` will word
        return history


def _given(part: str, layout: Layout, record: dict[str, Any]) -> Any:
    """One field of a record, from all the keys that hold a part of it."""
    alone = structs.replace(layout, places={part: layout.places.get(part, [])})
    return maybe_written(gather(alone, list(record.values()), cells=False).get(part))


def joined_turns(rows: list[Case], problems: list[Problem], needs_expectations: bool = True) -> list[Case]:
    """`rows`, with each conversation's turns together and in order. A turn that is no case is only said."""
    if all(row.conversation is None for row in rows):
        return rows
    groups: dict[object, list[Case]] = {}
    above = rows[0]
    for row in rows:
        if row.conversation == "":
            follows = above.conversation and above.file == row.file and 0 <= above.turn < row.turn
            row.conversation = above.conversation if follows else None
        if row.history and row.turn > 1:  # it brings its own past, as a turn cut from a log does
            row.conversation = None
        key = (row.file, fold(row.conversation).rstrip(".")) if row.conversation else id(row)
        groups.setdefault(key, []).append(row)
        above = row
    cases: list[Case] = []
    is_whole = not errors_in(problems)  # else a turn may only be missing because it could not be read
    for turns in groups.values():
        turns.sort(key=lambda row: row.turn)
        faults = list(_faults(turns, needs_expectations))
        problems += faults or (_gaps(turns) if is_whole else [])
        if not faults:
            _link(turns)
            cases += [row for row in turns if row.expect or row.draft or not needs_expectations]
    return cases


def _link(turns: list[Case]) -> None:
    first, questions = turns[0], tuple(row.question for row in turns)
    for at, row in enumerate(turns):
        row.conversation, row.turn = first.conversation, at + 1 if row.conversation else 0
        row.history, row.vars, row.earlier = first.history, first.vars, questions[:at]


def _faults(turns: list[Case], needs_expectations: bool) -> Iterator[Problem]:
    first, last = turns[0], turns[-1]
    if len(turns) > MOST_TURNS:
        yield Problem(last.file, last.line, TOO_MANY_TURNS, "split it", "limit")
        return
    for above, row in pairwise(turns):
        if row.turn == above.turn >= 0:
            message = f"turn {row.turn} of {quote(row.conversation or '')} is already at line {above.line}"
            yield Problem(row.file, row.line, message, "give each conversation its own name", "repeated-id")
        elif above.turn < 0 <= row.turn:
            yield Problem(above.file, above.line, "this turn has no number", "number every turn, or none")
        elif not (row.vars or {}).items() <= (first.vars or {}).items() or row.history not in ((), first.history):
            message = "this turn has other vars or history than its conversation"
            yield Problem(row.file, row.line, message, "give them once, for the whole conversation")
    if last.expect is None and not last.draft and needs_expectations:
        remedy = f"add one of {', '.join(EXPECTATIONS)}; only a turn that leads to another may go without"
        yield Problem(last.file, last.line, "this case has no expectation", remedy)


def _gaps(turns: list[Case]) -> list[Problem]:
    """A warning only, as cases picked from a log may keep the numbers that they had there."""
    for number, row in enumerate(turns, min(turns[0].turn, 1)):
        if row.conversation and row.turn > number:
            message = f"{quote(row.conversation)} has no turn {number}"
            remedy = "add it, or this question is asked without it"
            return [Problem(row.file, row.line, message, remedy, "unread-text", "warning")]
    return []
