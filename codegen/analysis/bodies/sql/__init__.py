"""`sql`: statements that are checked against the tables, and confined to the caller's rows."""

from ..kind import BodyKind
from .body import analyse
from .inputs import complete_input

KIND = BodyKind("sql", analyse, takes=("returns", "message", "all_rows", "paged"), complete_input=complete_input)
