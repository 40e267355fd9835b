"""What a generated function runs its statements with."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from .statement import Result, Statement


@dataclass(frozen=True, slots=True)
class Executor:
    """A call's transaction, in which the database stops any statement after `timeout` seconds."""

    connection: sa.Connection
    timeout: float

    def execute(self, statement: Statement, values: Sequence[object] = (), *, max_rows: int = 0) -> Result:
        """Run the statement with a value for each of its parameters, and keep its first `max_rows` rows."""
        if self.connection.dialect.name == "sqlite":
            from .engines.sqlite import running as sqlite

            return sqlite.execute(self.connection, statement, values, max_rows, self.timeout)
        from .engines.postgresql import running as postgresql

        return postgresql.execute(self.connection, statement, values, max_rows, self.timeout)
