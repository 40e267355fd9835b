"""The inputs of a form, from a tool's schema. What is typed is sent as it is, and the tool validates it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import ipywidgets as widgets
import traitlets

from ..problems import suggestion
from ..runtime.client import UNSET
from ..runtime.data import JsonObject, as_text, dumps, loads, lookup
from ..runtime.display.catalogue import kind_of
from ..runtime.values.limits import describe

_ONE_LINE = 500


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    required: bool
    description: str
    widget: Any
    read: Callable[[], object]
    """The argument, or UNSET if the field is blank."""


def _typed_date(text: str, widget: object) -> date | str | None:
    with suppress(ValueError):
        if (parsed := date.fromisoformat(text.strip())).isoformat() == text.strip():
            return parsed
    return text.strip() or None


def _shown_date(value: object, widget: object) -> str:
    return "" if value is None else as_text(value)


class _DateText(widgets.Text):  # type: ignore[misc]
    """Its value is a date, or else the text that was typed.

    A browser's date picker reports an impossible date as blank, and reads digits in its locale's order.
    """

    value = traitlets.Any(None).tag(sync=True, from_json=_typed_date, to_json=_shown_date)


def fields(
    schema: JsonObject, values: Mapping[str, object], at: tuple[str, ...] = (), *, needed: bool = True
) -> Iterator[Field]:
    """One for each parameter. An object that lists its properties gives one for each of those.

    `values` are the starting values, as JSON data. Raises TypeError or ValueError for one that no field can show.
    """
    for name, written in schema.get("properties", {}).items():
        part, path = _without_null(written), (*at, name)
        required = needed and name in schema.get("required", ())
        value = lookup(values, *path)
        if part.get("properties") and not part.get("additionalProperties") and not _is_marked_secret(part):
            if not isinstance(value, Mapping | None):
                raise TypeError(f"{describe(path)} takes a mapping of {', '.join(part['properties'])}")
            if unknown := next((key for key in value or () if key not in part["properties"]), None):
                hint = suggestion(unknown, part["properties"])
                raise TypeError(f"The form has no field named {describe([*path, unknown])}{hint}")
            yield from fields(part, values, path, needed=required)
        else:
            widget, read = _input(part, value, describe(path))
            yield Field(path, required, part.get("description", ""), widget, read)


def free_field(values: Mapping[str, object]) -> Field:
    """For the arguments that a schema admits without listing them."""
    widget, read = _input({"type": "object"}, values or None, "")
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


def _input(schema: JsonObject, value: Any, name: str) -> tuple[Any, Callable[[], object]]:
    kind, default = schema.get("type"), schema.get("default")
    is_text = kind == "string"
    if _holds_secret(schema):
        return _typed_input(widgets.Password(), value, is_text=is_text)
    hint = f"default: {as_text(default)}" if default is not None else ""
    choices = [True, False] if kind == "boolean" else [each for each in schema.get("enum", ()) if each is not None]
    if choices:
        options = [(hint, UNSET), *((as_text(each), each) for each in choices)]
        menu = widgets.Dropdown(options=options, value=UNSET if value is None else _chosen(value, choices, name))
        return menu, lambda: menu.value
    if kind == "array" and (choices := lookup(schema, "items", "enum")):
        if not isinstance(value, list | None):
            raise TypeError(f"{name} takes a list")
        chosen = [_chosen(each, choices, name) for each in value or ()]
        several = widgets.SelectMultiple(options=[(as_text(each), each) for each in choices], value=chosen)
        several.rows = min(len(choices), 5)
        return several, lambda: list(several.value) or UNSET
    if kind == "string" and schema.get("format") == "date":
        day = _DateText(value=_typed_date(_shown_date(value, None), None), placeholder=hint or "YYYY-MM-DD")
        day.continuous_update = False
        return day, lambda: day.value or UNSET
    is_long = kind in ("array", "object") or (is_text and schema.get("maxLength", 0) > _ONE_LINE)
    # A box of one line would drop a starting value's newlines.
    box = widgets.Textarea(rows=2) if is_long or (is_text and "\n" in str(value)) else widgets.Text()
    box.placeholder = hint or (schema.get("format", "") if is_text else kind_of(schema))
    if kind in ("array", "object") and not hint:
        box.placeholder = f"JSON: {box.placeholder}"
    return _typed_input(box, value, is_text=is_text)


def _typed_input(box: Any, value: object, *, is_text: bool) -> tuple[Any, Callable[[], object]]:
    # An update for each key can queue behind a slow kernel, and be overtaken by the click on Run.
    box.continuous_update = False
    box.value = "" if value is None else as_text(value) if is_text else dumps(value)
    return box, lambda: (box.value or UNSET) if is_text else _decoded(box.value)


def _is_marked_secret(schema: JsonObject) -> bool:
    return schema.get("writeOnly") is True or schema.get("format") == "password"


def _holds_secret(schema: object) -> bool:
    if isinstance(schema, dict):
        return _is_marked_secret(schema) or any(map(_holds_secret, schema.values()))
    return isinstance(schema, list) and any(map(_holds_secret, schema))


def _chosen(value: object, choices: list[Any], name: str) -> object:
    if not any(value == each and isinstance(value, bool) == isinstance(each, bool) for each in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(dumps, choices))} (got {dumps(value)})")
    return value


def _decoded(text: str) -> object:
    """What isn't JSON is sent as text, for the tool to take or refuse."""
    try:
        return loads(text) if text.strip() else UNSET
    except (ValueError, RecursionError):
        return text
