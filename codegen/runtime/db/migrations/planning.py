"""Work out a migration. This only reads."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.schema import CreateTable

from ...data import JsonObject
from . import records
from .alteration import Alteration
from .altering import TablePlanner, count, rows
from .ddl import ddl_for, run
from .plan import Plan, Risk, Statement
from .references import check_owners
from .renames import moves, sources
from .shapes import shape

_RECORDS = sa.Table(
    records.TABLE,
    sa.MetaData(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("spec", sa.Text, nullable=False),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("shape", sa.Text, nullable=False),
)


def make_plan(connection: sa.Connection, spec: str, metadata: sa.MetaData) -> Plan:
    return _Planner(connection, spec, metadata).plan()


class _Planner:
    def __init__(self, connection: sa.Connection, spec: str, metadata: sa.MetaData) -> None:
        self._connection, self._spec, self._metadata = connection, spec, metadata
        self._ddl = ddl_for(connection)
        self._plan = Plan()
        self._wanted = {table.name: shape(table) for table in metadata.sorted_tables}
        self._inspector = sa.inspect(connection)
        self._present = {*self._inspector.get_table_names(), *self._inspector.get_view_names()}
        self._records: dict[str, records.Record] = {}
        if records.TABLE in self._present:
            self._records = records.parse(run(connection, records.QUERY).mappings(), spec)
        self._mine: dict[str, JsonObject] = {
            name: record.shape
            for name, record in sorted(self._records.items())
            if record.spec == spec and name in self._present
        }

    def plan(self) -> Plan:
        plan, tables = self._plan, self._metadata.sorted_tables
        wanted = self._wanted
        plan.goes_back = any(records.digest(wanted) in record.earlier for record in self._records.values())
        found = sources(wanted, self._mine, self._mine, "The table ", plan.obstacles)
        self._leave_others_alone(wanted, found)
        if plan.obstacles:
            return plan
        gone = [name for name in self._mine if name not in found.values()]
        for name in gone:
            size = rows(count(self._connection, self._ddl, plan, name))
            plan.note(f"Drop the table {name}, with its {size}", Risk.DATA_LOSS)
        planners = []
        for table in tables:
            if table.name not in found:
                plan.note(f"Create the table {table.name}")
                continue
            if (name := found[table.name]) != table.name:
                plan.note(f"Rename the table {name} to {table.name}")
            planners.append(TablePlanner(self._connection, self._ddl, plan, table, name, self._mine[name]))
        if plan.obstacles:
            return plan
        for planner in planners:
            planner.plan_columns()
        gone += [found.pop(each.result.table.name) for each in planners if each.result.is_new_key]
        kept = [each for each in planners if not each.result.is_new_key]
        for planner in kept:
            planner.plan_ownership(found)
            planner.plan_references(found)
            planner.plan_rules({name for name in wanted if found.get(name) != name})
        self._keep_references(gone)
        created, present = [name for name in wanted if name not in found], dict(found)
        if records.TABLE in self._present:
            present[records.TABLE] = records.TABLE
        elif wanted:
            created.append(records.TABLE)
        revocations = self._ddl.close_to_the_public(plan, present, created)
        if plan.changes or wanted != self._mine:
            plan.statements += [*self._statements(found, gone, [each.result for each in kept]), *revocations]
        return plan

    def _leave_others_alone(self, wanted: dict[str, JsonObject], found: dict[str, str]) -> None:
        fold = self._ddl.fold
        others = {fold(name): name for name in self._present - self._mine.keys()}
        for name, described in wanted.items():
            claimed = [name] if name in found else [name, described.get("renamed_from", name)]
            if taken := next((others[fold(each)] for each in claimed if fold(each) in others), None):
                record = self._records.get(taken)
                maker = f"belongs to the spec {record.spec}" if record else "was not made by Toolspec"
                self._plan.obstacles.append(
                    f"The table {taken} {maker}, so {self._spec} won't touch it; "
                    "use another database, or another name for the table"
                )

    def _keep_references(self, gone: list[str]) -> None:
        others = sorted(set(self._inspector.get_table_names()) - self._mine.keys()) if gone else []
        for name in others:
            for key in self._inspector.get_foreign_keys(name):
                if key["referred_table"] in gone:
                    self._plan.obstacles.append(
                        f"The table {key['referred_table']} can't be dropped while {name} refers to it"
                    )

    def _statements(self, found: dict[str, str], gone: list[str], changes: list[Alteration]) -> Iterator[Statement]:
        ddl = self._ddl
        if records.TABLE not in self._present:
            # One printed script may hold several migrations, each of which finds the table missing.
            creation = CreateTable(_RECORDS, if_not_exists=True)
            yield Statement(ddl(creation), f"create the table {records.TABLE}")
        drop_views, create_views = ddl.views_in_the_way(changes)
        yield from drop_views
        for change in changes:
            yield from ddl.drop_rules(change)
        yield from ddl.drop(gone)
        for old, new in moves(found):
            yield Statement(f"ALTER TABLE {ddl.name(old)} RENAME TO {ddl.name(new)}", f"rename the table {old}")
        for change in changes:
            yield from ddl.alter(change, self._plan, self._mine[change.present_name]["rules"])
        for table in self._metadata.sorted_tables:
            if table.name not in found:
                yield from ddl.create(table)
        for change in changes:
            yield from ddl.add_rules(change)
        yield from create_views
        new_keys = {(change.table.name, columns) for change in changes for columns in change.new_references}
        new_owners = {change.table.name for change in changes if change.has_new_owners}
        if catalog := self._metadata.info.get("catalog"):
            yield from check_owners(ddl, catalog.tables, new_keys, new_owners)
        yield from self._rewrite_records()

    def _rewrite_records(self) -> Iterator[Statement]:
        text, purpose = self._ddl.text, "keep its records"
        names = ", ".join(map(text, sorted(self._wanted))) or "NULL"
        # A record of one of these names by another spec is of a table that has gone, or the plan would be refused.
        yield Statement(f"DELETE FROM {records.TABLE} WHERE spec = {text(self._spec)} OR name IN ({names})", purpose)
        earlier = records.history(self._records, self._spec, self._wanted)
        for name, described in self._wanted.items():
            values = f"{text(name)}, {text(self._spec)}, {records.FORMAT}, {text(records.encode(described, earlier))}"
            yield Statement(f"INSERT INTO {records.TABLE} (name, spec, format, shape) VALUES ({values})", purpose)
