"""From a `sql` body's checked statements to the IR."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from .... import ir
from ....json_schema.keywords import object_of, types_of, without_null
from ....runtime.db.row_security import keep_settings
from ....runtime.db.statement import CALLER
from ....spec import language
from ....spec.language.sql_body import MAX_ROWS
from ....sql.checking import Checked, Parameter, StatementError, located_in
from ....sql.compiling import own_calls
from ....sql.parsing import offset_of
from ...context import BodyContext
from ...expressions import Reported
from ...row_security import row_security_of
from .catalogs import dialect_of
from .finishing import Argument, finish
from .inputs import check
from .results import result, warn_of_unknown_types
from .texts import Texts, read_texts


def analyse(written: language.Sql, context: BodyContext) -> ir.Sql:
    spec = context.spec
    texts = read_texts(written, context.at, spec.source, dialect_of(spec))
    checked, parameters = check(texts, _input_schema(context.input), spec, context.at, all_rows=context.all_rows)
    last, max_rows = checked[-1], _max_rows(written, context)
    arguments = dict(_arguments(parameters, context))
    missing = _missing(written, texts, checked, context)
    may_write = [_may_write(each, context) for each in checked]
    statements = []
    with texts.reporting():
        for index, each in enumerate(checked):
            try:
                _check_tables(each, context)
                if row_security_of(spec.source.spec):
                    with located_in(index):
                        keep_settings(each.text, dialect_of(spec))
                statement = finish(
                    each,
                    parameters,
                    arguments,
                    "" if len(checked) == 1 else str(index + 1),
                    context,
                    alone=len(checked) == 1 and each.is_read_only and not may_write[index],
                    paged=context.paged and each is last,
                    names_one_row=missing[index] is not None,
                    max_rows=None if each is not last or context.paged or _is_within(each, max_rows) else max_rows,
                    may_write=may_write[index],
                    gives_rows=each is last or missing[index] is not None,
                )
            except StatementError as error:
                raise StatementError(error.message, index, error.offset) from None
            statements.append(statement)
    _require_caller(statements, context)
    warn_of_unknown_types(last, len(checked) - 1, texts)
    columns = statements[-1].columns
    if not columns and written.rows == "one":
        context.report(("rows",), "`rows: one` needs a statement that gives rows; add RETURNING")
    if context.paged and not all(each.read_only for each in statements):
        context.report((), "a `paged` tool runs once for each page, so it can't write")
    names = {table.name: None for each in checked for table, _ in each.tables}
    return ir.Sql(
        function=spec.query_names.function(context.python_name),
        input=context.input.type,
        query=tuple(statements),
        rows=written.rows,
        max_rows=max_rows,
        missing=missing[-1],
        earlier_missing=tuple(missing[:-1]) if any(missing[:-1]) else (),
        page=context.page(),
        returns=result(written, columns, context.scope, context),
        all_rows=context.all_rows,
        used=tuple(spec.tables[name] for name in names),
        writes=frozenset([verb for each in checked for verb, _ in each.writes] + ["call"] * any(may_write)),
        stored_in={
            name: (each.stored_in[0].table, each.stored_in[0].name)
            for name, each in arguments.items()
            if each.stored_in and each.value.parameter and not spec.source.spec.is_external
        },
        compared=_compared(parameters),
        timeout=getattr(spec.source.spec.tools.get(context.name), "timeout", None),
    )


def _input_schema(model: ir.Model) -> dict[str, object]:
    properties = {field.key: field.schema for field in model.fields}
    return object_of(properties) | {"required": [field.key for field in model.fields if field.required]}


def _max_rows(written: language.Sql, context: BodyContext) -> ir.Expression:
    if context.paged and (misfits := {"rows", "max_rows", "missing"} & written.model_fields_set):
        context.report((min(misfits),), f"`{min(misfits)}` doesn't go with `paged`")
    if written.rows == "one":
        if "max_rows" in written.model_fields_set:
            context.report(("max_rows",), "`max_rows` doesn't go with `rows: one`")
        return ir.Constant(1)
    value = context.scope.value(written.max_rows, (*context.at, "max_rows"))
    schema = without_null(value.schema)
    least, most = (schema.get("const") or schema.get(bound) or 0 for bound in ("minimum", "maximum"))
    if types_of(value.schema) != {"integer"} or value.optional or not 1 <= least <= most <= MAX_ROWS:
        needs = "a parameter must be required or have a default, and have a `minimum` and a `maximum`"
        context.report(("max_rows",), f"`max_rows` must be a whole number from 1 to {MAX_ROWS:,}; {needs}")
        raise Reported
    return value


def _is_within(checked: Checked, max_rows: ir.Expression) -> bool:
    """Whether the statement's own LIMIT keeps it within the cap."""
    limit = checked.tree.args.get("limit")
    count = limit and limit.args.get("expression")
    most = max_rows.value if isinstance(max_rows, ir.Constant) else None
    return bool(count and count.is_int and isinstance(most, int) and 0 <= int(count.to_py()) <= most)


def _may_write(checked: Checked, context: BodyContext) -> bool:
    """Only its author knows whether the database's own function writes. One that is called by itself is taken to."""
    if not own_calls(checked.tree):
        return False
    tool, database = context.spec.source.spec.tools.get(context.name), context.spec.source.spec.database
    if context.at[0] != "tools" or tool is None or context.paged:
        return False
    if tool.annotations.read_only is not None:
        return not tool.annotations.read_only
    listed = {name.rpartition(".")[2].lower() for name in (database.functions if database else ())}
    return not checked.tables and any(each.name.lower() in listed for each in own_calls(checked.tree))


def _check_tables(checked: Checked, context: BodyContext) -> None:
    for table, node in checked.tables:
        if table.is_closed and not context.all_rows:
            advice = "give it an `owner`, `access` or `shared: true`, or give the tool `all_rows: true`"
            raise StatementError(
                f"the spec doesn't say whose the rows of `{table.name}` are; {advice}", 0, offset_of(node)
            )


def _arguments(parameters: Mapping[str, Parameter], context: BodyContext) -> Iterator[tuple[str, Argument]]:
    for name, each in parameters.items():
        use, value = each.use, ir.CallerValue(name.removeprefix(CALLER)) if name.startswith(CALLER) else None
        form = "count" if use.is_count and not use.column else None
        given = value or context.argument(name.split("."), context.at)
        yield name, Argument(given, use.column, name, form, use.is_list, use.stored_in, use.added_to)


def _require_caller(statements: list[ir.Statement], context: BodyContext) -> None:
    spec = context.spec.source
    identity = spec.spec.identity
    values = (binding.value for each in statements for binding in each.bindings)
    needs_id = any(isinstance(each, ir.CallerBinding) and each.name == "id" for each in values)
    if needs_id and identity is not None and spec.data.get("caller") is None:
        parameter = context.input.by_key.get(identity)
        if parameter is None or parameter.may_be_null:
            context.report(
                (),
                f"the statement needs to know who is calling, so the tool needs `{identity}` as a required parameter",
            )


def _missing(written: language.Sql, texts: Texts, checked: list[Checked], context: BodyContext) -> list[ir.Text | None]:
    """For each statement: the message if it finds, or changes, no row."""
    given = dict(texts.missing)
    if written.missing is not None:
        if len(checked) - 1 in given:
            context.report(("missing",), "the last statement has a `missing` of its own")
        given[len(checked) - 1] = (written.missing, (*context.at, "missing"))
    found: list[ir.Text | None] = [None] * len(checked)
    for index, (message, at) in given.items():
        if _always_has_a_row(checked[index]):
            advice = "; to check an earlier one, write it as `{query: …, missing: …}`" * (len(checked) > 1)
            context.problems.add(
                at, f"`missing` can never apply, since this statement always has a row{advice}", key=True
            )
        found[index] = context.scope.text(message, at)
    if found[-1] is None and written.rows == "one":
        labels = {table.label for table, _ in checked[-1].tables}
        found[-1] = ir.Text((f"{labels.pop()} not found" if len(labels) == 1 else "No row was found",))
    return found


def _always_has_a_row(checked: Checked) -> bool:
    tree = checked.tree
    if isinstance(tree, exp.Insert):
        may_skip = tree.args.get("conflict") or tree.args.get("alternative")
        return not may_skip and (tree.expression is None or isinstance(tree.expression, exp.Values))
    cuts = ("having", "limit", "offset", *(() if tree.args.get("from_") else ("where",)))
    may_spread = own_calls(tree) or (not tree.args.get("from_") and tree.find(exp.Anonymous, exp.Unnest))
    return checked.gives_one_row and not may_spread and not any(tree.args.get(key) for key in cuts)


def _compared(parameters: Mapping[str, Parameter]) -> dict[str, tuple[str, str]]:
    columns = {name: each.use.column for name, each in parameters.items() if not each.use.is_list}
    return {name: (column.table, column.name) for name, column in columns.items() if column}
