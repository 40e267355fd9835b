"""Send a package's `http` tools to a stand-in, so that its tests never reach the real API."""

import asyncio
from functools import cache

import pytest

from ..auth.policy import Policy
from ..auth.principal import Principal
from ..data import JsonObject
from ..registry import Registry
from ..toolset import Toolset
from .stand_in import Answer, ReceivedRequest, StandIn

# The caller in `sent_request`, unless an identity argument names one. Each claim's value is its name in `caller`.
TEST_CALLER = "tester"


@cache
def _stand_in() -> StandIn:
    """One server serves all the tests of a process."""
    return StandIn()


def use_stand_in(toolset: Toolset, patch: pytest.MonkeyPatch) -> None:
    """Replace the API's address, and take away its credentials, so that no token is asked for either."""
    if toolset.api is None:
        return
    api_answers({})
    patch.setenv(toolset.api.base_url_variable, _stand_in().url)
    for variable in toolset.api.credential_variables():
        patch.delenv(variable, raising=False)
    patch.setattr(toolset, "api", toolset.api.without_credentials())


def api_answers(response: object) -> None:
    """Have the stand-in answer every request with this JSON."""
    _stand_in().requests.clear()
    _stand_in().answer = lambda _: Answer(response)


def sent_request(registry: Registry, name: str, arguments: JsonObject) -> ReceivedRequest:
    """The one request that a call sends. The tool's `allow`, `confirm` and hooks are set aside."""
    toolset, tool = registry.toolset, type(registry.reachable(name))()
    tool.policy = Policy(audited=False)
    claims = {claim: value for value, claim in (toolset.caller or {}).items()}
    caller = Principal(None if toolset.identity in arguments else TEST_CALLER, claims)
    _stand_in().requests.clear()
    outcome = asyncio.run(tool.dispatch(arguments, caller=caller))
    if len(_stand_in().requests) != 1:
        raise AssertionError(f"the call sent {len(_stand_in().requests)} requests, and gave {outcome.response!r}")
    return _stand_in().requests[0]
