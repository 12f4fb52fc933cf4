"""Puts a mutant into a module that is loaded already, by giving one function other code."""

from __future__ import annotations

import ast
import contextlib
import gc
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType, FunctionType


class Loading:
    """Watches which code of the mutated files runs before the tests do, since a swap is too late for it."""

    def __init__(self, paths: set[str]) -> None:
        self.names = tuple({os.path.basename(path) for path in paths})
        self.ran: set[tuple[str, str, int]] = set()
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def on_call(self, frame: FrameType, _event: str, _argument: object) -> None:
        code = frame.f_code
        if code.co_filename.endswith(self.names):
            self.ran.add(place_of(code))

    def stop(self) -> bool:
        """Whether it saw everything, which it does not once another tracer has taken over."""
        is_whole = sys.gettrace() == self.on_call
        threading.settrace(None)
        sys.settrace(None)
        return is_whole


@dataclass
class Swap:
    path: Path
    text: bytes
    functions: list[FunctionType]
    code: CodeType | None

    def in_memory(self) -> None:
        for function in self.functions:
            assert self.code is not None
            function.__code__ = self.code

    @contextlib.contextmanager
    def on_disk(self) -> Iterator[None]:
        """For a subprocess, a reload or a first import."""
        original, times = self.path.read_bytes(), self.path.stat()
        self.path.write_bytes(self.text)
        # Cached bytecode is matched to its source by this time, and none has one so long ago.
        os.utime(self.path, (10**9, 10**9))
        yield
        self.path.write_bytes(original)
        os.utime(self.path, ns=(times.st_atime_ns, times.st_mtime_ns))


class Swaps:
    def __init__(self, loading: Loading) -> None:
        self.ran = loading.ran
        self.functions = [
            found
            for found in gc.get_objects()
            if type(found) is FunctionType and found.__code__.co_filename.endswith(loading.names)
        ]
        self.originals: dict[str, tuple[bytes, ast.Module, CodeType]] = {}

    def prepare(self, path: str, mutated: str) -> Swap | None:
        """`None` unless the swap does all that loading the mutated text would."""
        text, path = mutated.encode(), os.path.realpath(path)
        loaded = [function for function in self.functions if place_of(function.__code__)[0] == path]
        if not loaded and all(place[0] != path for place in self.ran):
            return Swap(Path(path), text, [], None)

        if path not in self.originals:
            source = Path(path).read_bytes()
            tree = ast.parse(source)
            self.originals[path] = source, tree, compile(tree, path, "exec", dont_inherit=True)
        source, tree, module = self.originals[path]
        definition = function_around(tree, source.splitlines(), text.splitlines())
        if definition is None or (path, "<module>", 1) not in self.ran:
            return None
        place = path, definition.name, min(part.lineno for part in [definition, *definition.decorator_list])
        functions = [function for function in loaded if place_of(function.__code__) == place]
        if place in self.ran or not functions:
            return None

        filename = functions[0].__code__.co_filename
        old, new = code_at(module, place), code_at(compile(text, filename, "exec", dont_inherit=True), place)
        # A decorator may have asked whether it is a generator, or have given it other code.
        if old is None or new is None or (old.co_flags, old.co_freevars) != (new.co_flags, new.co_freevars):
            return None
        has_same_docstring = ast.get_docstring(definition) is None or old.co_consts[:1] == new.co_consts[:1]
        if not has_same_docstring or any(function.__code__ != old for function in functions):
            return None
        return Swap(Path(path), text, functions, new)


REAL_PATHS: dict[str, str] = {}


def place_of(code: CodeType) -> tuple[str, str, int]:
    if code.co_filename not in REAL_PATHS:
        REAL_PATHS[code.co_filename] = os.path.realpath(code.co_filename)
    # Before Python 3.11, a module starts at its first statement.
    line = 1 if code.co_name == "<module>" else code.co_firstlineno
    return REAL_PATHS[code.co_filename], code.co_name, line


def code_at(code: CodeType, place: tuple[str, str, int]) -> CodeType | None:
    if place_of(code) == place:
        return code
    inner = (code_at(constant, place) for constant in code.co_consts if isinstance(constant, CodeType))
    return next((found for found in inner if found is not None), None)


def function_around(
    tree: ast.Module, old: list[bytes], new: list[bytes]
) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """The outermost function whose body has every line that differs."""
    first = 1 + same_at_start(old, new)
    last = max(first, len(old) - same_at_start(old[first - 1 :][::-1], new[first - 1 :][::-1]))
    # The walk goes by depth, so outer functions come first.
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            start = node.body[0]
            shares_line_with_head = old[start.lineno - 1][: start.col_offset].strip()
            if node.lineno <= first and last <= (node.end_lineno or 0):
                return node if start.lineno <= first and not shares_line_with_head else None
    return None


def same_at_start(old: list[bytes], new: list[bytes]) -> int:
    return next(
        (at for at, (one, other) in enumerate(zip(old, new)) if one != other), min(len(old), len(new))
    )
