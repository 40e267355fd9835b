"""One call's request to an API, and how far it has come."""

from dataclasses import dataclass, field

from .auth import Credentials
from .operation import Operation
from .request import Request
from .responses import Response


@dataclass(kw_only=True)
class Exchange:
    operation: Operation
    request: Request
    is_read: bool
    timeout: float
    own_credentials: Credentials | None = None
    """What the `credentials` hook gave, if there is one."""
    callers_token: str | None = field(default=None, repr=False)
    may_have_run: bool = False
    """Whether the request has left, and the API has not turned it away."""
    accepted: Response | None = None
    """For a write: the head of the response which says that it was made. Nothing after that can fail the call."""
    access_token: str | None = field(default=None, repr=False)
    secrets: set[str] = field(default_factory=set, repr=False)
