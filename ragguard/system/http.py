"""One HTTP exchange with a deadline, a size limit and bounded retries, for apps, judges and GitHub alike."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from queue import Empty, SimpleQueue
from typing import Any

import requests

from ragguard.core import limits

LONGEST_WAIT_SECONDS = 120
_LONGEST_TIMEOUT_SECONDS = 86_400  # sockets and locks refuse huge values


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
    seconds: float = 0  # this attempt alone


def open_session(url: str, connections: int) -> requests.Session:
    """A session for many requests to one URL, from that many threads."""
    session = requests.Session()
    # Left to itself, requests searches the environment anew for each request, which takes longer than sending it.
    found = session.merge_environment_settings(url, {}, None, None, None)
    session.proxies, session.verify, session.trust_env = dict(found["proxies"]), found["verify"], False
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=connections))
    return session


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
    """requests limits each read, not their sum, so a dripping reply is awaited from another thread."""
    timeout = min(timeout, _LONGEST_TIMEOUT_SECONDS)
    opened: list[requests.Response] = []
    outcomes: SimpleQueue[Response | Exception] = SimpleQueue()
    start = time.monotonic()

    def transfer() -> None:
        # With no `auth`, requests would replace our Authorization header with an entry of ~/.netrc.
        auth = (lambda request: request) if "authorization" in map(str.lower, headers or ()) else None
        try:
            # A redirect is not followed: it would carry custom headers, and their secrets, to another host.
            with session.request(
                method, url, json=body, headers=headers, auth=auth, timeout=timeout, stream=True, allow_redirects=False
            ) as response:
                opened.append(response)
                outcomes.put(
                    Response(response.status_code, response.headers, _read(response), time.monotonic() - start)
                )
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=transfer, daemon=True).start()
    with suppress(Empty):
        outcome = outcomes.get(timeout=timeout)
        if isinstance(outcome, Response):
            return outcome
        if time.monotonic() - start < timeout:
            raise _explained(outcome) from None
    for response in opened:
        with suppress(AttributeError, OSError, RuntimeError, ValueError):  # urllib3 has this from 2.3
            response.raw.shutdown()
    raise HttpError(f"no reply within {timeout:g} s")


def _read(response: requests.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_content(16 * limits.KIB):
        content += chunk
        if len(content) > limits.REPLY_BYTES:
            raise HttpError(f"the reply is past the limit of {limits.size_name(limits.REPLY_BYTES)}")
    return bytes(content)


def _explained(error: Exception) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, requests.exceptions.SSLError):
        return HttpError("the server's TLS certificate was not accepted")
    if isinstance(error, requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError):
        return HttpError("the connection was refused or dropped", unreachable=True)
    return HttpError(f"the request could not be made ({type(error).__name__})")
