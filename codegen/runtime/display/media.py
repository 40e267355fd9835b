"""MCP content blocks as HTML: a picture, a player, or a link that saves the file."""

import base64
import importlib
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from markupsafe import Markup

from .markup import tag

_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)


def media_html(block: Mapping[Any, Any]) -> Markup | None:
    """None unless this is a binary content block, or a resource's contents that are binary or a picture."""
    match block:
        case {"type": "resource", "resource": Mapping() as resource}:
            return media_html(resource)
        case {"type": "image" | "audio", "data": str(data), "mimeType": str(mime_type)}:
            return _element(data, mime_type, "file")
        case {"uri": str(uri), "blob": str(data)}:
            return _element(data, str(block.get("mimeType")), unquote(uri.rpartition("/")[2]) or "file")
        case {"uri": str(), "text": str(text), "mimeType": str(mime_type)} if mime_type.lower().startswith("image/"):
            # SVG travels as text. In an `img`, its scripts don't run and it loads nothing.
            return _element(base64.b64encode(text.encode(errors="replace")).decode(), mime_type, "file")
    return None


def show(content: object) -> None:
    """Display content in the running notebook cell."""
    importlib.import_module("IPython.display").display(content)


def _element(data: str, mime_type: str, name: str) -> Markup:
    found = _MEDIA_TYPE.match(mime_type.lower())
    kind = found[0] if found else ""
    if kind.startswith("image/"):
        return tag("img.media", src=f"data:{kind};base64,{data}", alt=kind)
    if kind.startswith("audio/"):
        return tag("audio", controls="", src=f"data:{kind};base64,{data}")
    # Not under its own type, or a browser might run it as a page.
    return tag("a", f"{name} ({kind})", href=f"data:application/octet-stream;base64,{data}", download=name)
