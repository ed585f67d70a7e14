"""A real Gitea on loopback, with one user and nothing that reaches the network."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

USER = "ragguard"
START_SECONDS = 90
SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Gitea:
    url: str
    token: str

    def call(self, method, path, **body):
        headers = {"Authorization": f"token {self.token}"}
        response = requests.request(method, f"{self.url}/api/v1/{path}", json=body or None, headers=headers, timeout=60)
        assert response.ok, response.text
        return response

    def open_pull(self, project, name, title):
        """Push main and the current branch to a new repository, and open a pull request between them."""
        branch = project.git("branch", "--show-current")
        self.call("POST", "user/repos", name=name, default_branch="main")
        header = f"http.extraHeader=Authorization: token {self.token}"
        project.git("-c", header, "push", f"{self.url}/{USER}/{name}.git", "main", branch)
        # Gitea takes note of a push in the background.
        _wait_until(lambda: not self.call("GET", f"repos/{USER}/{name}").json()["empty"])
        return self.call("POST", f"repos/{USER}/{name}/pulls", base="main", head=branch, title=title).json()

    def environment(self, pull, folder):
        """The variables of a step that runs for `pull`, with its event written into `folder`."""
        (folder / "event.json").write_text(json.dumps({"pull_request": pull}))
        return {
            "GITHUB_API_URL": f"{self.url}/api/v1",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REPOSITORY": pull["base"]["repo"]["full_name"],
            "GITHUB_TOKEN": self.token,
            "RUNNER_TEMP": str(folder),
        }


@contextmanager
def running_gitea():
    # Gitea refuses to run as root, and another user cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        home, port = Path(folder), _free_port()
        (home / "app.ini").write_text(SETTINGS.format(home=home, port=port))
        command = [shutil.which("gitea"), "--config", home / "app.ini"]
        account = _account(home)
        account["env"] = {"PATH": os.environ["PATH"], "HOME": folder, "USER": _user_name(account)}

        def admin(*arguments):
            done = subprocess.run([*command, *arguments], cwd=home, capture_output=True, text=True, **account)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        admin("migrate")
        login = "--username", USER, "--password", secrets.token_hex(), "--must-change-password=false"
        admin("admin", "user", "create", *login, "--email", "gate@example.invalid")
        token = admin("admin", "user", "generate-access-token", "--username", USER, "--scopes", "all", "--raw")
        with subprocess.Popen([*command, "web"], cwd=home, stdout=subprocess.DEVNULL, **account) as server:
            try:
                _wait_until(lambda: _listens(port))
                yield Gitea(f"http://127.0.0.1:{port}", token.split()[-1])
            finally:
                server.kill()


def _account(home):
    """The arguments that make a subprocess run as someone other than root, who is given `home`."""
    if os.getuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    for path in (home, *home.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _user_name(account):
    return "nobody" if account else os.environ.get("USER", "")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _wait_until(condition):
    deadline = time.monotonic() + START_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "Gitea did not get ready"
        time.sleep(0.1)
