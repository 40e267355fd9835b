"""A generated client's `eval`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..client import BaseClient
from .cases import suite_of

if TYPE_CHECKING:
    from agents import Model

    from .report import Report


class EvalClient(BaseClient):
    """A base of each generated client, unless one of its tools is named `eval`."""

    async def eval(self, model: str | Model | None = None, *, runs: int = 1, only: str | None = None) -> Report:
        """Put the spec's `evals` to a model. The tools run in this process, on a throwaway database and stand-in APIs.

        `model` is a name, or one of the Agents SDK's models. `only` picks the cases that have this text in their name.
        """
        suite_of(self._registry.toolset)  # Before the import, which is slow, and fails in a bundle.
        from .running import evaluate

        with self._progress("eval") as progress:
            return await evaluate(self._registry, model=model, runs=runs, only=only, progress=progress)
