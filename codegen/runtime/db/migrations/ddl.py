"""SQL as text. What `migrate --sql` prints is exactly what `migrate` runs.

An engine that holds a spec's own tables has a subclass, as `DDL` in its `migrating` module.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.schema import AddConstraint, CreateIndex, CreateTable

from ...data import dumps
from .. import engines
from .alteration import Alteration
from .plan import Plan, Statement
from .renames import moves
from .shapes import describe_rule, rules, shape


class Ddl(ABC):
    exact_number: ClassVar[str] = "{}"
    """A column's value, `{}`, with all its digits."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        # With named parameters, a percent sign is not doubled.
        self.dialect = type(connection.dialect)(paramstyle="named")  # type: ignore[call-arg]
        self.fold = engines.dialect(connection.dialect.name).fold

    def __call__(self, element: Any) -> str:
        return str(element.compile(dialect=self.dialect)).strip()

    def name(self, name: str) -> str:
        return self.dialect.identifier_preparer.quote(name)

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def failing_if(self, condition: str, reason: str) -> str:
        """A query that fails, quoting the reason, if the condition holds."""
        check = engines.dialect(self.dialect.name).failing_check
        return "SELECT " + check.format(condition=f"NOT {condition}", marker=self.text(reason))

    def filler(self, column: sa.Column[Any]) -> str | None:
        """What a row that has no value for the column is given: its default, if it has one."""
        default: Any = column.default
        if default is None:
            return None
        value = default.arg(None) if default.is_callable else default.arg
        return self.text(dumps(value)) if isinstance(column.type, sa.JSON) else self.literal(column, value)

    @abstractmethod
    def literal(self, column: sa.Column[Any], value: Any) -> str: ...

    def rounded(self, scale: int) -> str:
        """A column's value, `{0}`, with this many digits after the point."""
        return f"round({self.exact_number}, {scale})"

    # Planning.

    def create(self, table: sa.Table) -> Iterator[Statement]:
        yield Statement(self(CreateTable(table)), f"create the table {table.name}")
        yield from self.rule_statements(table, indexes(table))

    def drop(self, tables: list[str]) -> Iterator[Statement]:
        yield from (Statement(f"DROP TABLE {self.name(name)}", f"drop the table {name}") for name in tables)

    def drop_rules(self, change: Alteration) -> Iterator[Statement]:
        """These come first, while the table has its present name."""
        for name, kind in change.dropped_rules.items():
            if kind == "index":
                yield Statement(f"DROP INDEX {self.name(name)}", f"drop the index {name}")
            else:
                yield from self.drop_constraint(change.present_name, name)

    def drop_constraint(self, table: str, name: str) -> Iterator[Statement]:
        sql = f"ALTER TABLE {self.name(table)} DROP CONSTRAINT {self.name(name)}"
        yield Statement(sql, f"drop the constraint {name}")

    def add_rules(self, change: Alteration) -> Iterator[Statement]:
        """These come last, when every table that they refer to exists."""
        return self.rule_statements(change.table, change.added_rules)

    def rule_statements(self, table: sa.Table, names: list[str]) -> Iterator[Statement]:
        found, meanings = rules(table), shape(table)["rules"]
        for name in names:
            rule = found[name]
            element = CreateIndex(rule) if isinstance(rule, sa.Index) else AddConstraint(rule, isolate_from_table=False)
            yield Statement(self(element), f"add {describe_rule(table.name, meanings[name])}")

    def alter(self, change: Alteration, plan: Plan, own_rules: Collection[str]) -> Iterator[Statement]:
        """`own_rules` names the indexes and constraints that the spec gave the table."""
        table = change.table

        def altering(action: str, column: str) -> Statement:
            return Statement(
                f"ALTER TABLE {self.name(table.name)} {action}", f"change the column {table.name}.{column}"
            )

        for name in change.dropped:
            yield altering(f"DROP COLUMN {self.name(name)}", name)
        for old, new in moves(change.sources):
            yield altering(f"RENAME COLUMN {self.name(old)} TO {self.name(new)}", old)
        for name in change.stale_defaults:
            yield altering(f"ALTER COLUMN {self.name(name)} DROP DEFAULT", name)
        for name in (name for name in change.nullability if table.c[name].nullable):
            yield altering(f"ALTER COLUMN {self.name(name)} DROP NOT NULL", name)
        for name, value in change.converted.items():
            # Without USING, a wider limit doesn't rewrite the table.
            using = "" if value == self.name(name) else f" USING {value}"
            yield altering(f"ALTER COLUMN {self.name(name)} TYPE {self(table.c[name].type)}{using}", name)
        for name in (name for name in change.nullability if not table.c[name].nullable):
            yield altering(f"ALTER COLUMN {self.name(name)} SET NOT NULL", name)
        for name in (name for name in change.stale_defaults if name in change.defaults):
            yield altering(f"ALTER COLUMN {self.name(name)} SET DEFAULT {change.defaults[name]}", name)
        for name, filler in change.added.items():
            rest = ("" if filler is None else f" DEFAULT {filler}") + ("" if table.c[name].nullable else " NOT NULL")
            yield altering(f"ADD COLUMN {self.name(name)} {self(table.c[name].type)}{rest}", name)

    def views_in_the_way(self, changes: list[Alteration]) -> tuple[list[Statement], list[Statement]]:
        """What drops the views that would block these changes, and what makes them again."""
        return [], []

    def close_to_the_public(self, plan: Plan, kept: dict[str, str], created: Collection[str]) -> list[Statement]:
        """The statements that end a migration. `kept` has the present name of each table that is not created."""
        return []

    # Applying.

    @abstractmethod
    def alone(self) -> AbstractContextManager[object]:
        """A transaction in which no other process migrates, and a statement may take any time."""

    def stop_writes(self, tables: Collection[str]) -> bool:
        """Keep others from writing to these tables. Returns whether they could until now."""
        return False

    def check(self, plan: Plan) -> None:  # noqa: B027 - most databases check each statement
        """Raise MigrationRefused if the plan's statements have left rows that break a rule."""

    @abstractmethod
    def script(self, plan: Plan) -> list[str]:
        """The plan's statements, with all that `alone` and `check` would send around them."""


def ddl_for(connection: sa.Connection) -> Ddl:
    ddl: Ddl = engines.part(connection.dialect.name, "migrating").DDL(connection)
    return ddl


def indexes(table: sa.Table) -> list[str]:
    return [name for name, rule in rules(table).items() if isinstance(rule, sa.Index)]


def run(connection: sa.Connection, sql: str) -> sa.CursorResult[Any]:
    """Run text in which neither `%` nor `:` marks a parameter."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})


@contextmanager
def without_time_limit(connection: sa.Connection) -> Iterator[float]:
    """Lift the limit on the wait for an answer, as indexing a large table may take any time. Gives the limit."""
    link: Any = connection.connection.driver_connection
    seconds, link.patience = link.patience, math.inf
    try:
        yield seconds
    finally:
        link.patience = seconds
