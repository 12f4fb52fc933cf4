"""Edits that give a real project work for the speed benchmarks."""

import ast
import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from harness import commit

NOT_SOURCE = re.compile(r"test|^(docs?|examples|bench\w*)/|^setup\.py|_version\.py")
# The gate proves nothing about a function that has one of these.
UNPROVABLE = (ast.Try, ast.With, ast.Yield, ast.YieldFrom, ast.Await, ast.While, ast.Lambda)


def modules(repo: Path) -> list[Path]:
    """The project's own, largest first."""
    paths = [path for path in repo.rglob("*.py") if not NOT_SOURCE.search(str(path.relative_to(repo)))]
    return sorted(paths, key=lambda path: (-path.stat().st_size, path))


def plant_needless_f_strings(repo: Path, count: int) -> None:
    """Spreads them over the four largest modules."""
    largest = modules(repo)[:4]
    for number in range(count):
        with largest[number % len(largest)].open("a") as module:
            module.write(f'\n\n_LABEL_{number} = f"label {number}"\n')
    commit(repo)


def swapped_branches(repo: Path) -> Iterator[str]:
    """For each `if` with an `else`, a patch that negates the test and swaps them. Small functions first."""
    found = []
    for module in modules(repo):
        for function in ast.walk(ast.parse(module.read_text())):
            nodes = list(ast.walk(function)) if isinstance(function, ast.FunctionDef) else []
            if not any(isinstance(node, UNPROVABLE) for node in nodes):
                found += [(len(nodes), module, node) for node in nodes if isinstance(node, ast.If)]
    for _, module, choice in sorted(found, key=lambda it: it[0]):
        before = module.read_text()
        if after := swap(before.splitlines(keepends=True), choice):
            yield diff(str(module.relative_to(repo)), before, after)


def swap(lines: list[str], choice: ast.If) -> str | None:
    """None unless the `if` and the `else` each have one line to themselves."""
    start, middle, end = choice.lineno - 1, choice.body[-1].end_lineno or 0, choice.end_lineno
    header = re.fullmatch(r"( *)if (.*):\n", lines[start])
    if not header or not choice.orelse or lines[middle].strip() != "else:":
        return None
    indent, test = header.groups()
    swapped = [
        f"{indent}if not ({test}):\n",
        *lines[middle + 1 : end],
        lines[middle],
        *lines[start + 1 : middle],
    ]
    return "".join([*lines[:start], *swapped, *lines[end:]])


def diff(path: str, before: str, after: str) -> str:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    return "".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}"))
