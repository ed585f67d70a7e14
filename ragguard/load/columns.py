"""Finds a field that has no known name: by a word in its column's name, or else by what the cells look like."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

from ragguard.core.reply_parts import documents_key
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import lazy
from ragguard.load.fields import EXPECTATIONS, GATHERED, REQUIRED, Layout, find_layout, plain
from ragguard.load.input_file import InputFile
from ragguard.load.retrieved import as_document

SAMPLE_ROWS = 30

# What a column holds. An English word must end the name, as in main_question but not question_type; the words after a
# slash may stand anywhere in it. Each may take an ending of two letters.
_NOUNS = {
    "topic": "/ sujet categorie categoria kategori rubrique тема категори раздел หมวดหมู่ หัวข้อ 分类 类别 카테고리",
    "fact": "fact keyword phrase substring contain include /",
    "source": "source doc document file filename article citation url / quelle dokument fuente fonte fichier "
    "источник документ แหล่ง เอกสาร 来源 文档 出典 출처 문서",
    "chunk": "chunk context passage snippet / kontext contexte extrait контекст фрагмент บริบท 上下文",
    "answer": "answer response reply output / reponse antwort respuesta resposta risposta antwoord jawaban cevap "
    "yanıt odpowiedz odpoved odgovor raspuns valasz svar vastaus trả_lời ответ відповідь απάντηση جواب إجابة پاسخ "
    "תשובה उत्तर คำตอบ 答案 回答 答复 回复 답변",
    "question": "question query queries utterance inquiry input / frage pregunta pergunta domanda vraag pertanyaan "
    "soru pytanie otazka pitanje intrebare kerdes fraga spørgsmal spørsmal kysymys câu_hỏi вопрос запрос питання "
    "ερώτηση سؤال پرسش שאלה प्रश्न सवाल คำถาม 问题 問題 提问 質問 질문",
    "message": "message msg / nachricht mensaje mensagem messaggio сообщени ข้อความ 消息 メッセージ 메시지",
    "title": "title heading / titre titel titulo titolo заголовок 标题 タイトル 제목",
    "text": "text content body / contenu inhalt contenido conteudo текст содержани เนื้อหา 内容 本文 내용",
}
# Whose it is: what should have been said, what should not, or what the app did say.
_QUALIFIERS = {
    "expected": "expected gold golden ideal correct reference truth true target relevant required must should / "
    "attendu erwartet esperad attes ожидаем эталонн правильн คาดหวัง ถูกต้อง 期望 预期 标准 参考 期待 正解 기대 정답",
    "unwanted": "not never wrong incorrect forbidden banned prohibited /",
    "generated": "generated actual predicted retrieved bot chatbot assistant agent llm ai rag / "
    "genere obtenu generiert generad бот модели найденн บอท 生成 模型 생성",
}
_FILLERS = ("text", "texts", "content", "body", "html", "raw", "list", "all", "used")  # may follow any noun
_NAMING = ("id", "ids", "name", "names", "path", "paths")  # may follow a source, but make a question's column another
_UNSPACED = "[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u9fff]"  # Thai, Korean, Japanese and Chinese join their words
_UNSPACED_PROSE = lazy(_UNSPACED + "{6}")
_ID = lazy(r"[\w./:#-]*[\d_./-][\w./:#-]*", re.ASCII)
_ASKS = lazy(r"(?i)^(?:how|what|where|which|why|can|do|does|is)\b|(?:[?？؟]|ไหม|อย่างไร|อะไร|หรือไม่|吗|ですか|나요)\W*$")
_PAGE = lazy(r"(?i)\.(?:mdx?|html?|pdf|docx|pptx|rst)$")
_FIGURE = lazy(r"(?i)[\W\dTZ]*|true|false|yes|no")


class _Column(Struct):
    at: int
    cells: list[Any]  # those that are filled
    name: str  # as words
    noun: str  # what its name says that it holds
    mentions: set[str]  # the nouns and qualifiers anywhere in its name

    def __post_init__(self) -> None:
        """A list is no score or count, wherever its noun stands, and chunks that are each one word are ids."""
        items = [item for cell in self.cells if isinstance(cell, list) for item in cell[:1]]
        if items and not self.noun:
            if "chunk" in self.mentions or "source" in self.mentions:
                self.noun = "chunk" if "chunk" in self.mentions else "source"
            elif documents_key({self.name: items}) and all(map(as_document, items)):  # as in a reply
                self.noun = "chunk"
        are_ids = items and all(isinstance(it, str | int) and _ID().fullmatch(str(it)) for it in items)
        if self.noun == "chunk" and (are_ids or self.name.endswith((" id", " ids"))):
            self.noun = "source"

    def share(self, test: Callable[[str], object]) -> float:
        return sum(isinstance(cell, str) and bool(test(cell)) for cell in self.cells) / max(len(self.cells), 1)

    @property
    def asks(self) -> bool:
        return self.share(lambda cell: len(cell) < 400 and _ASKS().search(cell)) >= 0.4

    @property
    def is_prose(self) -> bool:
        return self.share(lambda cell: cell.count(" ") > 1 or _UNSPACED_PROSE().search(cell, 0, 200)) >= 0.5

    @property
    def is_text(self) -> bool:
        """Not a count, a score, a date or a flag."""
        are_figures = self.cells and all(_FIGURE().fullmatch(str(cell)) for cell in self.cells)
        return not are_figures or self.name.endswith(" ids")

    def doubts(self, *, wants_question: bool) -> tuple[bool, ...]:
        """Lower is likelier: by the cells first, and then a name that says no more than that this is the main one."""
        is_plain = bool(self.noun) and " " not in re.sub(r"^(?:main|primary|original|final) ", "", self.name)
        is_many = self.name.endswith("s") or any(isinstance(cell, list) for cell in self.cells)
        return not self.is_prose, self.asks != wants_question, not is_plain, is_many and wants_question


def fit_layout(file: InputFile, names: Sequence[str], rows: Sequence[Sequence[Any]] = ()) -> Layout:
    """The fields among `names`, given some of the `rows` below them."""
    known = find_layout(file, names)
    misnamed = {
        at
        for field, (at, *_) in known.places.items()
        if rows and field not in file.columns and not _can_hold(file, field, names[at], _cells(rows, at))
    }
    if misnamed:
        known = find_layout(file, ["" if at in misnamed else name for at, name in enumerate(names)])
    layout = Layout(names, dict(known.places), list(known.misfits))
    if _expects_answers(file, layout, rows):
        layout.places["reference"], layout.chosen["reference"] = layout.places.pop("expected"), "cells"
    taken = known.used() | misnamed
    if spare := [_Column(at, _cells(rows, at), *_meaning(name)) for at, name in enumerate(names) if at not in taken]:
        _Chooser(file, layout, spare).choose()
    return layout


def record_layout(file: InputFile, *records: dict[str, Any]) -> Layout:
    """The fields among the first record's keys, given what all the records hold under them."""
    return fit_layout(file, list(records[0]), [list(map(it.get, records[0])) for it in records])


def _can_hold(file: InputFile, field: str, name: str, cells: list[Any]) -> bool:
    """A fitting name may stand over something else: a mapping that only wraps the text, or a count of the chunks."""
    if not cells:
        return not (field == "title" and name == "input")  # Alpaca leaves it empty beside its `instruction`
    if field in ("question", "answer") or (field in ("text", "title") and name != field and file.role != "log"):
        return not all(isinstance(cell, dict) and "text" not in cell for cell in cells)
    if field in ("retrieved", "contexts") and name != field and not name.lower().endswith("ids"):
        return not all(type(cell) is int or (field == "contexts" and str(cell).isdecimal()) for cell in cells)
    return True


def _expects_answers(file: InputFile, layout: Layout, rows: Sequence[Sequence[Any]]) -> bool:
    """Whether `expected` holds model answers, as it does in other tools' files, and not the names of documents."""
    is_ours = file.columns or layout.has("fact", "passage", "reference", "pinned", "retrieved")
    if plain(layout.name_of("expected")) != "expected" or is_ours:
        return False
    cells = _cells(rows, layout.places["expected"][0])
    return sum(isinstance(cell, str) and cell.count(" ") > 2 and cell.endswith(".") for cell in cells) * 2 > len(cells)


def say_choices(file: InputFile, layout: Layout, line: int) -> None:
    said = [f"{quote(layout.name_of(field))} as {field} (by its {how})" for field, how in layout.chosen.items()]
    if said and file.is_news(message := f"reads {', '.join(said)}"):
        remedy = f"if that is wrong, or to be sure, name the column: {file.column_setting(next(iter(layout.chosen)))}"
        file.warn(line, message, remedy, "chosen-columns")
    for field, names in layout.undecided.items():
        if not layout.has(field) and file.is_news(message := f"{quote_all(names)} could each be the {field}"):
            file.warn(line, f"{message}, so none is read", f"name one: {file.column_setting(field)}", "chosen-columns")


def _cells(rows: Sequence[Sequence[Any]], at: int) -> list[Any]:
    return [row[at] for row in rows if at < len(row) and row[at] not in (None, "")]


class _Chooser:
    """A file that its known names make whole gains only what a name plainly says, as its other columns are its own."""

    def __init__(self, file: InputFile, layout: Layout, spare: list[_Column]) -> None:
        self._file, self._layout, self._spare = file, layout, spare
        self._is_foreign = not layout.has(*REQUIRED[file.role])

    def choose(self) -> None:
        role, has = self._file.role, self._layout.has
        if role == "document":
            self._by_name("text", "answer")
            self._by_name("title", "question")
            self._by_name("text", "text", "chunk")
            self._by_cells("title", "question")
            if self._is_foreign:
                self._by_name("title", "title")
            self._by_cells("text", "answer")
        else:
            asked = "text" if role in ("message", "log") else "question"
            self._by_name(asked, "question")
            self._by_name(asked, "message", "text", without="generated")
            self._by_cells(asked, "question")
        if role in ("case", "trace", "recording"):
            self._by_name("forbidden", "fact", qualifier="unwanted")
            self._spare = [column for column in self._spare if "unwanted" not in column.mentions]
            for field, noun in ("fact", "fact"), ("reference", "answer"), ("expected", "source"), ("passage", "chunk"):
                self._by_name(field, noun, qualifier="expected")
        if role == "case" and not has(*EXPECTATIONS, "answerable", "draft") and "retrieved" not in self._layout.names:
            self._by_name("reference", "answer", without="generated")  # as an FAQ's answers serve
            if not has("reference"):  # the page that each question was written from
                pages = [it for it in self._spare if it.noun == "source" and it.share(_PAGE().search) == 1]
                self._place("expected", "name", pages)
        elif role in ("trace", "recording", "log"):
            self._choose_reply()
        if self._is_foreign:
            self._by_name("topic", "topic")

    def _choose_reply(self) -> None:
        layout = self._layout
        self._by_name("answer", "answer", "message", qualifier="generated")
        self._by_name("answer", "answer", without="expected")
        if not layout.has("retrieved") or layout.name_of("retrieved").lower().endswith("ids"):
            self._by_name("contexts", "chunk", without="expected")
        if not layout.has("contexts") or "contexts" in layout.chosen:
            # One `source` more often says where the row came from.
            singular = [it for it in self._spare if it.name.isascii() and not it.name.endswith("s")]
            origins = [it for it in singular if it.noun == "source" and "generated" not in it.mentions]
            self._spare = [it for it in self._spare if it not in origins]
            self._by_name("retrieved", "source", without="expected")
        if self._file.role != "log" and (self._is_foreign or not layout.has("retrieved", "contexts")):
            self._by_cells("answer", "answer")

    def _by_name(self, field: str, *nouns: str, qualifier: str = "", without: str = "") -> None:
        named = [it for it in self._spare if it.noun in nouns and without not in it.mentions and it.is_text]
        self._place(field, "name", [it for it in named if not qualifier or qualifier in it.mentions])

    def _by_cells(self, field: str, noun: str) -> None:
        if self._layout.has(field):
            return
        fitting = [it for it in self._spare if it.is_prose and "expected" not in it.mentions]
        if field == "answer":
            fitting = [it for it in fitting if it.noun != "title"]  # or a corpus would pass for traces
        named = [it for it in fitting if noun in it.mentions and (self._is_foreign or noun == "answer")]
        if noun == "question" and not (named or (field == "text" and len(fitting) == 1)):
            fitting = [it for it in self._spare if it.asks]
        if not self._layout.misfits and (named or all(len(it.cells) > 1 for it in fitting)):
            self._place(field, "cells", named or fitting)

    def _place(self, field: str, how: str, columns: list[_Column]) -> None:
        layout = self._layout
        columns = [it for it in columns if _can_hold(self._file, field, it.name, it.cells)]
        if not columns or layout.has(field) or field in self._file.columns:
            return
        wants_question = field in ("question", "title") or (field == "text" and self._file.role != "document")
        doubts = {it.at: it.doubts(wants_question=wants_question) for it in columns}
        best = [at for at in doubts if doubts[at] == min(doubts.values())]
        if len(best) > 1 and not self._is_foreign and (field != "answer" or layout.has("retrieved", "contexts")):
            layout.undecided[field] = [layout.names[at] for at in doubts]  # the file is whole without it
            return
        layout.place(field, best[:1] if field in GATHERED else best)
        layout.chosen[field] = how
        self._spare = [it for it in self._spare if it.at != best[0]]
        layout.misfits = [it for it in layout.misfits if (it.rule, it.column) != ("unknown-key", layout.name_of(field))]


@lru_cache(maxsize=1024)
def _meaning(name: str) -> tuple[str, str, set[str]]:
    """A name as words, its noun, and all that it mentions. A sentence is no name."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name.partition("(")[0]) if len(name) < 60 else ""
    words = " ".join(re.findall(r"[^\W_]+", _folded(parted)))
    if words.count(" ") > 4 or name.endswith(("?", "？", ".")):
        return words, "", set()
    english, others = ({meaning for meaning in _vocabulary() if _has_word(words, meaning, at)} for at in (0, 1))
    nouns = [it for it in _NOUNS if it in others] + [it for it in _NOUNS if it in english and _ends_in(words, it)]
    return words, nouns[0] if nouns else "", english | others


def _has_word(words: str, meaning: str, language: int) -> bool:
    """`language` is 0 for English. A long word for a question or an answer may end a compound, as in Kundenfrage."""
    stems = _vocabulary()[meaning][language]
    if language and not words.isascii() and any(stem in words for stem in stems if re.match(_UNSPACED, stem)):
        return True
    endings = tuple(stem for stem in stems if len(stem) > 4 and meaning in ("question", "answer"))
    for word in words.split():
        bare = (word, word[:-1], word[:-2]) if language else (word, word.removesuffix("s"))
        if any(it in stems or it.endswith(endings) for it in bare):
            return True
    return any(stem in words for stem in stems if " " in stem)


def _ends_in(words: str, noun: str) -> bool:
    """Whether no more follows it than a qualifier, a filler, a number or a language's code."""
    for word in reversed(words.split()):
        if _has_word(word, noun, 0):
            return True
        is_filler = word in _FILLERS or word.isdigit() or (len(word) == 2 and word not in ("at", "by", "no", "ms"))
        if word in _NAMING:
            is_filler = noun == "source" or (noun == "chunk" and word.startswith("id"))
        if not (is_filler or any(_has_word(word, qualifier, at) for qualifier in _QUALIFIERS for at in (0, 1))):
            break
    return False


@cache
def _vocabulary() -> dict[str, list[set[str]]]:
    return {
        meaning: [{word.replace("_", " ") for word in _folded(part).split()} for part in words.split("/")]
        for meaning, words in (_NOUNS | _QUALIFIERS).items()
    }


def _folded(text: str) -> str:
    """Without case or accents, which people leave out of a name."""
    return "".join(it for it in unicodedata.normalize("NFKD", text.casefold()) if unicodedata.category(it)[0] != "M")
