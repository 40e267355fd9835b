"""How every request to an API, to its token endpoint or for its document reaches the network."""

import os
import socket
import ssl
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar

import httpx2

from ..errors import SetupError

Client = TypeVar("Client")

USER_AGENT = "toolspec"


def open_client(kind: Callable[..., Client], **options: Any) -> Client:
    """An httpx client of this kind. Raises SetupError if the environment's proxy or certificates can't be used."""
    try:
        return kind(
            headers={"user-agent": USER_AGENT},
            # Callers share a client, so a cookie from one's reply must never go out with another's request.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            mounts={"all://127.0.0.1": None, "all://localhost": None},  # A proxy's loopback is not ours.
            **options,
        )
    except (ValueError, ImportError, httpx2.InvalidURL):  # The error would quote the proxy's password.
        raise SetupError(
            "A proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY must be an http://, https:// or socks5:// URL, "
            "and NO_PROXY a list of hosts"
        ) from None
    except OSError as error:
        raise SetupError(f"The certificates of SSL_CERT_FILE or SSL_CERT_DIR can't be read: {error.strerror}") from None


def cause_of(error: BaseException) -> str:
    """Why a request failed, in words that hold neither its URL nor a header."""
    if isinstance(error, httpx2.ProxyError):
        return f"the proxy refused: {error}"
    if isinstance(error, httpx2.TimeoutException):
        return "it timed out"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, socket.gaierror):
            return "its host's name is not known"
        if isinstance(cause, ssl.SSLError):
            return f"TLS failed: {getattr(cause, 'verify_message', None) or cause.reason or cause}"
        if isinstance(cause, OSError) and cause.errno:
            return os.strerror(cause.errno).lower()
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__ or cause.__context__
    known = {
        httpx2.RemoteProtocolError: "it hung up, or doesn't speak HTTP",
        httpx2.DecodingError: "its reply can't be decompressed",
        httpx2.TooManyRedirects: "it redirects without end",
    }
    return next((words for kind, words in known.items() if isinstance(error, kind)), type(error).__name__)
