"""As much of the Language Server Protocol as resolving a name takes."""

import contextlib
import json
import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes, urlparse

from codegen.runtime import ToolError
from codeplane.cancellation import raise_if_cancelled
from codeplane.paging import clip
from codeplane.process import end_group, start
from codeplane.text import shown

TIMEOUT_SECONDS = 300


class Location(NamedTuple):
    file: Path
    # From 0, and in UTF-16 code units.
    line: int
    character: int

    @classmethod
    def of(cls, uri: str, span: dict[str, dict[str, int]]) -> "Location":
        file = Path(os.fsdecode(unquote_to_bytes(urlparse(uri).path)))
        return cls(file, span["start"]["line"], span["start"]["character"])

    def as_params(self) -> dict[str, object]:
        return {
            "textDocument": {"uri": self.file.as_uri()},
            "position": {"line": self.line, "character": self.character},
        }


class LanguageServer:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._requests, self._replies = process.stdin, process.stdout
        self._last_id = 0
        # Read all the while, or a server with much to say about the open files would stop reading ours.
        self._received: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._read_all, daemon=True).start()

    def open(self, file: Path, language: str, text: str) -> None:
        document = {"uri": file.as_uri(), "languageId": language, "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def definitions(self, at: Location, kind: str = "definition") -> list[Location]:
        found = self.request(f"textDocument/{kind}", at.as_params()) or []
        return [Location.of(each["uri"], each["range"]) for each in (found if isinstance(found, list) else [found])]

    def supertypes(self, at: Location) -> list[Location]:
        items = self.request("textDocument/prepareTypeHierarchy", at.as_params())
        found = self.request("typeHierarchy/supertypes", {"item": items[0]}) if items else None
        return [Location.of(each["uri"], each["selectionRange"]) for each in found or ()]

    def request(self, method: str, params: object) -> Any:
        raise_if_cancelled()
        self._last_id += 1
        self.send(id=self._last_id, method=method, params=params)
        while True:
            message = self._received.get()
            if message is None:
                raise EOFError
            if "method" in message:
                if "id" in message:
                    self.send(id=message["id"], result=None)
            elif message.get("id") == self._last_id:
                if "error" in message:
                    raise ToolError(clip(message["error"]["message"], 2000), code="engine_failed")
                return message.get("result")

    def send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._requests.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._requests.flush()

    def _read_all(self) -> None:
        with contextlib.suppress(EOFError, ValueError):
            while True:
                self._received.put(self._receive())
        self._received.put(None)

    def _receive(self) -> dict[str, Any]:
        length = 0
        while header := self._replies.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
        body = self._replies.read(length)
        if not length or len(body) < length:
            raise EOFError
        message: dict[str, Any] = json.loads(body)
        return message


@contextlib.contextmanager
def language_server(
    command: Sequence[str], top: Path, env: Mapping[str, str], options: object
) -> Iterator[LanguageServer]:
    """A server for one question. One that is kept warm misses the files that are added after it starts."""
    with tempfile.TemporaryFile() as log:
        process = start(command, top, env, stdin=subprocess.PIPE, stderr=log)
        # Ending the server is what unblocks a read or a write that has waited too long.
        watchdog = threading.Timer(TIMEOUT_SECONDS, end_group, [process])
        watchdog.start()
        try:
            server = LanguageServer(process)
            server.request(
                "initialize",
                {
                    "processId": os.getpid(),
                    "rootUri": top.as_uri(),
                    "workspaceFolders": [{"uri": top.as_uri(), "name": shown(top.name)}],
                    "capabilities": {"workspace": {"workspaceFolders": True}},
                    "initializationOptions": options,
                },
            )
            server.send(method="initialized", params={})
            yield server
        except (EOFError, BrokenPipeError):
            log.seek(0)
            problem = f"The language server failed, or took more than {TIMEOUT_SECONDS} seconds"
            raise ToolError(f"{problem}:\n{clip(shown(log.read()), 4000)}", code="engine_failed") from None
        finally:
            watchdog.cancel()
            end_group(process)
            with contextlib.suppress(BrokenPipeError):
                process.__exit__(None, None, None)
