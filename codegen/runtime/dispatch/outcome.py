"""Shape a call's result, or its failure, as the spec says."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..bodies.protocol import UNWRAPPED, Invocation, OutputMismatch, Reply
from ..call import Call
from ..errors import InternalError, InvalidInput, SetupError, ToolError, Unavailable
from ..toolset import Toolset
from ..values.content import Content
from ..values.results import sendable, with_base64
from ..values.table_rows import columns_of, cut_rows
from .served_tool import ServedTool

if TYPE_CHECKING:
    from mcp_types import CallToolResult

log = logging.getLogger("toolspec")


@dataclass(slots=True)
class Outcome:
    """How a call ended. The response is in the spec's success shape, or in its error shape if there is an error."""

    call: Call
    response: Any
    error: ToolError | None = None
    relayed: CallToolResult | None = None
    """For a forwarded call: the upstream's result, whole."""
    content: Content | None = None
    """Pictures, files and text beside the response. Where they are the whole result, they are the response too."""
    result: Any = None
    """The response without its envelope."""


def shape(invocation: Invocation, reply: Reply) -> Outcome:
    call = invocation.call
    if reply.error is not None:
        return Outcome(call, invocation.toolset.envelope.error(reply.error, call), reply.error, reply.relayed)
    result = reply.response if invocation.result is UNWRAPPED else invocation.result
    return Outcome(call, reply.response, None, reply.relayed, reply.content, result)


def success_response(tool: ServedTool, invocation: Invocation, result: object) -> object:
    """A result in the spec's envelope, checked against the output schema."""
    call = invocation.call
    response = result = sendable(result, is_finite=tool.body.gives_finite_numbers)
    if tool.mcp_method == "tools/call":
        response = tool.toolset.envelope.success(
            result, tool.success_message(call.arguments, result, call.principal), call
        )
    if response is not result:
        invocation.result = result
    return checked_response(tool, response)


def checked_response(tool: ServedTool, response: object) -> object:
    """The response, with its rows cut down to the output schema. Raises OutputMismatch if it breaks that schema."""
    if tool.output_validator is None:
        return response
    response = with_base64(response, tool.output_validator)
    if tool.body.may_return_rows and tool.toolset.has_tables:
        cut_rows(response, tool.output_validator, columns_of(tool.toolset.module("tables")))
    try:
        return tool.output_validator.check(response, at=["result"], decode=False)
    except InvalidInput as error:
        raise OutputMismatch(error.message, response) from None


def as_tool_error(toolset: Toolset, call: Call, cause: Exception) -> ToolError:
    """What the caller is told of an exception. An unexpected one is logged, and the caller gets only the request id."""
    if type(cause) is InvalidInput and toolset.invalid_input is not InvalidInput:
        return toolset.invalid_input(cause.message, code=cause.code, retryable=cause.retryable)
    if isinstance(cause, ToolError):
        return cause
    if isinstance(cause, SetupError):
        return Unavailable(str(cause), code="not_set_up", retryable=False)
    log.error("request=%s tool=%s raised", call.request_id, call.tool, exc_info=cause)
    error = InternalError(f"{call.tool} failed unexpectedly (request {call.request_id})")
    error.__cause__ = cause
    return error


def cancelled() -> ToolError:
    """What is recorded of a call whose client went away."""
    return ToolError("The call was cancelled", code="cancelled")
