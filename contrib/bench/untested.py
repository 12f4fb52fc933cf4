#!/usr/bin/env python3
"""untested.py GREENKEEP CORPUS [PROJECT...]: remove a project's tests, and have greenkeep test one module.

The replies in replies/ are model-written fixtures, each written once from the module's source and never run
first. So the figures measure greenkeep's recording, sifting and gate, and not how often a model succeeds.
It needs the Claude Code CLI that `.ci/peers` installs, which talks only to a server on loopback.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import commit

MODULES = {
    "cleo": "src/cleo/_utils.py",
    "humanize": "src/humanize/filesize.py",
    "iniconfig": "src/iniconfig/_parse.py",
    "python-dotenv": "src/dotenv/variables.py",
    "sqlparse": "sqlparse/utils.py",
}
POLICY = "[mutation]\nmax_mutants = 25\n"
# What the tools need to reach the package index.
KEPT = re.compile(r"(?i)PATH|SSL_CERT_.*|REQUESTS_CA_BUNDLE|PIP_.*|UV_DEFAULT_INDEX|.*_PROXY")


class Replies(BaseHTTPRequestHandler):
    """The test writer gets the fixture of the module that it is asked about. The reviewer always approves."""

    def do_POST(self) -> None:
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        block: dict[str, object]
        if "You are greenkeep's reviewer." in asked:
            block = {"type": "tool_use", "id": "toolu_1", "name": "StructuredOutput", "input": {}}
            approval = json.dumps({"approve": True, "reason": "Scripted."})
            delta, stop = {"type": "input_json_delta", "partial_json": approval}, "tool_use"
        else:
            name = next(name for name, module in MODULES.items() if module in asked)
            reply = (Path(__file__).parent / "replies" / f"{name}.md").read_text()
            block = {"type": "text", "text": ""}
            delta, stop = {"type": "text_delta", "text": reply}, "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "msg_1", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
        events: list[dict[str, object]] = [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events).encode()
        )

    def log_message(self, *_: object) -> None:
        pass


def without_tests(project: Path, module: str, copy: Path) -> None:
    shutil.copytree(project, copy)
    for path in [*copy.glob("tests/**/*.py"), *copy.glob("testing/**/*.py")]:
        path.unlink()
    manifest = copy / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace('"--doctest-modules"', ""))
    # greenkeep leaves vendored code alone, so this aims it at the one module.
    (copy / ".gitattributes").write_text(f"*.py linguist-vendored\n{module} -linguist-vendored\n")
    (copy / ".greenkeep").mkdir()
    (copy / ".greenkeep/policy.toml").write_text(POLICY)
    commit(copy)


def row(name: str, report: dict[str, Any], trail: Path) -> str:
    if not report["outcomes"]:
        return f"| {name} | nothing was tried: {report['notes']} |"
    outcome = report["outcomes"][0]
    if outcome["result"] != "merged":
        return f"| {name} | {outcome['result']}: {outcome['reason']} |"
    details = " ".join(check["detail"] for check in outcome["checks"])
    review = next(trail.glob(f"*/{outcome['finding']['id']}-*/*-reviewer-prompt.md")).read_text()
    written = (Path(__file__).parent / "replies" / f"{name}.md").read_text().count("def test_")
    cells = [
        f"`{MODULES[name].removeprefix('src/')}`",
        f"merged, attempt {outcome['attempts']}",
        f"{outcome['diff'].count('def test_')} of {written}",
        str(review.count("where the model expected")),
        " to ".join(re.findall(r"went from (\S+) to (\S+)", details)[0]),
        re.findall(r"caught (\d+ of \d+)", details)[0],
    ]
    return f"| {' | '.join(cells)} |"


def main(binary: str, corpus: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as home, ThreadingHTTPServer(("127.0.0.1", 0), Replies) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if KEPT.fullmatch(name)} | {
            "HOME": home,
            "GREENKEEP_CLAUDE": os.environ["GREENKEEP_TEST_CLAUDE"],
            "ANTHROPIC_API_KEY": "made-up-key",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
        }
        print("| Module | Result | Tests kept | Values corrected | Coverage | Mutants caught |")
        print("|---|---|---|---|---|---|")
        for name in names or MODULES:
            without_tests(Path(corpus, name), MODULES[name], Path(home, name))
            command = [binary, str(Path(home, name)), "--only=untested", "--json", "--quiet"]
            report = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE).stdout)["repos"][0]
            print(row(name, report, Path(home, ".local/state/greenkeep/runs")), flush=True)
        server.shutdown()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
