"""The tables of a live database, as `import --database` and `verify` see them. Nothing here writes."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import ObjectKind

from ..errors import SetupError
from . import engines
from .orm import standalone_engine

# A table's schema and name. The schema is None for `public`, and on SQLite.
Name = tuple[str | None, str]

# What the inspector leaves out: privileges, the exact name of any type, and what a partition belongs to.
_COLUMNS = """
    SELECT n.nspname, c.relname, a.attname, a.atttypid, a.atttypmod, a.attndims
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
"""
_TYPE = """
    SELECT format_type(t.oid, :modifier), t.typbasetype, t.typtypmod, CASE WHEN t.typcategory = 'A' THEN t.typelem END,
      ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_type t WHERE t.oid = :oid
"""
_PARTITIONS = """
    SELECT cn.nspname, c.relname, pn.nspname, p.relname
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
      JOIN pg_class p ON p.oid = inhparent JOIN pg_namespace pn ON pn.oid = p.relnamespace
"""
_VIEWS_WITH_FUNCTIONS = """
    SELECT n.nspname, c.relname
    FROM pg_depend d JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
      JOIN pg_class c ON c.oid = r.ev_class JOIN pg_namespace n ON n.oid = c.relnamespace
      JOIN pg_proc f ON d.refclassid = 'pg_proc'::regclass AND f.oid = d.refobjid
    WHERE f.provolatile <> 'i'
"""
# The driver's own words may hold a part of a mistyped password, so they are never passed on.
_REASONS = {
    "authentication failed": "the server refused the login; check the user and the password",
    "no password supplied": "the server wants a password",
    "pg_hba.conf": "the server doesn't admit this user from this host",
    "not permitted to log in": "the server refused the login",
    "permission denied": "the user lacks a permission",
    "does not exist": "the server has no such database or user",
    "resolve host": "the host's name is unknown",
    "translate host": "the host's name is unknown",
    "connection refused": "no server listens at that host and port",
    "timeout": "the server didn't answer in time",
    "no answer": "the server didn't answer in time",
    "unable to open": "there is no such file, or it can't be opened",
    "not a database": "the file is not a SQLite database",
    "malformed": "the file is damaged",
    "locked": "another program has it locked",
}


@dataclass(frozen=True)
class LiveColumn:
    name: str
    sql_type: str
    """As the database spells it. A domain is given as the type that it is based on."""
    nullable: bool
    has_default: bool
    comment: str | None = None
    labels: tuple[str, ...] = ()
    """The values of an enum, or of the items of an array of one."""


@dataclass(frozen=True)
class LiveForeignKey:
    columns: tuple[str, ...]
    table: Name
    targets: tuple[str, ...]
    on_delete: str | None = None
    """`CASCADE` or `SET NULL`, if the change spreads to the rows that refer."""
    on_update: str | None = None


@dataclass(frozen=True)
class LiveTable:
    name: Name
    columns: dict[str, LiveColumn]
    """Those that the role may read."""
    key: tuple[str, ...]
    foreign_keys: tuple[LiveForeignKey, ...]
    unique: tuple[tuple[str, ...], ...]
    indexed: frozenset[str]
    """The columns that an index starts with."""
    comment: str | None
    view: str | None
    """The definition, if it is a view."""
    calls_functions: bool = False
    """It is a view that calls a function of the database's own, which could read any table."""
    partition_of: Name | None = None


@contextmanager
def connect(url: str) -> Iterator[sa.Connection]:
    """A connection to a database that exists. Any failure is a SetupError that holds no part of the URL."""
    engine = standalone_engine(engines.for_url(url, external=True))
    try:
        with engine.connect() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection
    except sa.exc.DBAPIError as error:
        said = str(error.orig).lower()
        reason = next(
            (words for sign, words in _REASONS.items() if sign in said), "check its URL, and the server's log"
        )
        raise SetupError(f"The database can't be read: {reason}") from None
    finally:
        engine.dispose()


def reflect(connection: sa.Connection) -> dict[Name, LiveTable]:
    """Every table and view that the role may read, in every schema."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)  # Of types and indexes that SQLAlchemy doesn't know.
        tables = _postgresql(connection) if connection.dialect.name == "postgresql" else _sqlite(connection)
    return dict(sorted(tables.items(), key=lambda item: (item[0][0] or "", item[0][1])))


def with_partition_keys(tables: Mapping[Name, LiveTable]) -> dict[Name, LiveTable]:
    """Older databases put a partitioned table's foreign keys on its partitions. They are the whole table's."""
    lifted = dict(tables)
    for table in tables.values():
        if table.partition_of in lifted:
            whole = lifted[table.partition_of]
            keys = (key for key in table.foreign_keys if set(key.columns) <= whole.columns.keys())
            lifted[whole.name] = replace(whole, foreign_keys=tuple(dict.fromkeys([*whole.foreign_keys, *keys])))
    return lifted


def _action(written: str | None) -> str | None:
    """SET DEFAULT counts as SET NULL, since all that matters is that the change spreads to other rows."""
    action = (written or "").upper()
    return "CASCADE" if action == "CASCADE" else "SET NULL" if action.startswith("SET") else None


def _name(schema: str | None, table: str) -> Name:
    return (None if schema == "public" else schema, table)


def _postgresql(connection: sa.Connection) -> dict[Name, LiveTable]:
    # With this path, the name of a type or a table comes with its schema unless that is `public`.
    connection.exec_driver_sql("SET LOCAL search_path = public")
    inspector = sa.inspect(connection)
    known: dict[tuple[int, int], tuple[str, tuple[str, ...]]] = {}

    def base_type(oid: int, modifier: int) -> tuple[str, tuple[str, ...]]:
        if (oid, modifier) not in known:
            found = connection.execute(sa.text(_TYPE), {"oid": oid, "modifier": modifier}).one()
            name, domain_base, domain_modifier, item, labels = found
            if domain_base:
                name, labels = base_type(domain_base, domain_modifier)
            elif item and name.endswith("[]"):
                name, labels = base_type(item, modifier)
                name += "[]"
            known[oid, modifier] = name, tuple(labels)
        return known[oid, modifier]

    readable: dict[str, dict[str, dict[str, tuple[str, tuple[str, ...]]]]] = {}
    for schema, table, column, oid, modifier, dimensions in connection.exec_driver_sql(_COLUMNS).all():
        sql_type, labels = base_type(oid, modifier)
        readable.setdefault(schema, {}).setdefault(table, {})[column] = (sql_type + "[]" * (dimensions > 1), labels)
    parents = {_name(*row[:2]): _name(*row[2:]) for row in connection.exec_driver_sql(_PARTITIONS)}
    with_functions = {_name(*row) for row in connection.exec_driver_sql(_VIEWS_WITH_FUNCTIONS)}
    return {
        table.name: replace(table, partition_of=parents.get(table.name), calls_functions=table.name in with_functions)
        for schema, types in readable.items()
        for table in _inspect(inspector, schema, types)
    }


def _sqlite(connection: sa.Connection) -> dict[Name, LiveTable]:
    inspector = sa.inspect(connection)
    types: dict[str, dict[str, tuple[str, tuple[str, ...]]]] = {}
    # A full-text index keeps its data in shadow tables, which are none of the user's.
    for _, table, kind, *_ in connection.exec_driver_sql("PRAGMA main.table_list").all():
        if kind != "shadow" and not table.startswith("sqlite_"):
            try:
                rows = connection.exec_driver_sql(
                    "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1 AND name != ''", (table,)
                )
                types[table] = {column: (sql_type, ()) for column, sql_type in rows}
            except sa.exc.OperationalError:
                continue  # A view of a table that is gone, or a virtual table whose module we lack.
    tables = {table.name: table for table in _inspect(inspector, None, types)}
    meant = (_as_sqlite_means_it(connection, table, tables) for table in tables.values())
    return {table.name: _without_null_key(connection, table) for table in meant}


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
    actions = {first: (_action(on_delete), _action(on_update)) for first, on_delete, on_update in listed}
    keys = []
    for key in table.foreign_keys:
        if target := next((each for each in tables.values() if each.name[1].lower() == key.table[1].lower()), None):
            spelled = {name.lower(): name for name in target.columns}
            targets = tuple(spelled.get(name.lower(), name) for name in key.targets) or target.key
            if len(targets) == len(key.columns) and set(targets) <= target.columns.keys():
                keys.append(LiveForeignKey(key.columns, target.name, targets, *actions[key.columns[0]]))
    return replace(table, columns=columns, foreign_keys=tuple(keys))


def _inspect(
    inspector: sa.Inspector, schema: str | None, types: dict[str, dict[str, tuple[str, tuple[str, ...]]]]
) -> Iterator[LiveTable]:
    """The tables of one schema. `types` has the type and the enum's labels of each column that is wanted."""
    if not types:
        return
    wanted: dict[str, Any] = {"schema": schema, "kind": ObjectKind.ANY, "filter_names": list(types)}
    has_comments = inspector.dialect.supports_comments
    keys, foreign_keys = inspector.get_multi_pk_constraint(**wanted), inspector.get_multi_foreign_keys(**wanted)
    indexes = inspector.get_multi_indexes(**wanted, include_auto_indexes=True)
    comments = inspector.get_multi_table_comment(**wanted) if has_comments else {}
    views = {
        *inspector.get_view_names(schema),
        *(inspector.get_materialized_view_names(schema) if has_comments else ()),
    }
    for place, found in inspector.get_multi_columns(**wanted).items():
        name, readable = place[1], types[place[1]]
        key = tuple(keys[place]["constrained_columns"] if place in keys else ())
        columns = {
            each["name"]: LiveColumn(
                name=each["name"],
                sql_type=readable[each["name"]][0],
                nullable=each["nullable"] and each["name"] not in key,
                has_default=any(each.get(word) for word in ("default", "identity", "computed")),
                comment=each.get("comment"),
                labels=readable[each["name"]][1],
            )
            for each in found
            if each["name"] in readable
        }
        # A partial index neither makes its columns unique nor serves every query.
        whole = [
            each for each in indexes.get(place, ()) if not any("where" in o for o in each.get("dialect_options", ()))
        ]
        unique = (tuple(map(str, each["column_names"])) for each in whole if each["unique"])
        yield LiveTable(
            name=_name(schema, name),
            columns=columns,
            key=key if set(key) <= columns.keys() else (),
            foreign_keys=tuple(
                LiveForeignKey(
                    tuple(each["constrained_columns"]),
                    _name(each["referred_schema"], each["referred_table"]),
                    tuple(each["referred_columns"]),
                    _action(each.get("options", {}).get("ondelete")),
                    _action(each.get("options", {}).get("onupdate")),
                )
                for each in foreign_keys.get(place, ())
                if set(each["constrained_columns"]) <= columns.keys()
            ),
            unique=tuple(sorted({each for each in unique if each != key and set(each) <= columns.keys()})),
            indexed=frozenset([*key[:1], *(str(each["column_names"][0]) for each in whole)]),
            comment=comments[place]["text"] if place in comments else None,
            view=inspector.get_view_definition(name, schema) if name in views else None,
        )
