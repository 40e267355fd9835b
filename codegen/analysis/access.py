"""Check each table's `access`, and the flags of its columns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter

from .. import ir
from ..problems import At, Problem
from ..runtime.db.schema import EVERY_ROW, PORTABLE, Access, Operation, Rule
from ..spec.loading import Source
from ..sql.catalog import Catalog
from ..sql.checking import StatementError, located_in
from ..sql.rules import Lookup, check_rule

_KEYS = ("read", "write", "insert", "update", "delete")
_OPERATIONS: tuple[Operation, ...] = ("read", "insert", "update", "check", "delete")

_Place = tuple[str, Operation]
"""A table's name, and one of its operations."""


def with_access(tables: dict[str, ir.Table], source: Source) -> dict[str, ir.Table]:
    for table in tables.values():
        _check_flags(table, source)
    # A table with an error would be reported again, as unknown in each rule.
    if tables.keys() != source.spec.tables.keys() or all(each.access is None for each in tables.values()):
        return tables
    rules = _Rules(tables, source)
    return {name: replace(table, access=table.access and rules.access(table)) for name, table in tables.items()}


def _check_flags(table: ir.Table, source: Source) -> None:
    at: At = ("tables", table.name, "columns")
    if all(column.hidden for column in table.columns.values()):
        source.problems.add(at, f"every column of `{table.name}` is hidden")
    for name in (name for name, column in table.columns.items() if column.any_row):
        written = source.spec.tables[table.name]
        if name in table.scope:
            source.problems.add(
                (*at, name, "any_row"), f"`{name}` decides whose the row is, so it can't have `any_row`"
            )
        elif not (written.columns[name].references or any(name in key.columns for key in written.foreign_keys)):
            source.problems.add((*at, name, "any_row"), "`any_row` is for a column of a foreign key", key=True)


class _Rules:
    """All the rules of a spec, since each may ask about the rows of any table."""

    def __init__(self, tables: dict[str, ir.Table], source: Source) -> None:
        self._tables, self._source = tables, source
        database = source.spec.database
        dialect = database.dialect if database else PORTABLE[0]
        self._catalog = Catalog(dialect, tables.values(), is_portable=database is None, all_rows=True)
        self._rules: dict[_Place, Rule | None] = {}
        self._lookups: dict[_Place, list[tuple[Lookup, At]]] = {}
        checked = cache(self._check)  # `write` gives several operations, and is reported once.
        for name in (name for name, table in tables.items() if table.access):
            for operation, (at, written) in self._written(name).items():
                self._rules[name, operation], self._lookups[name, operation] = checked(name, at, written)
        self._check_lookups()

    def access(self, table: ir.Table) -> Access:
        if self._source.spec.tables[table.name].access == "database":
            return Access(by_database=True)
        found = {each: self._rules.get((table.name, each)) for each in _OPERATIONS}
        for operation, rule in found.items():
            if rule is not None and rule.sql:
                found[operation] = replace(rule, tables=self._tables_read((table.name, operation)))
        return Access(found["read"], found["insert"], found["update"], found["check"], found["delete"])

    def _written(self, name: str) -> dict[Operation, tuple[At, str | bool]]:
        """The place and the text of each operation's rule."""
        written, problems = self._source.spec.tables[name].access, self._source.problems
        at: At = ("tables", name, "access")
        database, is_reported = self._source.spec.database, any(path[0] == "database" for path in self._source.broken)
        if written == "database" and not (database and database.row_security) and not is_reported:
            problems.add(at, "`access: database` needs `database.row_security`, whose role the policies are to bind")
        if not isinstance(written, dict) or not written:
            if written != "database":
                problems.add(at, f"`access` must be `database`, or give a rule for some of {', '.join(_KEYS)}")
            return {}
        given: dict[str, tuple[At, str | bool]] = {}
        for path, value in _entries(written):
            known = _KEYS if len(path) == 1 else ("using", "check")
            if path[-1] not in known:
                problems.unknown((*at, *path), "key", path[-1], known, key=True)
            elif not isinstance(value, str | bool):
                problems.add((*at, *path), "a rule is a SQL condition or `true`; one that holds `: ` needs quotes")
            else:
                given["update" if path[-1] == "using" else path[-1]] = (*at, *path), value
        for operation in ("insert", "update", "delete") if "write" in given else ():
            given.setdefault(operation, given["write"])
        if "update" in given:
            given.setdefault("check", given["update"])
        elif "check" in given:
            problems.add((*at, "update"), "`check` needs `using`, which says what rows an update reaches")
        return {operation: given[operation] for operation in _OPERATIONS if operation in given}

    def _check(self, name: str, at: At, written: str | bool) -> tuple[Rule | None, list[tuple[Lookup, At]]]:
        if (word := str(written).strip().lower()) in ("true", "false"):
            return (EVERY_ROW if word == "true" else None), []
        spec = self._source.spec
        names = ["id", "roles", "scopes", *spec.caller] if spec.caller is not None else ["id"] * bool(spec.identity)
        functions = spec.database.functions if spec.database else ()
        try:
            with located_in(0):
                rule, lookups = check_rule(str(written), self._tables[name], self._catalog, functions, names)
        except StatementError as error:
            self._report(at, error.offset, error.message)
            return EVERY_ROW, []  # The spec is refused, and no tool is told again that the rule is missing.
        return rule, [(lookup, at) for lookup in lookups]

    def _check_lookups(self) -> None:
        for lookup, at in dict.fromkeys(each for lookups in self._lookups.values() for each in lookups):
            table = self._tables[lookup.table]
            by_rules = isinstance(self._source.spec.tables[table.name].access, dict)
            lacking = [each for _, each in _asked(lookup) if by_rules and self._rules.get((table.name, each)) is None]
            if table.is_closed or lacking:
                self._report(at, lookup.offset, f"`{table.name}` has no rule for `{(lacking or ['read'])[0]}` to ask")
        graph = {place: [p for each, _ in lookups for p in _asked(each)] for place, lookups in self._lookups.items()}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle: list[_Place] = error.args[1][::-1]
            lookup, at = next(each for each in self._lookups[circle[0]] if circle[1] in _asked(each[0]))
            steps = ", which asks ".join(f"`{name}.{operation}`" for name, operation in circle)
            self._report(at, lookup.offset, f"these rules go round in a circle: {steps}; use a subquery for one step")
            # No tool is checked against rules that have no end.
            self._rules, self._lookups = {place: rule and EVERY_ROW for place, rule in self._rules.items()}, {}

    def _tables_read(self, start: _Place) -> tuple[str, ...]:
        seen, waiting, read = {start}, [start], set[str]()
        while waiting:
            place = waiting.pop()
            rule, parent = self._rules.get(place), self._tables[place[0]].parent
            asked = [each for lookup, _ in self._lookups.get(place, ()) for each in _asked(lookup)]
            asked += [(parent.table, "read")] if parent else []
            read |= {*(rule.tables if rule else ()), *(name for name, _ in asked)}
            waiting += set(asked) - seen
            seen.update(asked)
        return tuple(sorted(read))

    def _report(self, at: At, offset: int, message: str) -> None:
        self._source.problems.found.append(Problem(self._source.root.locate_in_text(at, offset), message))


def _entries(written: dict[str, object]) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in written.items():
        if key == "update" and isinstance(value, dict) and value:
            yield from (((key, inner), each) for inner, each in value.items())
        else:
            yield (key,), value


def _asked(lookup: Lookup) -> list[_Place]:
    """`can_write` asks for `read` too."""
    return list(dict.fromkeys([(lookup.table, "read"), (lookup.table, lookup.operation)]))
