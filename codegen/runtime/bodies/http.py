"""An `http` body: one request to the spec's REST API."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ..call import Call
from ..data import JsonObject
from ..errors import Forbidden, SetupError, TooLarge, ToolError
from ..import_paths import resolve
from ..rest.api import Api
from ..rest.auth import Credentials
from ..rest.operation import Operation
from ..rest.pins import with_pins
from ..rest.request import build_request
from ..rest.values import Scope
from ..toolset import Toolset
from ..values.content import OCTET_STREAM, Attachment, Result, attachment
from .protocol import Body, Invocation, OutputMismatch, Reply

if TYPE_CHECKING:
    from ..rest.responses import Response

_TIMEOUT_MARGIN = 0.25


@dataclass(frozen=True)
class Http(Body):
    """Sends the operation's request, and gives the reply as it came, or what `returns` picks from it."""

    operation: Operation
    returns: Callable[..., object] | None = None
    """Takes the keyword arguments `response`, `status`, `headers` and `arguments`."""
    per_item: bool = False
    """Whether `returns` is applied to each item of a reply that is a list."""
    needs_json: bool = False
    """Whether `returns` looks inside the reply, which is then read as JSON whatever its content type."""
    streams = False

    async def run(self, invocation: Invocation) -> Reply:
        from ..rest.exchange import Exchange

        api, call, operation = _api_of(invocation.toolset), invocation.call, self.operation
        scope = {"input": {**operation.defaults, **call.arguments}, "caller": call.principal}
        scope["input"] = with_pins(scope, operation.pins, operation.pinned_names, is_read=invocation.read_only)
        request = build_request(operation, scope)
        if call.idempotency_key is not None and not invocation.read_only:
            request.headers.setdefault("idempotency-key", call.idempotency_key)
        exchange = Exchange(
            operation=operation,
            request=request,
            is_read=invocation.read_only,
            own_credentials=None if api.credentials is None else await _callers_credentials(api.credentials, call),
            callers_token=call.principal.token,
            timeout=_timeout(api, invocation.deadline),
        )
        response = await api.client.send(exchange)
        try:
            return self._reply(invocation, response, scope)
        except (OutputMismatch, ToolError) as error:
            if not invocation.read_only:
                return self._reply_to_write(invocation, response, error)
            if isinstance(error, ToolError):
                raise
            if response.is_cut:
                raise TooLarge(_cut_notice(response)) from None
            raise ToolError(f"The API answered {response.status}, but {error}", code="upstream_error") from None

    def sends(self, path: Sequence[str | int]) -> bool:
        return any(tuple(path[: len(each)]) == each for each in self.operation.sent_arguments)

    def check_setup(self, toolset: Toolset) -> None:
        api = _api_of(toolset)
        api.url_for(self.operation.base_url)
        api.fixed_credentials().check()
        if api.credentials is not None:
            try:
                inspect.signature(resolve(api.credentials)).bind(None)
            except TypeError:
                raise SetupError(f"{api.credentials} must be a function of one argument: (call)") from None

    def _reply(self, invocation: Invocation, response: Response, scope: Scope) -> Reply:
        """What the headers say goes into the result, or beside it where the result has a shape that leaves no room."""
        from ..rest import metadata

        result = self._result(response, scope)
        needed = metadata.paging(response, self.operation)
        if self.returns is not None:
            return invocation.reply(Result(result, {metadata.KEY: needed}) if needed else result)
        needed |= metadata.whereabouts(response) if response.content and response.status < 300 else {}
        if not (found := needed | metadata.version(response)) or self.operation.method in ("HEAD", "OPTIONS"):
            return invocation.reply(result)
        if isinstance(result, Attachment):
            return invocation.reply([result, {metadata.KEY: needed}] if needed else result)
        # Many servers give every reply an ETag, which is too little reason to put a list inside an object.
        if needed or isinstance(result, dict):
            whole = result if isinstance(result, dict) else {"items" if isinstance(result, list) else "value": result}
            with suppress(OutputMismatch):
                return invocation.reply({metadata.KEY: found, **whole})
        return invocation.reply(Result(result, {metadata.KEY: found}))

    def _reply_to_write(self, invocation: Invocation, response: Response, fault: Exception) -> Reply:
        """A write that was made is a success, whatever is wrong with its reply."""
        reason = _cut_notice(response) if response.is_cut else str(fault)
        summary = {**self._summary(response), "notice": f"The write was made. {reason[:1].upper()}{reason[1:]}"}
        # With `returns`, the rest of the reply is not the caller's to see.
        if self.returns is None and isinstance(fault, OutputMismatch) and response.content and not response.is_cut:
            summary |= {} if response.is_binary else {"response": response.data()}
        try:
            return invocation.reply(summary)
        except OutputMismatch as mismatch:
            return Reply(mismatch.response)

    def _result(self, response: Response, scope: Scope) -> object:
        if response.is_cut:
            start = {} if response.is_binary or self.returns is not None else {"text": response.text()}
            return {"truncated": True, "notice": _cut_notice(response), **start}
        if 300 <= response.status < 400:
            return self._summary(response)
        if response.is_lost:
            raise ToolError(f"The API answered {response.status}, but the rest of its reply was lost")
        if response.is_binary and not self.needs_json:
            return attachment(response.content, response.media_type or OCTET_STREAM, response.filename or "file")
        if self.returns is None:
            return response.data() if response.content else self._summary(response)
        data = self._data(response) if response.content else None
        pick = partial(
            self.returns,
            caller=scope["caller"],
            status=response.status,
            headers=response.headers,
            arguments=scope["input"],
        )
        if self.per_item and isinstance(data, list):
            return [pick(response=item) for item in data]
        return pick(response=data)

    def _data(self, response: Response) -> object:
        """Picking from a login page would give nulls, which the caller would take for the API's values."""
        try:
            return response.json() if self.needs_json else response.data(expects_json=True)
        except (ValueError, RecursionError):
            message = f"The API answered {response.status}, but its reply ({response.media_type[:100]}) is not JSON"
            raise ToolError(message, code="upstream_error") from None

    def _summary(self, response: Response) -> JsonObject:
        """What a reply without content says."""
        from ..rest import metadata

        if self.operation.method in ("HEAD", "OPTIONS"):
            headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
            return {"status": response.status, "headers": headers}
        return {"status": response.status, **metadata.whereabouts(response)}


def _api_of(toolset: Toolset) -> Api:
    if toolset.api is None:
        raise SetupError(f"{toolset.name} has no `api`")
    return toolset.api


def _timeout(api: Api, deadline: float | None) -> float:
    """The client gives up just before the tool's own timeout, since only it knows whether a write was sent."""
    if deadline is None:
        return api.timeout
    left = deadline - time.monotonic()
    return left - min(left / 4, _TIMEOUT_MARGIN)


async def _callers_credentials(path: str, call: Call) -> Credentials:
    """A caller for whom the hook has nothing is refused, rather than served with the credentials that all share."""
    hook = resolve(path)
    found = hook(call) if inspect.iscoroutinefunction(hook) else await asyncio.to_thread(hook, call)
    found = await found if inspect.isawaitable(found) else found
    if not found:
        raise Forbidden("There are no credentials for this caller to use with the API")
    if not isinstance(found, Mapping | Credentials):
        raise SetupError(f"{path} must return a mapping of headers, or Credentials")
    return found if isinstance(found, Credentials) else Credentials(found)


def _cut_notice(response: Response) -> str:
    return f"The API's reply is longer than the limit of {len(response.content):,} bytes, and was cut. Ask for less."
