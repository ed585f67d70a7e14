"""A stand-in for GitHub's API on loopback, and the environment that a runner would give a step."""

import json
import re
from contextlib import contextmanager
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from harness import serving

TOKEN = "mock-token-5f1c"
REPOSITORY = "museum/help"
PULL = 12
BASE, HEAD, NEWER = "a" * 40, "b" * 40, "c" * 40
ACTIONS = "github-actions[bot]"
NOT_ACCESSIBLE = 403, {"message": "Resource not accessible by integration"}
NOT_FOUND = 404, {"message": "Not Found"}


class MockGitHub:
    """One repository with one open pull request, seen through the token of `login`."""

    def __init__(self, folder, prefix):
        self.folder = folder
        self.prefix = prefix  # "/api/v3" on Enterprise Server
        self.url = ""
        self.login = ACTIONS
        self.has_graphql = True
        self.read_only = False
        self.head = HEAD
        self.head_label = "visitor:new-prices"
        self.comments = []
        self.requests = []  # "METHOD /path"
        self._ids = count(500)
        self._interceptors = []

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    @property
    def writes(self):
        return [line.split()[0] for line in self.requests if not re.match("GET |POST .*/graphql", line)]

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text(encoding="utf-8")

    @property
    def outputs(self):
        return read_outputs(self.folder / "outputs.txt")

    def add_comment(self, body, login):
        self.comments.append({"id": next(self._ids), "body": body, "user": login and {"login": login}})
        return self.comments[-1]

    def intercept(self, pattern, reply=None, *, times=1, first=None, takes_effect=False):
        """On the next requests that match "METHOD /path": call `first`, then send `reply` instead of the real one."""
        self._interceptors += [(pattern, reply, first, takes_effect)] * times

    def environment(self, event="pull_request", *, base=BASE, head=None, payload=None):
        """The variables of a step, with the event written to its file. A given `head` becomes the pull request's."""
        self.head = head or self.head
        (self.folder / "event.json").write_text(json.dumps(payload or self._payload(event, base)))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url + self.prefix,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_OUTPUT": str(self.folder / "outputs.txt"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": "900",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary.md"),
            "GITHUB_TOKEN": TOKEN,
            "RUNNER_TEMP": str(self.folder),
        }

    def _payload(self, event, base):
        owner, branch = self.head_label.split(":")
        fork = {"owner": {"login": owner}}
        run = {"id": 899, "head_sha": self.head, "head_branch": branch, "head_repository": fork, "pull_requests": []}
        return {
            "push": {"ref": "refs/heads/work", "before": base, "after": self.head},
            "merge_group": {"merge_group": {"base_sha": base, "base_ref": "refs/heads/main", "head_sha": self.head}},
            "workflow_run": {"workflow_run": run},
        }.get(event, {"pull_request": {**self._pull(), "base": {"sha": base, "ref": "main"}}})

    def _pull(self):
        return {"number": PULL, "head": {"sha": self.head}}

    def respond(self, request):
        line = f"{request.method} {urlsplit(request.path).path}"
        self.requests.append(line)
        interceptor = next((each for each in self._interceptors if re.search(each[0], line)), None)
        if not interceptor:
            return self._route(request)
        self._interceptors.remove(interceptor)
        _, reply, first, takes_effect = interceptor
        if first:
            first()
        real = self._route(request) if takes_effect or not reply else None
        return reply or real

    def _route(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        url = urlsplit(request.path)
        if url.path == self.prefix.removesuffix("/v3") + "/graphql" and self.has_graphql:
            return 200, {"data": {"viewer": {"login": self.login}}}
        if url.path == f"{self.prefix}/user":
            return NOT_ACCESSIBLE if self.login.endswith("[bot]") else (200, {"login": self.login})
        path = url.path.removeprefix(f"{self.prefix}/repos/{REPOSITORY}/")
        return self._read(path, url) if request.method == "GET" else self._write(path, request)

    def _read(self, path, url):
        query = dict(parse_qsl(url.query))
        if path == f"pulls/{PULL}":
            return 200, self._pull()
        if path == "pulls":
            return 200, [self._pull()] if query.get("head") == self.head_label else []
        if path != f"issues/{PULL}/comments":
            return NOT_FOUND
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        first, following = (f"<{self.url}{url.path}?per_page={size}&page={number}>" for number in (1, page + 1))
        link = f'{first}; rel="first"' + (f', {following}; rel="next"' if self.comments[page * size :] else "")
        return 200, self.comments[(page - 1) * size : page * size], {"Link": link}

    def _write(self, path, request):
        if self.read_only:
            return NOT_ACCESSIBLE
        if request.json and len(request.json.get("body", "")) > 65_536:
            return 422, {"message": "Validation Failed"}
        if request.method == "POST" and path == f"issues/{PULL}/comments":
            return 201, self.add_comment(request.json["body"], self.login)
        comment = next((each for each in self.comments if path == f"issues/comments/{each['id']}"), None)
        if not comment:
            return NOT_FOUND
        if request.method == "DELETE":
            self.comments.remove(comment)
            return 204, b""
        comment["body"] = request.json["body"]
        return 200, comment


def read_outputs(file):
    """A GITHUB_OUTPUT file as the runner reads it."""
    outputs = {}
    lines = iter(file.read_text(encoding="utf-8").split("\n"))
    for line in filter(None, lines):
        name, form, value = re.split("(=|<<)", line, maxsplit=1)
        outputs[name] = value if form == "=" else "\n".join(iter(lines.__next__, value))
    return outputs


@contextmanager
def mock_github(folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    mock = MockGitHub(folder, prefix)
    with serving(mock.respond) as mock.url:
        yield mock
