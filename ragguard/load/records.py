"""Rows from mappings, as YAML, JSON and the manifest give them, and where a parsed document keeps them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any

from ragguard.core.errors import nearest
from ragguard.core.reply_parts import listed
from ragguard.core.rows import MOST_TURNS
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import QUESTION_MARKS, lazy
from ragguard.load.columns import SAMPLE_ROWS, record_layout, say_choices
from ragguard.load.conversations import (
    TOO_MANY_TURNS,
    UNNAMED,
    MessageLog,
    as_first_turn,
    chat_row,
    is_message_log,
    is_messages,
    spread,
)
from ragguard.load.fields import CHAT_FIELDS, EXPECTATIONS, REQUIRED, Layout, fields_of, find_layout, plain
from ragguard.load.input_file import InputFile, Row
from ragguard.load.parsers import LocatedDict, line_at
from ragguard.load.rows import quick_row
from ragguard.load.values import RowError, as_list, gather, maybe_written

_MOST_LAYOUTS = 1000  # kept at once, for logs whose keys differ in every row
_OF_EVERY_TURN = ("topic", "forbidden", "draft", "quarantine")
_ENTITY = lazy(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\s*\{[^\[\]]*\])")
_unnamed = count()
Records = Iterator[tuple[int, Any]]
_LIST_NAMES = {
    "document": ("corpus", "documents", "docs", "faq", "faqs"),
    "case": ("cases", "tests"),
    "trace": ("traces",),
    "recording": ("traces",),
    "message": ("messages",),
}


def record_rows(file: InputFile, records: Iterable[tuple[int, Any]], *, whole: bool = True) -> Iterator[Row]:
    """A row for each sound (line, mapping). `whole` says that these are all of the file's records."""
    layouts: dict[tuple[str, ...], tuple[Layout, bool]] = {}
    unseen = dict(file.columns)
    keys: tuple[str, ...] = ()
    sample, records = _sampled(file, iter(records))
    for line, record in records:
        if not isinstance(record, dict) and (record := _as_record(file, record, line)) is None:
            continue
        keys = tuple(record)
        if (known := layouts.get(keys)) is None:
            if len(layouts) == _MOST_LAYOUTS:
                layouts.clear()
            known = layouts[keys] = _layout(file, record, sample, line)
            unseen = {field: column for field, column in unseen.items() if not known[0].has(field)}
        if known[1] and (row := quick_row(file, record, line)):
            yield row
        elif key := _turns_key(known[0], record):
            yield from record_rows(file, _turns(file, known[0], record, key, line), whole=False)
            unseen.clear()
        else:
            try:
                if row := _row(file, known[0], record, line):
                    yield row
            except RowError as error:
                file.error(line, error.message, error.remedy)
    if whole and keys:
        for field, column in unseen.items():
            file.error(1, f"no row has the key {quote(column)}", file.columns_hint(field, keys), "missing-column")


def inline_row(file: InputFile, record: dict[str, Any], line: int) -> Iterator[Row]:
    """A row of the manifest, where no key may go unread."""
    layout, unread = find_layout(file, record), _unread_keys(file, record, line)
    if layout.has("turns") and isinstance(turns := record[layout.name_of("turns")], list) and not is_messages(turns):
        for turn in (turn for turn in turns if isinstance(turn, dict)):
            unread += _unread_keys(file, turn, line)
    return record_rows(file, [] if unread else [(line, record)])


def _unread_keys(file: InputFile, record: dict[str, Any], line: int) -> list[str]:
    layout, fields = find_layout(file, record), fields_of(file.role)
    unread = [] if layout.misfits else [key for place, key in enumerate(record) if place not in layout.used()]
    for key in unread:
        guess = nearest(key, [field for field in fields if not layout.has(field)], 0.7)
        remedy = f"did you mean {guess}?" if guess else f"the keys of a {file.role} are {', '.join(fields)}"
        file.error(line_at(record, [key], line), f"unknown key {quote(key)}", remedy, "unknown-key")
    return unread


def _sampled(file: InputFile, records: Records) -> tuple[list[dict[str, Any]], Records]:
    """The first few records, and then all of them, with a key of its own for each nested value that holds a field."""
    top = list(islice(records, SAMPLE_ROWS))
    paths = [column for column in file.columns.values() if "." in column]
    nests = bool(top) and isinstance(top[0][1], dict) and _nests_fields(file, top[0][1])

    def lift(item: tuple[int, Any]) -> tuple[int, Any]:
        line, record = item
        return (line, _lifted(spread(record) if nests else record, paths)) if isinstance(record, dict) else item

    if paths or nests:
        top, records = list(map(lift, top)), map(lift, records)
    return [record for _, record in top if isinstance(record, dict)], chain(top, records)


def _nests_fields(file: InputFile, record: dict[str, Any]) -> bool:
    """Whether rows keep some of their fields a level down. Only a log is searched there if it is whole without."""
    if spread(record) == record:
        return False
    layout = record_layout(file, spread(record))
    nested = [field for field in layout.chosen if layout.name_of(field) not in record]
    return bool(nested) if file.role in ("trace", "recording") else REQUIRED[file.role][0] in nested


def _layout(file: InputFile, record: dict[str, Any], sample: list[dict[str, Any]], line: int) -> tuple[Layout, bool]:
    """The layout of rows with this one's keys, and whether each field stands under its own name."""
    records = [record, *(other for other in sample if other is record or other != record)]
    layout = record_layout(file, *records)
    if sample and record is sample[0] and is_message_log(file, layout, [list(map(it.get, record)) for it in records]):
        raise MessageLog
    say_choices(file, layout, line)
    own_names = all([layout.names[at] for at in places] == [field] for field, places in layout.places.items())
    return layout, own_names and not (layout.misfits or file.columns or layout.has("answerable", *CHAT_FIELDS))


def _turns_key(layout: Layout, record: dict[str, Any]) -> str:
    """The key under which a record that has no question of its own holds a whole conversation."""
    if "question" in layout.places:
        return ""
    key = layout.name_of("conversation")
    return layout.name_of("turns") or (key if is_messages(record.get(key)) else "")


def _turns(file: InputFile, layout: Layout, record: dict[str, Any], key: str, line: int) -> Records:
    """A conversation's turns, as the rows that a table would have for them."""
    turns = record[key]
    if is_messages(turns):
        yield line, {"messages" if name == key else name: value for name, value in record.items()}
        return
    stray = [field for field in EXPECTATIONS if layout.has(field) and field not in _OF_EVERY_TURN]
    _note_misfits(file, layout, record, line)
    if stray:
        file.error(line, f"this conversation has {stray[0]}, which belongs to one turn", "move it into that turn")
    elif not (isinstance(turns, list) and turns):
        file.error(line, "turns is not a list of questions", "write it as [{question: ..., fact: ...}, ...]")
    elif len(turns) > MOST_TURNS:
        file.error(line, TOO_MANY_TURNS, "split it", "limit")
    else:
        name = record.get(layout.name_of("id") or layout.name_of("conversation"))
        name = f"{UNNAMED}{next(_unnamed)}" if name in (None, "") else str(name)
        for at, turn in enumerate(turns):
            its_line = line_at(turns, [at], line)
            own = {"question": turn} if isinstance(turn, str) else turn
            if isinstance(own, dict) or _as_record(file, own, its_line):
                # Later turns get the history and variables from the first.
                own = own if at else as_first_turn(file, own, its_line, layout, record)
                yield its_line, _as_turn(file, own, layout, record) | {"conversation": name, "turn": at + 1}


def _as_turn(file: InputFile, turn: dict[str, Any], layout: Layout, record: dict[str, Any]) -> dict[str, Any]:
    """With what its conversation states for every turn."""
    own, merged = find_layout(file, turn), dict(turn)
    for field in _OF_EVERY_TURN:
        for name in (layout.names[place] for place in layout.places.get(field, ())):
            if not (key := own.name_of(field)):
                merged[name] = record[name]
            elif field == "forbidden":
                texts = _phrases(name, record[name]) + _phrases(key, merged[key])
                merged[key] = [it for it in texts if it not in (None, "")] or None
    return merged


def _phrases(key: str, value: Any) -> list[Any]:
    """Under another tool's name for `forbidden`, a text may spell a list."""
    return as_list(value if key == "forbidden" else maybe_written(value))


def _as_record(file: InputFile, value: Any, line: int) -> dict[str, Any] | None:
    if isinstance(value, str) and file.role in ("document", "message"):
        return {"text": value}
    wanted = REQUIRED[file.role][0]
    file.error(line, "this row is not a mapping of keys to values", f"write it as {{{wanted}: ..., ...}}")
    return None


def _lifted(record: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """With a key for each nested value that `columns:` names, such as output.text."""
    for path in paths:
        value: Any = record
        with suppress(LookupError, TypeError, ValueError):
            for step in path.split("."):
                value = value[int(step) if isinstance(value, list) else step]
            record.setdefault(path, value)
    return record


def _note_misfits(file: InputFile, layout: Layout, record: dict[str, Any], line: int) -> None:
    for misfit in layout.misfits:
        file.add(misfit.problem(file, line_at(record, [misfit.column], line), layout.names))


def _row(file: InputFile, layout: Layout, record: dict[str, Any], line: int) -> Row | None:
    _note_misfits(file, layout, record, line)
    if layout.misfits:
        return None
    required = REQUIRED[file.role]
    if not layout.has(*required):
        if len(record) <= len(layout.places):
            file.error(line, f"this row has no {required[0]}", f"add {required[0]}", "missing-key")
        elif file.is_news(hint := file.columns_hint(required[0], layout.names)):
            file.error(line, f"this row, like any other with its keys, has no {required[0]}", hint, "missing-key")
        return None
    fields = gather(layout, list(record.values()), cells=False)
    if fields.get("draft") is True and fields.get("fact") in ("", [], [""]):  # which is left for pin to fill in
        del fields["fact"]
    if isinstance(record, LocatedDict):
        located = LocatedDict(line)
        located.update(fields)
        located.lines = {field: line_at(record, [layout.name_of(field)], line) for field in fields}
        fields = located
    return chat_row(file, fields, line)


def find_records(file: InputFile, value: Any, line: int = 1) -> Records:
    """Each (line, row) of a list, of an object that holds one, of columns, of rows keyed by id, or of one row."""
    if isinstance(value, list):
        has_pairs = _holds_pairs(file, value)
        for at, item in enumerate(value):
            row = {"title": item[0], "answer": item[1:]} if has_pairs and isinstance(item, list) and item else item
            yield from _grouped(file, row, line_at(value, [at], line))
    elif isinstance(value, dict) and file.role != "document" and (examples := list(_intent_examples(value, line))):
        yield from examples
    elif isinstance(value, dict):
        yield from _in_mapping(file, value, getattr(value, "line", line))
    elif value is not None:
        raise file.fatal(line, "holds a single value, not rows", "write a list with one mapping for each row")


def _holds_pairs(file: InputFile, rows: list[Any]) -> bool:
    """Whether each entry is a list of a question and its answers, as ChatterBot's are."""
    questions = (row[0] for row in rows[:20] if isinstance(row, list) and len(row) > 1)
    return file.role == "document" and any(str(question).endswith(QUESTION_MARKS) for question in questions)


def _intent_examples(mapping: dict[str, Any], line: int) -> Records:
    """Those of Rasa's nlu.yml or an intents.json, less the marks on their entities. A synonym is no intent."""
    for item in listed(mapping.get("nlu") or mapping.get("intents")):
        if not (isinstance(item, dict) and (intent := item.get("intent") or item.get("tag"))):
            continue
        examples = item.get("examples") or item.get("patterns") or ""
        texts = examples if isinstance(examples, list) else str(examples).split("\n")
        for at, example in enumerate(texts):
            text = str(example.get("text") or "" if isinstance(example, dict) else example).strip()
            if text and (isinstance(examples, list) or text.startswith("-")):
                its_line = line_at(texts, [at], line_at(item, ["examples"], line) + at + 1)
                yield its_line, {"text": _ENTITY().sub(r"\1", text.removeprefix("-").strip()), "topic": intent}


def _is_row(file: InputFile, value: Any, *, in_list: bool = False) -> bool:
    if not isinstance(value, dict):
        return False
    if any(isinstance(value.get(field), str) for field in REQUIRED[file.role]):
        return True
    by_words = in_list and "content" not in value  # as a message has
    nested = any(column.partition(".")[0] in value for column in file.columns.values() if "." in column)
    layout = record_layout(file, value) if by_words else find_layout(file, value)
    held = [value[layout.name_of(field)] for field in REQUIRED[file.role] if layout.has(field)]
    is_conversation = layout.has("turns") and isinstance(value[layout.name_of("turns")], list)
    held += [value[layout.name_of("conversation")]] if is_messages(value.get(layout.name_of("conversation"))) else []
    return nested or is_conversation or any(_is_single(it) or is_messages(it) for it in held)


def _is_single(value: Any) -> bool:
    """Whether this is one field's value, as an answer written {text: ...} is."""
    return isinstance(value.get("text"), str) if isinstance(value, dict) else not isinstance(value, list)


def _holds_rows(file: InputFile, value: Any) -> bool:
    top = value[:20] if isinstance(value, list) else []
    return _holds_pairs(file, top) or any(_is_row(file, item, in_list=True) or _lists(file, item) for item in top)


def _lists(file: InputFile, value: Any) -> list[str]:
    """The keys of a mapping that lead to lists of rows."""
    if not isinstance(value, dict):
        return []
    keys = [key for key, item in value.items() if _holds_rows(file, item) or _lists(file, item)]
    # Retrieved documents have ids and texts too.
    return [key for key in keys if not find_layout(file, [key]).has("retrieved", "contexts", "history")]


def _grouped(file: InputFile, item: Any, line: int) -> Records:
    """A row, or the rows of a group such as {category: ..., questions: [...]}."""
    nests = isinstance(item, dict) and any(isinstance(inner, list) for inner in item.values())
    # A description does not make it a row, as a group may have one as well.
    is_group = nests and not _is_row(file, {key: value for key, value in item.items() if key != "description"})
    if is_group and len(keys := _lists(file, item)) == 1:
        layout = find_layout(file, [key for key in item if isinstance(item[key], str)])
        topic = item.get(layout.name_of("topic") or layout.name_of("title"))
        yield from _with_topic(file, find_records(file, item[keys[0]], line), topic)
    else:
        yield line, item


def _with_topic(file: InputFile, records: Records, topic: str | None) -> Records:
    for line, record in records:
        if topic and isinstance(record, dict) and not find_layout(file, record).has("topic"):
            record["topic"] = topic
        yield line, record


def _in_mapping(file: InputFile, mapping: dict[str, Any], line: int) -> Records:
    lists = _lists(file, mapping)
    named = [key for key in mapping if plain(key) in _LIST_NAMES[file.role] and isinstance(mapping[key], (list, dict))]
    if _is_row(file, mapping) and not (named and lists) and not (lists and file.role == "document"):
        yield line, mapping
    elif not lists and (columns := _columns(file, mapping)):
        for at, values in enumerate(zip(*columns.values(), strict=True)):
            yield line_at(next(iter(columns.values())), [at], line), dict(zip(columns, values, strict=True))
    elif file.role == "document" and not named and len(lists) == len(mapping) > 1:
        for topic in lists:
            yield from _with_topic(file, find_records(file, mapping[topic], line_at(mapping, [topic], line)), topic)
    elif keys := named or lists:
        if len(keys) > 1:
            message = f"holds several lists of rows ({quote_all(keys)})"
            raise file.fatal(line, message, f"keep one, or call the right one {_LIST_NAMES[file.role][0]}")
        others = [key for key in lists if not any(plain(key) in names for names in _LIST_NAMES.values())]
        if named and others and file.role == "document":
            message = f"only {quote(keys[0])} is read, not {quote_all(others)}"
            file.warn(line, message, "move any documents into that list", "unread-text")
        yield from find_records(file, mapping[keys[0]], line_at(mapping, keys, line))
    else:
        yield from _keyed(file, mapping, line)


def _columns(file: InputFile, mapping: dict[str, Any]) -> dict[str, list[Any]]:
    """The columns of {questions: [...], answers: [...]}, or of pandas' {question: {"0": ...}}."""
    columns = {
        key: list(value.values()) if isinstance(value, dict) else value
        for key, value in mapping.items()
        if isinstance(value, list) or (isinstance(value, dict) and all(map(str.isdecimal, value)))
    }
    layout = find_layout(file, columns)
    if not layout.has(*REQUIRED[file.role]):
        return {}
    lengths = {len(columns[layout.name_of(field)]) for field in layout.places}
    if len(lengths) > 1:
        message = f"the lists {quote_all(map(layout.name_of, layout.places))} differ in length"
        raise file.fatal(line_at(mapping, []), message, "give each one item for each row")
    return {key: column for key, column in columns.items() if len(column) in lengths}


def _keyed(file: InputFile, mapping: dict[str, Any], line: int) -> Records:
    """Rows keyed by id, or a corpus written as id: text or question: answer."""
    only_list = [key for key, value in mapping.items() if isinstance(value, list)]
    if any(_is_row(file, value, in_list=True) for value in mapping.values()):
        if len(mapping) > 1 and not all(isinstance(value, dict) for value in mapping.values()):
            raise file.fatal(line, "mixes rows with other values", "write a list with one mapping for each row")
        for key, value in mapping.items():
            if file.role != "message" and not find_layout(file, value).has("id"):
                value["id"] = key
            yield line_at(mapping, [key], line), value
    elif len(only_list) == 1 and all(isinstance(item, dict) for item in mapping[only_list[0]]):
        yield from find_records(file, mapping[only_list[0]], line)  # whose rows will each say what they lack
    elif file.role == "document" and _is_glossary(file, mapping):
        for key, text in mapping.items():
            yield line_at(mapping, [key], line), {"title" if " " in key or "?" in key else "id": key, "text": text}
    elif file.role == "document" and mapping and all(map(_is_faq, mapping.values())):
        for topic, entries in mapping.items():
            yield from _with_topic(file, _keyed(file, entries, line_at(mapping, [topic], line)), topic)
    elif mapping:
        yield line, mapping


def _is_faq(value: Any) -> bool:
    return isinstance(value, dict) and any(question.endswith(QUESTION_MARKS) for question in value)


def _is_glossary(file: InputFile, mapping: dict[str, Any]) -> bool:
    layout = find_layout(file, mapping)
    return not (layout.places or layout.misfits) and all(isinstance(text, str) for text in mapping.values())
