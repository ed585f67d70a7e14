"""One file as it is being read: what its rows are for, and where its problems go."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ragguard.core import limits
from ragguard.core.errors import InputError, Problem, bad_input
from ragguard.core.rows import Case, Document, Utterance
from ragguard.core.wording import quote, quote_all

# A recording is a trace that is joined to a case, so its id can stand in for its question.
# A log is a file of messages, read with their answers.
Role = Literal["document", "case", "trace", "recording", "message", "log"]
Row = Document | Case | Utterance
Share = tuple[int, int]

WHOLE: Share = (0, 1)
MOST_ERRORS = 1000
_MANIFEST_KEYS = {"document": "corpus", "case": "cases", "trace": "traces"}
_ENCODING_REMEDY = (
    "save it as UTF-8, or state the encoding of all the files at that path, as with encoding: windows-1252 beside "
    "path:, or --encoding windows-1252"
)


class InputFile(Struct):
    name: str
    path: Path
    role: Role
    columns: dict[str, str] = {}  # field to the file's own name for it
    problems: list[Problem] = []
    page: str | None = None  # for a file found by a folder or glob, the id it takes if it is one document
    encoding: str | None = None  # as the user stated it
    in_manifest: bool = True  # else it was named on the command line
    format: str = ""  # as it was given, or as the extension implies
    companions: list[InputFile] = []  # the other files of a format that has several
    needs_expectations: bool = True  # not under drift
    has_judge: bool = False  # one that can mark a rubric
    default_test: object = None  # of the promptfoo config that names this file
    errors: int = 0
    said: set[str] = set()

    def content(self) -> bytes:
        self.check_size(limits.FILE_BYTES)
        return self.path.read_bytes()

    def text(self) -> str:
        """The whole file, with every line ending in a line feed."""
        return self.decoded(self.content())

    def decoded(self, data: bytes, first_line: int = 1) -> str:
        return decode(data, self.name, self.encoding, first_line)[0]

    def data_text(self) -> str:
        """The text, less any code fence that was copied along with it."""
        text = self.text()
        if not (text.startswith("```") and text.rstrip().endswith("\n```")):
            return text
        return text[text.index("\n") :].rstrip().removesuffix("```")

    def is_blank(self) -> bool:
        """Whether it holds only spaces and a byte-order mark, in any encoding."""
        with suppress(OSError):
            return self.path.stat().st_size < limits.KIB and not self.content().strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")
        return False

    def check_size(self, limit: int) -> int:
        size = self.path.stat().st_size
        if size > limit:
            raise self.too_large("is larger", limit)
        return size

    def check_text_size(self, size: int) -> None:
        """Converting a document is slow, so each format first calls this with what it can count quickly."""
        if size > limits.ROW_BYTES:
            raise self.too_large("holds more text", limits.ROW_BYTES)

    def require_role(self, format: str, *roles: Role) -> None:
        if self.role not in roles:
            keys = " or ".join(_MANIFEST_KEYS[role] for role in roles if role in _MANIFEST_KEYS)
            raise self.fatal(0, f"a file of the format {format} holds no {self.role}s", f"name it under {keys}")

    def error(self, line: int, message: str, remedy: str, rule: str = "invalid-input") -> None:
        """Note a fault, after which reading goes on."""
        self.add(Problem(self.name, line, message, remedy, rule))

    def add(self, *problems: Problem) -> None:
        self.problems.extend(problems)
        self.errors += len(problems)
        if self.errors >= MOST_ERRORS:
            raise self.fatal(problems[-1].line, f"reading stopped after {MOST_ERRORS:,} errors", "fix those first")

    def column_setting(self, field: str) -> str:
        return f"{{path: FILE, columns: {{{field}: COLUMN}}}}" if self.in_manifest else f"--column {field}=COLUMN"

    def columns_hint(self, field: str, names: Sequence[str]) -> str:
        """The remedy for a field that has no column, or several."""
        found = quote_all([name for name in names if name.strip()], most=20) or "none"
        return f"the columns found are {found}, so name the right one: {self.column_setting(field)}"

    def is_news(self, remark: str) -> bool:
        """True the first time only, for what would hold of row after row."""
        is_new = remark not in self.said
        self.said.add(remark)
        return is_new

    def warn(self, line: int, message: str, remedy: str, rule: str) -> None:
        self.problems.append(Problem(self.name, line, message, remedy, rule, "warning"))

    def fatal(self, line: int, message: str, remedy: str, rule: str = "invalid-input") -> InputError:
        """A fault to raise, after which nothing more of the file can be trusted."""
        return bad_input(self.name, line, message, remedy, rule)

    def too_large(self, fault: str, limit: int, line: int = 0, remedy: str = "split it") -> InputError:
        return self.fatal(line, f"{fault} than the limit of {limits.size_name(limit)}", remedy, "limit")

    def row_too_large(self, line: int) -> InputError:
        remedy = "split it, or look for a quote that is never closed"
        return self.too_large("this row is larger", limits.ROW_BYTES, line, remedy)


def decode(
    data: bytes, file: str, stated: str | None = None, first_line: int = 1, remedy: str = _ENCODING_REMEDY
) -> tuple[str, str]:
    """`data` as text, with no byte-order mark and with line feeds, and its encoding. Raises InputError."""
    encoding: str = json.detect_encoding(data)
    if encoding not in ("utf-16", "utf-32"):  # which only a byte-order mark gives
        encoding = stated if stated and encoding != "utf-8-sig" else "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = first_line + data[: error.start].decode(encoding, "replace").count("\n")
        message = f"is not valid {encoding.upper()} (byte 0x{data[error.start]:02X})"
        raise bad_input(file, line, message, remedy, "encoding") from error
    except (LookupError, ValueError) as error:
        remedy = "use a name such as windows-1252, shift_jis or utf-16-le"
        raise bad_input(file, 0, f"the encoding {quote(encoding)} is unknown", remedy, "encoding") from error
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined end to end have a mark at each seam, and old tools end a file with Ctrl-Z or padding.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a\x00")
    if "\x00" in text:
        line = first_line + text.count("\n", 0, text.index("\x00"))
        raise bad_input(file, line, "holds a zero byte, so it is not UTF-8 text", remedy, "encoding")
    return text, encoding


def without_surrogates(text: str) -> str:
    """`text` with halves of characters, which escapes such as \\ud83d can spell, joined or replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
