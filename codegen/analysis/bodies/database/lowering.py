"""Write a declared body as SQL, which is then checked, confined and run as that of a `sql` body is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Unpack

from .... import ir
from ....naming import Namespace, snake
from ....runtime.db import engines
from ....runtime.db.printing import MATCHES
from ....runtime.db.statement import CALLER
from ...context import BodyContext
from ..sql.catalogs import dialect_of
from ..sql.finishing import Argument, Options, finish_generated

_OPERATORS = {"eq": "=", "ne": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_ARITHMETIC = {"add": "+", "subtract": "-"}
# Text that reads the same between quotes in every dialect.
_PLAIN_TEXT = re.compile(r"[\w .,:/+-]*", re.ASCII)


class Lowering:
    """The statements of one body, which share their parameters."""

    def __init__(self, context: BodyContext, table: ir.Table) -> None:
        self._context, self._table = context, table
        self._dialect = engines.dialect(dialect_of(context.spec))
        self._name = self._dialect.quote(table.schema, table.sql_name)
        self._arguments: dict[str, Argument] = {}
        self._names = Namespace()

    def listing(self, body: ir.List) -> ir.Plan:
        conditions = [self._condition(each) for each in body.where]
        for each in body.filters:
            where = [self._condition(condition) for condition in each.where]
            if where and each.when:
                name = self._parameter(ir.Holds(each.when), f"if_{each.when[0].argument.parameter}", form="boolean")
                where = [f"({name} IS NULL OR {_all(where) if len(where) == 1 else f'({_all(where)})'})"]
            conditions += where
        if body.search is not None:
            words = self._parameter(ir.Words(body.search.text, body.search.typos), "words", form="words")
            texts = ", ".join(map(self._searched, body.search.columns))
            conditions.append(f"({words} IS NULL OR {MATCHES}({words}, {texts}))")
        source = f"FROM {self._name}{_where(conditions)}"
        text = f"SELECT {self._listed(body.projection.columns)} {source}{self._order(body.order)}"
        if body.limit or body.offset:
            text += f" LIMIT {self._count(body.limit or ir.Constant(None, optional=True), 'limit')}"
            text += f" OFFSET {self._count(body.offset, 'offset')}" if body.offset else ""
        is_read = body.reads("rows") or body.page
        rows = self._finish(text, alone=True, paged=bool(body.page), projection=body.projection) if is_read else None
        count = self._finish(f"SELECT count(*) AS total {source}", "total", alone=True) if body.reads("total") else None
        return ir.Plan(read=rows, count=count)

    def getting(self, body: ir.Get) -> ir.Plan:
        keys = [self._table.columns[name] for each in ir.find(body.returns, ir.Children) for name in each.key.targets]
        return self._reading(body, [*body.columns_of("row"), *keys], self._matching(body))

    def creating(self, body: ir.Create) -> ir.Plan:
        given = body.set
        values = {each.column: self._inserted(each) for each in given}
        optional = [each for each in given if each.may_be_absent and each.column.has_default]
        made = (each for each in self._table.columns.values() if each.is_generated and each.kind == "uuid")
        for column in (each for each in made if each.name != self._table.owner):
            values[column] = self._parameter(ir.NewUuid(), f"new_{column.name}", column)
        row = f"({self._listed(values)}) VALUES ({', '.join(values.values())})" if values else "DEFAULT VALUES"
        left_out: dict[str, tuple[str, ...]] = {each.column.name: (values[each.column][1:],) for each in optional}
        return self._writing(body, f"INSERT INTO {self._name} {row}", ir.Plan(), given, optional=left_out)

    def updating(self, body: ir.Update) -> ir.Plan:
        where = self._matching(body)
        plan = self._before(body, where)
        values = {each.column: self._assigned(each) for each in body.set}
        optional = {each.column.name: [self._names_of(each)] for each in body.set if each.may_be_absent}
        for column in body.clearable:
            given = next((each.value for each in body.set if each.column == column), None)
            assert body.clear is not None
            flag = self._parameter(ir.Cleared(column.name, body.clear, given), f"clear_{column.name}", form="boolean")
            if column not in values or column.name in optional:
                optional.setdefault(column.name, []).append(flag[1:])
            values[column] = f"CASE WHEN {flag} THEN NULL ELSE {values.get(column, self._column(column))} END"
        plan = replace(plan, changes=tuple(name for names in optional.values() for name in names if body.needs_one_of))
        # The check of a foreign key rides on one of its values, so its columns stay together.
        composite = {name for key in self._table.foreign_keys if len(key.columns) > 1 for name in key.columns}
        left_out = {name: tuple(names) for name, names in optional.items() if name not in composite}
        assignments = ", ".join(f"{self._column(column)} = {value}" for column, value in values.items())
        text = f"UPDATE {self._name} SET {assignments}{_where(where)}"
        return self._writing(body, text, plan, body.set, optional=left_out)

    def deleting(self, body: ir.Delete) -> ir.Plan:
        where = self._matching(body)
        plan = self._before(body, where)
        if plan.read and not self._locks(body):
            where += [self._condition(each) for requirement in body.require for each in requirement.conditions]
        return self._writing(body, f"DELETE FROM {self._name}{_where(where)}", plan, ())

    def children(self, key: ir.ForeignKey, parent: ir.Table, projection: ir.Projection) -> ir.Statement:
        """The rows that refer to the one in the variable `row`."""
        conditions = []
        for name, target in zip(key.columns, key.targets, strict=True):
            value = ir.ColumnValue("row", parent.columns[target])
            conditions.append(self._condition(ir.Condition(self._table.columns[name], "eq", value)))
        order = self._order([ir.Ordering(self._table.columns[name], False) for name in self._table.oldest_first])
        text = f"SELECT {self._listed(projection.columns)} FROM {self._name}{_where(conditions)}{order}"
        return self._finish(text, self._table.name, alone=True, projection=projection)

    def _before(self, body: ir.Targeted, where: Sequence[str]) -> ir.Plan:
        """The row is read first if a requirement, or the result, needs it as it was."""
        if not body.require and not body.reads("before"):
            return ir.Plan()
        return self._reading(body, body.columns_of("before"), where)

    def _locks(self, body: ir.Targeted) -> bool:
        """A lock takes the right to update the row, which one who may delete it need not have."""
        needs_other_right = isinstance(body, ir.Delete) and self._table.restricts("update")
        return not isinstance(body, ir.Get) and self._dialect.has_row_locks and not needs_other_right

    def _reading(self, body: ir.Targeted, columns: Iterable[ir.Column], where: Sequence[str]) -> ir.Plan:
        shown = list(dict.fromkeys(each.name for each in columns))
        flags = Namespace(self._table.columns)
        tests = {flags.claim("allowed"): _all([*map(self._condition, each.conditions)]) for each in body.require}
        results = [*map(self._dialect.quote, shown), *(f"({test}) AS {name}" for name, test in tests.items())]
        text = f"SELECT {', '.join(results) or '1 AS found'} FROM {self._name}{_where(where)}"
        is_get = isinstance(body, ir.Get)
        statement = self._finish(
            text + " FOR UPDATE" * self._locks(body),
            "" if is_get else "before",
            alone=is_get,
            names_one_row=not is_get,
            projection=body.projection,
        )
        return ir.Plan(read=statement, flags=tuple(tests))

    def _writing(
        self,
        body: ir.DatabaseBody,
        text: str,
        plan: ir.Plan,
        assignments: Sequence[ir.Assignment],
        optional: dict[str, tuple[str, ...]] | None = None,
    ) -> ir.Plan:
        table, is_many = self._table, isinstance(body, ir.Targeted) and body.many
        computed = [each.column for each in assignments if each.operation in _ARITHMETIC]
        returned = [*body.columns_of("rows" if is_many else "row"), *computed]
        order = tuple(name for name in table.key if not table.columns[name].hidden) if body.reads("rows") else ()
        returned += [table.columns[name] for name in order]
        # A write through a view's trigger doesn't count its rows on every database.
        if returned or table.is_view or body.reads("rows") or body.reads("row"):
            text += f" RETURNING {self._listed(returned)}"
        lookups = tuple(filter(None, (self._lookup(key, assignments) for key in table.foreign_keys)))
        statement = self._finish(
            text,
            names_one_row=not is_many,
            projection=body.projection,
            optional=optional or {},
            computed=tuple(f"{table.name}.{each.name}" for each in computed),
        )
        return replace(plan, lookups=lookups, write=statement, order=order)

    def _lookup(self, key: ir.ForeignKey, assignments: Sequence[ir.Assignment]) -> ir.Reference | None:
        """The policy checks a foreign key too, but can't say which value was wrong, nor tell of a shared table."""
        values = {each.column.name: each.value for each in assignments if each.operation == "set" and each.value}
        names = [name for name in key.columns if name != self._table.owner]
        target = self._context.spec.tables.get(key.table)
        if target is None or values.keys().isdisjoint(names) or ir.Constant(None) in map(values.get, names):
            return None
        given = {name: values.get(name, ir.Constant(None, optional=True)) for name in names}
        is_readable = not (target.is_closed or (target.access and not target.access.rule("read")))
        if not is_readable or any(self._table.columns[name].any_row for name in names):
            return None
        pairs = [
            (own, target.columns[other]) for own, other in zip(key.columns, key.targets, strict=True) if own in given
        ]
        if any(column.hidden for _, column in pairs):
            return None
        quote = self._dialect.quote
        same = [
            f"{quote(column.name)} = {self._operand(given[own], self._table.columns[own])}" for own, column in pairs
        ]
        text = f"SELECT 1 AS found FROM {quote(target.schema, target.sql_name)}{_where(same)}"
        quoted = [part for value in given.values() for part in (", ", value)][1:]
        missing = ir.Text((f"{target.label} ", *quoted, " not found"))
        return ir.Reference(self._finish(text, target.name), given, missing)

    def _matching(self, body: ir.Targeted) -> list[str]:
        return [self._condition(each) for each in body.where]

    def _condition(self, condition: ir.Condition) -> str:
        column, operator, value = condition.column, condition.operator, condition.value
        left = self._column(column)
        if value == ir.Constant(None):
            return f"{left} IS {'NULL' if operator == 'eq' else 'NOT NULL'}"
        right = self._operand(value, column, many=operator == "in")
        if operator == "in":
            test = f"{left} IN ({right})"
        elif column.is_ranked and operator not in ("eq", "ne"):
            test = f"{self._rank(column, left)} {_OPERATORS[operator]} {self._rank(column, right)}"
        else:
            test = f"{left} {_OPERATORS[operator]} {right}"
        if operator == "ne" and column.nullable:
            test = f"({test} OR {left} IS NULL)"
        return f"({right} IS NULL OR {test})" if value.may_be_absent else test

    def _inserted(self, assignment: ir.Assignment) -> str:
        assert assignment.value is not None
        column = assignment.column
        value = self._operand(assignment.value, column, is_stored=True)
        if assignment.may_be_absent and column.default is not None:
            return f"coalesce({value}, {self._operand(ir.Constant(column.default), column)})"
        return value

    def _assigned(self, assignment: ir.Assignment) -> str:
        column, value, old = assignment.column, assignment.value, self._column(assignment.column)
        if value is None:
            return f"NOT {old}"
        if assignment.operation == "set":
            new = self._operand(value, column, is_stored=True)
        else:
            start = f"coalesce({old}, 0)" if column.nullable else old
            new = f"{start} {_ARITHMETIC[assignment.operation]} {self._operand(value, column, is_added=True)}"
        return f"coalesce({new}, {old})" if assignment.may_be_absent else new

    def _names_of(self, assignment: ir.Assignment) -> str:
        assert assignment.value is not None
        return self._operand(assignment.value, assignment.column)[1:]

    def _operand(
        self,
        value: ir.Expression,
        column: ir.Column,
        *,
        many: bool = False,
        is_stored: bool = False,
        is_added: bool = False,
    ) -> str:
        """A value that stands beside this column: as a literal where that is plain, and else as a parameter."""
        if isinstance(value, ir.Constant):
            items = value.value if many and isinstance(value.value, list) else [value.value]
            literals = [_literal(each, column) for each in items]
            if literals and None not in literals:
                return ", ".join(map(str, literals))
        wanted = f"{CALLER}{value.name}" if isinstance(value, ir.CallerValue) else value.parameter or column.name
        name = self._parameter(value, wanted, column, many=many)
        known = self._arguments[name[1:]]
        self._arguments[name[1:]] = replace(
            known, stored_in=[column] if is_stored else known.stored_in, added_to=column if is_added else known.added_to
        )
        return name

    def _parameter(
        self,
        value: ir.Expression,
        wanted: str,
        column: ir.Column | None = None,
        *,
        many: bool = False,
        form: str | None = None,
    ) -> str:
        """A parameter has one type, so a value has one for each column that it stands beside."""
        for name, each in self._arguments.items():
            if (each.value, each.column, each.is_list) == (value, column, many):
                return f":{name}"
        is_callers = wanted.startswith(CALLER)
        if is_callers:
            name = self._names.claim(wanted if wanted not in self._names else f"{wanted}.again")
        else:
            name = self._names.claim(snake(wanted, "value").strip("_") or "value")
        label = _label(value, column) if column and not is_callers else column.name if column else value.parameter
        self._arguments[name] = Argument(value, column, label, form=form, is_list=many)
        return f":{name}"

    def _count(self, value: ir.Expression, word: str) -> str:
        if isinstance(value, ir.Constant) and value.value is not None:
            return str(value.value)
        return self._parameter(value, value.parameter or word, form="count")

    def _column(self, column: ir.Column) -> str:
        return self._dialect.quote(column.name)

    def _listed(self, columns: Iterable[ir.Column]) -> str:
        return ", ".join(dict.fromkeys(map(self._column, columns))) or "1 AS found"

    def _searched(self, column: ir.Column) -> str:
        is_text = column.type is not None and column.type.name == "text"
        text = self._column(column) if is_text else f"CAST({self._column(column)} AS text)"
        return f"coalesce({text}, '')" if column.nullable else text

    def _rank(self, column: ir.Column, value: str) -> str:
        """An enum's values sort in the order in which it declares them, and before any that a later spec adds."""
        labels = [self._operand(ir.Constant(label), column) for label in column.schema["enum"] if label is not None]
        branches = " ".join(f"WHEN {label} THEN {place}" for place, label in enumerate(labels))
        return f"CASE {value} {branches}{'' if column.nullable else f' ELSE {len(labels)}'} END"

    def _order(self, order: Sequence[ir.Ordering]) -> str:
        """Nulls come last, so the order is the same on every database."""
        terms = []
        for each in order:
            name = self._column(each.column)
            term = self._rank(each.column, name) if each.column.is_ranked else name
            terms.append(term + " DESC" * each.descending + " NULLS LAST" * each.column.nullable)
        return f" ORDER BY {', '.join(terms)}" if terms else ""

    def _finish(self, text: str, role: str = "", **options: Unpack[Options]) -> ir.Statement:
        return finish_generated(text, self._arguments, role, self._context, **options)


def _all(conditions: Sequence[str]) -> str:
    return " AND ".join(conditions)


def _where(conditions: Sequence[str]) -> str:
    return f" WHERE {_all(conditions)}" if conditions else ""


def _literal(value: object, column: ir.Column) -> str | None:
    if value is None or (column.kind == "boolean" and isinstance(value, bool)):
        return "NULL" if value is None else str(value).upper()
    if column.kind == "integer" and type(value) is int and abs(value) < 2**63:
        return str(value)
    is_text = column.kind == "string" and column.type is not None and column.type.kind in ("string", "other")
    return f"'{value}'" if is_text and isinstance(value, str) and _PLAIN_TEXT.fullmatch(value) else None


def _label(value: ir.Expression, column: ir.Column) -> str:
    """What a refusal calls the value."""
    quoted = value.quoted if isinstance(value, ir.Text) else []
    sources = " and ".join(each.parameter for each in quoted if each.parameter)
    return value.parameter or (f"{column.name}, made from {sources}," if sources else column.name)
