"""The inputs of a form, from a tool's schema. They check nothing: the tool's own validation speaks."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import ipywidgets as widgets

from ..runtime.client import UNSET
from ..runtime.data import JsonObject, as_text, dumps, lookup, to_data
from ..runtime.display.catalogue import kind_of

_ONE_LINE = 500


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    required: bool
    description: str
    widget: Any
    read: Callable[[], object]
    """The argument, or UNSET if the field is blank."""


def fields(
    schema: JsonObject, values: Mapping[str, object], at: tuple[str, ...] = (), *, needed: bool = True
) -> Iterator[Field]:
    """One for each parameter. An object that lists its properties gives one for each of those."""
    for name, written in schema.get("properties", {}).items():
        part, path = _without_null(written), (*at, name)
        required = needed and name in schema.get("required", ())
        if part.get("properties") and not part.get("additionalProperties"):
            yield from fields(part, values, path, needed=required)
        else:
            widget, read = _input(part, to_data(lookup(values, *path)))
            yield Field(path, required, part.get("description", ""), widget, read)


def free_field(values: Mapping[str, object]) -> Field:
    """For the arguments that a schema admits without listing them."""
    widget, read = _input({"type": "object"}, to_data(values) or None)
    return Field((), False, "Other arguments, as a JSON object", widget, read)


def _without_null(schema: object) -> JsonObject:
    """The schema of what may be typed, since a blank field stands for null."""
    if not isinstance(schema, dict):
        return {}
    branches = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(branches) == 1 and isinstance(branches[0], dict):
        schema = {**branches[0], **schema}
    types = [each for each in schema["type"] if each != "null"] if isinstance(schema.get("type"), list) else []
    return {**schema, "type": types[0]} if len(types) == 1 else schema


def _input(schema: JsonObject, value: Any) -> tuple[Any, Callable[[], object]]:
    kind, default = schema.get("type"), schema.get("default")
    hint = f"default: {as_text(default)}" if default is not None else ""
    choices = [True, False] if kind == "boolean" else [each for each in schema.get("enum", ()) if each is not None]
    if choices:
        options = [(hint, UNSET), *((as_text(each), each) for each in choices)]
        menu = widgets.Dropdown(options=options, value=value if value in choices else UNSET)
        return menu, lambda: menu.value
    if kind == "array" and (choices := lookup(schema, "items", "enum")):
        chosen = [each for each in value or () if each in choices]
        several = widgets.SelectMultiple(options=[(as_text(each), each) for each in choices], value=chosen)
        several.rows = min(len(choices), 5)
        return several, lambda: list(several.value) or UNSET
    if kind == "string" and schema.get("format") == "date":
        picker = widgets.DatePicker(value=date.fromisoformat(value) if value else None)
        return picker, lambda: picker.value or UNSET
    is_text = kind == "string"
    is_long = kind in ("array", "object") or (is_text and schema.get("maxLength", 0) > _ONE_LINE)
    box = widgets.Textarea(rows=2) if is_long else widgets.Text()
    box.placeholder = hint or (schema.get("format", "") if is_text else kind_of(schema))
    if kind in ("array", "object") and not hint:
        box.placeholder = f"JSON: {box.placeholder}"
    box.value = "" if value is None else as_text(value) if is_text else dumps(value)
    return box, lambda: (box.value or UNSET) if is_text else _decoded(box.value)


def _decoded(text: str) -> object:
    """What isn't JSON is sent as text, for the tool to take or refuse."""
    try:
        return json.loads(text) if text.strip() else UNSET
    except (ValueError, RecursionError):
        return text
