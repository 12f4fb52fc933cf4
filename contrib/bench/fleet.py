#!/usr/bin/env python3
"""Time greenkeep and the plain recipe on real projects. Discard the first use, which fills uv's cache."""

import argparse
import itertools
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import edits
from harness import Greenkeep, advisory_service, checkouts, environment, print_medians, require_same_fates
from recipe import Recipe, time_recipe

BATCH = 20
MOST_PATCHES_TRIED = 6
UNCHANGED_RUNS = 5


@dataclass
class Round:
    greenkeep: Greenkeep
    recipes: dict[Path, Recipe]
    scratch: Path
    patches: Path
    first_run_seconds: float
    no_fixes: list[str]

    def to_fix(self) -> list[tuple[Path, Recipe]]:
        return [(repo, recipe) for repo, recipe in self.recipes.items() if repo.name not in self.no_fixes]


def unchanged_fleet(it: Round) -> dict[str, float]:
    runs = [it.greenkeep.run("findings", *map(str, it.recipes)) for _ in range(UNCHANGED_RUNS)]
    seconds = statistics.median(run.seconds for run in runs)
    survey = sum(recipe.survey for recipe in it.recipes.values())
    return {
        "projects": len(it.recipes),
        "recipe (s)": survey,
        "first run (s)": it.first_run_seconds,
        "first run / recipe": it.first_run_seconds / survey,
        "unchanged (s)": seconds,
        "recipe / unchanged": survey / seconds,
        "installs and suite runs": sum(run.installs + run.suites for run in runs),
    }


def fix_with_mutants(it: Round) -> dict[str, float]:
    """The gate looks for no findings, so a run that does is added to its time."""
    ratios, gains, mutants = [], [], 0
    for repo, recipe in it.to_fix():
        if not (patch := patch_with_mutants(it, repo)):
            print(f"  {repo.name}: no rearranged branch merges on its mutants", flush=True)
            continue
        forked, fresh = it.greenkeep.gate(repo, patch), it.greenkeep.gate(repo, patch, forks=False)
        if forked.code != 0:
            raise RuntimeError(f"{patch} no longer merges; delete it")
        require_same_fates(forked, fresh)
        seconds = it.greenkeep.run("findings", str(repo)).seconds + forked.seconds
        ratios.append(seconds / recipe.with_fix)
        gains.append(fresh.mutant_seconds / forked.mutant_seconds)
        mutants += len(forked.fates)
        print(
            f"  {repo.name}: {seconds:.1f} s, recipe {recipe.with_fix:.1f} s; {len(forked.fates)} mutants in "
            f"{forked.mutant_seconds:.1f} s, without forks {fresh.mutant_seconds:.1f} s",
            flush=True,
        )
    return {
        **summary("greenkeep / recipe", ratios),
        **summary("mutants, new processes / forks", gains),
        "mutants with the same fate both ways": mutants,
    }


def patch_with_mutants(it: Round, repo: Path) -> Path | None:
    """The search is slow, so its result is kept. An empty file says that it found nothing."""
    kept, tried = it.patches / f"{repo.name}.diff", it.scratch / "tried.diff"

    def merges_on_mutants(patch: str) -> bool:
        tried.write_text(patch)
        run = it.greenkeep.gate(repo, tried)
        return run.code == 0 and bool(run.fates)

    if not kept.exists():
        patches = itertools.islice(edits.rearranged_branches(repo), MOST_PATCHES_TRIED)
        kept.write_text(next(filter(merges_on_mutants, patches), ""))
    return kept if kept.read_text() else None


def exact_fixes(it: Round) -> dict[str, float]:
    gains = []
    for repo, recipe in it.to_fix():
        seconds, fixed = time_batch(it, repo)
        print(f"  {repo.name}: {fixed} merged in {seconds:.1f} s, recipe {recipe.with_fix:.1f} s", flush=True)
        if fixed >= BATCH:
            gains.append(BATCH * recipe.with_fix / seconds)
    return summary(f"{BATCH} recipes / greenkeep", gains)


def time_batch(it: Round, repo: Path) -> tuple[float, int]:
    """The seconds of a dry run whose baseline is cached, and how many of the planted findings it merges."""
    copy = it.scratch / "planted" / repo.name
    shutil.copytree(repo, copy, symlinks=True)
    edits.plant_needless_f_strings(copy, BATCH)
    it.greenkeep.run("findings", str(copy))
    run = it.greenkeep.run(str(copy))
    merged = [outcome for outcome in run.repos[0]["outcomes"] if outcome["result"] == "merged"]
    fixed = [finding for outcome in merged for finding in outcome["findings"] if finding["rule"] == "F541"]
    return run.seconds, len(fixed)


def summary(name: str, values: list[float]) -> dict[str, float]:
    if not values:
        return {"projects": 0}
    return {
        "projects": len(values),
        f"{name}, median": statistics.median(values),
        f"{name}, lowest": min(values),
        f"{name}, highest": max(values),
    }


ROWS = {"unchanged": unchanged_fleet, "batch": exact_fixes, "mutants": fix_with_mutants}


def begin_round(args: argparse.Namespace, scratch: Path, env: dict[str, str]) -> Round:
    recipes = {}
    for repo in checkouts(args.checkouts):
        if timed := time_recipe(repo, env, fixes=repo.name not in args.no_fixes):
            recipes[repo] = timed
    if not recipes:
        raise SystemExit("the recipe gives a green suite in none of these projects")
    print("the recipe works on:", ", ".join(repo.name for repo in recipes), flush=True)
    greenkeep = Greenkeep(args.greenkeep, scratch, env)
    first = greenkeep.run("findings", *map(str, recipes))
    return Round(greenkeep, recipes, scratch, args.patches or scratch, first.seconds, args.no_fixes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("greenkeep")
    parser.add_argument("checkouts", type=Path, nargs="+", help="git checkouts, or folders of them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--patches", type=Path, help="a folder that keeps the patches that need mutants")
    parser.add_argument("--no-fixes", nargs="+", default=[], help="slow projects, for the first row only")
    args = parser.parse_args()
    results: dict[str, list[dict[str, float]]] = {row: [] for row in args.rows}
    with advisory_service() as variables:
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as scratch:
                this_round = begin_round(args, Path(scratch), {**environment(), **variables})
                for row, rounds in results.items():
                    rounds.append(ROWS[row](this_round))
                    print_medians(row, rounds)


if __name__ == "__main__":
    main()
