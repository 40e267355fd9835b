"""Carry out a migration: in one transaction, and one process at a time."""

import logging
from collections.abc import Collection

import sqlalchemy as sa

from ..failures import is_outage, kind_of
from ..orm import WRITES
from .ddl import ddl_for, run, without_time_limit
from .plan import MigrationRefused, Plan, Risk, Statement
from .planning import make_plan

log = logging.getLogger("toolspec")

NOTHING_DUE = "-- The database is in line with the spec."


def migrate(engine: sa.Engine, spec: str, metadata: sa.MetaData, allowed: Collection[Risk] | None = None) -> Plan:
    """Raises MigrationRefused if nothing was done. Unless a person has asked, and so `allowed` some risks or none,
    what a later version of the spec has done is not undone.
    """
    with engine.execution_options(**{WRITES: True}).connect() as connection, (ddl := ddl_for(connection)).alone():
        plan = make_plan(connection, spec, metadata)
        plan.check(allowed or ())
        if allowed is None and _must_stay_ahead(plan, spec):
            return Plan()
        if plan.inspected and plan.statements and ddl.stop_writes(plan.inspected):
            # Other replicas may have written since the rows were judged. A refused plan gets in nobody's way.
            plan = make_plan(connection, spec, metadata)
            plan.check(allowed or ())
        for statement in plan.statements:
            _execute(connection, statement)
        ddl.check(plan)
    for change in plan.changes:
        log.info("migration spec=%s %s", spec, change.text)
    return plan


def script(engine: sa.Engine, spec: str, metadata: sa.MetaData) -> str:
    """The migration as SQL, with its plan in comments. Nothing is changed."""
    with engine.connect() as connection, without_time_limit(connection):
        plan = make_plan(connection, spec, metadata)
        body = ddl_for(connection).script(plan)
    plan.check(list(Risk))
    if not plan.statements:
        return NOTHING_DUE
    return "\n".join([*(f"-- {change}" for change in plan.changes), *(f"{sql};" for sql in body)])


def _must_stay_ahead(plan: Plan, spec: str) -> bool:
    """Whether this is an earlier replica, which would take away what the later ones count on."""
    if not (plan.goes_back and plan.takes_away):
        return False
    ahead = f"A later version of {spec} has migrated the database. To go back, run the package's command `migrate`"
    lines = "".join(f"\n- {change}" for change in plan.changes)
    if not all(change.can_wait for change in plan.changes):
        raise MigrationRefused(f"{ahead}; nothing was changed. The plan:{lines}")
    log.warning("%s%s", ahead, lines)
    return True


def _execute(connection: sa.Connection, statement: Statement) -> None:
    try:
        run(connection, statement.sql)
    except sa.exc.DBAPIError as error:
        if is_outage(error):
            raise
        # Later lines may quote a row.
        reason = str(error.orig).partition("\n")[0]
        if isinstance(error, sa.exc.IntegrityError):
            reason = f"rows that it already has break a new rule ({reason}); change them first"
        elif kind_of(error) == "past_a_limit" and reason.startswith("index row"):
            reason = "a row has text that is too long for an index, about 2,700 bytes; shorten it, or drop the index"
        elif statement.reason is not None and statement.reason in str(error.orig).replace("''", "'"):
            raise MigrationRefused(f"The table {statement.reason}. Nothing was changed.") from None
        raise MigrationRefused(f"The database refused to {statement.purpose}: {reason}. Nothing was changed.") from None
