"""Where tools come from, and what is written."""

import asyncio
import json
import re
import sys
from pathlib import Path

import psutil
import pytest

from codegen.importing.mcp.tool_list import read_tool_list
from codegen.problems import ProjectError
from codegen.project import Project
from codegen.runtime import ToolError
from codegen.spec.loading import load

SERVER = [sys.executable, Path(__file__).with_name("upstream_server.py")]
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOL = {"name": "add_note", "description": "Add a nöte.", "inputSchema": SCHEMA}
FUNCTION = {"name": "add_note", "description": "Add a nöte.", "parameters": SCHEMA}


@pytest.mark.parametrize(
    "data",
    [
        {"tools": [TOOL]},
        [TOOL],
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [TOOL]}},
        [{"type": "function", "function": {**FUNCTION, "strict": False}}],
        [{"type": "function", **FUNCTION}],
        {"functions": [FUNCTION]},
        json.dumps([TOOL], ensure_ascii=False).encode("utf-16"),
        json.dumps([TOOL], ensure_ascii=False).encode("utf-8-sig"),
    ],
)
def test_each_form_of_list_gives_the_same_tool(folder, data):
    with (folder.path / folder.file(data)).open("rb") as file:
        (tool,) = read_tool_list(file, "tools.json").tools
    assert {key: tool[key] for key in TOOL} == TOOL


async def test_a_files_tools_get_typed_handlers_that_are_then_the_users(folder, monkeypatch):
    monkeypatch.delitem(sys.modules, "notes_handlers", raising=False)
    folder.run(folder.file([TOOL]))
    handlers = folder.path / "notes_handlers.py"
    assert "async def add_note(args: models.AddNoteInput, call: Call)" in handlers.read_text("utf-8")
    with pytest.raises(ToolError, match="add_note is not implemented"):
        await folder.module("tools").AddNoteTool().execute(text="a")

    handlers.write_text("# mine\n")
    assert "is left as it is" in folder.run("--force", folder.file([TOOL, {**TOOL, "name": "other"}]))
    assert Project(folder.spec.parent, folder.path / folder.out).check() == []
    assert handlers.read_text() == "# mine\n"


@pytest.mark.parametrize("existing", ["notes.yaml", "notes.yml", "other.yaml"])
def test_a_spec_of_that_name_is_not_replaced_unasked(folder, existing):
    folder.spec.parent.mkdir()
    (folder.spec.parent / existing).write_text("spec: 1\nname: notes\n")
    with pytest.raises(ProjectError, match="already"):
        folder.run(folder.file([TOOL]))
    assert [(each.name, each.read_text()) for each in folder.spec.parent.iterdir()] == [
        (existing, "spec: 1\nname: notes\n")
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "tools.json:1:1: this is not JSON: it is empty"),
        (b'[{"name": "a"},\n]', "remove the last comma"),
        (b'{"tools": [\n{"name": ', "tools.json:2:10: this is not JSON"),
        (b'["\xe9"]', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 10_000_001, "limit of 10 MB"),
        ({"name": "a-package", "version": "1.0"}, "not a tool list"),
        ([{"name": "Ada", "age": 36}], "not a tool list"),
        ([TOOL, 7], "entry 2"),
        ({"tools": []}, "lists no tools"),
        ({"jsonrpc": "2.0", "id": 1, "error": {"code": -1, "message": "Busy"}}, "Busy"),
        ([{**TOOL, "inputSchema": {**SCHEMA, "$ref": "http://127.0.0.1/a.json"}}], r"add_note.*remote \$ref"),
        ([{**TOOL, "outputSchema": {"items": {"$ref": "tools.json#/0"}}}], r"remote \$ref"),
        ([{**TOOL, "inputSchema": {"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}}}], "back to itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_and_nothing_is_written(folder, data, message):
    assert re.search(message, folder.refusal(folder.file(data)))


@pytest.mark.parametrize("mode", ["chatty", "fragile"])
def test_a_command_is_asked_for_every_page(folder, mode):
    folder.run("--", *SERVER, mode)
    spec = load(folder.spec).spec
    assert [tool.forward for tool in spec.tools.values()] == [True] * 10
    assert (spec.server.name, spec.server.version, spec.server.instructions) == ("notes-mcp", "1.0", "Keep notes.")


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("exit", "exited before it answered"),
        ("silent", "did not answer within 1 seconds"),
        ("silent-list", "within 1 seconds"),
        ("circle", "go round in a circle"),
    ],
)
def test_a_broken_server_is_refused_and_ended(folder, mode, message):
    assert message in folder.refusal("--timeout", 1 if "silent" in mode else 20, "--", *SERVER, mode)
    assert not any(psutil.pid_exists(int(line.split()[1])) for line in folder.log())


def test_a_missing_program_or_variable_is_named(folder):
    assert "no-such-program" in folder.refusal("--", "./no-such-program")
    assert "NOT_SET_ANYWHERE" in folder.refusal("--env", "NOT_SET_ANYWHERE", "--", *SERVER)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--env", "TOKEN=hunter22", "--", "./server"],
        ["--", "./server", "--api-key", "hunter22"],
        ["--", "env", "NOTES_TOKEN=hunter22", "./server"],
        ["--", "./server", "postgresql://me:hunter22@127.0.0.1/notes"],
        ["--url", "http://127.0.0.1/mcp?key=hunter22"],
        ["--url", "http://127.0.0.1/mcp", "--header", "Authorization: Bearer hunter22"],
    ],
)
def test_a_secret_given_as_itself_is_neither_stored_nor_shown(folder, arguments):
    message = folder.refusal(*arguments)
    assert "variable" in message
    assert "hunter22" not in message


def test_the_upstream_gets_the_named_variables_and_no_others(folder, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "first-secret")
    monkeypatch.setenv("UNRELATED", "x")
    folder.run("--env", "NOTES_TOKEN", "--", *SERVER, "", "--token", "first-secret", "$${KEPT}")
    assert not any(b"first-secret" in path.read_bytes() for path in folder.path.rglob("*") if path.is_file())
    monkeypatch.setenv("NOTES_TOKEN", "second")
    env, arguments = json.loads(asyncio.run(folder.module("tools").EnvTool().execute()))
    folder.module("toolset").toolset.close()
    assert (env["NOTES_TOKEN"], "UNRELATED" in env, arguments) == ("second", False, ["--token", "second", "${KEPT}"])


def test_a_later_import_names_its_changes_and_keeps_edits(folder):
    folder.run(folder.file([TOOL, {**TOOL, "name": "old"}, {**TOOL, "name": "hidden"}]), "--exclude", "hid*")
    folder.spec.write_text(folder.spec.read_text().replace("  add_note:\n", "  add_note:\n    title: Mine  # Why.\n"))
    assert "is in line" in folder.said("--check")
    folder.file([{**TOOL, "description": "New."}, {**TOOL, "name": "new"}, {**TOOL, "name": "hidden"}])
    changes = "  changes the tool add_note: description\n  adds the tool new\n  drops the tool old\n"
    before = folder.spec.read_text()
    assert changes in folder.said("--check", status=1)
    assert folder.spec.read_text() == before
    assert changes in folder.said()
    assert "title: Mine  # Why.\n    description: New." in folder.spec.read_text()


def test_check_asks_the_server_that_the_spec_names_and_follows_a_renamed_tool(folder):
    folder.run("--include", "env", "--", *SERVER)
    renamed = folder.spec.read_text().replace("  env:\n", "  mine:\n").replace("forward: true", "forward: env")
    folder.spec.write_text(renamed)
    assert "is in line" in folder.said("--check")
    record = folder.spec.with_suffix(".import-record.json")
    for file in (folder.spec, record):  # As if the server had described the tool otherwise at the time.
        file.write_text(re.sub(r'(description"?): ("[^"]*"|.*)', r'\1: "Old."', file.read_text()))
    assert "changes the tool mine: description" in folder.said("--check", status=1)
