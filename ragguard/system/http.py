"""One HTTP exchange with a deadline, a size limit and bounded retries, for apps, judges and GitHub alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import requests

from ragguard.core import limits

LONGEST_WAIT_SECONDS = 120


class HttpError(Exception):
    """No usable response came. The message never holds the URL, which may hold a secret."""

    def __init__(self, message: str, *, unreachable: bool = False) -> None:
        super().__init__(message)
        self.unreachable = unreachable


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]  # case-insensitive
    body: bytes


def is_transient(response: Response) -> bool:
    return response.status in (408, 429) or response.status >= 500


def asked_wait(response: Response) -> float | None:
    """The seconds that the server asks us to wait, if it says."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = response.headers.get(header, "").strip()
        if value.replace(".", "", 1).isdecimal():
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(response.headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def send(
    session: requests.Session,
    method: str,
    url: str,
    *,
    body: Any = None,
    headers: Mapping[str, str] | None = None,
    timeout: float,
    retries: int = 0,
    should_retry: Callable[[Response], bool] = is_transient,
    wait_for: Callable[[Response], float | None] = asked_wait,
    sleep: Callable[[float], object] = time.sleep,
) -> Response:
    """The last response, whatever its status. Raises HttpError when there was none."""
    for attempt in range(retries):
        wait = 0.25 * 2**attempt
        try:
            response = _exchange(session, method, url, body, headers, timeout)
        except HttpError as error:
            if not error.unreachable:
                raise
        else:
            asked = wait_for(response)
            # Coming back sooner than asked would break the server's rule, so a long wait ends the attempts.
            if not should_retry(response) or (asked or 0) > LONGEST_WAIT_SECONDS:
                return response
            wait = wait if asked is None else asked
        sleep(min(wait, LONGEST_WAIT_SECONDS))
    return _exchange(session, method, url, body, headers, timeout)


def _exchange(
    session: requests.Session, method: str, url: str, body: Any, headers: Mapping[str, str] | None, timeout: float
) -> Response:
    deadline = time.monotonic() + timeout
    late = HttpError(f"no reply within {timeout:g} s")
    try:
        # A redirect is not followed: it would carry custom headers, and their secrets, to another host.
        with session.request(
            method, url, json=body, headers=headers, timeout=timeout, stream=True, allow_redirects=False
        ) as response:
            content = bytearray()
            for chunk in response.iter_content(16 * limits.KIB):
                content += chunk
                if len(content) > limits.REPLY_BYTES:
                    raise HttpError(f"the reply is past the limit of {limits.size_name(limits.REPLY_BYTES)}")
                if time.monotonic() > deadline:
                    raise late
            return Response(response.status_code, response.headers, bytes(content))
    except requests.exceptions.SSLError:
        raise HttpError("the server's TLS certificate was not accepted") from None
    except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError):
        if time.monotonic() >= deadline:
            raise late from None
        raise HttpError("the connection was refused or dropped", unreachable=True) from None
    except (requests.RequestException, ValueError) as error:
        raise HttpError(f"the request could not be made ({type(error).__name__})") from None
