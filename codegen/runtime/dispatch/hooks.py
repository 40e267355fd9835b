"""A tool's `before` and `after` functions."""

import copy
import inspect

from ..bodies.protocol import Invocation, Proceed, Reply
from ..errors import SetupError
from ..import_paths import resolve
from ..process.exits import exits_in_tasks_as_errors
from .served_tool import ServedTool


async def run(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """A hook refuses a call by raising an error."""
    if tool.policy.before is not None:
        await _call_hook(tool.policy.before, invocation)
    reply = await proceed(invocation)
    if tool.policy.after is not None and reply.error is None:
        await _call_hook(tool.policy.after, invocation, copy.deepcopy(reply.response))
    return reply


async def _call_hook(path: str, invocation: Invocation, *response: object) -> None:
    """Each hook gets arguments of its own, so that it can't change what was validated and confirmed."""
    hook, args = resolve(path), invocation.typed_arguments()
    if inspect.iscoroutinefunction(hook):
        with exits_in_tasks_as_errors():
            await hook(args, invocation.call, *response)
    else:
        await invocation.run_in_thread(lambda call: hook(args, call, *response))


def check_hook(path: str, parameters: tuple[str, ...]) -> None:
    """Raise SetupError if the hook could never be called."""
    function = resolve(path)
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise SetupError(f"{path} must be a function of ({', '.join(parameters)})") from None
