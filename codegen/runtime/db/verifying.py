"""Compare a spec's tables and statements with the live database. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ..errors import SetupError
from ..toolset import Toolset
from . import engines
from .columns import spec_name
from .engines.base.reflection import LiveColumn, LiveTable
from .migrations.planning import make_plan
from .policy.views import leaks
from .preparing import denial, refusal, statements_of
from .reflection import connect, reflect, reflector, with_partition_keys
from .statement import Statement


@dataclass(frozen=True)
class Finding:
    text: str
    is_difference: bool = True
    """Otherwise it is a note: the tools work, but could work better."""
    is_statement: bool = False
    """It is about a tool's SQL, and not about a table."""


def verify(toolset: Toolset) -> list[Finding]:
    """Raises SetupError if the database can't be read."""
    tables = list(toolset.metadata.tables.values())
    with connect(toolset.database_url) as connection:
        if toolset.dialect not in (None, connection.dialect.name):
            raise SetupError(f"{toolset.name} is written for {toolset.dialect}, which this database is not")
        refusals = [finding for each in statements_of(toolset) for finding in _statement(connection, each)]
        if toolset.external:
            findings = list(_search_path(connection, tables))
            live = with_partition_keys(reflect(connection))
            findings += [each for table in tables for each in _table(table, live.get((table.schema, table.name)))]
            views = {name: each.view for (_, name), each in live.items() if each.view is not None}
            advice = "give the view a rule of its own, or close it"
            findings += [
                Finding(f"{view.name}: this view shows every caller {shown}; {advice}")
                for view, shown in leaks(toolset.catalog, views)
            ]
        else:
            plan = make_plan(connection, toolset.name, toolset.metadata)
            findings = [Finding(f"A migration is due: {each}") for each in (*plan.changes, *plan.obstacles)]
    return findings + refusals


def _statement(connection: sa.Connection, statement: Statement) -> Iterator[Finding]:
    """A missing privilege is only a note, since a role that may only read is right for `serve --read-only`."""
    if why := refusal(connection, statement):
        yield Finding(f"{statement.tool}: the database refuses its SQL: {why}", is_statement=True)
    elif why := denial(connection, statement):
        yield Finding(f"{statement.tool}: this database user may not run its SQL: {why}", is_difference=False)


def _search_path(connection: sa.Connection, tables: list[sa.Table]) -> Iterator[Finding]:
    """Statements name the tables of `public` without their schema, so the role's search path must lead there."""
    names = {table.name: spec_name(table) for table in tables if table.schema is None}
    for hidden in reflector(connection).out_of_reach(connection, list(names)):
        yield Finding(f"{names[hidden]}: the user's search_path doesn't lead to this table; put `public` first")


def _table(table: sa.Table, live: LiveTable | None) -> Iterator[Finding]:
    name = spec_name(table)
    if live is None:
        yield Finding(f"{name}: the database has no such table, or the user may not read it")
        return
    for column in table.columns:
        if column.name not in live.columns:
            yield Finding(f"{name}.{column.name}: the database has no such column, or the user may not read it")
        else:
            yield from (Finding(f"{name}.{column.name}: {text}") for text in _column(column, live.columns[column.name]))
    for added in (each for each in live.columns if each not in table.columns):
        yield Finding(f"{name}.{added}: the spec lacks this column")
    if bool(table.info.get("view")) != (live.view is not None):
        yield Finding(f"{name}: it is a {'table' if live.view is None else 'view'} in the database")
    yield from _keys(table, live)
    yield from _index(table, live)


def _column(column: sa.Column[Any], live: LiveColumn) -> Iterator[str]:
    written = column.info["sql_type"]
    if written and _spelling(written) != _spelling(live.sql_type):
        yield f"it is {written} in the spec, and {live.sql_type or 'of no type'} in the database"
    if column.nullable != live.nullable and not column.primary_key:
        first, second = ("database", "spec") if live.nullable else ("spec", "database")
        yield f"it is nullable in the {first}, but not in the {second}"
    if (column.server_default is not None) != live.has_default:
        yield f"it has {'a' if live.has_default else 'no'} default in the database, unlike in the spec"
    rules = column.info.get("rules", {})
    labels = [label for label in rules.get("items", rules).get("enum", ()) if label is not None]
    if live.labels and labels and list(live.labels) != labels:
        yield f"its values are {', '.join(labels)} in the spec, and {', '.join(live.labels)} in the database"


def _spelling(sql_type: str) -> tuple[object, str]:
    """What is equal for two spellings of one type, such as `int4` and `integer`."""
    size = sql_type.partition("(")[2].partition(")")[0].replace(" ", "")
    return engines.dialect(engines.ENGINES[0]).parse_type(sql_type.lower()), size


def _keys(table: sa.Table, live: LiveTable) -> Iterator[Finding]:
    """A spec may declare keys that the database doesn't enforce, as it must for a view."""
    name, key = spec_name(table), set(table.primary_key.columns.keys())
    if key != set(live.key):
        said = (
            f"its key in the database is ({', '.join(live.key)})"
            if live.key
            else "the database doesn't enforce its key"
        )
        yield Finding(f"{name}: {said}", is_difference=bool(live.key))
    unique = {frozenset(each.columns.keys()) for each in table.constraints if isinstance(each, sa.UniqueConstraint)}
    for names in sorted(unique ^ set(map(frozenset, live.unique)), key=sorted):
        where = "spec, but not in the database" if names in unique else "database, but not in the spec"
        yield Finding(f"{name}: ({', '.join(sorted(names))}) is unique in the {where}")
    known = {(each.schema, each.name) for each in table.metadata.tables.values()}
    found = {(each.columns, each.table): each for each in live.foreign_keys if each.table in known}
    for declared in sorted(table.foreign_key_constraints, key=lambda each: list(each.column_keys)):
        columns, target = tuple(declared.column_keys), declared.referred_table
        subject = f"{name}: the foreign key ({', '.join(columns)}) to {spec_name(target)}"
        if (actual := found.pop((columns, (target.schema, target.name)), None)) is None:
            yield Finding(f"{subject} isn't enforced by the database", is_difference=False)
        elif (declared.ondelete, declared.onupdate) != (actual.on_delete, actual.on_update):
            yield Finding(f"{subject} has another `on_delete` or `on_update` in the database")
    for columns, (_, target_name) in found:
        yield Finding(f"{name}: the spec lacks the foreign key ({', '.join(columns)}) to {target_name}")


def _index(table: sa.Table, live: LiveTable) -> Iterator[Finding]:
    scope = table.metadata.info["catalog"].tables[spec_name(table)].scope
    if scope and live.view is None and live.indexed.isdisjoint(scope):
        text = f"no index starts with {' or '.join(scope)}, so each caller's query reads every caller's rows"
        yield Finding(f"{spec_name(table)}: {text}", is_difference=False)
