"""Edits that give a real project work for the speed benchmarks."""

import ast
import difflib
import re
import textwrap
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


def rearranged_branches(repo: Path) -> Iterator[str]:
    """Patches that each rearrange one branch and keep its meaning. Small functions go first."""
    found = []
    for module in modules(repo):
        for function in ast.walk(ast.parse(module.read_text())):
            nodes = list(ast.walk(function)) if isinstance(function, ast.FunctionDef) else []
            if not any(isinstance(node, UNPROVABLE) for node in nodes):
                found += [(len(nodes), module, edit) for node in nodes if (edit := rearrange(node))]
    for _, module, (old, new) in sorted(found, key=lambda it: it[0]):
        before = module.read_text()
        lines = before.splitlines(keepends=True)
        lines[old.lineno - 1 : old.end_lineno] = [textwrap.indent(new, " " * old.col_offset)]
        yield diff(str(module.relative_to(repo)), before, "".join(lines))


def rearrange(node: ast.AST) -> tuple[ast.stmt, str] | None:
    """A statement and its new text: a guard clause for a loop's last `if`, or an `if` for a conditional."""
    text = ast.unparse
    match node:
        case ast.For(body=[*_, ast.If(test=test, body=body, orelse=[]) as choice]):
            rest = "".join(f"{text(statement)}\n" for statement in body)
            return choice, f"if not ({text(test)}):\n    continue\n{rest}"
        case ast.Return(value=ast.IfExp(test=test, body=first, orelse=second)):
            return node, f"if {text(test)}:\n    return {text(first)}\nreturn {text(second)}\n"
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.IfExp(test=test, body=first, orelse=second)):
            return node, f"if {text(test)}:\n    {name} = {text(first)}\nelse:\n    {name} = {text(second)}\n"
    return None


def diff(path: str, before: str, after: str) -> str:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    return "".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}"))
