"""An `http` body: one request to the spec's REST API."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ..call import Call
from ..errors import Forbidden, SetupError, TooLarge, ToolError
from ..import_paths import resolve
from ..rest.api import Api
from ..rest.auth import Credentials
from ..rest.operation import Operation
from ..rest.pins import with_pins
from ..rest.request import build_request
from ..rest.values import Scope
from ..toolset import Toolset
from ..values.content import OCTET_STREAM, attachment
from .protocol import Body, Invocation, Reply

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
        from ..rest.client import Exchange

        api, call = _api_of(invocation.toolset), invocation.call
        scope = {"input": {**self.operation.defaults, **call.arguments}, "caller": call.principal}
        pins, names = self.operation.pins, self.operation.pinned_names
        scope["input"] = with_pins(scope, pins, names, is_read=invocation.read_only)
        request = build_request(self.operation, scope)
        credentials = None if api.credentials is None else await _callers_credentials(api.credentials, call)
        response = await api.client.send(
            Exchange(self.operation, request, invocation.read_only, credentials, _timeout(api, call))
        )
        result = self._result(response, scope)
        try:
            return invocation.reply(result)
        except TypeError as mismatch:
            # The request has had its effect, so this must not read as a failure that is worth repeating.
            if response.is_cut:
                raise TooLarge(f"The request succeeded. {_cut_notice(response)}") from None
            raise ToolError(f"The API answered {response.status}, but {mismatch}", code="upstream_error") from None

    def check_setup(self, toolset: Toolset) -> None:
        api = _api_of(toolset)
        api.url_for(self.operation.base_url)
        api.fixed_credentials().check()
        if api.credentials is not None:
            try:
                inspect.signature(resolve(api.credentials)).bind(None)
            except TypeError:
                raise SetupError(f"{api.credentials} must be a function of one argument: (call)") from None

    def _result(self, response: Response, scope: Scope) -> object:
        if response.is_cut:
            start = {} if response.is_binary else {"text": response.text()}
            return {"truncated": True, "notice": _cut_notice(response), **start}
        if 300 <= response.status < 400:
            return self._summary(response)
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
        return (
            [pick(response=item) for item in data] if self.per_item and isinstance(data, list) else pick(response=data)
        )

    def _data(self, response: Response) -> object:
        """Picking from a login page would give nulls, which the caller would take for the API's values."""
        try:
            return response.json() if self.needs_json else response.data(expects_json=True)
        except (ValueError, RecursionError):
            message = f"The API answered {response.status}, but its reply ({response.media_type[:100]}) is not JSON"
            raise ToolError(message, code="upstream_error") from None

    def _summary(self, response: Response) -> object:
        """What a reply without content says."""
        if self.operation.method in ("HEAD", "OPTIONS"):
            headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
            return {"status": response.status, "headers": headers}
        location = {"location": response.headers["location"]} if "location" in response.headers else {}
        return {"status": response.status, **location}


def _api_of(toolset: Toolset) -> Api:
    if toolset.api is None:
        raise SetupError(f"{toolset.name} has no `api`")
    return toolset.api


def _timeout(api: Api, call: Call) -> float:
    """The client gives up just before the tool's own timeout, since only it knows whether a write was sent."""
    if call._deadline is None:
        return api.timeout
    left = call._deadline - time.monotonic()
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
