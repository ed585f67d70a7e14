"""Reads the documents that an app retrieved, in the shapes that apps and frameworks give them."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from types import NoneType
from typing import Any

from ragguard.core.reply_parts import ELLIPSES, first, snake
from ragguard.core.rows import Retrieved
from ragguard.core.wording import quote, quote_all

# A field's usual names, best first. Failing those, it is known by the last word of its name.
_IDS = ("id", "_id", "id_", "doc_id", "docId", "document_id", "documentId", "chunk_id", "node_id")
_ORIGINS = ("source", "file_name", "filename", "file_path", "filepath", "path", "url")
_TEXTS = ("text", "content", "page_content", "pageContent", "contents", "chunk", "passage", "body")
_SCORES = ("score", "_score", "relevance_score", "similarity", "relevance")
_WORDS = {
    "origin": r"(?:\w+_)?(?:source|file|filename|doc|document|article|faq|kb|path|url|uri|link)(?:_(?:name|id))?|slug",
    "title": r"(?:\w+_)?(?:title|question)|name",
    "snippet": r"(?:\w+_)?(?:snippet|excerpt|preview|quote|summary)",
    "text": r"(?:\w+_)?(?:text|content|answer)",
    "score": r"\w+_score",
}
_WRAPPERS = ("node", "document", "_source", "payload", "chunk", "entry", "doc", "faq", "content", "source")
_METADATA = ("metadata", "meta")
_GRADES = ("high", "medium", "low")
_KINDS = {bool: "true or false", str: "text", dict: "a mapping", list: "a list", tuple: "a list", NoneType: "empty"}
_PLACEHOLDERS = ("", "unknown", "none", "n/a")
_ENDING = r"\.(?:pdf|docx?|pptx?|xlsx?|html?|md|txt|csv|json|png|jpe?g)(?:#[\w=&.-]{1,80})?"
_NAME = rf"((?:https?://)?[^\s:|][^\n:|]{{0,200}}?{_ENDING}):\s"
# A name starts a line or follows a bar. One with a page number is plain enough to be known after a space.
_PIECE = rf"(?i)(?:^|(?<=[\n|]))(?![^\n:|]{{0,200}}[.!?] ){_NAME}|(?<=\s)([^\s:|]{{1,200}}\.pdf#page=[0-9]+):\s"


def parse_retrieved(value: Any, *, texts: bool = False) -> list[Retrieved]:
    """Documents from a list of ids or mappings; with `texts`, a bare string is a text. Raises ValueError."""
    if not isinstance(value, (list, tuple)):
        raise ValueError(f"retrieved is {_kind(value)}, not a list")
    if texts:
        return [_chunk(item) if isinstance(item, str) else _document(item) for item in value]
    return [Retrieved(item) if type(item) is str and item else _document(item) for item in value]


def as_document(item: Any) -> Retrieved | None:
    """None unless this is a mapping that names a document, or holds its text."""
    try:
        return _from_mapping(item) if isinstance(item, dict) else None
    except ValueError:
        return None


def is_file_name(text: str) -> bool:
    return re.search(rf"(?i){_ENDING}$", text[-100:]) is not None


def is_named(text: Any) -> bool:
    """Whether a text starts with its file's name, as in `a.pdf#page=4: text`."""
    return type(text) is str and ":" in text[:300] and re.match(_PIECE, text) is not None


def named_pieces(texts: list[Any]) -> list[Any]:
    """`texts`, with each that joins such named pieces cut into its documents."""
    found = []
    for text in texts:
        if not is_named(text):
            found.append(text)
            continue
        parts = re.split(_PIECE, text)
        for name, paged, piece in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            found.append({"id": name or paged, "text": piece.removesuffix("|").strip()})
    return found


def _chunk(text: str) -> Retrieved:
    joined = text.startswith("deepeval_") and re.match(r"(?s)deepeval_source=(.*?),deepeval_context=(.*)", text)
    return Retrieved(joined[1], joined[2]) if joined else Retrieved("", text)


def _document(item: Any) -> Retrieved:
    if isinstance(item, dict):
        name, text = item.get("id"), item.get("text")
        if type(name) is str and type(text) is str and len(item) == 2 + ("score" in item):
            return Retrieved(name, text, _score(item.get("score")))
        return _from_mapping(item)
    if isinstance(item, (list, tuple)) and len(item) == 2 and not isinstance(item[0], (list, tuple)):
        document = _document(item[0])  # a (document, score) pair, as vector stores return, or (id, text)
        if document.text is None and isinstance(item[1], str) and " " in item[1]:
            return Retrieved(document.id, item[1])
        return Retrieved(document.id, document.text, _score(item[1]))
    if name := _id(item):
        return Retrieved(name)
    raise ValueError("a retrieved document is empty")


def _from_mapping(item: dict[str, Any]) -> Retrieved:
    own = [item, *_inner([item], _WRAPPERS)]
    every = own + _inner(own, _METADATA)
    worded: dict[str | None, list[Any]] = defaultdict(list)
    for key, value in (pair for mapping in every for pair in mapping.items()):
        if isinstance(value, float) or (isinstance(value, str) and value.lower() not in _PLACEHOLDERS):
            worded[_field_named(str(key))].append(value)
    origins, titles = ([it for it in worded[field] if isinstance(it, str)] for field in ("origin", "title"))
    text = _text(every, worded)
    chunk = item.get("document")  # as Chroma calls it
    if text is None and isinstance(chunk, str) and not (is_file_name(chunk) or chunk.isidentifier()):
        text, origins = chunk, [it for it in origins if it != chunk]
    # Beside a filepath, a chunk_id is Azure's, and starts again in each file.
    name = _first(every, _IDS if "filepath" not in item else [key for key in _IDS if key != "chunk_id"])
    if name is None or name == "":
        usual = (found for key in _ORIGINS if isinstance(found := _first(every, [key]), str) and found)
        files = (it for it in worded[None] if isinstance(it, str) and is_file_name(it))  # under a key of any name
        name = next(chain(usual, origins, chain(titles, files) if text is None else ()), None)
    if text is None and not _id(name):
        keys = quote_all(map(str, item)) or "none"
        raise ValueError(f"a retrieved document has no id and no text (its keys: {keys})")
    given = item["aliases"] if isinstance(item.get("aliases"), list) else ()
    aliases = tuple(dict.fromkeys(it for it in (*origins, *titles, *given) if isinstance(it, str) and it != name))
    score = _first(every, _SCORES)
    if score is None or score in _GRADES:
        score = next((it for it in worded["score"] if isinstance(it, float) and math.isfinite(it)), None)
    return Retrieved(_id(name), text, _score(score), aliases, from_tool=item.get("from_tool") is True)


@lru_cache(maxsize=1024)
def _field_named(key: str) -> str | None:
    return next((field for field, words in _WORDS.items() if re.fullmatch(words, snake(key))), None)


def _text(every: list[dict[str, Any]], worded: Mapping[str | None, list[Any]]) -> str | None:
    """A snippet is marked as a person would mark it, so that its document can be read in the corpus."""
    text = first(it for mapping in every for key in _TEXTS if not isinstance(it := mapping.get(key), dict))
    if isinstance(text, bool) or not isinstance(text, str | int | float | None):
        raise ValueError(f"the text of a retrieved document is {_kind(text)}")
    marked = (it if it.endswith(ELLIPSES) else f"{it}…" for it in map(str, worded["snippet"]))
    return None if (text := first(chain([text], worded["text"], marked))) is None else str(text)


def _inner(mappings: list[dict[str, Any]], keys: Iterable[str]) -> list[dict[str, Any]]:
    return [mapping[key] for key in keys for mapping in mappings if isinstance(mapping.get(key), dict)]


def _first(mappings: Iterable[Mapping[str, Any]], keys: Iterable[str]) -> Any:
    return next((mapping[key] for mapping in mappings for key in keys if mapping.get(key) is not None), None)


def _id(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | None):
        raise ValueError(f"the id of a retrieved document is {_kind(value)}")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"the id of a retrieved document is {value}")
    return "" if value is None else str(value)


def _score(value: Any) -> float | None:
    if (score := finite_number(value)) is None and value is not None:
        shown = "NaN" if value != value else str(value)
        raise ValueError(f"the score of a retrieved document is {quote(shown, 40)}, not a finite number")
    return score


def finite_number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    return None


def _kind(value: Any) -> str:
    return next((name for kind, name in _KINDS.items() if isinstance(value, kind)), "a number")
