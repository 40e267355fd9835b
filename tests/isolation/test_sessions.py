"""A handler's session sees the caller's rows and shared ones, whatever the shape of the statement."""

import importlib
from contextlib import suppress
from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import aliased, make_transient_to_detached
from sqlmodel import delete, func, insert, select, update

from codegen.runtime import Conflict, Forbidden, InvalidInput, NotFound, SetupError, Unauthenticated
from codegen.runtime.call import ALL_ROWS
from codegen.runtime.db.database import Database
from codegen.runtime.testing import rows
from codegen.runtime.testing.databases import BACKENDS

GIVEN = {
    "products": [{"id": n, "sku": f"AA-{n}", "name": f"P{n}", "price": 1} for n in (1, 2)],
    "orders": [{"id": 1, "customer": "ann"}, {"id": 2, "customer": "bob"}, {"id": 3, "customer": "ann"}],
    "order_lines": [
        {"id": 1, "order_id": 1, "product_id": 1, "quantity": 1},
        {"id": 2, "order_id": 2, "product_id": 2, "quantity": 7},
    ],
}


@pytest.fixture(scope="module", params=BACKENDS)
def shared_database(request, shop_project, tmp_path_factory):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path_factory.mktemp('sessions') / 'shop.db'}"
    else:
        url = request.getfixturevalue("postgres_cluster").new_database()
    database = Database(url, "shop", importlib.import_module("shop_generated.shop.tables").metadata)
    yield database
    database.close()


@pytest.fixture
def database(shared_database):
    rows.clear(shared_database)
    rows.insert(shared_database, GIVEN)
    return shared_database


def reads(t):
    order, line, product, other = t.Order, t.OrderLine, t.Product, aliased(t.Order)
    lines = select(line.product_id).subquery()
    named = select(order.id).cte()
    return {
        "entity": (select(order.id), [1, 3]),
        "through a parent": (select(line.id), [1]),
        "shared": (select(product.id), [1, 2]),
        "count": (select(func.count()).select_from(order), [2]),
        "aggregate": (select(func.sum(line.quantity)), [1]),
        "alias": (select(other.id), [1, 3]),
        "core table": (select(order.__table__.c.id), [1, 3]),
        "join": (select(product.id).join(line), [1]),
        "implicit join": (select(product.id).where(product.id == line.product_id), [1]),
        "outer join": (select(order.id).outerjoin(line), [1, 3]),
        "outer join of a subquery": (select(func.count(lines.c.product_id)).select_from(product).outerjoin(lines), [1]),
        "in": (select(product.id).where(product.id.in_(select(line.product_id))), [1]),
        "exists": (select(product.id).where(sa.exists().where(line.product_id == product.id)), [1]),
        "from a subquery": (select(lines.c.product_id), [1]),
        "cte": (select(named.c.id), [1, 3]),
        "union": (sa.union_all(select(order.id), select(line.quantity)), [1, 1, 3]),
        "or": (select(order.id).where(sa.or_(order.id == 2, order.id == 1)), [1]),
        "alias of a subquery": (select(aliased(order, select(order).limit(10).subquery()).id), [1, 3]),
        "alias of a cte": (select(aliased(order, select(order).cte("mine")).id), [1, 3]),
        "alias of a union": (select(aliased(order, sa.union(select(order), select(order)).subquery()).id), [1, 3]),
        "window": (select(func.count().over()).select_from(order), [2, 2]),
        "bare function": (func.max(line.quantity), [1]),
        "literal column": (select(sa.literal_column("(SELECT max(quantity) FROM order_lines)")), [1]),
        "text": (sa.text("SELECT id FROM orders"), [1, 3]),
        "text in a condition": (select(order.id).where(sa.text("1 = 1 OR 1 = 1")), [1, 3]),
        "light table": (select(sa.table("orders", sa.column("id")).c.id), [1, 3]),
        "outer join from a shared table": (
            select(func.coalesce(line.id, 0)).select_from(product).outerjoin(line),
            [0, 1],
        ),
        "full join": (select(func.count()).select_from(product).outerjoin(line, full=True), [2]),
        "empty list": (select(order.id).where(order.id.not_in([])), [1, 3]),
        "pairs": (select(order.id).where(sa.tuple_(order.id, order.status).in_([(1, "open"), (2, "open")])), [1]),
        "no pairs": (select(order.id).where(sa.tuple_(order.id, order.status).not_in([])), [1, 3]),
        "patterns": (
            select(order.id).where(order.status.icontains("P%", autoescape=True) | (order.id % 2 < 2)),
            [1, 3],
        ),
        "regular expression": (select(order.id).where(order.status.regexp_match("^o")), [1, 3]),
        "json": (select(order.id).join(line).join(product).where(product.tags[0].as_string().is_(None)), [1]),
        "dates": (select(order.id).where(sa.extract("year", func.coalesce(order.placed_at, func.now())) > 0), [1, 3]),
        "paging and locks": (select(order.id).order_by(order.id.desc().nulls_last()).offset(1).with_for_update(), [1]),
        "casts": (select(sa.cast(order.id, sa.Numeric(5, 1)) // 1).where(order.note.is_distinct_from("")), [1, 3]),
        "frames": (select(func.sum(order.id).filter(order.id > 0).over(order_by=order.id, rows=(-1, 0))), [1, 4]),
        "joined text": (select(func.length(func.aggregate_strings(order.customer.concat("!"), ","))), [9]),
        "booleans": (select(order.id).where((order.id > 0).is_(True), order.id.bitwise_and(8).between(0, 0)), [1, 3]),
    }


def test_every_shape_of_read_sees_only_the_callers_rows(shop, database):
    statements = reads(shop.tables)
    with database.sync_session("ann", write=False) as session:
        found = {name: sorted(session.scalars(statement)) for name, (statement, _) in statements.items()}
    assert found == {name: expected for name, (_, expected) in statements.items()}


def test_a_statement_that_is_run_again_takes_the_new_caller(shop, database):
    order = shop.tables.Order
    statement = sa.lambda_stmt(lambda: select(order.id).order_by(order.id))
    for caller, expected in (("ann", [1, 3]), ("bob", [2]), ("eve", [])):
        with database.sync_session(caller, write=False) as session:
            assert session.scalars(statement).all() == expected
            assert (session.get(shop.tables.Order, 2) is not None) == (caller == "bob")


def test_bulk_writes_reach_only_the_callers_rows(shop, database):
    order, line, product = shop.tables.Order, shop.tables.OrderLine, shop.tables.Product
    with database.sync_session("ann", write=True) as session:
        session.exec(update(order).values(note="mine"))
        session.exec(update(product).where(product.id == line.product_id).values(stock=line.quantity))
        session.exec(delete(line))
    after = rows.read(database)
    assert [row["note"] for row in after["orders"]] == ["mine", None, "mine"]
    assert [row["stock"] for row in after["products"]] == [1, 0]
    assert [row["id"] for row in after["order_lines"]] == [2]


def test_a_new_row_belongs_to_the_caller(shop, database):
    with database.sync_session("eve", write=True) as session:
        session.add(shop.tables.Order())
    assert rows.read(database)["orders"][-1]["customer"] == "eve"


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda t: t.Order(customer="bob"), Forbidden, "another user"),
        (lambda t: t.OrderLine(order_id=2, product_id=1, quantity=1), NotFound, "Order 2 not found"),
        (lambda t: t.OrderLine(order_id=1, product_id=2, quantity=0), InvalidInput, "quantity must be at least 1"),
        (lambda t: t.Product(sku="AA-3", name="x" * 101, price=Decimal(1)), InvalidInput, "name must have at most"),
        (lambda t: t.Product(sku="AA-3", name="x"), InvalidInput, "price is required"),
    ],
)
def test_an_added_object_is_held_to_its_rules(shop, database, make, error, message):
    before = rows.read(database)
    with pytest.raises(error, match=message), database.sync_session("ann", write=True) as session:
        session.add(make(shop.tables))
    assert rows.read(database) == before


def test_a_row_cannot_be_moved_to_another_users_parent(shop, database):
    with pytest.raises(NotFound), database.sync_session("ann", write=True) as session:
        session.get(shop.tables.OrderLine, 1).order_id = 2


def test_without_a_caller_only_shared_rows_can_be_read(shop, database):
    with database.sync_session(None, write=False) as session:
        assert len(session.exec(select(shop.tables.Product)).all()) == 2
        with pytest.raises(Unauthenticated):
            session.exec(select(shop.tables.Order))


def test_every_way_to_the_connection_is_confined(shop, database):
    order = shop.tables.Order
    with database.sync_session("ann", write=False) as session, session.get_bind().connect() as second:
        reflected = sa.Table("order_lines", sa.MetaData(), autoload_with=session.connection())
        assert session.scalars(sa.select(reflected.c.id)).all() == [1]
        assert sorted(second.scalars(select(order.id))) == [1, 3]
        assert sorted(session.scalars(select(order.id).execution_options(yield_per=1))) == [1, 3]
        assert sa.orm.Query(order, session).count() == 2
        make_transient_to_detached(bobs := order(id=2))
        session.add(bobs)
        with pytest.raises(sa.exc.InvalidRequestError, match="Could not refresh"):
            session.refresh(bobs)
        session.expunge(bobs)


async def test_an_async_session_is_confined_too(shop, database):
    async with database.session("ann", write=True) as session:
        await session.exec(update(shop.tables.Order).values(note="mine"))
        await session.exec(insert(shop.tables.Order), params=[{"note": "a"}, {"note": "b"}])
        assert await session.scalar(func.count(shop.tables.Order.id)) == 4
        assert len([row async for row in await session.stream(select(shop.tables.Order))]) == 4
    assert [row["note"] for row in rows.read(database)["orders"]] == ["mine", None, "mine", "a", "b"]


def upsert(session, table):
    return (sqlite if session.get_bind().name == "sqlite" else postgresql).insert(table)


def detached(instance):
    make_transient_to_detached(instance)
    return instance


def test_every_form_of_insert_makes_rows_of_the_caller(shop, database):
    order, line = shop.tables.Order, shop.tables.OrderLine
    with database.sync_session("ann", write=True) as session:
        session.bulk_insert_mappings(order, [{"note": "1"}, {"note": "2"}])
        session.bulk_save_objects([order(note="3"), order(note="4")], return_defaults=True)
        session.exec(
            insert(order).values([{"note": "5"}, {"note": select(func.max(order.customer)).scalar_subquery()}])
        )
        session.exec(insert(order).from_select(["note"], select(order.customer).where(order.id < 3)))
        new = session.scalars(insert(order).returning(order.id), [{"note": "6"}, {"note": "7"}]).all()
        session.add_all([line(order_id=key, product_id=1, quantity=2) for key in new])
        again = upsert(session, line).values(order_id=1, product_id=1, quantity=4)
        more = {"quantity": line.quantity + again.excluded.quantity}
        session.exec(again.on_conflict_do_update(index_elements=["order_id", "product_id"], set_=more))
    after = rows.read(database)
    notes = ["1", "2", "3", "4", "5", "ann", "ann", "6", "7"]
    assert [(row["customer"], row["note"]) for row in after["orders"][3:]] == [("ann", note) for note in notes]
    assert [row["quantity"] for row in after["order_lines"]] == [5, 7, 2, 2]


def test_no_form_of_write_reaches_another_users_rows(shop, database):
    order, line = shop.tables.Order, shop.tables.OrderLine
    in_bobs = [{"order_id": key, "product_id": 1, "quantity": 1} for key in (3, 2)]
    stale = sa.orm.exc.StaleDataError
    before = rows.read(database)
    for error, write in [
        (stale, lambda s: s.bulk_update_mappings(order, [{"id": 1, "note": "x"}, {"id": 2, "note": "x"}])),
        (stale, lambda s: s.exec(update(order), params=[{"id": 2, "note": "x"}])),
        (Forbidden, lambda s: s.bulk_insert_mappings(order, [{"customer": "ann"}, {"customer": "bob"}])),
        (Forbidden, lambda s: s.bulk_save_objects([order(customer="bob")])),
        (Forbidden, lambda s: s.exec(update(order).values(customer="bob"))),
        (Forbidden, lambda s: s.add(order(customer=func.lower("BOB")))),
        (Forbidden, lambda s: s.delete(detached(order(id=2, customer="bob")))),
        (NotFound, lambda s: s.exec(insert(line), params=in_bobs)),
        (NotFound, lambda s: s.exec(insert(line).returning(line.id, sort_by_parameter_order=True), params=in_bobs)),
        (NotFound, lambda s: s.exec(update(line).values(order_id=2))),
        (Conflict, lambda s: s.merge(order(id=2, note="x"))),
        (
            Conflict,
            lambda s: s.exec(
                upsert(s, order).values(id=2).on_conflict_do_update(index_elements=["id"], set_={"note": "x"})
            ),
        ),
    ]:
        with pytest.raises(error), database.sync_session("ann", write=True) as session:
            write(session)
    assert rows.read(database) == before


@pytest.mark.parametrize("all_rows", [False, True])
def test_a_statement_is_held_to_its_columns_rules(shop, database, all_rows):
    product = shop.tables.Product
    for values, message in [
        ({"name": "x" * 101}, "name must have at most 100"),
        ({"name": product.name + "x" * 100}, "too long"),
        ({"name": " "}, "name must not be blank"),
        ({"name": "a\0"}, "NUL"),
        ({"sku": "wrong"}, "sku must match"),
        ({"price": Decimal("1.005")}, "price must have at most 2 digits"),
        ({"tags": [1]}, "tags"),
        ({"tags": sa.literal_column("'[1'")}, "tags must be JSON"),
    ]:
        with pytest.raises(InvalidInput, match=message), database.sync_session("ann", write=True) as session:
            session.info[ALL_ROWS] = all_rows
            session.exec(update(product).values(values))


def test_all_rows_allows_any_statement_but_no_write_in_a_read_only_tool(database):
    with database.sync_session("ann", write=False) as session:
        session.info[ALL_ROWS] = True
        assert session.scalar(sa.text("WITH x AS (SELECT 1) SELECT count(*) FROM orders, toolspec_tables")) == 9
        with pytest.raises(SetupError, match="tried to write"):
            session.exec(sa.text("DELETE FROM toolspec_tables"))


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_caught_error_never_turns_a_lost_write_into_a_success(shop, database, goes_on):
    def handler(session):
        session.add(shop.tables.Order(note="kept"))
        with suppress(sa.exc.IntegrityError):
            session.exec(update(shop.tables.Product).values(sku="AA-1"))
        if goes_on:
            session.exec(update(shop.tables.Product).values(stock=1))

    try:
        with database.sync_session("ann", write=True) as session:
            handler(session)
    except Conflict as error:
        assert (database.url.scheme, error.message) == (
            "postgresql",
            "Product with this sku already exists",
        )
        assert len(rows.read(database)["orders"]) == 3
    else:
        assert rows.read(database)["orders"][-1]["note"] == "kept"


async def test_closing_the_session_never_turns_a_lost_write_into_a_success(shop, database):
    order = shop.tables.Order
    with pytest.raises(RuntimeError, match="was closed"), database.sync_session("ann", write=True) as session, session:
        session.add(order())
    with pytest.raises(RuntimeError, match="was closed"):
        async with database.session("ann", write=True) as session, session:
            await session.exec(update(order).values(note="lost"))
    with database.sync_session("ann", write=True) as session, session:
        session.add(order(note="kept"))
        session.commit()
        session.exec(select(order))
    assert [row["note"] for row in rows.read(database)["orders"]] == [None, None, None, "kept"]


def test_a_savepoint_lets_a_handler_go_on_after_an_error(shop, database):
    with database.sync_session("ann", write=True) as session:
        session.add(shop.tables.Order(note="kept"))
        with suppress(sa.exc.IntegrityError), session.begin_nested():
            session.exec(update(shop.tables.Product).values(sku="AA-1"))
        session.add(shop.tables.Order(note="also"))
    assert [row["note"] for row in rows.read(database)["orders"][3:]] == ["kept", "also"]


def test_a_caught_error_on_which_sqlite_rolls_back_fails_the_call(shop):
    database = shop.toolset.toolset.database
    rows.insert(database, GIVEN)
    with pytest.raises(Conflict), database.sync_session("ann", write=True) as session:
        session.add(shop.tables.Order(note="lost"))
        session.flush()
        with suppress(sa.exc.IntegrityError):
            session.exec(sa.text("UPDATE OR ROLLBACK products SET sku = 'AA-1'"))
        session.add(shop.tables.Order(note="alone"))
    assert len(rows.read(database)["orders"]) == 3
