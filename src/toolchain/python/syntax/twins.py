"""Runs the old and the new version of a function side by side, on inputs near those that a test gave it."""

from __future__ import annotations
import __future__

import builtins
import contextlib
import copy
import inspect
import io
import itertools
import math
import os
import sys
import threading
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

LOG: str = globals()["LOG"]  # given by the instrumented file

MOST_CALLS = 12  # of each function, in each process
MOST_INPUTS = 100  # for each of those calls
MOST_STEPS = 20_000
LARGEST_LANDMARK = 1_000_000  # an argument may be a size
LONGEST_LANDMARK = 30
OUTSIDE_WORLD = ("open", "os.", "shutil.", "socket.", "subprocess.", "ctypes.", "sqlite3.", "time.sleep")
# The input is of a kind that the old code never took, or it cannot run apart from its class or closure.
MEANINGLESS = (TypeError, AttributeError, NameError, RuntimeError, ImportError)

_seen: dict[str, set[str]] = {}
_state = threading.local()


class AbandonedError(BaseException):
    """The function reached outside the process, or took too long."""


def abandon() -> NoReturn:
    _state.abandoned = True
    raise AbandonedError


def guard(event: str, _details: object) -> None:
    if getattr(_state, "comparing", False) and event.startswith(OUTSIDE_WORLD):
        abandon()


def landmarks(code: types.CodeType, module: dict[str, Any]) -> Iterator[Any]:
    """The numbers and short texts that some code names, since its boundaries lie there."""
    for value in (*code.co_consts, *map(module.get, code.co_names)):
        for one in value[:8] if type(value) is tuple else [value]:
            if isinstance(one, types.CodeType):
                yield from landmarks(one, module)
            elif (type(one) is int or type(one) is float) and abs(one) <= LARGEST_LANDMARK:
                yield from (one, one + 1, one - 1)
            elif type(one) is str and len(one) <= LONGEST_LANDMARK:
                yield one


def nearby(value: Any, marks: list[Any], depth: int = 0) -> list[Any]:
    """Other values of the same type."""
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind in (int, float):
        halves = [value + 0.5, 2.5] if kind is float else []
        named = [kind(mark) for mark in marks if type(mark) in (int, kind)]
        return [value + 1, value - 1, kind(0), -value, value * 3 + 1, *halves, *named]
    if kind is str:
        words = [mark for mark in marks if type(mark) is str]
        longer = [f" {value} ", value * 2, f"{value}\n{value}", f"-{value}", f"{value}\u00b2"]
        return ["", value.swapcase(), *longer, value[1:], *words]
    if depth > 2:
        return []
    if kind in (list, tuple, set):
        items = list(value)
        changed = [[*items[:-1], last] for last in nearby(items[-1], marks, depth + 1)] if items else []
        return [kind(other) for other in ([], items[:1], items[::-1], items + items[-1:], *changed)]
    if kind is dict:
        fewer = [{key: item for key, item in value.items() if key != lost} for lost in list(value)[:6]]
        return [{}, *fewer, *varied(value, marks, depth)]
    if depth == 0 and type(getattr(value, "__dict__", None)) is dict and not callable(value):
        others = [(copy.copy(value), fields) for fields in varied(vars(value), marks, 1)]
        return [other for other, fields in others if other is not value and not vars(other).update(fields)]
    return []


def varied(fields: dict[Any, Any], marks: list[Any], depth: int) -> list[dict[Any, Any]]:
    keys = list(fields)[:6]
    return [{**fields, key: other} for key in keys for other in nearby(fields[key], marks, depth + 1)]


def inputs(given: dict[str, Any], marks: list[Any]) -> Iterator[dict[str, Any]]:
    yield given
    each = [[{**given, name: other} for other in nearby(value, marks)] for name, value in given.items()]
    yield from (one for row in itertools.zip_longest(*each) for one in row if one is not None)


def plain(value: Any, depth: int = 0) -> Any:
    """A form in which two results can be compared, with their types."""
    kind = type(value).__name__
    if depth > 6:
        return kind
    if isinstance(value, float) and math.isfinite(value):
        return kind, f"{value + 0.0:.9g}"
    if hasattr(value, "__next__"):
        return "iterator", plain(list(itertools.islice(value, 200)), depth + 1)
    if isinstance(value, (list, tuple)):
        return kind, [plain(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return kind, plain(list(value.items()), depth + 1)
    if isinstance(value, (set, frozenset)):
        return kind, sorted(map(repr, value))
    if callable(value):
        return "callable"
    if repr(value) == object.__repr__(value):
        return kind, plain(getattr(value, "__dict__", None), depth + 1)
    return kind, repr(value)


def shown(value: object) -> str:
    text = repr(value)
    if text == object.__repr__(value) and hasattr(value, "__dict__"):
        text = f"{type(value).__name__}{vars(value)}"
    return text[:80]


def method_of(stand_in: type, module: dict[str, Any]) -> types.FunctionType:
    """The stand-in for its class gave it the right private names. `super()` needs the real one."""
    method = next(value for value in vars(stand_in).values() if isinstance(value, types.FunctionType))
    for cell in method.__closure__ or ():
        cell.cell_contents = module[stand_in.__name__]
    return method


def result_of(function: Any, arguments: dict[str, Any]) -> Any:
    """A coroutine is run to its end, unless it has to wait."""
    call = inspect.signature(function).bind_partial()
    call.arguments.update(arguments)
    value = function(*call.args, **call.kwargs)
    if inspect.iscoroutine(value):
        with contextlib.closing(value):
            try:
                value.send(None)
            except StopIteration as end:
                return end.value
            abandon()
    return abandon() if inspect.isasyncgen(value) else value


def outcome(code: types.CodeType, module: dict[str, Any], given: dict[str, Any]) -> tuple[Any, str]:
    """All that a call did, and a few words for it. It is defined anew, so no default carries over."""
    steps, printed, arguments = itertools.count(), io.StringIO(), copy.deepcopy(given)

    def count(*_event: object) -> Any:
        return count if next(steps) < MOST_STEPS else abandon()

    defined: dict[str, Any] = {}
    namespace = dict(module)
    exec(code, namespace, defined)
    _, function = defined.popitem()
    if isinstance(function, type):
        function = method_of(function, module)
    # Before it stand the imports that only the old version has.
    namespace.update(defined)
    tracer, _state.abandoned = sys.gettrace(), False
    sys.settrace(count)
    try:
        with contextlib.redirect_stdout(printed):
            value = result_of(function, arguments)
            result, words = plain(value), shown(value)
    except (Exception, SystemExit) as error:
        if isinstance(error, MEANINGLESS) and code.co_filename == "old":
            abandon()
        result = words = f"the error {type(error).__name__}"
    finally:
        sys.settrace(tracer)
    if _state.abandoned:
        abandon()
    return (result, printed.getvalue(), plain(arguments)), words


def differences(
    name: str, texts: tuple[str, str], module: dict[str, Any], given: dict[str, Any]
) -> Iterator[str]:
    """An empty text for each input on which the two agree."""
    flags = __future__.annotations.compiler_flag
    old, new = (compile(text, age, "exec", flags) for text, age in zip(texts, ("old", "new")))
    marks = list(dict.fromkeys([*landmarks(old, module), *landmarks(new, module)]))
    for one in itertools.islice(inputs(given, marks), MOST_INPUTS):
        with contextlib.suppress(AbandonedError, Exception):
            runs = [outcome(code, module, one) for code in (old, new, old, new)]
            (before, did), (after, does) = runs[:2]
            # Otherwise it depends on time, chance or earlier calls.
            if [before, after] == [run[0] for run in runs[2:]]:
                call = ", ".join(f"{key}={shown(value)}" for key, value in one.items())
                what = f"gives {does} in place of {did}" if did != does else "has other effects than before"
                yield "" if before == after else f"`{name}({call})` now {what}"


def compare(
    name: str, texts: tuple[str, str], module: dict[str, Any], given: dict[str, Any], optional: str
) -> None:
    if getattr(_state, "comparing", False):
        return
    if not _seen:
        sys.addaudithook(guard)
    seen, found, _state.comparing = _seen.setdefault(texts[0], set()), [], True
    with contextlib.suppress(AbandonedError, Exception):
        given = {
            key: value for key, value in given.items() if value is not None or key not in optional.split()
        }
        if len(seen) < MOST_CALLS and (known := repr(plain(given))) not in seen:
            seen.add(known)
            found = list(differences(name, texts, module, given))
    _state.comparing = False
    if found:
        log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(log, "".join(" ".join(line.split()) + "\n" for line in found).encode(errors="replace"))
        os.close(log)


vars(builtins).setdefault("_greenkeep_compare", compare)
