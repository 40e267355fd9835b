"""Run the store's own SQL, which every engine reads alike."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import TypeVar

from ..auth.principal import Principal
from ..data import JsonObject
from ..db import engines
from ..db.connection import Connection
from ..db.database import Database

T = TypeVar("T")

_FORMS = {str: "string", type(None): "string", bool: "boolean", int: "integer", datetime: "date-time"}
# No statement here gives more rows. With a bound of their own, they are not held to the size of a reply.
MAX_ROWS = 1000


def execute(
    connection: Connection, sql: str, columns: Mapping[str, str] | None = None, /, **values: object
) -> list[JsonObject]:
    """`sql` has `:name` for each of the values, and `columns` gives the form of each column of its result."""
    engine, forms = connection.engine.name, tuple((name, _FORMS[type(value)]) for name, value in values.items())
    bind = engines.codec(engine).bind
    bound = [
        None if value is None else bind(name, value.isoformat() if isinstance(value, datetime) else value, form)
        for (name, form), value in zip(forms, values.values(), strict=True)
    ]
    is_read = sql.startswith("SELECT")
    text = _printed(sql, engine, forms)
    return connection.execute(text, bound, columns or {}, read_only=is_read, alone=is_read, max_rows=MAX_ROWS).rows


async def run_alone(
    database: Database, work: Callable[[Connection], T], *, write: bool, caller: Principal | None = None
) -> T:
    async with database.transaction(caller, write=write) as transaction:
        return await transaction.run(work, commit=True)


@cache
def _printed(sql: str, engine: str, forms: tuple[tuple[str, str], ...]) -> str:
    placeholder = engines.codec(engine).placeholder
    known = {f":{name}": placeholder(number, form, None) for number, (name, form) in enumerate(forms, 1)}
    return re.sub(r":\w+", lambda found: known.get(found[0], found[0]), sql)
