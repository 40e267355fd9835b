"""Time CodePlane beside the reference git server, and its symbol search beside a plain `git grep`.

    python -m benchmarks.codeplane_speed REPOSITORY SYMBOL -- PEER_COMMAND...

Both servers run over stdio and take turns, so that they meet the same load. The work is done in a temporary clone with
ten changed files. Each case is timed twice: behind a bare client, which times the servers, and behind the SDK's, which
also checks CodePlane's results against their schemas. The other server has none. Exits 1 if a ratio behind the bare
client is over its target.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.wire import StdioClient

Work = Callable[[], Awaitable[object]]
Caller = Callable[[str, dict[str, object]], Awaitable[None]]
Connect = Callable[[list[str]], AbstractAsyncContextManager[Caller]]


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True).stdout.decode()


def prepare(source: Path, clone: Path) -> None:
    git(clone.parent, "clone", "--quiet", str(source.resolve()), str(clone))
    for name in git(clone, "ls-files", "-z", "*.py").split("\0")[:10]:
        with (clone / name).open("a") as file:
            file.write("# changed\n")
    # Until its files are older than the index, git compares their contents on every call.
    time.sleep(3)
    git(clone, "status")


@asynccontextmanager
async def bare_client(command: list[str]) -> AsyncIterator[Caller]:
    async def call(tool: str, arguments: dict[str, object]) -> None:
        client.result(tool, arguments)

    with closing(StdioClient(command, dict(os.environ))) as client:
        yield call


@asynccontextmanager
async def sdk_client(command: list[str]) -> AsyncIterator[Caller]:
    async def call(tool: str, arguments: dict[str, object]) -> None:
        reply = await client.call_tool(tool, arguments)
        if reply.is_error:
            raise SystemExit(f"{tool} failed: {reply.content}")

    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    async with Client(server, mode="legacy") as client:
        yield call


def calling(caller: Caller, tool: str, **arguments: object) -> Work:
    return lambda: caller(tool, arguments)


def alternating(*works: Work) -> Work:
    turns = itertools.cycle(works)
    return lambda: next(turns)()


async def medians(ours: Work, theirs: Work, rounds: int) -> tuple[float, float]:
    """Median milliseconds of each, after a few calls to warm up."""
    times: dict[Work, list[float]] = {ours: [], theirs: []}
    for number in range(rounds + 3):
        for work in (ours, theirs) if number % 2 else (theirs, ours):
            start = time.perf_counter()
            await work()
            times[work].append((time.perf_counter() - start) * 1000)
    return statistics.median(times[ours][3:]), statistics.median(times[theirs][3:])


async def compare(connect: Connect, clone: Path, symbol: str, peer_command: list[str], rounds: int) -> bool:
    serve = ["-m", "generated.codeplane", "serve", "--root", str(clone), "--state-dir", str(clone.parent / "state")]

    async def grep() -> None:
        git(clone, "grep", "-n", symbol)

    async with connect([sys.executable, *serve]) as ours, connect(peer_command) as theirs:
        at = str(clone)
        fresh_logs = [calling(ours, "git_log", limit=limit) for limit in (19, 21)]
        cases = [
            ("status", 1.0, calling(ours, "git_status"), calling(theirs, "git_status", repo_path=at)),
            ("diff", 1.0, calling(ours, "git_diff"), calling(theirs, "git_diff_unstaged", repo_path=at)),
            ("log of 20", 0.5, calling(ours, "git_log"), calling(theirs, "git_log", repo_path=at, max_count=20)),
            # The server remembers only the last log, so a change of length makes it ask git, as a commit would.
            ("log, unseen", None, alternating(*fresh_logs), calling(theirs, "git_log", repo_path=at, max_count=20)),
            ("symbol search", 2.0, calling(ours, "search_code", query=symbol, mode="symbol"), grep),
        ]
        print(f"{connect.__name__:14}{'CodePlane ms':>14}{'other ms':>10}{'ratio':>7}{'target':>8}")
        met = True
        for name, target, own_work, other_work in cases:
            own_ms, other_ms = await medians(own_work, other_work, rounds)
            print(f"{name:14}{own_ms:14.1f}{other_ms:10.1f}{own_ms / other_ms:7.2f}{target or '':>8}")
            met = met and (target is None or own_ms / other_ms <= target)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("symbol", help="a name that the repository defines")
    parser.add_argument("peer", nargs="+", help="the command that starts mcp-server-git")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder).resolve() / "clone"
        prepare(options.repository, clone)
        met = asyncio.run(compare(bare_client, clone, options.symbol, options.peer, options.rounds))
        asyncio.run(compare(sdk_client, clone, options.symbol, options.peer, options.rounds))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
