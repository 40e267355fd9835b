"""`caller`, `$caller.…`, and the caller's values that own tables."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from .. import ir
from ..json_schema.keywords import JsonObject, Schema
from ..problems import At
from ..spec import language
from ..spec.loading import Source
from .expressions import Reported, Root

# What a claim is taken as, for each kind of column that is not text.
FORMS: dict[str, JsonObject] = {
    "integer": {"type": "integer"},
    "decimal": {"type": "integer"},
    "uuid": {"type": "string", "format": "uuid"},
}


def caller_root(source: Source) -> Root:
    """The root `$caller`."""

    def root(path: list[str], at: At, _: Schema | None) -> ir.Expression:
        check_caller_name(".".join(path), at, source)
        return ir.CallerValue(path[0], schema={"type": "string"})

    return root


def check_caller_name(name: str, at: At, source: Source) -> None:
    """Raise Reported unless `$caller.NAME` is one value."""
    known = ["id", *(each for each in source.spec.caller or () if each not in ("id", "roles"))]
    if name in known:
        return
    if name == "roles":
        source.problems.add(at, "`$caller.roles` is a list, and not one value; check roles with `allow`")
    elif not name:
        source.problems.add(at, "name one of the caller's values, as in `$caller.id`")
    elif not any(path[:1] == ("caller",) for path in source.broken):
        source.problems.add(at, f"the caller has {', '.join(known)}; for `{name}`, add `caller: {{{name}: CLAIM}}`")
    raise Reported


def for_column(value: ir.Expression, column: ir.Column) -> ir.Expression:
    """A claim is text, but takes the type of an integer or UUID column. Any other value stays as it is."""
    if isinstance(value, ir.CallerValue) and column.kind in FORMS:
        return replace(value, kind="uuid" if column.kind == "uuid" else "integer", schema=FORMS[column.kind])
    return value


def check_owner(written: language.Table, at: At, source: Source) -> str:
    """The name of the caller's value that a table's owner column holds."""
    spec, problems = source.spec, source.problems
    if not isinstance(written.owner, dict):
        is_reported = any(path[0] in ("identity", "caller") for path in source.broken if path)
        if written.owner and spec.identity is None and spec.caller is None and not is_reported:
            problems.add((*at, "owner"), "an owned table needs the spec to name its `identity` parameter, or `caller`")
        return "id"
    place = (*at, "owner", *list(written.owner)[:1])
    found = re.fullmatch(r"\$caller\.(\S+)", next(iter(written.owner.values()), ""))
    if found is None or len(written.owner) != 1:
        problems.add(place, "`owner` is one column and the caller's value in it, as `{org_id: $caller.org}`")
        return "id"
    try:
        check_caller_name(found[1], place, source)
    except Reported:
        return "id"
    return found[1]


def owning_table(table: ir.Table, tables: dict[str, ir.Table]) -> ir.Table:
    """The table at the end of a chain of parents. The bound is for a cycle, which is reported elsewhere."""
    for _ in tables:
        if table.parent:
            table = tables.get(table.parent.table, table)
    return table


def owner_values(used: Iterable[ir.Table], tables: dict[str, ir.Table]) -> set[str]:
    """The names of the caller's values that own these tables' rows."""
    return {top.owner_value for table in used if (top := owning_table(table, tables)).owner}


def warn_of_mixed_owners(tables: dict[str, ir.Table], source: Source) -> None:
    """An owner column that refers to another owner column holds the same values, so it is the same caller's value."""
    for table in tables.values():
        for key in table.foreign_keys:
            other = tables.get(key.table, table)
            if (key.columns, key.targets) == (
                (table.owner,),
                (other.owner,),
            ) and table.owner_value != other.owner_value:
                source.problems.warn(
                    ("tables", table.name, "owner"),
                    f"`{table.owner}` is to hold `$caller.{table.owner_value}`, but refers to `{other.name}."
                    f"{other.owner}`, which holds `$caller.{other.owner_value}`; "
                    f"did you mean `owner: {{{table.owner}: $caller.{other.owner_value}}}`?",
                )


def used_values(*nodes: object) -> set[str]:
    """The names of the caller's values that these parts of a tool use, in whichever kind of body."""
    bindings = (each.value for statement in ir.find(nodes, ir.Statement) for each in statement.bindings)
    return {
        *(each.name for each in ir.find(nodes, ir.CallerValue)),
        *(each.name for each in bindings if isinstance(each, ir.CallerBinding)),
        *(each.path[0] for each in ir.find(nodes, ir.Lookup) if each.variable == "caller"),
    }


def caller_claims(source: Source, tools: Iterable[ir.Tool]) -> dict[str, str] | None:
    """The claim behind each name. It is empty for a spec that needs only an id, and None if it needs no principal."""
    spec = source.spec
    if "scopes" in (spec.caller or ()):
        source.problems.add(("caller", "scopes"), "scopes always come from the claims `scope` and `scp`", key=True)
    is_needed = (
        spec.audit
        or spec.allow is not None
        or (spec.database is not None and spec.database.row_security is not None)
        or any(isinstance(table.owner, dict) for table in spec.tables.values())
        or any(tool.policy != ir.Policy() or tool.policy.caller_values for tool in tools)
    )
    return {} if spec.caller is None and is_needed else spec.caller


def caller_schemas(
    source: Source, tools: Iterable[ir.Tool], tables: Collection[ir.Table]
) -> dict[str, list[JsonObject]]:
    """For each single value of the caller, the schemas of the columns that hold it or are compared with it."""
    bodies = [tool.body for tool in tools]
    owned = ((table.owner_value, table.columns.get(table.owner or "")) for table in tables)
    uses = [(name, column.schema) for name, column in owned if column]
    rules = (rule for table in tables if table.access for rule in table.access.rules)
    for asked in (each for rule in rules for each in rule.callers.values()):
        kind = (asked.type.item or asked.type).kind
        schema = {"enum": list(asked.labels)} if asked.labels else {**FORMS, "boolean": {"type": "boolean"}}.get(kind)
        uses += [(asked.name, schema)] if schema else []
    compared: list[ir.Assignment | ir.Condition] = [*ir.find(bodies, ir.Assignment), *ir.find(bodies, ir.Condition)]
    uses += [(each.value.name, each.column.schema) for each in compared if isinstance(each.value, ir.CallerValue)]
    bound = (each.value for statement in ir.find(bodies, ir.Statement) for each in statement.bindings)
    uses += [
        (each.name, FORMS[each.form]) for each in bound if isinstance(each, ir.CallerBinding) and each.form in FORMS
    ]
    found: dict[str, list[JsonObject]] = {name: [] for name in ("id", *(source.spec.caller or ())) if name != "roles"}
    for name, schema in uses:
        if name in found and schema not in found[name]:
            found[name].append(schema)
    return found
