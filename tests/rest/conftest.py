"""Packages that are generated once: `depot` and `slips` from documents, and the others from specs written by hand."""

import dataclasses
import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from codegen.commands.import_ import command
from codegen.importing import install
from codegen.importing.openapi.importer import import_openapi
from codegen.importing.openapi.sources import FileSource
from codegen.importing.openapi.spec import Choices
from codegen.project import Project
from codegen.runtime.testing.stand_in import Answer, StandIn
from codegen.spec.loading import load

HERE = Path(__file__).parent
OUT = "rest_generated"


@pytest.fixture(scope="session")
def rest_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rest")
    (folder / "specs").mkdir()
    for name in ("forge.yaml", "crew.yaml", "desk.yaml"):
        shutil.copy(HERE / name, folder / "specs")
    (folder / "crew_credentials.py").write_text("def for_caller(call): ...")
    project = Project(folder / "specs", folder / OUT)
    project.generate()
    import_openapi(project, "depot", FileSource(HERE / "depot.yaml"), Choices("http://127.0.0.1:9/v1"))
    import_openapi(project, "slips", FileSource(HERE / "slips.yaml"), Choices("http://127.0.0.1:9/v1", outputs=True))
    sys.path.insert(0, str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture(scope="session")
def _servers():
    with StandIn() as api, StandIn() as other:
        yield api, other


def _reset(server):
    server.requests.clear()
    server.answer = lambda _: Answer()
    return server


@pytest.fixture
def api(_servers):
    return _reset(_servers[0])


@pytest.fixture
def other_host(_servers):
    return _reset(_servers[1])


class Tools:
    def __init__(self, name, api, monkeypatch):
        self.registry = importlib.import_module(f"{OUT}.{name}.registry").tool_registry
        self._api = api
        self._monkeypatch = monkeypatch
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", f"{api.url}/v1")

    def configure(self, **changes):
        """Change keys of the spec's `api`, for this test."""
        toolset = self.registry.toolset
        self._monkeypatch.setattr(toolset, "api", dataclasses.replace(toolset.api, **changes))

    async def call(self, tool, arguments=None, /, *, caller=None, **more):
        """The response, or the ToolError."""
        outcome = await self.registry.dispatch(tool, {**(arguments or {}), **more}, caller=caller)
        return outcome.error or outcome.response

    async def request(self, tool, arguments=None, /, **more):
        """The one request that a call sends."""
        self._api.requests.clear()
        result = await self.call(tool, arguments, **more)
        assert not isinstance(result, Exception), result
        (request,) = self._api.requests
        return request

    async def refusal(self, tool, arguments=None, /, **more):
        """The message of a call that must be refused before anything is sent."""
        self._api.requests.clear()
        error = await self.call(tool, arguments, **more)
        assert (error.code, self._api.requests) == ("invalid_input", [])
        return error.message

    def schema(self, tool):
        return self.registry.get_schema(tool)


@pytest.fixture
def depot(rest_project, api, monkeypatch):
    return Tools("depot", api, monkeypatch)


@pytest.fixture
def slips(rest_project, api, monkeypatch):
    return Tools("slips", api, monkeypatch)


@pytest.fixture
def desk(rest_project, api, monkeypatch):
    tools = Tools("desk", api, monkeypatch)
    yield tools
    tools.registry.toolset.close()


@pytest.fixture
def forge(rest_project, api, monkeypatch):
    tools = Tools("forge", api, monkeypatch)
    yield tools
    tools.registry.toolset.close()


@pytest.fixture
def crew(rest_project, api, monkeypatch, tmp_path):
    monkeypatch.setenv("TOOLSPEC_STORE_URL", f"sqlite:///{tmp_path}/store.db")
    tools = Tools("crew", api, monkeypatch)
    yield tools
    tools.registry.toolset.close()


class Folder:
    def __init__(self, path):
        self.path = path
        self.spec = path / "specs/api"

    def run(self, *arguments, status=0):
        """The command's output. Raises its error."""
        result = CliRunner().invoke(command, ["--name", "api", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def imports(self, document, *flags, name="doc.json"):
        content = document if isinstance(document, str | bytes) else json.dumps(document)
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.run("--openapi", name, *flags)

    @property
    def data(self):
        return load(self.spec).data

    def edit(self, file, old, new):
        text = (self.spec / file).read_text("utf-8")
        assert old in text
        (self.spec / file).write_text(text.replace(old, new), "utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Each spec is analysed, but no package is rendered: other tests cover that, and it takes the most time."""
    monkeypatch.setattr(install, "render", lambda packages: {})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").touch()
    return Folder(tmp_path)
