"""Work out what a write must know about each column: the rules of its values, and what fills it."""

from dataclasses import replace

from .. import ir
from ..json_schema.keywords import JsonObject
from ..runtime.data import dumps
from ..runtime.db.policy.lexer import quote_text
from ..sql.compiling import NOW

# PostgreSQL refuses an index entry of more than about 2,700 bytes.
_INDEX_ENTRY_BYTES = 2600


def with_storing(table: ir.Table) -> ir.Table:
    columns = {
        name: replace(
            column,
            rules=_rules(column),
            max_bytes=_max_bytes(column, table),
            fill=None if name == table.owner else _fill(column),
        )
        for name, column in table.columns.items()
    }
    return replace(table, columns=columns)


def _rules(column: ir.Column) -> JsonObject:
    skipped = ("format", "description", "contentEncoding", *(() if column.is_json else ("type",)))
    return {key: value for key, value in column.schema.items() if key not in skipped}


def _max_bytes(column: ir.Column, table: ir.Table) -> int | None:
    """The texts of one index share its entry."""
    texts = {name for name, each in table.columns.items() if each.type and each.type.name == "text"}
    indexes = [*table.unique_sets, *(() if table.is_external else table.all_indexes)]
    shares = [len(texts.intersection(index)) for index in indexes if column.name in texts.intersection(index)]
    return _INDEX_ENTRY_BYTES // max(shares) if shares else None


def _fill(column: ir.Column) -> str | None:
    if column.auto:
        return f":{NOW}"
    if column.is_generated and column.kind == "uuid":
        return "gen_random_uuid()"
    if column.default is None:
        return None
    if isinstance(column.default, str) and not column.is_json:
        return quote_text(column.default)
    return quote_text(dumps(column.default)) if column.is_json else dumps(column.default)
