"""Finds the files that a path, a glob or a folder stands for, and turns them into rows.

Readers add to `problems` and go on, so that every error is reported at once.
"""

from __future__ import annotations

import glob
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from ragguard.core import limits
from ragguard.core.errors import InputError, Problem, errors_in, nearest
from ragguard.core.ids import derive_id, distinct_ids
from ragguard.core.rows import Case, Document
from ragguard.core.settings import Source
from ragguard.core.wording import quote, quote_all
from ragguard.core.words import lazy
from ragguard.load.conversations import MessageLog, joined_turns
from ragguard.load.formats import CONVERTED, PAGES, format_of, read_file
from ragguard.load.input_file import WHOLE, InputFile, Role, Share
from ragguard.load.parsers import load_yaml
from ragguard.load.promptfoo import is_promptfoo, named_files
from ragguard.load.records import inline_row
from ragguard.system.tree import Tree, is_pattern, lfs_pointer, own_kind

_UNREAD_REMEDIES = {
    "empty-file": "such a file is empty, so fill it in or remove it",
    "unread-file": "if such a file holds some, add it to corpus by name to see why",
}
# What is said of a sound file that holds something other than documents.
_OTHER_SHAPE = ("invalid-input", "missing-key", "missing-column", "no-rows", "unknown-key", "ambiguous-column")

_UNREAD_DOCUMENTS = (".adoc", ".doc", ".ods", ".odt", ".odp", ".ppt", ".rtf", ".xls")
_BUILD_FOLDERS = frozenset("node_modules site-packages _build _static _sources _templates _modules".split())
_TOOLING = lazy(
    r"(?:_category_|_meta|_toc|_config|mkdocs|docfx|mint|package|package-lock|pnpm-lock|[jt]sconfig|sidebars?"
    r"|[\w.-]+-sidebars|search[_-]index)\.(?:json|ya?ml)|(?:robots|cmakelists)\.txt|.*\.license\.txt"
    r"|(?:404|genindex(?:-\w+)?|py-modindex)\.html"
)
_PROMPTFOO_KEY = lazy(r"\b(?:prompts|providers|targets|defaultTest)\W?:")
_SEARCH_INDEXES = ("searchindex.js", "search/search_index.json")
_PIP_FILE = lazy(r".*(?:requirements|constraints).*\.txt")
_REQUIREMENT = lazy(r"\s*(?:[#-].*|[\w.\[\],/+-]*\s*(?:[<>=!~;@:#\\].*)?)")


def read_documents(sources: Sequence[Source], tree: Tree, problems: list[Problem]) -> list[Document]:
    """A corpus, in order, with every id final."""
    documents: list[Document] = []
    for source in sources:
        is_many = source.path and not source.format and (folder_of(source, tree) or not tree.is_file(source.path))
        documents += _pages(source, tree, problems) if is_many else _read([source], tree, problems, "document")
    _name_documents(documents, problems)
    return documents


def _pages(source: Source, tree: Tree, problems: list[Problem]) -> list[Document]:
    """The documents of a folder or a glob, where a file that holds none is no fault while others do."""
    before = len(problems)
    names = source_files(source, tree, problems)
    files = _input_files(source, names, tree, "document")
    is_site = folder_of(source, tree) and not source.columns and any(format_of(file.name) in PAGES for file in files)
    documents: list[Document] = []
    unread: dict[str, list[str]] = {"empty-file": [], "unread-file": []}
    for file in files:
        found = list(read_file(file, None))
        is_page = format_of(file.name) in PAGES
        if is_site and not is_page and any(it.rule == "chosen-columns" for it in file.problems):
            found = [it for it in found if it.title]  # a site's own data has prose too, but no questions
        documents += found
        rules = {problem.rule for problem in errors_in(file.problems)}
        if not found and file.is_blank():
            unread["empty-file"].append(file.name)
        elif not found and is_site and not is_page and rules.issubset(_OTHER_SHAPE):
            unread["unread-file"].append(file.name)
        elif not (is_page and rules == {"no-rows"}):  # as one that only redirects
            problems += file.problems
    for rule, left_out in unread.items():
        if left_out:
            message, remedy = f"no documents were found in {quote_all(left_out, 3)}", _UNREAD_REMEDIES[rule]
            problems.append(Problem(source.file, source.line, message, remedy, rule, "warning"))
    if not documents and not errors_in(problems[before:]):
        message = f"{quote(source.path or '')} holds no documents, only {quote_all(names, 3)}"
        problems.append(Problem(source.file, source.line, message, "name the folder that holds the pages", "no-rows"))
    return documents


def read_cases(
    sources: Sequence[Source],
    tree: Tree,
    problems: list[Problem],
    *,
    needs_expectations: bool = True,
    has_judge: bool = False,
) -> list[Case]:
    """Cases, in order, with each conversation's turns together. A missing id stays empty."""
    rows = list(_read(sources, tree, problems, "case", needs_expectations=needs_expectations, has_judge=has_judge))
    return joined_turns(rows, problems, needs_expectations)


def read_traces(
    sources: Sequence[Source], tree: Tree, problems: list[Problem], share: Share = WHOLE, *, need_question: bool = True
) -> Iterator[Case]:
    """Cases that come with their reply. `share=(i, n)` reads the i-th of n parts, which together make the whole.

    Without `need_question`, an id will do, and a missing question is empty.
    """
    return _read(sources, tree, problems, "trace" if need_question else "recording", share)


def _read(
    sources: Sequence[Source], tree: Tree, problems: list[Problem], role: Role, share: Share = WHOLE, **rules: Any
) -> Iterator[Any]:
    """`rules` are further fields of each `InputFile`."""
    leads = share[0] == 0  # what cannot be divided falls to the first share
    for source in sources:
        if source.row is not None and leads:
            manifest = InputFile(source.file, tree.path(source.file), role, {}, problems, **rules)
            yield from inline_row(manifest, source.row, source.line)
        names = source_files(source, tree, problems if leads else [])
        for file in _input_files(source, names, tree, role, problems=problems, **rules):
            try:
                yield from read_file(file, source.format, share)
            except MessageLog:
                from ragguard.load.chat_logs import log_traces

                yield from log_traces(file) if leads else ()


def _name_documents(documents: Sequence[Document], problems: list[Problem]) -> None:
    """An FAQ page's introduction and a converted file are named last, so that they change no other document's id."""
    in_file = Counter(document.file for document in documents if document.page)
    first: list[Document] = []
    last: list[Document] = []
    for it in documents:
        yields = it.page and ((it.id == it.page and in_file[it.file] > 1) or format_of(it.file) in CONVERTED)
        (last if yields else first).append(it)
    _derive_ids(first, _given_ids(first, problems))
    named = {document.id for document in first}
    for document in (document for document in last if document.id):
        if document.id in named:  # guide.pdf, beside guide.md
            whole = document.page + posixpath.splitext(document.file)[1]
            document.id, document.page = whole + document.id.removeprefix(document.page), whole
        document.id = "" if document.id in named else document.id
        named.add(document.id)
    _derive_ids(last, named)


def _given_ids(documents: Sequence[Document], problems: list[Problem]) -> set[str]:
    given: dict[str, Document] = {}
    for document in documents:
        if not document.id or (earlier := given.setdefault(document.id, document)) is document:
            continue
        if document.text == earlier.text and document.title != earlier.title:
            document.id = ""  # QnA Maker repeats an answer and its id for each wording of the question
        else:
            message = f"the id {quote(document.id)} is repeated (first at {earlier.file}:{earlier.line})"
            problems.append(Problem(document.file, document.line, message, "give each its own id", "repeated-id"))
    return set(given)


def _derive_ids(documents: Sequence[Document], taken: set[str]) -> None:
    unnamed = [document for document in documents if not document.id]
    stems = [derive_id(document.title or document.text) for document in unnamed]
    ids = distinct_ids(unnamed, stems, taken, lambda document: document.topic or "", lambda document: document.content)
    for document, name in zip(unnamed, ids, strict=True):
        document.id, document.id_is_derived = name if name not in taken else f"{name}.{document.page}", True


def source_files(source: Source, tree: Tree, problems: list[Problem]) -> list[str]:
    """The files of a source, sorted. An inline row has none; a path that finds none is a problem."""
    if source.path is None:
        return []
    path = _normal(source.path)
    if source.format == "beir":
        from ragguard.load.formats.trec import beir_files

        if names := beir_files(path, tree):
            return names
    relative = ", which is relative to the manifest" * bool(source.file)
    fault, remedy = "matches no file", f"check the pattern{relative}"
    if tree.is_file(path):
        names = [path, *_promptfoo_files(source, path, tree, problems)]
    elif tree.is_folder(path):
        names = _folder_files(source, tree, problems)
        fault = "holds no file of a known format"
        remedy = "add one, or give format: beside path:" if source.file else "add one"
    elif is_pattern(path):
        names = _not_our_own(tree.glob(path), source, tree)
    else:
        names, fault = [], "does not exist"
        guess = nearest(path, tree.glob(posixpath.join(glob.escape(posixpath.dirname(path)), "*")), 0.8)
        remedy = f"did you mean {quote(guess)}?" if guess else f"check the path{relative}"
    # Excel keeps such a lock file beside a workbook that is open.
    names = [name for name in names if name == path or not posixpath.basename(name).startswith("~$")]
    for name in (name for name in names if lfs_pointer(tree.path(name))):
        pull = "run git lfs pull; in a workflow, give the checkout lfs: true"
        problems.append(Problem(name, 0, "is a Git LFS pointer, not the file itself", pull, "missing-file"))
    if not names:
        problems.append(Problem(source.file, source.line, f"{quote(source.path)} {fault}", remedy, "missing-file"))
    return names


def _promptfoo_files(source: Source, path: str, tree: Tree, problems: list[Problem]) -> list[str]:
    """The files of tests that a promptfoo config names. They are found in the tree, so that a base has its own."""
    if format_of(path) not in ("yaml", "json") or source.format not in (None, "yaml", "json", "promptfoo"):
        return []
    try:
        file = InputFile(path, tree.path(path), "case", encoding=source.encoding)
        file.check_size(limits.MIB)
        text = file.text()
        configs = load_yaml(text, path, []) if _PROMPTFOO_KEY().search(text) else []
    except (InputError, OSError):  # which its reader reports
        return []
    found = []
    for named in (named for config in configs if is_promptfoo(config) for named in named_files(config)):
        pattern = _normal(posixpath.join(glob.escape(posixpath.dirname(path)), named))
        found += source_files(Source(pattern, "csv", file=path), tree, problems)  # with a format, no config is followed
    return [name for name in dict.fromkeys(found) if name != path]


def source_pattern(source: Source, tree: Tree) -> str:
    """The glob that finds the files of a source, whether it names a file, a folder or a glob."""
    path = _normal(source.path or "")
    if tree.is_folder(path):
        return posixpath.normpath(f"{glob.escape(path)}/**/*")
    return path if is_pattern(path) and not tree.is_file(path) else glob.escape(path)


def _not_our_own(names: list[str], source: Source, tree: Tree) -> list[str]:
    """A report quotes the very facts that were lost, and would put them back into the corpus."""
    return [name for name in names if name != source.file and not own_kind(tree.path(name))]


def could_be_read(name: str, source: Source) -> bool:
    return bool(source.format or format_of(name)) or name.lower().endswith(_UNREAD_DOCUMENTS)


def _in_folder(source: Source, tree: Tree) -> list[str]:
    names = tree.glob(source_pattern(source, tree))
    return [name for name in names if not posixpath.basename(name).startswith("ragguard.")]


def _folder_files(source: Source, tree: Tree, problems: list[Problem]) -> list[str]:
    """Those of a folder's files that hold rows."""
    found = _not_our_own([name for name in _in_folder(source, tree) if could_be_read(name, source)], source, tree)
    if source.format:
        return [name for name in found if format_of(name) == source.format] or found
    if unread := [name for name in found if not format_of(name)]:
        message = f"no reader knows the format of {quote_all(unread, 3)}"
        remedy = "convert such files to one that docs/files.md lists"
        problems.append(Problem(source.file, source.line, message, remedy, "unread-file", "warning"))
    return [name for name in found if format_of(name)]


def folder_of(source: Source, tree: Tree) -> str | None:
    """The folder that a source names, if it leaves the choice of its files to us."""
    path = _normal(source.path or "")
    return path if source.path and not source.format and tree.is_folder(path) else None


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _input_files(source: Source, names: list[str], tree: Tree, role: Role, **more: Any) -> list[InputFile]:
    """Those of a source's files that hold such rows, each with those that belong to it."""
    path, folder = _normal(source.path or ""), folder_of(source, tree)
    if folder and role == "document":
        names = [name for name in names if not _is_tooling(name, name.removeprefix(f"{folder}/"), tree)]
    elif folder:  # a saved report or a PDF holds no cases; if nothing else is there, reading it says so
        names = [name for name in names if format_of(name) not in CONVERTED] or names
    more |= {"columns": source.columns, "encoding": source.encoding, "in_manifest": bool(source.file)}
    files = [InputFile(name, tree.path(name), role, page=_page_name(path, name), **more) for name in names]
    if files and (source.format == "beir" or files[0].page is None):
        files[0].companions, files = files[1:], files[:1]
    return files


def _page_name(path: str, name: str) -> str | None:
    """The path of a file below the folder or glob that found it, less its extension. None if it was named itself."""
    literal = takewhile(lambda part: not is_pattern(part), path.split("/"))
    folder = path if name.startswith(f"{path}/") else "/".join(literal)
    return None if name == path else posixpath.splitext(name.removeprefix(f"{folder}/"))[0]


def skipped_files(sources: Sequence[Source], tree: Tree, documents: Sequence[Document]) -> list[str]:
    """The files in the corpus's folders that gave no document, such as pictures. ragguard's own are not counted."""
    read = {document.file for document in documents}
    return [name for it in sources if folder_of(it, tree) for name in _in_folder(it, tree) if name not in read]


def _is_tooling(name: str, below: str, tree: Tree) -> bool:
    """`below` is the file's path from the folder that was named."""
    *folders, base = below.lower().split("/")
    if not _BUILD_FOLDERS.isdisjoint(folders) or _TOOLING().fullmatch(base):
        return True
    if base == "search.html":  # a page about searching, unless a generator's index lies beside it
        return any(tree.is_file(posixpath.join(posixpath.dirname(name), index)) for index in _SEARCH_INDEXES)
    if not _PIP_FILE().fullmatch(below.lower()):
        return False
    try:
        with tree.path(name).open(encoding="utf-8-sig", errors="replace") as file:
            return all(_REQUIREMENT().fullmatch(line.strip()[:200]) for line in file.read(4096).splitlines())
    except OSError:
        return False
