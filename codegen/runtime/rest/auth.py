"""How an API's credentials are sent. A spec names only their variables, which are read at each call."""

import base64
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..errors import SetupError, Unauthenticated
from ..mcp.upstream import VARIABLE

HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"(?! )[ -~]*(?<! )")


@dataclass(frozen=True)
class Credentials:
    """What a `credentials` hook returns, if headers alone won't do."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query: Mapping[str, str] = field(default_factory=dict, repr=False)
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __or__(self, other: "Credentials") -> "Credentials":
        """Both, with the other's value wherever they share a name. Header names are put in lower case."""
        headers = {name.lower(): value for name, value in (*self.headers.items(), *other.headers.items())}
        return Credentials(headers, {**self.query, **other.query}, {**self.cookies, **other.cookies})

    def __bool__(self) -> bool:
        return bool(self.headers or self.query or self.cookies)

    def check(self) -> None:
        """Raise SetupError, without quoting the value, if one can't be sent."""
        for name, value in (*self.headers.items(), *self.cookies.items()):
            if not (HEADER_NAME.fullmatch(name) and isinstance(value, str) and _HEADER_VALUE.fullmatch(value)):
                rule = "one line of ASCII, with no space at either end"
                raise SetupError(f"The value of the API's header or cookie {name!r} must be {rule}")


@dataclass(frozen=True, kw_only=True)
class ApiKey:
    name: str
    place: Literal["header", "query", "cookie"] = "header"
    value: str

    def texts(self) -> list[str]:
        return [self.value]

    def credentials(self) -> Credentials | None:
        if not (value := expand(self.value)):
            return None
        key = {self.name: value}
        return Credentials(*(key if self.place == place else {} for place in ("header", "query", "cookie")))


@dataclass(frozen=True, kw_only=True)
class Bearer:
    token: str

    def texts(self) -> list[str]:
        return [self.token]

    def credentials(self) -> Credentials | None:
        return None if (token := expand(self.token)) is None else bearer(token)


@dataclass(frozen=True, kw_only=True)
class Basic:
    """The password may be unset, since many APIs take a key as the user name."""

    username: str
    password: str = ""

    def texts(self) -> list[str]:
        return [self.username, self.password]

    def credentials(self) -> Credentials | None:
        return None if (username := expand(self.username)) is None else basic(username, expand(self.password) or "")


@dataclass(frozen=True, kw_only=True)
class Grant(ABC):
    """A scheme whose token comes from a token endpoint. A relative `token_url` is resolved against the base URL."""

    token_url: str
    client_id: str
    client_secret: str
    scopes: Sequence[str] = ()
    params: Mapping[str, str] = field(default_factory=dict)

    def texts(self) -> list[str]:
        return [self.client_id, self.client_secret]

    def credentials(self) -> Credentials | None:
        return None

    @property
    def can_grant(self) -> bool:
        return bool(expand(self.client_id) and expand(self.client_secret))

    def form(self, callers_token: str | None) -> dict[str, str]:
        """The fields of the token request."""
        scope = {"scope": " ".join(self.scopes)} if self.scopes else {}
        fields = {key: expand(text) or "" for key, text in self.params.items()}
        return self._grant_fields(callers_token) | fields | scope

    @abstractmethod
    def _grant_fields(self, callers_token: str | None) -> dict[str, str]: ...


@dataclass(frozen=True, kw_only=True)
class OAuth2(Grant):
    """The client credentials grant."""

    token: str = ""
    """A ready access token, which is used in place of the grant if it is set."""

    def texts(self) -> list[str]:
        return [*super().texts(), self.token]

    def credentials(self) -> Credentials | None:
        return bearer(token) if (token := expand(self.token)) else None

    def _grant_fields(self, callers_token: str | None) -> dict[str, str]:
        return {"grant_type": "client_credentials"}


@dataclass(frozen=True, kw_only=True)
class TokenExchange(Grant):
    """RFC 8693: the caller's token is traded for one that the API accepts."""

    client_secret: str = ""
    audience: str = ""
    resource: str = ""

    def _grant_fields(self, callers_token: str | None) -> dict[str, str]:
        if not callers_token:
            raise Unauthenticated("The API is called in the user's name, so this call needs the caller's own token")
        targets = {"audience": expand(self.audience), "resource": expand(self.resource)}
        if None in targets.values():
            raise SetupError(f"The API's token request needs {' and '.join(variables(self.audience, self.resource))}")
        return {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token": callers_token,
            "subject_token_type": "urn:ietf:params:oauth:token-type:access_token",
            **{key: value for key, value in targets.items() if value},
        }


Scheme = ApiKey | Bearer | Basic | OAuth2 | TokenExchange


def bearer(token: str) -> Credentials:
    return Credentials({"authorization": f"Bearer {token}"})


def basic(username: str, password: str) -> Credentials:
    return Credentials({"authorization": "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()})


def variables(*texts: str) -> list[str]:
    """The environment variables that the texts name."""
    return list(dict.fromkeys(name for text in texts for escaped, name in VARIABLE.findall(text) if not escaped))


def read_variable(name: str) -> str:
    """A secret that was read from a file often ends in a newline, which is no part of it."""
    return os.environ.get(name, "").strip()


def expand(text: str) -> str | None:
    """The text with its variables' values, or None if one of them is unset or empty."""
    if not all(map(read_variable, variables(text))):
        return None
    return VARIABLE.sub(lambda found: found[0][1:] if found[1] else read_variable(found[2]), text)
