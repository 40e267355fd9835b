"""A declared body, as the steps of a function of a connection."""

import ast
from dataclasses import dataclass, field

from .. import ir
from ..problems import At, Problems
from ..quoting import Code, f_string, literal
from ..schemas.fitting import misfit
from ..schemas.keywords import JsonObject, Schema, types_of
from ..spec import language
from .assignments import Assignment, assignments, clearing
from .conditions import Condition, column_code, conditions, find_column, when
from .expressions import Root, Scope, Unsound, Value, constant
from .models import Shape
from .roots import Rows, input_root
from .tables import Table

Declared = language.Create | language.Get | language.List


@dataclass
class Body:
    """Lowers one body. Beside the steps, it notes what the tool's class and tests need to know."""

    spec: Declared
    at: At
    table: Table
    tables: dict[str, Table]
    identity: str | None
    model: Shape
    problems: Problems

    steps: list[ir.Step] = field(default_factory=list)
    stored: dict[str, str] = field(default_factory=dict)
    """The column in which each parameter is stored."""
    matched: dict[str, str] = field(default_factory=dict)
    """The column that each parameter must equal."""
    is_idempotent: bool = True

    def __post_init__(self) -> None:
        self._input = input_root(self.model, self.problems)
        self.rows = Rows(self.table, self.problems)
        self._scope = Scope(
            {
                "input": self._input,
                "now": constant("sql.now()", {"type": "string", "format": "date-time"}, self.problems),
                "today": constant("sql.today()", {"type": "string", "format": "date"}, self.problems),
            },
            self.problems,
        )
        self._name = self.table.variable
        self._caller = ""

    def lower(self, returns: object, at_returns: At, output: JsonObject | None) -> Value:
        """Fill in the steps, and give the result. `returns` is None for the body's natural result."""
        spec = self.spec
        many = isinstance(spec, language.List) or (isinstance(spec, language.Delete) and spec.many)
        returns = returns if returns is not None else "$rows" if many else "$row"
        roots: dict[str, Root] = {"row": self.rows.one("row")}
        if many:
            total = constant(
                "total" if isinstance(spec, language.List) else "len(rows)", {"type": "integer"}, self.problems
            )
            roots = {"rows": self.rows.many(selected=isinstance(spec, language.List)), "total": total}
        result: Value | None = None
        try:
            if isinstance(spec, language.Update) and not many:
                roots["before"] = self._before(spec)
            result = self._scope.with_roots(**roots).structure(returns, at_returns, output)
        except Unsound:
            pass  # The rest of the body is still worth checking.
        self._identify()
        if isinstance(spec, language.Create):
            self._create(spec, result.code if result else "")
        elif isinstance(spec, language.List):
            self._list(spec, result.code if result else "")
        else:
            self._single(spec, result.code if result else "")
        if result is None:
            raise Unsound
        return result

    def _step(self, code: str, *tests: str) -> None:
        # A `when` may have made the test of presence that its `where` needs.
        needed = [test for test in tests if not any(other.startswith(f"{test} and ") for other in tests)]
        self.steps.append(ir.Step(code, " and ".join(needed) or None))

    def _identify(self) -> None:
        """A body needs the caller if its table is owned, or if it sets a foreign key to one that is."""
        written = self.spec.set if isinstance(self.spec, language.Create | language.Update) else {}
        referred = [
            self.tables.get(self.table.columns[n].spec.references or "") for n in written if n in self.table.columns
        ]
        table = next((each for each in [self.table, *referred] if each and each.scope), None)
        if table is None or self.identity is None:
            return
        fields = self.model.fields or {}
        if self.identity not in fields or fields[self.identity].may_be_none:
            message = f"`{table.name}` is owned, so the tool needs `{self.identity}` as a required parameter"
            self.problems.add((*self.at, "table"), message)
            return
        for _ in self.tables:
            table = (
                self.tables.get(table.columns[table.spec.parent].spec.references or "", table)
                if table.spec.parent
                else table
            )
        value = self._input([self.identity], self.at, None)
        if table.spec.owner and (reason := misfit(value.schema, table.columns[table.spec.owner].schema, stored=True)):
            self.problems.add((*self.at, "table"), f"`{self.identity}` {reason} by `{table.name}.{table.spec.owner}`")
        self._caller = value.code

    def _before(self, spec: language.Update) -> Root:
        """A toggled column's old value follows from its new one, so the toggle stays one statement."""
        after, before = self.rows.one("row"), self.rows.one("before")

        def root(path: list[str], at: At, target: Schema | None) -> Value:
            if len(path) == 1 and spec.set.get(path[0]) == "$toggle":
                return Value(f"not {after(path, at, target).code}", {"type": "boolean"})
            return before(path, at, target)

        return root

    def _where(self, spec: language.Selecting) -> list[Condition]:
        found = conditions(spec.where, self.table, (*self.at, "where"), self._scope)
        self.matched = {c.value.parameter: c.column.name for c in found if c.operator == "eq" and c.value.parameter}
        always = [f"sql.owned({self._name}, {self._caller})"] * bool(self.table.scope)
        always += [each.code for each in found if not each.may_be_absent]
        annotation = "" if self.table.scope else ": list[sa.ColumnElement[bool]]"
        self._step(f"where{annotation} = [{', '.join(always)}]")
        return found

    def _values(self, found: list[Assignment], first: list[str]) -> str:
        for each in found:
            if each.value is not None and each.value.parameter and not each.is_relative:
                self.stored[each.value.parameter] = each.column.name
        code = "{" + ", ".join([*first, *(f"{literal(each.column.name)}: {each.code}" for each in found)]) + "}"
        return f"sql.given({code})" if any(each.may_be_absent for each in found) else code

    def _create(self, spec: language.Create, result: str) -> None:
        table, owner = self.table, self.table.spec.owner
        found = assignments(spec.set, table, (*self.at, "set"), self._scope, updating=False)
        certain = {
            name for name in spec.set if not any(each.column.name == name and each.may_be_absent for each in found)
        }
        for column in table.columns.values():
            if column.needs_value and column.name not in (*certain, owner):
                why = "is set from an optional parameter" if column.name in spec.set else "is not set"
                self.problems.add(
                    (*self.at, "set", column.name), f"`{column.name}` {why}, but has no default and is not nullable"
                )
        first = []
        if owner:
            target = column_code(table, table.columns[owner])
            first = [f"{literal(owner)}: sql.storable({target}, {self._caller}, {literal(self.identity)})"]
        self.is_idempotent = False
        self._step(f"values = {self._values(found, first)}" if found or first else "values: dict[str, object] = {}")
        self._step(
            "row = " * ("row" in _names_in(result)) + f"sql.insert(db, {self._name}, values{self._and_caller(found)})"
        )

    def _and_caller(self, found: list[Assignment]) -> str:
        return f", {self._caller}" if self._caller and any(each.column.spec.references for each in found) else ""

    def _list(self, spec: language.List, result: str) -> None:
        for each in self._where(spec):
            if each.may_be_absent:
                self._step(f"where.append({each.code})", each.value.presence)
        for index, rule in enumerate(spec.filters):
            at = (*self.at, "filters", index)
            tests = when(rule.when, (*at, "when"), self._scope)
            found = conditions(rule.where, self.table, (*at, "where"), self._scope)
            if certain := [each.code for each in found if not each.may_be_absent]:
                self._step(f"where += [{', '.join(certain)}]", *tests)
            for each in found:
                if each.may_be_absent:
                    self._step(f"where.append({each.code})", *tests, each.value.presence)
        arguments = [f"columns={self.rows.listed or '[]'}", f"order=[{', '.join(self._order(spec))}]"]
        for part in (self._search, self._page):
            try:
                arguments += part(spec)
            except Unsound:
                continue
        counted = "total" in _names_in(result)
        arguments += ["count=True"] * counted
        rows = "rows" if self.rows.listed is not None else "_"
        self._step(
            f"{rows}, {'total' if counted else '_'} = sql.select(db, {self._name}, where, {', '.join(arguments)})"
        )

    def _order(self, spec: language.List) -> list[str]:
        """Ties fall back to oldest first, and nulls come last, so the order is the same on both databases."""
        codes: dict[str, str] = {}
        for index, written in enumerate([*spec.order, *self.table.oldest_first]):
            try:
                column = find_column(
                    self.table, written.removeprefix("-"), (*self.at, "order", index), self._scope, key=False
                )
            except Unsound:
                continue
            if column.is_json:
                self.problems.add((*self.at, "order", index), f"`{column.name}` holds JSON, which has no order")
            code = column_code(self.table, column)
            code = f"sql.rank({code})" if "enum" in column.schema and column.kind == "string" else code
            codes.setdefault(
                column.name, code + ".desc()" * written.startswith("-") + ".nulls_last()" * column.spec.nullable
            )
        return list(codes.values())

    def _search(self, spec: language.List) -> list[str]:
        if spec.search is None:
            return []
        at = (*self.at, "search")
        text = self._scope.value(spec.search.text, (*at, "text"))
        if reason := misfit(text.schema, {"type": "string"}, stored=True):
            self.problems.add((*at, "text"), f"the text to search for {reason}")
        columns = []
        for index, name in enumerate(spec.search.in_):
            column = find_column(self.table, name, (*at, "in", index), self._scope, key=False)
            if column.kind != "string":
                self.problems.add((*at, "in", index), f"`{name}` is not a column of text")
            columns.append(column_code(self.table, column))
        typos = f", typos={spec.search.typos}" * bool(spec.search.typos)
        return [f"matching=sql.search({text.code}, {literal(text.parameter or 'search')}, {', '.join(columns)}{typos})"]

    def _page(self, spec: language.List) -> list[str]:
        arguments = []
        for word, written in (("limit", spec.page.limit), ("offset", spec.page.offset)):
            if written is not None:
                value = self._scope.value(written, (*self.at, "page", word))
                if types_of(value.schema) != {"integer"} or (isinstance(value.data, int) and value.data < 0):
                    self.problems.add((*self.at, "page", word), f"`{word}` must be an integer of 0 or more")
                code = value.code if value.is_literal else f"sql.paging({value.code}, {literal(value.parameter)})"
                arguments.append(f"{word}={code}")
        return arguments

    def _single(self, spec: language.Get, result: str) -> None:
        """`get`, `update` and `delete`."""
        before = len(self.problems)
        found = self._where(spec)
        many = isinstance(spec, language.Delete) and spec.many
        for each in found:
            if each.may_be_absent:
                self.problems.add(
                    each.at,
                    f"`{each.value.parameter}` may be left out, which would widen this `where`; make it required",
                )
        if len(self.problems) == before and not many:
            self._check_one_row(spec, found)
        if many and (spec.require or spec.missing):
            self.problems.add(
                (*self.at, "many"), "`require` and `missing` are about one row, so they don't go with `many`"
            )
        fetch = f"sql.get(db, {self._name}, where)"
        if isinstance(spec, language.Update):
            fetch = f"sql.update(db, {self._name}, where, values{self._changes(spec)})"
        elif isinstance(spec, language.Delete):
            fetch = f"sql.delete(db, {self._name}, where)"
        used = _names_in(result)
        if many:
            self._step("rows = " * ("rows" in used) + fetch)
            return
        missing = self._missing(spec, found)
        is_get = type(spec) is language.Get
        first = "row" if is_get else "before"
        checks = self._requirements(spec, first)
        if checks or "before" in used or is_get:
            needed = first in used or any(first in _names_in(check) for check in checks)
            locked = fetch if is_get else f"sql.get(db, {self._name}, where, lock=True)"
            self._step(f"{first} = " * needed + f"sql.one({locked}, {missing})")
            self.steps += map(ir.Step, checks)
        if not is_get:
            self._step("row = " * ("row" in used) + f"sql.one({fetch}, {missing})")

    def _check_one_row(self, spec: language.Get, found: list[Condition]) -> None:
        fixed = {each.column.name for each in found if each.operator == "eq" and not each.value.optional}
        fixed |= {self.table.spec.owner or ""}
        if not any(fixed.issuperset(names) for names in [(self.table.key.name,), *self.table.unique]):
            other = "use `list`" if type(spec) is language.Get else "say `many: true`"
            self.problems.add(
                (*self.at, "where"), f"`where` may match several rows; give the key or a unique column, or {other}"
            )

    def _changes(self, spec: language.Update) -> str:
        found = assignments(spec.set, self.table, (*self.at, "set"), self._scope, updating=True)
        self.is_idempotent = not any(each.is_relative for each in found)
        code, names = self._values(found, []), [str(each.value.parameter) for each in found if each.value]
        if spec.clear is not None:
            clear = clearing(spec.clear, self.table, (*self.at, "clear"), self._scope)
            code = f"sql.cleared({code}, {clear.code}, {literal(clear.parameter)})"
            names.append(str(clear.parameter))
        elif not spec.set:
            self.problems.add(self.at, "an update needs `set` or `clear`")
        self._step(f"values = {code}")
        if all(each.may_be_absent for each in found):
            self._step(
                f"raise InvalidInput({literal('Nothing to change: give at least one of ' + ', '.join(names))})",
                "not values",
            )
        return self._and_caller(found)

    def _missing(self, spec: language.Get, found: list[Condition]) -> str:
        if spec.missing is not None:
            return self._scope.text(spec.missing, (*self.at, "missing"))
        named = [each.value for each in found if each.operator == "eq" and each.value.parameter]
        return f_string([f"{self.table.label} ", *([Code(named[-1].code), " "] if named else []), "not found"])

    def _requirements(self, spec: language.Get, variable: str) -> list[str]:
        rules = (
            [(spec.require, (*self.at, "require"))]
            if isinstance(spec.require, dict)
            else [(rule, (*self.at, "require", index)) for index, rule in enumerate(spec.require)]
        )
        scope = self._scope.with_roots(row=self.rows.one(variable))
        checks = []
        for rule, at in rules:
            found = conditions(
                {key: value for key, value in rule.items() if key != "else"}, self.table, at, self._scope
            )
            if not isinstance(rule.get("else"), str) or len(rule) < 2:
                self.problems.add(at, "`require` needs conditions, and the message to give if they fail under `else`")
                continue
            for each in found:
                if each.may_be_absent:
                    self.problems.add(each.at, f"`{each.value.parameter}` may be left out; make it required")
            codes = ", ".join(each.code for each in found)
            checks.append(
                f"sql.require(db, {self._name}, [*where, {codes}], {scope.text(rule['else'], (*at, 'else'))})"
            )
        return checks


def _names_in(code: str) -> set[str]:
    """The variables that generated code reads."""
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
