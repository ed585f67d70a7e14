"""Keeps one comment on a pull request, through the REST API of GitHub, Enterprise Server or Gitea."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from requests import PreparedRequest
from requests.utils import parse_header_links

from ragguard.core.errors import RunError
from ragguard.core.versions import RELEASE
from ragguard.core.wording import quote
from ragguard.report.github_event import Event, dig
from ragguard.system import http, secrets

BUDGET_SECONDS = 150  # for all calls and waits together
CALL_SECONDS = 20
RETRIES = 3
MOST_PAGES = 100
SECONDARY_LIMIT_SECONDS = 60
FIRST_PAUSE_SECONDS = 0.5
ACTIONS_LOGIN = "github-actions[bot]"

_GONE = (404, 410)
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": f"ragguard/{RELEASE}",
}
_HINTS = {
    401: "; check the token",
    403: "; give the job pull-requests: write; a fork's token is always read-only, see docs/ci.md",
    404: "; check that the token can see this repository",
}


def deliver(body: str, event: Event, *, create: bool = True) -> str | None:
    """Keep `body` as our comment on the event's pull request. Returns why that was not needed, if it was not."""
    try:
        api = _Api(event)
        with api.session:
            numbers = _pulls_of(api, event)
            if not numbers:
                return "no open pull request has this run's commit as its head, so no comment was written"
            login = api.own_login()
            written = [_Thread(api, number, event.head_sha, login).keep(body, create) for number in numbers]
    except RunError as error:
        raise RunError(f"ragguard: the comment was not posted: {error}") from None
    return None if any(written) else "the pull request has a newer commit, so the comment is left to that run"


def _pulls_of(api: _Api, event: Event) -> list[int]:
    """The pull requests to comment on. Only the event and the API have a say in this, never a report."""
    if event.pull_number:
        return [event.pull_number]
    # A run's own list is empty for a fork, and may name pull requests of other repositories.
    listed = [number for number in event.listed_pulls if api.head_of(number) == event.head_sha]
    if listed or not event.head_label:
        return listed
    pulls = api.items("pulls", state="open", head=event.head_label)
    numbers = (dig(pull, "number", int) for pull in pulls if dig(pull, "head.sha", str) == event.head_sha)
    return list(filter(None, numbers))


class _TransientError(RunError):
    """A call failed that could work later."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait or 0  # the seconds that a rate limit asks for


class _Api:
    """A client for the event's repository, within the rate limits and one time budget. No error holds the token."""

    def __init__(self, event: Event) -> None:
        if not event.token:
            raise RunError("GITHUB_TOKEN is not set; pass the workflow's token in the step's env")
        if not event.api_url or not event.repository:
            raise RunError("GITHUB_API_URL or GITHUB_REPOSITORY is not set; keep the variables that the runner sets")
        secrets.remember(event.token, "${GITHUB_TOKEN}")
        self.url = event.api_url
        self.repository_url = f"{self.url}/repos/{event.repository}"
        self.graphql_url = event.graphql_url or re.sub("/v3$", "", self.url) + "/graphql"
        self.session = http.open_session(self.url)
        self.session.auth = self._sign  # a plain header would give way to credentials in the URL
        self._token = event.token
        self._deadline = time.monotonic() + BUDGET_SECONDS

    def _sign(self, request: PreparedRequest) -> PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def send(self, method: str, url: str, body: Any = None) -> http.Response:
        """The server's final yes or no. A call with a `body` is not repeated."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise RunError(f"the API took more than {BUDGET_SECONDS} s in all; run the job again")
        call = partial(http.exchange, self.session, method, url, body, _HEADERS, min(CALL_SECONDS, left))
        try:
            response = http.retried(call, 0 if body else RETRIES, _is_transient, _limit_wait, self.pause)
        except http.HttpError as error:
            raise _TransientError(f"the API did not answer: {error}") from None
        if _is_transient(response):
            raise _TransientError(_answered(response), _limit_wait(response))
        return response

    def pause(self, seconds: float) -> None:
        """Wait, unless that would overrun the budget."""
        if time.monotonic() + seconds >= self._deadline:
            raise RunError(f"the API is busy for {seconds:,.0f} s more, which is too long to wait; run the job again")
        time.sleep(seconds)

    def items(self, path: str, **query: str) -> Iterator[Any]:
        """Every item of a paged list. Only `Link` tells of another page: Gitea ignores page numbers."""
        url = f"{self.repository_url}/{path}?{urlencode({**query, 'per_page': 100})}"
        seen: set[str] = set()
        while url not in seen and len(seen) < MOST_PAGES:
            seen.add(url)
            response = self.send("GET", url)
            if not isinstance(page := _granted(response), list):
                raise RunError("the API did not answer with a list; check GITHUB_API_URL")
            yield from page
            links = {it.get("rel"): it["url"] for it in parse_header_links(response.headers.get("link", ""))}
            if "next" not in links:
                return
            url = urljoin(url, links["next"])
            if urlsplit(url.lower())[:2] != urlsplit(self.url.lower())[:2]:
                raise RunError("the API's next page is on another host, where the token is not sent")
        raise RunError("the API's list of pages does not end")

    def head_of(self, number: int) -> str:
        """Empty if refused: a token may be allowed to comment and not to read pull requests."""
        return dig(_parsed(self.send("GET", f"{self.repository_url}/pulls/{number}")), "head.sha", str)

    def own_login(self) -> str:
        """The name under which the token comments, as far as the server tells."""
        if login := dig(_parsed(self.send("GET", f"{self.url}/user")), "login", str):
            return login
        # Only a person's token may ask /user, so this one is an App's, such as Actions itself.
        try:
            viewer = self.send("POST", self.graphql_url, {"query": "query { viewer { login } }"})
            login = dig(_parsed(viewer), "data.viewer.login", str)
        except _TransientError as error:
            self.pause(error.wait)
        return f"{login.removesuffix('[bot]')}[bot]" if login else ACTIONS_LOGIN


def _parsed(response: http.Response) -> Any:
    try:
        return json.loads(response.body)
    except (ValueError, RecursionError):
        return None


def _granted(response: http.Response) -> Any:
    """The reply's JSON, where a refusal is an error."""
    if not response.ok:
        raise RunError(_answered(response) + _HINTS.get(response.status, ""))
    return _parsed(response)


def _answered(response: http.Response) -> str:
    said = secrets.scrub(dig(_parsed(response), "message", str))
    return f"the API answered {response.status}" + (f" {quote(said)}" if said else "")


def _is_transient(response: http.Response) -> bool:
    return http.is_transient(response) or (response.status == 403 and _limit_wait(response) is not None)


def _limit_wait(response: http.Response) -> float | None:
    """The seconds until a rate limit lifts, by GitHub's three rules in their order."""
    asked = http.asked_wait(response)
    if asked is not None or response.status not in (403, 429):
        return asked
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(1.0, float(reset) - time.time())
    return SECONDARY_LIMIT_SECONDS if b"secondary rate limit" in response.body.lower() else None


@dataclass
class _Thread:
    """The comments on one pull request. Ours have our author, and the marker as their whole first line."""

    api: _Api
    number: int
    head_sha: str | None  # the commit that was scored
    login: str

    def keep(self, body: str, create: bool) -> bool:
        """Make `body`, whose first line is the marker, our one comment. False if a newer run has the say."""
        # No write is simply repeated: a failed POST may have been stored, and a wait may have outdated this run.
        for attempt in range(RETRIES):
            try:
                return self._write(body, create)
            except _TransientError as error:
                self.api.pause(error.wait or FIRST_PAUSE_SECONDS * 2**attempt)
        return self._write(body, create)

    def _write(self, body: str, create: bool) -> bool:
        ours = self._ours(body)
        if self._has_moved_on():
            return False
        if create and not ours:
            url = f"{self.api.repository_url}/issues/{self.number}/comments"
            posted = _granted(self.api.send("POST", url, {"body": body}))
            # The reply names our author for certain. A second look finds what a racing run posted meanwhile.
            self.login = dig(posted, "user.login", str) or self.login
            ours = self._ours(body)
            if len(ours) > 1 and self._has_moved_on():
                self._alter("DELETE", dig(posted, "id", int))
                return False
        # Racing runs all keep the oldest, so that they cannot delete each other's last copy.
        if ours:
            oldest, *duplicates = sorted(ours)
            if ours[oldest] != body:
                self._alter("PATCH", oldest, {"body": body})
            for comment_id in duplicates:
                self._alter("DELETE", comment_id)
        return True

    def _has_moved_on(self) -> bool:
        """Whether the pull request has a newer commit than the one scored, and so a newer run."""
        return self.head_sha is not None and self.api.head_of(self.number) not in (self.head_sha, "")

    def _ours(self, body: str) -> dict[int, str]:
        """The text of each of our comments that has the marker of `body`, by id."""
        found, marker = {}, body.partition("\n")[0]
        for comment in self.api.items(f"issues/{self.number}/comments"):
            comment_id, text = dig(comment, "id", int), dig(comment, "body", str)
            is_ours = dig(comment, "user.login", str).lower() == self.login.lower()
            # Editing a comment in the browser turns its line ends into CRLF.
            if comment_id and is_ours and text.partition("\n")[0].removesuffix("\r") == marker:
                found[comment_id] = text
        return found

    def _alter(self, method: str, comment_id: int, body: Any = None) -> None:
        response = self.api.send(method, f"{self.api.repository_url}/issues/comments/{comment_id}", body)
        if response.status not in _GONE:
            _granted(response)
        elif body:  # it was deleted since it was listed, and the next attempt posts anew
            raise _TransientError(_answered(response))
