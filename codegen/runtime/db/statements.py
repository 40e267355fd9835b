"""Build each form of statement once. Building one, and finding its compiled form, takes longer than running it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

Where = Sequence[sa.ColumnElement[bool]]
Order = Sequence[sa.ColumnElement[Any]]

# Optional filters multiply a tool's forms.
_MOST_FORMS = 256


def execute(
    db: sa.Connection,
    table: sa.Table,
    form: Hashable,
    build: Callable[[], Any],
    where: Where,
    parameters: Mapping[str, object] | None = None,
) -> sa.CursorResult[Any]:
    """Run `build().where(*where)`. Calls with an equal `form` must build the same statement."""
    key: list[object] = [form]
    values = dict(parameters or {})
    for place, condition in enumerate(where):
        if not (isinstance(condition, sa.BinaryExpression) and type(condition.left) is sa.Column):
            return db.execute(build().where(*where), parameters)
        left, right = condition.left, condition.right
        if type(right) is sa.BindParameter and right.type is left.type and not right.expanding:
            values[_parameter(place)] = right.value
        elif type(right) not in (sa.True_, sa.False_, sa.Null):
            return db.execute(build().where(*where), parameters)
        key.append((left, condition.operator, type(right)))
    kept: dict[Hashable, sa.Executable] = table.info.setdefault("statements", {})
    statement = kept.get(known := tuple(key))
    if statement is None:
        if len(kept) >= _MOST_FORMS:
            kept.clear()
        statement = kept[known] = build().where(*map(_without_value, where, range(len(where)))) if where else build()
    return db.execute(statement, values)


def order_key(order: Order) -> Hashable:
    """What is equal for two orders only if they sort alike."""
    return tuple(
        (each.modifier, order_key([each.element])) if isinstance(each, sa.UnaryExpression) else each for each in order
    )


def _parameter(place: int) -> str:
    # No column can have this name, which an UPDATE would take for one to set.
    return f"{place}_where"


def _without_value(condition: Any, place: int) -> Any:
    if type(condition.right) is not sa.BindParameter:
        return condition
    return condition.operator(condition.left, sa.bindparam(_parameter(place), type_=condition.left.type))
