"""The calls of a `create`, `get`, `update` or `delete`, and their rows."""

from collections.abc import Iterator
from contextlib import suppress

from ... import ir
from ...json_schema.keywords import JsonObject, values_of, without_null
from ...runtime.data import lookup
from .rows import NoRow, is_private, reference
from .scene import Call, Scene
from .values import Open, Row, Unpredictable, around, as_stored, domain, is_exact, middle_first


def create_calls(body: ir.Create, least: JsonObject, scene: Scene) -> Iterator[Call]:
    table = body.table
    # A table whose key is its owner has room for one row of the caller's.
    mine = None if table.key == (table.owner,) else scene.seeds.like(table, {}, {})
    scene.seeds.like(table, {}, {}, theirs=True)
    full = _with_values(body, least, scene)
    yield "a new row", (full := scene.aimed(full, body.set, scene.seeds.insertable(table)))
    yield from _other_values(body, full, least, scene)
    if mine and table.unique:
        yield "values that are taken", scene.aimed(full, body.set, mine)


def targeted_calls(body: ir.Targeted, least: JsonObject, scene: Scene) -> Iterator[Call]:
    seeds, table = scene.seeds, body.table
    conditions = [*(each for rule in body.require for each in rule.conditions), *body.where]
    least = scene.compared(least, conditions)
    full = _with_values(body, least, scene) if isinstance(body, ir.Update) else least
    usual = seeds.on_both_sides(table, scene.evaluator(full).tests(conditions), dict(_old_values(body, full, scene)))
    # Only a row that fails a requirement shows whether the statement that checks it sees another tenant's.
    for column, _, operand in scene.evaluator(full).tests(each for rule in body.require for each in rule.conditions):
        with suppress(Unpredictable):
            for value in (None, *around(column, operand[0] if isinstance(operand, list) and operand else operand)):
                if not isinstance(value, Open):
                    seeds.like(table, usual, {column.name: value}, theirs=True)
    for each in ir.find(body, ir.Assignment):
        if each.operation != "set":
            for value in (*middle_first(domain(each.column))[:2], None):
                seeds.like(table, usual, {each.column.name: value})
    _seed_children(body, seeds.need(table, usual), scene)
    yield "all matching rows" if body.many else "the caller's row", full
    if isinstance(body, ir.Update):
        yield from _other_values(body, full, least, scene)
    unique = {name for names in table.unique_sets for name in names}
    naming = [each for each in body.where if each.operator == "eq" and (body.many or each.column.name in unique)]
    for title, theirs in (("the row", False), ("another tenant's row", True)):
        for row in seeds.rows(theirs=theirs).get(table.name, ()):
            named = ", ".join(str(row.get(each.column.name)) for each in naming)
            yield f"{title} {named}", scene.aimed(full, naming, row)
    for part in naming if table.access and len(naming) > 1 else ():
        held = [row.get(part.column.name) for row in seeds.rows()[table.name]]
        absent = (value for value in domain(part.column) if value not in held)
        yield f"no row with this {part.column.name}", scene.fill(full, part.value, absent)


def _with_values(body: ir.Create | ir.Update, arguments: JsonObject, scene: Scene) -> JsonObject:
    """A value for each parameter that is stored: one that no row has, or the key of one of the caller's rows."""
    for place, each in enumerate(body.set):
        if not isinstance(each.value, ir.Argument):
            continue
        values = [value for value in reversed(domain(each.column)) if value != each.column.default]
        values = [*values[place:], *values]
        if key := body.table.foreign_key(each.column.name):
            values = [reference(key, scene.seeds.need(scene.tables[key.table], {}, skip=1))[each.column.name]]
        arguments = scene.fill(arguments, each.value, values if each.operation == "set" else [2, 1])
    return arguments


def _other_values(body: ir.Create | ir.Update, full: JsonObject, least: JsonObject, scene: Scene) -> Iterator[Call]:
    least = {name: full[name] for name in least}
    yield "no optional argument", least
    if isinstance(body, ir.Update):
        for node in (each.value for each in body.set if each.may_be_absent and isinstance(each.value, ir.Argument)):
            yield f"only {node.parameter}", scene.choose(least, node.path, [lookup(full, *node.path)])
        if body.clear:
            for name in values_of(without_null(body.clear.schema).get("items", {})) or ():
                yield f"clearing {name}", scene.choose(least, body.clear.path, [[name]])
                yield f"clearing {name} and giving all values", scene.choose(full, body.clear.path, [[name]])
    for key in (key for key in body.table.foreign_keys if any(each.column.name in key.columns for each in body.set)):
        target = scene.tables[key.table]
        with suppress(NoRow):
            if is_private(target):
                theirs = reference(key, scene.seeds.need(target, {}, theirs=True))
                yield f"referring to another tenant's row of {key.table}", scene.aimed(full, body.set, theirs)
        absent = {name: domain(target.columns[name])[-1] for name in key.targets if domain(target.columns[name])}
        yield f"referring to no row of {key.table}", scene.aimed(full, body.set, reference(key, absent))


def _old_values(body: ir.Targeted, arguments: JsonObject, scene: Scene) -> Iterator[tuple[str, object]]:
    """For each column that the body sets, a value that shows whether it did."""
    for each in ir.find(body, ir.Assignment):
        column = each.column
        if is_exact(column) and not body.table.foreign_key(column.name):
            new = each.value and as_stored(column, scene.evaluator(arguments).value(each.value))
            yield from [(column.name, value) for value in middle_first(domain(column)) if value != new][:1]


def _seed_children(body: ir.Targeted, row: Row, scene: Scene) -> None:
    """The rows that a `get` lists or a `delete` takes along, and as many that refer to other rows."""
    keys = [(each.table, each.key) for each in ir.find(body, ir.Children)]
    if isinstance(body, ir.Delete) and not body.table.is_external:
        referring = ((each, key) for each in scene.tables.values() for key in each.foreign_keys)
        keys += [(each, key) for each, key in referring if key.table == body.table.name and key.on_delete != "restrict"]
    others = scene.seeds.rows(theirs=False)[body.table.name]
    for table, key in keys:
        for each in (row, *others[:3]):
            scene.seeds.like(table, {}, reference(key, each))
        if isinstance(body, ir.Get):
            order = [ir.Ordering(table.columns[name], descending=False) for name in table.oldest_first]
            scene.seeds.out_of_order(table, order, reference(key, row))
        scene.seeds.like(table, {}, {}, theirs=True)
