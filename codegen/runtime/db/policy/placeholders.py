"""Between a driver's placeholders and the `:name` parameters that `confine` takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from .. import engines
from .lexer import tokenize
from .refusal import RESERVED_PREFIX, Refused

Parameters = Mapping[str, Any] | Sequence[Any]

_GIVEN = f"{RESERVED_PREFIX}given_"
_OURS = re.compile(rf":({RESERVED_PREFIX}\w+)")
# psycopg looks for these everywhere, in strings and comments too.
_PERCENT = re.compile(r"%%|%(?:\(([^)]+)\))?([sbt])")


class Placeholders(Protocol):
    named: str
    """The statement, with `:name` parameters."""

    def key(self, name: str) -> str | int:
        """Where the driver's parameters hold the value of `:name`."""

    def restore(self, sql: str, added: Sequence[str]) -> str:
        """The driver's form of the confined statement, to which these parameters were added."""

    def bind(self, given: Parameters, added: Mapping[str, object]) -> Parameters:
        """The parameters of the restored statement."""


def placeholders(statement: str, dialect: str, style: type[Mapping[str, Any] | Sequence[Any]] | None) -> Placeholders:
    """`style` says whether the parameters are given by name, by position, or not at all."""
    if RESERVED_PREFIX in statement:
        raise Refused(f"Text that starts with {RESERVED_PREFIX} is reserved", statement.index(RESERVED_PREFIX))
    if engines.dialect(dialect).placeholders == "percent":
        return _Percents(statement, has_parameters=style is not None)
    return _Names(statement) if style is Mapping else _QuestionMarks(statement, dialect)


class _Percents:
    """psycopg's `%(name)s` and `%s`. The restored statement takes its parameters by name."""

    def __init__(self, statement: str, *, has_parameters: bool) -> None:
        self._given: dict[str, tuple[str | int, str]] = {}
        self.named = _PERCENT.sub(self._name, statement) if has_parameters else statement

    def _name(self, placeholder: re.Match[str]) -> str:
        if placeholder[0] == "%%":
            return "%"
        name = f"{_GIVEN}{len(self._given)}"
        self._given[name] = (placeholder[1] or len(self._given), placeholder[2])
        return f" :{name}"

    def key(self, name: str) -> str | int:
        return self._given.get(name, (name,))[0]

    def restore(self, sql: str, added: Sequence[str]) -> str:
        return _OURS.sub(
            lambda ours: "%({}){}".format(*self._given.get(ours[1], (ours[1], "s"))), sql.replace("%", "%%")
        )

    def bind(self, given: Parameters, added: Mapping[str, object]) -> Parameters:
        if isinstance(given, Mapping):
            return {**given, **added}
        return {**{str(place): value for place, value in enumerate(given)}, **added}


class _Names:
    """SQLite's `:name`, which needs no translation."""

    def __init__(self, statement: str) -> None:
        self.named = statement

    def key(self, name: str) -> str | int:
        return name

    def restore(self, sql: str, added: Sequence[str]) -> str:
        return sql

    def bind(self, given: Parameters, added: Mapping[str, object]) -> Parameters:
        return {**dict(given), **added}


class _QuestionMarks:
    """SQLite's `?` and `?1`. A value is bound again for each time that the restored statement mentions it."""

    def __init__(self, statement: str, dialect: str) -> None:
        self._count = 0
        self._order: list[int] = []
        parts, position = [], 0
        for token in tokenize(statement, dialect):
            if token.kind == "parameter":
                if not token.text.startswith("?"):
                    raise Refused("A parameter with a name needs its value by name", token.start)
                number = int(token.text[1:] or self._count + 1)
                self._count = max(self._count, number)
                parts += [statement[position : token.start], f":{_GIVEN}{number - 1}"]
                position = token.start + len(token.text)
                parts.append(" " if statement[position : position + 1].isalpha() else "")
        self.named = "".join(parts) + statement[position:]

    def key(self, name: str) -> str | int:
        return int(name.removeprefix(_GIVEN))

    def restore(self, sql: str, added: Sequence[str]) -> str:
        places = {name: self._count + place for place, name in enumerate(added)}
        self._order = [places[name] if name in places else int(self.key(name)) for name in _OURS.findall(sql)]
        return _OURS.sub("?", sql)

    def bind(self, given: Parameters, added: Mapping[str, object]) -> Parameters:
        if len(given) != self._count:
            raise ValueError(f"The statement has {self._count} parameters, and {len(given)} values were given")
        values = (*given, *added.values())
        return [values[place] for place in self._order]
