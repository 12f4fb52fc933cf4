#!/usr/bin/env python3
"""Measure how time and memory grow with ten times the repositories, and with ten times the findings."""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import Greenkeep, advisory_service, commit, environment

FUNCTION = "def add_{0}(item, items=[]):\n    return [*items, item]\n\n\n"
TEST = "import m0\n\n\ndef test_add():\n    assert m0.add_0(1) == [1]\n"
FINDINGS_PER_FILE = 100


def make_repo(repo: Path, findings: int) -> str:
    repo.mkdir()
    for number in range(findings):
        with (repo / f"m{number // FINDINGS_PER_FILE}.py").open("a") as module:
            module.write(FUNCTION.format(number))
    (repo / "test_add.py").write_text(TEST)
    commit(repo)
    return str(repo)


def measure(greenkeep: Greenkeep, folder: Path, repos: int, findings: int) -> tuple[float, float, float]:
    """Seconds for a first run and for one with nothing changed, and the peak memory."""
    own = Path(tempfile.mkdtemp(dir=folder))
    fleet = [make_repo(own / f"repo-{number}", findings) for number in range(repos)]
    first, unchanged = greenkeep.run(*fleet), greenkeep.run(*fleet)
    found = sum(finding["kind"] == "lint" for repo in first.repos for finding in repo["findings"])
    if found != repos * findings:
        raise RuntimeError(f"{found} findings, not {repos * findings}")
    return first.seconds, unchanged.seconds, max(first.own_mib, unchanged.own_mib)


def compare(greenkeep: Greenkeep, folder: Path, count: int, *sizes: tuple[int, int]) -> None:
    # The sizes take turns, so that a slow spell of the machine falls on both.
    rounds = [[measure(greenkeep, folder, *size) for size in sizes] for _ in range(count)]
    medians = [[statistics.median(one[at][figure] for one in rounds) for figure in range(3)] for at in (0, 1)]
    for (repos, findings), (first, unchanged, peak) in zip(sizes, medians, strict=True):
        times = f"first {first:.2f} s, unchanged {unchanged:.2f} s"
        print(f"{repos} repos of {findings} findings: {times}, peak {peak:.1f} MiB")
    small, large = medians
    print(f"  ratio: first {large[0] / small[0]:.1f}, unchanged {large[1] / small[1]:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("greenkeep")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--repos", type=int, default=20, help="in the smaller fleet")
    parser.add_argument("--findings", type=int, default=1_000, help="in the smaller single repository")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, advisory_service() as variables:
        folder = Path(scratch)
        greenkeep = Greenkeep(args.greenkeep, folder, {**environment(), **variables})
        # Installing the tools would flatter the smaller size.
        greenkeep.run(make_repo(folder / "warm", 1))
        compare(greenkeep, folder, args.rounds, (args.repos, 10), (10 * args.repos, 10))
        compare(greenkeep, folder, args.rounds, (1, args.findings), (1, 10 * args.findings))


if __name__ == "__main__":
    main()
