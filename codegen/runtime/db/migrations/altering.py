"""Work out what changes in one table, and what that does to its rows."""

import json
import math
from typing import Any

import sqlalchemy as sa

from ...data import JsonObject
from ...json_schema.validation import Validator
from ..values import DECIMAL_DIGITS
from .alteration import Alteration
from .comparing import compare
from .ddl import Ddl, run
from .plan import Plan, Risk
from .renames import renamed_values, sources
from .shapes import describe_rule, shape

_NUMBERS = {"integer", "number", "decimal"}


class TablePlanner:
    """Fills in an Alteration, and tells the plan of each change."""

    def __init__(
        self, connection: sa.Connection, ddl: Ddl, plan: Plan, table: sa.Table, present_name: str, old: JsonObject
    ) -> None:
        self._connection, self._ddl, self._plan, self._table = connection, ddl, plan, table
        self._old, self._new = old, shape(table)
        self._inspector = sa.inspect(connection)
        self._present = {column["name"]: column for column in self._inspector.get_columns(present_name)}
        what = f"The column {table.name}."
        found = sources(self._new["columns"], old["columns"], self._present, what, plan.obstacles)
        self.result = Alteration(table, present_name, found)

    def plan_columns(self) -> None:
        table, result = self._table, self.result
        if not self._keeps_its_key():
            result.is_new_key = True
            text = f"Replace the table {table.name}, whose key changes, and lose its {self._rows('TRUE')}"
            self._plan.note(text, Risk.DATA_LOSS)
            return
        found = compare(self._connection, table, result.present_name, result.sources)
        for name in found.removed:
            result.dropped.append(name)
            self._plan.note(f"Drop the column {table.name}.{name}, {self._holding(name)}", Risk.DATA_LOSS)
        for column in table.columns:
            if (source := result.sources.get(column.name)) is None:
                self._add(column)
                self._plan.note(f"Add the column {column}")
                continue
            if source != column.name:
                self._plan.note(f"Rename the column {table.name}.{source} to {column.name}")
            self._change(column, source, source in found.retyped, found.was_nullable.get(source))

    def plan_ownership(self, tables: dict[str, str]) -> None:
        """`tables` has each table's present name."""
        new, found = self._new, self.result.sources
        is_same = all(
            _listed(self._old.get(word)) == [found.get(name, "") for name in _listed(new.get(word))]
            for word in ("owner", "parent")
        )
        is_same = is_same and self._old.get("owner_value", "id") == new.get("owner_value", "id")
        if is_same and "parent" in new:
            is_same = _parent(self._old) == tables.get(_parent(new))
        self.result.has_new_owners = not is_same
        if not is_same and self._count("TRUE"):
            change = f"from {_whose(self._old)} to {_whose(new)}"
            self._plan.note(f"Change whose the rows of {self._table.name} are, {change}", Risk.OWNER_CHANGE)

    def plan_references(self, tables: dict[str, str]) -> None:
        """`tables` has each table's present name."""
        old = [(key["columns"], key["table"]) for key in _foreign_keys(self._old)]
        for key in _foreign_keys(self._new):
            if ([self.result.sources.get(name) for name in key["columns"]], tables.get(key["table"])) not in old:
                self.result.new_references.append(tuple(key["columns"]))

    def plan_rules(self, replaced: set[str]) -> None:
        """Rules that someone else added are left alone. `replaced` has the tables that are made afresh."""
        result, name, inspector = self.result, self.result.present_name, self._inspector
        reflected = (
            *inspector.get_indexes(name),
            *inspector.get_unique_constraints(name),
            *inspector.get_check_constraints(name),
            *inspector.get_foreign_keys(name),
        )
        present = {each["name"] for each in reflected}
        old = {rule: meaning for rule, meaning in self._old["rules"].items() if rule in present}
        # A rule goes with a column that is dropped or renamed, and must not judge one that is half converted.
        moved = {new for new, source in result.sources.items() if new != source}
        touched = {*result.added, *moved, *(n for n in result.converted if self._kind_changes(n))}

        def stays(rule: str) -> bool:
            meaning = self._new["rules"].get(rule)
            if meaning is None or meaning != old.get(rule) or meaning.get("table") in replaced:
                return False
            return touched.isdisjoint(meaning["columns"])

        result.dropped_rules = {rule: meaning["kind"] for rule, meaning in old.items() if not stays(rule)}
        result.added_rules = [rule for rule in self._new["rules"] if not stays(rule)]
        for rule, meaning in old.items():
            if meaning != self._new["rules"].get(rule):
                self._plan.note(f"Drop {describe_rule(self._table.name, meaning)}", can_wait=True)
                self._plan.takes_away = True
        for rule, meaning in self._new["rules"].items():
            if meaning != old.get(rule):
                self._plan.note(f"Add {describe_rule(self._table.name, meaning)}", can_wait=True)

    def _keeps_its_key(self) -> bool:
        key = self._new["key"]
        is_same = [self.result.sources.get(name) for name in key] == self._old["key"]
        return is_same and self._old["numbered"] == self._new["numbered"] and not any(map(self._kind_changes, key))

    def _recorded(self, name: str) -> JsonObject:
        """What the record says of a column. One that was added by hand is taken to be what the spec wants."""
        recorded: JsonObject = self._old["columns"].get(self.result.sources[name], self._new["columns"][name])
        return recorded

    def _kind_changes(self, name: str) -> bool:
        return bool(self._recorded(name)["kind"] != self._new["columns"][name]["kind"])

    def _add(self, column: sa.Column[Any]) -> None:
        filler = self.result.added[column.name] = self._ddl.filler(column)
        if filler is not None:
            self.result.defaults[column.name] = filler
        elif not column.nullable and self._count("TRUE"):
            gone = [name for name in self.result.dropped if name not in self._new["columns"]]
            names = " or ".join(f"`renamed_from: {name}`" for name in gone)
            rename = f"if it was renamed, say {names}; otherwise " if gone else ""
            self._plan.obstacles.append(
                f"The column {column} has no value for the table's {self._rows('TRUE')}; "
                f"{rename}give it a default, or make it nullable"
            )

    def _change(self, column: sa.Column[Any], source: str, is_retyped: bool, was_nullable: bool | None) -> None:
        result, old, new = self.result, self._recorded(column.name), self._new["columns"][column.name]
        kinds = (old["kind"], new["kind"])
        if kinds[0] != kinds[1] and not set(kinds) <= _NUMBERS and kinds != ("integer", "text"):
            text = f"Empty the column {column}, {self._holding(source)}, as it changes from {kinds[0]} to {kinds[1]}"
            self._plan.note(text, Risk.DATA_LOSS)
            result.dropped.append(result.sources.pop(column.name))
            self._add(column)
            return
        is_retyped = is_retyped or _type(old) != _type(new)
        # A value is first judged under its present name, and later converted under its new one.
        before, after = self._ddl.name(source), self._ddl.name(column.name)
        if old["kind"] == "text" and (renames := renamed_values(old, new)):
            for old_value, new_value in renames.items():
                self._plan.note(f"Rename the value {old_value} of {column} to {new_value}")
            cases = " ".join(f"WHEN {self._ddl.text(a)} THEN {self._ddl.text(b)}" for a, b in renames.items())
            before, after = (f"CASE {value} {cases} ELSE {value} END" for value in (before, after))
        if is_retyped:
            is_wider = kinds == ("text", "text") and new.get("length", math.inf) >= old.get("length", math.inf)
            self._plan.note(f"Change the column {column} from {_type(old)} to {_type(new)}", can_wait=not is_wider)
            self._plan.takes_away |= not is_wider
            before, after = self._retype(column, old, new, before, after)
        if "enum" in new and not set(map(repr, old.get("enum", [None]))) <= set(map(repr, new["enum"])):
            listed = ", ".join(self._ddl.text(v) if isinstance(v, str) else str(v) for v in new["enum"])
            self._plan.takes_away = True
            advice = "if a value was renamed, say so with `renamed_values`; otherwise "
            after = self._replace(column, f"{{}} NOT IN ({listed})", "outside its enum", before, after, advice)
        if was_nullable is not None:
            result.nullability.append(column.name)
            text = f"Make the column {column} {'required' if was_nullable else 'nullable'}"
            self._plan.note(text, can_wait=was_nullable)
            self._plan.takes_away |= was_nullable
            if was_nullable:
                after = self._replace(column, "{} IS NULL", "with null", before, after)
        if is_retyped or after != self._ddl.name(column.name):
            result.converted[column.name] = after
        if "items" in new and new["items"] != old.get("items"):
            self._plan.takes_away = True
            self._check_items(column, source)
        if (default := self._present[source]["default"]) is not None and not column.primary_key:
            if is_retyped or old.get("default") != new.get("default") or was_nullable is not None:
                result.stale_defaults.append(column.name)
                default = self._ddl.filler(column)
            if default is not None:
                result.defaults[column.name] = default

    def _retype(
        self, column: sa.Column[Any], old: JsonObject, new: JsonObject, before: str, after: str
    ) -> tuple[str, str]:
        if new["kind"] == "text":
            form = "{}" if old["kind"] == "text" else "CAST({} AS TEXT)"
            length = new.get("length")
            if length and length < old.get("length", length + 1):
                too_long = f"length({form.format(before)}) > {length}"
                if self._count(too_long):
                    form = f"substr({form}, 1, {length})"
                    self._loses(column, f"Cut to {length} characters", too_long)
        elif new["kind"] in _NUMBERS:
            form = self._as_number(column, new, before)
        else:
            form = "{}"
        return form.format(before), form.format(after)

    def _as_number(self, column: sa.Column[Any], new: JsonObject, before: str) -> str:
        if new["kind"] == "number":
            if self._count(inexact := f"{before} NOT BETWEEN -{2**53} AND {2**53}"):
                self._loses(column, "Round to 53 bits", inexact)
            return "{}"
        scale = new.get("scale", 0)
        bound = 10 ** (DECIMAL_DIGITS - scale) if new["kind"] == "decimal" else 2**63 - 1
        exact, form = self._ddl.exact_number, self._ddl.rounded(scale)
        rounded = form.format(before)
        if self._count(too_large := f"{rounded} >= {bound} OR {rounded} <= -{bound}"):
            self._plan.obstacles.append(f"The column {column} is too large for {_type(new)} in {self._rows(too_large)}")
        elif self._count(inexact := f"{rounded} <> {exact.format(before)}"):
            self._loses(column, f"Round to {scale} digits after the point", inexact)
        return form

    def _replace(
        self, column: sa.Column[Any], test: str, described: str, before: str, after: str, advice: str = ""
    ) -> str:
        """The new value, where rows that meet the test get the default, or null. The test starts with `{}`."""
        test = test.removeprefix("{}")
        if not self._count(before + test):
            return after
        filler = self._ddl.filler(column)
        if filler is None and not column.nullable:
            self._plan.obstacles.append(
                f"The column {column} has {self._rows(before + test)} {described}; "
                f"{advice}change them, or give it a default"
            )
            return after
        self._loses(column, "Set to null" if filler is None else "Set to its default", before + test, described)
        return f"CASE WHEN {after}{test} THEN {filler or 'NULL'} ELSE {after} END"

    def _check_items(self, column: sa.Column[Any], source: str) -> None:
        validator, name = Validator({"items": self._new["columns"][column.name]["items"]}), self._ddl.name(source)
        self._plan.inspected.add(self.result.present_name)
        query = f"SELECT CAST({name} AS TEXT) FROM {self._ddl.name(self.result.present_name)} WHERE {name} IS NOT NULL"
        if misfits := sum(not validator.admits(json.loads(text)) for text in run(self._connection, query).scalars()):
            self._plan.obstacles.append(f"The column {column} has {rows(misfits)} that its new `items` refuses")

    def _loses(self, column: sa.Column[Any], action: str, condition: str, described: str = "") -> None:
        if column.primary_key or column.foreign_keys or column.name == self._new.get("owner"):
            # Two users, or two rows, could become one.
            self._plan.obstacles.append(
                f"The column {column} identifies rows or their owners, and no longer fits {self._rows(condition)}"
            )
        self._plan.note(f"{action} the column {column} in {self._rows(condition)} {described}".strip(), Risk.DATA_LOSS)

    def _holding(self, name: str) -> str:
        return f"which has a value in {self._rows(f'{self._ddl.name(name)} IS NOT NULL')}"

    def _rows(self, condition: str) -> str:
        return rows(self._count(condition))

    def _count(self, condition: str) -> int:
        return count(self._connection, self._ddl, self._plan, self.result.present_name, condition)


def count(connection: sa.Connection, ddl: Ddl, plan: Plan, table: str, condition: str = "TRUE") -> int:
    plan.inspected.add(table)
    return int(run(connection, f"SELECT count(*) FROM {ddl.name(table)} WHERE {condition}").scalar_one())


def rows(number: int) -> str:
    return "1 row" if number == 1 else f"{number:,} rows"


def _type(column: JsonObject) -> str:
    size = column.get("length", column.get("scale"))
    return str(column["kind"]) if size is None else f"{column['kind']}({size})"


def _listed(columns: str | list[str] | None) -> list[str]:
    return [columns] if isinstance(columns, str) else columns or []


def _foreign_keys(table: JsonObject) -> list[JsonObject]:
    return [rule for rule in table["rules"].values() if rule["kind"] == "foreign key"]


def _parent(table: JsonObject) -> str:
    columns = set(_listed(table["parent"]))
    return str(next(key["table"] for key in _foreign_keys(table) if set(key["columns"]) == columns))


def _whose(table: JsonObject) -> str:
    if "owner_value" in table:
        return f"`owner: {{{table['owner']}: $caller.{table['owner_value']}}}`"
    return next((f"`{word}: {table[word]}`" for word in ("owner", "parent") if word in table), "`shared` or `access`")
