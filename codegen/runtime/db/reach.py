"""How many rows of each table one caller may read, update and delete."""

from ..auth.principal import Principal
from ..errors import Forbidden, ToolError
from ..process import background
from ..toolset import Toolset
from .executor import bind_callers
from .policy.conditions import Conditions
from .policy.refusal import Denied
from .policy.review import rule_text
from .schema import Operation, Table
from .statement import Result

COUNTED: tuple[Operation, ...] = ("read", "update", "delete")


def reach(toolset: Toolset, caller: Principal, table: Table) -> dict[str, str]:
    """For each operation that can be counted: the number of rows in words, or why there is none. This blocks."""
    counts: dict[str, str] = {}
    # Only a write would show what the database's own policies let a write reach.
    for operation in COUNTED[:1] if _is_the_databases(table) else COUNTED:
        try:
            count = 0 if rule_text(table, operation) == "none" else _count(toolset, caller, table, operation)
        except Denied:
            count = 0
        except ToolError as error:
            if not isinstance(error, Forbidden) and error.code != "schema_mismatch":
                raise
            counts[operation] = error.message
            continue
        counts[operation] = f"{count:,} row{'s' * (count != 1)}"
    return counts


def _count(toolset: Toolset, caller: Principal, table: Table, operation: Operation) -> int:
    database = toolset.database
    engine = database.pool.engine.name
    conditions = Conditions(toolset.catalog.on(engine))
    alias = conditions.alias(table.sql_name)
    condition = conditions.reaches(table, operation, alias) or "TRUE"
    sql = f"SELECT count(*) FROM {conditions.name(table)} AS {alias} WHERE {condition}"
    text, values = bind_callers(sql, conditions.callers, caller, engine)

    async def count() -> Result:
        # Only the database's policies need the caller, for whom a transaction might also add a first row.
        async with database.transaction(caller if toolset.catalog.row_security else None, write=False) as transaction:
            return await transaction.run(
                lambda each: each.execute(text, values, {"n": "integer"}, read_only=True, timeout=database.timeout)
            )

    return int(background.wait(count()).rows[0]["n"])


def _is_the_databases(table: Table) -> bool:
    return table.access is not None and table.access.by_database
