"""Each method against each redirect and failure. The stand-in counts the writes that it makes."""

import asyncio
import socket
import socketserver
import threading

import pytest

from codegen.runtime import Principal
from codegen.runtime.rest import client
from codegen.runtime.rest.auth import OAuth2
from codegen.runtime.testing.stand_in import Answer

WRITES = ["post", "put", "patch", "delete", "post_and_pick"]
HANG_UP = None
WEB_PAGE = Answer(b"<p>Saved", headers={"Content-Type": "text/html"})
BROKEN_OFF = Answer(b'{"id": ', headers={"Content-Length": "99", "Connection": "close"})


def to(status, location):
    return Answer(b"", status, {"Location": location})


# What the API answers after it has made the write, what it then answers at /next, and what the caller must be told.
MADE = [
    *[(Answer(status=status), None, "done") for status in (200, 201, 202)],
    *[(answer, None, "done") for answer in (Answer(b"", 204), WEB_PAGE, BROKEN_OFF, Answer(b"", 303))],
    (Answer(b"no gzip", headers={"Content-Encoding": "gzip"}), None, "done"),
    *[(to(303, "/next"), Answer(status=status), "done") for status in (200, 401, 403, 404, 429, 500, 503)],
    *[(to(303, "/next"), then, "done") for then in (HANG_UP, BROKEN_OFF, to(302, "/next"), to(307, "/next"))],
    (to(303, "OTHER/next"), None, "done"),
    *[(to(status, place), Answer(), "unknown") for status in (301, 302) for place in ("/next", "/v1/notes", "OTHER/")],
    *[(Answer(status=status), None, "unknown") for status in (300, 302, 500, 502, 504, 520)],
    *[(answer, None, "unknown") for answer in (HANG_UP, to(302, "http://[bad"), to(302, "mailto:x"))],
]
# The same where it has not. At /next it makes the write, if it answers with a success.
NOT_MADE = [
    *[(Answer(status=status), None, "failed") for status in (400, 401, 403, 404, 409, 429, 501, 503)],
    *[(to(status, "/next"), WEB_PAGE, "unknown") for status in (301, 302)],
    *[(to(status, "/next"), Answer(), "done") for status in (307, 308)],
    *[(to(status, place), None, "failed") for status in (307, 308) for place in ("OTHER/next", "/v1/notes")],
    (to(307, "/next"), Answer(status=503), "failed"),
    (to(307, "/next"), HANG_UP, "unknown"),
    (Answer(b"", 307), None, "failed"),
]


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_BACKOFF", 0.0001)


@pytest.mark.parametrize("tool", WRITES)
async def test_a_write_is_made_once_and_reported_as_it_went(desk, api, other_host, tool):
    # A token that can be renewed makes a 401 one more reason to send a request again.
    desk.configure(auth={"client": OAuth2(token_url="/token", client_id="me", client_secret="secret")})
    wrong = []
    for is_made, (first, then, expected) in [*((True, case) for case in MADE), *((False, case) for case in NOT_MADE)]:
        writes = []

        def answer(request, is_made=is_made, first=first, then=then, writes=writes):
            if request.path == "/token":
                return Answer({"access_token": f"t{len(api.requests)}"})
            given = then if request.path == "/next" else first
            if request.method != "GET" and (is_made or (given and given.status < 300)):
                writes.append(request)
            if given and "OTHER" in given.headers.get("Location", ""):
                return to(given.status, given.headers["Location"].replace("OTHER", other_host.url))
            return given

        api.answer = answer
        result = await desk.call(tool)
        code = getattr(result, "code", None)
        told = "done" if code is None else "unknown" if code == "outcome_unknown" else "failed"
        if (told, len(writes)) != (expected, int(is_made or expected == "done")):
            wrong.append((first, then, told, len(writes), result))
    assert (wrong, other_host.requests) == ([], [])


async def test_an_unknown_outcome_has_the_status_and_the_location(desk, api):
    api.answer = lambda _: to(302, "/login")
    error = await desk.call("post")
    assert ("302" in error.message, "/login" in error.message, error.retryable) == (True, True, False)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_a_read_follows_every_redirect(desk, api, status):
    api.answer = lambda request: Answer("here") if request.path == "/next" else to(status, "/next")
    assert await desk.call("get") == "here"


async def test_a_write_is_done_though_the_page_after_it_never_comes(desk, api):
    desk.configure(timeout=1)
    done = threading.Event()
    api.answer = lambda request: done.wait(30) and None if request.method == "GET" else to(303, "/next")
    result = await desk.call("post")
    done.set()
    assert result == {"status": 303, "location": "/next"}


@pytest.fixture
def raw_server():
    """Starts a server on loopback that has this function talk to each connection, and gives its address."""
    servers = []

    def start(talk):
        servers.append(socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda connection, *_: talk(connection)))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"127.0.0.1:{servers[-1].server_address[1]}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def says(content):
    return lambda connection: connection.recv(65_536) and connection.sendall(content)


async def test_json_that_ends_in_the_middle_is_an_error_and_lines_of_json_are_not(desk, raw_server, monkeypatch):
    head = b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"
    monkeypatch.setenv("DESK_BASE_URL", "http://" + raw_server(says(head + '{"rows": [1, "é'.encode()[:-1])))
    assert (await desk.call("get")).code == "unavailable"
    assert (await desk.call("post"))["notice"].startswith("The write was made")
    monkeypatch.setenv("DESK_BASE_URL", "http://" + raw_server(says(head + b"{}\n{}\n")))
    assert await desk.call("get") == "{}\n{}\n"


@pytest.fixture
def proxied(desk, monkeypatch):
    """Sets a proxy. The API's name is reserved and is never looked up, since only the proxy is asked for it."""

    def use(proxy, scheme="https"):
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.setenv("ALL_PROXY", proxy)
        monkeypatch.setenv("DESK_BASE_URL", f"{scheme}://api.invalid")
        desk.configure(retries=0)

    return use


async def test_a_write_that_a_proxy_turns_away_was_not_sent(desk, raw_server, proxied):
    refusing = raw_server(says(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"))
    proxied(f"http://{refusing}")
    error = await desk.call("post")
    assert (error.code, "the proxy refused: 403" in error.message) == ("unavailable", True)
    proxied(f"socks5://{refusing}")
    assert (await desk.call("post")).code == "unavailable"
    proxied(f"socks4://me:hunter2@{refusing}")
    error = await desk.call("post")
    assert (error.code, "ALL_PROXY" in error.message, "hunter2" in error.message) == ("not_set_up", True, False)


async def test_a_socks_proxy_carries_the_request(desk, raw_server, proxied):
    def socks(connection):
        for reply in (b"\5\0", b"\5\0\0\1\x7f\0\0\1\0\0", b'HTTP/1.0 200 OK\r\n\r\n{"via": "socks"}'):
            says(reply)(connection)

    proxied(f"socks5://{raw_server(socks)}", "http")
    assert await desk.call("get") == {"via": "socks"}


async def test_an_api_out_of_reach_is_given_a_cause(desk, api, folder, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for url, cause in ((closed, "connection refused"), (api.url.replace("http", "https"), "TLS failed")):
            monkeypatch.setenv("DESK_BASE_URL", url)
            assert cause in (await desk.call("post", caller=Principal("ann"))).message
            with pytest.raises(Exception, match=f"can't be fetched: {cause}"):
                await asyncio.to_thread(folder.run, "--openapi", f"{url}/doc.json")
