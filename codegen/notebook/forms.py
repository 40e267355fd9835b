"""A form that calls a tool."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from ..runtime import ConfirmationRequired, InternalError, InvalidInput, SetupError, ToolError
from ..runtime.auth.identity import without_identity
from ..runtime.client import UNSET, BaseClient, ClientHandle, Delivered
from ..runtime.data import JsonObject, to_data
from ..runtime.display.catalogue import heading
from ..runtime.display.markup import View, join, page, tag
from ..runtime.display.progress import SECONDS_BETWEEN_UPDATES, reporting
from ..runtime.display.values import value_html
from ..runtime.process import background
from ..runtime.values.limits import describe
from .confirming import Prompt
from .feedback import Printed, own_traceback
from .fields import Field, fields, free_field
from .formatters import bound_tool
from .locking import lock_during_cells, locked_if_slow
from .pressing import Trigger
from .workspace import open_forms

_OTHERS = "…"
_STOPPED = "The call was stopped. It may have taken effect before that."


@dataclass(frozen=True)
class _Entries:
    """A form as it was when it was submitted."""

    client: ClientHandle
    schema: JsonObject
    values: dict[tuple[str, ...], object]

    def arguments(self) -> JsonObject:
        arguments: JsonObject = {}
        for path, value in self.values.items():
            if not path:
                if value is not UNSET and not isinstance(value, dict):
                    raise InvalidInput(f"{_OTHERS} must be a JSON object")
                arguments = {**value, **arguments} if isinstance(value, dict) else arguments
                continue
            holder, schema = arguments, self.schema
            for step in path[:-1]:
                # An object that is required is sent even if it is empty, so that complaints name its fields.
                if value is UNSET and step not in schema.get("required", ()):
                    break
                holder, schema = holder.setdefault(step, {}), schema.get("properties", {}).get(step, {})
            if value is not UNSET:
                holder[path[-1]] = value
        return arguments


class Form:
    """`inputs` has each field's widget by its name. After a run, `result` or `errors` says how it went."""

    def __init__(self, method: object, values: Mapping[str, object]) -> None:
        found = bound_tool(method)
        if found is None:
            raise TypeError("form takes a client's method, as form(library.lend_book)")
        self._client, self._name = found
        self._tool = self._client.registry.get_tool(self._name)
        self.result: Any = None
        self.errors: dict[str, str] = {}
        self._fields: dict[str, Field] = {}
        self._printed = Printed(self._show_printed)
        self._printed_at = 0.0
        self._running = False
        self._outcome: Markup | None = None
        self._earlier: Markup | None = None
        self._trigger = Trigger(self._run, self._entries)
        self._button = widgets.Button(description="Run", button_style="primary", icon="play", layout={"width": "10em"})
        self._button.on_click(lambda _: self._trigger.press())
        self._heading, self._console, self._output = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._rows = widgets.GridBox(layout={"grid_template_columns": "minmax(0, 1fr)"})
        self._prompt = Prompt(lambda confirmed: self._run(self._entries(), confirmed=confirmed))
        self._box = widgets.VBox(
            [self._heading, self._rows, self._button, self._console, self._output, self._prompt.box]
        )
        self._box.add_class("toolspec-form")
        self._build(to_data(values))
        open_forms.add(self)
        lock_during_cells()

    def run(self) -> None:
        """What the Run button does."""
        self._run(self._entries())

    def confirm(self) -> None:
        """What the Confirm button does, once a run has asked for it."""
        self._prompt.confirm()

    def set_locked(self, is_locked: bool) -> None:
        for widget in (*self.inputs.values(), self._button):
            widget.disabled = is_locked
        if not self._running:
            self._button.description = "Kernel busy" if is_locked else "Run"

    def _entries(self) -> _Entries:
        return _Entries(self._client, self._schema, {field.path: field.read() for field in self._fields.values()})

    def _run(self, entries: _Entries, keeps_earlier: bool = False, confirmed: JsonObject | None = None) -> None:
        """Call the tool with the arguments that the person confirmed, or else with what was in the fields.

        `keeps_earlier` is for a press that waited behind another, whose outcome the person has not seen yet.
        """
        self._prompt.dismiss()
        self._button.description = "Running"
        if keeps_earlier:
            self._earlier = join(self._earlier, tag("div.part", self._outcome, *map(_alert, self._field_errors())))
        else:
            self._earlier, self._printed.text, self._console.value = None, "", ""
        self.result, self.errors, self._outcome, self._running = None, {}, None, True
        self._show(None)
        try:
            with locked_if_slow(), self._printed.capturing():
                arguments = entries.arguments() if confirmed is None else confirmed
                call = self._call(entries.client, arguments, is_confirmed=confirmed is not None)
                self.result, content = background.wait(call)
            beside = value_html(content) if content and content is not self.result else None
            self._outcome = join(value_html(self.result), beside)
        except ConfirmationRequired as required:
            self.errors = {"": required.message}
            self._prompt.ask(required.question or required.message, arguments)
        except (ToolError, SetupError) as error:
            self.errors = self._by_field(error)
            self._outcome = self._error_html(error)
        except KeyboardInterrupt:
            self.errors = {"": _STOPPED}
            self._outcome = tag("div.note", _STOPPED, role="alert")
            raise
        finally:
            self._running = False
            self._button.description = "Run"
            self._show(self._outcome)
            self._show_printed()
            self._show_notes()

    def _field_errors(self) -> list[str]:
        """The errors that stand beside a field or in a question, which the next run takes away."""
        return [error for name, error in self.errors.items() if name or self._outcome is None]

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        return {**self._box._repr_mimebundle_(**options), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"<form for {self._name}({', '.join(self._fields)})>"

    def follow(self, old: object, new: BaseClient) -> None:
        """Call through the client that a magic has bound in the place of this form's. What was typed stays."""
        if self._client.client is old:
            self._client, self.result, self.errors = ClientHandle(new), None, {}
            self._console.value = self._output.value = ""
            self._prompt.dismiss()
            self._build({})

    def _build(self, values: JsonObject) -> None:
        """Lay out the fields. Whether the identity is one of them depends on the client."""
        user = self._client.user
        identity = self._tool.toolset.identity if self._client.knows_caller else None
        self._schema = without_identity(self._tool.schema["inputSchema"], identity)
        made = {describe(field.path): field for field in fields(self._schema, values)}
        unlisted = {key: value for key, value in values.items() if key not in self._schema.get("properties", ())}
        if _takes_others(self._schema):
            made[_OTHERS] = free_field(unlisted)
        elif unlisted:
            raise TypeError(f"The form of {self._name} has no field named {', '.join(unlisted)}")
        for name, field in made.items():
            field.widget.description = f"{name} *" if field.required else name
            field.widget.on_msg(self._on_field_message)
            field.widget.observe(self._on_field_change, "value")
        self._fields = {name: self._fields.get(name, field) for name, field in made.items()}
        self.inputs = {name: field.widget for name, field in self._fields.items()}
        self._notes = {name: widgets.HTML(layout={"flex": "1 1 14em"}) for name in self._fields}
        self._heading.value = page(heading(self._tool, *([f"as {user}"] if user else [])))
        self._rows.children = [self._row(name) for name in self._fields]
        self._show_notes()

    def _row(self, name: str) -> Any:
        """A field and its note, which moves under the field where the window is narrow."""
        widget, label_width = self.inputs[name], max(map(len, self._fields)) + 3
        widget.style.description_width = f"{label_width}ch"
        widget.layout = {"flex": f"0 1 calc({label_width}ch + 22em)", "width": "auto"}
        row = widgets.HBox([widget, self._notes[name]], layout={"flex_flow": "row wrap", "align_items": "center"})
        return row.add_class("toolspec-field")

    def _on_field_message(self, widget: object, content: JsonObject, buffers: object) -> None:
        if content.get("event") == "submit":
            self._trigger.press(text_follows=True)

    def _on_field_change(self, change: object) -> None:
        self._prompt.dismiss()  # Its question is about other values.
        self._trigger.take_text()

    def _error_html(self, error: Exception) -> Markup | None:
        """An error that belongs to no field. The author of a handler that crashed is the one who reads it."""
        if "" not in self.errors:
            return None
        cause = error.__cause__ if isinstance(error, InternalError) else None
        frames = None if cause is None else tag("pre.block", own_traceback(cause))
        return join(_alert(self.errors[""]), frames)

    def _show_printed(self) -> None:
        if self._printed.text and not (self._running and time.monotonic() < self._printed_at + SECONDS_BETWEEN_UPDATES):
            self._printed_at = time.monotonic()
            self._console.value = page(tag("pre.block", self._printed.text.rstrip("\n")))

    def _show_progress(self, view: View) -> None:
        if self._running:  # A call that was stopped may still report.
            self._show(view.html)

    def _show(self, latest: Markup | None) -> None:
        self._output.value = page(join(self._earlier, latest)) if self._earlier or latest else ""

    def _show_notes(self) -> None:
        for name, field in self._fields.items():
            error = self.errors.get(name)
            note = _alert(error) if error else tag("div.faint", field.description)
            self._notes[name].value = page(note)

    async def _call(self, client: ClientHandle, arguments: JsonObject, *, is_confirmed: bool) -> Delivered:
        with reporting(self._name, self._show_progress) as progress:
            return await client.deliver(self._name, arguments, progress, is_confirmed=is_confirmed)

    def _by_field(self, error: Exception) -> dict[str, str]:
        """Each complaint begins with its parameter's path. What names no field is kept under the empty name."""
        if not isinstance(error, InvalidInput) or not self._fields:
            return {"": str(error)}
        names = "|".join(map(re.escape, sorted(self._fields, key=len, reverse=True)))
        found: dict[str, list[str]] = {}
        for complaint in re.split(rf"; (?=(?:{names})[ .\[])", error.message):
            named = re.match(rf"({names})[ .\[]", complaint)
            found.setdefault(named[1] if named else "", []).append(complaint)
        return {name: "; ".join(complaints) for name, complaints in found.items()}


def _takes_others(schema: JsonObject) -> bool:
    is_open = any(schema.get(key) for key in ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf"))
    return is_open or "$ref" in schema


def _alert(message: str) -> Markup:
    return tag("div.error", message, role="alert")
