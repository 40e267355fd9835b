"""A program that follows the manual of the earlier releases keeps working."""

import json
import re

import mcp
import pytest
from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call

import codegen
import codegen.runtime
import codeplane.mcp
from codegen.cli import main as codegen_main
from codegen.runtime import NotFound, Session, ToolError
from codegen.runtime.cli import main as package_main
from generated.todo_assistant.registry import tool_registry as assistant_registry
from generated.todo_chatbot import adapter, models, registry, server, tables, tools
from generated.todo_chatbot.client import Client
from generated.todo_chatbot.toolset import toolset

EXPORTS = {
    codegen: "ProjectError SpecError check generate render load_ipython_extension",
    codegen.runtime: "BaseMCPTool Call Conflict Forbidden InternalError InvalidInput Model NotFound Page Pagination "
    "Session SessionStore SetupError SyncCall TooLarge ToolError Unauthenticated Unavailable",
    codeplane.mcp: "Context codeplane_tool empty_server mcp",
}
FLAGS = {
    "codegen generate": "--out --specs",
    "codegen check": "--out --specs",
    "codegen init": "--example",
    "codegen import": "--env --force --header --name --out --specs --timeout --url",
    "codegen lint": "--fail-on --format --max-tokens --provider --rules --specs",
    "codegen diff": "--against --format --ignore --old-specs --rules --specs",
    "codegen watch": "--out --specs",
    "package serve": "--allowed-hosts --allowed-origins --chat-max-context --chat-max-message "
    "--chat-max-turns --chat-rate --chat-timeout --database-url --host --http "
    "--jwt-audience --jwt-issuer --jwt-jwks-url --no-auth --openai-base-url "
    "--openai-model --port --read-only --user --workers",
    "package call": "--database-url --user",
    "package tools": "--format --read-only --user",
    "package config": "--database-url --read-only --user",
    "package migrate": "--allow-data-loss --allow-owner-change --database-url --sql",
    "package token": "--jwt-audience --jwt-issuer --minutes",
    "package chat": "--chat-max-context --chat-max-message --chat-max-turns --chat-rate --chat-timeout "
    "--conversation --database-url --openai-base-url --openai-model --read-only --user",
}


@pytest.fixture(autouse=True)
def _database(tmp_path):
    toolset.configure(database_url=f"sqlite:///{tmp_path / 'tasks.db'}")
    yield
    toolset.configure()


def test_the_exports_remain():
    assert [name for module, names in EXPORTS.items() for name in names.split() if not hasattr(module, name)] == []


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command, capsys):
    program, name = command.split()
    with pytest.raises(SystemExit):
        if program == "codegen":
            codegen_main([name, "--help"])
        else:
            package_main(assistant_registry, [name, "--help"])
    text = capsys.readouterr().out
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[\w-]+", text))


async def test_every_way_in_from_python_reaches_the_same_rows():
    added = await Client(user="ada").add_task(title="By the client")
    assert isinstance(added, models.AddTaskResult)
    await tools.AddTaskTool().execute(user_id="ada", title="By the class")
    await registry.TOOLS["add_task"]({"title": "By the registry"}, Session(caller="ada"))
    outcome = await registry.tool_registry.dispatch("add_task", {"title": "By dispatch"}, caller="ada")
    assert (outcome.error, outcome.call.caller) == (None, "ada")
    async with mcp.Client(server.create_server(user="ada")) as client:
        await client.call_tool("add_task", {"title": "By MCP"})
    call = function_call("add_task", json.dumps({"title": "By an agent", "description": None}), call_id="1")
    agent = Agent("A", model=ScriptedModel([[call], [assistant_message("Done.")]]), tools=[adapter.add_task_openai])
    await Runner.run(agent, "Go.", context={"user_id": "ada"}, run_config=RunConfig(tracing_disabled=True))

    titles = [task.title for task in Client(user="ada").blocking.list_tasks()]
    assert titles == ["By the client", "By the class", "By the registry", "By dispatch", "By MCP", "By an agent"]
    assert tables.Task.__table__ is tables.metadata.tables["tasks"]
    with pytest.raises(NotFound) as caught:
        await Client(user="bob").delete_task(task_id=added.task_id)
    assert (caught.value.code, caught.value.retryable) == ("not_found", False)


async def test_a_registry_of_ones_own_takes_functions():
    own = registry.MCPToolRegistry()

    @own.tool("greet")
    async def greet(arguments, session):
        """Greet."""
        if not arguments:
            raise ToolError("Greet whom?", code="no_name")
        return {"text": f"Hello {arguments['name']} from {session.caller}"}

    assert (own.list_tools(), own.get_tool("greet"), own.get_schema("greet")["description"]) == (
        ["greet"],
        greet,
        "Greet.",
    )
    assert (await own.dispatch("greet", {"name": "Bo"}, caller="ada")).response == {"text": "Hello Bo from ada"}
    assert (await own.dispatch("greet", {})).response == {"error": {"code": "no_name", "message": "Greet whom?"}}
