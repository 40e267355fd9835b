"""Get the person's approval of a call."""

import hashlib
import json
import secrets

from ..auth.confirmation import APPROVAL_SECONDS, Answer, AskLater, Confirm
from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call
from ..errors import ConfirmationDeclined, ConfirmationRequired
from ..toolset import Toolset
from .served_tool import ServedTool


async def ask(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    call = invocation.call
    await _require_answer(tool.toolset, call, tool.question(call.arguments, call.principal), invocation.confirm)
    return await proceed(invocation)


async def redeem(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """Use up the approval that the call brought."""
    call, answer = invocation.call, invocation.confirm
    if isinstance(answer, Answer) and not await tool.toolset.store.approvals.take(_binding(call, answer.token)):
        message = f"The confirmation has expired, was used already, or is for another call; {call.tool} was not run"
        raise ConfirmationRequired(message, question=tool.question(call.arguments, call.principal))
    return await proceed(invocation)


async def _require_answer(toolset: Toolset, call: Call, question: str, confirm: Confirm) -> None:
    """Raise unless the person says yes now, or the call brings a yes, which `redeem` has yet to check."""
    if confirm is None:
        message = f"{call.tool} needs the person's confirmation, which this client can't ask for: {question}"
        raise ConfirmationRequired(message, question=question)
    if isinstance(confirm, AskLater):
        token = confirm.token or secrets.token_urlsafe(24)
        await toolset.store.approvals.offer(_binding(call, token), APPROVAL_SECONDS)
        raise ConfirmationRequired(
            f"{call.tool} needs the person's confirmation: {question}", question=question, token=token
        )
    if isinstance(confirm, Answer):
        if confirm.approved:
            return
        await toolset.store.approvals.take(_binding(call, confirm.token))
    elif await confirm(question) is True:
        return
    raise ConfirmationDeclined(f"The person did not confirm {call.tool}, so it was not run")


def _binding(call: Call, token: str) -> str:
    """What is stored of an approval. It matches only the same call, and reveals neither the token nor an argument."""
    bound = [token, call.tool, call.principal.subject, call.principal.known_values(), call.arguments]
    return hashlib.sha256(json.dumps(bound, sort_keys=True, default=str).encode()).hexdigest()
