"""PDF files. A PDF holds only placed characters, so headings and paragraphs are told by their size and shape."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from ctypes import c_double

import pypdfium2
from msgspec import Struct
from pypdfium2 import raw

from ragguard.core import limits
from ragguard.core.rows import PAGE_BREAK
from ragguard.core.wording import counted
from ragguard.core.words import QUESTION_MARKS, words
from ragguard.load.formats.markdown import converted_rows
from ragguard.load.html_text import inert, spaced
from ragguard.load.input_file import InputFile, Row, without_surrogates

_STREAM = re.compile(rb"(?<!end)stream\r?\n")
_LINE = re.compile(r"\S[^\r\n]*")
_BROKEN_WORD = re.compile(r"(\w{0,40})[\x02\ufffe](\w{0,40})")  # how PDFium marks a hyphen at a line's end
_CONTROLS = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\uffff]")
_LATER_DIGIT = re.compile(r"(?:(?<=\d)|(?<=\d[.,]))\d")
_LIST_ITEM = re.compile(r"[•◦▪‣*–-] |\d{1,3}[.)] |[QA]: ")
_PRINTED_ON = re.compile(r"[\d#]+[/.-][\d#]+[/.-]\d+,? \d+:\d\d")
_ENDINGS = (".", "!", ":", "。", "！", *QUESTION_MARKS)
_ROW_ENDINGS = "0123456789)%"  # as a table's row ends, more often than a line of prose
_MARGIN = 0.07  # of the page's height, where running headers and footers stand
_LARGER = 1.1  # than the body's type, for a heading
_LINES_TO_A_QUESTION = 25  # at most, in an FAQ


class _Line(Struct):
    text: str
    page: int
    size: float
    width: float
    in_margin: bool


def read(file: InputFile) -> Iterator[Row]:
    data = file.content()
    _check_streams(file, data)
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            lines = _without_running_heads(_all_lines(file, document))
    except pypdfium2.PdfiumError as error:
        if getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise file.fatal(0, "is encrypted", "save a copy with no password") from error
        raise file.fatal(0, "is damaged, or is not a PDF", "export it again") from error
    return converted_rows(file, _with_whole_words("".join(_blocks(lines))))


def _check_streams(file: InputFile, data: bytes) -> None:
    """PDFium would unpack a stream whole, however large. Pictures are never unpacked."""
    room, view = limits.PDF_UNPACKED_BYTES, memoryview(data)
    for start in (stream.end() for stream in _STREAM.finditer(data)):
        if b"/Image" in data[max(start - 1000, 0) : start].rpartition(b" obj")[2]:
            continue
        unpacker = zlib.decompressobj()
        with suppress(zlib.error):  # stored in some other way
            for at in range(start, len(data), 4096):
                room -= len(unpacker.decompress(view[at : at + 4096]))
                if room < 0:
                    raise file.too_large("unpacks to more", limits.PDF_UNPACKED_BYTES)
                if unpacker.eof:
                    break


def _all_lines(file: InputFile, document: pypdfium2.PdfDocument) -> list[_Line]:
    if len(document) > limits.PDF_PAGES:
        raise file.fatal(0, f"has more pages than the limit of {limits.PDF_PAGES:,}", "split it", "limit")
    characters = 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as text:
            file.check_text_size(characters := characters + text.count_chars())
    lines, pictures = [], []
    for number in range(1, len(document) + 1):
        with closing(document[number - 1]) as page:
            found = list(_lines(page, number))
            if not found and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                pictures.append(number)
        lines += found
    remedy = "give it a text layer with OCR, such as ocrmypdf's, or take it out of the corpus"
    if not lines:
        raise file.fatal(0, "holds no text, so it is probably a scan", remedy)
    if pictures:
        message = f"nothing is read from {counted(len(pictures), 'page')} with only pictures, first page {pictures[0]}"
        file.warn(0, message, remedy, "unread-text")
    return lines


def _lines(page: pypdfium2.PdfPage, number: int) -> Iterator[_Line]:
    height, matrix = page.get_height() or 1, raw.FS_MATRIX()
    with closing(page.get_textpage()) as text:
        whole = "".join(chr(min(raw.FPDFText_GetUnicode(text, at), 0x10FFFF)) for at in range(text.count_chars()))
        for line in _LINE.finditer(whole):
            first, last = line.start(), line.start() + len(line[0].rstrip()) - 1
            left, bottom, _, top = text.get_charbox(first)
            raw.FPDFText_GetMatrix(text, first, matrix)
            size = min(raw.FPDFText_GetFontSize(text, at) for at in (first, last)) * abs(complex(matrix.c, matrix.d))
            # A line that ends in a hyphen comes joined to the next, and so was a full one.
            width = float("inf") if _BROKEN_WORD.search(line[0]) else text.get_charbox(last)[2] - left
            in_margin = top < _MARGIN * height or bottom > (1 - _MARGIN) * height
            if said := spaced(without_surrogates(_CONTROLS.sub("", _with_marks_apart(text, line)))):
                yield _Line(said, number, round(size, 1), width, in_margin)


def _with_marks_apart(text: pypdfium2.PdfTextPage, line: re.Match[str]) -> str:
    """A digit in smaller type, or raised, is no part of the figure beside it: $5 with the footnote 1 is not $51."""

    def placing(at: int) -> tuple[float, float]:
        """A character's size, and how far its foot lies across the direction of writing."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(text, at, matrix)
        x, y = c_double(), c_double()
        raw.FPDFText_GetCharOrigin(text, at, x, y)
        along = complex(matrix.a, matrix.b) or 1
        size = raw.FPDFText_GetFontSize(text, at) * abs(complex(matrix.c, matrix.d))
        return size, (complex(x.value, y.value) * abs(along) / along).imag

    def parted(digit: re.Match[str]) -> str:
        (size, foot), (its_size, its_foot) = (placing(line.start() + at) for at in (digit.start() - 1, digit.start()))
        is_apart = max(abs(size - its_size), abs(foot - its_foot)) > 0.15 * max(size, its_size)
        return " " * is_apart + digit[0]

    return _LATER_DIGIT.sub(parted, line[0])


def _without_running_heads(lines: list[_Line]) -> list[_Line]:
    """Those stand in the margin of most pages, and differ only in the page's number."""

    def shape(line: _Line) -> str:
        return re.sub(rf"(?<![\d.,:])(?:{line.page}|{lines[-1].page})(?![\d.,:])", "#", line.text)

    shapes = Counter(shape(line) for line in lines if line.in_margin)
    least = max(2, lines[-1].page / 2)
    heads = {text for text, count in shapes.items() if count >= least or text.endswith(("#/#", "# of #"))}
    # A browser prints the day above the page, and the page's number below it.
    heads |= {text for text in shapes if heads and _PRINTED_ON.match(text)}
    return [line for line in lines if not (line.in_margin and shape(line) in heads)] or lines


def _blocks(lines: list[_Line]) -> Iterator[str]:
    weights: Counter[float] = Counter()
    for line in lines:  # in a short FAQ the questions may outweigh their answers
        weights[line.size] += 0 if line.in_margin or line.text.endswith(QUESTION_MARKS) else len(line.text)
    body = max(weights, key=weights.__getitem__)
    larger = sorted((size for size in weights if size > body * _LARGER), reverse=True)
    paragraphs = _paragraphs(lines, body)
    asking = [it[0].text[:1].isalnum() and it[-1].text.endswith(QUESTION_MARKS) and len(it) < 3 for it in paragraphs]
    is_faq = sum(asking) * _LINES_TO_A_QUESTION >= len(lines)
    page = 1
    for paragraph, asks in zip(paragraphs, asking, strict=True):
        first, text = paragraph[0], inert(" ".join(line.text for line in paragraph))
        if first.page > page:
            yield PAGE_BREAK * (first.page - page) + "\n\n"
            page = first.page
        if first.size in larger and len(paragraph) <= 3:
            yield f"{'#' * min(larger.index(first.size) + 1, 6)} {text}\n\n"
        else:
            yield f"**{text}**\n\n" if asks and is_faq else f"{text}\n\n"


def _paragraphs(lines: list[_Line], body: float) -> list[list[_Line]]:
    """A line runs on into the next if it is full and ends no sentence."""
    widths = sorted(line.width for line in lines if line.width < float("inf")) or [0]
    full = 0.75 * widths[len(widths) * 9 // 10]
    paragraphs: list[list[_Line]] = []
    for line in lines:
        above = paragraphs[-1][-1] if paragraphs else None
        is_alike = above and above.page == line.page and (above.size == line.size or max(above.size, line.size) <= body)
        is_cut = above and above.width >= full and not (above.text[-1].isupper() or above.text[-1] in _ROW_ENDINGS)
        runs_on = above and (is_cut or line.text[0].islower()) and not above.text.endswith(_ENDINGS)
        if is_alike and runs_on and not _LIST_ITEM.match(line.text):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _with_whole_words(text: str) -> str:
    """A hyphen at a line's end is the typesetter's, unless the text has the word with it, or a figure is beside it."""
    if "\x02" not in text and "\ufffe" not in text:
        return text
    known = set(re.findall(r"\w+-\w+", text.lower())) | set(words(_BROKEN_WORD.sub(" ", text)))

    def joined(word: re.Match[str]) -> str:
        left, right = word[1].lower(), word[2].lower()
        is_compound = f"{left}-{right}" in known or (left in known and right in known and left + right not in known)
        return f"{word[1]}{'-' * (is_compound or not (left + right).isalpha())}{word[2]}"

    return _BROKEN_WORD.sub(joined, text)
