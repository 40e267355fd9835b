"""The exact request that each kind of operation sends."""

import base64

import pytest
from agents.tool_context import ToolContext

from codegen.runtime import Principal
from codegen.runtime.rest.operation import Parameter
from codegen.runtime.rest.request import escape
from codegen.runtime.rest.styles import as_one_text, as_pairs
from codegen.runtime.testing.stand_in import Part

BYTES = bytes(range(256))
BASE64 = base64.b64encode(BYTES).decode()
ACME = Principal("acme")


@pytest.mark.parametrize(
    ("arguments", "query"),
    [
        ({"ids": [1, 2]}, "ids=1,2"),
        ({"ids": ["a,b", 2.0]}, "ids=a%2Cb,2"),
        ({"tag": ["a b", "c&d=e"]}, "tag=a%20b&tag=c%26d%3De"),
        ({"price": {"max": 5}}, "price%5Bmax%5D=5"),
        ({"pipes": ["a", "b"]}, "pipes=a%7Cb"),
        ({"where": {"a": 1}}, "where=%7B%22a%22%3A1%7D"),
        ({"page_size": 5, "open": False}, "page%5Bsize%5D=5&open=false"),
    ],
)
async def test_query_styles(depot, arguments, query):
    assert (await depot.request("list_items", arguments)).target == f"/v1/items?{query}"


@pytest.mark.parametrize(
    ("style", "explode", "texts"),
    [
        ("simple", False, ["5", "3,4", "a,1,b,2"]),
        ("simple", True, ["5", "3,4", "a=1,b=2"]),
        ("label", False, [".5", ".3,4", ".a,1,b,2"]),
        ("label", True, [".5", ".3.4", ".a=1.b=2"]),
        ("matrix", False, [";n=5", ";n=3,4", ";n=a,1,b,2"]),
        ("matrix", True, [";n=5", ";n=3;n=4", ";a=1;b=2"]),
        ("form", False, ["n=5", "n=3,4", "n=a,1,b,2"]),
        ("form", True, ["n=5", "n=3&n=4", "a=1&b=2"]),
        ("spaceDelimited", False, ["n=5", "n=3%204", "n=a%201%20b%202"]),
        ("deepObject", True, ["n=5", "n[0]=3&n[1]=4", "n[a]=1&n[b]=2"]),
    ],
)
def test_each_style_writes_a_scalar_a_list_and_an_object(style, explode, texts):
    parameter, values = Parameter("n", style=style, explode=explode), [5, [3, 4], {"a": 1, "b": 2}]
    if style in ("simple", "label", "matrix"):
        assert [as_one_text(parameter, value, escape) for value in values] == texts
    else:
        assert ["&".join(map("=".join, as_pairs(parameter, value, escape, escape))) for value in values] == texts


async def test_a_documents_default_is_left_to_the_api(depot):
    assert (await depot.request("list_items")).target == "/v1/items"


async def test_headers_and_cookies_cannot_add_others(depot):
    request = await depot.request("list_items", {"X-Trace": "abc", "theme": "a; admin=1"})
    assert (request.headers["x-trace"], request.headers["cookie"]) == ("abc", "theme=a%3B%20admin=1")
    assert "X-Trace is sent as a header" in await depot.refusal("list_items", {"X-Trace": "a\r\nHost: b"})


async def test_a_form_has_plus_signs_and_json_unless_a_style_says_otherwise(depot):
    request = await depot.request("search", q="a b", metadata={"k": "v"}, sizes=[1, 2], range={"k": 1})
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert request.content == b"q=a+b&metadata%5Bk%5D=v&sizes=1&sizes=2&range=%7B%22k%22%3A1%7D"


async def test_an_upload_has_a_file_name_and_a_type(depot):
    notes = {"filename": "n.txt", "content": "é", "encoding": "text", "content_type": "text/csv"}
    request = await depot.request(
        "upload_file",
        caption="Hi",
        the_file={"filename": "a.png", "content": BASE64},
        more=[notes],
        attributes={"a": 1},
    )
    assert sorted(request.parts, key=lambda part: part.name) == [
        Part("attributes", b'{"a":1}', None, "application/json"),
        Part("caption", b"Hi"),
        Part("more", "é".encode(), "n.txt", "text/csv"),
        Part("the file", BYTES, "a.png", "image/png"),
    ]
    assert [part.name for part in request.parts] == ["attributes", "the file", "more", "caption"]


async def test_a_files_name_and_type_cannot_add_a_header(depot):
    file = {"filename": 'a"\r\nX: y', "content": ""}
    assert b"\r\nX: y" not in (await depot.request("upload_file", the_file=file)).content
    assert "content_type" in await depot.refusal("upload_file", the_file={**file, "content_type": "a/b\r\nX: y"})


async def test_a_binary_body_is_the_decoded_bytes(depot):
    request = await depot.request("put_bytes", body=BASE64)
    assert (request.content, request.headers["content-type"]) == (BYTES, "image/png")
    assert await depot.refusal("put_bytes", body="not base64!") == "body must be base64"


async def test_a_name_in_the_path_and_in_the_body_arrives_in_both(depot):
    request = await depot.request("change_item", id="a", id_body=7)
    assert (request.target, request.json) == ("/v1/items/a", {"id": 7})


@pytest.mark.parametrize(
    ("value", "segment"),
    [("a/b?c", "a%2Fb%3Fc"), ("//x.invalid#", "%2F%2Fx.invalid%23"), ("%2e%2e", "%252e%252e"), ("{id}", "%7Bid%7D")],
)
async def test_a_path_value_is_one_escaped_segment(depot, value, segment):
    assert (await depot.request("get_item", id=value)).target == f"/v1/items/{segment}"


@pytest.mark.parametrize("value", ["..", ".", "", "../admin", "a\\..\\b", "..;x"])
async def test_a_path_value_that_would_change_the_route_is_refused(depot, value):
    assert "id is a part of the path" in await depot.refusal("get_item", id=value)


async def test_a_paths_own_query_is_kept_and_its_fragment_dropped(depot):
    assert (await depot.request("list_files", limit=2)).target == "/v1/files?beta=true&limit=2"
    assert (await depot.request("upload_file", draft=True)).target == "/v1/files?draft=true"


@pytest.mark.parametrize("tool", ["get_item", "delete_item", "change_item"])
async def test_every_operation_takes_its_path_items_parameters(depot, tool):
    assert (await depot.request(tool, id="7")).path == "/v1/items/7"


async def test_null_is_sent_and_an_omitted_field_is_not(depot):
    request = await depot.request("change_item", id="a", label=None)
    assert (request.content, request.headers["content-type"]) == (b'{"label":null}', "application/merge-patch+json")


async def test_a_body_that_is_no_object_is_sent_bare(depot):
    assert (await depot.request("replace_items", body=[1, 2])).content == b"[1,2]"
    request = await depot.request("rename_item", id="a", body="Box")
    assert (request.path, request.content) == ("/v1/items/;id=a/name", b'"Box"')


async def test_a_recursive_schema_is_checked_at_every_level(depot):
    tree = {"name": "a", "folders": [{"name": "b", "folders": [{"name": "c"}]}]}
    assert (await depot.request("add_folder", tree)).json == tree
    assert "folders[0].folders[0].name" in await depot.refusal(
        "add_folder", name="a", folders=[{"name": "b", "folders": [{}]}]
    )


async def test_a_required_read_only_property_is_not_asked_for(depot):
    assert list(depot.schema("add_item")["inputSchema"]["properties"]) == ["name"]
    assert (await depot.request("add_item", name="Box")).json == {"name": "Box"}


async def test_a_discriminator_chooses_the_branch(depot):
    assert (await depot.request("add_pet", body={"kind": "dog", "breed": "pug"})).json["kind"] == "dog"
    assert await depot.refusal("add_pet", body={"kind": "dog"})
    assert await depot.refusal("add_pet", body={"kind": "eel", "breed": "x"})


@pytest.mark.parametrize("arguments", [{}, {"name": ""}, {"name": "a", "nmae": "b"}])
async def test_an_invalid_call_is_never_sent(depot, arguments):
    assert await depot.refusal("add_item", arguments)


def test_annotations_follow_from_the_method(depot):
    hints = {name: depot.schema(name)["annotations"] for name in ("get_item", "add_item", "delete_item")}
    assert [each["readOnlyHint"] for each in hints.values()] == [True, False, False]
    assert (hints["add_item"]["idempotentHint"], hints["delete_item"]["destructiveHint"]) == (False, True)
    assert "outputSchema" not in depot.schema("list_items")


async def test_arguments_that_a_spec_does_not_place_go_to_the_query_or_the_body(forge):
    assert (
        await forge.request("list_issues", caller=ACME)
    ).target == "/v1/orgs/acme/issues?org=acme&sort=newest&state=open"
    sent = await forge.request("open_issue", title="A", note="B")
    assert sent.json == {"title": "A", "state": "open", "details": {"note": "B"}}
    assert (await forge.request("open_issue", title="A")).json == {"title": "A", "state": "open"}
    assert (await forge.request("star")).content == b""


async def test_no_argument_stands_in_for_a_value_of_the_caller(forge, api):
    assert "org" in await forge.refusal("list_issues", caller=ACME, filter={"org": "other"})
    assert (await forge.call("list_issues")).code == "unauthenticated"
    assert api.requests == []


async def test_the_typed_client_and_the_openai_wrapper_keep_null_and_omitted_apart(depot, api):
    package = depot.registry.toolset.module
    async with package("client").DepotClient() as client:
        await client.change_item(id="a", label=None)
    (wrapper,) = [each for each in package("adapter").OPENAI_TOOLS if each.name == "change_item"]
    text = '{"id": "a", "label": {"json_text": "null"}, "note": null}'  # In strict mode, a bare null means left out.
    await wrapper.on_invoke_tool(
        ToolContext(None, tool_name="change_item", tool_call_id="1", tool_arguments=text), text
    )
    assert [each.json for each in api.requests] == [{"label": None}] * 2
