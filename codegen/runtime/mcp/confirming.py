"""Ask the person behind an MCP client to confirm a call, by elicitation."""

import logging
from functools import partial
from typing import Any

import anyio
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..auth.confirmation import APPROVAL_SECONDS, Answer, AskLater, Confirm
from ..errors import ConfirmationRequired, ToolError

log = logging.getLogger("toolspec")

# The approval's token is the key of the question, which the client echoes with its answer. The store checks it, so
# any replica can take the second request, and they need no shared key for `requestState`.
_KEY_PREFIX = "confirm:"
# Some clients accept a form unseen unless it has a required field.
FIELD = "confirm"
_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {FIELD: {"type": "boolean", "title": "Yes, go ahead"}},
    "required": [FIELD],
}


def confirmation(context: Context[Any, Any] | None) -> Confirm:
    """How this request's person is reached, or None if their client can't show them a form."""
    capabilities = context.client_capabilities if context is not None else None
    elicitation = capabilities.elicitation if capabilities is not None else None
    if context is None or elicitation is None or (elicitation.form is None and elicitation.url is not None):
        return None
    if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        return partial(_elicit, context) if context.session.can_send_request else None
    for key, response in (context.input_responses or {}).items():
        if key.startswith(_KEY_PREFIX) and isinstance(response, ElicitResult):
            return Answer(key.removeprefix(_KEY_PREFIX), _says_yes(response))
    return AskLater()


def input_required(error: ToolError | None) -> InputRequiredResult | None:
    """The result that carries the question, if this error is a question for the person."""
    if not isinstance(error, ConfirmationRequired) or error.token is None:
        return None
    form = ElicitRequestFormParams(message=error.question, requested_schema=_FORM)
    return InputRequiredResult(input_requests={_KEY_PREFIX + error.token: ElicitRequest(params=form)})


async def _elicit(context: Context[Any, Any], question: str) -> bool:
    """Before 2026-07-28, the server asks while the call waits."""
    try:
        with anyio.fail_after(APPROVAL_SECONDS):
            answer: ElicitResult = await context.session.elicit_form(
                question, _FORM, context.request_context.request_id
            )
    except (MCPError, TimeoutError) as error:
        log.info("The client gave no answer to a confirmation: %s", type(error).__name__)
        raise ConfirmationRequired("The person could not be asked; nothing was done", question=question) from None
    return _says_yes(answer)


def _says_yes(answer: ElicitResult) -> bool:
    return answer.action == "accept" and (answer.content or {}).get(FIELD) is True
