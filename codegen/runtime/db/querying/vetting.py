"""Admit only the words of a plain query: no write, no lock, and no function or type that could do more than compute."""

from collections.abc import Collection

from .. import engines
from ..engines.base.dialect import words
from ..policy.functions import HARMLESS
from ..policy.statement import Statement
from ..schema import Catalog, Table
from ..statement import CALLER

MAX_DEPTH = 24
# PostgreSQL cuts a longer name, so two that differ here could be one there.
_MAX_NAME_BYTES = 63
# The most for a type's length, and for the width that a text is padded to.
_MAX_WIDTH = 1000

_TYPES = words("""
    bigint bit blob bool boolean bpchar bytea char character cidr date daterange decimal double float float4 float8 inet
    int int2 int4 int4range int8 int8range integer interval json jsonb jsonpath money numeric numrange real smallint
    text time timestamp timestamptz timetz tsquery tsrange tstzrange tsvector uuid varchar
""")
# Keywords that a bracket may follow anywhere. No function can have these names, or they are built in as syntax.
_RESERVED = words("""
    all and any array as asymmetric between case cast coalesce current_time current_timestamp distinct else except
    exists extract from glob greatest group grouping having ilike in intersect is join lateral least like limit
    localtime localtimestamp normalize not nullif offset on or overlaps overlay position row select some substring
    symmetric then to trim union using values when where char
""")
# Words that are keywords before a bracket only after one of these. Anywhere else they would name a function.
_KEYWORDS_AFTER = {
    "by": ("group", "order", "partition"),
    "cube": ("by", ","),
    "filter": (")",),
    "materialized": ("as", "not"),
    "over": (")",),
    "rollup": ("by", ","),
    "sets": ("grouping",),
    "varying": ("character", "char", "bit"),
    "zone": ("time",),
}
_BEFORE_TEXT = _RESERVED | words("both by escape for leading placing precision trailing varying zone")
_PADDING = ("lpad", "rpad")


def vet(statement: Statement, catalog: Catalog[Table], column_lists: Collection[int], caller: Collection[str]) -> None:
    """Raises Refused. `column_lists` are the names that a list of columns follows, and `caller` the caller's values.

    A function's name gets the schema of the built-in ones, so that an application's own can't stand in for it.
    """
    stored = (column.type for table in catalog for column in table.columns.values() if column.type)
    types = _TYPES | {(each.item or each).name for each in stored}
    for index, token in enumerate(statement.tokens):
        before, after = statement[index - 1], statement[index + 1]
        if token.kind == "parameter" and token.text not in [f":{CALLER}{name}" for name in caller]:
            known = f", but for {', '.join(f':{CALLER}{name}' for name in caller)}" if caller else ""
            raise statement.refuse(f"A query has no parameters{known}; write the value in place", index)
        if token.key == "regexp":  # SQLite would leave it to Python, where nothing can stop it.
            raise statement.refuse("REGEXP is not available; use LIKE", index)
        if token.key == "for" and after.key in ("update", "share", "no", "key"):
            raise statement.refuse("A query can't lock rows", index)
        if token.key == "." and not before.is_name:
            raise statement.refuse("A dot must follow the name of a table", index)
        if not token.is_name:
            continue
        if len(statement.name(index).encode()) > _MAX_NAME_BYTES:
            raise statement.refuse(f"A name has at most {_MAX_NAME_BYTES} bytes", index)
        if _names_a_type(statement, index):
            _vet_type(statement, index, types)
        elif after.key == "(" and index not in column_lists:
            _vet_call(statement, index)
        elif token.text.startswith('"') and (mark := engines.querying(statement.dialect).strict_quote) != '"':
            statement.rewrite(index, mark + token.text[1:-1].replace('""', '"').replace(mark, mark * 2) + mark)


def vet_shape(statement: Statement) -> None:
    """What must hold before the statement is worth parsing."""
    first = next((token for token in statement.tokens if token.key != "("), statement[0])
    writes = (i for i in statement.whole if statement[i].key in ("insert", "update", "delete", "merge", "into"))
    if first.key not in ("select", "with", "values") or any(statement[i - 1].key in ("(", ")") for i in writes):
        raise statement.refuse("Only one SELECT can be run, and it can't write", 0)
    depth = 0
    for index, token in enumerate(statement.tokens):
        depth += (token.key in ("(", "[", "case")) - (token.key in (")", "]", "end"))
        if depth > MAX_DEPTH:
            raise statement.refuse(f"The query is nested more than {MAX_DEPTH} deep", index)


def _names_a_type(statement: Statement, index: int) -> bool:
    """Whether a type's name starts here: in a cast, in a list of columns, or before a text that is to have it."""
    token, before = statement[index], statement[index - 1].key
    if before == "::" or (before == "as" and statement[statement.enclosing(index) - 1].key == "cast"):
        return True
    end = statement.inside(index + 1).stop if statement[index + 1].key == "(" else index
    is_keyword = token.key in _BEFORE_TEXT or token.key in _KEYWORDS_AFTER
    return statement[end + 1].kind == "string" and not is_keyword


def _vet_type(statement: Statement, index: int, types: Collection[str]) -> None:
    last = index + 2 * (statement[index + 1].key == ".")
    name = ".".join(statement.name(each) for each in range(index, last + 1, 2))
    written = "".join(statement[each].text for each in range(index, last + 1))
    if statement[index - 1].key == "." or (name not in types and written not in types):
        raise statement.refuse(f"{name} is not a type that a query may use", index)
    last += statement[last + 1].key == "varying"
    for size in statement.inside(last + 1) if statement[last + 1].key == "(" else ():
        if statement[size].key != "," and not _is_small_number(statement, size):
            raise statement.refuse(f"A type's size is a number up to {_MAX_WIDTH}", size)


def _vet_call(statement: Statement, index: int) -> None:
    token, before = statement[index], statement[index - 1].key
    if token.key in _RESERVED or before in _KEYWORDS_AFTER.get(token.key, ()):
        return
    if token.key not in HARMLESS and token.key not in engines.querying(statement.dialect).functions:
        raise statement.refuse(f"{token.text} is not among the functions that a query may call", index)
    if token.key in _PADDING:
        width = statement.split(statement.inside(index + 1))[1:2]
        if not width or len(width[0]) != 1 or not _is_small_number(statement, width[0].start):
            raise statement.refuse(f"The width for {token.text} is a number up to {_MAX_WIDTH}", index)
    if schema := engines.querying(statement.dialect).built_in_schema:
        statement.rewrite(index, f"{schema}.{token.text}")


def _is_small_number(statement: Statement, index: int) -> bool:
    text = statement[index].text
    return text.isascii() and text.isdecimal() and len(text) < 5 and int(text) <= _MAX_WIDTH
