"""SQLite in tests."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from .. import file_url
from ..base.testing import Testing


class _Testing(Testing):
    numbered_key = ""
    random_default = "DEFAULT (hex(randomblob(16)))"
    empty_bytes_default = "DEFAULT x''"
    adds_foreign_keys_later = False

    def start(self, exits: ExitStack) -> Callable[[Path], str]:
        return lambda folder: file_url(folder / "test.db")

    def number_from_one(self, db: sa.Connection, key: sa.Column[Any]) -> None:
        if key.table.kwargs.get("sqlite_autoincrement"):
            db.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (key.table.name,))


TESTING = _Testing()
