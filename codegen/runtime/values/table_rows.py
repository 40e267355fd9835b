"""Cut the table rows in a handler's result down to the columns that the output schema lists.

An object that lists its properties still admits others, so validation alone would let a column that `omit` hides pass.
"""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import Any

from ..data import JsonObject
from ..json_schema.applying import applying, inside
from ..json_schema.validation import Validator


@dataclass(frozen=True)
class Columns:
    """One table's columns, by their names in SQL and on its class."""

    names: frozenset[str]
    attributes: frozenset[str]

    def among(self, keys: Set[str], listed: Set[str]) -> Set[str]:
        """The columns among an object's keys, if the object, or the properties that its schema lists, suggest a row."""
        either = self.names | self.attributes
        is_row = keys >= self.names or keys >= self.attributes or keys <= either
        is_described_as_row = listed <= either or len(listed & either) > 1
        return keys & either if is_row or is_described_as_row else frozenset()


@lru_cache(maxsize=64)
def columns_of(tables: ModuleType) -> list[Columns]:
    """For each class in a package's `tables`."""
    classes: list[Any] = [
        each for each in vars(tables).values() if isinstance(each, type) and hasattr(each, "__table__")
    ]
    return [Columns(frozenset(each.__table__.c.keys()), frozenset(each.model_fields)) for each in classes]


def cut_rows(data: Any, validator: Validator, tables: list[Columns]) -> None:
    """Change JSON data in place. A row is known by its keys, so a table object and a dict made of one are alike."""

    def cut(value: Any, declared: Iterable[Any]) -> None:
        schemas = [each for schema in declared for each in applying(value, schema, validator)]
        if isinstance(value, dict):
            for name in _unlisted_columns(value, schemas, tables):
                del value[name]
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, dict | list) and schemas:
                cut(item, [inside(schema, key) for schema in schemas])

    if isinstance(data, dict | list):
        cut(data, [validator.schema])


def _unlisted_columns(value: JsonObject, schemas: list[JsonObject], tables: list[Columns]) -> set[str]:
    listed = {name for schema in schemas for name in schema.get("properties", ())}
    unlisted = value.keys() - listed
    takes_others = any(each.get("additionalProperties") or "patternProperties" in each for each in schemas)
    if not unlisted or takes_others:
        return set()
    rows = (table.among(value.keys(), listed) for table in tables)
    return {name for columns in rows if columns & listed for name in columns & unlisted}
