"""The columns of a function in FROM."""

from sqlglot import exp

from ..runtime.db import types
from ..runtime.db.nodes import call_arguments, call_name
from .catalog import Value
from .column_names import renamed
from .expressions import Expressions
from .functions import FUNCTIONS, ROW_FUNCTIONS
from .parsing import SqlError, name_of
from .scope import Field, Relation, Scope


def function_relation(node: exp.Expr, call: exp.Expr | None, scope: Scope, expressions: Expressions) -> Relation:
    """A function that gives a single value names its column after the alias."""
    if call is None:
        raise SqlError("ROWS FROM isn't supported; join the functions instead", node)
    dialect = scope.catalog.dialect
    alias, function = node.args.get("alias") or call.args.get("alias"), call_name(call) or ""
    name, named = name_of(alias.this, dialect) if alias and alias.this else function, alias.columns if alias else []
    if isinstance(call, exp.Unnest):
        arrays = [expressions.check(each, scope).type for each in call.expressions]
        fields = [Field(name, Value(array.item if array else None)) for array in arrays]
    elif columns := ROW_FUNCTIONS[dialect].get(function):
        for argument in call_arguments(call):
            expressions.check(argument, scope)
        fields = [Field(column, Value(kind)) for column, kind in columns.items()]
    elif function in FUNCTIONS[dialect]:
        fields = [Field("value" if "array_elements" in function else name, expressions.check(call, scope).settled())]
    else:
        expressions.check(call, scope)
        # Definitions, as in `AS r(a integer)`, list every column. Plain names may stop short.
        is_defined = bool(named) and isinstance(named[0], exp.ColumnDef)
        return Relation(name, tuple(_declared(each, scope) for each in named), is_open=not is_defined)
    scalar = fields[0].value.or_null() if len(fields) == 1 else None
    if counter := call.args.get("offset") or node.args.get("ordinality"):
        counter_name = name_of(counter, dialect) if isinstance(counter, exp.Identifier) else "ordinality"
        fields.append(Field(counter_name, Value(types.BIGINT, False)))
    return Relation(name, renamed(fields, alias, dialect), scalar=None if counter else scalar)


def _declared(column: exp.Expr, scope: Scope) -> Field:
    if not isinstance(column, exp.ColumnDef):
        return Field(name_of(column, scope.catalog.dialect), Value())
    written = scope.type_named(column.args["kind"])
    return Field(name_of(column.this, scope.catalog.dialect), Value(scope.catalog.unless_domain(written)))
