"""The way of every call: through this list of middleware from the top, into the tool's body, and back out.

A middleware is `async def name(tool, proceed, invocation) -> Reply`. It refuses a call by raising an error, and runs
the rest of the list with `await proceed(invocation)`.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from ..auth.confirmation import Confirm
from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call, Progress
from ..observability.calls import ObservedCall
from . import admission, auditing, confirming, failures, hooks, nesting, once, own_execute, sessions, transaction
from .arguments import typed_arguments
from .outcome import Outcome, shape, success_response
from .served_tool import ServedTool

Middleware = Callable[[ServedTool, Proceed, Invocation], Awaitable[Reply]]


def middleware_of(tool: ServedTool) -> list[Middleware]:
    """Each middleware in its order, with the condition under which a tool needs it."""
    policy, toolset = tool.policy, tool.toolset
    listed: list[tuple[Middleware, object]] = [
        (auditing.record, tool.is_audited),
        (failures.report, True),
        (admission.authorize_and_validate, True),
        (once.answer_repeat, policy.once),
        (confirming.ask, policy.confirm),
        (admission.limit_rate, policy.rate),
        (confirming.redeem, policy.confirm),
        (sessions.join, toolset.session_store),
        (auditing.announce, tool.is_audited),
        (once.claim_key, policy.once),
        (own_execute.wrap, tool.overrides_execute),
        (transaction.transact, tool.needs_transaction),
        (transaction.limit_time, policy.timeout),
        (nesting.enclose, tool.may_nest),
        (hooks.run, policy.before or policy.after),
        (failures.note_effect, tool.acts_outside),
    ]
    return [middleware for middleware, is_needed in listed if is_needed]


class Pipeline:
    """One tool's middleware, chained once."""

    def __init__(self, tool: ServedTool) -> None:
        self.tool, self.policy, self._read_only = tool, tool.policy, tool.read_only
        self._gives_file = tool.mcp_method == "resources/read" and "outputSchema" not in tool.schema
        self._first: Proceed = tool.body.run
        for middleware in reversed(middleware_of(tool)):
            self._first = partial(middleware, tool, self._first)

    async def serve(self, call: Call, arguments: object, progress: Progress | None, confirm: Confirm) -> Outcome:
        """Serve one call, whose principal the transport has identified. A failure is in the outcome, never raised."""
        tool = self.tool
        call.dispatcher = invocation = Invocation(
            call=call,
            toolset=tool.toolset,
            read_only=self._read_only,
            sent=arguments,
            confirm=confirm,
            progress=progress,
            typed_arguments=partial(typed_arguments, tool, call),
            to_response=partial(success_response, tool),
            bytes_are_a_file=self._gives_file,
            keeps_bytes=tool.output_validator is not None and tool.output_validator.mentions_base64,
        )
        with ObservedCall(call, tool.mcp_method) as observed:
            nest = nesting.enclosing(tool)
            reply = await (self._first(invocation) if nest is None else nest.join(tool, self._first, invocation))
            observed.outcome = reply.error.code if reply.error else "ok"
        call.dispatcher = None  # So that a large call is freed at once, and not by the garbage collector.
        return shape(invocation, reply)
