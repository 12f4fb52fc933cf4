#!/usr/bin/env python3
"""Time the mutants of one fix in a small Flask module: in forks, in new processes, and under mutmut."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from edits import diff
from harness import Greenkeep, environment, make_repo, measure, print_medians, require_same_fates

HEAD = """\
from flask import Flask

app = Flask(__name__)


def labels(users, least):
    result = []
    for user in users:
"""
BEFORE = f"""{HEAD}\
        if user["age"] + 1 > least:
            if user["name"] != "":
                label = user["name"].title() + "!"
            else:
                label = "?" * user["age"]
            result.append(label)
    return result
"""
AFTER = f"""{HEAD}\
        if not user["age"] + 1 > least:
            continue
        if user["name"] != "":
            label = user["name"].title() + "!"
        else:
            label = "?" * user["age"]
        result.append(label)
    return result
"""
TEST = """\
import shop


def test_labels():
    users = [{"age": 2, "name": "bo"}, {"age": 3, "name": "al"}, {"age": 5, "name": ""}]
    assert shop.labels(users, 3) == ["Al!", "?????"]
"""
PROJECT = """\
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = ["flask"]

[tool.mutmut]
source_paths = ["shop.py"]
also_copy = ["test_shop.py"]
"""


def time_mutmut(mutmut: Path, repo: Path) -> tuple[float, int, float]:
    """The seconds of a whole run, its number of mutants, and the rate that it reports for those alone."""
    shutil.rmtree(repo / "mutants", ignore_errors=True)
    run = measure([str(mutmut), "run"], environment(), cwd=repo)
    done = re.findall(r"(\d+)/\1 ", run.output)
    rate = re.search(r"([\d.]+) mutations/second", run.output)
    if run.code != 0 or not done or not rate:
        raise RuntimeError(f"mutmut did not finish: {run.output[-500:]}{run.log[-500:]}")
    return run.seconds, int(done[-1]), float(rate[1])


def one_round(greenkeep: Greenkeep, mutmut: Path, scratch: Path) -> dict[str, float]:
    repo, patch = scratch / "before", scratch / "fix.diff"
    forked, fresh = greenkeep.gate(repo, patch), greenkeep.gate(repo, patch, forks=False)
    if forked.code != 0:
        raise RuntimeError(f"the fix does not merge: {forked.output}")
    require_same_fates(forked, fresh)
    seconds, count, rate = time_mutmut(mutmut, scratch / "after")
    return {
        "mutants": len(forked.fates),
        "in forks (s)": forked.mutant_seconds,
        "in new processes (s)": fresh.mutant_seconds,
        "new processes / forks": fresh.mutant_seconds / forked.mutant_seconds,
        "whole gate with forks (s)": forked.seconds,
        "whole gate without (s)": fresh.seconds,
        "mutmut, mutants": count,
        "mutmut, whole run (s)": seconds,
        "mutmut, without its start (s)": count / rate,
        "forks / mutmut's whole run": forked.mutant_seconds / seconds,
        "the same, for each mutant": forked.mutant_seconds / len(forked.fates) / (seconds / count),
        "whole gate / mutmut's whole run": forked.seconds / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("greenkeep")
    parser.add_argument("mutmut", type=Path, help="mutmut 3.10.0, in an environment that also has Flask")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    mutmut = args.mutmut.absolute()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name, source in [("before", BEFORE), ("after", AFTER)]:
            make_repo(scratch / name, {"shop.py": source, "test_shop.py": TEST, "pyproject.toml": PROJECT})
        (scratch / "fix.diff").write_text(diff("shop.py", BEFORE, AFTER))
        greenkeep = Greenkeep(args.greenkeep, scratch, environment())
        # These fill the caches.
        greenkeep.gate(scratch / "before", scratch / "fix.diff")
        time_mutmut(mutmut, scratch / "after")
        print_medians(
            "the mutants of one fix", [one_round(greenkeep, mutmut, scratch) for _ in range(args.rounds)]
        )


if __name__ == "__main__":
    main()
