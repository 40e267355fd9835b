"""A model's SELECT on MySQL."""

from ..base.dialect import words
from ..base.querying import Querying
from .functions import HARMLESS
from .respelling import NO_LIMIT

QUERYING = Querying(
    title="MySQL",
    # A subquery with a LIMIT is never merged, and no condition is pushed into it.
    fence=f"(SELECT {{columns}} FROM {{table}} WHERE {{condition}}{{order}} LIMIT {NO_LIMIT})",
    bounded="{query}",
    functions=HARMLESS | {"div", "interval", "xor"},
    # Any word that stands before a text counts as a type.
    types=words("""
        binary char date datetime decimal div double float int integer interval json separator signed time timestamp
        unsigned year
    """),
    session_words=words("current_role current_user"),
)
