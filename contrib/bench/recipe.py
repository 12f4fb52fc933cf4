"""The plain recipe: the commands that a person would script in place of greenkeep."""

import json
import math
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

COVERAGE = ["uv", "run", "--no-sync", "coverage"]
# A project's tests get no network, as under greenkeep.
SUITE = ["unshare", "--map-root-user", "--net", *COVERAGE, "run", "--source=.", "-m", "pytest"]
LINT = ["uv", "tool", "run", "ruff@0.17.8", "check", "--no-fix", "--exit-zero", "--output-format=json"]
SURVEY = [
    ["uv", "sync"],
    ["uv", "pip", "install", "pytest", "coverage"],
    SUITE,
    [*COVERAGE, "json", "--fail-under=0", "--ignore-errors"],
    LINT,
    ["uv", "export", "--frozen", "--no-emit-project", "--output-file=audit.txt"],
    ["uv", "tool", "run", "pip-audit@2.10.1", "--requirement=audit.txt", "--disable-pip", "--no-deps"],
    ["uv", "tree", "--frozen", "--outdated"],
]


@dataclass
class Recipe:
    survey: float
    with_fix: float
    """The survey, and then the linter and the suite again. Only if `fixes` was asked for."""


def time_recipe(repo: Path, env: dict[str, str], fixes: bool) -> Recipe | None:
    """None where the recipe does not give a green, measured suite."""
    with tempfile.TemporaryDirectory() as clone:

        def run(commands: list[list[str]]) -> bool:
            results = (subprocess.run(it, cwd=clone, env=env, capture_output=True) for it in commands)
            return all(result.returncode == 0 for result in results)

        started = time.monotonic()
        if not run([["git", "clone", "--quiet", str(repo), "."], *SURVEY]):
            return None
        survey = time.monotonic() - started
        measured = json.loads(Path(clone, "coverage.json").read_text())["totals"]["covered_lines"] > 0
        if not measured or (fixes and not run([LINT, SUITE])):
            return None
        return Recipe(survey, time.monotonic() - started if fixes else math.nan)
