"""From the checked statements to the IR."""

from collections.abc import Mapping

from .... import ir
from ....json_schema.keywords import object_of, types_of, without_null
from ....runtime.db.policy.lexer import tokenize
from ....spec import language
from ....spec.language.sql_body import MAX_ROWS
from ....sql.checking import Checked, Parameter, StatementError, located_in
from ....sql.compiling import CAP, NOW, Binding, Compiled
from ....sql.parsing import offset_of
from ....sql.schemas import form_of
from ...context import BodyContext
from ...expressions import Reported
from .catalogs import compiler_of, dialect_of
from .inputs import CALLER, check
from .results import result, result_columns, warn_of_unknown_types
from .texts import read_texts


def analyse(written: language.Sql, context: BodyContext) -> ir.Sql:
    spec = context.spec
    texts = read_texts(written, context.at, spec.source, dialect_of(spec))
    checked, parameters = check(texts, _input_schema(context.input), spec, all_rows=context.all_rows)
    last, max_rows = checked[-1], _max_rows(written, context)
    columns = tuple(result_columns(last, context))
    function = spec.query_names.function(context.python_name)
    statements = []
    with texts.reporting():
        for index, each in enumerate(checked):
            _check_tables(each, index, context)
            with located_in(index):
                is_capped = each is last and not _is_within(each, max_rows)
                compiled = compiler_of(spec, all_rows=context.all_rows).compile(each, parameters, is_capped=is_capped)
            constant = spec.query_names.constant(function if len(checked) == 1 else f"{function}_{index + 1}")
            bindings = tuple(_binding(each, parameters, max_rows, context) for each in compiled.bindings)
            statements.append(_statement(each, compiled, constant, bindings, columns if each is last else (), context))
    warn_of_unknown_types(last, len(checked) - 1, texts)
    if not columns and written.rows == "one":
        context.report(("rows",), "`rows: one` needs a statement that gives rows; add RETURNING")
    names = {table.name: None for each in checked for table, _ in each.tables}
    return ir.Sql(
        function=function,
        input=context.input.type,
        query=tuple(statements),
        rows=written.rows,
        max_rows=max_rows,
        missing=_missing(written, last, context),
        returns=result(written, columns, context.scope, context),
        all_rows=context.all_rows,
        used=tuple(spec.tables[name] for name in names),
        writes=frozenset(verb for each in checked for verb, _ in each.writes),
        compared=_compared(parameters),
        timeout=getattr(spec.source.spec.tools.get(context.name), "timeout", None),
    )


def _input_schema(model: ir.Model) -> dict[str, object]:
    properties = {field.key: field.schema for field in model.fields}
    return object_of(properties) | {"required": [field.key for field in model.fields if field.required]}


def _max_rows(written: language.Sql, context: BodyContext) -> ir.Expression:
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


def _check_tables(checked: Checked, index: int, context: BodyContext) -> None:
    for table, node in checked.tables:
        if context.spec.tables[table.name].is_closed and not context.all_rows:
            advice = "give it an `owner` or `shared: true`, or give the tool `all_rows: true`"
            raise StatementError(
                f"the spec doesn't say whose the rows of `{table.name}` are; {advice}", index, offset_of(node)
            )


def _statement(
    checked: Checked,
    compiled: Compiled,
    constant: str,
    bindings: tuple[ir.Binding, ...],
    columns: tuple[ir.ResultColumn, ...],
    context: BodyContext,
) -> ir.Statement:
    tokens = tokenize(checked.text, dialect_of(context.spec))
    return ir.Statement(
        words=" ".join(token.key or token.text for token in tokens if token.key != ";"),
        tool=context.name,
        constant=constant,
        texts=compiled.texts,
        bindings=bindings,
        columns=columns,
        read_only=checked.is_read_only,
        is_ordered=bool(checked.tree.args.get("order")) or checked.gives_one_row,
        selects_all=checked.selects_all,
    )


def _binding(
    binding: Binding, parameters: Mapping[str, Parameter], max_rows: ir.Expression, context: BodyContext
) -> ir.Binding:
    name, form = binding.name, form_of(binding.type)
    if name in (CAP, NOW):
        return ir.Binding("max_rows", form, ir.OneMore(max_rows)) if name == CAP else ir.Binding("now", form, ir.Now())
    if name.startswith(CALLER):
        _require_caller(name, context)
        return ir.Binding(name, form, ir.CallerBinding(name.removeprefix(CALLER), form))
    columns = (each for each in parameters[name].use.stored_in if not context.spec.source.spec.is_external)
    stored_in = tuple((context.spec.tables[each.table], each.name) for each in dict.fromkeys(columns))
    return ir.Binding(name, form, context.argument(name.split("."), context.at), stored_in)


def _require_caller(name: str, context: BodyContext) -> None:
    spec = context.spec.source
    identity = spec.spec.identity
    if name == f"{CALLER}id" and identity is not None and spec.data.get("caller") is None:
        parameter = context.input.by_key.get(identity)
        if parameter is None or parameter.may_be_null:
            context.report(
                (),
                f"the statement needs to know who is calling, so the tool needs `{identity}` as a required parameter",
            )


def _missing(written: language.Sql, last: Checked, context: BodyContext) -> ir.Text | None:
    if written.missing is not None:
        return context.scope.text(written.missing, (*context.at, "missing"))
    if written.rows != "one":
        return None
    labels = {context.spec.tables[table.name].label for table, _ in last.tables}
    return ir.Text((f"{labels.pop()} not found" if len(labels) == 1 else "No row was found",))


def _compared(parameters: Mapping[str, Parameter]) -> dict[str, tuple[str, str]]:
    columns = {name: each.use.column for name, each in parameters.items() if not each.use.is_list}
    return {name: (column.table, column.name) for name, column in columns.items() if column}
