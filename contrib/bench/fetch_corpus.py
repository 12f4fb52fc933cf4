#!/usr/bin/env python3
"""Download the published projects of corpus.tsv, and make each a git repository."""

import argparse
import csv
import hashlib
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

LISTING = Path(__file__).with_name("corpus.tsv")


def git(repo: Path, *args: str) -> None:
    identity = ["-c", "user.name=Sample", "-c", "user.email=sample@example.invalid"]
    subprocess.run(["git", *identity, *args], cwd=repo, check=True)


def fetch(name: str, version: str, sha256: str, repo: Path) -> None:
    with tempfile.TemporaryDirectory(dir=repo.parent) as scratch:
        pip = [sys.executable, "-m", "pip", "-q", "download", "--no-deps", "-d", scratch]
        subprocess.run([*pip, "--no-binary", name, f"{name}=={version}"], check=True)
        archive = next(Path(scratch).glob("*.tar.gz"))
        if hashlib.sha256(archive.read_bytes()).hexdigest() != sha256:
            sys.exit(f"error: {archive.name} does not have the checksum in {LISTING.name}")
        with tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")
        tree = next(path for path in Path(scratch).iterdir() if path.is_dir())
        git(tree, "init", "-q", "-b", "main")
        git(tree, "add", "-A")
        git(tree, "commit", "-qm", f"Release {version}")
        # Some projects read their version from the tag.
        git(tree, "tag", version)
        tree.rename(repo)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for row in csv.DictReader(LISTING.read_text().splitlines(), delimiter="\t"):
        repo = folder / row["name"]
        if not repo.exists():
            fetch(row["name"], row["version"], row["sha256"], repo)
        print(repo, flush=True)


if __name__ == "__main__":
    main()
