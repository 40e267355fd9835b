"""The optional HTTP parser reads requests as the default one does."""

import asyncio

import pytest
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from codegen.runtime.http.fast_parser import FastProtocol

HEAD = b"POST / HTTP/1.1\r\nHost: a\r\n"
LAST = HEAD + b"Connection: close\r\nContent-Length: 4\r\n\r\nlast"


async def echo(scope, receive, send):
    body, message = b"", {"more_body": True}
    while message.get("more_body"):
        body += (message := await receive()).get("body", b"")
    reply = b"<%s|%s>" % (body, dict(scope["headers"]).get(b"authorization", b""))
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(reply))]})
    await send({"type": "http.response.body", "body": reply})


@pytest.fixture(params=[H11Protocol, FastProtocol])
def answer(request):
    config = uvicorn.Config(echo, log_config=None, ws="none")

    async def exchange(*pieces):
        loop = asyncio.get_running_loop()
        async with await loop.create_server(lambda: request.param(config, ServerState(), {}), "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            for piece in pieces:
                writer.write(piece)
                await asyncio.sleep(0.001)
            try:
                return await asyncio.wait_for(reader.read(), 20)
            finally:
                writer.close()

    return exchange


@pytest.mark.parametrize("size", [7, 1000])
async def test_a_request_that_offers_an_upgrade_keeps_its_body(answer, size):
    offer = HEAD + b"Connection: Upgrade\r\nUpgrade: h2c\r\nAuthorization: x\r\nContent-Length: 2\r\n\r\nhi"
    sent = offer * 2 + LAST
    replies = await answer(*(sent[start : start + size] for start in range(0, len(sent), size)))
    assert (replies.count(b"<hi|x>"), replies.count(b"<last|>"), replies.count(b"HTTP/1.1")) == (2, 1, 3)


async def test_a_trailer_is_not_taken_for_a_header(answer):
    assert b"<hi|>" in await answer(
        HEAD + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nAuthorization: x\r\n\r\n" + LAST
    )


async def test_a_head_that_never_ends_is_refused_but_a_long_body_is_not(answer):
    assert (await answer(HEAD + b"X: " + b"x" * 66_000)).startswith(b"HTTP/1.1 400")
    assert b"<last|>" in await answer(HEAD + b"Content-Length: 300000\r\n\r\n", b"x" * 300_000, LAST)
