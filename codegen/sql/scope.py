"""The names that an expression can see."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from sqlglot import exp

from ..ir import Column, Table
from ..problems import nearest, suggestion
from ..runtime.db import types
from .catalog import Catalog, Value
from .parsing import DIALECTS, SqlError, name_of


@dataclass(frozen=True)
class Field:
    """A column of a table, a subquery or a result."""

    name: str
    value: Value
    relation: str | None = None
    """The alias of the table that it is taken from. A column of USING has none."""
    is_named: bool = True
    """Whether the database surely calls it by this name. Each has its own way to name an expression."""

    def or_null(self) -> Field:
        return replace(self, value=self.value.or_null())

    def settled(self) -> Field:
        return replace(self, value=self.value.settled())


@dataclass(frozen=True)
class Relation:
    """A table, a subquery or a function in FROM, under its alias."""

    name: str
    fields: tuple[Field, ...]
    is_open: bool = False
    """It may have more columns than these, as a function of the database's own does."""
    scalar: Value | None = None
    """For a function that gives a single value: that value, which its alias stands for too."""
    hidden: tuple[Field, ...] = ()
    """The columns of its table that the statement can't read."""

    @classmethod
    def of(cls, table: Table, name: str) -> Relation:
        return cls(name, tuple(Field(column.name, Value.of(column)) for column in table.columns.values()))


@dataclass(frozen=True)
class Sources:
    """What a FROM clause gives."""

    relations: tuple[Relation, ...] = ()
    fields: tuple[Field, ...] = ()
    """What `*` and a bare name mean. A column of USING is here once."""

    @classmethod
    def of(cls, relation: Relation) -> Sources:
        fields = tuple(replace(each, relation=relation.name) for each in relation.fields)
        return cls((replace(relation, fields=fields),), fields)

    def __add__(self, other: Sources) -> Sources:
        return Sources(self.relations + other.relations, self.fields + other.fields)

    def or_null(self) -> Sources:
        """The same on the far side of an outer join."""
        relations = (replace(each, fields=tuple(map(Field.or_null, each.fields))) for each in self.relations)
        return Sources(tuple(relations), tuple(map(Field.or_null, self.fields)))


@dataclass(frozen=True)
class Scope:
    catalog: Catalog
    sources: Sources = Sources()
    outer: Scope | None = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    aliases: tuple[Field, ...] = ()
    """The query's own result columns, where they may be named too."""
    has_groups: bool = False
    """The query has a plain GROUP BY, so an aggregate sees at least one row."""

    def inner(self, sources: Sources | None = None) -> Scope:
        return Scope(self.catalog, sources or Sources(), self, self.ctes)

    def key(self, identifier: exp.Expr) -> str:
        """An identifier in the spelling by which names are compared."""
        return self.catalog.fold(name_of(identifier, self.catalog.dialect))

    def type_named(self, node: exp.Expr) -> types.SqlType | None:
        """The type that a cast or a column's definition names."""
        return self.catalog.syntax.parse_type(node.sql(DIALECTS[self.catalog.dialect]))

    def is_hidden(self, column: Column | None) -> bool:
        return column is not None and column.hidden and self.catalog.all_rows is False

    def matching(self, fields: Iterable[Field], identifier: exp.Expr) -> list[Field]:
        key = self.key(identifier)
        return [each for each in fields if self.catalog.fold(each.name) == key]

    def relation(self, identifier: exp.Expr) -> Relation:
        relations = [each for scope in self._outwards() for each in scope.sources.relations]
        if found := next((each for each in relations if self.catalog.fold(each.name) == self.key(identifier)), None):
            return found
        raise self.unknown("table or alias", identifier, (each.name for each in relations))

    def resolve(self, column: exp.Column) -> Field:
        """The column that a name means. Raises SqlError if there is none, or more than one."""
        name, built_in = column.this, self._built_in_names(column)
        if qualifier := column.args.get("table"):
            relation = self.relation(qualifier)
            if found := self.matching(relation.fields, name):
                return found[0]
            if relation.is_open or self.key(name) in built_in:
                return Field(name.name, Value(None if relation.is_open else built_in[self.key(name)]))
            raise self.unknown("column", name, (each.name for each in relation.fields), f" in `{relation.name}`")
        for scope in self._outwards():
            found = self.matching(scope.sources.fields, name)
            if len(found) > 1:
                holders = (each.name for each in scope.sources.relations if self.matching(each.fields, name))
                choices = " or ".join(f"`{holder}.{name.name}`" for holder in holders)
                raise SqlError(f"column `{name.name}` is ambiguous; write {choices}", name)
            if found := found or self.matching(scope.aliases, name):
                return found[0]
            if any(each.is_open for each in scope.sources.relations):
                return Field(name.name, Value())
        relations = (each.name for scope in self._outwards() for each in scope.sources.relations)
        if self.catalog.syntax.has_row_values and self.key(name) in relations:
            return Field(self.key(name), self.relation(name).scalar or Value())
        if self.key(name) in built_in:
            return Field(self.key(name), Value(built_in[self.key(name)]))
        known = (each.name for scope in self._outwards() for each in (*scope.sources.fields, *scope.aliases))
        raise self.unknown("column", name, known)

    def unknown(self, kind: str, identifier: exp.Expr, known: Iterable[str], where: str = "") -> SqlError:
        name, known = identifier.name, list(dict.fromkeys(known))
        hidden = (field for scope in self._outwards() for each in scope.sources.relations for field in each.hidden)
        if kind == "column" and self.matching(hidden, identifier):
            return SqlError(
                f"the column `{name}` is hidden, so only a tool with `all_rows: true` can read it", identifier
            )
        advice, near = suggestion(name, known), nearest(name, known)
        if near and near != near.lower() and not self.catalog.syntax.ignores_case:
            quoted = ".".join(f'"{part}"' for part in near.split("."))
            advice = f"; did you mean `{quoted}`? PostgreSQL needs quotes around a name with capitals"
        elif kind == "column" and not near and not where and identifier.args.get("quoted"):
            advice += ". If it is meant as text, put it in single quotes"
        return SqlError(f"unknown {kind} `{name}`{where}{advice}", identifier)

    def _built_in_names(self, column: exp.Column) -> dict[str, types.SqlType | None]:
        syntax, query = self.catalog.syntax, column.parent_select
        if syntax.match_names is None or query is None or query.find(exp.Match) is None:
            return dict(syntax.built_in_names)
        tables = (self.catalog.fold(table.name) for table in query.find_all(exp.Table))
        return {**syntax.built_in_names, **dict.fromkeys(tables), **syntax.match_names}

    def _outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer
