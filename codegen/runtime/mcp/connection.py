"""A connection to an MCP server, for the typed client and for a tool set's upstream.

It lives on the background loop, since callers come from several event loops, some of which last for one call.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import TypeVar

import httpx2
import mcp
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import CallToolResult
from pydantic import ValidationError

from ..call import Progress
from ..data import JsonObject
from ..errors import ToolError, Unavailable
from ..process import background
from .exact_numbers import marked, with_exact_content
from .http_status import BusyStatus

T = TypeVar("T")

# Opens a session, or raises an error fit to show. Its argument is to be called if the server goes away.
Opener = Callable[[Callable[[], None]], AbstractAsyncContextManager[mcp.Client]]
Request = Callable[[mcp.Client, ProgressFnT], Awaitable[T]]

_Report = tuple[float, float | None, str | None]
_PROBE_SECONDS = 2
_NOT_REPEATED = "The call may have run, so it was not repeated"


class Connection:
    """Connects on first use, and again after a loss. Any task, loop or thread may use it.

    `peer` is what messages call the server. `timeout` is the longest wait for a result or its next progress report.
    `marks_numbers` says that the opener's transport takes the marks of `exact_numbers` off what it sends.
    """

    def __init__(self, opener: Opener, *, peer: str, timeout: float | None = None, marks_numbers: bool = True) -> None:
        self._marks_numbers = marks_numbers
        self._opener = opener
        self._peer = peer
        self._timeout = timeout
        self._sessions: list[_Session] = []
        self.protocol_version: str | None = None

    async def connect(self) -> None:
        await self.request(lambda client, _: asyncio.sleep(0))

    async def call_tool(self, name: str, arguments: JsonObject, progress: Progress | None = None) -> CallToolResult:
        """The server's result, which may be a tool's error."""
        sent = marked(arguments) if self._marks_numbers else arguments
        result = await self.request(
            lambda client, report: client.call_tool(name, sent, progress_callback=report if progress else None),
            progress,
        )
        return with_exact_content(result)

    async def request(self, send: Request[T], progress: Progress | None = None) -> T:
        """Run `send` with the SDK's client. Raises MCPError if the server refuses, and ToolError if no answer comes.

        A request that may have run is never repeated. `progress` is called in the caller's own task.
        """
        here = asyncio.get_running_loop()
        reports: asyncio.Queue[_Report | None] = asyncio.Queue()
        work = self._request(send, lambda report: here.call_soon_threadsafe(reports.put_nowait, report))
        answer = asyncio.wrap_future(background.submit(work))
        answer.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            while (report := await reports.get()) is not None:
                if progress is not None:
                    await progress(*report)
            return answer.result()
        finally:
            answer.cancel()

    async def aclose(self) -> None:
        """End the connection, and the server if it is a child process. A later request connects again."""
        await asyncio.wrap_future(background.submit(self._close()))

    def close(self, *, wait: bool = True) -> None:
        """The same without `await`. A finalizer must not wait, and the background loop can't."""
        if self._sessions:
            closing = background.submit(self._close())
            if wait and not background.is_current():
                closing.result()

    async def _close(self) -> None:
        sessions, self._sessions = self._sessions, []
        for session in sessions:
            session.retire(at_once=True)
        await asyncio.gather(*(session.task for session in sessions), return_exceptions=True)

    def _session(self) -> "_Session":
        if not self._sessions or self._sessions[-1].is_retired:
            self._sessions = [*(each for each in self._sessions if not each.task.done()), _Session(self._opener)]
        return self._sessions[-1]

    async def _request(self, send: Request[T], report: Callable[[_Report], object]) -> T:
        # A server that has forgotten the session has not run the request, so only then is it sent a second time.
        for _ in range(2):
            session = self._session()
            async with session as client:
                self.protocol_version = client.protocol_version
                try:
                    return await self._within_timeout(client, send, report)
                except SessionNotFoundError:
                    session.retire()
                except ConnectionClosedError as error:
                    if not isinstance(error.__cause__, BusyStatus):
                        session.retire()
                    raise self._lost(error.__cause__) from None
                except TimeoutError:
                    if not await _is_alive(client):
                        session.retire()
                    waited = f"{self._peer} did not answer within {self._timeout:g} seconds"
                    raise Unavailable(f"{waited}. {_NOT_REPEATED}", retryable=False) from None
                except ValidationError:
                    raise ToolError(f"{self._peer}'s answer is not valid MCP. {_NOT_REPEATED}") from None
        raise Unavailable(f"{self._peer} forgets each session as soon as it starts")

    async def _within_timeout(self, client: mcp.Client, send: Request[T], report: Callable[[_Report], object]) -> T:
        async with asyncio.timeout(self._timeout) as deadline:

            async def on_progress(progress: float, total: float | None, message: str | None) -> None:
                with suppress(RuntimeError):  # The request, or its caller's loop, has ended.
                    if self._timeout is not None:
                        deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)
                    report((progress, total, message))

            return await send(client, on_progress)

    def _lost(self, cause: BaseException | None) -> Unavailable:
        """The error for a request that got no answer. It is retryable only if the request is known not to have run."""
        if isinstance(cause, BusyStatus):
            answered = f"{self._peer} answered with HTTP {cause.status}"
            if cause.may_have_run:
                return Unavailable(f"{answered}. {_NOT_REPEATED}", retryable=False)
            return Unavailable(f"{answered}; try again later")
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            return Unavailable(f"{self._peer} can't be reached ({type(cause).__name__})")
        return Unavailable(f"{self._peer} went away during the call. {_NOT_REPEATED}", retryable=False)


class _Session:
    """One run of a child process, or one session with a server. Once retired, it closes after its last request.

    The SDK wants a client opened and closed by the same task, so a task holds it.
    """

    def __init__(self, opener: Opener) -> None:
        self.is_retired = False
        self._requests = 0
        self._finished = asyncio.Event()
        self._client: asyncio.Future[mcp.Client | Exception] = asyncio.Future()
        self.task = asyncio.create_task(self._hold(opener))
        self.task.add_done_callback(lambda _: self._fail(Unavailable("The connection was closed")))

    async def __aenter__(self) -> mcp.Client:
        client = await asyncio.shield(self._client)
        if isinstance(client, Exception):
            raise client
        self._requests += 1
        return client

    async def __aexit__(self, *_: object) -> None:
        self._requests -= 1
        if self.is_retired:
            self.retire()

    def retire(self, *, at_once: bool = False) -> None:
        self.is_retired = True
        if at_once and not self._client.done():
            self.task.cancel()
        if at_once or not self._requests:
            self._finished.set()

    async def _hold(self, opener: Opener) -> None:
        try:
            async with opener(self.retire) as client:
                self._client.set_result(client)
                await self._finished.wait()
        except Exception as error:
            error.__context__ = None  # With an exception group there, a notebook prints the SDK's whole traceback.
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.is_retired = True
        if not self._client.done():
            self._client.set_result(error)


async def _is_alive(client: mcp.Client) -> bool:
    """A slow call must not cost a working server its state, but one that is stuck has to be replaced."""
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            await client.list_tools()
    except (TimeoutError, ConnectionClosedError):
        return False
    except (MCPError, ValidationError):
        pass
    return True
