"""From a checked statement to the one that the package runs. Declared bodies and `sql` bodies both end here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

from sqlglot import exp

from .... import ir
from ....json_schema.keywords import without_null
from ....runtime.db import statement as runtime
from ....runtime.db import types
from ....runtime.db.nodes import target_of
from ....runtime.db.policy.lexer import tokenize
from ....runtime.db.schema import CallerParameter
from ....runtime.db.types import SqlType
from ....sql.catalog import Value
from ....sql.checking import Checked, Parameter, StatementError, bound_values, check_statements, located_in
from ....sql.compiling import CAP, LITERAL, NOW
from ....sql.ordering import ordered
from ....sql.parsing import print_statement
from ....sql.schemas import form_of, holds_local_times, is_usual
from ...context import BodyContext
from ...expressions import Reported
from .catalogs import catalog_of, compiler_of, dialect_of
from .results import result_columns

_TYPES = {"boolean": types.BOOLEAN, "count": types.BIGINT, "words": types.TEXT}
_NUMBERS = ("integer", "decimal", "number")


@dataclass(frozen=True)
class Argument:
    """What a statement's parameter is given."""

    value: ir.Expression
    column: ir.Column | None = None
    """The column that it is compared with, or stored in."""
    label: str | None = None
    form: str | None = None
    """Its form, if that doesn't follow from its type."""
    is_list: bool = False
    stored_in: Sequence[ir.Column] = ()
    added_to: ir.Column | None = None


class Options(TypedDict, total=False):
    alone: bool
    """It is a read, and the tool's statements need no transaction."""
    paged: bool
    names_one_row: bool
    projection: ir.Projection | None
    optional: Mapping[str, tuple[str, ...]]
    computed: tuple[str, ...]
    max_rows: ir.Expression | None
    """The cap on a query's rows, unless its own LIMIT keeps to that."""
    may_write: bool
    """It calls a function that may write."""
    gives_rows: bool


def finish_generated(
    text: str, arguments: Mapping[str, Argument], role: str, context: BodyContext, **options: Unpack[Options]
) -> ir.Statement:
    """Check and finish a statement of a declared body. Raises Reported."""
    declared = {name: Value(_type_of(each), each.value.may_be_absent) for name, each in arguments.items()}
    if context.spec.tables.keys() != context.spec.source.spec.tables.keys() or len(context.problems):
        raise Reported  # What is wrong has been said in the spec's own terms.
    try:
        (checked,), parameters = check_statements([text], catalog_of(context.spec, all_rows=False), declared, bool)
        return finish(checked, parameters, arguments, role, context, is_generated=True, **options)
    except StatementError as error:
        context.report((), error.message)
        raise Reported from None


def _type_of(argument: Argument) -> SqlType:
    if argument.column is None:
        return _TYPES[str(argument.form)]
    held = argument.column.type or types.TEXT
    held = types.BIGINT if held.kind == "integer" else held
    return held.as_array() if argument.is_list else held


def finish(
    checked: Checked,
    parameters: Mapping[str, Parameter],
    arguments: Mapping[str, Argument],
    role: str,
    context: BodyContext,
    *,
    is_generated: bool = False,
    **options: Unpack[Options],
) -> ir.Statement:
    """`role` tells the statement's constant from those of the tool's other statements. Raises StatementError."""
    spec, max_rows = context.spec, options.get("max_rows")
    catalog, dialect = catalog_of(spec, all_rows=context.all_rows), dialect_of(spec)

    def recheck(text: str) -> Checked:
        return check_statements([text], catalog, bound_values(parameters), bool)[0][0]

    columns = tuple(result_columns(checked, context)) if options.get("gives_rows", True) else ()
    with located_in(0):
        order = ordered(checked, catalog) if options.get("paged") else None
        cap = None if max_rows is None else int(str(max_rows.value)) + 1 if isinstance(max_rows, ir.Constant) else CAP
        compiler = compiler_of(spec, all_rows=context.all_rows)
        compiled = compiler.compile(
            recheck(order.text) if order else checked, parameters, cap=cap, is_generated=is_generated
        )
    described, bindings = {}, []
    for name, meaning in compiled.parameters.items():
        described[name], value = _parameter(name, meaning, checked, parameters, arguments, max_rows, context)
        if not described[name].optional:  # A caller who lacks a value that only a rule takes may still call the tool.
            bindings.append(ir.Binding(name, described[name].form, value))
    probe = _probe(checked, dialect) if options.get("names_one_row") and not context.all_rows else None
    refusal = None
    if probe is not None:
        found = finish(recheck(probe[0]), parameters, arguments, f"{role}_readable", context, is_generated=True)
        refusal = (found, probe[1])
    text, words = compiled.texts[dialect], {engine: _words(each, engine) for engine, each in compiled.texts.items()}
    projection = options.get("projection")
    is_projection = projection and [each.name for each in columns] == [each.name for each in projection.columns]
    return ir.Statement(
        words=_words(checked.text, dialect),
        constant=spec.query_names.constant(f"{context.python_name}_{role}"),
        bindings=tuple(bindings),
        columns=columns,
        columns_constant=projection.constant if projection and is_projection else None,
        refusal=refusal,
        finished=runtime.Statement(
            text,
            tool=context.name,
            variants={engine: each for engine, each in compiled.texts.items() if words[engine] != words[dialect]},
            parameters=described,
            optional=options.get("optional", {}),
            columns={each.name: each.form for each in columns},
            read_only=checked.is_read_only and not options.get("may_write"),
            alone=options.get("alone", False),
            portable=catalog.is_portable and checked.tree.find(exp.Like, exp.ILike) is not None,
            order=order.keys if order else (),
            may_tie=bool(order and order.may_tie),
            if_referred_to=_if_referred_to(checked, spec.tables),
            computed=options.get("computed", ()),
        ),
        is_ordered=bool(checked.tree.args.get("order") or order) or checked.gives_one_row,
        selects_all=checked.selects_all,
    )


def _words(text: str, dialect: str) -> str:
    return " ".join(token.key or token.text for token in tokenize(text, dialect) if token.key != ";")


def _parameter(
    name: str,
    meaning: str | CallerParameter,
    checked: Checked,
    parameters: Mapping[str, Parameter],
    arguments: Mapping[str, Argument],
    max_rows: ir.Expression | None,
    context: BodyContext,
) -> tuple[runtime.Parameter, ir.Expression]:
    if meaning == NOW:
        return runtime.Parameter("date-time", varies=True), ir.Now()
    if meaning == CAP:
        assert max_rows is not None
        return runtime.Parameter("count"), ir.OneMore(max_rows)
    if isinstance(meaning, CallerParameter):
        stored = [column for each in arguments.values() if _is(each, meaning) for column in each.stored_in]
        ruled = _with_rules([*stored, *_filled_by(meaning, checked)]) if checked.writes else []
        parameter = replace(_typed(meaning.type), optional=meaning.is_optional, labels=meaning.labels)
        identity = context.spec.source.spec.identity if meaning.name == "id" else None
        parameter = replace(parameter, stored_in=ruled or (), label=ruled[0].partition(".")[2] if ruled else identity)
        return parameter, ir.CallerBinding(meaning.name, parameter.form)
    if meaning.endswith(LITERAL) and meaning not in parameters:
        if meaning.startswith(runtime.CALLER):
            return runtime.Parameter("literal"), ir.CallerBinding(meaning.split(".")[1], "string")
        return runtime.Parameter("literal"), arguments[meaning.removesuffix(LITERAL)].value
    argument = arguments[meaning]
    parameter = runtime.Parameter(argument.form) if argument.form else _typed(parameters[meaning].type)
    if argument.column is not None:
        parameter = _for_column(parameter, argument, argument.column)
    parameter = replace(parameter, stored_in=_with_rules(argument.stored_in) if checked.writes else ())
    if (column := argument.added_to) and checked.writes:
        is_alike = column.sql_type and parameter.form == form_of(column.type)
        if is_alike or parameter.form.removesuffix("[]") in _NUMBERS:
            parameter = replace(parameter, added_to=f"{column.table}.{column.name}")
    use = parameters[meaning].use if meaning in parameters else None
    is_required = isinstance(argument.value, ir.Argument) and all(each.required for each in argument.value.fields)
    if use and use.is_json_member and is_required and not (use.column or use.is_tested_for_null):
        parameter = replace(parameter, has_json_null=True)
    label = argument.label if argument.label != name else None
    return replace(parameter, label=label, varies=isinstance(argument.value, ir.Now | ir.Today)), argument.value


def _filled_by(caller: CallerParameter, checked: Checked) -> list[ir.Column]:
    """The columns in which the policy stores one of the caller's values."""
    inserted = (table for verb, table in checked.writes if verb == "insert")
    return [table.columns[table.owner] for table in inserted if table.owner and table.owner_value == caller.name]


def _is(argument: Argument, caller: CallerParameter) -> bool:
    return isinstance(argument.value, ir.CallerValue) and argument.value.name == caller.name


def _typed(sql_type: SqlType) -> runtime.Parameter:
    return runtime.Parameter(form_of(sql_type), type=None if is_usual(sql_type) else sql_type.name)


def _for_column(parameter: runtime.Parameter, argument: Argument, column: ir.Column) -> runtime.Parameter:
    name, brackets = f"{column.table}.{column.name}", "[]" * argument.is_list
    schema = without_null(argument.value.schema)
    is_instant = (without_null(schema.get("items", {})) if argument.is_list else schema).get("format") == "date-time"
    if column.type is None:
        parameter = runtime.Parameter(
            "any" + brackets, spelled_as=name if holds_local_times(column) or is_instant else None
        )
    elif holds_local_times(column) and parameter.form.removesuffix("[]").endswith("date-time"):
        parameter = runtime.Parameter("local-date-time" + brackets, spelled_as=name)
    elif column.travels_as_text and column.type.kind in ("json", "array") and not argument.is_list:
        parameter = runtime.Parameter("string", type=column.type.name)
    elif column.sql_type and column.type.kind == "string" and is_instant:
        parameter = replace(parameter, spelled_as=name)
    return parameter


def _with_rules(stored_in: Sequence[ir.Column]) -> list[str]:
    """The columns that refuse more than their parameter's form does."""
    columns = {f"{column.table}.{column.name}": column for column in stored_in}
    return [
        name
        for name, each in columns.items()
        if each.rules or each.max_bytes or not each.blank or each.kind in ("decimal", "number") or each.sql_type
    ]


def _probe(checked: Checked, dialect: str) -> tuple[str, str] | None:
    """The query for the row that a write or a lock names, and what to say if the caller can read it all the same."""
    tree = checked.tree
    if isinstance(tree, exp.Select) and tree.args.get("locks") and len(checked.tables) == 1:
        target, verb = tree.args["from_"].this, "update"
    elif isinstance(tree, exp.Update | exp.Delete) and not any(
        tree.args.get(key) for key in ("from_", "using", "with_")
    ):
        target, verb = target_of(tree), tree.key
    else:
        return None
    table = next(table for table, node in checked.tables if node == target)
    if not table.restricts("delete" if verb == "delete" else "update"):
        return None
    where = tree.args["where"].copy() if tree.args.get("where") else None
    query = exp.Select(expressions=[exp.Literal.number(1).as_("found")], where=where).from_(target.copy(), copy=False)
    message = f"{table.label} is not the caller's to {'delete' if verb == 'delete' else 'change'}"
    return print_statement(query, dialect), message


def _if_referred_to(checked: Checked, tables: Mapping[str, ir.Table]) -> str | None:
    """SQLite doesn't say which table's rows kept a delete from going through, so all that could have are named."""
    if [verb for verb, _ in checked.writes] != ["delete"]:
        return None
    table = tables[checked.writes[0][1].name]
    reached, holders = [table.name], set()
    for name in reached:
        for other, key in ((each, key) for each in tables.values() for key in each.foreign_keys if key.table == name):
            if key.on_delete == "restrict":
                holders.add(other.name)
            elif key.on_delete == "cascade" and other.name not in reached:
                reached.append(other.name)
    return f"{table.label} is still referred to by {' or '.join(sorted(holders))}" if holders else None
