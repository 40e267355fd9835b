"""Check a column of an external table, whose type is the database's and not ours to choose."""

import re
from typing import Any

from .. import ir
from ..ir.tables import RULES
from ..json_schema.keywords import JsonObject, or_null
from ..json_schema.resolving import Resolver
from ..problems import At
from ..runtime.db import engines
from ..runtime.db.engines.base.dialect import Dialect
from ..runtime.db.schema import STORED_AS
from ..runtime.db.types import AS_TEXT, Fields, SqlType, is_type_name
from ..spec import language
from ..spec.loading import Source
from ..sql.schemas import schema_of

# The database supplies values and changes columns itself, so these would promise what Toolspec can't keep.
_OWN_TABLES_ONLY = ("auto", "default", "renamed_from", "renamed_values", "scale", "index")
_TEXT_WITH_LENGTH = re.compile(r"(?:character varying|varchar|character|char|bpchar) ?\((\d+)\)", re.IGNORECASE)
_AS_THEY_ARE = ("integer", "number", "decimal", "boolean", "uuid", "date", "date-time", "array")


def external_column(name: str, attribute: str, spec: language.Column, at: At, source: Source) -> ir.Column | None:
    """`type` says how its values travel, and `sql_type` how they are stored. Either may follow from the other."""
    problems, known_problems = source.problems, len(source.problems)
    assert source.spec.database is not None
    dialect = engines.dialect(source.spec.database.dialect)
    for word in (word for word in _OWN_TABLES_ONLY if word in spec.model_fields_set):
        problems.add((*at, word), f"`{word}` doesn't apply to a column of an external table", key=True)
    typed = _typed_by(spec, source.spec)
    sql_type = typed.sql_type or _usual_type(typed, dialect)
    if sql_type is not None and not is_type_name(sql_type):
        problems.add((*at, "sql_type"), "`sql_type` must be the name of a type, as `varchar(40)` or `integer[]`")
    fields = _fields(spec.fields, (*at, "fields"), source)
    stored = dialect.parse_type(sql_type) if sql_type else None
    if typed.type is None and dialect.is_loosely_typed:
        stored = None  # SQLite holds a column to nothing, so only the spec can promise a type.
    schema, kind = schema_of(stored), _kind(stored)
    if typed.type == "string" and (
        schema.get("type") != "string" or typed.format == AS_TEXT or (dialect.is_loosely_typed and stored is None)
    ):
        schema, kind = {"type": "string"}, "string"
        schema |= {"pattern": "^-?[0-9]+$"} if stored and stored.kind == "integer" else {}
    elif typed.type is not None and not _agrees(typed.type, stored):
        problems.add((*at, "type"), f"a column of {sql_type} can't travel as {typed.type}; `string` suits any column")
    elif typed.type in ("array", "object") and not schema:
        schema, kind = {"type": typed.type}, typed.type
    if not dialect.is_loosely_typed and (length := _TEXT_WITH_LENGTH.fullmatch(sql_type or "")):
        schema["maxLength"] = int(length[1])
    for word in (sql_type or "").lower().split() if kind == "integer" else ():
        schema |= dialect.bounds.get(word, {})
    written: JsonObject = {word: getattr(spec, word) for word in (*RULES, "format", "description")}
    resolved = Resolver(source, {}).resolve(schema | {k: v for k, v in written.items() if v is not None}, at, "input")
    if resolved is None or len(problems) > known_problems:
        return None
    if kind == "array" and "items" in resolved and stored and stored.kind == "array":
        resolved = {**resolved, "items": or_null(resolved["items"])}
    return ir.Column(
        name=name,
        table=str(at[1]),
        attribute=attribute,
        kind=kind,
        schema=resolved,
        nullable=spec.nullable,
        blank=spec.blank,
        hidden=spec.hidden,
        writable=spec.writable,
        any_row=spec.any_row,
        sql_type=sql_type or "",
        stored=stored,
        fields=fields,
        has_default=spec.has_default,
        is_computed=spec.computed,
    )


def _fields(written: list[Any], at: At, source: Source) -> Fields:
    for place, each in enumerate(written):
        if not isinstance(each, list) and not (isinstance(each, str) and is_type_name(each)):
            source.problems.add((*at, place), "a field must be the name of a type, or a list of its own fields")
    return tuple(_fields(each, (*at, n), source) if isinstance(each, list) else each for n, each in enumerate(written))


def _typed_by(spec: language.Column, whole: language.Spec) -> language.Column:
    """The column itself, or the key that it refers to if it names no type."""
    for _ in whole.tables:
        target = whole.tables.get(spec.references or "")
        keys = [column for column in target.columns.values() if column.key] if target else []
        if spec.type or spec.sql_type or len(keys) != 1:
            break
        spec = keys[0]
    return spec


def _usual_type(spec: language.Column, dialect: Dialect) -> str | None:
    if name := dialect.usual_types.get(spec.type or "") or dialect.usual_types.get(spec.format or ""):
        return name
    usual = STORED_AS.get(spec.format or "") if spec.type == "string" else None
    return found.name if (found := usual or STORED_AS.get(spec.type or "")) else None


def _kind(stored: SqlType | None) -> str:
    """The kind of the IR whose Python type the column's values have. That of `object` is any."""
    if stored is None or stored.kind == "json":
        return "object"
    return stored.kind if stored.kind in _AS_THEY_ARE else "string"


def _agrees(written: str, stored: SqlType | None) -> bool:
    if stored is None or written == "string":
        return stored is not None
    if stored.kind == "json":
        return written in ("array", "object")
    return written == stored.kind or {written, stored.kind} == {"number", "decimal"}
