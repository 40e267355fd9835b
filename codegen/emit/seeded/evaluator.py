"""What a declared body must give and leave behind, worked out from its IR on rows in memory.

It follows the manual, and shares nothing with the compiler of statements, whose output the generated tests check.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cmp_to_key
from typing import Any

from rapidfuzz.distance import OSA

from ... import ir
from ...json_schema.keywords import JsonObject, without_null
from ...runtime.db.schema import Operation
from ...runtime.json_schema.subschemas import all_schemas
from .values import (
    ORDERINGS,
    Open,
    Row,
    Rows,
    Test,
    Unpredictable,
    added,
    as_stored,
    can_hold,
    cell,
    compare,
    holds,
    is_exact,
)

# Whether the caller may do an operation to a row of a table.
May = Callable[[ir.Table, Row, Operation], bool]


class Refused(Exception):
    """The call must fail with this code, and with this message if the spec words it."""

    def __init__(self, code: str, message: object = Open.ANY) -> None:
        self.code, self.message = code, message


class Evaluator:
    """One call, on rows that it doesn't change."""

    def __init__(
        self, tables: dict[str, ir.Table], rows: Rows, caller: JsonObject, arguments: JsonObject, may: May
    ) -> None:
        self._tables, self._rows, self._caller, self._may = tables, rows, caller, may
        self._variables: JsonObject = {"arguments": arguments}
        self.effects: dict[str, Rows] = {}
        """What is `inserted`, `updated` (a row's key and its new values) and `deleted` (its key)."""

    def response(self, body: ir.DatabaseBody, envelope: ir.Expression | None) -> Any:
        """Raises Refused if the call must fail."""
        if isinstance(body, ir.Create):
            self._variables["row"] = self._create(body)
        elif isinstance(body, ir.List):
            self._list(body)
        elif isinstance(body, ir.Targeted):
            self._targeted(body)
        self._variables["result"] = result = self.value(body.returns)
        return result if envelope is None else self.value(envelope)

    def tests(self, conditions: Iterable[ir.Condition]) -> list[Test]:
        """The conditions with their values, without those whose parameter the call leaves out."""
        found: list[Test] = []
        for each in conditions:
            value = self.value(each.value)
            if each.operator == "in" and value is not None:
                found.append((each.column, "in", [as_stored(each.column, item) for item in value]))
            elif value is not None or not each.may_be_absent:
                found.append((each.column, each.operator, as_stored(each.column, value)))
        return found

    def where(self, body: ir.List | ir.Targeted) -> list[Test]:
        filters = body.filters if isinstance(body, ir.List) else ()
        applied = (each for each in filters if all(map(self.passes, each.when)))
        return self.tests([*body.where, *(condition for each in applied for condition in each.where)])

    def value(self, node: ir.Expression) -> Any:
        variables = self._variables
        match node:
            case ir.Constant(value):
                return value
            case ir.Argument():
                return self._argument(node)
            case ir.CallerValue(name):
                return int(self._caller[name]) if node.kind == "integer" else str(self._caller[name])
            case ir.Now() | ir.Today():
                return Open.NOW
            case ir.Variable("result", None):
                return variables["result"]
            case ir.Not(operand):
                return value if isinstance(value := self.value(operand), Open) else not value
            case ir.Text(parts):
                texts = [part if isinstance(part, str) else self._as_text(part) for part in parts]
                return Open.ANY if Open.ANY in texts else "".join(map(str, texts))
            case ir.Object(members):
                given = [self.value(each) if key is None else {key: self.value(each)} for key, each in members]
                return {key: each for part in given if isinstance(part, dict) for key, each in part.items()}
            case ir.Array(items):
                return [self.value(each) for each in items]
            case ir.ColumnValue(row, column):
                return _shown(variables[row], column)
            case ir.Row(row, projection):
                return {column.name: _shown(variables[row], column) for column in projection.columns}
            case ir.Rows(projection):
                return _listed(variables["rows"], projection, variables["table"])
            case ir.Children(table, key, projection, order):
                children = self._referring(table, key, variables["row"])
                return _listed(
                    _sorted([each for each in children if self._may(table, each, "read")], order), projection, table
                )
            case ir.Total() | ir.RowCount():
                return variables["total"]
        return Open.ANY

    def _argument(self, node: ir.Argument) -> Any:
        value = self._variables["arguments"]
        for step in node.fields:
            if value is None:
                return None
            value = value.get(step.key, step.default)
        inner = [*all_schemas(node.schema)][1:]
        if (
            isinstance(value, dict | list)
            and value != []
            and any("default" in each or "$ref" in each for each in inner)
        ):
            raise Unpredictable  # Its objects gain their defaults.
        return node.default if value is None else value

    def _as_text(self, node: ir.Expression) -> object:
        """How a fraction or a time reads in a message is left open."""
        value = self.value(node)
        schema = without_null(node.schema)
        is_plain = type(value) is str and schema.get("format") != "date-time"
        return value if is_plain or (type(value) is int and schema.get("type") == "integer") else Open.ANY

    def passes(self, test: ir.ArgumentTest) -> bool:
        value = self.value(test.argument)
        operand: Any = test.operand
        if test.operator in ("eq", "ne"):
            return bool((value == operand) == (test.operator == "eq"))
        if isinstance(operand, tuple):
            return value in operand
        if value is None:
            return False
        return bool(ORDERINGS[test.operator](value, operand))

    def _referred(self, table: ir.Table, key: ir.ForeignKey, row: Row) -> Row | None:
        wanted = [cell(row, table.columns[name]) for name in key.columns]
        others = self._rows.get(key.table, ())
        return next((each for each in others if [each.get(name, Open.ANY) for name in key.targets] == wanted), None)

    def _referring(self, table: ir.Table, key: ir.ForeignKey, row: Row) -> list[Row]:
        return [each for each in self._rows.get(table.name, ()) if self._referred(table, key, each) is row]

    def _matching(self, body: ir.List | ir.Targeted) -> list[Row]:
        tests = self.where(body)
        readable = (row for row in self._rows.get(body.table.name, ()) if self._may(body.table, row, "read"))
        return [row for row in readable if _meets(row, tests)]

    def _list(self, body: ir.List) -> None:
        rows = self._matching(body)
        if body.search:
            words = (self.value(body.search.text) or "").split()
            rows = [row for row in rows if all(_has_word(row, body.search, word) for word in words)]
        paging = (body.page.limit if body.page else body.limit, body.offset)
        limit, offset = (None if each is None else self.value(each) for each in paging)
        self._variables |= {"table": body.table, "rows": _sorted(rows, body.order)[offset:][:limit], "total": len(rows)}

    def _targeted(self, body: ir.Targeted) -> None:
        table = body.table
        if isinstance(body, ir.Update) and not self._new_values(body, {}):
            raise Refused("invalid_input")
        rows = _sorted(self._matching(body), [ir.Ordering(table.columns[name], False) for name in table.key])
        operation: Operation = (
            "update" if isinstance(body, ir.Update) else "delete" if isinstance(body, ir.Delete) else "read"
        )
        found, rows = rows, [row for row in rows if self._may(table, row, operation)]
        if isinstance(body, ir.Update) and not (rows or body.require or body.reads("before")):
            # A reference is looked up before the row that is to get it.
            given = {name: value for name, value in self._new_values(body, {}).items() if table.foreign_key(name)}
            owner = (
                {table.owner: as_stored(table.columns[table.owner], self._caller[table.owner_value])}
                if table.owner
                else {}
            )
            self._check_values(table, owner | given, given)
        if body.missing is not None:
            if found and not rows:
                if not all(_meets(found[0], self.tests(each.conditions)) for each in body.require):
                    raise Unpredictable
                raise Refused("forbidden")
            if not rows:
                raise Refused("not_found", self.value(body.missing))
            self._variables |= {"before": rows[0], "row": rows[0]}
        for each in body.require:
            if not _meets(rows[0], self.tests(each.conditions)):
                raise Refused("conflict", self.value(each.otherwise))
        if isinstance(body, ir.Update):
            changed = [self._update(table, row, self._new_values(body, row)) for row in rows]
            self._check_written(table, changed, "check", replaced=rows)
            rows = changed
        elif isinstance(body, ir.Delete):
            for row in rows:
                self._delete(table, row)
        self._variables |= {"table": table, "rows": rows, "total": len(rows), "row": rows[0] if rows else None}

    def _new_values(self, body: ir.Create | ir.Update, row: Row) -> Row:
        values: Row = {}
        for each in body.set:
            column = each.column
            value: Any = each.value and self.value(each.value)
            if value is None and each.may_be_absent:
                continue
            if each.operation == "set":
                values[column.name] = as_stored(column, value)
            elif isinstance(old := cell(row, column), Open):
                values[column.name] = Open.ANY
            elif each.operation == "toggle":
                values[column.name] = not old
            else:
                values[column.name] = added(old, value if each.operation == "add" else -value)
        cleared = self.value(body.clear) or () if isinstance(body, ir.Update) and body.clear else ()
        if values.keys() & set(cleared):
            raise Refused("invalid_input")
        return values | dict.fromkeys(cleared)

    def _create(self, body: ir.Create) -> Row:
        table, row = body.table, self._new_values(body, {})
        if table.owner:
            row[table.owner] = as_stored(table.columns[table.owner], self._caller[table.owner_value])
        self._check_values(table, row, row)
        for name, column in table.columns.items():
            if column.auto:
                row[name] = Open.NOW
            elif column.is_generated and column.kind == "integer":
                row[name] = max((each[name] for each in self._rows.get(table.name, ())), default=0) + 1
        self._check_written(table, [row], "insert", replaced=[])
        self._noted("inserted", table).append({name: _shown(row, column) for name, column in table.columns.items()})
        return row

    def _update(self, table: ir.Table, row: Row, values: Row) -> Row:
        self._check_values(table, row | values, values)
        if any(
            values.keys() & set(key.targets) and self._referring(other, key, row) for other, key in self._keys(table)
        ):
            raise Unpredictable
        values |= {name: Open.NOW for name, column in table.columns.items() if column.auto == "update"}
        shown = {name: _shown(values, table.columns[name]) for name in values}
        self._noted("updated", table).append(_key_of(table, row) | shown)
        return row | values

    def _delete(self, table: ir.Table, row: Row) -> None:
        deleted = self._noted("deleted", table)
        if _key_of(table, row) in deleted:
            return
        deleted.append(_key_of(table, row))
        for other, key in self._keys(table):
            for child in self._referring(other, key, row):
                # The copy of an external schema may lack the key.
                if (
                    other.is_external
                    or key.on_delete == "restrict"
                    or not (other.access or self._may(other, child, "read"))
                ):
                    raise Unpredictable
                if key.on_delete == "cascade":
                    self._delete(other, child)
                else:
                    emptied = _key_of(other, child) | dict.fromkeys(key.columns)
                    self._noted("updated", other).append(emptied)

    def _noted(self, effect: str, table: ir.Table) -> list[Row]:
        return self.effects.setdefault(effect, {}).setdefault(table.name, [])

    def _keys(self, table: ir.Table) -> Iterator[tuple[ir.Table, ir.ForeignKey]]:
        """The foreign keys to a table."""
        for name in self._rows:
            yield from ((self._tables[name], key) for key in self._tables[name].foreign_keys if key.table == table.name)

    def _check_values(self, table: ir.Table, row: Row, values: Row) -> None:
        if not all(can_hold(table.columns[name], value) for name, value in values.items()):
            raise Unpredictable
        for key in table.foreign_keys:
            cells = [cell(row, table.columns[name]) for name in key.columns]
            if None in cells or (row is not values and not values.keys() & set(key.columns)):
                continue
            if not values.keys() >= set(key.columns) - {table.owner}:
                raise Unpredictable
            names, target = [name for name in key.columns if name != table.owner], self._tables[key.table]
            parent, takes_any = self._referred(table, key, row), any(table.columns[name].any_row for name in names)
            if parent is not None and (takes_any or self._may(target, parent, "read")):
                continue
            # Only a row that the body can look up is reported in words that the manual gives.
            is_secret = target.is_closed or any(target.columns[name].hidden for name in key.targets)
            is_plain = all(type(values.get(name)) in (int, str) and is_exact(table.columns[name]) for name in names)
            if takes_any or is_secret or not is_plain or not names or (target.access and not target.access.read):
                raise Unpredictable
            raise Refused("not_found", f"{target.label} {', '.join(str(values[name]) for name in names)} not found")

    def _check_written(self, table: ir.Table, written: list[Row], operation: Operation, replaced: list[Row]) -> None:
        kept = [row for row in self._rows.get(table.name, ()) if not any(row is each for each in replaced)]
        is_taken = any(clashes(table, row, [*kept, *written[:place]]) for place, row in enumerate(written))
        is_allowed = all(self._may(table, row, operation) for row in written)
        if is_taken and not is_allowed:
            raise Unpredictable
        if is_taken or not is_allowed:
            raise Refused("conflict" if is_taken else "forbidden")


def clashes(table: ir.Table, row: Row, others: list[Row]) -> bool:
    """Whether one of the other rows has this one's key, or its values in unique columns."""
    for names in table.unique_sets:
        own = [cell(row, table.columns[name]) for name in names]
        taken = ([cell(other, table.columns[name]) for name in names] for other in others)
        if None not in own and Open.ANY not in own and own in taken:
            return True
    return False


def _meets(row: Row, tests: Iterable[Test]) -> bool:
    return all(holds(column, cell(row, column), comparison, value) for column, comparison, value in tests)


def _has_word(row: Row, search: ir.Search, word: str) -> bool:
    cells = [cell(row, column) for column in search.columns]
    if Open.ANY in cells or not all(each.isascii() for each in (word, *filter(None, cells))):
        raise Unpredictable
    text, word = " ".join(filter(None, cells)).lower(), word.lower()
    typos = search.typos if len(word) >= 5 and word.isalpha() else 0
    return word in text or any(OSA.distance(word, each) <= typos for each in text.replace("-", " ").split())


def _sorted(rows: list[Row], order: Iterable[ir.Ordering]) -> list[Row]:
    def by_order(one: Row, other: Row) -> int:
        for each in order:
            first, second = cell(one, each.column), cell(other, each.column)
            if first is None or second is None:
                difference = (first is None) - (second is None)
            else:
                difference = compare(each.column, first, second) * (-1 if each.descending else 1)
            if difference:
                return difference
        if one != other:
            raise Unpredictable
        return 0

    return sorted(rows, key=cmp_to_key(by_order))


def _shown(row: Row, column: ir.Column) -> Any:
    value = cell(row, column)
    return value if value is None or is_exact(column) else Open.ANY


def _listed(rows: list[Row], projection: ir.Projection, table: ir.Table) -> list[Row]:
    """The first row whole, and the others by their keys, which keeps the tests short."""
    keys = [column for column in projection.columns if column.name in table.key and is_exact(column)]
    columns = keys if keys and len(keys) == len(table.key) else projection.columns
    return [
        {column.name: _shown(row, column) for column in (columns if place else projection.columns)}
        for place, row in enumerate(rows)
    ]


def _key_of(table: ir.Table, row: Row) -> Row:
    key = {name: _shown(row, table.columns[name]) for name in table.key}
    if not key or Open.ANY in key.values():
        raise Unpredictable
    return key
