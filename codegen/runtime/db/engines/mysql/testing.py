"""MySQL in tests."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ...policy.lexer import quote_text
from ..base.testing import Testing
from .dialect import DIALECT
from .server import Server, find_program, throwaway_server

# Settings unlike the usual ones show up any statement that leans on the server's.
_UNUSUAL = ("--default-time-zone=+05:45", "--sql-mode=ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT")


class _Databases:
    def __init__(self, server: Server) -> None:
        self.server = server

    def __call__(self, folder: Path) -> str:
        return self.server.new_database()


class _Testing(Testing):
    server = "MariaDB's or MySQL's server, or the extra `mysql`,"
    numbered_key = "AUTO_INCREMENT"
    random_default = "DEFAULT (uuid())"
    empty_bytes_default = "DEFAULT ('')"
    adds_foreign_keys_later = True
    text_default = "DEFAULT ({})"
    deferred = ""

    def start(self, exits: ExitStack) -> Callable[[Path], str] | None:
        if find_program() is None or find_spec("pymysql") is None:
            return None
        return _Databases(exits.enter_context(throwaway_server(*_UNUSUAL, durable=False)))

    def before_tables(self, tables: list[sa.Table]) -> Iterator[str]:
        yield "SET SESSION sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'"

    def type_in_copy(self, column: sa.Column[Any]) -> str:
        written, labels = super().type_in_copy(column), column.info.get("rules", {}).get("enum", ())
        stored = DIALECT.parse_type(written)
        if written == "enum" and labels:
            return f"enum({', '.join(quote_text(label) for label in labels if label is not None)})"
        # A column with no length can't be a key.
        is_key = any(column.name in each.columns for each in column.table.constraints)  # type: ignore[attr-defined]
        if stored is None or stored.kind == "other" or (is_key and written.endswith("text")):
            return "varchar(190)"
        if stored.kind == "binary" and "binary" not in written:
            return "varbinary(190)" if is_key else "longblob"
        # A made-up value need not fit the real column's digits.
        return {"decimal": "decimal(65, 20)", "year": "smallint"}.get(written.partition("(")[0], written)

    def allow_any_order(self, db: sa.Connection) -> None:
        db.exec_driver_sql("SET SESSION foreign_key_checks = 0")

    def number_from_one(self, db: sa.Connection, key: sa.Column[Any]) -> None:
        name = DIALECT.quote(key.table.name)
        db.exec_driver_sql(f"ALTER TABLE {name} AUTO_INCREMENT = 1", execution_options={"no_parameters": True})


TESTING = _Testing()
