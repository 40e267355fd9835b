"""A `handler` body: a Python function that the spec names."""

import inspect
from dataclasses import dataclass

from ..errors import SetupError
from ..import_paths import resolve
from ..process.exits import exits_in_tasks_as_errors
from ..toolset import Toolset
from .protocol import Body, Invocation, Reply


@dataclass(frozen=True)
class Handler(Body):
    """Runs `module:function` in one transaction, which is committed only once the result has been checked."""

    path: str
    all_rows: bool = False
    transactional = True
    may_return_rows = True
    runs_handler = True

    async def run(self, invocation: Invocation) -> Reply:
        handler, args = resolve(self.path), invocation.typed_arguments()
        invocation.may_see_all_rows = self.all_rows
        if not inspect.iscoroutinefunction(handler):
            return await invocation.run_in_thread(lambda call: invocation.reply(handler(args, call)))
        with exits_in_tasks_as_errors():
            result = await handler(args, invocation.call)
        return invocation.reply(result)

    def check_setup(self, toolset: Toolset) -> None:
        try:
            inspect.signature(resolve(self.path)).bind(None, None)
        except TypeError:
            raise SetupError(f"{self.path} must be a function of two arguments: (args, call)") from None
