"""The changes to a spec's tables, judged by what they do to stored rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..ir import Column, ForeignKey, Table
from ..json_schema.keywords import JsonObject
from ..problems import At
from . import rules
from .access import access_changes
from .proof import enforced, fits
from .rules import Change
from .values import differ, was_and_is


class Renames:
    """The present name of each earlier table and column that is still there."""

    def __init__(self, old: Mapping[str, Table], new: Mapping[str, Table]) -> None:
        self.tables = _successors(old, new)
        self.columns = {name: _successors(old[name].columns, new[now].columns) for name, now in self.tables.items()}


def _successors(old: Mapping[str, Table | Column], new: Mapping[str, Table | Column]) -> dict[str, str]:
    """As in a migration, a `renamed_from` counts once, so the old name may be put to a new use."""
    renamed = {
        source: name
        for name, each in new.items()
        if (source := each.renamed_from) in old and not (name in old and old[name].renamed_from == source)
    }
    kept = [name for name in old if name in renamed or (name in new and name not in renamed.values())]
    return {name: renamed.get(name, name) for name in kept}


def table_changes(old: Mapping[str, Table], new: Mapping[str, Table], renames: Renames) -> Iterator[Change]:
    if any(table.is_external for table in new.values()):
        yield from _external_changes(old, new)
        return
    added = [name for name in new if name not in renames.tables.values()]
    for name, table in old.items():
        if name in renames.tables:
            yield from _table(table, new[renames.tables[name]], renames)
        else:
            message = f"the table `{name}` is gone, with its rows{_hint(name, added)}"
            yield Change(rules.DATA_LOST, message, ("tables",))
    yield from (Change(rules.ADDED, f"the table `{name}` is new", ("tables", name)) for name in added)


def _external_changes(old: Mapping[str, Table], new: Mapping[str, Table]) -> Iterator[Change]:
    """No stored row changes with the spec, and what callers get shows in the tools' schemas. Ownership is left."""
    for name in {**old, **new}:
        was, now, at = old.get(name), new.get(name), ("tables", name)
        if was is None or now is None:
            rule, state = (rules.ADDED, "new") if was is None else (rules.TABLE_CHANGED, "no longer in the spec")
            yield Change(rule, f"the table `{name}` is {state}", at)
            continue
        yield from access_changes(was, now, {each: each for each in was.columns if each in now.columns})
        if (_ownership(was), was.parent and was.parent.table) != (_ownership(now), now.parent and now.parent.table):
            yield Change(rules.OWNERSHIP_CHANGED, f"`{name}` was {_ownership(was)} and is now {_ownership(now)}", at)
        elif replace(was, access=now.access) != now:
            columns = [
                each for each in {**was.columns, **now.columns} if was.columns.get(each) != now.columns.get(each)
            ]
            yield Change(rules.TABLE_CHANGED, f"`{name}` changed{' in ' * bool(columns)}{', '.join(columns)}", at)


def _hint(name: str, added: list[str]) -> str:
    return f"; if it was renamed, say `renamed_from: {name}`" if added else ""


def _table(old: Table, new: Table, renames: Renames) -> Iterator[Change]:
    at: At = ("tables", new.name)
    now = renames.columns[old.name]
    if old.name != new.name:
        yield Change(rules.TABLE_CHANGED, f"the table `{old.name}` is renamed to `{new.name}`", (*at, "renamed_from"))
    scope = tuple(now.get(name) for name in old.scope)
    if (bool(old.owner), old.owner_value, scope) != (bool(new.owner), new.owner_value, new.scope):
        yield Change(rules.OWNERSHIP_CHANGED, f"`{new.name}` was {_ownership(old)} and is now {_ownership(new)}", at)
    yield from access_changes(old, new, now)
    if tuple(now.get(name) for name in old.key) != new.key:
        yield Change(
            rules.DATA_LOST, f"the key of `{new.name}` is now `{', '.join(new.key)}`, so its rows would go", at
        )
    if old.fill != new.fill:
        rule = rules.TABLE_CHANGED if new.fill else rules.TABLE_STRICTER
        yield Change(rule, f"`{new.name}`: {was_and_is('fill', old.fill, new.fill)}", (*at, "fill"))

    added = [name for name in new.columns if name not in now.values()]
    for name, column in old.columns.items():
        if name in now:
            yield from _column(column, new.columns[now[name]], new)
            yield from _reference(old.foreign_key(name), new, now[name], renames)
        else:
            message = f"the column `{new.name}.{name}` is gone, with its values{_hint(name, added)}"
            yield Change(rules.DATA_LOST, message, (*at, "columns"))
    for name in added:
        message, place = f"the column `{new.name}.{name}` is new", (*at, "columns", name)
        if new.columns[name].needs_value:
            advice = ", and stored rows have no value for it; give it a `default` or `nullable: true`"
            yield Change(rules.TABLE_STRICTER, message + advice, place)
        else:
            yield Change(rules.ADDED, message, place)

    yield from _unique(old, new, now, added)
    if {tuple(now.get(name) for name in names) for names in old.indexes} != set(new.indexes):
        yield Change(rules.TABLE_CHANGED, f"the indexes of `{new.name}` changed", (*at, "indexes"))
    for key in ("description", "label"):
        if getattr(old, key) != getattr(new, key):
            yield Change(rules.REWORDED, f"the `{key}` of `{new.name}` changed", (*at, key))


def _ownership(table: Table) -> str:
    if table.is_closed:
        return "closed to tools"
    if table.access is not None:
        return "under access rules"
    if table.owner_value != "id":
        return f"owned by `$caller.{table.owner_value}` in `{table.owner}`"
    return f"owned {'by' if table.owner else 'through'} `{', '.join(table.scope)}`" if table.scope else "shared"


def _unique(old: Table, new: Table, now: dict[str, str], added: list[str]) -> Iterator[Change]:
    before = [frozenset(now.get(name, name) for name in names) for names in old.unique]
    # Stored rows have null in these, and nulls never collide.
    empty = {name for name in added if new.columns[name].nullable and new.columns[name].default is None}
    for names in new.unique:
        if not any(each <= set(names) for each in before) and empty.isdisjoint(names):
            on_column = len(set(names) - set(new.scope)) == 1
            at = ("tables", new.name, *(("columns", names[-1]) if on_column else ()), "unique")
            yield Change(rules.TABLE_STRICTER, f"`{new.name}` must now be unique in ({', '.join(names)})", at)
    for each in before:
        if each <= new.columns.keys() and not any(set(names) <= each for names in new.unique):
            message = f"`{new.name}` need no longer be unique in ({', '.join(sorted(each))})"
            yield Change(rules.TABLE_CHANGED, message, ("tables", new.name))


def _column(old: Column, new: Column, table: Table) -> Iterator[Change]:
    at: At = ("tables", table.name, "columns", new.name)
    subject = f"`{table.name}.{new.name}`"
    if old.name != new.name:
        yield Change(rules.TABLE_CHANGED, f"the column `{old.name}` is renamed to {subject}", (*at, "renamed_from"))
    if old.kind != new.kind:
        is_any_text = (
            new.kind == "string" and new.schema.keys() <= {"type", "description"} and new.name not in table.key
        )
        rule = rules.TABLE_CHANGED if old.kind == "integer" and is_any_text else rules.DATA_LOST
        yield Change(rule, f"{subject} held {old.kind} values and now holds {new.kind} values", at)
    else:
        values = {was: now for now, was in new.renamed_values.items() if old.renamed_values.get(now) != was}
        for was, now in values.items():
            message = f"the value `{was}` of {subject} is renamed to `{now}`"
            yield Change(rules.TABLE_CHANGED, message, (*at, "renamed_values"))
        if values and "enum" in old.schema:
            old = replace(old, schema=old.schema | {"enum": [values.get(each, each) for each in old.schema["enum"]]})
        yield from _limits(old, new, subject, at)
    yield from _storage(old, new, subject, at)


def _limits(old: Column, new: Column, subject: str, at: At) -> Iterator[Change]:
    limits = [key for key in {**old.schema, **new.schema} if differ(old.schema.get(key), new.schema.get(key))]
    if limits := [key for key in limits if key != "description"]:
        holds = fits(enforced(old.schema), enforced(new.schema))
        detail = "; ".join(was_and_is(key, old.schema.get(key), new.schema.get(key)) for key in limits)
        is_cut = not fits(_cutting_limits(old), _cutting_limits(new))
        rule = rules.TABLE_CHANGED if holds else rules.DATA_LOST if is_cut else rules.TABLE_STRICTER
        if is_cut and "enum" in limits and new.kind == "string":
            detail += "; if a value was renamed, say so with `renamed_values`"
        yield Change(rule, f"{subject}: {detail}", (*at, limits[0]))


def _cutting_limits(column: Column) -> JsonObject:
    """A migration cuts or replaces the values that break these."""
    return {key: value for key, value in column.schema.items() if key in ("type", "maxLength", "enum")}


def _storage(old: Column, new: Column, subject: str, at: At) -> Iterator[Change]:
    verdicts = {
        "scale": (new.scale or 0) < (old.scale or 0) and rules.DATA_LOST,
        "nullable": not new.nullable and rules.TABLE_STRICTER,
        "blank": not new.blank and rules.TABLE_STRICTER,
        "auto": rules.DATA_LOST if new.auto == "update" else new.needs_value and rules.TABLE_STRICTER,
        "default": new.needs_value and rules.TABLE_STRICTER,
    }
    for key, rule in verdicts.items():
        before, after = getattr(old, key), getattr(new, key)
        if differ(before, after) and (key != "scale" or old.kind == new.kind):
            yield Change(rule or rules.TABLE_CHANGED, f"{subject}: {was_and_is(key, before, after)}", (*at, key))
    if old.schema.get("description") != new.schema.get("description"):
        yield Change(rules.REWORDED, f"the `description` of {subject} changed", (*at, "description"))


def _reference(old: ForeignKey | None, table: Table, column: str, renames: Renames) -> Iterator[Change]:
    new = table.foreign_key(column)
    at, subject = ("tables", table.name, "columns", column), f"`{table.name}.{column}`"
    was, now = old and renames.tables.get(old.table, old.table), new and new.table
    if was != now:
        rule = rules.TABLE_STRICTER if now else rules.TABLE_CHANGED
        yield Change(rule, f"{subject}: {was_and_is('references', was, now)}", (*at, "references"))
    if new and new.on_delete != (before := old.on_delete if old else "restrict"):
        rule = rules.TABLE_STRICTER if new.on_delete == "restrict" else rules.DATA_LOST
        yield Change(rule, f"{subject}: {was_and_is('on_delete', before, new.on_delete)}", (*at, "on_delete"))
