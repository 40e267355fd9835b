"""Admit only the words of a plain query: no write, no lock, and no function or type that could do more than compute."""

import re
from collections.abc import Collection

from .. import engines
from ..engines.base.dialect import words
from ..policy.functions import HARMLESS
from ..policy.statement import Span, Statement
from ..schema import Catalog, Table
from ..statement import CALLER

MAX_DEPTH = 24
# PostgreSQL cuts a longer name, so two that differ here could be one there.
_MAX_NAME_BYTES = 63
# The most for a type's length, and for the width that a text is padded to.
_MAX_WIDTH = 1000
_MAX_GROUPINGS = 12

_TYPES = words("""
    bigint bit blob bool boolean bpchar bytea char character cidr date daterange decimal double float float4 float8 inet
    int int2 int4 int4range int8 int8range integer interval json jsonb jsonpath money numeric numrange real regconfig
    smallint text time timestamp timestamptz timetz tsquery tsrange tstzrange tsvector uuid varchar
""")
# Keywords that a bracket may follow anywhere. No function can have these names, or they are built in as syntax.
_RESERVED = words("""
    all and any array as asymmetric between case cast coalesce current_time current_timestamp distinct else except
    exists extract from greatest group grouping having in intersect lateral least limit localtime localtimestamp
    normalize not nullif offset on or position row select some symmetric then to trim union using values when where char
""")
# Words that are keywords after a value. Anywhere else they would name a function.
_INFIX = words("escape filter glob ilike is join like over overlaps")
# With one of these between their arguments, `substring` and `overlay` are syntax.
_SEPARATORS = words("for from placing similar")
# The keywords that may end a value or stand before JOIN, and the other words that a value may follow.
_ENDING = words("""
    cross current_date current_time current_timestamp end false full inner isnull left localtime localtimestamp natural
    notnull null outer right true
""")
_OPENING = words("by escape first groups next range rows zone")
# Words that are keywords before a bracket only after one of these. Anywhere else they would name a function.
_KEYWORDS_AFTER = {
    "by": ("group", "order", "partition"),
    "first": ("fetch",),
    "materialized": ("as",),
    "next": ("fetch",),
    "sets": ("grouping",),
    "varying": ("character", "char", "bit"),
    "zone": ("time",),
}
_BEFORE_TEXT = _RESERVED | _INFIX | _SEPARATORS | words("both collate leading precision range trailing")
_PADDING = ("lpad", "rpad", "repeat")
_FORMATTING = ("format", "printf")
_WIDE_FIELD = re.compile(r"%[^A-Za-z%]*(\*|\d{4})")


def vet(
    statement: Statement, catalog: Catalog[Table], column_lists: Collection[int], caller: Collection[str]
) -> set[int]:
    """Raises Refused. `column_lists` are the names that a list of columns follows, and `caller` the caller's values.

    A function's name gets the schema of the built-in ones, so that an application's own can't stand in for it.
    Returns the tokens of the types' names.
    """
    querying, typed = engines.querying(statement.dialect), set[int]()
    shown = [each for table in catalog if not table.is_closed for each in table.columns.values() if not each.hidden]
    columns = {catalog.fold(each.name) for each in shown}
    types = querying.types or _TYPES | {(each.type.item or each.type).name for each in shown if each.type}
    for index, token in enumerate(statement.tokens):
        before, after = statement[index - 1], statement[index + 1]
        is_slice = before.key == "[" and token.text[0] == ":" and token.text[1:].isdecimal()
        if token.kind == "parameter" and not is_slice and token.text not in [f":{CALLER}{name}" for name in caller]:
            known = f", but for {', '.join(f':{CALLER}{name}' for name in caller)}" if caller else ""
            raise statement.refuse(f"A query has no parameters{known}; write the value in place", index)
        if token.key == "regexp":  # SQLite would leave it to Python, where nothing can stop it.
            raise statement.refuse("REGEXP is not available; use LIKE", index)
        if token.key == "for" and after.key in ("update", "share", "no", "key"):
            raise statement.refuse("A query can't lock rows", index)
        if token.key == "." and not before.is_name:
            raise statement.refuse("A dot must follow the name of a table", index)
        if not token.is_name or index in typed:
            continue
        if len(statement.name(index).encode()) > _MAX_NAME_BYTES:
            raise statement.refuse(f"A name has at most {_MAX_NAME_BYTES} bytes", index)
        if (name := statement.name(index)) in querying.session_words and before.key != "as":
            is_column, is_row_id = name in columns, name in statement.syntax.row_ids
            if not is_column and (token.key or is_row_id):
                raise statement.refuse(f"{token.text} is not available to a query", index)
            if token.key and not is_row_id:
                raise statement.refuse(f'{token.text} is a keyword; write the column as "{name}"', index)
        defines_column = statement.enclosing(index) - 1 in column_lists and statement[index - 2].key in ("(", ",")
        if (defines_column and before.is_name) or _names_a_type(statement, index):
            typed.update(_vet_type(statement, index, types))
        elif after.key == "(" and index not in column_lists:
            _vet_call(statement, index)
        elif token.text.startswith('"') and (mark := querying.strict_quote) != '"':
            statement.rewrite(index, mark + token.text[1:-1].replace('""', '"').replace(mark, mark * 2) + mark)
    return typed


def vet_shape(statement: Statement) -> None:
    """What must hold before the statement is worth parsing."""
    first = next((token for token in statement.tokens if token.key != "("), statement[0])
    writes = (i for i in statement.whole if statement[i].key in ("insert", "update", "delete", "merge", "into"))
    if first.key not in ("select", "with", "values") or any(statement[i - 1].key in ("(", ")") for i in writes):
        raise statement.refuse("Only one SELECT can be run, and it can't write", 0)
    if sum(token.key in ("cube", "rollup") for token in statement.tokens) > _MAX_GROUPINGS:
        raise statement.refuse(f"A query has at most {_MAX_GROUPINGS} of CUBE and ROLLUP", 0)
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


def _vet_type(statement: Statement, index: int, types: Collection[str]) -> Span:
    last = index + 2 * (statement[index + 1].key == ".")
    name = statement.syntax.quote(*map(statement.name, range(index, last + 1, 2)))
    spellings = (name, name.removeprefix(f"{statement.syntax.default_schema}."), statement[index].key * (index == last))
    if statement[index - 1].key == "." or not any(each in types for each in spellings):
        title = engines.querying(statement.dialect).title
        raise statement.refuse(f"{name} is not a type that a query may use on {title}", index)
    last += statement[last + 1].key == "varying"
    for size in statement.inside(last + 1) if statement[last + 1].key == "(" else ():
        if statement[size].key != "," and not _is_small_number(statement, size):
            raise statement.refuse(f"A type's size is a number up to {_MAX_WIDTH}", size)
    return Span(index, last + 1)


def _vet_call(statement: Statement, index: int) -> None:
    token, querying = statement[index], engines.querying(statement.dialect)
    first, second, *_ = *statement.split(statement.inside(index + 1)), Span(0)
    if _is_keyword(statement, index):
        return
    if token.key not in HARMLESS and token.key not in querying.functions:
        raise statement.refuse(f"{token.text} is not among the functions that a query may call", index)
    if token.key in _PADDING and (len(second) != 1 or not _is_small_number(statement, second.start)):
        raise statement.refuse(f"The width for {token.text} is a number up to {_MAX_WIDTH}", index)
    form = statement[first.start].text
    if token.key in _FORMATTING and (len(first) != 1 or form[0] != "'" or _WIDE_FIELD.search(form)):
        raise statement.refuse(f"{token.text} needs its format written out, with widths below {_MAX_WIDTH}", index)
    path = statement[second.start].text if len(second) == 1 else ""
    if token.key.startswith("jsonb_path_query") and (path[:1] != "'" or "," in path or path.count("**") > 1):
        raise statement.refuse(f"{token.text} needs its path written out, with no comma and at most one **", index)
    if querying.built_in_schema:
        statement.prepend(index, f"{querying.built_in_schema}.")


def _is_keyword(statement: Statement, index: int) -> bool:
    """Whether the database reads this word before a bracket as syntax. Otherwise it looks for a function."""
    key, before = statement[index].key, index - 1 - (statement[index - 1].key == "not")
    if key in _INFIX:
        return _ends_a_value(statement, before)
    if key in ("substring", "overlay"):
        inside = statement.top_level(statement.inside(index + 1))
        separators = (each for each in inside if statement[each].key in _SEPARATORS)
        return any(_ends_a_value(statement, each - 1) and statement[each + 1].key != "to" for each in separators)
    if key in ("cube", "rollup"):
        opening = statement.enclosing(index)
        clauses = [each for each in statement.top_level(Span(opening + 1, index)) if statement.starts_clause(each)]
        is_grouping = statement[clauses[-1]].key == "group" if clauses else statement[opening - 1].key == "sets"
        return is_grouping and statement[index - 1].key in ("by", ",", "(")
    return key in _RESERVED or statement[before].key in _KEYWORDS_AFTER.get(key, ())


def _ends_a_value(statement: Statement, index: int) -> bool:
    token = statement[index]
    if token.key == ")":
        return not statement.matches(statement.enclosing(index) - 2, "distinct", "on")
    if token.kind == "sign":
        return token.key == "]"
    return token.key in _ENDING or not (token.key in statement.syntax.keywords or token.key in _OPENING)


def _is_small_number(statement: Statement, index: int) -> bool:
    text = statement[index].text
    return text.isascii() and text.isdecimal() and len(text) < 5 and int(text) <= _MAX_WIDTH
