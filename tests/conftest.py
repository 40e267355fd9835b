"""Fixtures that every test may use."""

import importlib
import itertools
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from codegen.project import Project

ROOT = Path(__file__).parent.parent
_PREFIXES = ("JWT_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "LANGCHAIN_", "LANGSMITH_")
_numbers = itertools.count()


@pytest.fixture(autouse=True, scope="session")
def _apart_from_the_users_settings(tmp_path_factory):
    """No test reaches a real database, data folder or model."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in ("DATABASE_URL", "PUBLIC_URL", "TOOLSPEC_STORE_URL") or name.startswith(_PREFIXES):
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        patch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        patch.setenv("PYTEST_ADDOPTS", "-p no:langsmith_plugin")
        patch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests/startup")]))
        yield


class Package:
    """A generated package, whose modules are attributes: `package.registry`, `package.client`."""

    def __init__(self, name):
        self.name = name

    def __getattr__(self, module):
        if module.startswith("__"):
            raise AttributeError(module)
        return importlib.import_module(f"{self.name}.{module}")

    def use_database(self, url):
        self.toolset.toolset.configure(database_url=url)
        return self

    async def call(self, tool, /, **arguments):
        """The response, or the ToolError."""
        outcome = await self.registry.tool_registry.dispatch(tool, arguments)
        return outcome.error or outcome.response


@pytest.fixture
def opened(tmp_path):
    """Gives a package, by its import name, on a new database."""
    packages = []

    def open_package(name):
        packages.append(Package(name).use_database(f"sqlite:///{tmp_path / name}.db"))
        return packages[-1]

    yield open_package
    for package in packages:
        package.toolset.toolset.configure()


@pytest.fixture
def build(tmp_path, monkeypatch, opened):
    """Generates and loads one spec's text. Other keyword arguments are modules to write beside it, as handlers."""

    def build_package(text, **modules):
        out = f"built{next(_numbers)}"
        specs = tmp_path / f"{out}_specs"
        specs.mkdir()
        (specs / "spec.yaml").write_text(textwrap.dedent(text), "utf-8")
        Project(specs, tmp_path / out).generate()
        package = f"{out}.{next((tmp_path / out).iterdir()).name}"
        for name, source in modules.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(source).replace("PACKAGE", package), "utf-8")
            monkeypatch.delitem(sys.modules, name, raising=False)
        monkeypatch.syspath_prepend(tmp_path)
        return opened(package)

    return build_package


@pytest.fixture(scope="module")
def make_project(tmp_path_factory):
    """Generates a spec into `out` in a new folder, and gives that folder. It is on the path for one module."""
    with pytest.MonkeyPatch.context() as patch:

        def make(name, text, out, **modules):
            folder = tmp_path_factory.mktemp(name)
            (folder / "specs").mkdir()
            (folder / f"specs/{name}.yaml").write_text(text)
            for module, source in modules.items():
                (folder / f"{module}.py").write_text(source)
                patch.delitem(sys.modules, module, raising=False)
            Project(folder / "specs", folder / out).generate()
            patch.syspath_prepend(folder)
            return folder

        yield make


@pytest.fixture(scope="session")
def shop_project(tmp_path_factory):
    """The folder of the shop fixture, generated as `shop_generated.shop`."""
    folder = shutil.copytree(ROOT / "tests/fixtures/shop", tmp_path_factory.mktemp("shop") / "project")
    Project(folder / "specs", folder / "shop_generated").generate()
    sys.path.insert(0, str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture
def shop(shop_project, opened):
    return opened("shop_generated.shop")


@pytest.fixture(scope="session")
def python():
    """Runs `python -m ...` and gives the finished process."""

    def run(*arguments, cwd=ROOT, env=None, input=None):
        return subprocess.run(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=240,
        )

    return run
