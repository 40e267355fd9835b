"""Check a row's values inside the statement that writes them, before a constraint can tell of another's rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Literal

from ..schema import Column, ForeignKey, Operation, Table
from .conditions import Conditions, columns_of, rule_of
from .lexer import quote_text
from .refusal import Check, Refused

OnConflict = Literal["fail", "nothing", "update"]


@dataclass(frozen=True)
class Value:
    """What a write gives to a column."""

    sql: str
    form: Literal["null", "default", "literal", "parameter", "expression", "unrepeatable"]
    """An unrepeatable value can't be checked, since a check evaluates the value a second time."""
    offset: int = 0


@dataclass(frozen=True)
class Inserted:
    """A CTE that inserts rows and returns these columns. The rest of its statement sees the rows only there."""

    table: str
    cte: str
    columns: frozenset[str]


@dataclass
class RowChecks:
    """The checks on the rows that one INSERT or one SET clause writes."""

    table: Table
    conditions: Conditions
    alias: str | None = None
    """How an UPDATE names the row as it is. None for an INSERT."""
    ignored_conflicts: Sequence[Sequence[str]] = ()
    """The unique columns on which an INSERT skips a row."""
    inserted: Sequence[Inserted] = ()
    on_conflict: OnConflict = "fail"
    is_one_row: bool = False
    """Whether it is an INSERT of just one row."""
    checks_stored_row: bool = field(default=False, init=False)
    """Whether `stored` must check the access rule, since the values don't settle it."""
    sets_key: bool = field(default=False, init=False)
    """Whether a SET clause of the write names a column of the key."""
    _defaulted: set[ForeignKey] = field(default_factory=set, init=False)

    def apply(self, values: Mapping[str, Value]) -> dict[str, str]:
        """The SQL to write in place of each value that needs a check, and for the owner if an INSERT leaves it out."""
        changed, conditions, syntax = self._owner(values), self.conditions, self.conditions.catalog.syntax
        checks = [*self._references(values), *self._collisions(values), *self._lengths(values), *self._enums(values)]
        checks += self._access(values)
        for carrier in dict(checks):
            value, column = values[carrier], self._column(carrier)
            check = " AND ".join(each for name, each in reversed(checks) if name == carrier)
            sql = f"CASE WHEN {check} THEN {changed.get(carrier, value.sql)}"
            is_text = column.type is not None and column.type.kind == "string"
            is_untyped = value.form in ("literal", "null") or (value.form == "parameter" and value.sql not in check)
            if is_untyped and not (is_text or syntax.is_loosely_typed or syntax.conversions):
                # Inside CASE a value of no type would become text. A second branch gives it the column's type.
                sql += f" ELSE (SELECT {conditions.quote(carrier)} FROM {conditions.name(self.table)} LIMIT 0)"
            changed[carrier] = f"{sql} END"
        return changed

    def passes_check(self, values: Mapping[str, Value]) -> str | None:
        """For a SET clause: holds if the new row would pass its rule. None if that is sure, or is left to `stored`."""
        if (rule := rule_of(self.table, "check")) is None:
            return None
        read = columns_of(rule, self.table, self.conditions.catalog)
        if values.keys().isdisjoint(read) and rule == rule_of(self.table, "update") and not self.table.is_external:
            return None
        self.checks_stored_row = self._can_check_stored_row("check")
        computed = [name for name in read if self._column(name).is_computed]
        if computed and not (self.checks_stored_row or self._can_tell_upserted_rows):
            reason = "so this write can't be checked before it is made"
            raise Refused(f"The rule of {self.table.name} reads the generated column {computed[0]}, {reason}")
        return None if self.checks_stored_row or computed else self._passes("check", values)

    def stored(self, row: str) -> Iterator[str]:
        """The checks on the row as the database stored it, with its defaults and after its triggers."""
        conditions, table, quote = self.conditions, self.table, self.conditions.quote
        # SQLite's RETURNING may forget a column's collation, and that it can be null. So there the row is read again.
        reads_again = conditions.catalog.syntax.sees_own_changes and (self.checks_stored_row or self._defaulted)
        alias = conditions.alias(table.sql_name) if reads_again else row

        def check(holds: str | None, kind: Check, subject: str) -> str:
            if reads_again:
                same = " AND ".join(f"{alias}.{name} IS +{row}.{name}" for name in map(quote, table.key or ["rowid"]))
                holds = f"EXISTS (SELECT 1 FROM {conditions.name(table)} AS {alias} WHERE {same} AND ({holds}))"
            return conditions.check(str(holds), kind, subject)

        if self.checks_stored_row:
            operation: Operation = "insert" if self.alias is None else "check"
            with conditions.without(table, row) if self._sees_the_write(operation) else nullcontext():
                holds = conditions.holds(table, operation, alias, by_key=True)
            yield check(holds, Check.ACCESS, table.full_name)
        if self.on_conflict == "update" and self._can_tell_upserted_rows:
            updated, inserted = (conditions.holds(table, each, row, by_key=True) for each in ("check", "insert"))
            own = {name: f"{row}.{quote(name)}" for name in table.key}
            was_there = conditions.exists(conditions.name(table), conditions.alias(table.sql_name), own)
            holds = f"CASE WHEN {was_there} THEN {updated or 'TRUE'} ELSE {inserted or 'TRUE'} END"
            yield from [check(holds, Check.ACCESS, table.full_name)] if updated or inserted else ()
        for key in (key for key in table.foreign_keys if key in self._defaulted):
            refers = self._refers(key, [f"{alias}.{quote(name)}" for name in key.columns], {})
            yield check(refers, Check.REFERENCE, conditions.catalog.tables[key.table].full_name)

    def _owner(self, values: Mapping[str, Value]) -> dict[str, str]:
        column, is_insert = self.table.owner, self.alias is None
        if column is None or not (is_insert or column in values):
            return {}
        owner = self.conditions.owner(self.table)
        if column not in values or values[column].form == "default" or (is_insert and values[column].form == "null"):
            return {column: owner}
        is_caller = f"({values[column].sql}) = {owner}"
        condition = f"({is_caller}) IS NOT FALSE" if is_insert else is_caller
        check = self.conditions.check(condition, Check.OWNER, self.table.full_name)
        return {column: f"CASE WHEN {check} THEN {owner} END"}

    def _access(self, values: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """An INSERT's rule is checked on its values where they settle it, so that it comes before any constraint."""
        if self.alias is not None or (rule := rule_of(self.table, "insert")) is None:
            return
        read = columns_of(rule, self.table, self.conditions.catalog)
        carriers = [name for name, value in values.items() if value.form != "default"]
        is_known = bool(carriers) and all(self._is_known(name, values) for name in read)
        # The defaults and the triggers of an external table may fill in whatever is left out or null.
        checks_later = self._can_check_stored_row("insert") and (self.table.is_external or not is_known)
        self.checks_stored_row |= checks_later
        if checks_later and not (is_known and values.keys() >= set(read)):
            return
        kept = [name for name in carriers if checks_later or not self._may_take_default(name, values)]
        if not kept:
            raise Refused(f"The rule of {self.table.name} needs this INSERT to set a column that has no default")
        # A row that is skipped is never stored, and so is not checked later.
        passes = self._passes("insert", values, is_final=not checks_later or self.on_conflict == "nothing")
        yield kept[0], self.conditions.check(passes, Check.ACCESS, self.table.full_name)

    def _can_check_stored_row(self, operation: Operation) -> bool:
        """A rule must see the tables as they were, or a new member would let itself in. An upsert has two rules."""
        can_leave_out = self.is_one_row and self.on_conflict == "fail" and self.conditions.catalog.syntax.has_returning
        return self.on_conflict != "update" and (can_leave_out or not self._sees_the_write(operation))

    def _sees_the_write(self, operation: Operation) -> bool:
        rule, syntax = rule_of(self.table, operation), self.conditions.catalog.syntax
        return bool((syntax.sees_own_changes or not syntax.has_returning) and rule and self.table.name in rule.tables)

    @property
    def _can_tell_upserted_rows(self) -> bool:
        """A row was updated if its key was there before. Only an external table may store other values than given."""
        table, syntax = self.table, self.conditions.catalog.syntax
        sees_old_rows = syntax.has_returning and not syntax.sees_own_changes
        return bool(sees_old_rows and table.is_external and table.access and table.key and not self.sets_key)

    def _passes(self, operation: Operation, values: Mapping[str, Value], *, is_final: bool = True) -> str:
        """Holds if a row with these values passes the rule."""
        conditions, rule = self.conditions, rule_of(self.table, operation)
        assert rule is not None
        row, read = conditions.alias("new"), columns_of(rule, self.table, conditions.catalog)
        holds = str(conditions.holds(self.table, operation, row, by_key=True))
        for name in read if self.alias is None else ():
            if not is_final:
                holds += f" OR {row}.{conditions.quote(name)} IS NULL"
            elif name in values and self._may_take_default(name, values):
                holds += f" AND {row}.{conditions.quote(name)} IS NOT NULL"
        stored = {name: self._as_stored(name, values) for name in read}
        if not conditions.catalog.syntax.correlates_from:
            if self.alias is not None:
                stored = {name: conditions.qualified(sql, self.table, self.alias) for name, sql in stored.items()}
            return f"({conditions.with_values(holds, row, stored)}) IS TRUE"
        is_plain = all(name in values and values[name].form in ("literal", "parameter") for name in read)
        texts = [name for name in read if self.table.is_external and self._column(name).kind == "string"]
        # A rule with subqueries reads better with the values in place, and a short one with the columns' names.
        if not read or (is_plain and rule.tables and not texts):
            return conditions.with_values(holds, row, stored)
        rows = "SELECT " + ", ".join(f"{sql} AS {conditions.quote(name)}" for name, sql in stored.items())
        if texts:  # A first query with no rows gives each text its column's collation.
            first = ", ".join(map(conditions.quote, read))
            rows = f"SELECT {first} FROM {conditions.name(self.table)} WHERE FALSE UNION ALL {rows} LIMIT 1"
        return f"EXISTS (SELECT 1 FROM ({rows}) AS {row} WHERE {holds})"

    def _as_stored(self, name: str, values: Mapping[str, Value]) -> str:
        """The value that a column will have, in the column's type. A key that is yet to be numbered equals no other."""
        column = self._column(name)
        is_new_key = self.alias is None and self.table.key == (name,) and column.kind == "integer"
        is_null = self._is_null(name, values) or (is_new_key and name not in values)
        sql = "NULL" if is_null else self._operand(name, values)
        if column.type is None or (name not in values and self.alias is not None):
            return sql
        if self.conditions.catalog.syntax.conversions:
            return f"CAST({sql} AS decimal(65, 0))" if column.type.kind in ("integer", "boolean") else sql
        if not self.conditions.catalog.syntax.is_loosely_typed:
            return f"CAST({sql} AS {column.type.name})"
        affinity = "numeric" if column.type.is_numeric or column.kind == "boolean" else "text"
        return f"CAST({sql} AS {affinity})" if affinity == "numeric" or column.type.kind == "string" else sql

    def _references(self, values: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        for key in self.table.foreign_keys:
            target = self.conditions.catalog.tables[key.table]
            columns = [column for column in key.columns if column != self.table.owner]
            given = [column for column in values if column in columns]
            if not columns or (self.alias is not None and not given) or not _limits_references(target):
                continue
            if any(self._column(name).any_row for name in columns):
                continue
            if not self._is_required(key) and any(self._is_null(column, values) for column in columns):
                continue
            defaulted = [name for name in columns if self.alias is None and self._may_take_default(name, values)]
            self._defaulted.update([key] if defaulted else [])
            if not set(defaulted).issubset(given):
                continue
            refers = self._refers(key, [self._operand(column, values) for column in key.columns], values)
            yield given[0], self.conditions.check(refers, Check.REFERENCE, target.full_name)

    def _refers(self, key: ForeignKey, operands: list[str], values: Mapping[str, Value]) -> str:
        """Holds if the caller may give a foreign key these operands."""
        conditions, target = self.conditions, self.conditions.catalog.tables[key.table]
        wanted = dict(zip(key.targets, operands, strict=True))
        is_unreadable = target.access is not None and target.access.read is None
        ways = ["FALSE" if is_unreadable else conditions.has_row(target, wanted, readable=True)]
        for rows in self.inserted:
            if rows.table == target.name and rows.columns.issuperset(wanted):
                ways.append(conditions.exists(rows.cte, conditions.alias("inserted"), wanted))
        if target is self.table and self.alias is None and all(self._can_compare(name, values) for name in wanted):
            ways.append(" AND ".join(f"{sql} = {self._operand(name, values)}" for name, sql in wanted.items()))
        if self.alias is not None and target.access is not None:
            # A row may keep a reference that another caller gave it.
            kept = zip(key.columns, operands, strict=True)
            ways.append(" AND ".join(f"{sql} = {self.alias}.{conditions.quote(name)}" for name, sql in kept))
        if not self._is_required(key):
            ways += [f"{operand} IS NULL" for operand in operands]
        return " OR ".join(ways)

    def _is_required(self, key: ForeignKey) -> bool:
        """A row with no parent would be nobody's. SQLite numbers a required key that is given as null."""
        columns = (self._column(name) for name in key.columns if name != self.table.owner)
        return key == self.table.parent or not any(column.nullable for column in columns)

    def _collisions(self, values: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """Skipping a row because another owner has its key would lose the row without a word."""
        for columns in self.ignored_conflicts:
            if not set(columns).issuperset(self.table.scope) and all(self._can_compare(c, values) for c in columns):
                wanted = {column: self._operand(column, values) for column in columns}
                is_taken = self.conditions.has_row(self.table, wanted, readable=False)
                check = self.conditions.check(f"NOT {is_taken}", Check.COLLISION, self.table.full_name)
                yield next(column for column in values if column in columns), check

    def _lengths(self, values: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """An argument is validated before it is sent."""
        if self.table.is_external or not self.conditions.catalog.syntax.is_loosely_typed:
            return
        for name, value in values.items():
            limit = self._column(name).rules.get("maxLength")
            is_argument = value.form == "parameter" and not value.sql.startswith(":caller.")
            if (
                limit
                and value.sql
                and not (is_argument or value.form in ("null", "default") or name == self.table.owner)
            ):
                fits = f"coalesce(length({value.sql}), 0) <= {limit}"
                yield name, self.conditions.check(fits, Check.LENGTH, f"{self.table.full_name}.{name}")

    def _enums(self, values: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """A spec's own table has no constraint for one, and a row with another value could not be read."""
        for name, value in values.items() if self.conditions.checks_enums and not self.table.is_external else ():
            column = self._column(name)
            if column.kind == "string" and "enum" in column.rules and value.form == "expression":
                listed = ", ".join(quote_text(each) for each in column.rules["enum"] if each is not None)
                fits = f"(({value.sql}) IN ({listed})) IS NOT FALSE"
                yield name, self.conditions.check(fits, Check.ENUM, f"{self.table.full_name}.{name}")

    def _column(self, name: str) -> Column:
        return self.table.columns.get(name) or Column(name, nullable=True, sql_type="")

    def _is_null(self, column: str, values: Mapping[str, Value]) -> bool:
        form = values[column].form if column in values else "default" if self.alias is None else None
        return form == "null" or (form == "default" and not self._column(column).has_default)

    def _may_take_default(self, column: str, values: Mapping[str, Value]) -> bool:
        """A declared body leaves out such a column, and any check on its value, if its argument is null."""
        may_be_dropped = column in values and values[column].form == "parameter" and self.on_conflict == "fail"
        return self._column(column).has_default and (column not in values or may_be_dropped)

    def _is_known(self, column: str, values: Mapping[str, Value]) -> bool:
        is_null = self._is_null(column, values) and not self._column(column).is_generated
        return is_null or self._can_compare(column, values)

    def _can_compare(self, column: str, values: Mapping[str, Value]) -> bool:
        is_given = column in values and values[column].form in ("literal", "parameter", "expression")
        return is_given or column == self.table.owner

    def _operand(self, column: str, values: Mapping[str, Value]) -> str:
        """The value that the column will have, as SQL to compare with."""
        if column == self.table.owner:
            return self.conditions.owner(self.table)
        if self._can_compare(column, values):
            held = self._column(column).type
            if self.conditions.catalog.syntax.conversions and held and held.kind == "string":
                return f"concat({values[column].sql})"  # As a number, 5 would equal the key '05' and be stored as '5'.
            return f"({values[column].sql})" if values[column].form == "expression" else values[column].sql
        if column not in values and self.alias is not None:
            return f"{self.alias}.{self.conditions.quote(column)}"
        raise Refused(
            f"{self.table.name}.{column} is checked before it is stored, so it needs a value of its own: "
            "no null, default, random value or COLLATE",
            values[column].offset if column in values else 0,
        )


def _limits_references(table: Table) -> bool:
    """Whether there may be rows of the table that a caller can't read, and so can't refer to."""
    rule = table.access.rule("read") if table.access else None
    return bool(table.scope) or (table.access is not None and (rule is None or bool(rule.sql)))
