"""What the dispatcher needs of a tool. `BaseMCPTool` adds the ways to call one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ..auth.confirmation import Confirm
from ..auth.policy import Policy
from ..auth.principal import Principal
from ..bodies.protocol import Body
from ..data import JsonObject
from ..json_schema.validation import Validator
from ..toolset import Toolset
from ..values.models import Model
from ..values.overrides import Validators, overridden_validators


class ServedTool(ABC):
    tool_name: str
    tool_description: str
    schema: JsonObject
    toolset: Toolset
    input_model: type[Any]
    body: Body
    policy: Policy = Policy()
    # Resources and prompts are served as tools are, under their own MCP method and without the envelope.
    mcp_method = "tools/call"

    @abstractmethod
    async def execute(self, /, **arguments: object) -> Any: ...

    @abstractmethod
    async def __call__(self, arguments: Mapping[str, object]) -> Any: ...

    @abstractmethod
    async def dispatch(self, arguments: object, *, caller: Principal | None, confirm: Confirm) -> Any: ...

    @property
    @abstractmethod
    def overrides_execute(self) -> bool:
        """Whether a subclass has an `execute` of its own, which then wraps the body of every call."""

    @property
    def read_only(self) -> bool:
        return bool(self.schema.get("annotations", {}).get("readOnlyHint"))

    @property
    def is_open_world(self) -> bool:
        return self.schema.get("annotations", {}).get("openWorldHint") is True

    @property
    def is_audited(self) -> bool:
        return self.toolset.audit and self.policy.audited

    @property
    def runs_code(self) -> bool:
        """Whether a call runs a handler or a hook."""
        return bool(self.body.runs_handler or self.policy.before or self.policy.after)

    @property
    def may_nest(self) -> bool:
        """Whether a call may make others."""
        return self.runs_code or bool(self.body.called)

    @property
    def needs_transaction(self) -> bool:
        return self.toolset.has_tables and (self.body.transactional or self.runs_code)

    @property
    def acts_outside(self) -> bool:
        """Whether the body itself writes where no rollback reaches. A handler says so with `open_world: true`."""
        if self.read_only or self.body.called:
            return False
        return (self.body.runs_handler and self.is_open_world) or not (
            self.body.transactional and self.toolset.has_tables
        )

    @cached_property
    def is_atomic(self) -> bool:
        """Whether all that a call writes is sure to be in one commit."""
        may_call_api = self.runs_code and (self.toolset.api or self.toolset.upstream)
        own = self.read_only or not (self.acts_outside or self.overrides_execute or may_call_api)
        return own and all(tool.is_atomic for tool in self.callees)

    @cached_property
    def callees(self) -> list["ServedTool"]:
        """The tools that its steps call, and those that their steps call in turn."""
        direct = [self.sibling(name) for name in self.body.called]
        return list(dict.fromkeys(each for tool in direct for each in (tool, *tool.callees)))

    @cached_property
    def reaches_handler(self) -> bool:
        return any(each.body.runs_handler for each in (self, *self.callees))

    @cached_property
    def may_nest_store_writes(self) -> bool:
        """Whether a call made inside one of its own may use the store."""
        return self.may_nest and self.toolset.module("registry").tool_registry.uses_store

    def sibling(self, name: str) -> "ServedTool":
        """The package's tool of this name, which may be an internal one."""
        tool: ServedTool = self.toolset.module("registry").tool_registry.reachable(name)
        return tool

    @cached_property
    def input_validator(self) -> Validator:
        return Validator(self.schema["inputSchema"])

    @cached_property
    def output_validator(self) -> Validator | None:
        return Validator(self.schema["outputSchema"]) if "outputSchema" in self.schema else None

    @cached_property
    def own_validators(self) -> Validators:
        """The `validate_<parameter>` methods of a subclass."""
        return overridden_validators(self, getattr(self, "input_model", Model), self.toolset.package)

    def success_message(self, arguments: JsonObject, result: object, caller: Principal) -> str:
        """The envelope's `$message`."""
        return "Done"

    def question(self, arguments: JsonObject, caller: Principal) -> str:
        """What the person is asked to confirm."""
        return f"Run {self.tool_name}?"
