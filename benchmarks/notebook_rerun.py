"""Time the re-run of an edited five-tool `%%toolspec` cell beside a fresh `python -m codegen` on the same spec.

    python benchmarks/notebook_rerun.py

Each edit adds a column, so the re-run also migrates a scratch database that holds a row, which the command doesn't.
The two take turns, so that they meet the same load. Exits 1 if the ratio of the medians is over its target.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from jupyter_client.manager import start_new_kernel

PROJECT = Path(__file__).resolve().parent.parent
ROUNDS = 11
TARGET = 0.5


def edited(edits: int) -> str:
    spec = (PROJECT / "specs/todo_chatbot.yaml").read_text("utf-8")
    added = "".join(f"      extra_{number}: {{type: integer, default: 0}}\n" for number in range(edits))
    head, columns, rest = spec.partition("    columns:\n")
    assert columns, "the spec has no table to edit"
    return head + columns + added + rest


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(folder: Path) -> tuple[list[float], list[float]]:
    env = {**os.environ, "PYTHONPATH": str(PROJECT)}
    (folder / "specs").mkdir()
    generate = partial(subprocess.run, [sys.executable, "-m", "codegen"], cwd=folder, env=env, check=True)
    manager, client = start_new_kernel(cwd=str(folder), env=env, stderr=subprocess.DEVNULL)

    def run(cell: str) -> None:
        reply = client.execute_interactive(cell, output_hook=lambda _: None, timeout=120)["content"]
        if reply["status"] != "ok":
            raise SystemExit(reply["evalue"])

    reruns, commands = [], []
    try:
        run("%load_ext codegen")
        run(f"%%toolspec --user ann\n{edited(0)}")
        run("await todo_chatbot.add_task(title='Kept')")
        for edits in range(1, ROUNDS + 1):
            reruns.append(seconds(partial(run, f"%%toolspec\n{edited(edits)}")))
            run("assert len(await todo_chatbot.list_tasks()) == 1")
            (folder / "specs/todo_chatbot.yaml").write_text(edited(edits), "utf-8")
            commands.append(seconds(partial(generate, capture_output=True)))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=False)
    return reruns, commands


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        reruns, commands = measure(Path(folder))
    for name, times in (("re-run in a warm kernel", reruns), ("python -m codegen", commands)):
        print(f"{name:24} {statistics.median(times):.3f} s  ({min(times):.3f} to {max(times):.3f}, {ROUNDS} rounds)")
    ratio = statistics.median(reruns) / statistics.median(commands)
    print(f"{'ratio':24} {ratio:.2f}  (target: at most {TARGET})")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
