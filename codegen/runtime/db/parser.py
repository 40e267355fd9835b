"""The one front end to sqlglot. The checker gives it a statement, and the policy a statement's outline."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from . import engines
from .policy.refusal import Refused

# sqlglot backtracks, which on some nested forms doubles its work at each level.
_NODES_FOR_A_TOKEN = 10
_TOO_DEEP = "The statement is nested too deeply, and so is not understood"


class Unreadable(Refused):
    """A syntax error."""

    def __init__(self, token: Token, expected: str = "") -> None:
        super().__init__(f"The SQL can't be read at `{token.text[:40]}`{expected and f' ({expected})'}", token.start)


def _placeholder(parser: Any) -> exp.Expr | None:
    if not parser._match(TokenType.VAR):
        return None
    node = exp.Placeholder(this=parser._prev.text)
    node.meta["start"] = parser._prev.start - 1
    return node


@cache
def plain_dialect(name: str) -> Dialect:
    """sqlglot rewrites the functions that it knows. In this dialect a call keeps its name and its arguments."""
    dialect = type(Dialect.get_or_raise(engines.dialect(name).sqlglot))
    base: Any = dialect.parser_class
    placeholders = {**base.PLACEHOLDER_PARSERS, TokenType.COLON: _placeholder}
    members = {
        "FUNCTIONS": {},
        "PLACEHOLDER_PARSERS": placeholders,
        # In a LIMIT, sqlglot would take `%` for another database's "percent".
        "_parse_factor": lambda self, *_, **__: base._parse_factor(self),
    }
    parser = type("Parser", (base,), members)
    metaclass: Any = type(dialect)
    plain: Dialect = metaclass(f"Plain{dialect.__name__}", (dialect,), {"Parser": parser})()
    return plain


def read(text: str, dialect: str, mend: Callable[[list[Token]], Iterable[Token]] = iter) -> exp.Expr:
    """The tree of one statement. `mend` may replace sqlglot's tokens. Raises Refused."""
    try:
        tokens = list(mend(plain_dialect(dialect).tokenize(text)))
    except TokenError:
        raise Refused("A quote or a comment in this statement is never closed") from None
    try:
        tree = plain_dialect(dialect).parser(max_nodes=_NODES_FOR_A_TOKEN * (len(tokens) + 100)).parse(tokens, text)[0]
    except RecursionError:
        raise Refused(_TOO_DEEP) from None
    except ParseError as error:
        details = error.errors[0] if error.errors else {}
        place, said = (details.get("line"), details.get("col")), str(details.get("description"))
        token = next((each for each in tokens if (each.line, each.col) == place), tokens[-1])
        if "recursion" in said or "AST nodes" in said:
            raise Refused(_TOO_DEEP, token.start) from None
        raise Unreadable(token, f"e{said[1:]}" if said.startswith("Expecting") else "") from None
    assert tree is not None
    return tree
