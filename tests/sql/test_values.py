"""What is read from an existing database is what it holds, and what is written is what was asked, or is refused.

The database's own driver is the oracle.
"""

import base64
import random
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import psycopg
import pytest
from psycopg.types.json import set_json_loads

from codegen.runtime import ToolError
from codegen.runtime.data import loads

HANDLERS = """
from sqlalchemy import insert, select

from PACKAGE import tables


def run(args, call):
    table, given = tables.metadata.tables[args.table], args.model_dump()
    value = given[f"value_{args.table}"]
    if args.does == "add":
        call.session.execute(insert(table).values(id=args.id, v=value))
        return {}
    where = table.c.id == args.id if args.does == "get" else table.c.v == value
    return {"rows": [dict(row) for row in call.session.execute(select(table).where(where)).mappings()]}
"""
WAYS = ("declared", "sql", "handler")


def tools(names, comparable):
    lines = ["tools:"]
    for name in names:
        given = f"input: {{properties: {{id: {name}.id, v: {name}.v}}, required: [id, v]}}"
        key = f"input: {{properties: {{id: {name}.id}}, required: [id]}}"
        bodies = {
            "declared_add": f"{given}, create: {{table: {name}, set: {{id: $input.id, v: $input.v}}}}",
            "declared_get": f"{key}, list: {{table: {name}, where: {{id: $input.id}}}}, returns: {{rows: $rows}}",
            "sql_add": f"sql: 'INSERT INTO {name} (id, v) VALUES (:id, :v)'",
            "sql_get": f"sql: 'SELECT id, v FROM {name} WHERE id = :id'",
        }
        if name in comparable:
            value = f"input: {{properties: {{v: {name}.v}}, required: [v]}}"
            bodies["declared_find"] = (
                f"{value}, list: {{table: {name}, where: {{v: $input.v}}}}, returns: {{rows: $rows}}"
            )
            bodies["sql_find"] = f"sql: 'SELECT id, v FROM {name} WHERE v = :v'"
        lines += [f"  {tool}_{name}: {{description: A tool., {body}}}" for tool, body in bodies.items()]
    values = ", ".join(f"value_{name}: {name}.v" for name in names)
    fields = f"table: {{type: string}}, does: {{type: string}}, id: {{type: integer}}, {values}"
    return "\n".join(
        [*lines, f"  handler: {{description: A tool., input: {{properties: {{{fields}}}}}, handler: 'MODULE:run'}}"]
    )


def store_with(store, names, comparable):
    module = f"{store.out}_values"
    store.write("mine.yaml", tools(names, comparable).replace("MODULE", module))
    (store.folder / f"{module}.py").write_text(HANDLERS.replace("PACKAGE", f"{store.out}.store"))
    return store.imported("--force")


def call(store, way, does, name, **arguments):
    if way != "handler":
        return store.call(f"{way}_{does}_{name}", **arguments)
    value = {f"value_{name}": arguments.pop("v")} if "v" in arguments else {}
    return store.call("handler", table=name, does=does, **arguments, **value)


def number(value):
    return Decimal(str(value))


def digits(chance, whole, fraction):
    text = str(chance.randrange(10 ** chance.randint(1, whole)))
    text += f".{chance.randrange(10**fraction):0{fraction}}" if fraction and chance.random() < 0.8 else ""
    return loads(chance.choice(["", "-"]) + text)


def moment(chance):
    start = datetime(chance.choice([1890, 1970, 2031, 9000]), chance.randint(1, 12), chance.randint(1, 28))
    return start + timedelta(seconds=chance.randrange(86_400), microseconds=chance.choice([0, 250_000, 123_456]))


def instant(chance):
    return moment(chance).replace(tzinfo=timezone(timedelta(minutes=chance.choice([0, 120, -570])))).isoformat()


TEXTS = ["", " padded ", "007", "1e3", "null", '"quoted"', "a\\b{,}'", "ünï 東京 🙂", "2031-03-09T08:00:00.000Z"]
# For each type: a maker of JSON data, and what that data means as the driver gives it.
POSTGRESQL = {
    "bigint": (lambda chance: chance.choice([2**63 - 1, -(2**63), 2**53 + 1, chance.randrange(10**6)]), int),
    "numeric(38,18)": (lambda chance: digits(chance, 20, 18), number),
    "numeric": (
        lambda chance: chance.choice([digits(chance, 40, 30), 12345678901234567890 + chance.randrange(3)]),
        number,
    ),
    "numeric(6,2)": (lambda chance: digits(chance, 4, 2), number),
    "double precision": (lambda chance: chance.choice([0.1 + 0.2, 1e300, 5e-324, chance.random()]), float),
    "real": (lambda chance: chance.choice([0.1, 16777216, 1.1754944e-38, 3.1415927]), float),
    "boolean": (lambda chance: chance.random() < 0.5, bool),
    "text": (lambda chance: chance.choice(TEXTS), str),
    "uuid": (lambda chance: str(uuid.UUID(int=chance.getrandbits(128))), uuid.UUID),
    "date": (lambda chance: moment(chance).date().isoformat(), date.fromisoformat),
    "timestamp": (lambda chance: moment(chance).isoformat(), datetime.fromisoformat),
    "timestamptz": (instant, datetime.fromisoformat),
    "time": (lambda chance: moment(chance).time().isoformat(), time.fromisoformat),
    "interval": (lambda chance: f"P{chance.randint(1, 99)}D", lambda text: timedelta(int(text[1:-1]))),
    "bytea": (lambda chance: base64.b64encode(chance.randbytes(chance.randrange(9))).decode(), base64.b64decode),
    "jsonb": (lambda chance: {"n": digits(chance, 25, 25), "t": chance.choice(TEXTS)}, dict),
    "text[]": (lambda chance: chance.sample([*TEXTS, None], 3), list),
    "integer[]": (lambda chance: [chance.randrange(99), None], list),
    "numeric(6,2)[]": (lambda chance: [digits(chance, 4, 2)], lambda items: [*map(number, items)]),
    "bytea[]": (lambda _: ["AP8="], lambda items: [*map(base64.b64decode, items)]),
    "interval[]": (lambda _: ["P3D"], lambda items: [timedelta(int(each[1:-1])) for each in items]),
    "timestamp[]": (lambda chance: [moment(chance).isoformat()], lambda items: [*map(datetime.fromisoformat, items)]),
    "numeric[]": (lambda chance: [digits(chance, 25, 20)], lambda items: [*map(number, items)]),
    "timestamptz[]": (lambda chance: [instant(chance)], lambda items: [*map(datetime.fromisoformat, items)]),
}
SETTINGS = {
    "usual": [],
    "unusual": [
        *(
            "TimeZone = 'Asia/Tokyo'",
            "DateStyle = 'SQL, DMY'",
            "IntervalStyle = sql_standard",
            "extra_float_digits = -3",
        ),
        *("bytea_output = escape", "standard_conforming_strings = off", "default_transaction_isolation = serializable"),
    ],
    "western": ["TimeZone = 'America/St_Johns'", "DateStyle = German", "IntervalStyle = iso_8601"],
}
# For each type: a value that it holds, and one that PostgreSQL would change without saying so.
NARROW = {
    "timestamptz(0)": ("2031-03-09T09:00:00Z", "2031-03-09T09:00:00.6Z"),
    "interval(0)": ("PT1M2S", "PT1.5S"),
    "interval day": ("P1Y2D", "P1DT5H"),
    "interval day to minute": ("P1DT1H2M", "PT1M30S"),
    "money": ("$1.50", "1.005"),
    "name": ("x" * 63, "x" * 64),
    "varchar(3)[]": (["ab "], ["ab   "]),
    "tsrange": ('["2031-03-09 09:00:00",)', "[2031-03-09T09:00:00+02:00,)"),
    "tstzrange": ("empty", "[2031-03-09T09:00:00.1234567Z,)"),
    "daterange": ("[2031-03-09,2031-03-11)", "[2031-03-09T23:00:00-05:00,)"),
    "int4range": ("[1,5)", "[1.5,5)"),
    "time_of_day": ("dawn", "noon"),
}
NAMES = {f"t{place}": sql_type for place, sql_type in enumerate([*POSTGRESQL, *NARROW])}
SCRIPT = "CREATE TYPE time_of_day AS ENUM ('dawn');"
SCRIPT += "".join(f"CREATE TABLE {name} (id integer PRIMARY KEY, v {each} NOT NULL);" for name, each in NAMES.items())
COMPARABLE = {name for name, each in NAMES.items() if each not in ("jsonb", "bytea", *NARROW) and "[" not in each}
BY_TYPE = {sql_type: name for name, sql_type in NAMES.items()}


@pytest.fixture(scope="module")
def typed(new_store, new_database):
    url = new_database(SCRIPT)
    with psycopg.connect(url, autocommit=True) as driver:
        driver.execute(f'ALTER DATABASE "{driver.info.dbname}" SET quote_all_identifiers = on')
    return store_with(new_store(url), NAMES, COMPARABLE)


def with_settings(typed, new_database, settings):
    typed.url = new_database(SCRIPT)
    driver = psycopg.connect(typed.url, autocommit=True)
    for each in SETTINGS[settings]:
        driver.execute(f'ALTER DATABASE "{driver.info.dbname}" SET {each}')
    set_json_loads(loads, driver)
    return driver


@pytest.mark.parametrize("settings", SETTINGS)
def test_postgresql_values_never_change(typed, new_database, settings):
    chance = random.Random(settings)
    with with_settings(typed, new_database, settings) as driver:
        for sql_type, (make, meaning) in POSTGRESQL.items():
            name = BY_TYPE[sql_type]
            written = dict(enumerate(make(chance) for _ in range(6)))
            for key, value in written.items():
                added = call(typed, WAYS[key % 3], "add", name, id=key, v=value)
                assert not isinstance(added, ToolError), (sql_type, WAYS[key % 3], value, added)
            held = dict(driver.execute(f"SELECT id, v FROM {name}"))
            assert held == {key: meaning(value) for key, value in written.items()}, sql_type
            for way in WAYS:
                for key, value in written.items():
                    (row,) = call(typed, way, "get", name, id=key)["rows"]
                    assert meaning(row["v"]) == held[key], (sql_type, way)
                    if name in COMPARABLE:
                        found = {each["id"] for each in call(typed, way, "find", name, v=value)["rows"]}
                        assert found == {other for other in held if held[other] == held[key]}, (sql_type, way, value)


@pytest.mark.parametrize("way", WAYS)
def test_postgresql_refuses_what_it_would_round(typed, new_database, way):
    with with_settings(typed, new_database, "usual") as driver:
        for sql_type, value in [
            ("numeric(6,2)", 1.005),
            ("numeric(38,18)", Decimal("0.1234567890123456789")),
            ("real", 16777217),
            ("double precision", 2**53 + 1),
            ("timestamp", "2031-03-09T09:00:00.1234567"),
            ("timestamp", "2031-03-09T23:59:60"),
            ("timestamp", "2031-03-09 09:00 PST"),
            ("timestamp", "20310309T090000+0200"),
            ("timestamp", "03/04/2031"),
            ("timestamptz", "9999-12-31T23:59:59-05:00"),
            ("time", "09:00:00+02:00"),
            ("time", "09:00 PST"),
            ("money", "1,5"),
            *(("interval", each) for each in ("P0.3Y", "1.1 months", "0.0000005 seconds")),
            ("interval", "PT0.0000001S"),
            ("numeric(6,2)[]", [1.005]),
            *((sql_type, changed) for sql_type, (_, changed) in NARROW.items()),
        ]:
            refusal = call(typed, way, "add", BY_TYPE[sql_type], id=1, v=value)
            assert isinstance(refusal, ToolError) and refusal.code == "invalid_input", (sql_type, refusal)
            assert not driver.execute(f"SELECT FROM {BY_TYPE[sql_type]}").rowcount
        for sql_type, (held, _) in NARROW.items():
            call(typed, way, "add", BY_TYPE[sql_type], id=1, v=held)
            assert call(typed, way, "get", BY_TYPE[sql_type], id=1)["rows"] == [{"id": 1, "v": held}]
        for sql_type, value in [("real", 2**24 + 1), ("double precision", 2**53 + 1)]:
            assert call(typed, way, "find", BY_TYPE[sql_type], v=value).code == "invalid_input"


@pytest.mark.parametrize("way", WAYS)
def test_a_timedelta_and_a_plain_amount_of_money_are_stored_as_they_are(typed, new_database, way):
    with with_settings(typed, new_database, "unusual") as driver:
        call(typed, way, "add", BY_TYPE["interval"], id=1, v=-timedelta(days=400, seconds=90.5))
        call(typed, way, "add", BY_TYPE["money"], id=1, v="-1234.5")
        held = driver.execute(f"SELECT i.v::text, m.v::numeric FROM {BY_TYPE['interval']} i, {BY_TYPE['money']} m")
        assert held.fetchall() == [("-400 days -00:01:30.5", Decimal("-1234.5"))]


@pytest.mark.parametrize("way", WAYS)
def test_a_time_with_an_offset_is_moved_to_the_zone_of_the_database(typed, new_database, way):
    with with_settings(typed, new_database, "unusual") as driver:
        call(typed, way, "add", BY_TYPE["timestamp"], id=1, v="2031-03-09T09:00:00+02:00")
        assert driver.execute(f"SELECT v FROM {BY_TYPE['timestamp']}").fetchall() == [(datetime(2031, 3, 9, 16),)]
        call(typed, way, "add", BY_TYPE["timestamp[]"], id=1, v=["2031-03-09T09:00:00+02:00"])
        assert driver.execute(f"SELECT v FROM {BY_TYPE['timestamp[]']}").fetchall() == [([datetime(2031, 3, 9, 16)],)]


@pytest.mark.parametrize("way", WAYS)
def test_a_value_that_json_cannot_hold_never_becomes_another(typed, new_database, way):
    cases = [("date", "infinity"), ("timestamptz", "-infinity"), ("timestamp", "infinity"), ("date", "0044-03-15 BC")]
    with with_settings(typed, new_database, "usual") as driver:
        for key, (sql_type, text) in enumerate(
            [*cases, *([("numeric", "NaN"), ("real", "Infinity")] * (way != "handler"))]
        ):
            driver.execute(f"INSERT INTO {BY_TYPE[sql_type]} VALUES ({key}, '{text}')")
            result = call(typed, way, "get", BY_TYPE[sql_type], id=key)
            assert result.code == "schema_mismatch" if isinstance(result, ToolError) else result["rows"][0]["v"] == text


# For each table: the declared type, the values that it starts with, and more that are written to it.
SQLITE = {
    "none": ("", ["a", 1, 1.5], ["007", "7", 7, 2**63 - 1, 0.1 + 0.2, '"quoted"', "null"]),
    "unknown": ("FANCY", ["a", 2], ["b c", 3, 2.5, "2031-03-09T08:00:00.000Z"]),
    "mixed": ("INTEGER", [1, "n/a"], ["none", 2**53 + 1, "a'b"]),
    "money": ("DECIMAL(10,2)", [1.25], [0.1 + 0.2, 2**53 + 1, 19.99, 3]),
    "floats": ("REAL", [0.5, 2.0**53], [0.1 + 0.2, 1e300, 2.0]),
    "epochs": ("DATETIME", [1930809600000], [1930809600001]),
    "days": ("DATETIME", ["2031-03-09"], ["2031-03-10"]),
    "words": ("VARCHAR(9)", ["a"], TEXTS),
    "guid": ("UUID", [str(uuid.UUID(int=1))], [str(uuid.UUID(int=2**100))]),
    "spellings": (
        "DATETIME",
        ["2031-03-09T08:00:00Z", "2031-03-09 08:00:00", 1930809600],
        ["2031-03-09T08:00:00.000Z", 17],
    ),
}
SPELLINGS = {
    "script": lambda at: at.isoformat("T", "milliseconds") + "Z",
    "seconds": lambda at: at.isoformat(" ", "seconds"),
    "orm": lambda at: at.isoformat(" ", "microseconds"),
    "millis": lambda at: at.isoformat(" ", "milliseconds"),
    "go": lambda at: at.isoformat(" ", "seconds") + " +0000 UTC",
    "sequelize": lambda at: at.isoformat(" ", "milliseconds") + " +00:00",
    "iso": lambda at: at.isoformat("T", "seconds"),
    "eastern": lambda at: (at + timedelta(hours=9)).isoformat("T", "seconds") + "+09:00",
}
FIRST = datetime(2031, 3, 9, 8)
AMONG = "  among: {description: A tool., sql: 'SELECT id FROM blobs WHERE v IN (:values)'}"


@pytest.fixture(scope="module")
def loose(new_store, tmp_path_factory):
    path = tmp_path_factory.mktemp("loose") / "loose.db"
    tables = {name: each[:2] for name, each in SQLITE.items()}
    tables |= {
        name: ("DATETIME", [spell(FIRST + timedelta(hours=h)) for h in range(3)]) for name, spell in SPELLINGS.items()
    }
    tables |= {"blobs": ("BLOB", [b"\0\xff", b"a"]), "ticks": ("DATETIME", ["2031-03-09 08:00:00.1234567"])}
    with closing(sqlite3.connect(path, isolation_level=None)) as driver:
        for name, (declared, values) in tables.items():
            driver.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, v {declared} NOT NULL)")
            driver.executemany(f"INSERT INTO {name} (v) VALUES (?)", [[each] for each in values])
        store = new_store(f"sqlite:///{path}")
        since = (
            f"  since_{name}: {{description: A tool., sql: \"SELECT id FROM {name} WHERE v >= coalesce(:at, '1970')\"}}"
            for name in SPELLINGS
        )
        store.write("since.yaml", "\n".join(["tools:", *since, AMONG]))
        store.driver = driver
        yield store_with(store, tables, tables)


@pytest.mark.parametrize("name", SQLITE)
def test_sqlite_values_never_change(loose, name):
    written = dict(enumerate([each for each in SQLITE[name][2] for _ in WAYS], 100))
    for key, value in written.items():
        assert not isinstance(added := call(loose, WAYS[key % 3], "add", name, id=key, v=value), ToolError), added
    held = dict(loose.driver.execute(f"SELECT id, v FROM {name}"))
    assert {key: held[key] for key in written} == written
    for way in WAYS:
        for key, value in held.items():
            assert call(loose, way, "get", name, id=key)["rows"] == [{"id": key, "v": value}], way
            found = {each["id"] for each in call(loose, way, "find", name, v=value)["rows"]}
            assert found == {other for other in held if held[other] == value}, (way, value)


@pytest.mark.parametrize("way", WAYS)
def test_sqlite_refuses_what_it_would_change(loose, way):
    for name, value in [
        ("unknown", "007"),
        ("money", Decimal("12345678.123456789012345678")),
        ("floats", 2**53 + 1),
        ("none", 2**63),
        ("mixed", "007"),
        ("epochs", "2031-03-09T08:00:00Z"),
    ]:
        refusal = call(loose, way, "add", name, id=1000, v=value)
        assert isinstance(refusal, ToolError) and refusal.code == "invalid_input", (name, refusal)


@pytest.mark.parametrize("way", WAYS)
def test_a_sqlite_filter_matches_just_its_own_rows(loose, way):
    assert call(loose, way, "find", "floats", v=2**53 + 1)["rows"] == []
    assert call(loose, way, "find", "epochs", v="2031-03-09").code == "invalid_input"
    assert call(loose, way, "find", "days", v="2031-03-09T00:00:00Z")["rows"] == [{"id": 1, "v": "2031-03-09"}]
    time = "2031-03-09T08:00:00.1234567"
    assert call(loose, way, "find", "ticks", v=time)["rows"] == [{"id": 1, "v": time}]
    assert loose.rows("among", values=["AP8="]) == [(1,)]


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_time_is_spelled_as_its_sqlite_column_holds_them(loose, name):
    second = FIRST + timedelta(hours=1)
    as_read = call(loose, "sql", "get", name, id=2)["rows"][0]["v"]
    for text in (second.isoformat() + "Z", "2031-03-09T11:00:00.000+02:00", as_read):
        assert loose.rows(f"since_{name}", at=text) == [(2,), (3,)]
        assert [[row["id"] for row in call(loose, way, "find", name, v=text)["rows"]] for way in WAYS] == [[2]] * 3
    for key, way in enumerate(WAYS, 10):
        at = FIRST - timedelta(days=key)
        call(loose, way, "add", name, id=key, v=at.replace(tzinfo=UTC).isoformat())
        assert loose.driver.execute(f"SELECT v FROM {name} WHERE id = {key}").fetchall() == [(SPELLINGS[name](at),)], (
            way
        )
