"""The generated `todo_chatbot` server beside one written by hand: ratios of medians, interleaved in one run."""

import argparse
import asyncio
import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

import jwt
import psutil
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from benchmarks.wire import HttpClient, StdioClient
from codegen.runtime.testing.postgres import free_port, throwaway_cluster

COMMANDS = {
    "ours": [sys.executable, "-m", "generated.todo_chatbot", "serve"],
    "peer": [sys.executable, "-m", "benchmarks.peer_server"],
}
STDIO = {"ours": [*COMMANDS["ours"], "--no-auth"], "peer": COMMANDS["peer"]}
HTTP_ARGUMENTS = {"ours": ["--http", "--port"], "peer": []}
CLIENTS = 32

Samples = Mapping[str, list[float]]


def report(measure: str, samples: Samples, most: float | None, unit: str = "ms", spread: str = "") -> None:
    ours, peer = (statistics.median(samples[side]) for side in COMMANDS)
    verdict = "" if most is None else f"at most {most}: {'met' if ours / peer <= most else 'SHORT'}"
    print(f"{measure:<48} {ours:8.2f} {peer:8.2f} {unit:<3} {ours / peer:5.2f}  {spread:<14} {verdict}", flush=True)


def interleaved(rounds: int, work: Callable[[str], object]) -> Samples:
    """Milliseconds for each side's work. Which side goes first alternates."""
    samples: dict[str, list[float]] = {side: [] for side in COMMANDS}
    for number in range(rounds):
        for side in sorted(COMMANDS, reverse=number % 2 == 1):
            started = time.perf_counter()
            work(side)
            samples[side].append((time.perf_counter() - started) * 1000)
    return samples


def environment(folder: Path, side: str) -> dict[str, str]:
    return {**os.environ, "DATABASE_URL": f"sqlite:///{folder / side}.db", "FASTMCP_CHECK_FOR_UPDATES": "off"}


def start_up(folder: Path) -> None:
    started: list[StdioClient] = []
    samples = interleaved(7, lambda side: started.append(StdioClient(STDIO[side], environment(folder, side))))
    for client in started:
        assert len(client.tools) == 5
        client.close()
    report("Start to tool list, stdio", samples, 0.6)


@contextmanager
def stdio_servers(folder: Path) -> Iterator[dict[str, StdioClient]]:
    """Both servers, each with a user who has 50 tasks."""
    with ExitStack() as stack:
        clients = {side: StdioClient(STDIO[side], environment(folder, side)) for side in COMMANDS}
        for client in clients.values():
            stack.callback(client.close)
            for number in range(50):
                client.call("add_task", user_id="reader", title=f"Task {number}")
        assert clients["ours"].call("list_tasks", user_id="reader") == clients["peer"].call(
            "list_tasks", user_id="reader"
        )
        yield clients


def calls(folder: Path) -> None:
    with stdio_servers(folder) as clients:
        adding = interleaved(600, lambda side: clients[side].call("add_task", user_id="writer", title="Buy milk"))
        report("add_task, stdio", adding, 0.7)
        listing = interleaved(600, lambda side: clients[side].call("list_tasks", user_id="reader"))
        report("list_tasks of 50 rows, stdio", listing, 0.6)

    # The SDK's client adds the same cost to both sides, most of it in checking each result against its schema.
    with open(os.devnull, "w") as null:
        asyncio.run(through_the_sdk(folder, null))


async def through_the_sdk(folder: Path, errors: TextIO) -> None:
    async with AsyncExitStack() as stack:
        clients = {}
        for side, (command, *args) in STDIO.items():
            server = StdioServerParameters(command=command, args=args, env=environment(folder, side))
            clients[side] = await stack.enter_async_context(Client(stdio_client(server, errlog=errors)))
        for tool, arguments in (
            ("add_task", {"user_id": "writer", "title": "Buy milk"}),
            ("list_tasks", {"user_id": "reader"}),
        ):
            samples: dict[str, list[float]] = {side: [] for side in COMMANDS}
            for side in [*COMMANDS] * 300:
                started = time.perf_counter()
                assert not (await clients[side].call_tool(tool, arguments)).is_error
                samples[side].append((time.perf_counter() - started) * 1000)
            report(f"  {tool}, with the SDK client's own time", samples, None)


def memory(folder: Path) -> None:
    with stdio_servers(folder) as clients:
        for total, most in ((5000, None), (10_000, 1.0)):
            for client in clients.values():
                for _ in range(1250):
                    task = client.call("add_task", user_id="writer", title="Buy milk")["task_id"]
                    client.call("list_tasks", user_id="reader")
                    client.call("complete_task", user_id="writer", task_id=task)
                    client.call("delete_task", user_id="writer", task_id=task)
            sizes = {side: [psutil.Process(each.process.pid).memory_info().rss / 1e6] for side, each in clients.items()}
            report(f"Resident memory after {total:,} calls", sizes, most, "MB")


@contextmanager
def listening(command: list[str], port: int, settings: Mapping[str, str]) -> Iterator[None]:
    """Run a server, from when it accepts connections."""
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


@contextmanager
def http_server(side: str, database_url: str, secret: str) -> Iterator[int]:
    port = free_port()
    settings = {**environment(Path(), side), "DATABASE_URL": database_url, "JWT_SECRET": secret}
    with listening([*COMMANDS[side], *HTTP_ARGUMENTS[side], str(port)], port, settings):
        yield port


async def crowd(port: int, secret: str, cycles: int) -> None:
    """Each client is a user who adds, lists, completes and deletes, `cycles` times."""

    async def user(name: str) -> None:
        async with HttpClient(port, jwt.encode({"sub": name, "exp": time.time() + 3600}, secret)) as client:
            for _ in range(cycles):
                task = (await client.call("add_task", user_id=name, title="Buy milk"))["task_id"]
                assert len((await client.call("list_tasks", user_id=name))["result"]) == 1
                await client.call("complete_task", user_id=name, task_id=task)
                await client.call("delete_task", user_id=name, task_id=task)

    await asyncio.gather(*(user(f"user-{number}") for number in range(CLIENTS)))


def http(_: Path) -> None:
    secret, cycles = secrets.token_hex(32), 4
    with throwaway_cluster() as cluster, ExitStack() as stack:
        ports = {side: stack.enter_context(http_server(side, cluster.new_database(), secret)) for side in COMMANDS}
        rounds = interleaved(6, lambda side: asyncio.run(crowd(ports[side], secret, cycles)))
    per_call = {side: [each / (CLIENTS * cycles * 4) for each in times[1:]] for side, times in rounds.items()}
    report(f"Per call, HTTP with JWT on PostgreSQL, {CLIENTS} clients", per_call, 0.67)


def main() -> None:
    measures = {each.__name__: each for each in (start_up, calls, http, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures, action="append")
    chosen = parser.parse_args().only or measures
    print(f"{'':<48} {'ours':>8} {'peer':>8}     ratio")
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](Path(folder))


if __name__ == "__main__":
    main()
