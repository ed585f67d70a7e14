"""Fills `${NAME}` from the environment, and finds secrets in a text: by their value, or by their shape."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote, urlsplit

from ragguard.core import wording
from ragguard.core.errors import bad_input
from ragguard.core.words import lazy

SECRET = "[secret]"
VARIABLE = lazy(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_DISTINCTIVE_LENGTH = 8
_SHORTEST = 4
_CREDENTIAL = r"(?i:key|token|secret|passw(?:or)?d|passphrase|pass|pwd?|credentials?|auth|sig(?:nature)?)"
_CREDENTIAL_NAME = lazy(rf"{_CREDENTIAL}S?(?![A-Za-z])")
# What a shell or a runner sets for all to see. A branch's name or a commit's hash may well stand in a report.
# A prefix alone will not do, as an app may have a GITHUB_PAT of its own.
_PUBLIC_NAME = lazy(
    r"(?!.*(?:TOKEN|SECRET|KEY|PASS))(?:(?:CI_COMMIT|CI_MERGE_REQUEST|PRE_COMMIT|LC|PYTEST)_.*"
    r"|(?:GITHUB|GITEA)_(?:ACT|API_URL|BASE_REF|EVENT|GRAPHQL|HEAD_REF|JOB|REF|REPOSITORY|RUN_|SERVER|SHA|TRIG|WORK).*"
    r"|RUNNER_(?:NAME|OS|ARCH|ENVIRONMENT)"
    r"|LANG|LANGUAGE|TERM|COLORTERM|TZ|USER|LOGNAME|PWD|OLDPWD|PATH|PYTHONPATH)"
)
# Letters and digits in one long run, or a password's punctuation. A word, a version or a model's name has neither.
_UNGUESSABLE = lazy(r"(?<![^\W_])(?=[^\W_]*\d)(?=[^\W_]*[^\W\d_])[^\W_]{8}|[^\W_][!#$%^*]|[a-z][A-Z]{2}[a-z]+[A-Z]")
_PARTS_OF_A_VALUE = lazy(r"""[^\s"'=&;,:@/?{}\[\]]{8,}""")
_PRIVATE_KEY = lazy(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?")
_URL_PASSWORD = lazy(r"://[^\s/@:]{0,200}:(?!\$\{|\[)([^\s/]{1,500})@")
_CREDENTIAL_WORDS = (b"key", b"token", b"secret", b"pass", b"pw", b"credential", b"auth", b"sig", b"bearer", b"basic")
_NAMED = lazy(
    rf"""(?:(?i:bearer|basic) |{_CREDENTIAL}["']?(?: ?[=:] ?| is:? | (?=["'`]?[\w+-]{{24}}))["'`]?)(?!\$\{{|\[)"""
    r"""((?:[^\s"'`&;,<>()…“”]|&(?![\w.-]{1,50}[=;])){5,500}[^\s"'`&;,<>()…“”.?])"""  # & ends it only in a query
)
_ISSUED = lazy(r"(?:[spr]k|gh[pousr]|github_pat|xox[a-z]|glpat|hf)[-_]|AKIA|ASIA|AIza|eyJ")  # how well-known keys begin
_BASE64 = lazy(r"(?<![\w./+-])[A-Za-z\d+/]{40,}=*")  # as a cloud's secret key, which its slashes cut into short runs
_LONG_RUN = b"a" * 15
_TOKEN_CHARACTERS = bytes(97 if chr(it).isalnum() or it in b"_+=-" else 32 for it in range(128)) + b" " * 128

# The values that a manifest has read, each with what stands in for it. A secret stays one for the whole process.
_remembered: dict[str, str] = {}


def expand(text: str, file: str, line: int) -> str:
    """`text` with its variables filled in. An unset or empty one is an InputError at `file` and `line`."""

    def fill(match: re.Match[str]) -> str:
        value = os.environ.get(match[1], "").strip()
        if not value:
            message = f"the environment variable {match[1]} is not set"
            raise bad_input(file, line, message, "set it, or skip live suites with --offline", "missing-variable")
        remember(value, match[0])
        return value

    return VARIABLE().sub(fill, text)


def expand_url(text: str, file: str, line: int) -> str:
    """As `expand`, for text that must come out as an HTTP URL."""
    url = expand(text, file, line)
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    message = f"{wording.quote(text)} does not give an HTTP URL"
    raise bad_input(file, line, message, "write it in full, as in http://localhost:8000/ask")


def remember(value: str, name: str) -> None:
    """Show `name` in place of `value` from now on."""
    for secret in (value, *_credentials_within(value)) if len(value) >= _SHORTEST else ():
        _remembered.update(dict.fromkeys(_spellings(secret), name))


def scrub(text: str) -> str:
    """An error or a program's output, with no value of any variable in it. Scrub before cutting short, not after."""
    return without_shaped(without_values(text, _inherited(frozenset(os.environ.items()), every=True) | _remembered))


def secret_values() -> dict[str, str]:
    """What must not stand even in an answer. A plain word or a short setting, such as "postgres" or "8000", may."""
    read = {it: name for it, name in _remembered.items() if len(it) >= _DISTINCTIVE_LENGTH or _is_credential(name)}
    return _inherited(frozenset(os.environ.items()), every=False) | read


def without_values(text: str, names: Mapping[str, str]) -> str:
    present = sorted((value for value in names if value in text), key=len, reverse=True)
    if not present:
        return text
    # A short or plain value counts only as a whole word.
    whole = (it if len(it) >= _DISTINCTIVE_LENGTH and not it.isalpha() else None for it in present)
    pattern = "|".join(
        re.escape(it) if anywhere else rf"(?<![^\W_]){re.escape(it)}(?![^\W_])"
        for it, anywhere in zip(present, whole, strict=True)
    )
    return re.sub(pattern, lambda match: names[match[0]], text)


def without_shaped(text: str) -> str:
    """`text` less whatever looks like a key or a password."""
    for start, end in reversed(shaped_secrets(text)):
        text = text[:start] + SECRET + text[end:]
    return text


def shaped_secrets(text: str, *, bare: bool = True) -> list[tuple[int, int]]:
    """Their spans, in order. Without `bare`, a random run counts only after a key's name or prefix: it may be an id."""
    data = text.encode("ascii", "replace")  # a byte for each character, and far quicker to search than with a pattern
    spans = [*_named(text, data.lower()), *_runs(text, data.translate(_TOKEN_CHARACTERS), bare)]
    spans += [match.span(1) for match in _URL_PASSWORD().finditer(text)] if b"@" in data else []
    spans += [match.span() for match in _PRIVATE_KEY().finditer(text)] if b"-----" in data else []
    if bare and b"/" in data and b"a" * 40 in data.replace(b"/", b"a").translate(_TOKEN_CHARACTERS):
        spans += [match.span() for match in _BASE64().finditer(text) if _is_random(re.sub("[/+]", "", match[0]))]
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        joined.append((joined[-1][0], max(joined.pop()[1], end)) if joined and start < joined[-1][1] else (start, end))
    return joined


def _named(text: str, lowered: bytes) -> Iterator[tuple[int, int]]:
    for word in _CREDENTIAL_WORDS:
        at = -1
        while (at := lowered.find(word, at + 1)) >= 0:
            if (match := _NAMED().match(text, at)) and (
                _UNGUESSABLE().search(match[1]) or (word[:1] == b"p" and _is_password(match[0], match[1]))
            ):
                yield match.span(1)


def _runs(text: str, classes: bytes, bare: bool) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := classes.find(_LONG_RUN, end)) >= 0:
        end = (classes.find(b" ", start) + 1 or len(text) + 1) - 1
        if text[end : end + 1] == "." and text.startswith("eyJ", start):  # the three parts of a web token
            while text[end : end + 1] == "." and classes[end + 1 : end + 2] == b"a":
                end = (classes.find(b" ", end + 1) + 1 or len(text) + 1) - 1
        run = text[start:end]
        start += len(run.rstrip("=").rpartition("=")[0]) + ("=" in run.rstrip("="))
        run = text[start:end]
        is_issued = _ISSUED().match(run) and (_UNGUESSABLE().search(run) or re.search(r"[^\W_]{20}", run))
        if is_issued or (bare and len(run) >= 20 and _is_random(run)):
            yield start, end


def _is_password(phrase: str, found: str) -> bool:
    """It is in "password=swordfish" and "password is hunter2", and is not in "the password is incorrect"."""
    return phrase.removesuffix(found).endswith("=") or (not found[0].isdigit() and any(map(str.isdigit, found)))


def _is_random(run: str) -> bool:
    """Whether it keeps switching between digits, small letters and capitals, as no name or slug does."""
    longest = max(re.findall(r"[^\W_]+", run), key=len, default="")
    pieces = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])", longest)
    return len(longest) >= 16 and len(pieces) * (4 if any(map(str.isdigit, longest)) else 2.5) >= len(longest)


def _is_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME().search(name))


@lru_cache(maxsize=2)
def _inherited(environment: frozenset[tuple[str, str]], *, every: bool) -> dict[str, str]:
    """The values that an app inherits, and might print: `every` one, or those that could be a credential."""
    names: dict[str, str] = {}
    for name, value in sorted((name, value.strip()) for name, value in environment):
        is_path = value.startswith(("/", "~", ".")) and os.path.exists(value.split(os.pathsep)[0])  # noqa: PTH110
        if len(value) < _SHORTEST or is_path or _PUBLIC_NAME().fullmatch(name):
            continue
        is_long, is_named = len(value) >= _DISTINCTIVE_LENGTH, _is_credential(name)
        if every:
            is_secret = is_long or (is_named and value.lower() not in ("true", "false", "none"))
        else:
            is_secret = is_long and not value.isalpha() and (is_named or bool(_UNGUESSABLE().search(value)))
        for secret in (*([value] if is_secret else []), *_credentials_within(value)):
            if every or not secret.isalpha():
                names.update(dict.fromkeys(_spellings(secret), f"${{{name}}}"))
    return names


def _credentials_within(value: str) -> list[str]:
    """The parts that may be echoed by themselves: of a URL, a connection string, JSON, or "Bearer TOKEN"."""
    parts = [it for it in _PARTS_OF_A_VALUE().findall(value) if _UNGUESSABLE().search(it)]
    parts += [match[1] for pattern in (_URL_PASSWORD, _NAMED) for match in pattern().finditer(value)]
    return [form for part in parts if len(part) >= _SHORTEST for form in (part, unquote(part))]


def _spellings(value: str) -> set[str]:
    """As it is, and as a URL or a JSON string would have it."""
    escaped = json.dumps(value)[1:-1]
    in_url = (quote(value, kept, errors="replace") for kept in ("", "/", "!#$%&'()*+,/:;=?@"))
    return {value, escaped, escaped.replace("/", "\\/"), quote_plus(value, errors="replace"), *in_url}
