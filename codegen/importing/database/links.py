"""The ways in which a table's rows lead to other tables: its foreign keys, and those that its names only suggest."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ...naming import singular, snake
from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveTable, Name

_ID = re.compile(r"_?(uuid|uid|id)$")
_PERSON = re.compile(r"(^|_)(user|owner|author|creator|created_by|sender|recipient|receiver|assignee|member)$")
_OF_MEMBERS = re.compile(r"(^|_)(member|membership|collaborator|participant)s?($|_)")
_ROLE = re.compile(r"(^|_)(role|role_id|access_level|is_admin)$")


class Link(NamedTuple):
    columns: tuple[str, ...]
    table: Name
    targets: tuple[str, ...]
    is_required: bool
    is_declared: bool
    caller: str | None
    """The name of the caller's value, if it leads to an owner column and so holds that value too."""


class Membership(NamedTuple):
    """A table that says which users belong to a row of another, such as a team."""

    table: Name
    user: Link
    group: Link


class Links:
    def __init__(self, dialect: str, tables: Mapping[Name, LiveTable], owners: Mapping[Name, tuple[str, str]]) -> None:
        """`owners` has each owner column, and the name of the caller's value in it."""
        self._parse_type, self._tables, self._owners = engines.dialect(dialect).parse_type, tables, owners
        self._by_noun: dict[str, list[Name]] = {}
        for place, table in tables.items():
            if len(table.key) == 1 and table.partition_of is None:
                self._by_noun.setdefault(_noun(place).replace("_", ""), []).append(place)
        self.of = {place: list(self._links(table)) for place, table in tables.items()}

    @cached_property
    def memberships(self) -> list[Membership]:
        return [
            Membership(place, user, group)
            for place, links in self.of.items()
            for user in [each for each in links if each.caller == "id" and each.is_required][:1]
            for group in links
            if group.is_required and not group.caller and len(group.columns) == 1 and group.table != user.table
            if self._is_of_members(self._tables[place], user, group)
        ]

    def _is_of_members(self, table: LiveTable, user: Link, group: Link) -> bool:
        """Its shape alone won't tell: a table of favourites also pairs users with rows."""
        words = {singular(word) for word in snake(table.name[1]).split("_")}
        pair = [_noun(each).rpartition("_")[2] for each in (user.table, group.table)]
        has_both_names = words - {"to", *_noun(group.table).split("_")} in ({pair[0]}, {"user"}) and pair[1] in words
        is_pair = {*user.columns, *group.columns} in map(set, (table.key, *table.unique))
        has_role = any(_ROLE.search(snake(name)) for name in table.columns)
        is_role = bool(_ROLE.search(snake(group.columns[0])))
        return not is_role and bool(
            _OF_MEMBERS.search(snake(table.name[1])) or has_both_names or (is_pair and has_role)
        )

    def _links(self, table: LiveTable) -> Iterator[Link]:
        found = [(key.columns, key.table, key.targets, True) for key in table.foreign_keys]
        declared = {name for key in table.foreign_keys for name in key.columns}
        for name in (name for name in table.columns if name not in declared):
            if guess := self._guess(table, name):
                found.append(((name,), guess[0], (guess[1],), False))
        for columns, place, targets, is_declared in found:
            if place != table.name and place in self._tables:
                column, value = self._owners.get(place, ("", None))
                is_required = not any(table.columns[name].nullable for name in columns)
                yield Link(columns, place, targets, is_required, is_declared, value if targets == (column,) else None)

    def _guess(self, table: LiveTable, column: str) -> tuple[Name, str] | None:
        name = snake(column)
        stem = _ID.sub("", name)
        candidates = [
            (place, owner)
            for place, (owner, _) in self._owners.items()
            if stem and snake(owner).replace("_", "") == name.replace("_", "")
        ]
        words = stem.split("_") if stem != name else []
        for start in range(len(words)):
            named = self._by_noun.get("".join(words[start:]), [])
            named = sorted(named, key=lambda place: place[0] != table.name[0])
            candidates += [(place, self._tables[place].key[0]) for place in named]
        if _PERSON.search(stem):
            users = ((place, owner) for place, (owner, value) in self._owners.items() if value == "id")
            candidates += [(place, owner) for place, owner in users if self._tables[place].key == (owner,)]
        kind = self._kind(table, column)
        return next((each for each in candidates if self._kind(self._tables[each[0]], each[1]) == kind), None)

    def _kind(self, table: LiveTable, column: str) -> str | None:
        found = self._parse_type(table.columns[column].sql_type) if column in table.columns else None
        return found.kind if found else None


def _noun(place: Name) -> str:
    return singular(snake(place[1]).strip("_"))
