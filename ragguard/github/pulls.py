"""Finds the pull request that a run belongs to, and tells whether it has moved on since."""

from __future__ import annotations

from urllib.parse import urlencode

from ragguard.github.api import Api, ApiError
from ragguard.github.event import Event, dig


def pulls_of(api: Api, event: Event) -> list[int]:
    """The pull requests to comment on. Only the event and the API have a say in this, never a report."""
    if event.pull_number:
        return [event.pull_number]
    # A run's own list is empty for a fork, and may name pull requests of other repositories.
    listed = [number for number in event.listed_pulls if _head_of(api, number) == event.head_sha]
    if listed or not event.head_label:
        return listed
    query = urlencode({"state": "open", "head": event.head_label, "per_page": 100})
    numbers = (
        dig(pull, "number", int)
        for pull in api.items(f"{api.repository_url}/pulls?{query}")
        if dig(pull, "head.sha", str) == event.head_sha
    )
    return list(filter(None, numbers))


def has_moved_on(api: Api, number: int, head_sha: str | None) -> bool:
    """Whether the pull request has a newer commit than the one scored, and so a newer run."""
    return head_sha is not None and _head_of(api, number) not in (head_sha, None)


def _head_of(api: Api, number: int) -> str | None:
    try:
        sha: str | None = dig(api.call("GET", f"{api.repository_url}/pulls/{number}"), "head.sha", str)
    except ApiError as error:
        if not error.refused:
            raise
        return None  # a token may be allowed to comment and not to read pull requests
    return sha
