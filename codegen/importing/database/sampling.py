"""A column's declared type is believed only where the stored values bear it out."""

import sqlalchemy as sa

from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveTable

SAMPLE_ROWS = 100_000


def misfits(connection: sa.Connection, table: LiveTable) -> list[str]:
    """The columns that hold a value which their JSON form can't, among the table's first rows."""
    engine = connection.dialect.name
    dialect, fits = engines.dialect(engine), engines.codec(engine).fits
    kinds = {name: engines.dialect(engine).parse_type(column.sql_type) for name, column in table.columns.items()}
    tests = {
        name: fits[each.kind].format(dialect.quote(name)) for name, each in kinds.items() if each and each.kind in fits
    }
    # A view may take any time to run, so it is read only where types promise nothing.
    if not tests or (table.view is not None and not dialect.is_loosely_typed):
        return []
    failures = ", ".join(
        f"max(CASE WHEN {dialect.quote(name)} IS NULL OR {test} THEN 0 ELSE 1 END)" for name, test in tests.items()
    )
    sample = f"SELECT {', '.join(map(dialect.quote, tests))} FROM {dialect.quote(*table.name)} LIMIT {SAMPLE_ROWS}"
    try:
        with connection.begin_nested():
            query = f"SELECT {failures} FROM ({sample}) AS sample"
            found = connection.exec_driver_sql(query, execution_options={"no_parameters": True}).one()
    except sa.exc.DBAPIError as error:
        if error.connection_invalidated:
            raise
        return []  # A policy that needs a caller, or a foreign table's server, refuses to give rows.
    return [name for name, has_failed in zip(tests, found, strict=True) if has_failed]
