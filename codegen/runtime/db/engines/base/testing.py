"""What tests and evals need of an engine: throwaway databases, and copies of an external schema."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa


class Testing(ABC):
    server: ClassVar[str] = "The database's server"
    """What must be installed, for messages."""

    # What follows a column's type in a copy.
    numbered_key: ClassVar[str]
    random_default: ClassVar[str]
    empty_bytes_default: ClassVar[str]
    adds_foreign_keys_later: ClassVar[bool]
    """A foreign key can't name a table that is yet to be created."""
    text_default: ClassVar[str] = "DEFAULT {}"
    deferred: ClassVar[str] = "DEFERRABLE INITIALLY DEFERRED"
    """What follows a foreign key, so that a test's rows can be inserted in any order."""

    @abstractmethod
    def start(self, exits: ExitStack) -> Callable[[Path], str] | None:
        """Start a server on loopback, if one is needed. None if it isn't installed.

        The function gives the URL of a new, empty database. It may keep its files in the folder that it is given.
        """

    def before_tables(self, tables: list[sa.Table]) -> Iterator[str]:
        """The statements that make what the copies of these tables need."""
        return iter(())

    def type_in_copy(self, column: sa.Column[Any]) -> str:
        return str(column.info["sql_type"] or "")

    def allow_any_order(self, db: sa.Connection) -> None:  # noqa: B027 - most defer their foreign keys
        """Let this connection insert and delete rows whatever their foreign keys say."""

    def number_after_rows(self, db: sa.Connection, key: sa.Column[Any]) -> None:  # noqa: B027 - most do so anyway
        """Make the next key follow those that were given by hand."""

    @abstractmethod
    def number_from_one(self, db: sa.Connection, key: sa.Column[Any]) -> None: ...
