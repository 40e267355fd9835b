"""The checker's types and nulls, judged by PostgreSQL's own description of each statement and by its rows."""

import json
from pathlib import Path

import psycopg
import pytest

from codegen.importing import install
from codegen.runtime.db.engines.postgresql.types import parse_type
from codegen.runtime.db.types import SqlType
from codegen.sql.functions import FUNCTIONS

QUERIES = (Path(__file__).parent / "queries.sql").read_text("utf-8").splitlines()
# The JSON type and format for each of PostgreSQL's type categories, or for a type by its name.
EXPECTED = {
    **dict.fromkeys(("int2", "int4", "int8"), ("integer", None)),
    **dict.fromkeys(("json", "jsonb"), (None, None)),
    "uuid": ("string", "uuid"),
    "date": ("string", "date"),
    "timestamp": ("string", "date-time-local"),
    "timestamptz": ("string", "date-time"),
    "money": ("string", None),
    "N": ("number", None),
    "B": ("boolean", None),
    "A": ("array", None),
}


@pytest.fixture(scope="module")
def store(new_store, library):
    store = new_store(library.url)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "render", lambda packages: {})
        store.imported().edit("tables.yaml", "hidden: true", "hidden: false")
    tools = {f"q{n}": {"description": "A query.", "sql": query} for n, query in enumerate(QUERIES)}
    store.write("mine.yaml", json.dumps({"tools": tools}))
    return store.imported()


@pytest.mark.parametrize("number", range(len(QUERIES)), ids=lambda number: f"line{number + 1}")
def test_each_column_has_the_type_that_postgresql_gives_it(store, number):
    schemas = store.schema(f"q{number}")["outputSchema"]["properties"]["rows"]["items"]["properties"].values()
    with psycopg.connect(store.url) as connection:
        result = connection.execute(QUERIES[number]).pgresult
        for place, schema in zip(range(result.nfields), schemas, strict=True):
            query = "SELECT typname, typcategory FROM pg_type WHERE oid = %s"
            name, category = connection.execute(query, [result.ftype(place)]).fetchone()
            kinds = schema.get("type", [None, "null"])
            kind = kinds if isinstance(kinds, str) else kinds[0]
            expected = EXPECTED.get(name, EXPECTED.get(category, ("string", None)))
            is_infinite = any(result.get_value(row, place) == b"infinity" for row in range(result.ntuples))
            assert (kind, schema.get("format")) == (("string", "text") if is_infinite else expected), place
            has_null = any(result.get_value(row, place) is None for row in range(result.ntuples))
            assert not has_null or not isinstance(kinds, str), place
    assert len(store.rows(f"q{number}")) == result.ntuples


def test_a_column_that_cannot_be_null_is_said_not_to_be(store):
    def required(number):
        schemas = store.schema(f"q{number}")["outputSchema"]["properties"]["rows"]["items"]["properties"]
        return [name for name, schema in schemas.items() if isinstance(schema.get("type"), str)]

    assert required(8) == ["name"]
    assert required(10) == ["count"]
    assert required(11) == ["id", "sum", "max", "count"]


def test_each_function_with_one_result_type_has_the_one_in_postgresqls_catalog(library):
    query = """
        SELECT proname::text, array_agg(DISTINCT format_type(prorettype, NULL)) FROM pg_proc
        WHERE pronamespace = 'pg_catalog'::regnamespace GROUP BY 1
    """
    with psycopg.connect(library.url) as connection:
        catalog = dict(connection.execute(query).fetchall())
    fixed = {name: each.result for name, each in FUNCTIONS["postgresql"].items() if isinstance(each.result, SqlType)}
    results = {name: {parse_type(each).kind for each in catalog[name]} for name in fixed.keys() & catalog}
    assert len(results) > 150
    assert {name: kinds for name, kinds in results.items() if kinds != {fixed[name].kind}} == {}
