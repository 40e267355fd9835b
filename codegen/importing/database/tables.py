"""Live tables as the `tables` of a spec, keeping what a person has added to them since the last import."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ...json_schema.keywords import JsonObject
from ...runtime.data import to_data
from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveColumn, LiveForeignKey, LiveTable, Name
from ...runtime.db.types import AS_TEXT, SqlType, is_type_name
from ..spec_yaml import OneLine
from .placing import RULE_KEYS

# The keys that an import writes. Any other key of a table or a column is the person's.
_TABLE_KEYS = ("name", "schema", "view", *RULE_KEYS, "columns", "foreign_keys", "unique")
_COLUMN_KEYS = (
    "type",
    "sql_type",
    "fields",
    "items",
    "key",
    "nullable",
    "has_default",
    "computed",
    "references",
    "on_delete",
    "on_update",
)
# These say who may use a column, which a change of its type doesn't change.
_FLAGS = ("hidden", "writable", "any_row")
_PLAIN_KINDS = ("integer", "number", "decimal", "boolean", "array")
_FORMATS = ("uuid", "date", "date-time")


def place_of(name: str, table: JsonObject) -> Name:
    """Where a table of a spec is in the database."""
    return (table.get("schema"), table.get("name", name))


def spec_names(places: Iterable[Name], earlier: Mapping[Name, str]) -> dict[Name, str]:
    """What the spec calls each table: its own name, unless that has a dot or another schema has it too."""
    places = list(places)
    counts = Counter(name for _, name in places)
    names = {place: earlier[place] for place in places if place in earlier}
    for schema, name in (place for place in places if place not in earlier):
        wanted = (f"{schema}_{name}" if schema and counts[name] > 1 else name).replace(".", "_")
        while wanted in names.values() or (wanted != name and wanted in counts):
            wanted += "_"
        names[schema, name] = wanted
    return names


def with_declared_keys(table: LiveTable, earlier: JsonObject, tables: Mapping[str, LiveTable]) -> LiveTable:
    """The table with the keys that its spec declares and the database lacks. `tables` is by the spec's names."""
    columns = {name: column for name, column in earlier.get("columns", {}).items() if name in table.columns}
    declared = [{"columns": [name], **column} for name, column in columns.items() if "references" in column]
    keys = list(table.foreign_keys)
    for key in (*declared, *earlier.get("foreign_keys", ())):
        target, own = tables.get(key["references"]), tuple(key["columns"])
        if target and set(own) <= table.columns.keys() and all(each.columns != own for each in keys):
            keys.append(LiveForeignKey(own, target.name, tuple(key.get("to", target.key))))
    key_columns = table.key or tuple(name for name, column in columns.items() if column.get("key"))
    return replace(table, key=key_columns, foreign_keys=tuple(keys))


class Describer:
    """Writes tables as a spec has them."""

    def __init__(self, dialect: str, tables: Mapping[Name, LiveTable], names: Mapping[Name, str]) -> None:
        self._dialect = dialect
        self._tables = tables
        self._names = names

    def table(
        self, table: LiveTable, rule: JsonObject, misfits: Collection[str], hidden: Collection[str], earlier: JsonObject
    ) -> JsonObject:
        schema, name = table.name
        keys = [key for key in table.foreign_keys if self._leads_somewhere(key)]
        # A foreign key of one column, to the other table's whole key, is written on that column.
        plain = {key.columns[0]: key for key in keys if len(key.columns) == 1 and key.targets == self._key_of(key)}
        columns = {}
        for column in table.columns.values():
            before = earlier.get("columns", {}).get(column.name, {})
            described = self._column(column, column.name in misfits, before)
            is_key, key = column.name in table.key, plain.get(column.name)
            facts = {
                "fields": to_data(column.fields),
                "key": is_key,
                "nullable": column.nullable and not is_key,
                "has_default": column.has_default,
                "computed": column.is_computed,
                "references": key and self._names[key.table],
                **(_actions(key) if key else {}),
            }
            flags = {"hidden": True} if column.name in hidden else {}
            flags |= {
                flag: before[flag] for flag in _FLAGS if flag in before and (flag != "any_row" or table.foreign_keys)
            }
            columns[column.name] = OneLine(described | _present(facts) | flags)
        parts = {
            "name": name if name != self._names[table.name] else None,
            "schema": schema,
            "view": table.view is not None,
            **{key: value for key, value in earlier.items() if key not in _TABLE_KEYS},
            "description": earlier.get("description") or table.comment,
            **rule,
            "columns": columns,
            "unique": [list(names) for names in table.unique],
            "foreign_keys": [
                {"columns": list(key.columns), "references": self._names[key.table], "to": list(key.targets)}
                | _actions(key)
                for key in keys
                if key not in plain.values()
            ],
        }
        return _present(parts)

    def _leads_somewhere(self, key: LiveForeignKey) -> bool:
        is_whole = key.table in self._names and len(key.targets) == len(key.columns)
        return is_whole and set(key.targets) <= self._tables[key.table].columns.keys()

    def _key_of(self, key: LiveForeignKey) -> tuple[str, ...]:
        return self._tables[key.table].key

    def _column(self, column: LiveColumn, is_misfit: bool, earlier: JsonObject) -> JsonObject:
        sql_type = column.sql_type if is_type_name(column.sql_type) else None
        stored = engines.dialect(self._dialect).parse_type(sql_type or "")
        described = _schema(stored, column.labels)
        if is_misfit and engines.dialect(self._dialect).is_loosely_typed:
            described = {}
        elif is_misfit or earlier.get("format") == AS_TEXT:  # Such as `infinity` for a date, or NaN.
            described = {"type": "string", "format": AS_TEXT}
        if earlier.get("type") == "string" and earlier.get("sql_type") == sql_type and "type" in described:
            described["type"] = "string"  # The person has it travel as text.
            described.pop("items", None)
        is_same_type = earlier.get("sql_type") == sql_type and not is_misfit
        added = (
            {key: value for key, value in earlier.items() if key not in (*_COLUMN_KEYS, *_FLAGS)}
            if is_same_type
            else {}
        )
        description = earlier.get("description") or column.comment
        return _present({**described, "sql_type": sql_type, **added, **described, "description": description})


def _actions(key: LiveForeignKey) -> JsonObject:
    written = {"on_delete": key.on_delete, "on_update": key.on_update}
    return {event: action.lower().replace(" ", "_") for event, action in written.items() if action}


def _schema(sql_type: SqlType | None, labels: tuple[str, ...]) -> JsonObject:
    """How a column's values travel. JSON, and a SQLite column with no type, may hold anything."""
    if sql_type is None or sql_type.kind == "json":
        return {}
    if sql_type.kind == "array":
        has_labels = sql_type.item is not None and labels
        return {"type": "array", **({"items": {"type": "string", "enum": list(labels)}} if has_labels else {})}
    if sql_type.kind in _PLAIN_KINDS:
        return {"type": sql_type.kind}
    return _present({"type": "string", "format": sql_type.kind in _FORMATS and sql_type.kind, "enum": list(labels)})


def _present(parts: Mapping[str, object]) -> JsonObject:
    return {key: value for key, value in parts.items() if value or type(value) is int or key in ("default", "blank")}
