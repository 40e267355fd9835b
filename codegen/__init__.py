"""Toolspec's generator. Servers import `codegen.runtime` through this package, so it imports nothing until asked."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import ProjectError, SpecError, check, generate, render

__all__ = ["ProjectError", "SpecError", "check", "generate", "render"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext codegen`."""
    from .notebook.magics import load

    load(shell)
