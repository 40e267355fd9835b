"""Migrations on PostgreSQL, which alters a table in place."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from ....data import as_text
from ...migrations.alteration import Alteration
from ...migrations.ddl import Ddl, run, without_time_limit
from ...migrations.plan import Plan, Statement
from .grants import OPEN_TABLES, PUBLIC_ROLES
from .views import dependent_views

# "toolspec" in ASCII. It is held to the end of the transaction, so it works behind a transaction pooler.
_TAKE_TURN = "SELECT pg_advisory_xact_lock(8390047142398420323)"
_ROLES = f"SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM ({PUBLIC_ROLES}) AS roles"


class _Ddl(Ddl):
    # By way of text, since PostgreSQL casts a double to only 15 digits.
    exact_number = "CAST(CAST({} AS TEXT) AS NUMERIC)"

    def text(self, value: str) -> str:
        # In this form a backslash means the same under any server setting.
        return "E" + super().text(value).replace("\\", "\\\\") if "\\" in value else super().text(value)

    def literal(self, column: sa.Column[Any], value: Any) -> str:
        return self.text(as_text(value))

    def drop(self, tables: list[str]) -> Iterator[Statement]:
        """Tables that refer to each other can only be dropped together."""
        if tables:
            yield Statement(f"DROP TABLE {', '.join(map(self.name, tables))}", f"drop the table {', '.join(tables)}")

    def views_in_the_way(self, changes: list[Alteration]) -> tuple[list[Statement], list[Statement]]:
        return dependent_views(self.connection, changes)

    def close_to_the_public(self, plan: Plan, kept: dict[str, str], created: Collection[str]) -> list[Statement]:
        if not (roles := ", ".join(sorted(set(run(self.connection, _ROLES).scalars())))):
            return []
        open_now = set(run(self.connection, OPEN_TABLES).scalars())
        names = [*created, *(name for name, present_name in kept.items() if present_name in open_now)]
        for name in names:
            plan.note(f"Close the table {name} to {roles}, whom the schema's default privileges let in")
        return [
            Statement(f"REVOKE ALL ON {self.name(name)} FROM {roles} CASCADE", f"close the table {name}")
            for name in names
        ]

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self.connection.begin(), without_time_limit(self.connection) as seconds:
            run(self.connection, _TAKE_TURN)
            # While ALTER TABLE waits for a lock, every call waits behind it.
            run(self.connection, f"SET LOCAL lock_timeout = {math.ceil(seconds * 1000)}")
            yield

    def stop_writes(self, tables: Collection[str]) -> bool:
        run(self.connection, f"LOCK TABLE {', '.join(map(self.name, sorted(tables)))} IN ACCESS EXCLUSIVE MODE")
        return True

    def script(self, plan: Plan) -> list[str]:
        return ["BEGIN", _TAKE_TURN, *(statement.sql for statement in plan.statements), "COMMIT"]


DDL = _Ddl
