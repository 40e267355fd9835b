"""What the analysis of a tool, or of a body, may draw on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .. import ir
from ..json_schema.keywords import NOTES, JsonObject, Schema, types_of, without_null
from ..json_schema.resolving import Resolver
from ..problems import At, Problems
from ..spec.loading import Source
from .callers import caller_root
from .expressions import Reported, Root, Scope, single
from .models import Models
from .names import QueryNames

T = TypeVar("T")


@dataclass(frozen=True)
class SpecContext:
    """What all of a spec's tools are checked against."""

    source: Source
    tables: dict[str, ir.Table]
    """Those that have no errors."""
    resolver: Resolver
    models: Models
    query_names: QueryNames
    tools: dict[str, ir.Tool] = field(default_factory=dict)
    """Those that have been checked so far, and have no errors."""
    _made: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def problems(self) -> Problems:
        return self.source.problems

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What a kind of body derives from the whole spec, made for the first tool that needs it."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def table(self, name: str, at: At) -> ir.Table:
        """Raises Reported if there is no such table, or it has errors."""
        if name not in self.tables:
            self.source.report_unknown("tables", name, at)
            raise Reported
        if self.tables[name].is_closed:
            self.problems.add(
                at, f"`{name}` must first say whose its rows are, with `owner`, `parent`, `shared: true` or `access`"
            )
        return self.tables[name]


@dataclass(frozen=True, kw_only=True)
class BodyContext:
    """What a body is checked against. It holds no tool, so that anything with an input can have a body."""

    spec: SpecContext
    at: At
    """The body's own key."""
    name: str
    python_name: str
    input: ir.Model
    input_schema: JsonObject = field(default_factory=dict)
    output: JsonObject | None = None
    """The schema of the result, if the spec gives one."""
    returns: object = None
    all_rows: bool = False
    paged: bool = False

    @property
    def problems(self) -> Problems:
        return self.spec.problems

    @property
    def scope(self) -> Scope:
        """The roots that any body's expressions can use."""
        return Scope({"input": self.argument, "caller": caller_root(self.spec.source)}, self.problems)

    def report(self, path: At, message: str) -> None:
        """Report a problem at a path inside the body."""
        self.problems.add((*self.at, *path), message)

    def result(self, scope: Scope, natural: object) -> ir.Expression:
        """The value of `returns`, or else of the expression `natural`, checked against the output schema."""
        if self.returns is None:
            return scope.structure(natural, self.at, self.output)
        return scope.structure(self.returns, (*self.at[:-1], "returns"), self.output)

    def page(self) -> ir.Paging | None:
        """The parameters that `paged` adds, to which a tool may give limits of its own."""
        if not self.paged:
            return None
        limit, cursor = self.argument(["limit"], self.at), self.argument(["cursor"], self.at)
        least = without_null(limit.schema).get("minimum", 0)
        if (
            types_of(limit.schema) != {"integer"}
            or limit.optional
            or least < 1
            or types_of(cursor.schema) != {"string"}
        ):
            self.report(
                (), "with `paged`, `limit` is an integer with a default and a `minimum` of 1, and `cursor` is text"
            )
        return ir.Paging(limit, cursor)

    def page_roots(self) -> dict[str, Root]:
        cursor = ir.Variable("page", "next_cursor", schema={"type": ["string", "null"]}, optional=True)
        return {"next_cursor": single(cursor, self.problems)} if self.paged else {}

    def argument(self, path: list[str], at: At, _: Schema | None = None) -> ir.Argument:
        """The root `$input`."""
        if not path:
            self.problems.add(at, "name a parameter, as in `$input.title`")
            raise Reported
        model: ir.Model | None = self.input
        fields = []
        for step in path:
            known = model.by_key if model else {}
            if step not in known:
                self.problems.unknown(at, "parameter", step, known)
                raise Reported
            fields.append(known[step])
            model = self.spec.models.named_by(known[step].type)
        last, is_guarded = fields[-1], any(each.may_be_null for each in fields[:-1])
        schema = {key: value for key, value in without_null(last.schema).items() if key not in NOTES}
        argument = ir.Argument(tuple(path), tuple(fields), schema=schema, optional=last.may_be_null or is_guarded)
        if last.may_be_null and last.default is not None and not (is_guarded or model or "format" in schema):
            # Null means "left out" here, so it gets the default too.
            return replace(argument, default=last.default, optional=False)
        return argument
