"""The `toolspec` command."""

import pkgutil
import sys
import tomllib
from pathlib import Path

import pytest


def test_the_declared_script_runs_the_generator_under_its_own_name(tmp_path, monkeypatch, capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/one.yaml").write_text("spec: 1\nname: one\ntools: {go: {description: Go., handler: 'a:b'}}")
    monkeypatch.chdir(tmp_path)
    for arguments in ([], ["check"], ["--help"]):
        monkeypatch.setattr(sys, "argv", ["bin/toolspec", *arguments])
        with pytest.raises(SystemExit, match="0"):
            pkgutil.resolve_name(project["scripts"]["toolspec"])()
    assert (tmp_path / "generated/one/client.py").is_file()
    assert "Usage: toolspec " in capsys.readouterr().out
