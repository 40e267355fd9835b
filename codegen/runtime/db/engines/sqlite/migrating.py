"""Migrations on SQLite, which makes most changes by copying a table into its new shape."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import CreateTable

from ...migrations.alteration import Alteration
from ...migrations.ddl import Ddl, indexes
from ...migrations.plan import MigrationRefused, Plan, Risk, Statement
from ...policy.lexer import Token, name_of, tokenize

_SPARE = "toolspec_rebuilding"
# In a table's definition, Toolspec writes these only in the constraints that it names.
_RULE_WORDS = {"CHECK", "UNIQUE", "REFERENCES", "COLLATE", "CONFLICT", "AS", "STRICT", "ROWID"}


class _Ddl(Ddl):
    def literal(self, column: sa.Column[Any], value: Any) -> str:
        stored = column.type.dialect_impl(self.dialect).bind_processor(self.dialect)
        value = stored(value) if stored else value
        return self.text(value) if isinstance(value, str) else repr(value)

    def rounded(self, scale: int) -> str:
        return f"CASE typeof({{0}}) WHEN 'real' THEN round({{0}}, {scale}) ELSE {{0}} END"

    def drop_constraint(self, table: str, name: str) -> Iterator[Statement]:
        """It goes when the table is copied."""
        return iter(())

    def add_rules(self, change: Alteration) -> Iterator[Statement]:
        return iter(()) if _needs_copying(change) else super().add_rules(change)

    def alter(self, change: Alteration, plan: Plan, own_rules: Collection[str]) -> Iterator[Statement]:
        if not _needs_copying(change):
            yield from super().alter(change, plan, own_rules)
            return
        plan.rebuilt.append(change.table.name)
        query = "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL"
        present = self.connection.exec_driver_sql(query, (change.present_name,)).all()
        others = {name: sql for kind, name, sql in present if kind != "table" and name not in own_rules}
        if others and (change.dropped or change.renames):
            plan.obstacles.append(
                f"The table {change.present_name} has indexes or triggers that may use names which this migration "
                f"takes away ({', '.join(others)}); drop them first, and make them again afterwards"
            )
        for rule in _written_by_hand(next(sql for kind, _, sql in present if kind == "table"), own_rules):
            plan.note(f"Copy the table {change.present_name} without what was written into it: {rule}", Risk.DATA_LOSS)
        yield from self._copy(change)
        yield from (Statement(sql, f"restore an index or trigger of {change.table.name}") for sql in others.values())

    def _copy(self, change: Alteration) -> Iterator[Statement]:
        """Foreign keys must be off, or dropping the old table would cascade."""
        table, name = change.table, self.name(change.table.name)
        purpose = f"rebuild the table {table.name}"
        # In this mode, whatever refers to the table goes on naming it, and doesn't follow it to the spare name.
        aside = [
            "PRAGMA legacy_alter_table=ON",
            f"ALTER TABLE {name} RENAME TO {_SPARE}",
            "PRAGMA legacy_alter_table=OFF",
        ]
        script = [*aside, self(CreateTable(_with_defaults(table, change.defaults)))]
        if table.kwargs.get("sqlite_autoincrement"):
            # The counter may be past the highest id that is left, and an id is never used twice.
            script.append(f"UPDATE sqlite_sequence SET name = {self.text(table.name)} WHERE name = '{_SPARE}'")
        present = ", ".join(f"{self.name(old)} AS {self.name(new)}" for new, old in change.sources.items())
        values = {new: change.converted.get(new, self.name(new)) for new in change.sources}
        values |= {new: filler or "NULL" for new, filler in change.added.items()}
        script += [
            f"INSERT INTO {name} ({', '.join(map(self.name, values))})\n"
            f"SELECT {', '.join(values.values())}\nFROM (SELECT {present} FROM {_SPARE})",
            f"DROP TABLE {_SPARE}",
        ]
        yield from (Statement(sql, purpose) for sql in script)
        yield from self.rule_statements(table, indexes(table))

    @contextmanager
    def alone(self) -> Iterator[None]:
        link: Any = self.connection.connection.driver_connection
        # This can't be set inside a transaction. The connection is not fit for the pool afterwards.
        self.connection.detach()
        link.execute("PRAGMA foreign_keys=OFF")
        with self.connection.begin():
            yield

    def check(self, plan: Plan) -> None:
        for table in plan.rebuilt:
            query = "SELECT parent FROM pragma_foreign_key_check(?)"
            if (broken := self.connection.exec_driver_sql(query, (table,)).scalar()) is not None:
                raise MigrationRefused(
                    f"The database refused to rebuild the table {table}: rows that it already has break a new rule "
                    f"(they refer to rows that {broken} doesn't have); change them first. Nothing was changed."
                )

    def script(self, plan: Plan) -> list[str]:
        body = [statement.sql for statement in plan.statements]
        checks = [f"PRAGMA foreign_key_check({self.name(table)})" for table in plan.rebuilt]
        return ["PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE", *body, *checks, "COMMIT", "PRAGMA foreign_keys=ON"]


DDL = _Ddl


def _needs_copying(change: Alteration) -> bool:
    table = change.table
    return any(
        [
            change.dropped or change.converted or change.nullability or change.stale_defaults,
            any(filler is None and not table.c[name].nullable for name, filler in change.added.items()),
            any(kind != "index" for kind in change.dropped_rules.values()),
            set(change.added_rules) - set(indexes(table)),
        ]
    )


def _with_defaults(table: sa.Table, defaults: dict[str, str]) -> sa.Table:
    copies = sa.MetaData()
    for each in table.metadata.sorted_tables:  # All of them, since the table's foreign keys need their targets.
        each.to_metadata(copies)
    copy = copies.tables[table.key]
    for name, sql in defaults.items():
        copy.c[name].server_default = sa.DefaultClause(sa.literal_column(sql))
    return copy


def _written_by_hand(definition: str, own_rules: Collection[str]) -> Iterator[str]:
    """The columns, constraints and options of a CREATE TABLE that have a rule which the spec didn't put there."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokenize(definition, "sqlite"):
        depth -= token.text == ")"
        if (token.text, depth) in (("(", 0), (",", 1), (")", 0)):
            parts.append([])
        else:
            parts[-1].append(token)
        depth += token.text == "("
    _, *items, options = parts
    for part in (*items, options):
        words = [token.text.upper() for token in part]
        if words[:1] == ["CONSTRAINT"] and name_of(part[1], "sqlite") in map(str.lower, own_rules):
            continue
        # A column may be named like one of the words that are not reserved.
        is_column = part is not options and words[0] not in ("CHECK", "UNIQUE", "PRIMARY")
        rest = words[words.index(")") :] if words[:1] == ["PRIMARY"] else words[is_column:]
        if not _RULE_WORDS.isdisjoint(rest):
            yield " ".join(definition[part[0].start : part[-1].start + len(part[-1].text)].split())
