"""Read an API's response, up to a limit of size."""

import json
import math
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from ..data import loads
from .operation import is_json, is_text, media_type


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx2.Headers = field(repr=False)
    content: bytes = field(repr=False)
    encoding: str
    is_cut: bool = False
    is_lost: bool = False
    """Whether only the head has arrived."""

    @property
    def media_type(self) -> str:
        return media_type(self.headers.get("content-type", ""))

    @property
    def is_binary(self) -> bool:
        """Whether the content is no text. One that is labelled as text, but isn't, keeps its bytes too."""
        if not self.content or (self.media_type and not is_text(self.media_type)):
            return bool(self.content)
        try:
            self.content.decode(self.encoding)
        except UnicodeDecodeError:
            return not self.is_cut
        return False

    @property
    def filename(self) -> str | None:
        message = Message()
        message["content-disposition"] = self.headers.get("content-disposition", "")
        return message.get_filename()

    @property
    def retry_after(self) -> float | None:
        """The seconds that the API asks us to wait."""
        text = self.headers.get("retry-after", "")
        with suppress(ValueError, OverflowError):
            seconds = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
            return seconds if 0 < seconds < math.inf else None
        return None

    def text(self) -> str:
        return self.content.decode(self.encoding, errors="replace")

    def json(self) -> Any:
        return loads(self.text().removeprefix("\ufeff"))

    def data(self, *, expects_json: bool = False) -> Any:
        """The content as JSON if it is that, and otherwise as text. With `expects_json`, its label is ignored."""
        if expects_json or is_json(self.media_type) or not self.media_type:
            with suppress(ValueError, RecursionError):
                return self.json()
        return self.text()


def head_of(streamed: httpx2.Response) -> Response:
    return Response(streamed.status_code, streamed.headers, b"", "utf-8", is_lost=True)


async def read_response(streamed: httpx2.Response, limit: int) -> Response:
    """The limit counts decompressed bytes. Past it the connection is closed, so the rest is never read."""
    content = bytearray()
    async with aclosing(streamed):
        async for chunk in streamed.aiter_bytes():
            content += chunk
            if len(content) > limit:
                break
    encoding = streamed.encoding or "utf-8"
    response = Response(streamed.status_code, streamed.headers, bytes(content[:limit]), encoding, len(content) > limit)
    if response.status < 300 and not response.is_cut and _ends_early(response):
        raise httpx2.RemoteProtocolError("The JSON ends in the middle")
    return response


def _ends_early(response: Response) -> bool:
    """Without a length, a connection that breaks looks like the end of the content. Only the JSON itself can tell.

    A proxy may give such a fragment a length. There it is told from mislabelled text by where the parser stops.
    """
    has_length = "content-length" in response.headers
    if not (is_json(response.media_type) or not (response.media_type or has_length)):
        return False
    if has_length and response.content.rstrip().endswith((b"}", b"]")) and _is_balanced(response.content):
        return False  # Nearly every reply, which is spared a second parse.
    try:
        response.json()
    except json.JSONDecodeError as error:
        is_at_end = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        is_cut = is_at_end if has_length else error.msg != "Extra data"
        return is_cut and error.doc.lstrip().startswith(("{", "[", '"'))
    except (ValueError, RecursionError):
        pass
    return False


def _is_balanced(content: bytes) -> bool:
    return content.count(b"{") + content.count(b"[") == content.count(b"}") + content.count(b"]")
