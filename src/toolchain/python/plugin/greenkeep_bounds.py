"""Fails a new test that is harmless only in the sandbox: once merged, it runs among its owner's files.

It catches a careless test, and is no barrier. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Generator
from typing import Any

import pytest

ROOT = os.path.join(os.environ["GREENKEEP_ROOT"], "")
HOME = os.path.join(os.environ["HOME"], "")

NETWORK = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}
READS = {"open", "os.listdir", "os.scandir"}
# How many of an event's first arguments are paths.
WRITES = {"os.remove": 1, "os.rmdir": 1, "os.rename": 2, "shutil.rmtree": 1, "sqlite3.connect": 1}

trespasses: list[str] = []


def note(what: str) -> None:
    """What an import or the repository's own fixtures do, they do without the new test too."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    if not any(file.startswith("<frozen importlib") or file.endswith("conftest.py") for file in files):
        trespasses.append(what)


def touch(path: Any, writes: bool) -> None:
    with contextlib.suppress(TypeError, ValueError, OSError):
        whole = os.path.join(os.path.abspath(os.fsdecode(path)), "")
        if whole.startswith(HOME):
            note(f"it uses ~/{whole[len(HOME) : -1]}, which would be the owner's own")
        elif writes and whole.startswith(ROOT) and ":memory:" not in whole:
            note(f"it changes {whole[len(ROOT) : -1] or 'files'} in the repository's folder")


def audit(event: str, args: tuple[Any, ...]) -> None:
    if event in NETWORK:
        note("it uses the network")
    elif event in READS:
        touch(args[0], writes=event == "open" and bool(args[2] & (os.O_WRONLY | os.O_RDWR)))
    # A name that comes with a folder's descriptor is not from the current folder.
    elif event in WRITES and all(folder in (None, -1) for folder in args[WRITES[event] :]):
        for path in args[: WRITES[event]]:
            touch(path, writes=True)


def stat(path: Any, *args: Any, **options: Any) -> os.stat_result:
    """It has no event, and a file that is absent here may be read or deleted where it exists."""
    touch(path, writes=False)
    return real_stat(path, *args, **options)


real_stat, os.stat = os.stat, stat
for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
    if real_stat in able:
        able.add(stat)
sys.addaudithook(audit)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logstart() -> None:
    trespasses.clear()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    first = trespasses[:1]
    report = (yield).get_result()
    if first and report.passed:
        report.outcome, report.longrepr = "failed", first[0]
