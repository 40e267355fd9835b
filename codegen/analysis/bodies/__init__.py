"""The kinds of body. Each has a module here, a macro file in `templates/bodies/`, and a class in the runtime."""

from importlib import import_module

from .kind import BodyKind

KINDS = ("create", "get", "list", "update", "delete", "sql", "query", "handler", "forward", "http", "steps")


def kind_of(key: str) -> BodyKind:
    """Imported at its first use, so that a spec without tables is spared the SQL parser."""
    kind: BodyKind = import_module(f"{__name__}.{'list_' if key == 'list' else key}").KIND
    return kind
