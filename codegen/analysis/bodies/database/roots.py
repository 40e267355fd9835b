"""What `$row`, `$before`, `$rows` and `$total` stand for."""

from .... import ir
from ....json_schema.keywords import JsonObject, Named, Schema, object_of, or_null, without_null
from ....problems import At, Problems
from ...context import SpecContext
from ...expressions import Reported, Root, Scope, single


class RowRoots:
    """The roots for a table's rows. A whole row is cut down to what the output schema lists."""

    def __init__(self, table: ir.Table, spec: SpecContext) -> None:
        self._table = table
        self._names = spec.query_names
        self._problems = spec.problems
        self._has_used_rows = False

    def one(self, row: str) -> Root:
        def root(path: list[str], at: At, target: Schema | None) -> ir.Expression:
            if not path:
                projection = self.projection(target, at)
                return ir.Row(row, projection, schema=row_schema(projection))
            name = ".".join(path)
            if name not in self._table.columns:
                self._problems.unknown(at, "column", name, self._table.columns)
                raise Reported
            return _column_value(row, shown(self._table.columns[name], at, self._problems))

        return root

    def selected(self) -> dict[str, Root]:
        """The roots after a `list`."""
        return {"rows": self._many(True), "total": single(ir.Total(schema={"type": "integer"}), self._problems)}

    def written(self) -> dict[str, Root]:
        """The roots after a write with `many`."""
        return {"rows": self._many(False), "total": single(ir.RowCount(schema={"type": "integer"}), self._problems)}

    def _many(self, is_selected: bool) -> Root:
        def root(path: list[str], at: At, target: Schema | None) -> ir.Expression:
            if path or self._has_used_rows:
                self._problems.add(at, "`$rows` has no parts, and can be used once")
                raise Reported
            self._has_used_rows = True
            projection = self.projection(None if target is None else without_null(target).get("items"), at)
            return ir.Rows(projection, is_selected, schema={"type": "array", "items": row_schema(projection)})

        return root

    def projection(self, target: Schema | None, at: At) -> ir.Projection:
        table = self._table
        expected = {} if target is None or isinstance(target, list) else without_null(target)
        if not expected.get("properties"):
            return ir.Projection(
                tuple(column for column in table.columns.values() if column.name != table.owner and not column.hidden)
            )
        columns = []
        for name, schema in expected["properties"].items():
            if name not in table.columns:
                message = f"the result can't match its output schema: `{table.name}` has no column `{name}`"
                self._problems.add(at, message)
                continue
            part = schema if name in expected.get("required", ()) else or_null(schema)
            Scope({}, self._problems).check(_column_value("row", table.columns[name]), part, at, f"`{name}`")
            columns.append(shown(table.columns[name], at, self._problems))
        is_named = isinstance(target, Named) and target.get("properties")
        constant = self._names.column_list(target.name, columns) if isinstance(target, Named) and is_named else None
        return ir.Projection(tuple(columns), constant)


def shown(column: ir.Column, at: At, problems: Problems, *, key: bool = False) -> ir.Column:
    """Raises Reported for a column that only rules may read."""
    if column.hidden:
        problems.add(at, f"`{column.name}` is hidden, so it can't be returned, filtered or sorted on", key=key)
        raise Reported
    return column


def row_schema(projection: ir.Projection) -> JsonObject:
    return object_of({column.name: column.schema_for("output") for column in projection.columns})


def _column_value(row: str, column: ir.Column) -> ir.ColumnValue:
    return ir.ColumnValue(row, column, schema=column.schema_for("output"), optional=column.nullable)
