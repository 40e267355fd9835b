"""Run a suite: each case, so many times, through the same agent loop as a chat message."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from agents import Agent, Model, RunConfig
from agents.testing import ScriptedModel

from ..auth.confirmation import approved
from ..call import Progress
from ..chat.exchange import Exchange, ToolCall
from ..chat.model import dated, model_name, new_client, run_config
from ..chat.settings import NO_MODEL, Limits, has_model
from ..chat.turn import ModelServerError, Turn
from ..cli import has_agent
from ..data import loads
from ..errors import SetupError, ToolError
from ..providers.openai_agents import Wrapper
from ..registry import Registry
from ..toolset import Toolset
from . import under_way
from .cases import Case, Suite, suite_of
from .grading import grade
from .report import Report
from .results import CaseResult, MadeCall, Run
from .sandbox import Sandbox

# A server that has failed this many runs in a row, each after its retries, is not asked again.
_MOST_ERRORS_IN_A_ROW = 3
_RETRIES = 2
_INSTRUCTIONS = "Use the tools to do what the user asks."

InThread = Callable[[Callable[[], Any]], Awaitable[Any]]


async def evaluate(
    registry: Registry,
    *,
    model: str | Model | None = None,
    runs: int = 1,
    only: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Raises SetupError if there is no model, no case, or no way to set a case up."""
    suite = _suite(registry.toolset, only)
    if runs < 1:
        raise SetupError("`runs` must be at least 1")
    if not isinstance(model, Model) and not has_model():
        raise SetupError(NO_MODEL)
    agent, limits = _agent(registry.toolset), Limits.from_environment()
    results = {case.title: CaseResult([], case.title, case.ask) for case in suite.cases}
    planned = [case for case in suite.cases for _ in range(runs)]
    async with AsyncExitStack() as exits:
        # The model's settings are read first, since the sandbox hides any that the spec declares as its own.
        if isinstance(model, Model):
            name, config = str(getattr(model, "model", type(model).__name__)), run_config(agent, model=model)
        else:
            client = await exits.enter_async_context(new_client(retries=_RETRIES))
            name, config = model or model_name(agent), run_config(agent, client, model)
        sandbox = Sandbox(registry, suite)
        in_thread = await exits.enter_async_context(_opened(sandbox))
        runner, errors_in_a_row = _Runner(registry, agent, config, limits, sandbox, in_thread), 0
        for done, case in enumerate(planned):
            if progress is not None:
                await progress(done, len(planned), case.title)
            results[case.title].runs.append(run := await runner.run(case))
            errors_in_a_row = 0 if run.error is None else errors_in_a_row + 1
            if errors_in_a_row == _MOST_ERRORS_IN_A_ROW:
                break
    return Report(
        spec=registry.toolset.name,
        model=name,
        is_scripted=isinstance(model, ScriptedModel),
        planned_runs=len(planned),
        cases=list(results.values()),
        definitions={name: wrapper.definition for name, wrapper in runner.wrappers.items()},
    )


def _suite(toolset: Toolset, only: str | None) -> Suite:
    suite = suite_of(toolset)
    cases = [case for case in suite.cases if only is None or only.casefold() in case.title.casefold()]
    if not cases:
        raise SetupError(f"No case of {toolset.name} has {only!r} in its name")
    return replace(suite, cases=cases)


def _agent(toolset: Toolset) -> Agent[Any]:
    """The spec's own agent, or else one that knows what an MCP client would: the server's instructions."""
    if has_agent(toolset):
        agent: Agent[Any] = toolset.module("agent").agent
        return agent
    return Agent(toolset.name, instructions=dated("\n\n".join(filter(None, [_INSTRUCTIONS, toolset.instructions]))))


@asynccontextmanager
async def _opened(sandbox: Sandbox) -> AsyncIterator[InThread]:
    """Gives the way to call the sandbox's methods: in one thread, so that closing waits for a step under way."""
    if not under_way.acquire(blocking=False):
        raise SetupError("Another eval is running in this process; wait for it to end")
    with ThreadPoolExecutor(1, "toolspec-eval") as thread:
        in_thread: InThread = partial(asyncio.get_running_loop().run_in_executor, thread)
        try:
            await in_thread(sandbox.open)
            yield in_thread
        finally:
            try:
                # Not awaited, or a second interrupt would let the next call reach the throwaway database.
                thread.submit(sandbox.close).result()
            finally:
                under_way.release()


class _Runner:
    def __init__(
        self,
        registry: Registry,
        agent: Agent[Any],
        config: RunConfig,
        limits: Limits,
        sandbox: Sandbox,
        in_thread: InThread,
    ) -> None:
        self._registry, self._agent, self._config, self._limits = registry, agent, config, limits
        self._sandbox, self._in_thread = sandbox, in_thread
        self.wrappers: dict[str, Wrapper] = registry.toolset.module("adapter").WRAPPERS
        self._by_model_name = {wrapper.definition["name"]: wrapper for wrapper in self.wrappers.values()}
        self._schemas = {name: wrapper.tool.schema["inputSchema"] for name, wrapper in self.wrappers.items()}

    async def run(self, case: Case) -> Run:
        exchange, error = Exchange(case.ask), None
        self._sandbox.calling = lambda: self._tool_name(exchange.calls[-1:])
        await self._in_thread(partial(self._sandbox.start, case))
        turn = Turn(
            self._registry, self._limits, exchange, user=case.caller, request_id=os.urandom(8).hex(), confirm=approved
        )
        try:
            answer = await turn.answer(self._agent, self._config, [], stream=False)
        except ModelServerError as failure:
            answer, error = "", failure.message
        except ToolError as failure:
            # The model rambled or said nothing. Its calls are graded all the same.
            answer = f"({failure.message})"
        calls = [self._made(call, case) for call in exchange.calls]
        run = Run(calls, answer, turn.usage.input_tokens, turn.usage.output_tokens, error=error)
        if error is not None:
            return run
        rows = await self._in_thread(self._sandbox.rows) if case.then else {}
        return replace(run, failures=grade(case, calls, rows, self._schemas))

    def _tool_name(self, calls: Sequence[ToolCall]) -> str:
        wrapper = self._by_model_name.get(calls[0].tool_name) if calls else None
        return "" if wrapper is None else wrapper.tool.tool_name

    def _made(self, call: ToolCall, case: Case) -> MadeCall:
        """The call under the spec's own names, without the nulls and encodings of a strict wrapper."""
        wrapper, arguments, is_valid = self._by_model_name.get(call.tool_name), call.arguments, False
        sent: object = arguments
        with suppress(ToolError, ValueError, RecursionError):
            sent = loads(arguments) if wrapper is None else wrapper.decode(arguments, case.caller)
            if wrapper is not None:
                valid = wrapper.tool.validate(sent, caller=case.caller)
                identity = self._registry.toolset.identity
                sent, is_valid = {name: value for name, value in valid.items() if name != identity}, True
        name = call.tool_name if wrapper is None else wrapper.tool.tool_name
        return MadeCall(name, sent, call.result, is_valid, succeeded=call.status == "done")
