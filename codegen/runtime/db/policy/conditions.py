"""The predicate of each table and operation, as SQL. `owner` and `parent` are shorthand for one."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from ..schema import CallerParameter, Catalog, Operation, Rule, Table
from .callers import owner_parameter
from .lexer import name_of, quote_text, tokenize
from .refusal import RESERVED_PREFIX, Check, Denied, Refused
from .statement import Span, Statement
from .subqueries import is_filter, keep_unjoined, sources_of

# The functions of a rule that ask about a row of another table, and the operation that each asks about.
LOOKUPS: dict[str, Operation] = {"can_read": "read", "can_write": "update"}
ROW = ":row"


class Conditions:
    """Writes the conditions of one statement, and notes the caller's values and the tables that they use."""

    def __init__(self, catalog: Catalog[Table], taken: Iterable[str] = ()) -> None:
        """`taken` are the names in the statement, which no alias of a condition may hide or be hidden by."""
        self.catalog = catalog
        self.quote = catalog.syntax.quote
        self.callers: dict[str, CallerParameter] = {}
        self.tables_read: set[str] = set()
        self.avoids_joins = False
        """Whether the statement finds one row, so that planning a join would take longer than a subquery does."""
        self.checks_enums = False
        self._taken = set(taken)
        self._replaced: dict[str, str] = {}

    @contextmanager
    def without(self, table: Table, row: str) -> Iterator[None]:
        """Conditions see the table without a row that has just been inserted."""
        name, alias = self.name(table), self.alias(table.sql_name)
        same = " AND ".join(f"{alias}.{each} IS +{row}.{each}" for each in map(self.quote, table.key or ["rowid"]))
        self._replaced = {name: f"(SELECT * FROM {name} AS {alias} WHERE NOT ({same}))"}
        try:
            yield
        finally:
            self._replaced = {}

    def reaches(self, table: Table, operation: Operation, alias: str, *, by_key: bool = False) -> str | None:
        """Holds for the rows that the caller may read and, if `operation` says so, update or delete. None for all rows.

        With `by_key` the statement finds few rows, so each looks up its parent. Otherwise the parents lead to the rows.
        """
        operations: list[Operation] = ["read", operation] if table.restricts(operation) else ["read"]
        return (
            " AND ".join(filter(None, (self.holds(table, each, alias, by_key=by_key) for each in operations))) or None
        )

    def holds(self, table: Table, operation: Operation, alias: str, *, by_key: bool = False) -> str | None:
        """One operation's own predicate. Raises Denied if the table has no rule for it."""
        if table.owner is not None:
            return f"{alias}.{self.quote(table.owner)} = {self.owner(table)}"
        if (key := table.parent) is not None:
            values = {
                target: f"{alias}.{self.quote(own)}" for own, target in zip(key.columns, key.targets, strict=True)
            }
            return self._refers(self.catalog.tables[key.table], "read", values, by_key=by_key)
        rule = rule_of(table, operation)
        return None if rule is None else self._instantiate(rule, alias, by_key=by_key)

    def not_readable(self, table: Table, alias: str) -> str:
        """Holds for every other row, those with no owner included."""
        return f"({self.holds(table, 'read', alias, by_key=True) or 'TRUE'}) IS NOT TRUE"

    def owner(self, table: Table) -> str:
        """The parameter that holds what the table's owner column has in the caller's rows."""
        return self._caller(owner_parameter(table))

    def has_row(self, table: Table, values: Mapping[str, str], *, readable: bool) -> str:
        """Holds if a row that the caller can read, or one that they can't, has these values in these columns."""
        alias = self.alias(table.sql_name)
        condition = self.holds(table, "read", alias, by_key=True) if readable else self.not_readable(table, alias)
        return self.exists(self.name(table), alias, values, condition)

    def exists(self, source: str, alias: str, values: Mapping[str, str], condition: str | None = None) -> str:
        """Holds if a row of the source meets the condition, and has these values in these columns."""
        columns = {f"{alias}.{self.quote(column)}": value for column, value in values.items()}
        if not any(map(self._has_bare_name, values.values())):
            tests = [*(f"{column} = {value}" for column, value in columns.items()), *filter(None, [condition])]
            return f"EXISTS (SELECT 1 FROM {source} AS {alias} WHERE {' AND '.join(tests)})"
        # The columns are renamed, or they would hide those of the same name that the values mention.
        keys = {self.alias("key"): column for column in columns}
        rows = f"SELECT {', '.join(f'{column} AS {key}' for key, column in keys.items())} FROM {source} AS {alias}"
        match = " AND ".join(f"{key} = {columns[column]}" for key, column in keys.items())
        return f"EXISTS (SELECT 1 FROM ({rows}{f' WHERE {condition}' if condition else ''}) AS {alias} WHERE {match})"

    def with_values(self, condition: str, row: str, values: Mapping[str, str]) -> str:
        """A condition on a row, with these values in the places of its columns. They must have no bare names."""
        sql = Statement(condition, self.catalog.dialect, is_finished=True)
        folded = {self.catalog.fold(name): value for name, value in values.items()}
        for index in sql.whole:
            if sql[index].text == row and sql[index + 1].key == ".":
                value = folded[sql.name(index + 2)]
                is_whole = value.startswith("CAST(") and value.count("(") == 1 and value.endswith(")")
                sql.replace(Span(index, index + 3), value if is_whole else f"({value})")
        return sql.text(sql.whole)

    def qualified(self, value: str, table: Table, alias: str) -> str:
        """A value of a SET clause, in which no table of a rule can capture a column of the row."""
        sql, columns = (
            Statement(value, self.catalog.dialect, is_finished=True),
            set(map(self.catalog.fold, table.columns)),
        )
        for index in (index for index in sql.whole if sql[index].is_name and sql.name(index) in columns):
            if sql[index - 1].key != "." and sql[index + 1].key not in (".", "("):
                if any(token.key == "select" for token in sql.tokens):
                    raise Refused(f"A rule checks this value, so {sql[index].text} needs its table's name before it")
                sql.rewrite(index, f"{alias}.{sql[index].text}")
        return sql.text(sql.whole)

    def check(self, condition: str, check: Check, subject: str) -> str:
        """Is true if the condition holds, and otherwise makes the statement fail with an error that names it."""
        return self.catalog.syntax.failing_check.format(condition=condition, marker=quote_text(check.marker(subject)))

    def name(self, table: Table) -> str:
        return self.quote(table.schema, table.sql_name)

    def alias(self, word: str) -> str:
        """A short name that nothing else in the statement has."""
        initial = word[0].lower() if word[0].isascii() and word[0].isalpha() else "t"
        names = (f"{initial}{number}" for number in itertools.count(1))
        self._taken.add(name := next(name for name in names if name not in self._taken and not self.catalog.find(name)))
        return name

    def _has_bare_name(self, sql: str) -> bool:
        tokens = tokenize(sql, self.catalog.dialect)
        dots = {place for place, token in enumerate(tokens) if token.key == "."}
        return any(token.is_name and not dots & {place - 1, place + 1} for place, token in enumerate(tokens))

    def _caller(self, parameter: CallerParameter) -> str:
        stem = f"{RESERVED_PREFIX}caller_{len(self.callers) + 1}"
        name = next((name for name, known in self.callers.items() if known == parameter), stem)
        self.callers[name] = parameter
        return f":{name}"

    def _refers(self, table: Table, operation: Operation, values: Mapping[str, str], *, by_key: bool) -> str:
        """Holds if the operation reaches the table's row that has these values."""
        alias = self.alias(table.sql_name)
        condition = self.reaches(table, operation, alias, by_key=by_key)
        source = self._replaced.get(self.name(table), self.name(table))
        if by_key or condition is None:
            found = self.exists(source, alias, values, condition)
            return f"{found[:-1]}{self.catalog.syntax.no_join})" if self.avoids_joins else found
        left, keys = ", ".join(values.values()), ", ".join(f"{alias}.{self.quote(column)}" for column in values)
        rows = f"SELECT {keys} FROM {source} AS {alias} WHERE {condition}"
        return f"{left if len(values) == 1 else f'({left})'} IN ({rows})"

    def _instantiate(self, rule: Rule, row: str, *, by_key: bool) -> str:
        self.tables_read.update(rule.tables)
        sql, syntax = Statement(rule.sql[self.catalog.dialect], self.catalog.dialect), self.catalog.syntax
        aliases = {ROW: row}
        # A function in a FROM clause of the rule keeps its own name or alias, which would hide the row.
        sources = (i for i in sql.whole if sql[i - 1].key in ("from", "join", ",", "as", ")", "lateral"))
        own = {
            sql.name(i) for i in sources if sql[i].is_name and (sql[i + 1].key, sql[i + 2].kind) != ("as", "parameter")
        }
        self._taken |= own
        if name_of(tokenize(row, sql.dialect)[-1], sql.dialect) in own:
            raise Refused(f"The alias {row} is taken by an access rule; choose another")
        for index in (index for index in sources_of(sql) if self._replaced):
            name_there, span = sql.table_name(index)
            if (table := self.catalog.find(*name_there)) and self.name(table) in self._replaced:
                sql.replace(span, self._replaced[self.name(table)])
        for index in (index for index in sql.whole if sql[index].kind == "parameter"):
            text = sql[index].text
            if (parameter := rule.callers.get(text[1:])) is None:
                name, dot, column = text.partition(".")
                aliases[name] = aliases.get(name) or self.alias("t")
                sql.rewrite(index, aliases[name] + dot + column)
            elif parameter.is_list and sql.matches(index - 2, "in", "("):
                is_negated = sql[index - 3].key == "not"
                form = syntax.not_in_list if is_negated else syntax.in_list
                sql.replace(Span(index - 2 - is_negated, index + 2), form.format(self._caller(parameter)))
            else:
                sql.rewrite(index, self._caller(parameter))
        for index in reversed(sql.whole):
            if sql[index].key in LOOKUPS and sql[index + 1].key == "(":
                self._expand_lookup(sql, index, by_key=by_key)
            elif self.avoids_joins and sql.matches(index + 1, "(", "select"):
                keep_unjoined(sql, index)
        has_or = any(sql[index].key in ("or", "xor") for index in sql.top_level(sql.whole))
        return f"({sql.text(sql.whole)})" if has_or else sql.text(sql.whole)

    def _expand_lookup(self, sql: Statement, index: int, *, by_key: bool) -> None:
        """A checked rule has `can_read('table', key…)`, with the spec's name for the table."""
        name, *keys = sql.split(sql.inside(index + 1))
        table, call = self.catalog.tables[sql.text(name)[1:-1].replace("''", "'")], Span(index, keys[-1].stop + 1)
        values = [sql.text(key) if len(key) == 1 else f"({sql.text(key)})" for key in keys]
        # IN gives NULL where EXISTS gives false, which shows under NOT.
        by_key = by_key or not is_filter(sql, call)
        found = self._refers(table, LOOKUPS[sql[index].key], dict(zip(table.key, values, strict=True)), by_key=by_key)
        sql.replace(call, found)


def rule_of(table: Table, operation: Operation) -> Rule | None:
    """The rule under a table's `access`, unless every row passes. Raises Denied if there is none."""
    if table.access is None:
        return None
    if (rule := table.access.rule(operation)) is None:
        verb = "update" if operation == "check" else operation
        raise Denied(f"The access rules of {table.name} let nobody {verb} its rows")
    return rule if rule.sql else None


def columns_of(rule: Rule, table: Table, catalog: Catalog[Table]) -> list[str]:
    """The columns of its own row that a rule reads."""
    sql = Statement(rule.sql[catalog.dialect], catalog.dialect)
    rows = (index for index in sql.whole if sql[index].text.partition(".")[0] == ROW)
    names = {sql[index].text.partition(".")[2] or sql.name(index + 2) for index in rows}
    return [name for name in table.columns if catalog.fold(name) in names]
