"""A spec's tables, as the checker and the isolation code each want them described."""

from .... import ir
from ....runtime.data import dumps
from ....runtime.db import types
from ....runtime.db.policy import catalog as isolation
from ....runtime.db.policy.lexer import quote_text
from ....runtime.db.types import Dialect, SqlType
from ....sql import catalog as checker
from ....sql.compiling import NOW, Binding, Compiler
from ....sql.schemas import STORED_AS
from ...context import SpecContext

_ACTIONS = {"cascade": "CASCADE", "set_null": "SET NULL"}


def dialect_of(spec: SpecContext) -> Dialect:
    """What the statements are written in. Those that serve both databases are written for PostgreSQL."""
    database = spec.source.spec.database
    return database.dialect if database else "postgresql"


def catalog_of(spec: SpecContext, *, all_rows: bool) -> checker.Catalog:
    def build() -> checker.Catalog:
        tables = (_checked_table(table, spec, all_rows) for table in spec.tables.values())
        return checker.Catalog(dialect_of(spec), tables, is_portable=spec.source.spec.database is None)

    return spec.once((catalog_of, all_rows), build)


def compiler_of(spec: SpecContext, *, all_rows: bool) -> Compiler:
    """Where every table is shared there is nothing to confine a statement to, so it may call any function."""

    def build() -> Compiler:
        database, tables = spec.source.spec.database, spec.tables.values()
        dialects: list[Dialect] = [database.dialect] if database else ["postgresql", "sqlite"]
        is_confined = not all_rows and any(table.scope or table.is_closed for table in tables)
        described = [_confined_table(table, spec) for table in tables if not table.is_closed]
        functions = database.functions if database else ()
        return Compiler(
            catalog=catalog_of(spec, all_rows=all_rows),
            is_external=spec.source.spec.is_external,
            confining={
                each: isolation.Catalog(each, described, functions=functions) for each in dialects if is_confined
            },
            owners={_name(table): _owner(table) for table in tables if table.owner},
        )

    return spec.once((compiler_of, all_rows), build)


def type_of(column: ir.Column) -> SqlType | None:
    return STORED_AS[column.kind] if column.sql_type is None else column.stored


def _checked_table(table: ir.Table, spec: SpecContext, all_rows: bool) -> checker.Table:
    columns = tuple(
        checker.Column(
            table=table.name,
            name=name,
            type=type_of(column),
            nullable=column.nullable,
            needs_value=(all_rows if name == table.owner else column.needs_value),
            fill=None if name == table.owner else _fill(column),
            is_touched=column.auto == "update",
            scale=column.scale if column.kind == "decimal" and not table.is_external else None,
            labels=_labels(column) if table.is_external and dialect_of(spec) == "postgresql" else (),
            caller_value=_caller_value(table, name, spec),
        )
        for name, column in table.columns.items()
    )
    return checker.Table(table.name, table.sql_name, columns, table.schema, table.scope, (table.key, *table.unique))


def _labels(column: ir.Column) -> tuple[str, ...]:
    stored = type_of(column)
    is_enum = stored is not None and stored.kind == "other" and stored.name not in types.BUILT_IN_OTHERS | {"citext"}
    return tuple(each for each in column.schema.get("enum", ()) if isinstance(each, str)) if is_enum else ()


def _caller_value(table: ir.Table, column: str, spec: SpecContext) -> str | None:
    key = table.parent
    parent = spec.tables.get(key.table) if key else None
    return parent.owner_value if key and parent and (key.columns, key.targets) == ((column,), (parent.owner,)) else None


def _fill(column: ir.Column) -> str | None:
    if column.auto:
        return f":{NOW}"
    if column.is_generated and column.kind == "uuid":
        return "gen_random_uuid()"
    if column.default is None:
        return None
    if isinstance(column.default, str) and not column.is_json:
        return quote_text(column.default)
    return quote_text(dumps(column.default)) if column.is_json else dumps(column.default)


def _owner(table: ir.Table) -> Binding:
    stored = type_of(table.columns[str(table.owner)]) or types.TEXT
    return Binding(f"caller.{table.owner_value}", types.BIGINT if stored.is_numeric else stored)


def _name(table: ir.Table) -> isolation.TableName:
    return isolation.TableName(table.sql_name, table.schema)


def _confined_table(table: ir.Table, spec: SpecContext) -> isolation.Table:
    def described(key: ir.ForeignKey) -> isolation.ForeignKey:
        actions = _ACTIONS.get(key.on_delete), _ACTIONS.get(key.on_update)
        return isolation.ForeignKey(key.columns, _name(spec.tables[key.table]), key.targets, *actions)

    columns = (
        isolation.Column(
            name, each.nullable, each.has_default, None if table.is_external else each.schema.get("maxLength")
        )
        for name, each in table.columns.items()
    )
    return isolation.Table(
        name=_name(table),
        columns=tuple(columns),
        owner=isolation.Owner(table.owner) if table.owner else None,
        parent=described(table.parent) if table.parent else None,
        foreign_keys=tuple(map(described, table.foreign_keys)),
        unique=tuple(filter(None, (table.key, *table.unique))),
    )
