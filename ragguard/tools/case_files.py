"""Writes new files of cases, and edits cases in the files that people wrote.

An edit leaves every other byte as it is, and is written only once the readers give back just the cases intended.
"""

from __future__ import annotations

import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml
from msgspec import Struct, structs

from ragguard.core.errors import InputError, Problem, bad_input, errors_in
from ragguard.core.results import by_key
from ragguard.core.rows import Case
from ragguard.core.settings import Manifest, Source, Suite
from ragguard.core.wording import counted, one_line, quote
from ragguard.load import read_cases, source_files
from ragguard.load.columns import fit_layout
from ragguard.load.formats import format_of
from ragguard.load.input_file import InputFile, decode
from ragguard.load.tables import HEADER_SEARCH_ROWS
from ragguard.load.values import escape_formula, unescape_formula
from ragguard.manifest import read_manifest
from ragguard.system.store import locked, write_whole
from ragguard.system.tree import WorkingTree, as_text
from ragguard.tools.splicing import CaseEdit, Lines, Records, RewriteError, Splice, replaced_item, spliced

_RECORD_FORMATS = ("yaml", "json", "jsonl", "promptfoo", "llamaindex")
_TABLE_FORMATS = ("csv", "tsv")
_COLUMNS = ("id", "history", "question", "topic", "expected", "fact", "pinned", "unanswerable", "draft", "note")
_ROWS_SAMPLED = 100  # a column whose name does not tell is known by its cells
_MOST_TRIED_SINGLY = 50  # edits; each takes a reading of the whole file


class CaseRow(Struct):
    """A case to write. `note` helps whoever reviews it: a comment in YAML, and elsewhere a column that is not read."""

    id: str
    question: str
    topic: str | None = None
    expected: str | list[str] | None = None
    fact: str | list[str] | None = None
    draft: bool = False
    note: str | None = None
    history: list[dict[str, str]] = []
    pinned: bool = False
    unanswerable: bool = False

    def fields(self) -> dict[str, object]:
        return {name: value for name in _COLUMNS if (value := getattr(self, name))}


def one_or_all(values: list[str]) -> str | list[str]:
    """A single value is written with no list round it."""
    return values[0] if len(values) == 1 else values


def check_destination(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse `path` before any work is done, unless cases can be written there without loss."""
    if path.suffix.lower() not in _FORMATS:
        raise bad_input(str(path), 0, "cases cannot be written in this format", "end the name in .yaml, .jsonl or .csv")
    if not path.exists():
        return
    if path.is_dir():
        raise bad_input(str(path), 0, "is a folder", "name a file")
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise bad_input(str(path), 0, "is also an input, so its rows would be lost", "write to another file")
    if not overwrite:
        raise bad_input(str(path), 0, "already exists", "write to another file, or add --force to overwrite it")


def write_cases(path: Path, rows: Sequence[CaseRow], heading: str = "") -> None:
    """Replace `path` with `rows`, in the format that its extension names. YAML opens with the comment `heading`."""
    encode = _FORMATS[path.suffix.lower()]
    write_whole(path, ((heading if encode is _as_yaml else "") + encode(rows)).encode("utf-8", "replace"))


def save_drafts(path: Path, drafts: Sequence[CaseRow], heading: str) -> str:
    """Write the drafts, and begin a sentence that says so."""
    name = one_line(as_text(str(path)))
    if not drafts:
        return f"There is nothing to add, so {name} was not written"
    write_cases(path, drafts, heading)
    return f"Wrote {counted(len(drafts), 'draft')} to {name}"


def _as_yaml(rows: Sequence[CaseRow]) -> str:
    entries = []
    for row in rows:
        fields = structs.replace(row, note=None).fields()
        # The C emitter is the quicker, but would write emoji as escapes; Python's would let a NEL be read as a space.
        text = json.dumps(fields, ensure_ascii=False)
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper) if text.isascii() else yaml.SafeDumper
        entry = yaml.dump([fields], Dumper=dumper, sort_keys=False, allow_unicode="\x85" not in text, width=2**30)
        entries.append(f"{entry}  # {one_line(row.note)}\n" if row.note else entry)
    return "\n".join(entries)


def _as_json_lines(rows: Sequence[CaseRow]) -> str:
    return "".join(json.dumps(row.fields(), ensure_ascii=False) + "\n" for row in rows)


def _as_csv(rows: Sequence[CaseRow]) -> str:
    records = [row.fields() for row in rows]
    # The expectations get their columns even when empty, since filling them in is the next step.
    used = {"id", "question", "expected", "fact"}.union(*records)
    columns = [name for name in _COLUMNS if name in used]
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(columns)
    table.writerows([escape_formula(_as_cell(name, record.get(name, ""))) for name in columns] for record in records)
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


_FORMATS: dict[str, Callable[[Sequence[CaseRow]], str]] = {
    ".yaml": _as_yaml,
    ".yml": _as_yaml,
    ".jsonl": _as_json_lines,
    ".csv": _as_csv,
}


def rewrite(manifest: Manifest, suite: Suite, edits: Sequence[CaseEdit]) -> dict[str, str]:
    """Make the edits that can be made without loss, and say why not for the others, by the case's id."""
    tree, refused = WorkingTree(manifest.folder), dict[str, str]()
    sources = {name: source for source in suite.cases if source.path for name in source_files(source, tree, [])}
    for name in dict.fromkeys(edit.case.file for edit in edits):
        own = [edit for edit in edits if edit.case.file == name]
        try:
            with locked(tree.path(name)), tempfile.TemporaryDirectory(prefix="ragguard-") as scratch:
                refused |= _CaseFile(name, sources.get(name), suite, tree, Path(scratch)).rewrite(own)
        except RewriteError as error:
            refused |= {edit.case.id: str(error) for edit in own}
    return refused


class _Preview(WorkingTree):
    """The files on disk, with a copy in the place of one."""

    def __init__(self, folder: Path, name: str, copy: Path) -> None:
        super().__init__(folder)
        self._name, self._copy = name, copy

    def path(self, name: str) -> Path:
        return self._copy if name == self._name else super().path(name)


class _CaseFile:
    def __init__(self, name: str, source: Source | None, suite: Suite, tree: WorkingTree, scratch: Path) -> None:
        self._name, self._source, self._suite, self._path = name, source, suite, tree.path(name)
        self._preview = _Preview(tree.folder, name, scratch / self._path.name)
        format = (source and source.format) or (format_of(name) if source else "yaml")
        if format not in (*_RECORD_FORMATS, *_TABLE_FORMATS):
            raise RewriteError(f"a file of the format {format or 'given'} cannot be rewritten without loss")
        self._data = self._path.read_bytes()
        self._text, self._encoding = _decoded(self._data, name, source.encoding if source else None)
        file = InputFile(name, self._path, "case", source.columns if source else {})
        self._cases = self._read(self._data) or []
        self._editor = Table(self._text, file) if format in _TABLE_FORMATS else Records(self._text, file, self._cases)
        self._saying = by_key((_says(case), at) for at, case in enumerate(self._cases))

    def rewrite(self, edits: Sequence[CaseEdit]) -> dict[str, str]:
        refused, planned = {}, []
        for edit in edits:
            if self._saying.get(_says(edit.case)) == []:  # two sources list this file, and the row has its edit
                continue
            try:
                at = self._position(edit.case)
                keys = self._editor.keys_of(self._cases[at])
                added = edit.added | {name: value for name, value in edit.fillers.items() if name in keys}
                splices = list(self._editor.splices(structs.replace(edit, case=self._cases[at], added=added)))
                planned.append((structs.replace(edit, added=added), at, splices))
            except RewriteError as error:
                refused[edit.case.id] = str(error)
        data = self._result(planned) if planned else None
        if planned and data is None:
            sound = [plan for plan in planned[:_MOST_TRIED_SINGLY] if self._result([plan])]
            data = self._result(sound) if sound else None
            why = "the file would not read back as intended, as when cases share a value"
            refused |= {plan[0].case.id: why for plan in planned if not data or plan not in sound}
        if data:
            write_whole(self._path, data)
        return refused

    def _position(self, case: Case) -> int:
        """An earlier edit may have moved the case, so it is known by what it says."""
        if not (twins := self._saying.get(_says(case))):
            raise RewriteError("the case has been edited since it was read")
        at = min(twins, key=lambda at: (self._cases[at].id != case.id, abs(self._cases[at].line - case.line)))
        twins.remove(at)  # so that its twin's edit goes to its twin
        return at

    def _result(self, planned: Sequence[tuple[CaseEdit, int, list[Splice]]]) -> bytes | None:
        """The file after these edits, if it then holds the cases that it should."""
        intended = list(self._cases)
        for edit, at, _ in planned:
            intended[at] = edit.applied_to(intended[at])
        splices = [splice for *_, own in planned for splice in own]
        try:
            data = spliced(self._text, self._editor.completed(splices)).encode(self._encoding)
        except (UnicodeEncodeError, RewriteError):
            return None
        found = self._read(data)
        same = found is not None and [(it.id, _says(it)) for it in found] == [(it.id, _says(it)) for it in intended]
        return data if same else None

    def _read(self, data: bytes) -> list[Case] | None:
        copy = self._preview.path(self._name)
        copy.write_bytes(data)
        problems: list[Problem] = []
        try:
            if self._source:
                sources = [structs.replace(self._source, path=self._name)]
            else:
                suite = read_manifest(copy, problems, self._name).suites.get(self._suite.name)
                sources = [source for source in (suite.cases if suite else ()) if source.row is not None]
        except InputError:
            return None
        cases = read_cases(sources, self._preview, problems, needs_expectations=False)
        return None if errors_in(problems) else cases


def _says(case: Case) -> bytes:
    """The case less what depends on its place. The name of a conversation may be made up as it is read."""
    return msgspec.json.encode(structs.replace(case, id="", line=0, conversation=None), order="deterministic")


def _decoded(data: bytes, name: str, stated: str | None) -> tuple[str, str]:
    """The text with its own line endings and byte-order mark, and the encoding that gives `data` back."""
    encoding = decode(data, name, stated)[1]
    for exact in (f"{encoding}-le", f"{encoding}-be") if encoding in ("utf-16", "utf-32") else (encoding,):
        text = data.decode(exact, "replace")
        if text.encode(exact, "replace") == data and (exact == encoding or text.startswith("\ufeff")):
            return text, exact
    raise RewriteError(f"its encoding ({encoding}) cannot be written back as it is")


class Cell(NamedTuple):
    start: int
    end: int
    text: str
    is_quoted: bool


class _NewCell(Splice):
    """A cell of a column that the file lacks. It starts at the end of its row, and `end` counts the new columns."""


class Table:
    """Cases that are rows of a CSV or TSV file."""

    def __init__(self, text: str, file: InputFile) -> None:
        lines = Lines(text)
        tops = {
            separator: [[cell.text.strip() for cell in row] for row in islice(_rows(text, separator), _ROWS_SAMPLED)]
            for separator in ",\t;|"
        }
        headers = (
            (fit_layout(file, names, top[at + 1 :]), separator, at)
            for separator, top in tops.items()
            for at, names in enumerate(top[:HEADER_SEARCH_ROWS])
        )
        found = max((it for it in headers if it[0].has("question")), key=lambda it: len(it[0].places), default=None)
        if found is None:
            raise RewriteError("it has no row of column names")
        self._layout, self._separator, at = found
        self._header, *rows = islice(_rows(text, self._separator), at, None)
        self._rows = {lines.at(row[0].start): row for row in rows if any(cell.text for cell in row)}
        self._new_columns: list[str] = []

    def keys_of(self, case: Case) -> Collection[str]:
        """None: an empty cell asks for nothing, as every row has the column."""
        return ()

    def splices(self, edit: CaseEdit) -> list[Splice]:
        if not (row := self._rows.get(edit.case.line)):
            raise RewriteError("its row is quoted in an unusual way")
        texts: dict[int, str] = {}
        for update in edit.updates:
            places = [place for place in self._layout.places.get(update.field, ()) if place < len(row)]
            before = {place: texts.get(place, unescape_formula(row[place].text)) for place in places}
            after = {place: replaced_item(text, update.old, update.new) for place, text in before.items()}
            if after == before:
                raise RewriteError(f"{quote(update.old)} is not written in the case's own row")
            for place in (place for place in places if after[place] != before[place]):
                is_whole = before[place].strip() == update.old
                texts[place] = _as_cell(update.field, update.new) if is_whole else after[place]
        for name in (edit.unmark or "", *edit.dropped):
            texts |= dict.fromkeys(self._layout.places.get(name, ()), "")
        for name, value in edit.added.items():
            texts[self._column(name)] = _as_cell(name, value)
        return [self._splice(row, place, text) for place, text in texts.items()]

    def completed(self, splices: list[Splice]) -> list[Splice]:
        """Fills each row up to its last new cell, and to the new width if the header grows."""
        new = {(it.start, it.end): it.text for it in splices if isinstance(it, _NewCell)}
        done = [it for it in splices if not isinstance(it, _NewCell)]
        names = [*(cell.text for cell in self._header), *self._new_columns]
        width = max((place + 1 for _, place in new), default=0)
        grows, growing = width > len(self._header), {start for start, _ in new}
        for row in (self._header, *self._rows.values()):
            end = row[-1].end
            if grows or end in growing:
                places = range(len(row), width)
                cells = names[len(row) : width] if row is self._header else [new.get((end, at), "") for at in places]
                done.append(Splice(end, end, "".join(self._separator + cell for cell in cells)))
        return done

    def _column(self, name: str) -> int:
        if name in self._layout.places:
            return self._layout.places[name][0]
        if name not in self._new_columns:
            self._new_columns.append(name)
        return len(self._header) + self._new_columns.index(name)

    def _splice(self, row: list[Cell], place: int, text: str) -> Splice:
        text, is_new = escape_formula(text), place >= len(row)
        if (not is_new and row[place].is_quoted) or any(mark in text for mark in f'"\r\n{self._separator}'):
            text = '"' + text.replace('"', '""') + '"'
        return _NewCell(row[-1].end, place, text) if is_new else Splice(row[place].start, row[place].end, text)


def _as_cell(field: str, value: object) -> str:
    """A text that the reader would take for several is written as a list of one."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    cuts = {"fact": r"^[\[{]|[|;\n]", "expected": r"^[\[{]|[|;,\n]"}
    return _as_cell(field, [value]) if field in cuts and re.search(cuts[field], value) else value.strip()


def _rows(text: str, separator: str) -> Iterator[list[Cell]]:
    mark = re.escape(separator)
    cell = re.compile(rf' *("[^"]*(?:""[^"]*)*"(?={mark}|[\r\n]|\Z)|[^{mark}\r\n]*)({mark}|\r*\n|\r|\Z)')
    at = int(text.startswith("\ufeff"))
    row: list[Cell] = []
    while (at < len(text) or row) and (found := cell.match(text, at)):
        is_quoted = len(found[1]) > 1 and found[1][0] == found[1][-1] == '"'
        row.append(Cell(*found.span(1), found[1][1:-1].replace('""', '"') if is_quoted else found[1], is_quoted))
        at = found.end()
        if found[2] != separator:
            yield row
            row = []
