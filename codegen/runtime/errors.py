"""The ways in which a call, or starting up, can fail."""

from collections.abc import Sequence
from typing import Any

# Where an error's code travels in an MCP result, whatever shape the spec gives to its text.
ERROR_META = "toolspec/error"


class ToolError(Exception):
    """A failure that the caller is told about. The message is shown as it is, so it holds no secrets."""

    code = "tool_error"
    retryable = False
    is_refusal = False
    """Whether the write is known not to have been made, where the code alone leaves that open."""
    original: "ToolError | None" = None
    """The error that this one restates, with what took effect before it."""

    def __init__(self, message: str, *, code: str | None = None, retryable: bool | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code is not None:
            self.code = code
        if retryable is not None:
            self.retryable = retryable

    def _render_traceback_(self) -> list[str]:
        """What IPython shows. The frames are the dispatcher's, and say nothing of the cause."""
        chain: list[BaseException] = [self]
        cause = self.__cause__ if isinstance(self, InternalError) else None
        while cause is not None and cause not in chain:
            chain.append(cause)
            cause = cause.__cause__ if cause.__suppress_context__ else cause.__context__
        return [_one_line(self), *(f"caused by {_one_line(each)}" for each in chain[1:])]


class InvalidInput(ToolError):
    """An argument breaks the tool's schema, or can't be stored."""

    code = "invalid_input"


class TooLarge(ToolError):
    """The arguments, or the result, are past a limit of size or nesting."""

    code = "too_large"


class Unauthenticated(ToolError):
    """The call doesn't say who is calling."""

    code = "unauthenticated"


class Forbidden(ToolError):
    """The caller may not do this."""

    code = "forbidden"


class InsufficientScope(Forbidden):
    """The caller's token lacks a scope. Over HTTP, the response challenges the client to get one that has them all."""

    def __init__(self, message: str, scopes: Sequence[str]) -> None:
        super().__init__(message)
        self.scopes = scopes


class ConfirmationRequired(ToolError):
    """The tool runs only once a person has answered `question`, and nobody has."""

    code = "confirmation_required"

    def __init__(self, message: str, *, question: str = "", token: str | None = None, **details: Any) -> None:
        super().__init__(message, **details)
        self.question = question
        self.token = token


class ConfirmationDeclined(ToolError):
    """The person was asked, and did not approve."""

    code = "confirmation_declined"


class RateLimited(ToolError):
    """The caller has used up their calls for now, and may try again in `seconds`."""

    code = "rate_limited"
    retryable = True

    def __init__(self, message: str, *, seconds: int | None = None, **details: Any) -> None:
        super().__init__(message, **details)
        self.seconds = seconds


class TimedOut(ToolError):
    """The call ran past its tool's `timeout`, and its transaction was rolled back."""

    code = "timeout"


class NotFound(ToolError):
    """There is no such thing, or it is another user's."""

    code = "not_found"


class Conflict(ToolError):
    """The data is not in a state that allows the call."""

    code = "conflict"


class Unavailable(ToolError):
    """Something that the tool needs is busy, full or out of reach."""

    code = "unavailable"
    retryable = True


class PartlyDone(ToolError):
    """The call failed after a step had changed something that no rollback undoes. The message names those steps."""

    code = "partly_done"


class InternalError(ToolError):
    """An unexpected exception. The message has only the request id; the detail is in the log."""

    code = "internal_error"


class SetupError(Exception):
    """A setting or a handler is wrong, so the tools can't be served."""

    def _render_traceback_(self) -> list[str]:
        return [_one_line(self)]


def _one_line(error: BaseException) -> str:
    # The message may quote a user's text, which must not colour or move anything.
    return f"\x1b[31m{type(error).__name__}\x1b[0m: " + str(error).replace("\x1b", "\\x1b")


_BY_CODE = {kind.code: kind for kind in ToolError.__subclasses__()}


def error_from_code(code: str, message: str, retryable: bool) -> ToolError:
    """Rebuild an error that crossed a wire."""
    return _BY_CODE.get(code, ToolError)(message, code=code, retryable=retryable)
