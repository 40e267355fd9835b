"""Turn whatever a call raises into the error that its caller is told, which says what took effect all the same."""

import re

from ..bodies.protocol import Effect, Invocation, Proceed, Reply
from ..errors import PartlyDone, SetupError, ToolError, error_from_code
from ..process.exits import exits_as_errors
from .outcome import as_tool_error
from .served_tool import ServedTool

OUTCOME_UNKNOWN = "outcome_unknown"
# After any other error, a write outside the transaction is known to have been refused, or never sent.
_INCONCLUSIVE = {OUTCOME_UNKNOWN, "timeout", "cancelled", "internal_error", "upstream_error", "too_large"}
_ADVICE_TO_REPEAT = re.compile(r"[.,;] (so )?try again\b[^.]*", re.IGNORECASE)


async def report(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    try:
        with exits_as_errors():
            return await proceed(invocation)
    except Exception as cause:
        error = as_tool_error(tool.toolset, invocation.call, cause)
        return Reply(error=_with_effects(error, tool, invocation) if invocation.effects else error)


async def note_effect(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """Note a write that no rollback undoes, in this call and in those around it. It is uncertain until it ends."""
    calls, parent = [invocation], invocation.parent
    while calls[-1].parent is not None:
        calls.append(calls[-1].parent)
    effect = invocation.own_effect = Effect((parent and parent.step) or tool.tool_name)
    for each in calls:
        each.effects.append(effect)
    failure: object = None
    try:
        reply = await proceed(invocation)
        failure, effect.is_certain = reply.error, reply.error is None
        return reply
    except Exception as raised:
        failure = raised
        raise
    finally:
        if _changed_nothing(failure, tool, invocation):
            for each in calls:
                each.effects.remove(effect)


def _changed_nothing(failure: object, tool: ServedTool, invocation: Invocation) -> bool:
    if not isinstance(failure, ToolError):
        return isinstance(failure, SetupError)
    if failure is invocation.nested_error and tool.is_open_world:
        return False  # The error says nothing of what the handler did before that call.
    return failure.is_refusal or failure.code not in _INCONCLUSIVE


def _with_effects(error: ToolError, tool: ServedTool, invocation: Invocation) -> ToolError:
    """No error invites a retry after a write that was made or may have been, or is silent about a step's."""
    own, name, error = invocation.own_effect, tool.tool_name, error.original or error
    sentences, code = [_ADVICE_TO_REPEAT.sub("", error.message).rstrip(".")], error.code
    if own is not None and invocation.effects == [own]:
        # A handler's author knows what it did, and it may have written nothing.
        if not (error.retryable or (own.is_certain and not tool.body.runs_handler)):
            return error
        sentences.append(f"By then {name} {'had' if own.is_certain else 'may have'} taken effect")
    else:
        done = [each.name for each in invocation.effects if each.is_certain]
        unsure = [each.name for each in invocation.effects if not each.is_certain and each is not own]
        sentences[0] = f"{name} failed{f' at {invocation.step}' if invocation.step else ''}: {sentences[0]}"
        sentences += [f"These steps took effect, and were not undone: {', '.join(done)}"] if done else []
        sentences += [f"These steps may have taken effect: {', '.join(unsure)}"] if unsure else []
        if tool.toolset.has_tables and invocation.parent is None and (code != OUTCOME_UNKNOWN or unsure):
            sentences.append("Its database changes were rolled back")
        code = PartlyDone.code if done else code if code in _INCONCLUSIVE else OUTCOME_UNKNOWN
    told = error_from_code(code, ". ".join(sentences), retryable=False)
    told.original = error
    return told
