"""Reads a JSON list of source texts, and says of each whether it compiles. None of them is run."""

import json
import sys


def compiles(source: str) -> bool:
    try:
        compile(source.lstrip("\ufeff"), "mutant", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


json.dump([compiles(source) for source in json.load(sys.stdin.buffer)], sys.stdout)
