"""Run as the caller under a database's own policies, and never get past one of them unasked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

from ..auth.principal import Principal, is_plain_name
from ..data import dumps, to_data
from ..errors import Forbidden, SetupError
from . import engines, failures
from .engines.base.connections import Engine
from .engines.base.row_security import LiveFunction, Policies, Survey
from .policy.refusal import Denied, Refused
from .policy.statement import Statement
from .schema import Catalog, RowSecurity, Table

CALLER = "$caller."
# The values of the caller that a setting holds as JSON.
AS_JSON = ("claims", "roles", "scopes")


def policies_of(dialect: str) -> Policies:
    found: Policies = engines.part(dialect, "row_security").POLICIES
    return found


def needed_values(security: RowSecurity) -> set[str]:
    """The names of the single values without which a caller is refused."""
    named = {each.removeprefix(CALLER) for each in security.settings.values() if each.startswith(CALLER)}
    return {"id", *named.difference(AS_JSON)}


def settings_for(catalog: Catalog[Table], caller: Principal) -> dict[str, str]:
    """Every setting gets a value, or the caller is refused: one that was left out would keep the session's."""
    security = catalog.row_security
    assert security is not None
    if not is_plain_name(subject := caller.value("id")):
        raise Forbidden("The caller's id must be printable text of up to 255 characters")
    claims = {**caller.claims, "sub": subject}

    def value(written: str) -> str:
        if not written.startswith(CALLER):
            return written
        if (name := written.removeprefix(CALLER)) in AS_JSON:
            return dumps(to_data(claims) if name == "claims" else sorted(getattr(caller, name)))
        return caller.value(name)

    settings = {name: value(written) for name, written in security.settings.items()}
    return policies_of(catalog.dialect).to_send(security.role, settings, claims)


def keep_settings(sql: str, dialect: str) -> None:
    """Raise Denied for a statement that could change the role or a setting, or that can't be read."""
    try:
        policies_of(dialect).vet(Statement(sql, dialect))
    except Refused as refusal:
        raise Denied(f"{refusal.reason}, which `row_security` doesn't allow", refusal.offset) from None


def changes_settings(function: LiveFunction, security: RowSecurity, dialect: str) -> bool:
    sent = policies_of(dialect).to_send(security.role, security.settings, {})
    return not function.changes.isdisjoint({"*", *sent})


def unsent_settings(survey: Survey, security: RowSecurity, dialect: str) -> list[str]:
    """Those that policies read, and that no transaction sets."""
    return sorted(survey.settings_read - policies_of(dialect).to_send(security.role, security.settings, {}).keys())


def take_survey(engine: Engine, role: str | None) -> Survey:
    """This blocks, and raises ToolError if the database is out of reach."""
    if engine.name not in engines.WITH_ROW_SECURITY:
        return Survey()
    with failures.tool_errors(), closing(engine.connect()) as link:
        return policies_of(engine.name).survey(link, role)


def needs_check(catalog: Catalog[Table], engine: str) -> bool:
    is_exposed = catalog.row_security is not None or any(_is_shared_unasked(table) for table in catalog)
    return is_exposed and engine in engines.WITH_ROW_SECURITY


def check(engine: Engine, catalog: Catalog[Table]) -> None:
    """Raise SetupError if a call would get past a policy."""
    survey = take_survey(engine, catalog.row_security.role if catalog.row_security else None)
    if found := [f"{subject}: {why}" for subject, why in obstacles(catalog, survey)]:
        raise SetupError("\n  ".join(["The database's policies would not bind these tools:", *found]))


def obstacles(catalog: Catalog[Table], survey: Survey) -> Iterator[tuple[str, str]]:
    """What keeps a server from starting, and why. A table that the database lacks doesn't, since it has no rows."""
    if (security := catalog.row_security) is None:
        advice = "import with --row-security ROLE, or replace `shared` with an `access` rule"
        for table in filter(_is_shared_unasked, catalog):
            if why := survey.bypass(table.place):
                yield table.name, f"it is shared past its policies, since {why.partition(';')[0]}; {advice}"
        return
    if survey.role_fault:
        yield "row_security.role", survey.role_fault
        return
    opened = {table.place for table in catalog if table.shows_all_rows and table.place not in survey.protected}
    for table in catalog:
        if table.access is not None and table.access.by_database:
            gaps = (gap.why for gap in survey.gaps.get(table.place, ()) if gap.source not in opened)
            why = next(gaps, None)
        else:
            why = survey.bypass(table.place) if table.shows_all_rows else None
        if why:
            yield table.name, why
    for function in survey.functions:
        if function.full_name in catalog.functions and changes_settings(function, security, catalog.dialect):
            yield function.full_name, "it can change the role or a setting; take it out of `database.functions`"


def _is_shared_unasked(table: Table) -> bool:
    """An import writes `shared` by itself. Any other rule is a person's, who has asked for it in a policy's place."""
    return table.shows_all_rows and table.access is None
