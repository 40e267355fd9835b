"""Access tokens from an OAuth token endpoint, kept in memory until shortly before they expire."""

import asyncio
import hashlib
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urljoin

import httpx2
from authlib.integrations.httpx_client import AsyncOAuth2Client, OAuthError

from ..errors import SetupError, Unauthenticated, Unavailable
from .auth import Grant, TokenExchange, expand, variables
from .network import cause_of, open_client

_RENEWAL_MARGIN = 30
_MAX_TOKENS = 10_000
# The standard has servers take the client's credentials in a header, but many look only in the form.
_CLIENT_METHODS = ("client_secret_basic", "client_secret_post")


@dataclass
class _Token:
    value: str = field(default="", repr=False)
    renew_at: float = -math.inf
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Tokens:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._clients: dict[tuple[str, str], AsyncOAuth2Client] = {}
        self._tokens: OrderedDict[bytes, _Token] = OrderedDict()

    async def get(self, scheme: Grant, base_url: str, subject: str | None = None, rejected: str | None = None) -> str:
        """A token other than the `rejected` one. Calls that need a new token at once share one grant.

        `subject` is the caller's own token, for an exchange. Only a call that brings it again gets the same result.
        """
        texts = (scheme.token_url, scheme.client_id, scheme.client_secret)
        token_url, client_id, secret = map(expand, texts)
        if token_url is None or client_id is None or secret is None:
            raise SetupError(f"The API's token request needs {' and '.join(variables(*texts))}")
        url, form = urljoin(f"{base_url}/", token_url), scheme.form(subject)
        token = self._cached(hashlib.sha256(repr((url, client_id, secret, form)).encode()).digest())
        async with token.lock:
            if self._clock() >= token.renew_at or token.value == rejected:
                asked_at = self._clock()
                granted = await self._grant(scheme, self._client(client_id, secret), url, form)
                lifetime = _lifetime(granted)
                token.value = granted["access_token"]
                token.renew_at = asked_at + max(lifetime - _RENEWAL_MARGIN, lifetime / 2)
            return token.value

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def _cached(self, key: bytes) -> _Token:
        token = self._tokens.setdefault(key, _Token())
        self._tokens.move_to_end(key)
        if len(self._tokens) > _MAX_TOKENS:
            self._tokens.popitem(last=False)
        return token

    def _client(self, client_id: str, secret: str) -> AsyncOAuth2Client:
        if (client_id, secret) not in self._clients:
            client = open_client(AsyncOAuth2Client, client_id=client_id, client_secret=secret or None, timeout=None)
            client.register_compliance_hook("access_token_response", _unless_busy)
            self._clients[client_id, secret] = client
        return self._clients[client_id, secret]

    async def _grant(self, scheme: Grant, client: AsyncOAuth2Client, url: str, form: dict[str, str]) -> Any:
        body = urlencode({key: value for key, value in form.items() if key != "grant_type"})
        codes = []
        for method in _CLIENT_METHODS if client.client_secret else ("none",):
            try:
                granted = await client.fetch_token(
                    url, body, grant_type=form["grant_type"], auth=client.client_auth(method)
                )
            except OAuthError as error:
                codes.append(str(error.error))
            except httpx2.HTTPStatusError as error:
                codes.append(f"status_{error.response.status_code}")
            except httpx2.HTTPError as error:
                raise Unavailable(f"The API's token endpoint can't be reached: {cause_of(error)}") from None
            except ValueError:
                break
            else:
                if isinstance(granted.get("access_token"), str):
                    return granted
        raise _refusal(scheme, codes, client.client_secret)


def _unless_busy(response: httpx2.Response) -> httpx2.Response:
    if response.status_code == 429 or response.status_code >= 500:
        raise Unavailable(f"The API's token endpoint answered {response.status_code}; the request was not sent")
    return response


def _refusal(scheme: Grant, codes: list[str], secret: str | None) -> Unauthenticated:
    """Only an error's code is quoted, since its description may hold a token."""
    code = next((each for each in codes if each != "invalid_client"), codes[0] if codes else "")
    reason = f" ({code})" if code.isidentifier() and len(code) < 40 and not (secret and secret in code) else ""
    if isinstance(scheme, TokenExchange) and code in ("invalid_grant", "invalid_request", "access_denied"):
        return Unauthenticated(f"The API's token endpoint would not exchange the caller's token{reason}")
    names = " and ".join(variables(scheme.client_id, scheme.client_secret)) or "the client's id"
    return Unauthenticated(f"The API's token endpoint gave no token{reason}; check {names}")


def _lifetime(granted: Any) -> float:
    """A token of unknown lifetime is used until the API refuses it."""
    with suppress(KeyError, TypeError, ValueError):
        return float(granted["expires_in"])
    return math.inf
