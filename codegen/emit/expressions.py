"""Print expressions as Python. A new kind of expression registers its printer with `python`."""

from functools import singledispatch

from .. import ir
from ..ir.expressions import ItemTest, Without
from ..json_schema.keywords import types_of, without_null
from .quoting import Code, f_string, literal


@singledispatch
def python(node: ir.Expression) -> str:
    raise TypeError(f"{type(node).__name__} has no printer")


@python.register
def _constant(node: ir.Constant) -> str:
    return literal(node.value)


@python.register
def _argument(node: ir.Argument) -> str:
    code = when_present(node)
    guards = _guards(node)
    return f"({code} if {' and '.join(guards)} else None)" if guards else code


@python.register
def _variable(node: ir.Variable) -> str:
    return f"{node.name}.{node.attribute}" if node.attribute else node.name


@python.register
def _lookup(node: ir.Lookup) -> str:
    return f"lookup({node.variable}, {', '.join(map(literal, node.path))})" if node.path else node.variable


@python.register
def _each(node: ir.Each) -> str:
    where = f", where=[{', '.join(map(_item_test, node.where))}]" if node.where else ""
    return f"[{python(node.item)} for {node.variable} in as_list({python(node.source)}{where})]"


def _item_test(test: ItemTest) -> str:
    code = f"({literal(list(test.path))}, {literal(test.operator)}, {python(test.operand)})"
    is_argument = isinstance(test.operand, ir.Lookup) and test.operand.variable == "arguments"
    may_be_left_out = is_argument or (test.operand.parameter and test.operand.optional)
    return f"*([] if {python(test.operand)} is None else [{code}])" if may_be_left_out else code


@python.register
def _without(node: Without) -> str:
    return f"lookup({python(node.source)}, omit={literal(list(map(list, node.paths)))})"


@python.register
def _caller_value(node: ir.CallerValue) -> str:
    conversion = {"integer": ", int", "uuid": ", uuid.UUID"}.get(node.kind, "")
    return f"caller.value({literal(node.name)}{conversion})"


@python.register
def _now(node: ir.Now) -> str:
    return "now()"


@python.register
def _today(node: ir.Today) -> str:
    return "today()"


@python.register
def _not(node: ir.Not) -> str:
    return f"not {python(node.operand)}"


@python.register
def _text(node: ir.Text) -> str:
    return f_string(part if isinstance(part, str) else Code(_as_text(part)) for part in node.parts)


@python.register
def _object(node: ir.Object) -> str:
    members = (
        f"**{python(value)}" if key is None else f"{literal(key)}: {python(value)}" for key, value in node.members
    )
    return "{" + ", ".join(members) + "}"


@python.register
def _array(node: ir.Array) -> str:
    return f"[{', '.join(map(python, node.items))}]"


@python.register
def _column_value(node: ir.ColumnValue) -> str:
    return f"{node.row}[{literal(node.column.name)}]"


@python.register
def _row(node: ir.Row) -> str:
    return f"pick({node.row}, {column_names(node.projection)})"


@python.register
def _rows(node: ir.Rows) -> str:
    if node.is_selected and node.projection.columns:
        return "rows"
    return f"[pick(row, {column_names(node.projection)}) for row in rows]"


@python.register
def _total(node: ir.Total) -> str:
    return "total"


@python.register
def _row_count(node: ir.RowCount) -> str:
    return "result.affected"


def returns_function(returns: ir.Expression) -> str:
    return f"{lambda_head(returns)}: {python(returns)}"


def lambda_head(node: ir.Expression) -> str:
    """It names those of the runtime's values which the expression uses."""
    used = {each.variable for each in ir.find(node, ir.Lookup)} | {"caller" for _ in ir.find(node, ir.CallerValue)}
    return f"lambda {', '.join([*sorted(used - {'item'}), '**_'])}"


def column_names(projection: ir.Projection) -> str:
    return projection.constant or literal([column.name for column in projection.columns])


def when_present(node: ir.Expression) -> str:
    """The value, for code that runs only after the tests of `presence`."""
    if not isinstance(node, ir.Argument):
        return python(node)
    code = _attribute(node, len(node.fields))
    return code if node.default is None else f"({literal(node.default)} if {code} is None else {code})"


def presence(node: ir.Expression) -> list[str]:
    """The tests that a value is not None, in the order in which they must be made."""
    return [*(_guards(node) if isinstance(node, ir.Argument) else ()), f"{when_present(node)} is not None"]


def return_annotation(node: ir.Expression) -> str:
    """The annotation of a function that returns the value."""
    kinds = {frozenset({"object"}): "dict[str, object]", frozenset({"array"}): "Sequence[object]"}
    return "object" if node.parameter else kinds.get(types_of(node.schema), "object")


def _attribute(node: ir.Argument, depth: int) -> str:
    return ".".join(["args", *(field.name for field in node.fields[:depth])])


def _guards(node: ir.Argument) -> list[str]:
    """The optional objects on the way to a nested parameter."""
    return [_attribute(node, depth) for depth, field in enumerate(node.fields[:-1], 1) if field.may_be_null]


def _as_text(node: ir.Expression) -> str:
    prints_as_is = types_of(node.schema) <= {"string", "integer"} and not node.optional
    prints_as_is &= without_null(node.schema).get("format") != "date-time"
    return python(node) if prints_as_is else f"as_text({python(node)})"


FILTERS = (python, column_names, presence, return_annotation, returns_function)
