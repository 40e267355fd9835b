"""SQLite's SQL."""

from ..base.dialect import Dialect

DIALECT = Dialect(name="sqlite")
