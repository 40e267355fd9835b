"""Tokens as identity providers really make them, and a server behind a proxy."""

import logging
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from codegen.runtime import SetupError
from codegen.runtime.auth.tokens import issue

RSA = rsa.generate_private_key(65537, 2048)
METADATA = "/.well-known/oauth-protected-resource/mcp"


@pytest.fixture
def chatbot(opened):
    return opened("generated.todo_chatbot")


def published(key, algorithm, **more):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | more


def status(http, headers):
    return http.post("/tools/list_tasks", headers=headers).status_code


def test_a_key_takes_the_algorithm_that_it_names_or_else_any_of_its_kind(chatbot, serve, bearer, provider):
    curves = {"ES384": ec.generate_private_key(ec.SECP384R1()), "ES512": ec.generate_private_key(ec.SECP521R1())}
    provider.keys = [published(RSA, "RS256", kid="any"), published(RSA, "PS256", kid="named", alg="PS256")]
    provider.keys += [published(key, name, kid=name) for name, key in curves.items()]
    http = serve(chatbot)
    for algorithm in ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"):
        assert status(http, bearer("ann", RSA, algorithm, "any")) == 200
        assert status(http, bearer("ann", RSA, algorithm, "named")) == (200 if algorithm == "PS256" else 401)
    for name, key in curves.items():
        assert status(http, bearer("ann", key, name, name)) == 200


def test_an_issuers_clock_may_be_ahead_but_an_expired_token_gets_no_grace(chatbot, serve, bearer):
    http, now = serve(chatbot), int(time.time())
    assert status(http, bearer("ann", nbf=now + 30, iat=now + 30)) == 200
    assert status(http, bearer("ann", nbf=now + 300)) == 401
    assert status(http, bearer("ann", exp=now - 2)) == 401


def test_a_numeric_subject_is_the_user_with_those_digits(chatbot, serve, bearer):
    http = serve(chatbot)
    http.post("/tools/add_task", headers=bearer(42), json={"title": "Tea"}).raise_for_status()
    assert len(http.post("/tools/list_tasks", headers=bearer("42")).json()) == 1
    assert {status(http, bearer(subject)) for subject in (True, 4.2, ["42"], {"id": 42}, "")} == {401}


@pytest.mark.parametrize("claim", ["client_id", "azp"])
def test_another_claim_stands_in_for_the_audience_only_by_a_setting(chatbot, serve, bearer, monkeypatch, claim):
    monkeypatch.setenv("JWT_AUDIENCE", "web, mobile")
    assert status(serve(chatbot), bearer("ann", **{claim: "web"})) == 401
    monkeypatch.setenv("JWT_AUDIENCE_CLAIM", claim)
    http = serve(chatbot)
    assert status(http, bearer("ann", aud="account", **{claim: "mobile"})) == 200
    assert status(http, {"Authorization": f"Bearer {issue('ann', 60)}"}) == 200
    assert status(http, bearer("ann", aud="web", **{claim: "other"})) == status(http, bearer("ann", aud="web")) == 401
    monkeypatch.delenv("JWT_AUDIENCE")
    with pytest.raises(SetupError, match="JWT_AUDIENCE must"):
        chatbot.server.create_app()


def test_the_log_gives_each_refusals_cause_and_never_the_token(chatbot, serve, bearer, provider, monkeypatch, caplog):
    monkeypatch.setenv("JWT_ISSUER", "https://login.test/")
    monkeypatch.setenv("JWT_AUDIENCE", "tools")
    provider.keys = [published(RSA, "RS256", kid="one")]
    http, now = serve(chatbot), int(time.time())
    caplog.set_level(logging.INFO, "toolspec")

    def signed(user="ann", key=RSA, algorithm="RS256", kid="one", **claims):
        return bearer(user, key, algorithm, kid, **{"iss": "https://login.test/", "aud": "tools", **claims})

    assert status(http, signed()) == 200
    for headers, cause in [
        ({}, "Send a token"),
        ({"Authorization": "Bearer opaque"}, "Not enough segments"),
        (signed(key="s" * 32, algorithm="HS256"), "signed with 'HS256'"),
        (signed(kid="two\nINFO forged"), "no RS256 key with the id 'two"),
        (signed(key=rsa.generate_private_key(65537, 2048)), "Signature verification failed"),
        (signed(exp=now - 9), "expired"),
        (signed(exp=None), "no `exp`"),
        (signed(nbf=now + 900), "s ahead of this machine"),
        (
            signed(iss="https://login.test"),
            "its `iss` is 'https://login.test', and JWT_ISSUER is 'https://login.test/'",
        ),
        (signed(aud=["other"]), "its `aud` is ['other']"),
        (signed(aud=None, client_id="tools"), "set JWT_AUDIENCE_CLAIM"),
        (signed(None), "no `sub`"),
    ]:
        caplog.clear()
        refused = http.post("/tools/list_tasks", headers=headers)
        assert refused.status_code == 401
        http.get("/healthz")  # The line is written after the response, and before the next request is read.
        [line] = [each for each in caplog.messages if refused.headers["X-Request-Id"] in each]
        assert cause in line.replace("\\'", "'")
        assert "\n" not in line
        assert not headers or headers["Authorization"][7:] not in line


@pytest.mark.parametrize("setting", ["https://Tools.test/v1", "https://tools.test/v1/", " https://tools.test/v1/mcp"])
def test_public_url_is_the_resource_the_default_audience_and_an_allowed_host(
    chatbot, serve, bearer, monkeypatch, setting
):
    monkeypatch.setenv("PUBLIC_URL", setting)
    monkeypatch.setenv("JWT_ISSUER", "issuer")
    http, base = serve(chatbot), "https://tools.test/v1"
    proxied = {"Host": "tools.test", "Origin": "https://tools.test"}
    assert http.get(METADATA, headers=proxied).json()["resource"] == f"{base}/mcp"
    assert f'resource_metadata="{base}{METADATA}"' in http.post("/mcp").headers["WWW-Authenticate"]
    for audience, expected in [(f"{base}/mcp", 200), (base, 200), ("https://other.test/mcp", 401), (None, 401)]:
        assert status(http, bearer("ann", iss="issuer", aud=audience) | proxied) == expected
    assert status(http, {"Authorization": f"Bearer {issue('ann', 60)}"}) == 200


@pytest.mark.parametrize("setting", ["tools.test", "https://ann:pw@tools.test", 'https://tools.test/"', "https://t?x"])
def test_a_public_url_that_is_none_stops_the_start(chatbot, monkeypatch, setting):
    monkeypatch.setenv("PUBLIC_URL", setting)
    with pytest.raises(SetupError, match="PUBLIC_URL must be"):
        chatbot.server.create_app()


@pytest.mark.parametrize(("unset", "advice"), [("JWT_ISSUER", "set JWT_ISSUER"), ("JWT_AUDIENCE", "set PUBLIC_URL or")])
def test_a_providers_keys_are_not_enough_to_start(chatbot, provider, monkeypatch, unset, advice):
    monkeypatch.delenv(unset)
    with pytest.raises(SetupError, match=advice):
        chatbot.server.create_app()


def test_with_no_issuer_there_is_no_metadata(chatbot, serve):
    assert serve(chatbot).get(METADATA).status_code == 404


def test_an_id_token_is_refused(chatbot, serve, bearer, provider):
    provider.keys = [published(RSA, "RS256")]
    http = serve(chatbot)
    for marks in ({"typ": "ID"}, {"typ": "Refresh"}, {"token_use": "id"}, {"nonce": "n"}, {"at_hash": "h"}):
        assert status(http, bearer("ann", RSA, "RS256", **marks)) == 401
    for client, expected in ((None, 401), ("app", 200)):
        assert status(http, bearer("ann", RSA, "RS256", tid="acme", ver="2.0", azp=client)) == expected
    assert status(http, bearer("ann", RSA, "RS256", typ="Bearer", nonce="n")) == 200


AN_ID = "6731de76-14a6-49ae-97bc-6eba6914391e"
AUTH0_CLIENT = "x7Kq2mPz9RtLw4VnB8cYd3HsJf6GaE1u"
# For each provider: the audience, what only its ID token has, and what only its access token has.
SHAPES = {
    "Auth0": (AUTH0_CLIENT, {}, {"azp": AUTH0_CLIENT, "scope": "read"}),
    "Okta": (
        "0oa1b2c3d4E5f6G7h8i9",
        {"amr": ["pwd"], "auth_time": 1},
        {"cid": "0oa1", "scp": ["read"], "auth_time": 1},
    ),
    "Entra 1.0": (AN_ID, {"tid": "t", "ver": "1.0"}, {"tid": "t", "ver": "1.0", "appid": AN_ID}),
    "Entra, an application's": (AN_ID, {"tid": "t", "ver": "2.0"}, {"tid": "t", "ver": "2.0", "azp": AN_ID}),
    "Entra for customers": (AN_ID, {"nonce": "n"}, {"nonce": "n", "scp": "read", "azp": AN_ID}),
    "FusionAuth": (AN_ID, {"tty": "idt", "scope": "openid"}, {"tty": "at"}),
    "Supabase": ("authenticated", {"auth_time": 1}, {"amr": [], "session_id": AN_ID}),
    "any, with the client named": ("web", {"azp": "web"}, {"azp": "another", "sid": "s"}),
    "any, with a profile": ("web", {"email_verified": True}, {"name": "Ann"}),
    "any, for a URL": ("https://tools.test/mcp", {"at_hash": "h"}, {"auth_time": 1}),
}


def test_an_unmarked_id_token_is_refused_though_its_audience_is_ours(chatbot, serve, bearer, provider, monkeypatch):
    monkeypatch.setenv("JWT_AUDIENCE", ",".join(audience for audience, _, _ in SHAPES.values()))
    provider.keys = [published(RSA, "RS256")]
    http = serve(chatbot)
    for name, (audience, *kinds) in SHAPES.items():
        assert [status(http, bearer("ann", RSA, "RS256", aud=audience, **each)) for each in kinds] == [401, 200], name


def test_an_applications_own_refresh_token_is_refused(chatbot, serve, bearer):
    http = serve(chatbot)
    for claim in ("type", "token_type"):
        verdicts = [status(http, bearer("ann", **{claim: kind})) for kind in ("refresh", "access", "staff")]
        assert verdicts == [401, 200, 200]


def test_a_clients_name_never_admits_another_services_token(chatbot, serve, bearer, monkeypatch):
    for name, value in {"JWT_AUDIENCE": "web", "JWT_AUDIENCE_CLAIM": "azp", "PUBLIC_URL": "https://tools.test"}.items():
        monkeypatch.setenv(name, value)
    http = serve(chatbot)
    assert status(http, bearer("ann", azp="web", aud=["payroll", "account"])) == 401
    assert status(http, bearer("ann", azp="registered itself", aud="https://tools.test/mcp")) == 200


def test_entra_is_asked_for_qualified_scopes_in_any_directory(opened, serve, bearer, monkeypatch):
    issuer = "https://login.microsoftonline.com/{tenantid}/v2.0"
    for name, value in {"JWT_ISSUER": issuer, "PUBLIC_URL": "https://tools.test", "JWT_AUDIENCE": "app"}.items():
        monkeypatch.setenv(name, value)
    chatbot = opened("generated.todo_chatbot")
    http = serve(chatbot)
    metadata = http.get(METADATA).json()
    assert metadata["authorization_servers"] == [issuer.format(tenantid="organizations")]
    assert metadata["scopes_supported"] == ["https://tools.test/mcp/.default"]
    for directory, expected in (("acme", 200), ("globex", 401), (None, 401)):
        assert status(http, bearer("ann", iss=issuer.format(tenantid="acme"), aud="app", tid=directory)) == expected
    monkeypatch.setenv("JWT_SIGN_IN_SCOPES", "read offline_access")
    monkeypatch.setenv("JWT_SCOPE_PREFIX", "api://app/")
    assert 'scope="api://app/read offline_access"' in serve(chatbot).post("/mcp").headers["WWW-Authenticate"]
