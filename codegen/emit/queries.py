"""Print finished statements, and the values that they are given."""

from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields

from .. import ir
from ..json_schema.keywords import types_of, without_null
from ..runtime.db.statement import Parameter
from ..sql.schemas import form_of_column
from .expressions import presence, python, when_present
from .quoting import Code, call, given, literal, long_literal

_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">=", "in": "in"}


def statement_constants(body: ir.Body) -> Iterator[ir.Statement]:
    """Each after the one that it names."""
    for statement in body.statements:
        yield from [statement.refusal[0]] if statement.refusal else []
        yield statement


def statement_arguments(statement: ir.Statement) -> Iterator[str]:
    """The arguments of the runtime's `Statement`, without those that have their defaults."""
    finished = statement.finished
    yield long_literal(finished.sql)
    shown: dict[str, object] = {
        "variants": {engine: Code(long_literal(text)) for engine, text in finished.variants.items()},
        "parameters": {name: _parameter(each) for name, each in finished.parameters.items()},
        "optional": {column: list(names) for column, names in finished.optional.items()},
        "columns": Code(statement.columns_constant) if statement.columns_constant else finished.columns,
        "order": [
            Code(repr(key).replace(", descending=False", "").replace(", nulls=None", "")) for key in finished.order
        ],
        "refusal": statement.refusal and call("Refusal", Code(statement.refusal[0].constant), statement.refusal[1]),
        "computed": list(finished.computed),
    }
    for field in fields(finished)[1:]:
        if value := shown.get(field.name, getattr(finished, field.name)):
            yield f"{field.name}={literal(value)}"


def _parameter(parameter: Parameter | str) -> str:
    assert isinstance(parameter, Parameter)
    optional = (field.name for field in fields(parameter) if field.default is not MISSING)
    options = given(**{name: getattr(parameter, name) for name in optional})
    return call("Parameter", parameter.form, **options) if options else parameter.form


def given_values(statements: Iterable[ir.Statement]) -> dict[str, Code]:
    """What a function gives to these statements. The executor adds the caller's values."""
    bindings = (each for statement in statements for each in statement.bindings)
    return {each.name: Code(python(each.value)) for each in bindings if not each.name.startswith("caller.")}


def returning(lines: str, returns: ir.Expression) -> str:
    """A function's lines, and its `return`. Rows are JSON data already, but a typed argument or the time is not."""
    typed = [*ir.find(returns, ir.Argument), *ir.find(returns, ir.Now), *ir.find(returns, ir.Today)]
    is_plain = all(
        types_of(each.schema) <= {"string", "integer", "boolean", "null"} and "format" not in without_null(each.schema)
        for each in typed
    )
    result = python(returns)
    if any(types_of(each.schema) & {"object", "array"} for each in typed):
        result = f"as_given({result})"
    result = result if is_plain else f"to_data({result})"
    before, _, last = lines.rstrip("\n").rpartition("\n")
    if last.startswith(f"    {result} = "):
        return f"{before}\n    return {last.partition(' = ')[2]}".lstrip("\n")
    return f"{lines}    return {result}"


def lookup_test(lookup: ir.Reference) -> str:
    """The condition on which a foreign key's row is looked up. Empty if it always is."""
    if not any(value.may_be_absent or value == ir.Constant(None) for value in lookup.values.values()):
        return ""
    if len(lookup.values) == 1:
        return " and ".join(presence(*lookup.values.values()))
    return f"all_given({literal({name: Code(python(value)) for name, value in lookup.values.items()})})"


def column_lists(package: ir.Package) -> dict[str, dict[str, str]]:
    """The name and form of each column of a named type that a row is cut down to."""
    named = (each for each in ir.find(package.bodies, ir.Projection) if each.constant)
    return {str(each.constant): {column.name: form_of_column(column) for column in each.columns} for each in named}


@python.register
def _caller_value(node: ir.CallerBinding) -> str:
    return f"caller.value({literal(node.name)})"


@python.register
def _one_more(node: ir.OneMore) -> str:
    return f"{python(node.count)} + 1"


@python.register
def _children(node: ir.Children) -> str:
    return f"db.execute({node.statement.constant}, {literal(given_values([node.statement]))}).rows"


@python.register
def _holds(node: ir.Holds) -> str:
    return f"True if {' and '.join(dict.fromkeys(part for test in node.tests for part in _test(test)))} else None"


@python.register
def _words(node: ir.Words) -> str:
    typos = f", typos={node.typos}" if node.typos else ""
    return f"search_for({python(node.text)}, {literal(node.text.parameter or 'search')}{typos})"


@python.register
def _cleared(node: ir.Cleared) -> str:
    value = "" if node.value is None else f", {python(node.value)}"
    return f"cleared({literal(node.column)}, {python(node.names)}, {literal(node.names.parameter)}{value})"


@python.register
def _new_uuid(node: ir.NewUuid) -> str:
    return "uuid.uuid4()"


def _test(test: ir.ArgumentTest) -> list[str]:
    value, operator, operand = test.argument, test.operator, test.operand
    if operator in ("eq", "ne") and (operand is None or isinstance(operand, bool)):
        return [f"{python(value)} {'is' if operator == 'eq' else 'is not'} {operand}"]
    comparison = f"{_OPERATORS[operator]} {literal(operand)}"
    if value.optional and operator not in ("eq", "ne", "in"):
        return [*presence(value), f"{when_present(value)} {comparison}"]
    return [f"{python(value)} {comparison}"]


FILTERS = (statement_constants, statement_arguments, given_values, returning, lookup_test, column_lists)
