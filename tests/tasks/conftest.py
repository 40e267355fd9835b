"""The desk: a spec whose tools call each other, with a stand-in for its payment API."""

import shutil
from pathlib import Path

import pytest

from codegen.project import Project
from codegen.runtime import Principal
from codegen.runtime.testing.stand_in import Answer, StandIn


@pytest.fixture(scope="session")
def desk_project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parent / "desk", tmp_path_factory.mktemp("desk") / "project")
    Project(folder / "specs", folder / "desk_generated").generate()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="session")
def stand_in():
    with StandIn() as server:
        yield server


@pytest.fixture
def api(stand_in):
    stand_in.requests.clear()
    stand_in.answer = lambda _: Answer({"id": f"re_{len(stand_in.requests)}"})
    return stand_in


@pytest.fixture
def desk(desk_project, opened, api, monkeypatch):
    package = opened("desk_generated.desk")
    monkeypatch.setenv(package.toolset.toolset.api.base_url_variable, api.url)
    return package


@pytest.fixture
def call(desk):
    """Dispatches as Ann, an agent of Acme, unless told otherwise. Gives the response, or the error."""

    async def dispatch(tool, *, key=None, user="ann", org="acme", role="agent", confirm=None, **arguments):
        arguments |= {} if key is None else {"idempotency_key": key}
        caller = Principal(user, {"org_id": org, "roles": [role]})
        outcome = await desk.registry.tool_registry.dispatch(tool, arguments, caller=caller, confirm=confirm)
        return outcome.error or outcome.response

    return dispatch


@pytest.fixture
def sql(desk):
    """Runs a statement past the tools, and gives its rows."""

    def run(statement):
        with desk.toolset.toolset.database.engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None

    return run
