"""Make sure that the tables are current before the first call. If they are, that is one query, and no SQLAlchemy."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from ...process.fair_queue import ANYONE
from ..connection import Connection, Source
from ..engines.base.connections import Begin
from ..failures import kind_of
from . import records


def ensure_current(
    database: Source, spec: str, source: str | None, shapes: Callable[[], records.Shapes], migrate: Callable[[], object]
) -> None:
    """`source` stands for the code that defines the tables. Records that are stamped with it need no comparing."""
    found = _read(database, spec)
    if source is not None and records.is_stamped(found, source):
        return
    if records.shapes_of(found) != shapes():
        migrate()
        found = _read(database, spec)
    if source is not None and records.shapes_of(found) == shapes():
        # A user who may not write serves all the same, and compares again at each start.
        with suppress(Exception), _connection(database, write=True) as connection:
            records.stamp(connection, found, source)
            connection.commit()


def source_digest(modules: Iterable[str]) -> str:
    """Changes with the text of these modules, which are not imported, and with that of the code that reads them."""
    here = Path(__file__)
    files = [Path(found.origin) for name in modules if (found := find_spec(name)) and found.origin]
    files += [here.with_stem("shapes"), here.parent.with_name("columns" + here.suffix)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _read(database: Source, spec: str) -> dict[str, records.Record]:
    try:
        with _connection(database, write=False) as connection:
            return records.read(connection, spec)
    except Exception as error:
        if kind_of(error) == "no_such_table":
            return {}
        raise


@contextmanager
def _connection(database: Source, *, write: bool) -> Iterator[Connection]:
    connection = Connection(database, ANYONE, Begin(write), prepares=False)
    try:
        yield connection
    finally:
        connection.abandon()
