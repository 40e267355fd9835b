"""Decide who sees each table's rows: by the flags, the foreign keys, the policies, and what the spec said before."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from ...json_schema.keywords import JsonObject
from ...runtime.db.engines.base.reflection import LiveTable, Name
from ...runtime.db.engines.base.row_security import Survey
from .links import Link, Links
from .proposals import Proposal, Proposer

RULE_KEYS = ("owner", "parent", "shared", "access")


class Why(Enum):
    """Why a table is closed."""

    PROPOSED = auto()
    POLICIES = auto()
    SHOWS_ROWS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Closed:
    why: Why
    reason: str
    proposal: Proposal | None = None


def rule_of(table: JsonObject) -> JsonObject:
    """The key of a spec's table that says whose its rows are. A closed table has none."""
    return {key: table[key] for key in RULE_KEYS if table.get(key)}


def shows_all(table: JsonObject) -> bool:
    access = table.get("access")
    return bool(table.get("shared")) or (isinstance(access, dict) and str(access.get("read")).lower() == "true")


def is_readable(table: JsonObject) -> bool:
    access = table.get("access")
    return bool(rule_of(table)) and not (isinstance(access, dict) and str(access.get("read", False)).lower() == "false")


@dataclass
class Placer:
    dialect: str
    tables: Mapping[Name, LiveTable]
    names: Mapping[Name, str]
    """The spec's name for each table that is imported."""
    earlier: Mapping[Name, JsonObject]
    owners: Mapping[Name, str | JsonObject]
    shared: Collection[Name]
    """The tables that `--shared` matches."""
    hidden: Mapping[Name, Collection[str]]
    policies: Survey
    has_role: bool
    had_role: bool
    rules: dict[Name, JsonObject] = field(init=False)
    """The `owner`, `parent`, `shared` or `access` of each table that is not closed."""
    closed: dict[Name, Closed] = field(init=False)

    def __post_init__(self) -> None:
        stated = {place: rule_of(table) for place, table in self.earlier.items() if place in self.tables}
        had_rules = self.had_role or any(rule.keys() - {"shared"} for rule in stated.values())
        self.for_many = bool(had_rules or self.owners or self.has_role or (self.shared and not stated))
        named = {place: {"owner": owner} for place, owner in self.owners.items()}
        self._links = Links(self.dialect, self.tables, _owner_columns(stated | named))
        kept = self._kept(stated, had_rules=had_rules) | named
        self.rules = {place: rule for place, rule in kept.items() if rule}
        free = [place for place in self.names if place not in kept]
        self._give_to_the_database(free)
        self._groups = {
            each.group.table
            for each in self._links.memberships
            if each.group.table not in self.shared and not shows_all(self.rules.get(each.group.table, {}))
        }
        private = self._reach({*self._narrow(self.rules), *self._groups, *self.policies.protected})
        self._give_parents(free, private)
        # In a spec for one user, a table that is closed was closed on purpose.
        self._share([*self.shared] if self.for_many else free, private | (kept.keys() - self.rules.keys()))
        self._give_to_the_database(free)  # A view may read a table that has just been shared.
        proposer = self._proposer()
        self.closed = {
            place: self._closed(place, proposer.proposal(place), private)
            for place in self.names
            if place not in self.rules
        }

    def close(self, place: Name, reason: str) -> None:
        """Unless the spec has the table already, or another table's rule needs it."""
        is_parent = any(link.table == place for links in self._links.of.values() for link in links)
        if place not in self.earlier and not is_parent:
            self.rules.pop(place, None)
            self.closed[place] = Closed(Why.SHOWS_ROWS, reason)

    def shared_but_suspect(self) -> list[Name]:
        """The shared tables that lead, by keys of any kind, to rows that are not shared or to a group of members."""
        private = self._narrow(self.rules) | {each.group.table for each in self._links.memberships}
        while reached := {
            place
            for place, links in self._links.of.items()
            if place not in private and private.intersection([*self._sources[place], *(link.table for link in links)])
        }:
            private |= reached
        return [place for place in self.names if place in private and shows_all(self.rules.get(place, {}))]

    def _kept(self, stated: Mapping[Name, JsonObject], *, had_rules: bool) -> dict[Name, JsonObject]:
        """What the spec says stays, unless it was said before there was a reason to say otherwise."""
        before = self._narrow(stated)
        newly_private = self._reach(before | self.owners.keys()) - self._reach(before)

        def is_outdated(place: Name, rule: JsonObject) -> bool:
            if rule.keys() - {"shared"}:
                return False
            if place in newly_private or (self.has_role and not self.had_role and place in self.policies.protected):
                return True
            return bool(rule) and (self.for_many != had_rules or self.policies.bypass(place) is not None)

        return {place: rule for place, rule in stated.items() if not is_outdated(place, rule)}

    def _narrow(self, rules: Mapping[Name, JsonObject]) -> set[Name]:
        return {place for place, rule in rules.items() if rule and not shows_all(rule)}

    def _reach(self, private: set[Name]) -> set[Name]:
        """These tables, and those whose every row leads to one of theirs, or is one of theirs."""
        while reached := {
            place
            for place, table in self.tables.items()
            if place not in private
            and (
                not private.isdisjoint(self._sources[place])
                or (table.calls_functions and private)
                or any(link.is_required and link.table in private for link in self._links.of[place])
            )
        }:
            private = private | reached
        return private

    @cached_property
    def _sources(self) -> dict[Name, list[Name]]:
        """For each table or view: the others whose rows it may give."""
        sources = {}
        for place, table in self.tables.items():
            named = [other for other in self.tables if other != place and _mentions(table.view, other[1])]
            sources[place] = [each for each in (*named, *table.shows, table.partition_of) if each in self.tables]
        return {place: list(filter(None, each)) for place, each in sources.items()}

    def _give_to_the_database(self, free: list[Name]) -> None:
        for place in (place for place in free if self.has_role and place not in self.rules):
            gaps = self.policies.gaps.get(place)
            if gaps is not None and all(shows_all(self.rules.get(gap.source, {})) for gap in gaps):
                self.rules[place] = {"access": "database"}

    def _give_parents(self, free: list[Name], private: set[Name]) -> None:
        members = {each.table for each in self._links.memberships if each.group.table in self._groups}
        barred = {*members, *self._groups, *self.policies.protected}
        waiting = [place for place in free if place not in barred]
        while found := {
            place: rule for place in waiting if place not in self.rules and (rule := self._derived(place, private))
        }:
            self.rules |= found

    def _derived(self, place: Name, private: set[Name]) -> JsonObject | None:
        parents = self._possible_parents(place, private)
        if (whole := self.tables[place].partition_of) in private:
            rule = self.rules.get(whole or place, {})
            has_key = any(link.is_declared and _as_parent(link) == rule for link in parents)
            if "owner" in rule or has_key:
                return dict(rule)
        if len(parents) != 1 or not parents[0].is_declared or parents[0].table not in self.names:
            return None
        return _as_parent(parents[0]) if self.rules.get(parents[0].table, {}).keys() & {"owner", "parent"} else None

    def _possible_parents(self, place: Name, private: set[Name]) -> list[Link]:
        """Keys that share a column with an owner's value in it, as a tenant's keys do, lead to the same owner."""
        links = [link for link in self._links.of[place] if link.is_required and link.table in private]
        for link in (link for link in links if link.caller and link.is_declared):
            if all(link.columns[0] in other.columns for other in links):
                return [link]
        return links

    def _share(self, candidates: list[Name], private: set[Name]) -> None:
        """A view, an index or an inherited table is never opened over rows or columns that are kept back."""
        opening = {
            place
            for place in candidates
            if place in self.names and place not in self.rules and place not in self.policies.protected
            if not self._shown_secret(place) and not (self.tables[place].calls_functions and private)
        }
        proposer = self._proposer()
        suspected = private | {place for place in self.names if place not in self.rules and proposer.proposal(place)}
        held_back = {place for place in suspected - opening if not shows_all(self.rules.get(place, {}))}
        held_back |= {place for place in self.tables if self._shown_secret(place)}
        while leaking := {place for place in self.tables.keys() - held_back if held_back & {*self._sources[place]}}:
            held_back |= leaking
        for place in opening - held_back:
            self.rules[place] = {"access": {"read": True}} if self.for_many else {"shared": True}

    def _shown_secret(self, place: Name) -> str | None:
        """A hidden column of another table that it may give, unhidden or under another name."""
        table, sources = self.tables[place], [place]
        for each in sources:
            sources += [other for other in self._sources[each] if other not in sources]
        text = " ".join(self.tables[each].view or "" for each in sources)
        for source in sources[1:]:
            for name in self.hidden.get(source, ()):
                if name not in self.hidden.get(place, ()) and (name in table.columns or _mentions(text, name)):
                    return f"{source[1]}.{name}"
        return None

    def _proposer(self) -> Proposer:
        ruled = {place for place in self._narrow(self.rules) if place in self.names and is_readable(self.rules[place])}
        closed = self.names.keys() - self.rules.keys() - self.policies.protected
        return Proposer(self.dialect, self.tables, self.names, self._links, ruled, closed)

    def _closed(self, place: Name, proposal: Proposal | None, private: set[Name]) -> Closed:
        table, gaps = self.tables[place], self.policies.gaps.get(place)
        if place in self.policies.protected or (self.has_role and gaps and not proposal):
            unbound = gaps[0].why if gaps else "give it `access: database` to open it"
            return Closed(Why.POLICIES, unbound if self.has_role else "the database has policies for its rows")
        shown = [each[1] for each in self._sources[place] if not shows_all(self.rules.get(each, {}))]
        if secret := self._shown_secret(place):
            return Closed(Why.SHOWS_ROWS, f"it may show the hidden column {secret}")
        if proposal is None and (shown or table.calls_functions) and (place in private or place in self.shared):
            return Closed(Why.SHOWS_ROWS, f"it may show the rows of {', '.join(shown[:3]) or 'any table'}")
        if proposal is None:
            return Closed(Why.UNKNOWN, "nothing says whose its rows are")
        needs = " and ".join(self.names[each] for each in proposal.needs)
        advice = f". The rule below needs that of {needs}" if needs else ""
        return Closed(Why.PROPOSED, self._doubt(place, private) + advice, proposal)

    def _doubt(self, place: Name, private: set[Name]) -> str:
        for each in self._links.memberships:
            if place in (each.table, each.group.table):
                return "it seems to list members" if place == each.table else f"{each.table[1]} lists its members"
        parents = self._possible_parents(place, private | (self.names.keys() - self.rules.keys()))
        if len(parents) > 1:
            return f"its parent could be {' or '.join(', '.join(link.columns) for link in parents)}"
        if parents and parents[0].is_declared:
            is_owned = self.rules.get(parents[0].table, {}).keys() & {"owner", "parent"}
            return "the spec gives it no rule" if is_owned else f"its parent {parents[0].table[1]} has no `owner`"
        guessed = [link.columns[0] for link in parents or self._links.of[place] if not link.is_declared]
        return f"{guessed[0]} looks like a key, but isn't declared" if guessed else "its keys may be null"


def _owner_columns(rules: Mapping[Name, JsonObject]) -> dict[Name, tuple[str, str]]:
    found = {}
    for place, owner in ((place, rule["owner"]) for place, rule in rules.items() if "owner" in rule):
        column, value = (owner, "id") if isinstance(owner, str) else next(iter(owner.items()))
        found[place] = (column, value.removeprefix("$caller."))
    return found


def _mentions(sql: str | None, name: str) -> bool:
    name = name.replace('"', '""').lower()
    if sql is None or name not in (text := sql.lower()):
        return False
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def _as_parent(link: Link) -> JsonObject:
    return {"parent": link.columns[0] if len(link.columns) == 1 else list(link.columns)}
