"""The patches that gate.py tries in a JavaScript or TypeScript project. gate_patches.cjs makes them."""

import json
import random
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gate_patches import NOT_SOURCE, Patch

TOOLS = "eslint@10.17.0 typescript@5.9.3 typescript-eslint@8.79.0 eslint-config-airbnb-base@15.0.0"
EXTENSIONS = {".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}
BUILT = {"dist", "build", "node_modules", "vendor"}
TEST_FOLDERS = {"test", "tests", "__tests__", "__fixtures__", "__mocks__", "typescript_test"}


def is_test(path: str) -> bool:
    file = Path(path)
    return bool({".test", ".spec", ".test-d"} & set(file.suffixes) or TEST_FOLDERS & set(file.parts))


def source_files(repo: Path) -> list[str]:
    """Without links, builds and tools' settings, in which greenkeep looks for nothing."""
    paths = subprocess.check_output(["git", "ls-files", "-z"], cwd=repo, text=True).split("\0")[:-1]
    return [
        str(file)
        for file in map(Path, paths)
        if file.suffix in EXTENSIONS
        and not {".config", ".min"} & set(file.suffixes)
        and not any(part in BUILT or part.startswith(".") for part in file.parts)
        and not (repo / file).is_symlink()
    ]


def patches(tools: Path, repo: Path, sort: str, paths: list[str]) -> list[Patch]:
    files = {path: (repo / path).read_bytes().decode() for path in paths}
    request = json.dumps({"tools": str(tools.resolve()), "sort": sort, "files": files})
    script = Path(__file__).with_name("gate_patches.cjs")
    listed = json.loads(subprocess.check_output(["node", script], input=request, text=True))
    return [Patch(**{**patch, "after": patch["after"].encode()}) for patch in listed]


def faults(tools: Path, repo: Path, chance: random.Random) -> list[Patch]:
    """Every fault that can be planted in the project's source, in random order."""
    paths = [
        path for path in source_files(repo) if not is_test(path) and not NOT_SOURCE & {*Path(path).parts}
    ]
    found = patches(tools, repo, "faults", paths)
    return chance.sample(found, len(found))


def safe_fixes(tools: Path, repo: Path, chance: random.Random, per_rule: int) -> Iterator[Patch]:
    by_rule = defaultdict(list)
    for patch in patches(tools, repo, "fixes", source_files(repo)):
        by_rule[patch.label].append(patch)
    for _, found in sorted(by_rule.items()):
        yield from chance.sample(found, min(per_rule, len(found)))
