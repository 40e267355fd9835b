"""PostgreSQL's catalogue."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import starmap
from typing import Any

import psycopg
import sqlalchemy as sa

from ..base.reflection import ColumnTypes, LiveTable, LiveType, Name, Reflector, inspect_tables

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
      ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
      ARRAY(SELECT ARRAY[atttypid::bigint, atttypmod] FROM pg_attribute
        WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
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
_OUT_OF_REACH = """
    SELECT relname FROM pg_class
    WHERE relnamespace = to_regnamespace('public') AND relname = ANY (:names) AND NOT pg_table_is_visible(oid)
    ORDER BY relname
"""


class _Reflector(Reflector):
    def forbid_writes(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        connection.exec_driver_sql("SET LOCAL quote_all_identifiers = off")  # Or no type's name would be known.

    def tables(self, connection: sa.Connection) -> dict[Name, LiveTable]:
        return _tables(connection)

    def refusal(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        driver: Any = connection.connection.driver_connection
        try:
            with driver.transaction(force_rollback=True):
                prepared = driver.pgconn.prepare(b"", text.encode())
                if prepared.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                    raise psycopg.errors.error_from_result(prepared)
        except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError) as error:
            return str(error.diag.message_primary)
        return None

    def denial(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        """Preparing a statement doesn't check privileges, and EXPLAIN does."""
        driver: Any = connection.connection.driver_connection
        with driver.transaction(force_rollback=True):
            result = driver.pgconn.exec_params(f"EXPLAIN {text}".encode(), [None] * parameters)
        if result.status != psycopg.pq.ExecStatus.FATAL_ERROR:
            return None
        error = psycopg.errors.error_from_result(result)
        return str(error.diag.message_primary) if isinstance(error, psycopg.errors.InsufficientPrivilege) else None

    def out_of_reach(self, connection: sa.Connection, names: Sequence[str]) -> Sequence[str]:
        return connection.scalars(sa.text(_OUT_OF_REACH), {"names": list(names)}).all()


REFLECTOR = _Reflector()


def _name(schema: str | None, table: str) -> Name:
    return (None if schema == "public" else schema, table)


def _tables(connection: sa.Connection) -> dict[Name, LiveTable]:
    # With this path, the name of a type or a table comes with its schema unless that is `public`.
    connection.exec_driver_sql("SET LOCAL search_path = public")
    inspector = sa.inspect(connection)

    @cache
    def base_type(oid: int, modifier: int) -> LiveType:
        found = connection.execute(sa.text(_TYPE), {"oid": oid, "modifier": modifier}).one()
        name, domain_base, domain_modifier, item, labels, fields = found
        if domain_base:
            return base_type(domain_base, domain_modifier)
        if item and name.endswith("[]"):
            return base_type(item, modifier)._replace(name=base_type(item, modifier).name + "[]")
        return LiveType(name, tuple(labels), tuple(each.fields or each.name for each in starmap(base_type, fields)))

    readable: dict[str, ColumnTypes] = {}
    for schema, table, column, oid, modifier, dimensions in connection.exec_driver_sql(_COLUMNS).all():
        live = base_type(oid, modifier)
        columns = readable.setdefault(schema, {}).setdefault(table, {})
        columns[column] = live._replace(name=live.name + "[]" * (dimensions > 1))
    pairs = [(_name(*row[:2]), _name(*row[2:])) for row in connection.exec_driver_sql(_PARTITIONS)]
    parents, children = dict(pairs), defaultdict[Name, list[Name]](list)
    for child, parent in pairs:
        children[parent].append(child)
    with_functions = {_name(*row) for row in connection.exec_driver_sql(_VIEWS_WITH_FUNCTIONS)}
    return {
        table.name: replace(
            table,
            partition_of=parents.get(table.name),
            shows=tuple(children[table.name]),
            calls_functions=table.name in with_functions,
        )
        for schema, types in readable.items()
        for table in inspect_tables(inspector, schema, types, "public")
    }
