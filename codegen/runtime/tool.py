"""A tool: its schema, its body and its policy. The `dispatch` package serves its calls."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, Generic

from pydantic import BaseModel, GetPydanticSchema, TypeAdapter
from typing_extensions import TypeForm, TypeVar

from .auth.confirmation import Confirm
from .auth.policy import Policy
from .auth.principal import Principal
from .bodies.forward import Forward
from .bodies.function import Function
from .call import Call, Progress, Session, new_request_id
from .data import JsonObject, to_data
from .dispatch.admission import check_call
from .dispatch.hooks import check_hook
from .dispatch.outcome import Outcome
from .dispatch.own_execute import inherited_execute
from .dispatch.pipeline import Pipeline
from .dispatch.served_tool import ServedTool
from .errors import InvalidInput
from .json_schema.unread import InputValidator
from .json_schema.validation import Validator
from .toolset import Toolset
from .values.limits import check_limits
from .values.models import Model, keeping_digits

A = TypeVar("A", bound=BaseModel, default=Model)
T = TypeVar("T")


class BaseMCPTool(ServedTool, Generic[A]):
    """A tool. A subclass gives it a schema, a tool set and a body."""

    input_model: type[A]
    _pipeline: Pipeline | None = None

    async def execute(self, /, **arguments: object) -> Any:
        """Call the tool with arguments under their wire names. Returns the response, or raises ToolError."""
        return await inherited_execute(self, arguments)

    async def __call__(self, arguments: Mapping[str, object], session: Session | None = None) -> Any:
        """The tool as a registry's `ToolFn`."""
        session = session or Session()
        if session.id is not None and self.toolset.session_parameter:
            arguments = {self.toolset.session_parameter: session.id, **arguments}
        outcome = await self.dispatch(arguments, caller=session.caller)
        if outcome.error is not None:
            raise outcome.error
        return outcome.response

    async def dispatch(
        self,
        arguments: object,
        *,
        caller: Principal | str | None = None,
        progress: Progress | None = None,
        request_id: str | None = None,
        confirm: Confirm = None,
    ) -> Outcome:
        """Serve one call; a failure is in the outcome, never raised.

        `caller` is an identity already vouched for, and `confirm` the way to reach the person, if the tool needs to.
        """
        principal = self.toolset.principal(caller)
        call = Call(tool=self.tool_name, principal=principal, request_id=request_id or new_request_id())
        pipeline = self._pipeline
        if pipeline is None or pipeline.tool is not self or pipeline.policy is not self.policy:  # A copy, or changed.
            pipeline = self._pipeline = Pipeline(self)
        return await pipeline.serve(call, arguments, progress, confirm)

    def validate(self, arguments: object, *, caller: Principal | str | None = None) -> JsonObject:
        """The arguments as the body would get them, without running it. Raises ToolError if the call is refused."""
        call = Call(tool=self.tool_name, principal=self.toolset.principal(caller))
        check_call(self, call, arguments)
        return call.arguments

    @cached_property
    def input_validator(self) -> Validator:
        if isinstance(self.body, Forward):  # Its upstream gives the verdict on whatever the schema admits.
            return Validator(self.schema["inputSchema"])
        return InputValidator(
            self.schema["inputSchema"], self.body.sends, has_python_times=isinstance(self.body, Function)
        )

    def permits(self, caller: Principal | str | None) -> bool:
        """Whether the tool's `allow` lets this caller use it."""
        return self.policy.allow.permits(self.toolset.principal(caller))

    @property
    def overrides_execute(self) -> bool:
        return type(self).execute is not BaseMCPTool.execute

    def check_setup(self) -> None:
        """Raise SetupError if the body or a hook could never work."""
        self.body.check_setup(self.toolset)
        if self.policy.before is not None:
            check_hook(self.policy.before, ("args", "call"))
        if self.policy.after is not None:
            check_hook(self.policy.after, ("args", "call", "response"))

    def _parameter(self, name: str, value: object, kind: TypeForm[T], column: tuple[str, str] | None = None) -> T:
        """One argument, checked as a call would check it, by its schema and by the column that stores it."""
        schema = self.input_validator.schema
        part = schema["properties"][name]
        value = to_data(value)
        exact: Any = Annotated[kind, GetPydanticSchema(keeping_digits)]
        adapter: TypeAdapter[T] = TypeAdapter(exact)
        if value is None and name not in schema.get("required", ()):
            return adapter.validate_python(part.get("default") if isinstance(part, dict) else None)
        try:
            check_limits({name: value})
            checked = self.input_validator.check(value, part, at=[name])
            if column is not None:
                from .db.column_rules import check_storable

                catalog = self.toolset.catalog
                check_storable(catalog.tables[column[0]].columns[column[1]], checked, name, catalog.dialect)
        except InvalidInput as error:
            raise self.toolset.invalid_input(error.message) from None
        return adapter.validate_python(checked)


class FunctionTool(BaseMCPTool[Any]):
    """A tool that is added at run time. Its calls take the same path as a generated tool's."""

    def __init__(
        self, toolset: Toolset, schema: JsonObject, run: Callable[[Call], Awaitable[object]], *, wrap: bool = True
    ) -> None:
        self.tool_name = schema["name"]
        self.tool_description = schema.get("description", "")
        self.schema = schema
        self.toolset = toolset
        self.policy = Policy(allow=toolset.allow)
        self.body = Function(run, enveloped=wrap)
