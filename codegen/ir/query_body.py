"""The `query` body, and the tool that describes its tables where its own description can't."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..json_schema.keywords import JsonObject, object_of
from .bodies import Body
from .tables import Table

_READS = {"read_only": True, "open_world": False}


@dataclass(frozen=True, kw_only=True)
class QueryTables(Body):
    kind = "query_tables"
    is_declared = True

    lines: Mapping[str, str] = field(compare=False)
    """For each table: its readable columns, as a model is told them."""

    @property
    def hints(self) -> dict[str, bool]:
        return _READS

    @property
    def result_schema(self) -> JsonObject:
        return object_of({"tables": {"type": "array", "items": {"type": "string"}}})


@dataclass(frozen=True, kw_only=True)
class Query(Body):
    kind = "query"
    is_declared = True

    offered: tuple[Table, ...]
    max_rows: int
    caller_names: tuple[str, ...] = field(compare=False)
    timeout: float | None = field(compare=False)
    guide: str = field(compare=False)
    describer: QueryTables | None = field(compare=False)
    """The body of a second tool, where the guide has only the tables' names."""

    @property
    def hints(self) -> dict[str, bool]:
        return _READS

    @property
    def result_schema(self) -> JsonObject:
        return object_of({"rows": {"type": "array", "items": {"type": "object"}}, "truncated": {"type": "boolean"}})

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.offered

    @property
    def more_description(self) -> str:
        return self.guide
