"""Statements and columns that a Laravel or Rails application has."""

from decimal import Decimal

import pytest

from .conftest import Direct

SCRIPT = """
CREATE TABLE bills (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, kind varchar(20) NOT NULL DEFAULT 'plain',
  total decimal(12,2) NOT NULL DEFAULT 0, due datetime, qty int unsigned NOT NULL DEFAULT 1, other bigint unsigned,
  season year);
INSERT INTO bills (total, due) VALUES (100.10, '2026-12-01 10:00:00'), (5, NULL)
"""
SPEC = r"""
spec: 1
name: store
caller: {}
database: {dialect: mysql, external: true}
tables:
  bills:
    access: {read: true, write: kind <> 'App\\Post'}
    columns:
      id: {type: integer, sql_type: bigint unsigned, key: true, has_default: true}
      kind: {type: string, sql_type: varchar(20), has_default: true}
      total: {type: decimal, sql_type: 'decimal(12,2)', has_default: true}
      due: {type: string, sql_type: datetime, nullable: true}
      qty: {type: integer, sql_type: int unsigned, has_default: true}
      other: {type: integer, sql_type: bigint unsigned, nullable: true}
      season: {type: integer, sql_type: year, nullable: true}
tools:
  since: {description: List., sql: "SELECT id FROM bills WHERE due >= :v - INTERVAL 1 HOUR AND qty > 0"}
  share: {description: List., sql: "SELECT total * (1 - :v / 100) AS rest FROM bills WHERE id = 1"}
  last: {description: Change., sql: "UPDATE bills SET kind = 'paid' ORDER BY id DESC LIMIT 1"}
  price: {description: Change., sql: "UPDATE bills SET total = IF(kind = 'plain', :v, total) WHERE id = 1"}
  move: {description: Change., sql: "UPDATE bills SET due = IF(qty > 0, :v, due) WHERE id = 1"}
  add:
    description: Add.
    input: {properties: {other: bills.other, season: bills.season}, required: [other, season]}
    create: {table: bills, set: {other: $input.other, season: $input.season}}
"""


@pytest.fixture(scope="module")
def store(server, new_store):
    store = new_store((direct := Direct(server, SCRIPT)).url)
    store.direct = direct
    store.write("store.yaml", SPEC)
    store.project.generate()
    yield store
    direct.connection.close()


def test_a_parameter_beside_an_interval_is_a_time(store):
    assert [store.rows("since", v=f"2026-12-01T{hour}:00:00") for hour in (11, 12)] == [[(1,)], []]
    assert store.call("since", v="soon").code == "invalid_input"


def test_a_percentage_may_have_a_fraction(store):
    assert [Decimal(str(rest)) for (rest,) in store.rows("share", v=12.5)] == [Decimal("87.5875")]


def test_an_update_with_a_limit_keeps_its_rule(store):
    assert store.call("last") == {"affected": 1}
    assert store.direct.run("SELECT kind FROM bills ORDER BY id") == [("plain",), ("paid",)]


@pytest.mark.parametrize(("tool", "value"), [("price", 1.005), ("move", "2026-12-01T00:00:00.7")])
def test_a_choice_that_its_column_would_round_is_refused(store, tool, value):
    assert "must have at most" in store.call(tool, v=value).message


@pytest.mark.long
def test_the_generated_tests_pass(store, python):
    done = python("pytest", "-q", "--import-mode=importlib", store.out, cwd=store.folder)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout
