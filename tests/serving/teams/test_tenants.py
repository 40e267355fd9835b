"""Colleagues share rows, strangers don't, and real providers' tokens say who is which."""

import re
import textwrap
from pathlib import Path

import pytest

from codegen.runtime import Forbidden, NotFound, Principal


async def test_colleagues_share_an_organisations_rows_but_not_their_own(office, call, database_url):
    office.use_database(database_url)
    assert await call("add_ticket", {"title": "Printer"}) == {"id": 1, "said": "ann opened it for acme"}
    await call("add_note", {"text": "Mine"})
    assert [row["opened_by"] for row in await call("list_tickets", user="bob")] == ["ann"]
    assert await call("list_tickets", {"mine": True}, user="bob") == await call("list_notes", user="bob") == []
    assert (await call("add_comment", {"id": 1, "text": "Seen"}, user="bob"))["ticket_id"] == 1

    assert await call("list_tickets", org="globex") == []
    assert isinstance(await call("add_comment", {"id": 1, "text": "Hi"}, org="globex"), NotFound)
    assert len(await call("list_notes", org="globex")) == 1

    assert (await call("add_shift", team_id="7"))["team"] == (await call("add_shift", team_id=7))["team"] == 7
    for team in ("seven", "07", 2**63):
        assert (await call("add_shift", team_id=team)).code in ("forbidden", "invalid_input")


@pytest.mark.parametrize("org", [None, "", ["acme"], {"id": "acme"}, True])
async def test_no_argument_stands_in_for_a_bad_claim(call, org):
    await call("add_ticket", {"title": "Printer"})
    stand_ins = {"org_id": "acme", "org": "acme", "caller": {"org": "acme"}}
    assert isinstance(await call("list_tickets", stand_ins, org=org), Forbidden)
    assert isinstance(await call("add_ticket", {"title": "Mine", **stand_ins}, org=org), Forbidden)
    assert len(await call("list_tickets")) == 1


async def test_a_principal_cannot_bring_its_own_claim_names(office, claims):
    caller = Principal("ann", claims(org=None, other="acme"), claim_names={"org": "other"})
    assert isinstance(
        (await office.registry.tool_registry.dispatch("list_tickets", {}, caller=caller)).error, Forbidden
    )


AN_ID = "6f9619ff-8b86-4011-b42d-00c04fc964ff"
# Access tokens in the shapes that each provider documents. The manual gives the `caller` and the settings.
TOKENS = {
    "Auth0": {
        "iss": "https://example.eu.auth0.com/",
        "sub": "auth0|64f1",
        "aud": ["https://tools.example.com/mcp", "https://example.eu.auth0.com/userinfo"],
        "azp": "client",
        "scope": "openid tickets:write",
        "org_id": "acme",
        "https://example.com/roles": ["agent"],
    },
    "Keycloak": {
        "iss": "https://login.example.com/realms/work",
        "sub": AN_ID,
        "aud": ["https://tools.example.com/mcp", "account"],
        "azp": "a client that registered itself",
        "scope": "profile tickets:write",
        "realm_access": {"roles": ["offline_access", "agent"]},
        "org_id": "acme",
    },
    "Entra": {
        "iss": "https://login.microsoftonline.com/TENANT_ID/v2.0",
        "sub": "different for each app",
        "oid": AN_ID,
        "aud": "APPLICATION_ID",
        "tid": "acme",
        "scp": "User.Read tickets:write",
        "roles": ["agent"],
        "nbf": 1,
    },
    "Cognito": {
        "iss": "https://cognito-idp.REGION.amazonaws.com/POOL_ID",
        "sub": AN_ID,
        "client_id": "APP_CLIENT_ID",
        "token_use": "access",
        "scope": "tickets:write",
        "cognito:groups": ["agent"],
        "custom:org": "acme",
    },
    "Supabase": {
        "iss": "https://PROJECT.supabase.co/auth/v1",
        "sub": AN_ID,
        "aud": "authenticated",
        "role": "authenticated",
        "app_metadata": {"provider": "email", "org_id": "acme", "roles": ["agent"]},
        "user_metadata": {"org_id": "globex", "roles": ["admin"]},
    },
}


@pytest.mark.parametrize("name", TOKENS)
def test_a_providers_token_works_with_the_manuals_lines(office, serve, bearer, monkeypatch, name):
    manual = (Path(__file__).parents[3] / "docs/identity-providers.md").read_text("utf-8")
    section = manual.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    names = dict(re.findall(r'(\w+): "?([^",}]+)', re.search(r"caller: \{(.*)\}", section)[1]))
    monkeypatch.setattr(office.toolset.toolset, "caller", names)
    for variable, value in re.findall(r"(JWT_ISSUER|JWT_AUDIENCE\w*|PUBLIC_URL)=(\S+)", textwrap.dedent(section)):
        monkeypatch.setenv(variable, value)
    http, token = serve(office), TOKENS[name]

    def post(tool, **changed):
        sent = token | changed
        arguments = {"delete_ticket": {"id": 1}, "list_tickets": {}}.get(tool, {"title": "Printer"})
        return http.post(f"/tools/{tool}", headers=bearer(sent.pop("sub"), **sent), json=arguments)

    created = post("declared_plain").json()
    assert created["opened_by"] == token.get("oid", token["sub"])
    assert post("add_ticket", scope="tickets:read tickets:write").json()["said"].endswith("opened it for acme")
    assert post("delete_ticket").status_code == 403
    assert post("list_tickets", **dict.fromkeys(("aud", "azp", "client_id"), "another app")).status_code == 401
    assert post("list_tickets", **{names["org"].partition(".")[0]: None}).status_code == 403
    assert post("list_tickets", **{names.get("id", "sub"): None}).status_code == 401
