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
_AUTHOR = re.compile(r"(^|_)(by|author|creator|inviter)($|_)")
_OF_MEMBERS = {"member", "membership", "collaborator", "participant"}
_ROLE = re.compile(r"(^|_)(role|role_id|access_level|is_admin|permissions?|can_(create|edit|update|write|delete))$")


class Link(NamedTuple):
    columns: tuple[str, ...]
    table: Name
    targets: tuple[str, ...]
    is_required: bool
    is_declared: bool
    caller: str | None
    """The name of the caller's value, if it leads to an owner column and so holds that value too."""

    @property
    def names_author(self) -> bool:
        return _AUTHOR.search(snake(self.columns[0])) is not None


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
        return [each for place in self.of for each in self._memberships(place)]

    def _memberships(self, place: Name) -> list[Membership]:
        """A member may be null until they accept an invitation. Whoever added the row is not the member."""
        links = self.of[place]
        users = [each for each in links if each.caller == "id" and not each.names_author]
        if (user := max(users, key=lambda each: each.is_required, default=None)) is None:
            return []
        groups = [
            each
            for each in links
            if each.is_required and not each.caller and len(each.columns) == 1 and each.table != user.table
            if not _ROLE.search(snake(each.columns[0])) and self._is_of_members(self._tables[place], user, each)
        ]
        # `project_members` may also hold its project's workspace.
        named = [each for each in groups if _noun(each.table).rpartition("_")[2] in place[1].lower()]
        return [Membership(place, user, group) for group in named or groups]

    def _is_of_members(self, table: LiveTable, user: Link, group: Link) -> bool:
        """Its shape alone won't tell: a table of favourites also pairs users with rows."""
        words, of_users, of_groups = _words(table.name), _words(user.table), _words(group.table)
        has_both_names = words - {"to", "and"} in (of_users | of_groups, {"user"} | of_groups)
        is_glued = (
            table.name[1].lower().endswith(("member", "membership")) and "member" not in of_users
        )  # As in Django.
        is_pair = {*user.columns, *group.columns} in map(set, (table.key, *table.unique))
        has_role = any(_ROLE.search(snake(name)) for name in table.columns)
        return bool(_OF_MEMBERS & (words - of_users)) or is_glued or has_both_names or (is_pair and has_role)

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


def _words(place: Name) -> set[str]:
    return {singular(word) for word in snake(place[1]).split("_") if word}
