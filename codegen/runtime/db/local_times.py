"""Times for columns that have no zone. Only the database knows its zone, or how a column spells its times."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from . import engines
from .printing import print_statement
from .statement import Statement

if TYPE_CHECKING:
    from .connection import Connection


class LocalTime(str):
    """A time that is yet to be put in its column's zone and spelling. `column` is as for `Codec.local_time`."""

    name: str
    form: str
    column: tuple[str, str] | None

    @classmethod
    def of(cls, text: str, name: str, form: str, column: tuple[str, str] | None) -> LocalTime:
        time = cls(text)
        time.name, time.form, time.column = name, form, column
        return time


def settled(value: Any, connection: Connection) -> Any:
    """A value, or any nesting of a statement's values, with each `LocalTime` as its column takes it."""

    @cache  # A long list of times asks the same for each.
    def ask(query: str, given: str | None) -> tuple[Any, ...]:
        form = "string" if given is None else "local-date-time"
        statement = Statement(query, tool="", parameters={"value": "string"}, columns={"answer": form})
        text, names = print_statement(statement, connection.engine.name)
        result = connection.execute(text, [given] * len(names), statement.columns, read_only=True)
        return tuple(row["answer"] for row in result.rows)

    def settle(each: Any) -> Any:
        if type(each) is LocalTime:
            return engines.codec(connection.engine.name).local_time(each.name, str(each), each.form, each.column, ask)
        if type(each) in (list, tuple):
            return type(each)(map(settle, each))
        return {key: settle(item) for key, item in each.items()} if isinstance(each, Mapping) else each

    return settle(value)
