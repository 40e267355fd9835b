"""`--owner`: the columns that hold the caller, and which of the caller's values each holds."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...json_schema.keywords import JsonObject
from ...naming import Namespace, snake
from ...problems import ProjectError, suggestion
from ...runtime.db.engines.base.reflection import LiveTable, Name


class Owner(NamedTuple):
    column: str
    claim: str | None
    """The claim of the caller's token that the column holds, if `--owner` names one."""


def shown(place: Name) -> str:
    return ".".join(filter(None, place))


def owner_columns(flags: Iterable[str], tables: Mapping[Name, LiveTable]) -> dict[Name, Owner]:
    """What each `--owner [SCHEMA.]TABLE.COLUMN[=CLAIM]` names. Case is ignored where that leaves no doubt."""
    known: dict[str, list[tuple[Name, str]]] = {}
    for (schema, name), table in tables.items():
        for column in table.columns:
            known.setdefault(f"{schema or 'public'}.{name}.{column}", []).append((table.name, column))
            known.setdefault(f"{name}.{column}", []).append((table.name, column))
    owners: dict[Name, Owner] = {}
    for written in flags:
        flag, equals, claim = (written, "", "") if written in known else written.partition("=")
        if equals and (not claim or claim.startswith("$")):
            raise ProjectError(f"--owner {flag}= must be followed by the name of a token's claim, such as org_id")
        found = known.get(flag) or [each for text in known if text.lower() == flag.lower() for each in known[text]]
        if not found:
            raise ProjectError(f"--owner {flag} names no TABLE.COLUMN of the database{suggestion(flag, known)}")
        if len(found) > 1:
            choices = " or ".join(f"{schema or 'public'}.{name}.{column}" for (schema, name), column in found)
            raise ProjectError(f"--owner {flag} is ambiguous; write {choices}")
        place, column = found[0]
        owner = Owner(column, claim or None)
        if owners.setdefault(place, owner) != owner:
            raise ProjectError(f"--owner names two owners of {shown(place)}, and a table has one owner")
    return owners


def caller_of(owners: Iterable[Owner], earlier: Mapping[str, str]) -> dict[str, str]:
    """The spec's `caller`, with a name for each claim that it lacked."""
    caller, names = dict(earlier), Namespace(["id", "roles", "scopes", *earlier])
    for claim in (owner.claim for owner in owners):
        if claim is not None and claim not in ({"id": "sub"} | caller).values():
            caller[names.claim(snake(re.split("[./:]", claim)[-1], "tenant"))] = claim
    return caller


def written_owners(
    owners: Mapping[Name, Owner],
    caller: Mapping[str, str],
    tables: Mapping[Name, LiveTable],
    earlier: Mapping[Name, JsonObject],
) -> dict[Name, str | JsonObject]:
    """Each `owner` as the spec is to have it.

    With no claim, a column holds what it held before, or what the owner column that it refers to holds. Otherwise
    `--owner orders.org_id` would give each user, and not each organisation, the orders of a spec with tenants.
    """
    names = {claim: name for name, claim in ({"id": "sub"} | dict(caller)).items()}
    values = {
        (place, column): value
        for place, table in earlier.items()
        if isinstance(table.get("owner"), dict)
        for column, value in table["owner"].items()
    }
    values |= {(place, owner.column): f"$caller.{names[owner.claim]}" for place, owner in owners.items() if owner.claim}
    written: dict[Name, str | JsonObject] = {}
    for place, (column, _) in owners.items():
        referred = ((key.table, key.targets[0]) for key in tables[place].foreign_keys if key.columns == (column,))
        value = next(filter(None, map(values.get, [(place, column), *referred])), None)
        written[place] = column if value is None else {column: value}
    return written
