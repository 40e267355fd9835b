"""Have a test's database check a statement."""

import re

import pytest

from ..db.preparing import refusal
from ..db.statement import Statement
from ..toolset import Toolset

# The generator has checked the tables, so a missing relation is a sequence.
_NOT_IN_A_COPY = re.compile(
    r"(?i)(function|operator|type|collation|schema|constraint|relation|text search) .*does not exist"
    r"|no such (function|collation|index)"
)
_FULL_TEXT = re.compile(r"\bMATCH\b", re.IGNORECASE)


def refusal_of(statement: Statement, toolset: Toolset) -> str | None:
    """Skips the test if the statement needs what a copy of an external schema lacks; `verify` checks those."""
    toolset.database.prepare()
    with toolset.database.engine.connect() as connection:
        reason = refusal(connection, statement)
    if reason and toolset.external and (_NOT_IN_A_COPY.match(reason) or _FULL_TEXT.search(statement.sql)):
        pytest.skip(f"only the real database can check this statement: {reason}")
    return reason
