"""A tool's question, with the buttons that answer it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import ipywidgets as widgets

from ..runtime.auth.confirmation import APPROVAL_SECONDS
from ..runtime.data import JsonObject
from ..runtime.display.markup import page, tag
from .pressing import Trigger


@dataclass(eq=False)
class _Question:
    arguments: JsonObject
    deadline: float
    is_answered: bool = False


class Prompt:
    """Confirm calls `run` once, with the arguments that the question was about. Too late, it calls it with None."""

    def __init__(self, run: Callable[[JsonObject | None], None]) -> None:
        self._run = run
        self._open: _Question | None = None
        self._text = widgets.HTML()
        trigger = Trigger(lambda question, _: self._answer(question), lambda: self._open)
        confirm, cancel = (
            widgets.Button(description="Confirm", button_style="danger"),
            widgets.Button(description="Cancel"),
        )
        confirm.on_click(lambda _: trigger.press())
        cancel.on_click(lambda _: self.dismiss())
        self.box = widgets.VBox([self._text, widgets.HBox([confirm, cancel])], layout={"display": "none"})

    def ask(self, question: str, arguments: JsonObject) -> None:
        self._open = _Question(arguments, time.monotonic() + APPROVAL_SECONDS)
        self._text.value = page(tag("div.note", question, role="alert"))
        self.box.layout.display = "flex"

    def confirm(self) -> None:
        self._answer(self._open)

    def dismiss(self) -> None:
        self._open, self._text.value = None, ""
        self.box.layout.display = "none"

    def _answer(self, question: _Question | None) -> None:
        """`question` is the one that the person saw, which a busy kernel may have replaced since."""
        if question is not None and not question.is_answered:
            question.is_answered = True
            self._run(question.arguments if time.monotonic() < question.deadline else None)
