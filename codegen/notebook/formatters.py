"""Displays for values whose classes are not ours to change: lists, bound methods and the Agents SDK's runs."""

from collections.abc import Callable
from types import MethodType
from typing import Any

from ..runtime import BaseMCPTool, Model
from ..runtime.client import BaseClient, BlockingClient, ClientHandle
from ..runtime.display.catalogue import catalogue, tool_view
from ..runtime.display.markup import page
from ..runtime.display.values import MOST_ROWS, value_html
from ..runtime.registry import Registry
from .timelines import timeline


def bound_tool(method: object) -> tuple[ClientHandle, str] | None:
    """The client and the wire name behind `client.some_tool` or `client.blocking.some_tool`."""
    if not isinstance(method, MethodType) or not isinstance(method.__self__, BaseClient | BlockingClient):
        return None
    handle = ClientHandle(method.__self__)
    return (handle, handle.tools[method.__name__]) if method.__name__ in handle.tools else None


def register(shell: Any) -> None:
    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type(list, _list)
    formatter.for_type(MethodType, _method)
    formatter.for_type(BaseMCPTool, lambda tool: tool_view(tool).bundle())
    formatter.for_type(Registry, lambda registry: catalogue(registry).bundle())
    # By name, since the SDK takes seconds to import.
    formatter.for_type_by_name("agents.result", "RunResultBase", lambda run: timeline(run).bundle())
    # IPython has its own text for methods, which comes before a bundle's.
    plain = shell.display_formatter.formatters["text/plain"]
    usual = plain.lookup_by_type(MethodType)

    def method_text(method: MethodType, printer: Any, cycle: bool) -> None:
        if bundle := _method(method):
            printer.text(bundle["text/plain"])
        else:
            usual(method, printer, cycle)

    plain.for_type(MethodType, method_text)


def _list(items: list[object]) -> object:
    # A formatter for `list` comes before a subclass's own method.
    own: Callable[..., object] | None = getattr(items, "_repr_mimebundle_", None)
    if own is not None:
        return own(include=None, exclude=None)
    if type(items) is list and items and all(isinstance(item, Model) for item in items[:MOST_ROWS]):
        return {"text/html": page(value_html(items))}
    return None


def _method(method: MethodType) -> dict[str, str] | None:
    found = bound_tool(method)
    return None if found is None else tool_view(found[0].registry.get_tool(found[1])).bundle()
