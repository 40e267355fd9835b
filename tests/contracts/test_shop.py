"""A fourth spec, which the generator knows nothing about."""

import asyncio

import numpy
import pytest

from codegen.runtime import Conflict, InvalidInput, NotFound


@pytest.fixture
async def stocked(shop):
    await shop.call("add_product", customer="staff", sku="TE-1", name="Tea", price=0.1, stock=10)
    return shop


async def order_of(shop, customer, quantity):
    order = (await shop.call("open_order", customer=customer))["id"]
    await shop.call("add_line", customer=customer, order_id=order, product_id=1, quantity=quantity)
    return order


async def test_no_user_can_add_a_line_to_anothers_order_or_tell_that_it_exists(stocked):
    line = {"customer": "bob", "order_id": 1, "product_id": 1, "quantity": 1}
    before_it_exists = await stocked.call("add_line", **line)
    await order_of(stocked, "ann", 2)
    refused = await stocked.call("add_line", **line)
    assert isinstance(refused, NotFound)
    assert refused.message == before_it_exists.message == "Order 1 not found"
    assert await stocked.call("list_lines", customer="bob", order_id=1) == []
    assert len(await stocked.call("list_lines", customer="ann", order_id=1)) == 1


async def test_concurrent_orders_never_oversell(stocked):
    orders = {name: await order_of(stocked, name, 3) for name in "abcdefgh"}
    placed = await asyncio.gather(*(stocked.call("place_order", customer=n, order_id=o) for n, o in orders.items()))
    assert [each for each in placed if not isinstance(each, Conflict)] == [{"total": 0.3, "currency": "EUR"}] * 3
    assert (await stocked.call("find_products", customer="a"))[0]["stock"] == 1


async def test_prices_stay_exact_and_in_range(stocked):
    for _ in range(2):
        adjusted = await stocked.call("adjust_product", customer="a", sku="TE-1", price_change=0.1)
    assert adjusted["price"] == 0.3
    for change in ({"price_change": 9999999999999.99}, {"stock_change": 2**63 - 1}):
        assert isinstance(await stocked.call("adjust_product", customer="a", sku="TE-1", **change), InvalidInput)
    assert isinstance(await stocked.call("adjust_product", customer="a", sku="TE-1", price_change=-0.31), Conflict)


async def test_numpy_numbers_are_numbers_and_one_past_a_float_is_refused_by_name(stocked):
    adjusted = await stocked.call("adjust_product", customer="a", sku="TE-1", stock_change=numpy.int64(1))
    assert adjusted["stock"] == 11
    refused = await stocked.call("adjust_product", customer="a", sku="TE-1", price_change=10**400)
    assert (type(refused), refused.message.split(":")[0]) == (InvalidInput, "price_change")


async def test_foreign_keys_restrict_and_cascade(stocked):
    await order_of(stocked, "ann", 1)
    await order_of(stocked, "bob", 1)
    assert await stocked.call("abandon_orders", customer="ann") == {"deleted": 1}
    assert isinstance(await stocked.call("remove_product", customer="staff", sku="TE-1"), Conflict)
    await stocked.call("abandon_orders", customer="bob")
    assert (await stocked.call("remove_product", customer="staff", sku="TE-1"))["name"] == "Tea"
