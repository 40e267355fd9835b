"""Toolspec in a notebook. `%load_ext codegen` adds the magics and displays; these functions go with them."""

from typing import TYPE_CHECKING, Any

from .frames import dataframe
from .timelines import timeline

if TYPE_CHECKING:
    from .forms import Form

__all__ = ["dataframe", "form", "timeline"]


def form(tool: Any, /, **values: object) -> "Form":
    """A form for a client's method, as `form(library.lend_book)`. `values` are what its fields start with."""
    from .extras import require

    require("ipywidgets")
    from .forms import Form

    return Form(tool, values)
