"""Do what a page of the manual says, in the current folder: `python following.py PAGE`. It needs only Python."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [path.relative_to(ROOT).as_posix() for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))]
_STOP_SERVERS = "trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n"


def blocks(page, language=None):
    """Each fenced block's language, the `key=value` words after it, and its text."""
    for info, text in re.findall(r"^```(.*?)\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S):
        kind, *words = shlex.split(info) or [""]
        if language in (None, kind):
            yield kind, dict(word.split("=", 1) for word in words), text


def follow(page, folder):
    """Run the page's `sh` blocks, and save those that name a file, in order."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Other tests run generated ones on PostgreSQL, which takes a cluster for each run.
    environment = {**os.environ, "PATH": path, "PYTEST_ADDOPTS": "-k 'not postgresql' -p no:langsmith_plugin"}
    for kind, place, text in blocks(page):
        if kind == "sh":
            command = ["bash", "-e", "-o", "pipefail", "-c", _STOP_SERVERS + text]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stdout + done.stderr
        elif "after" in place:
            before = (folder / place["in"]).read_text()
            assert place["after"] in before
            (folder / place["in"]).write_text(before.replace(f"{place['after']}\n", f"{place['after']}\n{text}"))
        elif name := place.get("file") or place.get("append"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("a") as file:
                file.write(text)


if __name__ == "__main__":
    follow(sys.argv[1], Path.cwd())
