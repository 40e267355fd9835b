"""Tables and their columns, with what the generator knows of them beyond `runtime.db.schema`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..json_schema.keywords import BOUNDS, JsonObject, Use, or_null
from ..runtime.db import schema as described

# The keywords of a column's schema that limit its values.
RULES = ("enum", "pattern", "minLength", "maxLength", *BOUNDS, "items", "maxItems")


@dataclass(frozen=True, kw_only=True)
class Column(described.Column):
    table: str
    """The spec's name for its table."""
    attribute: str
    """Its name on the table's class."""
    schema: JsonObject = field(hash=False)
    """What the column admits, null aside."""
    renamed_from: str | None = None
    renamed_values: dict[str, str] = field(default_factory=dict, hash=False)
    """Values of its enum, each with its former value."""
    fill: str | None = field(default=None, compare=False)
    """In a spec's own table: the SQL of the value that an INSERT gives it, since the database has no default for it."""

    @property
    def is_touched(self) -> bool:
        """Whether every UPDATE sets it to its `fill`."""
        return self.auto == "update"

    @property
    def travels_as_text(self) -> bool:
        """Whether its values are sent as text, though JSON has a form of its own for them."""
        usual = ("integer", "number", "decimal", "boolean", "json", "array")
        return self.kind == "string" and self.sql_type is not None and (not self.stored or self.stored.kind in usual)

    @property
    def is_ranked(self) -> bool:
        """Whether its values sort in the order in which its enum declares them."""
        return self.kind == "string" and "enum" in self.schema

    def schema_for(self, use: Use) -> JsonObject:
        """A result leaves the limits out, so that rows from before a limit was narrowed can still be read."""
        if use == "output":
            kept = {key: value for key, value in self.schema.items() if key not in RULES or key in ("enum", "items")}
            widened = or_null(kept) if self.nullable else kept
            return widened if isinstance(widened, dict) else kept
        has_default = use == "create" and self.default is not None
        if "type" not in self.schema and "enum" not in self.schema:  # Null would mean that a call leaves it out.
            kinds = ["string", "integer", "number", "boolean", *(["object", "array"] if self.type else [])]
            return {"type": kinds, **self.schema}
        return {**self.schema, **({"default": self.default} if has_default else {})}


@dataclass(frozen=True, kw_only=True)
class Table(described.Table):
    columns: Mapping[str, Column]
    class_name: str
    description: str | None = None
    indexes: tuple[tuple[str, ...], ...] = ()
    """Those that the spec asks for."""
    renamed_from: str | None = None

    @property
    def oldest_first(self) -> tuple[str, ...]:
        """The columns that sort its rows by age, with no ties. Without a key, those that have an order must do."""
        shown = {name: column for name, column in self.columns.items() if not column.hidden}
        if not self.key or not shown.keys() >= set(self.key):
            return tuple(name for name, c in shown.items() if c.type and c.type.kind not in ("json", "array", "other"))
        return tuple(name for name in self._by_age if name in shown)

    @property
    def _by_age(self) -> tuple[str, ...]:
        created = [name for name, column in self.columns.items() if column.auto == "create"]
        is_counted = [self.columns[name].kind for name in self.key] == ["integer"]
        return self.key if is_counted else (*created[:1], *self.key)

    @property
    def all_indexes(self) -> list[tuple[str, ...]]:
        """For a spec's own table: one for listing a caller's rows, those asked for, and one for each reference."""
        wanted = [(*self.scope, *names) for names in (self._by_age, *self.indexes)]
        wanted += [key.columns for key in self.foreign_keys]
        indexes: list[tuple[str, ...]] = []
        for names in (tuple(dict.fromkeys(each)) for each in wanted):
            covered = any(other[: len(names)] == names for other in [*indexes, *self.unique, self.key])
            if not covered and names[: len(self.key)] != self.key:
                indexes.append(names)
        return indexes
