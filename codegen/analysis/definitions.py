"""A tool's definition, as MCP publishes it."""

from .. import ir
from ..json_schema.keywords import JsonObject
from ..problems import Problems
from ..spec import language

HINTS = {
    "title": "title",
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


def mcp_definition(
    name: str,
    written: language.Tool,
    body: ir.Body,
    schema: JsonObject,
    response: JsonObject | None,
    problems: Problems,
) -> JsonObject:
    # The database enforces `read_only` on a declared body, so the spec can't say otherwise.
    if body.is_declared and written.annotations.read_only not in (None, body.hints.get("read_only")):
        problems.add(("tools", name, "annotations", "read_only"), f"`read_only` follows from `{body.kind}`")
    hints = body.hints | written.annotations.model_dump(exclude_none=True)
    definition = {
        "name": name,
        "title": written.title,
        "description": "\n\n".join(filter(None, [written.description, body.more_description])),
        "inputSchema": schema,
        "outputSchema": response,
        "annotations": {wire: hints[key] for key, wire in HINTS.items() if key in hints} or None,
        "icons": [icon.model_dump(exclude_none=True) for icon in written.icons] or None,
        "_meta": written.meta or None,
    }
    return {key: value for key, value in definition.items() if value is not None}
