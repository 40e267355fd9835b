"""Print a statement for an engine, without the parts that a call leaves out.

`(:status IS NULL OR status = :status)` is right as it stands, but SQLite uses no index for it. So the database is sent
either the condition or TRUE, and likewise only the columns that a call gives a value.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from . import engines
from .policy.lexer import Token, name_of, tokenize
from .statement import CALLER, Statement

MATCHES = "toolspec_matches"

_ENDS_OF_SET = ("from", "where", "returning")


class Printed(NamedTuple):
    text: str
    parameters: tuple[str, ...]
    """The name behind each of the engine's placeholders, by its number."""


def print_statement(
    statement: Statement, engine: str, nulls: Collection[str] = (), types: Iterable[tuple[str, str | None]] = ()
) -> Printed:
    """`nulls` names the parameters that have no value, and `types` gives the type of those that take their value's."""
    codec, text = engines.codec(engine), _Text(tokenize(statement.text(engine), engine))
    text.settle_conditions(nulls)
    if left_out := [column for column, needed in statement.optional.items() if all(each in nulls for each in needed)]:
        folded = {name_of(tokenize(engines.dialect(engine).quote(each), engine)[0], engine) for each in left_out}
        text.leave_out(lambda token: name_of(token, engine) in folded, codec.no_values)
    numbers: dict[str, int] = {}
    for index, name in text.parameters():
        parameter, before = statement.described[name], text.key(index - 1)
        if name in nulls and before in ("limit", "offset"):
            text.replace(index, index, codec.no_limit if before == "limit" else "0")
            continue
        number = numbers.setdefault(name, len(numbers) + 1)
        placeholder = codec.placeholder(number, parameter.form, dict(types).get(name, parameter.type))
        if parameter.form.endswith("[]") and (text.key(index - 2), before, text.key(index + 1)) == ("in", "(", ")"):
            negated = text.key(index - 3) == "not"
            in_list = codec.in_binary_list if parameter.form == "binary[]" else codec.in_list
            text.replace(index - 2 - negated, index + 1, in_list(placeholder, negated=negated))
        else:
            text.replace(index, index, placeholder)
    for index in text.calls(MATCHES):
        arguments = [text.between(*each) for each in text.items(index + 2)]
        text.replace(index, text.closing(index + 1), codec.matches(*arguments))
    return Printed(text.between(0, len(text.tokens) - 1), tuple(numbers))


class _Text:
    """Tokens, of which any may be replaced or dropped while the others keep their places."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self._texts = [token.text for token in tokens]

    def key(self, index: int) -> str:
        return self.tokens[index].key if 0 <= index < len(self.tokens) else ""

    def between(self, first: int, last: int) -> str:
        kept = (index for index in range(first, last + 1) if self._texts[index])
        return "".join(self.tokens[index].space + self._texts[index] for index in kept).strip()

    def replace(self, first: int, last: int, text: str = "") -> None:
        self._texts[first : last + 1] = [text, *[""] * (last - first)]

    def parameters(self) -> list[tuple[int, str]]:
        """A number after a colon is a slice, as in `tags[:2]`."""
        named = ((index, token.text[1:]) for index, token in enumerate(self.tokens) if token.kind == "parameter")
        return [(index, name) for index, name in named if self._texts[index] == f":{name}" and not name.isdecimal()]

    def calls(self, function: str) -> list[int]:
        return [index for index, text in enumerate(self._texts) if text == function and self.key(index + 1) == "("]

    def items(self, start: int, ends: Collection[str] = ()) -> Iterator[tuple[int, int]]:
        """The first and last token of each item of the list that starts here."""
        depth = 0
        for index in range(start, len(self.tokens) + 1):
            key = self.key(index)
            depth += (key in ("(", "[")) - (key in (")", "]"))
            is_last = depth < 0 or index == len(self.tokens) or (depth == 0 and key in ends)
            if is_last or (depth == 0 and key == ","):
                yield start, index - 1
                start = index + 1
            if is_last:
                return

    def closing(self, opening: int) -> int:
        return [*self.items(opening + 1)][-1][1] + 1

    def settle_conditions(self, nulls: Collection[str]) -> None:
        """Replace each `(:name IS NULL OR condition)` by TRUE, or by the condition."""
        for index, name in self.parameters():
            is_optional = [self.key(index + step) for step in (-1, 1, 2, 3)] == ["(", "is", "null", "or"]
            is_condition = self.key(index - 2) in ("where", "and", "or", "(") and not name.startswith(CALLER)
            if is_optional and is_condition and self._texts[index] and len(items := [*self.items(index)]) == 1:
                self.replace(index, *((items[0][1], "TRUE") if name in nulls else (index + 3, "")))

    def leave_out(self, is_left_out: Callable[[Token], bool], no_values: str) -> None:
        """Drop columns from the SET clause, or from the one row of an INSERT."""
        keys = [token.key for token in self.tokens]
        if keys[0] == "update":
            assignments = [*self.items(keys.index("set") + 1, _ENDS_OF_SET)]
            self._drop(assignments, [is_left_out(self.tokens[first]) for first, _ in assignments])
            return
        opening, row = keys.index("("), keys.index("values") + 1
        columns = [*self.items(opening + 1)]
        dropped = [is_left_out(self.tokens[first]) for first, _ in columns]
        if all(dropped):
            self.replace(opening, self.closing(row), no_values)
        else:
            self._drop(columns, dropped)
            self._drop([*self.items(row + 1)], dropped)

    def _drop(self, items: list[tuple[int, int]], dropped: list[bool]) -> None:
        for place, (first, last) in enumerate(items):
            if dropped[place]:  # With the comma before it, or the one after it while it would come first.
                self.replace(*((first, last + 1) if all(dropped[:place]) else (first - 1, last)))
