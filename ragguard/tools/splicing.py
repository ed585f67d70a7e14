"""Finds where a case stands in a YAML or JSON text, and the changes to that text which make an edit."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import yaml
from msgspec import Struct, structs

from ragguard.core.results import Update
from ragguard.core.rows import Case, Expectations
from ragguard.core.wording import quote
from ragguard.core.words import differing
from ragguard.load.columns import fit_layout
from ragguard.load.fields import Layout
from ragguard.load.input_file import InputFile

Fields = dict[str, str | bool | list[str]]

JSON = "json"


class RewriteError(Exception):
    """Says why an edit cannot be made without loss."""


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class CaseEdit(Struct, frozen=True):
    case: Case
    updates: tuple[Update, ...] = ()
    unmark: str | None = None  # the mark to take away: draft or pinned
    added: Fields = {}  # each goes under its own key if that is there, and else in the mark's place
    dropped: tuple[str, ...] = ()  # the expectations to take away
    fillers: Fields = {}  # added only where a person wrote the key and left it empty

    def applied_to(self, case: Case) -> Case:
        """The case as it should read afterwards."""
        expect = without_fields(case.expect, self.dropped)
        new = {(update.field, update.old): update.new for update in self.updates}

        def each(field: str, texts: Iterable[str]) -> tuple[str, ...]:
            return tuple([new.get((field, text), text) for text in texts])  # a list, so that on 3.10 none is ()

        grades = expect.expected or {}
        grades = dict(zip(each("expected", grades), grades.values(), strict=True))
        expect = structs.replace(
            expect,
            fact=(*(each("fact", fact) for fact in expect.fact), *((fact,) for fact in self._listed("fact"))),
            expected=grades | dict.fromkeys(self._listed("expected"), 1) or expect.expected,
            passage=each("passage", expect.passage),
            reference=expect.reference and each("reference", [expect.reference])[0],
            other_references=each("reference", expect.other_references),
            unanswerable=expect.unanswerable or "unanswerable" in self.added,
        )
        return structs.replace(
            case,
            expect=None if expect == Expectations() else expect,
            draft=case.draft and self.unmark != "draft",
            pinned="pinned" in self.added or (case.pinned and self.unmark != "pinned"),
        )

    def _listed(self, field: str) -> list[str]:
        value = self.added.get(field, [])
        return value if isinstance(value, list) else [str(value)]


def without_fields(expect: Expectations | None, names: Iterable[str]) -> Expectations:
    unset = Expectations()
    return structs.replace(expect or unset, **{name: getattr(unset, name) for name in names})


class Lines:
    """The line number of each place in a text."""

    def __init__(self, text: str) -> None:
        self._ends = [match.end() for match in re.finditer(r"\r*\n|\r", text)]
        self.ending = first[0] if (first := re.search(r"\r?\n|\r", text)) else "\n"

    def at(self, offset: int) -> int:
        return bisect_right(self._ends, offset) + 1

    def start(self, offset: int) -> int:
        line = self.at(offset)
        return self._ends[line - 2] if line > 1 else 0


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Equal splices count once, as two cases may share a value. Those at one place keep their order."""
    pieces, done = [], 0
    for start, end, new in sorted(dict.fromkeys(splices), key=lambda splice: splice[:2]):
        if start < done:
            raise RewriteError("two edits overlap")
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def replaced_item(text: str, old: str, new: str) -> str:
    """`text` with each whole item `old` replaced, where it is one value or lists several."""
    item = rf"""(^|[|;,\n\["'])(\s*){re.escape(old)}(?=\s*(?:$|[|;\n\]"']|,(?!\d{{3}})))"""
    return re.sub(item, lambda match: match[1] + match[2] + new, text)


_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s\[\]{},:"\ufeff]+', re.DOTALL)


class Node(Struct, eq=False):
    """Where a value stands. The readers have already found the text sound and within limits."""

    start: int
    end: int
    text: str | None = None  # of a scalar
    style: str | None = None  # of a scalar, its quote or block sign; of the others, "flow" or None; or else JSON
    children: list[Node] = []  # of a mapping, keys and values in turn
    is_mapping: bool = False
    alias_of: Node | None = None

    @property
    def keys(self) -> list[Node]:
        return self.children[::2]

    @property
    def values(self) -> list[Node]:
        return self.children[1::2]

    def walk(self, *, aliases: bool = True) -> Iterator[Node]:
        yield self
        for child in [self.alias_of] if self.alias_of and aliases else self.children:
            yield from child.walk(aliases=aliases)


def json_nodes(text: str) -> Node:
    """One node that holds every top-level value, so that JSON Lines is read too."""
    path = [Node(0, len(text))]
    for token in _JSON_TOKEN.finditer(text):
        first = token[0][0]
        if first in "]}":
            if len(path) == 1:
                raise RewriteError("it is not plain JSON")
            path.pop().end = token.end()
            continue
        value = None if first in "[{" else json.loads(token[0], strict=False) if first == '"' else token[0]
        path[-1].children.append(node := Node(*token.span(), value, JSON, [], first == "{"))
        path += [node] if value is None else []
    return path[0]


def yaml_nodes(text: str) -> Node:
    try:
        # Python's parser counts characters. How the C one counts depends on its version.
        events: list[Any] = list(yaml.parse(text, Loader=yaml.SafeLoader))
    except yaml.YAMLError:
        raise RewriteError("it is not plain YAML") from None
    path = [Node(0, len(text))]
    anchors: dict[str, Node] = {}
    for event in events:
        node = Node(event.start_mark.index, event.end_mark.index)
        if isinstance(event, yaml.CollectionEndEvent):
            whole = path.pop()
            whole.end = node.end if whole.style else whole.children[-1].end
        elif isinstance(event, yaml.NodeEvent):
            path[-1].children.append(node)
            if isinstance(event, yaml.AliasEvent):
                node.alias_of = anchors.get(event.anchor or "")
            elif isinstance(event, yaml.ScalarEvent):
                node.text, node.style = event.value, event.style
                node.end = node.start + len(text[node.start : node.end].rstrip())
            elif isinstance(event, yaml.CollectionStartEvent):
                node.style = "flow" if event.flow_style else None
                node.is_mapping = isinstance(event, yaml.MappingStartEvent)
                path.append(node)
            if event.anchor and not node.alias_of:
                anchors[event.anchor] = node
    return path[0]


_PLAIN = re.compile(r"[\w$€£¥(/][\w $€£¥%()/.'’+-]*(?<! )")
_NOT_TEXT = re.compile(r"(?i)null|true|false|yes|no|on|off|[\d._+e-]+")
_REST_OF_LINE = re.compile(r"[ \t]*(\r*\n|\r|\Z)? *")  # with the next line's indent
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # JSON allows them in a string, and YAML does not


class Records:
    """Cases that are mappings, in YAML, JSON, JSON Lines or the manifest."""

    def __init__(self, text: str, file: InputFile, cases: Iterable[Case]) -> None:
        self._text, self._file, self._lines = text, file, Lines(text)
        is_json = not file.name.lower().endswith((".yaml", ".yml")) and text.lstrip("\ufeff \t\r\n")[:1] in "[{`"
        # By line, and by line and text, since one line may hold a whole file.
        self._mappings: defaultdict[tuple[int, str | None], list[Node]] = defaultdict(list)
        for node in (json_nodes if is_json else yaml_nodes)(text).walk(aliases=False):
            if node.is_mapping:
                for said in (None, *_texts(node)):
                    self._mappings[self._lines.at(node.start), said].append(node)
        # Cases that ask the same on one line take its rows in turn.
        asking = cache(self._asking)
        self._rows = {id(case): next(asking(case.line, case.question.strip()), None) for case in cases}

    def keys_of(self, case: Case) -> Collection[str]:
        """The fields for which the case has a key of its own."""
        return self._layout(self._row(case)).places.keys()

    def splices(self, edit: CaseEdit) -> Iterator[Splice]:
        row = self._row(edit.case)
        places = self._layout(row).places
        for update in edit.updates:
            yield from self._updated(row, update, edit.updates)
        yield from (self._removed(row, at) for name in {*edit.dropped} - {*edit.added} for at in places.get(name, ()))
        for name in edit.added.keys() & places.keys():
            at = places[name][0]
            yield Splice(row.keys[at].end, row.values[at].end, self._after_key(row, at, edit.added[name]))
        if edit.unmark:
            if edit.unmark not in places:
                raise RewriteError(f"its {edit.unmark} mark is not written in the case itself")
            new = {name: value for name, value in edit.added.items() if name not in places}
            yield self._unmarked(row, places[edit.unmark][0], new)

    def completed(self, splices: list[Splice]) -> list[Splice]:
        return splices

    def _layout(self, row: Node) -> Layout:
        return fit_layout(self._file, [key.text or "" for key in row.keys], [[value.text for value in row.values]])

    def _asking(self, line: int, question: str) -> Iterator[Node]:
        """The rows on this line that hold this question, less a mapping inside one, such as promptfoo's vars."""
        nodes, end = self._mappings[line, question], 0
        for node in nodes:
            is_test = any(key.text == "assert" for key in node.keys)
            if node.start >= end and (len(nodes) == 1 or is_test or self._layout(node).has("question")):
                end = node.end
                yield node

    def _row(self, case: Case) -> Node:
        others = (node for text in (case.id, None) for node in self._mappings[case.line, text])
        if not (row := self._rows[id(case)] or next(others, None)):
            raise RewriteError("the case is not written as a mapping of its own")
        return row

    def _updated(self, row: Node, update: Update, together: tuple[Update, ...]) -> Iterator[Splice]:
        layout = self._layout(row)
        others = {place for places in layout.places.values() for place in places}
        places = layout.places.get(update.field) or [at for at in range(len(row.keys)) if at not in others]
        texts = {node: node.text for place in places for node in row.values[place].walk() if node.text}
        holding = [node for node, text in texts.items() if replaced_item(text, update.old, update.new) != text]
        if not holding:
            raise RewriteError(f"{quote(update.old)} is not written in the case itself")
        # A text that lists several values is looked into only if no value is the whole of one.
        for node in [node for node in holding if node.text == update.old] or holding:
            text = texts[node]
            for each in (each for each in together if each.field == update.field):
                text = replaced_item(text, each.old, each.new)
            yield Splice(node.start, node.end, self._respelt(node, text))

    def _respelt(self, node: Node, text: str) -> str:
        """The scalar with another value: in its own style, and with its own line breaks, where those can hold it."""
        written = self._text[node.start : node.end]
        old, new = map(" ".join, differing((node.text or "").split(" "), text.split(" ")))
        if node.style == JSON and not written.startswith('"'):  # a number
            return text if re.fullmatch(r"[1-9]\d{0,14}", text) else _scalar(text, JSON)
        stays_plain = node.style or (not _NOT_TEXT.fullmatch(text) or _NOT_TEXT.fullmatch(node.text or ""))
        is_safe = node.style in ("|", ">") or (_PLAIN.fullmatch(new) and "'" not in new) or _same_signs(old, new)
        if old and written.count(old) == 1 and is_safe and stays_plain:
            return written.replace(old, new)
        anchor = re.match(r"(?:&\S+\s+)?", written)
        return (anchor[0] if anchor else "") + _scalar(text, node.style)

    def _unmarked(self, row: Node, at: int, new: Fields) -> Splice:
        """Puts the new fields where the mark stood, so that the comments round it stay in place."""
        if not new:
            return self._removed(row, at)
        pairs = (_scalar(name, _style(row, at)) + self._after_key(row, at, value) for name, value in new.items())
        return Splice(row.keys[at].start, row.values[at].end, self._between(row, at).join(pairs))

    def _removed(self, row: Node, at: int) -> Splice:
        keys, values = row.keys, row.values
        start, end = keys[at].start, values[at].end
        if row.style:
            return Splice(values[at - 1].end, end, "") if at else Splice(start, keys[1].start, "")
        line_start, rest = self._lines.start(start), _REST_OF_LINE.match(self._text, end)
        assert rest
        if rest[1] is None or self._text[line_start:start].strip():  # a comment follows, or it follows the item's dash
            return Splice(start, rest.end(), "")
        return Splice(line_start, rest.end(1), "")

    def _between(self, row: Node, at: int) -> str:
        """What parts this mapping's pairs."""
        if not row.style:
            start = row.keys[at].start
            return self._lines.ending + " " * len(self._text[self._lines.start(start) : start].lstrip("\ufeff"))
        usual = self._text[row.values[0].end : row.keys[1].start]
        return usual if usual.strip() == "," else ", "

    def _after_key(self, row: Node, at: int, value: str | bool | list[str]) -> str:
        """A colon and `value`, in the manner of the pair at this place."""
        colon, style = self._text[row.keys[at].end : row.values[at].start], _style(row, at)
        colon = colon if colon == ": " or (style and colon.strip() == ":") else ": "
        if isinstance(value, list):
            return f"{colon}[{', '.join(_scalar(item, style) for item in value)}]"
        return colon + ("true" if value is True else _scalar(str(value), style))


def _texts(mapping: Node) -> set[str]:
    """Its own texts, and those of a mapping inside it, such as promptfoo's vars."""
    values = [it.alias_of or it for it in mapping.values]
    inner = [node for value in values if value.is_mapping for node in value.values]
    return {node.text.strip() for node in (*values, *inner) if node.text}


def _style(row: Node, at: int) -> str | None:
    return JSON if row.style == JSON or row.keys[at].style == '"' else None


def _same_signs(old: str, new: str) -> bool:
    """Whether only digits differ, so that whatever could hold one can hold the other."""
    return re.sub(r"\d+", "0", old) == re.sub(r"\d+", "0", new)


def _scalar(text: str, style: str | None) -> str:
    if not style and _PLAIN.fullmatch(text) and not _NOT_TEXT.fullmatch(text):
        return text
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))
