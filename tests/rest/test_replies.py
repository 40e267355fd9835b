"""What a call gives for each kind of reply, and for each kind of failure."""

import asyncio
import base64
import gzip
import socket
import threading

import pytest

from codegen.runtime import Principal
from codegen.runtime.rest import client
from codegen.runtime.testing.stand_in import Answer

WRITE = {"title": "A"}


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_BACKOFF", 0.001)


def in_turn(*answers):
    remaining = iter(answers)
    return lambda _: next(remaining)


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        (Answer({"a": [1]}), {"a": [1]}),
        (Answer(b"", 204), {"status": 204}),
        (Answer(b"", 201, {"Location": "/a/1"}), {"status": 201, "location": "/a/1"}),
        (Answer(b"not JSON"), "not JSON"),
        (Answer("é".encode("latin-1"), headers={"Content-Type": "text/plain; charset=latin-1"}), "é"),
    ],
)
async def test_a_reply_is_delivered_as_it_came(forge, api, answer, result):
    api.answer = lambda _: answer
    assert await forge.call("ping") == result


async def test_a_binary_reply_is_a_content_block(forge, api):
    api.answer = lambda _: Answer(b"\x89PNG\xff", headers={"Content-Type": "image/png"})
    (block,) = await forge.call("ping")
    assert (block["type"], block["mimeType"], base64.b64decode(block["data"])) == ("image", "image/png", b"\x89PNG\xff")


async def test_returns_picks_from_the_reply_and_from_each_item(forge, api):
    issue, picked = (
        {"title": "A", "id": 1, "labels": [{"name": "bug"}]},
        {"title": "A", "state": None, "labels": [{"name": "bug"}]},
    )
    api.answer = in_turn(Answer(issue), Answer([issue, issue]))
    assert await forge.call("get_issue", repo="r", index=1) == picked
    assert await forge.call("get_issue", repo="r", index=1) == [picked, picked]
    api.answer = lambda _: Answer({"items": [{"number": 3, "title": "A"}]}, headers={"x-next": "2"})
    listed = await forge.call("list_issues", caller=Principal("acme"))
    assert listed == {"next": "2", "issues": [{"name": "#3 A"}]}


@pytest.mark.parametrize(
    ("encoding", "kind"),
    [("latin-1", "application/json; charset=iso-8859-1"), ("utf-8-sig", "text/plain"), ("utf-8", "application/x-api")],
)
async def test_returns_reads_json_under_any_label(forge, api, encoding, kind):
    api.answer = lambda _: Answer('{"title": "Café"}'.encode(encoding), headers={"content-type": kind})
    assert (await forge.call("get_issue", repo="r", index=1))["title"] == "Café"


async def test_returns_refuses_to_pick_from_a_reply_that_is_not_json(forge, api):
    api.answer = lambda _: Answer(b"<title>Sign in</title>", headers={"content-type": "text/html"})
    error = await forge.call("get_issue", repo="r", index=1)
    assert error.code == "upstream_error"
    assert error.message == "The API answered 200, but its reply (text/html) is not JSON"


async def test_a_reply_that_breaks_the_output_schema_is_the_apis_fault(forge, api):
    error = await forge.call("count_stars")
    assert (error.code, "stars" in error.message) == ("upstream_error", True)


async def test_a_long_reply_is_cut_without_being_read_whole(forge, api):
    forge.configure(max_reply_bytes=100)
    # The rest of what is announced never comes, so a client that waited for it would time out.
    api.answer = lambda _: Answer(b"x" * 5000, headers={"Content-Length": "999999999"})
    result = await forge.call("ping")
    assert (result["truncated"], result["text"], "100 bytes" in result["notice"]) == (True, "x" * 100, True)
    api.answer = lambda _: Answer(gzip.compress(b"x" * 5_000_000), headers={"Content-Encoding": "gzip"})
    assert (await forge.call("ping"))["text"] == "x" * 100


@pytest.mark.parametrize(
    ("status", "code"),
    [
        *[(400, "invalid_input"), (401, "unauthenticated"), (403, "forbidden"), (404, "not_found"), (409, "conflict")],
        *[
            (413, "too_large"),
            (422, "invalid_input"),
            (429, "rate_limited"),
            (500, "upstream_error"),
            (503, "unavailable"),
        ],
    ],
)
async def test_a_status_becomes_its_code_with_the_apis_message(forge, api, status, code):
    api.answer = lambda _: Answer({"error": {"message": "No such\nthing", "trace": "…"}}, status)
    error = await forge.call("ping")
    assert (error.code, error.retryable) == (code, status in (429, 503))
    assert f"{status}" in error.message and ": No such thing" in error.message and "trace" not in error.message


async def test_a_long_message_is_shortened_and_a_web_page_gives_its_title(forge, api):
    page = b"<html><title>Bad &amp; gone</title><body>" + b"x" * 9000
    api.answer = in_turn(Answer({"message": "y" * 9000}, 400), Answer(page, 500, {"Content-Type": "text/html"}))
    assert len((await forge.call("ping")).message) < 600
    assert (await forge.call("ping")).message.endswith(": Bad & gone")


@pytest.mark.parametrize("failure", [Answer(status=503), Answer(status=429), Answer(status=502), None])
async def test_a_read_is_retried(forge, api, failure):
    api.answer = in_turn(failure, failure, Answer("ok"))
    assert await forge.call("ping") == "ok"


@pytest.mark.parametrize(
    ("tool", "failure", "code", "requests"),
    [
        ("open_issue", Answer(status=503), "unavailable", 1),
        ("open_issue", Answer(status=504), "outcome_unknown", 1),
        ("open_issue", None, "outcome_unknown", 1),
        ("star", None, "outcome_unknown", 1),
        ("star", Answer(status=503), "unavailable", 3),
        ("ping", None, "unavailable", 3),
    ],
)
async def test_only_what_is_safe_to_repeat_is_retried(forge, api, tool, failure, code, requests):
    api.answer = lambda _: failure
    error = await forge.call(tool, {} if tool in ("star", "ping") else WRITE)
    assert (error.code, error.retryable, len(api.requests)) == (code, code == "unavailable", requests)


async def test_retry_after_is_waited_for_only_within_the_timeout(forge, api, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    api.answer = in_turn(*(Answer(status=429, headers={"Retry-After": seconds}) for seconds in ("7", "3600")))
    error = await forge.call("ping")
    assert ([each for each in waits if each], error.seconds, len(api.requests)) == ([7], 3600, 2)


async def test_a_write_that_times_out_may_have_run(forge, api):
    forge.configure(timeout=1)
    done = threading.Event()
    api.answer = lambda _: done.wait(30) and None
    write, read = await asyncio.gather(forge.call("open_issue", WRITE), forge.call("ping"))
    done.set()
    assert (write.code, read.code) == ("outcome_unknown", "unavailable")


async def test_a_write_that_never_left_is_only_unavailable(forge, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FORGE_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert (await forge.call("open_issue", WRITE)).code == "unavailable"


def test_calls_from_several_event_loops_share_one_connection(forge, api):
    threads = set()
    api.answer = lambda _: threads.add(threading.current_thread()) or Answer()
    for _ in range(3):
        asyncio.run(forge.call("ping"))
    assert (len(api.requests), len(threads)) == (3, 1)
