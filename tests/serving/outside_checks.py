"""`make conformance`: the protocol's own tools, against `serve --http`. Exits with 1 if any check fails."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = [sys.executable, "-m", "generated.todo_chatbot"]
CONFORMANCE = "@modelcontextprotocol/conformance@0.1.16"
INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"
# The other scenarios need tools, prompts or resources with names of the suite's choosing.
SCENARIOS = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]
# The fifth, on concurrent streams, checks nothing unless a response names a session, and a stateless server has none.
# For that one the same server runs with this header added, which it never reads.
WITH_A_SESSION_ID = """
import functools, runpy, uvicorn
uvicorn.Config = functools.partial(uvicorn.Config, headers=[("Mcp-Session-Id", "unused")])
runpy.run_module("generated.todo_chatbot", run_name="__main__")
"""


@contextmanager
def served(folder, env, *flags, program=PACKAGE):
    log = folder / "server.log"
    arguments = [*program, "serve", "--http", "--port", "0", "--database-url", f"sqlite:///{folder}/tasks.db", *flags]
    with log.open("w") as stderr, subprocess.Popen(arguments, cwd=ROOT, env=env, stderr=stderr) as server:
        try:
            while not (found := re.search(r"Serving on (\S+)\n", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield f"{found[1]}/mcp"
        finally:
            server.terminate()


def check(name, folder, arguments, holds):
    done = subprocess.run(["npx", "--yes", *arguments], cwd=folder, capture_output=True, text=True, timeout=600)
    passed = done.returncode == 0 and holds(done.stdout)
    print(f"ok      {name}" if passed else f"FAILED  {name}\n{done.stdout}{done.stderr}", flush=True)
    return passed


def conformance(folder, env):
    def passed(text):
        return re.search(r"Passed: [1-9]\d*/\d+, 0 failed", text) is not None

    def run(scenario, url):
        return check(scenario, folder, [CONFORMANCE, "server", "--url", url, "--scenario", scenario], passed)

    # The suite sends no token.
    with served(folder, env, "--no-auth") as url:
        results = [run(scenario, url) for scenario in SCENARIOS]
    with served(folder, env, "--no-auth", program=[sys.executable, "-c", WITH_A_SESSION_ID]) as url:
        return [*results, run("server-sse-multiple-streams", url)]


def inspector(folder, env):
    token = subprocess.check_output([*PACKAGE, "token", "ann"], cwd=ROOT, env=env, text=True).strip()
    with served(folder, env) as url:

        def inspect(method, holds):
            arguments = [INSPECTOR, "--cli", url, "--transport", "http", "--header", f"Authorization: Bearer {token}"]
            arguments += ["--method", *method.split()]
            return check(f"Inspector: {method}", folder, arguments, lambda text: holds(json.loads(text)))

        def has_tea(result):
            return not result.get("isError") and "Tea" in result["content"][0]["text"]

        return [
            inspect("tools/list", lambda result: len(result["tools"]) == 5),
            inspect("tools/call --tool-name add_task --tool-arg title=Tea", has_tea),
            inspect("tools/call --tool-name list_tasks", has_tea),
        ]


if __name__ == "__main__":
    if shutil.which("npx") is None:
        sys.exit("These checks need Node 22 or later, with npx")
    settings = {name: value for name, value in os.environ.items() if not name.startswith("JWT_")}
    settings["JWT_SECRET"] = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not all([*conformance(Path(scratch), settings), *inspector(Path(scratch), settings)]))
