"""Brings a row's values, however they were written, to the types that the schemas name: lists in a cell, yes and no."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import Any

from ragguard.core.reply_parts import first, is_cut_reason
from ragguard.core.wording import quote
from ragguard.core.words import lazy
from ragguard.load.fields import CHAT_FIELDS, EXPECTATIONS, Layout, plain
from ragguard.load.html_text import html_text
from ragguard.load.input_file import without_surrogates
from ragguard.load.parsers import JsonFault, parse_json, with_leaves
from ragguard.load.retrieved import as_document, finite_number, is_file_name, is_named

_FLAGS = ("unanswerable", "answerable", "draft", "pinned", "label")
_LISTS = ("fact", "expected", "forbidden", "passage", "retrieved", "contexts")
_KEPT_BLANK = ("question", "text", "answer", "retrieved", "contexts")
_EVIDENCE = ("fact", "expected", "passage")
_LABELS = {"grounded": True, "ungrounded": False, "not grounded": False, "faithful": True, "unfaithful": False}
_STRING = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_NO_SOURCE = lazy(r"(?i)[\s_.‐‑‒–—―−-]*|\W*(?:n\W?a|none)\W*")
_TABLE = r"(?m)^(.*\n(?=.*\|)(?=.*-)[-|: \t]+$(?:\n(?=.*\|).*)*)"  # a header, a rule, and any rows
_RULE = lazy(r"(?m)\n[-|: \t]+$")  # which is far quicker to find than its table
_SHEET_ERROR = r"#[^\W\d][\w/]*[!?]"
_LONGEST_ID_WORDS = 4
_LONGEST_LITERAL = 1_000_000  # Python's parser takes hundreds of bytes for each character
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_YES = "true yes y t 1 1.0 x ✓ wahr vrai verdadero ja oui"
_NO = "false no n f 0 0.0 falsch faux falso nein non"
TRUTHS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
# These patterns match plain words, so "N/A", "n.a." and "#N/A" are all "na".
_NOTHING = "0*|na|nan|nat|nil|null|none|nothing|empty|blank|undefined|notapplicable|notset"
_UNDECIDED = "tb[acd]|todo"
_NOT_QUARANTINED = (
    f"{_NOTHING}|{'|'.join(map(plain, _NO.split()))}|off|nope|never"
    "|nee|nej|nei|nie|não|нет|否|无|いいえ|なし|아니오"
    "|(?:un|no|not|nolonger|notin)quarantined?|nolonger|notanymore"
)
# What a column of states would hold, and no reason is.
_STATES = "maybe|unsure|active|enabled|live|okay|pass|passed|passing|fixed|resolved|released|lifted|done|notyet"
_TICKS = "✓✔✅☑"
_STAND_IN = f"{_UNDECIDED}|fixme|wip|x{{3,}}|placeholder|comingsoon|tobe(?:written|added|done|confirmed)|loremipsum.*"


class RowError(ValueError):
    """What is wrong with one row. Whoever knows its line reports it."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message)
        self.message, self.remedy = message, remedy


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def gather(layout: Layout, values: Sequence[Any], *, cells: bool) -> dict[str, Any]:
    """A row's fields from its values, which are all text if they are `cells`. Raises RowError."""
    fields: dict[str, Any] = {}
    for field, places in layout.places.items():
        for place in places:
            column = layout.names[place]
            if (value := _value(field, column, values[place], cells=cells)) is None:
                continue
            if field == "vars" and column.lower().startswith("vars."):  # each variable may have a column of its own
                held = maybe_written(fields.get(field, {}))
                fields[field] = held | {column.partition(".")[2]: value} if isinstance(held, dict) else held
            else:
                fields[field] = as_list(fields[field]) + as_list(value) if field in fields else value
    if isinstance(answerable := fields.get("answerable"), bool):
        fields.setdefault("unanswerable", not answerable)
    elif answerable is not None:
        fields["unanswerable"] = answerable
    if fields.get("unanswerable") is True:  # such a column may hold the words of the refusal
        fields = {field: it for field, it in fields.items() if field not in layout.chosen or field not in _EVIDENCE}
    _join_sources(layout, fields)
    if cells:
        _fill_empty_cells(layout, fields)
    elif _expects_null(layout, values) and fields.keys().isdisjoint(EXPECTATIONS):
        fields["unanswerable"] = True
    return fields


def _join_sources(layout: Layout, fields: dict[str, Any]) -> None:
    """A log's `sources` may be its chunks, or the few files that its many chunks are from. Ids are neither."""
    names, chunks = fields.get("retrieved"), fields.get("contexts")
    if not (names and isinstance(names, list)) or plain(layout.name_of("retrieved")).endswith(("ids", "retrieved")):
        return
    longer_than_titles = (it.count(" ") >= (5 if it.endswith(".") else 20) for it in names if isinstance(it, str))
    if chunks is None and any(longer_than_titles):
        fields["contexts"] = fields.pop("retrieved")
    elif chunks and isinstance(chunks, list) and len(names) != len(chunks) and not is_named(chunks[0]):
        del fields["retrieved"]
        if not isinstance(chunks[0], dict):  # else they name their own files
            fields["contexts"] = [*({"id": it} if isinstance(it, str) else it for it in names), *chunks]


def _expects_null(layout: Layout, values: Sequence[Any]) -> bool:
    field = "reference" if plain(layout.name_of("reference")) == "expected" else "expected"
    return plain(layout.name_of(field)).startswith("expected") and values[layout.places[field][0]] is None


def _fill_empty_cells(layout: Layout, fields: dict[str, Any]) -> None:
    if layout.has("text") and ("title" in fields or "id" in fields or not layout.has("title", "id")):
        fields.setdefault("text", "")
    # An empty cell says that nothing was retrieved, unless the whole reply is missing.
    replied = "answer" in fields or not layout.has("answer")
    if layout.has("retrieved", "contexts") and replied and "contexts" not in fields:
        fields.setdefault("retrieved", [])


def _value(field: str, column: str, value: Any, *, cells: bool) -> Any:
    """None stands for a field that is absent."""
    if value is None or value != value or (cells and not value):  # pandas writes NaN for what is missing
        return None
    if field in CHAT_FIELDS:  # which `chat_row` reads
        return None if value == "" else value
    if field == "pinned":  # a column of this name may be the user's own, so what is no flag is no error
        return _typed(field, value, own_name=False) is True or None
    if field == "cut_off":
        return TRUTHS.get(str(value).lower(), False) if plain(column) == "cutoff" else is_cut_reason(value)
    own_name = column == field and not cells
    if field == "expected" and not own_name and isinstance(value, str) and _NO_SOURCE().fullmatch(value):
        return None
    if field in _LISTS and isinstance(value, str) and (not own_name or field == "contexts"):
        value = _listed(field, column, value.strip(), cells=cells)
    if field in ("text", "answer", "reference") and column != field:
        value = _prose(value, is_reference=field == "reference")
    blank = value == [] or (isinstance(value, str) and not value.strip())
    # Under its own name, blank evidence is refused. Other tools write blanks under theirs.
    if blank and field not in _KEPT_BLANK and not (own_name and field in _EVIDENCE):
        return None
    return value if field in ("retrieved", "contexts") else _typed(field, value, own_name=own_name)


def _prose(value: Any, *, is_reference: bool) -> Any:
    """A text as other tools wrap it: in {text: ...}, as SQuAD and schema.org do, or as ragas writes a ground truth."""
    if isinstance(value, list):
        return [_prose(item, is_reference=False) for item in value]
    if is_reference and isinstance(value, str):
        listed = [] if value == "nan" else maybe_written(value)
        return listed if _is_texts(listed) else value
    return value.get("text", value) if isinstance(value, dict) else value


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _typed(field: str, value: Any, *, own_name: bool) -> Any:
    if field in _FLAGS:
        word = str(value).strip().lower()
        return TRUTHS.get(word, _LABELS.get(word, value) if field == "label" else value)
    if field == "quarantine" and (value is False or (not own_name and str(value).lower() in ("true", "yes"))):
        return bool(value) or None  # the schema asks for a reason in place of true
    if field == "expected" and isinstance(value, dict):
        return {name: first([finite_number(grade), str(grade)]) for name, grade in value.items()}
    if field == "expected" and isinstance(value, list) and not own_name:  # as {file: a.pdf, page: 3}
        value = [found.id if (found := as_document(item)) and found.id else item for item in value]
    if field == "text" and not own_name and isinstance(value, str) and value.startswith("<"):
        return html_text(value)
    if isinstance(value, str):
        return value
    value = with_leaves(value, lambda leaf: str(leaf) if type(leaf) is int else leaf)
    takes_several = field in ("title", "reference") or (field in ("text", "topic", "answer") and not own_name)
    if takes_several and _is_texts(value):
        return (", " if field == "topic" else "\n").join(value)
    return value


def _listed(field: str, column: str, text: str, *, cells: bool) -> Any:
    try:
        written = written_value(text)
    except ValueError as error:
        remedy = 'write it as ["first", "second"]' if cells else "write it as a list"
        raise RowError(f"{quote(column)} cannot be read: {error}", remedy) from error
    is_mapping = isinstance(written, dict) and (field in ("fact", "expected") or "regex" in written)
    if is_mapping or isinstance(written, list):
        return written
    if field in ("expected", "retrieved"):
        ids = split_ids(text)
        return ids if cells or field == "retrieved" or all(map(is_file_name, ids)) else text
    if field == "fact" and "keywords" in plain(column):
        return [word.strip() for word in re.split(r"[|;\n]|,(?!\d)", text) if word.strip()]
    if field == "contexts" and is_named(text):
        return [text]  # which is cut at its names, and not at the bars of a table within it
    joined_by_deepeval = plain(column) in ("context", "retrievalcontext")
    if joined_by_deepeval or (cells and field != "passage"):
        return split_texts(text)
    return [text] if field == "contexts" and text else text or []


def escape_formula(text: str) -> str:
    """`text` as a cell that no spreadsheet runs, and that `unescape_formula` gives back."""
    return "'" + text if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def maybe_written(value: Any) -> Any:
    """As `written_value`, where a text that only starts like a list is no fault."""
    try:
        return written_value(value)
    except ValueError:
        return value


def written_value(value: Any) -> Any:
    """The list or mapping that a text spells in JSON or Python, or else `value`. Raises ValueError on a broken one."""
    if not isinstance(value, str) or not (cell := value.strip()).startswith(("[", "{")):
        return value
    try:
        return parse_json(cell)
    except JsonFault as fault:
        if fault.rule != "syntax":
            raise ValueError(fault.message) from fault
    if not cell[1:].lstrip(" \n0123456789,").startswith(("'", '"', "{", "(")):
        return value
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about escapes such as \d
            return _python_value(cell)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("it starts like a list but is cut short or wrongly quoted") from error


def _python_value(cell: str) -> Any:
    from ast import literal_eval

    # NumPy prints no commas between strings, which Python would then read as one.
    item, strings, at = re.compile(rf"\s*({_STRING})\s*,?", re.DOTALL), [], 1
    while match := item.match(cell, at):
        strings.append(match[1])
        at = match.end()
    if cell[0] + cell[at:].strip() == "[]":
        return [without_surrogates(literal_eval(string.replace("\n", "\\n"))) for string in strings]
    if len(cell) > _LONGEST_LITERAL:
        raise ValueError(cell)
    return with_leaves(literal_eval(cell), _as_json)


def _as_json(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(_as_json(str(item)) for item in value)
    return value if value is None or isinstance(value, bool) else without_surrogates(str(value))


def split_ids(cell: str) -> list[str]:
    """The ids in `a|b`, `a; b`, `a, b`, `[a, b]`, or one a line. Prose is not cut at its commas."""
    bare = cell[1:-1] if cell.startswith("[") and cell.endswith("]") and cell.count("[") == 1 else cell
    for separator in "|\n;,":
        ids = [part.strip() for part in bare.split(separator) if part.strip()]
        is_prose = bare.endswith((".", "?", "!")) or any(len(name.split()) > _LONGEST_ID_WORDS for name in ids)
        if separator in bare and not is_prose:
            return ids
    return split_texts(bare)


def split_texts(cell: str) -> list[str]:
    """The texts in `a|b`. The bars of a Markdown table belong to their text."""
    parts = re.split(_TABLE, cell) if "\n" in cell and _RULE().search(cell) else [cell]
    # A cell holds no zero byte, so that can mark the cuts.
    parts[::2] = [text.replace("|", "\0") for text in parts[::2]]
    parts[1::2] = ["\n".join(map(_cut_row, table.split("\n"))) for table in parts[1::2]]
    return [text.strip() for text in "".join(parts).split("\0") if text.strip()]


def _cut_row(line: str) -> str:
    """Mark where a table's first or last row is joined to another text."""
    if not line.startswith("|"):
        return line.replace("||", "\0|", 1)
    return line if line.rstrip().endswith("|") else "|\0".join(line.rsplit("||", 1))


def quarantine_reason(given: str) -> str | None:
    """Why a row may not block, or None for a no. Raises RowError where it could be either."""
    text = given.strip().rstrip("\ufe0f").casefold()
    word = plain(text)
    if TRUTHS.get(text) or (text and text in _TICKS):
        return given
    # A dash or an empty box is a blank, but a cross or a question mark may mean either.
    if not text.strip(" -‐‑‒–—―−_./\\[](){}\"'☐\u200b") or (word and re.fullmatch(_NOT_QUARANTINED, word)):
        return None
    # A reason says something: it is more than a letter or two, a no with a remark, or a spreadsheet's error.
    too_short = not word or (word.isalpha() and len(word) <= (2 if word.islower() else 1))
    opening = plain(re.split(r"[,;:(]|\s[-–—]\s|\.\s", text)[0])
    remark = bool(opening) and not opening.isdigit() and re.fullmatch(_NOT_QUARANTINED, opening)
    if too_short or remark or re.fullmatch(f"{_UNDECIDED}|{_STATES}", word) or re.fullmatch(_SHEET_ERROR, text):
        remedy = "write why the row may not block, or leave it empty"
        raise RowError(f"quarantine holds {quote(given, 60)}, which is neither a reason nor a plain no", remedy)
    return given


def is_placeholder(text: str) -> bool:
    """Whether a text is blank, or only stands in for one that is still to be written."""
    text = text.strip()
    if len(text) > 500:
        return False
    word = plain(text)
    if word.isdigit() or word in ("none", "nothing"):  # "$0" and "None." answer a question
        return text == "None"  # as Python writes a missing value
    marked = re.match(r"(?:TODO|TBD|FIXME)\s*[:(-]|\W*(?i:todo|tbd|fixme)\s*:|(?:\{\{[^{}]*\}\}|<!--.*-->)$", text)
    return bool(marked or re.fullmatch(f"{_NOTHING}|{_STAND_IN}", word) or re.fullmatch(_SHEET_ERROR, text))
