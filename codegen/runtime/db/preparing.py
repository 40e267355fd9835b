"""Have a database check a package's statements without running them."""

import importlib.util

import sqlalchemy as sa

from ..toolset import Toolset
from .printing import print_statement
from .reflection import reflector
from .statement import Statement


def statements_of(toolset: Toolset) -> list[Statement]:
    if importlib.util.find_spec(f"{toolset.package}.queries") is None:
        return []
    return [each for each in vars(toolset.module("queries")).values() if isinstance(each, Statement)]


def refusal(connection: sa.Connection, statement: Statement) -> str | None:
    """Why the database can't run the statement, or None if it can. No row is read, so no row is quoted."""
    text, names = print_statement(statement, connection.dialect.name)
    return reflector(connection).refusal(connection, text, len(names))


def denial(connection: sa.Connection, statement: Statement) -> str | None:
    """The privilege that the user lacks, in the database's words."""
    text, names = print_statement(statement, connection.dialect.name)
    return reflector(connection).denial(connection, text, len(names))
