"""What a generated function runs its statements with."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import values as forms
from .connection import Connection
from .statement import Result, Statement


@dataclass(frozen=True, slots=True)
class Executor:
    """A call's transaction, in which the database stops any statement after `timeout` seconds."""

    connection: Connection
    timeout: float

    def execute(self, statement: Statement, values: Sequence[object] = (), *, max_rows: int = 0) -> Result:
        """Run the statement with a value for each of its parameters, and keep its first `max_rows` rows."""
        name = self.connection.engine.name
        bind = {"sqlite": forms.for_sqlite, "postgresql": forms.for_postgresql}[name]
        return self.connection.execute(
            getattr(statement, name),
            [bind(each, value, form) for (each, form), value in zip(statement.parameters, values, strict=True)],
            statement.columns,
            read_only=statement.read_only,
            max_rows=max_rows,
            timeout=self.timeout,
            portable=statement.is_portable,
        )
