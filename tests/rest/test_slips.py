"""A request is the one that its document means, and a result holds all that its caller needs."""

import json
from decimal import Decimal

import mcp
import pytest

from codegen.runtime.testing.stand_in import Answer, Part

LONG = "12345678.123456789012345678"


async def test_a_time_is_sent_as_the_documents_own_example_writes_it(slips):
    assert (await slips.request("list_events", since="2031-01-01T00:00:00")).query == [("since", "2031-01-01T00:00:00")]
    assert (await slips.request("add_event", title="A", at="2031-01-01 09:30:00")).json["at"] == "2031-01-01 09:30:00"
    assert await slips.refusal("list_events", since="tomorrow")
    assert await slips.refusal("list_events", until="2031-01-01T00:00:00")


@pytest.mark.parametrize("reply", [{"id": 1, "made": "2031-03-09T08:00:00"}, {"id": "one"}, [], "Saved"])
async def test_a_write_whose_reply_breaks_its_schema_is_a_success_to_an_mcp_client(slips, api, reply):
    api.answer = lambda _: Answer(reply, 201)
    async with mcp.Client(slips.registry.toolset.module("server").mcp) as client:
        result = await client.call_tool("add_event", {"title": "A"})
    assert (result.is_error, result.structured_content["response"]) == (False, reply)


async def test_a_body_that_is_not_required_can_be_left_out_but_not_half_given(slips):
    request = await slips.request("add_event")
    assert (request.content, request.headers["content-type"]) == (b"", None)
    assert "title" in await slips.refusal("add_event", seats=2)


async def test_a_part_with_no_type_is_a_file_and_an_escape_stays_one(slips):
    file = {"filename": "a.png", "content": "AAE="}
    request = await slips.request("upload", name="a%2Fb/100%", scan=file, pages=[file], note="N")
    assert request.path == "/v1/files/a%2Fb/100%25"
    assert request.parts == [
        *(Part(name, b"\0\1", "a.png", "image/png") for name in ("scan", "pages")),
        Part("note", b"N"),
    ]
    assert (await slips.request("list_events", to="a%2Fb/c&d")).target == "/v1/events?to=a%2Fb/c%26d"
    assert await slips.refusal("upload", name="%2e%2e/admin")


async def test_a_declared_authorization_header_wins_over_an_unused_scheme(slips, rest_project, monkeypatch):
    assert "PASSWORD" not in (rest_project / "specs/slips/_api.yaml").read_text()
    monkeypatch.setenv("SLIPS_AUTHORIZATION", "Token abc")
    assert (await slips.request("list_events")).headers["authorization"] == "Token abc"


async def test_numbers_keep_every_digit_and_take_a_form_that_an_api_reads(slips, api):
    request = await slips.request("add_event", title="A", seats=2.0, price=Decimal(LONG))
    assert request.content == f'{{"title":"A","seats":2,"price":{LONG}}}'.encode()
    for number, text in ((Decimal(LONG), LONG), (1e-7, "0.0000001"), (1e22, "1" + "0" * 22)):
        assert (await slips.request("list_events", least=number)).query == [("least", text)]
    api.answer = lambda _: Answer(f'{{"sum": {LONG}, "id": 12345678901234567891}}'.encode())
    assert await slips.call("list_events") == {"sum": Decimal(LONG), "id": 12345678901234567891}


async def test_a_list_that_would_arrive_as_another_is_refused(slips):
    assert "would split it" in await slips.refusal("list_events", kinds=["a|b"])
    assert "empty list" in await slips.refusal("delete_events", id=[])
    assert "would split it" in await slips.refusal("load", {"X-Tags": ["a,b"]})
    assert "where.id can't be an empty list" in await slips.refusal("load", where={"kind": "a", "id": []})
    assert "tags can't be an empty list" in await slips.refusal("retag", tags=[])


async def test_a_value_is_spelled_and_encoded_as_the_document_shows(slips):
    request = await slips.request("load", version="1.10", day="20310309", body="né,b")
    assert (request.query, request.content) == ([("version", "1.10"), ("day", "20310309")], b"n\xe9,b")
    assert (await slips.request("retag", tags=["né"])).content == b"tags=n%E9"
    assert "iso-8859-1" in await slips.refusal("load", body="東")


async def test_a_fragment_of_json_is_an_error_though_a_proxy_gave_it_a_length(slips, api):
    slips.configure(retries=0)
    for fragment in (b'{"rows": [{"a": 1}', b'["ab'):
        api.answer = lambda _, fragment=fragment: Answer(fragment, headers={"Content-Type": "application/json"})
        assert (await slips.call("list_events")).code == "unavailable"
    api.answer = lambda _: Answer(b"[INFO] done", headers={"Content-Type": "application/json"})
    assert await slips.call("list_events") == "[INFO] done"


NEXT = "/events?page%5Bafter%5D=a;b&other=1"


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        (
            Answer([1], headers={"Link": f'</events>; rel=first, <{NEXT}>; title="a, b"; rel="next last"'}),
            {"items": [1], "_http": {"next": NEXT, "next_arguments": {"page_after": "a;b"}}},
        ),
        (Answer([1], headers={"Link": '</events>; rel="prev"'}), {"items": [1], "_http": {"next": None}}),
        (Answer([1], headers={"Link": '</docs>; rel="help"', "ETag": '"1"'}), [1]),
        (
            Answer({"a": 1}, headers={"x-next-cursor": "c", "X-Auth-Token": "secret"}),
            {"a": 1, "_http": {"X-Next-Cursor": "c"}},
        ),
        (Answer({"a": 1}, 202, {"Location": "/jobs/1"}), {"a": 1, "_http": {"status": 202, "location": "/jobs/1"}}),
        (Answer([1], headers={"X-Next-Page": "2"}), {"items": [1], "_http": {"x-next-page": "2"}}),
        (Answer([1], headers={"Content-Range": "0-0/9"}), {"items": [1], "_http": {"content-range": "0-0/9"}}),
        (Answer([1], headers={"Content-Range": "0-0/1", "X-Nextjs-Cache": "HIT"}), [1]),
        (Answer(b"", 202, {"Operation-Location": "/jobs/1"}), {"status": 202, "operation-location": "/jobs/1"}),
        (Answer({"a": 1}, headers={"ETag": '"1"'}), {"a": 1, "_http": {"etag": '"1"'}}),
    ],
)
async def test_the_result_has_the_next_page_the_location_and_the_version(slips, api, answer, result):
    api.answer = lambda _: answer
    assert await slips.call("list_events") == result


async def test_beside_what_returns_picks_is_the_next_page_without_the_apis_key(desk, api, monkeypatch):
    monkeypatch.setenv("KEY", "s3cret")
    desk.configure(query={"key": "${KEY}"})
    api.answer = lambda _: Answer([{"id": 1}], headers={"Link": "</customer?p=2&key=s3cret>; rel=next"})
    outcome = await desk.registry.dispatch("customer", {})
    assert outcome.response == [{"id": 1}]
    assert json.loads(outcome.content[0]["text"]) == {"_http": {"next": "/customer?p=2&key=[redacted]"}}


@pytest.mark.parametrize(
    "problem",
    [
        {"title": "Invalid", "status": 400, "violations": [{"field": "seats"}]},
        {"message": "Invalid", "hint": "Fewer seats"},
        {"error": {"message": "Invalid"}, "issues": [{"path": ["seats"]}]},
        {"detail": "Invalid", "invalid-params": {"seats": "too many"}},
    ],
)
async def test_a_refusal_names_the_fields_that_are_wrong(slips, api, problem):
    api.answer = lambda _: Answer(problem, 400)
    message = (await slips.call("list_events")).message
    assert "Invalid" in message and "seats" in message
