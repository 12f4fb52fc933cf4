"""Changes what newly written tests find around them. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time

import pytest

HOUR = 3600
DAY = 24 * HOUR

WISHES = json.loads(os.environ["GREENKEEP_SURROUNDINGS"])

for name in WISHES.get("variables", []):
    os.environ.setdefault(name, "1")

# Only once: the repository's own settings may have added the same folder.
for folder in WISHES.get("off_the_path", []):
    entries = [entry for entry in sys.path if os.path.realpath(entry) == os.path.realpath(folder)]
    if entries:
        sys.path.remove(entries[0])


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart() -> None:
    if "clock" in WISHES:
        sys.path.append(WISHES["clock"])
        now = time.time()
        later = (now // DAY + WISHES["days_later"]) * DAY + WISHES["hour"] * HOUR + now % HOUR
        __import__("time_machine").travel(later).start()


def pytest_collection_finish() -> None:
    if WISHES.get("elsewhere"):
        os.chdir(tempfile.mkdtemp())
