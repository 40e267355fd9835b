"""Decide whose each table's rows are, from `--owner`, the foreign keys, and what the spec said before."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ...json_schema.keywords import JsonObject
from ...naming import Namespace, snake
from ...problems import ProjectError, suggestion
from ...runtime.db.engines.base.reflection import LiveForeignKey, LiveTable, Name

SHARED: JsonObject = {"shared": True}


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


def decide(
    tables: Mapping[Name, LiveTable],
    imported: Collection[Name],
    owners: Mapping[Name, str | JsonObject],
    earlier: Mapping[Name, JsonObject],
) -> dict[Name, JsonObject]:
    """The `owner`, `parent` or `shared` of each imported table.

    A table that may show owned rows but can't be limited to the caller's gets none of the three.
    """
    stated: dict[Name, JsonObject] = {
        place: {key: table[key] for key in ("owner", "parent", "shared") if key in table}
        for place, table in earlier.items()
    }
    before = {place: each for place, each in stated.items() if place in tables and not each.get("shared")}
    kept = {place for place, each in stated.items() if each.get("shared")}
    private: dict[Name, JsonObject] = before | {place: {"owner": owner} for place, owner in owners.items()}
    # Each round takes the tables that are one step further from an owner, so every table gets its shortest path.
    while True:
        # A table stays shared if the person left it so when they could already see why it might not be.
        new = {place: each for place, each in private.items() if place not in before}
        reached = {
            place: ownership
            for place, table in tables.items()
            if place not in private
            and (ownership := _derived(table, new if place in kept else private, imported)) is not None
        }
        if not reached:
            return {place: private.get(place, SHARED) for place in imported}
        private |= reached


def _derived(table: LiveTable, private: Mapping[Name, JsonObject], imported: Collection[Name]) -> JsonObject | None:
    """What follows for a table from those that are private already. None if nothing does."""
    if table.view is not None:
        names = (name.replace('"', '""') for _, name in private)
        reads_one = any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", table.view, re.IGNORECASE) for name in names)
        return {} if reads_one or (table.calls_functions and private) else None
    if table.partition_of and table.partition_of in private:
        whole = private[table.partition_of]
        has_key = any(_as_parent(key) == whole for key in table.foreign_keys)
        return dict(whole) if "owner" in whole or has_key else {}
    required = [
        key
        for key in table.foreign_keys
        if key.table in private and key.table != table.name and not any(table.columns[n].nullable for n in key.columns)
    ]
    usable = (key for key in required if key.table in imported and private[key.table])
    return next(map(_as_parent, usable), {} if required else None)


def _as_parent(key: LiveForeignKey) -> JsonObject:
    return {"parent": key.columns[0] if len(key.columns) == 1 else list(key.columns)}
