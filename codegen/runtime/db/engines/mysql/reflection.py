"""The catalogue of the URL's database."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pymysql
import sqlalchemy as sa

from ...policy.refusal import Refused
from ..base.reflection import LiveColumn, LiveForeignKey, LiveTable, Name, Reflector, action
from . import stepping
from .dialect import DIALECT
from .errors import DENIALS, diagnose
from .link import Link
from .plans import filled, plan

_HERE = "table_schema = DATABASE()"
_TABLES = f"""
    SELECT table_name, table_type, table_comment FROM information_schema.tables
    WHERE {_HERE} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW')
"""
_VIEWS = f"SELECT table_name, view_definition FROM information_schema.views WHERE {_HERE}"
_ROUTINES = "SELECT routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'"
_COLUMNS = f"""
    SELECT table_name, column_name, column_type, is_nullable, column_default, extra, column_comment
    FROM information_schema.columns WHERE {_HERE} AND privileges LIKE '%select%' ORDER BY ordinal_position
"""
_INDEXES = f"""
    SELECT table_name, index_name, non_unique, column_name FROM information_schema.statistics
    WHERE {_HERE} AND index_type NOT IN ('FULLTEXT', 'SPATIAL') ORDER BY seq_in_index
"""
_KEY_COLUMNS = f"""
    SELECT table_name, constraint_name, column_name, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE {_HERE} AND referenced_table_schema = DATABASE()
    ORDER BY ordinal_position
"""
# MariaDB's JSON is text with this check.
_JSON_CHECKS = """
    SELECT table_name, check_clause FROM information_schema.check_constraints WHERE constraint_schema = DATABASE()
"""
_LABEL = re.compile(r"'((?:[^']|'')*)'")
_WIDTH = re.compile(r"^((?:tiny|small|medium|big)?int|year)\(\d+\)")
_ESCAPES = {"n": "\n", "r": "\r", "0": "\0"}


class _Reflector(Reflector):
    def tables(self, connection: sa.Connection) -> dict[Name, LiveTable]:
        return _tables(_link(connection))

    def refusal(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        code, reason = _prepare(_link(connection), text)
        return None if code in DENIALS else reason

    def denial(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        code, reason = _prepare(_link(connection), text)
        return reason if code in DENIALS else None


REFLECTOR = _Reflector()


def _link(connection: sa.Connection) -> Link:
    link: Any = connection.connection.driver_connection
    return link  # type: ignore[no-any-return]


def _prepare(link: Link, text: str) -> tuple[int, str | None]:
    """The code and the words of the first error."""
    try:
        planned = plan(text, frozenset(), capped=text.lstrip()[:6].lower() == "select")
        for each in stepping.statements(planned.steps) if planned.steps else [planned.text]:
            link.send(f"PREPARE toolspec_check FROM {link.escape(filled(each, lambda _: '?'))}")
    except Refused as refusal:
        return 0, refusal.reason
    except pymysql.Error as error:
        if (failure := diagnose(error)) and failure.kind in ("unreachable", "no_answer"):
            raise sa.exc.OperationalError(None, None, error) from None
        return error.args[0], error.args[1]
    return 0, link.refusal(planned)


def _tables(link: Link) -> dict[Name, LiveTable]:
    def by_table(query: str) -> defaultdict[str, list[list[Any]]]:
        found = defaultdict(list)
        for table, *row in link.send(query).texts:
            found[table].append(row)
        return found

    columns, indexes, keys, views = map(by_table, (_COLUMNS, _INDEXES, _KEY_COLUMNS, _VIEWS))
    checks = by_table(_JSON_CHECKS) if link.is_mariadb else defaultdict(list)
    routines = [name.lower() for (name,) in link.send(_ROUTINES).texts]
    tables: dict[Name, LiveTable] = {}
    for name, kind, comment in link.send(_TABLES).texts:
        if not (readable := {row[0]: _column(row, checks[name], link.is_mariadb) for row in columns[name]}):
            continue
        unique: dict[str, tuple[str, ...]] = {}
        first: dict[str, str] = {}
        for index, may_repeat, column in indexes[name]:
            first.setdefault(index, column)
            unique |= {index: (*unique.get(index, ()), column)} if may_repeat == "0" else {}
        unique = {index: names for index, names in unique.items() if readable.keys() >= set(names)}
        key = unique.pop("PRIMARY", ())
        # Without the privilege SHOW VIEW, a view's definition is empty, and it may read any table.
        view = (views[name] or [[""]])[0][0] if kind == "VIEW" else None
        calls = view is not None and (not view or any(f"`{each}`(" in view.lower() for each in routines))
        tables[None, name] = LiveTable(
            name=(None, name),
            columns=readable,
            key=key,
            foreign_keys=tuple(k for k in _foreign_keys(link, name, keys[name]) if readable.keys() >= {*k.columns}),
            unique=tuple(sorted(set(unique.values()) - {key})),
            indexed=frozenset(filter(None, first.values())),
            comment=comment if comment and view is None else None,
            view=view,
            calls_functions=calls,
        )
    return tables


def _column(row: list[Any], checks: list[list[Any]], is_mariadb: bool) -> LiveColumn:
    name, sql_type, nullable, default, extra, comment = row
    labels: tuple[str, ...] = ()
    if sql_type.startswith("enum("):
        written = (label.replace("''", "'") for label in _LABEL.findall(sql_type))
        labels = tuple(re.sub(r"\\(.)", lambda each: _ESCAPES.get(each[1], each[1]), label) for label in written)
    if sql_type.startswith(("enum(", "set(")):
        sql_type = sql_type.partition("(")[0]
    elif sql_type == "longtext" and [f"json_valid(`{name}`)"] in checks:
        sql_type = "json"
    elif not sql_type.startswith("tinyint(1)"):
        sql_type = _WIDTH.sub(r"\1", sql_type)  # A display width says nothing of the values, and only MariaDB has it.
    is_filled = "auto_increment" in extra or "GENERATED" in extra
    has_default = is_filled or (default is not None and not (is_mariadb and default == "NULL"))
    is_computed = " GENERATED" in extra  # DEFAULT_GENERATED only marks a default that is an expression.
    return LiveColumn(
        name, sql_type.partition(" /*")[0], nullable == "YES", has_default, comment or None, labels, is_computed
    )


def _foreign_keys(link: Link, table: str, columns: list[list[Any]]) -> Iterator[LiveForeignKey]:
    """MariaDB's catalogue shows a key's actions only to one who may change its table, so its definition is read."""
    try:
        lines = link.send(f"SHOW CREATE TABLE {DIALECT.quote(table)}").texts[0][1].split("\n") if columns else []
    except pymysql.OperationalError as error:
        if error.args[0] not in DENIALS:
            raise
        lines = []
    for name in sorted({row[0] for row in columns}):
        _, own, tables, targets = zip(*(row for row in columns if row[0] == name), strict=True)
        start = f"  CONSTRAINT `{name.replace('`', '``')}` FOREIGN KEY"
        # Actions that can't be seen are taken to spread.
        line = next((each for each in lines if each.startswith(start)), "ON DELETE CASCADE ON UPDATE CASCADE")
        actions = dict(re.findall(r"ON (DELETE|UPDATE) (\w+)", line.rpartition(")")[2]))
        yield LiveForeignKey(own, (None, tables[0]), targets, *map(action, map(actions.get, ("DELETE", "UPDATE"))))
