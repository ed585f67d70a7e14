"""reStructuredText. Sphinx's own roles and directives keep their text. No file is included and no code is run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from ragguard.core import limits
from ragguard.core.words import QUESTION_MARKS
from ragguard.load.formats.markdown import converted_rows
from ragguard.load.html_text import fenced, inert, spaced
from ragguard.load.input_file import InputFile, Row

_ROLE = re.compile(r"(?::[\w.+:-]+:)?`[~!]?([^`]*?)(?:\s<[^`<>]*>)?`_{0,2}")
_DIRECTIVE = re.compile(r"\.\. +([\w.+:-]+?) ?::(?: +(.*))?(?:\n +:[\w-]+:(?: .*)?)*(?:\n|\Z)")
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode")
_NO_PROSE = "toctree include literalinclude raw index highlight module currentmodule tabularcolumns csv-table".split()
_UNSEEN = (nodes.Invisible, nodes.pending, nodes.raw, nodes.image, nodes.meta, nodes.decoration)
_SETTINGS = {
    "report_level": 5,
    "halt_level": 5,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "syntax_highlight": "none",
    "line_length_limit": limits.RST_LINE,
}


def read(file: InputFile) -> Iterator[Row]:
    source = file.text()
    file.check_text_size(len(source))
    for number, line in enumerate(source.split("\n"), 1):
        if len(line.expandtabs()) > limits.RST_LINE:
            raise file.fatal(number, f"this line is longer than the limit of {limits.RST_LINE:,}", "wrap it", "limit")
    try:
        markdown = "\n\n".join(filter(None, _Converter().blocks(source)))
    except RecursionError as error:
        raise file.fatal(0, "is nested too deeply", "indent it less", "limit") from error
    except Exception as error:  # docutils has no one error for a text that trips it
        raise file.fatal(0, "cannot be parsed as reStructuredText", "check it with docutils", "syntax") from error
    return converted_rows(file, markdown, source=source)


class _Converter:
    def __init__(self) -> None:
        self._substitutions: dict[str, str] = {}

    def blocks(self, source: str, level: int = 0) -> Iterator[str]:
        settings = frontend.get_default_settings(Parser)
        vars(settings).update(_SETTINGS)
        document = utils.new_document("page", settings)
        Parser().parse(source, document)
        self._substitutions |= {name: node.astext()[:1000] for name, node in document.substitution_defs.items()}
        return self._blocks(document, level)

    def _blocks(self, parent: nodes.Node, level: int) -> Iterator[str]:
        for node in parent.children:
            if not isinstance(node, nodes.Element) or isinstance(node, _UNSEEN) or "contents" in node["classes"]:
                continue
            if isinstance(node, nodes.system_message):
                yield from self._unparsed(node, level)
            elif isinstance(node, nodes.literal_block | nodes.doctest_block):
                yield fenced(node.astext())
            elif isinstance(node, nodes.TextElement):
                yield self._paragraph(node, level)
            elif isinstance(node, nodes.row):
                cells = (spaced(" ".join(self._blocks(cell, 0))) for cell in node.children)
                yield f"| {' | '.join(cells)} |"
            elif isinstance(node, nodes.list_item):
                yield "- " + "\n\n".join(self._blocks(node, level))
            elif not (isinstance(node, nodes.field) and node[0].astext() in ("orphan", "tocdepth", "nosearch")):
                yield from self._blocks(node, level + isinstance(node, nodes.section))

    def _paragraph(self, node: nodes.TextElement, level: int) -> str:
        text = inert(spaced(self._text(node)))
        if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
            return f"{'#' * min(level, 6)} {text}"
        is_bold = len(node.children) == 1 and isinstance(node[0], nodes.strong)
        leads = is_bold or isinstance(node, nodes.term | nodes.rubric | nodes.title)
        return f"**{text}**" if leads and text.endswith(QUESTION_MARKS) else text

    def _text(self, node: nodes.Node) -> str:
        if isinstance(node, nodes.problematic):
            return role[1] if (role := _ROLE.fullmatch(node.astext())) else node.astext()
        if isinstance(node, nodes.substitution_reference):
            return self._substitutions.get(node["refname"], node.astext())
        if isinstance(node, (*_UNSEEN, nodes.footnote_reference)):
            return ""
        text = "".join(map(self._text, node.children)) if node.children else node.astext()
        address = node.get("refuri", "") if isinstance(node, nodes.reference) else ""
        return f"{text} ({address})" if address.startswith("http") and address != text else text

    def _unparsed(self, message: nodes.system_message, level: int) -> Iterator[str]:
        """What docutils gave up on, such as a directive of Sphinx's, it quotes in its message."""
        for quoted in message.findall(nodes.literal_block) if message["level"] >= 3 else ():
            source = quoted.astext()
            directive = _DIRECTIVE.match(source)
            if directive is None:
                yield from map(inert, map(str.strip, source.split("\n")))
            elif directive[1] in _CODE:
                yield fenced(dedent(source[directive.end() :]))
            elif directive[1] not in _NO_PROSE:
                yield from self.blocks(f"{directive[2] or ''}\n\n{dedent(source[directive.end() :])}", level)
