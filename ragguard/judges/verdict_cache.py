"""The `llm` judge's verdicts, as sorted JSON Lines that a team can commit.

`check` may change no tracked file. So once git tracks the cache, new verdicts wait in an ignored side file
until `accept` folds them in.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from ragguard.checks.faithfulness import judging
from ragguard.core import limits
from ragguard.core.errors import InputError, bad_input
from ragguard.core.ids import digest
from ragguard.core.settings import Suite
from ragguard.system.git import Repository
from ragguard.system.privacy import Privacy
from ragguard.system.store import locked, write_whole
from ragguard.system.tree import on_disk, repository_root

FORMAT = 1
SIDE_FOLDER = ".ragguard"
_KIND = "verdicts"
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class Verdict(Struct, frozen=True, gc=False, omit_defaults=True):
    supported: bool
    evidence: tuple[int, int, int] | None = None  # which document, and where in it; so no text of it is stored
    text: str | None = None  # the statement, for whoever reviews the file


class Entry(Struct, frozen=True, gc=False):
    """The verdicts on one answer."""

    key: str
    model: str
    statements: tuple[Verdict, ...]


class _Header(Struct):
    ragguard: str
    format: int


_Entries = dict[str, tuple[int, Entry]]  # by key, each with its line


class VerdictCache:
    def __init__(self, folder: Path, name: str, *, redact: bool = False) -> None:
        self._name, self._redact = name, redact
        self._path = folder / on_disk(name)
        self._side_name = f"{SIDE_FOLDER}/verdicts-{digest(Path(name).as_posix())}.jsonl"
        self._side_path = folder / self._side_name
        if _is_tracked(self._side_path):
            # Verdicts in it would count toward the gate without being listed among a pull request's changes.
            message = "this file of waiting verdicts is tracked by git"
            raise bad_input(self._side_name, 0, message, "untrack it with git rm --cached, then run ragguard accept")
        self._recorded = _read(self._path, name)
        self._waiting = _read(self._side_path, self._side_name)
        self._new: dict[str, Entry] = {}

    def get(self, key: str, count: int) -> tuple[Verdict, ...] | None:
        """The verdicts under `key`, which has `count` statements."""
        for name, entries in ((self._name, self._recorded), (self._side_name, self._waiting)):
            if key in entries:
                line, entry = entries[key]
                if len(entry.statements) != count:
                    raise _corrupt(name, line)
                return entry.statements
        return self._new[key].statements if key in self._new else None

    def add(self, entry: Entry) -> None:
        self._new[entry.key] = entry

    def save(self) -> None:
        """Keep the new verdicts, without changing a tracked file."""
        if not self._new:
            return
        with locked(self._path):
            path, name = self._path, self._name
            if _is_tracked(path):
                path, name = self._side_path, self._side_name
                if not (ignore := path.with_name(".gitignore")).exists():
                    write_whole(ignore, b"*\n")
            write_whole(path, self._content([*self._new.values(), *(it for _, it in _read(path, name).values())]))

    def recorded(self) -> dict[Path, bytes]:
        """The files as they are once the waiting verdicts have moved into the cache. Empty if nothing would change."""
        waiting, recorded = ([entry for _, entry in it.values()] for it in (self._waiting, self._recorded))
        if not waiting and self._storable(recorded) == recorded:
            return {}
        return {self._path: self._content([*waiting, *recorded])} | ({self._side_path: b""} if waiting else {})

    def _content(self, entries: Iterable[Entry]) -> bytes:
        by_key = {entry.key: entry for entry in entries}
        rows = [_Header(_KIND, FORMAT), *self._storable([by_key[key] for key in sorted(by_key)])]
        return msgspec.json.Encoder().encode_lines(rows)

    def _storable(self, entries: list[Entry]) -> list[Entry]:
        """An entry does not say whose it is, so one redacted suite takes the text from all that share its file."""
        privacy = Privacy()

        def verdict(it: Verdict) -> Verdict:
            return structs.replace(it, text=privacy.text(it.text) if it.text and not self._redact else None)

        return [structs.replace(entry, statements=tuple(map(verdict, entry.statements))) for entry in entries]


def verdict_files(suites: Iterable[Suite], folder: Path) -> dict[Path, bytes]:
    """The new content of each cache that has verdicts waiting, or text that it may not keep. Close the judges first."""
    names: dict[str, bool] = {}
    for suite in suites:
        for name in judging(suite).files:
            names[name] = names.get(name, False) or suite.redact
    caches = (VerdictCache(folder, name, redact=redact) for name, redact in names.items())
    return {path: content for cache in caches for path, content in cache.recorded().items()}


def read_verdicts(path: Path, name: str) -> dict[str, object]:
    """What each key of a cache file says, for comparing two versions of it. Errors call the file `name`."""
    return {key: [verdict.supported for verdict in entry.statements] for key, (_, entry) in _read(path, name).items()}


def _read(path: Path, name: str) -> _Entries:
    entries: _Entries = {}
    header = None
    for number, line in _lines(path, name):
        if header is None:
            header = line
            _check_header(name, number, line)
        elif line != header:  # which git's union merge repeats, in a file that both branches created
            try:
                entry = msgspec.json.decode(line, type=Entry)
            except _UNREADABLE:
                raise _corrupt(name, number) from None
            entries.setdefault(entry.key, (number, entry))
    return entries


def _lines(path: Path, name: str) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.ROW_BYTES), b""), 1):
                if text := line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield number, text
    except FileNotFoundError:
        return
    except OSError as error:
        raise bad_input(name, 0, f"cannot be read ({error.strerror})", "point `cache` at a readable file") from None


def _check_header(name: str, number: int, line: bytes) -> None:
    try:
        header = msgspec.json.decode(line, type=_Header)
    except _UNREADABLE:
        header = None
    if header is None or header.ragguard != _KIND:
        raise bad_input(name, number, "this is not the header of a verdict cache", "point `cache` at a file of its own")
    if header.format > FORMAT:
        message = f"the verdicts are in format {header.format}, and this release reads up to {FORMAT}"
        raise bad_input(name, number, message, "upgrade ragguard")


def _corrupt(name: str, line: int) -> InputError:
    remedy = "delete it, and the judge will be asked again; after a merge conflict, keep both sides' lines"
    return bad_input(name, line, "this line is not a whole verdict", remedy)


def _is_tracked(path: Path) -> bool:
    path = path.resolve()
    if not path.is_file() or repository_root(path.parent) is None:
        return False
    listed = Repository(path.parent).output("--literal-pathspecs", "ls-files", "--", path.name)
    # Where git cannot say, assume what is usual.
    return path.parent.name != SIDE_FOLDER if listed is None else bool(listed)
