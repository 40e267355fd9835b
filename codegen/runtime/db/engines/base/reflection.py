"""The tables of a live database, as `import --database` and `verify` see them. Nothing here writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import ObjectKind

from ...types import Fields

# A table's schema and name. The schema is None where statements need not name it.
Name = tuple[str | None, str]


class LiveType(NamedTuple):
    name: str
    labels: tuple[str, ...] = ()
    fields: Fields = ()


# By table and column.
ColumnTypes = dict[str, dict[str, LiveType]]


@dataclass(frozen=True)
class LiveColumn:
    name: str
    sql_type: str
    """As the database spells it. A domain is given as the type that it is based on."""
    nullable: bool
    has_default: bool
    comment: str | None = None
    labels: tuple[str, ...] = ()
    """The values of an enum, or of the items of an array of one."""
    is_computed: bool = False
    fields: Fields = ()


@dataclass(frozen=True)
class LiveForeignKey:
    columns: tuple[str, ...]
    table: Name
    targets: tuple[str, ...]
    on_delete: str | None = None
    """`CASCADE` or `SET NULL`, if the change spreads to the rows that refer."""
    on_update: str | None = None


@dataclass(frozen=True)
class LiveTable:
    name: Name
    columns: dict[str, LiveColumn]
    """Those that the role may read."""
    key: tuple[str, ...]
    foreign_keys: tuple[LiveForeignKey, ...]
    unique: tuple[tuple[str, ...], ...]
    indexed: frozenset[str]
    """The columns that an index starts with."""
    comment: str | None
    view: str | None
    """The definition, if it is a view."""
    calls_functions: bool = False
    """It is a view that calls a function of the database's own, which could read any table."""
    partition_of: Name | None = None
    shows: tuple[Name, ...] = ()
    """The other tables whose rows it gives: those that inherit from it, or that it is a full-text index of."""


class Reflector(ABC):
    """Reads a database's catalogue, and has it check statements."""

    def forbid_writes(self, connection: sa.Connection) -> None:  # noqa: B027 - not every database can
        """For the rest of the transaction."""

    @abstractmethod
    def tables(self, connection: sa.Connection) -> dict[Name, LiveTable]:
        """Every table and view that the user may read, in every schema."""

    @abstractmethod
    def refusal(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        """Why the database can't run the statement, or None if it can. No row is read, so no row is quoted."""

    def denial(self, connection: sa.Connection, text: str, parameters: int) -> str | None:
        """The privilege that the user lacks for a statement, in the database's words."""
        return None

    def out_of_reach(self, connection: sa.Connection, names: Sequence[str]) -> Sequence[str]:
        """Those tables of the default schema to which their bare names don't lead."""
        return ()


def action(written: str | None) -> str | None:
    """SET DEFAULT counts as SET NULL, since all that matters is that the change spreads to other rows."""
    action = (written or "").upper()
    return "CASCADE" if action == "CASCADE" else "SET NULL" if action.startswith("SET") else None


def inspect_tables(
    inspector: sa.Inspector, schema: str | None, types: ColumnTypes, default_schema: str | None = None
) -> Iterator[LiveTable]:
    """The tables of one schema, with the columns that are in `types`."""

    def named(schema: str | None, table: str) -> Name:
        return (None if schema == default_schema else schema, table)

    if not types:
        return
    wanted: dict[str, Any] = {"schema": schema, "kind": ObjectKind.ANY, "filter_names": list(types)}
    has_comments = inspector.dialect.supports_comments
    keys, foreign_keys = inspector.get_multi_pk_constraint(**wanted), inspector.get_multi_foreign_keys(**wanted)
    indexes = inspector.get_multi_indexes(**wanted, include_auto_indexes=True)
    comments = inspector.get_multi_table_comment(**wanted) if has_comments else {}
    views = {
        *inspector.get_view_names(schema),
        *(inspector.get_materialized_view_names(schema) if has_comments else ()),
    }
    for place, found in inspector.get_multi_columns(**wanted).items():
        name, readable = place[1], types[place[1]]
        key = tuple(keys[place]["constrained_columns"] if place in keys else ())
        columns = {
            each["name"]: LiveColumn(
                name=each["name"],
                sql_type=readable[each["name"]].name,
                nullable=each["nullable"] and each["name"] not in key,
                has_default=any(each.get(word) for word in ("default", "identity", "computed")),
                comment=each.get("comment"),
                labels=readable[each["name"]].labels,
                fields=readable[each["name"]].fields,
                is_computed="computed" in each,
            )
            for each in found
            if each["name"] in readable
        }
        # A partial index neither makes its columns unique nor serves every query.
        whole = [
            each for each in indexes.get(place, ()) if not any("where" in o for o in each.get("dialect_options", ()))
        ]
        unique = (tuple(map(str, each["column_names"])) for each in whole if each["unique"])
        yield LiveTable(
            name=named(schema, name),
            columns=columns,
            key=key if set(key) <= columns.keys() else (),
            foreign_keys=tuple(
                LiveForeignKey(
                    tuple(each["constrained_columns"]),
                    named(each["referred_schema"], each["referred_table"]),
                    tuple(each["referred_columns"]),
                    action(each.get("options", {}).get("ondelete")),
                    action(each.get("options", {}).get("onupdate")),
                )
                for each in foreign_keys.get(place, ())
                if set(each["constrained_columns"]) <= columns.keys()
            ),
            unique=tuple(sorted({each for each in unique if each != key and set(each) <= columns.keys()})),
            indexed=frozenset([*key[:1], *(str(each["column_names"][0]) for each in whole)]),
            comment=comments[place]["text"] if place in comments else None,
            view=inspector.get_view_definition(name, schema) if name in views else None,
        )
