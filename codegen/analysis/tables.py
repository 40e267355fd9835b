"""Check a spec's tables, and settle each column's type."""

import re
from dataclasses import replace
from typing import Any

from .. import ir
from ..ir.tables import RULES
from ..json_schema.fitting import refusal
from ..json_schema.keywords import BOUNDS, JsonObject, without_null
from ..json_schema.resolving import Resolver
from ..naming import COLUMNS, Namespace, field_names, pascal, singular
from ..problems import At, Problems
from ..runtime.db import engines
from ..runtime.db.schema import PORTABLE, Access
from ..spec import language
from ..spec.loading import Source
from .access import with_access
from .callers import check_owner, warn_of_mixed_owners
from .external_columns import external_column
from .foreign_keys import foreign_keys, key_of
from .storing import with_storing

_EXTERNAL_ONLY = "is for a spec with `database: {external: true}`"
_TRAVELS_AS = {"decimal": {"type": "number"}, "binary": {"type": "string", "contentEncoding": "base64"}}
_APPLIES_TO = {
    "format": ("string", "uuid", "date", "date-time"),
    **dict.fromkeys(("pattern", "minLength", "maxLength", "blank", "renamed_values"), ("string",)),
    **dict.fromkeys(BOUNDS, ("integer", "number", "decimal")),
    **dict.fromkeys(("items", "maxItems"), ("array",)),
    **dict.fromkeys(
        ("unique", "index"), ("string", "uuid", "date", "date-time", "integer", "number", "decimal", "boolean")
    ),
    "enum": ("string", "integer"),
    "scale": ("decimal",),
    "auto": ("date-time",),
    "key": ("string", "integer", "uuid"),
}


def check_tables(source: Source) -> dict[str, ir.Table]:
    """Check every table, and give those that tools can be checked against."""
    tables, is_external = {}, source.spec.is_external
    # An external table's names aren't the person's to change, so those that collide in Python are numbered.
    classes = Namespace(separator="")
    for name, spec in source.spec.tables.items():
        at: At = ("tables", name)
        attributes = field_names(spec.columns, COLUMNS | {"external"} if is_external else COLUMNS)
        checked = [_any_column(each, attributes[each], spec, at, source) for each in spec.columns]
        columns = {column.name: column for column in checked if column}
        if not key_of(spec) and not (is_external and spec.columns):
            source.problems.add(at, f"table `{name}` needs a column with `key: true`")
        elif all(checked) and _check_names(name, spec, columns, source):
            tables[name] = table = with_storing(_table(name, spec, columns, source))
            if is_external:
                tables[name] = replace(table, class_name=classes.claim(table.class_name))
    for name, table in tables.items():
        tables[name] = replace(table, owner_value=check_owner(source.spec.tables[name], ("tables", name), source))
    warn_of_mixed_owners(tables, source)
    for table in tables.values():
        _check_ownership(table, source)
        if not is_external and _in_a_cycle(table.name, tables):
            source.problems.add(
                ("tables", table.name), f"the references of table `{table.name}` lead back to it through other tables"
            )
    return with_access(tables, source)


def _table(name: str, spec: language.Table, columns: dict[str, ir.Column], source: Source) -> ir.Table:
    keys, is_external = tuple(foreign_keys(name, source)), source.spec.is_external
    scope = () if is_external else _scope(spec)
    unique = [*([each] for each, column in spec.columns.items() if column.unique), *spec.unique]
    indexes = [*([each] for each, column in spec.columns.items() if column.index), *spec.indexes]
    parents = [key for key in keys if spec.parent and set(key.columns) == set(_scope(spec))]
    return ir.Table(
        name=name,
        class_name=pascal(spec.label or singular(name)),
        label=spec.label or re.sub("_|(?<=[a-z])(?=[A-Z][a-z])", " ", singular(name)).capitalize(),
        description=spec.description,
        columns=columns,
        key=key_of(spec),
        foreign_keys=keys,
        unique=tuple(dict.fromkeys(tuple(dict.fromkeys([*scope, *names])) for names in unique)),
        indexes=tuple(map(tuple, indexes)),
        owner=_scope(spec)[0] if spec.owner else None,
        # An external column may refer to several tables.
        parent=min(parents, key=lambda key: not _scope(source.spec.tables[key.table]), default=None),
        access=None if spec.access is None else Access(),
        fill=spec.fill,
        renamed_from=spec.renamed_from,
        sql_name=spec.name or name,
        schema=spec.schema_,
        is_external=is_external,
        is_view=spec.view,
        is_closed=is_external and not (_scope(spec) or spec.shared or spec.access is not None),
    )


def _scope(spec: language.Table) -> tuple[str, ...]:
    """The columns that `owner` or `parent` names."""
    written = spec.owner or spec.parent or ()
    if isinstance(written, dict):
        return tuple(written)[:1]  # `check_owner` reports any more.
    return (written,) if isinstance(written, str) else tuple(written)


def _any_column(name: str, attribute: str, table: language.Table, at: At, source: Source) -> ir.Column | None:
    spec, place = table.columns[name], (*at, "columns", name)
    if source.spec.is_external:
        return external_column(name, attribute, spec, place, source)
    for word in sorted(spec.model_fields_set & {"sql_type", "fields", "has_default", "computed"}):
        source.problems.add((*place, word), f"`{word}` {_EXTERNAL_ONLY}", key=True)
    if not spec.key or len(key_of(table)) == 1:
        return _column(name, attribute, spec, at, source)
    # A part of a composite key is never made for a row, and may also be a date.
    plain = language.Column.model_validate(spec.model_dump(exclude_unset=True, exclude={"key"}))
    column = _column(name, attribute, plain, at, source)
    if column and (column.nullable or column.kind not in (*_APPLIES_TO["key"], "date", "date-time")):
        source.problems.add(place, "a part of a key must be text, an integer, a UUID or a date, and not nullable")
    return column


def _column(name: str, attribute: str, spec: language.Column, table_at: At, source: Source) -> ir.Column | None:
    at = (*table_at, "columns", name)
    problems, typed = source.problems, spec
    if spec.references is not None:
        if (key := _referred_key(spec, at, source)) is None:
            return None
        typed = key
    if typed.type is None and not spec.auto:
        problems.add(at, f"column `{name}` needs a `type`")
        return None
    form = "date-time" if spec.auto and typed.type in (None, "string") else typed.format
    base = typed.type or "string"
    kind = form if base == "string" and form in ("uuid", "date", "date-time") else base
    if spec.type not in (None, base):
        problems.add((*at, "type"), f"`type` must be {base}, as the key of `{spec.references}` is")
    for word in sorted(spec.model_fields_set):
        if kind not in _APPLIES_TO.get(word, (kind,)):
            problems.add((*at, word), f"`{word}` doesn't apply to a column of {kind}", key=True)
    if kind == "binary" and spec.default is not None:
        problems.add((*at, "default"), "`default` doesn't apply to a column of binary", key=True)
    written: dict[str, Any] = {**_TRAVELS_AS.get(base, {"type": base}), "format": form}
    written |= {word: getattr(typed, word) if getattr(spec, word) is None else getattr(spec, word) for word in RULES}
    written["description"] = spec.description
    schema = Resolver(source, {}).resolve({k: v for k, v in written.items() if v is not None}, at, "input")
    if schema is None or not _check_values(spec, schema, at, problems):
        return None
    if spec.key and (spec.nullable or spec.default is not None):
        problems.add(at, "a key can't be nullable or have a default")
    if spec.on_delete != "restrict" and not (spec.references and (spec.nullable or spec.on_delete == "cascade")):
        problems.add((*at, "on_delete"), "`on_delete` needs `references`, and set_null needs `nullable: true`")
    return ir.Column(
        name=name,
        table=str(table_at[1]),
        attribute=attribute,
        kind=str(kind),
        schema=schema,
        nullable=spec.nullable,
        default=spec.default,
        is_generated=bool(spec.auto) or (spec.key and kind != "string" and not spec.references),
        auto=spec.auto,
        blank=spec.blank,
        scale=spec.scale if kind == "decimal" else None,
        hidden=spec.hidden,
        writable=spec.writable,
        any_row=spec.any_row,
        renamed_from=spec.renamed_from,
        renamed_values=spec.renamed_values,
    )


def _check_values(spec: language.Column, schema: JsonObject, at: At, problems: Problems) -> bool:
    """Hold the enum and the default to the column's type. False if the default can't be used."""
    for index, value in enumerate(spec.enum or ()):
        if reason := refusal(value, {"type": schema["type"]}, "the value"):
            problems.add((*at, "enum", index), reason)
    for new, old in spec.renamed_values.items():
        if new not in (spec.enum or ()):
            advice = "write `renamed_values: {NEW: FORMER}`"
            problems.add((*at, "renamed_values", new), f"`{new}` is not in this column's `enum`; {advice}", key=True)
        elif list(spec.renamed_values.values()).count(old) > 1:
            problems.add((*at, "renamed_values", new), f"`{old}` can be renamed to only one value")
    if spec.default is not None and (reason := refusal(spec.default, without_null(schema), "the default")):
        problems.add((*at, "default"), reason)
        return False
    return True


def _referred_key(spec: language.Column, at: At, source: Source) -> language.Column | None:
    """The column that gives a foreign key its type."""
    for _ in range(len(source.spec.tables) + 1):
        if spec.references is None:
            return spec
        if spec.references not in source.spec.tables:
            source.report_unknown("tables", spec.references, (*at, "references"))
            return None
        keys = [column for column in source.spec.tables[spec.references].columns.values() if column.key]
        if len(keys) > 1:
            advice = "name its columns under this table's `foreign_keys`"
            source.problems.add((*at, "references"), f"the key of `{spec.references}` has several columns; {advice}")
        if len(keys) != 1:
            return None
        spec = keys[0]
    source.problems.add((*at, "references"), "this key refers to itself")
    return None


def _check_names(table: str, spec: language.Table, columns: dict[str, ir.Column], source: Source) -> bool:
    at, problems, before = ("tables", table), source.problems, len(source.problems)
    if source.spec.is_external:
        _check_external_names(table, spec, source)
    else:
        _check_own_names(table, spec, problems)
    named: list[tuple[At, str]] = [(("owner" if spec.owner else "parent",), name) for name in _scope(spec)]
    for word, groups in (("unique", spec.unique), ("indexes", spec.indexes)):
        named += [((word, i, j), name) for i, group in enumerate(groups) for j, name in enumerate(group)]
    for path, column in named:
        if path == ("owner",) and column.startswith("$caller."):
            problems.add((*at, *path), f"name the column that holds it, as `owner: {{COLUMN: {column}}}`")
        elif column not in columns:
            problems.unknown((*at, *path), "column", column, columns)
        elif (columns[column].is_json or columns[column].kind == "binary") and not source.spec.is_external:
            held = "JSON" if columns[column].is_json else "binary data"
            problems.add((*at, *path), f"`{column}` holds {held}, which can't be indexed")
    return len(problems) == before


def _check_own_names(table: str, spec: language.Table, problems: Problems) -> None:
    at: At = ("tables", table)
    for place in (at, *((*at, "columns", name) for name in spec.columns)):
        if not re.fullmatch(language.SQL_NAME, str(place[-1])):
            problems.add(place, f"`{place[-1]}` must be {language.PATTERN_WORDS[language.SQL_NAME]}", key=True)
    prefixes = [engines.dialect(name).reserved_prefix for name in engines.FOR_OWN_TABLES]
    if table.lower().startswith((*prefixes, "toolspec_")):
        problems.add(at, f"a table's name can't start with {', '.join(prefixes)} or toolspec_")
    seen: dict[str, str] = {}
    for name in spec.columns:
        if seen.setdefault(name.lower(), name) != name:
            problems.add((*at, "columns", name), f"columns `{seen[name.lower()]}` and `{name}` differ only in case")
    for word in sorted({"name", "schema_", "view"} & spec.model_fields_set):
        problems.add((*at, word.rstrip("_")), f"`{word.rstrip('_')}` {_EXTERNAL_ONLY}", key=True)


def _check_external_names(table: str, spec: language.Table, source: Source) -> None:
    at: At = ("tables", table)
    if "." in table:
        source.problems.add(at, "a table's name here can't have a dot; use `schema` and `name`", key=True)
    for word in sorted({"fill", "indexes", "renamed_from"} & spec.model_fields_set):
        source.problems.add((*at, word), f"`{word}` doesn't apply to an external table", key=True)
    place = (spec.schema_, spec.name or table)
    first = next(name for name, each in source.spec.tables.items() if (each.schema_, each.name or name) == place)
    if first != table:
        source.problems.add(at, f"`{table}` and `{first}` are the same table of the database", key=True)


def _check_ownership(table: ir.Table, source: Source) -> None:
    spec, problems = source.spec.tables[table.name], source.problems
    at: At = ("tables", table.name)
    if table.is_closed:
        return
    if [bool(spec.owner), bool(spec.parent), spec.shared, spec.access is not None].count(True) != 1:
        choices = "`owner`, `parent`, `shared: true` or `access`"
        problems.add(at, f"table `{table.name}` must say whose its rows are, with one of {choices}")
        return
    if not table.scope and not spec.parent:
        if spec.fill:
            problems.add((*at, "fill"), "`fill` needs a table whose key is its `owner`")
        return
    scope = [table.columns[name] for name in _scope(spec)]
    at_scope = (*at, "owner" if spec.owner else "parent")
    if spec.parent and not _leads_to_an_owner(table, source.spec):
        advice = ""
        if table.parent and source.spec.tables[table.parent.table].access is not None:
            quote = engines.dialect(source.spec.database.dialect if source.spec.database else PORTABLE[0]).quote
            row = ", ".join(map(quote, (table.parent.table, *table.parent.columns)))
            advice = f"; if it holds the caller's id, write `owner: {table.parent.columns[0]}`" * (len(scope) == 1)
            rules = f"`access: {{read: 'can_read({row})', write: 'can_write({row})'}}`"
            advice += f"; to let in all whom the rules of `{table.parent.table}` let in, write {rules}"
        names = ", ".join(_scope(spec))
        problems.add(at_scope, f"`{names}` must have `references` to another table that is owned{advice}")
    if not table.is_external:
        _check_own_scope(table, scope, at_scope, source)
    elif spec.owner and scope[0].kind not in ("string", "uuid", "integer", "decimal"):
        problems.add(at_scope, f"`{scope[0].name}` must be text, a UUID or an integer")


def _leads_to_an_owner(table: ir.Table, spec: language.Spec) -> bool:
    """Whether the table's parent is owned. External references may loop, so there the whole chain is followed."""
    name, seen = table.parent.table if table.parent else "", {table.name}
    while name in spec.tables and name not in seen and (parent := spec.tables[name]).parent and table.is_external:
        seen.add(name)
        keys = [([each], column.references or "") for each, column in parent.columns.items()]
        keys += [(key.columns, key.references) for key in parent.foreign_keys]
        targets = (to for columns, to in keys if set(columns) == set(_scope(parent)) and to in spec.tables)
        name = min(targets, key=lambda to: not _scope(spec.tables[to]), default="")
    return name in spec.tables and name not in seen and bool(_scope(spec.tables[name]))


def _check_own_scope(table: ir.Table, scope: list[ir.Column], at_scope: At, source: Source) -> None:
    """In tables that we create, nothing may let one caller's write reach, or tell of, another's row."""
    problems, at = source.problems, at_scope[:-1]
    for column in scope if len(scope) == 1 else ():
        if column.nullable or column.default is not None or column.kind not in ("string", "uuid", "integer"):
            message = f"`{column.name}` must be text, a UUID or an integer, neither nullable nor with a default"
            problems.add(at_scope, message)
    if len(scope) > 1 and any(column.nullable for column in scope):
        problems.add(at_scope, "the columns of a `parent` can't be nullable")
    for foreign_key in table.foreign_keys:
        if source.spec.tables[foreign_key.table].shared and foreign_key.on_delete != "restrict":
            message = (
                f"`{foreign_key.table}` is shared, so any caller who deletes one of its rows would change "
                f"other users' rows in `{table.name}`; leave `on_delete` out"
            )
            problems.add((*at, "columns", foreign_key.columns[0], "on_delete"), message)
    names, first = tuple(column.name for column in scope), table.key[0]
    if len(table.key) > 1:
        private = [key.columns for key in table.foreign_keys if not source.spec.tables[key.table].shared]
        if not any(set(each) <= set(table.key) for each in (names, *private)):
            message = f"callers would share this key's values; make `{'`, `'.join(names)}` a part of the key"
            problems.add((*at, "columns", first), message)
    elif not (table.key == names or table.columns[first].is_generated or table.foreign_key(first)):
        message = "callers would share this key's values; use an integer or UUID key, and make this column `unique`"
        problems.add((*at, "columns", first), message)
    others = [column for column in table.columns.values() if column.needs_value and column not in scope]
    if table.fill and (table.key != (table.owner,) or others):
        problems.add(
            (*at, "fill"), "`fill` needs a table whose key is its `owner`, and whose other columns need no value"
        )


def _in_a_cycle(name: str, tables: dict[str, ir.Table]) -> bool:
    """A table may refer to itself. A longer loop couldn't be created, or filled, in any order."""

    def referred(table: str) -> set[str]:
        return {key.table for key in tables[table].foreign_keys if key.table in tables} - {table}

    reached: set[str] = set()
    frontier = referred(name)
    while frontier:
        reached |= frontier
        frontier = set().union(*map(referred, frontier)) - reached
    return name in reached
