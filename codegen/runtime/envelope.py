"""The shape around every result and error. A spec's `envelope` generates a subclass."""

from typing import Any

from .call import Call
from .data import as_text, lookup
from .errors import ToolError


class BaseEnvelope:
    """No envelope: a result stands bare."""

    def success(self, result: Any, message: str, call: Call) -> object:
        return result

    def error(self, error: ToolError, call: Call) -> object:
        return {"error": {"code": error.code, "message": error.message}}

    def error_message(self, response: object) -> str | None:
        """The message of a response in the error shape, and None for any other."""
        if isinstance(response, dict) and response.keys() == {"error"}:
            message = lookup(response, "error", "message")
            return message if isinstance(message, str) else None
        return None

    def success_sentence(self, response: object) -> str:
        """What an agent reads after a call that worked."""
        return as_text(response)

    def error_sentence(self, message: str) -> str:
        """What an agent reads after a call that failed."""
        return f"Error: {message}"
