"""`serve --http`, `token` and `chat`."""

import io
import os
import socket
import subprocess
import sys

import httpx2
import pytest

from codegen.runtime.cli import main

ANN = "550e8400-e29b-41d4-a716-446655440000"


@pytest.fixture
def command(capsys, monkeypatch, opened):
    """Runs a command of the assistant in this process, and gives its exit code, stdout and stderr."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    package = opened("generated.todo_assistant")
    monkeypatch.setenv("DATABASE_URL", package.toolset.toolset.database_url)

    def run(*arguments, lines=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
        with pytest.raises(SystemExit) as ending:
            main(package.registry.tool_registry, arguments)
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.mark.long
def test_workers_get_the_flags_serve_a_token_and_stop_on_a_signal(shop_project, python, tmp_path):
    package = "shop_generated.shop"
    token = python(package, "token", "ann", "--jwt-audience", "shop", cwd=shop_project).stdout.strip()
    flags = f"--port 0 --workers 2 --currency NOK --jwt-audience shop --database-url sqlite:///{tmp_path}/shop.db"
    arguments = [sys.executable, "-m", package, "serve", "--http", *flags.split()]
    with subprocess.Popen(arguments, cwd=shop_project, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stderr if "Serving on" in line)
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as client:
                client.post("/tools/open_order")
                assert client.post("/tools/place_order", json={"order_id": 1}).json()["currency"] == "NOK"
        finally:
            server.terminate()
        assert "tool=place_order outcome=ok" in server.stderr.read()
    assert server.returncode == 0
    assert (tmp_path / "shop.db").exists()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("serve --http --no-auth --host 0.0.0.0", "needs a loopback --host"),
        (f"serve --http --user {ANN}", "only with --no-auth"),
        ("serve --http --database-url oracle://db", "must start with"),
        ("serve --port 80", "--port goes only with --http"),
        ("token ann", "uuid"),
        (f"chat --user {ANN}", "Set OPENAI_API_KEY"),
    ],
)
def test_a_command_that_cannot_work_says_why(command, arguments, advice):
    code, out, err = command(*arguments.split())
    assert (bool(code), out) == (True, "")
    assert advice.lower() in err.lower()


def test_a_port_in_use_is_a_plain_error(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = command("serve", "--http", "--port", str(taken.getsockname()[1]))
    assert (code, "change --host or --port" in err) == (1, True)


def test_the_terminal_keeps_a_conversation_that_can_be_resumed(command, model, monkeypatch):
    model.will([("add_task", {"title": "Tea"})], "Added\x1b[2J.", "Bye.")
    code, out, err = command("chat", "--user", ANN, lines="Add tea\n\nThanks\n")
    assert (code, out) == (0, "Added[2J.\nBye.\n")
    assert "[add_task] Task created successfully! Title: Tea" in err
    model.will("Word by word.", 500)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    code, out, _ = command("chat", "--user", ANN, "--conversation", err.split()[-1], lines="More\nAnd more\n")
    assert (code, out) == (1, "Word by word.\nThe model's server answered with status 500. Nothing was changed.\n")
    assert (model.messages[1]["content"], model.requests[-1]["stream"]) == ("Add tea", True)
