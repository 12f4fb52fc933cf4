"""Runs pip-audit's own command line, with several questions to the service under way at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any


def query_all(service: Any, dependencies: Iterable[object]) -> Iterator[object]:
    with ThreadPoolExecutor(8) as pool:
        yield from pool.map(service.query, dependencies)


# These names are private, which is safe only because the version is pinned.
import_module("pip_audit._service").VulnerabilityService.query_all = query_all
import_module("pip_audit._cli").audit()
