"""Watches newly written tests, and changes their surroundings. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import ast
import json
import os
import platform
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

import pytest

LONGEST_LITERAL = 600
# Past these digits a float differs between machines.
LONGEST_EXACT_FLOAT = 12

ROOT = Path(os.environ["GREENKEEP_ROOT"])
LOG_FILE = Path(os.environ.get("GREENKEEP_OBSERVATIONS", os.devnull))
# Opened now, since tests replace `open` and fake the file system.
LOG = LOG_FILE.open("a", encoding="utf-8", buffering=1)

MACHINE_PARTS = {ROOT.parent.name, sys.base_prefix + os.sep, platform.python_version(), " at 0x"}
MACHINE_NAMES = {platform.node(), platform.release(), platform.machine(), platform.system(), sys.platform}
if sys.platform != "win32":
    import pwd

    for user in pwd.getpwall():
        if user.pw_uid == os.getuid():
            MACHINE_NAMES |= {user.pw_name, user.pw_dir}


class UnrecordableError(AssertionError):
    pass


def log(kind: str, value: object) -> None:
    LOG.write(json.dumps({kind: value}) + "\n")


def literal(value: object) -> str:
    """A subclass, such as a named tuple, is written as the built-in type that it equals."""
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, str):
        if (value and value in MACHINE_NAMES) or any(part in value for part in MACHINE_PARTS):
            raise UnrecordableError("the value depends on this machine")
        return str.__repr__(value)
    if isinstance(value, bytes):
        literal(value.decode(errors="replace"))
        return repr(bytes(value))
    if isinstance(value, (int, float)):
        return repr(int(value) if isinstance(value, int) else float(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(literal, value))) + "}" if value else "set()"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + (",)" if len(value) == 1 else ")")
    raise UnrecordableError(f"a {type(value).__name__} is no literal; compare its fields or its text")


def comparison(value: object) -> str:
    text = literal(value)
    if len(text) > LONGEST_LITERAL:
        raise UnrecordableError(f"the value is longer than {LONGEST_LITERAL} characters; compare a part")
    if text != "set()" and (re.fullmatch("-?inf|nan", text) or ast.literal_eval(text) != value):
        raise UnrecordableError("the value equals no literal")
    if value is None or isinstance(value, bool):
        return f"is {text}"
    if isinstance(value, float) and len(text) > LONGEST_EXACT_FLOAT:
        return f"== pytest.approx({value:.9g})"
    return f"== {text}"


def seen(number: int, actual: object, operator: str, expected: object) -> bool:
    """Stands in for a comparison with a literal, so that the test goes on after a wrong guess."""
    is_right = actual is expected if operator == "is" else actual == expected
    log("seen", [number, None if is_right else comparison(actual)])
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call: Any) -> None:
    if call.excinfo is None or call.when != "call":
        return
    frames = [it for it in traceback.extract_tb(call.excinfo.tb) if ROOT in Path(it.filename).parents]
    error = call.excinfo.value
    if frames and not isinstance(error, pytest.skip.Exception):
        says_so = re.search(r"\b(raise|assert)\b", frames[-1].line or "raise")
        raised = {
            "types": [base.__name__ for base in type(error).__mro__],
            "origin": Path(frames[-1].filename).relative_to(ROOT).as_posix(),
            "is_deliberate": bool(says_so) or not isinstance(error, Exception),
            "is_assertion": isinstance(error, (AssertionError, pytest.fail.Exception)),
        }
        log("raised", raised)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart() -> None:
    if "GREENKEEP_CLOCK" in os.environ:
        sys.path.append(os.environ["GREENKEEP_CLOCK"])
        later = time.time() + int(os.environ["GREENKEEP_SECONDS_LATER"])
        __import__("time_machine").travel(later).start()


def pytest_collection_finish() -> None:
    if "GREENKEEP_ELSEWHERE" in os.environ:
        os.chdir(tempfile.mkdtemp())
