"""Confine one statement to the caller's rows, or refuse it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from ..schema import CallerParameter, Catalog, Operation, Table
from .conditions import Conditions
from .functions import check_calls
from .hiding import Source, check_hidden
from .lookups import is_found_by_key
from .parsing import parse, position
from .reads import Reads, cte_name, located
from .rows import Inserted
from .statement import Statement
from .writes import Stored, WriteConfiner
from .written import Write, find_writes

_FIRST_WORDS = ("select", "with", "values", "(", "insert", "update", "delete")
_READING_WORDS = ("select", "with", "values", "(", "table", "explain", "show", "set", "pragma")


@dataclass(frozen=True)
class Confined:
    sql: str
    """The statement's own text without its comments, and with the conditions and checks added."""
    callers: Mapping[str, CallerParameter]
    """The added `:name` parameters. `callers.caller_value` gives the value of each."""
    writes: bool
    stored: tuple[Stored, ...]
    adds_returning: bool
    """The statement gave no rows, and now gives one column for a check. Those rows must be fetched, and dropped."""


def confine(
    sql: str,
    catalog: Catalog[Table],
    *,
    reading: Operation = "read",
    fenced: bool = False,
    is_prepared: bool = True,
    checks_enums: bool = False,
) -> Confined:
    """Raises Refused for whatever is not understood, and for any table or function that the catalog doesn't cover.
    Raises Denied, a kind of Refused, for what the rules let nobody do.

    A check may repeat a value, so the parameters of a write must have names or numbers. They are left as they are.
    With `reading="update"` or `"delete"`, a query sees just the rows that the caller could update or delete. If it is
    `fenced`, none of its expressions is evaluated on any other row, which costs it the use of its own indexes.
    Unless it `is_prepared` in the database, its conditions take the form that is quickest to plan. With
    `checks_enums`, a computed value must be one of its column's.
    """
    statement = Statement(sql, catalog.dialect)
    if statement.syntax.vet:
        statement.syntax.vet(statement, catalog)
    writes = list(find_writes(statement))
    _check_words(statement, writes)
    tree = parse(statement)
    if len(list(tree.find_all(exp.Insert, exp.Update, exp.Delete))) != len(writes):
        raise statement.refuse("A write in this statement is not understood", 0)
    aliases = {
        position(statement, alias.this) for alias in tree.find_all(exp.TableAlias) if alias.columns and alias.this
    }
    check_calls(statement, catalog, aliases | {write.target[-1] for write in writes if write.verb == "insert"})

    conditions = Conditions(catalog, (statement.name(index) for index in statement.whole if statement[index].is_name))
    conditions.checks_enums = checks_enums
    if not is_prepared and len(tables := list(tree.find_all(exp.Table))) == 1:
        conditions.avoids_joins = is_found_by_key(statement, catalog, tables[0], by_parent=False)
    reads = Reads(statement, tree, conditions, {write.target.start for write in writes})
    reads.confine(reading, fenced=fenced)
    sources = [Source(table, {name}, statement.whole) for table, name, _ in reads.sources]
    named = {index for _, _, span in reads.sources for index in span}
    targets = {position(statement, node.parts[0]): node for node in _targets(tree)}
    stored: list[Stored] = []
    inserted: list[Inserted] = []
    adds_returning = False
    for write in writes:
        by_key = write.target.start in targets and is_found_by_key(statement, catalog, targets[write.target.start])
        confiner = WriteConfiner(statement, conditions, write, tuple(inserted), by_key=by_key)
        with located(statement, write.target.start):
            confiner.confine()
        stored += confiner.stored
        sources.append(confiner.source)
        named |= confiner.assigned
        adds_returning |= confiner.adds_returning and statement.enclosing(write.start) < 0
        if write.verb == "insert" and (cte := _cte_of(statement, tree, write)) is not None:
            inserted.append(Inserted(confiner.table.name, cte_name(statement, cte), confiner.returning.columns()))
    check_hidden(statement, sources, named)
    text = statement.text(statement.whole)
    used = set(re.findall(r":(\w+)", text))
    callers = {name: parameter for name, parameter in conditions.callers.items() if name in used}
    return Confined(text, callers, bool(writes), tuple(stored), adds_returning)


def may_write(sql: str, dialect: str) -> bool:
    """Whether a statement that need not be confined looks like a write. This catches mistakes, and proves nothing."""
    statement = Statement(sql, dialect)
    return statement[0].key not in _READING_WORDS or any(find_writes(statement))


def _check_words(statement: Statement, writes: list[Write]) -> None:
    """Refuse other kinds of statement, and the forms that reach a table without FROM."""
    if statement[0].key not in _FIRST_WORDS:
        raise statement.refuse("Only SELECT, INSERT, UPDATE and DELETE can be confined to the caller's rows", 0)
    inserts = {write.target.start - 1 for write in writes if write.verb == "insert"}
    for index, token in enumerate(statement.tokens):
        after = statement[index + 1]
        if token.key == "table" or (token.key == "into" and index not in inserts):
            raise statement.refuse(f"{token.text} is not understood here", index)
        if token.key == "in" and statement.syntax.has_in_table and after.key != "(" and after.kind != "parameter":
            raise statement.refuse("IN needs a list or a SELECT in brackets", index)
        if token.text == "?" and token.kind == "parameter" and writes:
            raise statement.refuse("The parameters of a write need names", index)


def _targets(tree: exp.Expr) -> Iterator[exp.Table]:
    for write in tree.find_all(exp.Update, exp.Delete):
        if isinstance(write.this, exp.Table) and isinstance(write.this.this, exp.Identifier):
            yield write.this


def _cte_of(statement: Statement, tree: exp.Expr, write: Write) -> exp.CTE | None:
    """The CTE whose whole body is this write, if it leaves the returned columns their names."""
    for cte in tree.find_all(exp.CTE):
        name = position(statement, cte.args["alias"].this)
        if statement.matches(name + 1, "as", "(") and write.start == name + 3:
            return cte
    return None
