"""Excel workbooks: every visible sheet whose header names the fields. A row's line is its number in the sheet."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ragguard.core import limits
from ragguard.core.errors import InputError
from ragguard.core.wording import quote
from ragguard.readers.input_file import InputFile, Row
from ragguard.readers.names import plain
from ragguard.readers.shown_cells import shown
from ragguard.readers.tables import HEADER_SEARCH_ROWS, Line, filled_lines, find_header, header_problems, table_rows

_MOST_TAGS_IN_A_ROW = 1_000_000  # a full row of Excel's has under a tenth of this
_NEVER_OPENED = ("xl/calcChain", "xl/pivotCache/", "xl/media/", "xl/externalLinks/")


def read(file: InputFile) -> Iterator[Row]:
    sheets = _load(file)
    fits = {name: _fit(file, grid) for name, grid in sheets.items()}
    best = max(fits.values(), default=0)
    chosen = [name for name, fit in fits.items() if fit == best][: None if best else 1]
    for name, grid in sheets.items():
        if name not in chosen:
            message = f"the sheet {quote(name)} is not read, as its header is not that of {file.role}s"
            file.warn(0, message, "if it holds some, give it the same header as the others", "unread-sheet")
            continue
        before = len(file.problems)
        yield from table_rows(file, grid, separated=False)
        if len(sheets) > 1:
            named = (replace(it, message=f"in the sheet {quote(name)}, {it.message}") for it in file.problems[before:])
            file.problems[before:] = list(named)


def _fit(file: InputFile, grid: list[Line]) -> int:
    """2 for a sheet of this kind of row, 1 for one that could serve as such, and 0 for any other."""
    header = find_header(file, grid[:HEADER_SEARCH_ROWS])
    if not header:
        return 0
    layout = header[1]
    if not layout.faults and header_problems(file, layout, 0):
        return 0
    # An FAQ can serve as cases, but not in a workbook that has a sheet of real ones.
    return 1 if plain(layout.name_of("reference")) in ("answer", "answers", "a") else 2


def _load(file: InputFile) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    content = io.BytesIO(file.content())
    try:
        with zipfile.ZipFile(content) as archive:
            _check_bulk(file, archive)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that openpyxl would not write back
            book = load_workbook(content, read_only=True, data_only=True, keep_links=False)
            return _visible_sheets(file, book.worksheets)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook can make openpyxl raise nearly anything
        remedy = "save it again as .xlsx with no password, or as CSV"
        raise file.fatal(0, "is not a workbook that can be read", remedy, "syntax") from error


def _check_bulk(file: InputFile, archive: zipfile.ZipFile) -> None:
    """Refuse what would fill the memory before openpyxl, which builds each row whole, yields anything."""
    remedy = "save the sheet as CSV"
    if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
        limit = limits.size_name(limits.WORKBOOK_UNPACKED_BYTES)  # zipfile unpacks no more than a member declares
        raise file.fatal(0, f"unpacks to more than the limit of {limit}", remedy, "limit")
    for name in (name for name in archive.namelist() if not name.startswith(_NEVER_OPENED)):
        with archive.open(name) as part:
            tags = 0
            while block := part.read(limits.MIB):
                tags = block.count(b"<") + (0 if b"row>" in block or b"si>" in block else tags)
                if tags > _MOST_TAGS_IN_A_ROW:
                    message = f"has a row or a part past the limit of {_MOST_TAGS_IN_A_ROW:,} XML tags"
                    raise file.fatal(0, message, remedy, "limit")


def _visible_sheets(file: InputFile, sheets: list[Any]) -> dict[str, list[Line]]:
    grids: dict[str, list[Line]] = {}
    cells_left, text_left = limits.WORKBOOK_CELLS, limits.WORKBOOK_UNPACKED_BYTES
    for sheet in sheets:
        if sheet.sheet_state != "visible":
            file.warn(0, f"the hidden sheet {quote(sheet.title)} is not read", "unhide it if need be", "unread-sheet")
            continue
        sheet.reset_dimensions()  # the size that a sheet declares is often wrong
        for number, cells in enumerate(sheet.iter_rows(), 1):
            texts = ["" if cell.value is None else shown(cell.value, cell.number_format) for cell in cells]
            cells_left -= len(texts) + 1
            text_left -= (size := sum(map(len, texts)))
            if cells_left < 0 or text_left < 0:
                most_text = limits.size_name(limits.WORKBOOK_UNPACKED_BYTES)
                message = f"spans more than the limit of {limits.WORKBOOK_CELLS:,} cells or {most_text} of text"
                raise file.fatal(number, message, "delete any far-away cells, or save the sheet as CSV", "limit")
            if size > limits.ROW_BYTES:
                raise file.row_too_large(number)
            if size:
                grids.setdefault(sheet.title, []).extend(filled_lines([(number, texts)]))
    return {name: grid for name, grid in grids.items() if grid}
