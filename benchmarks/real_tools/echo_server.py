"""An MCP server that lists a file's tools as they are, ten a page, and answers each call with its arguments."""

import json
import sys
from pathlib import Path
from typing import Any


def serve(tools: list[Any]) -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        params = request.get("params") or {}
        reply: dict[str, Any] = {"error": {"code": -32601, "message": "Method not found"}}
        if request["method"] == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
            reply = {"result": {"protocolVersion": params["protocolVersion"], **about}}
        elif request["method"] == "tools/list":
            end = int(params.get("cursor", 0)) + 10
            reply = {"result": {"tools": tools[end - 10 : end], **({"nextCursor": str(end)} if tools[end:] else {})}}
        elif request["method"] == "tools/call":
            text = json.dumps({"name": params["name"], "arguments": params.get("arguments")})
            reply = {"result": {"content": [{"type": "text", "text": text}]}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    serve(json.loads(Path(sys.argv[1]).read_bytes()))
