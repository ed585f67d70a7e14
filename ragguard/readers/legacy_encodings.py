"""Reads text that is not Unicode, as spreadsheets still save it."""

from __future__ import annotations

import re

_WESTERN = ("cp1252", "mac_roman", "cp850")
_LETTERS = "A-Za-zÀ-ÖØ-öø-ÿŒœ"
# What Western text does not hold, but the wrong code page makes of it.
_GARBLED = re.compile(
    rf"[^\x00-\x7f{_LETTERS}\xa0\xad€£¥¢§©®™°±²³µ·«»¼½¾¿¡×÷ªº´‘’‚“”„…•–—]"
    r"|[À-ÖØ-öø-ÿ]{4}|\b[À-ÖØ-öø-ÿ]{2,3}\b"
    r"|[a-z]ì[a-z]|ø[áíì]|[ýþð]|[a-z][¹³]"  # Czech, Turkish or Polish, more likely than not
    r"|[a-z][À-ÖØ-Þ]|\b[À-ÖØ-Þ]{2}[a-z]"
    rf"|[{_LETTERS}][‚„“£¥¢§©±³¼½¾¿¡×÷][{_LETTERS}]|[a-z][‚„]"
)
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]|\xef\xbb\xbf")
_OTHERS = "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 cp932 cp949 gb18030 big5"
_LEAST_TO_DETECT = 40  # bytes outside ASCII


def legacy_encoding(data: bytes) -> str | None:
    """The code page that makes sense of `data`, if one clearly does."""
    for encoding in _WESTERN:
        text = data.decode(encoding, "replace")
        if len(_GARBLED.findall(text)) * 20 <= len(text) - len(text.encode("ascii", "ignore")):
            # Some UTF-8 among it means that two encodings were pasted together.
            return None if "\ufffd" in text or _UTF8_CHARACTER.search(data) else encoding
    return _detect(data)


def _detect(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    outside_ascii = len(data) - len(data.decode("ascii", "ignore"))
    undecodable = len(data) - len(data.decode("utf-8", "ignore").encode())
    if outside_ascii < _LEAST_TO_DETECT or undecodable * 5 < outside_ascii:  # too little to go on, or damaged UTF-8
        return None
    best = from_bytes(data, cp_isolation=_OTHERS.split(), threshold=0.1).best()
    return (
        best.encoding if best and best.coherence > 0 and "\ufffd" not in data.decode(best.encoding, "replace") else None
    )
