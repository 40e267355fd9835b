"""What generated packages share. The names exported here are the ones that handlers and programs use."""

from importlib import import_module
from typing import TYPE_CHECKING

from .auth.principal import Principal
from .errors import (
    ConfirmationDeclined,
    ConfirmationRequired,
    Conflict,
    Forbidden,
    InternalError,
    InvalidInput,
    NotFound,
    RateLimited,
    SetupError,
    TimedOut,
    TooLarge,
    ToolError,
    Unauthenticated,
    Unavailable,
)
from .values.content import Audio, Content, File, Image, Result
from .values.models import Model, Page, Pagination

if TYPE_CHECKING:
    from .call import Call, Session, SessionStore, SyncCall
    from .tool import BaseMCPTool
else:
    # These bring asyncio and the whole dispatcher, which the generator has no use for.
    _LATE = {"BaseMCPTool": ".tool", **dict.fromkeys(("Call", "Session", "SessionStore", "SyncCall"), ".call")}

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LATE[name], __name__), name)


__all__ = [
    "Audio",
    "BaseMCPTool",
    "Call",
    "ConfirmationDeclined",
    "ConfirmationRequired",
    "Conflict",
    "Content",
    "File",
    "Forbidden",
    "Image",
    "InternalError",
    "InvalidInput",
    "Model",
    "NotFound",
    "Page",
    "Pagination",
    "Principal",
    "RateLimited",
    "Result",
    "Session",
    "SessionStore",
    "SetupError",
    "SyncCall",
    "TimedOut",
    "TooLarge",
    "ToolError",
    "Unauthenticated",
    "Unavailable",
]
