"""How a database is sent values, and how it gives them back. `db/values.py` lists their forms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from ...types import Fields

# Runs a query that has `:value` as its one parameter, if any, and gives the values of its one column as text.
Ask = Callable[[str, str | None], Sequence[Any]]


class Codec(ABC):
    no_limit: ClassVar[str]
    """What follows LIMIT to give every row."""
    no_values: ClassVar[str] = "DEFAULT VALUES"
    """What follows the table in an INSERT that names no column."""
    gives_text: ClassVar[bool] = False
    """Whether a handler's session must fetch a value as the database's text, in order to get it as JSON data."""
    fits: ClassVar[Mapping[str, str]]
    """For each kind of column that may hold what its JSON form can't: the condition that the value `{0}` is fit."""
    decoders: ClassVar[Mapping[str, Callable[[Any], object]]]
    """For each form whose values the driver doesn't give as JSON data."""

    @abstractmethod
    def placeholder(self, number: int, form: str, type_name: str | None) -> str:
        """A parameter in a statement's text. `type_name` is given where its form's usual type won't do."""

    @abstractmethod
    def in_list(self, placeholder: str, *, negated: bool) -> str:
        """What follows a value to ask whether a list parameter holds it."""

    def in_binary_list(self, placeholder: str, *, negated: bool) -> str:
        """The same for a list of bytes."""
        return self.in_list(placeholder, negated=negated)

    @abstractmethod
    def matches(self, search: str, *texts: str) -> str:
        """The condition that the texts between them have the words of a parameter of the form `words`."""

    @abstractmethod
    def bind(self, name: str, value: Any, form: str) -> object:
        """JSON data other than null, as the driver takes it. Raises InvalidInput if it can't be sent as it is."""

    @abstractmethod
    def local_time(self, name: str, text: str, form: str, column: tuple[str, str] | None, ask: Ask) -> str:
        """A time as a column with no zone holds it. `column` is the table's name and its own, ready for SQL."""

    @abstractmethod
    def check_stored(self, name: str, value: Any, sql_type: str) -> None:
        """Raise InvalidInput if a column of this type would store another value without saying so."""

    def check_fields(self, name: str, value: Any, fields: Fields) -> None:  # noqa: B027
        """The same for a value of a composite type, or an array of them."""

    def bind_caller(self, name: str, value: Any, form: str) -> object:
        """The same as `bind`, for one of the caller's values, which must never equal another caller's."""
        return self.bind(name, value, form)

    def check_compared(self, name: str, value: Any, sql_type: str) -> None:  # noqa: B027
        """Raise InvalidInput if a parameter of this type would become another value, and match that one's rows."""

    def reader(self, form: str) -> Callable[[Any], object]:
        """Makes JSON data of one value that a handler's session has fetched."""
        return self.decoders.get(form, lambda value: value)

    def decode(self, rows: list[dict[str, Any]], columns: Mapping[str, str]) -> None:
        """Make JSON data of fetched rows, in place. A value that its form can't hold is left as the database's text."""
        for name, form in columns.items():
            if convert := self.decoders.get(form):
                for row in rows:
                    if row[name] is not None:
                        row[name] = convert(row[name])
