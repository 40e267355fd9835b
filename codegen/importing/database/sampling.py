"""SQLite lets any column hold any value, so a declared type is believed only where the stored values bear it out."""

import sqlalchemy as sa

from ...runtime.db.reflection import LiveTable
from ...runtime.db.types import parse_type

SAMPLE_ROWS = 100_000

# For each kind of column: the condition that its values meet. Anything at all can be given as text.
_FITS = {
    "integer": "typeof({0}) = 'integer'",
    "number": "typeof({0}) IN ('integer', 'real')",
    "decimal": "typeof({0}) IN ('integer', 'real')",
    "boolean": "{0} IN (0, 1)",
    "binary": "typeof({0}) = 'blob'",
    "date": "date({0}, '+0 days') IS {0}",
    "local-date-time": "{0} GLOB '????-??-?? ??:??:??*'",
}


def misfits(connection: sa.Connection, table: LiveTable) -> list[str]:
    """The columns that hold a value of another type than their own, among the table's first rows."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    kinds = {name: parse_type(column.sql_type, "sqlite") for name, column in table.columns.items()}
    tests = {name: _FITS[each.kind].format(quote(name)) for name, each in kinds.items() if each and each.kind in _FITS}
    if not tests:
        return []
    failures = ", ".join(f"max({quote(name)} IS NOT NULL AND NOT ({test}))" for name, test in tests.items())
    sample = f"SELECT * FROM {quote(table.name[1])} LIMIT {SAMPLE_ROWS}"
    found = connection.exec_driver_sql(f"SELECT {failures} FROM ({sample})").one()
    return [name for name, has_failed in zip(tests, found, strict=True) if has_failed]
