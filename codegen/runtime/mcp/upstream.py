"""Another MCP server: where it is, and how to connect to it."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from ..errors import SetupError, Unavailable

if TYPE_CHECKING:
    import mcp
    import mcp.client

# `${NAME}` is an environment variable, and `$${NAME}` is that text itself.
VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")
# What a server of one HTTP transport answers to a client of the other.
_WRONG_TRANSPORT = (400, 404, 405)


class UpstreamError(Unavailable):
    """The upstream can't be started or reached. The message holds no secret."""


@dataclass(frozen=True, kw_only=True)
class Upstream:
    """A spec's `upstream`: a command that speaks MCP on stdio, or a URL."""

    command: Sequence[str] = ()
    directory: str = "."
    env: Sequence[str] = ()
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60

    def check_setup(self) -> None:
        """Raise SetupError if a variable is missing."""
        texts = [*self.command, self.url or "", *self.headers.values()]
        named = [name for text in texts for escaped, name in VARIABLE.findall(text) if not escaped]
        if missing := [name for name in dict.fromkeys([*self.env, *named]) if name not in os.environ]:
            raise SetupError(f"The upstream needs the environment variable {', '.join(missing)}, which is not set")
        for name, value in self.headers.items():
            if not re.fullmatch(r"[ -~\t]*", _expanded(value).strip()):
                raise SetupError(f"The value of the upstream's header {name} must be one line of ASCII")

    @asynccontextmanager
    async def connected(
        self, project: Path, on_end: Callable[[], None] = lambda: None, **options: Any
    ) -> AsyncIterator[mcp.Client]:
        """A client that has shaken hands within the timeout. `on_end` is called if the upstream goes away."""
        import anyio
        import mcp
        from mcp.shared.exceptions import ConnectionClosedError

        self.check_setup()
        statuses: list[int] = []
        failure: UpstreamError | None = None
        for attempt in self._attempts():
            is_open = False

            def ended() -> None:
                if is_open:  # noqa: B023 - read only within this turn of the loop
                    on_end()

            transport = watched(self._transport(project, statuses, sse=attempt == "sse"), ended)
            client = mcp.Client(
                transport,
                mode="auto" if attempt == "auto" else "legacy",
                validate_tool_results=False,
                cache=None,
                **options,
            )
            try:
                with anyio.fail_after(self.timeout) as starting:
                    async with client:
                        starting.deadline, is_open = float("inf"), True
                        yield client
                return
            except Exception as error:
                cause = first_cause(error)
                if is_open:
                    raise cause from None
                failure = failure or UpstreamError(f"The upstream {self._why_not(cause, statuses)}")
                if self.command:
                    is_older = isinstance(cause, ConnectionClosedError)
                else:
                    is_older = bool(statuses) and statuses[-1] in _WRONG_TRANSPORT
                if not is_older:
                    break
        assert failure is not None
        raise failure

    def _attempts(self) -> tuple[str, ...]:
        """The ways to connect, in order. The second is for an older server."""
        if self.url is None:
            return ("auto", "legacy")  # Some exit when they are asked which revisions they speak.
        is_sse = urlsplit(_expanded(self.url)).path.rstrip("/").endswith("/sse")
        return ("sse", "auto") if is_sse else ("auto", "sse")

    def _why_not(self, cause: BaseException, statuses: list[int]) -> str:
        from mcp.shared.exceptions import ConnectionClosedError, MCPError

        from ..rest.network import cause_of

        if isinstance(cause, TimeoutError):
            return f"did not answer within {self.timeout:g} seconds"
        if self.command and isinstance(cause, OSError):
            return f"can't be started: {cause.strerror} ({self.command[0]}, run in {self.directory})"
        if self.command and isinstance(cause, ConnectionClosedError):
            return "exited before it answered"
        if statuses and statuses[-1] >= 300:
            advice = "; it wants other credentials" if statuses[-1] in (401, 403) else ""
            return f"answered with HTTP {statuses[-1]}{advice}"
        if isinstance(cause, MCPError) and cause.__cause__ is None:
            return f"does not speak MCP, or refused to: {cause.message[:300]}"
        return f"can't be reached: {cause_of(cause.__cause__ or cause)}"

    @asynccontextmanager
    async def _transport(self, project: Path, statuses: list[int], *, sse: bool) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.sse import sse_client
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        from .exact_numbers import UnmarkingClient, unmarking
        from .http_status import raise_if_busy

        async def note(response: httpx2.Response) -> None:
            statuses.append(response.status_code)

        def http_client(*_: object, **__: object) -> httpx2.AsyncClient:
            headers = {name: _expanded(value).strip() for name, value in self.headers.items()}
            # Each call has a deadline of its own.
            timeout = httpx2.Timeout(self.timeout, read=None)
            return UnmarkingClient(headers=headers, timeout=timeout, event_hooks={"response": [note, raise_if_busy]})

        async with AsyncExitStack() as exits:
            transport: Any
            if self.url is None:
                program, *arguments = map(_expanded, self.command)
                env = {name: os.environ[name] for name in self.env}
                server = StdioServerParameters(command=program, args=arguments, env=env, cwd=project / self.directory)
                # A notebook's `sys.stderr` is no file that a child could write to.
                transport = unmarking(stdio_client(server, errlog=sys.__stderr__ or sys.stderr))
            else:
                path, mark, query = self.url.partition("?")
                url = _expanded(path) + mark + _expanded(query, lambda value: quote(value, safe=""))
                if url != self.url:
                    logging.getLogger("httpx2").setLevel(logging.WARNING)  # It logs each request's URL, secret and all.
                if sse:
                    transport = sse_client(url, httpx_client_factory=http_client)
                else:
                    http = await exits.enter_async_context(http_client())
                    transport = streamable_http_client(
                        url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=None
                    )
            yield await exits.enter_async_context(transport)


def first_cause(error: BaseException) -> BaseException:
    """The exception inside the groups that task groups put around it."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _expanded(text: str, encode: Callable[[str], str] = str) -> str:
    return VARIABLE.sub(lambda found: found[0][1:] if found[1] else encode(os.environ[found[2]]), text)


@asynccontextmanager
async def watched(transport: Any, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    """The transport, telling when its input ends. The SDK tells only the next request, which then can't be repeated."""
    import anyio

    async with transport as (read, write), anyio.create_task_group() as tasks:
        send, receive = anyio.create_memory_object_stream[Any]()

        async def relay() -> None:
            try:
                async for message in read:
                    await send.send(message)
            except (anyio.ClosedResourceError, anyio.BrokenResourceError):
                pass
            finally:
                on_end()
                send.close()

        tasks.start_soon(relay)
        with send, receive:
            try:
                yield receive, write
            finally:
                tasks.cancel_scope.cancel()
