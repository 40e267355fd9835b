"""Repair and validate a call's arguments."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import ValidationError

from ..auth.identity import caller_named, identify
from ..bodies.forward import Forward
from ..bodies.protocol import Invocation
from ..call import Call
from ..data import JsonObject, to_data
from ..errors import InvalidInput, TooLarge
from ..json_schema.messages import describe_model_errors
from ..json_schema.parameters import unknown_parameter
from ..values.input_model import CHECKED
from ..values.limits import MAX_ARGUMENT_DEPTH, check_limits, is_large, off_the_loop
from ..values.models import as_given
from ..values.overrides import apply_validators
from ..values.results import with_base64
from .served_tool import ServedTool

Check = Callable[[ServedTool, Call, object], None]


def validate(tool: ServedTool, call: Call, arguments: object) -> None:
    """Set `call.arguments`, or raise ToolError. Where an identity parameter names the caller, set that too."""
    check_arguments(tool, call, arguments)
    if tool.own_validators:
        check_arguments(tool, call, apply_validators(tool.own_validators, call.arguments))


async def without_blocking(tool: ServedTool, invocation: Invocation, check: Check) -> None:
    """Run a check that ends in `validate`. Large arguments take seconds, so they and their model get a thread."""
    if not is_large(invocation.sent):
        return check(tool, invocation.call, invocation.sent)
    await off_the_loop(partial(check, tool, invocation.call, invocation.sent))
    if hasattr(tool, "input_model") and not isinstance(tool.body, Forward):
        built, build = [await off_the_loop(invocation.typed_arguments)], invocation.typed_arguments
        # Whoever asks gets a model of their own to change, as they do for any other call.
        invocation.typed_arguments = lambda: built.pop() if built else build()
    return None


def typed_arguments(tool: ServedTool, call: Call) -> Any:
    """The validated arguments as the tool's input model."""
    try:
        return tool.input_model.model_validate(call.arguments, by_name=False, context=CHECKED)
    except ValidationError as error:  # JSON holds numbers that Python's floats can't.
        raise InvalidInput(describe_model_errors(error)) from None


def argument_data(tool: ServedTool, arguments: Mapping[str, object]) -> Any:
    """The JSON data of what a Python caller gives. Another system applies its own defaults, so it gets none."""
    validator = tool.input_validator
    try:
        given = {
            key: value if type(value) is str else as_given(value, defaults=not tool.body.sends((key,)))
            for key, value in arguments.items()
        }
        return with_base64(to_data(given, validator.mentions_base64), validator, _refuse_bytes)
    except RecursionError:
        raise TooLarge(f"arguments are nested more than {MAX_ARGUMENT_DEPTH} levels deep") from None
    except ValueError as error:
        raise InvalidInput(f"arguments must be JSON data: {error}") from None


def _refuse_bytes(data: bytes) -> str:
    raise InvalidInput("An argument must be base64 text, and not bytes: give `b64encode(data).decode()`")


def check_arguments(tool: ServedTool, call: Call, arguments: object) -> None:
    """`validate`, without a subclass's own validators."""
    if not isinstance(arguments, (dict, Mapping)):
        raise InvalidInput("arguments must be a JSON object")
    data = argument_data(tool, arguments)
    check_limits(data)
    _refuse_unknown(tool, data)
    identity, validator = tool.toolset.identity, tool.input_validator
    if identity is not None and identity in validator.schema.get("properties", ()):
        data = identify(identity, validator, data, call.caller)
        call.arguments = validator.check(data)
        if (named := caller_named(identity, validator.schema, call.arguments)) != call.caller:
            call.principal = call.principal.named(named)
    else:
        call.arguments = validator.check(data)
    if call.arguments is not data and is_large(call.arguments):
        check_limits(call.arguments)  # A repair may have decoded text into many more values.


def _refuse_unknown(tool: ServedTool, arguments: JsonObject) -> None:
    """A forwarded call's arguments all reach its upstream, which may read more than it lists."""
    known = tool.input_validator.parameters
    if (
        known is None
        or not arguments.keys() - known
        or isinstance(tool.body, Forward)
        or tool.input_validator.schema.get("additionalProperties") is False
    ):
        return
    for name in arguments:
        # A program may send the identity and the session with every call.
        if name not in known and name not in (tool.toolset.identity, tool.toolset.session_parameter):
            advice = "to take others, a tool's input needs `additionalProperties: true`"
            raise InvalidInput(f"{unknown_parameter([name], known)} ({advice})")
