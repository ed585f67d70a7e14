"""A TREC run: `query Q0 document rank score tag` on each line."""

from __future__ import annotations

from collections.abc import Iterator

from ragguard.core.rows import Case, Reply, Retrieved
from ragguard.core.wording import counted, quote
from ragguard.readers.formats.qrels import finite_number, split_lines
from ragguard.readers.input_file import InputFile


def read(file: InputFile) -> Iterator[Case]:
    file.require_role("trec", "trace", "recording")
    queries: dict[str, tuple[int, list[tuple[float, str]]]] = {}
    for line, cells in split_lines(file):
        if len(cells) < 5:
            remedy = "write query Q0 document rank score tag"
            file.error(line, f"this line has {counted(len(cells), 'value')}", remedy, "syntax")
        elif (score := finite_number(cells[4])) is None:
            file.error(line, f"the score {quote(cells[4])} is not a finite number", "write one in the fifth column")
        else:
            queries.setdefault(cells[0], (line, []))[1].append((score, cells[2]))
    for query, (line, scored) in queries.items():
        # As trec_eval does: the rank column is ignored, and of equal scores the later id comes first.
        ranking = [Retrieved(document, None, score) for score, document in sorted(scored, reverse=True)]
        yield Case(query, query, None, Reply(ranking), file.name, line)
