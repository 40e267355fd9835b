"""Who is calling."""

import copy

from .data import JsonObject
from .errors import Forbidden, InvalidInput, Unauthenticated
from .validation import Checker


def identify(parameter: str, checker: Checker, arguments: JsonObject, known: str | None) -> JsonObject:
    """The arguments, with the caller that the transport vouches for filled in. Naming another is refused."""
    schema = checker.schema["properties"][parameter]
    if known is None:
        return arguments
    try:
        value = checker.check(known, schema, at=[parameter])
    except InvalidInput as error:
        raise Unauthenticated(f"The caller's identity is not valid: {error.message}") from None
    named = arguments.get(parameter)
    if named is not None and canonical(named, schema) != canonical(value, schema):
        raise Forbidden(f"{parameter} names another user; leave it out")
    return {**arguments, parameter: value}


def caller_named(parameter: str, schema: JsonObject, arguments: JsonObject) -> str | None:
    """The caller that validated arguments name."""
    if arguments.get(parameter) is None:
        return None
    caller = canonical(arguments[parameter], schema["properties"][parameter])
    if not caller.strip():
        raise InvalidInput(f"{parameter} must not be blank")
    return caller


def canonical(value: object, schema: JsonObject) -> str:
    """One spelling for each user: a UUID in lower case, a whole number without its fraction."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if schema.get("format") == "uuid" else str(value)


def without_identity(schema: JsonObject, parameter: str | None, *, keep_optional: bool = False) -> JsonObject:
    """An input schema for callers who are already known: the parameter is gone, or no longer required."""
    if parameter not in schema.get("properties", ()):
        return schema
    schema = copy.deepcopy(schema)
    if not keep_optional:
        del schema["properties"][parameter]
    if parameter in schema.get("required", ()):
        schema["required"].remove(parameter)
        if not schema["required"]:
            del schema["required"]
    return schema
