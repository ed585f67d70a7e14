"""A scratch project that runs ragguard as a user does, and a server for it to talk to."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from warm_start import can_start_warm, run_warm

REPOSITORY = Path(__file__).resolve().parents[2]

MUSEUM_FAQ = [
    {"id": "hours", "title": "When is the museum open?", "text": "The galleries open at 10:00 and close at 17:30."},
    {"id": "tickets", "title": "How much is a ticket?", "text": "An adult ticket costs $18. Children go free."},
    {"id": "lockers", "title": "Where can I leave a bag?", "text": "Lockers in the basement hold bags for 4 hours."},
]
MUSEUM_CASES = [
    {"id": "price", "question": "What does an adult ticket cost?", "fact": "$18"},
    {"id": "closing", "question": "When do the galleries close?", "expected": "hours"},
    {"id": "dogs", "question": "Are dogs allowed?", "unanswerable": True},
]


def reworded(documents, old, new):
    return [{**document, "text": document["text"].replace(old, new)} for document in documents]


def clean_environment(**extra):
    """The environment without what a surrounding CI run or git hook would leak into a test."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("GIT", "GH_", "PRE_COMMIT", "RUNNER_"))}
    identity = {"NAME": "tests", "EMAIL": "tests@example.invalid"}
    people = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
    return {**kept, **people, "GIT_CONFIG_GLOBAL": os.devnull, "RAGGUARD_DEBUG": "1", **extra}


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Write text, bytes, or a list of rows as JSON Lines. Returns `name`."""
        if isinstance(content, list):
            content = "".join(f"{json.dumps(row)}\n" for row in content)
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def configure(self, name="help", **settings):
        """Write a manifest of one suite. A list of rows goes to corpus.jsonl, cases.jsonl or traces.jsonl."""
        for role in {"corpus", "cases", "traces"} & settings.keys():
            if isinstance(settings[role], list):
                settings[role] = self.write(f"{role}.jsonl", settings[role])
        self.write("ragguard.yaml", yaml.safe_dump({"version": 1, "suites": {name: settings}}, sort_keys=False))
        return self

    def museum(self, **settings):
        """Three passing cases, accepted and committed on main."""
        self.configure(**{"corpus": MUSEUM_FAQ, "cases": MUSEUM_CASES, "target": {"top_k": 1}, **settings})
        self.run("accept", expect=0)
        self.git("init", "--initial-branch=main")
        self.commit()
        return self

    def live(self, replies, cases, **settings):
        """A suite whose app gives `replies`, by question."""
        self.write("replies.json", json.dumps(replies))
        self.write("bot.py", "import json\ndef ask(question):\n    return json.load(open('replies.json'))[question]\n")
        return self.configure(cases=cases, target={"type": "python", "call": "bot:ask"}, **settings)

    def run(self, *arguments, expect=None, env=None, cwd=".", timeout=120):
        arguments = list(map(str, arguments))
        where = {"cwd": self.folder / cwd, "env": clean_environment(**(env or {})), "timeout": timeout}
        if can_start_warm(env or {}):
            finished = run_warm(arguments, **where)
        else:
            command = [sys.executable, "-m", "ragguard", *arguments]
            finished = subprocess.run(command, input="", capture_output=True, encoding="utf-8", **where)
        assert "Traceback (most recent call last)" not in finished.stderr, finished.stderr
        if expect is not None:
            assert finished.returncode == expect, f"{finished.stdout[-3000:]}\n{finished.stderr[-3000:]}"
        return finished

    def start(self, command="check"):
        """Start a command that Ctrl-C can reach, even where the test runner ignores it."""
        return subprocess.Popen(
            [sys.executable, "-m", "ragguard", command],
            cwd=self.folder,
            env=clean_environment(),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def json(self, *arguments, **options):
        finished = self.run(*arguments, "--format", "json", **options)
        assert finished.stdout, finished.stderr
        return json.loads(finished.stdout)

    def results(self, *arguments, **options):
        """Run `check`, and return every case of the JSON report by id."""
        suites = self.json("check", *arguments, **options)["suites"]
        return {case["id"]: case for suite in suites.values() for case in suite["cases"]}

    def git(self, *arguments):
        command = ["git", "-C", self.folder, *arguments]
        return subprocess.check_output(command, env=clean_environment(), text=True, stderr=subprocess.PIPE).strip()

    def commit(self, message="Edit"):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")


@dataclass
class Request:
    method: str
    path: str
    headers: object
    json: object


@contextmanager
def serving(respond):
    """Serve on loopback, and yield the URL. `respond(request)` gives (status, JSON or bytes[, headers])."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, reply, *extra = respond(Request(self.command, self.path, self.headers, sent and json.loads(sent)))
            payload = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            for header in {"Content-Length": len(payload), **(extra[0] if extra else {})}.items():
                self.send_header(*map(str, header))
            self.end_headers()
            self.wfile.write(payload)

        def log_message(self, *_):
            """Stay quiet."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    for method in ("GET", "POST", "PATCH", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.respond)
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
