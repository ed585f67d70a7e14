"""What the Actions environment says about this run: the pull request, its commits, and where to write."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from ragguard.core.errors import bad_input
from ragguard.core.settings import Suite
from ragguard.system.secrets import VARIABLE

Kind = TypeVar("Kind")

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RUNNERS_OWN = ("GITHUB_", "RUNNER_", "ACTIONS_", "INPUT_", "RAGGUARD_")
_RUN_URL = re.compile(r"https?://[\w.:/-]+/actions/runs/\d+", re.ASCII)


@dataclass(frozen=True)
class Event:
    """Whatever the event does not tell is None."""

    name: str
    pull_number: int | None = None
    base_sha: str | None = None
    base_ref: str | None = None  # a branch name; the base where there is no base_sha
    head_sha: str | None = None
    outsider: str | None = None  # who opened the pull request, if GitHub keeps the repository's secrets from them
    token: str | None = field(default=None, repr=False)
    repository: str | None = None  # OWNER/NAME
    api_url: str | None = None
    graphql_url: str | None = None
    run_url: str | None = None
    summary_file: Path | None = None
    output_file: Path | None = None
    # workflow_run only: the run that it follows
    head_label: str | None = None  # OWNER:BRANCH
    listed_pulls: tuple[int, ...] = ()  # empty for a fork


def read_event(environ: Mapping[str, str]) -> Event:
    """The event that started this run. Raises InputError outside Actions, or when the payload is unusable."""
    found = {key: value.strip() for key, value in environ.items() if value.strip()}
    for variable in ("GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH"):
        if variable not in found:
            message = f"{variable} is not set, so this is not a GitHub Actions run"
            raise bad_input("", 0, message, "use --github and comment in a workflow, and --base REF elsewhere")
    name, payload = found["GITHUB_EVENT_NAME"], _Payload(found["GITHUB_EVENT_PATH"])
    run_id = payload.get("workflow_run.id", int) if name == "workflow_run" else found.get("GITHUB_RUN_ID")
    run_url = f"{found.get('GITHUB_SERVER_URL')}/{found.get('GITHUB_REPOSITORY')}/actions/runs/{run_id}"
    event = Event(
        name=name,
        token=found.get("GITHUB_TOKEN") or found.get("GH_TOKEN"),
        repository=found.get("GITHUB_REPOSITORY"),
        # No default: an Enterprise token must not travel to github.com.
        api_url=found.get("GITHUB_API_URL", "").rstrip("/") or None,
        graphql_url=found.get("GITHUB_GRAPHQL_URL"),
        run_url=run_url if run_id and _RUN_URL.fullmatch(run_url) else None,
        summary_file=Path(found["GITHUB_STEP_SUMMARY"]) if "GITHUB_STEP_SUMMARY" in found else None,
        output_file=Path(found["GITHUB_OUTPUT"]) if "GITHUB_OUTPUT" in found else None,
    )
    if name.startswith("pull_request"):
        number = payload.get("pull_request.number", int) or payload.get("number", int)
        payload.require(number, "pull_request.number")
        is_limited = name == "pull_request"  # the others of its family get the secrets
        return replace(
            event,
            pull_number=number,
            base_sha=payload.commit("pull_request.base.sha"),
            base_ref=payload.branch("pull_request.base.ref"),
            head_sha=payload.commit("pull_request.head.sha"),
            outsider=_outsider(payload, event.repository, found.get("GITHUB_ACTOR")) if is_limited else None,
        )
    if name == "merge_group":
        base, head = payload.commit("merge_group.base_sha"), payload.commit("merge_group.head_sha")
        return replace(event, base_sha=base, base_ref=payload.branch("merge_group.base_ref"), head_sha=head)
    if name == "workflow_run":
        return _workflow_run(event, payload)
    return _push(event, payload) if name == "push" else event


def withheld_secret(suite: Suite, environ: Mapping[str, str]) -> str | None:
    """The name of a variable that the suite may need and that has no value. A secret that is withheld arrives empty."""
    names = VARIABLE().findall(repr((suite.target, suite.sections)))
    if "code" in suite.needs:  # which reads the environment for itself
        names += sorted(name for name in environ if not name.startswith(_RUNNERS_OWN))
    return next((name for name in names if not environ.get(name, "").strip()), None)


def dig(value: Any, dotted_key: str, kind: type[Kind]) -> Kind:
    """The value at `dotted_key` in parsed JSON. Unless it is there and of that kind, an empty one stands in."""
    for key in dotted_key.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is kind else kind()


class _Payload:
    def __init__(self, file: str) -> None:
        self._file = file
        remedy = "point GITHUB_EVENT_PATH at the JSON that the runner wrote"
        try:
            self._content = json.loads(Path(file).read_bytes())
        except OSError as error:
            raise bad_input(file, 0, f"the event cannot be read ({error.strerror})", remedy) from None
        except (ValueError, RecursionError) as error:
            raise bad_input(file, getattr(error, "lineno", 0), "the event is not valid JSON", remedy) from None

    def get(self, key: str, kind: type[Kind]) -> Kind:
        return dig(self._content, key, kind)

    def require(self, value: object, key: str) -> None:
        # Carrying on without the base would let a regenerated baseline hide a regression.
        if not value:
            remedy = "check that GITHUB_EVENT_NAME and GITHUB_EVENT_PATH describe the same event"
            raise bad_input(self._file, 0, f"the event has no valid {key}", remedy)

    def commit(self, key: str) -> str:
        sha = self.get(key, str).lower()
        self.require(_COMMIT.fullmatch(sha), key)
        return sha

    def branch(self, key: str) -> str | None:
        return self.get(key, str).removeprefix("refs/heads/") or None


def _outsider(payload: _Payload, repository: str | None, actor: str | None) -> str | None:
    head, base = (payload.get(f"pull_request.{side}.repo.full_name", str) for side in ("head", "base"))
    if head != (base or (head and repository)):  # a fork that was deleted has no name
        return "a fork"
    return "Dependabot" if actor == "dependabot[bot]" else None


def _push(event: Event, payload: _Payload) -> Event:
    before, after = payload.commit("before"), payload.commit("after")
    # A new branch has no commit before it, and a force push may have lost it; the default branch then stands in.
    default = payload.branch("repository.default_branch")
    base_ref = None if default == payload.branch("ref") else default
    return replace(event, base_sha=before if before.strip("0") else None, base_ref=base_ref, head_sha=after)


def _workflow_run(event: Event, payload: _Payload) -> Event:
    owner = payload.get("workflow_run.head_repository.owner.login", str)
    owner = owner or payload.get("workflow_run.head_repository.full_name", str).partition("/")[0]
    branch = payload.get("workflow_run.head_branch", str)
    numbers = (dig(pull, "number", int) for pull in payload.get("workflow_run.pull_requests", list))
    return replace(
        event,
        head_sha=payload.commit("workflow_run.head_sha"),
        head_label=f"{owner}:{branch}" if owner and branch else None,
        listed_pulls=tuple(filter(None, numbers)),
    )
