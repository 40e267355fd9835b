"""`pin`, and what `returns` can make of a reply."""

import json

import pytest

from codegen.analysis.package import lower
from codegen.diff.comparing import compare
from codegen.problems import SpecError
from codegen.runtime import Principal
from codegen.runtime.testing.stand_in import Answer
from codegen.spec.loading import load, load_text


def of(org):
    return Principal("ann", {"org_id": org})


async def test_a_pin_fills_its_parameter_in_every_place_and_is_no_argument(desk):
    schema = json.dumps(desk.schema("everywhere")["inputSchema"])
    assert "org_id" not in schema and "tenant" not in schema
    request = await desk.request("everywhere", caller=of("7"), lines=[{"sku": "a"}, {}], folder={"folders": [{}]})
    assert (request.target, request.headers["x-org"]) == ("/v1/orgs/7?org_id=7", "7")
    assert request.json == {
        "org_id": 7,
        "lines": [{"sku": "a", "org_id": "7"}, {"org_id": "7"}],
        "folder": {"org_id": "7", "folders": [{"org_id": "7"}]},
    }
    assert (await desk.request("search", caller=of("acme"))).query == [("filter[org_id]", "acme")]


async def test_a_write_gets_the_object_that_holds_its_only_pin_unless_that_could_replace_something(desk):
    sent = {tool: (await desk.request(tool, caller=of("7"))).json for tool in ("find", "query", "prefer")}
    assert sent == {"find": {"org_id": "7"}, "query": {"filter": {"org_id": "7"}}, "prefer": {}}
    assert (await desk.request("query", caller=of("7"), filter=None)).json == {"filter": {"org_id": "7"}}
    assert (await desk.request("everywhere", caller=of("7"))).json == {"org_id": 7}


async def test_a_model_sends_only_what_was_set_and_bytes_are_no_base64(desk):
    prefs = desk.registry.toolset.module("models").PreferPrefs(lang="de")
    assert (await desk.request("prefer", caller=of("7"), prefs=prefs)).json == {"prefs": {"kind": "web", "lang": "de"}}
    for content in (b"12345678", b"\xff"):
        assert "b64encode" in await desk.refusal("prefer", caller=of("7"), photo=content)


@pytest.mark.parametrize("arguments", [{"org_id": 8}, {"lines": [{"org_id": "8"}]}, {"extra": {"a": [{"ORG_ID": 8}]}}])
async def test_no_call_names_a_pinned_parameter(desk, arguments):
    assert "org_id" in (await desk.refusal("everywhere", arguments, caller=of("7"))).lower()


@pytest.mark.parametrize(("tool", "org"), [("search", "acme "), ("search", " acme"), ("everywhere", "007")])
async def test_two_tenants_never_reach_the_api_as_one(desk, api, tool, org):
    assert ((await desk.call(tool, caller=of(org))).code, api.requests) == ("forbidden", [])


async def test_omit_leaves_keys_out_at_any_depth_and_of_each_item(desk, api):
    customer, shown = (
        {"id": 1, "billing": {}, "contacts": [{"name": "A", "phone": "1"}]},
        {"id": 1, "contacts": [{"name": "A"}]},
    )
    api.answer = lambda _: Answer(customer)
    assert await desk.call("customer") == shown
    api.answer = lambda _: Answer([customer])
    assert await desk.call("customer") == [shown]
    desk.configure(max_reply_bytes=30)
    assert "billing" not in json.dumps(await desk.call("customer"))


async def test_indexes_and_where(desk, api):
    rows = [("open", 7, 5), ("done", 7, 5), ("held", 7, 50), ("open", 8, 5), ("open", 7, None)]
    data = [{"id": n, "status": status, "org": org, "total": total} for n, (status, org, total) in enumerate(rows)]
    api.answer = lambda _: Answer({"data": data, "@odata.nextLink": "/more"})
    assert await desk.call("orders", caller=of("7"), most=9.5) == {
        **{"first": 0, "last": "Order 4", "ninth": None, "more": "/more", "$schema": "orders"},
        "open": [{"id": 0, "total": 5}],
    }
    assert [each["id"] for each in (await desk.call("orders", caller=of("7")))["open"]] == [0, 2, 4]
    api.answer = lambda _: Answer({"data": {"id": 1}})
    assert (await desk.call("orders", caller=of("7"))).code == "upstream_error"


def with_returns(returns, more=""):
    tool = f"{{description: D, http: {{path: /, reply_keys: [items, created_at]}}, returns: {returns}{more}}}"
    return lower(load_text(f"spec: 1\nname: x\napi: {{}}\ntools:\n  t: {tool}", "x.yaml"))


EXAMPLE = ", examples: [{response: {items: [{title: A}], next: b}}]"


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        ("{$eahc: $response.items}", "`\\$eahc` is not known; did you mean `\\$each`"),
        ("{a: {$filter: x}}", "write `\\$\\$filter`"),
        ("{$omit: [a]}", "goes beside `\\$spread`"),
        ("{$spread: $response, $where: {a: 1}}", "goes beside `\\$each`"),
        ("{$spread: $response, $omit: a}", "a list of keys"),
        ("{$spread: $response, $omit: [items.titel]}", "did you mean `title`"),
        ("{$each: $response.itmes}", "did you mean `items`"),
        ("{$each: $response.next}", "needs a list"),
        ("{$each: $response.items, $where: {title: {like: a}}}", "unknown operator `like`"),
        ("{$each: $response.items, a: $item.titl}", "did you mean `title`"),
        ("$response.createdAt", "did you mean `created_at`"),
        ("$response.items.title", "since it is a list"),
        ("'$response.items[*].title'", "is not a path"),
        ("'$response.items[0'", "is not a path"),
        ("$response..items", "is not a path"),
        ("'$status[0]'", "unknown property"),
        ("$headers.link.next", "is text"),
    ],
)
def test_a_key_or_a_path_that_cannot_be_right_is_reported(returns, message):
    with pytest.raises(SpecError, match=message):
        with_returns(returns, EXAMPLE)


def test_a_key_that_no_sample_shows_is_not_reported():
    assert with_returns("{a: $response.next, b: '$response.items[0].body'}", EXAMPLE).warnings == ()
    (warning,) = with_returns("$response.updated_at").warnings
    assert "no key `updated_at` among its `reply_keys`" in warning.message


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        ("'$response.data[0].author.emial'", "did you mean `email`"),
        ("{$each: $response.data, who: $item.autor.email}", "did you mean `author`"),
        ("{$spread: $response, $omit: [data.author.pasword]}", "did you mean `password`"),
        ("$response.data.author", "since it is a list"),
        ("{$each: $response.page}", "needs a list"),
        ("$response.page.nextCursor", "did you mean `next_cursor`"),
        ("$response.errror", "did you mean `error`"),
        ("{a: '$response.data[0].replies[0].id', b: $response.page.other, c: '$response[\"@odata.count\"]'}", None),
    ],
)
def test_a_path_is_held_to_the_documents_reply_at_any_depth(folder, returns, message):
    post = {"$ref": "#/components/schemas/Post"}
    author = {"anyOf": [{"type": "string"}, {"properties": {"email": {}, "password": {}}}]}
    posts = {"type": "array", "items": post}
    page = {"properties": {"next_cursor": {}}, "additionalProperties": True}
    reply = {
        "oneOf": [{"properties": {"data": posts, "page": page, "@odata.count": {}}}, {"properties": {"error": {}}}]
    }
    responses = {"200": {"description": "D", "content": {"application/json": {"schema": reply}}}}
    schemas = {"Post": {"allOf": [{"properties": {"id": {}}}, {"properties": {"author": author, "replies": posts}}]}}
    paths = {"/posts": {"get": {"operationId": "posts", "tags": ["posts"], "responses": responses}}}
    folder.imports({"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}, "--base-url", "http://x")
    folder.edit("posts.yaml", "    http:", f"    returns: {returns}\n    http:")
    if message is None:
        assert lower(load(folder.spec)).warnings == ()
        return
    with pytest.raises(SpecError, match=message):
        lower(load(folder.spec))


def test_diff_calls_it_breaking_when_the_model_gets_a_pinned_parameter():
    def package(api):
        tool = "{description: D, input: {properties: {org: {type: string}}}, http: {path: /}}"
        return lower(load_text(f"spec: 1\nname: x\napi: {api}\ntools: {{t: {tool}}}", "x.yaml"))

    found = compare(package("{pin: {org: $caller.id}}"), package("{}"))
    assert "ownership-changed" in {each.rule.id for each in found}


@pytest.mark.parametrize(
    ("body", "returns", "properties"),
    [
        ("get: {table: notes, where: {id: $input.id}}", "{$spread: $row, $omit: [text]}", ["id"]),
        (
            "sql: 'SELECT id, text FROM notes WHERE id > :id'",
            "{$each: $rows, $where: {text: a}, $omit: [id]}",
            ["text"],
        ),
    ],
)
def test_omit_shapes_the_output_schema_of_a_database_tool(body, returns, properties):
    def tool(returns):
        table = "{shared: true, columns: {id: {type: integer, key: true}, text: {type: string}}}"
        written = (
            f"{{description: D, input: {{properties: {{id: notes.id}}, required: [id]}}, {body}, returns: {returns}}}"
        )
        return lower(
            load_text(f"spec: 1\nname: x\ntables: {{notes: {table}}}\ntools: {{t: {written}}}", "x.yaml")
        ).tools[0]

    schema = tool(returns).definition["outputSchema"]
    assert list(schema.get("items", schema)["properties"]) == properties
    with pytest.raises(SpecError, match="unknown property `body`"):
        tool(returns.replace("$omit: [", "$omit: [body, "))
