"""The MCP SDK's own client signs in at a real OpenID provider, knowing only the server's URL."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

NODE = Path(sys.prefix) / "node"
TOKEN_SECONDS = 6
SPEC = """
spec: 1
name: notes
caller: {id: sub}
tables:
  notes:
    owner: {author: $caller.id}
    columns: {id: {type: integer, key: true}, author: {type: string}, text: {type: string}}
tools:
  list_notes: {description: List., allow: {scopes: ["notes:read"]}, list: {table: notes}}
  add_note:
    description: Add.
    allow: {scopes: ["notes:write"]}
    input: {properties: {text: notes.text}, required: [text]}
    create: {table: notes, set: {text: $input.text}}
    returns: {by: $caller.id}
"""

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not (NODE / "node_modules/oidc-provider").exists(), reason="`make test-long` installs it"),
]


@pytest.fixture
def events(tmp_path, monkeypatch):
    """Starts the provider. Gives the function that reads what it has done."""
    log = tmp_path / "provider.log"

    def read(key):
        lines = log.read_text().splitlines()
        return [event for line in lines if line.startswith("{") and key in (event := json.loads(line))]

    command = ["node", Path(__file__).with_name("provider.mjs"), NODE, str(TOKEN_SECONDS)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT) as provider:
        try:
            while not read("issuer"):
                assert provider.poll() is None, log.read_text()
                time.sleep(0.05)
            monkeypatch.delenv("JWT_SECRET")
            monkeypatch.setenv("JWT_ISSUER", issuer := read("issuer")[0]["issuer"])
            monkeypatch.setenv("JWT_JWKS_URL", f"{issuer}/jwks")
            yield read
        finally:
            provider.terminate()


@pytest.fixture
def start(build, serve, events, monkeypatch):
    def started():
        listener = socket.create_server(("127.0.0.1", 0))
        monkeypatch.setenv("PUBLIC_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        return serve(build(SPEC), listener)

    return started


async def log_in_as_ann(url):
    """Does what a person does in the browser: fills in the provider's login form, and consents."""
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        page = await browser.get(url)
        while prompt := re.search(r'name="prompt" value="(\w+)"', page.text):
            page = await browser.post(page.url, data={"prompt": prompt[1], "login": "ann", "password": "any"})
        page.raise_for_status()


@asynccontextmanager
async def signed_in(server, mode="auto"):
    async with asyncio.timeout(60), asyncio.TaskGroup() as browser:

        async def open_url(url):
            browser.create_task(log_in_as_ann(url))

        async with (
            httpx2.AsyncClient(auth=BrowserAuth("Test", open_url=open_url), trust_env=False) as http,
            Client(streamable_http_client(f"{server.base_url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_registers_logs_in_is_asked_for_a_further_scope_and_refreshes(start, events, monkeypatch, mode):
    monkeypatch.setenv("JWT_SIGN_IN_SCOPES", "notes:read")

    def logins():
        return [(each["pkce"], set(each["scope"].split())) for each in events("grant") if each["pkce"]]

    async with signed_in(start(), mode) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {"list_notes", "add_note"}
        assert not (await client.call_tool("list_notes")).is_error
        assert events("registered")
        assert logins() == [(True, {"notes:read"})]

        added = await client.call_tool("add_note", {"text": "Tea"})
        assert added.structured_content == {"by": "ann"}
        assert logins()[1:] == [(True, {"notes:read", "notes:write"})]

        await asyncio.sleep(TOKEN_SECONDS + 1)
        granted = len(events("grant"))
        assert "Tea" in (await client.call_tool("list_notes")).content[0].text
        assert {each["grant"] for each in events("grant")[granted:]} == {"refresh_token"}


async def test_by_default_one_login_gives_every_scope(start, events):
    async with signed_in(start()) as client:
        assert not (await client.call_tool("add_note", {"text": "Tea"})).is_error
    assert [each["grant"] for each in events("grant")].count("authorization_code") == 1


async def test_an_id_token_and_another_audiences_token_are_refused(start, events, monkeypatch):
    monkeypatch.setenv("JWT_SIGN_IN_SCOPES", "openid notes:read")
    ours, other = start(), start()

    def status(server, token):
        return server.post("/tools/list_notes", headers={"Authorization": f"Bearer {token}"}).status_code

    async with signed_in(other):
        tokens = events("grant")[0]
        assert (status(other, tokens["access_token"]), status(ours, tokens["access_token"])) == (200, 401)
    assert status(other, tokens["id_token"]) == 401
