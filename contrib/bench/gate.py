#!/usr/bin/env python3
"""Measure the gate on real projects: how many planted faults it merges, and how many of a linter's fixes."""

import argparse
import difflib
import hashlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import gate_javascript as javascript
from gate_patches import Patch, faults, is_test, python_files, safe_fixes
from harness import checkouts, commit

MOST_FAULTS_MERGED = 0
FEWEST_FIXES_MERGED = 0.85
MOST_SPARE_RUNS = 5
UNCOVERED = ("no test runs", "no test loads")


@dataclass(frozen=True)
class Result:
    place: str
    verdict: str
    check: str
    detail: str
    is_covered: bool


class Gate:
    """Judges each patch once. With a file of results, a later run goes on where this one stopped."""

    def __init__(self, greenkeep: str, results: Path | None) -> None:
        self.greenkeep, self.results = greenkeep, results
        self.binary = short_hash(Path(shutil.which(greenkeep) or greenkeep).read_bytes())
        lines = results.read_text().splitlines() if results and results.exists() else []
        self.known = {line["patch"]: line for line in map(json.loads, lines)}
        self.binaries_used: set[str] = set()

    def judge(self, repo: Path, patch: Patch) -> Result:
        tree = subprocess.check_output(["git", "rev-parse", "HEAD^{tree}"], cwd=repo)
        key = short_hash(tree + f"{patch.path} {patch.label}".encode() + patch.after)
        if key not in self.known:
            result = run_gate(self.greenkeep, repo, patch)
            self.known[key] = {"patch": key, "binary": self.binary, "result": asdict(result)}
            if self.results:
                with self.results.open("a") as file:
                    print(json.dumps(self.known[key]), file=file)
        self.binaries_used.add(self.known[key]["binary"])
        return Result(**self.known[key]["result"])


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def run_gate(greenkeep: str, repo: Path, patch: Patch) -> Result:
    old, new = [text.splitlines(keepends=True) for text in ((repo / patch.path).read_bytes(), patch.after)]
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, f"a/{patch.path}".encode(), f"b/{patch.path}".encode()
    )
    diff = b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )
    command = [greenkeep, "gate", str(repo), "--patch=-", "--json", "--quiet"]
    done = subprocess.run(command, input=diff, capture_output=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(f"{repo.name}: {done.stderr.decode()}")
    report = json.loads(done.stdout)
    deciding = [check for check in report["checks"] if check["verdict"] == report["verdict"]][-1]
    result = Result(
        f"{repo.name} {patch.path}:{patch.line} {patch.label}",
        report["verdict"],
        deciding["name"],
        deciding["detail"],
        not any(check["detail"].startswith(UNCOVERED) for check in report["checks"]),
    )
    print(
        f"{result.verdict:6} {result.place}: {result.check}: {result.detail[:200]}",
        file=sys.stderr,
        flush=True,
    )
    return result


def passing_tests(greenkeep: str, repo: Path) -> int:
    command = [greenkeep, "findings", str(repo), "--only=lint", "--no-model", "--json", "--quiet"]
    done = subprocess.run(command, capture_output=True, check=False)
    if not done.stdout:
        sys.exit(f"{repo.name}: {done.stderr.decode()}")
    return int(json.loads(done.stdout)["repos"][0]["baseline"]["passed"])


def plant(gate: Gate, repo: Path, patches: list[Patch], covered: int, uncovered: int) -> list[Result]:
    """Only the gate knows which lines the tests run, so faults are tried until each sort has enough."""
    wanted = {True: covered, False: uncovered}
    results: list[Result] = []
    # A fault on a covered line costs a run of the suite, so the search for the others is cut short.
    spare = MOST_SPARE_RUNS
    is_covered: dict[tuple[str, int], bool] = {}
    for patch in patches:
        if max(wanted.values()) <= 0 or spare == 0:
            break
        # The rest of a function is likely to be like its first fault.
        likely = is_covered.get((patch.path, patch.function))
        if likely is not None and wanted[likely] <= 0:
            continue
        result = gate.judge(repo, patch)
        is_covered[patch.path, patch.function] = result.is_covered
        spare -= result.is_covered and wanted[True] <= 0
        wanted[result.is_covered] -= 1
        results.append(result)
    return results


@contextmanager
def without_tests(repo: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(repo, Path(scratch, repo.name), symlinks=True))
        tests = [
            *filter(is_test, python_files(copy)),
            *filter(javascript.is_test, javascript.source_files(copy)),
        ]
        for path in tests:
            (copy / path).unlink()
        if subprocess.check_output(["git", "status", "--porcelain"], cwd=copy):
            commit(copy)
        yield copy


def share_merged(title: str, results: list[Result], lists_merged: bool) -> float:
    merged = sum(result.verdict == "merge" for result in results)
    share = merged / max(len(results), 1)
    print(f"{title}: {merged} of {len(results)} merged ({share:.1%})")
    holding_checks = Counter(result.check for result in results if result.verdict != "merge")
    for check, count in holding_checks.most_common():
        print(f"  {count} held by {check}")
    for result in results:
        if (result.verdict == "merge") == lists_merged:
            print(f"    {result.place}: {result.detail}")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path, help="git checkouts, or folders of them")
    parser.add_argument("--greenkeep", default="greenkeep")
    parser.add_argument("--ruff", default="ruff")
    parser.add_argument(
        "--js-tools",
        type=Path,
        help=f"for JavaScript: a folder in which you ran `npm install --legacy-peer-deps {javascript.TOOLS}`",
    )
    parser.add_argument(
        "--results", type=Path, help="a file with a line for each patch, from which to resume"
    )
    parser.add_argument("--faults", type=int, default=15, help="on covered lines, for each project")
    parser.add_argument("--uncovered", type=int, default=0, help="faults on other lines, for each project")
    parser.add_argument("--untested", type=int, default=0, help="faults in a copy of each with no tests")
    parser.add_argument("--fixes", type=int, default=2, help="for each project and rule")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    gate = Gate(args.greenkeep, args.results)
    planted: list[Result] = []
    untested: list[Result] = []
    fixes: list[Result] = []
    for repo in checkouts(args.projects):
        wrong, safe = (random.Random(f"{args.seed} {repo.name}") for _ in range(2))
        if args.js_tools and (repo / "package.json").exists():
            patches = javascript.faults(args.js_tools, repo, wrong)
            proposed = javascript.safe_fixes(args.js_tools, repo, safe, args.fixes)
        else:
            patches = faults(repo, wrong)
            proposed = safe_fixes(args.ruff, repo, safe, args.fixes)
        if args.faults or args.uncovered or args.fixes:
            if passing_tests(args.greenkeep, repo):
                planted += plant(gate, repo, patches, args.faults, args.uncovered)
                fixes += [gate.judge(repo, fix) for fix in proposed]
            else:
                print(f"{repo.name} is left out, since no test of it passes")
        if args.untested:
            with without_tests(repo) as copy:
                if passing_tests(args.greenkeep, copy):
                    print(f"{repo.name} still has passing tests without its test files", file=sys.stderr)
                    continue
                kept = [patch for patch in reversed(patches) if (copy / patch.path).exists()]
                untested += [gate.judge(copy, patch) for patch in kept[: args.untested]]

    sorts = {
        "on covered lines": [result for result in planted if result.is_covered],
        "on uncovered lines": [result for result in planted if not result.is_covered],
        "in untested projects": untested,
    }
    harm = [share_merged(f"planted faults {where}", results, True) for where, results in sorts.items()]
    fixes = [result for result in fixes if result.is_covered or result.verdict == "merge"]
    good = share_merged("the linter's safe fixes that are exact or on covered lines", fixes, False)
    if len(gate.binaries_used) > 1:
        print(f"These results come from {len(gate.binaries_used)} different builds of greenkeep.")
    return int(max(harm) > MOST_FAULTS_MERGED or (bool(fixes) and good < FEWEST_FIXES_MERGED))


if __name__ == "__main__":
    sys.exit(main())
