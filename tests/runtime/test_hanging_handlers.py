"""Handlers that hang: others are served meanwhile, a cancelled one keeps nothing, and the server still ends."""

import asyncio
import importlib
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial

import httpx2
import psutil
import pytest

from codegen.runtime import InternalError, Unavailable
from codegen.runtime.process.fair_queue import Share
from codegen.runtime.process.handler_threads import HandlerPool, shared_pool
from codegen.runtime.testing import rows

SPEC = """
spec: 1
name: slow
identity: user
tables:
  notes:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      text: {type: string}
common: {properties: {user: notes.user, code: {type: string}}, required: [user, code]}
tools:
  plain: {description: Run some code., handler: "slow_logic:plain"}
  awaited: {description: Evaluate an expression., handler: "slow_logic:awaited"}
"""
LOGIC = """
import asyncio, contextlib, inspect, subprocess, sys, threading, time

import sqlalchemy as sa

from slow_generated.slow.tables import Note

reached, resume = threading.Event(), threading.Event()


def pause():
    reached.set()
    resume.wait(60)


def start_child():
    child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"], start_new_session=True)
    print("child", child.pid, file=sys.stderr, flush=True)


async def leave():
    sys.exit(2)


def plain(args, call):
    def add(text):
        call.session.add(Note(text=text))
        call.session.flush()

    exec(args.code, globals() | {"add": add, "session": call.session})


async def awaited(args, call):
    result = eval(args.code)
    return await result if inspect.isawaitable(result) else result
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("slow", SPEC, "slow_generated", slow_logic=LOGIC)


@pytest.fixture
def logic(project):
    logic = importlib.import_module("slow_logic")
    logic.reached.clear()
    logic.resume.clear()
    yield logic
    logic.resume.set()
    shared_pool().wait_until_idle(60)


@pytest.fixture
def slow(logic, opened):
    return opened("slow_generated.slow")


def stored(package):
    return [row["text"] for row in rows.read(package.toolset.toolset.database)["notes"]]


async def test_one_users_hanging_handlers_leave_threads_for_everything_else(slow, logic):
    hanging = [asyncio.create_task(slow.call("plain", user="ann", code="pause()")) for _ in range(100)]
    await asyncio.to_thread(logic.reached.wait)
    assert await asyncio.wait_for(slow.call("plain", user="bob", code="add('served')"), 30) is None
    assert not any(task.done() for task in hanging)
    logic.resume.set()
    assert await asyncio.gather(*hanging) == [None] * 100


async def test_a_full_pool_refuses_in_time_and_never_runs_what_it_refused():
    pool, resume, ran = HandlerPool(max_threads=2, max_per_user=1, timeout=0.05), threading.Event(), []
    hanging = [asyncio.create_task(pool.run(Share(user), resume.wait)) for user in ("ann", "bob")]
    await asyncio.sleep(0)
    for user in ("ann", "cy"):
        with pytest.raises(Unavailable):
            await pool.run(Share(user), lambda: ran.append("refused"))
    resume.set()
    await asyncio.gather(*hanging)
    await pool.run(Share("cy"), lambda: ran.append("later"))
    assert ran == ["later"]


async def test_waiting_users_take_turns():
    pool, resume, order = HandlerPool(max_threads=1, max_per_user=1, timeout=60), threading.Event(), []
    calls = [asyncio.create_task(pool.run(Share("ann"), resume.wait))]
    calls += [asyncio.create_task(pool.run(Share(user), lambda user=user: order.append(user))) for user in "aaab"]
    await asyncio.sleep(0)
    resume.set()
    await asyncio.gather(*calls)
    assert "".join(order) == "abaa"


@pytest.mark.parametrize(
    "code",
    [
        "pause(); add('late')",
        "add('early'); pause()",
        "add('early'); pause(); session.commit()",
        "add('early'); pause()\nwith contextlib.suppress(Exception): session.execute(sa.update(Note).values(text='x'))",
        "with session.begin_nested(): add('early')\npause()",
    ],
)
async def test_a_cancelled_handler_gives_up_its_locks_and_never_commits(slow, logic, database_url, code):
    slow.use_database(database_url)
    await slow.call("plain", user="ann", code="add('first')")
    code = "session.execute(sa.update(Note).values(text='locked'))\n" + code
    call = asyncio.create_task(slow.call("plain", user="ann", code=code))
    assert await asyncio.to_thread(logic.reached.wait, 30)
    call.cancel()
    await asyncio.wait([call])
    assert await slow.call("plain", user="ann", code="session.execute(sa.update(Note).values(text='second'))") is None
    logic.resume.set()
    assert shared_pool().wait_until_idle(60)
    assert (call.cancelled(), stored(slow)) == (True, ["second"])


async def test_a_cancellation_waits_for_a_commit_that_has_begun(slow, logic, monkeypatch):
    assert stored(slow) == []
    with closing(slow.toolset.toolset.database.pool.engine.connect()) as link:
        commit = type(link).commit
    monkeypatch.setattr(type(link), "commit", lambda link: (logic.pause(), commit(link)))
    call = asyncio.create_task(slow.call("plain", user="ann", code="add('kept')"))
    assert await asyncio.to_thread(logic.reached.wait, 30)
    call.cancel()
    await asyncio.wait([call], timeout=0.1)
    assert not call.done()
    logic.resume.set()
    await asyncio.wait([call])
    assert (call.cancelled(), stored(slow)) == (True, ["kept"])


async def test_an_exit_in_a_task_that_a_handler_started_is_an_internal_error(slow):
    for code in ("asyncio.gather(leave())", "asyncio.wait_for(leave(), 60)"):
        assert isinstance(await slow.call("awaited", user="ann", code=code), InternalError)


@pytest.fixture
def serve(project, tmp_path):
    """Starts the server. What a failed test leaves running is killed."""
    started = []

    def start(*flags):
        command = [
            sys.executable,
            "-m",
            "slow_generated.slow",
            "--no-auth",
            f"--database-url=sqlite:///{tmp_path}/n.db",
        ]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # A run that was started in the background ignores SIGINT, and its children would too.
        heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        started.append(psutil.Popen([*command, *flags], cwd=project, text=True, preexec_fn=heeding, **pipes))
        return started[-1]

    yield start, started
    for process in started:
        with suppress(psutil.Error):
            process.kill()


def logged(server, mark):
    return next(line.split()[-1] for line in server.stderr if mark in line)


def assert_all_end(processes, seconds):
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, f"{process.cmdline()} is still running"
                time.sleep(0.05)


@pytest.mark.long
@pytest.mark.parametrize(
    ("tool", "ending"),
    [("plain", None), ("awaited", None), ("plain", signal.SIGTERM), ("plain", signal.SIGINT)],
)
def test_a_stdio_server_and_its_children_end_while_a_handler_hangs(serve, tool, ending):
    start, started = serve
    server = start()
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    call = {"name": tool, "arguments": {"user": "ann", "code": "start_child(), time.sleep(600)"}}
    for number, (method, params) in enumerate([("initialize", hello), ("tools/call", call)]):
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        print(json.dumps(message), file=server.stdin, flush=True)
    started.append(psutil.Process(int(logged(server, "child"))))
    if ending is None:
        server.stdin.close()
    else:
        server.send_signal(ending)
    assert_all_end(started, 30)


@pytest.mark.long
def test_http_servers_and_their_children_end_while_handlers_hang(serve):
    """The cases run side by side, since each waits out the time that running requests are given."""
    start, started = serve
    cases = [("plain", 1, signal.SIGTERM), ("awaited", 1, signal.SIGINT), ("plain", 2, signal.SIGKILL)]
    servers = [start("--http", "--no-auth", "--port=0", f"--workers={workers}") for _, workers, _ in cases]
    with httpx2.Client(trust_env=False, timeout=120) as client:
        for server, (tool, _, ending) in zip(servers, cases, strict=True):
            url = logged(server, "Serving on")
            client.get(f"{url}/healthz")
            with suppress(httpx2.TimeoutException):
                arguments = {"user": "ann", "code": "start_child(), time.sleep(600)"}
                client.post(f"{url}/tools/{tool}", json=arguments, timeout=2)
            logged(server, "child")
            started += server.children(recursive=True)
            server.send_signal(ending)
    assert_all_end(started, 60)
