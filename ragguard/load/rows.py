"""Checks a row's fields and builds the row.

`make schemas` writes the rows' JSON Schemas from the structs below, and jsonschema words whatever the structs refuse.
"""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ragguard.core.errors import Problem
from ragguard.core.reply_parts import tool_results
from ragguard.core.rows import Case, Document, Expectations, Reply, Retrieved, Utterance
from ragguard.core.settings import Pattern, worded
from ragguard.core.wording import quote
from ragguard.load.input_file import InputFile, Row
from ragguard.load.retrieved import is_named, named_pieces, parse_retrieved
from ragguard.load.schema import schema_problems
from ragguard.load.values import RowError, quarantine_reason

Text = Annotated[str, Meta(pattern=r"\S")]
Texts = Annotated[list[Text], Meta(min_length=1)]

_HIGHEST_GRADE = 1_000_000


class Wordings(Struct, forbid_unknown_fields=True):
    any: Texts  # wordings of one fact or reference, any of which will do


class DocumentFields(Struct, gc=False):
    text: str  # the answer, or the body of the document
    id: Text = ""  # the name that cases and citations use; by default it comes from the title, else the text
    title: Text = ""  # an FAQ's question, or a heading; it is searched and checked with the text
    topic: Text = ""  # the section that the document belongs to


_Facts = Text | Wordings | Annotated[list[Text | Wordings], Meta(min_length=1)]
_Forbidden = Text | Pattern | Annotated[list[Text | Pattern], Meta(min_length=1)]
_Grade = Annotated[float, worded("type", "a grade in expected is not a number; use grades such as 0, 1 and 2")]
_Ids = Annotated[Texts, worded("minItems", "expected is empty; list a document's id, or write unanswerable: true")]
_Expected = Text | _Ids | Annotated[dict[Text, _Grade], Meta(min_length=1)]
_Reason = Annotated[Text, worded("type", "quarantine needs a reason; write why the row may not block, or remove it")]
_NOT_A_LABEL = (
    "label is neither true nor false; use one of those, or, if the column holds topics, "
    "map it with columns: {topic: label}"
)


class CaseFields(Struct, gc=False):
    question: Text = ""  # what the customer asks
    id: Text = ""  # a name that is unique in the suite; by default it comes from the question
    topic: Text = ""  # a group for which the report gives separate figures
    fact: _Facts = ""  # text that must be in what was retrieved, and in the answer; every item of a list is needed
    expected: _Expected = ""  # the documents that answer the question: an id, a list, or ids with grades
    unanswerable: bool = False  # true if the app should refuse, or retrieve nothing
    forbidden: _Forbidden = ""  # text, or a pattern, that must not be in the answer
    passage: Text | Texts = ""  # source text that a retrieved chunk must overlap, whatever its id
    reference: Text | Wordings = ""  # a model answer, which the retrieved text must back and the answer must give
    rubric: Text = ""  # a sentence that the answer must meet, as the llm judge sees it
    draft: bool = False  # true if the row is unfinished; it is counted and skipped
    pinned: bool = False  # true if nobody has confirmed the answer, which may then follow the documents
    quarantine: _Reason = ""  # why this row may not block for now; a no, 0, - or n/a leaves it blocking


class TraceFields(CaseFields, gc=False):
    retrieved: list[Any] | None = None  # the documents that came back, best first: ids, or each id, text and score
    contexts: list[Any] | None = None  # the retrieved texts, for apps that give no ids or list them apart
    tool_results: Any = None  # what the app's tools gave it: evidence for the answer, with no place in the ranking
    answer: str | None = None  # what the app said
    cut_off: bool = False  # true if the app stopped before the end, as at its token limit
    label: Annotated[bool, worded("type", _NOT_A_LABEL)] | None = None  # true if people judged the answer grounded


def quick_row(file: InputFile, fields: dict[str, Any], line: int) -> Row | None:
    """The row, if `fields` is sound as it stands. Keys that are no field are ignored."""
    try:
        return _row(file, fields, line)
    except (msgspec.ValidationError, RowError):
        return None


def checked_row(file: InputFile, fields: dict[str, Any], line: int) -> Row | None:
    """The row, or else None, with all that is wrong with it added to the file's problems."""
    try:
        return _row(file, fields, line)
    except RowError as error:
        file.error(line, error.message, error.remedy)
    except msgspec.ValidationError as error:
        schema = {"recording": "trace", "message": "document"}.get(file.role, file.role)
        unworded = Problem(file.name, line, f"this row cannot be read: {quote(str(error))}", "see the row's schema")
        file.add(*schema_problems(fields, schema, file.name, line, "fields") or [unworded])
    return None


def _row(file: InputFile, values: dict[str, Any], line: int) -> Row:
    if file.role not in ("document", "message"):
        return _case(file, msgspec.convert(values, CaseFields if file.role == "case" else TraceFields), line)
    fields = msgspec.convert(values, DocumentFields)
    if file.role == "message":
        return Utterance(fields.text, fields.topic or None, line)
    if not (fields.id or fields.title or fields.text.strip()):
        raise RowError("this document is empty", "fill in its text, or remove it")
    return Document(fields.id, fields.text, fields.title, fields.topic or None, file.name, line)


def _case(file: InputFile, fields: CaseFields, line: int) -> Case:
    if not fields.question and not (fields.id and file.role == "recording"):
        kind = "case" if file.role == "case" else "trace"
        raise RowError(f"this {kind} has no question", "add question, or remove the row")
    expect, topic = _expectations(fields), fields.topic or None
    case = Case(fields.id, fields.question, expect, None, file.name, line, topic, None, fields.draft)
    if isinstance(fields, TraceFields):
        case.reply, case.label = _reply(fields), fields.label
    elif expect is None and not fields.draft and file.needs_expectations:
        remedy = "add fact, expected, unanswerable: true, forbidden, passage, reference or rubric"
        raise RowError("this case has no expectation", f"{remedy}, or mark it draft: true")
    else:
        case.pinned = fields.pinned
    if fields.quarantine:
        case.quarantine = quarantine_reason(fields.quarantine)
    return case


def _reply(fields: TraceFields) -> Reply:
    try:
        retrieved = None if fields.retrieved is None else parse_retrieved(fields.retrieved)
        if (contexts := fields.contexts) and len(contexts) != len(retrieved or ()) and is_named(contexts[0]):
            contexts = named_pieces(contexts)
        chunks = None if contexts is None else parse_retrieved(contexts, texts=True)
    except ValueError as error:
        raise RowError(str(error), "list ids, or mappings of id, text and score") from error
    if chunks is not None:
        retrieved = _with_texts(retrieved, chunks) if retrieved and chunks else retrieved or chunks
    if retrieved is None and fields.answer is None:
        raise RowError("this trace has neither retrieved nor answer", "add one; write [] where nothing was retrieved")
    if fields.tool_results and (evidence := parse_retrieved(tool_results(fields))):
        retrieved = [*(retrieved or ()), *evidence]
    return Reply(retrieved, fields.answer, cut_off=fields.cut_off)


def _with_texts(named: list[Retrieved], chunks: list[Retrieved]) -> list[Retrieved]:
    if len(named) != len(chunks):
        message = f"the retrieved ids and texts differ in number ({len(named)} and {len(chunks)})"
        raise RowError(message, "give one id for each text")
    return [Retrieved(name.id, chunk.text, name.score, name.aliases) for name, chunk in zip(named, chunks, strict=True)]


def _expectations(fields: CaseFields) -> Expectations | None:
    expected = fields.expected
    grades: dict[str, float] = _whole(expected) if isinstance(expected, dict) else dict.fromkeys(_each(expected), 1)
    if not (
        fields.fact or fields.unanswerable or fields.forbidden or fields.passage or fields.reference or fields.rubric
    ):
        return Expectations((), grades) if grades else None
    if fields.unanswerable:
        for name in ("fact", "expected", "passage"):
            if getattr(fields, name):
                raise RowError(f"this row is unanswerable, yet has {name}", "remove one of the two")
    facts = tuple([tuple(fact.any) if isinstance(fact, Wordings) else (fact,) for fact in _each(fields.fact)])
    # Sets that mark a question unanswerable often give the refusal as its model answer, which no document backs.
    given = "" if fields.unanswerable else fields.reference
    reference, *others = given.any if isinstance(given, Wordings) else [given]
    phrases = tuple([item for item in _each(fields.forbidden) if isinstance(item, str)])
    patterns = [item for item in _each(fields.forbidden) if isinstance(item, Pattern)]
    for pattern in patterns:
        if fault := pattern.fault():
            raise RowError(*fault)
    first = facts, grades or None, fields.unanswerable, phrases, _each(fields.passage), reference or None
    regexes = tuple([it.regex for it in patterns])  # a list, so that on Python 3.10 an empty one is ()
    return Expectations(*first, tuple(others), regexes, fields.rubric or None)


def _whole(grades: dict[str, float]) -> dict[str, float]:
    """One spelling for each grade, so that a case is equal in every format."""
    if not all(abs(grade) <= _HIGHEST_GRADE for grade in grades.values()):  # NaN fails this too
        raise RowError(f"a grade in expected is not a number up to {_HIGHEST_GRADE:,}", "use grades such as 0, 1 and 2")
    return {name: int(grade) if grade == int(grade) else grade for name, grade in grades.items()}


def _each(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,) if value else ()
