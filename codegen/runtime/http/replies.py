"""Reading a request's JSON, and answering in the spec's shapes."""

import json
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ..call import Call
from ..data import dumps
from ..errors import (
    ConfirmationRequired,
    Conflict,
    Forbidden,
    InternalError,
    InvalidInput,
    NotFound,
    PartlyDone,
    RateLimited,
    TimedOut,
    TooLarge,
    ToolError,
    Unauthenticated,
    Unavailable,
)
from ..toolset import Toolset
from ..values.limits import LARGE_TEXT_BYTES, MAX_ARGUMENT_BYTES, off_the_loop, read_request
from .hosts import Misdirected

# Room for the largest arguments, when a client escapes all that isn't ASCII.
MAX_BODY_BYTES = 4 * MAX_ARGUMENT_BYTES

# A response carries an approval's token in this header, and the request that confirms the call sends it back.
CONFIRMATION_HEADER = "Toolspec-Confirmation"

_STATUS: dict[type, int] = {
    ToolError: 400,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Misdirected: 421,
    InvalidInput: 422,
    ConfirmationRequired: 428,
    RateLimited: 429,
    InternalError: 500,
    PartlyDone: 500,
    Unavailable: 503,
    TimedOut: 504,
}


def json_reply(data: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(dumps(data), status, headers, "application/json")


def error_reply(error: ToolError, response: object, challenge: str | None = None) -> Response:
    """`response` is the error, already in the spec's shape. `challenge` is the `WWW-Authenticate` header."""
    status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
    headers = {} if challenge is None else {"WWW-Authenticate": challenge}
    if isinstance(error, RateLimited) and error.seconds is not None:
        headers["Retry-After"] = str(error.seconds)
    if isinstance(error, ConfirmationRequired) and error.token is not None:
        headers[CONFIRMATION_HEADER] = error.token
    return json_reply(response, status, headers)


def shaped(error: ToolError, toolset: Toolset, request: Request) -> object:
    """An error that arose outside any tool, in the spec's shape."""
    call = Call(tool=request.path_params.get("tool", ""), request_id=request.state.request_id)
    return toolset.envelope.error(error, call)


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    """Raises TooLarge as soon as the body is known to be past the limit."""
    declared = request.headers.get("content-length", "")
    if not declared.isdecimal() or int(declared[:20]) <= limit:
        body = bytearray()
        while len(body) <= limit:
            message = await request.receive()
            if message["type"] != "http.request":
                raise ClientDisconnect
            body += message.get("body", b"")
            if not message.get("more_body") and len(body) <= limit:
                return bytes(body)
    raise TooLarge(f"The request's body is larger than {limit:,} bytes")


async def parsed(body: bytes) -> Any:
    """Raises TooLarge for too many values, and what `loads` raises."""
    return read_request(body) if len(body) <= LARGE_TEXT_BYTES else await off_the_loop(lambda: read_request(body))


async def read_json(request: Request, limit: int = MAX_BODY_BYTES) -> Any:
    """The body's data. No body at all is an empty object."""
    try:
        return await parsed(await read_body(request, limit) or b"{}")
    except RecursionError:
        raise TooLarge("The request's body is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"The request's body is not JSON: {error}") from None
    except ValueError:
        raise InvalidInput("The request's body must be JSON in UTF-8, with numbers of ordinary length") from None
