"""Print the columns and foreign keys of external tables, which describe a database and never create one."""

from collections.abc import Iterator

from .. import ir
from ..runtime.db import engines, types
from ..sql.schemas import form_of, holds_local_times
from .quoting import literal
from .tables import ACTIONS, column_annotation, column_info, table_options

_TYPES = {
    "integer": "columns.Integer",
    "number": "external.Double",
    "decimal": "external.Numeric",
    "boolean": "sa.Boolean",
    "uuid": "sa.Uuid",
    "date": "sa.Date",
    "date-time": "columns.Timestamp",
}


def external_annotation(column: ir.Column) -> str:
    if column.kind == "object":
        return "Any"
    if column.stored and column.stored.kind == "local-date-time":
        return "dt.datetime | None" if column.nullable else "dt.datetime"
    return column_annotation(column)


def external_arguments(column: ir.Column, table: ir.Table, dialect: str) -> Iterator[str]:
    """The arguments of `sa.Column`."""
    yield literal(column.name)
    yield _type(column, table, dialect)
    if column.name in table.key:
        yield "primary_key=True"
        if column.kind == "integer" and not column.has_default:
            yield "autoincrement=False"
    elif not column.nullable:
        yield "nullable=False"
    if column.has_default:
        yield "server_default=sa.FetchedValue()"
    yield f"info={literal({'sql_type': column.sql_type, **column_info(column)})}"


def _type(column: ir.Column, table: ir.Table, dialect: str) -> str:
    stored = column.stored
    if stored == types.REAL and column.kind == "number":
        return "external.Real"
    if column.kind in _TYPES:
        return _TYPES[column.kind]
    if stored and stored.name == "text":
        return f"sa.String({column.schema['maxLength']})" if "maxLength" in column.schema else "sa.Text"
    if stored and stored.kind == "json" and column.kind != "string":
        return "columns.Json"
    options = [literal(form_of(stored)), literal(dialect), *["as_text=True"] * column.travels_as_text]
    if holds_local_times(column):
        quote = engines.dialect(dialect).quote
        options.append(f"times={literal((quote(table.schema, table.sql_name), quote(column.name)))}")
    return f"external.Converted({', '.join(options)})"


def external_foreign_key(key: ir.ForeignKey, package: ir.Package) -> str:
    """`use_alter` lets SQLAlchemy sort tables that refer to each other."""
    target = package.tables[key.table]
    targets = [(*filter(None, [target.schema]), target.sql_name, name) for name in key.targets]
    events = {"ondelete": key.on_delete, "onupdate": key.on_update}
    actions = "".join(f", {event}={literal(ACTIONS[action])}" for event, action in events.items() if action in ACTIONS)
    return f"sa.ForeignKeyConstraint({literal(list(key.columns))}, {literal(targets)}{actions}, use_alter=True)"


def external_options(table: ir.Table) -> dict[str, object]:
    options = table_options(table)
    marks = {"name": table.full_name != table.name and table.name, "view": table.is_view, "closed": table.is_closed}
    options["info"] |= {key: value for key, value in marks.items() if value}
    return {"schema": table.schema, **options} if table.schema else options


def identifying_columns(table: ir.Table) -> list[str]:
    """What stands in for the key of a table that has none, since a mapped class needs one."""
    hashable = [each for each in table.columns.values() if not (each.hidden or (each.stored and each.is_json))]
    return [column.attribute for column in hashable or table.columns.values()]


FILTERS = (external_annotation, external_arguments, external_foreign_key, external_options, identifying_columns)
