"""Tell an access token from the other tokens that the same keys sign.

An ID token is shown to every application that signs a user in, and a refresh token lives for weeks.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

# Cognito, Keycloak, FusionAuth, Django's Simple JWT and Flask-JWT-Extended each name the kind in one of these.
_KIND_CLAIMS = ("token_use", "typ", "tty", "token_type", "type")
_ACCESS = ("access", "accesstoken", "at", "bearer")
_OTHER = ("id", "idtoken", "idt", "refresh", "refreshtoken", "offline", "logout")
_ONLY_IN_ID_TOKENS = ("at_hash", "c_hash", "s_hash", "events")
# A grant, or the client that it was made to. Supabase's `session_id` and Firebase's tokens are made for APIs too.
_OF_ACCESS = ("scope", "scp", "scopes", "permissions", "gty", "client_id", "cid", "appid", "session_id", "firebase")
_OF_SIGNING_IN = ("auth_time", "sid", "amr", "acr", "email_verified", "nickname", "given_name", "picture")
# As providers make them up: Auth0's and Okta's letters and digits, Entra's UUIDs, Google's host names.
_CLIENT_ID = re.compile(r"(?=.*\d)[A-Za-z\d]{20,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|.*\.googleusercontent\.com")


def says_access(header: Mapping[str, Any], claims: Mapping[str, Any]) -> bool | None:
    """Whether a token that names its own kind is an access token. RFC 9068 has it do so in the header."""
    if (media_type := str(header.get("typ")).lower().removeprefix("application/")).endswith("+jwt"):
        return media_type == "at+jwt"
    kinds = (re.sub("[-_]", "", str(claims.get(name)).lower()) for name in _KIND_CLAIMS)
    return next((kind in _ACCESS for kind in kinds if kind in _ACCESS or kind in _OTHER), None)


def looks_like_id_token(claims: Mapping[str, Any], audiences: list[object], clients: Collection[str]) -> bool:
    """For a token that doesn't say. `clients` are names that are known to be those of clients."""
    if "scp" in claims and "azp" in claims:  # Entra's, whose access tokens for customers repeat the `nonce`.
        return not claims.keys().isdisjoint(_ONLY_IN_ID_TOKENS)
    if not claims.keys().isdisjoint((*_ONLY_IN_ID_TOKENS, "nonce")):
        return True
    if not claims.keys().isdisjoint(_OF_ACCESS):
        return False
    if "tid" in claims and claims.get("ver") in ("1.0", "2.0"):  # Entra names the client in its access tokens alone.
        return "azp" not in claims
    # What is left of an ID token is that its audience is a client, which unlike an API is seldom named by a URI.
    names = [each for each in audiences if isinstance(each, str) and ":" not in each]
    if any(each == claims.get("azp") or each in clients or _CLIENT_ID.fullmatch(each) for each in names):
        return True
    return len(names) == len(audiences) and "azp" not in claims and not claims.keys().isdisjoint(_OF_SIGNING_IN)
