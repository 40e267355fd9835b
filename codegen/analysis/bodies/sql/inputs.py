"""Check a body's statements against its input, and give each parameter that `input` leaves out a schema."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....json_schema.keywords import JsonObject, Schema, or_null, types_of, without_null
from ....problems import At, nearest, suggestion
from ....runtime.db import types
from ....runtime.db.statement import CALLER
from ....runtime.db.types import SqlType
from ....spec import language
from ....sql.catalog import Value
from ....sql.checking import Checked, Parameter, StatementError, UnknownParameter, check_statements, check_writable
from ....sql.parameters import Use
from ....sql.schemas import schema_of, type_for
from ...context import SpecContext
from ...expressions import Reported
from .catalogs import catalog_of, dialect_of
from .texts import Texts, read_texts


def complete_input(written: language.Sql, schema: JsonObject, at: At, spec: SpecContext) -> JsonObject:
    texts = read_texts(written, at, spec.source, dialect_of(spec))
    # What a statement may do with an owner or a hidden column depends on `all_rows`, and is checked with the body.
    _, parameters = check(texts, schema, spec, at, all_rows=None)
    properties, required = dict(schema.get("properties", {})), list(schema.get("required", ()))
    for name, parameter in parameters.items():
        if "." not in name and name not in properties:
            properties[name] = _inferred(parameter, spec)
            if type_for(properties[name]) == types.TEXT:
                _types_of_texts(spec, at)[name] = parameter.type
            required += [] if _may_be_left_out(parameter.use) else [name]
    if properties == schema.get("properties", {}):
        return schema
    return {**schema, "properties": properties, **({"required": required} if required else {})}


def check(
    texts: Texts, schema: JsonObject, spec: SpecContext, at: At, *, all_rows: bool | None
) -> tuple[list[Checked], dict[str, Parameter]]:
    """Raises Reported."""
    if spec.tables.keys() != spec.source.spec.tables.keys() or any(each[0] == "tables" for each in spec.source.broken):
        raise Reported  # Each table with an error would be reported again, as unknown.
    declared = dict(_declared(schema))
    declared |= {name: replace(declared[name], type=each) for name, each in _types_of_texts(spec, at).items()}
    declared |= {f"{CALLER}{name}": Value(nullable=False, adapts=True) for name in caller_names(spec)}
    with texts.reporting():
        try:
            catalog = catalog_of(spec, all_rows=all_rows)
            checked, parameters = check_statements(texts.statements, catalog, declared, _may_be_null)
            check_writable(checked, catalog)
        except UnknownParameter as error:
            raise _unknown(error.name, error.statement, error.offset, declared) from None
        # A declared parameter that no statement uses, beside an undeclared one of nearly its name, is a misspelling.
        shared = spec.source.spec.common.properties
        unused = [name for name in declared if name not in parameters and "." not in name and name not in shared]
        for name, each in parameters.items():
            if name not in declared and ("." in name or nearest(name, unused)):
                raise _unknown(name, each.use.statement, each.use.offset, declared)
    return checked, parameters


def _types_of_texts(spec: SpecContext, at: At) -> dict[str, SqlType]:
    """For a body's inferred parameters whose schema says only `string`, as that of an interval does."""
    return spec.once((_types_of_texts, at), dict)


def caller_names(spec: SpecContext) -> list[str]:
    """The names after `:caller.`."""
    names = spec.source.data.get("caller")
    has_subject = spec.source.spec.identity is not None or names is not None
    return [*(["id"] if has_subject else []), *(name for name in names or () if name != "roles")]


def _unknown(name: str, statement: int, offset: int, declared: Mapping[str, Value]) -> StatementError:
    if name.startswith(CALLER):
        known = [each for each in declared if each.startswith(CALLER)]
        advice = suggestion(name, known) if known else "; the spec needs an `identity` or a `caller`"
    elif near := nearest(name, declared):
        advice = f"; did you mean `:{near}`?"
    else:
        advice = "; declare it under `input`, or compare it with a column"
    return StatementError(f"unknown parameter `:{name}`{advice}", statement, offset)


def _declared(schema: Schema, prefix: str = "", *, is_optional: bool = False) -> Iterator[tuple[str, Value]]:
    """Each parameter, and each of its members as `:filters.kind`."""
    holder = without_null(schema)
    for name, each in holder.get("properties", {}).items():
        has_default = isinstance(each, dict) and each.get("default") is not None and "format" not in each
        is_given = name in holder.get("required", ()) and "null" not in types_of(each)
        nullable = is_optional or not (is_given or has_default)
        yield prefix + name, Value(type_for(each), nullable)
        if prefix.count(".") < 4:
            yield from _declared(each, f"{prefix}{name}.", is_optional=nullable)


def _may_be_left_out(use: Use) -> bool:
    """An UPDATE must be told to empty a column, or a parameter that was forgotten would empty it."""
    return use.is_tested_for_null or (_is_stored_as_null(use) and not use.updates)


def _is_stored_as_null(use: Use) -> bool:
    return bool(use.stored_in) and all(column.nullable for column in use.stored_in)


def _may_be_null(use: Use) -> bool:
    return use.is_tested_for_null or _is_stored_as_null(use)


def _inferred(parameter: Parameter, spec: SpecContext) -> Schema:
    use, column = parameter.use, parameter.use.column
    if column is not None:
        schema = spec.tables[column.table].columns[column.name].schema_for("input")
    else:
        schema = schema_of(use.type) | ({"minimum": 0} if use.is_count else {})
    if use.is_list:
        return {"type": "array", "items": schema}
    return or_null(schema) if parameter.nullable and not _may_be_left_out(use) else schema
