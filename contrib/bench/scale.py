#!/usr/bin/env python3
"""scale.py GREENKEEP: how time and memory grow with the number of repositories and of findings."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from harness import Greenkeep, commit

FUNCTION = "def add_{0}(item, items=[]):\n    return [*items, item]\n\n\n"
TEST = "import m0\n\n\ndef test_add():\n    assert m0.add_0(1) == [1]\n"
FINDINGS_PER_FILE = 100
ROUNDS = 3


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
    return first.seconds, unchanged.seconds, max(first.peak_mib, unchanged.peak_mib)


def compare(greenkeep: Greenkeep, folder: Path, *sizes: tuple[int, int]) -> None:
    # The sizes take turns, so that a slow spell of the machine falls on both.
    rounds = [[measure(greenkeep, folder, *size) for size in sizes] for _ in range(ROUNDS)]
    medians = [[statistics.median(one[at][figure] for one in rounds) for figure in range(3)] for at in (0, 1)]
    for (repos, findings), (first, unchanged, peak) in zip(sizes, medians, strict=True):
        times = f"first {first:.2f} s, unchanged {unchanged:.2f} s"
        print(f"{repos} repos of {findings} findings: {times}, peak {peak:.1f} MiB")
    small, large = medians
    print(f"  ratio: first {large[0] / small[0]:.1f}, unchanged {large[1] / small[1]:.1f}", flush=True)


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        greenkeep = Greenkeep(binary, folder, dict(os.environ))
        # Installing the tools would flatter the smaller size.
        greenkeep.run(make_repo(folder / "warm", 1))
        compare(greenkeep, folder, (20, 10), (200, 10))
        compare(greenkeep, folder, (1, 1_000), (1, 10_000))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
