"""Two databases that differ only in what ann can't read, and a third that has nothing else."""

from pathlib import Path

import pytest

from codegen.runtime.testing import rows
from codegen.runtime.testing.databases import BACKENDS
from tests.conftest import Package

TOKEN = "0b0c8e1c-5c1e-4f5e-9d55-6f1f2f0f7a01"
READABLE = {
    "teams": [{"id": 1, "name": "Red", "invite_code": "SECRET"}],
    "members": [{"team_id": 1, "user_id": "ann"}, {"team_id": 1, "user_id": "bob"}],
    "notes": [
        {"id": 1, "author": "ann", "body": "10", "n": 1, "token": TOKEN, "due": "2031-03-09T09:00:00Z"},
        {"id": 3, "author": "ann", "body": "20", "n": 2},
        {"id": 5, "author": "ann", "body": "30", "n": 2},
    ],
    "remarks": [{"id": 1, "note_id": 1, "body": "1"}, {"id": 3, "note_id": 1, "body": "2"}],
    "colours": [{"id": 1, "name": "red"}, {"id": 2, "name": "green"}],
}
# These fail whatever divides by them, casts them or takes their absolute value.
OTHERS = {
    "teams": [{"id": 2, "name": "SECRET", "invite_code": "SECRET"}],
    "members": [{"team_id": 2, "user_id": "SECRET"}],
    "notes": [
        {"id": 2, "author": "SECRET", "body": "SECRET(", "n": 0},
        {"id": 4, "author": "SECRET", "body": "SECRET", "n": -(2**63)},
    ],
    "remarks": [{"id": 2, "note_id": 2, "body": "SECRET"}],
    "salaries": [{"id": 1, "name": "SECRET"}],
}


class Office(Package):
    async def ask(self, sql, user="ann", tool="ask"):
        outcome = await self.registry.tool_registry.dispatch(tool, {"sql": sql}, caller=user)
        return outcome.error or outcome.response

    @property
    def database(self):
        return self.toolset.toolset.database


@pytest.fixture(scope="module")
def projects(make_project):
    spec = (Path(__file__).parent / "office.yaml").read_text("utf-8")
    return {name: make_project("office", spec, name) for name in ("crowded_office", "empty_office")}


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    return request.param


def _opened(request, backend, folder, name, given):
    is_sqlite = backend == "sqlite"
    url = f"sqlite:///{folder}/a.db" if is_sqlite else request.getfixturevalue("postgres_cluster").new_database()
    package = Office(f"{name}.office").use_database(url)
    rows.insert(package.database, given)
    package.url = url
    request.addfinalizer(package.toolset.toolset.configure)
    return package


@pytest.fixture(scope="module")
def office(request, backend, projects):
    given = {table: [*READABLE.get(table, ()), *OTHERS.get(table, ())] for table in READABLE | OTHERS}
    return _opened(request, backend, projects["crowded_office"], "crowded_office", given)


@pytest.fixture(scope="module")
def alone(request, backend, projects):
    given = READABLE | {"teams": [team | {"invite_code": "1"} for team in READABLE["teams"]]}
    return _opened(request, backend, projects["empty_office"], "empty_office", given)
