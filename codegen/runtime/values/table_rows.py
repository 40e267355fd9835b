"""Cut the table rows in a handler's result down to the columns that the output schema lists, by the names it has.

An object that lists its properties still admits others, so validation alone would let a column that `omit` hides pass.
"""

from collections.abc import Mapping, Set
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
    renamed: Mapping[str, str]
    """The attribute of each column for which the two differ."""

    def among(self, keys: Set[str], listed: Set[str]) -> Set[str]:
        """The columns among an object's keys, if the object, or the properties that its schema lists, suggest a row."""
        either = self.names | self.attributes
        is_row = keys >= self.names or keys >= self.attributes or keys <= either
        is_described_as_row = listed <= either or len(listed & either) > 1
        return keys & either if is_row or is_described_as_row else frozenset()


@lru_cache(maxsize=64)
def columns_of(tables: ModuleType) -> list[Columns]:
    """For each class in a package's `tables`."""
    from ..db.table_model import renamed_columns

    classes: list[Any] = [
        each for each in vars(tables).values() if isinstance(each, type) and hasattr(each, "__table__")
    ]
    return [
        Columns(frozenset(each.__table__.c.keys()), frozenset(each.model_fields), renamed_columns(each))
        for each in classes
    ]


def cut_rows(data: Any, validator: Validator, tables: list[Columns]) -> None:
    """Change JSON data in place. A row is known by its keys, so a table object and a dict made of one are alike."""

    def cut(value: Any, declared: list[Any]) -> None:
        schemas = [each for schema in declared for each in applying(value, schema, validator)]
        if isinstance(value, dict):
            if _rename_attributes(value, schemas, tables):
                schemas = [each for schema in declared for each in applying(value, schema, validator)]
            for name in _unlisted_columns(value, schemas, tables):
                del value[name]
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, dict | list) and schemas:
                cut(item, [inside(schema, key) for schema in schemas])

    if isinstance(data, dict | list):
        cut(data, [validator.schema])


def _listed(schemas: list[JsonObject]) -> set[str]:
    return {name for schema in schemas for name in schema.get("properties", ())}


def _rename_attributes(value: JsonObject, schemas: list[JsonObject], tables: list[Columns]) -> bool:
    """A table object is dumped by attribute, as `unit_price`, where the schema may list the column, `unitPrice`."""
    listed = _listed(schemas)
    if not (missing := listed - value.keys()):
        return False
    names = {
        attribute: name
        for table in tables
        for name, attribute in table.renamed.items()
        if name in missing and attribute not in listed and attribute in table.among(value.keys(), listed)
    }
    if names:
        items = [(names.get(key, key), item) for key, item in value.items()]
        value.clear()
        value.update(items)
    return bool(names)


def _unlisted_columns(value: JsonObject, schemas: list[JsonObject], tables: list[Columns]) -> set[str]:
    listed = _listed(schemas)
    unlisted = value.keys() - listed
    takes_others = any(each.get("additionalProperties") or "patternProperties" in each for each in schemas)
    if not unlisted or takes_others:
        return set()
    rows = (table.among(value.keys(), listed) for table in tables)
    return {name for columns in rows if columns & listed for name in columns & unlisted}
