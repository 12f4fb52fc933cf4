"""Runs pip-audit's own command line, with several questions to the service under way at once."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType
from typing import Any

# They take most of pip-audit's start, and serve only its other inputs, its other formats and its spinner.
NOT_NEEDED = [
    "pip_api",
    "pip_audit._format.cyclonedx",
    "pip_requirements_parser",
    *(f"rich.{part}" for part in ("align", "console", "live", "panel", "status")),
]


class Absent(ModuleType):
    """Its names can be imported. Any real use of one fails, and the audit with it."""

    PIP_VERSION = "0"

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return object


def note_severities(response: Any, **_: object) -> None:
    """OSV rates an advisory, and pip-audit does not pass that on."""
    with contextlib.suppress(ValueError, AttributeError, LookupError, TypeError):
        for flaw in response.json().get("vulns", []):
            vectors = [rating["score"] for rating in flaw.get("severity", [])]
            word = flaw.get("database_specific", {}).get("severity")
            for severity in [word.lower()] if word else vectors[:1]:
                with open("severities.jsonl", "a", encoding="utf-8") as file:
                    file.write(json.dumps([severity, [flaw["id"], *flaw.get("aliases", [])]]) + "\n")


def query_all(service: Any, dependencies: Iterable[object]) -> Iterator[object]:
    service.session.hooks["response"].append(note_severities)
    with ThreadPoolExecutor(8) as pool:
        yield from pool.map(service.query, dependencies)


# These names are private, which is safe only because the version is pinned.
sys.modules.update({name: Absent(name) for name in NOT_NEEDED})
import_module("pip_audit._service").VulnerabilityService.query_all = query_all
import_module("pip_audit._cli").audit()
