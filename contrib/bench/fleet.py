#!/usr/bin/env python3
"""fleet.py GREENKEEP CORPUS [ROUNDS]: time greenkeep and the plain recipe side by side on real projects."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Greenkeep, advisory_service, commit

WITH_TOOLS = ["uv", "run", "--with", "pytest", "--with", "coverage"]
SUITE = [*WITH_TOOLS, "coverage", "run", "--source=.", "-m", "pytest"]
LINT = ["uv", "tool", "run", "ruff@0.17.8", "check", "--no-fix", "--exit-zero", "--output-format=json"]
SURVEY = [
    ["uv", "sync"],
    SUITE,
    [*WITH_TOOLS, "coverage", "json", "--fail-under=0", "--ignore-errors"],
    LINT,
    ["uv", "export", "--frozen", "--no-emit-project", "--output-file=audit.txt"],
    ["uv", "tool", "run", "pip-audit@2.10.1", "--requirement=audit.txt", "--disable-pip", "--no-deps"],
    ["uv", "tree", "--frozen", "--outdated"],
]
PLANTED = "import codecs\n"
NOT_SOURCE = re.compile(r"test|^(docs?|examples|bench\w*)/|^setup.py")


@dataclass
class Recipe:
    survey: float
    with_fix: float


def recipe(repo: Path, env: dict[str, str]) -> Recipe | None:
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
        return Recipe(survey, time.monotonic() - started) if measured and run([LINT, SUITE]) else None


def main_module(repo: Path) -> Path:
    """The largest of the project's own. An import in an `__init__.py` may be an export, so those go last."""
    paths = [path for path in repo.rglob("*.py") if not NOT_SOURCE.search(str(path.relative_to(repo)))]
    return max(paths, key=lambda path: (path.name != "__init__.py", path.stat().st_size))


def plant_unused_import(repo: Path) -> None:
    module = main_module(repo)
    lines = module.read_text().splitlines(keepends=True)
    imports = (at for at, line in enumerate(lines) if line.startswith(("import ", "from ")))
    lines.insert(next(at for at in imports if "__future__" not in lines[at]), PLANTED)
    module.write_text("".join(lines))
    commit(repo)


def time_one_fix(greenkeep: Greenkeep, original: Path, scratch: Path) -> tuple[float, int] | None:
    """Seconds and whole suite runs, or None if the repository's rules let no planted fix merge."""
    repo = scratch / original.name
    shutil.copytree(original, repo, symlinks=True)
    plant_unused_import(repo)
    greenkeep.run("findings", str(repo))
    run = greenkeep.run(str(repo))
    merged = any(outcome["result"] == "merged" for outcome in run.repos[0]["outcomes"])
    return (run.seconds, run.suites) if merged else None


def one_round(binary: str, repos: list[Path], env: dict[str, str]) -> dict[str, float]:
    recipes = {repo: timed for repo in repos if (timed := recipe(repo, env))}
    fleet = [str(repo) for repo in recipes]
    with tempfile.TemporaryDirectory() as scratch:
        greenkeep = Greenkeep(binary, Path(scratch), env)
        first = greenkeep.run("findings", *fleet)
        unchanged = greenkeep.run("findings", *fleet)
        fixes = {repo: fix for repo in recipes if (fix := time_one_fix(greenkeep, repo, Path(scratch)))}
    survey = sum(timed.survey for timed in recipes.values())
    fix_ratios = [seconds / recipes[repo].with_fix for repo, (seconds, _) in fixes.items()]
    return {
        "recipe, whole fleet (s)": survey,
        "first run (s)": first.seconds,
        "first run / recipe": first.seconds / survey,
        "unchanged fleet (s)": unchanged.seconds,
        "recipe / unchanged fleet": survey / unchanged.seconds,
        "unchanged fleet, installs": unchanged.installs,
        "unchanged fleet, suite runs": unchanged.suites,
        "projects with a merged fix": len(fixes),
        "one fix / recipe, median": statistics.median(fix_ratios),
        "one fix / recipe, worst": max(fix_ratios),
        "one fix, most suite runs": max(suites for _, suites in fixes.values()),
    }


def main(binary: str, corpus: str, rounds: str = "3") -> None:
    with advisory_service() as variables:
        env = {**os.environ, **variables}
        # greenkeep's children never see it, so it would slow the recipe alone.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        # This also warms uv's cache.
        repos = [repo for repo in sorted(Path(corpus).resolve().iterdir()) if recipe(repo, env)]
        print("the recipe works on:", ", ".join(repo.name for repo in repos), flush=True)
        results = [one_round(binary, repos, env) for _ in range(int(rounds))]
    for name in results[0]:
        values = [result[name] for result in results]
        print(f"{name:32}{statistics.median(values):8.2f}   ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
