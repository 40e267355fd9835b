"""What the compiler and the policy need to know about a database's SQL."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
