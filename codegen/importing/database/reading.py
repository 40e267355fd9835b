"""A live database, as a spec has it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...json_schema.keywords import JsonObject
from ...problems import ProjectError
from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveTable, Name
from ...runtime.db.engines.base.row_security import LiveFunction, Survey
from ...runtime.db.reflection import as_role, connect, reflect, survey, with_partition_keys
from ...runtime.db.row_security import unsent_settings
from ...runtime.db.schema import RowSecurity
from ...runtime.db.urls import parse_url
from ...runtime.errors import SetupError
from ..selection import Labels, Selection
from . import notes, ownership, sampling, security
from .placing import Closed, Placer
from .secret_columns import to_hide
from .tables import Describer, place_of, spec_names, with_declared_keys


@dataclass(frozen=True)
class Flags:
    owners: Sequence[str] = ()
    shared: Sequence[str] = ()
    role: str | None = None
    settings: Sequence[str] = ()
    selection: Selection = field(default_factory=Selection)


@dataclass(frozen=True)
class Found:
    database: JsonObject
    tables: dict[str, JsonObject]
    closed: dict[str, Closed]
    caller: dict[str, str]
    partitions: set[str]
    functions: list[LiveFunction]
    """Those that this import lists for the first time."""
    notes: list[str]
    advice: list[str]


@dataclass(frozen=True)
class _Live:
    dialect: str
    tables: dict[Name, LiveTable]
    misfits: dict[Name, list[str]]
    """For each table that is imported."""
    security: RowSecurity | None
    policies: Survey


def read_database(url: str, flags: Flags, whole: JsonObject) -> Found:
    """`whole` is what the spec says already."""
    stored, given = whole.get("database", {}), flags.selection
    selection = (
        given if given.include or given.exclude else Selection(stored.get("include", ()), stored.get("exclude", ()))
    )
    try:
        live = _read(url, flags, selection, stored)
    except SetupError as error:
        raise ProjectError(str(error).replace("DATABASE_URL", "--database")) from None
    if not live.tables:
        raise ProjectError(f"The database has no table that this {'role' if live.security else 'user'} may read")
    given.require_matches(map(_labels, live.tables))
    if not live.misfits:
        raise ProjectError("--include and --exclude leave no table to import")
    owners = ownership.owner_columns(flags.owners, live.tables)
    caller = _caller(owners, security.claims_needed(live.security), whole)
    tables, placer = _describe(live, owners, caller, _shared(flags.shared, live), whole)
    closed = {placer.names[place]: each for place, each in placer.closed.items()}
    keys, functions, more = _security(live, stored)
    database = {"dialect": live.dialect, "external": True, **keys}
    if not engines.dialect(live.dialect).default_schema:  # Statements qualify a table with its database's name instead.
        database["name"] = stored.get("name") or parse_url(url).database
    database |= {"include": [*selection.include], "exclude": [*selection.exclude]}
    more["Given as they are held, since some of their values are not of their type"] = [
        f"{name}.{column}" for (_, name), columns in live.misfits.items() for column in columns
    ]
    return Found(
        database={key: value for key, value in (stored | database).items() if value},
        tables=tables,
        closed=closed,
        caller=caller,
        partitions={name for name, table in tables.items() if live.tables[place_of(name, table)].partition_of},
        functions=functions,
        notes=notes.review(
            tables, closed, [placer.names[each] for each in placer.shared_but_suspect()], live.dialect, more
        ),
        advice=list(notes.advice(closed, for_many=placer.for_many, has_role=live.security is not None)),
    )


def _read(url: str, flags: Flags, selection: Selection, stored: JsonObject) -> _Live:
    dialect = engines.for_url(url, external=True).name
    taken = security.row_security(dialect, flags.role, flags.settings, stored)
    role = taken.role if taken else None
    with connect(url) as connection:
        policies = survey(url, role)
        if role is not None and policies.role_fault:
            raise ProjectError(f"--row-security {role} can't be used: {policies.role_fault}")
        with as_role(connection, role):
            tables = with_partition_keys(reflect(connection))
        imported = (place for place in tables if selection.admits(_labels(place)))
        misfits = {place: sampling.misfits(connection, tables[place]) for place in imported}
    return _Live(dialect, tables, misfits, taken, policies)


def _shared(patterns: Sequence[str], live: _Live) -> set[Name]:
    matched: set[Name] = set()
    for pattern in patterns:
        if not (found := [place for place in live.misfits if Selection([pattern]).admits(_labels(place))]):
            raise ProjectError(f"--shared {pattern} matches no table that is imported")
        matched.update(found)
    return matched


def _caller(owners: Mapping[Name, ownership.Owner], claims: Sequence[str], whole: JsonObject) -> dict[str, str]:
    """A `caller` that the spec has already is the person's, so the import adds no claim to it."""
    written = whole["caller"] if isinstance(whole.get("caller"), dict) else {}
    caller = ownership.caller_of(owners.values(), written)
    caller |= {name: name for name in claims if name not in caller}
    if "caller" in whole and (added := [f"`{name}: {caller[name]}`" for name in caller if name not in written]):
        raise ProjectError(f"A flag names a claim that the spec's `caller` lacks; add {' and '.join(added)} to it")
    return caller


def _labels(place: Name) -> Labels:
    schema = place[0] or "public"
    return {"name": [place[1], f"{schema}.{place[1]}"], "schema": [schema]}


def _describe(
    live: _Live, owners: Mapping[Name, ownership.Owner], caller: Mapping[str, str], shared: set[Name], whole: JsonObject
) -> tuple[dict[str, JsonObject], Placer]:
    known, tables = whole.get("tables", {}), live.tables
    before = {place_of(name, table): table for name, table in known.items()}
    names = spec_names(live.misfits, {place_of(name, table): name for name, table in known.items()})
    for _ in range(2):  # A declared foreign key may lead to a key that is itself only declared.
        by_name = {name: tables[place] for place, name in names.items()}
        tables = tables | {place: with_declared_keys(tables[place], before.get(place, {}), by_name) for place in names}
    gone = [table for place, table in before.items() if place not in tables]
    hidden = {place: to_hide(table, before.get(place, {}), gone, live.dialect) for place, table in tables.items()}
    # A spec's table needs a column to show, so one of nothing but secrets is closed instead.
    all_secret = [place for place in names if len(hidden[place]) == len(tables[place].columns)]
    placer = Placer(
        live.dialect,
        tables,
        names,
        earlier=before,
        owners=ownership.written_owners(owners, caller, tables, before),
        shared=shared,
        hidden=hidden,
        policies=live.policies,
        has_role=live.security is not None,
        had_role=bool(whole.get("database", {}).get("row_security")),
    )
    describer, described = Describer(live.dialect, tables, names), {}
    for place in live.misfits:
        if place in all_secret and place not in owners:
            placer.close(place, "all its columns look like secrets")
        rule, secrets = placer.rules.get(place, {}), () if place in all_secret else hidden[place]
        described[names[place]] = describer.table(
            tables[place], rule, live.misfits[place], secrets, before.get(place, {})
        )
    return described, placer


def _security(live: _Live, stored: JsonObject) -> tuple[JsonObject, list[LiveFunction], dict[str, list[str]]]:
    """The keys under `database`, the functions that they add, and lists to review. A spec's own list is kept."""
    if live.security is None:
        return {}, [], {}
    usable = security.callable_functions(live.policies, live.security, live.dialect)
    added = [] if stored.get("row_security") else usable
    listed = list(dict.fromkeys([*stored.get("functions", ()), *(each.full_name for each in added)]))
    unlisted = {each.full_name: each in usable for each in live.policies.functions if each.full_name not in listed}
    more = {
        "Tools may call these functions once `database.functions` lists them": [
            name for name, is_usable in unlisted.items() if is_usable
        ],
        "No tool may call these functions, which change the role or a setting": [
            name for name, is_usable in unlisted.items() if not is_usable
        ],
        "Policies read these settings, so give each a value, as --setting NAME='$caller.id'": unsent_settings(
            live.policies, live.security, live.dialect
        ),
    }
    written = {"role": live.security.role, "settings": dict(live.security.settings)}
    return {"row_security": written, "functions": listed}, added, more
