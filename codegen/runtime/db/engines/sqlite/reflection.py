"""SQLite's catalogue."""

import re
from dataclasses import replace

import sqlalchemy as sa

from ..base.reflection import ColumnTypes, LiveForeignKey, LiveTable, LiveType, Name, Reflector, action, inspect_tables


class _Reflector(Reflector):
    def tables(self, connection: sa.Connection) -> dict[Name, LiveTable]:
        return _tables(connection)

    def refusal(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        try:
            connection.exec_driver_sql(f"EXPLAIN {text}", (None,) * parameters).close()
        except sa.exc.OperationalError as error:
            return str(error.orig)
        return None


REFLECTOR = _Reflector()


def _tables(connection: sa.Connection) -> dict[Name, LiveTable]:
    inspector = sa.inspect(connection)
    types: ColumnTypes = {}
    # A full-text index keeps its data in shadow tables, which are none of the user's.
    for _, table, kind, *_ in connection.exec_driver_sql("PRAGMA main.table_list").all():
        if kind != "shadow" and not table.startswith("sqlite_"):
            try:
                rows = connection.exec_driver_sql(
                    "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1 AND name != ''", (table,)
                )
                types[table] = {column: LiveType(sql_type) for column, sql_type in rows}
            except sa.exc.OperationalError:
                continue  # A view of a table that is gone, or a virtual table whose module we lack.
    tables = {table.name: table for table in inspect_tables(inspector, None, types)}
    meant = (_as_sqlite_means_it(connection, table, tables) for table in tables.values())
    indexed = _indexed_tables(connection, [name for _, name in tables])
    return {
        table.name: replace(_without_null_key(connection, table), shows=indexed.get(table.name[1], ()))
        for table in meant
    }


def _indexed_tables(connection: sa.Connection, tables: list[str]) -> dict[str, tuple[Name, ...]]:
    """For each virtual table: those that it is named after, that it names, or whose triggers name it."""

    def names(text: str, name: str) -> bool:
        return re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text, re.IGNORECASE) is not None

    listed = connection.exec_driver_sql("SELECT type, tbl_name, sql, rootpage FROM sqlite_master").all()
    triggers = [(table, sql) for kind, table, sql, _ in listed if kind == "trigger"]
    virtual = {table: sql for kind, table, sql, page in listed if kind == "table" and not page}
    found: dict[str, tuple[Name, ...]] = {}
    for index, definition in virtual.items():
        feeding = {table.lower() for table, sql in triggers if names(sql, index)}
        sources = (each for each in tables if names(definition, each) or each.lower() in feeding)
        found[index] = tuple((None, each) for each in sources if each != index)
    return found


def _without_null_key(connection: sa.Connection, table: LiveTable) -> LiveTable:
    """SQLite lets most keys hold NULL. One that does is no more than unique."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    queries = {name: f"SELECT 1 FROM {quote(table.name[1])} WHERE {quote(name)} IS NULL LIMIT 1" for name in table.key}
    with_nulls = [name for name, query in queries.items() if connection.exec_driver_sql(query).first()]
    if not with_nulls:
        return table
    columns = table.columns | {name: replace(table.columns[name], nullable=True) for name in with_nulls}
    return replace(table, columns=columns, key=(), unique=tuple(sorted((*table.unique, table.key))))


def _as_sqlite_means_it(connection: sa.Connection, table: LiveTable, tables: dict[Name, LiveTable]) -> LiveTable:
    """SQLite numbers the rows in a lone INTEGER key, and keeps a foreign key's names as they were typed."""
    columns = dict(table.columns)
    if len(table.key) == 1 and columns[table.key[0]].sql_type.upper() == "INTEGER":
        columns[table.key[0]] = replace(columns[table.key[0]], has_default=True)
    # The inspector misses the actions of a foreign key that is written on its column.
    listed = connection.exec_driver_sql(
        'SELECT "from", on_delete, on_update FROM pragma_foreign_key_list(?) WHERE seq = 0', (table.name[1],)
    )
    actions = {first: (action(on_delete), action(on_update)) for first, on_delete, on_update in listed}
    keys = []
    for key in table.foreign_keys:
        if target := next((each for each in tables.values() if each.name[1].lower() == key.table[1].lower()), None):
            spelled = {name.lower(): name for name in target.columns}
            targets = tuple(spelled.get(name.lower(), name) for name in key.targets) or target.key
            if len(targets) == len(key.columns) and set(targets) <= target.columns.keys():
                keys.append(LiveForeignKey(key.columns, target.name, targets, *actions[key.columns[0]]))
    return replace(table, columns=columns, foreign_keys=tuple(keys))
