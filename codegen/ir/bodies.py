"""What the rest of the generator asks of any body, and the two bodies that run code from elsewhere."""

from dataclasses import dataclass
from typing import ClassVar

from ..json_schema.keywords import JsonObject
from .statements import Statement
from .tables import Table


@dataclass(frozen=True)
class Body:
    """What a tool does. Name a field after its key in the spec, and `diff` will point at that key."""

    kind: ClassVar[str]
    """The tool's key in the spec, and the name of the macro file in `templates/bodies/`."""
    is_enveloped: ClassVar[bool] = True
    is_declared: ClassVar[bool] = False
    """Whether the spec says all that the body does. Then it takes null for "left out", and tests may run it freely."""
    names_its_arguments: ClassVar[bool] = False
    """Whether it reads no parameter but through an `Argument`. Then one that goes unread gets a warning."""

    @property
    def result_schema(self) -> JsonObject | None:
        """The schema of the result, for a tool that has no `output`."""
        return None

    @property
    def more_description(self) -> str:
        """What a model must know of it, beside the tool's own description."""
        return ""

    @property
    def hints(self) -> dict[str, bool]:
        """The annotations that follow from the body, under their keys in the spec."""
        return {}

    @property
    def tables(self) -> tuple[Table, ...]:
        """The tables that it is known to use."""
        return ()

    @property
    def statements(self) -> tuple[Statement, ...]:
        """The finished statements that its function in `queries` runs."""
        return ()

    @property
    def stored(self) -> dict[str, tuple[str, str]]:
        """The table and column in which each parameter is stored."""
        return {}

    @property
    def matched(self) -> dict[str, tuple[str, str]]:
        """The table and column that each parameter must equal. Generated tests make up a row to match."""
        return {}


@dataclass(frozen=True)
class Handler(Body):
    kind = "handler"

    handler: str
    """As `module:function`."""
    all_rows: bool


@dataclass(frozen=True)
class Forward(Body):
    kind = "forward"
    is_enveloped = False  # What the upstream answers comes back whole.

    forward: str
    """The name of the upstream's tool."""
