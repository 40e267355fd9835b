"""Count each caller's calls of a tool, across replicas."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ..auth.policy import Rate
from ..db.connection import Connection
from ..errors import RateLimited
from .statements import execute

_COUNT = """INSERT INTO {table} ({key}, since, {counter}) VALUES ({values}, :now, 1) ON CONFLICT ({key}) DO UPDATE
SET {counter} = CASE WHEN {table}.since <= :closed THEN 1 ELSE {table}.{counter} + 1 END,
since = CASE WHEN {table}.since <= :closed THEN :now ELSE {table}.since END RETURNING since, {counter}"""


@dataclass(frozen=True)
class Rates:
    spec: str

    def count(self, caller: str, tool: str, rate: Rate, connection: Connection) -> None:
        """Count one call, or raise RateLimited."""
        key = {"spec": self.spec, "tool": tool, "caller": caller}
        if seconds := count_in_window(connection, "toolspec_rates", "calls", key, rate):
            limit = f"{rate.calls} call{'s' * (rate.calls != 1)} in {rate.seconds} s"
            raise RateLimited(f"{tool} is limited to {limit}; try again in {seconds} s", seconds=seconds)


def count_in_window(connection: Connection, table: str, counter: str, key: dict[str, str], rate: Rate) -> int:
    """Add one to a row's counter. Returns 0 within the rate, and past it the seconds until the window closes.

    The row's `since` column says when its window opened. One statement does it all, so no concurrent call is missed.
    """
    now, window = datetime.now(UTC), timedelta(seconds=rate.seconds)
    sql = _COUNT.format(table=table, counter=counter, key=", ".join(key), values=", ".join(f":{each}" for each in key))
    (row,) = execute(connection, sql, {"since": "date-time", counter: "integer"}, **key, now=now, closed=now - window)
    left = datetime.fromisoformat(row["since"]) + window - now
    return 0 if row[counter] <= rate.calls else min(rate.seconds, math.ceil(left.total_seconds()))
