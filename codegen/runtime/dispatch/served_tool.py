"""What the dispatcher needs of a tool. `BaseMCPTool` adds the ways to call one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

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

    @property
    @abstractmethod
    def overrides_execute(self) -> bool:
        """Whether a subclass has an `execute` of its own, which then wraps the body of every call."""

    @property
    def read_only(self) -> bool:
        return bool(self.schema.get("annotations", {}).get("readOnlyHint"))

    @property
    def is_audited(self) -> bool:
        return self.toolset.audit and self.policy.audited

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

    @property
    def _input(self) -> Validator:
        return self.input_validator

    @property
    def _overrides(self) -> Validators:
        return self.own_validators

    def success_message(self, arguments: JsonObject, result: object, caller: Principal) -> str:
        """The envelope's `$message`."""
        return "Done"

    def question(self, arguments: JsonObject, caller: Principal) -> str:
        """What the person is asked to confirm."""
        return f"Run {self.tool_name}?"
