"""One table and its tools, on MySQL or PostgreSQL."""

import importlib
import sys
from pathlib import Path

import sqlalchemy as sa

from codegen.project import Project
from codegen.runtime.registry import Registry

_KEYS = {"mysql": "bigint AUTO_INCREMENT", "postgresql": "bigserial"}
_SPEC = """
spec: 1
name: ledger
caller: {}
database: {dialect: DIALECT, external: true}
tables:
  entries:
    owner: owner
    columns:
      id: {type: integer, key: true, has_default: true}
      owner: {type: string, sql_type: varchar(40)}
      token: {type: string, sql_type: varchar(40)}
      n: {type: integer, has_default: true}
tools:
  add:
    description: Add an entry.
    input: {properties: {token: entries.token}, required: [token]}
    create: {table: entries, set: {token: $input.token}}
  get:
    description: Fetch an entry.
    input: {properties: {id: entries.id}, required: [id]}
    get: {table: entries, where: {id: $input.id}}
  count_up:
    description: Add one to an entry.
    input: {properties: {id: entries.id}, required: [id]}
    update: {table: entries, where: {id: $input.id}, set: {n: {add: 1}}}
  list:
    description: The first entries.
    sql: SELECT id, token, n FROM entries ORDER BY id LIMIT 50
"""


def open_ledger(folder: Path, url: str) -> Registry:
    """Create the table in an empty database, and generate its tools."""
    dialect = url.partition(":")[0]
    engine = sa.create_engine(url.replace("mysql:", "mysql+pymysql:").partition("?")[0], poolclass=sa.NullPool)
    with engine.begin() as connection:
        columns = f"id {_KEYS[dialect]} PRIMARY KEY, owner varchar(40) NOT NULL, token varchar(40) NOT NULL"
        connection.exec_driver_sql(f"CREATE TABLE entries ({columns}, n bigint NOT NULL DEFAULT 0)")
        connection.exec_driver_sql("CREATE INDEX by_owner ON entries (owner, id)")
    (specs := folder / f"{dialect}_specs").mkdir()
    (specs / "ledger.yaml").write_text(_SPEC.replace("DIALECT", dialect), "utf-8")
    Project(specs, folder / f"on_{dialect}").generate()
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    registry: Registry = importlib.import_module(f"on_{dialect}.ledger.registry").tool_registry
    registry.toolset.configure(database_url=url)
    return registry
