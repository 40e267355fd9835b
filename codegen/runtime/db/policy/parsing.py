"""Parse a statement's structure.

sqlglot gets an outline of the statement, of the same length: strings, parameters, comments, operators and the names of
functions are replaced by plain ones. So it can't disagree with the database on where a quote or a comment ends, and it
need not know every operator and function. Names are always read from the tokens, by the offsets that sqlglot reports.
"""

import re

from sqlglot import exp

from ..parser import Unreadable, read
from .functions import built_in
from .refusal import Refused
from .statement import Statement

_SIGNS = {"(", ")", "[", "]", ",", ".", ":", "::", ":=", "=>", "*", "=", "<", ">", "<=", ">=", "<>", "!=", "||"}
# Ordinary names in our two databases, which sqlglot reserves for others.
_PLAIN_WORDS = {
    *("anti", "apply", "asof", "cache", "cluster", "connect", "describe", "div", "final", "format", "if", "index"),
    *("keep", "list", "lock", "map", "out", "pivot", "prior", "qualify", "rlike", "sample", "semi", "settings"),
    *("start", "straight_join", "struct", "uncache", "unpivot", "use", "xor"),
}
# SQLAlchemy casts each parameter that it sends to PostgreSQL.
_CAST_OF_VALUE = re.compile(r"""(?<=['1]) *::[A-Za-z]+(?: COLLATE "x")?(?= *[,)])""")
_FURTHER_VALUES = re.compile(r"(?:, *(?:''|1) *)+(?=[,)])")


def parse(statement: Statement) -> exp.Expr:
    try:
        tree = read(_outline(statement), statement.dialect)
    except Unreadable as error:
        token = next((token for token in reversed(statement.tokens) if token.start <= error.offset), statement[0])
        near = "a value" if token.kind in ("string", "number", "parameter") else token.text
        raise Refused(f"The statement is not understood near {near}", token.start) from None
    if not isinstance(tree, exp.Query | exp.Values | exp.Insert | exp.Update | exp.Delete):
        raise Refused("The statement is not understood")
    return tree


def position(statement: Statement, name: exp.Expr) -> int:
    """The index of the token that sqlglot read this name from."""
    return statement.index_at(name.meta.get("start"))


def source_name(statement: Statement, source: exp.Expr) -> str | None:
    """The name by which the rest of its query calls an item of FROM."""
    alias = source.args.get("alias")
    found = alias.this if isinstance(alias, exp.TableAlias) else source.this
    is_name = isinstance(found, exp.Identifier) and "start" in found.meta
    return statement.name(position(statement, found)) if is_name else None


def _outline(statement: Statement) -> str:
    parts, length = [], 0
    for index, token in enumerate(statement.tokens):
        part = " " * max(token.start - length, 0) + _plain(statement, index)
        parts.append(part)
        length += len(part)
    # A long list of values has the structure of a short one, and takes far longer to parse.
    return _FURTHER_VALUES.sub(_blank, _CAST_OF_VALUE.sub(_blank, "".join(parts)))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _plain(statement: Statement, index: int) -> str:
    token = statement[index]
    if token.kind == "sign":
        return token.text if token.text in _SIGNS else "+"
    is_sample = token.kind == "parameter" and statement[index - 2].key in ("bernoulli", "system", "repeatable")
    if token.kind == "number" or token.text == "?" or is_sample:
        return "1"
    if token.kind in ("string", "parameter"):
        return "''"
    if token.kind == "quoted":
        return "x".center(3, statement.syntax.name_quote)
    if token.key in statement.syntax.syntax_words:
        return token.text
    if any(
        statement[start].key == "overriding" and statement[start + 2].key == "value"
        for start in range(index - 2, index + 1)
    ):
        return ""  # sqlglot doesn't know OVERRIDING SYSTEM VALUE.
    is_call = (
        token.key in built_in(statement.syntax)
        and statement[index + 1].key == "("
        and statement[index - 1].key not in ("as", "::")
    )
    is_keyword = token.key.isascii() and token.key.isidentifier() and token.key not in _PLAIN_WORDS
    return token.text if is_keyword and not is_call and statement[index + 1].key != "." else "x"
