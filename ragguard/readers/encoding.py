"""Finds a file's encoding. Where no reading is clearly right, it refuses rather than garble the text."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress

from ragguard.core.errors import bad_input

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_REMEDY = "save the file as UTF-8 text"


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, if `data` starts like either."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 8, 4 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def decode(data: bytes, file: str, first_line: int = 1) -> tuple[str, str]:
    """`data` as text, with no byte-order mark and with line feeds, and its encoding. Raises InputError."""
    encoding = wide_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        from ragguard.readers.legacy_encodings import legacy_encoding

        if not (legacy := encoding == "utf-8" and legacy_encoding(data)):
            line = first_line + data[: error.start].decode(encoding, "replace").count("\n")
            message = f"is not valid {encoding.upper()} (byte 0x{data[error.start]:02X}), nor clearly another encoding"
            raise bad_input(file, line, message, _REMEDY, "encoding") from error
        text, encoding = data.decode(legacy), legacy
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined end to end have a mark at each seam, and old tools end a file with Ctrl-Z or padding.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a\x00")
    if "\x00" in text:
        line = first_line + text.count("\n", 0, text.index("\x00"))
        raise bad_input(file, line, "holds a zero byte, so it is not text", _REMEDY, "encoding")
    return text, encoding


def without_surrogates(text: str) -> str:
    """`text` with halves of characters, which escapes such as \\ud83d can spell, joined or replaced."""
    with suppress(UnicodeEncodeError):
        text.encode()
        return text
    return re.sub("[\ud800-\udfff]", "\ufffd", text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
