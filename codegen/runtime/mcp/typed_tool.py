"""Make a tool of a typed function."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, get_type_hints

from mcp.server.mcpserver import Context
from pydantic import ConfigDict, Field, ValidationError, create_model

from ..call import Call
from ..data import JsonObject
from ..errors import InvalidInput
from ..json_schema.messages import describe_model_errors
from ..process.handler_threads import run_in_thread
from ..tool import FunctionTool
from ..toolset import Toolset
from ..values.models import Model

# The SDK's context of the MCP request that is being served, if there is one.
mcp_context: ContextVar[Context[Any, Any] | None] = ContextVar("mcp_context", default=None)


class _Parameters(Model):
    model_config = ConfigDict(extra="ignore", validate_by_name=False)


def tool_from_function(function: Callable[..., Any], toolset: Toolset) -> FunctionTool:
    """Its parameters give the input schema, its docstring the description, and a `Context` parameter the progress."""
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    contexts = [name for name in parameters if _is_context(hints.get(name))]
    # Numbered fields, since a parameter may have a name that Pydantic keeps for itself.
    names = {f"field_{index}": name for index, name in enumerate(parameters) if name not in contexts}
    fields: dict[str, Any] = {
        field: (hints.get(name, Any), Field(_default(parameters[name]), alias=name)) for field, name in names.items()
    }
    model = create_model(function.__name__, __base__=_Parameters, **fields)
    schema: JsonObject = {**model.model_json_schema(), "additionalProperties": False}
    if toolset.session_parameter:
        schema["properties"].setdefault(toolset.session_parameter, {"type": "string"})

    async def body(call: Call) -> object:
        try:
            args = model.model_validate(call.arguments)
        except ValidationError as error:
            raise InvalidInput(describe_model_errors(error)) from None
        values = {name: getattr(args, field) for field, name in names.items()}
        values |= dict.fromkeys(contexts, mcp_context.get() or call)
        if inspect.iscoroutinefunction(function):
            return await function(**values)
        return await run_in_thread(call, partial(function, **values))

    described = {"name": function.__name__, "description": inspect.getdoc(function) or "", "inputSchema": schema}
    return FunctionTool(toolset, described, body)


def _is_context(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, Context)


def _default(parameter: inspect.Parameter) -> Any:
    return ... if parameter.default is parameter.empty else parameter.default
