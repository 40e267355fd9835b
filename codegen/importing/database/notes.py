"""What an import tells the person: the choices to review, and what to do next."""

from collections.abc import Iterator, Mapping

from ...json_schema.keywords import JsonObject
from .placing import Closed, Why, shows_all
from .secret_columns import unsettled


def review(
    tables: Mapping[str, JsonObject],
    closed: Mapping[str, Closed],
    suspect: list[str],
    dialect: str,
    more: Mapping[str, list[str]],
) -> list[str]:
    """`more` has further lists, by their headings."""
    shared = [name for name, table in tables.items() if shows_all(table)]
    by_database = [name for name, table in tables.items() if table.get("access") == "database"]
    limited = [name for name in tables if name not in {*shared, *by_database, *closed}]

    def closed_for(why: Why) -> list[str]:
        return [name for name, each in closed.items() if each.why is why]

    lists = {
        "Limited to the caller's rows": limited,
        "Left to the database's policies": by_database,
        "Shared, so every caller sees all their rows": shared,
        "Of those, these look private. For a proposed rule, delete a table's own and import again": suspect,
        "Closed, with a proposed rule": closed_for(Why.PROPOSED),
        "Closed, since the database's policies would not bind the caller": closed_for(Why.POLICIES),
        "Closed, since they may show rows or columns that are kept back": closed_for(Why.SHOWS_ROWS),
        "Closed, since nothing says whose their rows are": closed_for(Why.UNKNOWN),
        "Hidden, so no tool returns them": [
            f"{name}.{column}"
            for name, table in tables.items()
            for column, each in table["columns"].items()
            if each.get("hidden")
        ],
        "These look like secrets, so give each `hidden: true`, or else `hidden: false`": [
            f"{name}.{column}" for name, table in tables.items() for column in unsettled(name, table, dialect)
        ],
        **more,
    }
    return [f"{heading}: {', '.join(names)}" for heading, names in lists.items() if names]


def advice(closed: Mapping[str, Closed], *, for_many: bool, has_role: bool) -> Iterator[str]:
    """The steps that need another flag, or a change to the database."""
    reasons = {each.why for each in closed.values()}
    if Why.POLICIES in reasons and not has_role:
        yield "To run as the caller under the database's policies, import with --row-security ROLE."
    if Why.UNKNOWN in reasons or (Why.POLICIES in reasons and has_role):
        yield "To let every caller read a closed table, add --shared TABLE."
    if not for_many:
        yield "This spec is for one user. If the rows belong to several, add --owner TABLE.COLUMN."
