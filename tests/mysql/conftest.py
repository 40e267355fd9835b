"""The run's one MariaDB or MySQL server, and a spec with one of everything for it."""

from contextlib import closing
from pathlib import Path

import pytest

from codegen.runtime.testing.databases import new_databases
from tests.sql.conftest import new_store  # noqa: F401 - a fixture

HERE = Path(__file__).parent


class Direct:
    """A database as its application sees it: through the driver alone, in MySQL's usual mode."""

    def __init__(self, server, script=""):
        from pymysql.constants import CLIENT

        self.url = server.new_database()
        self.name = self.url.rpartition("/")[2]
        options = {"client_flag": CLIENT.MULTI_STATEMENTS, "sql_mode": "STRICT_ALL_TABLES"}
        self.connection = server.connect(self.name, **options)
        self.run(script or "DO 1")

    def run(self, sql, values=None):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(sql, values)
            return list(cursor.fetchall())


@pytest.fixture(scope="session")
def server(pytestconfig):
    return new_databases(pytestconfig, "mysql").server


@pytest.fixture(scope="session")
def generated_office(server, new_store):  # noqa: F811
    direct = Direct(server, (HERE / "office.sql").read_text("utf-8"))
    store = new_store(direct.url)
    store.direct = direct
    store.write("store.yaml", (HERE / "office.yaml").read_text("utf-8"))
    handlers = (HERE / "office_handlers.py.txt").read_text("utf-8").replace("PACKAGE", f"{store.out}.store")
    (store.folder / "office_handlers.py").write_text(handlers, "utf-8")
    store.project.generate()
    return store


@pytest.fixture
def office(generated_office):
    """The tools of office.yaml, on the rows of office.sql."""
    rows = (HERE / "office.sql").read_text("utf-8").partition("\n\n")[2]
    emptying = "".join(f"DELETE FROM {table};" for table in ("notes", "Members", "visits"))
    generated_office.direct.run(emptying + rows)
    return generated_office
