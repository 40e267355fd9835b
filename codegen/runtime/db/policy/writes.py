"""Confine each INSERT, UPDATE and DELETE of a statement. The tables that they read are confined beforehand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from .cascades import delete_reaches_others, update_reaches_others
from .catalog import Table, TableName
from .conditions import Conditions
from .functions import VOLATILE
from .lexer import quote_name
from .reads import find_table
from .refusal import RESERVED_PREFIX, Check
from .rows import Inserted, RowChecks, Value
from .statement import Span, Statement

_ROW_IDS = ("rowid", "oid", "_rowid_")
_BYTEWISE = '"C"'
_AFTER_TARGET = ("set", "using", "values", "select", "with", "default", "overriding", "indexed", "not")


@dataclass(frozen=True)
class Stored:
    """A parameter or a literal that is written to a column as it is, so that it can be validated before it is sent."""

    table: TableName
    column: str
    parameter: str | None = None
    literal: str | Decimal | None = None


@dataclass(frozen=True)
class Write:
    verb: str
    start: int
    resolution: str | None
    """The word after SQLite's `INSERT OR` or `UPDATE OR`."""
    name: TableName
    target: Span
    alias: str
    body: int
    """The first token after the table and its alias."""


def find_writes(statement: Statement) -> Iterator[Write]:
    for start, token in enumerate(statement.tokens):
        if token.key not in ("insert", "update", "delete") or (start and statement[start - 1].key not in ("(", ")")):
            continue
        index, resolution = start + 1, None
        if statement[index].key == "or" and statement.dialect == "sqlite":
            index, resolution = index + 2, statement[index + 1].key
        if token.key != "update":
            if statement[index].key != ("into" if token.key == "insert" else "from"):
                continue
            index += 1
        if not statement[index].is_name:
            continue
        name, target = statement.table_name(index + (statement[index].key == "only"))
        body, alias = target.stop, statement[target[-1]].text
        if statement[body].key == "as":
            body, alias = body + 2, statement[body + 1].text
        elif statement[body].is_name and statement[body].key not in _AFTER_TARGET and not statement.starts_clause(body):
            body, alias = body + 1, statement[body].text
        yield Write(token.key, start, resolution, name, target, alias, body)


class WriteConfiner:
    """Confines one write."""

    def __init__(
        self, statement: Statement, conditions: Conditions, write: Write, inserted: Sequence[Inserted]
    ) -> None:
        self._statement = statement
        self._conditions = conditions
        self._write = write
        self._inserted = inserted
        self.table: Table = find_table(statement, conditions.catalog, write.name, write.target)
        self._columns = {conditions.catalog.fold(column): column for column in _column_names(self.table)}
        self.stored: list[Stored] = []

    def confine(self) -> None:
        write = self._write
        if write.resolution == "replace" and (self.table.is_owned or self._reaches_others()):
            reason = "OR REPLACE deletes any row in its way, whoever owns it; use ON CONFLICT DO UPDATE"
            raise self._statement.refuse(reason, write.start)
        if write.verb == "insert":
            self._insert()
        elif write.verb == "update":
            self._update()
        else:
            self._delete()

    def returned_columns(self) -> frozenset[str]:
        """The columns that RETURNING gives under their own names."""
        statement = self._statement
        clause = statement.until(self._write.body, lambda index: statement[index].key == "returning").stop
        columns: set[str] = set()
        for item in statement.split(statement.rest(clause + 1)) if statement[clause].key == "returning" else ():
            if len(item) == 1 or (len(item) == 3 and statement.text(item[:2]) == f"{self._write.alias}."):
                if statement[item[-1]].key == "*":
                    columns.update(self._columns.values())
                elif statement[item[-1]].is_name:
                    columns.add(statement.name(item[-1]))
        return frozenset(columns)

    def _update(self) -> None:
        statement, write = self._statement, self._write
        keyword = statement.until(write.body, lambda index: statement[index].key == "set").stop
        assignments = statement.until(keyword + 1, statement.starts_from, statement.starts_clause)
        self._assign(assignments)
        if self.table.is_owned:
            statement.restrict(statement.where(assignments.start), self._conditions.owned(self.table, write.alias))

    def _delete(self) -> None:
        statement, write = self._statement, self._write
        where = statement.where(write.target.start)
        conditions = [self._conditions.owned(self.table, write.alias)] if self.table.is_owned else []
        if danger := self._reaches_others():
            if self._varies(where):
                raise statement.refuse("A DELETE that cascades can't pick its rows at random", where.start)
            # The database may evaluate the check before the other conditions, so the check repeats them.
            deleted = [*conditions, *([f"({statement.text(where)})"] if where else []), f"({danger})"]
            is_safe = f"({' AND '.join(deleted)}) IS NOT TRUE"
            conditions.append(self._conditions.check(is_safe, Check.CASCADE, self.table.name))
        if conditions:
            statement.restrict(where, " AND ".join(conditions))

    def _reaches_others(self) -> str | None:
        return delete_reaches_others(self._conditions, self.table, self._write.alias)

    def _assign(self, assignments: Span) -> None:
        """Check a SET clause."""
        statement = self._statement
        names: list[int] = []
        spans: list[Span | None] = []
        for item in statement.split(assignments):
            equals = statement.until(item.start, lambda index: statement[index].key in ("=", "==")).stop
            value = Span(equals + 1, item.stop)
            if statement[item.start].key != "(":
                names.append(item.start)
                # Anything longer than a name is an element or a field, which leaves the rest of the value unknown.
                spans.append(value if equals == item.start + 1 else None)
                continue
            several = [name.start for name in statement.split(statement.inside(item.start))]
            row = self._row(value)
            names += several
            spans += row if row is not None and len(row) == len(several) else [None] * len(several)
        columns = self._column_list(names)
        if update_reaches_others(self._conditions.catalog, self.table, columns):
            raise statement.refuse("A change to this key would cascade to rows of other owners", assignments.start)
        checks = RowChecks(self.table, self._conditions, self._write.alias, inserted=self._inserted)
        self._check_row(checks, dict(zip(columns, spans, strict=True)))

    def _insert(self) -> None:
        statement, start = self._statement, self._write.body
        has_list = statement[start].key == "(" and statement[start + 1].key not in ("select", "with", "values", "(")
        column_list = statement.inside(start) if has_list else None
        if column_list is not None:
            start = column_list.stop + 1
        if statement[start].key == "overriding":
            start += 3
        source = statement.until(start, statement.starts_upsert, lambda index: statement[index].key == "returning")
        checks = RowChecks(self.table, self._conditions, None, self._confine_upserts(source.stop), self._inserted)
        if statement.matches(source.start, "default", "values"):
            for column, value in checks.apply({}).items():
                statement.replace(source, f"({quote_name(column)}) VALUES ({value})")
            return
        if column_list is None:
            # The order of the columns in the database may not be the catalog's.
            if checks.apply({column: Value(column, "expression") for column in self._columns.values()}):
                raise statement.refuse(f"An INSERT into {self.table.name} must name its columns", self._write.start)
            return
        columns = self._column_list([name.start for name in statement.split(column_list)])
        rows = [self._row(row) for row in statement.split(source[1:])] if statement[start].key == "values" else [None]
        if None in rows:
            for row in _batch(statement, source):
                for column, span in zip(columns, row, strict=False):
                    self._note_stored(column, span)
            self._insert_query(checks, columns, source)
        else:
            for row in filter(None, rows):
                if len(row) != len(columns):
                    raise statement.refuse(f"This row has {len(row)} values for {len(columns)} columns", row[0].start)
                for value in self._check_row(checks, dict(zip(columns, row, strict=True))):
                    statement.append(row[-1][-1], f", {value}")
        if self.table.owner is not None and self.table.owner.column not in columns:
            statement.append(column_list[-1], f", {quote_name(self.table.owner.column)}")

    def _insert_query(self, checks: RowChecks, columns: list[str], source: Span) -> None:
        """Select from the query, and check each row on its way."""
        statement = self._statement
        names = [f"{RESERVED_PREFIX}value_{number}" for number in range(1, len(columns) + 1)]
        values = {column: Value(name, "expression") for column, name in zip(columns, names, strict=True)}
        if not checks.apply(values):
            return
        # PostgreSQL gives a constant the type of its column only in the outermost SELECT, so it is moved there.
        for place, constant in self._selected_constants(source, len(columns)):
            values[columns[place]] = self._value(constant)
            statement.replace(constant, "NULL")
        selected = {column: value.sql for column, value in values.items()} | checks.apply(values)
        rows = f"{RESERVED_PREFIX}new"
        # WHERE keeps SQLite from reading the ON of an upsert as part of a join.
        statement.replace(
            source,
            f"WITH {rows}({', '.join(names)}) AS MATERIALIZED ({statement.text(source)}) "
            f"SELECT {', '.join(selected.values())} FROM {rows} WHERE TRUE",
        )

    def _selected_constants(self, query: Span, width: int) -> Iterator[tuple[int, Span]]:
        statement = self._statement
        keys = [statement[index].key for index in statement.top_level(query)]
        if statement.dialect != "postgresql" or "select" not in keys or {"union", "intersect", "except"} & set(keys):
            return
        start = statement.until(query.start, lambda index: statement[index].key == "select").stop + 1
        start += statement[start].key == "distinct"
        items = statement.split(statement.until(start, statement.starts_from, statement.starts_clause))
        if len(items) == width:
            for place, item in enumerate(items):
                is_alone = len(item) == 1 or (len(item) == 3 and statement[item[1]].key == "as")
                first = statement[item.start]
                if is_alone and (first.kind in ("string", "parameter") or first.key == "null"):
                    yield place, item[:1]

    def _confine_upserts(self, index: int) -> list[Sequence[str]]:
        """Confine each DO UPDATE. Returns the unique columns on which the INSERT skips a row instead."""
        statement = self._statement
        ignored: list[Sequence[str]] = list(self.table.unique) if self._write.resolution == "ignore" else []
        while statement.starts_upsert(index):
            target = statement.until(index + 2, lambda index: statement[index].key == "do")
            if statement[target.stop + 1].key == "nothing":
                ignored += self._conflict_columns(target)
                index = target.stop + 2
                continue
            assignments = statement.until(target.stop + 3, statement.starts_clause)
            self._assign(assignments)
            where = statement.where(assignments.start)
            if self.table.is_owned:
                owned = self._conditions.owned(self.table, self._write.alias)
                check = self._conditions.check(owned, Check.COLLISION, self.table.name)
                if where:
                    statement.replace(where, f"CASE WHEN {check} THEN ({statement.text(where)}) END")
                else:
                    statement.restrict(where, check)
            index = where.stop
        if index < statement.rest(self._write.start).stop and statement[index].key != "returning":
            raise statement.refuse("The end of this INSERT is not understood", index)
        return ignored

    def _conflict_columns(self, target: Span) -> Sequence[Sequence[str]]:
        statement = self._statement
        if not target or statement[target.start].key != "(":
            return self.table.unique
        items = statement.split(statement.inside(target.start))
        # An index on an expression, or on some rows only, can't be told from its columns.
        is_plain = items[-1].stop == target[-1] and all(len(item) == 1 for item in items)
        return [self._column_list([item.start for item in items])] if is_plain else []

    def _check_row(self, checks: RowChecks, spans: dict[str, Span | None]) -> list[str]:
        """Put the checks on the row's values. Returns the values that must be added to the row."""
        unknown = Value("", "unrepeatable", self._statement[self._write.start].start)
        values = {column: unknown if span is None else self._value(span) for column, span in spans.items()}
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

    def _note_stored(self, column: str, span: Span) -> None:
        if self._value(span).form not in ("literal", "parameter"):
            return
        token, stored = self._statement[span.start], Stored(self.table.name, column)
        if token.kind == "parameter":
            self.stored.append(replace(stored, parameter=token.text[1:]))
        elif token.text.startswith("'"):
            self.stored.append(replace(stored, literal=token.text[1:-1].replace("''", "'")))
        elif token.text.replace(".", "", 1).isdecimal():
            self.stored.append(replace(stored, literal=Decimal(token.text)))

    def _value(self, span: Span) -> Value:
        statement = self._statement
        if not span:
            raise statement.refuse("A value is missing", span.start)
        first, sql = statement[span.start], statement.text(span)
        if len(span) == 1 and first.key in ("null", "default"):
            return Value(sql, "null" if first.key == "null" else "default", first.start)
        if len(span) == 1 and first.kind in ("string", "number"):
            return Value(sql, "literal", first.start)
        if first.kind == "parameter" and _is_at_most_cast(statement, span):
            return Value(sql, "parameter", first.start)
        # Any other collation would make the check match a key that differs from the value.
        collates = any(statement[index].key == "collate" and statement[index + 1].text != _BYTEWISE for index in span)
        return Value(sql, "unrepeatable" if collates or self._varies(span) else "expression", first.start)

    def _varies(self, span: Span) -> bool:
        """Whether the expression may give another value each time."""
        statement, varying = self._statement, VOLATILE | self._conditions.catalog.functions
        calls = (index for index in span if statement[index].is_name and statement[index + 1].key == "(")
        return any(statement.name(index) in varying for index in calls)

    def _row(self, span: Span) -> list[Span] | None:
        """The values of `(a, b)`. None if the span is anything else."""
        statement = self._statement
        if not span or statement[span.start].key != "(" or statement.inside(span.start) != span[1:-1]:
            return None
        return None if statement[span.start + 1].key in ("select", "with", "values") else statement.split(span[1:-1])

    def _column_list(self, names: list[int]) -> list[str]:
        statement = self._statement
        columns: list[str] = []
        for index in names:
            name = statement.name(index)
            if statement.dialect == "sqlite" and name in _ROW_IDS and name not in self._columns:
                raise statement.refuse(f"{name} may be another name for the key; name the column itself", index)
            if (column := self._columns.get(name, name)) in columns:
                raise statement.refuse(f"{name} is given twice", index)
            columns.append(column)
        return columns


def _batch(statement: Statement, query: Span) -> Iterator[list[Span]]:
    """The rows of `SELECT p0, p1 FROM (VALUES …)`, in which SQLAlchemy sends a batch whose order matters."""
    results = statement.until(query.start + 1, statement.starts_from)
    names = [statement[item.start].key for item in statement.split(results)]
    is_batch = names == [f"p{place}" for place in range(len(names))]
    if is_batch and statement.matches(results.stop, "from", "(", "values"):
        for row in statement.split(statement.inside(results.stop + 1)[1:]):
            if statement[row.start].key == "(":
                yield statement.split(statement.inside(row.start))


def _is_at_most_cast(statement: Statement, span: Span) -> bool:
    """Whether a value is one token, perhaps with the cast and the collation that SQLAlchemy adds."""
    if len(span) == 5 and statement[span[3]].key == "collate" and statement[span[4]].text == _BYTEWISE:
        span = span[:3]
    return len(span) == 1 or (len(span) == 3 and statement[span[1]].key == "::")


def _column_names(table: Table) -> Iterator[str]:
    """Every column that the description mentions, even if it lists none."""
    yield from (column.name for column in table.columns)
    yield from (column for key in table.references for column in key.columns)
    yield from [table.owner.column] if table.owner else []
