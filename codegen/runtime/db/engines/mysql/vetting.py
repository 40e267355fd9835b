"""Refuse the forms of MySQL's own that the policy would misread."""

from ...policy.statement import Span, Statement
from ...schema import Catalog, Table
from ...search import fold
from .writes import Write, find_write

_SYNTAX_ELSEWHERE = "array bernoulli conflict filter first glob ilike next normalize overlaps overlay repeatable zone"
_REFUSED: dict[tuple[str, ...], str] = {
    ("on", "duplicate", "key"): "ON DUPLICATE KEY UPDATE changes any row in its way, whoever owns it",
    ("ignore",): "IGNORE turns a failed check into a warning",
    ("for", "system_time"): "Earlier versions of rows can't be confined",
    ("value", "for"): "A sequence can't be confined",
    ("on", "conflict"): "MySQL has no ON CONFLICT",
    **{(word,): f"{word.upper()} is not understood here" for word in ("straight_join", "procedure", "partition")},
    # These are syntax elsewhere. Here they would call a function of the application's.
    **{(word, "("): f"{word} is not a known built-in function" for word in _SYNTAX_ELSEWHERE.split()},
}
_FIRST_WORDS = {keys[0] for keys in _REFUSED}


def vet(statement: Statement, catalog: Catalog[Table]) -> None:
    """Raises Refused."""
    for index, token in enumerate(statement.tokens):
        if token.key in _FIRST_WORDS and not statement.matches(index, "partition", "by"):
            for keys, reason in _REFUSED.items():
                if statement.matches(index, *keys):
                    raise statement.refuse(reason, index)
    _vet_names(statement, catalog)
    write = find_write(statement)
    if write is not None and not write.is_plain:
        forms = "INSERT INTO t (…) VALUES or SELECT, UPDATE t SET c = …, and DELETE FROM t"
        raise statement.refuse(f"A write names one table, and its columns by their bare names: {forms}", write.start)
    for index, token in enumerate(statement.tokens):
        if token.key == "returning" and not (write and write.returning and write.returning.start == index + 1):
            raise statement.refuse("RETURNING ends a write; as a name it needs backticks", index)
        if token.key in ("update", "delete") and statement[index - 1].key != "for" and not write:
            raise statement.refuse("This write is not understood", index)
    for row in write.rows if write else ():
        assert write is not None
        _vet_order(statement, write, row)


def _vet_names(statement: Statement, catalog: Catalog[Table]) -> None:
    """MySQL may take a name for a column's that differs from it by more than the case of ASCII letters."""
    columns = {catalog.fold(name) for table in catalog for name in table.columns}
    alike = {fold(name).strip(): name for name in columns}
    for index in (index for index in statement.whole if statement[index].is_name):
        name = statement.name(index)
        if name not in columns and (column := alike.get(fold(name).strip())):
            raise statement.refuse(f"MySQL may take {statement[index].text} for {column}; spell it so", index)


def _vet_order(statement: Statement, write: Write, values: list[Span]) -> None:
    """A value sees the columns that are set before it with their new values, and a check would see the old ones."""
    assigned: set[str] = set()
    for column, value in zip(write.columns, values, strict=True):
        has_rows = write.verb == "insert" and any(statement[index].key == "select" for index in value)
        for index in (i for i in value if statement[i].is_name and statement[i + 1].key not in ("(", ".")):
            if statement.name(index) in assigned and not has_rows:
                reason = f"MySQL would give {statement[index].text} its new value here; set it after this column"
                raise statement.refuse(reason, index)
        assigned.add(statement.name(column))
