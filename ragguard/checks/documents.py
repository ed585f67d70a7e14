"""What an app retrieved: matched to the corpus, cut to what counts, and shortened for the report."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice
from urllib.parse import unquote

from msgspec import Struct, structs

from ragguard.core.ids import digest
from ragguard.core.reply_parts import ELLIPSES
from ragguard.core.results import Excerpt, Reason, by_key
from ragguard.core.rows import Case, Document, Expectations, Reply, Retrieved
from ragguard.core.wording import one_line, quote_all
from ragguard.core.words import lazy, words
from ragguard.text.citations import find_citations
from ragguard.text.markup import rendered

EXCERPT_LENGTH = 240
DECIDING_EXCERPT_LENGTH = 600
MOST_EXCERPTS = 10
_CLUE = re.compile(r"\w{4,}")
_SENTENCE = lazy(r"\S(?:[^.!?。\n]+|[.!?](?!\s))*")
_WORDS_IN_A_TEXT = 5  # a bare string with this many words, or a full sentence, is a chunk, not an id
_TELLING_WORDS = 10  # in a row, which few documents share
_MOST_HOLDERS = 50
_STAND_INS = 3
_LONGEST_ID = 2000
# What people cut a text to for show, less a space that was stripped. From 500 on, it is as likely a chunk's size.
_SNIPPET_LENGTHS = frozenset(size - less for size in (*range(80, 410, 10), 128, 256) for less in (0, 1))

_SITE = lazy(r"^[a-z][a-z\d+.-]{1,20}://[^/]*", re.IGNORECASE)
_EXTENSION = lazy(r"\.(?:mdx?|markdown|html?|pdf|docx?|pptx|rst|txt|jsonl?|ya?ml|php|aspx?)$", re.IGNORECASE)
_CHUNK = lazy(r"#|(?:[\W_]{1,3}chunk[\W_]?|::)\d+$", re.IGNORECASE)
_NUMBERED = lazy(r"[_:-]\d{1,4}$")
_LABEL = lazy(r"chunk[\W_]?\d+$|^[\da-f-]{16,}$", re.IGNORECASE)
# What a bot writes round a name: [1] a.md, Source: a.md, a.pdf:3, a.md > Fees, Terms (page 3), a_chunk_2.
_PLACE = lazy(
    r"^(?:\[\d+\]|sources?:|pages? \d+ of) | \(score\b.*"
    r"|(?:(?<=\.md)|(?<=\.(?:mdx|htm|pdf|rst|txt))|(?<=\.(?:html|docx|pptx)))(?:[^\w./\\]|_).*"
    r"|[\W_]{1,3}(?:pages?|pp?|slide|chunk)[\W_]{0,2}\d[\d\s,–-]{0,20}[)\]]?$|::.*|\?\w+=.*",
    re.IGNORECASE,
)

Path = tuple[str, ...]


class Cut(Struct, frozen=True, gc=False):
    """Which of the retrieved documents count towards expectations."""

    top_k: int | None = None
    min_score: float | None = None


class CorpusIds:
    """Finds the document of the corpus that an app or a case means, by its path, address, title or text.

    A name fits a document or a page if they differ only by a leading folder or site, an extension, a place within the
    file or a closing slash, and no other fits as well.
    """

    def __init__(self, documents: Sequence[Document], *, searched: bool = False) -> None:
        self._searched = searched  # by a built-in target, which returns documents and never a whole FAQ page
        self._documents = {document.id: document for document in documents}
        self._page_of = {it.id: it.page for it in documents if it.page and it.page != it.id}
        pages = set(self._page_of.values())
        self._entries = by_key((it.page, it) for it in documents if it.page in pages)  # with the page's introduction
        self._names = self._documents.keys() | pages
        self.find = lru_cache(maxsize=65536)(self._find)
        self._holder_of = lru_cache(maxsize=4096)(self._find_text)

    @cached_property
    def _by_path(self) -> Mapping[Path, list[str]]:
        return by_key((path, name) for name in self._names for path in _spellings(name))

    @cached_property
    def _by_end(self) -> Mapping[Path, list[str]]:
        return by_key((end, name) for path, names in self._by_path.items() for end in _ends(path) for name in names)

    @cached_property
    def _by_title(self) -> Mapping[Path, list[str]]:
        """The names as a bot would show them: a title, or a file's name with spaces and capitals."""
        titles = [(it.title, name) for name, it in self._documents.items()]
        titles += [(name.rpartition("/")[2], name) for name in self._names]
        return by_key((_title_words(title), name) for title, name in titles)

    @cached_property
    def _by_file(self) -> Mapping[str, list[Document]]:
        return by_key((it.file.rpartition("/")[2], it) for it in self._documents.values())

    @cached_property
    def _by_word(self) -> Mapping[str, list[str]]:
        return by_key((word, name) for name, it in self._documents.items() for word in set(words(it.content)))

    def _find(self, name: str) -> str | None:
        if name in self._names:
            return name
        if not name or len(name) > _LONGEST_ID or not self._names:
            return None
        path = name.partition("#")[0]
        spellings = [*_spellings(name), *_spellings(path), *_spellings(_PLACE().sub("", path))]
        # The closest fit wins: the whole path, then the longest end of it.
        tries = [*map(self._by_path.get, spellings), *map(self._by_end.get, spellings)]
        tries += map(self._by_path.get, sorted(chain(*map(_ends, spellings)), key=len, reverse=True))
        title = _title_words(_PLACE().sub("", name)) if "/" not in name.replace(" / ", "") else ()
        fits = set(next(filter(None, tries), None) or (title and self._by_title.get(title)) or ())
        if len(fits) > 1 and len({_EXTENSION().sub("", fit) for fit in fits}) == 1:
            fits = {fit for fit in fits if not _EXTENSION().search(fit)}  # guide.md is guide, even beside guide.pdf
        return next(iter(fits)) if len(fits) == 1 else None

    def _find_text(self, text: str) -> str | None:
        """The one document that holds the end of a chunk. Its last word may be cut, and its start may be a label."""
        run = words(text)[-_TELLING_WORDS - 1 : -1]
        holders = min((self._by_word.get(word, []) for word in run), key=len) if len(run) >= _WORDS_IN_A_TEXT else []
        fits = [name for name in holders[:_MOST_HOLDERS] if _holds(self._documents[name].content, run)]
        return fits[0] if len(fits) == 1 else None

    def _closest(self, text: str) -> str | None:
        """For an app whose labels say nothing of its chunks, the documents with the rarest of these words stand in."""
        shared: defaultdict[str, float] = defaultdict(float)
        for holders in (self._by_word.get(word, ()) for word in dict.fromkeys(words(text))):
            for name in holders:
                shared[name] += 1 / len(holders)
        closest = sorted(shared, key=shared.__getitem__, reverse=True)[:_STAND_INS]
        return "\n\n".join(self._documents[name].content for name in closest) or None

    def are_own(self, names: Iterable[str]) -> bool:
        """Whether these plainly need no matching."""
        return not self._page_of and (not self._names or self._names.issuperset(names))

    def matched(self, case: Case) -> Case:
        """`case`, with what was retrieved and what is expected under the corpus's names, and snippets made whole."""
        reply, expect = case.reply, case.expect
        if not (self._names and reply and reply.retrieved):
            return case
        given = expect.expected or {} if expect else {}
        if not reply.answer and self._searched and self.are_own(chain(given, (it.id for it in reply.retrieved))):
            return case
        # A case that expects one of the app's own chunks is not met by another of that page.
        is_of_chunks = any(name not in self._names and _CHUNK().search(name) for name in given) and not self._searched
        grades = given if is_of_chunks else self._renamed(given)
        keeps_names = is_of_chunks or (bool(grades) and self._names.isdisjoint(grades))
        retrieved = [self._in_corpus(found, grades, reply, keeps_name=keeps_names) for found in reply.retrieved]
        are_labels = all(it.text is None and it.id not in self._names and _LABEL().search(it.id) for it in retrieved)
        if reply.answer and are_labels:
            text = self._closest(f"{case.question} {reply.answer}")
            retrieved = [structs.replace(it, text=text) for it in retrieved]
        if retrieved != reply.retrieved:
            case = structs.replace(case, reply=structs.replace(reply, retrieved=retrieved))
        if not self._entries.keys().isdisjoint(grades):
            grades = self._by_entry(grades, [found.id for found in retrieved])
        if expect and grades != given:
            case = structs.replace(case, expect=structs.replace(expect, expected=grades))
        return case

    def _renamed(self, grades: dict[str, float]) -> dict[str, float]:
        """Two spellings of one document count once, at the higher grade."""
        if self._names.issuperset(grades):
            return grades
        return {self.find(name) or name: grade for name, grade in sorted(grades.items(), key=lambda it: it[1])}

    def _in_corpus(self, found: Retrieved, grades: Mapping[str, float], reply: Reply, *, keeps_name: bool) -> Retrieved:
        text = found.id if found.text is None and _is_text(found.id) and not self.find(found.id) else found.text
        is_snippet = text is not None and _is_snippet(text, is_answered=bool(reply.answer))
        is_plain = found.id in self._documents and not is_snippet and (self._searched or found.id not in self._entries)
        if is_plain or found.from_tool:
            return found
        name = next(filter(None, map(self.find, (found.id, *found.aliases))), None)
        # Only in a reply is returns_0 a chunk of returns: a case may expect a document that is gone.
        name = name or self.find(_NUMBERED().sub("", found.id))
        is_sought = (grades and not keeps_name) or (found.id in ("", text) and (grades or reply.answer))
        if name is None and text and (is_snippet or is_sought):
            name = self._holder_of(text)
        if text is None or is_snippet:
            text = self._whole_text(name, found.id, text)
        if name is None or keeps_name or (found.id in grades and name != found.id):
            return structs.replace(found, text=text)
        if name not in grades:  # an app that returns an FAQ page has returned its entries, and so the expected one
            name = next((entry.id for entry in self._entries.get(name, ()) if grades.get(entry.id, 0) > 0), name)
        own = [] if found.id in (name, "") or _is_text(found.id) else [found.id, found.id.partition("#")[0]]
        if not found.id and name in self._documents:  # known by its text alone, though the answer may cite its file
            own = self._documents[name].file.split("/")[-1:] if self._documents[name].page else []
        return Retrieved(name, text, found.score, (*found.aliases, *own))

    def _whole_text(self, name: str | None, given: str, snippet: str | None) -> str | None:
        """A snippet that its document no longer holds is kept beside it: the app's index may be older."""
        if name is None:  # a table of questions and answers is no page, but an app may name it
            parts = self._by_file.get(re.split(r"[/\\]", given)[-1], []) if given and snippet is None else []
        else:
            parts = self._entries.get(name) or [self._documents[name]]
        whole = "\n\n".join(part.content for part in parts)
        if not parts or snippet is None:
            return whole if parts else snippet
        return whole if _holds(whole, words(snippet)[:-1]) else f"{snippet}\n\n{whole}"

    def _by_entry(self, grades: dict[str, float], retrieved: Sequence[str]) -> dict[str, float]:
        """An expected page is met by the first of its entries that came back."""
        unclaimed = [name for name in retrieved if name not in grades or name in self._entries]
        first = {self._page_of.get(name, name): name for name in reversed(unclaimed)}
        return {first.get(name, name): grade for name, grade in grades.items()}


def _ends(path: Path) -> list[Path]:
    return [path[start:] for start in range(1, len(path))]


def _spellings(name: str) -> list[Path]:
    """The folders and file of a path: as given, without its extension, and for an index page without its name."""
    path, mark, fragment = name.partition("#")
    path = unquote(_SITE().sub("", path))
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    if not parts:
        return []
    *folders, last = parts
    stem = _EXTENSION().sub("", last)
    ways = [parts, [*folders, stem], *([folders] if folders and stem.lower() in ("index", "readme") else [])]
    return list(dict.fromkeys((*way[:-1], way[-1] + mark + fragment) for way in ways))


def _title_words(title: str) -> Path:
    return tuple(re.findall(r"[^\W_]+", _EXTENSION().sub("", title).lower()))


def _is_text(name: str) -> bool:
    count = len(name.split(maxsplit=_WORDS_IN_A_TEXT))
    return count >= _WORDS_IN_A_TEXT or (count > 1 and name.endswith((".", "!", "…"))) or "。" in name


def _is_snippet(text: str, *, is_answered: bool) -> bool:
    """A short chunk may stop in mid-sentence too. Without an answer to check, it is held to its own text."""
    if text.endswith(ELLIPSES) or text.startswith(ELLIPSES):
        return True
    return is_answered and len(text) in _SNIPPET_LENGTHS and not text.rstrip().endswith((".", "!", "?", "。"))


def _holds(text: str, run: Sequence[str]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(words(text))} "


def with_texts(documents: Sequence[Retrieved], corpus: Mapping[str, str]) -> list[Retrieved]:
    """`documents`, each missing text taken from the corpus. A text that is nowhere stays None."""
    return [document if document.text is not None else _with_text(document, corpus) for document in documents]


def _with_text(document: Retrieved, corpus: Mapping[str, str]) -> Retrieved:
    if document.id in corpus:
        return Retrieved(document.id, corpus[document.id], document.score, document.aliases)
    return Retrieved(document.id, document.id, document.score) if _is_text(document.id) else document


def as_read(documents: Sequence[Retrieved]) -> list[Retrieved]:
    """`documents`, with the markup in their texts rendered."""
    return [
        found if not found.text or (text := rendered(found.text)) is found.text else structs.replace(found, text=text)
        for found in documents
    ]


def missing_texts(documents: Sequence[Retrieved]) -> Iterator[Reason]:
    if unknown := [document.id for document in documents if document.text is None]:
        message = f"the text of {quote_all(unknown, 3)} is in neither the trace nor the corpus"
        yield Reason("missing-text", message)


def name_of(document: Retrieved) -> str:
    """The document's id, or for a bare chunk a name made from its text."""
    return document.id or f"chunk-{digest(document.text or '')}"


def apply_cut(documents: Sequence[Retrieved], cut: Cut) -> tuple[Sequence[Retrieved], tuple[str, ...]]:
    """The documents that count, and their distinct ids. Several chunks of one document take one place.

    A tool's result always counts, and takes none.
    """
    if cut.min_score is not None:
        documents = [document for document in documents if document.score is None or document.score >= cut.min_score]
    ids = tuple(dict.fromkeys([document.id or name_of(document) for document in documents if not document.from_tool]))
    if cut.top_k is None or len(ids) <= cut.top_k:
        return documents, ids
    kept = set(ids[: cut.top_k])
    return [document for document in documents if document.from_tool or name_of(document) in kept], ids[: cut.top_k]


def excerpts(
    documents: Sequence[Retrieved], expect: Expectations | None, doubted: str = "", answer: str = ""
) -> tuple[Excerpt, ...]:
    """The first documents and those that `answer` cites, each cut down to the expected fact, or else to its start.

    `doubted` is what a failing reply said. The sentence most like it is then kept too, and the document that has most
    of its words is kept at more length.
    """
    sought = [wording.lower() for fact in expect.fact for wording in fact] if expect else []
    clues = set(_CLUE.findall(doubted.lower()))

    def weight(document: Retrieved) -> int:
        return sum(map((document.text or "").lower().__contains__, (*sought, *clues)))

    deciding = max(documents, key=weight, default=None) if doubted else None
    citations = find_citations(answer or doubted, documents) if len(documents) > MOST_EXCERPTS else ()
    kept = {*range(MOST_EXCERPTS), *(at for citation in citations for at in citation.documents)}

    def excerpt(document: Retrieved) -> Excerpt:
        length = DECIDING_EXCERPT_LENGTH if document is deciding else EXCERPT_LENGTH
        text = document.text and _stretch(document.text, sought, clues, length)
        return Excerpt(name_of(document), text, document.score)

    return tuple(excerpt(it) for at, it in enumerate(documents) if at in kept or it is deciding) or ()


def dropped(documents: Sequence[Retrieved], kept: Sequence[str]) -> tuple[Excerpt, ...]:
    """The first documents that the cut left out, without their text."""
    names = set(kept)
    left_out = (Excerpt(name_of(it), None, it.score) for it in documents if not (it.from_tool or name_of(it) in names))
    return tuple(islice(left_out, MOST_EXCERPTS)) or ()  # on Python 3.10, only the literal is left out of the JSON


def _stretch(text: str, sought: Sequence[str], clues: set[str], length: int) -> str:
    """One stretch of the text, or two where the fact and the closest sentence lie apart."""
    if not (sought or clues) or len(text) <= length:
        return one_line(text, length)
    lowered = text.lower()
    fact = next((at for at in map(lowered.find, sought) if at >= 0), None)
    places = sorted({at for at in (fact, _closest_sentence(lowered, clues)) if at is not None}) or [0]
    if places[-1] - places[0] < length // 3:
        del places[1:]
    share = length // len(places)
    starts = (text.find(" ", at - share // 3, at) + 1 or at if at > share // 2 else 0 for at in places)
    return " ".join("…" * bool(start) + one_line(text[start:], share) for start in starts)


def _closest_sentence(text: str, clues: set[str]) -> int | None:
    sentences = _SENTENCE().finditer(text if clues else "")
    shared = [(sum(map(it[0].__contains__, clues)), -it.start()) for it in sentences]
    count, start = max(shared, default=(0, 0))
    return -start if count else None
