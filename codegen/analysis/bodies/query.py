"""`query`: a SELECT that the model writes. The tool's description tells it the tables and their readable columns."""

from contextlib import suppress

from ... import ir
from ...json_schema.keywords import JsonObject
from ...problems import At
from ...runtime.db import engines
from ...runtime.db.engines.base.dialect import Dialect
from ...runtime.db.querying import MAX_LENGTH
from ...spec import language
from ..context import BodyContext, SpecContext
from ..expressions import Reported
from .kind import BodyKind
from .sql.catalogs import dialects_of
from .sql.inputs import caller_names

# Past this many characters of columns, a second tool gives them on request.
_LONGEST_LISTING = 4000
_SQL = {"type": "string", "minLength": 1, "maxLength": MAX_LENGTH, "description": "One SELECT statement."}


def complete_input(_: language.Query, schema: JsonObject, at: At, spec: SpecContext) -> JsonObject:
    properties = schema.get("properties", {})
    if properties.get("sql", _SQL).get("type") != "string":
        spec.problems.add(at, "the parameter `sql` holds the query, so it must be text")
    required = list(dict.fromkeys([*schema.get("required", ()), "sql"]))
    return {**schema, "properties": {**properties, "sql": _SQL | properties.get("sql", {})}, "required": required}


def analyse(written: language.Query, context: BodyContext) -> ir.Query:
    spec = context.spec
    tables = [each for each in spec.tables.values() if _is_readable(each)] if written.tables is None else []
    for index, name in enumerate(dict.fromkeys(written.tables or ())):
        with suppress(Reported):
            tables.append(table := spec.table(name, (*context.at, "tables", index)))
            if not table.is_closed and not _is_readable(table):
                context.report(("tables", index), f"`{name}` has no column that any caller may read")
    if not tables and not len(context.problems):
        context.report((), "`query` needs a table that a caller may read")
    if context.output is not None:
        context.problems.add((*context.at[:-1], "output"), "`output` doesn't go with `query`", key=True)
    dialects = dialects_of(spec)
    lines = {table.name: _line(table, engines.dialect(dialects[0]), spec) for table in tables}
    is_long = sum(map(len, lines.values())) > _LONGEST_LISTING
    names, caller = ", ".join(lines), caller_names(spec)
    pointer = f"{describer_name(context.name)} gives the columns of these tables: {names}."
    listing = pointer if is_long else "\n".join(lines.values())
    own = ", ".join(f":caller.{name}" for name in caller)
    values = f" {own} may stand for the caller's own." if caller else ""
    titles = " or ".join(engines.querying(each).title for each in dialects)
    guide = (
        f"`sql` is one SELECT for {titles}, and gives up to {written.max_rows} "
        f"rows. It sees only the rows that the caller may read, so it needs no filter for that.{values}"
    )
    if len(dialects) > 1:
        guide += " Write a time in UTC, as '2031-03-09 09:00:00'."
    return ir.Query(
        offered=tuple(tables),
        max_rows=written.max_rows,
        caller_names=tuple(caller),
        timeout=getattr(spec.source.spec.tools.get(context.name), "timeout", None),
        guide=f"{guide}\n{listing}",
        describer=ir.QueryTables(lines=lines) if is_long else None,
    )


def describer_name(tool: str) -> str:
    return f"{tool}_tables"


def describer(name: str, written: language.Tool, body: ir.QueryTables) -> language.Tool:
    """The second tool, as the spec would have written it."""
    names = {"type": "array", "items": {"type": "string", "enum": list(body.lines)}, "minItems": 1}
    return language.Tool(
        description=f"Give the columns of tables that {name} can query.",
        input={"properties": {"tables": names | {"description": "The tables to describe."}}, "required": ["tables"]},
    ).model_copy(update={"allow": written.allow, "internal": written.internal})


def _is_readable(table: ir.Table) -> bool:
    has_rule = table.access is None or table.access.rule("read") is not None
    return has_rule and not table.is_closed and not all(column.hidden for column in table.columns.values())


def _line(table: ir.Table, dialect: Dialect, spec: SpecContext) -> str:
    """A table as its definition would read."""
    columns = []
    for column in (each for each in table.columns.values() if not each.hidden):
        words = [dialect.quote(column.name), column.sql_type or (column.type.name if column.type else "")]
        if values := column.schema.get("enum"):
            words.append(f"IN ({', '.join(repr(each) for each in values if each is not None)})")
        key = table.foreign_key(column.name)
        if key is not None and (target := spec.tables.get(key.table)) and _is_readable(target):
            words.append(
                f"-> {dialect.quote(target.schema, target.sql_name, key.targets[key.columns.index(column.name)])}"
            )
        if description := column.schema.get("description"):
            words.append(f"/* {' '.join(description.split())} */")
        columns.append(" ".join(filter(None, words)))
    note = f" -- {' '.join(table.description.split())}" if table.description else ""
    return f"{dialect.quote(table.schema, table.sql_name)}({', '.join(columns)}){note}"


KIND = BodyKind("query", analyse, takes=("message",), complete_input=complete_input)
DESCRIBER = BodyKind("query", lambda body, _: body)
