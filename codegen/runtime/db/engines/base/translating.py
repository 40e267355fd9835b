"""What an engine is given in order to translate a statement on a spec's own tables, which is written for PostgreSQL.

Its module `translating` offers `translate(tree)`, which changes a checked tree in place, or raises Untranslatable.
"""

from dataclasses import dataclass

from sqlglot import exp

from ...schema import Column
from ...types import SqlType

# What the checker leaves in a node's `meta`: its Typed, the type of what it is compared with or stored in, and the
# Column that it is stored in.
VALUE, TARGET, STORED_IN = "toolspec_value", "toolspec_target", "toolspec_stored_in"


@dataclass(frozen=True)
class Typed:
    """What is known of an expression. A type is right or absent, and a value is nullable unless it provably isn't."""

    type: SqlType | None = None
    nullable: bool = True
    column: Column | None = None
    """The column whose values it has, unchanged."""
    adapts: bool = False
    """It takes its type from where it stands, as NULL and a quoted literal do."""

    @property
    def kind(self) -> str | None:
        return self.type.kind if self.type else None


class Untranslatable(Exception):
    """The node can't give the same result on this engine. It may name the `construct`, or say what is `invalid`."""

    def __init__(self, node: exp.Expr, construct: str | None = None, *, invalid: str | None = None) -> None:
        self.node, self.construct, self.invalid = node, construct, invalid


def typed(node: exp.Expr) -> Typed:
    found: Typed = node.meta.get(VALUE, Typed())
    return found
