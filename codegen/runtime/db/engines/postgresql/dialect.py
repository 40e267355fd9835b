"""PostgreSQL's SQL."""

from ..base.dialect import Dialect

DIALECT = Dialect(name="postgresql")
