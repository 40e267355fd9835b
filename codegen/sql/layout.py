"""Lay out a statement that the generator wrote, as a person would: a line for each clause, and long ones broken."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..runtime.db.policy.lexer import Token

WIDTH = 110

_INDENT = "  "
_CLAUSES = (
    *("select", "from", "where", "group", "having", "order", "limit", "set", "values", "returning", "union"),
    *("intersect", "except", "for", "insert", "update", "delete"),
)
_JOINS = ("left", "right", "full", "inner", "cross", "natural", "join")


def joined(tokens: Sequence[Token]) -> str:
    """The tokens with their own line breaks, and without comments, a closing semicolon, or the blanks they leave."""
    parts = []
    for token in tokens:
        _, newline, indent = token.space.rpartition("\n")
        parts.append("" if token.key == ";" else (newline + indent if newline else token.space[:1]) + token.text)
    return "".join(parts).strip()


def laid_out(tokens: Sequence[Token]) -> str:
    tokens = [token for token in tokens if token.key != ";"]
    return "\n".join(line for clause in _split(tokens, _clause_starts(tokens)) for line in _lines(clause, ""))


def _flat(tokens: Sequence[Token]) -> str:
    spaced = (
        " " * (bool(token.space) and token.key != ")" and before.key != "(") + token.text
        for before, token in pairwise(tokens)
    )
    return tokens[0].text + "".join(spaced)


def _top_level(tokens: Sequence[Token]) -> Iterator[int]:
    """The places outside all brackets and CASE expressions, with those at which one opens or closes."""
    depth = 0
    for place, token in enumerate(tokens):
        depth -= token.key in (")", "]", "end")
        if depth == 0:
            yield place
        depth += token.key in ("(", "[", "case")


def _clause_starts(tokens: Sequence[Token]) -> list[int]:
    keys = ["", *(token.key for token in tokens), ""]
    return [
        place
        for place in _top_level(tokens)
        if (keys[place + 1] in _CLAUSES and keys[place] not in ("delete", "distinct", "for", "do", "default", "update"))
        or (keys[place + 1] in _JOINS and keys[place] not in (*_JOINS, "outer") and keys[place + 2] != "(")
        or keys[place + 1 : place + 3] == ["on", "conflict"]
    ]


def _split(tokens: Sequence[Token], starts: Sequence[int]) -> list[Sequence[Token]]:
    edges = sorted({0, *starts, len(tokens)})
    return [tokens[start:end] for start, end in pairwise(edges)]


def _lines(tokens: Sequence[Token], indent: str, hanging: str = _INDENT) -> Iterator[str]:
    """`hanging` is how much further the lines after the first stand in."""
    if len(indent + _flat(tokens)) <= WIDTH or len(indent) > WIDTH // 2:
        yield indent + _flat(tokens)
        return
    top = list(_top_level(tokens))
    if len(clauses := _split(tokens, _clause_starts(tokens))) > 1:
        yield from (line for clause in clauses for line in _lines(clause, indent))
    elif len(terms := _split(tokens, [place for place in top if tokens[place].key in ("and", "or")])) > 1:
        yield from (line for place, term in enumerate(terms) for line in _lines(term, indent + hanging * bool(place)))
    elif len(items := _split(tokens, [place + 1 for place in top if tokens[place].key == ","])) > 1:
        lines = [*_lines(items[0], indent)]
        for item in items[1:]:
            if len(together := f"{lines[-1]} {_flat(item)}") <= WIDTH:
                lines[-1] = together
            else:
                lines += _lines(item, indent + hanging)
        yield from lines
    elif brackets := [pair for pair in pairwise(top) if pair[1] - pair[0] > 1]:
        opening, closing = max(brackets, key=lambda pair: pair[1] - pair[0])
        yield indent + _flat(tokens[: opening + 1])
        yield from _lines(tokens[opening + 1 : closing], indent + _INDENT, "")
        yield indent + _flat(tokens[closing:])
    else:
        yield indent + _flat(tokens)
