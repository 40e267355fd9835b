"""The columns of a body's result, and what `$rows`, `$row`, `$truncated` and `$affected` stand for."""

from collections.abc import Iterator

from sqlglot import exp

from .... import ir
from ....json_schema.keywords import JsonObject, Named, object_of, or_null, without_null
from ....naming import Namespace, pascal
from ....runtime.db.nodes import call_name
from ....spec import language
from ....sql.catalog import Value
from ....sql.checking import Checked
from ....sql.parsing import offset_of
from ....sql.schemas import form_of, form_of_column, schema_of
from ...context import BodyContext
from ...expressions import Root, Scope, json_data, single
from .texts import Texts


def result_columns(checked: Checked, context: BodyContext) -> Iterator[ir.ResultColumn]:
    """A row is an object, so a name that comes again is numbered."""
    names = Namespace(each.name for each in checked.columns)
    seen: set[str] = set()
    is_portable = context.spec.source.spec.database is None
    divides = any(isinstance(node, exp.Div) or call_name(node) == "avg" for node in checked.tree.walk())
    for each in checked.columns:
        name = names.claim(each.name) if each.name in seen else each.name
        seen.add(each.name)
        form, schema = _form_and_schema(each.value, context)
        if form == "decimal" and is_portable and divides:
            form = "approximate"
        yield ir.ResultColumn(name, form, or_null(schema) if each.value.nullable else schema)


def _form_and_schema(value: Value, context: BodyContext) -> tuple[str, JsonObject]:
    if value.column is None:
        return form_of(value.type), schema_of(value.type)
    column = context.spec.tables[value.column.table].columns[value.column.name]
    schema = column.schema_for("output")
    form = form_of_column(column) if value.type == column.type else form_of(value.type)
    return form, without_null(schema) if column.nullable and column.schema.get("type") else schema


def warn_of_unknown_types(checked: Checked, statement: int, texts: Texts) -> None:
    for each in checked.columns:
        if each.value.type is None and each.value.column is None:
            aliases = (node for node in checked.tree.walk() if node.alias == each.name or node.name == each.name)
            message = (
                f"warning: the type of `{each.name}` isn't known, so it admits any value; add a CAST to give it one"
            )
            offset = offset_of(next(aliases, checked.tree))
            texts.source.problems.warnings.append(texts.problem(statement, offset, message))


def result(
    written: language.Sql, columns: tuple[ir.ResultColumn, ...], scope: Scope, context: BodyContext
) -> ir.Expression:
    """The value of `returns`, or else the body's usual result."""
    problems = context.problems
    row = Named(object_of({each.name: each.schema for each in columns}), pascal(f"{context.python_name} row"))

    def part(name: str, schema: JsonObject) -> Root:
        return single(ir.Variable("result", name, schema=schema), problems)

    roots = {"affected": part("affected", {"type": "integer"})}
    natural: object = {"affected": "$affected"}
    if columns and written.rows == "one":
        roots, natural = {"row": json_data("row", row, problems)}, "$row"
    elif context.paged:
        rows = ir.Variable("page", "rows", schema={"type": "array", "items": row})
        roots = {"rows": single(rows, problems), **context.page_roots()}
        natural = {"rows": "$rows", "next_cursor": "$next_cursor"}
    elif columns:
        roots |= {
            "rows": part("rows", {"type": "array", "items": row}),
            "truncated": part("truncated", {"type": "boolean"}),
        }
        natural = {"rows": "$rows", "truncated": "$truncated"}
    return context.result(Scope({**scope.roots, **roots}, problems, has_each=True), natural)
