"""Turn a failed request into the error that the caller is told."""

import html
import math
import re
from collections.abc import Iterable
from http.client import responses as reason_phrases
from urllib.parse import quote, quote_plus

from ..data import as_text, dumps
from ..errors import RateLimited, ToolError, error_from_code
from .responses import Response

MAX_MESSAGE_LENGTH = 500

_CODES = {
    **dict.fromkeys((400, 422), "invalid_input"),
    401: "unauthenticated",
    403: "forbidden",
    **dict.fromkeys((404, 410), "not_found"),
    **dict.fromkeys((409, 412, 423), "conflict"),
    **dict.fromkeys((413, 414), "too_large"),
    **dict.fromkeys((408, 502, 503, 504), "unavailable"),
}
# Any other status of 500 or more may come after a write was made, or from a gateway that has lost track of it.
_NOT_ATTEMPTED = (501, 503, 505, 511)
# Where APIs put their message, best first.
_MESSAGE_KEYS = ("message", "detail", "error_description", "errorMessage", "msg", "error", "title")
# Whatever else an error holds may say which fields are wrong. These keys never do.
_NOISE = re.compile(
    r"(stack|trace|traceback|stack_?trace|exception|debug|status(_?code)?|success|ok|type|instance|time(stamp)?"
    r"|(trace|request|correlation)_?id|documentation_?url)",
    re.IGNORECASE,
)
# Anything shorter is no secret, and replacing it would garble the message.
_SHORTEST_SECRET = 4


def status_error(response: Response, *, is_read: bool, secrets: Iterable[str], advice: str = "") -> ToolError:
    """The error for a status of 400 or more."""
    heading = f"The API answered {response.status} {reason_phrases.get(response.status, '')}".strip()
    said = " ".join(redact(_message(response), secrets).split())
    said = said if len(said) <= MAX_MESSAGE_LENGTH else said[: MAX_MESSAGE_LENGTH - 1] + "…"
    message = f"{heading}: {said}" if said else heading
    if response.status >= 500 and response.status not in _NOT_ATTEMPTED and not is_read:
        return outcome_unknown(message)
    code = _CODES.get(response.status, "upstream_error")
    seconds = None if response.retry_after is None else math.ceil(response.retry_after)
    if advice := advice or (f"Try again in {seconds} seconds" if seconds else ""):
        message = f"{message.rstrip('.')}. {advice}"
    if response.status == 429:
        return RateLimited(message, seconds=seconds)
    error = error_from_code(code, message, retryable=code == "unavailable")
    error.is_refusal = True
    return error


def outcome_unknown(cause: str) -> ToolError:
    message = f"{cause.rstrip('.')}. The request may have taken effect: check before you repeat it"
    return error_from_code("outcome_unknown", message, retryable=False)


def redact(text: str, secrets: Iterable[str]) -> str:
    """APIs often quote the key that they refuse."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            for form in (secret, quote(secret, safe=""), quote_plus(secret), dumps(secret)[1:-1]):
                text = text.replace(form, "[redacted]")
    return text


def _message(response: Response) -> str:
    if response.is_binary:
        return ""
    data = response.data()
    if isinstance(data, str) and response.media_type == "text/html":
        title = re.search(r"<title>([^<]*)", data, re.IGNORECASE)
        return html.unescape(title[1] if title else re.sub(r"<[^<>]*>", " ", data))
    if not isinstance(data, dict):
        return as_text(data)
    if isinstance(data.get("error"), dict):
        data = {key: value for key, value in data.items() if key != "error"} | data["error"]
    best = next((key for key in _MESSAGE_KEYS if data.get(key) and isinstance(data[key], str | list)), None)
    if best is None:
        return as_text(data) if data else ""
    rest = {key: value for key, value in data.items() if key != best and value and not _NOISE.fullmatch(key)}
    rest = dict(sorted(rest.items(), key=lambda item: not isinstance(item[1], dict | list)))  # The end may be cut.
    return " ".join(map(as_text, [data[best], *([rest] if rest else [])]))
