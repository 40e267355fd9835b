"""The callers as whom generated tests make their calls. Each is a mapping like an example's `caller`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from .. import ir
from ..analysis.callers import owner_values
from ..json_schema.keywords import JsonObject
from ..json_schema.oracle import Oracle
from ..json_schema.samples import NoSample, sample
from .quoting import literal

STRANGERS = (
    "someone-else",
    "00000000-0000-4000-8000-00000000ffff",
    987654,
    "other",
    "other@example.com",
    "2",
    2,
    False,
)


def permitted_caller(tool: ir.Tool | None, package: ir.Package, example: ir.Example | None = None) -> JsonObject:
    """A caller who may use the tool. They own the example's first rows, and its own `caller` has the last word."""
    caller: JsonObject = {name: _value(name, package) for name in package.caller_schemas}
    for name, rows in reversed(example.given.items() if example else {}.items()):
        if rows and (table := package.tables[name]).owner:
            caller[table.owner_value] = rows[0][table.owner]
    if tool is not None:
        allows = [each.policy.allow for each in (tool, *(tool.body.called if isinstance(tool.body, ir.Steps) else ()))]
        caller["roles"] = list(dict.fromkeys(role for each in allows for role in each.roles[:1]))
        caller["scopes"] = list(dict.fromkeys(scope for each in allows for scope in each.scopes))
    return caller | (example.caller if example else {})


def stranger_to(caller: JsonObject, used: Iterable[str], package: ir.Package) -> JsonObject | None:
    """The same caller with other values for all that own these tables or that their rules read.

    None if there are no such values."""
    others = {}
    tables = [package.tables[each] for each in used]
    asked = {
        each.name for table in tables if table.access for rule in table.access.rules for each in rule.callers.values()
    }
    for name in sorted(owner_values(tables, package.tables) | (asked & package.caller_schemas.keys())):
        candidates = (each for each in STRANGERS if str(each) != str(caller[name]) and _fits(each, name, package))
        others[name] = next(candidates, None)
    return caller | others if others and None not in others.values() else None


def refused_callers(tool: ir.Tool, package: ir.Package) -> Iterator[tuple[str, JsonObject]]:
    """Callers who each lack one thing that the tool asks for, after a title that names it."""
    caller, allow = permitted_caller(tool, package), tool.policy.allow
    if allow.roles:
        every_role = dict.fromkeys(role for each in package.tools for role in each.policy.allow.roles)
        yield "the role", caller | {"roles": [role for role in every_role if role not in allow.roles]}
    for scope in allow.scopes:
        yield f"the scope {scope}", caller | {"scopes": [each for each in allow.scopes if each != scope]}
    for name in tool.policy.caller_values:
        if name != "id":
            yield f"the {name}", caller | {name: None}


def claim_names(package: ir.Package) -> dict[str, str]:
    return {"roles": "roles", **(package.caller or {}), "scopes": "scope"}


def token_claims(caller: JsonObject, package: ir.Package) -> JsonObject:
    """What a token would say of the caller, apart from the id."""
    claims = claim_names(package)
    return {claims[name]: value for name, value in caller.items() if name != "id" and value not in (None, [])}


def principal(caller: JsonObject, package: ir.Package) -> str:
    claims, subject = token_claims(caller, package), None if caller["id"] is None else str(caller["id"])
    return f"Principal({literal(subject)}{f', {literal(claims)}' if claims else ''})"


def _fits(value: object, name: str, package: ir.Package) -> bool:
    return all(
        Oracle(schema).admits(value if schema.get("type") in ("integer", "number", "boolean") else str(value))
        for schema in package.caller_schemas[name]
    )


def _value(name: str, package: ir.Package) -> object:
    candidates: list[object] = ["a-user" if name == "id" else f"{name}-1"]
    for schema in package.caller_schemas[name]:
        with suppress(NoSample):
            candidates.append(sample(schema, Oracle(schema)))
    return next((each for each in candidates if str(each).strip() and _fits(each, name, package)), candidates[-1])


FILTERS = (permitted_caller, refused_callers, principal)
