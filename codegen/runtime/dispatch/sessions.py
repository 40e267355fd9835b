"""Join a call to its session, for a spec that has `sessions`, and note there how it ended."""

import asyncio
import logging

from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call, SessionStore
from ..errors import ToolError
from ..import_paths import resolve
from ..process.exits import exits_as_errors
from .outcome import as_tool_error, cancelled
from .served_tool import ServedTool

log = logging.getLogger("toolspec")


async def join(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    call, toolset = invocation.call, tool.toolset
    store: SessionStore = resolve(toolset.session_store or "")
    call.session_id = await store.join(call, call.arguments.get(toolset.session_parameter or ""))
    error: ToolError | None = cancelled()
    try:
        with exits_as_errors():
            reply = await proceed(invocation)
        error = reply.error
        return reply
    except Exception as cause:
        error = as_tool_error(toolset, call, cause)
        raise error from error.__cause__
    finally:
        try:
            await asyncio.shield(_record(store, call, error))
        except Exception:
            # The call has had its effect, so its answer stands.
            log.exception("request=%s could not be recorded in its session", call.request_id)


async def _record(store: SessionStore, call: Call, error: ToolError | None) -> None:
    with exits_as_errors():  # This runs as a task of its own, from which SystemExit would stop the event loop.
        await store.record(call, error)
