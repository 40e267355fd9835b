"""What is sent for a statement. It is worked out once for each text."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from ...policy.statement import Span, Statement
from .respelling import MARK, cap, respell
from .writes import Write, find_write

# Gives the literal for a parameter's name.
Literals = Callable[[str], str]

_LONGEST_KEPT = 20_000


def filled(text: str, literals: Literals) -> str:
    parts = text.split(MARK)
    parts[1::2] = map(literals, parts[1::2])
    return "".join(parts)


@dataclass(frozen=True)
class Value:
    """What a write gives to a column."""

    sql: str
    is_constant: bool
    is_default: bool
    reads_table: bool
    """It has a subquery that names the table that is being written."""


@dataclass(frozen=True)
class Steps:
    """The parts of a write that MySQL can't run as one statement. `stepping` runs them."""

    verb: str
    prefix: str
    """The WITH clause."""
    table: str
    aliased: str
    alias: str
    columns: tuple[str, ...]
    """In lower case."""
    rows: tuple[tuple[Value, ...], ...]
    query: str
    selection: str
    order: str
    returning: str
    pinned: Mapping[str, str]
    """The parameter that each of these columns equals in every selected row. Empty if the write reads its own table."""


@dataclass(frozen=True)
class Plan:
    """Its texts have marks around their parameters' names."""

    text: str
    limit: int | str | None = None
    """In a capped query: its own LIMIT, or the name of that parameter."""
    written: tuple[str | None, str] | None = None
    """The database and the table that it writes to."""
    steps: Steps | None = None
    is_filled: bool = False
    """It has its values in place, and no marks."""


def plan(text: str, exact: frozenset[str], *, capped: bool = False) -> Plan:
    """`exact` is as for `respell`. Raises Refused if the text can't be read."""
    return (_kept if len(text) <= _LONGEST_KEPT else _plan)(text, exact, capped)


def _plan(text: str, exact: frozenset[str], capped: bool) -> Plan:
    statement = Statement(text, "mysql", is_finished=True)
    if MARK in text:
        raise statement.refuse("A statement can't hold the character NUL", 0)
    write = find_write(statement)
    respell(statement, exact)
    if write is None:
        limit = cap(statement) if capped else None
        return Plan(statement.text(statement.whole), limit)
    names = [_unquoted(statement[index].text) for index in write.table[::2]]
    written = (names[0] if len(names) > 1 else None, names[-1])
    return Plan(
        statement.text(statement.whole), None, written, _steps(statement, write, exact) if write.is_plain else None
    )


_kept = lru_cache(maxsize=1024)(_plan)


def _steps(statement: Statement, write: Write, exact: frozenset[str]) -> Steps | None:
    """MySQL has no RETURNING, and refuses a write that reads its own table. MariaDB's DELETE takes no alias."""
    name = statement.name(write.table[-1])

    def text(span: Span | None) -> str:
        return statement.text(span) if span else ""

    def reads_table(span: Span) -> bool:
        named = (i for i in span if statement[i].is_name and statement.name(i) == name)
        return any(
            statement[i + 1].key != "." and statement[i - 1].key in ("from", "join", ",", "(", ".") for i in named
        )

    def values(row: list[Span]) -> Iterator[Value]:
        for span in row:
            first = statement[span.start]
            is_constant = len(span) == 1 and first.kind in ("parameter", "string", "number")
            has_query = any(statement[index].key == "select" for index in span)
            is_default = len(span) == 1 and first.key == "default"
            yield Value(text(span), is_constant, is_default, has_query and reads_table(span))

    rows = tuple(tuple(values(row)) for row in write.rows)
    selection = write.selection or Span(0)
    selects = any(statement[index].key == "select" for index in selection)
    reads_itself = (selects and reads_table(selection)) or any(value.reads_table for row in rows for value in row)
    if not (write.returning or reads_itself or (write.verb == "delete" and write.body > write.table.stop)):
        return None
    top = list(statement.top_level(selection))
    limit = next((index for index in top if statement[index].key == "limit"), selection.stop)
    return Steps(
        verb=write.verb,
        prefix=f"{text(Span(write.start))} ".lstrip(),
        table=text(write.table),
        aliased=text(Span(write.table.start, write.body)),
        alias=statement[write.body - 1].text,
        columns=tuple(map(statement.name, write.columns)),
        rows=rows,
        query=text(write.query),
        selection=text(selection),
        order=text(Span(next((index for index in top if statement[index].key == "order"), limit), limit)),
        returning=text(write.returning),
        pinned={} if reads_itself else dict(_pinned(statement, top, exact)),
    )


def _pinned(statement: Statement, top: list[int], exact: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Each `column = :parameter` of a WHERE clause that is plainly a conjunction."""
    if any(statement[index].key in ("or", "xor", "||", "between", "case") for index in top):
        return
    for index in (index for index in top if statement[index].key in ("where", "and")):
        name = index + (3 if statement[index + 2].key == "." else 1)
        value, is_whole = statement[name + 2], statement[name + 3].key in ("and", "returning")
        is_equation = statement[name].is_name and statement[name + 1].key == "=" and value.kind == "parameter"
        if is_equation and is_whole and value.text[1:] not in exact:
            yield statement.name(name), MARK + value.text[1:] + MARK


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name
