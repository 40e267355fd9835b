"""The specs of earlier releases give the tools and the documented names that they gave then."""

import importlib
import json
import operator
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import codegen
from generated.codeplane.registry import tool_registry

HERE = Path(__file__).parent
NAMES = json.loads((HERE / "published/names.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    codegen.generate(HERE / "specs", folder / "released")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield "released"


def missing_names(package, names):
    for module, text in names.items():
        loaded = importlib.import_module(f"{package}.{module}")
        for name in text.split():
            try:
                operator.attrgetter(name)(loaded)
            except AttributeError:
                yield f"{module}.{name}"


@pytest.mark.parametrize("name", NAMES)
def test_a_released_spec_keeps_its_generated_names(released, name):
    assert list(missing_names(f"{released}.{name}", NAMES[name])) == []


def test_the_specs_of_9e77610_keep_their_generated_names(tmp_path, monkeypatch):
    codegen.generate(HERE / "9e77610/specs", tmp_path / "later")
    monkeypatch.syspath_prepend(tmp_path)
    names = json.loads((HERE / "9e77610/names.json").read_text("utf-8"))
    assert [missing for name in names for missing in missing_names(f"later.{name}", names[name])] == []


@pytest.mark.parametrize("name", sorted(NAMES.keys() - {"shop"}))
def test_a_shipped_package_keeps_its_names(name):
    assert list(missing_names(f"generated.{name}", NAMES[name])) == []


@pytest.mark.parametrize("file", sorted(HERE.glob("published/*.jsonl")), ids=lambda file: file.stem)
def test_a_released_spec_publishes_the_same_definitions(released, file):
    schemas = importlib.import_module(f"{released}.{file.stem}.registry").tool_registry.list_schemas()
    functions = importlib.import_module(f"{released}.{file.stem}.functions").FUNCTIONS
    published = [{"mcp": schema, "openai": functions[schema["name"]]} for schema in schemas]
    assert published == [json.loads(line) for line in file.read_text("utf-8").splitlines()]


async def test_a_released_ledger_keeps_its_sessions(tmp_path):
    root = tmp_path.resolve()
    with closing(sqlite3.connect(root / "ledger.db")) as ledger:
        ledger.executescript((HERE / "stored/ledger.sql").read_text("utf-8").replace("ROOT", str(root)))
    answered = json.loads((HERE / "stored/ledger.json").read_text("utf-8"))
    tool_registry.toolset.configure(root=root, state_dir=root)
    try:
        outcome = await tool_registry.dispatch("session_info", {"session_id": answered["session"]["session_id"]})
    finally:
        tool_registry.toolset.configure()
    assert outcome.response["result"] == answered
