"""What an engine whose database has policies of its own must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ....errors import ToolError
from .connections import Link

if TYPE_CHECKING:
    from ...policy.statement import Statement
    from .reflection import Name


class Gap(NamedTuple):
    """A table whose rows a role reaches without meeting any policy."""

    source: Name
    why: str


class Argument(NamedTuple):
    name: str
    """Empty if it goes by its position alone."""
    sql_type: str
    default: str | None
    labels: tuple[str, ...]


@dataclass(frozen=True)
class LiveFunction:
    name: Name
    arguments: tuple[Argument, ...]
    gives_many: bool
    may_write: bool
    is_api: bool
    """It is in the schema that the application's clients call, and not a helper."""
    changes: frozenset[str]
    """The settings that its source, or that of a function which it names, sets. `*` stands for one that isn't known."""
    comment: str | None

    @property
    def full_name(self) -> str:
        """As `database.functions` lists it."""
        return ".".join(filter(None, self.name))


@dataclass(frozen=True)
class Survey:
    """A database's policies, as one role meets them."""

    role_fault: str | None = None
    """Why no policy at all would bind the role."""
    protected: frozenset[Name] = frozenset()
    """The tables that have policies, and the views and related tables that show their rows."""
    gaps: Mapping[Name, list[Gap]] = field(default_factory=dict)
    """For every table and view. One with no gap gives the role only what policies allow."""
    functions: tuple[LiveFunction, ...] = ()
    """The database's own that the role may call."""
    settings_read: frozenset[str] = frozenset()
    """The application's settings that policies, or the functions which they name, read."""

    def bypass(self, name: Name) -> str | None:
        """Why the role would get past a policy that exists, by reading this table or view."""
        return next((gap.why for gap in self.gaps.get(name, ()) if gap.source in self.protected), None)


class Policies(ABC):
    default_settings: ClassVar[Mapping[str, str]]
    changing_functions: ClassVar[frozenset[str]]
    """Built-in names by which a statement could change a setting."""

    @abstractmethod
    def survey(self, link: Link, role: str | None) -> Survey:
        """With no role, for the login itself. The link is outside a transaction."""

    @abstractmethod
    def take_role(self, link: Link, role: str | None) -> None:
        """For the rest of the transaction. None stands for the login."""

    @abstractmethod
    def to_send(self, role: str, settings: Mapping[str, str], claims: Mapping[str, object]) -> dict[str, str]:
        """All that a caller's transaction sets."""

    @abstractmethod
    def vet(self, statement: Statement) -> None:
        """Raise Refused unless the statement leaves the role and the settings as they are."""

    @abstractmethod
    def refusal(self, error: BaseException) -> ToolError | None:
        """The tool error for what the database says to the caller's own role."""

    @abstractmethod
    def in_a_copy(self, role: str, tables: Mapping[Name, bool]) -> Iterator[str]:
        """Statements that let the role use a test's copy of these tables. Those marked get a policy for every row."""
