"""Runs greenkeep for the speed benchmarks, in folders of its own and with no model."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


@dataclass
class Run:
    seconds: float
    code: int
    output: str
    log: str
    own_mib: float
    largest_mib: float
    """The peak of the largest process, which may be a child."""

    @property
    def repos(self) -> list[dict[str, Any]]:
        return list(json.loads(self.output)["repos"])

    @property
    def suites(self) -> int:
        return self.log.count("ran the whole suite")

    @property
    def installs(self) -> int:
        return self.log.count("running uv venv")

    @property
    def fates(self) -> list[str]:
        """A line for each mutant that was tried."""
        return re.findall(r"^(?:caught|missed) .*", self.log, re.MULTILINE)

    @property
    def mutant_seconds(self) -> float:
        return sum(map(float, re.findall(r"^the mutants took (\S+) s", self.log, re.MULTILINE)))


def measure(command: list[str], env: dict[str, str], cwd: Path | None = None) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, own = time.monotonic(), 0.0
        child = subprocess.Popen(command, cwd=cwd, env=env, stdout=out, stderr=err)
        while (ended := os.wait4(child.pid, os.WNOHANG))[0] == 0:
            own = max(own, own_peak_mib(child.pid))
            time.sleep(0.005)
        seconds = time.monotonic() - started
        _, status, usage = ended
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        return Run(seconds, child.returncode, out.read(), err.read(), own, usage.ru_maxrss / 1024)


class Greenkeep:
    def __init__(self, binary: str, folder: Path, env: dict[str, str]) -> None:
        own = {
            f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CACHE", "CONFIG", "DATA", "STATE")
        }
        self.binary, self.env = str(Path(binary).resolve()), {**env, **own}
        self.config = folder / "config/greenkeep/config.toml"
        self.config.parent.mkdir(parents=True, exist_ok=True)

    def run(self, *args: str) -> Run:
        run = measure([self.binary, *args, "--no-model", "--json", "--verbose"], self.env)
        if run.code != 0:
            raise failure(run)
        return run

    def gate(self, repo: Path, patch: Path, forks: bool = True) -> Run:
        """Its code is 0 if the patch may merge."""
        settings = f"[[repos]]\npath = {json.dumps(str(repo))}\nfork_mutants = {json.dumps(forks)}\n"
        config = self.config.with_name("gate.toml")
        config.write_text(settings)
        command = [self.binary, "gate", str(repo), "--patch", str(patch), "--config", str(config)]
        run = measure([*command, "--json", "--verbose"], self.env)
        if not run.output:
            raise failure(run)
        return run


def failure(run: Run) -> RuntimeError:
    return RuntimeError("\n".join(line for line in run.log.splitlines() if line.startswith("error")))


def require_same_fates(forked: Run, fresh: Run) -> None:
    if (forked.code, forked.fates) != (fresh.code, fresh.fates):
        differing = sorted(set(forked.fates) ^ set(fresh.fates))
        raise RuntimeError(f"forks and new processes disagree: {differing}")


def environment() -> dict[str, str]:
    """greenkeep's children never see this variable, so it would slow only the peers."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def print_medians(title: str, rounds: list[dict[str, float]]) -> None:
    print(title)
    for name in rounds[0]:
        values = [figures[name] for figures in rounds if name in figures]
        spread = f"   ({min(values):.2f} to {max(values):.2f} of {len(values)})" if len(values) > 1 else ""
        print(f"  {name:44}{statistics.median(values):8.2f}{spread}", flush=True)


def own_peak_mib(pid: int) -> float:
    """Without its children, which `getrusage` would count."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0


def commit(repo: Path) -> None:
    identity = ["-c", "user.name=Sample", "-c", "user.email=sample@example.invalid"]
    for args in (["init", "--quiet"], ["add", "--all"], [*identity, "commit", "--quiet", "-m", "Change"]):
        subprocess.run(["git", *args], cwd=repo, check=True)


def make_repo(repo: Path, files: dict[str, str]) -> Path:
    repo.mkdir()
    for name, text in files.items():
        (repo / name).write_text(text)
    commit(repo)
    return repo


def checkouts(paths: list[Path]) -> list[Path]:
    """Each path is a git checkout, or a folder of them."""
    found = []
    for path in paths:
        inside = [path] if (path / ".git").exists() else sorted(git.parent for git in path.glob("*/.git"))
        if not inside:
            raise SystemExit(f"{path} is no git checkout, and holds none")
        found += [checkout.resolve() for checkout in inside]
    return found


class Advisories(BaseHTTPRequestHandler):
    """It knows only the flaw by which greenkeep tells an npm audit from a mirror's empty answer."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        flaws = {"minimist": [{"id": 1, "vulnerable_versions": "<0.2.1"}]} if "/npm/" in self.path else {}
        answer = json.dumps(flaws).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    # A connection beyond the default of five would be retried only after a second.
    request_queue_size = 64


@contextmanager
def advisory_service() -> Iterator[dict[str, str]]:
    """Yields the variables that point the audits at it."""
    with Server(("127.0.0.1", 0), Advisories) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {
            "PIP_AUDIT_VULNERABILITY_SERVICE": "osv",
            "PIP_AUDIT_OSV_URL": f"{url}/v1/query",
            "GREENKEEP_NPM_AUDIT_REGISTRY": url,
        }
        server.shutdown()
