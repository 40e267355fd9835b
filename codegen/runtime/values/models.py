"""The base of generated models, and the models of a page."""

from decimal import Decimal
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, ValidatorFunctionWrapHandler
from pydantic_core import CoreSchema, core_schema

from ..data import LongDateTime, LongFloat, has_long_fraction

T = TypeVar("T")

_DAY_LENGTH = len("2031-03-09")


def keeping_digits(source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    """Pydantic's schema for a type, in which a `float` or a `datetime` that would lose digits keeps them."""

    def change(schema: Any) -> None:
        if schema["type"] in _WRAPPERS:
            wrapped = core_schema.no_info_wrap_validator_function(_WRAPPERS[schema["type"]], dict(schema))
            schema.clear()
            schema.update(wrapped)
        elif schema["type"] != "function-wrap" or schema["function"]["function"] not in _WRAPPERS.values():
            inner = [schema[key] for key in ("schema", "items_schema", "values_schema") if key in schema]
            inner += schema["fields"].values() if schema["type"] == "model-fields" else ()
            inner += schema["choices"] if schema["type"] == "union" else ()
            for each in inner:
                change(each[0] if isinstance(each, tuple) else each)

    schema = handler(source)
    change(handler.resolve_ref_schema(schema))
    return schema


def _float_or_long_float(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    number = validate(value)
    if type(value) is int and abs(value) <= 2**53:
        return number
    if isinstance(value, Decimal | int) and Decimal(repr(number)) != value:
        return LongFloat(value)
    return value if isinstance(value, LongFloat) else number


def _datetime_or_long_datetime(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """In a union, Pydantic would also take a day for its midnight, and a number for a count of seconds."""
    if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _DAY_LENGTH):
        raise ValueError("must be a date with a time")
    time = validate(value)
    if isinstance(value, str) and has_long_fraction(value):
        time = LongDateTime.combine(time, time.timetz())
        time.exact = value
    return time


def _date_alone(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """In a union, Pydantic would take a time at midnight for its day, and drop the offset."""
    if isinstance(value, int | float) or (isinstance(value, str) and len(value) != _DAY_LENGTH):
        raise ValueError("must be a date")
    return validate(value)


_WRAPPERS = {"float": _float_or_long_float, "datetime": _datetime_or_long_datetime, "date": _date_alone}


class Model(BaseModel):
    """The base of generated models. Fields are set by their Python or wire names, and dumped by wire name."""

    model_config = ConfigDict(
        extra="allow",
        validate_by_name=True,
        serialize_by_alias=True,
        protected_namespaces=(),
        # A server lists its tools without building a single validator.
        defer_build=True,
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        return keeping_digits(source, handler)

    def _repr_html_(self) -> str:
        from ..display.markup import page
        from ..display.values import value_html

        return page(value_html(self))


def as_given(value: object, *, defaults: bool = True) -> Any:
    """A value whose models are dicts, without the None that stands for a field that was left out.

    Even without `defaults`, that of a field with one possible value stays, since it tells a union's members apart.
    """
    if isinstance(value, Model):
        return _pruned(value.model_dump(by_alias=True, warnings=False), value, defaults)
    if isinstance(value, dict):
        return {key: as_given(item, defaults=defaults) for key, item in value.items()}
    return [as_given(item, defaults=defaults) for item in value] if isinstance(value, list | tuple) else value


def _pruned(dumped: Any, value: Any, defaults: bool) -> Any:
    if isinstance(value, Model) and isinstance(dumped, dict):
        for name, field in type(value).model_fields.items():
            key, item = name if field.alias is None else field.alias, getattr(value, name)
            if name not in value.model_fields_set and (
                item is None or not (defaults or _is_constant(field.annotation))
            ):
                dumped.pop(key, None)
            elif key in dumped:
                dumped[key] = _pruned(dumped[key], item, defaults)
    elif isinstance(value, dict) and isinstance(dumped, dict):
        return {key: _pruned(item, value.get(key), defaults) for key, item in dumped.items()}
    elif isinstance(value, list) and isinstance(dumped, list) and len(value) == len(dumped):
        return [_pruned(item, own, defaults) for item, own in zip(dumped, value, strict=True)]
    return dumped


def _is_constant(annotation: object) -> bool:
    return get_origin(annotation) is Literal and len(get_args(annotation)) == 1


class Pagination(Model):
    """Where a page stands in its list."""

    next_cursor: str | None = None
    total_estimate: int | None = None


class Page(Model, Generic[T]):
    """One page of a `paged` tool's list."""

    results: list[T]
    pagination: Pagination
