"""Reads a chat log as it was saved: what the customers wrote, each message with the exchange before it.

A row may be a whole conversation, one message with its speaker, or one question with its answer.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, dropwhile, filterfalse, islice, repeat
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from ragguard.core.errors import InputError, Problem, raise_errors
from ragguard.core.reply_parts import listed
from ragguard.core.rows import Message, Utterance, as_dicts
from ragguard.core.wording import counted, quote, quote_all
from ragguard.core.words import words
from ragguard.load.columns import SAMPLE_ROWS, record_layout, say_choices
from ragguard.load.conversations import (
    is_messages,
    is_note,
    names_speakers,
    parse_messages,
    reply_fields,
    role_of,
    speaker_role,
    speakers_in,
    text_of,
    tool_texts,
    turn_number,
)
from ragguard.load.fields import Layout, Line, find_layout
from ragguard.load.formats import delimited, format_of, read_file, structured
from ragguard.load.input_file import InputFile, Row
from ragguard.load.parsers import line_at, load_yaml
from ragguard.load.records import Records, record_rows
from ragguard.load.tables import HEADER_SEARCH_ROWS, filled_lines, find_header
from ragguard.load.values import RowError, maybe_written
from ragguard.system.tree import as_text

MOST_HISTORY = 10  # messages kept before a follow-up
_DEEPEST = 4
_CUSTOMER_LINE = re.compile(r"(?im)^[ \t]*(?:user|customer|human)[ \t]*:")
_APP_LINE = re.compile(r"(?im)^[ \t]*(?:assistant|ai|bot|agent|system)[ \t]*:")
_NAMED_LINE = re.compile(r"(?m)^[ \t]*(\w[\w ()-]{1,30}):")
_OTHER_SPEAKER = re.compile(r"[ \t]*([^\W\d]+(?: [\w()]+)?): +\S")
_TIME_STAMP = re.compile(r"(?im)^\[?[\d/., T-]{0,12}\d\d?:\d\d[\d:.]{0,10}(?: ?[AP]M)?\]? (?:- )?(?=[^\n:]{1,30}: )")
_NOTE = re.compile(
    r"(?i)\W*(?:(?:internal|private|agent|staff)[ _-](?:(?:note|comment)\b|(?:notes|comments|only) *[:\])–—-])"
    r"|internal *[:\])])"
)
_SMALL_TALK = frozenset(
    "hi hello hey there good morning afternoon evening thanks thank thx you very much a lot ok okay great cool perfect "
    "bye goodbye cheers got it".split()
)


class _Said(Struct):
    """One message, and where it stands in the log."""

    role: str
    text: str
    record: Any  # which may hold its sources
    position: int
    line: int
    topic: str | None
    turn: int | None
    stranger: str | None  # its speaker's name, if that gives no role


class _Exchange(Struct):
    question: _Said
    history: tuple[Message, ...]
    tool_results: list[str] = []
    answer: _Said | None = None


def read_log(
    path: Path,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    problems: list[Problem] | None = None,
) -> list[Utterance]:
    """Customers' messages, in order, from a chat log or a plain list. Warnings go to `problems`. Raises InputError."""
    file = InputFile(as_text(str(path)), path, "log", dict(columns or {}), encoding=encoding, in_manifest=False)
    if (exchanges := _all_exchanges(file)) is None:
        file = InputFile(file.name, path, "message", file.columns, encoding=encoding, in_manifest=False)
        found = [message for message in read_file(file, None) if not _NOTE.match(message.text)]
    else:
        found = [Utterance(it.question.text, it.question.topic, it.question.line, it.history) for it in exchanges]
    raise_errors(file.problems)
    if not found:
        raise file.fatal(1, "holds no question from a customer", "check that their role is user or customer", "no-rows")
    if problems is not None:
        problems += file.problems
    return found


def log_traces(file: InputFile) -> Iterator[Row]:
    """A trace for each question that the log has an answer to, with the sources that stand beside the answer."""
    columns = {"text" if field == "question" else field: name for field, name in file.columns.items()}
    try:
        records = list(_answered(structs.replace(file, role="log", columns=columns)))
        yield from record_rows(structs.replace(file, columns={}), records)
    except InputError as error:
        file.problems += error.problems


def _answered(log: InputFile) -> Records:
    exchanges = _all_exchanges(log) or []
    unanswered = sum(it.answer is None for it in exchanges)
    if unanswered == len(exchanges):
        remedy = "check that the roles are user and assistant"
        raise log.fatal(1, "holds no question with its answer", remedy, "no-rows")
    if unanswered:
        log.warn(0, f"has {counted(unanswered, 'question')} with no answer", "export the answers too", "unread-trace")
    for it in exchanges:
        if it.answer:
            trace: dict[str, Any] = {"question": it.question.text, "answer": it.answer.text, "topic": it.question.topic}
            trace |= {"history": as_dicts(it.history) or None, "tool_results": it.tool_results}
            try:
                yield it.question.line, trace | reply_fields(log, it.answer.record)
            except RowError as error:
                log.error(it.answer.line, error.message, error.remedy)


def _all_exchanges(file: InputFile) -> list[_Exchange] | None:
    """In the log's order. None for a plain list of messages, whose own reader words whatever is wrong with it."""
    records = _records(file)
    try:
        top = list(islice(records, SAMPLE_ROWS))
    except (InputError, OSError):
        return None
    log = _Log(file, [record for _, record in top if isinstance(record, dict)])
    if not any(log.is_chat(record) for _, record in top):
        return None
    for position, (line, record) in enumerate(chain(top, records)):
        try:
            log.add(position, line, record)
        except ValueError as error:
            file.error(line, f"this conversation cannot be read: {error}", "correct or remove the row")
    _settle_strangers(file, log.conversations.values())
    return sorted(chain(*map(_exchanges, log.conversations.values())), key=lambda it: it.question.position)


class _Log:
    def __init__(self, file: InputFile, sample: list[dict[str, Any]]) -> None:
        self._file, self._sample = file, sample
        self._by_type = names_speakers(pair for row in sample for pair in row.items())
        self.conversations: dict[str | int, list[_Said]] = {}  # by name, or else by the position of their one row
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._above: tuple[Any, int | None] = None, None  # the conversation and turn of the row before

    def is_chat(self, record: Any) -> bool:
        row = record if isinstance(record, dict) else {}
        layout, fields, speakers = self._read(row)
        if (speakers and layout.has("text")) or _whole(record, text := _text(fields, speakers)) is not None:
            return True
        is_turn = fields.get("answer") or turn_number(fields.get("turn")) is not None
        return text is not None and bool(is_note(row) or (is_turn and "conversation" in fields))

    def add(self, position: int, line: int, record: Any) -> None:
        """Raises ValueError."""
        row = record if isinstance(record, dict) else {}
        layout, fields, speakers = self._read(row)
        text, role = _text(fields, speakers), next(filter(None, map(speaker_role, speakers)), None)
        name = turn = stranger = None
        if (whole := _whole(record, text)) is not None:
            said = _messages_in(whole)
            if text and not role and all(message != Message("user", text) for message, _ in said):
                said.append((Message("user", text), None))  # the list is only its history
        elif text:
            say_choices(self._file, layout, line)
            name, turn = self._place(fields, has_speaker=bool(speakers))
            said = [(Message(role or "user", text), row)]
            if answer := fields.get("answer"):
                said.append((Message("assistant", text_of(answer)), row))
            elif speakers and not role:
                stranger = speakers[0]
        elif role or "" in row.values():  # a call to a tool, or a picture sent with no words
            return
        else:
            raise ValueError("it holds no message")
        topic = fields["topic"] if isinstance(fields.get("topic"), str) else None
        for message, part in () if is_note(row) else said:
            if not _NOTE.match(message.content):
                found = _Said(message.role, message.content, part, position, line, topic, turn, stranger)
                self.conversations.setdefault(position if name is None else str(name), []).append(found)

    def _read(self, row: dict[str, Any]) -> tuple[Layout, dict[str, Any], list[str]]:
        """A row's layout, its fields that are filled, and all that it says of its speaker."""
        if (layout := self._layouts.get(tuple(row))) is None:
            layout = self._layouts[tuple(row)] = record_layout(self._file, row, *self._sample)
        fields = {field: it for field in layout.places if (it := row[layout.name_of(field)]) not in (None, "")}
        if "speaker" not in self._file.columns:
            return layout, fields, speakers_in(row.items(), by_type=self._by_type and not layout.has("answer"))
        return layout, fields, [str(fields.get("speaker") or "")] if layout.has("speaker") else []

    def _place(self, fields: dict[str, Any], *, has_speaker: bool) -> tuple[Any, int | None]:
        name, turn = fields.get("conversation"), turn_number(fields.get("turn"))
        above, its_turn = self._above
        if name is None and turn is not None and its_turn is not None and turn + has_speaker > its_turn:
            name = above  # a merged cell names only the first row; two speakers may share a turn
        self._above = name, turn
        return self._above


def _text(fields: dict[str, Any], speakers: list[str]) -> str | None:
    text = fields.get("text")
    if isinstance(text, list | dict) and speakers and not is_messages(text):
        return text_of(text)
    return text if isinstance(text, str) and _conversation_in(text) is None else None


def _whole(record: Any, text: str | None) -> Any:
    """A row's list of messages. Where only the app's role is known, its answers must not pass for questions."""
    if (found := _conversation_in(record)) is None and isinstance(record, dict) and not text:
        return next((it for it in record.values() if "assistant" in map(role_of, listed(it)[:2])), None)
    return found


def _messages_in(conversation: Any) -> list[tuple[Message, Any]]:
    """Each message of a list or a transcript, beside its own record."""
    if isinstance(conversation, str):
        lines = ("system: note" if _NOTE.match(line) else line for line in conversation.split("\n"))
        return [(message, None) for message in parse_messages("\n".join(lines))]
    return [
        (message, item)
        for item in filterfalse(is_note, conversation)
        for message in (*(Message("tool", text) for text in tool_texts([item])), *parse_messages([item]))
    ]


def _settle_strangers(file: InputFile, conversations: Collection[list[_Said]]) -> None:
    """Where no speaker is known for a customer, that is whoever speaks first of those who talk with one person only."""
    has_customers = any(it.stranger is None and it.role == "user" for said in conversations for it in said)
    met: dict[str, set[str]] = {}
    for said in conversations:
        names = {it.stranger for it in said if it.stranger is not None}
        for name in names:
            met.setdefault(name, set()).update(islice(names, 3))
    tally: dict[str, Counter[str]] = {"counted as a customer's": Counter(), "left out": Counter()}
    for said in conversations:
        opener = next((it.stranger for it in said if it.stranger and len(met[it.stranger]) <= 2), None)
        for it in (it for it in said if it.stranger is not None):
            is_customer = not has_customers and (it.stranger == opener or met.keys() == {""})
            it.role = "user" if is_customer else "other"
            tally["counted as a customer's" if is_customer else "left out"][it.stranger or ""] += 1
    for fate, counts in tally.items():
        if counts:
            messages = counted(counts.total(), "message")
            message = f"no role is known for the author {quote_all(counts, 3)}: {messages} {fate}"
            remedy = f"call each speaker customer or agent, or name their column: {file.column_setting('speaker')}"
            file.warn(0, message, remedy, "unknown-speaker")


def _exchanges(conversation: list[_Said]) -> list[_Exchange]:
    """Its questions, each with its history and answer. Turns give the order, if they leave no doubt."""
    rows = {it.position: it for it in reversed(conversation)}  # each row's first message
    if len({(it.turn, it.role) for it in rows.values() if it.turn is not None}) == len(rows):
        conversation.sort(key=lambda it: (it.turn, rows[it.position].role != "user"))
    earlier: list[Message] = []
    found: list[_Exchange] = []
    is_open = False  # whether the last question is still the one being answered
    for said in conversation:
        if said.role == "user" and (is_open := not _SMALL_TALK.issuperset(words(said.text))):
            found.append(_Exchange(said, tuple(dropwhile(lambda it: it.role != "user", earlier[-MOST_HISTORY:]))))
            earlier.append(Message("user", said.text))
        elif said.role == "assistant":
            if is_open:
                found[-1].answer = said
            earlier.append(Message("assistant", said.text))
        elif said.role == "tool" and is_open:
            found[-1].tool_results.append(said.text)
    return found


def _conversation_in(value: Any, depth: int = 0) -> Any:
    """The first list of messages in a row, however it is wrapped, or written into a cell."""
    if isinstance(value, str):
        if "\n" in value and (_CUSTOMER_LINE.match(value) or (_APP_LINE.match(value) and _CUSTOMER_LINE.search(value))):
            return value
        value = maybe_written(value) if value.startswith(("[{", "[\n", '{"')) else None
    if is_messages(value):
        return value
    inner = value.values() if isinstance(value, dict) and depth < _DEEPEST else ()
    return next((found for item in inner if (found := _conversation_in(item, depth + 1)) is not None), None)


def _records(file: InputFile) -> Records:
    format = file.format or format_of(file.name)
    if format == "jsonl" and structured.can_stream(file):
        yield from structured.records(file)
    elif format in ("json", "jsonl"):
        yield from _rows_in(file, structured.load_json(file), 1)
    elif format == "yaml":
        yield from _rows_in(file, load_yaml(file.data_text(), file.name, file.problems), 1)
    elif format in ("csv", "tsv"):
        yield from _table(file, delimited.text_grid(file, file.data_text()))
    elif format == "xlsx":
        from ragguard.load.formats.office import sheet_grids

        for grid in sheet_grids(file):
            yield from _table(file, grid)
    elif format in ("txt", "markdown"):
        yield from _transcripts(file)


def _rows_in(file: InputFile, value: Any, line: int, depth: int = 0) -> Records:
    """The rows of a list, or of the lists that an object such as {conversations: [...]} holds."""
    if isinstance(value, list) and not _is_one_conversation(file, value):
        for at, item in enumerate(value):
            yield from _rows_in(file, item, line_at(value, [at], line), depth + 1)
    elif isinstance(value, dict) and depth == 1 and not _is_one_row(file, value):
        for key, item in value.items():
            if isinstance(item, list | dict):
                yield from _rows_in(file, item, line_at(value, [key], line), depth + 1)
    else:
        yield line, value


def _is_one_row(file: InputFile, value: dict[str, Any]) -> bool:
    has_text = isinstance(value.get(find_layout(file, value).name_of("text")), str) or "role" in value
    return has_text or sum(_is_one_conversation(file, item) for item in value.values()) == 1


def _is_one_conversation(file: InputFile, value: Any) -> bool:
    """Not the messages of many: those name their conversations, or are only the customers' side."""
    if not is_messages(value) or not isinstance(value[0], dict):
        return is_messages(value)
    is_named = find_layout(file, value[0]).has("conversation")
    return not is_named and any(role_of(row) == "assistant" for row in value)


def _table(file: InputFile, lines: list[Line]) -> Records:
    filled = filled_lines(lines)
    top = list(islice(filled, HEADER_SEARCH_ROWS))
    at = header[0] if (header := find_header(file, top)) else 0
    for line, cells in chain(top[at + 1 :], filled):
        yield line, dict(zip(top[at][1], chain(cells, repeat("")), strict=False))


def _transcripts(file: InputFile) -> Records:
    """Lines such as "User: ..." and "Bot: ...". A line of dashes or of equals signs ends a conversation.

    Where a side lacks its usual name, another such as Visitor will do.
    """
    text = _TIME_STAMP.sub("", file.text())
    renamed = [role for role, known in (("user", _CUSTOMER_LINE), ("assistant", _APP_LINE)) if not known.search(text)]
    text = _NAMED_LINE.sub(lambda it: f"{role}:" if (role := speaker_role(it[1])) in renamed else it[0], text)
    is_chat = _CUSTOMER_LINE.search(text) and _APP_LINE.search(text)
    lines: list[str] = []
    is_asking = False  # whether the customer spoke last
    for number, line in enumerate([*text.split("\n"), "---"], 1):
        if starts_message := _CUSTOMER_LINE.match(line) or _APP_LINE.match(line):
            is_asking = starts_message.re is _CUSTOMER_LINE
        stranger = is_chat and is_asking and not starts_message and _OTHER_SPEAKER.match(line)
        if len(line) >= 3 and not line.strip("-= "):
            if lines and (not is_chat or any(map(_CUSTOMER_LINE.match, lines))):
                yield number - len(lines), "\n".join(lines) + "\n"
            lines, is_asking = [], False
        elif _NOTE.match(line):
            lines += ["system: note"] * bool(lines)
        elif stranger:  # whose words must not become part of the question
            lines.append("system: note")
            if file.is_news(message := f"no role is known for {quote(stranger[1])}, so such lines are left out"):
                file.warn(number, message, "call each speaker customer or agent", "unknown-speaker")
        elif lines or (starts_message if is_chat else line.strip()):
            lines.append(line)  # what comes before the first speaker is a title
