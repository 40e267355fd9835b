"""Split SQL into tokens by the database's own rules for quotes and comments."""

import re
from typing import Literal, NamedTuple, cast

from .. import engines
from ..engines.base.dialect import ascii_lower
from .refusal import Refused

Kind = Literal["word", "quoted", "string", "number", "parameter", "sign"]


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    space: str
    """The white space before the token. A comment counts as one space."""
    key: str
    """What the grammar sees: a sign, or a word in lower case. Empty for a word that must be a name, and all else."""

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")


# After AS, these are the name of a result column.
_LABELS = {
    *("as", "cross", "delete", "distinct", "except", "fetch", "for", "from", "full", "group", "having", "in", "inner"),
    *("insert", "intersect", "into", "join", "left", "limit", "natural", "offset", "on", "order", "returning"),
    *("right", "select", "set", "table", "union", "update", "using", "values", "where", "window", "with"),
}
_COMMENT_EDGE = re.compile(r"/\*|\*/")


def tokenize(sql: str, dialect: str) -> list[Token]:
    tokens: list[Token] = []
    lexer, position, space = engines.dialect(dialect).lexer, 0, ""
    while position < len(sql):
        match = lexer.match(sql, position)
        if match is None or match.lastgroup == "unknown":
            known = engines.dialect(dialect).unreadable.items()
            reasons = (reason for start, reason in known if re.compile(start, re.DOTALL).match(sql, position))
            raise Refused(next(reasons, "The text can't be read as SQL from here on; is a quote left open?"), position)
        kind, text, end = match.lastgroup, match[0], match.end()
        if kind == "space":
            space += text
        elif kind == "comment":
            space += " "
            end = _end_of_nested_comment(sql, position) if text == "/*" else end
        else:
            if kind == "string" and tokens and tokens[-1].kind == "string":
                raise Refused("Two strings stand side by side; write them as one", position)
            before = tokens[-1].key if tokens else ""
            is_keyword = kind == "word" and before != "." and not (before == "as" and ascii_lower(text) in _LABELS)
            key = text if kind == "sign" else ascii_lower(text) if is_keyword else ""
            tokens.append(Token(cast(Kind, kind), text, position, space, key))
            space = ""
        position = end
    return tokens


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    raise Refused("A comment is not closed", start)


def name_of(token: Token, dialect: str) -> str:
    """The name that a word or a quoted name stands for, folded as `Dialect.fold` does."""
    if token.kind == "word":
        return ascii_lower(token.text)
    closing = token.text[-1]
    return engines.dialect(dialect).fold(token.text[1:-1].replace(closing * 2, closing))


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
