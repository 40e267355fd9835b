"""Tables, their columns, and who owns their rows."""

from dataclasses import dataclass, field
from typing import Literal

from ..json_schema.keywords import BOUNDS, JsonObject, Use, or_null
from ..runtime.db.types import SqlType

# The keywords of a column's schema that limit its values.
RULES = ("enum", "pattern", "minLength", "maxLength", *BOUNDS, "items", "maxItems")


@dataclass(frozen=True)
class Column:
    name: str
    attribute: str
    """Its name on the table's class."""
    kind: str
    """The spec's type, or the format that stands for one: `uuid`, `date` or `date-time`."""
    schema: JsonObject
    """What the column admits, null aside."""
    nullable: bool
    default: object
    """None if there is none."""
    is_generated: bool
    """Whether its value is always made for it, as that of an integer key or a timestamp is."""
    auto: Literal["create", "update"] | None
    blank: bool
    scale: int
    renamed_from: str | None
    renamed_values: dict[str, str] = field(default_factory=dict)
    """Values of its enum, each with its former value."""
    sql_type: str | None = None
    """In an external table: the database's name for its type."""
    stored: SqlType | None = field(default=None, compare=False)
    """That type, if it says anything of the values."""
    has_default: bool = False
    """Whether the external database gives it a value."""

    @property
    def travels_as_text(self) -> bool:
        """Whether its values are sent as text, though JSON has a form of its own for them."""
        usual = ("integer", "number", "decimal", "boolean", "json", "array")
        return self.kind == "string" and self.sql_type is not None and (not self.stored or self.stored.kind in usual)

    @property
    def is_json(self) -> bool:
        return self.kind in ("array", "object")

    @property
    def is_ranked(self) -> bool:
        """Whether its values sort in the order in which its enum declares them."""
        return self.kind == "string" and "enum" in self.schema

    @property
    def needs_value(self) -> bool:
        return not (self.is_generated or self.has_default or self.nullable or self.default is not None)

    def schema_for(self, use: Use) -> JsonObject:
        """A result leaves the limits out, so that rows from before a limit was narrowed can still be read."""
        if use == "output":
            kept = {key: value for key, value in self.schema.items() if key not in RULES or key in ("enum", "items")}
            widened = or_null(kept) if self.nullable else kept
            return widened if isinstance(widened, dict) else kept
        has_default = use == "create" and self.default is not None
        return {**self.schema, **({"default": self.default} if has_default else {})}


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    targets: tuple[str, ...]
    """The columns of the other table."""
    on_delete: Literal["restrict", "cascade", "set_null"]
    on_update: Literal["restrict", "cascade", "set_null"] = "restrict"


@dataclass(frozen=True)
class Table:
    name: str
    class_name: str
    variable: str
    """Its name in the package's `queries`."""
    label: str
    """What messages call a row."""
    description: str | None
    columns: dict[str, Column]
    key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    unique: tuple[tuple[str, ...], ...]
    """In an owned table each starts with its `scope`, or a refusal would tell of another user's row."""
    indexes: tuple[tuple[str, ...], ...]
    """Those that the spec asks for."""
    owner: str | None
    """The column that holds the caller."""
    parent: ForeignKey | None
    """Leads to the row whose owner also owns this one."""
    fill: Literal["first_call"] | None
    renamed_from: str | None
    sql_name: str
    """Its name in the database."""
    schema: str | None = None
    is_external: bool = False
    owner_value: str = "id"
    """Which of the caller's values the owner column holds."""
    is_view: bool = False
    is_closed: bool = False
    """The spec doesn't say whose its rows are, so only a tool with `all_rows` may use it."""

    @property
    def full_name(self) -> str:
        """Its key in SQLAlchemy's metadata."""
        return f"{self.schema}.{self.sql_name}" if self.schema else self.sql_name

    @property
    def scope(self) -> tuple[str, ...]:
        """The columns through which its rows are owned. A shared table has none."""
        return (self.owner,) if self.owner else self.parent.columns if self.parent else ()

    @property
    def oldest_first(self) -> tuple[str, ...]:
        """The columns that sort its rows by age, with no ties. Without a key, those that have an order must do."""
        if not self.key:
            unordered = ("json", "array", "other")
            return tuple(
                name for name, each in self.columns.items() if each.stored and each.stored.kind not in unordered
            )
        created = [name for name, column in self.columns.items() if column.auto == "create"]
        is_counted = [self.columns[name].kind for name in self.key] == ["integer"]
        return self.key if is_counted else (*created[:1], *self.key)

    def foreign_key(self, column: str) -> ForeignKey | None:
        """The foreign key that a column is, or is a part of."""
        return next((each for each in self.foreign_keys if column in each.columns), None)
