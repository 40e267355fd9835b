"""The `console` blocks run as printed, with servers on loopback in place of those that they name."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

import codegen
from codegen.runtime.testing.databases import new_databases
from codegen.runtime.testing.stand_in import Answer, StandIn
from tests.mcp_features.model_apis import model_api
from tests.mysql.conftest import Direct

from .following import PAGES, ROOT, blocks

# These need a package index, Docker or outside data, or run the tests themselves. `make install-test` and
# `make bundle-test` run those that install, and test_blocks.py checks the others' targets and modules.
NOT_RUN = re.compile(r"make\b|pip install|python -m venv|docker |.*python -m benchmarks")
LISTING = (
    '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},'
    '"clientInfo":{"name":"t","version":"1"}}}\n{"jsonrpc":"2.0","method":"notifications/initialized"}\n'
    '{"jsonrpc":"2.0","id":2,"method":"tools/list"}\n'
)
DIARY = """
spec: 1
name: diary
tables: {entries: {shared: true, columns: {id: {type: integer, key: true}, mood: {type: string, default: fine}}}}
tools: {add: {description: Add an entry., create: {table: entries, set: {}}}}
"""
long = pytest.mark.long


def commands(page):
    found = (re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.M) for *_, text in blocks(page, "console"))
    return [line for lines in found for line in lines if not NOT_RUN.match(line)]


class Shell:
    """Takes a page's commands one after another. An `export` holds for those after it."""

    def __init__(self, page, folder, replaced):
        self.waiting, self.folder, self.exports = commands(page), folder, []
        for printed, local in replaced.items():
            assert any(printed in line for line in self.waiting), printed
            self.waiting = [line.replace(printed, local) for line in self.waiting]
        assert not any(".example" in line for line in self.waiting)

    def next(self):
        while (line := self.waiting.pop(0)).startswith("export "):
            self.exports.append(line)
        return ["bash", "-ec", "\n".join([*self.exports, f"exec env {line}"])]

    def run(self, lines="", status=0):
        done = subprocess.run(self.next(), cwd=self.folder, input=lines, capture_output=True, text=True, timeout=240)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def listed_tools(self):
        reply = next(line for line in self.run(LISTING).splitlines() if '"id":2' in line)
        return {tool["name"] for tool in json.loads(reply)["result"]["tools"]}


@contextmanager
def serving(command, folder):
    """Gives the server's URL."""
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = []
            while "Serving on" not in "".join(said):
                said.append(server.stderr.readline())
                assert said[-1], said
            yield re.search(r"http://127\.0\.0\.1:\d+", said[-1])[0]
        finally:
            server.terminate()
            server.communicate()


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    opened = []

    def open_shell(page, replaced=None):
        opened.append(Shell(page, tmp_path, replaced or {}))
        return opened[-1]

    yield open_shell
    assert [line for each in opened for line in each.waiting] == []


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder):
    for words in ("init -q", "add .", "-c user.name=Ann -c user.email=ann@localhost commit -qm First"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)


def test_each_page_with_commands_has_a_test_here():
    source = Path(__file__).read_text("utf-8")
    assert [page for page in PAGES if commands(page) and f'shell("{page}"' not in source] == []


@long
def test_a_bundle_serves(shell, tmp_path):
    library = (ROOT / "templates/init/specs/library.yaml").read_text("utf-8")
    write(tmp_path, {"specs/library.yaml": library, ".env": f"DATABASE_URL=sqlite:///a.db\nJWT_SECRET={'s' * 40}\n"})
    replaced = {"server/bin/python": "PYTHONPATH=dist/library/src python", "--http": "--http --port 0"}
    page = shell("docs/bundles.md", replaced)
    page.run()
    with serving(page.next(), tmp_path):
        assert (tmp_path / "a.db").exists()


@long
def test_chat_answers(shell, monkeypatch):
    with model_api(("add_task", {"title": "Tea"})) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        said = shell("docs/chat.md").run("Add tea\n")
    assert said.startswith("Done") and "[add_task]" in said


@long
def test_evals_are_graded(shell, monkeypatch):
    with model_api() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        assert "expected open_ticket" in shell("docs/language/evals.md").run(status=1)


@long
def test_codeplane_serves_a_repository(shell, tmp_path):
    write(tmp_path, {"shop/main.py": "print(1)\n"})
    commit(tmp_path / "shop")
    page = shell("docs/codeplane.md", {"~/src/shop": str(tmp_path / "shop")})
    assert "status_get" in page.listed_tools()
    assert "generated.codeplane" in page.run()


@long
def test_migrate_prints_the_plan_that_the_page_shows(shell, tmp_path, build, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url := f"sqlite:///{tmp_path}/diary.db")
    client = build(DIARY).use_database(url).client.DiaryClient().blocking
    for _ in range(12):
        client.add()
    write(tmp_path, {"specs/diary.yaml": DIARY.replace("mood:", "feeling:")})
    codegen.generate(tmp_path / "specs", tmp_path / "generated")
    said = shell("docs/databases.md").run(status=1)
    *_, printed = next(blocks("docs/databases.md", "console"))
    assert said.splitlines()[:3] == printed.splitlines()[1:4]


@long
def test_a_production_server_starts(shell, tmp_path, postgres_url):
    key = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048).public_key(), as_dict=True)
    with StandIn(lambda _: Answer({"keys": [key | {"kid": "one"}]})) as provider:
        replaced = {
            "postgresql://app@db.example.com/tasks": postgres_url,
            "https://login.example.com": provider.url,
            "https://tools.example.com": "https://localhost",
            "0.0.0.0": "127.0.0.1 --port 0",
        }
        with serving(shell("docs/deploying.md", replaced).next(), tmp_path) as url:
            assert subprocess.run(["curl", "--fail", "--silent", f"{url}/readyz"], capture_output=True).returncode == 0


@long
def test_each_source_is_imported_and_the_last_again(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "secret")
    shutil.copy(ROOT / "tests/importing/upstream_server.py", tmp_path / "notes_server.py")
    write(tmp_path, {"tools.json": json.dumps([{"name": "find", "inputSchema": {"type": "object"}}])})
    upstream = ["python", "-m", "generated.todo_chatbot", "serve", "--http", "--no-auth", "--port", "0"]
    with serving(upstream, tmp_path) as url:
        page = shell("docs/importing.md", {"https://notes.example": url})
        for count in ("10 tools", "5 tools"):
            assert f"Imported {count}" in page.run()
            shutil.rmtree(tmp_path / "specs")
    assert "Imported 1 tool," in page.run()
    assert "Imported 1 tool," in page.run()
    assert "in line with its source" in page.run()


@long
def test_a_large_tool_set_is_served_in_part_or_by_search(shell, tmp_path):
    files = {"specs/forge/spec.yaml": "{spec: 1, name: forge, api: {base_url: 'http://127.0.0.1:9'}}"}
    for family, names in {"issue": ["open_issue"], "repo": ["repo_get", "repo_delete"]}.items():
        tools = {name: {"description": "Fetch.", "http": {"method": "GET", "path": f"/{name}"}} for name in names}
        files[f"specs/forge/{family}.yaml"] = json.dumps({"tools": tools})
    write(tmp_path, files)
    codegen.generate(tmp_path / "specs", tmp_path / "generated")
    page = shell("docs/large-tool-sets.md")
    assert page.listed_tools() == {"open_issue", "repo_get"}
    assert "search_tools" in page.listed_tools()


@long
def test_lint_and_diff_report(shell, tmp_path):
    write(tmp_path, {"specs/diary.yaml": DIARY})
    commit(tmp_path)
    subprocess.run(["git", "update-ref", "refs/remotes/origin/main", "HEAD"], cwd=tmp_path, check=True)
    write(tmp_path, {"specs/diary.yaml": DIARY.replace("an entry", "one entry")})
    page = shell("docs/lint-and-diff.md")
    assert "diary: about" in page.run()
    assert "0 breaking, 0 compatible, 1 wording" in page.run()


@long
def test_a_mysql_database_is_imported(shell, tmp_path, pytestconfig):
    direct = Direct(new_databases(pytestconfig, "mysql").server, "CREATE TABLE customers (id varchar(20) PRIMARY KEY)")
    shell("docs/mysql.md", {"mysql://user:password@host/shop": f"'{direct.url}'"}).run()
    direct.connection.close()
    assert "dialect: mysql" in "".join(path.read_text() for path in (tmp_path / "specs/shop").glob("*.yaml"))
