"""Who sent a request: by its bearer token, by the host app's own login, or by a flag. Each way is a `Login`."""

import inspect
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..auth.principal import MAX_CALLER_LENGTH, Principal, identifier_text
from ..auth.public_url import public_url
from ..auth.tokens import ANY_TENANT, Verifier
from ..errors import Forbidden, InsufficientScope, NotFound, SetupError, ToolError, Unauthenticated, Unavailable
from .hosts import is_outside

Default = TypeVar("Default")

METADATA = "/.well-known/oauth-protected-resource"
_ENTRA = re.compile(r"https://(login\.microsoftonline\.(com|us)|[\w-]+\.ciamlogin\.com)/")
_OPENID_SCOPES = ("openid", "profile", "email", "offline_access")

Authenticate = Callable[[Request], Awaitable[Principal | str | None] | Principal | str | None]
"""A host app's login. It gives the caller, or their id, or None for a request that is not signed in."""


class Login(ABC):
    @abstractmethod
    async def principal(self, request: Request) -> Principal:
        """Who sent the request. Raises ToolError if it is refused."""

    def check_open_route(self, request: Request) -> None:  # noqa: B027 - most logins have nothing to check
        """Raise ToolError if even a route that needs no caller is closed to this request."""

    def challenge(self, error: ToolError, request: Request) -> str | None:
        """The `WWW-Authenticate` header that goes with an error, if any does."""
        if isinstance(error, InsufficientScope):
            details = {"error": "insufficient_scope", "scope": " ".join(error.scopes)}
        elif isinstance(error, Unauthenticated):
            details = {"error": "invalid_token"} if "authorization" in request.headers else {}
        else:
            return None
        details |= self._challenge_details(error, request)
        return ("Bearer " + ", ".join(f'{name}="{value}"' for name, value in details.items())).strip()

    def _challenge_details(self, error: ToolError, request: Request) -> dict[str, str]:
        return {}


class TokenLogin(Login):
    """A JWT in the Authorization header, checked as the `JWT_*` settings say. `scopes` are all that tools need."""

    def __init__(self, subject_claim: str, scopes: Sequence[str] = ()) -> None:
        self._scopes = scopes
        self.sign_in_scopes = _scope_setting("JWT_SIGN_IN_SCOPES").replace(",", " ").split()
        self._scope_prefix = _scope_setting("JWT_SCOPE_PREFIX")
        self._verifier = Verifier(subject_claim)
        self._public_url = public_url()

    async def principal(self, request: Request) -> Principal:
        scheme, _, token = only_header(request, "authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated("Send a token, in the header `Authorization: Bearer TOKEN`")
        return await self._verifier.principal(token.strip())

    def metadata(self, request: Request) -> dict[str, object]:
        """RFC 9728: where an MCP client can get a token, and what to ask for."""
        if self._verifier.issuer is None:
            raise NotFound("This server names no provider to sign in with, since JWT_ISSUER is not set")
        metadata: dict[str, object] = {
            "resource": self._base_url(request) + ("/mcp" if request.url.path.endswith("/mcp") else ""),
            "authorization_servers": [self._verifier.issuer.replace(ANY_TENANT, "organizations")],
            "bearer_methods_supported": ["header"],
        }
        if scopes := self._as_requested([*self.sign_in_scopes, *self._scopes], request):
            metadata["scopes_supported"] = scopes
        return metadata

    def _challenge_details(self, error: ToolError, request: Request) -> dict[str, str]:
        scopes: list[str] = self.sign_in_scopes
        if isinstance(error, InsufficientScope):
            # Some clients ask for exactly these, and would lose the scopes that they have.
            held = [scope for scope in self._scopes if scope in request.state.principal.scopes]
            scopes = [*scopes, *error.scopes, *held]
        details = {"scope": " ".join(self._as_requested(scopes, request))} if scopes else {}
        if self._verifier.issuer is not None:
            details["resource_metadata"] = f"{self._base_url(request)}{METADATA}/mcp"
        return details

    def _as_requested(self, scopes: Iterable[str], request: Request) -> list[str]:
        """Entra wants each scope under the resource's URI, and puts only its short name in the token."""
        prefix, names = self._scope_prefix, list(dict.fromkeys(scopes))
        if _ENTRA.match(self._verifier.issuer or ""):
            prefix, names = prefix or f"{self._base_url(request)}/mcp/", names or [".default"]
        return [name if name in _OPENID_SCOPES or "://" in name else prefix + name for name in names]

    def _base_url(self, request: Request) -> str:
        """Where the caller finds this app. The Host header has been checked by now."""
        scope = request.scope
        return self._public_url or f"{scope['scheme']}://{request.headers['host']}{scope.get('root_path', '')}"


class HostAppLogin(Login):
    """`create_app(authenticate=…)`. A plain function runs in a thread, as a FastAPI dependency does."""

    def __init__(self, authenticate: Authenticate) -> None:
        self._authenticate = authenticate

    async def principal(self, request: Request) -> Principal:
        authenticate: Callable[[Request], Any] = self._authenticate
        try:
            if inspect.iscoroutinefunction(authenticate):
                found = authenticate(request)
            else:
                found = await run_in_threadpool(authenticate, request)
            caller = await found if inspect.isawaitable(found) else found
        except HTTPException as refusal:
            kind = {401: Unauthenticated, 403: Forbidden}.get(refusal.status_code)
            raise (kind or (Unavailable if refusal.status_code >= 500 else Forbidden))(str(refusal.detail)) from None
        if caller is None:
            raise Unauthenticated("Sign in first")
        principal = Principal.of(caller)
        if (subject := identifier_text(principal.subject)) is None:
            raise Unauthenticated(f"The caller's id must be 1 to {MAX_CALLER_LENGTH} printable characters")
        return replace(principal, subject=subject)


class NoLogin(Login):
    """`--no-auth`: every request is made as one principal, who may be nobody."""

    def __init__(self, principal: Principal) -> None:
        self._principal = principal

    async def principal(self, request: Request) -> Principal:
        self.check_open_route(request)
        return self._principal

    def check_open_route(self, request: Request) -> None:
        if is_outside(own_address(request)):
            raise Forbidden("This server checks no tokens, so it answers on loopback only")


def _scope_setting(variable: str) -> str:
    text = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[ !#-\[\]-~]*", text):
        raise SetupError(f"{variable} must be ASCII, with no quote or backslash")
    return text


def only_header(request: Request, name: str, absent: Default) -> str | Default:
    """A header's value. A repeated one is taken as empty, and so passes no check: a proxy may have judged the other."""
    values = request.headers.getlist(name)
    return absent if not values else values[0] if len(values) == 1 else ""


def own_address(request: Request) -> str:
    """The address that the request came to."""
    address: str = (request.scope.get("server") or ("",))[0]
    return address
