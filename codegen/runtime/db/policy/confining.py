"""Confine one statement to the caller's rows, or refuse it."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from .catalog import Catalog, Dialect, TableName
from .conditions import Conditions
from .functions import check_calls
from .parsing import parse
from .reads import Reads, cte_name, position
from .rows import Inserted
from .statement import Statement
from .writes import Stored, Write, WriteConfiner, find_writes

_FIRST_WORDS = ("select", "with", "values", "(", "insert", "update", "delete")
_READING_WORDS = ("select", "with", "values", "(", "table", "explain", "show", "set", "pragma")


@dataclass(frozen=True)
class Confined:
    sql: str
    """The statement's own text without its comments, and with the conditions and checks added."""
    owners: Mapping[str, TableName]
    """The added `:name` parameters. Each takes the value that the table's owner column has in the caller's rows."""
    writes: bool
    stored: tuple[Stored, ...]


def confine(sql: str, catalog: Catalog) -> Confined:
    """Raises Refused for whatever is not understood, and for any table or function that the catalog doesn't cover.

    A check may repeat a value, so the parameters of a write must have names or numbers. They are left as they are.
    """
    statement = Statement(sql, catalog.dialect)
    writes = list(find_writes(statement))
    _check_words(statement, writes)
    tree = parse(statement)
    if len(list(tree.find_all(exp.Insert, exp.Update, exp.Delete))) != len(writes):
        raise statement.refuse("A write in this statement is not understood", 0)
    aliases = {
        position(statement, alias.this) for alias in tree.find_all(exp.TableAlias) if alias.columns and alias.this
    }
    check_calls(statement, catalog, aliases | {write.target[-1] for write in writes if write.verb == "insert"})

    conditions = Conditions(catalog)
    Reads(statement, tree, conditions, {write.target.start for write in writes}).confine()
    stored: list[Stored] = []
    inserted: list[Inserted] = []
    for write in writes:
        confiner = WriteConfiner(statement, conditions, write, tuple(inserted))
        confiner.confine()
        stored += confiner.stored
        if write.verb == "insert" and (cte := _cte_of(statement, tree, write)) is not None:
            inserted.append(Inserted(confiner.table.name, cte_name(statement, cte), confiner.returned_columns()))
    text = statement.text(statement.whole)
    owners = {name: table for name, table in conditions.parameters.items() if f":{name}" in text}
    return Confined(text, owners, bool(writes), tuple(stored))


def may_write(sql: str, dialect: Dialect) -> bool:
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
        if token.key == "in" and statement.dialect == "sqlite" and after.key != "(" and after.kind != "parameter":
            raise statement.refuse("IN needs a list or a SELECT in brackets", index)
        if token.text == "?" and token.kind == "parameter" and writes:
            raise statement.refuse("The parameters of a write need names", index)


def _cte_of(statement: Statement, tree: exp.Expr, write: Write) -> exp.CTE | None:
    """The CTE whose whole body is this write, if it leaves the returned columns their names."""
    for cte in tree.find_all(exp.CTE):
        name = position(statement, cte.args["alias"].this)
        if statement.matches(name + 1, "as", "(") and write.start == name + 3:
            return cte
    return None
