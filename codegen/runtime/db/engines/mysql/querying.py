"""A model's SELECT on MySQL."""

from ..base.querying import Querying
from .functions import HARMLESS
from .respelling import NO_LIMIT

QUERYING = Querying(
    title="MySQL",
    # A subquery with a LIMIT is never merged, and no condition is pushed into it.
    fence=f"(SELECT {{columns}} FROM {{table}} WHERE {{condition}} LIMIT {NO_LIMIT})",
    bounded="{query}",
    functions=HARMLESS | {"div", "xor"},
    types=frozenset({"signed", "unsigned", "datetime", "binary", "year", "separator"}),
)
