"""A throwaway Gitea on the loopback address, with one user."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

USER = "keeper"
NOBODY = 65534
SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
"""


@dataclass
class Gitea:
    url: str
    token: str

    def call(self, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(f"{self.url}/api/v1{path}", data, headers)
        ) as reply:
            return json.load(reply)

    def add(self, name: str, checkout: Path) -> str:
        """Makes a repository of the checkout's HEAD, and returns its address."""
        url = str(self.call("/user/repos", {"name": name, "default_branch": "main"})["clone_url"])
        login = ["-c", f"http.extraHeader=Authorization: token {self.token}"]
        push = ["git", *login, "push", url, "HEAD:refs/heads/main"]
        subprocess.run(push, cwd=checkout, check=True, capture_output=True)
        wait_for(lambda: self.pulls(name))
        return url

    def pulls(self, name: str) -> list[str]:
        return [pull["title"] for pull in self.call(f"/repos/{USER}/{name}/pulls?state=all")]


def wait_for(request: Callable[[], object]) -> None:
    """A server refuses while it starts, and a repository for a moment after its first push."""
    for _ in range(600):
        with suppress(OSError):
            request()
            return
        time.sleep(0.1)
    raise RuntimeError("Gitea does not answer")


@contextmanager
def running(program: Path) -> Iterator[Gitea]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "app.ini")
        settings.write_text(SETTINGS.format(port=port))
        # Gitea refuses to run as root.
        user = NOBODY if os.getuid() == 0 else None
        if user:
            os.chown(folder, user, user)
            os.chown(settings, user, user)
        gitea = [str(program.absolute()), "--work-path", folder, "--config", str(settings)]
        env = {"PATH": os.environ["PATH"], "HOME": folder, "USER": "nobody"}
        options: dict[str, Any] = {"cwd": folder, "env": env, "user": user, "group": user, "text": True}

        def run(words: str) -> str:
            return str(subprocess.check_output([*gitea, *words.split()], **options))

        run("migrate")
        account = f"--username {USER} --email {USER}@example.invalid"
        run(f"admin user create {account} --random-password --must-change-password=false")
        token = run(f"admin user generate-access-token --username {USER} --scopes all --raw").split()[-1]
        with subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                forge = Gitea(f"http://127.0.0.1:{port}", token)
                wait_for(lambda: forge.call("/user"))
                yield forge
            finally:
                server.kill()
