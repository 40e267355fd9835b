"""Dispatching to a package's tools by name."""

import difflib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, Self

from .auth.confirmation import Confirm
from .auth.principal import Principal
from .call import Call, Progress, Session, new_request_id
from .data import JsonObject
from .dispatch.outcome import Outcome
from .errors import NotFound, SetupError
from .import_paths import resolve
from .observability.calls import ObservedCall
from .resources.catalog import Catalog
from .tool import BaseMCPTool
from .toolset import Toolset
from .values.limits import describe

ToolFn = Callable[[dict[str, Any], Session], Awaitable[Any]]


class Registry(ABC):
    """What servers need of a registry. Each generated package defines its own, with registration and look-up."""

    def __init__(self, toolset: Toolset | None = None) -> None:
        self.toolset = toolset or Toolset(package=__package__, name="tools", server_name="tools")
        self._registered: dict[str, Any] = {}
        self._tools: dict[str, BaseMCPTool[Any]] = {}
        self.internal: Mapping[str, BaseMCPTool[Any]] = {}
        """The tools that only steps and handlers reach. Nothing else of a registry lists or calls them."""
        self.catalog = Catalog(self.toolset)
        self.functions: Mapping[str, ToolFn] = _Functions(self)

    @abstractmethod
    def register_tool(self, name: str, schema: JsonObject, instance: Any) -> None: ...

    @abstractmethod
    def get_tool(self, name: str) -> Any: ...

    @abstractmethod
    def get_schema(self, name: str) -> JsonObject | None: ...

    @abstractmethod
    def list_tools(self) -> list[str]: ...

    @abstractmethod
    def list_schemas(self) -> list[JsonObject]: ...

    def __iter__(self) -> Iterator[BaseMCPTool[Any]]:
        return iter(self._tools.values())

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __len__(self) -> int:
        return len(self._tools)

    async def dispatch(
        self,
        name: str,
        arguments: object,
        *,
        caller: Principal | str | None = None,
        progress: Progress | None = None,
        request_id: str | None = None,
        confirm: Confirm = None,
    ) -> Outcome:
        """Serve one call by name. An unknown name is an error like any other."""
        if name in self._tools:
            return await self._tools[name].dispatch(
                arguments, caller=caller, progress=progress, request_id=request_id, confirm=confirm
            )
        near = difflib.get_close_matches(name[:128], self.permitted(caller)._tools, n=1)
        error = NotFound(
            f"There is no tool named {describe([name])}" + (f"; did you mean {near[0]}?" if near else ""),
            code="unknown_tool",
        )
        call = Call(tool=name, principal=Principal.of(caller), request_id=request_id or new_request_id())
        with ObservedCall(call, known=False) as observed:
            observed.outcome = error.code
        return Outcome(call, self.toolset.envelope.error(error, call), error)

    def subset(self, keep: Callable[[BaseMCPTool[Any]], bool]) -> Self:
        """A new registry with some of these tools."""
        subset = type(self)(self.toolset)
        subset.catalog, subset.internal = self.catalog, self.internal
        for tool in filter(keep, self):
            subset._add(tool, self._registered[tool.tool_name])
        return subset

    def with_internal(self) -> Self:
        """A new registry that has the internal tools as ordinary ones, for their tests."""
        whole = self.subset(lambda _: True)
        whole.internal = {}
        for tool in self.internal.values():
            whole._add(tool, tool)
        return whole

    def reachable(self, name: str) -> BaseMCPTool[Any]:
        """The tool that a step or a handler names."""
        if (tool := self.internal.get(name) or self._tools.get(name)) is None:
            raise SetupError(f"{self.toolset.name} has no tool named {describe([name])}")
        return tool

    def permitted(self, caller: Principal | str | None) -> Self:
        """A new registry with the tools that this caller may use, for listing. Calls go to the whole one."""
        principal = self.toolset.principal(caller)
        return self.subset(lambda tool: tool.policy.allow.permits(principal))

    @property
    def served(self) -> list[BaseMCPTool[Any]]:
        """The tools, resources and prompts."""
        return [*self, *self.internal.values(), *self.catalog]

    @property
    def uses_store(self) -> bool:
        """Whether calls keep an audit trail, rates, approvals or keys."""
        policies = (tool.policy for tool in self.served)
        return self.toolset.audit or any(each.confirm or each.rate or each.once for each in policies)

    def check_setup(self) -> None:
        """Raise one SetupError that names every missing handler, or a bad setting. Then run `on_start`."""
        self.toolset.settings  # noqa: B018 - reading them checks them
        if self.toolset.session_store is not None:
            resolve(self.toolset.session_store)
        problems: dict[str, list[str]] = {}
        for tool in self.served:
            try:
                tool.check_setup()
            except SetupError as error:
                problems.setdefault(str(error), []).append(tool.tool_name)
        if problems:
            # A cause that many tools share, such as a missing variable, is said once.
            lines = (f"{tools[0]}: {cause}" if len(tools) == 1 else cause for cause, tools in problems.items())
            raise SetupError("\n".join(lines))
        if self.toolset.external and self.toolset.catalog.row_security:
            self.toolset.check_policies()
        # A read-only server changes nothing, even as it starts.
        if self.toolset.on_start is not None and not all(tool.read_only for tool in self):
            resolve(self.toolset.on_start)(self.toolset.settings)

    def _add(self, tool: BaseMCPTool[Any], registered: object) -> None:
        if tool.tool_name in self._tools:
            raise ValueError(f"A tool named {tool.tool_name!r} is already registered")
        self._tools[tool.tool_name] = tool
        self._registered[tool.tool_name] = registered


class _Functions(Mapping[str, ToolFn]):
    """A registry seen as a mapping of names to `ToolFn`s."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def __getitem__(self, name: str) -> ToolFn:
        registered = self._registry._registered[name]
        return registered if inspect.isroutine(registered) else self._registry._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._registry._tools)

    def __len__(self) -> int:
        return len(self._registry)
