"""A tool whose body is a call to the upstream."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .errors import ERROR_META, ToolError, error_from_code

if TYPE_CHECKING:
    from mcp_types import CallToolResult


@dataclass(frozen=True)
class Relayed:
    """An upstream's result, on its way through the dispatcher."""

    result: CallToolResult


class RelayedError(ToolError):
    """An upstream's result that is an error."""

    code = "upstream_error"

    def __init__(self, result: CallToolResult) -> None:
        super().__init__("\n".join(block.text for block in result.content if block.type == "text") or "The call failed")
        self.result = result

    def as_raised(self) -> ToolError:
        """The error that a server of ours raised. Its refusal of our token is not the caller's fault."""
        match (self.result.meta or {}).get(ERROR_META):
            case {"code": str(code), "message": str(message), "retryable": bool(retryable)} if (
                code != "unauthenticated"
            ):
                return error_from_code(code, message, retryable)
        return self


def response_of(result: CallToolResult) -> object:
    """A result as data: its structured content, or else its one text, or else its list of content blocks."""
    if result.structured_content is not None:
        return result.structured_content
    if len(result.content) == 1 and result.content[0].type == "text":
        return result.content[0].text
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
