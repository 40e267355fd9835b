"""The base of each tool's input model."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, ClassVar, Self

from pydantic import ModelWrapValidatorHandler, ValidationError, ValidationInfo, model_validator

from ..data import JsonObject, to_data
from ..errors import InvalidInput
from ..json_schema.validation import Validator
from .models import Model, as_given

# The validation context of arguments that the dispatcher has already held to their schema.
CHECKED = object()


class Arguments(Model):
    """A tool's arguments. The tool's schema gives the verdict, also on the keywords that Pydantic can't express."""

    __validator__: ClassVar[Validator]

    @model_validator(mode="wrap")
    @classmethod
    def _held_to_schema(cls, data: Any, build: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        if info.context is CHECKED or not isinstance(data, Mapping):
            try:
                return build(data)
            except ValidationError:
                # To JSON Schema 1e30 and 2.0 are integers. Pydantic refuses the first, and the second as a literal.
                return build(_with_whole_numbers(data))
        wire = {name: name if field.alias is None else field.alias for name, field in cls.model_fields.items()}
        given = {name if wire.get(name) in data else wire.get(name, name): data[name] for name in data}
        try:
            data = cls.__validator__.check(to_data(as_given(given, defaults=False)), decode=False)
        except InvalidInput as error:
            raise ValueError(error.message) from None
        try:
            return build(data)
        except ValidationError:
            # A key inside may have been taken for a field's Python name, so all is read again by wire names only.
            read = cls.model_validate(data, by_name=False, context=CHECKED)
            return build(data | {key: getattr(read, name) for name, key in wire.items() if key in data})


def bind_schema(model: type[Arguments], tool: JsonObject) -> None:
    """Hold a model to the input schema of a tool's definition."""
    model.__validator__ = Validator(tool["inputSchema"])


def _with_whole_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(item) for item in value]
    return int(Decimal(repr(value))) if isinstance(value, float) and value.is_integer() else value
