"""Word documents, with their tracked changes accepted, PowerPoint's slides, and Excel's cells as they are shown."""

from __future__ import annotations

import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from msgspec.structs import replace

from ragguard.core import limits
from ragguard.core.errors import InputError
from ragguard.core.wording import quote
from ragguard.load.fields import Line, plain
from ragguard.load.formats.html import checked_tree
from ragguard.load.formats.markdown import converted_rows, source_page
from ragguard.load.html_text import as_markdown
from ragguard.load.input_file import InputFile, Row
from ragguard.load.tables import HEADER_SEARCH_ROWS, filled_lines, find_header, header_problems, table_rows

_OLE = b"\xd0\xcf\x11\xe0"  # holds both Office 97's files and encrypted ones
_TAG = re.compile(rb"<[^<>]*>\s*")
# mammoth drops these with the text that they wrap, such as a field's value.
_WRAPPER = re.compile(rb"</?w:(?:fldSimple|customXml|moveTo|dir|bdo)(?:\s[^<>]*)?>")
_UNSEEN = re.compile(rb"""<w:(?:d?strike|vanish)(?:\s+w:val=["'](?:1|true|on)["'])?\s*(?:/|></w:\w+)>""")
_LIFTED = re.compile(rb"""<w:position\s+w:val=["'](?:[4-9]|[1-9]\d)["']\s*/>""")  # by two points or more
_STYLE = re.compile(rb"""<w:style\s[^<>]*?w:styleId=["']([\w-]+)["']""")
_HIDDEN_SLIDE = re.compile(rb"""(?s)(<p:sld\s[^<>]*show=["'](?:0|false)["'][^<>]*>).*""")
# A footnote's mark, which would join the price beside it.
_RAISED = re.compile(rb"""(?s)baseline=["'][1-9](?:(?!<a:t>).){0,1000}<a:t>(?=\d)""")
_STYLES = [
    "p[style-name='Title'] => h1:fresh",
    *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
    "p[style-name^='toc '] => !",
    "p[style-name='Source Code'] => pre:separator('\\n')",
]

_MOST_TAGS_IN_A_ROW = 1_000_000  # a full row of Excel's has under a tenth of this
_NEVER_OPENED = ("xl/calcChain", "xl/pivotCache/", "xl/media/", "xl/externalLinks/")

_UNSAVED = "\0"  # stands in a grid for a formula that has no saved value
# A formula's end, or a cell's share in another's formula, that is not plainly followed by a value.
_BARE_FORMULA = re.compile(rb"(?:</f>|:f>|<f(?: [^<>]*)?/>)(?!<v>[^<])")
_LONGEST_FORMAT = 255  # Excel's own limit
_MONTHS = "January February March April May June July August September October November December"
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|([#0][#0,]*(?:\.[#0]+)?)|(.)')
_DATE_PART = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|(y+|m+|d+)')
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_")


def read(file: InputFile) -> Iterator[Row]:
    if file.format == "xlsx":
        return (row for grid in sheet_grids(file) for row in table_rows(file, grid, separated=False))
    data = file.content()
    program, convert = ("Word", _word) if file.format == "docx" else ("PowerPoint", _slides)
    remedy = f"open it in {program} and save it as .{file.format}, with no password"
    if data.startswith(_OLE):
        raise file.fatal(0, f"is encrypted, or in {program}'s older format", remedy)
    try:
        markdown = convert(file, _parts(file, data))
    except InputError:
        raise
    except Exception as error:  # the libraries let through whatever their parts raise
        raise file.fatal(0, f"is damaged, or is not a {program} document", remedy) from error
    return converted_rows(file, markdown)


def _word(file: InputFile, parts: dict[str, bytes]) -> str:
    import mammoth

    styles = parts.get("word/styles.xml", b"").split(b"</w:style>")
    unseen = [named[1].decode() for style in styles if _UNSEEN.search(style) and (named := _STYLE.search(style))]
    style_map = "\n".join([*(f"{kind}.{name} => !" for name in unseen for kind in "pr"), *_STYLES])
    parts = {name: _UNSEEN.sub(b"<w:strike/>", _WRAPPER.sub(b"", xml)) for name, xml in parts.items()}
    parts = {name: _LIFTED.sub(b'<w:vertAlign w:val="superscript"/>', xml) for name, xml in parts.items()}
    html = mammoth.convert_to_html(
        _archive(parts), style_map=style_map, convert_image=lambda image: [], include_embedded_style_map=False
    ).value
    body = checked_tree(file, html).body
    return as_markdown(body) if body else ""


def _slides(file: InputFile, parts: dict[str, bytes]) -> str:
    import anydoc

    shown = {name: _HIDDEN_SLIDE.sub(rb"\1<p:cSld/></p:sld>", xml) for name, xml in parts.items()}
    parts = {name: _RAISED.sub(rb"\g<0> ", xml) for name, xml in shown.items()}
    markdown = anydoc.to_markdown_bytes(_archive(parts).getvalue(), "pptx")
    return source_page(file, markdown).text


def _parts(file: InputFile, data: bytes) -> dict[str, bytes]:
    """The document's XML alone. No more is unpacked than the limit, whatever sizes the archive claims."""
    parts, room = {}, limits.OFFICE_UNPACKED_BYTES
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in dict.fromkeys(name for name in archive.namelist() if name.endswith((".xml", ".rels"))):
            with archive.open(name) as part:
                parts[name] = xml = part.read(room + 1)
            if (room := room - len(xml)) < 0:
                raise file.too_large("unpacks to more", limits.OFFICE_UNPACKED_BYTES)
            if b"<!ENTITY" in xml.replace(b"\0", b""):
                raise file.fatal(0, "defines XML entities, which Office never does", "save it again", "limit")
            file.check_text_size(len(_TAG.sub(b"", xml)))
    return parts


def _archive(parts: dict[str, bytes]) -> io.BytesIO:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return packed


def sheet_grids(file: InputFile) -> Iterator[list[Line]]:
    """Every visible sheet whose header fits. A problem noted before the next is asked for gets its sheet's name."""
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
        yield _computed(file, grid) if any(_UNSAVED in cells for _, cells in grid) else grid
        if len(sheets) > 1:
            named = (replace(it, message=f"in the sheet {quote(name)}, {it.message}") for it in file.problems[before:])
            file.problems[before:] = list(named)


def _fit(file: InputFile, grid: list[Line]) -> int:
    """2 for a sheet of this kind of row, 1 for one that could serve as such, and 0 for any other."""
    header = find_header(file, _saved(grid[:HEADER_SEARCH_ROWS]))
    if not header or (not header[1].misfits and header_problems(file, header[1], 0)):
        return 0
    # An FAQ can serve as cases, but not in a workbook that has a sheet of real ones.
    return 1 if plain(header[1].name_of("reference")) in ("answer", "answers", "a") else 2


def _computed(file: InputFile, grid: list[Line]) -> list[Line]:
    """The rows that lack no value. A formula in a title, or in a column that is not read, does no harm."""
    from openpyxl.utils import get_column_letter

    top = _saved(grid[:HEADER_SEARCH_ROWS])
    header_line, used, lacking = 0, None, set()
    if header := find_header(file, top):
        at, layout = header
        header_line = top[at][0]
        if not any(name.startswith("__") for name in layout.names):  # promptfoo may read any column
            used = layout.used()
    for line, cells in grid:
        read = range(len(cells)) if used is None or line == header_line else used
        needed = [column for column, cell in enumerate(cells) if cell == _UNSAVED and column in read]
        if needed and line >= header_line:
            lacking.add(line)
            message = f"the formula in {get_column_letter(needed[0] + 1)}{line} has no saved value"
            file.error(line, message, "open the workbook in a spreadsheet program and save it, or type the value in")
    return _saved([row for row in grid if row[0] == header_line or row[0] not in lacking])


def _saved(grid: list[Line]) -> list[Line]:
    return list(filled_lines((line, [cell.replace(_UNSAVED, "") for cell in cells]) for line, cells in grid))


def _load(file: InputFile) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    content = io.BytesIO(file.content())
    try:
        with zipfile.ZipFile(content) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that openpyxl would not write back
            # openpyxl gives either the values or the formulas.
            formulas = load_workbook(content, read_only=True, keep_links=False) if _scan(file, archive) else None
            values = load_workbook(content, read_only=True, data_only=True, keep_links=False, rich_text=True)
            return _visible_sheets(file, values, formulas)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook can make openpyxl raise nearly anything
        remedy = "save it again as .xlsx with no password, or as CSV"
        raise file.fatal(0, "is not a workbook that can be read", remedy, "syntax") from error


def _scan(file: InputFile, archive: zipfile.ZipFile) -> bool:
    """Whether a formula may lack its value. Refuses what would fill the memory, as openpyxl builds each row whole."""
    remedy, may_lack = "save the sheet as CSV", False
    # zipfile unpacks no more than a member declares.
    if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
        raise file.too_large("unpacks to more", limits.WORKBOOK_UNPACKED_BYTES, remedy=remedy)
    for name in (name for name in archive.namelist() if not name.startswith(_NEVER_OPENED)):
        with archive.open(name) as part:
            tags, end = 0, b""
            while block := part.read(limits.MIB):
                tags = block.count(b"<") + (0 if b"row>" in block or b"si>" in block else tags)
                if tags > _MOST_TAGS_IN_A_ROW:
                    message = f"has a row or a part past the limit of {_MOST_TAGS_IN_A_ROW:,} XML tags"
                    raise file.fatal(0, message, remedy, "limit")
                may_lack, end = may_lack or bool(_BARE_FORMULA.search(end + block)), block[-limits.KIB :]
    return may_lack


def _visible_sheets(file: InputFile, values: Any, formulas: Any) -> dict[str, list[Line]]:
    grids: dict[str, list[Line]] = {}
    cells_left, text_left = limits.WORKBOOK_CELLS, limits.WORKBOOK_UNPACKED_BYTES
    for sheet in values.worksheets:
        if sheet.sheet_state != "visible":
            file.warn(0, f"the hidden sheet {quote(sheet.title)} is not read", "unhide it if need be", "unread-sheet")
            continue
        typed = _rows(formulas[sheet.title]) if formulas else iter(())  # read only as far as a blank cell calls for
        for number, cells in _rows(sheet):
            texts = [_cell_text(file, cell) for cell in cells]
            for column in _unsaved(cells, number, typed) if formulas else ():
                texts[column] = _UNSAVED
            cells_left -= len(texts) + 1
            text_left -= (size := sum(map(len, texts)))
            if cells_left < 0 or text_left < 0:
                most_text = limits.size_name(limits.WORKBOOK_UNPACKED_BYTES)
                message = f"spans more than the limit of {limits.WORKBOOK_CELLS:,} cells or {most_text} of text"
                raise file.fatal(number, message, "delete any far-away cells, or save the sheet as CSV", "limit")
            if size > limits.ROW_BYTES:
                raise file.row_too_large(number)
            for row in filled_lines([(number, texts)]) if size else ():
                grids.setdefault(sheet.title, []).append(row)
    return grids


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    return enumerate(sheet.iter_rows(), 1)


def _unsaved(cells: Any, number: int, typed: Iterator[tuple[int, Any]]) -> list[int]:
    """The columns of a row's formulas that have no value. One that gave an empty text is saved with the type "str"."""
    from openpyxl.cell.read_only import EMPTY_CELL

    blank = [at for at, it in enumerate(cells) if it.value is None and it is not EMPTY_CELL and it.data_type != "str"]
    row = next(row for line, row in typed if line == number) if blank else ()
    return [at for at in blank if row[at].data_type == "f"]


def _cell_text(file: InputFile, cell: Any) -> str:
    """What a corpus strikes out, as an old price, is not read."""
    value, is_corpus = cell.value, file.role == "document"
    if value is None:
        return ""
    if isinstance(value, list):  # of runs with their own fonts
        value = "".join(str(run) for run in value if isinstance(run, str) or not (is_corpus and run.font.strike))
    elif is_corpus and cell.font.strike:
        return ""
    return _shown(value, (cell.number_format or "")[:_LONGEST_FORMAT])


def _shown(value: Any, pattern: str) -> str:
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if "_x" in value else value
        return text.replace("\r\n", "\n").replace("\0", "")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return _number(value, pattern)
    if isinstance(value, datetime) and value.time() != time():
        return f"{_date(value, '')} {_time(value.time(), pattern)}"
    if isinstance(value, date):
        return _date(value, pattern)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return _time(value, pattern) if isinstance(value, time) else str(value)


def _number(value: float, pattern: str) -> str:
    general = str(value) if isinstance(value, int) else f"{value:.15g}"
    parts = _FORMAT_PART.findall(pattern.partition(";")[0])
    digits = [part[3] for part in parts if part[3]]
    if len(digits) != 1 or len(general) > 40 or not math.isfinite(value):
        return general
    whole, _, decimals = digits[0].partition(".")
    number = abs(Decimal(general)) * (100 if any(part[4] == "%" for part in parts) else 1)
    number = number.quantize(Decimal(1).scaleb(-len(decimals)), ROUND_HALF_UP, Context(prec=1000))
    before, _, after = (f"{number:,f}" if "," in whole else f"{number:f}").partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    text = before.zfill(whole.count("0")) + (f".{after}" if after else "")
    return ("-" if value < 0 else "") + "".join(text if part[3] else "".join(part) for part in parts).strip()


def _date(value: date, pattern: str) -> str:
    """A date in digits is written year first, since the order in which Excel shows it depends on the reader."""
    pattern = pattern.partition(";")[0].lower()
    if "mmm" not in pattern or "ddd" in pattern or "h" in pattern:
        return f"{value.year:04}-{value.month:02}-{value.day:02}"
    month = _MONTHS.split()[value.month - 1]
    parts = {"d": value.day, "dd": f"{value.day:02}", "mmm": month[:3], "yy": f"{value.year % 100:02}"}

    def spell(part: re.Match[str]) -> str:
        if code := part[3]:
            return str(parts.get(code, month if code[0] == "m" else value.year))
        return part[1] or part[2] or ""

    return _DATE_PART.sub(spell, pattern)


def _time(value: time, pattern: str) -> str:
    twelve_hours = "am/pm" in pattern.lower()
    hour = (value.hour % 12 or 12) if twelve_hours else value.hour
    text = f"{hour:0{2 if 'hh' in pattern.lower() else 1}}:{value.minute:02}"
    return text + (f":{value.second:02}" if value.second else "") + twelve_hours * (" AM" if value.hour < 12 else " PM")
