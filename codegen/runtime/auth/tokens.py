"""Bearer tokens: the `JWT_*` settings, and the user that a token stands for."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import jwt

from ..errors import SetupError, Unauthenticated
from .keys import ALGORITHMS, KeySet
from .principal import MAX_CALLER_LENGTH, Principal, find_claim, identifier_text
from .public_url import public_url
from .token_kinds import looks_like_id_token, says_access

MIN_SECRET_BYTES = 32
MAX_TOKEN_LENGTH = 16 * 1024
# A signature is checked once in this time, which is also how long a token outlives its withdrawn key.
_TRUST_SECONDS = 30
_MOST_TRUSTED = 10_000
# How far an issuer's clock may be ahead of ours. An expired token gets no such grace.
_CLOCK_SKEW_SECONDS = 60
# Each needs a secret at least as long as its hash.
_SECRET_BYTES = {"HS256": 32, "HS384": 48, "HS512": 64}
# Entra's spelling, in the issuer of an application that serves many directories.
ANY_TENANT = "{tenantid}"
_NEW_SECRET = """export JWT_SECRET=$(python -c 'import secrets; print(secrets.token_urlsafe(32))')"""


class InvalidToken(Unauthenticated):
    """A token was refused. The caller gets the message, and the log gets `cause`, which never quotes the token."""

    def __init__(self, message: str, cause: str | None = None) -> None:
        super().__init__(message)
        self.cause = cause or message


def issue(user: str, seconds: int, claims: Mapping[str, object] | None = None, subject_claim: str = "sub") -> str:
    """A token that a server with the same settings accepts."""
    if not os.environ.get("JWT_SECRET"):
        raise SetupError(f"A token is signed with JWT_SECRET, which is not set. To make one:\n  {_NEW_SECRET}")
    now = int(time.time())
    standard = {"sub": user, subject_claim: user, "iat": now, "exp": now + seconds}
    standard |= {"iss": os.environ.get("JWT_ISSUER"), _audience_claim(): next(iter(_audiences()), None)}
    given = {claim: value for claim, value in standard.items() if value}
    return jwt.encode({**given, **(claims or {})}, _secret(), "HS256")


class Verifier:
    """Checks tokens as the environment says. Raises SetupError if that would let anyone in, or no one."""

    def __init__(self, subject_claim: str = "sub") -> None:
        url, secret = os.environ.get("JWT_JWKS_URL"), os.environ.get("JWT_SECRET")
        if url and secret:
            raise SetupError("Both JWT_SECRET and JWT_JWKS_URL are set; unset the one that your tokens don't use")
        if not url and not secret:
            raise SetupError(
                "Serving over HTTP needs a way to check tokens. Set JWT_JWKS_URL to your identity provider's keys, "
                f"or make a secret:\n  {_NEW_SECRET}\nOn this machine alone, --no-auth serves without tokens."
            )
        self.issuer = os.environ.get("JWT_ISSUER") or None
        self._subject_claim = subject_claim
        self._audience_claim, self._audiences, self._own_urls = _audience_claim(), _audiences(), _own_urls()
        if self._audience_claim != "aud" and not os.environ.get("JWT_AUDIENCE"):
            raise SetupError("JWT_AUDIENCE_CLAIM is set, so JWT_AUDIENCE must give the value that this claim must have")
        self._keys = KeySet(url) if url else _secret()
        self._trusted: dict[str, tuple[Principal, float]] = {}
        if url and not (self.issuer and self._audiences):
            missing = "JWT_ISSUER" if self._audiences else "PUBLIC_URL or JWT_AUDIENCE"
            missing += "" if self._audiences or self.issuer else ", and JWT_ISSUER"
            raise SetupError(f"With JWT_JWKS_URL, set {missing}, or tokens made for other applications would pass")

    async def principal(self, token: str) -> Principal:
        """Whom the token stands for. Raises Unauthenticated, or Unavailable if the provider's keys can't be had."""
        if (trusted := self._trusted.get(token)) is not None and time.time() < trusted[1]:
            return trusted[0]
        if len(token) > MAX_TOKEN_LENGTH:
            raise InvalidToken(f"The token is longer than {MAX_TOKEN_LENGTH:,} characters")
        try:
            claims = await self._signed_claims(token)
            self._check_claims(claims)
            self._check_kind(jwt.get_unverified_header(token), claims)
            until = min(claims["exp"], time.time() + _TRUST_SECONDS)
        except jwt.MissingRequiredClaimError as error:
            raise InvalidToken(f"The token has no `{error.claim}` claim") from None
        except jwt.ExpiredSignatureError:
            raise InvalidToken("The token has expired") from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise _not_valid(f"{type(error).__name__}: {error!s:.100}") from None
        if len(self._trusted) >= _MOST_TRUSTED:
            self._trusted.clear()
        principal = Principal(self._subject(claims), claims, token=token)
        self._trusted[token] = principal, until
        return principal

    async def _signed_claims(self, token: str) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        algorithm, key_id = header.get("alg"), header.get("kid")
        if isinstance(self._keys, bytes):
            usable = [name for name, length in _SECRET_BYTES.items() if len(self._keys) >= length]
            if algorithm not in usable:
                raise _not_valid(f"it is signed with {algorithm!r:.20}, and JWT_SECRET checks {', '.join(usable)}")
            return _decode(token, self._keys, algorithm)
        if algorithm not in ALGORITHMS:
            raise _not_valid(f"it is signed with {algorithm!r:.20}, and JWT_JWKS_URL checks {', '.join(ALGORITHMS)}")
        keys = await self._keys.matching(key_id, algorithm)
        if not keys:
            raise _not_valid(f"JWT_JWKS_URL has no {algorithm} key with the id {key_id!r:.100}")
        for key in keys[:-1]:
            with suppress(jwt.InvalidSignatureError):
                return _decode(token, key, algorithm)
        return _decode(token, keys[-1], algorithm)

    def _check_claims(self, claims: dict[str, Any]) -> None:
        if (early := int(claims.get("nbf", 0)) - time.time()) > _CLOCK_SKEW_SECONDS:
            raise InvalidToken(
                "The token is not valid yet", f"its `nbf` is {early:.0f} s ahead of this machine's clock"
            )
        if self.issuer is not None and _required(claims, "iss") != self.issuer.replace(
            ANY_TENANT, str(claims.get("tid"))
        ):
            cause = f"its `iss` is {claims['iss']!r:.200}, and JWT_ISSUER is {self.issuer!r}"
            raise InvalidToken("The token comes from another issuer", cause)
        if self._audiences:
            self._check_audience(claims)

    def _check_kind(self, header: dict[str, Any], claims: dict[str, Any]) -> None:
        """With a shared secret the tokens are the application's own, and only their own word for their kind counts."""
        is_access = says_access(header, claims)
        if is_access is None and isinstance(self._keys, KeySet):
            clients = self._audiences if self._audience_claim != "aud" else []
            is_access = not looks_like_id_token(claims, _listed(claims.get("aud")), clients)
        if is_access is False:
            raise InvalidToken(
                "The token is not an access token; an ID token or a refresh token can't stand in for one",
                "it is not marked as an access token: send one with a `scope`, or with the header `typ: at+jwt`",
            )

    def _check_audience(self, claims: dict[str, Any]) -> None:
        if self._audience_claim != "aud":
            named = _listed(claims.get("aud", []))
            if any(each in self._own_urls for each in named):
                return
            # A client's name stands in only where the token names no other service. Keycloak's all name `account`.
            if named and not any(each in self._audiences for each in named) and named != ["account"]:
                raise InvalidToken("The token is meant for another audience", f"its `aud` is {named!r:.200}")
        found = _required(claims, self._audience_claim)
        if not any(each in self._audiences for each in _listed(found)):
            cause = f"its `{self._audience_claim}` is {found!r:.200}, and this server takes {self._audiences}"
            raise InvalidToken("The token is meant for another audience", cause)

    def _subject(self, claims: dict[str, Any]) -> str:
        name = self._subject_claim
        if (subject := identifier_text(_required(claims, name))) is None:
            raise InvalidToken(f"The token's `{name}` must be 1 to {MAX_CALLER_LENGTH} printable characters")
        return subject


def _decode(token: str, key: bytes | jwt.PyJWK, algorithm: str) -> dict[str, Any]:
    """PyJWT checks the signature and `exp`. It would refuse a numeric `sub`, and give `exp` the skew of `nbf`."""
    ours = {f"verify_{claim}": False for claim in ("aud", "iat", "iss", "jti", "nbf", "sub")}
    return jwt.decode(token, key, [algorithm], options=cast(Any, {"require": ["exp"], **ours}))


def _listed(claim: object) -> list[object]:
    return claim if isinstance(claim, list) else [claim]


def _required(claims: dict[str, Any], name: str) -> object:
    if (found := find_claim(claims, name)) is not None:
        return found
    message = f"The token has no `{name}` claim"
    stand_in = next((each for each in ("client_id", "azp") if name == "aud" and each in claims), None)
    raise InvalidToken(message, stand_in and f"it has no `aud`; to check its `{stand_in}`, set JWT_AUDIENCE_CLAIM")


def _not_valid(cause: str) -> InvalidToken:
    return InvalidToken("The token is not valid", cause)


def _audience_claim() -> str:
    return os.environ.get("JWT_AUDIENCE_CLAIM", "").strip() or "aud"


def _audiences() -> list[str]:
    """The audiences of which a token must name one. With none, the audience is not checked."""
    if named := os.environ.get("JWT_AUDIENCE"):
        return list(dict.fromkeys([*filter(None, map(str.strip, named.split(","))), named]))
    return _own_urls()


def _own_urls() -> list[str]:
    """An MCP client asks for a token for the endpoint or for the whole server, and some add a slash."""
    return [f"{base}/mcp", base, f"{base}/", f"{base}/mcp/"] if (base := public_url()) else []


def _secret() -> bytes:
    secret = os.fsencode(os.environ["JWT_SECRET"])
    if len(secret) < MIN_SECRET_BYTES:
        raise SetupError(
            f"JWT_SECRET is too short: it needs at least {MIN_SECRET_BYTES} bytes. To make one:\n  {_NEW_SECRET}"
        )
    try:
        jwt.get_algorithm_by_name("HS256").prepare_key(secret)
    except jwt.InvalidKeyError:
        raise SetupError("JWT_SECRET holds a key, not a secret; for public keys, set JWT_JWKS_URL") from None
    return secret
