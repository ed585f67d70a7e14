"""Fills `${NAME}` from the environment, and keeps the values out of everything that is shown or saved."""

from __future__ import annotations

import json
import os
import re
from urllib.parse import quote, quote_plus

from ragguard.core.errors import bad_input

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


class Secrets:
    """The values read so far, each with the name that stands in for it."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def expand(self, text: str, file: str, line: int) -> str:
        """`text` with its variables filled in. An unset or empty one is an InputError at `file` and `line`."""

        def fill(match: re.Match[str]) -> str:
            value = os.environ.get(match[1], "").strip()
            if not value:
                message = f"the environment variable {match[1]} is not set"
                raise bad_input(file, line, message, "set it, or skip live suites with --offline", "missing-variable")
            self.remember(value, match[0])
            return value

        return _VARIABLE.sub(fill, text)

    def remember(self, value: str, name: str) -> None:
        """Hide `value` from now on, also as a URL or a JSON string would spell it."""
        escaped = json.dumps(value)[1:-1]
        for form in (
            value,
            quote(value),
            quote(value, safe=""),
            quote_plus(value),
            escaped,
            escaped.replace("/", "\\/"),
        ):
            if form:
                self._names[form] = name

    def scrub(self, text: str) -> str:
        """`text` with each value replaced by its name. Scrub before cutting a text short, not after."""
        for value in sorted(self._names, key=len, reverse=True):
            text = text.replace(value, self._names[value])
        return text
