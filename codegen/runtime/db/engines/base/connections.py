"""How a database is connected to, and what its driver's connection must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, Protocol

from ...statement import Result
from ...urls import Url


class Begin(NamedTuple):
    """What kind of transaction to begin."""

    write: bool
    repeatable_read: bool = False
    """Fail rather than overwrite what another transaction has changed since this one read it."""
    settings: tuple[tuple[str, str], ...] = ()
    """The server's settings, by name, that hold for this transaction alone. `role` is one."""


class Query(NamedTuple):
    """A finished statement. `Connection.execute` describes the fields."""

    text: str
    values: Sequence[Any]
    columns: Mapping[str, str]
    read_only: bool = False
    max_rows: int | None = None
    timeout: float | None = None
    alone: bool = False
    portable: bool = False
    value_bytes: int | None = None
    wait_for_turn: Callable[[], None] | None = None
    """To be called before a large result is read on."""


class Status(Enum):
    IDLE = auto()
    IN_TRANSACTION = auto()
    FAILED = auto()
    """In a transaction that takes nothing but a rollback."""
    BROKEN = auto()


class Link(Protocol):
    """A blocking DB-API connection that never begins a transaction by itself. Its methods raise the driver's errors."""

    is_interrupted: bool
    """Any thread may set this, to make the statement that is running fail soon."""
    patience: float
    """How many seconds to wait for a lock or an answer."""

    @property
    def status(self) -> Status: ...

    def run(self, query: Query, begin: Begin | None) -> Result:
        """Run a finished statement, in a new transaction if `begin` is given. One that is `alone` leaves none open."""

    def expect(self, statement: str, begin: Begin | None) -> None:
        """Get ready for a statement that a cursor is about to send, in a new transaction if `begin` is given."""

    def cursor(self) -> Any: ...

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def close(self) -> None:
        """This may block, to stop a statement that the server is still running."""


class Engine(ABC):
    """The database at one URL. Raises SetupError if the URL can't be one of this kind."""

    name: ClassVar[str]
    sqlalchemy_url: ClassVar[str]
    """Names SQLAlchemy's dialect for the driver."""
    sqlalchemy_options: ClassVar[Mapping[str, object]] = {}
    sqlalchemy_features: ClassVar[Sequence[str]] = ()
    """The flags of that dialect for what the database lacks and its link supplies."""
    has_one_writer: ClassVar[bool] = False
    ping: ClassVar[str] = "SELECT 1"
    """A read that fails if the database is out of service."""
    sound_record: ClassVar[str]
    """Holds for a row of `toolspec_tables` whose table needs no repair."""

    def __init__(self, url: Url, *, external: bool) -> None:
        """An `external` database must exist, and keeps its own set-up."""
        self.url, self.external = url, external

    @property
    def pool_size(self) -> int:
        return self.url.pool_size

    def can_wait_on_loop(self) -> bool:
        """Whether a link awaits when it is used on the running event loop. Otherwise it is used in a thread."""
        return False

    @abstractmethod
    def connect(self) -> Link:
        """This blocks."""

    @abstractmethod
    def begin_script(self, *, write: bool) -> str:
        """What begins a transaction, as text for a cursor."""

    def portable_url(self, text: str) -> str:
        """This URL, given as text, in a form that means the same in any working directory."""
        return text
