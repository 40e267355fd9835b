"""From a model's text to its rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlglot import exp

from ...auth.principal import Principal
from ...data import JsonObject
from ...errors import InvalidInput
from ...values.results import max_reply_bytes
from .. import engines
from ..engines.base.querying import SHORT
from ..executor import bind_callers
from ..policy.confining import confine
from ..policy.lexer import quote_text, tokenize
from ..policy.parsing import parse, position
from ..policy.refusal import RESERVED_PREFIX, Check, Refused
from ..policy.statement import Statement as Tokens
from ..schema import CallerParameter, Catalog, Column, Table
from ..statement import CALLER
from ..types import TEXT
from . import MAX_LENGTH
from .bounding import KEPT, add_checks, spelled_out
from .growth import copies
from .resolving import Resolver
from .vetting import vet, vet_shape

if TYPE_CHECKING:
    from ..connection import Connection

# What the values of a query may take together.
_MEMORY_BYTES = 200_000_000
_VALUE_BYTES = 2_000_000
_KEPT_BYTES = 16_000_000
_SIZE = f"{RESERVED_PREFIX}size"


@dataclass(frozen=True)
class Admitted:
    """A query that has been vetted and confined."""

    text: str
    callers: Mapping[str, CallerParameter]
    max_rows: int
    cost: int
    extended: Collection[str]
    """The functions that it calls, and that an extension may have."""
    forms: Mapping[str | None, str]
    """By folded name: the form of each result whose values don't tell it."""

    def run(self, connection: Connection, caller: Principal, timeout: float) -> JsonObject:
        engine = connection.engine.name
        text, values = bind_callers(self._with_extensions(connection), self.callers, caller, engine)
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
        fold, reader = engines.dialect(engine).fold, engines.codec(engine).reader
        for row in rows if self.forms else ():
            for name, value in row.items():
                if value is not None and (form := self.forms.get(fold(name))):
                    with suppress(ValueError, InvalidInput):  # A value that doesn't suit its column stays as it is.
                        row[name] = reader(form)(value)
        return {"rows": rows, "truncated": result.truncated}

    def _with_extensions(self, connection: Connection) -> str:
        """The text, with no schema before a function that only the database and its extensions have."""
        if not self.extended:
            return self.text
        engine = connection.engine.name
        querying, names = engines.querying(engine), engines.codec(engine).bind("names", [*self.extended], "string[]")
        found = connection.execute(querying.vouching, [names], {"name": "string"}, read_only=True, alone=True)
        calls = [[querying.built_in_schema, ".", row["name"]] for row in found.rows]
        tokens = tokenize(self.text, engine) if calls else []
        texts = [token.text for token in tokens]
        for index in range(len(texts)):
            if [each.lower() for each in texts[index : index + 3]] in calls:
                texts[index : index + 2] = "", ""
        return "".join(token.space + text for token, text in zip(tokens, texts, strict=True)) or self.text


def admit(sql: str, catalog: Catalog[Table], caller_names: Collection[str], max_rows: int) -> Admitted:
    """Raises InvalidInput, with what to mend."""
    querying = engines.querying(catalog.dialect)
    try:
        if len(sql) > MAX_LENGTH or "\0" in sql or RESERVED_PREFIX in sql.lower():
            raise Refused(f"A query has at most {MAX_LENGTH:,} characters, and neither NUL nor {RESERVED_PREFIX}")
        statement = Tokens(sql, catalog.dialect)
        vet_shape(statement)
        tree = parse(statement)
        aliases = (each for each in tree.find_all(exp.TableAlias) if each.columns and each.this)
        types = vet(statement, catalog, {position(statement, each.this) for each in aliases}, caller_names)
        result = Resolver(statement, catalog, types).resolve(tree)
        copied = copies(statement, tree) if querying.counting else 0
        add_checks(statement, tree)
    except Refused as refusal:
        if sql.startswith("::", refusal.offset) and querying.types:
            raise InvalidInput(f"{querying.title} has no ::; write CAST(value AS type)") from None
        line = sql.count("\n", 0, refusal.offset) + 1
        raise InvalidInput(refusal.reason + (f" (line {line})" if refusal.offset and "\n" in sql else "")) from None
    except RecursionError:
        raise InvalidInput("The query is nested too deeply") from None
    try:
        confined = confine(statement.text(statement.whole), catalog, fenced=True)
    except Refused as refusal:
        raise InvalidInput(refusal.reason) from None
    bounded, marker = querying.bounded, quote_text(Check.SIZE.marker())
    query = spelled_out(confined.sql, catalog.dialect, min(_MEMORY_BYTES // (copied + 1), _KEPT_BYTES))
    text = bounded.format(query=query, rows=max_rows + 1, size=_SIZE, most=max_reply_bytes(), marker=marker)
    own = {f"{CALLER}{name}": CallerParameter(name, TEXT) for name in caller_names}
    extended = querying.extended & {token.key for token in statement.tokens}
    forms = {name: _form(each) for name, each in result.named().items() if each and querying.decodes_by_column}
    return Admitted(text, {**own, **confined.callers}, max_rows, result.cost, extended, forms)


def _form(column: Column) -> str:
    """Bytes are told by their values, and a number is given as it is held."""
    return "any" if column.type is None or column.type.kind in ("binary", "decimal", "string") else column.type.kind


@lru_cache(maxsize=256)
def offered(catalog: Catalog[Table], tables: tuple[str, ...], engine: str) -> Catalog[Table]:
    """The other tables are closed to the query, though rules still read them. No function of the spec's is offered."""
    marked = (each if each.name in tables else replace(each, is_closed=True) for each in catalog)
    return Catalog(marked, functions=[SHORT, KEPT], dialect=engine)
