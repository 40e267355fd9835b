"""Check an access rule, and give it the form in which the policy splices it into any statement.

In that form every column is qualified and every alias is a placeholder, so that no name of a statement can capture a
name of the rule.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from ..ir import Table
from ..problems import suggestion
from ..runtime.db import schema, types
from ..runtime.db.engines.base.translating import TARGET
from ..runtime.db.nodes import call_name
from ..runtime.db.policy.conditions import LOOKUPS
from ..runtime.db.policy.functions import check_calls
from ..runtime.db.policy.lexer import quote_text, tokenize
from ..runtime.db.policy.refusal import RESERVED_PREFIX
from ..runtime.db.policy.statement import Span, Statement
from ..runtime.db.schema import CallerParameter, Operation, Rule
from .catalog import Catalog, Value
from .nodes import RELATION, value_of
from .parameters import Parameters, Use
from .parsing import SqlError, name_of, offset_of, parse
from .portability import TRANSLATED_FOR, translated
from .queries import TABLE
from .rule_types import check_types
from .writes import check_statement

_CALLER = "caller."
_LISTS = ("roles", "scopes")


@dataclass(frozen=True)
class Lookup:
    """A call of `can_read` or `can_write`."""

    table: str
    operation: Operation
    offset: int


def check_rule(
    text: str, table: Table, catalog: Catalog, functions: Collection[str], caller_names: Collection[str]
) -> tuple[Rule, list[Lookup]]:
    """Raises SqlError or Refused, with an offset into the text. The rule's `tables` are those that it names itself."""
    sql = Statement(text, catalog.dialect)
    last = sql.tokens[-1]
    before = f"SELECT 1 FROM {catalog.syntax.quote(table.schema, table.sql_name)} WHERE ("
    try:
        tree = parse(f"{before}{text[: last.start + len(last.text)]})", catalog.dialect)
        rule = _Rule(sql, tree, len(before), catalog)
        lookups = rule.check(caller_names)
        rule.qualify_names()
    except SqlError as error:
        raise SqlError(error.message, min(max(error.offset - len(before), 0), last.start)) from None
    calls = schema.Catalog[Table](functions=[*functions, *LOOKUPS], dialect=catalog.dialect)
    check_calls(sql, calls, {rule.index(each.this) for each in tree.find_all(exp.TableAlias) if each.columns})

    query = f"{before.removesuffix(' WHERE (')} AS {RESERVED_PREFIX}row WHERE {sql.text(sql.whole)}"
    known = {name: Value(each.type) for name, each in rule.callers.items()}
    texts = {catalog.dialect: query}
    try:
        _checked(query, catalog, known)
        for engine in TRANSLATED_FOR if catalog.is_portable else ():
            texts[engine] = translated(_checked(query, catalog, known), engine)
    except SqlError as error:
        raise SqlError(error.message, sql[0].start) from None
    read = [node.meta[TABLE].name for node in tree.args["where"].find_all(exp.Table) if TABLE in node.meta]
    conditions = {engine: _condition(each, engine) for engine, each in texts.items()}
    return Rule(" ".join(text.split()), conditions, rule.callers, tuple(dict.fromkeys(read))), lookups


class _Rule:
    """A rule's tokens, and its tree inside a query of its table. `shift` is how much later a token stands there."""

    def __init__(self, sql: Statement, tree: exp.Expr, shift: int, catalog: Catalog) -> None:
        self._sql, self._tree, self._shift, self._catalog = sql, tree, shift, catalog
        self._condition: exp.Expr = tree.args["where"].this
        self.callers: dict[str, CallerParameter] = {}

    def index(self, node: exp.Expr) -> int:
        return self._sql.index_at(node.meta["start"] - self._shift)

    def check(self, caller_names: Collection[str]) -> list[Lookup]:
        if write := self._tree.find(exp.Insert, exp.Update, exp.Delete, exp.Lock):
            raise SqlError("a rule can only read", write)
        lookups = [self._lookup(call) for call in _lookups(self._tree)]
        placeholders = {str(place): each for place, each in enumerate(self._tree.find_all(exp.Placeholder, bfs=False))}
        names = {place: _caller_name(each, caller_names) for place, each in placeholders.items()}
        for place, each in placeholders.items():
            each.set("this", place)  # Each use of a value has the type of its own place.
        parameters = Parameters({})
        _check(self._tree, self._catalog, parameters)
        check_types(self._condition, self._catalog)
        for place, node in placeholders.items():
            parameter = _parameter(names[place], parameters.uses[place], node)
            spellings = (f"{_CALLER}{parameter.name}{f'.{number}' * (number > 1)}" for number in range(1, 1000))
            name = next(each for each in spellings if self.callers.setdefault(each, parameter) == parameter)
            self._sql.rewrite(self.index(node), f":{name}")
        return lookups

    def _lookup(self, call: exp.Expr) -> Lookup:
        name, *keys = call.expressions or [call]
        function, tables = str(call_name(call)), self._catalog.tables
        if not isinstance(name, exp.Column) or name.table:
            raise SqlError(f"name a table and its key, as in `{function}(teams, team_id)`", call)
        table = tables.get(name.name) or self._catalog.find(name_of(name.this, self._catalog.dialect))
        if table is None:
            raise SqlError(f"unknown table `{name.name}`{suggestion(name.name, tables)}", name)
        if len(keys) != len(table.key) or not keys:
            needs = f"needs its key: {', '.join(table.key)}" if table.key else "can't be used, since it has no key"
            raise SqlError(f"`{function}` of `{table.name}` {needs}", call)
        self._sql.rewrite(self.index(name.this), quote_text(table.name))
        name.replace(exp.Literal.string(table.name))
        return Lookup(table.name, LOOKUPS[function], offset_of(call) - self._shift)

    def qualify_names(self) -> None:
        sql, quote = self._sql, self._catalog.syntax.quote
        row = self._tree.args["from_"].this
        aliases = {id(row): f"{RESERVED_PREFIX}row"}
        for cte in self._tree.find_all(exp.CTE):
            if self._catalog.find(self._name(cte.args["alias"].this)):
                raise SqlError("in a rule, a WITH query can't have the name of a table", cte.args["alias"])
        for source in (each for select in self._condition.find_all(exp.Select, bfs=False) for each in _sources(select)):
            alias = source.args.get("alias")
            if isinstance(source.this, exp.Identifier) or (alias and isinstance(source, exp.Subquery)):
                aliases[id(source)] = new = f"{RESERVED_PREFIX}t{len(aliases)}"
                if alias:
                    index = self.index(alias.this)
                    sql.rewrite(index, new if sql[index - 1].key == "as" else f"AS {new}")
                else:
                    sql.append(self.index(source.this), f" AS {new}")
        for column in self._condition.find_all(exp.Column):
            qualifier = column.args.get("table")
            holder = self._source_of(column, self._name(qualifier) if qualifier else column.meta.get(RELATION))
            if holder is None and self._source_of(column, self._name(column.this)) is not None:
                raise SqlError("a rule can't use a whole row; name its columns", column)
            if holder is None and not qualifier and column.parent_select is self._tree:
                raise SqlError(f"`{column.name}` is not a column of this table", column)
            if id(holder) in aliases:
                last = self.index(qualifier) + 2 if qualifier else self.index(column.this)
                known = value_of(column).column
                name = quote(known.name) if known and holder is row else sql[last].text
                sql.replace(Span(self.index(column.parts[0]), last + 1), f"{aliases[id(holder)]}.{name}")

    def _name(self, identifier: exp.Expr) -> str:
        return self._catalog.fold(name_of(identifier, self._catalog.dialect))

    def _source_of(self, column: exp.Expr, name: str | None) -> exp.Expr | None:
        """The nearest item of a FROM clause that has this name."""
        select = column.parent_select
        while select is not None and name:
            for source in _sources(select):
                alias = source.args.get("alias")
                called = alias.this if alias else source.this
                if isinstance(called, exp.Identifier) and self._name(called) == self._catalog.fold(name):
                    return source
            select = select.parent_select
        return None


def _sources(holder: exp.Expr) -> Iterator[exp.Expr]:
    """The items of a FROM clause, those of bracketed joins included."""
    for clause in filter(None, [holder.args.get("from_"), *(holder.args.get("joins") or ())]):
        source = clause.this
        while isinstance(source, exp.Subquery) and not source.alias and isinstance(source.this, exp.Table):
            source = source.this
        yield source
        yield from _sources(source)


def _lookups(tree: exp.Expr) -> list[exp.Expr]:
    return [call for call in tree.find_all(exp.Anonymous, bfs=False) if call_name(call) in LOOKUPS]


def _check(tree: exp.Expr, catalog: Catalog, parameters: Parameters) -> None:
    """The key that is given to `can_read` is compared with its table's."""
    check_statement(tree, catalog, parameters)
    for call in _lookups(tree):
        table = catalog.tables[call.expressions[0].name]
        for given, name in zip(call.expressions[1:], table.key, strict=True):
            given.meta[TARGET] = table.columns[name].type
            if use := parameters.use_of(value_of(given)):
                use.learn(table.columns[name].type, table.columns[name])


def _checked(query: str, catalog: Catalog, known: Mapping[str, Value]) -> exp.Expr:
    tree = parse(query, catalog.dialect)
    _check(tree, catalog, Parameters(known))
    return tree


def _caller_name(node: exp.Expr, known: Collection[str]) -> str:
    name = node.name.removeprefix(_CALLER)
    if name == node.name:
        raise SqlError(f"a rule has no parameter `:{name}`; it takes the caller's values, as `:caller.id`", node)
    if name not in known:
        advice = f"add `caller: {{{name}: CLAIM}}`" if name != "id" else "the spec needs an `identity` or a `caller`"
        raise SqlError(f"the caller has no `{name}`; {advice}", node)
    return name


def _parameter(name: str, use: Use, node: exp.Expr) -> CallerParameter:
    """A caller needs an id. Any other value may be absent, as a setting may be under PostgreSQL's policies."""
    wanted = use.type or types.TEXT
    item = wanted.item or wanted
    held = types.BIGINT if item.is_numeric else item
    is_list = use.is_list or wanted.kind == "array"
    if name in _LISTS and not is_list:
        raise SqlError(f"`:caller.{name}` is a list; write `'admin' IN (:caller.{name})`", node)
    labels = use.column.labels if use.column else ()
    return CallerParameter(name, held.as_array() if is_list else held, name != "id", labels)


def _condition(query: str, engine: str) -> str:
    """What follows the query's own WHERE, on one line, with placeholders for the aliases."""
    tokens = tokenize(query, engine)
    tokens = tokens[next(place for place, token in enumerate(tokens) if token.key == "where") + 1 :]
    parts = []
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        text = ":" + token.text.removeprefix(RESERVED_PREFIX) if token.text.startswith(RESERVED_PREFIX) else token.text
        is_spaced = token.space and before.key != "(" and token.key != ")"
        parts.append(f" {text}" if is_spaced or (text[0] == ":" and before.is_name and token.is_name) else text)
    return "".join(parts).strip()
