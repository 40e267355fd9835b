"""One tenant's users fill their share with slow or heavy calls, while another tenant reads and writes.

Exits 1 if one of the other tenant's calls fails or takes half as long as a slow one, or if the server passes 400 MB.
`large_inputs` does the same for requests that are costly before they reach the database.
"""

import argparse
import asyncio
import json
import os
import secrets
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psutil

from benchmarks.serving import listening
from codegen.project import Project
from codegen.runtime.auth.tokens import issue
from codegen.runtime.testing.postgres import free_port, throwaway_cluster

SLOW_SECONDS = 8
USERS = 12
MAX_MB = 400
SPEC = """
spec: 1
name: crowd
caller: {org: org}
tables:
  notes:
    owner: {org: $caller.org}
    columns: {id: {type: integer, key: true}, org: {type: string}, text: {type: string}}
tools:
  add:
    description: Add.
    input: {properties: {text: notes.text}, required: [text]}
    create: {table: notes, set: {text: $input.text}}
  notes: {description: List., list: {table: notes}}
  count: {description: Count., annotations: {read_only: true}, handler: "crowd_logic:count"}
  endless:
    description: Count for ever.
    sql: WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i FROM r) SELECT count(*) AS n FROM r
  among:
    description: Find notes by their text.
    input: {properties: {texts: {type: array, items: {type: string}}}, required: [texts]}
    sql: SELECT id FROM notes WHERE text IN (:texts)
  plain: {description: Hold a thread and a connection., annotations: {read_only: true}, handler: "crowd_logic:plain"}
  awaited: {description: Hold a connection., annotations: {read_only: true}, handler: "crowd_logic:awaited"}
"""
LOGIC = f"""
import asyncio, time

import sqlalchemy as sa

COUNT = sa.text("SELECT count(*) FROM notes")

def count(args, call):
    return call.session.scalar(COUNT)

def plain(args, call):
    call.session.scalar(COUNT)
    time.sleep({SLOW_SECONDS})

async def awaited(args, call):
    await call.session.scalar(COUNT)
    await asyncio.sleep({SLOW_SECONDS})
"""
# The tool, its arguments, and how many calls are sent at once.
FLOODS: dict[str, tuple[str, object, int]] = {
    "queries that run into the timeout": ("endless", {}, 100),
    "plain handlers that hold a connection": ("plain", {}, 60),
    "async handlers that hold a connection": ("awaited", {}, 100),
    "a list of 300,000 values": ("among", {"texts": [f"{n:09}" for n in range(300_000)]}, 6),
    "notes of 4 MB": ("add", {"text": "x" * 4_000_000}, 6),
    "replies of 24 MB": ("notes", {}, 24),
}
SMALL_CALLS: list[tuple[str, object]] = [("add", {"text": "Hi"}), ("among", {"texts": ["no"]}), ("count", {})]


async def run_round(url: str, server: psutil.Process, tool: str, arguments: object, calls: int) -> tuple[str, bool]:
    async with httpx2.AsyncClient(base_url=url, timeout=600, trust_env=False, limits=httpx2.Limits()) as http:

        async def status(user: str, org: str, tool: str, body: bytes) -> int:
            headers = {"Authorization": f"Bearer {issue(user, 3600, {'org': org})}", "Content-Type": "application/json"}
            async with http.stream("POST", f"/tools/{tool}", content=body, headers=headers) as response:
                async for _ in response.aiter_raw():
                    pass
            return response.status_code

        async def longest_small_call() -> float:
            waits = []
            for name, given in SMALL_CALLS:
                before = time.perf_counter()
                small[await status("eve", "globex", name, json.dumps(given).encode())] += 1
                waits.append(time.perf_counter() - before)
            return max(waits)

        async def largest_size() -> float:
            largest = 0
            while not flood.done():
                largest = max(largest, server.memory_info().rss)
                await asyncio.sleep(0.01)
            return largest / 1e6

        small: Counter[int] = Counter()
        await longest_small_call()  # The first calls import and connect.
        body, started, longest = json.dumps(arguments).encode(), time.perf_counter(), 0.0
        flood = asyncio.gather(*(status(f"user-{n % USERS}", "acme", tool, body) for n in range(calls)))
        size = asyncio.create_task(largest_size())
        while not flood.done():
            longest = max(longest, await longest_small_call())
            await asyncio.sleep(0.05)
        statuses = ", ".join(f"{count} × {code}" for code, count in sorted(Counter(flood.result()).items()))
        failed = small.total() - small[200]
        row = f"{statuses} | {time.perf_counter() - started:.1f} | {small[200]} | {failed} | {longest:.2f}"
        return f"{row} | {await size:.0f}", not failed and longest < SLOW_SECONDS / 2 and size.result() < MAX_MB


def trial(backend: str, folder: Path) -> bool:
    with ExitStack() as stack:
        url = f"sqlite:///{folder}/crowd.db"
        if backend == "postgresql":
            url = stack.enter_context(throwaway_cluster()).url("postgres")
        settings = {**os.environ, "PYTHONPATH": str(folder), "DATABASE_URL": f"{url}?timeout={SLOW_SECONDS}"}
        command = [sys.executable, "-m", "built.crowd", "serve", "--http", "--port", str(port := free_port())]
        stack.enter_context(listening(command, port, settings))
        [server] = (each for each in psutil.Process().children() if "built.crowd" in each.cmdline())
        holds = True
        for name, flood in FLOODS.items():
            row, held = asyncio.run(run_round(f"http://127.0.0.1:{port}", server, *flood))
            print(f"| {backend} | {name} | {row} |", flush=True)
            holds = holds and held
        return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    only = parser.parse_args().only
    os.environ["JWT_SECRET"] = secrets.token_hex(32)
    with tempfile.TemporaryDirectory() as scratch:
        (specs := Path(scratch, "specs")).mkdir()
        (specs / "crowd.yaml").write_text(SPEC, "utf-8")
        Path(scratch, "crowd_logic.py").write_text(LOGIC, "utf-8")
        Project(specs, Path(scratch, "built")).generate()
        print("| Database | Flood | Statuses | Round, s | Others served | Failed | Longest wait, s | Server, MB |")
        print("|---" * 8 + "|")
        held = [trial(backend, Path(scratch)) for backend in ([only] if only else ["sqlite", "postgresql"])]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
