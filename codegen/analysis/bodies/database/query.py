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
    caller: ir.Expression | None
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
        self.caller = self._caller(sets)

    def finish(self, natural: object, **roots: Root) -> CommonFields:
        """Check the result. This comes last, so that the body's other problems are reported even if it raises."""
        return CommonFields(
            function=self.context.spec.query_names.function(self.context.python_name),
            input=self.context.input.type,
            table=self.table,
            caller=self.caller,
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

    def owner(self) -> ir.Assignment | None:
        """What a new row's owner column is set to."""
        if self.table.owner is None or self.caller is None:
            return None
        column = self.table.columns[self.table.owner]
        is_claim = isinstance(self.caller, ir.Caller)
        value = for_column(ir.CallerValue(self.table.owner_value), column) if is_claim else self.caller
        return ir.Assignment(column, "set", value)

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
            reason = misfit(given, target, stored=True)
            reason = reason and f"{subject} {reason}"
        if reason:
            self.problems.add(at, reason)
            raise Reported

    def _caller(self, sets: Iterable[str]) -> ir.Expression | None:
        """The caller, if the table is owned or the body sets a foreign key to one that is."""
        spec, context = self.context.spec, self.context
        identity = spec.source.spec.identity
        referred = [spec.tables.get(each.table) for each in self.table.foreign_keys if set(each.columns) & set(sets)]
        owned = [each for each in [self.table, *referred] if each and each.scope]
        if not owned:
            return None
        # A spec with an identity parameter and no `caller` is told that its tool lacks the parameter.
        has_identity = identity is not None and (identity in context.input.by_key or spec.source.spec.caller is None)
        if identity is None or not has_identity or owner_values(owned, spec.tables) != {"id"}:
            return ir.Caller()
        table = owned[0]
        parameter = context.input.by_key.get(identity)
        if parameter is None or parameter.may_be_null:
            message = f"`{table.name}` is owned, so the tool needs `{identity}` as a required parameter"
            context.report(("table",), message)
            return None
        top = owning_table(table, spec.tables)
        if top.owner and (reason := misfit(parameter.schema, top.columns[top.owner].schema, stored=True)):
            context.report(("table",), f"`{identity}` {reason} by `{top.name}.{top.owner}`")
        return context.argument([identity], self.at)
