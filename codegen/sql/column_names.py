"""The names of a result's columns, and those that an alias gives to a table's."""

import re
from collections.abc import Sequence

from sqlglot import exp

from ..runtime.db.nodes import call_name
from .nodes import CLOCK
from .parsing import DIALECTS, SqlError, name_of
from .scope import Field, Scope

# The name of a result column that neither has an alias nor is named after a column or a function.
UNNAMED = "column"

_NAMED_BY_KEYWORD = (exp.Case, exp.Exists, exp.Array, exp.Interval)
_NAMED_BY_OPERAND = (exp.Paren, exp.Cast, exp.Collate, exp.Window, exp.Filter, exp.WithinGroup, exp.Bracket)


def column_name(node: exp.Expr, scope: Scope) -> str:
    """The name that PostgreSQL gives to a column of a result."""
    dialect = scope.catalog.dialect
    if isinstance(node, exp.Column):
        return node.table if node.is_star else scope.resolve(node).name
    if isinstance(node, exp.Subquery) and isinstance(query := node.unnest(), exp.Select) and query.expressions:
        inner = query.expressions[0]
        is_column = isinstance(inner, exp.Column) and not inner.is_star
        return name_of(inner.this, dialect) if is_column else _own_name(inner, dialect)
    if not isinstance(node, _NAMED_BY_OPERAND):
        return _own_name(node, dialect)
    name = column_name(node.this, scope)
    if name == UNNAMED and isinstance(node, exp.Cast):
        type_name = re.split(r"[(\[]", node.to.sql(DIALECTS[dialect]).lower())[0]
        return type_name.rpartition(".")[2].strip('"')
    return name


def _own_name(node: exp.Expr, dialect: str) -> str:
    if isinstance(node, exp.Alias):
        return name_of(node.args["alias"], dialect)
    if isinstance(node, exp.Extract):
        return "date_part" if node.args.get("date_part") else "extract"
    if isinstance(node, tuple(CLOCK)):
        return node.sql(DIALECTS[dialect]).lower().partition("(")[0]
    if isinstance(node, exp.Dot):
        return node.name.lower()
    if isinstance(node, exp.AtTimeZone):
        return "timezone"
    return call_name(node) or (node.key if isinstance(node, _NAMED_BY_KEYWORD) else UNNAMED)


def renamed(fields: Sequence[Field], alias: exp.TableAlias | None, dialect: str) -> tuple[Field, ...]:
    """The columns, under the names that an alias such as `t(a, b)` gives to the first of them."""
    names = [name_of(each, dialect) for each in alias.columns] if alias else []
    if alias and len(names) > len(fields):
        raise SqlError(f"`{alias.name}` has {len(fields)} columns, but {len(names)} are named", alias)
    return (*(Field(name, each.value) for name, each in zip(names, fields, strict=False)), *fields[len(names) :])
