"""Read one statement, and keep the offset of each of its names and parameters."""

import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.dialects.postgres import Postgres
from sqlglot.dialects.sqlite import SQLite
from sqlglot.errors import ErrorLevel, ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from ..naming import names
from ..runtime.db.engines.base.dialect import ascii_lower
from ..runtime.db.policy import lexer

MAX_LENGTH = 100_000

_WIDTH = 110
_PARAMETER = re.compile(r":[^\W\d]\w*(?:\.[^\W\d]\w*)*")
# The operators of several signs that sqlglot reads as PostgreSQL does.
_KNOWN_OPERATORS = names("""
    <= >= <> != || |/ ||/ << >> -> ->> #> #>> #- ?| ?& @? @@ @> <@ && &< &> -|- <-> ^@ ~* !~ !~* ~~ ~~* !~~ !~~*
""")
_FIRST_WORDS = ("SELECT", "WITH", "VALUES", "INSERT", "UPDATE", "DELETE", "(")


class SqlError(Exception):
    """What is wrong with a statement, and at which offset of its text."""

    def __init__(self, message: str, at: exp.Expr | int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.offset = at if isinstance(at, int) else offset_of(at)


def offset_of(node: exp.Expr) -> int:
    """Where the node starts. Only names, literals and calls have an offset, so this is that of the nearest one."""
    holder: exp.Expr | None = node
    while holder is not None:
        if starts := [each.meta["start"] for each in holder.walk() if "start" in each.meta]:
            return int(min(starts))
        holder = holder.parent
    return 0


def _placeholder(parser: Any) -> exp.Expr | None:
    if not parser._match(TokenType.VAR):
        return None
    node = exp.Placeholder(this=parser._prev.text)
    node.meta["start"] = parser._prev.start - 1
    return node


def _with_plain_calls(dialect: type[Dialect]) -> Dialect:
    """sqlglot rewrites the functions that it knows. In this dialect a call keeps its name and its arguments."""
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


DIALECTS = {"postgresql": _with_plain_calls(Postgres), "sqlite": _with_plain_calls(SQLite)}


def parse(text: str, dialect: str) -> exp.Expr:
    """Raises SqlError unless the text is one query, INSERT, UPDATE or DELETE."""
    if len(text) > MAX_LENGTH:
        raise SqlError(f"the statement is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        tokens = list(_as_the_database_reads(DIALECTS[dialect].tokenize(text), text, dialect))
    except TokenError:
        raise SqlError("a quote or a comment in this statement is never closed") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise SqlError("the statement is empty")
    if tokens[0].text.upper() not in _FIRST_WORDS:
        raise SqlError("a statement must be a SELECT, an INSERT, an UPDATE or a DELETE", tokens[0].start)
    if semicolon := next((token for token in tokens if token.token_type == TokenType.SEMICOLON), None):
        raise SqlError("a second statement starts here; give `query` a list of statements", semicolon.start)
    try:
        tree = DIALECTS[dialect].parser().parse(tokens, text)[0]
    except ParseError as error:
        raise _syntax_error(error, tokens) from None
    assert tree is not None
    for node in tree.find_all(exp.Placeholder, exp.Parameter):
        if "start" not in node.meta:
            raise SqlError("write a parameter as `:name`", node)
    return tree


def _as_the_database_reads(tokens: list[Token], text: str, dialect: str) -> Iterator[Token]:
    """sqlglot's tokens, mended by our own lexer's.

    The name after a `:` becomes one plain word, even where it has dots or is a keyword. An operator that sqlglot would
    cut into pieces, such as `>>=` or an extension's `<#>`, becomes `OPERATOR(…)`.
    """
    own = {each.start: each for each in lexer.tokenize(text, "sqlite" if dialect == "sqlite" else "postgresql")}
    end = 0
    for token in tokens:
        if token.start < end:
            continue
        found = own.get(token.start)
        if found and found.kind == "parameter" and _PARAMETER.fullmatch(found.text):
            parts = [(TokenType.COLON, ":", 0), (TokenType.VAR, found.text[1:], 1)]
        elif found and found.kind == "parameter" and found.text[0] != ":":
            raise SqlError("write a parameter as `:name`", token.start)
        elif found and dialect == "postgresql" and _is_unknown_operator(found):
            parts = [(TokenType.OPERATOR, "OPERATOR", 0), (TokenType.L_PAREN, "(", 0)]
            parts += [(TokenType.VAR, found.text, 0), (TokenType.R_PAREN, ")", 0)]
        else:
            yield token
            continue
        end = token.start + len(found.text)
        for kind, word, offset in parts:
            yield Token(kind, word, token.line, token.col + offset * len(word), token.start + offset, end - 1)


def _is_unknown_operator(token: lexer.Token) -> bool:
    """In `a>=-1` the last sign is the number's, which PostgreSQL allows only after the signs of standard SQL."""
    is_operator = token.kind == "sign" and len(token.text) > 1 and token.text not in ("::", ":=", "=>")
    is_standard = not token.text.strip("+-*/<>=")
    return is_operator and token.text not in _KNOWN_OPERATORS and not (is_standard and token.text[-1] in "+-")


def _syntax_error(error: ParseError, tokens: list[Token]) -> SqlError:
    details = error.errors[0] if error.errors else {}
    place = (details.get("line"), details.get("col"))
    token = next((each for each in tokens if (each.line, each.col) == place), tokens[-1])
    said = str(details.get("description"))
    if "recursion" in said:
        return SqlError("the statement is nested too deeply", token.start)
    expected = f" ({said[0].lower()}{said[1:]})" if said.startswith("Expecting") else ""
    return SqlError(f"the SQL can't be read at `{token.text[:40]}`{expected}", token.start)


def name_of(identifier: exp.Expr, dialect: str) -> str:
    """The name that an identifier stands for. PostgreSQL reads one without quotes in lower case."""
    if isinstance(identifier, exp.Placeholder):
        reason = "a parameter is a value, so it can't stand for a name; write a tool for each table or column"
        raise SqlError(reason, identifier)
    keeps_case = dialect == "sqlite" or identifier.args.get("quoted")
    return identifier.name if keeps_case else ascii_lower(identifier.name)


def print_statement(tree: exp.Expr, dialect: str) -> str:
    """A changed tree as text, with its parameters as `:name`. The tree is used up."""
    for placeholder in list(tree.find_all(exp.Placeholder)):
        placeholder.replace(exp.Var(this=f":{placeholder.name}"))
    options: dict[str, Any] = {
        "comments": False,
        "normalize_functions": "lower",
        "unsupported_level": ErrorLevel.IGNORE,
        "max_text_width": _WIDTH,
    }
    text = tree.sql(DIALECTS[dialect], **options)
    return text if len(text) <= _WIDTH else tree.sql(DIALECTS[dialect], pretty=True, **options)
