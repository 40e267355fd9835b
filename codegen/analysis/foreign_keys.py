"""Check a table's foreign keys: those on one column, and those under `foreign_keys`."""

from collections.abc import Iterator

from .. import ir
from ..problems import At
from ..spec import language
from ..spec.loading import Source


def key_of(table: language.Table) -> tuple[str, ...]:
    return tuple(name for name, column in table.columns.items() if column.key)


def foreign_keys(name: str, source: Source) -> Iterator[ir.ForeignKey]:
    """Those that have no errors."""
    table = source.spec.tables[name]
    for each, column in table.columns.items():
        if column.references is not None:
            written = language.ForeignKey(
                columns=[each], references=column.references, on_delete=column.on_delete, on_update=column.on_update
            )
            yield from _checked(written, table, ("tables", name, "columns", each), source)
    for index, written in enumerate(table.foreign_keys):
        yield from _checked(written, table, ("tables", name, "foreign_keys", index), source)


def _checked(written: language.ForeignKey, table: language.Table, at: At, source: Source) -> Iterator[ir.ForeignKey]:
    problems, known_problems = source.problems, len(source.problems)
    if (target := source.spec.tables.get(written.references)) is None:
        source.report_unknown("tables", written.references, (*at, "references"))
        return
    targets = tuple(written.to or key_of(target))
    for key, names, holder in (("columns", written.columns, table), ("to", targets, target)):
        for index, name in enumerate(names):
            if name not in holder.columns:
                problems.unknown((*at, key, index), "column", name, holder.columns)
    if len(targets) != len(written.columns):
        advice = "name the columns on both sides under the table's `foreign_keys`, with `columns` and `to`"
        problems.add((*at, "references"), f"the key of `{written.references}` has {len(targets)} columns; {advice}")
    elif not source.spec.is_external and len(problems) == known_problems:
        _check_own(written, table, target, targets, at, source)
    if len(problems) == known_problems:
        yield ir.ForeignKey(tuple(written.columns), written.references, targets, written.on_delete, written.on_update)


def _check_own(
    written: language.ForeignKey,
    table: language.Table,
    target: language.Table,
    targets: tuple[str, ...],
    at: At,
    source: Source,
) -> None:
    """What both databases need in order to create the constraint."""
    if set(targets) != set(key_of(target)):
        source.problems.add((*at, "to"), f"`to` must name the key of `{written.references}`")
    if written.on_update != "restrict":
        source.problems.add((*at, "on_update"), "`on_update` is for external tables; a key of ours never changes")
    if "foreign_keys" not in at[2:3]:
        return
    if written.on_delete == "set_null" and not all(table.columns[name].nullable for name in written.columns):
        source.problems.add((*at, "on_delete"), "set_null needs each of these columns to be `nullable`")
    for index, (own, other) in enumerate(zip(written.columns, targets, strict=True)):
        pair = table.columns[own], target.columns[other]
        if all(each.type for each in pair) and len({(each.type, each.format) for each in pair}) > 1:
            source.problems.add(
                (*at, "columns", index), f"`{own}` must have the type of `{written.references}.{other}`"
            )
