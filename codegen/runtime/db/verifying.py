"""Compare a spec's tables and statements with the live database. Nothing here writes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from ..data import dumps
from ..errors import SetupError
from ..toolset import Toolset
from . import engines, row_security
from .engines.base.reflection import LiveColumn, LiveTable, Name
from .engines.base.row_security import Survey
from .migrations.planning import make_plan
from .policy.indexes import needed_indexes
from .policy.views import leaks
from .preparing import denial, refusal, statements_of
from .reflection import as_role, connect, reflect, reflector, survey, with_partition_keys
from .schema import Catalog, Column, Table
from .statement import Statement

_ACTIONS = {"restrict": None, "cascade": "CASCADE", "set_null": "SET NULL"}
_LEAKS = "callers would see more than the rules allow, so do as each line says"


@dataclass(frozen=True)
class Finding:
    text: str
    is_difference: bool = True
    """Otherwise it is a note: the tools work, but could work better."""
    remedy: str | None = None
    """What to do, where a new import or a migration wouldn't help."""


def verify(toolset: Toolset) -> list[Finding]:
    """Raises SetupError if the database can't be read."""
    catalog, url = toolset.catalog, toolset.database_url
    role = catalog.row_security.role if catalog.row_security else None
    with connect(url) as connection:
        if toolset.dialect not in (None, connection.dialect.name):
            raise SetupError(f"{toolset.name} is written for {toolset.dialect}, which this database is not")
        policies = survey(url, role) if toolset.external else Survey()
        findings = list(_policies(catalog, policies))
        if role and policies.role_fault:
            return findings
        with as_role(connection, role):
            refusals = [finding for each in statements_of(toolset) for finding in _statement(connection, each)]
            if toolset.external:
                findings += _search_path(connection, catalog)
                live = with_partition_keys(reflect(connection))
                findings += [each for table in catalog for each in _table(table, live.get(table.place), catalog)]
                findings += _leaks(catalog, live)
                indexed = {place: each.indexed for place, each in live.items() if each.view is None}
            else:
                plan = make_plan(connection, toolset.name, toolset.metadata)
                findings += [Finding(f"A migration is due: {each}") for each in (*plan.changes, *plan.obstacles)]
                indexed = {(None, name): _first_columns(each) for name, each in toolset.metadata.tables.items()}
    return [*findings, *_indexes(catalog, indexed), *refusals]


def _policies(catalog: Catalog[Table], policies: Survey) -> Iterator[Finding]:
    obstacles = dict(row_security.obstacles(catalog, policies))
    yield from (Finding(f"{subject}: {why}", remedy=_LEAKS) for subject, why in obstacles.items())
    if catalog.row_security is not None:
        for name in row_security.unsent_settings(policies, catalog.row_security, catalog.dialect):
            yield Finding(f"a policy reads the setting {name}, which `row_security.settings` lacks", False)
    for table in (table for table in catalog if table.place in policies.protected):
        if not policies.bypass(table.place):
            effect = None if catalog.row_security else "they bind this database user, and don't know the caller"
        elif table.is_closed:
            effect = None if catalog.row_security else "the spec closes it"
        else:
            effect = None if table.name in obstacles else "the spec's rule stands in for them"
        if effect:
            advice = "" if catalog.row_security else "; `import --row-security ROLE` runs the tools under them"
            yield Finding(f"{table.name}: the database has policies for its rows, and {effect}{advice}", False)


def _leaks(catalog: Catalog[Table], live: Mapping[Name, LiveTable]) -> Iterator[Finding]:
    """A full-text index, a partition and a table that others inherit from give other tables' rows, as a view does."""
    definitions = {}
    for (_, name), each in live.items():
        sources = [catalog.syntax.quote(source) for _, source in filter(None, (*each.shows, each.partition_of))]
        if each.view is not None or sources:
            definitions[name] = each.view or f"FROM {', '.join(sources)}"
    for view, shown in leaks(catalog, definitions):
        noun = "view" if view.is_view else "table"
        advice = f"give the {noun} a rule of its own, or close it"
        yield Finding(f"{view.name}: this {noun} shows every caller {shown}; {advice}", remedy=_LEAKS)


def _statement(connection: sa.Connection, statement: Statement) -> Iterator[Finding]:
    """A missing privilege is only a note, since a role that may only read is right for `serve --read-only`."""
    if why := refusal(connection, statement):
        text = f"{statement.tool}: the database refuses its SQL: {why}"
        yield Finding(text, remedy="the tables agree, so correct the SQL")
    elif why := denial(connection, statement):
        yield Finding(f"{statement.tool}: this database user may not run its SQL: {why}", is_difference=False)


def _search_path(connection: sa.Connection, catalog: Catalog[Table]) -> Iterator[Finding]:
    """Statements name the tables of `public` without their schema, so the role's search path must lead there."""
    names = {table.sql_name: table.name for table in catalog if table.schema is None}
    for hidden in reflector(connection).out_of_reach(connection, list(names)):
        yield Finding(f"{names[hidden]}: the user's search_path doesn't lead to this table; put `public` first")


def _table(table: Table, live: LiveTable | None, catalog: Catalog[Table]) -> Iterator[Finding]:
    name = table.name
    if live is None:
        yield Finding(f"{name}: the database has no such table, or the user may not read it")
        return
    for column in table.columns.values():
        if column.name not in live.columns:
            yield Finding(f"{name}.{column.name}: the database has no such column, or the user may not read it")
        else:
            texts = _column(column, live.columns[column.name], is_key=column.name in table.key)
            yield from (Finding(f"{name}.{column.name}: {text}") for text in texts)
            if (fields := live.columns[column.name].fields) != column.fields:
                text = f"{name}.{column.name}: without `fields: {dumps(fields)}`, a value could be rounded"
                yield Finding(text, is_difference=bool(column.fields))
    for column in table.columns.values() if table.access else ():
        if column.name in live.columns and live.columns[column.name].is_computed and not column.is_computed:
            yield Finding(f"{name}.{column.name}: it is a generated column, so it needs `computed: true`")
    for added in (each for each in live.columns if each not in table.columns):
        yield Finding(f"{name}.{added}: the spec lacks this column")
    if table.is_view != (live.view is not None):
        yield Finding(f"{name}: it is a {'table' if live.view is None else 'view'} in the database")
    yield from _keys(table, live)
    yield from _foreign_keys(table, live, catalog)


def _column(column: Column, live: LiveColumn, *, is_key: bool) -> Iterator[str]:
    written = column.sql_type
    if written and _spelling(written) != _spelling(live.sql_type):
        yield f"it is {written} in the spec, and {live.sql_type or 'of no type'} in the database"
    if column.nullable != live.nullable and not is_key:
        first, second = ("database", "spec") if live.nullable else ("spec", "database")
        yield f"it is nullable in the {first}, but not in the {second}"
    if column.has_default != live.has_default:
        yield f"it has {'a' if live.has_default else 'no'} default in the database, unlike in the spec"
    labels = [label for label in column.rules.get("items", column.rules).get("enum", ()) if label is not None]
    if live.labels and labels and list(live.labels) != labels:
        yield f"its values are {', '.join(labels)} in the spec, and {', '.join(live.labels)} in the database"


def _spelling(sql_type: str) -> tuple[object, str]:
    """What is equal for two spellings of one type, such as `int4` and `integer`."""
    size = sql_type.partition("(")[2].partition(")")[0].replace(" ", "")
    return engines.dialect(engines.ENGINES[0]).parse_type(sql_type.lower()), size


def _keys(table: Table, live: LiveTable) -> Iterator[Finding]:
    """A spec may declare keys that the database doesn't enforce, as it must for a view."""
    if set(table.key) != set(live.key):
        if live.key:
            yield Finding(f"{table.name}: its key in the database is ({', '.join(live.key)})")
        else:
            yield Finding(f"{table.name}: the database doesn't enforce its key", is_difference=False)
    unique = set(map(frozenset, table.unique))
    for names in sorted(unique ^ set(map(frozenset, live.unique)), key=sorted):
        where = "spec, but not in the database" if names in unique else "database, but not in the spec"
        yield Finding(f"{table.name}: ({', '.join(sorted(names))}) is unique in the {where}")


def _foreign_keys(table: Table, live: LiveTable, catalog: Catalog[Table]) -> Iterator[Finding]:
    found = {(key.columns, key.table): key for key in live.foreign_keys if catalog.find(key.table[1], key.table[0])}
    for declared in sorted(table.foreign_keys, key=lambda each: each.columns):
        subject = f"{table.name}: the foreign key ({', '.join(declared.columns)}) to {declared.table}"
        if (actual := found.pop((declared.columns, catalog.tables[declared.table].place), None)) is None:
            yield Finding(f"{subject} isn't enforced by the database", is_difference=False)
        elif (_ACTIONS[declared.on_delete], _ACTIONS[declared.on_update]) != (actual.on_delete, actual.on_update):
            yield Finding(f"{subject} has another `on_delete` or `on_update` in the database")
    for columns, (_, target) in found:
        yield Finding(f"{table.name}: the spec lacks the foreign key ({', '.join(columns)}) to {target}")


def _indexes(catalog: Catalog[Table], indexed: Mapping[Name, frozenset[str]]) -> Iterator[Finding]:
    """`indexed` has the columns that start an index, for each table that could have one."""
    needs = {(each.name, columns): None for table in catalog for each, columns in needed_indexes(table, catalog)}
    for name, columns in needs:
        table = catalog.tables[name]
        if table.place in indexed and indexed[table.place].isdisjoint(columns):
            text = f"no index starts with {' or '.join(columns)}, so each caller's query reads every caller's rows"
            advice = "" if table.is_external else "; give the column `index: true`"
            yield Finding(f"{name}: {text}{advice}", is_difference=False)


def _first_columns(table: sa.Table) -> frozenset[str]:
    """A spec's own table has the indexes of its definition, once no migration is due."""
    unique = (each for each in table.constraints if isinstance(each, sa.UniqueConstraint | sa.PrimaryKeyConstraint))
    return frozenset(name for each in (*table.indexes, *unique) for name in each.columns.keys()[:1])
