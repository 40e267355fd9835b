"""Who is calling."""

from __future__ import annotations

import copy
import logging
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ..data import JsonObject
from ..errors import Forbidden, InvalidInput, SetupError, Unauthenticated
from ..json_schema.validation import Validator
from .principal import Principal, identifier_text

if TYPE_CHECKING:
    from ..toolset import Toolset

log = logging.getLogger("toolspec")


def identify(parameter: str, validator: Validator, arguments: JsonObject, known: str | None) -> JsonObject:
    """The arguments, with the caller that the transport vouches for filled in. Naming another is refused."""
    schema = validator.schema["properties"][parameter]
    if known is None:
        return arguments
    try:
        value = validator.check(known, schema, at=[parameter])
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


def with_claims(toolset: Toolset, user: str | None, claims: Mapping[str, object] | None) -> Principal:
    """A user with claims that a program vouches for. Raises SetupError if the claims are plainly mistaken."""
    if claims and user is None:
        raise SetupError("Claims describe a user, so give the user too")
    names = toolset.caller or {}
    for name in (claims or {}).keys() & names.keys():
        if not any(path == name or path.startswith(f"{name}.") for path in names.values()):
            log.warning(
                "The spec reads its `%s` from the claim %s, so a claim named %s is not it", name, names[name], name
            )
    return toolset.principal(Principal(user, dict(claims or {})))


def context_principal(toolset: Toolset, context: object) -> Principal:
    """The caller in an agent run's context: a mapping or an object with `user` and `claims`, or a principal.

    A spec's identity parameter is a name for `user` too. A spec that has no use for a caller ignores the context.
    """

    def entry(name: str) -> Any:
        return context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)

    for given in (context, entry("principal")):
        if isinstance(given, Principal):
            return toolset.principal(given)
    user = None if toolset.identity is None else entry(toolset.identity)
    if toolset.caller is None:
        return Principal(None if user is None else str(user))
    # An object's text, such as that of an app's own user model, would make a new user of each run.
    subject = identifier_text(entry("user") if user is None else user)
    return toolset.principal(Principal(subject, dict(entry("claims") or {}) if subject is not None else {}))


def canonical(value: object, schema: JsonObject) -> str:
    """One spelling for each user: a UUID in lower case, a whole number without its fraction."""
    if isinstance(value, float | Decimal) and value == int(value):
        value = int(Decimal(str(value)))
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
