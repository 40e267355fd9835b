"""Every way in gives the same verdicts, and lists the same tools."""

import asyncio
import json
import logging
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from agents.tool_context import ToolContext
from click.testing import CliRunner
from fastapi import FastAPI, HTTPException
from fastapi.testclient import TestClient
from mcp.client.streamable_http import streamable_http_client

from codegen.runtime import Principal, ToolError
from codegen.runtime.auth.claim_flags import claim_arguments
from codegen.runtime.cli import _Commands

TOOLS = {
    "list_notes": {},
    "list_tickets": {},
    "add_ticket": {"title": "Printer"},
    "delete_ticket": {"id": 1},
}
ALL_SCOPES = "tickets:read tickets:write"
# Each caller's claims, and their verdict for each of the tools above.
CALLERS = {
    "admin": ({"org_id": "a", "realm_access": {"roles": ["admin"]}, "scope": ALL_SCOPES}, "ok ok ok ask"),
    "agent": ({"org_id": "a", "realm_access": {"roles": "agent"}, "scp": ALL_SCOPES.split()}, "ok ok ok no"),
    "one_scope": ({"org_id": "a", "realm_access": {"roles": ["agent"]}, "scope": "tickets:write"}, "ok ok no no"),
    "viewer": ({"org_id": "a", "realm_access": {"roles": ["viewer"]}, "scope": ALL_SCOPES}, "ok ok no no"),
    "no_role": ({"org_id": "a", "realm_access": {"roles": {"admin": 1}}, "scope": ALL_SCOPES}, "ok no no no"),
    "no_org": ({"realm_access": {"roles": ["admin"]}, "scope": ALL_SCOPES}, "ok no no no"),
}
OUTCOMES = {"ok": "ok", "no": "forbidden", "ask": "confirmation_required"}


def code_in(response):
    return response["error"]["code"] if "error" in response else "ok"


def code_in_sentence(text):
    if not text.startswith("Error"):
        return "ok"
    return "confirmation_required" if "confirmation" in text else "forbidden" if " needs " in text else text


class Ways:
    """Each method makes one caller's calls, and gives the codes that the caller saw."""

    def __init__(self, office, folder, http, bearer, model):
        self.office, self.folder, self.http, self.bearer, self.model = office, folder, http, bearer, model

    async def rest(self, user, claims):
        headers = self.bearer(user, **claims)
        return [code_in(self.http.post(f"/tools/{n}", json=a, headers=headers).json()) for n, a in TOOLS.items()]

    async def mcp_over_http(self, user, claims):
        token = self.bearer(user, **claims)["Authorization"].removeprefix("Bearer ")
        return await self._by_client(self.office.client.Client(f"{self.http.base_url}/mcp", token=token))

    async def mcp_over_stdio(self, user, claims):
        return await self._by_client(self.office.client.Client("stdio", user=user, claims=claims))

    async def client(self, user, claims):
        return await self._by_client(self.office.client.Client(user=user, claims=claims))

    async def wrappers(self, user, claims):
        codes, wrappers = [], {tool.name: tool for tool in self.office.adapter.OPENAI_TOOLS}
        for name, arguments in TOOLS.items():
            text, context = json.dumps(arguments), {"user": user, "claims": claims}
            tool_context = ToolContext(context, tool_name=name, tool_call_id="call", tool_arguments=text)
            codes.append(code_in_sentence(await wrappers[name].on_invoke_tool(tool_context, text)))
        return codes

    async def chat(self, user, claims):
        self.model.script[:] = [list(TOOLS.items())]
        reply = self.http.post("/api/chat", json={"message": "Go"}, headers=self.bearer(user, **claims)).json()
        results = {each["tool_name"]: each["result"] for each in reply["tool_calls"]}
        return [code_in_sentence(results[name]) for name in TOOLS]

    async def command_line(self, user, claims):
        flags = ["--user", user, *claim_arguments(claims), "--database-url", self.office.toolset.toolset.database_url]

        def run(name):
            commands = _Commands(self.office.registry.tool_registry)
            return code_in(
                json.loads(CliRunner().invoke(commands, ["call", name, json.dumps(TOOLS[name]), *flags]).stdout)
            )

        return [await asyncio.to_thread(run, name) for name in TOOLS]

    async def _by_client(self, client):
        codes = []
        async with client:
            for name, arguments in TOOLS.items():
                try:
                    await client.call(name, arguments)
                    codes.append("ok")
                except ToolError as error:
                    codes.append(error.code)
        return codes


WAYS = ["rest", "mcp_over_http", "client", "wrappers", "chat", "command_line"]


@pytest.mark.parametrize("way", [*WAYS, pytest.param("mcp_over_stdio", marks=pytest.mark.long)])
async def test_every_way_in_gives_the_same_verdicts(office, office_project, serve, bearer, model, trail, way):
    ways = Ways(office, office_project, serve(office), bearer, model)
    for user, (claims, verdicts) in CALLERS.items():
        expected = [OUTCOMES[verdict] for verdict in verdicts.split()]
        assert await getattr(ways, way)(user, claims) == expected, user
        assert sorted((each["tool"], each["outcome"]) for each in trail(user=user)) == sorted(
            zip(TOOLS, expected, strict=True)
        )


@asynccontextmanager
async def over_http(url, headers, **options):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


async def test_tool_lists_hold_only_what_the_caller_may_use(office, serve, bearer, model):
    http = serve(office)
    for user, (claims, verdicts) in CALLERS.items():
        usable = {name for name, verdict in zip(TOOLS, verdicts.split(), strict=True) if verdict != "no"}
        async with over_http(http.base_url, bearer(user, **claims)) as client:
            listed = await client.list_tools()
        assert listed.cache_scope == "private"
        async with mcp.Client(office.server.create_server(user=user, claims=claims), mode="legacy") as client:
            pinned = await client.list_tools()
        http.post("/api/chat", json={"message": "Hi"}, headers=bearer(user, **claims)).raise_for_status()
        offered = {tool["function"]["name"] for tool in model.requests[-1]["tools"]}
        assert {tool.name for tool in listed.tools} == {tool.name for tool in pinned.tools} == offered
        assert offered & TOOLS.keys() == usable, user


async def test_the_specs_allow_guards_what_the_sdks_decorators_add(office, claims):
    for role, is_allowed in (("viewer", True), ("guest", False)):
        server = office.server.create_server(user="ann", claims=claims(role))
        server.tool("added")(lambda: "reached")
        server.resource("added://text", name="added")(lambda: "reached")
        server.prompt("added")(lambda: "reached")
        async with mcp.Client(server) as client:
            lists = [await client.list_tools(), await client.list_resources(), await client.list_prompts()]
            uses = [client.call_tool("added"), client.read_resource("added://text"), client.get_prompt("added")]
            answers = await asyncio.gather(*uses, return_exceptions=True)
        assert ["name='added'" in repr(each) for each in lists] == [is_allowed] * 3
        assert ["reached" in repr(each) for each in answers] == [is_allowed] * 3


def test_a_missing_scope_is_a_challenge_but_a_missing_role_is_not(office, serve, bearer, monkeypatch):
    monkeypatch.setenv("JWT_ISSUER", "issuer")
    http = serve(office)
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "add_ticket", "arguments": {}}}
    metadata = f"{http.base_url}/.well-known/oauth-protected-resource/mcp"
    lacks_scope, lacks_role = (bearer(user, iss="issuer", **CALLERS[user][0]) for user in ("one_scope", "viewer"))
    for path in ("/mcp", "/tools/add_ticket"):
        refused = http.post(path, json=message, headers=lacks_scope)
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (
            403,
            f'Bearer error="insufficient_scope", scope="{ALL_SCOPES}", resource_metadata="{metadata}"',
        )
        assert "WWW-Authenticate" not in http.post(path, json=message, headers=lacks_role).headers
    assert http.get(metadata).json()["scopes_supported"] == ALL_SCOPES.split()


def test_a_user_has_separate_conversations_in_each_tenant(office, serve, bearer, claims, model):
    http, at_acme, at_globex = serve(office), bearer("ann", **claims()), bearer("ann", **claims(org="globex"))
    started = http.post("/api/chat", json={"message": "Hi"}, headers=at_acme).json()["conversation_id"]
    assert http.get(f"/api/conversations/{started}", headers=at_acme).status_code == 200
    assert http.get(f"/api/conversations/{started}", headers=at_globex).status_code == 404


@pytest.mark.parametrize("is_async", [False, True])
def test_the_tools_mount_in_an_app_with_its_own_login(office, claims, monkeypatch, caplog, is_async):
    def login(request):
        if request.cookies.get("user") == "banned":
            raise HTTPException(403, "You are banned")
        return Principal(request.cookies["user"], claims()) if "user" in request.cookies else None

    async def async_login(request):
        return login(request)

    monkeypatch.delenv("JWT_SECRET")
    logging.getLogger("toolspec").setLevel(logging.NOTSET)
    app = FastAPI()
    app.mount("/desk", office.server.create_app(authenticate=async_login if is_async else login))
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    with TestClient(app, base_url="https://app.test") as http:
        assert http.post("/desk/tools/list_tickets").status_code == http.post("/desk/mcp").status_code == 401
        http.cookies.set("user", "ann")
        added = http.post("/desk/tools/add_ticket", json={"title": "Printer"})
        assert added.json()["said"] == "ann opened it for acme"
        assert f"request={added.headers['X-Request-Id']} tool=add_ticket outcome=ok" in caplog.text
        assert "delete_ticket" in http.post("/desk/mcp", json=listing).text
        # A cookie goes along with another site's request too.
        assert http.post("/desk/tools/list_tickets", headers={"Origin": "https://other.test"}).status_code == 403
        http.cookies.set("user", "banned")
        assert http.post("/desk/mcp", json=listing).json()["error"]["message"] == "You are banned"


def test_token_and_config_carry_the_claims(office, serve):
    flags = ["--claim", "org_id=acme", "--claim", "realm_access.roles=x", "--claim", "realm_access.roles=viewer"]
    commands = _Commands(office.registry.tool_registry)
    token = CliRunner().invoke(commands, ["token", "ann", *flags]).stdout.strip()
    assert serve(office).post("/tools/list_tickets", headers={"Authorization": f"Bearer {token}"}).json() == []
    config = json.loads(CliRunner().invoke(commands, ["config", "--user", "ann", *flags]).stdout)
    assert config["mcpServers"]["office"]["args"][-3:] == [
        "org_id=acme",
        "--claim",
        'realm_access.roles=["x","viewer"]',
    ]
    assert "give the user" in CliRunner().invoke(commands, ["config", *flags]).stderr
    listed = json.loads(CliRunner().invoke(commands, ["tools", "--user", "ann", *flags]).stdout)
    assert {tool["name"] for tool in listed} & TOOLS.keys() == {"list_notes", "list_tickets"}


def test_config_warns_of_a_caller_whom_no_tool_admits(office, caplog):
    commands = _Commands(office.registry.tool_registry)
    CliRunner().invoke(commands, ["config", "--user", "ann"])
    assert "No tool admits" not in caplog.text
    CliRunner().invoke(commands, ["config"])
    assert "No tool admits this caller" in caplog.text
