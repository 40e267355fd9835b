"""Users write through handlers that exit or catch errors, while another user's handlers hang.

Exits with 1 if an acknowledged write is missing, a refused one is stored, the other users go unanswered, or the server
outlives its stated time after SIGTERM.
"""

import argparse
import asyncio
import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
import jwt
import sqlalchemy as sa

import codegen
from codegen.runtime.testing.postgres import free_port, throwaway_cluster

USERS = 8
HANGING_CALLS = 80
MOST_SECONDS_TO_END = 30
SECRET = secrets.token_hex(32)
SPEC = """
spec: 1
name: journal
identity: user
tables:
  entries:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      text: {type: string, unique: true}
common: {properties: {user: entries.user, text: entries.text, then: {type: string}}, required: [user, text, then]}
tools:
  plain: {description: Write., handler: "journal_handlers:plain"}
  awaited: {description: Write., handler: "journal_handlers:awaited"}
  hang: {description: Never answer., handler: "journal_handlers:hang", annotations: {read_only: true}}
"""
HANDLERS = """
import asyncio, contextlib, sys, time

from sqlalchemy.exc import IntegrityError

from built.journal.tables import Entry

def end(then):
    if then == "exit":
        sys.exit(1)
    if then == "cancel":
        raise asyncio.CancelledError
    return "written"

def plain(args, call):
    call.session.add(Entry(text=args.text))
    call.session.flush()
    if args.then == "catch":
        with contextlib.suppress(IntegrityError):
            call.session.execute(Entry.__table__.insert().values(user=args.user, text=args.text))
    return end(args.then)

async def awaited(args, call):
    call.session.add(Entry(text=args.text))
    await call.session.flush()
    if args.then == "catch":
        with contextlib.suppress(IntegrityError):
            await call.session.execute(Entry.__table__.insert().values(user=args.user, text=args.text))
    return end(args.then)

def hang(args, call):
    time.sleep(3600)
"""
CALLS = [(tool, then) for tool in ("plain", "awaited") for then in ("return", "return", "catch", "exit", "cancel")]


@dataclass
class Run:
    client: httpx2.AsyncClient
    acknowledged: set[str] = field(default_factory=set)
    outcomes: Counter[tuple[str, int]] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)

    async def call(self, user: str, tool: str, then: str) -> None:
        text, started = secrets.token_hex(8), time.monotonic()
        headers = {"Authorization": f"Bearer {jwt.encode({'sub': user, 'exp': time.time() + 3600}, SECRET)}"}
        response = await self.client.post(f"/tools/{tool}", json={"text": text, "then": then}, headers=headers)
        self.outcomes[then, response.status_code] += 1
        if response.status_code == 200:
            self.acknowledged.add(text)
            self.seconds.append(time.monotonic() - started)

    async def work(self, user: str, calls: int) -> None:
        for tool, then in random.Random(user).choices(CALLS, k=calls):
            await self.call(user, tool, then)


async def drive(server: subprocess.Popen[bytes], port: int, calls: int) -> tuple[Run, float]:
    """The run, and how long the server took to end while handlers still hung."""
    limits = httpx2.Limits(max_connections=None)
    async with httpx2.AsyncClient(
        base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120, limits=limits
    ) as client:
        while server.poll() is None:
            with suppress(httpx2.ConnectError):
                await client.get("/healthz")
                break
            await asyncio.sleep(0.1)
        run = Run(client)
        hanging = [asyncio.create_task(run.call("hog", "hang", "hang")) for _ in range(HANGING_CALLS)]
        await asyncio.gather(*(run.work(f"user-{number}", calls // USERS) for number in range(USERS)))
        server.terminate()
        told = time.monotonic()
        await asyncio.to_thread(server.wait, 2 * MOST_SECONDS_TO_END)
        await asyncio.gather(*hanging, return_exceptions=True)
        return run, time.monotonic() - told


def trial(backend: str, project: Path, calls: int) -> bool:
    with ExitStack() as stack:
        url = f"sqlite:///{project}/journal.db"
        if backend == "postgresql":
            url = stack.enter_context(throwaway_cluster()).url("postgres")
        port = free_port()
        command = [sys.executable, "-m", "built.journal", "serve", "--http", "--port", str(port)]
        settings = {"DATABASE_URL": url, "JWT_SECRET": SECRET, "PYTHONPATH": str(project)}
        server = subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.DEVNULL)
        stack.callback(server.kill)
        run, ended_in = asyncio.run(drive(server, port, calls))
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            stored = set(connection.exec_driver_sql("SELECT text FROM entries").scalars())
    wrongs = {
        "acknowledged writes are missing": len(run.acknowledged - stored),
        "refused writes are stored": len(stored - run.acknowledged),
        "sound calls failed": sum(
            n for (then, status), n in run.outcomes.items() if then == "return" and status != 200
        ),
        "servers outlived their time": int(ended_in > MOST_SECONDS_TO_END),
    }
    print(backend, *(f"{n:,} × {then}: {status}" for (then, status), n in sorted(run.outcomes.items())), sep="\n  ")
    print(f"  acknowledged in {statistics.median(run.seconds):.2f} s, at most {max(run.seconds):.2f} s")
    print(f"  ended {ended_in:.0f} s after SIGTERM", *(f"{n} {what}" for what, n in wrongs.items()), sep="\n  ")
    return not any(wrongs.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    parser.add_argument("--calls", type=int, default=800)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "specs").mkdir()
        (project / "specs/journal.yaml").write_text(SPEC, "utf-8")
        (project / "journal_handlers.py").write_text(HANDLERS, "utf-8")
        codegen.generate(project / "specs", project / "built")
        backends = [chosen.only] if chosen.only else ["sqlite", "postgresql"]
        held = [trial(backend, project, chosen.calls) for backend in backends]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
