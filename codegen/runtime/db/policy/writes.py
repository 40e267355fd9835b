"""Confine each INSERT, UPDATE and DELETE of a statement. The tables that they read are confined beforehand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce

from ..schema import Operation, Table
from .cascades import may_reach_others, reaches_others
from .conditions import Conditions, rule_of
from .hiding import Source
from .reads import find_table
from .refusal import Check, Denied
from .returning import Returning
from .rows import Inserted, OnConflict, RowChecks, Value
from .statement import Span, Statement
from .written import Write, batch_of, row_of, selected_by, value_of, varies


@dataclass(frozen=True)
class Stored:
    """A parameter or a literal that is written to a column as it is, so that it can be validated before it is sent."""

    table: str
    column: str
    parameter: str | None = None
    literal: str | Decimal | None = None


class WriteConfiner:
    """Confines one write."""

    def __init__(
        self, statement: Statement, conditions: Conditions, write: Write, inserted: Sequence[Inserted], *, by_key: bool
    ) -> None:
        self._statement = statement
        self._conditions = conditions
        self._write = write
        self._inserted = inserted
        self._by_key = by_key
        self.table: Table = find_table(statement, conditions.catalog, write.name, write.target)
        self._columns = {conditions.catalog.fold(column): column for column in self.table.columns}
        self.returning = Returning(statement, self.table, write.alias, write.body)
        self.stored: list[Stored] = []
        self.assigned = {star[-1] for star in self.returning.stars}
        """The tokens that may stand for a hidden column: where it is set, and the stars that are spelled out."""
        self.adds_returning = False
        self._visible = statement.rest(write.body)
        self._sets_key = False

    @property
    def source(self) -> Source:
        """PostgreSQL's RETURNING also calls the row `old` and `new`."""
        statement, write = self._statement, self._write
        return Source(self.table, {write.name.name, statement.name(write.body - 1), "old", "new"}, self._visible, True)

    def confine(self) -> None:
        statement, write = self._statement, self._write
        if write.verb != "delete" and statement.syntax.has_conflict_resolutions:
            self._forbid_replacing()
        checks = self._insert() if write.verb == "insert" else self._update() if write.verb == "update" else None
        if write.verb == "delete":
            self._restrict("delete", statement.where(write.target.start), self._cascades(None))
        check = " AND ".join(checks.stored(self.returning.row)) if checks else ""
        self.adds_returning = bool(check and not self.returning.items)
        is_before_limit = write.verb != "insert" and statement.syntax.returns_before_limit
        ends = [lambda index: statement[index].key in ("order", "limit")] if is_before_limit else []
        self.returning.finish(check, statement.until(write.body, *ends).stop)

    def _forbid_replacing(self) -> None:
        """REPLACE deletes any row in its way. A table's definition may ask for it, unless the write says otherwise."""
        table, write = self.table, self._write
        if not (table.scope or table.access or may_reach_others(self._conditions.catalog, table)):
            return
        if write.resolution == "replace":
            reason = "OR REPLACE deletes any row in its way, whoever owns it; use ON CONFLICT DO UPDATE"
            raise self._statement.refuse(reason, write.start)
        if write.resolution is None and table.is_external:
            self._statement.append(write.start, " OR ABORT")

    def _update(self) -> RowChecks:
        statement, write = self._statement, self._write
        keyword = statement.until(write.body, lambda index: statement[index].key == "set").stop
        assignments = statement.until(keyword + 1, statement.starts_from, statement.starts_clause)
        checks = RowChecks(self.table, self._conditions, write.alias, inserted=self._inserted)
        failures = self._assign(assignments, checks)
        for rule in filter(None, (rule_of(self.table, "read"), rule_of(self.table, "update"))):
            self._conditions.tables_read.update(rule.tables)
        if self._sees_own_changes() and not statement.starts_from(assignments.stop):
            # With FROM, SQLite works out every new row before it changes the first.
            statement.append(assignments[-1], " FROM (SELECT 1)")
        self._restrict("update", statement.where(assignments.start), failures)
        return checks

    def _restrict(self, operation: Operation, where: Span, failures: dict[Check, str]) -> None:
        """Limit the write to the rows that the operation reaches, and make it fail if one of them meets a failure."""
        statement, conditions, alias = self._statement, self._conditions, self._write.alias
        reached = list(filter(None, [conditions.reaches(self.table, operation, alias, by_key=self._by_key)]))
        if failures and varies(statement, where, conditions.catalog):
            raise statement.refuse("A write whose rows are checked can't pick them at random", where.start)
        # The database may evaluate a check before the other conditions, so the check repeats them.
        chosen = [*reached, *([f"({statement.text(where)})"] if where else [])]
        for check, failure in failures.items():
            is_safe = f"({' AND '.join([*chosen, f'({failure})'])}) IS NOT TRUE"
            reached.append(conditions.check(is_safe, check, self.table.full_name))
        if operation == "delete" and self._sees_own_changes():
            # With a correlated subquery, SQLite finds every row before it deletes the first.
            reached.append(f"EXISTS (SELECT {alias}.{conditions.quote(next(iter(self.table.columns)))})")
        if reached:
            statement.restrict(where, " AND ".join(reached))

    def _sees_own_changes(self) -> bool:
        return self._statement.syntax.sees_own_changes and self.table.name in self._conditions.tables_read

    def _cascades(self, values: dict[str, Value] | None) -> dict[Check, str]:
        """`values` are those that an update sets."""
        conditions, alias = self._conditions, self._write.alias
        if values is None:
            danger = reaches_others(conditions, self.table, alias)
            return {Check.CASCADE: danger} if danger else {}
        dangers = []
        for name, value in values.items():
            if danger := reaches_others(conditions, self.table, alias, (name,)):
                is_kept = f"({value.sql}) = {alias}.{conditions.quote(name)}"
                is_known = value.form in ("literal", "parameter", "expression")
                dangers.append(f"({is_kept}) IS NOT TRUE AND ({danger})" if is_known else danger)
        return {Check.CASCADE: " OR ".join(dangers)} if dangers else {}

    def _assign(self, assignments: Span, checks: RowChecks) -> dict[Check, str]:
        """Check a SET clause. Returns the conditions on a row under which the statement must fail."""
        statement = self._statement
        names: list[int] = []
        spans: list[Span | None] = []
        for item in statement.split(assignments):
            equals = statement.until(item.start, lambda index: statement[index].key in ("=", "==")).stop
            value = Span(equals + 1, item.stop)
            if statement[item.start].key != "(":
                names.append(item.start)
                # A hidden column may keep or extend its own value, as in `secret = coalesce(:secret, secret)`.
                same = (i for i in value if statement[i].is_name and statement.name(i) == statement.name(item.start))
                self.assigned.update(same)
                # Anything longer than a name is an element or a field, which leaves the rest of the value unknown.
                spans.append(value if equals == item.start + 1 else None)
                continue
            several = [name.start for name in statement.split(statement.inside(item.start))]
            row = row_of(statement, value)
            names += several
            spans += row if row is not None and len(row) == len(several) else [None] * len(several)
        columns = self._column_list(names)
        values = self._values(dict(zip(columns, spans, strict=True)))
        for index, name in zip(names, columns, strict=True):
            is_stamp = not self._may_set(name) and self.table.columns[name].auto == "update"
            if not (self._may_set(name) or (is_stamp and values[name].form != "literal")):
                raise self._unwritable(name, index)
        checks.sets_key = not values.keys().isdisjoint(self.table.key)
        self._sets_key |= checks.sets_key
        self._check_row(checks, dict(zip(columns, spans, strict=True)))
        passes = checks.passes_check(values)
        return ({Check.ACCESS: f"({passes}) IS NOT TRUE"} if passes else {}) | self._cascades(values)

    def _may_set(self, name: str) -> bool:
        return name not in self.table.columns or self.table.columns[name].writable

    def _unwritable(self, name: str, index: int) -> Denied:
        return Denied(f"The column {name} of {self.table.name} is not writable", self._statement[index].start)

    def _insert(self) -> RowChecks:
        statement, start = self._statement, self._write.body
        has_list = statement[start].key == "(" and statement[start + 1].key not in ("select", "with", "values", "(")
        is_empty = statement.matches(start, "(", ")", "values", "(", ")")  # MySQL's DEFAULT VALUES.
        column_list = statement.inside(start) if has_list and not is_empty else None
        if column_list is not None:
            start = column_list.stop + 1
        if statement[start].key == "overriding":
            start += 3
        source = statement.until(start, statement.starts_upsert, lambda index: statement[index].key == "returning")
        self._visible = statement.rest(source.stop)
        rule_of(self.table, "insert")
        ignored, is_upsert = self._confine_upserts(source.stop)
        skips = statement.starts_upsert(source.stop) or self._write.resolution == "ignore"
        action: OnConflict = "update" if is_upsert else "nothing" if skips else "fail"
        checks = RowChecks(self.table, self._conditions, None, ignored, self._inserted, action)
        checks.sets_key = self._sets_key
        checks.is_one_row = statement[start].key == "values" and len(statement.split(source)) == 1
        if is_empty or statement.matches(source.start, "default", "values"):
            for column, value in checks.apply({}).items():
                statement.replace(source, f"({self._conditions.quote(column)}) VALUES ({value})")
            return checks
        if column_list is None:
            # The order of the columns in the database may not be the catalog's.
            if checks.apply({name: Value(name, "expression") for name in self.table.columns}) or not self.table.is_open:
                raise statement.refuse(f"An INSERT into {self.table.name} must name its columns", self._write.start)
            return checks
        columns = self._column_list([name.start for name in statement.split(column_list)])
        rows = (
            [row_of(statement, row) for row in statement.split(source[1:])]
            if statement[start].key == "values"
            else [None]
        )
        for row in (list(batch_of(statement, source)) or [selected_by(statement, source)]) if None in rows else rows:
            self._check_writable(columns, row if row and len(row) == len(columns) else None)
        if None in rows:
            for row in batch_of(statement, source):
                for column, span in zip(columns, row, strict=False):
                    self._note_stored(column, span)
            self._insert_query(checks, columns, source)
        else:
            for row in filter(None, rows):
                if len(row) != len(columns):
                    raise statement.refuse(f"This row has {len(row)} values for {len(columns)} columns", row[0].start)
                for value in self._check_row(checks, dict(zip(columns, row, strict=True))):
                    statement.append(row[-1][-1], f", {value}")
        if self.table.owner is not None and self.table.owner not in columns:
            statement.append(column_list[-1], f", {self._conditions.quote(self.table.owner)}")
        return checks

    def _check_writable(self, columns: list[str], row: list[Span] | None) -> None:
        """Toolspec's own INSERTs give a column its default. `stored` lets a constant be compared with that."""
        for place, name in enumerate(columns):
            if self._may_set(name) or name == self.table.owner:
                continue
            span = row[place] if row else None
            if span and self._statement[span.stop - 2].key == "as":
                span = span[:-2]
            column, form = self.table.columns[name], self._value(span).form if span else None
            is_flag = span and self._statement.text(span).lower() == str(column.default).lower()
            # Toolspec sends the time and a new UUID itself, and only the session can tell those from a handler's.
            is_made = column.is_generated and column.kind != "integer" and form != "literal"
            if form == "default" or (form == "null" and not column.has_default) or is_flag or is_made:
                continue
            if not span or column.has_default or column.is_generated or form not in ("parameter", "literal"):
                raise self._unwritable(name, self._write.body)
            self._note_stored(name, span)

    def _insert_query(self, checks: RowChecks, columns: list[str], source: Span) -> None:
        """Select from the query, and check each row on its way."""
        statement, rows = self._statement, self._conditions.alias("rows")
        names = [self._conditions.alias("value") for _ in columns]
        values = {column: Value(f"{rows}.{name}", "expression") for column, name in zip(columns, names, strict=True)}
        if not checks.apply(values):
            return
        # PostgreSQL gives a constant the type of its column only in the outermost SELECT, so it is moved there.
        for place, constant in self._selected_constants(source, len(columns)):
            values[columns[place]] = self._value(constant)
            statement.replace(constant, "NULL")
        selected = {column: value.sql for column, value in values.items()} | checks.apply(values)
        # WHERE keeps SQLite from reading the ON of an upsert as part of a join.
        statement.replace(
            source,
            f"WITH {rows} ({', '.join(names)}) AS MATERIALIZED ({statement.text(source)}) "
            f"SELECT {', '.join(selected.values())} FROM {rows} WHERE TRUE",
        )

    def _selected_constants(self, query: Span, width: int) -> Iterator[tuple[int, Span]]:
        statement = self._statement
        items = selected_by(statement, query)
        if len(items) == width and not statement.syntax.is_loosely_typed:
            for place, item in enumerate(items):
                is_alone = len(item) == 1 or (len(item) == 3 and statement[item[1]].key == "as")
                first = statement[item.start]
                if is_alone and (first.kind in ("string", "parameter") or first.key == "null"):
                    yield place, item[:1]

    def _confine_upserts(self, index: int) -> tuple[list[Sequence[str]], bool]:
        """Confine each DO UPDATE. Returns the unique columns on which a row is skipped, and whether one is updated."""
        statement, is_upsert = self._statement, False
        ignored: list[Sequence[str]] = list(self.table.unique_sets) if self._write.resolution == "ignore" else []
        while statement.starts_upsert(index):
            target = statement.until(index + 2, lambda index: statement[index].key == "do")
            if statement[target.start].key == "(":
                self.assigned.update(statement.inside(target.start))
            if statement[target.stop + 1].key == "nothing":
                ignored += self._conflict_columns(target)
                index = target.stop + 2
            else:
                index, is_upsert = self._confine_upsert(statement.until(target.stop + 3, statement.starts_clause)), True
        if index < statement.rest(self._write.start).stop and statement[index].key != "returning":
            raise statement.refuse("The end of this INSERT is not understood", index)
        return ignored, is_upsert

    def _confine_upsert(self, assignments: Span) -> int:
        """A row that is in the way fails the statement, unless the caller may update it. Returns the clause's end."""
        statement, conditions, table, alias = self._statement, self._conditions, self.table, self._write.alias
        failures = self._assign(assignments, RowChecks(table, conditions, alias, (), self._inserted, "update"))
        where = statement.where(assignments.start)
        # Each test is made only if the one before it holds.
        tests = [f"({statement.text(where)})"] if where else []
        if readable := conditions.holds(table, "read", alias, by_key=True):
            tests.insert(0, conditions.check(readable, Check.COLLISION, table.full_name))
        if table.restricts("update") and (may_update := conditions.holds(table, "update", alias, by_key=True)):
            tests.append(conditions.check(may_update, Check.ACCESS, table.full_name))
        tests += [conditions.check(f"({each}) IS NOT TRUE", check, table.full_name) for check, each in failures.items()]
        condition = reduce(lambda inner, outer: f"CASE WHEN {outer} THEN {inner} END", reversed(tests)) if tests else ""
        if where:
            statement.replace(where, condition)
        elif condition:
            statement.restrict(where, condition)
        return where.stop

    def _conflict_columns(self, target: Span) -> Sequence[Sequence[str]]:
        statement = self._statement
        if not target or statement[target.start].key != "(":
            return self.table.unique_sets
        items = statement.split(statement.inside(target.start))
        # An index on an expression, or on some rows only, can't be told from its columns.
        is_plain = items[-1].stop == target[-1] and all(len(item) == 1 for item in items)
        return [self._column_list([item.start for item in items])] if is_plain else []

    def _check_row(self, checks: RowChecks, spans: dict[str, Span | None]) -> list[str]:
        """Put the checks on the row's values. Returns the values that must be added to the row."""
        values = self._values(spans)
        for column, span in spans.items():
            if span is not None:
                self._note_stored(column, span)
        added = []
        for column, sql in checks.apply(values).items():
            if column not in spans:
                added.append(sql)
            elif (span := spans[column]) is None:
                raise self._statement.refuse(f"{column} must be set by itself, to a whole value", self._write.start)
            else:
                self._statement.replace(span, sql)
        return added

    def _values(self, spans: dict[str, Span | None]) -> dict[str, Value]:
        unknown = Value("", "unrepeatable", self._statement[self._write.start].start)
        return {column: unknown if span is None else self._value(span) for column, span in spans.items()}

    def _note_stored(self, column: str, span: Span) -> None:
        statement = self._statement
        if len(span) > 5 and statement.matches(span.start, "cast", "(") and statement.matches(span[-3], "as", "real"):
            span = span[2:-3]  # SQLAlchemy is told to send a number of single precision so.
        if len(span) == 6 and statement.matches(span[1], "::", "timestamp") and statement[span[5]].key == "zone":
            span = span[:1]
        if self._value(span).form not in ("literal", "parameter"):
            return
        token, stored = self._statement[span.start], Stored(self.table.name, column)
        if token.kind == "parameter":
            self.stored.append(replace(stored, parameter=token.text[1:]))
        elif (quote := token.text[0]) in "'\"":
            self.stored.append(replace(stored, literal=token.text[1:-1].replace(quote * 2, quote)))
        elif token.text.replace(".", "", 1).isdecimal():
            self.stored.append(replace(stored, literal=Decimal(token.text)))

    def _value(self, span: Span) -> Value:
        return value_of(self._statement, span, self._conditions.catalog)

    def _column_list(self, names: list[int]) -> list[str]:
        statement = self._statement
        columns: list[str] = []
        self.assigned.update(names)
        for index in names:
            name = statement.name(index)
            if name in statement.syntax.row_ids and name not in self._columns:
                raise statement.refuse(f"{name} may be another name for the key; name the column itself", index)
            if (column := self._columns.get(name, name)) in columns:
                raise statement.refuse(f"{name} is given twice", index)
            columns.append(column)
        return columns
