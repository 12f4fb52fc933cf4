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


def make_repo(repo: Path, findings: int) -> str:
    repo.mkdir()
    for number in range(findings):
        with (repo / f"m{number // FINDINGS_PER_FILE}.py").open("a") as module:
            module.write(FUNCTION.format(number))
    (repo / "test_add.py").write_text(TEST)
    commit(repo)
    return str(repo)


def measure(greenkeep: Greenkeep, folder: Path, repos: int, findings: int) -> tuple[float, float]:
    fleet = [make_repo(folder / f"{repos}-{findings}-{number}", findings) for number in range(repos)]
    first, *later = (greenkeep.run(*fleet) for _ in range(4))
    found = sum(finding["kind"] == "lint" for repo in first.repos for finding in repo["findings"])
    if found != repos * findings:
        raise RuntimeError(f"{found} findings, not {repos * findings}")
    unchanged = statistics.median(run.seconds for run in later)
    peak = max(run.peak_mib for run in (first, *later))
    times = f"first {first.seconds:.2f} s, unchanged {unchanged:.2f} s"
    print(f"{repos} repos of {findings} findings: {times}, peak {peak:.1f} MiB", flush=True)
    return first.seconds, unchanged


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        greenkeep = Greenkeep(binary, folder, dict(os.environ))
        # Installing the tools would flatter the smaller size.
        greenkeep.run(make_repo(folder / "warm", 1))
        for sizes in (((20, 10), (200, 10)), ((1, 1_000), (1, 10_000))):
            small, large = (measure(greenkeep, folder, *size) for size in sizes)
            print(f"  ratio: first {large[0] / small[0]:.1f}, unchanged {large[1] / small[1]:.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
