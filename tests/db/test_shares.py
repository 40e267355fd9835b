"""The fair queue: no user and no tenant can keep others waiting."""

import asyncio

import pytest
import sqlalchemy as sa

from codegen.runtime import Principal, TimedOut, Unavailable
from codegen.runtime.db.database import Database
from codegen.runtime.process.fair_queue import ANYONE, FairQueue, Share
from codegen.runtime.process.waiting import spawn

ENDLESS = "WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i FROM r) SELECT count(*) FROM r"


def member(user, org):
    return Share(user, (("org", org),))


def flood(queue, shares):
    """How many places these callers get, asking in turn until they get no more."""
    return sum(queue.take(share, 0) for _ in range(100) for share in shares)


def test_each_who_floods_leaves_room_for_the_next():
    queue = FairQueue(10)
    assert flood(queue, [member("ann", "acme")]) == 5
    assert flood(queue, [member(user, "acme") for user in "bcdefgh"]) == 2
    assert flood(queue, [member(user, "globex") for user in "xyz"]) == 2
    assert flood(queue, [Share("cy")]) == 1
    assert flood(FairQueue(10), [ANYONE]) == 10


async def test_tenants_take_turns_however_many_users_each_has():
    queue, order = FairQueue(1), []

    def use(share):
        assert queue.take(share, 30)
        order.append(share.user)
        queue.give_back(share)

    assert queue.take(ANYONE, 0)
    shares = [*(member(user, "acme") for user in "aabc"), member("x", "globex"), member("x", "globex")]
    calls = [asyncio.create_task(spawn(use, share)) for share in shares]
    await asyncio.sleep(0)
    queue.give_back(ANYONE)
    await asyncio.gather(*calls)
    assert "".join(order) == "axbxca"


@pytest.mark.parametrize("was_granted", [False, True])
async def test_a_cancelled_wait_holds_no_place(was_granted):
    queue = FairQueue(1)
    assert queue.take(ANYONE, 0)
    waiting = asyncio.create_task(spawn(queue.take, Share("ann"), 30))
    await asyncio.sleep(0)
    if was_granted:
        queue.give_back(ANYONE)
    waiting.cancel()
    await asyncio.wait([waiting])
    if not was_granted:
        queue.give_back(ANYONE)
    assert flood(queue, [ANYONE]) == 1


@pytest.fixture
def open_database(database_url):
    opened = []

    def open_(query=""):
        opened.append(Database(database_url + query, "empty", sa.MetaData(), tenants=["org"]))
        opened[-1].prepare()
        return opened[-1]

    yield open_
    for database in opened:
        database.close()


def caller(user, org):
    return Principal(user, {"org_id": org}, claim_names={"org": "org_id"})


async def test_one_tenants_users_leave_connections_for_another_tenant(open_database):
    database, release = open_database(), asyncio.Event()

    async def call(principal, until=None):
        async with database.transaction(principal, write=False) as transaction:
            await transaction.run(lambda connection: connection.execute("SELECT 1", read_only=True))
            await (until.wait() if until else asyncio.sleep(0))

    slow = [asyncio.create_task(call(caller(f"user{n % 20}", "acme"), release)) for n in range(40)]
    await asyncio.sleep(0)
    try:
        await asyncio.wait_for(call(caller("bob", "globex")), 8)
        assert not any(each.done() for each in slow)
    finally:
        release.set()
    await asyncio.gather(*slow)


async def test_the_time_in_the_queue_counts_against_the_timeout(open_database):
    database = open_database("?timeout=0.3&pool_size=2")

    async def call():
        async with database.transaction(caller("ann", "acme"), write=False) as transaction:
            await transaction.run(lambda connection: connection.execute(ENDLESS, read_only=True, timeout=0.3))

    # In turn, each with its full time, they would take half a minute or more.
    errors = await asyncio.wait_for(asyncio.gather(*(call() for _ in range(800)), return_exceptions=True), 15)
    assert {type(error) for error in errors} == {TimedOut, Unavailable}
