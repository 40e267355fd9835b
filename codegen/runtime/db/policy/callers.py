"""The values that a caller gives to the parameters that the policy adds."""

from contextlib import suppress
from uuid import UUID

from ...auth.principal import Principal, find_claim, identifier_text
from ...errors import Forbidden
from .. import types
from ..schema import CallerParameter, Table
from ..types import SqlType

Value = str | int | UUID | bool


def owner_parameter(table: Table) -> CallerParameter:
    """What a table's owner column holds in the caller's rows."""
    column = table.columns[str(table.owner)]
    held = column.type or types.TEXT
    return CallerParameter(table.owner_value, types.BIGINT if held.is_numeric else held, labels=column.labels)


def caller_value(parameter: CallerParameter, caller: Principal) -> Value | list[Value] | None:
    """Raises Unauthenticated or Forbidden if the caller lacks a value that is needed, or has one of another type."""
    name, wanted = parameter.name, parameter.type
    if parameter.is_list:
        return _items(parameter, caller)
    claim = _claim(name, caller)
    if claim is None and parameter.is_optional:
        return None
    if wanted.kind == "boolean":
        if claim not in (True, False, "true", "false"):
            raise Forbidden(f"The caller's {name} must be true or false")
        return claim in (True, "true")
    value = _typed(caller, name, wanted)
    return None if parameter.labels and value not in parameter.labels else value


def _claim(name: str, caller: Principal) -> object:
    if name in ("id", "roles", "scopes"):
        return caller.subject if name == "id" else sorted(getattr(caller, name))
    return find_claim(caller.claims, caller.claim_names[name]) if name in caller.claim_names else None


def _typed(caller: Principal, name: str, wanted: SqlType) -> Value:
    if wanted.kind == "uuid":
        return caller.value(name, UUID)
    if not wanted.is_numeric:
        return caller.value(name)
    if (number := caller.value(name, int)).bit_length() > 63:
        raise Forbidden(f"The caller's {name} must be a whole number of 64 bits")
    return number


def _items(parameter: CallerParameter, caller: Principal) -> list[Value]:
    """A claim that is one value is a list of one. An item of another type equals no value, so it is left out."""
    claim = _claim(parameter.name, caller) if parameter.is_optional else caller.value(parameter.name)
    items = []
    for text in filter(None, map(identifier_text, claim if isinstance(claim, list | tuple) else [claim])):
        with suppress(Forbidden):
            items.append(_typed(Principal(text), "id", parameter.type.item or types.TEXT))
    return [item for item in items if item in parameter.labels] if parameter.labels else items
