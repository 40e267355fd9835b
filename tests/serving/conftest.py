"""Real servers on loopback: ours, on uvicorn, and a stand-in for a model's."""

import asyncio
import json
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import jwt
import pytest
import uvicorn

SECRET = "a secret that is long enough for HS256"
# In each token that the `provider` signs.
PROVIDED = {"iss": "https://login.test/", "aud": "tools"}


@pytest.fixture(autouse=True)
def _settings(monkeypatch):
    monkeypatch.setenv("JWT_SECRET", SECRET)
    for name in ("ALLOWED_HOSTS", "ALLOWED_ORIGINS", "CHAT_TRACING"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def bearer():
    """The header of a user's token. A claim given as None is left out."""

    def header(user, key=SECRET, algorithm="HS256", kid=None, **claims):
        claims = {"sub": user, "exp": int(time.time()) + 600, **({} if key == SECRET else PROVIDED), **claims}
        given = {name: value for name, value in claims.items() if value is not None}
        return {"Authorization": f"Bearer {jwt.encode(given, key, algorithm, {'kid': kid} if kid else None)}"}

    return header


class _PromptServer(uvicorn.Server):
    """Stops at once, where uvicorn looks ten times a second."""

    async def main_loop(self):
        while not self.should_exit:
            await asyncio.sleep(0.005)


@contextmanager
def _running(app, listener=None):
    server = _PromptServer(uvicorn.Config(app, log_config=None, access_log=False, lifespan="on", ws="none", http="h11"))
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            while not server.started:
                assert thread.is_alive(), "the server didn't start"
                time.sleep(0.005)
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(opened):
    """Serves a package's app, and gives a client of it."""
    with ExitStack() as servers:

        def start(package, listener=None, **options):
            return servers.enter_context(_running(package.server.create_app(**options), listener))

        yield start


@contextmanager
def _loopback(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def answer(self, status, text, kind="application/json"):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            return  # The client gave up, as some tests mean it to.

    def log_message(self, *arguments):
        pass


class Provider:
    """An identity provider's public keys. With `keys` None it is down."""

    def __init__(self):
        self.keys, self.fetches = [], 0


@pytest.fixture
def provider(monkeypatch):
    state = Provider()

    class Handler(_Handler):
        def do_GET(self):
            state.fetches += 1
            self.answer(500 if state.keys is None else 200, json.dumps({"keys": state.keys}))

    with _loopback(Handler) as url:
        monkeypatch.delenv("JWT_SECRET")
        monkeypatch.setenv("JWT_JWKS_URL", f"{url}/keys")
        monkeypatch.setenv("JWT_ISSUER", PROVIDED["iss"])
        monkeypatch.setenv("JWT_AUDIENCE", PROVIDED["aud"])
        yield state


class StandIn:
    """A Chat Completions server that follows a script, and keeps the requests that it got.

    A step is a text, a list of (tool, arguments), a whole message, an HTTP status to fail with, or a function that
    returns one of those. Past the script's end it says "ok". Like some real servers, it numbers each answer's calls
    from zero.
    """

    def __init__(self):
        self.script, self.requests = [], []
        # What ends an answer in place of the usual reason, and whether a stream's last line is sent.
        self.ending, self.sends_done = {}, True
        # Gives the message with which a request's messages are refused, if they are.
        self.objection = lambda messages: None

    def will(self, *steps):
        self.script += steps

    @property
    def messages(self):
        return self.requests[-1]["messages"]

    def next_message(self):
        step = self.script.pop(0) if self.script else "ok"
        step = step() if callable(step) else step
        if isinstance(step, dict):
            return step
        if not isinstance(step, list):
            return step if isinstance(step, int) else {"role": "assistant", "content": step}
        texts = [(name, given if isinstance(given, str) else json.dumps(given)) for name, given in step]
        calls = [
            {"index": index, "id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": text}}
            for index, (name, text) in enumerate(texts)
        ]
        return {"role": "assistant", "content": None, "tool_calls": calls}


def _unanswered_calls(messages):
    """What makes a real server refuse a request: a call without its result, or the reverse."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return True
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return True
        else:
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    return bool(waiting)


def _as_response(message):
    """The same message, as OpenAI's own Responses API gives it."""
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]} for call in message.get("tool_calls", ())
    ]
    text = {"type": "output_text", "text": message["content"], "annotations": []}
    said = {"type": "message", "id": "said", "role": "assistant", "status": "completed", "content": [text]}
    return {"id": "answer", "object": "response", "status": "completed", "output": calls or [said]}


@pytest.fixture
def model(monkeypatch):
    state = StandIn()

    class Handler(_Handler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append(request)
            if self.path == "/v1/responses":
                return self.answer(200, json.dumps(_as_response(state.next_message())))
            sound = self.path == "/v1/chat/completions" and not _unanswered_calls(request["messages"])
            if objection := state.objection(request["messages"]):
                return self.answer(400, json.dumps({"error": {"message": objection}}))
            message = state.next_message() if sound else 400
            if isinstance(message, int):
                return self.answer(message, json.dumps({"error": {"message": "a provider's private detail"}}))
            head = {"id": "answer", "created": 0, "model": request["model"]}
            end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop", **state.ending}
            if not request.get("stream"):
                whole = {**head, "object": "chat.completion", "choices": [{**end, "message": message}]}
                return self.answer(200, json.dumps(whole))
            text = message["content"]
            deltas = [{"content": text[at : at + 4]} for at in range(0, len(text), 4)] if text else [message]
            if text and "reasoning_content" in message:
                deltas.insert(0, {"reasoning_content": message["reasoning_content"]})
            choices = [*({"index": 0, "delta": delta} for delta in deltas), {**end, "delta": {}}]
            chunks = [json.dumps({**head, "object": "chat.completion.chunk", "choices": [each]}) for each in choices]
            chunks += ["[DONE]"] if state.sends_done else []
            return self.answer(200, "".join(f"data: {each}\n\n" for each in chunks), "text/event-stream")

    with _loopback(Handler) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        yield state
