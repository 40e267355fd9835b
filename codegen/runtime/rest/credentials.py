"""Choose the credentials that a request carries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .auth import Credentials, Grant, TokenExchange, bearer, read_variable
from .exchange import Exchange
from .operation import Operation
from .settings import ApiSettings

if TYPE_CHECKING:
    from .oauth import Tokens


class CredentialSource:
    def __init__(self, api: ApiSettings) -> None:
        self._api = api
        self._tokens: Tokens | None = None

    async def close(self) -> None:
        if self._tokens is not None:
            await self._tokens.close()

    async def for_request(self, exchange: Exchange, rejected: str | None = None) -> Credentials:
        """`rejected` is an access token that the API has just refused. The exchange notes each value as a secret."""
        fixed, secret = self._api.fixed_credentials(), exchange.own_credentials
        is_callers = secret is not None
        if secret is None:
            secret, is_callers = await self._from_schemes(exchange, rejected, "authorization" in fixed.headers)
        credentials = fixed | secret if is_callers else secret | fixed
        credentials.check()
        values = [*secret.headers.values(), *secret.query.values(), *secret.cookies.values()]
        exchange.secrets |= {value.rpartition(" ")[2] for value in values}
        exchange.secrets |= set(map(read_variable, self._api.credential_variables()))
        return credentials

    def advice(self, exchange: Exchange, status: int) -> str:
        """Which variables to look at, for a request that the API has refused with this status."""
        if status not in (401, 403) or exchange.own_credentials is not None:
            return ""
        schemes = [name for names in self._alternatives(exchange.operation) for name in names]
        named = self._api.credential_variables(schemes)
        given, unset = [name for name in named if read_variable(name)], [n for n in named if not read_variable(n)]
        advice = [f"Check {', '.join(given)}"] if given else []
        advice += [f"Not set in the server's environment: {', '.join(unset)}"] if unset else []
        return ". ".join(advice) if status == 401 or not given else ""

    async def _from_schemes(
        self, exchange: Exchange, rejected: str | None, has_authorization: bool
    ) -> tuple[Credentials, bool]:
        """The credentials of the first alternative whose variables are all set, and whether they are the caller's."""
        for names in self._alternatives(exchange.operation):
            schemes, is_callers = [self._api.auth[name] for name in names], self._is_callers(names)
            if not (
                is_callers
                or all(each.credentials() or (isinstance(each, Grant) and each.can_grant) for each in schemes)
            ):
                continue
            found = Credentials()
            for scheme in sorted(schemes, key=lambda each: isinstance(each, TokenExchange)):
                if ready := scheme.credentials():
                    found |= ready
                elif isinstance(scheme, TokenExchange) or (isinstance(scheme, Grant) and not has_authorization):
                    exchange.access_token = await self._access_token(scheme, exchange.callers_token, rejected)
                    found |= bearer(exchange.access_token)
            return found, is_callers
        return Credentials(), False

    async def _access_token(self, scheme: Grant, subject: str | None, rejected: str | None) -> str:
        if self._tokens is None:
            from .oauth import Tokens  # It loads Authlib, which most APIs never need.

            self._tokens = Tokens()
        return await self._tokens.get(scheme, self._api.url_for(), subject, rejected)

    def _alternatives(self, operation: Operation) -> Sequence[Sequence[str]]:
        """An exchange comes first and is never passed over, or a shared key would serve in the user's name."""
        listed = [[name] for name in self._api.auth] if operation.auth is None else operation.auth
        return sorted(listed, key=lambda names: not self._is_callers(names))

    def _is_callers(self, names: Sequence[str]) -> bool:
        return any(isinstance(self._api.auth[name], TokenExchange) for name in names)
