"""Real repositories in temporary folders, and the tools pointed at them."""

import asyncio
import os
import subprocess
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from codegen.runtime.data import dumps
from generated.codeplane.registry import tool_registry
from generated.codeplane.toolset import toolset


class Repo:
    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, check=False)
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="replace").rstrip("\n")

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def read(self, name):
        return (self / name).read_bytes().decode()

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def script(self, name, body):
        self.write({name: f"#!/bin/sh\n{body}\n"})
        (self / name).chmod(0o755)
        return str(self / name)

    def snapshot(self):
        files = (file for file in self.path.rglob("*") if ".git" not in file.parts)
        return {str(file.relative_to(self.path)): file.is_file() and file.read_bytes() for file in files}


class Tools:
    """Calls tools through the dispatcher, and holds every reply to the size cap."""

    def __init__(self, root, state_dir):
        self._settings = {"root": root, "state_dir": state_dir}
        self.configure()

    def configure(self, **settings):
        self._settings |= settings
        toolset.configure(**self._settings)

    def respond(self, tool, /, caller=None, **arguments):
        response = asyncio.run(tool_registry.dispatch(tool, arguments, caller=caller)).response
        assert len(dumps(response).encode()) <= toolset.settings["max_reply_bytes"]
        return response

    def __call__(self, tool, /, **arguments):
        response = self.respond(tool, **arguments)
        assert "result" in response, response["error"]
        return response["result"]

    def error(self, tool, /, **arguments):
        response = self.respond(tool, **arguments)
        assert "error" in response, response
        return response["error"]

    def code(self, tool, /, **arguments):
        return self.error(tool, **arguments)["code"]

    def pages(self, tool, /, **arguments):
        pages = [self(tool, **arguments)]
        while cursor := pages[-1].get("pagination", pages[-1]).get("next_cursor"):
            pages.append(self(tool, **arguments, cursor=cursor))
            assert len(pages) < 500
        return pages

    def all(self, tool, /, **arguments):
        return [item for page in self.pages(tool, **arguments) for item in page["results"]]

    def hash(self, path):
        return self("file_read", paths=[path])["files"][0]["hash"]


@pytest.fixture(autouse=True)
def _apart_from_the_users_git(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "CODEPLANE_")) or name == "VIRTUAL_ENV"]:
        monkeypatch.delenv(name)
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # The many plugins installed here would triple the time of each pytest that a tool starts.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def repo(tmp_path):
    """A repository with no commit yet, on the branch main."""
    repo = Repo(tmp_path.resolve() / "work")
    repo.path.mkdir()
    repo.git("init", "--quiet", "--template=", "--initial-branch=main")
    return repo


@pytest.fixture
def tools(repo, tmp_path):
    yield Tools(repo.path, tmp_path / "state")
    toolset.configure()


@pytest.fixture
def other(repo, tmp_path):
    """A second clone of a bare remote, to which `repo` has pushed one commit."""
    repo.commit({"a.txt": "one\n"}, "Start")
    repo.git("init", "--quiet", "--bare", "--initial-branch=main", str(tmp_path / "remote.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    repo.git("push", "--quiet", "--set-upstream", "origin", "main")
    repo.git("clone", "--quiet", str(tmp_path / "remote.git"), str(tmp_path / "other"))
    return Repo(tmp_path / "other")


@pytest.fixture
def install(repo, monkeypatch):
    """Give the repository some of the npm packages that `make` has installed, as `package=installed name`."""
    modules = Path(__file__).parent / "node" / "node_modules"
    if not modules.exists():
        pytest.skip("`make node-packages` installs what this test needs")
    monkeypatch.setenv("npm_config_update_notifier", "false")

    def link(*names, **aliases):
        repo.write({".git/info/exclude": "node_modules\n"})
        (repo / "node_modules/.bin").mkdir(parents=True, exist_ok=True)
        for name, installed in {**{name: name for name in names}, **aliases}.items():
            (repo / "node_modules" / name).symlink_to(modules / installed)
            program = "tsc" if name == "typescript" else name
            target = modules / installed / "bin/tsc" if name == "typescript" else modules / ".bin" / name
            (repo / "node_modules/.bin" / program).symlink_to(target)

    return link


@pytest.fixture
def has_ended():
    """Whether the process whose id is in a file ends. A signal takes a moment to arrive."""

    def check(pid_file):
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            try:
                if psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
            time.sleep(0.02)
        return False

    return check
