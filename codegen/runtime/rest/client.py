"""Send requests to an API on one pool of connections, with redirects and retries.

A write is sent again only after the API has said that it did nothing, and is called failed only then.
"""

import asyncio
import logging
import random
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import httpx2

from ..errors import InvalidInput, ToolError, Unavailable
from ..process import background
from ..values.results import max_reply_bytes
from .auth import Credentials
from .credentials import CredentialSource
from .exchange import Exchange
from .failures import MAX_MESSAGE_LENGTH, outcome_unknown, redact, status_error
from .network import USER_AGENT, cause_of, open_client
from .operation import IDEMPOTENT_METHODS
from .request import Request, escape
from .responses import Response, head_of, read_response
from .settings import ApiSettings

_DEFAULT_HEADERS = {"accept": "application/json, */*;q=0.8", "accept-encoding": "gzip", "user-agent": USER_AGENT}
_MAX_REDIRECTS = 5
_FIRST_BACKOFF = 0.25
# With these statuses the API has turned the request away, so a PUT or DELETE can be sent again as well as a read.
_TURNED_AWAY = (429, 503)
_PASSING = (*_TURNED_AWAY, 408, 502, 504)
# Only these redirects say that the request was not carried out. Servers give 301 and 302 both before and after a write.
_SEND_THERE = (307, 308)
_SEE_OTHER = 303


class ApiClient:
    """Its connections belong to the background event loop, so calls from any loop or thread share them."""

    def __init__(self, api: ApiSettings) -> None:
        self._api = api
        self._http = open_client(httpx2.AsyncClient, timeout=None)  # Each call has one deadline for all its attempts.
        self._credentials = CredentialSource(api)
        logging.getLogger("httpx2").setLevel(logging.WARNING)  # It logs each request's URL, which may hold a key.

    async def send(self, exchange: Exchange) -> Response:
        """A response whose status is below 400, and which for a write says that it was made. Raises ToolError."""
        response = await asyncio.wrap_future(background.submit(self._send_in_time(exchange)))
        for name, value in list(response.headers.items()) if exchange.secrets else ():  # The result may show any.
            if (redacted := redact(value, exchange.secrets)) != value:
                response.headers[name] = redacted
        if response.status >= 400:
            advice = self._credentials.advice(exchange, response.status)
            raise status_error(response, is_read=exchange.is_read, secrets=exchange.secrets, advice=advice)
        if not exchange.is_read and exchange.accepted is None:
            location = response.headers.get("location", "no location")[:MAX_MESSAGE_LENGTH]
            if response.status in _SEND_THERE:
                error = ToolError(
                    f"The API sent the request on to {location}, so nothing was done", code="upstream_error"
                )
                error.is_refusal = True
                raise error
            raise outcome_unknown(f"The API answered {response.status}, with a redirect to {location}")
        return response

    def close(self) -> None:
        background.submit(self._http.aclose())
        background.submit(self._credentials.close())

    async def _send_in_time(self, exchange: Exchange) -> Response:
        deadline = time.monotonic() + exchange.timeout
        try:
            async with asyncio.timeout(exchange.timeout):
                return await self._send_with_retries(exchange, deadline)
        except TimeoutError:
            cause = f"The API did not answer within {round(exchange.timeout, 1):g} seconds"
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            if isinstance(error, httpx2.InvalidURL) and not exchange.may_have_run:
                raise InvalidInput("The arguments make a URL that is too long, or not valid") from None
            what = "broke off its answer" if exchange.may_have_run else "can't be reached"
            cause = f"The API {what}: {cause_of(error)}"
        if exchange.accepted is not None:
            return exchange.accepted
        raise outcome_unknown(cause) if exchange.may_have_run and not exchange.is_read else Unavailable(cause)

    async def _send_with_retries(self, exchange: Exchange, deadline: float) -> Response:
        retried = (
            _PASSING if exchange.is_read else _TURNED_AWAY if exchange.request.method in IDEMPOTENT_METHODS else ()
        )
        for attempt in range(self._api.retries):
            wait = _FIRST_BACKOFF * 2**attempt * random.uniform(0.5, 1)
            try:
                response = await self._send_authorized(exchange)
            except httpx2.TransportError:
                if (exchange.may_have_run and not exchange.is_read) or time.monotonic() + wait >= deadline:
                    raise
            else:
                wait = max(wait, response.retry_after or 0)
                if response.status not in retried or time.monotonic() + wait >= deadline:
                    return response
                exchange.may_have_run = False
            await asyncio.sleep(wait)
        return await self._send_authorized(exchange)

    async def _send_authorized(self, exchange: Exchange) -> Response:
        response = await self._send_following(exchange, await self._credentials.for_request(exchange))
        if response.status == 401 and exchange.access_token is not None:
            # The token was revoked before its time. The request was refused, so any method can be sent again.
            exchange.may_have_run = False
            credentials = await self._credentials.for_request(exchange, rejected=exchange.access_token)
            response = await self._send_following(exchange, credentials)
        return response

    async def _send_following(self, exchange: Exchange, credentials: Credentials) -> Response:
        """Credentials go only to the API's own origin, whatever a redirect says."""
        request = exchange.request
        target = self._api.url_for(exchange.operation.base_url) + request.path
        query = "&".join(f"{escape(name)}={value}" for name, value in request.query if name not in credentials.query)
        url = httpx2.URL(f"{target}{'&' if '?' in target else '?'}{query}" if query else target)
        origin, method, content = url.origin, request.method, request.content
        headers = _headers(request, credentials)
        for _ in range(_MAX_REDIRECTS + 1):
            if url.origin == origin:
                outgoing = httpx2.Request(method, _with_query(url, credentials), headers=headers, content=content)
            else:
                outgoing = httpx2.Request(method, url, headers=_DEFAULT_HEADERS)
            response = await self._send_once(exchange, outgoing)
            is_unconfirmed_write = not exchange.is_read and exchange.accepted is None
            if response.status in _SEND_THERE and is_unconfirmed_write:
                exchange.may_have_run = False
            elif is_unconfirmed_write or response.status not in (301, 302, _SEE_OTHER, *_SEND_THERE):
                break
            elif method != "HEAD" and (response.status == _SEE_OTHER or (response.status, method) == (302, "POST")):
                method, content = "GET", None
                headers.pop("content-type", None)
            following = _location(url, response)
            if following is None or (following.origin != origin and not self._may_leave_for(following, method)):
                break
            url = following
        else:
            if exchange.accepted is None:
                raise ToolError(f"The API redirected more than {_MAX_REDIRECTS} times", code="upstream_error")
        # Where the page that a 303 names can't be had, the write has been made all the same.
        return exchange.accepted if exchange.accepted is not None and response.status >= 300 else response

    async def _send_once(self, exchange: Exchange, request: httpx2.Request) -> Response:
        async def note_sending(event: str, details: dict[str, Any]) -> None:
            if event.endswith("send_request_headers.started") and details["request"].method != b"CONNECT":
                exchange.may_have_run = True

        request.extensions["trace"] = note_sending
        try:
            streamed = await self._http.send(request, stream=True)
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise
        except Exception as error:  # httpx lets some through, such as those of a SOCKS proxy's handshake.
            raise httpx2.TransportError(type(error).__name__) from error
        is_success = streamed.status_code < 300 or streamed.status_code == _SEE_OTHER
        if is_success and not exchange.is_read and exchange.accepted is None:
            exchange.accepted = head_of(streamed)
        # Escaping can make text several times as long, and the whole result has a limit of its own.
        return await read_response(streamed, min(self._api.max_reply_bytes, max_reply_bytes() // 2))

    def _may_leave_for(self, url: httpx2.URL, method: str) -> bool:
        is_listed = any(fnmatchcase(url.host, pattern.lower()) for pattern in self._api.redirect_hosts)
        return is_listed and method in ("GET", "HEAD") and url.scheme in ("http", "https")


def _location(url: httpx2.URL, response: Response) -> httpx2.URL | None:
    with suppress(KeyError, ValueError, httpx2.InvalidURL):
        return url.join(response.headers["location"])
    return None


def _headers(request: Request, credentials: Credentials) -> httpx2.Headers:
    """A credential replaces an argument of the same name."""
    headers = {**_DEFAULT_HEADERS, **request.headers, **credentials.headers}
    if request.content is not None:
        headers["content-type"] = request.headers["content-type"]
    cookies = [(escape(name), value) for name, value in request.cookies if name not in credentials.cookies]
    pairs = [f"{name}={value}" for name, value in (*credentials.cookies.items(), *cookies)]
    if pairs:
        headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), *pairs]))
    return httpx2.Headers(headers, encoding="utf-8")


def _with_query(url: httpx2.URL, credentials: Credentials) -> httpx2.URL:
    keys = [f"{escape(name)}={escape(value)}" for name, value in credentials.query.items() if name not in url.params]
    return url.copy_with(query="&".join(filter(None, [url.query.decode(), *keys])).encode()) if keys else url
