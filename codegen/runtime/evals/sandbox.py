"""Where a case runs: a throwaway database, stand-ins, an empty folder and none of the shell's settings."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from ..bodies.forward import Forward
from ..data import JsonObject
from ..db import engines
from ..errors import SetupError
from ..registry import Registry
from ..testing.environment import isolate
from ..testing.external import create_copy, testing_of
from ..testing.harness import Harness
from ..testing.stand_in import StandIn
from ..toolset import Toolset
from .cases import Case, Suite
from .stand_ins import StandInUpstream, api_answer


class Sandbox:
    """Redirects the package's own tool set, and not a copy, so that a handler which imports it is redirected too.

    Its methods block, and run an event loop of their own.
    """

    def __init__(self, registry: Registry, suite: Suite) -> None:
        self._registry, self._toolset, self._suite = registry, registry.toolset, suite
        self._exits, self._case_exits = ExitStack(), ExitStack()
        self._responses: Mapping[str, object] = {}
        self.calling: Callable[[], str] = str
        """Gives the name of the tool that the model is calling."""

    def open(self) -> None:
        toolset, exits = self._toolset, self._exits
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="toolspec-eval-"))).resolve()
        self._url = self._new_database(folder)
        exits.callback(toolset.configure, **toolset.configuration)
        patch = exits.enter_context(pytest.MonkeyPatch.context())
        toolset.close()
        patch.syspath_prepend(Path.cwd())  # Handlers may be imported from the folder that `isolate` leaves.
        isolate(toolset, patch, folder)
        patch.setattr(Toolset, "scratch_folder", folder)
        if toolset.api is not None:
            patch.setattr(toolset, "api", toolset.api.without_credentials())
            routes = self._suite.routes
            api = StandIn(lambda request: api_answer(request, self._responses, routes, self.calling()))
            patch.setenv(toolset.api.base_url_variable, exits.enter_context(api).url)
        if toolset.upstream is not None:
            patch.setattr(toolset, "upstream", StandInUpstream(answer=self._upstream_answer))
        exits.enter_context(self._case_exits)

    def close(self) -> None:
        """Put back the tool set's configuration, the environment and the working folder."""
        self._exits.close()

    def start(self, case: Case) -> None:
        """Begin a run, with the case's rows and no others. Raises SetupError if that can't be done."""
        self._case_exits.close()
        self._responses = {**self._suite.responses, **case.responses}
        self._harness = Harness(self._registry, self._url)
        self._case_exits.callback(self._harness.close)
        self._harness.caller = case.caller
        if case.setup is not None:
            self._harness.use_setup(case.setup)
        try:
            self._harness.given(case.given)
        except Exception as error:
            cause = getattr(error, "orig", error)  # SQLAlchemy's own text adds the whole statement.
            raise SetupError(f"The case {case.title!r} can't be set up: {cause}") from error
        self._registry.check_setup()

    def rows(self) -> dict[str, list[JsonObject]]:
        rows: dict[str, list[JsonObject]] = self._harness.rows()
        return rows

    def _new_database(self, folder: Path) -> str:
        toolset = self._toolset
        if engines.can_be_a_file(toolset.dialect) or not toolset.has_tables:
            url = engines.file_url(folder / "eval.db")
        elif new_database := testing_of(str(toolset.dialect)).start(self._exits):
            url = new_database(folder)
        else:
            raise SetupError(
                f"The evals of {toolset.name} run on a throwaway {toolset.dialect} server, and none can be started "
                "here; install the server's programs"
            )
        if toolset.external and toolset.has_tables:
            create_copy(url, toolset.metadata)
        return url

    def _upstream_answer(self, upstream_name: str) -> Any:
        bodies = {tool.tool_name: tool.body for tool in self._registry.served}
        names = [name for name, body in bodies.items() if isinstance(body, Forward) and body.tool == upstream_name]
        name = self.calling() if self.calling() in names else next(iter(names), upstream_name)
        return self._responses.get(name, {})
