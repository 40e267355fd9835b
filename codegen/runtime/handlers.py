"""Find and run the functions that a spec names as `module:function`."""

import asyncio
import importlib
import inspect
import operator
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from .call import Call, SyncCall
from .errors import SetupError
from .toolset import Toolset


def resolve(name: str) -> Any:
    """The object that `module:attribute` names now. It is not cached, since a notebook may define it again."""
    module, _, attribute = name.partition(":")
    try:
        return operator.attrgetter(attribute)(importlib.import_module(module))
    except Exception as error:
        raise SetupError(f"{name} can't be loaded ({type(error).__name__}: {error})") from error


def resolve_handler(name: str) -> Callable[..., Any]:
    """The handler of that name, once it is known to take `(args, call)`."""
    handler: Callable[..., Any] = resolve(name)
    try:
        inspect.signature(handler).bind(None, None)
    except TypeError:
        raise SetupError(f"{name} must be a function of two arguments: (args, call)") from None
    return handler


async def run_handler(
    handler: Callable[..., Any],
    args: object,
    call: Call,
    toolset: Toolset,
    *,
    write: bool,
    finish: Callable[[object], object],
) -> object:
    """Run a handler in one transaction, which is committed only once `finish` has accepted the result."""
    database = toolset.database if toolset.has_tables else None
    if inspect.iscoroutinefunction(handler):
        async with database.session(call.caller, write=write) if database else nullcontext() as call._session:
            return finish(await handler(args, call))

    def in_thread(sync_call: SyncCall) -> object:
        with database.sync_session(call.caller, write=write) if database else nullcontext() as sync_call._session:
            return finish(handler(args, sync_call))

    return await asyncio.to_thread(in_thread, SyncCall._of(call))
