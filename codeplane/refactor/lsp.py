"""As much of the Language Server Protocol as one rename takes."""

import contextlib
import json
import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlparse

from codegen.runtime import ToolError
from codeplane.paging import clip
from codeplane.process import end_group, environment, start
from codeplane.text import shown

_TIMEOUT_SECONDS = 300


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

    def rename(self, file: Path, line: int, character: int, new_name: str) -> dict[Path, list[tuple[int, int]]]:
        """Where each occurrence starts: its line from 0, and its column in UTF-16 code units."""
        where = {"textDocument": {"uri": file.as_uri()}, "position": {"line": line, "character": character}}
        edit = self.request("textDocument/rename", {**where, "newName": new_name}) or {}
        return {
            Path(os.fsdecode(unquote_to_bytes(urlparse(uri).path))): [
                (change["range"]["start"]["line"], change["range"]["start"]["character"]) for change in changes
            ]
            for uri, changes in (edit.get("changes") or {}).items()
        }

    def request(self, method: str, params: object) -> Any:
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
                    raise ToolError(clip(message["error"]["message"], 2000), code="cannot_rename")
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
def language_server(command: Sequence[str], top: Path, options: object) -> Iterator[LanguageServer]:
    """A server for one question. One that is kept warm misses the files that are added after it starts."""
    with tempfile.TemporaryFile() as log:
        process = start(command, top, environment(), stdin=subprocess.PIPE, stderr=log)
        # Ending the server is what unblocks a read or a write that has waited too long.
        watchdog = threading.Timer(_TIMEOUT_SECONDS, end_group, [process])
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
            problem = f"The language server failed, or took more than {_TIMEOUT_SECONDS} seconds"
            raise ToolError(f"{problem}:\n{clip(shown(log.read()), 4000)}", code="engine_failed") from None
        finally:
            watchdog.cancel()
            end_group(process)
            with contextlib.suppress(BrokenPipeError):
                process.__exit__(None, None, None)
