"""The names that files are known to give each field, and which column, or key, has one.

Each field has its usual names, two of which in one file are ambiguous, and after a slash its fallbacks, best first,
which count only where it has no usual name. `columns` finds the fields that have none of these.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache

from msgspec import Struct

from ragguard.core.errors import Problem
from ragguard.core.wording import quote, quote_all
from ragguard.load.input_file import InputFile, Role

_QUESTION = (
    "questions q query queries user_input input prompt utterance user_question user_query question_text query_text "
    "customer_question test_question faq_question ques user_message frage pregunta pergunta domanda vraag pertanyaan "
    "вопрос 问题 質問 질문"
)
_ANSWER = (
    "answer answers a ans faq_answer response responses reply antwort respuesta resposta réponse risposta antwoord "
    "jawaban ответ 答案 回答 답변"
)
_TOPIC = "/ category intent topics theme section kategorie thema categoría catégorie tema"
_CASE = {
    "id": "/ case_id test_id test_case_id trace_id question_id query_id qid",
    "question": f"{_QUESTION} / message text request",
    "topic": _TOPIC,
    "fact": "facts expected_fact expected_facts key_fact key_facts must_contain must_include should_contain "
    "/ expected_text expected_phrase expected_keywords contains",
    "expected": "expected_id expected_ids expected_doc expected_docs expected_doc_id expected_doc_ids "
    "expected_document expected_documents expected_document_id expected_document_ids expected_source "
    "expected_sources reference_context_ids relevant_docs relevant_ids relevant_doc_ids gold_id gold_ids "
    "/ expected_faq_id expected_faq_ids",
    "unanswerable": "is_unanswerable is_impossible should_refuse out_of_scope",
    "answerable": "is_answerable / should_answer",
    "forbidden": "must_not_contain must_not_include should_not_contain forbidden_text forbidden_phrases",
    "passage": "passages reference_contexts reference_context expected_passage expected_context ground_truth_contexts",
    "reference": "reference_answer ground_truth ground_truths truth expected_output expected_answer "
    "expected_response ground_truth_answer ground_truth_answers gold_answer ideal_answer correct_answer",
    "rubric": "",
    "draft": "",
    "quarantine": "quarantined",
    "history": "/ chat_history conversation_history message_history previous_messages",
    "vars": "",
}
_TURNS = {
    "turns": "",
    "conversation": "/ conversation_id conv_id dialogue_id dialog_id dialogue thread_id session_id chat_id session "
    "ticket_id ticket",
    "turn": "/ turn_id turn_number turn_no turn_index step",
}
_TRACE = {
    **_CASE,
    "answer": f"{_ANSWER} actual_output actual_answer predicted_answer predicted_answers generated_answer bot_answer "
    "bot_reply bot_response / output completion prediction result",
    "retrieved": "retrieved_ids retrieved_context_ids retrieved_doc_ids retrieved_docs retrieved_documents "
    "/ source_documents source_nodes documents docs sources",
    "contexts": "retrieved_contexts retrieved_context retrieval_context retrieved_texts retrieved_chunks / chunks",
    "tool_results": "tool_result tool_outputs tool_output intermediate_steps",
    "label": "human_label",
    "cut_off": "/ finish_reason stop_reason done_reason",
}
_MESSAGE = {
    "text": f"message messages customer_message question {_QUESTION} / sentence instruction body content request",
    "topic": f"{_TOPIC} label_text label class tag",
}
REPLY_SOURCES = ("retrieved", "contexts", "tool_results")
_OF_A_LOG = (*REPLY_SOURCES, "answer", "conversation", "turn")
_NAMES: dict[Role, dict[str, str]] = {
    "document": {
        "id": "/ doc_id document_id chunk_id faq_id qna_id qid article_id entry_id question_id docno slug",
        "text": f"{_ANSWER} answer_text content contents page_content body "
        "/ accepted_answer bot_response passage chunk document article description solution truth ground_truth "
        "expected_output expected_answer reference_answer reference context answer_html html",
        "title": f"/ question {_QUESTION} question1 patterns utterances instruction heading headline subject faq name",
        "topic": f"{_TOPIC} tag",
    },
    "case": _CASE | _TURNS | {"pinned": ""},
    "trace": _TRACE,
    "recording": _TRACE,
    "message": _MESSAGE,
    "log": _MESSAGE | {"speaker": ""} | {name: (_TRACE | _TURNS)[name] for name in _OF_A_LOG},
}

REQUIRED: dict[Role, tuple[str, ...]] = {  # a row needs one of these
    "document": ("text",),
    "case": ("question",),
    "trace": ("question",),
    "recording": ("question", "id"),
    "message": ("text",),
    "log": ("text",),
}
EXPECTATIONS = ("fact", "expected", "unanswerable", "forbidden", "passage", "reference", "rubric")
CHAT_FIELDS = frozenset(("history", "vars", *_TURNS))
OWN, USUAL = 0, 1  # the ranks of a field's own name and its usual ones; fallbacks come after
Line = tuple[int, list[str]]  # a table row's number in the file, and its cells
GATHERED = ("fact", "forbidden", "passage")  # may be spread over columns, such as Fact 1 and Fact 2
_NEAR_MANY_WORDS = ("cut_off", "tool_results", "vars", "turn", "turns", "conversation")  # top_results, cars, burn
_SLIP_LENGTHS = {OWN: (4, 8), USUAL: (7,)}  # from each of which a name may have one more slip
# Ordinary column names that happen to be a slip or two from a field's.
_ORDINARY = (
    "act face fast pact test next tent tile drift craft topical retriever retrievers retrieval retrievals retrievedat "
    "retrievedby retrievedon retrievedk received reviewed exported executed expanded inspected rejected affected "
    "detected selected unexpected preference inference referrer referencedby referenceid referenceno answered "
    "questionno questionnr context contexts content contest comments contacts constraints historic"
).split()


def plain(name: str) -> str:
    """A column's name less its case, spacing and punctuation: `Expected Fact` and `expectedFact` are one."""
    return "".join(filter(str.isalnum, name.casefold()))


def fields_of(role: Role) -> list[str]:
    return list(_NAMES[role])


@cache
def known_names(role: Role) -> dict[str, tuple[str, int, str]]:
    """Each plain name's field, rank and spelling."""
    known: dict[str, tuple[str, int, str]] = {}
    for field, names in _NAMES[role].items():
        usual, _, fallbacks = names.partition("/")
        ranked = [(OWN, field), *((USUAL, name) for name in usual.split()), *enumerate(fallbacks.split(), USUAL + 1)]
        for rank, name in ranked:
            known.setdefault(name.replace("_", ""), (field, rank, name))
    return known


class Misfit(Struct, frozen=True):
    column: str
    message: str
    remedy: str
    rule: str
    field: str = ""  # for which a column must be named

    def problem(self, file: InputFile, line: int, names: Sequence[str]) -> Problem:
        return Problem(file.name, line, self.message, self.remedy or file.columns_hint(self.field, names), self.rule)


class Layout(Struct):
    names: Sequence[str]
    places: dict[str, list[int]] = {}  # field to its positions among `names`; several only if GATHERED
    misfits: list[Misfit] = []
    chosen: dict[str, str] = {}  # the fields that have no known name, and whether their "name" or "cells" told
    undecided: dict[str, list[str]] = {}  # the fields that it can do without, and that several columns fit

    def name_of(self, field: str) -> str:
        return self.names[self.places[field][0]] if field in self.places else ""

    def has(self, *fields: str) -> bool:
        """Whether any of `fields` has a column."""
        return any(field in self.places for field in fields)

    def place(self, field: str, places: list[int]) -> None:
        """Give a field the columns that fit it best, which is a misfit if it can have only one of them."""
        self.places[field] = places if field in GATHERED else places[:1]
        if self.places[field] != places:
            rivals = [self.names[place] for place in places]
            message = f"{quote_all(rivals, joiner=' and ')} could each be the {field}"
            self.misfits.append(Misfit(rivals[1], message, "", "ambiguous-column", field))

    def used(self) -> set[int]:
        return {place for places in self.places.values() for place in places}


def find_layout(file: InputFile, names: Iterable[str]) -> Layout:
    """The fields among `names`: those that `columns:` maps, and then those known by name."""
    return _layout(file.role, tuple(file.columns.items()), tuple(names))


@lru_cache(maxsize=256)
def _layout(role: Role, columns: tuple[tuple[str, str], ...], names: tuple[str, ...]) -> Layout:
    layout = Layout(names)
    plains = [plain(name) for name in names]
    for field, column in columns:
        if column in names:
            layout.places[field] = [names.index(column)]
        elif plain(column) and plain(column) in plains:
            layout.places[field] = [plains.index(plain(column))]
    taken = layout.used()
    spare = {place: name for place, name in enumerate(plains) if name and place not in taken}
    for field, ranked in _candidates(role, names, spare).items():
        if field not in dict(columns):
            best = max(min(ranked)[0], USUAL) if field in GATHERED else min(ranked)[0]
            layout.place(field, [place for rank, place in ranked if rank <= best])
    if role not in ("document", "message", "log"):
        _place_by_company(layout, role, spare)
        _place_chat(layout, dict(columns), spare)
    for place, name in spare.items():
        if name not in _ORDINARY and (guess := _misspelt_field(role, name, layout.places)):
            remedy = f"did you mean {guess}? If it is a column of your own, rename it"
            layout.misfits.append(Misfit(names[place], f"unknown key {quote(names[place])}", remedy, "unknown-key"))
    return layout


def _candidates(role: Role, names: Sequence[str], spare: dict[int, str]) -> dict[str, list[tuple[int, int]]]:
    """For each field, the (rank, position) of the columns that could be it. Those leave `spare`."""
    known = known_names(role)
    found: dict[str, list[tuple[int, int]]] = {}
    for place, name in list(spare.items()):
        entry = known.get(name) or known.get(plain(names[place].partition("(")[0]))  # "Question (required)"
        if not entry and (numbered := known.get(name.rstrip("0123456789"))) and numbered[0] in GATHERED:
            entry = numbered
        if entry:
            field, rank, _ = entry
            exact = names[place] == field  # so that id wins over _id
            found.setdefault(field, []).append((OWN - 1 if exact else rank, place))
            del spare[place]
    return found


def _place_by_company(layout: Layout, role: Role, spare: dict[int, str]) -> None:
    """Place the names whose meaning depends on what stands beside them."""

    def place(field: str, *names: str) -> None:
        found = next((position for name in names for position in spare if spare[position] == name), None)
        if found is not None and not layout.has(field):
            layout.places[field] = [found]
            del spare[found]

    from_deepeval = plain(layout.name_of("question")) == "input"
    if from_deepeval:
        place("id", "name")
    if role == "case":
        # In a file of traces, the answer is the app's own and must not become the model answer.
        if not layout.has(*EXPECTATIONS, "answerable", "draft") and "retrieved" not in spare.values():
            place("reference", "answer", "answers", "a")
        if from_deepeval or not layout.has("fact", "expected"):
            place("passage", "context", "contexts")
    elif layout.has("contexts") or plain(layout.name_of("answer")) == "actualoutput":
        if from_deepeval:  # which keeps the ideal context apart from the retrieved one
            place("passage", "context")
    elif not layout.has("retrieved") or plain(layout.name_of("retrieved")).endswith("ids"):
        place("contexts", "context")


def _place_chat(layout: Layout, columns: Mapping[str, str], spare: dict[int, str]) -> None:
    for position, name in spare.items():
        if layout.names[position].lower().startswith("vars."):
            layout.places.setdefault("vars", []).append(position)
        elif name in ("messages", "conversations"):
            layout.places.setdefault("history" if layout.has("question") else "question", [position])
    # Alone, a session's id or a step's number is a note on where the row came from.
    named = plain(layout.name_of("conversation")) == "conversation" or "conversation" in columns
    if not layout.has("conversation") or not (named or layout.has("turn", "turns")):
        layout.places.pop("conversation", None)
        layout.places.pop("turn", None)
    elif "role" in spare.values():
        remedy = "give each question one row, with its expectations, or give a row a list of messages"
        layout.misfits.append(Misfit("role", "these rows are messages, not turns", remedy, "invalid-input"))


def _misspelt_field(role: Role, name: str, present: Collection[str]) -> str | None:
    """The known name for which this plain one is a slip."""
    for known, (field, rank, spelling) in known_names(role).items():
        # Beside the real field, `labels` or `answer2` is the user's own, but `fcat` is still a slip.
        if field in _NEAR_MANY_WORDS or rank > USUAL or (field in present and (rank != OWN or known in name)):
            continue
        slips = sum(len(known) >= length for length in _SLIP_LENGTHS[rank])
        if slips and abs(len(name) - len(known)) <= slips and _within(name, known, slips):
            return spelling
    return None


def _within(first: str, second: str, slips: int) -> bool:
    """Whether that many letters added, dropped, changed or swapped turn one into the other."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if not first or not second:
        return len(first + second) <= slips
    if not slips:
        return False
    edits = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        edits.append((first[2:], second[2:]))
    return any(_within(*pair, slips - 1) for pair in edits)
