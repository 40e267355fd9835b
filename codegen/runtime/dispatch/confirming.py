"""Get the person's approval of a call."""

import secrets
from functools import partial

from ..auth.confirmation import APPROVAL_SECONDS, Answer, AskLater
from ..bodies.protocol import Invocation, Proceed, Reply
from ..call import Call
from ..errors import ConfirmationDeclined, ConfirmationRequired
from .once import digest
from .served_tool import ServedTool
from .storing import write_to_store


async def ask(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    call = invocation.call
    await _require_answer(invocation, tool.question(call.arguments, call.principal))
    return await proceed(invocation)


async def redeem(tool: ServedTool, proceed: Proceed, invocation: Invocation) -> Reply:
    """Use up the approval that the call brought."""
    call, answer = invocation.call, invocation.confirm
    if isinstance(answer, Answer) and not await _take(invocation, answer):
        message = f"The confirmation has expired, was used already, or is for another call; {call.tool} was not run"
        raise ConfirmationRequired(message, question=tool.question(call.arguments, call.principal))
    return await proceed(invocation)


async def _require_answer(invocation: Invocation, question: str) -> None:
    """Raise unless the person says yes now, or the call brings a yes, which `redeem` has yet to check."""
    call, confirm = invocation.call, invocation.confirm
    if confirm is None:
        message = f"{call.tool} needs the person's confirmation, which this client can't ask for: {question}"
        raise ConfirmationRequired(message, question=question)
    if isinstance(confirm, AskLater):
        token = confirm.token or secrets.token_urlsafe(24)
        offer = invocation.toolset.store.approvals.offer
        await write_to_store(invocation, partial(offer, _binding(call, token), APPROVAL_SECONDS))
        raise ConfirmationRequired(
            f"{call.tool} needs the person's confirmation: {question}", question=question, token=token
        )
    if isinstance(confirm, Answer):
        if confirm.approved:
            return
        await _take(invocation, confirm)
    elif await confirm(question) is True:
        return
    raise ConfirmationDeclined(f"The person did not confirm {call.tool}, so it was not run")


async def _take(invocation: Invocation, answer: Answer) -> bool:
    take = invocation.toolset.store.approvals.take
    return await write_to_store(invocation, partial(take, _binding(invocation.call, answer.token)))


def _binding(call: Call, token: str) -> str:
    """What is stored of an approval. It matches only the same call, and reveals neither the token nor an argument."""
    return digest(token, call.tool_name, call.principal.subject, call.principal.known_values(), call.arguments)
