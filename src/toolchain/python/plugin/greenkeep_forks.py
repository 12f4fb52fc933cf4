"""Tries many mutants with one start of pytest: the tests are collected once, and each mutant runs in a fork.

A fork must see what a new process would. Where that is in doubt, the mutant gets no answer here, and
greenkeep starts a new process for it. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import sys
import time
from dataclasses import dataclass
from typing import NoReturn

import greenkeep_leftovers
import greenkeep_pytest
import greenkeep_swap
import pytest


@dataclass
class Mutant:
    path: str
    text: str
    tests: list[str]
    seconds: float


@dataclass
class Run:
    """`statuses` has one entry for each test that ended, in their order."""

    statuses: list[str]
    has_timed_out: bool


BATCH = json.loads((greenkeep_pytest.RUN / "mutants.json").read_text(encoding="utf-8"))
MUTANTS = [Mutant(**mutant) for mutant in BATCH["mutants"]]
# Started before any of the repository's code is loaded.
LOADING = greenkeep_swap.Loading({str(greenkeep_pytest.ROOT / mutant.path) for mutant in MUTANTS})
pytests_own_files: set[tuple[int, int]] = set()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    pytests_own_files.update(greenkeep_leftovers.open_files())


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> NoReturn:
    if LOADING.stop() and greenkeep_leftovers.can_fork(pytests_own_files):
        items = {greenkeep_pytest.stable_id(item): item for item in session.items}
        fates = Forks(items).fates()
        (greenkeep_pytest.RUN / "fates.json").write_text(json.dumps(fates), encoding="utf-8")
    # This process ran no test, so it has nothing to tear down or to report.
    os._exit(0)


class Forks:
    def __init__(self, items: dict[str, pytest.Item]) -> None:
        self.items = items
        self.swaps = greenkeep_swap.Swaps(LOADING)
        folders = [str(greenkeep_pytest.ROOT), os.environ["TMPDIR"], os.environ["HOME"]]
        self.files = greenkeep_leftovers.Files(folders)

    def fates(self) -> list[dict[str, str | None] | None]:
        """For each mutant, the test that caught it if any did. `None` is no answer."""
        fates: list[dict[str, str | None] | None] = [None] * len(MUTANTS)
        # By mutant: the tests that must pass without it, for its catch to count.
        controls: dict[int, list[str]] = {}
        for number, mutant in enumerate(MUTANTS):
            swap = self.swaps.prepare(str(greenkeep_pytest.ROOT / mutant.path), mutant.text)
            if swap is None or any(test not in self.items for test in mutant.tests):
                continue
            with swap.on_disk():
                run = self.run(mutant.tests, mutant.seconds, swap)
            if not self.files.restore():
                return []
            ended = len(run.statuses)
            if run.statuses[-1:] == ["failed"]:
                fates[number], controls[number] = {"caught_by": mutant.tests[ended - 1]}, mutant.tests[:ended]
            elif run.has_timed_out:
                # Asked at once, since a library that hangs in every fork would cost each mutant its limit.
                if ended == len(mutant.tests) or not self.passes(mutant.tests, mutant.seconds):
                    return []
                fates[number], controls[number] = {"caught_by": mutant.tests[ended]}, mutant.tests
            elif ended == len(mutant.tests):
                fates[number] = {"caught_by": None}
                if BATCH["stops_at_survivor"]:
                    break

        # They run last, so that they would also show lasting damage by any mutant.
        passed: list[list[str]] = []
        for number, tests in sorted(controls.items(), key=lambda control: -len(control[1])):
            if not any(longer[: len(tests)] == tests for longer in passed):
                if not self.passes(tests, MUTANTS[number].seconds):
                    return []
                passed.append(tests)
        return fates

    def passes(self, tests: list[str], seconds: float) -> bool:
        run = self.run(tests, seconds, None)
        return self.files.restore() and run.statuses == ["passed"] * len(tests) and not run.has_timed_out

    def run(self, tests: list[str], seconds: float, swap: greenkeep_swap.Swap | None) -> Run:
        reader, writer = os.pipe()
        # Python seeds `random` anew in a fork, which would undo a seed that the tests set on import.
        random = sys.modules.get("random")
        chance = random.getstate() if random and hasattr(random, "getstate") else None
        child = os.fork()
        if child == 0:
            try:
                os.setpgid(0, 0)
                if random and chance:
                    random.setstate(chance)
                # Bytecode of a mutant must not outlive it.
                sys.dont_write_bytecode = True
                os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
                if swap is not None:
                    swap.in_memory()
                run_until_failure([self.items[test] for test in tests], writer)
            finally:
                os._exit(0)
        os.close(writer)
        said, deadline = b"", time.monotonic() + seconds
        has_timed_out = False
        while not said.endswith(b"end\n"):
            has_timed_out = not select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]
            more = b"" if has_timed_out else os.read(reader, 65536)
            if not more:
                break
            said += more
        os.close(reader)
        # Also whatever the tests left running.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return Run([status for status in said.decode().split() if status != "end"], has_timed_out)


def run_until_failure(items: list[pytest.Item], report: int) -> None:
    # Taken now, because a test may replace it.
    write = os.write
    for item, following in zip(items, [*items[1:], None]):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        status = greenkeep_pytest.result_of(item)["status"]
        write(report, f"{status}\n".encode())
        if status == "failed":
            break
    write(report, b"end\n")
