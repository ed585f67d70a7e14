"""HTTP with a deadline, a size limit and bounded retries, for apps, judges and GitHub alike."""

from __future__ import annotations

import http.client
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, partial
from http.cookiejar import DefaultCookiePolicy
from pathlib import Path
from typing import Any

import requests
from msgspec import Struct
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3 import Timeout
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProtocolError
from urllib3.util.ssl_ import create_urllib3_context

from ragguard.core import limits
from ragguard.core.settings import Suite
from ragguard.system import secrets

LONGEST_WAIT_SECONDS = 120
_CLOCK_SLACK_SECONDS = 0.02


class HttpError(Exception):
    """No usable response came. The message never holds the URL, which may hold a secret."""

    def __init__(self, message: str, *, unreachable: bool = False, unsent: bool = False) -> None:
        super().__init__(message)
        self.unreachable = unreachable
        self.unsent = unsent  # no connection was made, so the server cannot have acted


class Response(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]  # case-insensitive
    body: bytes
    seconds: float = 0  # this attempt alone

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def status_in_words(self) -> str:
        hint = " (a redirect is not followed; give the final URL)" if 300 <= self.status < 400 else ""
        return f"HTTP status {self.status}{hint}"


def open_session(url: str, connections: int = 1) -> requests.Session:
    """A session for requests to the host of `url`, from that many threads. It ignores ~/.netrc."""
    session = requests.Session()
    # Left to itself, requests searches the environment anew for each request, which takes longer than sending it.
    found = session.merge_environment_settings(url, {}, None, None, None)
    session.proxies, session.verify, session.trust_env = dict(found["proxies"]), found["verify"], False
    session.mount("http://", _Adapter(connections, None))
    # Where REQUESTS_CA_BUNDLE is set, it alone says whom to trust.
    session.mount("https://", _Adapter(connections, _added_trust() if session.verify is True else None))
    return session


class Endpoint:
    """A server that the manifest names: its URL and headers with their secrets filled in, and a session for it."""

    def __init__(self, suite: Suite, section: str, url: str, headers: Mapping[str, str], connections: int) -> None:
        self._suite, self._section = suite, section
        self.url = secrets.expand_url(url, suite.file, suite.line_of(f"{section}.url"))
        self.headers = {name: self._expanded(value, f"headers.{name}") for name, value in headers.items()}
        self.session = open_session(self.url, connections)
        self.close = self.session.close
        # A session cookie would make each answer depend on the questions before it.
        self.session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    def authorize(self, api_key: str | None, header: str = "Authorization") -> None:
        """Send the key with each request, unless the manifest sets that header itself."""
        if not api_key:
            return
        key = self._expanded(api_key, "api_key")
        if key == api_key:
            secrets.remember(key, "${api_key}")
        header = "api-key" if "/openai/deployments/" in self.url else header  # Azure's older API
        if header.lower() not in map(str.lower, self.headers):
            self.headers[header] = f"Bearer {key}" if header == "Authorization" else key

    def _expanded(self, text: str, key: str) -> str:
        return secrets.expand(text, self._suite.file, self._suite.line_of(f"{self._section}.{key}"))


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


def retried(
    attempt: Callable[[], Response],
    retries: int,
    should_retry: Callable[[Response], bool],
    wait_for: Callable[[Response], float | None] = asked_wait,
    sleep: Callable[[float], object] = time.sleep,
    *,
    repeatable: bool = True,
) -> Response:
    """The last response, whatever its status, or HttpError if there was none.

    A request that is not `repeatable` is not sent again after a connection that dropped.
    """
    for number in range(retries):
        wait = 0.25 * 2**number
        try:
            response = attempt()
        except HttpError as error:
            if not (error.unreachable if repeatable else error.unsent):
                raise
        else:
            asked = wait_for(response)
            # Coming back sooner than asked would break the server's rule, so a long wait ends the attempts.
            if not should_retry(response) or (asked or 0) > LONGEST_WAIT_SECONDS:
                return response
            wait = wait if asked is None else asked
        sleep(min(wait, LONGEST_WAIT_SECONDS))
    return attempt()


def exchange(
    session: requests.Session,
    method: str,
    url: str,
    body: Any,
    headers: Mapping[str, str] | None,
    timeout: float,
    read: Callable[[Iterator[bytes]], None] | None = None,
) -> Response:
    """One attempt. `read` takes the body of a successful response as it arrives, and the response then has none."""
    in_all: Any = Timeout(total=timeout)
    start, begun = time.monotonic(), False
    try:
        # A redirect is not followed: it would carry custom headers, and their secrets, to another host.
        with session.request(
            method, url, json=body, headers=headers, timeout=in_all, stream=True, allow_redirects=False
        ) as response:
            chunks = _arriving(response)
            if read and (begun := 200 <= response.status_code < 300):
                read(chunks)
            content = b"" if begun else b"".join(chunks)
            return Response(response.status_code, response.headers, content, time.monotonic() - start)
    except (OSError, ValueError, HTTPError) as error:  # every exception of requests is an OSError
        if time.monotonic() - start < timeout - _CLOCK_SLACK_SECONDS:
            raise _explained(error) from None
        raise HttpError(f"{'the stream did not end' if begun else 'no reply'} within {timeout:g} s") from None


def _arriving(response: requests.Response) -> Iterator[bytes]:
    size = 0
    while chunk := response.raw.read1(16 * limits.KIB, decode_content=True):  # `read` would wait for a full block
        size += len(chunk)
        if size > limits.REPLY_BYTES:
            raise HttpError(f"the reply is past the limit of {limits.size_name(limits.REPLY_BYTES)}")
        yield chunk


def _explained(error: Exception) -> HttpError:
    if isinstance(error, requests.exceptions.SSLError):
        return HttpError(f"the server's TLS certificate was not accepted; {_trust_remedy()}")
    if isinstance(error, requests.ConnectionError | requests.Timeout | ProtocolError):
        cause = getattr(error.args[0], "reason", None) if error.args else None
        unsent = isinstance(cause, ConnectTimeoutError)  # which a refused connection is too
        return HttpError("the connection was refused or dropped", unreachable=True, unsent=unsent)
    if "CA certificate bundle" in str(error):  # requests has no class for this one
        return HttpError(f"the request could not be made; {_trust_remedy()}")
    return HttpError(f"the request could not be made ({type(error).__name__})")


def _trust_remedy() -> str:
    bundle = next((name for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE") if os.environ.get(name)), None)
    variable = bundle or "SSL_CERT_FILE"
    if (path := os.environ.get(variable)) and not Path(path).exists():
        return f"{variable} names a file that does not exist"
    if bundle:
        return f"for a private CA, add its certificate to {bundle}, which is read in place of SSL_CERT_FILE"
    return "for a private CA, name its PEM file in SSL_CERT_FILE or REQUESTS_CA_BUNDLE"


def _added_trust() -> ssl.SSLContext | None:
    """What OpenSSL's variables name, if they do. The public authorities stay, as one run may call GitHub too."""
    file, folders = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR", "")
    if not (file or folders):
        return None
    context = create_urllib3_context()
    context.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)
    for place in filter(any, [(file, None), *((None, folder) for folder in folders.split(os.pathsep))]):
        with suppress(OSError):  # a stale variable must not stop a call that does not need it
            context.load_verify_locations(*place)
    return context


class _Adapter(HTTPAdapter):
    def __init__(self, connections: int, trust: ssl.SSLContext | None) -> None:
        super().__init__(pool_maxsize=connections)
        self._trust = trust

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _with_deadline(type(pool).ConnectionCls)
        if self._trust:
            pool.conn_kw["ssl_context"] = self._trust
        return pool


@cache
def _with_deadline(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _DeadlineResponse})


class _DeadlineResponse(http.client.HTTPResponse):
    """Makes the read timeout of requests cover a whole response. By itself it starts afresh with every byte."""

    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        raw: Any = self.fp.raw  # through which every byte of the headers and the body comes
        if seconds := sock.gettimeout():
            raw.readinto = partial(_receive_by, time.monotonic() + seconds, sock)


def _receive_by(deadline: float, sock: socket.socket, buffer: memoryview) -> int:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    sock.settimeout(left)
    return sock.recv_into(buffer)
