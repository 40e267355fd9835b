"""`init`."""

import json
import os
import pty
import subprocess
import sys
import tomllib

import nbformat
import pytest
from click.testing import CliRunner

from codegen.commands import init, lint
from codegen.project import Project
from codegen.starter import examples


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "My Tools").mkdir()
    monkeypatch.chdir(tmp_path / "My Tools")
    return tmp_path / "My Tools"


@pytest.mark.long
def test_a_new_project_generates_passes_its_tests_and_runs_its_notebook(folder, python):
    assert CliRunner().invoke(init.command).exit_code == 0
    assert tomllib.loads((folder / "pyproject.toml").read_text())["project"]["name"] == "my-tools"
    Project.find().generate()
    done = python("pytest", "-q", "--nbmake", "-k", "not postgresql", "generated", "notebooks", cwd=folder)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", examples())
@pytest.mark.long
def test_each_example_starts_a_sound_project(folder, name):
    assert CliRunner().invoke(init.command, ["--example", name]).exit_code == 0
    assert [package.name for package in Project.find().packages()] == [name]
    nbformat.validate(json.loads((folder / "notebooks/try_it.ipynb").read_text()))


def test_nothing_that_exists_is_overwritten(folder):
    (folder / "specs").mkdir()
    for path in ("pyproject.toml", "specs/library.yml"):
        (folder / path).write_text("# mine\n")
    result = CliRunner().invoke(init.command)
    assert "kept     pyproject.toml" in result.stdout
    assert [path.read_text() for path in [folder / "pyproject.toml", *(folder / "specs").iterdir()]] == ["# mine\n"] * 2


def test_an_unknown_example_writes_nothing(folder):
    assert "choose from" in str(CliRunner().invoke(init.command, ["--example", "nope"]).exception)
    assert list(folder.iterdir()) == []


def test_long_work_shows_progress_on_a_terminal_and_not_in_a_pipe():
    code = "import time; from codegen.terminal import working\nwith working('Generating'): time.sleep(1.5)"
    screen, terminal = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as piped:
        subprocess.run([sys.executable, "-c", code], stderr=terminal, check=True)
        assert piped.stderr.read() == b""
    os.close(terminal)
    assert b"Generating (" in os.read(screen, 10_000)
    os.close(screen)


def test_beside_existing_specs_init_adds_none_and_describes_theirs(folder):
    (folder / "specs").mkdir()
    (folder / "specs/clock.yaml").write_text("spec: 1\nname: clock\ntools: {now: {description: Time., handler: 'a:b'}}")
    Project.find().generate()
    assert CliRunner().invoke(init.command).exit_code == 0
    assert Project.find().check() == []
    assert "generated.clock call now" in (folder / "README.md").read_text()


def test_the_starter_spec_has_no_warning(folder):
    CliRunner().invoke(init.command)
    assert Project.find().packages()[0].warnings == ()
    assert CliRunner().invoke(lint.command, ["--fail-on", "warning"]).exit_code == 0
