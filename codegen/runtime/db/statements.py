"""Build each form of statement once. Building one, and finding its compiled form, takes longer than running it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ..data import Blob
from ..values.results import max_reply_bytes, reply_too_large

Row = dict[str, Any]
Where = Sequence[sa.ColumnElement[bool]]
Order = Sequence[sa.ColumnElement[Any]]

# Optional filters multiply a tool's forms.
_MOST_FORMS = 256


def all_rows(result: sa.Result[Any]) -> list[Row]:
    names = [str(name) for name in result.keys()]  # noqa: SIM118 - a result is no dict
    return [dict(zip(names, row, strict=False)) for row in result.all()]


def listed_rows(result: sa.Result[Any]) -> list[Row]:
    """A list's rows. The rest are not read once their text alone is past the limit on a reply."""
    names = [str(name) for name in result.keys()]  # noqa: SIM118 - a result is no dict
    rows: list[Row] = []
    remaining = max_reply_bytes()
    with result:
        while batch := result.fetchmany(min(2 + len(rows) // 2, 1000)):
            remaining -= sum([len(value) if type(value) in (str, Blob) else 1 for row in batch for value in row])
            if remaining < 0:
                raise reply_too_large()
            rows += [dict(zip(names, row, strict=False)) for row in batch]
    return rows


def execute(
    db: sa.Connection, table: sa.Table, form: Hashable, build: Callable[[], Any], where: Where
) -> sa.CursorResult[Any]:
    """Run `build().where(*where)`. Calls with an equal `form` must build the same statement."""
    values: dict[str, object] = {}
    cached = _cached_statement(table, form, build, where, values)
    return db.execute(build().where(*where)) if cached is None else db.execute(cached.statement, values)


def fetch(
    db: sa.Connection,
    table: sa.Table,
    form: Hashable,
    build: Callable[[], Any],
    where: Where,
    parameters: Mapping[str, object] | None = None,
    *,
    read: Callable[[sa.Result[Any]], list[Row]] = all_rows,
) -> list[Row]:
    """The same, for a statement's rows. PostgreSQL's driver gets them all at once, so it may do without `read`."""
    values = dict(parameters or {})
    if (cached := _cached_statement(table, form, build, where, values)) is None:
        return read(db.execute(build().where(*where), parameters))
    return read(db.execute(cached.statement, values))


@dataclass(frozen=True)
class _CachedStatement:
    statement: sa.Executable


def _cached_statement(
    table: sa.Table, form: Hashable, build: Callable[[], Any], where: Where, values: dict[str, object]
) -> _CachedStatement | None:
    """The statement, with its conditions' values moved to `values`. None if a condition is no plain comparison."""
    key: list[object] = [form]
    for place, condition in enumerate(where):
        if not (isinstance(condition, sa.BinaryExpression) and type(condition.left) is sa.Column):
            return None
        left, right = condition.left, condition.right
        if type(right) is sa.BindParameter and right.type is left.type and not right.expanding:
            values[_parameter(place)] = right.value
        elif type(right) not in (sa.True_, sa.False_, sa.Null):
            return None
        key.append((left, condition.operator, type(right)))
    forms: dict[Hashable, _CachedStatement] = table.info.setdefault("statements", {})
    if (cached := forms.get(known := tuple(key))) is None:
        if len(forms) >= _MOST_FORMS:
            forms.clear()
        statement = build().where(*map(_without_value, where, range(len(where)))) if where else build()
        cached = forms[known] = _CachedStatement(statement)
    return cached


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
