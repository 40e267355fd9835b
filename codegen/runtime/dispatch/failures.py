"""Turn whatever a call raises into the error that its caller is told, which says what took effect all the same."""

import re

from ..bodies.protocol import Effect, Invocation, Proceed, Reply
from ..errors import PartlyDone, SetupError, ToolError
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
        if isinstance(failure, SetupError) or (isinstance(failure, ToolError) and failure.code not in _INCONCLUSIVE):
            for each in calls:
                each.effects.remove(effect)


def _with_effects(error: ToolError, tool: ServedTool, invocation: Invocation) -> ToolError:
    """No error invites a retry, or stays silent, about a write that a step has made or may have made."""
    own, name = invocation.own_effect, tool.tool_name
    of_steps = [effect for effect in invocation.effects if effect is not own]
    if error.code in (PartlyDone.code, OUTCOME_UNKNOWN) and isinstance(error.__cause__, ToolError):
        error = error.__cause__  # A nested call has named its steps, which are among ours.
    cause = _ADVICE_TO_REPEAT.sub("", error.message).rstrip(".")
    if not of_steps:
        # A handler's author knows what it did, and it may have written nothing.
        is_silent = own is not None and own.is_certain and (error.retryable or not tool.body.runs_handler)
        return ToolError(f"{cause}. By then {name} had taken effect", code=error.code) if is_silent else error
    done, unsure = ([each.name for each in invocation.effects if each.is_certain is wanted] for wanted in (True, False))
    unsure = [each for each in unsure if each != name]
    sentences = [f"{name} failed{f' at {invocation.step}' if invocation.step else ''}: {cause}"]
    sentences += [f"These steps took effect, and were not undone: {', '.join(done)}"] if done else []
    sentences += [f"These steps may have taken effect: {', '.join(unsure)}"] if unsure else []
    if tool.toolset.has_tables and invocation.parent is None and (error.code != OUTCOME_UNKNOWN or unsure):
        sentences.append("Its database changes were rolled back")
    told = (PartlyDone if done else ToolError)(". ".join(sentences), code=None if done else OUTCOME_UNKNOWN)
    told.__cause__ = error
    return told
