import copy
import itertools
import json
import sys
import types

import pytest
import sqlalchemy as sa
import yaml

from codegen.analysis.package import lower
from codegen.emit.rendering import _environment
from codegen.runtime.db.database import Database
from codegen.runtime.testing import rows
from codegen.spec.loading import load_text

_numbers = itertools.count()


def metadata_of(tables):
    """What the generator makes of a spec's `tables`, without the rest of the package."""
    tool = {"description": "Nothing.", "handler": "unused:unused"}
    spec = {"spec": 1, "name": "notes", "identity": "user", "tables": tables, "tools": {"noop": tool}}
    tool["input"] = {"type": "object", "properties": {"user": {"type": "string"}}, "required": ["user"]}
    package = lower(load_text(json.dumps(spec), "notes.yaml"))
    name = f"migrated_tables{next(_numbers)}"
    for file in ("catalog", "tables"):
        module = sys.modules[f"{name}.{file}"] = types.ModuleType(f"{name}.{file}")
        module.__package__ = name
        exec(_environment().get_template(f"{{package}}/{file}.py.j2").render(package=package), vars(module))
    module.metadata.info["module"] = module
    return module.metadata


def patched(base, patch):
    """Mappings are merged, and null removes a key."""
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return copy.deepcopy(patch)
    merged = {**base, **{key: patched(base.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in merged.items() if value is not None}


class Versions:
    """One database, opened by one version of a spec after another."""

    def __init__(self, url):
        self.url = url
        self.opened = []

    def open(self, *texts, name="notes"):
        """The first text is the YAML of `tables`, and each later one a patch to it."""
        tables = {}
        for text in texts:
            tables = patched(tables, yaml.safe_load(text))
        self.opened.append(Database(self.url, name, metadata_of(tables)))
        return self.opened[-1]

    def start(self, text, **given):
        database = self.open(text)
        rows.insert(database, given)
        return database

    def sql(self, text):
        with self.opened[0].engine.begin() as connection:
            result = connection.exec_driver_sql(text)
            return [tuple(row) for row in result] if result.returns_rows else None

    def snapshot(self):
        """Every table's columns, indexes and rows."""
        with self.opened[0].engine.connect() as connection:
            inspector = sa.inspect(connection)
            return {
                name: (
                    repr(inspector.get_columns(name)),
                    repr(inspector.get_indexes(name)),
                    sorted(map(repr, connection.exec_driver_sql(f'SELECT * FROM "{name}"'))),
                )
                for name in inspector.get_table_names()
            }


@pytest.fixture
def versions(database_url):
    versions = Versions(database_url)
    yield versions
    for database in versions.opened:
        database.close()


@pytest.fixture
def todo(opened):
    """Gives the `todo_chatbot` package on a URL."""
    return lambda url: opened("generated.todo_chatbot").use_database(url)
