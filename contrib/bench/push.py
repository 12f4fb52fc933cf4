#!/usr/bin/env python3
"""Time `greenkeep run --push` and Renovate on a real Gitea, on repositories that have nothing to do.

Node 24, npm and uv must be on PATH.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import gitea
from harness import Greenkeep, Run, advisory_service, commit, environment, make_repo, measure, print_medians


@dataclass
class Sample:
    files: dict[str, str]
    lock: list[str]
    """The command that locks the newest releases."""
    manager: str
    """Renovate's name for what reads the manifest."""


PYPROJECT = """\
[project]
name = "sample"
version = "1"
description = "A sample"
requires-python = ">=3.11"
dependencies = ["idna>=3.4", "six>=1.15"]
urls.Repository = "https://example.invalid/sample"
"""
PACKAGE = {
    "name": "sample",
    "type": "module",
    "scripts": {"test": "node --test"},
    "dependencies": {"ms": "^2.1.3", "semver": "^7.6.0"},
}
SAMPLES = {
    "python": Sample(
        {
            "pyproject.toml": PYPROJECT,
            "hosts.py": "import idna\n\n\ndef to_ascii(host):\n    return idna.encode(host).decode()\n",
            "test_hosts.py": 'import hosts\n\n\ndef test_it():\n    assert hosts.to_ascii("a.b") == "a.b"\n',
        },
        ["uv", "lock", "--quiet"],
        "pep621",
    ),
    "javascript": Sample(
        {
            "package.json": json.dumps(PACKAGE, indent=2) + "\n",
            ".gitignore": "node_modules\n",
            "time.js": 'import ms from "ms";\n\nexport const seconds = (text) => ms(text) / 1000;\n',
            "time.test.js": 'import assert from "node:assert";\nimport test from "node:test";\n'
            'import { seconds } from "./time.js";\n\ntest("1m", () => assert.equal(seconds("1m"), 60));\n',
        },
        ["npm", "install", "--package-lock-only", "--no-audit", "--silent"],
        "npm",
    ),
}


class Renovate:
    """It may reach only the forge and the given hosts."""

    def __init__(self, program: Path, forge: gitea.Gitea, hosts: list[str], folder: Path) -> None:
        allowed = [{"matchHost": host, "enabled": True} for host in [forge.url, *hosts]]
        config = {
            "platform": "gitea",
            "endpoint": f"{forge.url}/api/v1",
            "baseDir": str(folder / "renovate"),
            # By default it asks a cloud provider's metadata service about the machine.
            "useCloudMetadataServices": False,
            "hostRules": [{"enabled": False}, *allowed],
            "fetchChangeLogs": "off",
            "vulnerabilityAlerts": {"enabled": False},
            # Like greenkeep, it keeps its clone and what it read there.
            "persistRepoData": True,
            "repositoryCache": "enabled",
            "onboarding": False,
            "requireConfig": "optional",
            "binarySource": "global",
            "rangeStrategy": "update-lockfile",
            "enabledManagers": [sample.manager for sample in SAMPLES.values()],
            "packageRules": [{"matchDatasources": ["!pypi", "!npm"], "enabled": False}],
        }
        file = folder / "renovate-config.json"
        file.write_text(json.dumps(config))
        self.program, self.folder = program.absolute(), folder
        self.env = {
            **environment(),
            "RENOVATE_CONFIG_FILE": str(file),
            "RENOVATE_TOKEN": forge.token,
            "RENOVATE_USE_CLOUD_METADATA_SERVICES": "false",
        }

    def run(self, name: str) -> Run:
        run = measure([str(self.program), f"{gitea.USER}/{name}"], self.env, self.folder)
        if run.code != 0 or '"depCount"' not in run.output or "Package lookup failures" in run.output:
            raise RuntimeError(f"Renovate did not look at the dependencies: {run.output[-2000:]}{run.log}")
        return run


def one_round(greenkeep: Greenkeep, renovate: Renovate, name: str, url: str) -> dict[str, float]:
    ours, theirs = greenkeep.run("run", "--push", url), renovate.run(name)
    report = ours.repos[0]
    baseline = report["baseline"]
    has_worked = any(outcome["result"] != "waiting" for outcome in report["outcomes"])
    if baseline["status"] != "green" or not baseline["cached"] or has_worked or report["unchecked"]:
        raise RuntimeError(f"greenkeep had work, or left something unchecked: {report}")
    return {
        "greenkeep (s)": ours.seconds,
        "Renovate (s)": theirs.seconds,
        "Renovate / greenkeep, time": theirs.seconds / ours.seconds,
        "greenkeep itself (MiB)": ours.own_mib,
        "greenkeep, largest process (MiB)": ours.largest_mib,
        "Renovate, largest process (MiB)": theirs.largest_mib,
        "Renovate / greenkeep, largest process": theirs.largest_mib / ours.largest_mib,
    }


def compare(greenkeep: Greenkeep, renovate: Renovate, forge: gitea.Gitea, name: str, rounds: int) -> None:
    repo = make_repo(renovate.folder / name, SAMPLES[name].files)
    subprocess.run(SAMPLES[name].lock, cwd=repo, check=True)
    commit(repo)
    url = forge.add(name, repo)
    # These fill the caches.
    greenkeep.run("run", "--push", url)
    renovate.run(name)
    figures = [one_round(greenkeep, renovate, name, url) for _ in range(rounds)]
    if titles := forge.pulls(name):
        raise RuntimeError(f"the {name} sample had work: {titles}")
    print_medians(f"an unchanged {name} repository with --push", figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("greenkeep")
    parser.add_argument("gitea", type=Path)
    parser.add_argument("renovate", type=Path, help="Renovate 44.121.2")
    parser.add_argument(
        "--hosts", nargs="+", required=True, help="those of the package indexes, for Renovate"
    )
    parser.add_argument("--samples", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        advisory_service() as audit,
        gitea.running(args.gitea) as forge,
    ):
        env = {**environment(), **audit, "GITEA_TOKEN": forge.token}
        greenkeep = Greenkeep(args.greenkeep, Path(folder), env)
        greenkeep.config.write_text(
            f'[[forges]]\nkind = "gitea"\nurl = "{forge.url}"\ntoken_env = "GITEA_TOKEN"\n'
        )
        renovate = Renovate(args.renovate, forge, args.hosts, Path(folder))
        for name in args.samples:
            compare(greenkeep, renovate, forge, name, args.rounds)


if __name__ == "__main__":
    main()
