"""Times for columns that have no zone. Only the database knows its zone, or how a column spells its times."""

from __future__ import annotations

from collections.abc import Mapping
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

    def ask(query: str, given: str | None) -> list[Any]:
        form = "string" if given is None else "local-date-time"
        statement = Statement(query, tool="", parameters={"value": "string"}, columns={"answer": form})
        text, names = print_statement(statement, connection.engine.name)
        result = connection.execute(text, [given] * len(names), statement.columns, read_only=True)
        return [row["answer"] for row in result.rows]

    if type(value) is LocalTime:
        return engines.codec(connection.engine.name).local_time(value.name, str(value), value.form, value.column, ask)
    if type(value) in (list, tuple):
        return type(value)(settled(item, connection) for item in value)
    return {key: settled(item, connection) for key, item in value.items()} if isinstance(value, Mapping) else value
