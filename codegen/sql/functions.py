"""Each database's built-in functions, by its name."""

from ..runtime.db import engines
from ..runtime.db.engines.base.functions import Function
from ..runtime.db.types import SqlType

_MODULES = {name: engines.part(name, "functions") for name in engines.ENGINES}

FUNCTIONS: dict[str, dict[str, Function]] = {name: each.FUNCTIONS for name, each in _MODULES.items()}
ROW_FUNCTIONS: dict[str, dict[str, dict[str, SqlType | None]]] = {
    name: each.ROW_FUNCTIONS for name, each in _MODULES.items()
}
