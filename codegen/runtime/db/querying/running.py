"""From a model's text to its rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlglot import exp

from ...auth.principal import Principal
from ...data import JsonObject
from ...errors import InvalidInput
from ...values.results import max_reply_bytes
from .. import engines
from ..executor import bind_callers
from ..policy.confining import confine
from ..policy.lexer import quote_text
from ..policy.parsing import parse, position
from ..policy.refusal import RESERVED_PREFIX, Check, Refused
from ..policy.statement import Statement as Tokens
from ..schema import CallerParameter, Catalog, Table
from ..statement import CALLER
from ..types import TEXT
from . import MAX_LENGTH
from .resolving import Resolver
from .vetting import vet, vet_shape

if TYPE_CHECKING:
    from ..connection import Connection

# What the values of a query may take together, where the database runs in this process.
_MEMORY_BYTES = 200_000_000
_VALUE_BYTES = 2_000_000
_SIZE = f"{RESERVED_PREFIX}size"


@dataclass(frozen=True)
class Admitted:
    """A query that has been vetted and confined."""

    text: str
    callers: Mapping[str, CallerParameter]
    max_rows: int
    cost: int

    def run(self, connection: Connection, caller: Principal, timeout: float) -> JsonObject:
        text, values = bind_callers(self.text, self.callers, caller, connection.engine.name)
        value_bytes = min(_MEMORY_BYTES // (self.cost + 1), _VALUE_BYTES)
        result = connection.execute(
            text,
            values,
            read_only=True,
            max_rows=self.max_rows,
            timeout=timeout,
            alone=True,
            value_bytes=max(value_bytes, len(text.encode())),
        )
        rows = [{name: value for name, value in row.items() if name != _SIZE} for row in result.rows]
        return {"rows": rows, "truncated": result.truncated}


def admit(sql: str, catalog: Catalog[Table], caller_names: Collection[str], max_rows: int) -> Admitted:
    """Raises InvalidInput, with what to mend."""
    try:
        if len(sql) > MAX_LENGTH or "\0" in sql or RESERVED_PREFIX in sql.lower():
            raise Refused(f"A query has at most {MAX_LENGTH:,} characters, and neither NUL nor {RESERVED_PREFIX}")
        statement = Tokens(sql, catalog.dialect)
        vet_shape(statement)
        tree = parse(statement)
        aliases = (each for each in tree.find_all(exp.TableAlias) if each.columns and each.this)
        vet(statement, catalog, {position(statement, each.this) for each in aliases}, caller_names)
        cost = Resolver(statement, catalog).cost(tree)
    except Refused as refusal:
        line = sql.count("\n", 0, refusal.offset) + 1
        raise InvalidInput(refusal.reason + (f" (line {line})" if refusal.offset and "\n" in sql else "")) from None
    except RecursionError:
        raise InvalidInput("The query is nested too deeply") from None
    try:
        confined = confine(statement.text(statement.whole), catalog, fenced=True)
    except Refused as refusal:
        raise InvalidInput(refusal.reason) from None
    bounded, marker = engines.querying(catalog.dialect).bounded, quote_text(Check.SIZE.marker())
    text = bounded.format(query=confined.sql, rows=max_rows + 1, size=_SIZE, most=max_reply_bytes(), marker=marker)
    own = {f"{CALLER}{name}": CallerParameter(name, TEXT) for name in caller_names}
    return Admitted(text, {**own, **confined.callers}, max_rows, cost)


@lru_cache(maxsize=256)
def offered(catalog: Catalog[Table], tables: tuple[str, ...], engine: str) -> Catalog[Table]:
    """The other tables are closed to the query, though rules still read them. No function of the spec's is offered."""
    return Catalog((each if each.name in tables else replace(each, is_closed=True) for each in catalog), dialect=engine)
