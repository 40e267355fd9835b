"""`serve --http`: an app on uvicorn, in one process or several."""

import asyncio
import ctypes
import importlib
import logging
import platform
import signal
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from ..errors import SetupError
from ..observability.exporting import export_if_asked, flush
from ..observability.logs import log_to_stderr
from ..process import shutdown
from .app import App
from .hosts import is_loopback

log = logging.getLogger("toolspec")

_DRAIN_SECONDS = 20
# A process that has not ended by then is killed. Both fit in the 30 seconds that orchestrators usually allow.
_WORKER_EXIT_SECONDS = 25
_SUPERVISOR_EXIT_SECONDS = 28
# Longer than common load balancers keep an idle connection, so that we never close one that is about to be used.
_IDLE_SECONDS = 75
_M_ARENA_MAX = -8


@dataclass(frozen=True)
class Recipe:
    """How to make the app. It is pickled for each worker."""

    package: str
    settings: dict[str, Any]
    read_only: bool
    no_auth: bool
    user: str | None
    claims: dict[str, object] | None = None
    only: Sequence[str] = ()
    discover: bool = False

    def __call__(self) -> App:
        log_to_stderr(logging.INFO)
        if platform.libc_ver()[0] == "glibc":
            # Otherwise each thread has a heap of its own, which stays as large as the largest result that it has held.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        registry = importlib.import_module(f"{self.package}.registry").tool_registry
        export_if_asked(registry.toolset.server_name)
        registry.toolset.configure(**self.settings)
        return _ending_in_time(
            App(
                registry,
                read_only=self.read_only,
                no_auth=self.no_auth,
                user=self.user,
                claims=self.claims,
                only=self.only,
                discover=self.discover,
            )
        )


def _ending_in_time(app: App) -> App:
    """Hook into the app's lifespan, which is the only code of ours that uvicorn runs around a worker's life."""
    serving = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: App) -> AsyncIterator[None]:
        shutdown.set_deadline(_WORKER_EXIT_SECONDS, signal.SIGTERM, signal.SIGINT)
        shutdown.stop_on_hangup()
        try:
            async with serving(app):
                yield
        finally:
            flush()
            shutdown.finish()

    app.router.lifespan_context = lifespan
    return app


def run(recipe: Recipe, host: str, port: int, workers: int) -> None:
    """Serve until a signal. Whatever can be wrong is found here first, so that it is said once and plainly."""
    if recipe.no_auth and not is_loopback(host):
        raise SetupError("--no-auth lets anyone be any user, so it needs a loopback --host such as 127.0.0.1")
    app = recipe()
    app.prepare()
    config = uvicorn.Config(
        app if workers == 1 else recipe,
        factory=workers > 1,
        workers=workers,
        lifespan="on",
        ws="none",
        http=f"{__package__}.fast_parser:FastProtocol" if find_spec("httptools") else "h11",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        timeout_worker_healthcheck=30,
    )
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        if workers > 1:
            asyncio.run(app.release())
            supervisor = Multiprocess(config, sockets=[listener])
            shutdown.set_deadline(_SUPERVISOR_EXIT_SECONDS, signal.SIGTERM, signal.SIGINT)
            supervisor.run()
            shutdown.finish()
            failed = any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes)
        else:
            server = uvicorn.Server(config)
            server.run([listener])
            failed = not server.started
        if failed:
            sys.exit(1)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Can't listen on {host}, port {port} ({error.strerror}); change --host or --port") from None
    # Connections inherit this. asyncio sets it only on sockets of its own, and without it a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
