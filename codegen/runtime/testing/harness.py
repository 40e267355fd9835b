"""Runs a package's tools for its tests: on a fresh database, through a real MCP client and a real agent run."""

import asyncio
import contextlib
import json
import re
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pytest

from ..auth.confirmation import approved
from ..auth.principal import Principal
from ..client import BaseClient
from ..data import JsonObject, as_text
from ..db.schema import Table
from ..dispatch.outcome import Outcome
from ..errors import ToolError
from ..mcp.server import ToolServer
from ..registry import Registry
from . import rows
from .arguments import as_a_strict_model_sends, without
from .rows import Rows
from .setups import open_sandbox, run_setup

T = TypeVar("T")

# What is made anew on each call: UUIDs, times, request ids and times in milliseconds.
_VOLATILE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)?|\b[0-9a-f]{16}\b|\b\d{13}\b"
)
_NO_SUCH_FUNCTION = re.compile(r"(?<=The database refuses the statement: )(function|schema|type) .* does not exist")


@dataclass(frozen=True)
class Answer:
    """A response, or the message of an error."""

    response: Any = None
    error: str | None = None


def shaped_like(expected: object, actual: Any) -> object:
    """The actual value without the keys that an example leaves out, so that `==` compares the rest."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {key: shaped_like(value, actual[key]) for key, value in expected.items() if key in actual}
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return [shaped_like(*pair) for pair in zip(expected, actual, strict=True)]
    return actual


class Harness:
    """It never uses `DATABASE_URL`: a package with tables needs the `url` of a database, which is emptied."""

    def __init__(self, registry: Registry, url: str | None = None) -> None:
        if url is None and registry.toolset.has_tables:
            raise ValueError("the package has tables, so the harness needs the URL of a database to empty")
        self._registry = registry
        self._toolset = registry.toolset
        self._url = url
        self._loop = asyncio.Runner()
        self._toolset.configure(database_url=url)
        self._is_started = False
        self._sandbox = contextlib.ExitStack()
        self._folder: str | None = None
        self._prepared: JsonObject = {}
        self._setup: tuple[str, Principal] | None = None
        self.varies: Sequence[str] = ()
        """The keys whose values are left out when two answers are compared."""
        self.caller = Principal()
        """Who makes the calls, unless their arguments name someone. They confirm whatever they are asked."""

    def close(self) -> None:
        self._toolset.configure()
        self._sandbox.close()
        self._loop.close()

    def use_setup(self, function: str) -> None:
        """Run `module:function` in a new folder, as the present caller, whenever the harness starts again."""
        self._setup = function, self.caller

    def given(self, given: Rows) -> None:
        """Start again, with these rows and no others."""
        self._toolset.configure(database_url=self._url)
        self._sandbox.close()
        self._prepared, self._folder = {}, None
        self.reseed(given)
        if any(tool.policy.rate or tool.policy.once for tool in self._registry.served):
            self._run(self._toolset.store.reset())
        if self._setup is not None:
            self._set_up(*self._setup)

    def reseed(self, given: Rows) -> None:
        """Replace every table's rows. Unlike `given`, it keeps the connections and all else."""
        self._is_started = True
        if self._toolset.has_tables:
            rows.clear(self._toolset.database)
            rows.insert(self._toolset.database, given)

    @property
    def tables(self) -> Mapping[str, Table]:
        return self._toolset.catalog.tables

    def dispatch(self, tool: str, arguments: JsonObject) -> Outcome:
        """Call with no client in between, and whatever the tool's rate."""
        if any(each.policy.rate for each in self._registry if each.tool_name == tool):
            self._run(self._toolset.store.reset())
        caller = self._caller(arguments)
        known = None if caller.subject is None else caller
        return self._run(self._registry.dispatch(tool, arguments, caller=known, confirm=approved))

    def rows(self, table: str | None = None) -> Any:
        """One table's rows, or every table's by name."""
        self._start()
        found = rows.read(self._toolset.database) if self._toolset.has_tables else {}
        return found if table is None else found[table]

    def call(self, tool: str, arguments: JsonObject) -> Answer:
        """Call through an MCP client."""

        class Client(BaseClient):
            _registry = self._registry

        async def call() -> Answer:
            caller = self._caller(arguments)
            server = ToolServer(self._registry, user=caller.subject, claims=caller.claims)
            async with Client(server, confirm=True) as client:
                try:
                    return Answer(await client.call(tool, arguments | self._prepared))
                except ToolError as error:
                    return Answer(error=error.message)

        self._start()
        answer = self._run(call())
        if self._toolset.external and (lacking := _NO_SUCH_FUNCTION.search(answer.error or "")):
            pytest.skip(f"only the real database can run this call: in the copy, {lacking[0]}")
        return answer

    def error_code(self, tool: str, caller: Principal) -> str | None:
        """How a call by this caller, with no arguments, fails."""
        error = self._run(self._registry.dispatch(tool, {}, caller=caller)).error
        return None if error is None else error.code

    def count_visible(self, table: str, caller: Principal) -> int:
        return rows.count_visible(self._toolset.database, table, self._toolset.principal(caller))

    def refusal(self, tool: str, arguments: JsonObject) -> str:
        """The message of a call that must fail, and must write nothing."""
        before = self.rows()
        answer = self.call(tool, arguments)
        if answer.error is None and self._toolset.catalog.row_security:
            pytest.skip("only the real database's policies could refuse this call")
        if answer.error is None:
            raise AssertionError(f"the call was not refused, and gave {answer.response!r}")
        if self.rows() != before:
            raise AssertionError("the call was refused, but changed the database")
        return answer.error

    def as_stranger(self, tool: str, given: Rows, arguments: JsonObject, *, rows_exist: bool) -> str:
        """The answer to a caller who owns none of the rows. Raises if the call changes one that is owned."""
        self.given(given)
        database = self._toolset.database
        if not rows_exist:
            rows.remove_owned(database)
        before = rows.read(database, owned_only=True)
        answer = self.call(tool, arguments)
        after = rows.read(database, owned_only=True)
        if touched := [row for table in before for row in before[table] if row not in after[table]]:
            raise AssertionError(f"another user's call changed {touched}")
        return self.steady(as_text(answer), given)

    def through_mcp(self, tool: str, given: Rows, arguments: JsonObject) -> str:
        """What an agent would read of the answer that an MCP client gets."""
        self.given(given)
        answer, envelope = self.call(tool, arguments), self._toolset.envelope
        text = (
            envelope.success_sentence(answer.response)
            if answer.error is None
            else envelope.error_sentence(answer.error)
        )
        return self.steady(text, given)

    def through_openai(self, tool: str, given: Rows, arguments: JsonObject) -> str:
        """What an agent reads when a scripted model makes the call."""
        from agents import Agent, RunConfig, Runner
        from agents.testing import ScriptedModel, assistant_message, function_call

        self.given(given)
        function = self._toolset.module("functions").FUNCTIONS[tool]["function"]
        identity = self._toolset.identity
        sent = without(arguments | self._prepared, identity)
        if function["strict"]:
            sent = as_a_strict_model_sends(sent, function["parameters"])
        script = [[function_call(function["name"], json.dumps(sent), call_id="1")], [assistant_message("Done.")]]
        agent = Agent[Any]("Test", model=ScriptedModel(script), tools=self._toolset.module("adapter").OPENAI_TOOLS)
        caller, config = self._caller(arguments), RunConfig(tracing_disabled=True)
        context = {"user": caller.subject, "claims": caller.claims}
        if identity is not None and identity in arguments:
            context[identity] = arguments[identity]
        result = self._run(Runner.run(agent, "Go.", context=context, run_config=config))
        if result.interruptions:
            state = result.to_state()
            state.approve(result.interruptions[0])
            result = self._run(Runner.run(agent, state, run_config=config))
        return self.steady(
            next(item.output for item in result.new_items if item.type == "tool_call_output_item"), given
        )

    def id_in(self, arguments: JsonObject) -> object:
        """The id of whoever makes a call with these arguments."""
        return arguments.get(self._toolset.identity or "", self.caller.subject)

    def _caller(self, arguments: JsonObject) -> Principal:
        named = arguments.get(self._toolset.identity or "")
        if self.caller.subject is None:
            return Principal()
        return self.caller if named is None else replace(self.caller, subject=str(named))

    def _set_up(self, function: str, caller: Principal) -> None:
        sandbox = open_sandbox(self._sandbox, self._succeed)
        self._folder = str(sandbox.folder.parent)
        later, self.caller = self.caller, caller
        try:
            self._prepared = run_setup(function, sandbox)
        finally:
            self.caller = later

    def _succeed(self, tool: str, arguments: JsonObject) -> Any:
        answer = self.call(tool, arguments)
        if answer.error is not None:
            raise AssertionError(f"the setup called {tool}, which failed: {answer.error}")
        return answer.response

    def steady(self, text: str, given: Rows) -> str:
        """The text without what differs from one run to the next. Values of the given rows stay."""
        for key in self.varies:
            text = _without_values(text, key)
        known, text = as_text(given), text.replace(self._folder, "…") if self._folder else text
        return _VOLATILE.sub(lambda found: found[0] if found[0] in known else "…", text)

    def _start(self) -> None:
        """Many tests never reach the database, so it is emptied only for one that does."""
        if not self._is_started:
            self.given({})

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._loop.run(work)


def _without_values(text: str, key: str) -> str:
    """The text with … for each value of a JSON key."""
    label = re.compile(rf"(?<!\\){re.escape(json.dumps(key, ensure_ascii=False))}: ?")
    parts, done = [], 0
    while found := label.search(text, done):
        parts.append(text[done : found.end()] + "…")
        done = json.JSONDecoder().raw_decode(text, found.end())[1]
    return "".join([*parts, text[done:]])
