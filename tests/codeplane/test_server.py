import json
import os
import subprocess
import sys
import time
from collections import Counter

import jwt
import pytest
from fastapi.testclient import TestClient
from mcp import Client, MCPError, StdioServerParameters

import codeplane.mcp
from codegen.lint.tokens import estimate
from codeplane.git import GitOps, RepoStatus
from codeplane.mcp import Context, codeplane_tool, empty_server, mcp
from codeplane.testing import TestResult
from generated.codeplane.envelope import ToolResponse
from generated.codeplane.registry import TOOLS, Session, get_tool, list_tools, tool_registry
from generated.codeplane.server import create_app


def git_status(repo_path: str, include_untracked: bool = True) -> RepoStatus:
    """Get the status."""
    return GitOps(repo_path).status(include_untracked=include_untracked)


def marked(hint):
    return {schema["name"] for schema in tool_registry.list_schemas() if schema["annotations"].get(hint)}


def serving(repo, tmp_path, *options):
    arguments = ["-m", "generated.codeplane", "serve", "--root", str(repo.path), "--state-dir", str(tmp_path), *options]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


def test_the_families_have_their_sizes():
    sizes = Counter(name.partition("_")[0] for name in list_tools())
    assert sizes == {"git": 20, "search": 1, "file": 3, "refactor": 3, "test": 2, "session": 3, "status": 1}


def test_whatever_can_throw_work_away_is_marked_destructive():
    git = {f"git_{name}" for name in ("discard", "reset", "push", "branch", "stash", "resolve")}
    assert marked("destructiveHint") == git | {"file_edit", "refactor_apply"}


@pytest.mark.long
async def test_read_only_serves_what_changes_nothing_and_runs_nothing(repo, tmp_path):
    async with serving(repo, tmp_path, "--read-only") as client:
        served = {tool.name for tool in (await client.list_tools()).tools}
        edit = {"path": "a.txt", "action": "create", "content": ""}
        with pytest.raises(MCPError, match="no tool named file_edit"):
            await client.call_tool("file_edit", {"edits": [edit]})
    git = {f"git_{name}" for name in ("status", "diff", "log", "show", "blame", "refs")}
    assert served == git | {"search_code", "file_read", "file_map", "session_info", "status_get"}
    assert repo.snapshot() == {}


def test_over_http_a_token_is_required_and_names_the_caller(tools, monkeypatch):
    def post(tool, user, **arguments):
        token = jwt.encode({"sub": user, "exp": time.time() + 600}, "s" * 32)
        return http.post(f"/tools/{tool}", json=arguments, headers={"Authorization": f"Bearer {token}"}).json()

    monkeypatch.setenv("JWT_SECRET", "s" * 32)
    with TestClient(create_app(), base_url="http://127.0.0.1") as http:
        assert http.post("/tools/git_status", json={}).status_code == 401
        session_id = post("git_status", "ann")["meta"]["session_id"]
        assert post("session_info", "ann", session_id=session_id)["result"]["session"]["calls"] == 1
        assert post("session_info", "bob", session_id=session_id)["error"]["code"] == "unknown_session"


async def test_a_typed_function_becomes_a_tool_unless_its_name_is_taken(repo, tools):
    server, progress = empty_server(), []
    codeplane_tool(server)(git_status)

    @codeplane_tool(server)
    async def count(to: int, ctx: Context) -> int:
        await ctx.report_progress(progress=1, total=to)
        return to

    async def note(*update):
        progress.append(update)

    repo.write({"a.txt": ""})
    async with Client(server) as client:
        status = await client.call_tool("git_status", {"repo_path": str(repo.path)})
        counted = await client.call_tool("count", {"to": 2}, progress_callback=note)
    response = ToolResponse[RepoStatus].model_validate(status.structured_content)
    assert response.result.untracked == ["a.txt"]
    assert (counted.structured_content["result"], progress) == (2, [(1, 2, None)])
    assert counted.structured_content["meta"]["session_id"] == response.meta.session_id
    with pytest.raises(ValueError, match="already registered"):
        codeplane_tool(mcp)(git_status)


async def test_the_registry_gives_each_tool_as_a_function(tools):
    assert (await TOOLS["git_status"]({}, Session()))["result"]["branch"] == "main"
    assert (get_tool("git_status"), get_tool("absent")) == (TOOLS["git_status"], None)


def test_the_engines_work_without_mcp(repo):
    engines = ", ".join(f"codeplane.{name}" for name in ("git", "index", "mutation", "refactor", "testing", "ledger"))
    script = f"import sys, {engines}; print(codeplane.git.GitOps('.').status().branch, 'mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=repo.path, text=True) == "main False\n"


def test_status_names_the_repository_the_index_and_the_engines(repo, tools, monkeypatch):
    head = repo.commit({"a.py": "def one(): ...\n"})
    tools("search_code", query="one", mode="symbol")
    status = tools("status_get")
    assert status["repository"] == {"path": str(repo.path), "branch": "main", "head": head}
    assert status["index"] == {"files": 1, "symbols": 1}
    assert all(engine["found"] for engine in status["engines"])
    monkeypatch.setenv("PATH", str(repo.path))
    assert [engine["name"] for engine in tools("status_get")["engines"] if not engine["found"]][:1] == ["git"]
    assert tools.code("git_status") == "engine_missing"


def test_one_root_can_hold_several_repositories(repo, tools, other, tmp_path):
    tools.configure(root=tmp_path)
    other.write({"new.txt": ""})
    assert tools("git_status", repo_path="work")["clean"]
    assert tools("git_status", repo_path=str(other.path))["untracked"] == ["new.txt"]
    assert tools.code("git_status") == "not_a_repository"


@pytest.mark.long
async def test_a_whole_job_is_done_through_an_mcp_client(repo, other, tmp_path):
    cart = "class Cart:\n    def total(self, prices):\n        return sum(prices) + 1\n"
    test = "from shop import Cart\n\ndef test_total():\n    assert Cart().total([1, 2]) == 3\n"
    test += "def test_new():\n    Cart()\n"
    repo.commit({"shop/__init__.py": 'from .cart import Cart\n\n__all__ = ["Cart"]\n', "shop/cart.py": cart})
    repo.commit({"test_cart.py": test})
    repo.git("push", "--quiet")
    other.git("pull", "--quiet")
    other.commit({"shop/cart.py": cart.replace("+ 1", "+ 2")}, "Raise the fee")
    other.git("push", "--quiet")
    made, progress, session = [], [], {}

    async def note(done, total, message):
        progress.append((done, total, message))

    async with serving(repo, tmp_path) as client:

        async def call(tool, **arguments):
            reply = await client.call_tool(tool, arguments | session, progress_callback=note)
            assert not reply.is_error, reply.content
            assert json.loads(reply.content[0].text) == reply.structured_content
            made.append((tool, reply.structured_content["meta"]["request_id"]))
            return reply.structured_content["result"]

        session["session_id"] = (await call("session_create", label="Rename the cart"))["session_id"]
        await call("git_checkout", ref="basket", create=True)
        (found,) = (await call("search_code", query="Cart", mode="definitions"))["results"]
        assert (await call("file_read", paths=[found["path"]]))["files"][0]["content"] == cart

        preview = await call("refactor_rename", symbol="Cart", new_name="Basket")
        assert (preview["files_changed"], preview["leftovers"]) == (3, [])
        await call("refactor_apply", preview_id=preview["preview_id"])

        assert "Finding the uses of Cart" in [message for *_, message in progress]
        progress.clear()
        (failure,) = (await call("test_run"))["failures"]
        assert (failure["path"], failure["line"]) == ("test_cart.py", 4)
        assert progress[-2:] == [(1, 2, "test_cart.py::test_total failed"), (2, 2, "test_cart.py::test_new passed")]
        await call(
            "file_edit", edits=[{"path": found["path"], "action": "replace", "old_text": " + 1", "new_text": ""}]
        )
        rerun = await call("test_run", failed_only=True)
        assert (rerun["status"], rerun["total"]) == ("passed", 1)
        mended = (await call("file_read", paths=[found["path"]]))["files"][0]["content"]
        await call("git_stage", paths=["."])
        await call("git_commit", message="Rename Cart to Basket")

        await call("git_fetch")
        (conflict,) = (await call("git_rebase", ref="origin/main"))["conflicts"]
        (marked_up,) = (await call("file_read", paths=[conflict["path"]]))["files"]
        edit = {"path": conflict["path"], "action": "replace", "content": mended, "expected_hash": marked_up["hash"]}
        await call("file_edit", edits=[edit])
        assert (await call("git_resolve", action="continue", paths=[conflict["path"]]))["status"] == "done"
        assert (await call("git_push", set_upstream=True))["status"] == "created"
        await call("session_close")
        history = (await call("session_info", limit=100))["history"]["results"]

    assert [(entry["tool"], entry["request_id"]) for entry in history] == made[:-1]
    other.git("fetch", "--quiet")
    assert other.git("log", "-2", "--format=%s", "origin/basket") == "Rename Cart to Basket\nRaise the fee"
    assert other.git("show", "origin/basket:shop/cart.py").startswith("class Basket:")


def test_the_contracts_types_can_be_named(repo, tools):
    repo.commit({})
    response = codeplane.mcp.ToolResponse[codeplane.mcp.Page[dict]].model_validate(tools.respond("git_log"))
    assert (len(response.result.results), type(response.meta)) == (1, codeplane.mcp.ResponseMeta)
    tools.configure(checks='{"fine": "true"}')
    assert TestResult.model_validate(tools("test_run", check="fine")).status == "passed"


def test_every_reply_that_can_go_on_takes_a_cursor_and_a_limit_and_the_list_stays_small():
    schemas = tool_registry.list_schemas()
    paged = [schema for schema in schemas if "next_cursor" in json.dumps(schema["outputSchema"])]
    assert len(paged) > 20
    assert [each["name"] for each in paged if not {"cursor", "limit"} <= each["inputSchema"]["properties"].keys()] == []
    assert sum(estimate({key: each[key] for key in ("name", "description", "inputSchema")}) for each in schemas) < 9000


def test_a_limit_pages_a_reply_and_a_cursor_never_repeats_a_write(repo, tools):
    repo.commit({"a.txt": "", "b.txt": "", "c.txt": ""})
    repo.write(dict.fromkeys(("a.txt", "b.txt", "c.txt"), "changed\n"))
    pages = tools.pages("git_diff", limit=2)
    assert [len(page["files"]) for page in pages] == [2, 1]
    assert "".join(page["patch"] for page in pages) == tools("git_diff")["patch"]
    assert [len(page["staged"]) for page in tools.pages("git_stage", paths=["."], limit=2)] == [2, 1]
    assert [len(page["files"]) for page in tools.pages("git_show", limit=2)] == [2, 1]
    pages = tools.pages("git_reset", ref="HEAD", mode="soft", limit=1)
    repo.write({"a.txt": "later\n"})
    tools("git_reset", mode="hard", confirm=True, cursor=pages[0]["next_cursor"])
    assert repo.read("a.txt") == "later\n"
    pages = tools.pages("refactor_move", path="a.txt", destination="d.txt", limit=1)
    assert ([len(page["files"]) for page in pages], len({page["preview_id"] for page in pages})) == ([1, 1], 1)
