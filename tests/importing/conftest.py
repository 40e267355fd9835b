import importlib
import itertools
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from codegen.commands.import_ import command
from codegen.problems import ProjectError

_numbers = itertools.count()


class Folder:
    """An empty folder to import into. Its packages have an import name that no other test uses."""

    def __init__(self, path):
        self.path = path
        self.out = f"imported{next(_numbers)}"
        self.spec = path / "specs/notes.yaml"

    def run(self, *arguments):
        """What the command wrote to stderr. Raises ProjectError, as the command does."""
        return self._invoke(arguments, 0).stderr

    def said(self, *arguments, status=0):
        return self._invoke(arguments, status).stdout

    def _invoke(self, arguments, status):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.path)
            done = CliRunner().invoke(
                command, ["--name", "notes", "--out", self.out, *map(str, arguments)], catch_exceptions=False
            )
        assert done.exit_code == status, done.output
        importlib.invalidate_caches()
        return done

    def refusal(self, *arguments):
        """The message of an import that must fail, and must write nothing."""
        with pytest.raises(ProjectError) as caught:
            self.run(*arguments)
        assert {each.name for each in self.path.iterdir()} <= {"tools.json", "log"}
        return str(caught.value)

    def file(self, data):
        (self.path / "tools.json").write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
        return Path("tools.json")

    def module(self, name):
        return importlib.import_module(f"{self.out}.notes.{name}")

    def log(self):
        return (self.path / "log").read_text().splitlines()


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:

        def make():
            path = tmp_path_factory.mktemp("project")
            patch.syspath_prepend(path)
            return Folder(path)

        yield make


@pytest.fixture
def folder(new_folder):
    return new_folder()
