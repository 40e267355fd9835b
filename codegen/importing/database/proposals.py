"""Rules for a person to review, for the tables that the import closes. They are written as comments."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ...emit.quoting import plain
from ...naming import snake
from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveTable, Name
from ...spec.reading import read_text
from ..spec_yaml import entry_text
from .links import Link, Links

_MARK = "  # Closed: "
_DELETED = re.compile(r"(is_)?(soft_)?(deleted|discarded|removed)(_at|_on)?")


class Proposal(NamedTuple):
    read: str
    needs: tuple[Name, ...]
    """The closed tables whose rules it asks."""
    is_partial: bool = False
    """It rests on keys that may be null, and so leaves some rows to nobody."""


class Proposer:
    """Where the schema leaves a choice, a proposal takes the narrower rule."""

    def __init__(
        self,
        dialect: str,
        tables: Mapping[Name, LiveTable],
        names: Mapping[Name, str],
        links: Links,
        ruled: Collection[Name],
        closed: Collection[Name],
    ) -> None:
        """`ruled` are the tables of which a caller may read some rows, but not all."""
        self._syntax, self._tables, self._names, self._links = engines.dialect(dialect), tables, names, links
        self._ruled, self._closed = ruled, closed
        self._memberships = [each for each in links.memberships if each.table in names and each.group.table in closed]
        self._made: dict[Name, Proposal | None] = {}
        # Groups come first, so that a key from one to its own child can't leave the child without a rule.
        for each in self._memberships:
            self.proposal(each.group.table)

    def proposal(self, place: Name) -> Proposal | None:
        if place not in self._made:
            self._made[place] = None  # A link that leads back here is left out, since rules can't go in a circle.
            self._made[place] = self._propose(place)
        return self._made[place]

    def _propose(self, place: Name) -> Proposal | None:
        links, members = self._links.of[place], list(self._members_of(place))
        people = [each for each in links if each.caller]
        owners = [each for each in people if not each.names_author]
        holders = [] if members else [each for each in links if not each.caller and self._can_ask(each)]
        required = [each for each in holders if each.is_required]
        # A table of settings, say, is no parent of the row that names it.
        required = [each for each in required if not self._is_partial(each.table)] or required
        is_of_members = any(each.table == place for each in self._memberships)
        if required:
            # Whoever wrote a row doesn't own it, and the members of a team may see one another.
            mine = [self._term(each) for each in owners if each.is_required and not is_of_members]
            holders, parts = required, [[self._term(each)] for each in required] + [mine] * bool(mine)
        else:
            terms = [*map(self._term, owners), *map(self._term, holders), *members]
            parts = [terms if owners or members else [*map(self._term, people), *terms]]
        if not parts[0]:
            return None
        parts = [*([each] for each in self._not_deleted(place)), *parts]
        texts = (f"({' OR '.join(each)})" if len(each) > 1 < len(parts) else " OR ".join(each) for each in parts)
        needs = dict.fromkeys(each.table for each in holders if each.table in self._closed)
        return Proposal(" AND ".join(texts), tuple(needs), not (members or any(each.is_required for each in links)))

    def _is_partial(self, place: Name) -> bool:
        return bool((made := self._made.get(place)) and made.is_partial)

    def _can_ask(self, link: Link) -> bool:
        if sorted(link.targets) != sorted(self._tables[link.table].key):
            return False
        return link.table in self._ruled or (link.table in self._closed and self.proposal(link.table) is not None)

    def _term(self, link: Link) -> str:
        quote = self._syntax.quote
        if link.caller:
            return f"{quote(link.columns[0])} = :caller.{link.caller}"
        columns = (link.columns[link.targets.index(name)] for name in self._tables[link.table].key)
        return f"can_read({', '.join(map(quote, (self._names[link.table], *columns)))})"

    def _members_of(self, place: Name) -> Iterator[str]:
        quote = self._syntax.quote
        for table, user, group in (each for each in self._memberships if each.group.table == place):
            tests = " AND ".join([self._term(user), *self._not_deleted(table)])
            yield f"{quote(group.targets[0])} IN (SELECT {quote(group.columns[0])} FROM {quote(*table)} WHERE {tests})"

    def _not_deleted(self, place: Name) -> Iterator[str]:
        for name, column in self._tables[place].columns.items():
            if _DELETED.fullmatch(snake(name)):
                stored = self._syntax.parse_type(column.sql_type)
                if stored and stored.kind == "boolean":
                    yield f"{self._syntax.quote(name)} IS NOT TRUE"
                elif column.nullable and not column.has_default:
                    yield f"{self._syntax.quote(name)} IS NULL"


def with_comments(text: str, closed: Mapping[str, tuple[str, str | None]], opened: Collection[str]) -> str:
    """The text of a file of tables. Each table in `closed` gets its reason, and its proposed rule on the lines below.

    The tables in `opened` lose theirs. A line of a rule is YAML once its `# ` is gone.
    """
    entries = (read_text(text, "tables")[0].entries or {})["tables"][1].entries or {}
    lines, end = text.split("\n"), "\r" if "\r\n" in text else ""
    for name, (position, table) in reversed(entries.items()):
        at, first = position.line - 1, min(position for position, _ in (table.entries or {}).values())
        indent = " " * (first.column - 1)
        if first.line == position.line or lines[first.line - 1][: len(indent)].strip():
            continue  # It is in flow style.
        if _MARK in lines[at] and (name in opened or name in closed):
            lines[at] = lines[at].partition(_MARK)[0] + end
            proposed = (n for n in range(at + 1, len(lines)) if lines[n].startswith(f"{indent}# access:"))
            if (start := next(proposed, len(lines))) <= first.line:
                stop = next(n for n in range(start + 1, len(lines)) if not lines[n].startswith(f"{indent}#   "))
                del lines[start:stop]
        if name in closed:
            reason, rule = closed[str(name)]
            lines[at] = f"{lines[at].rstrip()}{_MARK}{plain(reason)}{end}"
            written = entry_text("access", {"read": rule}).rstrip("\n").split("\n") if rule else []
            lines[at + 1 : at + 1] = [f"{indent}# {line[2:]}{end}" for line in written]
    return "\n".join(lines)
