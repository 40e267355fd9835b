"""Read one statement, and keep the offset of each of its names and parameters."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.errors import ErrorLevel
from sqlglot.tokenizer_core import Token, TokenType

from ..naming import names
from ..runtime.db import engines
from ..runtime.db.engines.base.dialect import ascii_lower
from ..runtime.db.parser import plain_dialect, read
from ..runtime.db.policy import lexer
from ..runtime.db.policy.refusal import Refused

MAX_LENGTH = 100_000

_PARAMETER = re.compile(r":[^\W\d]\w*(?:\.[^\W\d]\w*)*")
# The operators of several signs that sqlglot reads as PostgreSQL does.
_KNOWN_OPERATORS = names("""
    <= >= <> != || |/ ||/ << >> -> ->> #> #>> #- ?| ?& @? @@ @> <@ && &< &> -|- <-> ^@ ~* !~ !~* ~~ ~~* !~~ !~~*
""")
DIALECTS = {name: plain_dialect(name) for name in engines.ENGINES}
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


def parse(text: str, dialect: str) -> exp.Expr:
    """Raises SqlError unless the text is one query, INSERT, UPDATE or DELETE."""
    if len(text) > MAX_LENGTH:
        raise SqlError(f"the statement is longer than the limit of {MAX_LENGTH:,} characters")

    def mend(given: list[Token]) -> list[Token]:
        tokens = list(_as_the_database_reads(given, text, dialect))
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        if not tokens:
            raise SqlError("the statement is empty")
        if tokens[0].text.upper() not in _FIRST_WORDS:
            raise SqlError("a statement must be a SELECT, an INSERT, an UPDATE or a DELETE", tokens[0].start)
        if semicolon := next((token for token in tokens if token.token_type == TokenType.SEMICOLON), None):
            raise SqlError("a second statement starts here; give `query` a list of statements", semicolon.start)
        return tokens

    try:
        tree = read(text, dialect, mend)
    except Refused as error:
        raise SqlError(error.reason[0].lower() + error.reason[1:], error.offset) from None
    for node in tree.find_all(exp.Placeholder, exp.Parameter):
        if "start" not in node.meta:
            raise SqlError("write a parameter as `:name`", node)
    return tree


def _as_the_database_reads(tokens: list[Token], text: str, dialect: str) -> Iterator[Token]:
    """sqlglot's tokens, mended by our own lexer's.

    The name after a `:` becomes one plain word, even where it has dots or is a keyword. An operator that sqlglot would
    cut into pieces, such as `>>=` or an extension's `<#>`, becomes `OPERATOR(…)`.
    """
    own = {each.start: each for each in lexer.tokenize(text, dialect)}
    syntax, end = engines.dialect(dialect), 0
    for token in tokens:
        if token.start < end:
            continue
        found = own.get(token.start)
        if found and found.kind == "parameter" and _PARAMETER.fullmatch(found.text):
            parts = [(TokenType.COLON, ":", 0), (TokenType.VAR, found.text[1:], 1)]
        elif found and found.kind == "parameter" and found.text[0] != ":":
            raise SqlError("write a parameter as `:name`", token.start)
        elif found and syntax.has_own_operators and _is_unknown_operator(found):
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


def name_of(identifier: exp.Expr, dialect: str) -> str:
    """The name that an identifier stands for. PostgreSQL reads one without quotes in lower case."""
    if isinstance(identifier, exp.Placeholder):
        reason = "a parameter is a value, so it can't stand for a name; write a tool for each table or column"
        raise SqlError(reason, identifier)
    keeps_case = engines.dialect(dialect).ignores_case or identifier.args.get("quoted")
    return identifier.name if keeps_case else ascii_lower(identifier.name)


def print_statement(tree: exp.Expr, dialect: str) -> str:
    """A changed tree as one line, with its parameters as `:name`. The tree is used up."""
    for placeholder in list(tree.find_all(exp.Placeholder)):
        placeholder.replace(exp.Var(this=f":{placeholder.name}"))
    return tree.sql(
        DIALECTS[dialect], copy=False, comments=False, normalize_functions="lower", unsupported_level=ErrorLevel.IGNORE
    )
