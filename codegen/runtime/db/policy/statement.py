"""One statement as tokens: where its clauses start and end, and edits to its text."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .. import engines
from .lexer import Token, name_of, tokenize
from .refusal import RESERVED_PREFIX, Refused

Span = range
"""Consecutive tokens, by their indexes."""

_OPENING = {"(": ")", "[": "]"}
_CLAUSES = {"where", "having", "limit", "union", "intersect", "except", "returning"}
_JOIN_WORDS = {"natural", "left", "right", "full", "inner", "cross", "outer"}
# In these functions, FROM separates two arguments.
_FUNCTIONS_WITH_FROM = {"extract", "substring", "trim", "overlay"}
_NOTHING = Token("sign", "", 0, "", "")


class TableName(NamedTuple):
    name: str
    schema: str | None = None

    def __str__(self) -> str:
        return self.name if self.schema is None else f"{self.schema}.{self.name}"


class Statement:
    """Edits never add or remove a token, so every index stays valid."""

    def __init__(self, sql: str, dialect: str, *, is_finished: bool = False) -> None:
        """One that `is_finished` may have the names that the policy adds."""
        self.dialect = dialect
        self.syntax = engines.dialect(dialect)
        self.tokens = tokenize(sql, dialect)
        while self.tokens and self.tokens[-1].key == ";":
            self.tokens.pop()
        if not self.tokens:
            raise Refused("There is no statement")
        self.whole = Span(len(self.tokens))
        self._texts = [token.text for token in self.tokens]
        self._spaces = [token.space for token in self.tokens]
        self._index_at = {token.start: index for index, token in enumerate(self.tokens)}
        self._closing: dict[int, int] = {}
        self._enclosing: list[int] = []
        self._match_brackets(is_finished)

    def _match_brackets(self, is_finished: bool) -> None:
        opened = [-1]
        for index, token in enumerate(self.tokens):
            if token.key == ";":
                raise self.refuse("Only one statement can be run at a time", index + 1)
            if token.is_name and not is_finished and self.name(index).startswith(RESERVED_PREFIX):
                raise self.refuse(f"Names that start with {RESERVED_PREFIX} are reserved", index)
            self._enclosing.append(opened[-1])
            if token.key in _OPENING:
                opened.append(index)
            elif token.key in (")", "]"):
                if _OPENING.get(self[opened[-1]].key) != token.key:
                    raise self.refuse("This bracket closes nothing", index)
                self._closing[opened.pop()] = index
        if len(opened) > 1:
            raise self.refuse("This bracket is not closed", opened[-1])

    def __getitem__(self, index: int) -> Token:
        """The token, or an empty one beyond either end."""
        return self.tokens[index] if 0 <= index < len(self.tokens) else _NOTHING

    def refuse(self, reason: str, index: int) -> Refused:
        return Refused(reason, self.tokens[min(index, len(self.tokens) - 1)].start)

    def index_at(self, offset: int | None) -> int:
        """The index of the token that starts at this offset in the text."""
        if offset not in self._index_at:
            raise Refused("A name in this statement is not understood", offset or 0)
        return self._index_at[offset]

    def matches(self, index: int, *keys: str) -> bool:
        return all(self[index + step].key == key for step, key in enumerate(keys))

    def name(self, index: int) -> str:
        if not self[index].is_name:
            raise self.refuse("A name is needed here; a parameter or a string can't stand for one", index)
        return name_of(self[index], self.dialect)

    def table_name(self, start: int) -> tuple[TableName, Span]:
        """The name that starts here, with or without a schema, and its tokens."""
        if self[start + 1].key != ".":
            return TableName(self.name(start)), Span(start, start + 1)
        if self[start + 3].key == ".":
            raise self.refuse("A table's name has at most two parts: schema and table", start)
        return TableName(self.name(start + 2), self.name(start)), Span(start, start + 3)

    def inside(self, opening: int) -> Span:
        """What stands between this opening bracket and its closing one."""
        return Span(opening + 1, self._closing[opening])

    def enclosing(self, index: int) -> int:
        """The opening bracket that the token stands in, or -1."""
        return self._enclosing[index]

    def rest(self, index: int) -> Span:
        """From here to the end of the enclosing brackets, or of the statement."""
        end = len(self.tokens)
        return Span(index, self._closing.get(self._enclosing[index], end) if index < end else end)

    def top_level(self, span: Span) -> Iterator[int]:
        """The span's indexes, without those inside brackets."""
        index = span.start
        while index < span.stop:
            yield index
            index = self._closing.get(index, index) + 1

    def until(self, start: int, *ends: Callable[[int], bool]) -> Span:
        """From here to the first token on the same level at which one of `ends` holds."""
        rest = self.rest(start)
        return Span(start, next((i for i in self.top_level(rest) if any(end(i) for end in ends)), rest.stop))

    def split(self, span: Span) -> list[Span]:
        """The items of a list."""
        commas = [index for index in self.top_level(span) if self[index].key == ","]
        return [
            Span(before + 1, end) for before, end in zip([span.start - 1, *commas], [*commas, span.stop], strict=True)
        ]

    def starts_clause(self, index: int) -> bool:
        """Whether WHERE, or any clause that may follow it, starts here."""
        key = self[index].key
        return (
            key in _CLAUSES
            or key in self.syntax.clause_words
            or (key in ("group", "order") and self[index + 1].key == "by")
            or (key == "window" and self[index + 2].key == "as")
            or self.starts_upsert(index)
        )

    def starts_upsert(self, index: int) -> bool:
        return self.matches(index, "on", "conflict") and self[index + 2].key in ("(", "do", "on")

    def starts_from(self, index: int) -> bool:
        if self[index].key != "from" or self[self._enclosing[index] - 1].key in _FUNCTIONS_WITH_FROM:
            return False
        return not (self[index - 1].key == "distinct" and self[index - 2].key in ("is", "not"))

    def starts_join(self, index: int) -> bool:
        """Whether the next item of a FROM clause is introduced here, by a comma or a join."""
        if self[index].key == ",":
            return True
        while self[index].key in _JOIN_WORDS:
            index += 1
        return self[index].key == "join"

    def text(self, span: Span) -> str:
        """The span's text, with the edits so far."""
        return self._texts[span.start] + "".join(self._spaces[i] + self._texts[i] for i in span[1:])

    def rewrite(self, index: int, text: str) -> None:
        """Put a token of the same kind in this one's place."""
        self._texts[index] = text

    def replace(self, span: Span, text: str) -> None:
        for index in span[1:]:
            self._spaces[index] = self._texts[index] = ""
        self._texts[span.start] = text
        # The new text may start or end with a word, where the old one had a bracket or a quote.
        for edge in (span.start, span.stop):
            if edge in self.whole[1:] and self[edge - 1].key not in ("(", ".") and self[edge].key not in (")", ","):
                self._spaces[edge] = self._spaces[edge] or " "

    def prepend(self, index: int, text: str) -> None:
        self._texts[index] = text + self._texts[index]

    def append(self, index: int, text: str) -> None:
        self._texts[index] += text
        if index + 1 in self.whole and self[index + 1].key not in (")", ","):
            self._spaces[index + 1] = self._spaces[index + 1] or " "

    def where(self, start: int) -> Span:
        """The condition of the WHERE clause that follows. Without one, the empty span at which it would stand."""
        clause = self.until(start, self.starts_clause).stop
        return self.until(clause + 1, self.starts_clause) if self[clause].key == "where" else Span(clause, clause)

    def restrict(self, condition: Span, more: str) -> None:
        """Add to a condition. An empty span stands for a WHERE clause that is not there yet."""
        if condition:
            has_or = any(self[index].key in ("or", "xor") for index in self.top_level(condition))
            self.replace(condition, f"{more} AND " + ("({})" if has_or else "{}").format(self.text(condition)))
        else:
            self.append(condition.start - 1, f" WHERE {more}")
