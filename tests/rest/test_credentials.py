"""Which credentials go where."""

import asyncio
import itertools
import logging
import sys
import types

import pytest

from codegen.runtime import Principal
from codegen.runtime.rest.auth import ApiKey, Basic, Bearer, Credentials, OAuth2, TokenExchange
from codegen.runtime.rest.oauth import Tokens
from codegen.runtime.testing.stand_in import Answer

SECRET = "s3cret/value"
ANN = Principal("ann", token="anns.own.jwt")
CLIENT = OAuth2(token_url="/oauth/token", client_id="${ID}", client_secret="${KEY}", scopes=["a", "b"])


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    monkeypatch.setenv("KEY", f"{SECRET}\n")
    monkeypatch.setenv("ID", "me")


@pytest.fixture
def hook(forge, monkeypatch):
    def install(function):
        monkeypatch.setitem(sys.modules, "hooks", types.SimpleNamespace(credentials=function))
        forge.configure(credentials="hooks:credentials", auth={"shared": ApiKey(name="X-Key", value="${KEY}")})

    return install


def whole(request):
    return f"{request.target}\n{request.headers}"


@pytest.mark.parametrize(
    ("scheme", "sent"),
    [
        (ApiKey(name="X-Key", value="${KEY}"), f"x-key: {SECRET}\n"),
        (ApiKey(name="key", place="query", value="${KEY}"), "/ping?key=s3cret%2Fvalue\n"),
        (ApiKey(name="sid", place="cookie", value="${KEY}"), f"cookie: sid={SECRET}\n"),
        (Bearer(token="${KEY}"), f"authorization: Bearer {SECRET}\n"),
        (Basic(username="${ID}", password="${KEY}"), "authorization: Basic bWU6czNjcmV0L3ZhbHVl\n"),
    ],
)
async def test_each_scheme_is_sent_but_never_logged_or_quoted(forge, api, caplog, scheme, sent):
    caplog.set_level(logging.DEBUG)
    forge.configure(auth={"unset": Bearer(token="${NOT_SET}"), "set": scheme})
    api.answer = lambda request: Answer({"message": whole(request)}, 400)
    error = await forge.call("ping")
    assert sent in whole(api.requests[0])
    assert "[redacted]" in error.message
    assert not any(part in error.message + caplog.text for part in ("s3cret", "bWU6"))


async def test_an_unset_credential_is_not_sent_and_a_401_names_its_variable(forge, api):
    api.answer = lambda _: Answer(status=401)
    assert "FORGE_TOKEN" in (await forge.call("ping")).message
    assert "authorization" not in api.requests[0].headers


async def test_only_the_apis_key_is_sent_and_only_where_the_document_asks(depot, monkeypatch):
    monkeypatch.setenv("DEPOT_API_KEY", SECRET)
    request = await depot.request("list_items", caller=ANN)
    assert (request.headers["x-key"], "jwt" in whole(request)) == (SECRET, False)
    assert "X-Key" not in depot.schema("list_items")["inputSchema"]["properties"]
    assert "x-key" not in (await depot.request("add_pet", body={"kind": "cat"})).headers


async def test_a_redirect_takes_credentials_only_to_the_api(forge, api, other_host, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", SECRET)
    forge.configure(query={"key": "${KEY}"})
    places = {"/v1/ping": "/moved", "/moved": f"{other_host.url}/file", "/v1/star": f"{other_host.url}/star"}
    api.answer = lambda request: Answer(b"", 307, {"Location": places[request.path]})
    assert await forge.call("ping") == {"status": 307, "location": f"{other_host.url}/file"}
    assert [[*each.query, each.headers["authorization"]] for each in api.requests] == [
        [("key", SECRET), f"token {SECRET}"]
    ] * 2
    assert other_host.requests == []

    forge.configure(redirect_hosts=["127.0.0.*"])
    await forge.call("ping")
    assert "nothing was done" in (await forge.call("star")).message
    (followed,) = other_host.requests
    assert (followed.target, "s3cret" in whole(followed)) == ("/file", False)


async def test_one_callers_cookie_never_goes_out_with_anothers_request(forge, api):
    api.answer = lambda _: Answer(headers={"Set-Cookie": "session=ann"})
    await forge.call("ping", caller="ann")
    assert "cookie" not in (await forge.request("ping", caller="bob")).headers


async def test_the_hook_gives_each_caller_their_own(forge, api, hook, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", "shared")

    async def own_token(call):
        await asyncio.sleep(0)
        return call.principal.token and {"Authorization": f"Bearer {call.principal.token}"}

    hook(own_token)
    await asyncio.gather(*(forge.call("open_issue", title=name, caller=Principal(name, token=name)) for name in "abcd"))
    assert {(each.json["title"], each.headers["authorization"]) for each in api.requests} == {
        (name, f"Bearer {name}") for name in "abcd"
    }
    assert ((await forge.call("ping", caller="bob")).code, len(api.requests)) == ("forbidden", 4)

    hook(lambda call: Credentials(query={"as": call.caller}))
    request = await forge.request("ping", caller=ANN)
    assert (request.query, "x-key" in request.headers) == ([("as", "ann")], False)


async def test_oauth_gets_one_token_and_renews_it_when_it_is_refused(forge, api):
    forge.configure(auth={"client": CLIENT})
    numbers, valid = itertools.count(1), {"Bearer t1"}

    def answer(request):
        if request.path == "/oauth/token":
            return Answer({"access_token": f"t{next(numbers)}", "expires_in": 3600})
        return Answer("ok") if request.headers["authorization"] in valid else Answer(status=401)

    api.answer = answer
    assert await asyncio.gather(*(forge.call("ping") for _ in range(4))) == ["ok"] * 4
    valid = {"Bearer t2"}
    assert await forge.call("open_issue", title="A") == "ok"
    first, _ = [each for each in api.requests if each.path == "/oauth/token"]
    assert dict(first.form) == {"grant_type": "client_credentials", "scope": "a b"}
    assert first.headers["authorization"] == "Basic bWU6czNjcmV0JTJGdmFsdWU="


async def test_a_token_is_renewed_shortly_before_it_expires(api):
    numbers, now = itertools.count(1), 0
    api.answer = lambda _: Answer({"access_token": f"t{next(numbers)}", "expires_in": 600})
    tokens, seen = Tokens(lambda: now), []
    for now in (0, 500, 590):  # noqa: B007 - the clock reads it
        seen.append(await tokens.get(CLIENT, api.url))
    await tokens.close()
    assert seen == ["t1", "t1", "t2"]


async def test_a_refused_grant_names_the_variables_and_sends_nothing(forge, api):
    forge.configure(auth={"client": CLIENT})
    api.answer = lambda _: Answer({"error": "invalid_client"}, 401)
    error = await forge.call("open_issue", title="A")
    assert (error.code, error.message.endswith("(invalid_client); check ID and KEY")) == ("unauthenticated", True)
    assert {each.path for each in api.requests} == {"/oauth/token"}


EXCHANGE = TokenExchange(token_url="/oauth/token", client_id="${ID}", client_secret="${KEY}", audience="forge")


@pytest.fixture
def exchanging(forge, api, monkeypatch):
    """A shared key comes first and a shared header is set, and neither may stand in for the caller."""
    monkeypatch.setenv("FORGE_TOKEN", "shared")
    forge.configure(auth={"shared": ApiKey(name="X-Key", value="${KEY}"), "user": EXCHANGE})

    def answer(request):
        if request.path != "/oauth/token":
            return Answer({"message": request.headers["authorization"]}, 400 if request.method == "PUT" else 200)
        if (subject := dict(request.form)["subject_token"]) == "revoked.jwt":
            return Answer({"error": "invalid_grant", "error_description": subject}, 400)
        return Answer({"access_token": f"for.{subject}", "token_type": "Bearer", "expires_in": 600})

    api.answer = answer
    return forge


async def test_each_callers_token_is_exchanged_once_and_never_logged(exchanging, api, caplog):
    caplog.set_level(logging.DEBUG)
    tokens = ["ann.jwt", "bob.jwt", "ann.jwt", "ann.narrower.jwt"] * 2
    results = await asyncio.gather(*(exchanging.call("ping", caller=Principal(t[:3], token=t)) for t in tokens))
    assert [each["message"] for each in results] == [f"Bearer for.{token}" for token in tokens]
    grants = [each for each in api.requests if each.path == "/oauth/token"]
    assert sorted(dict(each.form)["subject_token"] for each in grants) == sorted(set(tokens))
    assert dict(grants[0].form) | {"subject_token": ""} == {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "subject_token": "",
        "subject_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "audience": "forge",
    }
    assert (grants[0].headers["user-agent"], grants[0].headers["authorization"][:6]) == ("toolspec", "Basic ")
    assert not any("x-key" in each.headers for each in api.requests)
    error = await exchanging.call("star", caller=Principal("ann", token="ann.jwt"))
    assert ".jwt" not in error.message + caplog.text


@pytest.mark.parametrize("caller", ["ann", Principal("ann", token="revoked.jwt")])
async def test_a_caller_whose_token_cannot_be_exchanged_never_reaches_the_api(exchanging, api, caller):
    error = await exchanging.call("ping", caller=caller)
    assert (error.code, "jwt" in error.message) == ("unauthenticated", False)
    assert {each.path for each in api.requests} <= {"/oauth/token"}
