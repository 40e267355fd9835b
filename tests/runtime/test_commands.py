"""`call`, `tools` and `config`."""

import json
import shutil
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from codegen.runtime.cli import main
from generated.todo_chatbot.registry import tool_registry

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(capfd):
    def run_command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(tool_registry, arguments)
        tool_registry.toolset.configure()
        out, err = capfd.readouterr()
        return ended.value.code, json.loads(out) if out else err

    return run_command


def test_call_prints_the_response_and_exits_with_1_on_a_tool_error(run, tmp_path):
    flags = ("--user", "ann", "--database-url", f"sqlite:///{tmp_path}/a.db")
    assert run("call", "add_task", '{"title": "Café"}', *flags) == (
        0,
        {"task_id": 1, "status": "created", "title": "Café"},
    )
    assert run("call", "list_tasks", *flags) == (0, [{"id": 1, "title": "Café", "completed": False}])
    missing = {"error": {"code": "not_found", "message": "Task 2 not found"}}
    assert run("call", "delete_task", '{"task_id": 2}', *flags) == (1, missing)
    code, said = run("call", "add_task", "{title: A}", *flags)
    assert (code, "not JSON" in said) == (2, True)


def test_tools_lists_either_form(run):
    assert run("tools") == (0, tool_registry.list_schemas())
    assert [tool["name"] for tool in run("tools", "--read-only")[1]] == ["list_tasks"]
    first = run("tools", "--format", "openai")[1][0]
    assert (first["type"], list(first["function"])) == ("function", ["name", "description", "parameters", "strict"])


@pytest.mark.long
async def test_the_config_starts_the_users_own_package_with_its_own_database_from_any_folder(tmp_path, python):
    project = tmp_path / "project"
    package = shutil.copytree(ROOT / "generated/todo_chatbot", project / "generated/todo_chatbot")
    (package / "toolset.py").write_text((package / "toolset.py").read_text().replace("todo-mcp-server", "mine"))
    data = {"XDG_DATA_HOME": str(tmp_path / "data")}
    for folder, title in ((ROOT, "Shipped"), (project, "Own")):
        arguments = json.dumps({"user_id": "ann", "title": title})
        assert python("generated.todo_chatbot", "call", "add_task", arguments, cwd=folder, env=data).returncode == 0
    entry = json.loads(python("generated.todo_chatbot", "config", "--user", "ann", cwd=project).stdout)["mcpServers"][
        "mine"
    ]
    entry["env"] |= {**data, "PYTHONPATH": f"{entry['env']['PYTHONPATH']}:{ROOT}"}
    async with Client(StdioServerParameters(**entry, cwd=ROOT)) as client:
        assert client.server_info.name == "mine"
        assert [task["title"] for task in (await client.call_tool("list_tasks")).structured_content] == ["Own"]
