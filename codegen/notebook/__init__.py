"""Toolspec in a notebook. `%load_ext codegen` adds the magics and displays; these functions go with them."""

from typing import TYPE_CHECKING, Any

from .frames import dataframe
from .timelines import timeline

if TYPE_CHECKING:
    from ..runtime.display.markup import View
    from .forms import Form

__all__ = ["access", "dataframe", "form", "timeline"]


def access(client: Any) -> "View":
    """Each table's access rules. For a client in this process that has a `user`, with the rows that they reach."""
    from ..runtime.auth.identity import with_claims
    from ..runtime.client import ClientHandle
    from ..runtime.display.access import access_view

    handle = ClientHandle(client)
    toolset = handle.registry.toolset
    is_counted = handle.is_in_process and handle.user is not None
    return access_view(toolset, with_claims(toolset, handle.user, handle.claims) if is_counted else None)


def form(tool: Any, /, **values: object) -> "Form":
    """A form for a client's method, as `form(library.lend_book)`. `values` are what its fields start with."""
    from .extras import require

    require("ipywidgets")
    from .forms import Form

    return Form(tool, values)
