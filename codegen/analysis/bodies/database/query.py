"""A body on one table, while it is being checked."""

from collections.abc import Iterable
from typing import TypedDict

from .... import ir
from ....json_schema.fitting import misfit, refusal
from ....json_schema.keywords import JsonObject, types_of, without_null
from ....problems import At
from ...callers import for_column, owner_values, owning_table
from ...context import BodyContext
from ...expressions import Reported, Root, single
from .roots import RowRoots, shown


class CommonFields(TypedDict):
    """The fields of `ir.DatabaseBody`."""

    function: str
    input: ir.ModelType
    table: ir.Table
    returns: ir.Expression


class Query:
    def __init__(self, context: BodyContext, table: str, *, sets: Iterable[str] = ()) -> None:
        """`sets` names the columns that the body writes."""
        self.context = context
        self.at = context.at
        self.problems = context.problems
        self.table = context.spec.table(table, (*context.at, "table"))
        self.roots = RowRoots(self.table, context.spec)
        self.scope = context.scope.with_roots(
            now=single(ir.Now(schema={"type": "string", "format": "date-time"}), self.problems),
            today=single(ir.Today(schema={"type": "string", "format": "date"}), self.problems),
        )
        self._check_identity(sets)

    def finish(self, natural: object, **roots: Root) -> CommonFields:
        """Check the result. This comes last, so that the body's other problems are reported even if it raises."""
        return CommonFields(
            function=self.context.spec.query_names.function(self.context.python_name),
            input=self.context.input.type,
            table=self.table,
            returns=self.context.result(self.scope.with_roots(**roots), natural),
        )

    def column(self, name: str, at: At, *, key: bool = True, is_set: bool = False) -> ir.Column:
        if name not in self.table.columns:
            self.problems.unknown(at, "column", name, self.table.columns, key=key)
            raise Reported
        column = self.table.columns[name]
        if is_set and not column.writable:
            self.problems.add(at, f"`{name}` has `writable: false`, so it can't be set", key=key)
            raise Reported
        return column if is_set else shown(column, at, self.problems, key=key)

    def value(self, written: object, column: ir.Column, at: At) -> ir.Expression:
        """An expression that is stored in the column, or compared with it."""
        return for_column(self.scope.value(written, at), column)

    def check_value(
        self, value: ir.Expression, column: ir.Column, at: At, *, stored: bool = False, many: bool = False
    ) -> None:
        """Raise Reported unless the value suits the column. Only one that is `stored` must keep the column's limits."""
        schema = column.schema
        if not stored:
            schema = {key: rule for key, rule in schema.items() if key in ("type", "format", "enum")}
        target: JsonObject = {"type": "array", "items": schema} if many else schema
        subject = f"the value for `{column.name}`"
        quoted = value.quoted if isinstance(value, ir.Text) else []
        reason: str | None
        if absent := next((each for each in quoted if each.optional), None):
            reason = f"`{absent.parameter}` may be left out or null, so this text could hold the word null"
        elif column.kind == "binary" and without_null(value.schema).get("contentEncoding") != "base64":
            reason = f"{subject} must be a parameter whose schema is `{self.table.name}.{column.name}`"
        elif isinstance(value, ir.Constant):
            reason = refusal(value.value, target, subject)
        else:
            given = value.schema
            if many and types_of(given) == {"array"}:
                given, target = without_null(given).get("items", {}), schema
            if schema.get("format") == "date-time-local" and without_null(given).get("format") == "date-time":
                target = {**target, "format": "date-time"}  # An instant is moved to the database's zone.
            reason = misfit(given, target, stored=True)
            reason = reason and f"{subject} {reason}"
        if reason:
            self.problems.add(at, reason)
            raise Reported

    def _check_identity(self, sets: Iterable[str]) -> None:
        """The identity parameter says whose the rows are, if the table is owned or refers to one that is."""
        spec, context = self.context.spec, self.context
        identity = spec.source.spec.identity
        referred = [spec.tables.get(each.table) for each in self.table.foreign_keys if set(each.columns) & set(sets)]
        owned = [each for each in [self.table, *referred] if each and each.scope]
        if identity is None or owner_values(owned, spec.tables) != {"id"}:
            return
        parameter, top = context.input.by_key.get(identity), owning_table(owned[0], spec.tables)
        if parameter is None and spec.source.spec.caller is not None:
            return
        if parameter is None or parameter.may_be_null:
            message = f"`{owned[0].name}` is owned, so the tool needs `{identity}` as a required parameter"
            context.report(("table",), message)
        elif top.owner and (reason := misfit(parameter.schema, top.columns[top.owner].schema, stored=True)):
            context.report(("table",), f"`{identity}` {reason} by `{top.name}.{top.owner}`")
