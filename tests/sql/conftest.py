"""A PostgreSQL database with one of everything, and projects that are imported from a database."""

import asyncio
import importlib
import itertools
import json
import re
import shutil
import sys
import textwrap
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner

from codegen.analysis.package import lower
from codegen.commands.import_ import command as import_command
from codegen.importing import install
from codegen.problems import SpecError
from codegen.project import Project
from codegen.runtime import Principal
from codegen.runtime.commands import verify
from codegen.runtime.testing.databases import shared_cluster
from codegen.spec.loading import load_text

HERE = Path(__file__).parent
_numbers = itertools.count()


class Store:
    """A project with one spec, `store`, and the database that it is for."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.specs = folder / "specs/store"
        self.out = f"sql_generated{next(_numbers)}"
        self.project = Project(folder / "specs", folder / self.out)

    def run_import(self, *flags, url=None):
        folders = ["--specs", str(self.project.specs), "--out", str(self.project.out)]
        return CliRunner().invoke(import_command, ["--name", "store", "--database", url or self.url, *folders, *flags])

    def write(self, name, text):
        self.specs.mkdir(parents=True, exist_ok=True)
        (self.specs / name).write_text(textwrap.dedent(text).replace("PACKAGE", f"{self.out}.store"), "utf-8")

    def edit(self, name, old, new, count=1):
        text = (self.specs / name).read_text("utf-8")
        assert old in text
        (self.specs / name).write_text(text.replace(old, new, count), "utf-8")

    def uncomment(self, name):
        """Every comment that is indented, as a proposed rule or tool is."""
        text = (self.specs / name).read_text("utf-8")
        (self.specs / name).write_text(re.sub(r"(?m)^( +)# (?=[a-z ])", r"\1", text), "utf-8")

    def imported(self, *flags):
        done = self.run_import(*flags)
        assert done.exit_code == 0, done.exception
        return self

    def module(self, name):
        return importlib.import_module(f"{self.out}.store.{name}")

    @property
    def registry(self):
        registry = self.module("registry").tool_registry
        if registry.toolset._database_url != self.url:
            registry.toolset.configure(database_url=self.url)
        return registry

    def schema(self, tool):
        return self.registry.get_tool(tool).schema

    def call(self, tool, caller=1, /, **arguments):
        """The response, or the ToolError."""
        principal = caller if isinstance(caller, Principal) else str(caller)
        outcome = self.loop.run(self.registry.dispatch(tool, arguments, caller=principal))
        return outcome.error or outcome.response

    def rows(self, tool, caller=1, /, **arguments):
        response = self.call(tool, caller, **arguments)
        assert isinstance(response, dict), response
        return [tuple(row.values()) for row in response["rows"]]

    def modules_loaded_by(self, calls, python, url=None):
        """Those of codegen and of sqlglot, in a new process."""
        arguments = (f"{self.out}.store", url or self.url, json.dumps(calls))
        shutil.copy(HERE / "loaded_modules.py", self.folder)
        done = python("loaded_modules", *arguments, cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    def verify(self):
        return CliRunner().invoke(verify.command(self.registry), ["--database-url", self.url])


@pytest.fixture(scope="session")
def new_store(tmp_path_factory):
    """Gives an empty project for the database at a URL."""
    stores = []
    with asyncio.Runner() as loop:

        def make(url):
            stores.append(store := Store(tmp_path_factory.mktemp("store"), url))
            store.loop = loop
            sys.path.insert(0, str(store.folder))
            return store

        yield make
        for store in stores:
            if f"{store.out}.store.toolset" in sys.modules:
                store.module("toolset").toolset.close()
            sys.path.remove(str(store.folder))


@pytest.fixture(scope="session")
def new_database(pytestconfig):
    """Gives the URL of a new PostgreSQL database in which a script has run."""

    def make(script=None):
        url = shared_cluster(pytestconfig).new_database()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute((HERE / "library.sql").read_text("utf-8") if script is None else script or "SELECT")
        return url

    return make


@pytest.fixture(scope="session")
def library(new_store, new_database):
    """The tools of library_tools.yaml, on library.sql. A test that writes takes its changes back."""
    store = new_store(new_database())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "render", lambda packages: {})
        store.imported("--owner", "members.id", "--owner", "visits.member_id", "--shared", "*")
    store.edit("tables.yaml", "access: {read: true}", "shared: true", count=-1)
    store.write("mine.yaml", (HERE / "library_tools.yaml").read_text("utf-8"))
    handlers = (HERE / "library_handlers.py.txt").read_text("utf-8").replace("PACKAGE", f"{store.out}.store")
    (store.folder / "library_handlers.py").write_text(handlers, "utf-8")
    return store.imported()


@pytest.fixture
def problems():
    """What is wrong with one tool, as `the text at the error's position <- its message`."""

    def find(tool, head=None):
        head = (HERE / "notes.yaml").read_text("utf-8") if head is None else textwrap.dedent(head)
        text = f"{head}tools:\n  tool:\n    description: A tool.\n{textwrap.indent(textwrap.dedent(tool), '    ')}\n"
        try:
            found = lower(load_text(text, "spec.yaml")).warnings
        except SpecError as error:
            found = error.problems
        lines = text.split("\n")
        return [f"{lines[each.position.line - 1][each.position.column - 1 :]} <- {each.message}" for each in found]

    return find
