"""A model's SELECT on PostgreSQL."""

from ..base.querying import Querying
from .dialect import DIALECT

_ROW = "{size}_row"
_BYTES = f"octet_length(CAST({_ROW} AS text))"


def _fits(size: str) -> str:
    return DIALECT.failing_check.format(condition=size + " <= {most}", marker="{marker}")


QUERYING = Querying(
    title="PostgreSQL",
    # OFFSET keeps the model's conditions out. UNION keeps the planner from trying them on the table's statistics.
    fence=(
        "(SELECT {columns} FROM {table} WHERE {condition} UNION ALL SELECT {columns} FROM {table} WHERE FALSE OFFSET 0)"
    ),
    # A window that outgrows `work_mem` reads all its rows at once, so each row is checked by itself before that.
    bounded=(
        f"SELECT * FROM (SELECT *, sum({_BYTES}) OVER (ROWS UNBOUNDED PRECEDING) AS {{size}} "
        f"FROM (SELECT * FROM ({{query}}) AS {_ROW} LIMIT {{rows}}) AS {_ROW} WHERE {_fits(_BYTES)}) AS {_ROW} "
        f"WHERE {_fits('{size}')}"
    ),
    built_in_schema="pg_catalog",
)
