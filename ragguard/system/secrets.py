"""Fills `${NAME}` from the environment, and keeps the values out of everything that is shown or saved."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

from ragguard.core import wording
from ragguard.core.errors import bad_input

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_CREDENTIAL_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)\}?$", re.IGNORECASE)
_DISTINCTIVE_LENGTH = 8
_SHORTEST_CREDENTIAL = 4


class Secrets:
    """The values read so far, each with the name that stands in for it."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._distinctive: dict[str, str] = {}

    def expand(self, text: str, file: str, line: int) -> str:
        """`text` with its variables filled in. An unset or empty one is an InputError at `file` and `line`."""

        def fill(match: re.Match[str]) -> str:
            value = os.environ.get(match[1], "").strip()
            if not value:
                message = f"the environment variable {match[1]} is not set"
                raise bad_input(file, line, message, "set it, or skip live suites with --offline", "missing-variable")
            for secret in (value, *_credentials_within(value)):
                self.remember(secret, match[0])
            return value

        return _VARIABLE.sub(fill, text)

    def expand_url(self, text: str, file: str, line: int) -> str:
        """As `expand`, for text that must come out as an HTTP URL."""
        url = self.expand(text, file, line)
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        message = f"{wording.quote(text)} does not give an HTTP URL"
        raise bad_input(file, line, message, "write it in full, as in http://localhost:8000/ask")

    def remember(self, value: str, name: str) -> None:
        """Hide `value` from now on, also as a URL or a JSON string would spell it."""
        escaped = json.dumps(value)[1:-1]
        forms = (value, quote(value, errors="replace"), escaped, escaped.replace("/", "\\/"))
        forms_in_query = (quote(value, safe="", errors="replace"), quote_plus(value, errors="replace"))
        names = dict.fromkeys(filter(None, (*forms, *forms_in_query)), name)
        self._names = _longest_first({**self._names, **names})
        if len(value) >= (_SHORTEST_CREDENTIAL if _CREDENTIAL_NAME.search(name) else _DISTINCTIVE_LENGTH):
            self._distinctive = _longest_first({**self._distinctive, **names})

    def remember_credentials(self, environment: Mapping[str, str]) -> None:
        """Hide the keys and passwords that a child process inherits, and might print."""
        for name, value in environment.items():
            # A plain word, such as the usual test password "postgres", may well stand in an honest answer.
            if _CREDENTIAL_NAME.search(name) and len(value) >= _DISTINCTIVE_LENGTH and not value.isalpha():
                self.remember(value.strip(), f"${{{name}}}")

    def scrub(self, text: str) -> str:
        """`text` with each value replaced by its name. Scrub before cutting a text short, not after."""
        return _replaced(text, self._names)

    def scrub_content(self, text: str) -> str:
        """As `scrub`, for text that will be scored: a short setting such as "en" or "8000" is left alone."""
        return _replaced(text, self._distinctive)


def _credentials_within(value: str) -> list[str]:
    """The parts that a server may echo by themselves: the token of "Bearer TOKEN", a URL's password or query."""
    parts = [value.split()[-1]]
    with suppress(ValueError):
        url = urlsplit(value)
        parts += [url.password or "", *(item for _, item in parse_qsl(url.query))]
    return [part for part in parts if len(part) >= _DISTINCTIVE_LENGTH]


def _longest_first(names: dict[str, str]) -> dict[str, str]:
    return {value: names[value] for value in sorted(names, key=len, reverse=True)}


def _replaced(text: str, names: dict[str, str]) -> str:
    present = [value for value in names if value in text]
    return re.sub("|".join(map(re.escape, present)), lambda match: names[match[0]], text) if present else text
