"""Turns an answer or a document into the text that a customer sees: no reasoning, Markdown, HTML or TeX.

Lines, list marks, table rows and fenced code stay as they are, since they show where statements end. Citations stay
too, and every link is written as `[label](address)`, for `without_links` and the grounding rules to set apart.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from ragguard.core.words import ENGLISH, RAISED_DIGITS, lazy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


_SYMBOLS = {"times": "×", "cdot": "·", "div": "÷", "pm": "±", "approx": "≈", "le": "≤", "leq": "≤", "ge": "≥"}
_SYMBOLS |= {"geq": "≥", "circ": "°", "euro": "€", "pounds": "£", "quad": " ", "left": "", "right": ""}
_WRAPPERS = "text textbf textit textrm mathrm mathbf boxed".split()

_FORMULA = lazy(
    r"`(?P<code>[^`\n]{1,2000})`|\\\((?P<round>[^\n]{1,300}?)\\\)|\\\[(?P<square>(?s:.){1,600}?)\\\]"
    r"|\$(?<![\d\\$]\$)\$(?P<block>(?s:.){1,600}?)\$\$"
    r"|\$(?<![\w\\$]\$)(?P<inline>(?! )(?:\\.|[^$\\\n]){1,300})(?<! )\$(?![\d$])"
)
_COMMAND = lazy(rf"\\(?:(?:{'|'.join([*_SYMBOLS, *_WRAPPERS])}|d?frac)(?![a-zA-Z])|%)|\{{,\}}")
_FIGURE = lazy(r" ?-?\d+(?:,\d{3})*(?:\.\d+)? ?")
_NEXT_WORD = lazy(r" ([a-z]+)")
_FRACTION = lazy(r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}")
_PART = lazy(r"(?:\^\{?(?=\\circ))?\\([a-zA-Z]+|[,;:! ])|[{}]")

_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad|seed:think)"
_REASONING_START = lazy(
    rf"<(?i:{_THOUGHT})(?: [^<>]{{0,200}})?>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
)
_REASONING_END = lazy(rf"</(?i:{_THOUGHT})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>")
# Each sign with what must stand round it to be markup. Most texts have none of the signs, and meet no pattern.
_MARKUP = {
    "*": lazy(r"\*[^\s*][^*]{0,2000}\*|\*\*"),
    "_": lazy(r"_(?<![^\W_]_)[^\s_][^_]{0,2000}_(?![^\W_])"),
    "`": lazy("`"),
    "~": lazy("~~"),
    "<": lazy("<[A-Za-z/!]"),
    "\\": lazy(r"\\(?:[^\w ]|_|[a-z]{2})"),
    "$": lazy(r"\$[\d,.{}-]{1,20}\$"),
    "&": lazy(r"&#?\w{1,30};"),
    "]": lazy(r"\]\((?![^\s()<>\\]{1,2000}\))|!\[|\[\]\("),  # a plain link is already as it should be
}
_BLOCKS = lazy(r"(?ms)(^ {0,8}```.*?(?:^ {0,8}```|\Z)|\n[ \t\r]*\n)")
_PARAGRAPHS = lazy(r"(\n[ \t\r]*\n)")  # the same where there is no fence, and far quicker
_PLAIN_SPAN = lazy(r"\*\*(?=[^\s*])([^*\n]{1,300})\*\*|`(?<!``)([^`\[\n]{1,300})`(?!`)")  # bold and code
_TAG = lazy(r"<(/?)([A-Za-z][A-Za-z0-9]*)(?=[\s/>])")
_ADDRESS = lazy(r"""\bhref\s*=\s*["']?([^\s"'>]+)""")
_LINK = lazy(r"\[([^\[\]]{1,200})\]\(([^()\s]{1,2000})\)")
_TARGET = lazy(
    r"""(?im)\]\(\s{0,9}(?:<([^<>\n]{1,9999})>|((?:[^\s()]|\([^\s()]{0,200}\)){1,9999}))"""
    r"""|^ {0,3}\[[^\[\]\n]{1,200}\]:\s{0,9}<?([^\s<>]{1,9999})|\burl\(["']?([^\s"'()]{1,9999})"""
    r"""|\b(?:href|src|srcset|poster|data|action)\s{0,9}=\s{0,9}(?:"([^"]{1,9999})"|'([^']{1,9999})'|([^\s"'<>]{1,9999}))"""
)
_ESCAPE = lazy(r"\\(?=[^\w\s]|_)")
_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"  # the bytes that go on a character, as those code pages show them
_MISREAD = lazy(f"\ufffd|(?:[Â-ß]{_TRAIL}|[à-ï]{_TRAIL}{{2}}|[ð-ô]{_TRAIL}{{3}})+")
_COMMENT = lazy(r"(?s)<!--.{0,9999}?-->")
_RAISED = lazy(r"(?i)<sup>(\d[\d, ]{0,20})</sup>")
_RAISE = str.maketrans("0123456789", RAISED_DIGITS)
_UNSEEN = frozenset("s del strike script style".split())
# What each tag leaves behind. Any other is text, as in "<your name>".
_TAGS = {
    **dict.fromkeys("a b i u em strong span font mark small big code kbd abbr ins cite q sub img wbr".split(), ""),
    **dict.fromkeys("p br hr div li ul ol dl dt dd h1 h2 h3 h4 h5 h6 pre blockquote details summary".split(), "\n"),
    **dict.fromkeys("table thead tbody tr caption section article html body".split(), "\n"),
    "sup": " ",
}
_LONGEST_PARSED = 20_000  # characters at once, which bounds the parser's time on unbalanced marks


def read_answer(answer: str) -> str:
    """What the customer sees of `answer`: no reasoning, no markup, nothing struck out."""
    return rendered(without_reasoning(answer)).strip()


def without_reasoning(answer: str) -> str:
    """Some servers drop the opening tag, and an answer that was cut short lacks the closing one."""
    if "<" not in answer and "THINK]" not in answer and "◁" not in answer:
        return answer
    *closed, rest = _REASONING_END().split(answer)
    kept = [part[: start.start()] for part in closed if (start := _REASONING_START().search(part))]
    unclosed = _REASONING_START().search(rest)
    is_quoted = unclosed and rest.endswith("`", 0, unclosed.start())
    return "".join(kept) + (rest[: unclosed.start()] if unclosed and not is_quoted else rest)


def addresses_in(answer: str) -> list[str]:
    """Every address that the markup of `answer` leads to or loads, a picture's too, as a browser would decode it."""
    import html
    from urllib.parse import unquote

    found = (match[match.lastindex or 0] for match in _TARGET().finditer(without_reasoning(answer)))
    return list(dict.fromkeys(unquote(html.unescape(_ESCAPE().sub("", address.strip()))) for address in found))


def broken_characters(text: str) -> Iterator[re.Match[str]]:
    """Each replacement character, and each run of UTF-8 that was read as Latin-1 or Windows-1252, such as "Ã©"."""
    return (run for run in _MISREAD().finditer(text) if run[0] == "\ufffd" or _is_misread(run[0]))


def _is_misread(run: str) -> bool:
    try:
        meant = b"".join(char.encode("latin-1" if char < "\u0100" else "cp1252") for char in run).decode()
    except UnicodeError:
        return False
    # One letter before a mark is also real text, as in "CAFÉ™" and "groß…", unless it stands for a Latin one.
    return len(meant) > 1 or run[0] in "ÂÃÄÅâïð"


def rendered(text: str) -> str:
    """`text` with its Markdown, HTML, TeX and escapes rendered. Documents are read with this."""
    return _rendered(text) if _has_markup(text) else text


def without_links(text: str) -> str:
    """A text that was read, with each link cut down to its label."""
    return _LINK().sub(r"\1", text) if "](" in text else text


def _has_markup(text: str) -> bool:
    for sign, pattern in _MARKUP.items():  # noqa: SIM110 (a generator takes twice as long, for every text)
        if sign in text and pattern().search(text):
            return True
    return False


@lru_cache(maxsize=1024)  # the same documents come back for many questions
def _rendered(text: str) -> str:
    page = _Page()
    for block in (_BLOCKS if "```" in text else _PARAGRAPHS)().split(_COMMENT().sub("", text)):
        if block.lstrip().startswith("```") and "\n" in block:
            page.parts.append(block)
            continue
        block = _FORMULA().sub(_shown, block) if "\\" in block or block.count("$") > 1 else block
        block = _RAISED().sub(lambda tag: tag[1].translate(_RAISE), block) if "</" in block else block
        for piece in _pieces(block):
            has_spans = "**" in piece or "`" in piece
            plain = _PLAIN_SPAN().sub(lambda span: span[1] or span[2], piece) if has_spans else piece
            if not _has_markup(plain):
                page.parts.append(plain)
                continue
            for at in range(0, len(piece), _LONGEST_PARSED):
                page.add(_parser().parseInline(piece[at : at + _LONGEST_PARSED])[0].children or [])
    return "".join(page.parts)


def _shown(found: re.Match[str]) -> str:
    """The same marks are also prices and Markdown's escapes, so a formula needs a command or to be one figure."""
    kind, inside = found.lastgroup, found[found.lastgroup or 0]
    counts = kind == "round" and (word := _NEXT_WORD().match(found.string, found.end())) and word[1] not in ENGLISH
    is_figure = (counts or kind in ("inline", "block")) and _FIGURE().fullmatch(inside)
    if kind == "code" or not (is_figure or _COMMAND().search(inside)):
        return found[0]
    return " ".join(_PART().sub(_part, _FRACTION().sub(r"\1/\2", inside)).split())


def _part(part: re.Match[str]) -> str:
    command = part[1]
    if command is None or command in _WRAPPERS or command == "!":
        return ""
    return _SYMBOLS.get(command, part[0]) if command.isalpha() else " "


def _pieces(block: str) -> list[str]:
    """The lines of a block, so that the parser is spared the plain ones, unless a mark may span two of them."""
    lines = block.splitlines(keepends=True)
    spans_lines = any(it.count("~~") % 2 or it.count("**") % 2 or it.rfind("<") > it.rfind(">") for it in lines)
    return [block] if spans_lines else lines


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("strikethrough")
    parser.normalizeLink = parser.normalizeLinkText = str  # type: ignore[method-assign,assignment]
    return parser


class _Page:
    """Collects the text of the parser's tokens."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._unseen: list[int] = []  # where each open strike or script began
        self._styled: dict[str, list[bool]] = {}  # for the open tags of each name, whether their style strikes them
        self._link: tuple[int, str] | None = None  # where the open link began, and its address

    def add(self, tokens: list[Token]) -> None:
        for at, token in enumerate(tokens):
            if token.type == "text":
                self.parts.append(token.content.replace("**", ""))  # bold that Markdown's rules on spacing reject
            elif token.type == "code_inline":  # its brackets are no citation
                self.parts.append(f"`{token.content}`" if "[" in token.content else token.content)
            elif token.type == "html_inline":
                self._add_tag(token.content)
            elif token.tag == "s":
                self._hide(opens=token.nesting > 0)
            elif token.tag == "a" and token.markup != "autolink":
                self._mark_link(str(token.attrs.get("href", "")))
            elif token.tag == "br":
                self.parts.append("\n")
            elif token.tag == "em" and _is_between_digits(tokens, at):
                self.parts.append(token.markup)  # 2*3*4

    def _add_tag(self, source: str) -> None:
        tag = _TAG().match(source)
        name, opens = (tag[2].lower(), not tag[1]) if tag else ("", False)
        styled = self._styled.setdefault(name, [])
        if opens:
            styled.append("line-through" in source.lower())
        is_struck = styled[-1] if opens else bool(styled) and styled.pop()
        if name in _UNSEEN or is_struck:
            self._hide(opens)
        elif name == "a":
            import html

            address = _ADDRESS().search(source)
            self._mark_link(html.unescape(address[1]) if address else "")
        elif name in ("td", "th"):
            self.parts.append("| " if opens else " ")
        else:
            self.parts.append(_TAGS.get(name, source))

    def _hide(self, opens: bool) -> None:
        """Text is hidden only once its closing mark is met, so that a stray "<s>" hides nothing."""
        if opens:
            self._unseen.append(len(self.parts))
        elif self._unseen:
            del self.parts[self._unseen.pop() :]

    def _mark_link(self, address: str) -> None:
        """Opens a link to `address`, or without one closes the open link."""
        if address:
            self._link = len(self.parts), address.replace("(", "%28").replace(")", "%29").replace(" ", "%20")
        elif self._link:
            (start, target), self._link = self._link, None
            label = "".join(self.parts[start:]).replace("[", "").replace("]", "").strip()
            self.parts[start:] = [f"[{label}]({target})" if label else ""]


def _is_between_digits(tokens: list[Token], at: int) -> bool:
    return 0 < at < len(tokens) - 1 and tokens[at - 1].content[-1:].isdigit() and tokens[at + 1].content[:1].isdigit()
