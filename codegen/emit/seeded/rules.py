"""Each table's rules for one caller, as queries for the tests' `Judge`. They come from the spec's own words."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import sqlglot
from sqlglot import exp

from ... import ir
from ...json_schema.keywords import JsonObject
from ...runtime.db.policy.callers import owner_parameter
from ...runtime.db.schema import CallerParameter, Operation, Rule
from ...runtime.testing.rules import ID, Rules, quoted
from ..callers import claim_names, token_claims
from .values import Unpredictable, is_exact

LOOKUPS: dict[str, tuple[Operation, ...]] = {"can_read": ("read",), "can_write": ("read", "update")}
_OPERATIONS: tuple[Operation, ...] = ("read", "insert", "update", "check", "delete")
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
# What means the same in SQLite as in any other engine.
_UNDERSTOOD = (
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is, exp.In),
    *(*_ORDERINGS, exp.Coalesce, exp.Case, exp.If, exp.Lower, exp.Upper, exp.Count, exp.Star, exp.Distinct),
    *(exp.Exists, exp.Subquery, exp.Select, exp.From, exp.Join, exp.Where, exp.Union, exp.Tuple, exp.Alias),
    *(exp.Table, exp.TableAlias, exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Placeholder),
    *(exp.Like, exp.ILike, exp.Trim, exp.Length, exp.Nullif, exp.Neg, exp.Add, exp.Sub, exp.CurrentTimestamp),
)


@cache
def parsed(text: str) -> exp.Expr:
    """A rule's tree, in which `:caller.NAME` is the placeholder NAME. It is shared, so copy it to change it."""
    if "\\" in text:
        raise Unpredictable  # Some databases take it for an escape.
    try:
        tree = sqlglot.parse_one(re.sub(r"('[^']*')|:caller\.", lambda found: found[1] or ":", text), read="postgres")
    except sqlglot.errors.SqlglotError:
        raise Unpredictable from None
    tree = exp.paren(tree)
    for node in reversed(list(tree.walk(bfs=False))):
        # Seeded days are decades away, and seeded texts are in their usual form.
        is_near = isinstance(node, exp.Add | exp.Sub) and isinstance(node.expression, exp.Interval)
        if isinstance(node, exp.CurrentDate) or (is_near and isinstance(node.this, exp.CurrentTimestamp)):
            node.replace(exp.CurrentTimestamp())
        elif isinstance(node, exp.Cast) and (node.this.is_string or isinstance(node.this, exp.Placeholder)):
            node.replace(node.this) if node.to.is_type("uuid", "text", "varchar") or node.to.args.get("kind") else None
    if not all(isinstance(node, _UNDERSTOOD) or is_lookup(node) for node in tree.walk()):
        raise Unpredictable
    return tree


def is_lookup(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in LOOKUPS


def table_named(node: exp.Expr, tables: dict[str, ir.Table]) -> ir.Table:
    """For a table of a FROM clause, or the first argument of `can_read`."""
    name = ".".join(filter(None, (node.text("db"), node.name))).lower()
    for table in tables.values():
        if name in (table.name.lower(), table.full_name.lower(), f"public.{table.sql_name}".lower()):
            return table
    raise Unpredictable


def judged_claims(caller: JsonObject, package: ir.Package) -> JsonObject:
    return {ID: caller["id"], **token_claims(caller, package)}


def _claim(asked: CallerParameter, package: ir.Package) -> str:
    """A query for the caller's value as a rule takes it. It has a row for each item of a list."""
    name = ID if asked.name == "id" else claim_names(package).get(asked.name, asked.name)
    held = asked.type.item or asked.type
    value = (
        "CAST(value AS numeric)" if held.is_numeric else "value" if held.kind == "boolean" else "CAST(value AS text)"
    )
    value = f"lower({value})" if held.kind == "uuid" else value
    return f"SELECT {value} FROM json_each(claim({exp.convert(name).sql()}))"


def rules_of(table: ir.Table) -> list[Rule]:
    """Those that don't let every row pass."""
    return [each for each in table.access.rules if each.sql] if table.access else []


def concerned(start: Iterable[ir.Table], tables: dict[str, ir.Table]) -> list[ir.Table]:
    """The tables, and all that their rules read."""
    found = list(start)
    for table in found:
        names = [name for rule in rules_of(table) for name in rule.tables]
        found += (
            tables[name] for name in names + [key.table for key in [table.parent] if key] if tables[name] not in found
        )
    return list({table.name: table for table in found}.values())


def columns_read(tables: list[ir.Table]) -> set[tuple[str, str]]:
    """The tables and columns that rules may read. A name in one rule counts for every table that has it."""
    texts = " ".join(rule.text for table in tables for rule in rules_of(table))
    words = set(re.findall(r"\w+", texts.lower()))
    targets = {(table.parent.table, name) for table in tables if table.parent for name in table.parent.targets}
    own = ((table, name) for table in tables for name in table.columns)
    return targets | {(t.name, name) for t, name in own if name.lower() in words or name in (*t.key, *t.scope)}


def judged(start: Iterable[ir.Table], package: ir.Package) -> Rules:
    """Raises Unpredictable if a rule isn't sure to mean the same in SQLite."""
    every = concerned(start, package.tables)
    read = columns_read(every)
    return {
        table.name: {
            "columns": [name for name in table.columns if (table.name, name) in read] or [*table.columns][:1],
            **{
                operation: f"SELECT 1 FROM candidate AS {quoted(table.sql_name)} WHERE {condition}"
                for operation, condition in _conditions(table, package)
            },
        }
        for table in every
    }


def _conditions(table: ir.Table, package: ir.Package) -> Iterator[tuple[str, str]]:
    for operation in _OPERATIONS:
        if table.owner:
            yield operation, f"{quoted(table.owner)} = ({_claim(owner_parameter(table), package)})"
        elif key := table.parent:
            yield operation, _passes(key.table, "read", key.targets, map(quoted, key.columns))
        elif table.access is None:
            yield operation, "TRUE"
        elif rule := table.access.rule(operation):
            yield operation, _translated(rule, package) if rule.sql else "TRUE"


def _passes(table: str, operation: str, names: Iterable[str], values: Iterable[str]) -> str:
    pairs = (f"{exp.convert(name).sql()}, {value}" for name, value in zip(names, values, strict=True))
    return f"passes({exp.convert(table).sql()}, '{operation}', {', '.join(pairs)})"


def _translated(rule: Rule, package: ir.Package) -> str:
    tree, tables = parsed(rule.text).copy(), package.tables
    inexact = {c.name.lower() for t in tables.values() for c in t.columns.values() if c.is_ranked or not is_exact(c)}
    for node in reversed(list(tree.walk(bfs=False))):
        if isinstance(node, _ORDERINGS) and any(each.name.lower() in inexact for each in node.find_all(exp.Column)):
            raise Unpredictable
        if isinstance(node, exp.Table):
            named = exp.table_(table_named(node, tables).name, quoted=True, alias=node.alias_or_name)
            node.replace(named)
        elif isinstance(node, exp.CurrentTimestamp):
            node.replace(exp.var("now()"))
        elif isinstance(node, exp.Placeholder):
            query = _claim(next(each for each in rule.callers.values() if each.name == node.name), package)
            is_list = (
                node.arg_key == "expressions" and isinstance(node.parent, exp.In) and len(node.parent.expressions) == 1
            )
            node.replace(exp.var(query if is_list else f"({query})"))
        elif is_lookup(node):
            target, keys = (
                table_named(node.expressions[0], tables),
                [each.sql("sqlite") for each in node.expressions[1:]],
            )
            asked = (_passes(target.name, each, target.key, keys) for each in LOOKUPS[node.name.lower()])
            node.replace(exp.var(f"({' AND '.join(asked)})"))
    return tree.this.sql("sqlite")  # type: ignore[no-any-return]
