"""A tool's `before` and `after` functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..bodies.protocol import Invocation
from ..call import SyncCall
from ..errors import SetupError
from ..import_paths import resolve
from ..process.exits import exits_in_tasks_as_errors
from ..process.handler_threads import run_in_thread


@dataclass(frozen=True)
class Hook:
    """`before(args, call)` or `after(args, call, response)`. It refuses a call by raising an error."""

    path: str
    typed_arguments: Callable[[], Any]
    """Each hook gets arguments of its own, so that it can't change what was validated and confirmed."""

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(resolve(self.path))

    def run_sync(self, call: SyncCall, *response: object) -> None:
        if self.is_async:
            raise _async_beside_plain_handler(self.path)
        resolve(self.path)(self.typed_arguments(), call, *response)

    async def run(self, invocation: Invocation, *response: object) -> None:
        call = invocation.call
        if self.is_async:
            with exits_in_tasks_as_errors():
                await resolve(self.path)(self.typed_arguments(), call, *response)
            return
        sync_call = SyncCall.of(call)
        await run_in_thread(call, lambda: self.run_sync(sync_call, *response))


def check_hook(path: str, parameters: tuple[str, ...], *, in_thread: bool) -> None:
    """Raise SetupError if the hook could never be called. `in_thread` says that the tool has a plain handler."""
    function = resolve(path)
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise SetupError(f"{path} must be a function of ({', '.join(parameters)})") from None
    if in_thread and inspect.iscoroutinefunction(function):
        raise _async_beside_plain_handler(path)


def _async_beside_plain_handler(path: str) -> SetupError:
    return SetupError(f"{path} must be a plain `def`, since it shares the transaction of a plain handler")
