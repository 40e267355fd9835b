"""What an operator uses: an environment file, the log, and `/readyz`."""

import json
import logging
import os

import pytest

from codegen.runtime.cli import main
from codegen.runtime.http import readiness
from codegen.runtime.testing.postgres import throwaway_cluster

ADD = ["call", "add_task", '{"user_id": "ann", "title": "A private title"}']


@pytest.fixture
def run(opened, capsys, monkeypatch):
    """Runs a command of todo_chatbot in this process, on a copy of the environment."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(logging.getLogger("toolspec"), "level", logging.NOTSET)

    def run_command(*arguments, package=None):
        with pytest.raises(SystemExit) as exited:
            main((package or opened("generated.todo_chatbot")).registry.tool_registry, list(map(str, arguments)))
        return exited.value.code, *capsys.readouterr()

    return run_command


@pytest.mark.parametrize("form", ["DATABASE_URL={}\n", '\ufeff# Mine\r\n\r\nexport DATABASE_URL = "{}"  # a note\r\n'])
def test_an_env_file_names_the_database(run, tmp_path, form):
    (tmp_path / ".env").write_text(form.format(f"sqlite:///{tmp_path}/named.db"), "utf-8", newline="")
    assert run(*ADD, "--env-file", tmp_path / ".env")[0] == 0
    assert (tmp_path / "named.db").exists()


def test_an_env_file_may_be_named_before_the_command(run, tmp_path):
    (tmp_path / ".env").write_text(f"DATABASE_URL=sqlite:///{tmp_path}/named.db")
    assert run("--env-file", tmp_path / ".env", "--log-level=error", *ADD)[0] == 0
    assert (tmp_path / "named.db").exists()


def test_the_environment_wins_over_the_file(run, tmp_path):
    os.environ["DATABASE_URL"] = f"sqlite:///{tmp_path}/set.db"
    (tmp_path / ".env").write_text(f"DATABASE_URL=sqlite:///{tmp_path}/named.db")
    run(*ADD, "--env-file", tmp_path / ".env")
    assert [path.name for path in tmp_path.glob("*.db")] == ["set.db"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"A=1\n\nDATABASE_URL: hunter2\n", ".env:3: this line is not NAME=value"),
        (b'KEY="hunter2\n', ".env:1: this line"),
        ("A=hunter2".encode("utf-16"), "is not UTF-8"),
    ],
)
def test_a_flawed_env_file_is_refused_without_quoting_it(run, tmp_path, content, cause):
    (tmp_path / ".env").write_bytes(content)
    code, _, said = run(*ADD, "--env-file", tmp_path / ".env")
    assert code == 2 and cause in said and "hunter2" not in said


def test_config_names_the_file_and_copies_nothing_from_it(run, tmp_path):
    (tmp_path / ".env").write_text("DATABASE_URL=postgresql://ann:hunter2@127.0.0.1/tasks")
    _, printed, said = run("config", "--user", "ann", "--env-file", tmp_path / ".env")
    (server,) = json.loads(printed)["mcpServers"].values()
    assert server["args"][-2:] == ["--env-file", str(tmp_path / ".env")]
    assert "hunter2" not in printed and not said


def test_a_specs_own_setting_keeps_its_flag(run, build):
    package = build(
        """
        spec: 1
        name: levels
        settings: {log_level: {type: integer}}
        tools: {level: {description: Tell., handler: "levels_logic:level"}}
        """,
        levels_logic="def level(args, call): return call.settings['log_level']",
    )
    assert run("call", "level", "--log-level", "7", package=package)[:2] == (0, "7\n")


def test_json_logs_have_a_field_for_each_fact_and_no_argument(python, tmp_path):
    flags = ["--log-format", "json", "--log-level", "INFO", "--database-url", f"sqlite:///{tmp_path}/t.db"]
    done = python("generated.todo_chatbot", *ADD, *flags)
    last = [json.loads(line) for line in done.stderr.splitlines()][-1]
    assert last.items() >= {"level": "INFO", "tool": "add_task", "outcome": "ok"}.items()
    assert {"timestamp", "request_id", "ms"} <= last.keys()
    assert "private" not in done.stderr


@pytest.mark.long
def test_readiness_follows_the_database_and_health_does_not(opened, serve, postgres_cluster, monkeypatch):
    monkeypatch.setattr(readiness, "REUSE_SECONDS", 0)
    with throwaway_cluster() as cluster:
        client = serve(opened("generated.todo_assistant").use_database(cluster.new_database()))
        assert client.get("/readyz", headers={"Host": "balancer.example"}).json() == {"status": "ok"}
        cluster.stop()
        refused = client.get("/readyz")
        assert (refused.status_code, refused.json()) == (503, {"status": "unavailable"})
        assert client.get("/healthz").status_code == 200
        cluster.start()
        assert client.get("/readyz").status_code == 200
