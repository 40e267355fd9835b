"""Open a database that exists, and read its tables. Nothing here writes."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ..errors import SetupError, ToolError
from . import engines
from .engines.base.reflection import LiveTable, Name, Reflector
from .engines.base.row_security import Survey
from .orm import standalone_engine
from .row_security import policies_of, take_survey
from .urls import Url

# What a driver's words for a failure to connect mean.
_REASONS = {
    "authentication failed": "the server refused the login; check the user and the password",
    "no password supplied": "the server wants a password",
    "pg_hba.conf": "the server doesn't admit this user from this host",
    "not permitted to log in": "the server refused the login",
    "permission denied": "the user lacks a permission",
    "does not exist": "the server has no such database or user",
    "resolve host": "the host's name is unknown",
    "translate host": "the host's name is unknown",
    "connection refused": "no server listens at that host and port",
    "timeout": "the server didn't answer in time",
    "no answer": "the server didn't answer in time",
    "unable to open": "there is no such file, or it can't be opened",
    "not a database": "the file is not a SQLite database",
    "malformed": "the file is damaged",
    "locked": "another program has it locked",
}


@contextmanager
def connect(url: str) -> Iterator[sa.Connection]:
    """Any failure is a SetupError that names the cause, and holds no part of the URL."""
    engine = engines.for_url(url, external=True)
    standalone = standalone_engine(engine)
    try:
        with standalone.connect() as connection:
            reflector(connection).forbid_writes(connection)
            yield connection
    except sa.exc.DBAPIError as error:
        raise SetupError(f"The database can't be read: {_reason(error, engine.url)}") from None
    finally:
        standalone.dispose()


def reflector(connection: sa.Connection) -> Reflector:
    found: Reflector = engines.part(connection.dialect.name, "reflection").REFLECTOR
    return found


def survey(url: str, role: str | None) -> Survey:
    """The database's policies as the role meets them, or else as the URL's user does."""
    try:
        return take_survey(engines.for_url(url, external=True), role)
    except ToolError as error:
        raise SetupError(error.message) from None


@contextmanager
def as_role(connection: sa.Connection, role: str | None) -> Iterator[None]:
    if role is None:
        yield
        return
    link: Any = connection.connection.driver_connection
    policies_of(connection.dialect.name).take_role(link, role)
    yield
    policies_of(connection.dialect.name).take_role(link, None)


def reflect(connection: sa.Connection) -> dict[Name, LiveTable]:
    """Every table and view that the role may read, in every schema."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)  # Of types and indexes that SQLAlchemy doesn't know.
        tables = reflector(connection).tables(connection)
    return dict(sorted(tables.items(), key=lambda item: (item[0][0] or "", item[0][1])))


def with_partition_keys(tables: Mapping[Name, LiveTable]) -> dict[Name, LiveTable]:
    """Older databases put a partitioned table's foreign keys on its partitions. They are the whole table's."""
    lifted = dict(tables)
    for table in tables.values():
        if table.partition_of in lifted:
            whole = lifted[table.partition_of]
            keys = (key for key in table.foreign_keys if set(key.columns) <= whole.columns.keys())
            lifted[whole.name] = replace(whole, foreign_keys=tuple(dict.fromkeys([*whole.foreign_keys, *keys])))
    return lifted


def _reason(error: sa.exc.DBAPIError, url: Url) -> str:
    failure = engines.diagnose(error)
    said = (str(error.orig) if failure is None else failure.message).partition("\n")[0]
    if failure is not None and failure.kind not in ("unreachable", "no_answer", "locked"):
        return said  # A statement failed, so the URL was right.
    if known := next((words for sign, words in _REASONS.items() if sign in said.lower()), None):
        return known
    # A part of a mistyped password may have been taken for the host, the database or a parameter, which are quoted.
    cause = re.sub(r"\".*\"|'.*'", "…", said.rpartition("failed: ")[2])
    return cause.replace(url.password, "…") if url.password else cause
